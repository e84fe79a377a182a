"""Grades a drill's distinct plans on common playouts, and builds its results."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from maproom.decision.advice.odds_tracker import BUILT_IN_RULES_NOTICE
from maproom.decision.review.annotations import describe_orders, describe_standing_orders
from maproom.decision.review.estimates import OddsFetcher, count_affordable_playouts
from maproom.games.game import Game
from maproom.games.wire import explain_orders, parse_orders, parse_situation
from maproom.kernels.jit import Table
from maproom.stats.intervals import estimate_paired_difference, estimate_proportion
from maproom.stats.ranks import compute_paired_errors, compute_rank_ranges
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.drill_pb2 import DrillAnswer, DrillGrading, DrillResults, GradedPlan, StoredDrill
from maproom.v1.forecast_pb2 import ForecastRequest

_PLANS_PER_REQUEST = 8  # the forecast service's limit
_MIN_BATCH_PLAYOUTS = 16


@dataclass
class _DistinctPlan:
    plan: Recommendation
    order_table: Table
    answers: list[DrillAnswer] = field(default_factory=list)


class DrillGrader:
    """Works on one snapshot of a drill and its answers. Construct it in a thread."""

    def __init__(
        self, game: Game[Any], stored: StoredDrill, answers: Sequence[DrillAnswer]
    ) -> None:
        self.stored = stored
        self._game = game
        self._view = parse_situation(game, stored.situation)
        self._plans: dict[str, _DistinctPlan] = {}  # by hash
        self._recommended_key = self._add_plan(stored.recommended)
        self._played_key = self._add_plan(stored.played) if stored.HasField("played") else ""
        for answer in answers:
            self._plans[self._add_plan(answer.plan)].answers.append(answer)

    @property
    def plans_hash(self) -> str:
        """Identifies the set of plans to grade."""
        return hashlib.sha256("".join(sorted(self._plans)).encode()).hexdigest()

    @property
    def is_graded(self) -> bool:
        """Whether `stored.grading` covers every plan, with the drill's number of playouts."""
        grading = self.stored.grading
        is_complete = all(key in grading.wins for key in self._plans)
        return is_complete and grading.playouts == self.stored.drill.playouts

    async def grade_plans(self, fetch_odds: OddsFetcher) -> DrillGrading:
        """Play every plan out. The seeds derive from the situation, so all requests share them."""
        stored = self.stored
        grading = DrillGrading(playouts=stored.drill.playouts)
        affordable_count = count_affordable_playouts(self._game, stored.drill.turn)
        all_keys = list(self._plans)
        for start in range(0, len(all_keys), _PLANS_PER_REQUEST):
            keys = all_keys[start : start + _PLANS_PER_REQUEST]
            request = ForecastRequest(
                situation=stored.situation,
                plans=[self._plans[key].plan for key in keys],
                opponent=stored.opponent,
                background=True,
                continuation=stored.continuation,
                with_wins=True,
            )
            # As in a review, short requests let the queue switch jobs.
            batch_size = max(affordable_count // len(keys), _MIN_BATCH_PLAYOUTS)
            for played_count in range(0, grading.playouts, batch_size):
                request.playouts = min(played_count + batch_size, grading.playouts)
                game_count = len(keys) * (request.playouts - played_count)
                odds = await fetch_odds(request, game_count / (len(all_keys) * grading.playouts))
            for key, plan_odds in zip(keys, odds.plans, strict=True):
                grading.wins[key] = np.packbits(np.array(plan_odds.wins, bool)).tobytes()
            grading.assumptions = odds.assumptions + BUILT_IN_RULES_NOTICE * stored.external
        return grading

    def build_results(self, with_map: bool) -> DrillResults:
        """Return every plan, with grades if `is_graded`; `with_map` adds the scene and orders."""
        results = DrillResults(drill=self.stored.drill)
        graded_plans = [
            GradedPlan(
                answers=distinct.answers,
                recommended=key == self._recommended_key,
                played=key == self._played_key,
            )
            for key, distinct in self._plans.items()
        ]
        for answer in (answer for graded in graded_plans for answer in graded.answers):
            answer.ClearField("plan")
            results.drill.answer_count += 1
        if with_map:
            self._add_map(results, graded_plans)
        if self.is_graded:
            self._add_grades(graded_plans)
            results.playouts = self.stored.grading.playouts
            results.assumptions = self.stored.grading.assumptions
        results.plans.extend(sorted(graded_plans, key=lambda graded: -graded.win.value))
        return results

    def _add_plan(self, plan: Recommendation) -> str:
        """Return the hash of what a playout reads of `plan`, under the present rules."""
        order_table = parse_orders(self._game, self._view, plan.orders)
        standing_orders = sorted(order.SerializeToString() for order in plan.standing_orders)
        content = self._game.rules_version, order_table.tolist(), standing_orders
        key = hashlib.sha256(repr(content).encode()).hexdigest()[:32]
        self._plans.setdefault(key, _DistinctPlan(plan, order_table))
        return key

    def _add_map(self, results: DrillResults, graded_plans: Sequence[GradedPlan]) -> None:
        game = self._game
        view = self._view
        results.scene.CopyFrom(game.presenter.scene(view, game.holds(view)))
        common_shapes = {shape.SerializeToString() for shape in results.scene.shapes}
        for distinct, graded in zip(self._plans.values(), graded_plans, strict=True):
            orders = distinct.plan.orders or explain_orders(game, view, distinct.order_table)
            graded.orders.extend(describe_orders(game, self.stored.situation, view, orders))
            self._describe_standing_orders(distinct.plan, graded)
            scene = game.presenter.scene(view, distinct.order_table)
            graded.shapes.extend(
                shape
                for shape in scene.shapes
                if not shape.on_select and shape.SerializeToString() not in common_shapes
            )
            results.scene.legend.extend(
                entry for entry in scene.legend if entry not in results.scene.legend
            )

    def _describe_standing_orders(self, plan: Recommendation, graded: GradedPlan) -> None:
        side = self.stored.drill.side
        for standing_order in describe_standing_orders(self._game, side, plan.standing_orders):
            for order in graded.orders:
                if order.unit == standing_order.unit:
                    order.text += f" (standing order: {standing_order.text})"

    def _add_grades(self, graded_plans: Sequence[GradedPlan]) -> None:
        grading = self.stored.grading
        packed_wins = np.array([np.frombuffer(grading.wins[key], np.uint8) for key in self._plans])
        wins = np.unpackbits(packed_wins, axis=1, count=grading.playouts).astype(bool)
        recommended_wins = wins[0]
        for graded, plan_wins in zip(graded_plans, wins, strict=True):
            graded.win.CopyFrom(estimate_proportion(plan_wins))
            if graded.recommended:
                graded.gain.SetInParent()  # exactly 0
            else:
                graded.gain.CopyFrom(estimate_paired_difference(plan_wins, recommended_wins))
        counts = np.array([len(graded.answers) for graded in graded_plans])
        answered_wins = wins[counts > 0]
        rank_ranges = compute_rank_ranges(
            answered_wins.mean(axis=1), compute_paired_errors(answered_wins), counts[counts > 0]
        )
        answered_plans = (graded for graded in graded_plans if graded.answers)
        for graded, (first, last) in zip(answered_plans, rank_ranges, strict=True):
            graded.rank.first = first
            graded.rank.last = last
