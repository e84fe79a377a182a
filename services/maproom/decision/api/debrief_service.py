"""The gRPC servicer for a class's debrief."""

import asyncio
import copy
import hashlib
from collections.abc import Sequence
from functools import partial

from cachetools import LRUCache

from maproom.common.errors import InvalidArgumentError, ServiceError
from maproom.common.labels import get_commanded_sides
from maproom.decision.drills.results import GradingRunner, add_unanswered_students
from maproom.decision.drills.store import DrillStore
from maproom.decision.review.debrief import rank_rows, summarize_review
from maproom.decision.review.review_queue import JobKey, ReviewJob, limit_wait
from maproom.decision.review.reviewer import (
    Reviewer,
    require_playout_limit,
    require_reviewable_length,
)
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.storage.record_store import RecordStore
from maproom.runtime.rpc import Context
from maproom.v1 import debrief_pb2 as api
from maproom.v1 import debrief_pb2_grpc as rpc
from maproom.v1.decision_pb2 import Exercise
from maproom.v1.drill_pb2 import Drill, DrillResults

_MAX_CACHED_ROWS = 2_000


class DebriefService(rpc.DebriefServiceServicer):
    def __init__(
        self,
        reviewer: Reviewer,
        drills: DrillStore,
        gradings: GradingRunner,
        sessions: SessionManager,
        records: RecordStore,
    ) -> None:
        self._reviewer = reviewer
        self._drills = drills
        self._gradings = gradings
        self._sessions = sessions
        self._records = records
        # A finished record never changes, so a later debrief reviews only the newly finished.
        self._rows = LRUCache[JobKey, api.DebriefRow](_MAX_CACHED_ROWS)

    async def GetDebrief(
        self, request: api.GetDebriefRequest, context: Context
    ) -> api.GetDebriefResponse:
        require_playout_limit(request.playouts)
        if not request.class_name:
            raise InvalidArgumentError("class_name: a debrief needs a class")
        members = [item.summary for item in self._records.get_class_members(request.class_name)]
        all_drills = [stored.drill for stored in self._drills.list_drills(request.class_name)]
        drills = [drill for drill in reversed(all_drills) if drill.closed]
        playouts = request.playouts or None
        inputs = [(member.id, member.result) for member in members], drills
        key = JobKey(
            members[0].class_name, hashlib.sha256(repr(inputs).encode()).hexdigest(), playouts
        )
        queue = self._reviewer.queue
        job = queue.submit(key, partial(self._compute_debrief, members, drills, playouts))
        if progress := await queue.wait_for_job(job, limit_wait(request.wait_s)):
            return api.GetDebriefResponse(progress=progress)
        return api.GetDebriefResponse(debrief=job.task.result())

    async def _compute_debrief(
        self,
        members: Sequence[Exercise],
        drills: Sequence[Drill],
        playouts: int | None,
        job: ReviewJob,
    ) -> api.Debrief:
        keys = [
            JobKey(member.id, side, playouts)
            for member in members
            if member.result
            for side in get_commanded_sides(member)
        ]
        summaries = {member.id: member for member in members}
        rows = [api.DebriefRow(exercise=member) for member in members if not member.result]
        step_fraction = 1 / max(len(keys) + len(drills), 1)
        for index, key in enumerate(keys):
            job.completed_fraction = index * step_fraction
            rows.append(await self._load_row(key, summaries[key.exercise_id], job, step_fraction))
        debrief = api.Debrief(class_name=members[0].class_name, rows=rank_rows(rows))
        for drill in drills:
            results = await self._load_drill_results(drill, job, step_fraction)
            add_unanswered_students(results, members)
            debrief.drills.append(results)
        return debrief

    async def _load_row(
        self, key: JobKey, summary: Exercise, job: ReviewJob, job_fraction: float
    ) -> api.DebriefRow:
        if key not in self._rows:
            try:
                exercise = (await self._sessions.load_session(key.exercise_id)).exercise
                require_reviewable_length(exercise)
                review = await self._reviewer.compute_review(
                    exercise, key.side, key.playouts, job, job_fraction
                )
            except ServiceError as error:  # one damaged record must not cost the whole debrief
                return api.DebriefRow(exercise=summary, failure=str(error))
            if review.failure:
                return summarize_review(review)
            self._rows[key] = summarize_review(review)
        return copy.deepcopy(self._rows[key])

    async def _load_drill_results(
        self, drill: Drill, job: ReviewJob, job_fraction: float
    ) -> DrillResults:
        try:
            grader = await self._gradings.load_grader(drill.id)
            if not grader.is_graded:
                grading = await self._gradings.grade_drill(grader, job, job_fraction)
                grader.stored.grading.CopyFrom(grading)
        except ServiceError as error:
            return DrillResults(drill=drill, failure=str(error))
        return await asyncio.to_thread(grader.build_results, with_map=False)
