"""A student's attempt at a drill: a session of one turn, which the commander's calls work on.

Its exercise is built from the side's situation alone. It has no advice, no seed and no view of the
other side, so no call can reveal them, and it stays in `decide first`, so none asks an adviser.
"""

import copy
import time
from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache

from maproom.common.errors import FailedPreconditionError, NotFoundError
from maproom.decision.drills.store import DrillStore, build_attempt_id, get_drill_id
from maproom.decision.exercise.state import Exercise
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.record_writer import RecordWriter
from maproom.decision.sessions.session import Session
from maproom.decision.sessions.verdicts import get_open_plan, validate_note
from maproom.decision.storage.record_store import Head
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.games.game import Game
from maproom.v1 import decision_pb2 as api
from maproom.v1.advice_pb2 import Advice
from maproom.v1.bus_pb2 import Report
from maproom.v1.drill_pb2 import Drill, DrillAnswer, StoredAttempt, StoredDrill
from maproom.v1.record_pb2 import Entry, Instruction, Start, Steering

_MAX_SESSIONS = 512
_MAX_STORED_ENTRIES = 200
_ALLOWED_ENTRY_KINDS = ("edit", "draft", "group")


class _AttemptExercise(Exercise):
    def __init__(self, stored: StoredDrill, attempt: StoredAttempt, game: Game[Any]) -> None:
        drill = stored.drill
        start = Start(
            exercise=attempt.id,
            scenario_hash=stored.scenario_hash,
            rules_version=game.rules_version,
            user=drill.user,
            side=drill.side,
            commander=attempt.student,
        )
        super().__init__(Entry(at_s=drill.created_at_s, start=start), lambda _: game)
        self.sides = (drill.side,)
        self.side_states = {drill.side: self.side_states[drill.side]}
        self._drill = drill
        self._opponent = stored.opponent
        entries = [
            Entry(instruction=Instruction(steering=Steering(mode=Steering.MODE_DECIDE_FIRST))),
            Entry(report=Report(turn=drill.turn, situations=[stored.situation])),
            Entry(advice=Advice(turn=drill.turn, side=drill.side)),
        ]
        if drill.question:
            entries.append(Entry(instruction=Instruction(briefing=drill.question)))
        for entry in (*entries, *attempt.entries):
            self.apply(entry)

    def build_summary(self, side: str = "", pending_entry: Entry | None = None) -> api.Exercise:
        summary = super().build_summary(side, pending_entry)
        summary.opponent = self._opponent
        summary.drill = self._drill.id
        summary.drill_title = self._drill.title
        return summary


class _AttemptWriter(RecordWriter):
    """Stores an attempt's entries in its own row, since it has no record."""

    def __init__(
        self, store: DrillStore, drill: Drill, attempt: StoredAttempt, exercise: Exercise
    ) -> None:
        self.may_be_stale = False
        self.drill = drill
        self.attempt = attempt
        self._store = store
        self._exercise = exercise

    def append_entries(self, entries: Sequence[Entry]) -> None:
        if any(entry.WhichOneof("body") not in _ALLOWED_ENTRY_KINDS for entry in entries):
            raise FailedPreconditionError(
                "a drill is not played and takes no instructions; submit a plan as its answer"
            )
        attempt = copy.deepcopy(self.attempt)
        attempt.entries.extend(entries)
        del attempt.entries[:-_MAX_STORED_ENTRIES]
        self._save_attempt(attempt)
        for entry in entries:
            self._exercise.apply(entry)

    def save_answer(self, answer: DrillAnswer) -> None:
        attempt = copy.deepcopy(self.attempt)
        attempt.answer.CopyFrom(answer)
        self._save_attempt(attempt)

    def _save_attempt(self, attempt: StoredAttempt) -> None:
        if self.drill.closed:
            raise FailedPreconditionError("the drill is closed. Nothing was changed")
        self._store.save_attempt(attempt)
        self.attempt = attempt


class AttemptSession(Session):
    _writer: _AttemptWriter

    def __init__(
        self, writer: _AttemptWriter, exercise: Exercise, dependencies: SessionDependencies
    ) -> None:
        super().__init__(exercise, Head.create_initial(exercise.id), dependencies)
        self._writer = writer

    def submit_answer(self, plan_id: str, note: str) -> DrillAnswer:
        """Store one of the attempt's plans as its answer."""
        validate_note(note)
        plan = get_open_plan(self.exercise, self.exercise.side, plan_id)
        student = self._writer.attempt.student
        answer = DrillAnswer(student=student, plan=plan, note=note, submitted_at_s=time.time())
        self._writer.save_answer(answer)
        self.advance()  # wakes the long polls
        return answer

    def close_drill(self) -> None:
        """Reject every later write."""
        self._writer.drill.closed = True
        self.advance()

    def build_turn(self, side: str) -> api.Turn:
        turn = super().build_turn(side)
        turn.drill_closed = self._writer.drill.closed
        turn.submitted_plan = self._writer.attempt.answer.plan.id
        return turn

    def add_preparation_status(self, turn: api.Turn, side: str) -> None:
        """An attempt has no advice, so nothing is prepared for it."""

    def _send_to_simulator(self) -> bool:
        return False


class AttemptManager:
    """Keeps at most one session per attempt. Only the event loop uses it."""

    def __init__(
        self, store: DrillStore, scenarios: ScenarioRepository, dependencies: SessionDependencies
    ) -> None:
        self._store = store
        self._scenarios = scenarios
        self._dependencies = dependencies
        self._sessions = LRUCache[str, AttemptSession](_MAX_SESSIONS)

    async def open_attempt(self, drill_id: str, student: str) -> AttemptSession:
        """Return a student's attempt, which is stored at the first call."""
        attempt_id = build_attempt_id(drill_id, student)
        if self._store.find_attempt(attempt_id) is None:
            self._store.save_attempt(StoredAttempt(id=attempt_id, student=student))
        return await self.load_session(attempt_id)

    async def load_session(self, exercise_id: str) -> AttemptSession:
        if exercise_id not in self._sessions:
            stored = self._store.get_drill(get_drill_id(exercise_id))
            game = await self._scenarios.load_game(stored.scenario_hash)
            if exercise_id not in self._sessions:  # another call may have loaded it meanwhile
                self._sessions[exercise_id] = self._build_session(exercise_id, game)
        return self._sessions[exercise_id]

    def get_loaded_session(self, exercise_id: str) -> AttemptSession | None:
        return self._sessions.get(exercise_id)

    def evict_attempts(self, drill_id: str) -> None:
        """Drop the sessions of a drill that was closed, restored or deleted."""
        for attempt_id in [key for key in self._sessions if get_drill_id(key) == drill_id]:
            self._sessions.pop(attempt_id).close_drill()  # a call in progress may still hold it

    def _build_session(self, attempt_id: str, game: Game[Any]) -> AttemptSession:
        stored = self._store.get_drill(get_drill_id(attempt_id))
        if (attempt := self._store.find_attempt(attempt_id)) is None:
            raise NotFoundError(f"there is no attempt {attempt_id[:80]!r}")
        exercise = _AttemptExercise(stored, attempt, game)
        writer = _AttemptWriter(self._store, stored.drill, attempt, exercise)
        return AttemptSession(writer, exercise, self._dependencies)
