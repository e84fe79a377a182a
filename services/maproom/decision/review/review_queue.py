"""Schedules reviews, gradings and debriefs, which outlive the calls that ask for them.

A job takes a slot for each of its steps. Slots go to jobs in order of arrival, so that the first of
a class need not wait for the last. Each QUANTUM_S of slot time moves a job behind those that have
used less, so that a long review cannot block short ones.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from maproom.common.errors import ResourceExhaustedError
from maproom.v1.review_pb2 import GetReviewResponse, ReviewProgress

MAX_UNFINISHED_JOBS = 512  # a class of 200 with two commanders each, and some to spare
MAX_UNFINISHED_JOBS_PER_SIDE = 4
SLOT_COUNT = 4  # the forecast service uses at most as many cores
QUANTUM_S = 20.0
LEASE_S = 30.0  # how long a job outlives its last caller, and a result its job
_MAX_POLL_WAIT_S = 30.0


class JobKey(NamedTuple):
    """A grading or a debrief has its own id as `exercise_id`, and its inputs' hash as `side`."""

    exercise_id: str
    side: str
    playouts: int | None


Computation = Callable[["ReviewJob"], Coroutine[Any, Any, Any]]


class ReviewJob:
    def __init__(self, key: JobKey, compute: Computation) -> None:
        self.key = key
        self.submitted_at_s = time.monotonic()
        self.completed_fraction = 0.0
        self.slot_time_s = 0.0
        self.held_slot_count = 0
        self.slot_requests = deque[asyncio.Future[None]]()
        self.caller_count = 0
        self.expiry_timer: asyncio.TimerHandle | None = None
        self.task = asyncio.create_task(compute(self))

    @property
    def priority(self) -> tuple[float, float]:
        """The lowest goes first."""
        return self.slot_time_s // QUANTUM_S, self.submitted_at_s


class ReviewQueue:
    def __init__(self) -> None:
        self._jobs: dict[JobKey, ReviewJob] = {}
        self._free_slot_count = SLOT_COUNT

    def submit(self, key: JobKey, compute: Computation) -> ReviewJob:
        """Return the job for `key`, started with `compute` unless it exists already."""
        if key not in self._jobs:
            self._require_capacity(key)
            job = ReviewJob(key, compute)
            self._jobs[key] = job
            self._reset_expiry(job)
            job.task.add_done_callback(lambda _: self._on_job_done(job))
        return self._jobs[key]

    async def wait_for_result(self, job: ReviewJob, timeout_s: float) -> GetReviewResponse:
        """Return a copy of the review, or the job's progress after `timeout_s`."""
        if progress := await self.wait_for_job(job, timeout_s):
            return GetReviewResponse(progress=progress)
        return GetReviewResponse(review=job.task.result())

    async def wait_for_job(self, job: ReviewJob, timeout_s: float) -> ReviewProgress | None:
        """Return None once the job's task is done, or its progress after `timeout_s`."""
        if not job.task.done():
            job.caller_count += 1
            self._reset_expiry(job)
            try:
                await asyncio.wait([job.task], timeout=timeout_s)
            finally:
                job.caller_count -= 1
                self._reset_expiry(job)
        return None if job.task.done() else self._get_progress(job)

    @asynccontextmanager
    async def acquire_slot(self, job: ReviewJob) -> AsyncIterator[None]:
        grant = asyncio.get_running_loop().create_future()
        job.slot_requests.append(grant)
        self._grant_slots()
        try:
            await grant
            started_at_s = time.monotonic()
            yield
            job.slot_time_s += time.monotonic() - started_at_s
        finally:
            # A task can be cancelled after its grant and before it resumes.
            if not grant.cancelled():
                job.held_slot_count -= 1
                self._free_slot_count += 1
                self._grant_slots()

    def _grant_slots(self) -> None:
        while self._free_slot_count:
            waiting_jobs = [job for job in self._jobs.values() if job.slot_requests]
            if not waiting_jobs:
                return
            first_job = min(waiting_jobs, key=lambda job: job.priority)
            grant = first_job.slot_requests.popleft()
            if not grant.cancelled():
                grant.set_result(None)
                first_job.held_slot_count += 1
                self._free_slot_count -= 1

    def _list_unfinished(self) -> list[ReviewJob]:
        return [job for job in self._jobs.values() if not job.task.done()]

    def _require_capacity(self, key: JobKey) -> None:
        keys = [job.key for job in self._list_unfinished()]
        if len(keys) >= MAX_UNFINISHED_JOBS:
            raise ResourceExhaustedError(
                f"the queue is at its limit of {MAX_UNFINISHED_JOBS} reviews"
            )
        same_side_count = sum(other._replace(playouts=key.playouts) == key for other in keys)
        if same_side_count >= MAX_UNFINISHED_JOBS_PER_SIDE:
            raise ResourceExhaustedError(
                f"playouts: {same_side_count} reviews of {key.side} in this exercise are queued "
                "with other values, which is the limit"
            )

    def _get_progress(self, job: ReviewJob) -> ReviewProgress:
        ahead_count = sum(other.priority < job.priority for other in self._list_unfinished())
        return ReviewProgress(
            completed_fraction=min(job.completed_fraction, 1),
            queue_position=0 if job.held_slot_count else ahead_count,
        )

    def _on_job_done(self, job: ReviewJob) -> None:
        if not job.task.cancelled() and job.task.exception():
            self._jobs.pop(job.key, None)  # so that a retry starts again
        self._reset_expiry(job)

    def _reset_expiry(self, job: ReviewJob) -> None:
        if job.expiry_timer:
            job.expiry_timer.cancel()
        if not job.caller_count and self._jobs.get(job.key) is job:
            job.expiry_timer = asyncio.get_running_loop().call_later(LEASE_S, self._drop_job, job)

    def _drop_job(self, job: ReviewJob) -> None:
        del self._jobs[job.key]
        job.task.cancel()


def limit_wait(wait_s: float) -> float:
    """Return how long a poll may wait. A negative or NaN `wait_s` means not at all."""
    return min(wait_s, _MAX_POLL_WAIT_S) if wait_s > 0 else 0
