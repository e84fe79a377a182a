"""The search of a turn by groups of units."""

import numpy as np
import pytest

from helpers.air_games import build_test_game, override_fields, reset_single_game
from helpers.games import make_seeds
from helpers.positions import play_to_turn
from maproom.arena.group_plans import split_into_groups
from maproom.arena.lookahead import find_better_orders
from maproom.arena.players import create_search_opponent, get_scripted_player
from maproom.arena.playouts import PlayoutRunner
from maproom.arena.unit_search import SEARCH_SOURCE
from maproom.games.air import tables


def build_last_chance():
    """Return a game and its view, in which two units must each destroy a missile in this turn."""
    game = build_test_game({"missile": 2}, entry_km=0.001)
    units = [
        {"name": name, "type": "gun", "x_km": x, "y_km": 0} for name, x in (("A", -5), ("B", 5))
    ]
    game = override_fields(
        game, units=units, sites=[{"name": "S", "x_km": 0, "y_km": 0, "health": 1}]
    )
    return game, game.observe(reset_single_game(game), 0)


def build_orders(game, view, *targets):
    orders = game.holds(view)
    orders[0] = [(tables.ENGAGE, target, 1, 0) if target else (0, 0, 0, 0) for target in targets]
    return orders


def search_last_chance(*other_targets):
    """Improve a plan in which only the first unit fires, given one other source of orders."""
    game, view = build_last_chance()
    plan = build_orders(game, view, 1, 0)
    alternatives = {"other": build_orders(game, view, *other_targets)}
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(game, "variants", {})
        monkeypatch.setattr(game, "doctrines", {})
        return find_better_orders(
            game, view, plan, game.create_expert({}), None, salt=0, alternatives=alternatives
        )


def test_search_combines_the_orders_of_two_sources():
    improvement = search_last_chance(0, 2)
    assert improvement.orders["target"].tolist() == [[1, 2]]
    assert improvement.sources == ("", "other")
    assert improvement.gain.value == 1


def test_search_finds_an_order_that_no_source_has():
    improvement = search_last_chance(0, 0)
    assert improvement.orders["target"].tolist() == [[1, 2]]
    assert improvement.sources == ("", SEARCH_SOURCE)


def test_search_changes_only_the_orders_that_the_constraint_allows():
    game, state = play_to_turn("skirmish", 4)
    view = game.observe(state, 0)
    expert = game.create_expert({})
    plan = game.holds(view)

    def keep_first_unit(orders):
        return np.concatenate([plan[:, :1], orders[:, 1:]], axis=1)

    improvement = find_better_orders(
        game, view, plan, expert, expert, salt=0, constrain_orders=keep_first_unit
    )
    assert improvement.orders[0, 0] == plan[0, 0]
    assert improvement.gain.low > 0


@pytest.mark.parametrize(
    ("opponent", "expected_names"),
    [("rush", {"rush"}), ("commander", {"expert", "baseline", "rush", "ambush"})],
)
def test_search_assumes_every_script_for_an_unknown_opponent(opponent, expected_names):
    game, state = play_to_turn("skirmish", 4)
    view = game.select_games(game.observe(state, 1), np.zeros(8, np.int64))
    seeds = np.arange(8)
    orders = create_search_opponent(game, opponent)(view, seeds)
    expected = {
        get_scripted_player(game, name)(view, seeds)[0].tobytes() for name in expected_names
    }
    assert len(expected) > len(expected_names) // 2
    assert {game_orders.tobytes() for game_orders in orders} == expected


def test_a_playout_stops_at_the_turn_limit():
    game, state = play_to_turn("skirmish", 1)
    view = game.observe(state, 0)
    expert = game.create_expert({})
    plan_grid = np.stack([game.holds(view)] * 4)
    runner = PlayoutRunner(game, view, expert, salt=1)
    results = runner.play_plan_grid(plan_grid, expert, range(4), max_turn_count=3)
    assert results["turn_count"].tolist() == [[3]] * 4


def test_search_stops_after_one_batch_if_no_loss_is_in_sight():
    game, view = build_last_chance()
    batch_sizes = []

    def sample_state(view, seeds):
        batch_sizes.append(len(seeds))
        return type(game).sample_state(game, view, seeds)

    game.sample_state = sample_state
    plan = build_orders(game, view, 1, 2)
    alternatives = {"other": build_orders(game, view, 2, 1)}
    expert = game.create_expert({})
    assert not find_better_orders(game, view, plan, expert, None, salt=0, alternatives=alternatives)
    assert len(batch_sizes) == 1


def test_search_keeps_a_plan_that_nothing_beats():
    game, view = build_last_chance()
    view.units["ammo"][0, 1] = 0
    plan = build_orders(game, view, 2, 0)
    assert find_better_orders(game, view, plan, game.create_expert({}), None, salt=0) is None


@pytest.mark.parametrize("scenario_name", ["air-raid", "skirmish", "tank-duel", "tank-company"])
def test_groups_partition_the_living_units(scenario_name):
    game, state = play_to_turn(scenario_name, 0, 0)
    units = game.observe(state, 0).units[0]
    units["health"][1:2] = 0
    groups = split_into_groups(units)
    assert len(groups) == min((units["health"] > 0).sum(), 4)
    assert sorted(np.concatenate(groups)) == np.flatnonzero(units["health"]).tolist()


@pytest.mark.parametrize("scenario_name", ["air-saturation", "skirmish"])
def test_playout_results_do_not_depend_on_the_batch(scenario_name):
    game, state = play_to_turn(scenario_name, 10, 0)
    view = game.observe(state, 0)
    expert = game.create_expert({})
    runner = PlayoutRunner(game, view, expert, salt=1)
    plan = expert(view, make_seeds(1))
    singles = [runner.play_plans(plan, expert, range(index, index + 1)) for index in range(12)]
    assert (runner.play_plans(plan, expert, range(12)) == np.hstack(singles)).all()
