"""Estimates a review's win probabilities, and splits their changes into decision and luck.

An estimate plays the game to its end, so estimating every turn would cost the square of the game's
length, and stopping the playouts early would bias it. A long game therefore gets estimates for a
fixed number of its turns.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maproom.decision.advice.continuation import build_continuation
from maproom.decision.advice.odds_tracker import SHARED_SALT
from maproom.decision.exercise.plan_source import PlanSource
from maproom.decision.review.history import TurnHistory
from maproom.games.game import Game
from maproom.orders import has_same_orders
from maproom.stats.intervals import Array
from maproom.stats.wilson import Z_95
from maproom.v1.advice_pb2 import Advice, Recommendation
from maproom.v1.forecast_pb2 import ForecastRequest, Odds
from maproom.v1.game_pb2 import RESULT_WIN
from maproom.v1.inference_pb2 import Estimate
from maproom.v1.record_pb2 import Verdict
from maproom.v1.review_pb2 import Review, ReviewedTurn

# Of a long game: evenly spaced turns, overrides, and bisections of the largest changes.
_GRID_TURN_COUNT = 50
_MAX_OVERRIDE_COUNT = 30
_MAX_BISECTION_COUNT = 20
MAX_ESTIMATED_TURNS = _GRID_TURN_COUNT + _MAX_OVERRIDE_COUNT + _MAX_BISECTION_COUNT
_MAX_TURNING_POINTS = 5
_MIN_SWING = 0.1
_MIN_PLAYOUTS = 16
_MAX_DEFAULT_PLAYOUTS = 256
_WORK_BUDGET = 6e6  # turns played, times the square of the number of units: a second or two
# A commander may have chosen a plan by its displayed odds, so other playouts must rate it.
_DEVIATION_SALT = 1 << 32

# Takes a request, and the fraction of the review's work that it is.
OddsFetcher = Callable[[ForecastRequest, float], Awaitable[Odds]]


@dataclass(frozen=True)
class _Decision:
    """A turn that had advice."""

    turn: ReviewedTurn
    # The recommended plan, whose adviser plays the later turns, then the two below if they differ.
    request: ForecastRequest
    sent_index: int  # in `request.plans`
    own_index: int | None  # of the plan that was entered in `decide first`
    remaining_turn_count: int

    @property
    def turns_per_playout(self) -> int:
        return len(self.request.plans) * self.remaining_turn_count


class ReviewEstimator:
    def __init__(
        self, review: Review, history: Sequence[TurnHistory], playouts: int | None
    ) -> None:
        """With `playouts=None`, play as many as fit the work budget."""
        self._review = review
        opponent = review.exercise.opponent
        self._decisions = [
            _build_decision(turn, turn_history, turn_history.advice, opponent, len(history) - index)
            for index, (turn, turn_history) in enumerate(zip(review.turns, history, strict=True))
            if turn_history.advice
        ]
        self._is_sampled = len(self._decisions) > MAX_ESTIMATED_TURNS
        self._initial_indices = self._select_initial_indices()
        planned_turns = sum(self._decisions[i].turns_per_playout for i in self._initial_indices)
        if self._is_sampled:  # a bisection costs as much as any other estimate, on average
            planned_turns += planned_turns * _MAX_BISECTION_COUNT // len(self._initial_indices)
        self._planned_turns = max(planned_turns, 1)
        self._turn_budget = compute_turn_budget(history[-1].game)
        affordable = max(self._turn_budget // self._planned_turns, _MIN_PLAYOUTS)
        self._playouts = playouts or min(affordable, _MAX_DEFAULT_PLAYOUTS)
        self._estimates: dict[int, ReviewedTurn] = {}  # by index in `_decisions`
        self._assumptions: dict[int, str] = {}  # likewise
        # Likewise: each playout's gain over the recommended plan, with shape (plans, playouts).
        self._gains: dict[int, Array] = {}

    async def add_estimates(self, fetch_odds: OddsFetcher) -> None:
        """Add all of the estimates to the review, or none if `fetch_odds` raises."""
        tasks = [asyncio.create_task(self._estimate(i, fetch_odds)) for i in self._initial_indices]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        for _ in range(_MAX_BISECTION_COUNT):
            if (index := self._find_bisection_index()) is None:
                break
            await self._estimate(index, fetch_odds)
        for index, estimate in self._estimates.items():
            self._decisions[index].turn.MergeFrom(estimate)
        review = self._review
        won = float(review.exercise.result == RESULT_WIN)
        review.turns[-1].chance.CopyFrom(Estimate(value=won, low=won, high=won))
        review.playouts = self._playouts
        review.assumptions = self._describe_assumptions() + self._describe_sampling()
        _add_luck(review)
        self._add_totals()

    def _add_totals(self) -> None:
        sent_gains = []
        own_gains = []
        for index, gains in self._gains.items():
            decision = self._decisions[index]
            if decision.sent_index:
                sent_gains.append(gains[decision.sent_index])
            if (
                own_index := decision.sent_index
                if decision.own_index is None
                else decision.own_index
            ):
                own_gains.append(gains[own_index])
        self._review.decision_total.CopyFrom(_estimate_total(sent_gains))
        if any(decision.own_index is not None for decision in self._decisions):
            self._review.own_plan_total.CopyFrom(_estimate_total(own_gains))
        self._review.unrated_deviations = sum(
            len(decision.request.plans) > 1 for decision in self._list_skipped_decisions()
        )

    def _list_skipped_decisions(self) -> list[_Decision]:
        return [
            decision
            for index, decision in enumerate(self._decisions)
            if index not in self._estimates
        ]

    def _select_initial_indices(self) -> list[int]:
        indices = range(len(self._decisions))
        if not self._is_sampled:
            return list(indices)
        overrides = [index for index in indices if self._decisions[index].turn.overridden]
        grid = _sample_evenly(indices, _GRID_TURN_COUNT)
        return sorted(grid | _sample_evenly(overrides, _MAX_OVERRIDE_COUNT))

    def _find_bisection_index(self) -> int | None:
        """Return the middle of the gap with the largest unexplained change, if that is a swing."""
        changes = {
            (start + end) // 2: abs(_compute_luck(self._estimates[start], self._estimates[end]))
            for start, end in itertools.pairwise(sorted(self._estimates))
            if end - start > 1
        }
        swings = [index for index, change in changes.items() if change >= _MIN_SWING]
        return max(swings, key=changes.__getitem__, default=None)

    async def _estimate(self, index: int, fetch_odds: OddsFetcher) -> None:
        decision = self._decisions[index]
        # The forecast service keeps playouts, so each request plays only its further ones. Short
        # requests let the queue switch between reviews, and lose little to a restart.
        batch_size = max(self._turn_budget // decision.turns_per_playout, _MIN_PLAYOUTS)
        for played in range(0, self._playouts, batch_size):
            playouts = min(played + batch_size, self._playouts)
            turn_count = (playouts - played) * decision.turns_per_playout
            decision.request.playouts = playouts
            work_fraction = turn_count / (self._playouts * self._planned_turns)
            odds = await fetch_odds(decision.request, work_fraction)
        gains = [Estimate(), *(plan.gain for plan in odds.plans[1:])]
        estimate = ReviewedTurn(chance=odds.plans[0].win, decision=gains[decision.sent_index])
        if decision.turn.overridden:
            estimate.effect.CopyFrom(estimate.decision)
        if decision.own_index is not None:
            estimate.own_plan_effect.CopyFrom(gains[decision.own_index])
        wins = np.array([plan.wins for plan in odds.plans], np.int8)
        self._gains[index] = wins - wins[0]
        self._assumptions[index] = odds.assumptions
        self._estimates[index] = estimate

    def _describe_assumptions(self) -> str:
        """Return those of the last estimate, and from which turn its adviser was recommended."""
        if not self._assumptions:
            return ""
        last_index = max(self._assumptions)
        text = self._assumptions[last_index]
        continuation = self._decisions[last_index].request.continuation
        for earlier, later in reversed(list(itertools.pairwise(self._decisions[: last_index + 1]))):
            if earlier.request.continuation != continuation:
                return (
                    f"{text} That adviser was recommended from turn {later.turn.turn}. Each "
                    "earlier turn assumes its own, and a change of adviser is counted as luck."
                )
        return text

    def _describe_sampling(self) -> str:
        if not self._is_sampled:
            return ""
        text = (
            f" This game is long, so {len(self._estimates)} of its {len(self._decisions):,} "
            f"decisions have estimates: {_GRID_TURN_COUNT} evenly spaced, up to "
            f"{_MAX_OVERRIDE_COUNT} overrides, and more where the chance moved most."
        )
        skipped = self._list_skipped_decisions()
        if deviation_count := sum(decision.sent_index > 0 for decision in skipped):
            text += (
                f" In {deviation_count:,} of the others the orders were not the recommended ones, "
                "and their effect is counted as luck."
            )
        return text


def count_affordable_playouts(game: Game[Any], turn: int) -> int:
    """Return how many games can be played from `turn` to their end in a second or two."""
    return compute_turn_budget(game) // max(game.scenario.max_turns - turn, 1)


def compute_turn_budget(game: Game[Any]) -> int:
    """Return how many turns of `game` can be played out in a second or two."""
    unit_count = sum(game.capacity(side)[0] for side in range(len(game.sides)))
    return int(_WORK_BUDGET / unit_count**2)


def build_sent_plan(verdict: Verdict) -> Recommendation:
    return Recommendation(
        id="sent", orders=verdict.command.orders, standing_orders=verdict.standing_orders
    )


def _build_decision(
    turn: ReviewedTurn,
    turn_history: TurnHistory,
    advice: Advice,
    opponent: str,
    remaining_turn_count: int,
) -> _Decision:
    request = ForecastRequest(
        situation=turn_history.situation,
        plans=advice.options[:1],
        opponent=opponent,
        background=True,
        continuation=build_continuation(advice),
        with_wins=True,
    )
    sent_index = _add_distinct_plan(request, build_sent_plan(turn_history.verdict or Verdict()))
    own_plan = next((plan for plan in advice.options if plan.source == PlanSource.OWN), None)
    own_index = _add_distinct_plan(request, own_plan) if own_plan else None
    request.salt = SHARED_SALT if len(request.plans) == 1 else _DEVIATION_SALT
    return _Decision(turn, request, sent_index, own_index, remaining_turn_count)


def _add_distinct_plan(request: ForecastRequest, plan: Recommendation) -> int:
    """Return the index of `plan` in `request.plans`, and append it unless an equal one is there."""
    for index, other in enumerate(request.plans):
        if has_same_orders(plan, other):
            return index
    request.plans.append(plan)
    return len(request.plans) - 1


def _estimate_total(gains_by_turn: Sequence[Array]) -> Estimate:
    """Return the sum of the turns' mean gains, with a normal interval.

    The turns share their seeds, so the variance is that of each playout's sum. One pseudo-count
    keeps the interval from collapsing where no playout differs.
    """
    if not gains_by_turn:
        return Estimate()
    totals = np.sum(gains_by_turn, axis=0)
    value = totals.mean()
    half_width = Z_95 * np.sqrt(np.square(totals - value).sum() + 1) / len(totals)
    return Estimate(value=value, low=value - half_width, high=value + half_width)


def _sample_evenly(indices: Sequence[int], count: int) -> set[int]:
    """Return at most `count` of `indices`, with the first and the last among them."""
    if len(indices) <= count:
        return set(indices)
    return {indices[step * (len(indices) - 1) // (count - 1)] for step in range(count)}


def _compute_luck(turn: ReviewedTurn, next_turn: ReviewedTurn) -> float:
    return next_turn.chance.value - turn.chance.value - turn.decision.value


def _add_luck(review: Review) -> None:
    turns = [turn for turn in review.turns if turn.HasField("chance")]
    for turn, next_turn in itertools.pairwise(turns):
        turn.luck = _compute_luck(turn, next_turn)
    swings = {
        turn.turn: max(abs(turn.decision.value + turn.luck), abs(turn.decision.value))
        for turn in turns
    }
    largest = sorted(swings, key=lambda turn: -swings[turn])[:_MAX_TURNING_POINTS]
    review.turning_points.extend(turn for turn in largest if swings[turn] >= _MIN_SWING)
