"""Options, odds and what-ifs in a running exercise."""

import os
import re
import signal
from types import SimpleNamespace

import grpc
import pytest

from helpers.assertions import expect_error, wait_until
from helpers.exercises import approve_all, list_entries, start_at_turn
from helpers.paths import import_example
from maproom.client import instructions
from maproom.v1.game_pb2 import Order
from maproom.v1.record_pb2 import Verdict

pytestmark = [pytest.mark.slow, pytest.mark.database_independent]


def count_forecast_calls(client):
    pattern = r'maproom_call_seconds_count\{[^}]*"(?:Forecast|FindOptions|FindBetter)"[^}]*\} (\S+)'
    return sum(map(float, re.findall(pattern, client.metrics())))


@pytest.fixture(scope="module")
def module_client(stack):
    stack.wait_until_ready()
    return stack.client


@pytest.fixture(scope="module", params=[("air-raid", 9, ""), ("skirmish", 3, "expert")], ids=str)
def scored_turn(request, module_client):
    """One turn's odds before and after an edit. A variant is then approved, and the game ends."""
    scenario, turn, opponent = request.param
    # No other test uses this seed, so the forecast service has no playouts cached.
    exercise = start_at_turn(module_client, scenario, turn, seed=41)
    recommended = exercise.turn().advice.options[0]
    estimates = list(exercise.estimates())
    recommended_afterwards = exercise.turn().advice.options[0]
    hold_orders = [Order(unit=order.unit, action="hold") for order in recommended.orders]
    edit = exercise.edit(recommended, hold_orders)
    *_, final_with_edit = exercise.estimates(edit)
    variant = estimates[-1].options[2]
    verdict = exercise.approve(variant)
    approve_all(exercise)
    return SimpleNamespace(
        exercise=exercise,
        expected_opponent=opponent,
        recommended=recommended,
        recommended_afterwards=recommended_afterwards,
        first=estimates[0],
        final=estimates[-1],
        edit=edit,
        final_with_edit=final_with_edit,
        variant=variant,
        verdict=verdict,
    )


def test_odds_are_streamed_up_to_256_playouts(scored_turn):
    assert scored_turn.first.odds.playouts < scored_turn.final.odds.playouts == 256
    assert scored_turn.final.final


def test_every_option_has_odds(scored_turn):
    options = scored_turn.final.options
    scored_ids = [plan.recommendation_id for plan in scored_turn.final.odds.plans]
    assert scored_ids == [option.id for option in options]
    assert {"expert", "model"} < {option.source for option in options}


def test_odds_do_not_change_the_recommended_plan(scored_turn):
    assert scored_turn.final.options[0] == scored_turn.recommended
    assert scored_turn.recommended_afterwards == scored_turn.recommended


def test_odds_name_the_assumed_players(scored_turn):
    odds = scored_turn.final.odds
    assert (odds.later_play, odds.opponent) == ("expert", scored_turn.expected_opponent)


def test_an_edit_is_scored_beside_the_options(scored_turn):
    plans = scored_turn.final_with_edit.odds.plans
    assert plans[-1].recommendation_id == scored_turn.edit.id
    assert plans[0].win == scored_turn.final.odds.plans[0].win


def test_an_approved_variant_is_in_the_record(scored_turn):
    assert scored_turn.verdict.kind == Verdict.KIND_APPROVED
    assert scored_turn.variant in list_entries(scored_turn.exercise, "option")
    assert scored_turn.exercise.verify().ok


def test_a_review_reuses_the_live_playouts_unless_they_may_have_chosen_the_plan(client):
    exercise = start_at_turn(client, "tank-duel", 0, seed=43)
    live_wins = []
    for option_index in (0, -1, 0):
        exercise.next_turn()
        *_, final = exercise.estimates()
        live_wins.append(final.odds.plans[0].win)
        exercise.approve(final.options[option_index])
    approve_all(exercise)
    review_wins = [turn.chance for turn in exercise.review(256).turns[:3]]
    is_reused = [live == reviewed for live, reviewed in zip(live_wins, review_wins, strict=True)]
    assert is_reused == [True, False, True]


def fetch_opening_odds(client, opponent):
    *_, final = start_at_turn(client, "skirmish", 0, opponent=opponent).estimates()
    return final.odds


@pytest.fixture(scope="module")
def odds_against_rush(module_client):
    return fetch_opening_odds(module_client, "rush")


def test_equal_situations_get_equal_odds(client, odds_against_rush):
    odds = fetch_opening_odds(client, "rush")
    assert [plan.win for plan in odds.plans] == [plan.win for plan in odds_against_rush.plans]


def test_the_assumptions_name_a_scripted_opponent(odds_against_rush):
    assert "the script rush plays the enemy" in odds_against_rush.assumptions


def test_the_expert_substitutes_for_a_model_opponent(client):
    odds = fetch_opening_odds(client, "model")
    assert "the expert, standing in for the model" in odds.assumptions


@pytest.mark.usefixtures("odds_against_rush")
def test_no_forecast_is_made_unless_a_client_polls(client):
    initial_count = count_forecast_calls(client)
    assert initial_count > 0
    approve_all(client.start("tank-duel"))
    assert count_forecast_calls(client) == initial_count


