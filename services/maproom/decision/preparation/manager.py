"""Queues preparations, runs them, and reports their state. Only the event loop calls it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import structlog
from cachetools import TTLCache

from maproom.arena.preparation.effort import resolve_effort, save_service_effort
from maproom.arena.preparation.matchup import Matchup
from maproom.arena.preparation.result import Adviser, Preparation
from maproom.arena.preparation.store import PreparationStore
from maproom.arena.preparation.wire import build_ready_message
from maproom.arena.preparation.worker_input import WorkerInput
from maproom.common.cpu import count_machine_cores
from maproom.common.errors import ServiceError, UnavailableError
from maproom.decision.preparation import queue_file
from maproom.decision.preparation.job_queue import Job, JobQueue, Priority
from maproom.decision.preparation.target import Target, identify_opponent
from maproom.decision.preparation.worker_client import WorkerClient
from maproom.games.game import Game
from maproom.runtime.compilation import list_compiling_games
from maproom.runtime.settings import Settings
from maproom.v1 import preparation_pb2 as api
from maproom.v1.bus_pb2 import ActiveModels

MAX_ATTEMPTS = 3
RETRY_DELAY_S = 1.0
REFRESH_INTERVAL_S = 1.0
_MAX_WORKERS = 4  # of each priority, on each instance of forecast
_MAX_RESTARTED_PROGRESS = 0.25
_FAILURE_LIFETIME_S = 600  # until then, only `Prepare` tries again
_MAX_FAILURES = 1_024
_MAX_LISTED_RESULTS = 12
_log = structlog.get_logger()


class PreparationManager:
    def __init__(
        self,
        settings: Settings,
        runner: WorkerClient,
        get_active_models: Callable[[], ActiveModels | None],
    ) -> None:
        """`get_active_models` returns None until the inference service has announced them."""
        self.is_enabled = settings.preparation_effort > 0
        self.store = PreparationStore(settings.data)
        self.get_active_models = get_active_models
        self._settings = settings
        self._runner = runner
        workers_per_replica = min(max(count_machine_cores() // 2, 1), _MAX_WORKERS)
        self._queue = JobQueue(workers_per_replica * settings.replicas)
        self._queue_file = self.store.directory / "queue.json"
        self._saved_jobs: list[queue_file.SavedJob] = []
        # The cause of each recent failure, by matchup key.
        self._failures: TTLCache[str, str] = TTLCache(_MAX_FAILURES, _FAILURE_LIFETIME_S)
        self._ended = deque[api.Preparation](maxlen=_MAX_LISTED_RESULTS)

    def create_target(self, game: Game[Any], side: str, opponent: Adviser | None) -> Target:
        effort = resolve_effort(self._settings.preparation_effort)
        return Target(game, Matchup.create(game, game.get_side_index(side), opponent, effort))

    def identify_default_opponent(self, game: Game[Any]) -> Adviser | None:
        """Return the scenario's own opponent. `model` means the game's active one."""
        models = self.get_active_models() or ActiveModels()
        sha256 = models.sha256_by_game.get(game.name, "") if game.usual_opponent == "model" else ""
        return identify_opponent(game, game.usual_opponent, sha256)

    def list_candidates(self, target: Target) -> list[str]:
        """Return the hashes of the scenario's active model and its game's, in that order."""
        models = self.get_active_models() or ActiveModels()
        hashes = (
            models.sha256_by_scenario.get(target.matchup.content_hash),
            models.sha256_by_game.get(target.game.name),
        )
        return list(dict.fromkeys(filter(None, hashes)))

    def find_result(self, target: Target) -> Preparation | None:
        """Return the preparation that has weighed the models that are active now."""
        if self.get_active_models() is None:
            return None
        return self.store.find(target.matchup, self.list_candidates(target))

    def queue_target(self, target: Target, priority: Priority) -> bool:
        """Queue `target` if it needs preparing. Return False if the queue has no space for it."""
        if not self.is_enabled or self.find_result(target):
            return True
        if priority == Priority.REQUESTED:
            self._failures.pop(target.matchup.key, None)
            self._restart_in_foreground(target)
        if target.matchup.key in self._failures:
            return True
        job = self._queue.add_job(target, priority)
        self._start_due_jobs()
        return job is not None

    def queue_scenario(self, game: Game[Any], replaced_hash: str) -> bool:
        """Queue each side against the default opponent. Return False unless all had space.

        The jobs that only the scenario `replaced_hash` needs are dropped, as after each save in
        the editor.
        """
        opponent = self.identify_default_opponent(game)
        side_indices = sorted(range(len(game.sides)), key=lambda side: side != game.usual_side)
        targets = [self.create_target(game, game.sides[side], opponent) for side in side_indices]
        for job in self._queue.list_jobs():
            is_replaced = job.target.game.scenario.hash == replaced_hash
            is_needed = any(job.target.matchup == target.matchup for target in targets)
            if is_replaced and job.priority == Priority.SCENARIO and not is_needed:
                self._cancel_job(job)
        are_queued = [self.queue_target(target, Priority.SCENARIO) for target in targets]
        return all(are_queued)

    def build_status(self, target: Target, with_result: bool = True) -> api.Preparation:
        matchup = target.matchup
        result = self.find_result(target)
        if result and with_result:
            labels = (self.get_active_models() or ActiveModels()).label_by_sha256
            return build_ready_message(target.game, matchup.side, matchup.opponent, result, labels)
        status = api.Preparation(
            scenario_name=target.game.scenario.name,
            scenario_hash=target.game.scenario.hash,
            side=matchup.side,
            opponent=matchup.opponent.name if matchup.opponent else "",
        )
        if result:
            status.MergeFrom(api.Preparation(state=status.STATE_READY, progress=1))
        else:
            status.MergeFrom(self._describe_unfinished(target))
        return status

    def list_statuses(self) -> list[api.Preparation]:
        return [*(self.build_status(job.target) for job in self._queue.list_jobs()), *self._ended]

    async def wait_until_ended(self, target: Target, timeout_s: float) -> None:
        """Return when `target` is no longer queued or running, or after `timeout_s`."""
        if job := self._queue.find_job(target):
            with suppress(TimeoutError):
                await asyncio.wait_for(job.has_ended.wait(), timeout_s)

    def refresh_jobs(self) -> None:
        """Drop the jobs that `maproom prepare` has done meanwhile, and start those that are due."""
        for job in self._queue.list_jobs():
            if self.find_result(job.target):
                self._cancel_job(job)
        self._start_due_jobs()

    async def run(self, load_game: Callable[[str], Awaitable[Game[Any]]]) -> None:
        """Restore the saved queue, then keep it saved and running until cancelled."""
        with suppress(OSError):  # without a data directory, no command shares the store
            save_service_effort(self._settings.data, self._settings.preparation_effort)
        self._saved_jobs = queue_file.read_saved_jobs(self._queue_file)
        for saved in self._saved_jobs:
            with suppress(ServiceError):  # its scenario may have been lost since
                game = await load_game(saved.scenario_hash)
                target = self.create_target(game, saved.side, saved.opponent)
                self.queue_target(target, saved.priority)
        try:
            while True:
                self.refresh_jobs()
                self._save_jobs()
                await asyncio.sleep(REFRESH_INTERVAL_S)
        finally:
            self._save_jobs()
            jobs = self._queue.list_jobs()
            for job in jobs:
                self._cancel_job(job)
            await asyncio.gather(*(job.task for job in jobs if job.task), return_exceptions=True)

    def _describe_unfinished(self, target: Target) -> api.Preparation:
        message = api.Preparation
        if job := self._queue.find_job(target):
            if job.task:
                text = f"Preparing {target.label}: {job.progress:.0%}."
                return message(state=message.STATE_RUNNING, progress=job.progress, text=text)
            position = self._queue.list_jobs().index(job)
            text = f"Preparing {target.label}: queued, with {position} ahead."
            return message(state=message.STATE_QUEUED, queue_position=position, text=text)
        if cause := self._failures.get(target.matchup.key):
            text = f"Preparing {target.label} failed: {cause}."
            return message(state=message.STATE_FAILED, text=text)
        if not self.is_enabled:
            text = f"Preparation is turned off, so {target.label} is not prepared."
            return message(state=message.STATE_OFF, text=text)
        return message(text=f"Not prepared yet: {target.label}.")

    def _save_jobs(self) -> None:
        saved_jobs = queue_file.list_saved_jobs(self._queue.list_jobs())
        if saved_jobs == self._saved_jobs:
            return
        self._saved_jobs = saved_jobs
        try:
            queue_file.write_saved_jobs(self._queue_file, saved_jobs)
        except OSError as error:
            _log.warning("preparation queue not saved", cause=str(error))

    def _restart_in_foreground(self, target: Target) -> None:
        """Only root may raise a priority, so a worker that has done little is replaced."""
        job = self._queue.find_job(target)
        is_restartable = job and job.priority < Priority.REQUESTED
        if job and job.task and is_restartable and job.progress < _MAX_RESTARTED_PROGRESS:
            job.task.cancel()
            job.task = None
            job.progress = 0

    def _cancel_job(self, job: Job) -> None:
        if job.task:
            job.task.cancel()
        self._queue.remove_job(job)

    def _start_due_jobs(self) -> None:
        while self.get_active_models() is not None and (job := self._queue.find_due_job()):
            job.task = asyncio.create_task(self._run_job(job))

    async def _run_job(self, job: Job) -> None:
        target = job.target
        try:
            while target.game.name in list_compiling_games():
                await asyncio.sleep(RETRY_DELAY_S)
            while not self.find_result(target):  # it repeats if a model was swapped meanwhile
                await self._prepare_with_retries(job)
        except Exception as error:
            is_expected = isinstance(error, ServiceError)
            self._failures[target.matchup.key] = str(error) if is_expected else "see the log"
            _log.error(
                "not prepared", matchup=target.label, cause=str(error), exc_info=not is_expected
            )
        self._queue.remove_job(job)
        self._ended.appendleft(self.build_status(target))
        self._start_due_jobs()

    async def _prepare_with_retries(self, job: Job) -> None:
        for _ in range(MAX_ATTEMPTS - 1):
            with suppress(UnavailableError):
                return await self._prepare_once(job)
            await asyncio.sleep(RETRY_DELAY_S)
        return await self._prepare_once(job)

    async def _prepare_once(self, job: Job) -> None:
        def set_progress(fraction: float) -> None:
            job.progress = fraction

        matchup = job.target.matchup
        worker_input = WorkerInput(
            matchup=matchup,
            candidate_hashes=self.list_candidates(job.target),
            previous=self.store.find_with_any_models(matchup),
        )
        is_background = job.priority < Priority.REQUESTED
        result = await self._runner.run_worker(
            job.target.game, worker_input, is_background, set_progress
        )
        try:
            self.store.save(matchup, worker_input.candidate_hashes, result)
        except OSError as error:
            _log.warning("preparation not saved", cause=str(error))
        _log.info("prepared", matchup=job.target.label, recommended=result.recommended.adviser.name)
