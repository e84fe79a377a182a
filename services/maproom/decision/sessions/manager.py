"""The table of sessions in memory. Records are read and replayed in threads."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeVar

import structlog

from maproom.common.errors import FailedPreconditionError, NotFoundError, ServiceError
from maproom.decision.exercise.replay import build_exercise
from maproom.decision.exercise.state import Exercise
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.external_session import ExternalSession
from maproom.decision.sessions.session import Session
from maproom.decision.sessions.simulation_session import SimulationSession
from maproom.decision.storage.record_store import Chain, Head
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.runtime import topics
from maproom.v1 import decision_pb2 as api
from maproom.v1.bus_pb2 import Report, SetupRequest
from maproom.v1.record_pb2 import Entry

_MAX_SESSIONS = 256  # only idle sessions are evicted, so busy ones can exceed it
_MAX_RESUMED_AT_START = 32  # older exercises resume when someone opens them
_log = structlog.get_logger()
Result = TypeVar("Result")


class SessionSource(Protocol):
    async def load_session(self, exercise_id: str) -> Session: ...

    def get_loaded_session(self, exercise_id: str) -> Session | None: ...


class SessionManager:
    """Keeps at most one session per exercise. Only the event loop changes the table."""

    def __init__(self, scenarios: ScenarioRepository, dependencies: SessionDependencies) -> None:
        self._scenarios = scenarios
        self._dependencies = dependencies
        self._records = dependencies.records
        self._sessions: OrderedDict[str, Session] = OrderedDict()  # least recently used first
        # A task that is removed from here has read an outdated record, and discards its result.
        self._load_tasks: dict[str, asyncio.Task[None]] = {}
        self._rewrite_tasks: dict[str, asyncio.Task[Any]] = {}
        self._sources_by_prefix: dict[str, SessionSource] = {}
        dependencies.bus.subscribe(topics.REPORT, self._handle_report)
        dependencies.bus.subscribe(topics.SETUP_REQUEST, self._handle_setup_request)

    def resume_exercises(self) -> None:
        """Start loading the latest running exercises. Call it before the service serves."""
        self._update_class_summaries()
        for summary in self._records.list_latest_running(_MAX_RESUMED_AT_START):
            if not summary.simulator:  # an external one resumes when its simulator attaches
                self._start_load(summary.id).add_done_callback(partial(_log_load_error, summary.id))

    def create_exercises(self, records: Sequence[Sequence[Entry]]) -> list[api.Exercise]:
        """Store new exercises, all or none. Each begins to play at its first `load_session`."""
        summaries = [
            build_exercise(entries, self._scenarios.get_game).build_summary() for entries in records
        ]
        self._records.create_records(list(zip(records, summaries, strict=True)))
        for summary in summaries:
            self._invalidate_load(summary.id)
            _log.info("exercise started", exercise=summary.id, turn=0, user=summary.user)
        return summaries

    def register_source(self, id_prefix: str, source: SessionSource) -> None:
        """Delegate the ids with `id_prefix`, which have no record, to `source`."""
        self._sources_by_prefix[id_prefix] = source

    async def load_session(self, exercise_id: str) -> Session:
        """Return an exercise's session. Concurrent calls share one replay of its record.

        Raises:
            NotFoundError: There is no such exercise, or its scenario is lost.
            FailedPreconditionError: The record is damaged.
        """
        if source := self._find_source(exercise_id):
            return await source.load_session(exercise_id)
        # A load can be invalidated, or its session evicted before this call resumes.
        while (session := self.get_loaded_session(exercise_id)) is None:
            if rewrite_task := self._rewrite_tasks.get(exercise_id):
                await asyncio.wait([rewrite_task])
            else:
                await asyncio.shield(self._start_load(exercise_id))
        return session

    def get_loaded_session(self, exercise_id: str) -> Session | None:
        """Return the session if it is in memory, and mark it as recently used."""
        if source := self._find_source(exercise_id):
            return source.get_loaded_session(exercise_id)
        if exercise_id in self._sessions:
            self._sessions.move_to_end(exercise_id)
        return self._sessions.get(exercise_id)

    async def rewrite_record(self, exercise_id: str, rewrite: Callable[[], Result]) -> Result:
        """Return `rewrite()`, which changes the stored record, and update the exercise's session.

        Both run in threads. Meanwhile the session writes nothing, and no session is loaded.
        """
        while previous := self._rewrite_tasks.get(exercise_id):
            await asyncio.wait([previous])
        task = asyncio.create_task(self._run_rewrite(exercise_id, rewrite))
        self._rewrite_tasks[exercise_id] = task
        self._invalidate_load(exercise_id)
        return await asyncio.shield(task)  # a cancelled caller cannot stop the thread

    def evict_session(self, exercise_id: str) -> None:
        """Close the exercise's session, and discard a load that is in progress."""
        self._invalidate_load(exercise_id)
        if session := self._sessions.pop(exercise_id, None):
            session.close()

    def iter_running_turns(self) -> Iterator[tuple[str, int]]:
        """Yield the id and the turn of each exercise in memory that has not ended."""
        for exercise_id, session in self._sessions.items():
            if not session.exercise.has_ended:
                yield exercise_id, session.exercise.turn

    def rebuild_exercise(self, chain: Chain) -> Exercise:
        """Replay a whole record, without a session. It blocks, so run it in a thread."""
        return build_exercise(chain.iter_entries(), self._scenarios.get_game)

    def read_exercise(self, exercise_id: str) -> tuple[Exercise, Head]:
        """Read, check and replay a stored record. It blocks, so run it in a thread."""
        chain = self._records.read_chain(exercise_id)
        if damage := chain.find_damage():
            raise FailedPreconditionError(f"the record of {exercise_id} is damaged: {damage}")
        return self.rebuild_exercise(chain), chain.head

    def _find_source(self, exercise_id: str) -> SessionSource | None:
        for id_prefix, source in self._sources_by_prefix.items():
            if exercise_id.startswith(id_prefix):
                return source
        return None

    def _start_load(self, exercise_id: str) -> asyncio.Task[None]:
        if exercise_id not in self._load_tasks:
            self._load_tasks[exercise_id] = asyncio.create_task(self._run_load(exercise_id))
        return self._load_tasks[exercise_id]

    def _invalidate_load(self, exercise_id: str) -> None:
        self._load_tasks.pop(exercise_id, None)

    async def _run_load(self, exercise_id: str) -> None:
        try:
            exercise, head = await asyncio.to_thread(self.read_exercise, exercise_id)
        except Exception:
            if self._finish_load(exercise_id):
                raise
        else:
            if self._finish_load(exercise_id):
                self._add_session(exercise, head)

    def _finish_load(self, exercise_id: str) -> bool:
        """Unregister the calling task. Return False if it was invalidated."""
        is_valid = self._load_tasks.get(exercise_id) is asyncio.current_task()
        if is_valid:
            del self._load_tasks[exercise_id]
        return is_valid

    async def _run_rewrite(self, exercise_id: str, rewrite: Callable[[], Result]) -> Result:
        session = self._sessions.get(exercise_id)
        previous_head = session.suspend() if session else None
        try:
            result = await asyncio.to_thread(rewrite)
            if session:
                with suppress(ServiceError):  # `rewrite` reports a record that is still damaged
                    exercise, head = await asyncio.to_thread(self.read_exercise, exercise_id)
                    if head != previous_head:
                        session.replace_state(exercise, head)
            return result
        finally:
            del self._rewrite_tasks[exercise_id]
            if session and session is self._sessions.get(exercise_id):
                try:
                    session.resume()
                except NotFoundError:  # the record was lost, and has not been recovered
                    self.evict_session(exercise_id)

    def _add_session(self, exercise: Exercise, head: Head) -> None:
        if len(self._sessions) >= _MAX_SESSIONS:
            self._evict_oldest_idle_session()
        session_type = ExternalSession if exercise.is_external else SimulationSession
        session = session_type(exercise, head, self._dependencies)
        self._sessions[exercise.id] = session
        session.advance()

    def _evict_oldest_idle_session(self) -> None:
        for exercise_id, session in self._sessions.items():
            if session.is_idle:
                self.evict_session(exercise_id)
                return

    def _update_class_summaries(self) -> None:
        """A summary that was stored without `automatic_turns` may also name the wrong commander."""
        for summary in self._records.list_class_members():
            if summary.HasField("automatic_turns"):
                continue
            try:
                chain = self._records.read_chain(summary.id)
                if not chain.find_damage():
                    self._records.update_summary(self.rebuild_exercise(chain).build_summary())
            except ServiceError as error:  # no one record may keep the service from starting
                _log.error("summary not updated", exercise=summary.id, cause=str(error))

    async def _handle_report(self, report: Report) -> None:
        session = await self.load_session(report.exercise)
        scenario_hash = report.situations[0].scenario_hash
        if scenario_hash != session.exercise.game.scenario.hash:
            # A reinforcement has arrived. Applying the report must not build its game on the loop.
            await self._scenarios.load_game(scenario_hash)
            session = await self.load_session(report.exercise)
        if isinstance(session, SimulationSession):
            session.handle_report(report)

    async def _handle_setup_request(self, request: SetupRequest) -> None:
        session = await self.load_session(request.exercise)
        if isinstance(session, SimulationSession):
            session.send_setup()


def _log_load_error(exercise_id: str, task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        _log.error("not resumed", exercise=exercise_id, cause=str(error))
