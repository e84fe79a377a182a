"""Options, odds and the search for a better plan, with no service running."""

import pytest

from helpers.games import make_seeds, play_turns
from helpers.positions import build_expert_plan, build_situation_at_turn, play_to_turn
from maproom.common.errors import InvalidArgumentError
from maproom.forecast.forecaster import Forecaster
from maproom.games.loading import load_built_in_game
from maproom.games.wire import build_situation, parse_orders
from maproom.v1.advice_pb2 import Recommendation

SCENARIOS_WITH_VARIANTS = ["air-saturation", "skirmish", "sea-hunt"]


def compute_odds(game, situation, *plans, playout_count=48):
    forecaster = Forecaster(game, situation, plans)
    results = forecaster.run_playouts(range(playout_count))
    return forecaster.compute_odds(results)


def perturb_hidden_state(game, state):
    """Move the units that the first side cannot see, change the seed, and return their count."""
    if game.name == "air":
        is_hidden = state.raiders["track"] == 0
        state.raiders["x"][is_hidden] += 40
        state.raiders["enters_turn"][state.raiders["status"] == 0] += 3
    else:
        is_hidden = state.internals["track"] == 0
        is_hidden[0, : game.capacity(0)[0]] = False
        state.units["y"][is_hidden] -= 9
    state.games["seed"] += 1
    return is_hidden.sum()


@pytest.mark.parametrize(("scenario", "turn"), [("air-saturation", 9), ("skirmish", 1)])
def test_a_forecast_does_not_depend_on_hidden_state(scenario, turn):
    game, state = play_to_turn(scenario, turn)

    def compute_forecast():
        situation = build_situation(game, state, 0)
        plan = build_expert_plan(game, situation)
        options = Forecaster(game, situation, [plan]).find_options()
        return options, compute_odds(game, situation, plan, *options)

    options, odds = compute_forecast()
    snapshot = game.serialize_state(state, 0)
    assert perturb_hidden_state(game, state) > 1
    assert game.serialize_state(state, 0) != snapshot
    assert compute_forecast() == (options, odds)
    assert 0 < odds.plans[0].win.value < 1


@pytest.mark.parametrize(("scenario", "turn"), [("air-raid", 9), ("skirmish", 11)])
def test_a_playout_does_not_depend_on_its_batch(scenario, turn):
    game, situation = build_situation_at_turn(scenario, turn)
    forecaster = Forecaster(game, situation, [Recommendation(), build_expert_plan(game, situation)])
    full_batch = forecaster.run_playouts(range(12))
    partial_batch = forecaster.run_playouts(range(5, 12), plan_indices=[1])
    assert (partial_batch[0] == full_batch[1][5:]).all()
    assert (full_batch[0] != full_batch[1]).any()


@pytest.fixture(scope="module")
def contested_position():
    """A game and a situation in which holding fire is clearly worse than the expert's plan."""
    return build_situation_at_turn("air-saturation", 21, seed=5)


@pytest.fixture(scope="module")
def odds_by_plan_id(contested_position):
    game, situation = contested_position
    plan = build_expert_plan(game, situation)
    plans = plan, Recommendation(id="copy", orders=plan.orders), Recommendation(id="hold")
    odds = compute_odds(game, situation, *plans, playout_count=128)
    return {plan_odds.recommendation_id: plan_odds for plan_odds in odds.plans}


def test_a_plan_ties_with_its_copy(odds_by_plan_id):
    assert list(odds_by_plan_id["expert"].tied_with) == ["copy"]
    gain = odds_by_plan_id["copy"].gain
    assert gain.low < gain.value == 0 < gain.high


def test_a_poor_plan_is_significantly_worse(odds_by_plan_id):
    assert not odds_by_plan_id["hold"].tied_with
    assert odds_by_plan_id["hold"].gain.high < 0


def test_the_intervals_lie_within_the_possible_values(contested_position, odds_by_plan_id):
    _, situation = contested_position
    odds = odds_by_plan_id["expert"]
    assert odds.win.low < odds.win.value < odds.win.high
    assert 0 <= odds.losses.low < odds.losses.high < 12
    assert odds.ammunition.high < sum(unit.ammo for unit in situation.units)


def test_the_search_improves_on_a_hold(contested_position):
    game, situation = contested_position
    plan = Forecaster(game, situation, [Recommendation()]).find_better_plan()
    assert plan.about.startswith("The recommended plan, with the orders of ")
    odds = compute_odds(game, situation, Recommendation(), plan, playout_count=128)
    assert odds.plans[1].gain.low > 0


def test_the_search_finds_nothing_in_a_won_game():
    game, situation = build_situation_at_turn("air-raid", 30)
    forecaster = Forecaster(game, situation, [build_expert_plan(game, situation)])
    assert forecaster.find_better_plan() is None


@pytest.mark.parametrize("scenario", SCENARIOS_WITH_VARIANTS)
def test_every_variant_gives_legal_orders(scenario):
    game = load_built_in_game(scenario)
    for views, _ in play_turns(game, game.reset(make_seeds(1, 3)), "expert"):
        for variant in game.variants.values():
            for view in views:
                assert not game.check_orders(view, variant.play(view, make_seeds(1))).any()


@pytest.mark.parametrize("scenario", SCENARIOS_WITH_VARIANTS)
def test_up_to_four_options_have_distinct_actions(scenario):
    game = load_built_in_game(scenario)
    state = game.reset(make_seeds(1, 3))
    plan_counts = []
    for (view, *_), _ in play_turns(game, state, "expert"):
        situation = build_situation(game, state, 0)
        plans = [build_expert_plan(game, situation)]
        plans += Forecaster(game, situation, plans).find_options()
        tables = [parse_orders(game, view, plan.orders) for plan in plans]
        assert len({game.nearest_actions(view, table).tobytes() for table in tables}) == len(plans)
        plan_counts.append(len(plans))
    assert max(plan_counts) == 4


def test_more_contacts_than_the_scenario_has_enemies_are_rejected():
    game, situation = build_situation_at_turn("skirmish", 3)
    for contact_id in range(10, 15):
        situation.contacts.add(id=contact_id, type="infantry", x=30, y=contact_id, health=1)
    with pytest.raises(InvalidArgumentError, match="the scenario has 5 enemies"):
        compute_odds(game, situation, Recommendation())
