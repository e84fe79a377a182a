"""How exercises use a stored preparation: the recommendation, re-planning, odds and the review."""

import hashlib

import grpc
import numpy as np
import pytest

from helpers.assertions import expect_error
from helpers.exercises import approve_all, list_entries
from helpers.preparations import DOCTRINE, add_prepared_duel, build_duel_files
from maproom.arena.match import play_to_end
from maproom.arena.preparation.matchup import PERSON_OPPONENT
from maproom.client import instructions
from maproom.forecast.forecaster import Forecaster
from maproom.orders import find_differing_units
from maproom.v1.expert_pb2 import ConsultRequest
from maproom.v1.expert_pb2_grpc import ExpertServiceStub
from maproom.v1.forecast_pb2 import Continuation, FindBetterRequest
from maproom.v1.forecast_pb2_grpc import ForecastServiceStub

pytestmark = pytest.mark.database_independent


@pytest.fixture(scope="module")
def game(stack):
    stack.wait_until_ready()
    add_prepared_duel(stack, 13, PERSON_OPPONENT)
    return add_prepared_duel(stack, 13)


@pytest.fixture(scope="module")
def finished_exercise(stack, game):
    exercise = stack.client.start(game.scenario.name, seed=1)
    approve_all(exercise)
    return exercise


def play_in_batch(game, *doctrines):
    """Return the final hash of seed 1, with a doctrine for each side."""
    state = game.reset(np.array([1]))
    play_to_end(game, state, list(map(game.create_expert, doctrines)))
    return hashlib.sha256(game.serialize_state(state, 0)).hexdigest()


def test_the_prepared_doctrine_goes_first_with_its_figures(client, game):
    advice = client.start(game.scenario.name, seed=1).next_turn().advice
    assert (advice.options[0].source, advice.prepared) == ("expert", True)
    assert advice.why.endswith(
        "As blue in duel-13 against the expert, it won 80.0% of 200 trial games; "
        "the standard expert 45.0%, shipped-hex v1 30.0%."
    )
    assert (advice.proposals[1].trial.games, advice.proposals[1].trial.model_wins) == (200, 60)


def test_an_exercise_plays_the_same_game_as_the_doctrine_in_a_batch(game, finished_exercise):
    assert finished_exercise.turn().final_hash == play_in_batch(game, DOCTRINE, {})


def test_the_record_holds_each_turns_doctrine(finished_exercise):
    advices = list_entries(finished_exercise, "advice")
    assert advices
    assert all(advice.proposals[0].doctrine.values == DOCTRINE for advice in advices)


def test_a_renamed_copy_has_the_same_preparation(client, game):
    client.add_scenario(build_duel_files(13, name="copy-13", briefing="Other words."))
    assert "As blue in copy-13 against" in client.start("copy-13").next_turn().advice.why


@pytest.mark.parametrize("options", [{"side": "red"}, {"opponent": "rush"}, {"opponent": "model"}])
def test_another_matchup_gets_the_standard_expert_and_no_figure(client, game, options):
    advice = client.start(game.scenario.name, **options).next_turn().advice
    assert advice.why.startswith("The standard expert goes first. Preparation is turned off")
    assert not (advice.prepared or advice.proposals[0].HasField("doctrine"))
    assert not advice.proposals[1].HasField("trial")


@pytest.mark.parametrize(
    ("opponent", "expected_text"),
    [("commander", "a pool that stands in for a person"), ("lookahead", "for lookahead too")],
)
def test_the_figure_for_an_unknown_opponent_names_the_pool(client, game, opponent, expected_text):
    exercise = client.start(game.scenario.name, opponent=opponent)
    assert expected_text in exercise.next_turn().advice.why


def test_the_figure_for_an_external_situation_says_whose_rules_it_had(client, game):
    situation = client.start(game.scenario.name).next_turn().situation
    assert client.advise(situation).why.endswith("own rules and enemy, not the simulator's.")


