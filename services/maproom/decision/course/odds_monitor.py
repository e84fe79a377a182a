"""Estimates the win probability of a class's members, within a fixed share of one core."""

import asyncio
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cachetools import LRUCache, TTLCache

from maproom.common.errors import ServiceError
from maproom.decision.advice.continuation import build_continuation
from maproom.decision.advice.odds_tracker import SHARED_SALT
from maproom.decision.course.member_reader import MemberReader
from maproom.decision.exercise.state import Exercise
from maproom.decision.storage.record_store import StoredMember
from maproom.runtime.rpc import translate_rpc_errors
from maproom.v1.forecast_pb2 import ForecastRequest
from maproom.v1.inference_pb2 import Estimate

if TYPE_CHECKING:
    from maproom.v1.forecast_pb2_grpc import ForecastServiceAsyncStub

PLAYOUT_COUNT = 64
_LEASE_S = 15.0  # how long a member stays in the queue after the last poll
_IDLE_FACTOR = 3  # the pause after a forecast, as a multiple of its duration
_MAX_PAUSE_S = 5.0
_CALL_TIMEOUT_S = 120.0
_MAX_MEMBERS = 4_096


@dataclass(frozen=True)
class TurnEstimate:
    turn: int
    win: Estimate


class OddsMonitor:
    """One background forecast at a time, for all classes, in round-robin order.

    The cost does not grow with the number of students or of watchers; the estimates' age does.
    """

    def __init__(self, forecast: "ForecastServiceAsyncStub", reader: MemberReader) -> None:
        self.failure = ""  # of the latest forecast
        self._forecast = forecast
        self._reader = reader
        # All by exercise id.
        self._estimates = LRUCache[str, TurnEstimate](_MAX_MEMBERS)
        self._attempted_at_s = LRUCache[str, float](_MAX_MEMBERS)
        self._queue: TTLCache[str, StoredMember] = TTLCache(_MAX_MEMBERS, _LEASE_S)
        self._task: asyncio.Task[None] | None = None

    def get_estimate(self, exercise_id: str) -> TurnEstimate | None:
        return self._estimates.get(exercise_id)

    def request_estimate(self, member: StoredMember) -> None:
        """Queue `member`, unless its current turn has an estimate."""
        estimate = self.get_estimate(member.summary.id)
        if estimate is None or estimate.turn != member.summary.turn:
            self._queue[member.summary.id] = member
            if self._task is None or self._task.done():
                self._task = asyncio.create_task(self._run_queue())

    async def _run_queue(self) -> None:
        while exercise_ids := list(self._queue):
            exercise_id = min(exercise_ids, key=lambda key: self._attempted_at_s.get(key, 0.0))
            started_at_s = time.monotonic()
            self._attempted_at_s[exercise_id] = started_at_s
            try:
                if member := self._queue.pop(exercise_id, None):
                    await self._estimate_member(member)
            except ServiceError as error:  # a later poll queues the member again
                self.failure = str(error)
                await asyncio.sleep(1)
            await asyncio.sleep(min(_IDLE_FACTOR * (time.monotonic() - started_at_s), _MAX_PAUSE_S))

    async def _estimate_member(self, member: StoredMember) -> None:
        request = await self._reader.read_member(member, _build_request)
        if request is None:
            return
        async with translate_rpc_errors("forecast"):
            async for response in self._forecast.Forecast(request, timeout=_CALL_TIMEOUT_S):
                estimate = TurnEstimate(request.situation.turn, response.odds.plans[0].win)
                self._estimates[member.summary.id] = estimate
        self.failure = ""


def _build_request(exercise: Exercise) -> ForecastRequest | None:
    """Return the forecast of the recommended plan, or None while the turn has no advice."""
    advice = exercise.side_states[exercise.side].advice
    if advice is None or not exercise.is_running:
        return None
    return ForecastRequest(
        situation=exercise.get_situation(exercise.side),
        plans=advice.options[:1],
        opponent=exercise.start.opponent,
        playouts=PLAYOUT_COUNT,
        salt=SHARED_SALT,
        background=True,
        continuation=build_continuation(advice),
    )
