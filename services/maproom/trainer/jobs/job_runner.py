"""Runs a job in a worker process, tracks its progress, and stores the resulting model."""

import asyncio
import logging
import os
import signal
import socket
import time
from contextlib import closing, suppress
from pathlib import Path

from google.protobuf import json_format

from maproom.common.child_process import build_child_command
from maproom.common.errors import FailedPreconditionError, ServiceError, UnavailableError
from maproom.common.names import MAX_NAME_LENGTH
from maproom.runtime.clients.model_client import ModelClient
from maproom.trainer.jobs import worker
from maproom.trainer.jobs.quotas import count_requested_cores, get_charged_user
from maproom.trainer.jobs.repository import JobRepository
from maproom.v1.trainer_pb2 import Job, Progress

_MAX_ATTEMPTS = 4  # only a worker that SIGKILL ended is started again
_MAX_CURVE_POINTS = 200
_MAX_LINE_BYTES = 2**24  # a league's standings are one line
_LOG_FILE = "errors.log"
_MAX_FAILURE_LENGTH = 1_000
_SAVE_RETRY_INTERVAL_S = 1.0


class _JobFailedError(ServiceError):
    """Its message becomes `Job.failure`."""


class JobRunner:
    """Runs `job` as an asyncio `task` from construction on, and saves each change to it."""

    def __init__(self, job: Job, jobs: JobRepository, models: ModelClient) -> None:
        self.job = job
        self._jobs = jobs
        self._models = models
        self._directory = Path(job.folder)
        self._log_file = self._directory / _LOG_FILE
        self._charged_until = time.monotonic()
        self.task = asyncio.create_task(self._run_job())

    async def stop(self, user_name: str = "") -> None:
        """Kill the worker, and save the job as stopped unless it has already ended."""
        if self.task.cancel():
            await asyncio.wait([self.task])
            self._charge_cores()
        if self.job.state == Job.STATE_RUNNING:
            self.job.state = Job.STATE_STOPPED
            self.job.stopped_by = user_name
        self._jobs.save(self.job)

    async def _run_job(self) -> None:
        job = self.job
        try:
            await self._train_with_restarts()
            await self._store_model(self._directory / worker.MODEL_FILE)
            job.state = job.STATE_FINISHED
            job.progress.phase = "done"
        except Exception as error:
            if not isinstance(error, ServiceError):
                logging.getLogger(__name__).exception("job %s failed", job.id)
            job.state = job.STATE_FAILED
            job.failure = worker.describe_exception(error)
        while not self._try_save():
            await asyncio.sleep(_SAVE_RETRY_INTERVAL_S)
        # Until that state is stored, a restarted trainer resumes the job and needs its files.
        if job.state == job.STATE_FINISHED:
            self._delete_working_files()

    async def _train_with_restarts(self) -> None:
        model_file = self._directory / worker.MODEL_FILE
        for _ in range(_MAX_ATTEMPTS):
            exit_status, failure = await self._run_worker()
            if exit_status != -signal.SIGKILL:
                break
        if exit_status or not model_file.exists():
            cause = failure[:_MAX_FAILURE_LENGTH] or self._describe_exit(exit_status)
            raise _JobFailedError(f"{cause}; see {self._log_file}")

    async def _run_worker(self) -> tuple[int, str]:
        """Return the worker's exit status, and the failure that it reported, if any."""
        parent_socket, child_socket = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=parent_socket, limit=_MAX_LINE_BYTES)
        arguments = self._directory, max(self.job.request.workers, 1), child_socket.fileno()
        with closing(writer):
            with child_socket, self._log_file.open("wb") as log:
                process = await asyncio.create_subprocess_exec(
                    *build_child_command(worker.__name__, *map(str, arguments)),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=[child_socket.fileno()],
                    env=os.environ | {"PYTHONUNBUFFERED": "1"},  # or a crash loses the last output
                )
            try:
                failure = await self._read_updates(reader)
                return await process.wait(), failure
            finally:
                if process.returncode is None:
                    process.kill()
                    await process.wait()

    async def _read_updates(self, reader: asyncio.StreamReader) -> str:
        """Return the failure that the worker reports, or "" once it closes the channel."""
        while (line := await reader.readline()).endswith(b"\n"):  # a kill may truncate the last
            update = json_format.Parse(line, Job())
            if update.failure:
                return update.failure
            _record_progress(self.job, update.progress)
            if update.HasField("standings"):
                self.job.standings.CopyFrom(update.standings)
            self._try_save()
        return ""

    def _describe_exit(self, exit_status: int) -> str:
        if exit_status == -signal.SIGKILL:
            return f"training was killed {_MAX_ATTEMPTS} times, perhaps out of memory"
        cause = f"training exited with status {exit_status} and no model"
        if exit_status < 0:
            cause = (
                f"training was ended by signal {-exit_status} ({signal.strsignal(-exit_status)})"
            )
        with self._log_file.open("rb") as log:
            log.seek(max(self._log_file.stat().st_size - _MAX_FAILURE_LENGTH, 0))
            last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"{cause}, after the output {last_line!r}" if last_line else cause

    async def _store_model(self, model_path: Path) -> None:
        request = self.job.request
        content = model_path.read_bytes()
        try:
            try:
                model = await self._models.add_model(request.model_name, content)
            except FailedPreconditionError:
                # Another game's model has taken the name, so keep the result under a unique one.
                prefix = request.model_name[: MAX_NAME_LENGTH - len(self.job.id) - 1]
                model = await self._models.add_model(f"{prefix}-{self.job.id}", content)
        except ServiceError as error:  # an outage of inference too
            raise _JobFailedError(f"{error}; the model is kept at {model_path}") from None
        request.model_name = model.name
        self.job.model_sha256 = model.sha256

    def _delete_working_files(self) -> None:
        """Keep the TensorBoard files, a league's members, and a log that is not empty."""
        with suppress(OSError):
            for file in self._directory.iterdir():
                if file.is_file() and not (file == self._log_file and file.stat().st_size):
                    file.unlink()

    def _charge_cores(self) -> None:
        now = time.monotonic()
        core_seconds = count_requested_cores(self.job.request) * (now - self._charged_until)
        self.job.core_seconds[get_charged_user(self.job)] += core_seconds
        self._charged_until = now

    def _try_save(self) -> bool:
        """Return False during a database outage, which must not stop the job."""
        self._charge_cores()
        try:
            self._jobs.save(self.job)
        except UnavailableError:
            return False
        return True


def _record_progress(job: Job, progress: Progress) -> None:
    """Set the job's progress, and add it to the learning curve at regular intervals."""
    job.progress.CopyFrom(progress)
    while job.curve and job.curve[-1].steps > progress.steps:  # it resumed from an older checkpoint
        job.curve.pop()
    if job.curve and job.curve[-1].steps < progress.steps and progress.done >= 1:
        job.curve.pop()  # the last update, which has an evaluation, takes its position
    if progress.games and (
        not job.curve or progress.done - job.curve[-1].done >= 1 / _MAX_CURVE_POINTS
    ):
        job.curve.append(progress)