def test_a_reinforced_exercise_keeps_its_doctrine_and_qualifies_the_figure(client, game):
    exercise = client.start(game.scenario.name, seed=1)
    plan = exercise.next_turn().advice.options[0]
    exercise.instruct(instructions.reinforce("tank", 1, side="red"))
    exercise.approve(plan)
    advice = exercise.next_turn().advice
    assert advice.proposals[0].doctrine.values == DOCTRINE
    assert advice.why.endswith("Those games had no reinforcements.")


def test_replanning_around_a_pin_uses_the_doctrine(client, game):
    exercise = client.start(game.scenario.name, seed=1)
    plan = exercise.next_turn().advice.options[0]
    unprepared = client.start(game.scenario.name, seed=1, opponent="rush").next_turn().advice
    assert find_differing_units(plan.orders, unprepared.options[0].orders) == [1, 2]
    assert not find_differing_units(plan.orders, exercise.plan_around(plan, [1]).orders)


def test_the_review_continues_with_the_doctrine(game, finished_exercise):
    review = finished_exercise.review(32)
    advice = list_entries(finished_exercise, "advice")[0]
    situation = list_entries(finished_exercise, "report")[0].situations[0]
    continuation = Continuation(doctrine=advice.proposals[0].doctrine)
    forecaster = Forecaster(game, situation, advice.options[:1], salt=0, continuation=continuation)
    expected_wins = forecaster.run_playouts(range(32))[0]["win"]
    assert review.turns[0].chance.value == expected_wins.mean()
    assert "the expert with its prepared doctrine gives your orders" in review.assumptions


def test_a_recommended_model_goes_first_and_plays_on_in_the_odds(stack, client):
    game = add_prepared_duel(stack, 14, recommends_model=True)
    exercise = client.start(game.scenario.name, seed=1)
    advice = exercise.next_turn().advice
    assert [option.source for option in advice.options] == ["model", "expert"]
    assert "shipped-hex v1 won 90.0% of 200 trial games; the expert with its best" in advice.why
    odds = next(exercise.estimates()).odds
    assert odds.later_play == "model"
    assert "After this turn the model gives your orders" in odds.assumptions


def test_robust_is_an_opponent_once_it_is_prepared(stack, client):
    client.add_scenario(build_duel_files(12))
    error = expect_error(client.start, "duel-12", opponent="robust")
    assert "the opponent robust is not ready" in str(error)
    assert client.preparation("duel-12", opponent="robust").side == "red"
    game = add_prepared_duel(stack, 12, PERSON_OPPONENT, side=1)
    assert client.preparation("duel-12", opponent="robust").opponent == "doctrine"
    exercise = client.start("duel-12", seed=1, opponent="robust")
    expected_hash = play_in_batch(game, {}, DOCTRINE)
    assert approve_all(exercise).final_hash == expected_hash != play_in_batch(game, {}, {})
    assert approve_all(exercise.branch(1, same_dice=True)).final_hash == expected_hash


def test_an_observer_can_see_a_preparation_but_not_request_one(stack, game):
    with stack.user("observer") as observer:
        assert observer.preparation(game.scenario.name).result.wins == 160
        error = expect_error(observer.prepare, game.scenario.name)
    assert error.code == grpc.StatusCode.PERMISSION_DENIED


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"cover_wieght": 1}, "did you mean 'cover_weight'"),
        ({"cover_weight": np.nan}, "cover_weight must be from"),
        ({"weights.take_the_point": -1e300}, "weights.take_the_point must be from 0"),
    ],
)
def test_a_callers_invalid_doctrine_is_rejected(stack, client, game, values, cause):
    turn = client.start(game.scenario.name).next_turn()
    doctrine = {"values": values}
    options = {"metadata": [("authorization", f"Bearer {stack.token}")]}
    consult = ConsultRequest(situation=turn.situation, doctrine=doctrine)
    find_better = FindBetterRequest(
        situation=turn.situation, plans=turn.advice.options, continuation={"doctrine": doctrine}
    )
    with grpc.insecure_channel(stack.gateway) as channel:
        with pytest.raises(grpc.RpcError, match=cause):
            ExpertServiceStub(channel).Consult(consult, **options)
        with pytest.raises(grpc.RpcError, match=cause):
            ForecastServiceStub(channel).FindBetter(find_better, **options)
