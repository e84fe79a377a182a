"""The search for single units' orders."""

import numpy as np
import pytest

from helpers.games import make_seeds
from helpers.positions import play_to_turn
from maproom.arena.group_plans import GroupPlan
from maproom.arena.unit_search import (
    SEARCH_SOURCE,
    build_unit_options,
    list_action_plans,
    search_unit_orders,
)


@pytest.fixture(scope="module")
def position():
    """Return a game, a view, the expert's plan and the units' options."""
    game, state = play_to_turn("skirmish", 4)
    view = game.observe(state, 0)
    plan = game.create_expert({})(view, make_seeds(1))
    action_plans = list_action_plans(game, view, np.random.default_rng(0))
    return game, view, plan, build_unit_options(plan, {}, action_plans)


def run_search(position, measure_utilities):
    game, view, plan, options = position
    base = GroupPlan(plan, ("",) * plan.shape[1])
    return search_unit_orders(
        game, view, base, options, measure_utilities, np.random.default_rng(1)
    )


def test_each_order_of_a_unit_is_available_once(position):
    *_, options = position
    for orders, is_available in zip(options.orders.T, options.is_available.T, strict=True):
        assert sorted(orders[is_available].tolist()) == sorted(set(orders.tolist()))


def test_search_finds_two_better_orders_under_noise(position):
    _, _, plan, options = position
    expected = plan.copy()
    for row in (0, 3):
        expected[0, row] = options.orders[options.is_available[:, row], row][-1]
    rng = np.random.default_rng(2)

    def measure_utilities(plan_grid):
        seed_luck = 10 * rng.normal(size=(len(plan_grid), 1))
        noise = rng.normal(size=plan_grid.shape[:2])
        return (plan_grid == expected).sum(axis=-1) + seed_luck + noise

    best = run_search(position, measure_utilities)
    assert best.orders.tolist() == expected.tolist()
    assert best.sources == (SEARCH_SOURCE, "", "", SEARCH_SOURCE, "")


def test_search_changes_nothing_if_all_plans_score_alike(position):
    _, _, plan, _ = position
    best = run_search(position, lambda plan_grid: np.zeros(plan_grid.shape[:2]))
    assert best.orders.tolist() == plan.tolist()


def test_search_plays_no_illegal_plan(position):
    game, view, plan, _ = position
    illegal_plan = plan.copy()
    illegal_plan["target"] = 99
    options = build_unit_options(plan, {"illegal": illegal_plan}, [])
    targets = set()

    def measure_utilities(plan_grid):
        targets.update(plan_grid["target"].ravel().tolist())
        return np.zeros(plan_grid.shape[:2])

    run_search((game, view, plan, options), measure_utilities)
    assert targets == set(plan["target"].ravel().tolist())
