"""Reads the state of a class's exercises without opening sessions for them."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

from maproom.decision.exercise import state_machine
from maproom.decision.exercise.state import Exercise
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.storage.record_store import StoredMember
from maproom.v1.course_pb2 import ClassMember
from maproom.v1.decision_pb2 import Conditions

Result = TypeVar("Result")
_MAX_CACHED_RESULTS = 4_096


class MemberReader:
    """Opening a session would start its clock, and two large classes would evict each other's."""

    def __init__(self, sessions: SessionManager) -> None:
        self._sessions = sessions
        self._results = LRUCache[Hashable, Any](_MAX_CACHED_RESULTS)
        self._replay_lock = asyncio.Lock()  # more threads would take the GIL from live turns

    async def read_member(self, member: StoredMember, read: Callable[[Exercise], Result]) -> Result:
        """Return `read(exercise)`. Without a session it is cached until the record changes."""
        if session := self._sessions.get_loaded_session(member.summary.id):
            return read(session.exercise)
        key = (member.head_hash, read)
        if key not in self._results:
            async with self._replay_lock:
                if key not in self._results:
                    read_exercise = self._sessions.read_exercise
                    exercise, _ = await asyncio.to_thread(read_exercise, member.summary.id)
                    self._results[key] = read(exercise)
        result: Result = self._results[key]
        return result

    def get_seconds_left(self, member: StoredMember) -> float | None:
        """Return the time on a member's clock, which runs only while it has a session."""
        session = self._sessions.get_loaded_session(member.summary.id)
        if session is None:
            return None
        side = member.summary.side
        seconds_left = state_machine.get_verdict_seconds_left(session.exercise, side, time.time())
        return None if seconds_left is None else max(seconds_left, 0.0)


def build_member_state(exercise: Exercise) -> ClassMember:
    """Return the phase and the conditions of the side that the exercise was started for."""
    conditions = Conditions(
        steering=exercise.side_states[exercise.side].steering,
        paused=exercise.is_paused,
        clock_s=exercise.clock.limit_s,
    )
    failure = "" if exercise.is_playable else "the rules have changed since it began"
    phase = exercise.get_phase(exercise.side)
    return ClassMember(phase=phase, conditions=conditions, failure=failure)
