"""Fetches the odds for one side's turn, for as long as a client keeps polling for them."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from maproom.common.errors import ResourceExhaustedError, ServiceError
from maproom.decision.advice.continuation import build_continuation
from maproom.decision.advice.recommender import generate_plan_id
from maproom.decision.exercise.plan_source import PlanSource
from maproom.runtime.rpc import translate_rpc_errors
from maproom.v1 import forecast_pb2 as api
from maproom.v1.advice_pb2 import Advice, Recommendation
from maproom.v1.decision_pb2 import GetOddsResponse
from maproom.v1.game_pb2 import Situation

if TYPE_CHECKING:
    from maproom.v1.forecast_pb2_grpc import ForecastServiceAsyncStub

BUILT_IN_RULES_NOTICE = " These odds come from Maproom's own rules, not from the simulator's."
# With one salt for every turn, the odds move only when the situation does. A review and the
# instructor's table use it too, and so find the live odds' playouts in the forecast's cache.
SHARED_SALT = 0
_LEASE_S = 3.0  # how long the work continues after the last poll
_RETRY_DELAY_S = 1.0
_CALL_TIMEOUT_S = 300.0
_MAX_SCORINGS = 32
_HUMAN_SOURCES = (PlanSource.EDIT, PlanSource.OWN)


@dataclass(frozen=True)
class OddsQuery:
    situation: Situation
    advice: Advice  # the side's live object, to which recorded options are appended
    opponent: str
    record_options: Callable[[list[Recommendation]], None]


@dataclass
class _Scoring:
    """The odds of the options beside one edit. Each browser tab may ask for another edit."""

    edit_id: str
    odds: api.Odds | None = None
    scored_plan_ids: set[str] = field(default_factory=set)
    lease_expires_at_s: float = 0.0

    @property
    def is_leased(self) -> bool:
        return time.monotonic() < self.lease_expires_at_s


class OddsTracker:
    """Finds further options, scores every plan, and then searches for a better one."""

    def __init__(self, forecast: "ForecastServiceAsyncStub", query: OddsQuery) -> None:
        self._forecast = forecast
        self._query = query
        self._scorings: dict[str, _Scoring] = {}  # by edit id, the newest last
        self._latest_odds: api.Odds | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_searching = False
        self._updated = asyncio.Event()
        self._failure = ""
        self._retry_at_s = 0.0
        # After a restart, the recorded options show which steps an earlier tracker completed.
        options = query.advice.options
        self._has_options = any(option.about for option in options)
        self._has_searched = any(option.source == PlanSource.FORECAST for option in options)

    async def poll_odds(self, edit_id: str, known_version: str, wait_s: float) -> GetOddsResponse:
        """Renew the lease and return the odds so far.

        Args:
            edit_id: the edit to score beside the options; by default the latest.
            known_version: the version that the caller already has.
            wait_s: how long to wait for an update while `known_version` is current.
        """
        scoring = self._select_scoring(edit_id)
        now_s = time.monotonic()
        scoring.lease_expires_at_s = max(scoring.lease_expires_at_s, now_s + wait_s + _LEASE_S)
        if self._is_searching and not self._is_scored(scoring):
            self.close()
        if not (self._is_final(scoring) or self._task or now_s < self._retry_at_s):
            self._task = asyncio.create_task(self._run_steps())
        if wait_s > 0 and self._build_response(scoring).version == known_version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._updated.wait(), wait_s)
        return self._build_response(scoring)

    def close(self) -> None:
        """Cancel the work, and wake the waiting polls."""
        if self._task:
            self._task.cancel()
        self._task = None
        self._is_searching = False
        self._notify_pollers()

    def _list_plans(self, edit_id: str) -> list[Recommendation]:
        options = self._query.advice.options
        return [plan for plan in options if plan.source != PlanSource.EDIT or plan.id == edit_id]

    def _is_scored(self, scoring: _Scoring) -> bool:
        return all(plan.id in scoring.scored_plan_ids for plan in self._list_plans(scoring.edit_id))

    def _is_final(self, scoring: _Scoring) -> bool:
        return self._has_searched and self._is_scored(scoring)

    def _select_scoring(self, requested_id: str) -> _Scoring:
        edit_ids = [
            plan.id for plan in self._query.advice.options if plan.source == PlanSource.EDIT
        ]
        latest_id = edit_ids[-1] if edit_ids else ""
        edit_id = requested_id if requested_id in edit_ids else latest_id
        if edit_id not in self._scorings:
            # Most earlier edits are off the screen by now. A poll for one that is not renews it.
            for scoring in self._scorings.values():
                scoring.lease_expires_at_s = 0.0
            self.close()
            if len(self._scorings) >= _MAX_SCORINGS:
                del self._scorings[next(iter(self._scorings))]
            self._scorings[edit_id] = _Scoring(edit_id, self._latest_odds)
        return self._scorings[edit_id]

    def _build_response(self, scoring: _Scoring) -> GetOddsResponse:
        plans = self._list_plans(scoring.edit_id)
        response = GetOddsResponse(
            options=plans, odds=scoring.odds, final=self._is_final(scoring), failure=self._failure
        )
        plan_ids = [plan.id for plan in plans]
        entries = response.odds.plans
        for index in reversed(range(len(entries))):
            if entries[index].recommendation_id not in plan_ids:  # it is another caller's edit
                del entries[index]
        progress = (response.odds.playouts, response.odds.horizon_turns, len(entries))
        version = repr((plans[0].id, scoring.edit_id, len(plans), progress, response.final))
        response.version = version + self._failure
        return response

    def _notify_pollers(self) -> None:
        self._updated.set()
        self._updated = asyncio.Event()

    def _list_unfinished_scorings(self) -> list[_Scoring]:
        """Return those that a caller still waits for, the newest first."""
        scorings = reversed(self._scorings.values())
        return [
            scoring for scoring in scorings if scoring.is_leased and not self._is_final(scoring)
        ]

    async def _run_steps(self) -> None:
        try:
            while scorings := self._list_unfinished_scorings():
                try:
                    async with translate_rpc_errors("forecast"):
                        await self._run_next_step(scorings)
                except ResourceExhaustedError:
                    # When a whole class polls at once, the odds are late and have not failed.
                    await asyncio.sleep(_RETRY_DELAY_S)
                    continue
                self._failure = ""
                self._notify_pollers()
        except ServiceError as error:  # any failure is shown, and a later poll retries
            self._failure = str(error)
            self._retry_at_s = time.monotonic() + _RETRY_DELAY_S
            self._notify_pollers()
        finally:
            if self._task is asyncio.current_task():
                self._task = None
                self._is_searching = False

    async def _run_next_step(self, scorings: list[_Scoring]) -> None:
        unscored = [scoring for scoring in scorings if not self._is_scored(scoring)]
        self._is_searching = self._has_options and not unscored
        if not self._has_options:
            await self._find_options()
        elif unscored:
            await self._score_plans(unscored[0])
        else:
            await self._find_better_plan()

    def _list_advised_plans(self) -> list[Recommendation]:
        return [plan for plan in self._query.advice.options if plan.source not in _HUMAN_SOURCES]

    async def _find_options(self) -> None:
        request = api.FindOptionsRequest(
            situation=self._query.situation, plans=self._list_advised_plans()
        )
        response = await self._forecast.FindOptions(request, timeout=_CALL_TIMEOUT_S)
        self._record_options(list(response.options))
        self._has_options = True

    async def _score_plans(self, scoring: _Scoring) -> None:
        plans = self._list_plans(scoring.edit_id)
        request = api.ForecastRequest(
            situation=self._query.situation,
            plans=plans,
            opponent=self._query.opponent,
            salt=SHARED_SALT,
            continuation=build_continuation(self._query.advice),
        )
        call = self._forecast.Forecast(request, timeout=_CALL_TIMEOUT_S)
        try:
            async for response in call:
                scoring.odds = self._latest_odds = response.odds
                self._failure = ""
                self._notify_pollers()
                if not scoring.is_leased:
                    return
            scoring.scored_plan_ids = {plan.id for plan in plans}
        finally:
            call.cancel()

    async def _find_better_plan(self) -> None:
        request = api.FindBetterRequest(
            situation=self._query.situation,
            plans=self._list_advised_plans(),
            opponent=self._query.opponent,
            continuation=build_continuation(self._query.advice),
        )
        response = await self._forecast.FindBetter(request, timeout=_CALL_TIMEOUT_S)
        if response.HasField("better"):
            plan = response.better
            plan.based_on = plan.id
            plan.source = PlanSource.FORECAST
            self._record_options([plan])
        self._has_searched = True

    def _record_options(self, plans: list[Recommendation]) -> None:
        for plan in plans:
            plan.id = generate_plan_id(self._query.advice.turn)
        if plans:
            self._query.record_options(plans)