def test_a_better_plan_is_offered_as_a_further_recommendation(client):
    exercise = client.start("skirmish", seed=3)
    for turn in exercise.decisions():
        *_, final = exercise.estimates()
        if better_plans := [option for option in final.options if option.source == "forecast"]:
            break
        exercise.approve(turn.advice.options[0])
    assert final.options[0] == turn.advice.options[0]
    assert final.odds.plans[-1].recommendation_id == better_plans[0].id
    assert final.odds.plans[-1].gain.value > 0
    exercise.approve(better_plans[0])
    summary = exercise.next_turn().exercise
    assert summary.followed == summary.decisions


def test_the_forecast_stops_when_the_turn_ends(client):
    exercise = start_at_turn(client, "jungle", 0)
    expected_count = count_forecast_calls(client) + 2  # FindOptions and Forecast
    estimates = exercise.estimates()
    assert next(estimates).odds.playouts < 256
    exercise.approve(exercise.turn().advice.options[0])
    exercise.instruct(instructions.pause())
    assert all(estimate.odds.playouts < 256 for estimate in estimates)
    wait_until(lambda: count_forecast_calls(client) == expected_count, 10)


@pytest.fixture(scope="module")
def constrained_turn(module_client):
    """The expert's plan, and its replan with one shot pinned and another's target forbidden."""
    exercise = start_at_turn(module_client, "air-saturation", 15)
    plan = next(option for option in exercise.turn().advice.options if option.source == "expert")
    pinned, forbidden, *_ = {order.target: order for order in plan.orders if order.target}.values()
    replan = exercise.plan_around(plan, pinned=[pinned.unit], forbidden=[forbidden.target])
    return SimpleNamespace(
        exercise=exercise, plan=plan, replan=replan, pinned=pinned, forbidden=forbidden
    )


def test_a_replan_respects_its_constraints(constrained_turn):
    orders = constrained_turn.replan.orders
    assert constrained_turn.pinned in orders
    assert constrained_turn.forbidden.target not in {order.target for order in orders}


def test_an_edit_of_a_replan_extends_its_constraints(constrained_turn):
    unit = constrained_turn.forbidden.unit
    edit = constrained_turn.exercise.edit(
        constrained_turn.replan, [Order(unit=unit, action="silent")]
    )
    assert list(edit.constraints.pinned) == sorted([constrained_turn.pinned.unit, unit])
    assert constrained_turn.forbidden.target not in {order.target for order in edit.orders}


def test_clearing_the_constraints_restores_the_experts_plan(constrained_turn):
    unconstrained = constrained_turn.exercise.plan_around(constrained_turn.replan)
    assert list(unconstrained.orders) == list(constrained_turn.plan.orders)


@pytest.mark.parametrize(
    ("pinned", "forbidden", "message"),
    [([99], [], "no living unit 99"), ([], [9999], "no track 9999")],
)
def test_a_constraint_with_an_unknown_id_is_rejected(constrained_turn, pinned, forbidden, message):
    replan = constrained_turn.exercise.plan_around
    assert message in str(expect_error(replan, constrained_turn.plan, pinned, forbidden))


def test_an_outage_of_the_forecast_service_delays_only_the_odds(stack, client):
    exercise = start_at_turn(client, "tank-duel", 0)
    with stack.frozen(pid := stack.pid("forecast")):
        assert not exercise.odds().odds.playouts
        exercise.approve(exercise.turn().advice.options[0])
        assert not exercise.next_turn().advice.warnings
        exercise.odds()
        os.kill(pid, signal.SIGKILL)
        assert "forecast service" in wait_until(lambda: exercise.odds().failure)
    final = wait_until(lambda: (response := exercise.odds()).final and response)
    assert final.odds.playouts == 256


@pytest.fixture(scope="module")
def external_exercise(module_client):
    """An exercise of the example simulator, with a verdict due."""
    simulator = import_example("simulator")
    with module_client.attach("depot", simulator.FILES) as link:
        exercise = module_client.exercise(link.exercise)
        link.send(simulator.Game(seed=1).situation())
        exercise.next_turn()
        yield exercise


def test_odds_for_an_external_simulator_say_whose_rules_they_follow(external_exercise):
    *_, final = external_exercise.estimates()
    assert "Maproom's own rules" in final.odds.assumptions


def test_an_external_exercise_cannot_be_paused(external_exercise):
    error = expect_error(external_exercise.instruct, instructions.pause())
    assert error.code == grpc.StatusCode.FAILED_PRECONDITION


def test_lookahead_can_be_the_opponent(client):
    exercise = start_at_turn(client, "tank-duel", 3, opponent="lookahead")
    red_units = client.exercise(exercise.id, "red").turn().situation.units
    assert any(unit.fuel < 250 for unit in red_units)


def test_an_evaluation_applies_a_parameter_override(client):
    low_ammo, high_ammo = (
        client.evaluate("air-raid", 30, ("unit_types.*.ammo", ammo)) for ammo in (3, 40)
    )
    assert low_ammo.win_rate.high < high_ammo.win_rate.low


def test_the_server_lists_a_scenarios_parameters(client):
    assert "units" in [parameter.path for parameter in client.parameters("air-raid").parameters]


def test_an_evaluation_rejects_a_path_as_the_player(client):
    error = expect_error(client.evaluate, "air-raid", 1, player="/etc/passwd")
    assert "no player '/etc/passwd'" in str(error)


def test_an_evaluation_rejects_too_many_games(client):
    assert "1 to 10,000" in str(expect_error(client.evaluate, "air-raid", 10**6))
