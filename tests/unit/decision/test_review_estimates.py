"""Which turns of a game a review estimates, against a fake forecast."""

import pytest

from helpers.event_loop import run_async
from maproom.decision.review.estimates import MAX_ESTIMATED_TURNS, ReviewEstimator
from maproom.decision.review.history import TurnHistory
from maproom.games.loading import load_built_in_game
from maproom.v1.advice_pb2 import Advice, Recommendation
from maproom.v1.forecast_pb2 import Odds
from maproom.v1.game_pb2 import RESULT_WIN, Command, Order, Situation
from maproom.v1.record_pb2 import Verdict
from maproom.v1.review_pb2 import Review


async def estimate_game(turn_count, overrides=(), swing_turn=0, playouts=16, prepared_turn=0):
    """Return the review of a game whose odds jump at `swing_turn`, and its forecast requests."""
    review = Review(exercise={"result": RESULT_WIN})
    game = load_built_in_game("tank-duel")
    plan = Recommendation(source="expert", orders=[Order(unit=1, action="advance")])
    history = []
    for turn in range(turn_count):
        orders = [Order(unit=1, action="hide")] if turn in overrides else plan.orders
        verdict = Verdict(command=Command(orders=orders))
        advice = Advice(options=[plan])
        if turn >= prepared_turn:
            advice.proposals.add(adviser="expert", doctrine={"values": {"cover_weight": 2}})
        history.append(TurnHistory(game, Situation(turn=turn), advice, verdict))
        review.turns.add(turn=turn, overridden=turn in overrides)
    history.append(TurnHistory(game, Situation(turn=turn_count)))
    review.turns.add(turn=turn_count)
    requests = []

    async def fetch_odds(request, work_fraction):
        requests.append((request.situation.turn, request.playouts, work_fraction))
        win_probability = 0.95 if request.situation.turn >= swing_turn else 0.25
        plan_odds = {"win": {"value": win_probability}, "wins": [True] * request.playouts}
        return Odds(plans=[plan_odds] * len(request.plans))

    await ReviewEstimator(review, history, playouts).add_estimates(fetch_odds)
    return review, requests


async def estimate_long_game():
    review, _ = await estimate_game(2_000, overrides=(7, 1_501), swing_turn=1_234)
    return review


@run_async
async def test_a_game_of_100_turns_has_an_estimate_for_every_turn():
    review, requests = await estimate_game(100)
    assert all(turn.HasField("chance") for turn in review.turns)
    assert sum(work_fraction for *_, work_fraction in requests) == pytest.approx(1)
    assert "long" not in review.assumptions


@run_async
async def test_the_turns_played_grow_in_proportion_to_the_games_length():
    costs = []
    for turn_count in (200, 2_000):
        _, requests = await estimate_game(turn_count, overrides=range(turn_count))
        estimated_turns = {turn for turn, *_ in requests}
        assert len(estimated_turns) <= MAX_ESTIMATED_TURNS
        costs.append(sum(turn_count - turn for turn in estimated_turns))
    assert costs[1] / costs[0] == pytest.approx(10, rel=0.1)


@run_async
async def test_a_long_review_finds_the_turning_point():
    review = await estimate_long_game()
    assert list(review.turning_points) == [1_233]


@run_async
async def test_a_long_review_estimates_the_overrides():
    review = await estimate_long_game()
    assert [turn.turn for turn in review.turns if turn.HasField("effect")] == [7, 1_501]


@run_async
async def test_the_changes_in_a_long_review_sum_to_the_result():
    review = await estimate_long_game()
    total_change = sum(turn.decision.value + turn.luck for turn in review.turns)
    assert review.turns[0].chance.value + total_change == pytest.approx(1)


@run_async
async def test_a_long_review_says_which_decisions_it_counts_as_luck():
    review, _ = await estimate_game(2_000, overrides=range(2_000))
    count = sum(turn.HasField("decision") for turn in review.turns)
    assert f"{count} of its 2,000 decisions have estimates" in review.assumptions
    assert f"In {2_000 - count:,} of the others" in review.assumptions


@run_async
async def test_a_review_says_when_the_adviser_changed():
    review, _ = await estimate_game(10, prepared_turn=4)
    assert "That adviser was recommended from turn 4." in review.assumptions


@run_async
async def test_many_playouts_of_a_long_game_are_requested_in_batches():
    _, requests = await estimate_game(2_000, playouts=512)
    assert [playouts for turn, playouts, _ in requests if turn == 0] == [187, 374, 512]
