"""How a debrief ranks a class."""

import pytest

from maproom.decision.review.debrief import rank_rows, summarize_review
from maproom.v1.debrief_pb2 import DebriefRow
from maproom.v1.game_pb2 import RESULT_LOSS, RESULT_WIN
from maproom.v1.review_pb2 import Review


def build_estimate(value, half_width=0.05):
    return {"value": value, "low": value - half_width, "high": value + half_width}


def build_row(name, result, total, own_rate=None, **exercise_fields):
    exercise = {"commander": name, "result": result, "decisions": 10} | exercise_fields
    return DebriefRow(
        exercise=exercise,
        decision_total=build_estimate(total),
        own_plan_rate=build_estimate(own_rate or 0),
        has_own_plans=own_rate is not None,
    )


def get_ranks(rows, field_name):
    ranks = {row.exercise.commander: getattr(row, field_name) for row in rank_rows(rows)}
    return [(name, rank.first, rank.last) for name, rank in ranks.items()]


def test_an_unlucky_loser_ranks_first_by_decisions_and_last_by_result():
    rows = [build_row("lucky", RESULT_WIN, -0.5), build_row("unlucky", RESULT_LOSS, 0)]
    assert get_ranks(rows, "decision_rank") == [("unlucky", 1, 1), ("lucky", 2, 2)]
    assert get_ranks(rows, "result_rank") == [("unlucky", 2, 2), ("lucky", 1, 1)]


def test_totals_within_their_noise_are_tied():
    rows = [build_row("a", RESULT_WIN, -0.1), build_row("b", RESULT_WIN, -0.14)]
    assert get_ranks(rows, "decision_rank") == [("a", 1, 2), ("b", 1, 2)]


def test_copying_the_advice_after_a_bad_own_plan_does_not_lead_the_class():
    rows = [build_row("copier", RESULT_WIN, 0, -0.6), build_row("planner", RESULT_WIN, -0.2, -0.2)]
    assert get_ranks(rows, "own_plan_rank") == [("planner", 1, 1), ("copier", 2, 2)]


def test_a_game_with_automatic_turns_ranks_below_one_played_alone():
    rows = [
        build_row("assisted", RESULT_WIN, 0, automatic_turns=30),
        build_row("alone", RESULT_LOSS, -0.5),
    ]
    for field_name in ("decision_rank", "result_rank"):
        assert get_ranks(rows, field_name) == [("alone", 1, 1), ("assisted", 2, 2)]


def test_a_commander_without_verdicts_has_no_rank_by_decisions():
    rows = [
        DebriefRow(exercise={"commander": "playing"}),
        build_row("absent", RESULT_WIN, 0, decisions=0, automatic_turns=30),
    ]
    assert get_ranks(rows, "decision_rank") == [("absent", 0, 0), ("playing", 0, 0)]


@pytest.mark.parametrize(("turn_count", "chance"), [(10, 0.2), (40, 0.8)])
def test_the_rate_of_own_plans_ignores_a_games_length_and_chance(turn_count, chance):
    review = Review(
        turns=[{"chance": {"value": chance}, "decision": {}}] * turn_count,
        own_plan_total={"value": -0.25 * chance * turn_count},
    )
    assert summarize_review(review).own_plan_rate.value == pytest.approx(-0.25)
