"""Summarises each review of a class, and ranks the class by result and by decisions."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from maproom.stats.ranks import compute_rank_ranges
from maproom.stats.wilson import Z_95
from maproom.v1.debrief_pb2 import DebriefRow
from maproom.v1.drill_pb2 import RankRange
from maproom.v1.inference_pb2 import Estimate
from maproom.v1.review_pb2 import Review, ReviewedTurn

_MAX_COSTLY_TURNS = 3


def summarize_review(review: Review) -> DebriefRow:
    """Return the row of a review, without ranks."""
    row = DebriefRow(exercise=review.exercise, failure=review.failure)
    if review.failure:
        return row
    row.decision_total.CopyFrom(review.decision_total)
    row.has_own_plans = review.HasField("own_plan_total")
    row.own_plan_rate.CopyFrom(_compute_own_plan_rate(review))
    row.luck_total = sum(turn.luck for turn in review.turns)
    row.win_probabilities.extend(
        turn.chance.value for turn in review.turns if turn.HasField("chance")
    )
    costly_turns = sorted(
        filter(_compute_significant_loss, review.turns), key=_compute_significant_loss
    )
    row.costly_turns.extend(costly_turns[:_MAX_COSTLY_TURNS])
    row.playouts = review.playouts
    row.unrated_deviations = review.unrated_deviations
    row.assumptions = review.assumptions
    return row


def rank_rows(rows: Sequence[DebriefRow]) -> list[DebriefRow]:
    """Set the ranks of `rows`, and return them with the best decisions first."""
    _rank_results([row for row in rows if row.exercise.result])
    rated = [row for row in rows if row.HasField("decision_total") and row.exercise.decisions]
    _rank_estimates(rated, lambda row: (row.decision_total, row.decision_rank))
    has_own_plans = any(row.has_own_plans for row in rated)
    if has_own_plans:
        _rank_estimates(rated, lambda row: (row.own_plan_rate, row.own_plan_rank))

    def get_sort_key(row: DebriefRow) -> tuple[object, ...]:
        return (
            not row.HasField("decision_rank"),
            not row.exercise.result,
            _is_assisted(row),
            -row.own_plan_rate.value * has_own_plans,
            -row.decision_total.value,
            row.result_rank.first,
            row.exercise.commander.casefold(),
        )

    return sorted(rows, key=get_sort_key)


def _compute_own_plan_rate(review: Review) -> Estimate:
    """Return the own plans' gains over the sum of their turns' win probabilities.

    A plan that is not sent loses no probability, so a plain sum would grow with every turn that the
    advice kept the game alive, and would favour whoever lost early.
    """
    total = review.own_plan_total if review.HasField("own_plan_total") else review.decision_total
    total_probability = sum(turn.chance.value for turn in review.turns if turn.HasField("decision"))
    total_probability = max(total_probability, 1)  # in a lost game, noise would be magnified
    return Estimate(
        value=total.value / total_probability,
        low=total.low / total_probability,
        high=total.high / total_probability,
    )


def _compute_significant_loss(turn: ReviewedTurn) -> float:
    """Return the worse effect of the orders and the own plan, of those significantly below 0."""
    effects = (turn.decision, turn.own_plan_effect)
    return min((effect.value for effect in effects if effect.high < 0), default=0)


def _is_assisted(row: DebriefRow) -> bool:
    return bool(row.exercise.automatic_turns or row.exercise.decisions_by_others)


def _iter_tiers(rows: Sequence[DebriefRow]) -> Iterator[tuple[int, list[DebriefRow]]]:
    """Yield the unassisted rows and then the others, each with the number of rows above them."""
    unassisted = [row for row in rows if not _is_assisted(row)]
    yield 0, unassisted
    yield len(unassisted), [row for row in rows if _is_assisted(row)]


def _rank_results(rows: Sequence[DebriefRow]) -> None:
    for offset, tier in _iter_tiers(rows):
        # `Result` lists a win, a draw and a loss in that order.
        keys = [
            (row.exercise.result, row.exercise.enemy_score - row.exercise.score) for row in tier
        ]
        for row, key in zip(tier, keys, strict=True):
            row.result_rank.first = offset + 1 + sum(other < key for other in keys)
            row.result_rank.last = offset + sum(other <= key for other in keys)


def _rank_estimates(
    rows: Sequence[DebriefRow], get_fields: Callable[[DebriefRow], tuple[Estimate, RankRange]]
) -> None:
    """Two students' estimates are of different situations, so they are taken as independent."""
    for offset, tier in _iter_tiers(rows):
        fields = [get_fields(row) for row in tier]
        values = np.array([estimate.value for estimate, _ in fields])
        errors = np.array([(estimate.high - estimate.low) / (2 * Z_95) for estimate, _ in fields])
        difference_errors = np.hypot.outer(errors, errors)
        rank_ranges = compute_rank_ranges(values, difference_errors, np.ones(len(tier), int))
        for (_, rank), (first, last) in zip(fields, rank_ranges, strict=True):
            rank.first = offset + first
            rank.last = offset + last
