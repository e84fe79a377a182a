"""Plays a class's exercises to their end, a few at a time. Their records say which are due."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

import structlog

from maproom.common.errors import ServiceError, UnavailableError
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.instructions import prepare_instruction
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.sessions.session import Session
from maproom.v1.record_pb2 import Entry, Instruction, Steering

# If a whole class asked at once, the advisers would miss their deadline, which ends automatic play.
_CONCURRENT_EXERCISES = 2
_MAX_ATTEMPTS = 5
_POLL_INTERVAL_S = 1.0
_ADVISER_START_TIMEOUT_S = 30.0
_AUTOMATIC = Instruction(steering=Steering(mode=Steering.MODE_AUTOMATIC))
_log = structlog.get_logger()


class ClassFinisher:
    def __init__(self, sessions: SessionManager, dependencies: SessionDependencies) -> None:
        self._sessions = sessions
        self._records = dependencies.records
        self._advisers = dependencies.advisers
        self._workers: dict[str, list[asyncio.Task[None]]] = {}  # by casefolded class name

    async def enqueue_exercise(self, exercise_id: str, user: str) -> None:
        """Take an exercise from its commander, and leave it paused until `start_class`."""
        session = await self._sessions.load_session(exercise_id)
        _write_instructions(session, user, Instruction(paused=True), _AUTOMATIC)

    def start_class(self, class_name: str) -> None:
        """Resume the class's enqueued exercises in the background."""
        for task in self._workers.pop(class_name.casefold(), ()):
            task.cancel()
        members = [item.summary for item in self._records.get_class_members(class_name)]
        remaining_ids = iter([member.id for member in members if member.finishing_user])
        self._workers[class_name.casefold()] = [
            asyncio.create_task(self._run_worker(remaining_ids))
            for _ in range(_CONCURRENT_EXERCISES)
        ]

    def resume_classes(self) -> None:
        """Continue with the classes that were being finished when the service stopped."""
        members = self._records.list_class_members()
        for class_name in {member.class_name for member in members if member.finishing_user}:
            self.start_class(class_name)

    async def _run_worker(self, remaining_ids: Iterator[str]) -> None:
        await self._wait_for_advisers()
        for exercise_id in remaining_ids:
            try:
                await self._finish_exercise(exercise_id)
            except ServiceError as error:  # the class's list still shows it as running
                _log.warning("exercise not finished", exercise=exercise_id, cause=str(error))

    async def _wait_for_advisers(self) -> None:
        """After a start of all services, turns would otherwise be played without their advice."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_ADVISER_START_TIMEOUT_S):
                while self._advisers.get_active_models() is None:
                    await asyncio.sleep(_POLL_INTERVAL_S)

    async def _finish_exercise(self, exercise_id: str) -> None:
        attempt_count = 1
        while True:
            session = await self._sessions.load_session(exercise_id)
            exercise = session.exercise
            user = exercise.class_state.get_finishing_user()
            if not (user and exercise.is_running):
                return
            states = [exercise.side_states[side] for side in exercise.commanded_sides]
            try:
                if exercise.is_paused:
                    _write_instructions(session, user, Instruction(paused=False))
                elif all(state.is_automatic for state in states):
                    await session.wait_for_turn(exercise.side, _POLL_INTERVAL_S)
                elif attempt_count < _MAX_ATTEMPTS:  # an adviser has missed its deadline
                    _write_instructions(session, user, _AUTOMATIC)
                    attempt_count += 1
                else:
                    manual = Instruction(steering=Steering(mode=states[0].manual_mode))
                    _write_instructions(session, user, manual, origin=Entry.ORIGIN_UNSPECIFIED)
            except UnavailableError:  # the database is down, or the record is being restored
                await asyncio.sleep(_POLL_INTERVAL_S)


def _write_instructions(
    session: Session,
    user: str,
    *instructions: Instruction,
    origin: Entry.Origin.ValueType = Entry.ORIGIN_CLASS_FINISH,
) -> None:
    """It does not yield the loop, so no other instruction comes between a check and this write."""
    session.recover_failed_write()
    entries = [
        Entry(instruction=prepare_instruction(session.exercise, instruction, user), origin=origin)
        for instruction in instructions
    ]
    session.write_entries(*entries)
    session.advance()
