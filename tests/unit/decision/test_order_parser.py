"""Decision checks each plan once, and no unchecked plan reaches the presenter."""

from unittest.mock import Mock

import pytest

from helpers.record_entries import build_report_entry, build_start_entry, get_game
from maproom.common.errors import InvalidArgumentError
from maproom.decision.advice.adviser_client import Consultation
from maproom.decision.advice.recommender import build_advice, validate_proposal
from maproom.decision.api.board import build_board
from maproom.decision.exercise.replay import build_exercise
from maproom.v1.advice_pb2 import Advice, Proposal, Recommendation, StandingOrder
from maproom.v1.bus_pb2 import Question
from maproom.v1.game_pb2 import Order

HIDE = Order(unit=1, action="hide", reason="cover")
HOLD = Order(unit=2, action="hold")


@pytest.fixture
def exercise():
    return build_exercise([build_start_entry(), build_report_entry()], get_game)


@pytest.fixture
def check_orders(monkeypatch):
    """Counts the calls of the game's order check."""
    game_type = type(get_game())
    spy = Mock(wraps=get_game().check_orders)
    monkeypatch.setattr(game_type, "check_orders", spy)
    return spy


def draw_plan(exercise, orders):
    return build_board(
        exercise.get_order_parser("blue"), [], Advice(), Recommendation(orders=orders)
    )


def test_the_board_does_not_check_a_proposal_again(exercise, check_orders):
    validate_proposal(exercise.get_order_parser("blue"), Proposal(orders=[HIDE, HOLD]))
    draw_plan(exercise, [HIDE, HOLD])
    assert check_orders.call_count == 1


def test_the_board_does_not_check_an_edit_again(exercise, check_orders):
    edit = Order(unit=2, action="hide")
    draw_plan(exercise, exercise.get_order_parser("blue").merge_orders([HIDE, HOLD], [edit]))
    assert check_orders.call_count == 1


def test_the_board_checks_a_plan_that_comes_from_a_record(exercise):
    with pytest.raises(
        InvalidArgumentError, match="Tank 1 cannot move to a hex that is off the map"
    ):
        draw_plan(exercise, [Order(unit=1, action="move", x=10_000, y=10_000)])


def test_a_plan_is_checked_again_in_the_next_turn(exercise, check_orders):
    draw_plan(exercise, [HIDE, HOLD])
    exercise.apply(build_report_entry())
    draw_plan(exercise, [HIDE, HOLD])
    assert check_orders.call_count == 2


def test_standing_orders_are_followed_without_any_adviser(exercise):
    standing_order = StandingOrder(unit=1, kind="go", x=9, y=5)
    question = Question(script="expert", standing_orders=[standing_order])
    consultation = Consultation(question, exercise.get_situation("blue"), needs_model=False)
    (plan,) = build_advice(exercise.get_order_parser("blue"), consultation).options
    assert [order.action for order in plan.orders] == ["move", "hold"]
    assert plan.standing_orders == [standing_order]
