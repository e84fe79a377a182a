"""The hex expert's openings."""

import numpy as np
import pytest

from helpers.games import make_seeds
from maproom.arena.preparation.description import describe_doctrine
from maproom.arena.preparation.effects import sort_by_effect
from maproom.arena.preparation.matchup_runner import MatchupRunner
from maproom.arena.preparation.wire import validate_doctrine
from maproom.games.hex.doctrine import ASSEMBLE_BIT
from maproom.games.loading import load_built_in_game
from maproom.v1.advice_pb2 import Doctrine

OPENING = {"assembly_turns": 10.0, "assembly_column": 6.0, "assembly_row": 3.0}


@pytest.fixture(scope="module")
def game():
    return load_built_in_game("skirmish")


def play_against_holds(game, doctrine, turn_count):
    """Return blue's units after `turn_count` turns, and the rule masks of its last orders."""
    state = game.reset(make_seeds(1))
    for _ in range(turn_count):
        view = game.observe(state, 0)
        closeness = game.assess_threats(view).closeness
        orders, rule_masks = game.plan_expert_orders(view, closeness, doctrine=doctrine)
        game.step(state, (orders, game.holds(game.observe(state, 1))))
    return game.observe(state, 0).units[0], rule_masks[0]


def compute_mean_distance(units):
    return np.hypot(
        units["x"] - OPENING["assembly_column"], units["y"] - OPENING["assembly_row"]
    ).mean()


def test_the_units_gather_at_the_assembly_area(game):
    units, rule_masks = play_against_holds(game, OPENING, 10)
    assert compute_mean_distance(units) < 2.5
    assert (rule_masks & ASSEMBLE_BIT).any()


def test_the_units_leave_when_the_opening_ends(game):
    units, rule_masks = play_against_holds(game, OPENING, 16)
    assert compute_mean_distance(units) > 5
    assert not (rule_masks & ASSEMBLE_BIT).any()


def test_the_farthest_hex_that_a_client_may_name_is_safe(game):
    units, _ = play_against_holds(game, game.opening_limits, 3)
    assert (units["health"] > 0).all()


@pytest.mark.parametrize("scenario_name", ["skirmish", "sea-hunt", "river-crossing"])
def test_sampled_and_varied_openings_are_valid_doctrines_on_the_map(scenario_name):
    game = load_built_in_game(scenario_name)
    rng = np.random.default_rng(0)
    openings = game.sample_openings(1, rng, 40)
    openings += [game.vary_opening(opening, rng) for opening in openings]
    row_count, column_count = game.scenario.map.grid.letters.shape
    assert len(openings) == 80
    for opening in openings:
        validate_doctrine(game, Doctrine(values=opening))
        assert 0 <= opening["assembly_column"] < column_count
        assert 0 <= opening["assembly_row"] < row_count


def test_the_description_begins_with_the_opening(game):
    description = describe_doctrine(game, {"danger_weight": 4, **OPENING})
    assert description == "gathers near (6, 3) for the first 10 turns, avoids enemy fire"


def test_an_opening_is_kept_whole_even_if_a_part_changes_no_order(game):
    opening = OPENING | {"assembly_column": 0.0}
    runner = MatchupRunner(game, 0, [game.scripts["rush"]])
    assert sort_by_effect(runner, opening, make_seeds(2)) == opening
