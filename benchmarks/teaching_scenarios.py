"""Measures each hex teaching scenario: its fairness, and the cost of ignoring its teaching point.

    python benchmarks/teaching_scenarios.py --games 1000

Blue always plays against the expert. An alternative is the expert with one habit changed.
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np

from maproom.arena.match import play_to_end
from maproom.arena.player_registry import load_player
from maproom.games.hex import tables
from maproom.games.hex.expert import plan_orders
from maproom.games.hex.fire_support import refine_fire
from maproom.games.hex.missions import MISSION, assign_missions
from maproom.games.hex.refinement import refine_moves
from maproom.games.hex.targeting import ASSIGNMENT
from maproom.games.loading import load_game
from maproom.games.tables import copy_table
from maproom.games.view import WIN

FIRST_SEED = 5_000_000  # far from the seeds on which the scenarios were balanced


def play_expert(game, view):
    return game.plan_expert_orders(view, game.assess_threats(view).closeness)[0]


def leave_the_trenches(game, view, seeds):
    """On the first turn, every dug-in unit that may move advances by one hex."""
    orders = play_expert(game, view)
    is_first_turn = view.header["turn"][:, None] == 0
    moves = is_first_turn & view.units["dug_in"] & ~view.units["holds_position"]
    orders[moves] = 0
    orders["action"][moves] = tables.MARCH
    orders["hexes"][moves] = 1
    return orders


def cross_without_artillery(game, view, seeds):
    """The supporting units fire neither shells nor smoke."""
    orders = play_expert(game, view)
    fires = (orders["target"] != 0) | (orders["action"] >= tables.FIRE)
    orders[view.units["supports"] & fires] = 0
    return orders


def cross_without_smoke(game, view, seeds):
    orders = play_expert(game, view)
    orders[orders["action"] == tables.SMOKE] = 0
    return orders


def stand_at_the_first_position(game, view, seeds):
    """After two turns in which to take cover, no unit moves."""
    units = copy_table(view.units)
    units["holds_position"] |= view.header["turn"][:, None] >= 2
    units["supports"] = False
    return play_expert(game, view._replace(units=units))


def withdraw_at_once(game, view, seeds):
    """Every unit makes for the last point, and fights only there."""
    missions = np.zeros(view.units.shape, MISSION)
    assign_missions(view, missions)
    missions["point_number"] = view.objectives.shape[1]
    missions["interception_index"] = 0
    missions["is_garrison"] = False
    constraints = game.create_empty_constraints(view)
    rule_masks = np.zeros(view.units.shape, np.int64)
    closeness = game.assess_threats(view).closeness
    assignments = np.empty(view.units.shape[1], ASSIGNMENT)
    tuning = game.tunings["expert"]
    contact_buffer = np.empty(view.contacts.shape[1])
    plan_orders(
        view, closeness, tuning, constraints, missions, rule_masks, assignments, contact_buffer
    )
    refine_moves(view, missions, True, constraints, rule_masks)
    refine_fire(view, missions, constraints, rule_masks, contact_buffer)
    return constraints.orders


def wait_for_the_reserve(game, view, seeds):
    """No unit moves until all have arrived."""
    units = copy_table(view.units)
    units["holds_position"] = (units["presence"] == tables.PRESENCE_PENDING).any(axis=1)[:, None]
    units["supports"] &= ~units["holds_position"]
    return play_expert(game, view._replace(units=units))


ALTERNATIVES = {
    "town-defence": [leave_the_trenches],
    "river-crossing": [cross_without_artillery, cross_without_smoke],
    "delaying-action": [withdraw_at_once, stand_at_the_first_position],
    "three-points": [wait_for_the_reserve],
}


def describe_games(game, player, seeds):
    state = game.reset(seeds)
    play_to_end(game, state, [player, load_player(game, "expert")])
    turns = state.games["turn"]
    endings = dict(Counter(game.get_end_conditions(state)).most_common())
    win_rate = np.mean(state.games["result"] == WIN)
    length = f"{turns.min()} to {turns.max()} turns, mean {turns.mean():.1f}"
    return f"wins {win_rate:.1%}; {length}; {endings}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1_000)
    seeds = FIRST_SEED + np.arange(parser.parse_args().games)
    for name, alternatives in ALTERNATIVES.items():
        game = load_game(name)
        expert = load_player(game, "expert")
        players = {"expert": expert, "model": load_player(game, "model")}
        players |= {
            alternative.__name__: partial(alternative, game) for alternative in alternatives
        }
        for label, player in players.items():
            print(f"{name}, {label}: {describe_games(game, player, seeds)}", flush=True)


if __name__ == "__main__":
    main()
