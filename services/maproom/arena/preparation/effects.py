"""Finds which of a doctrine's constants change the expert's orders in a matchup."""

import numpy as np

from maproom.arena.preparation.matchup_runner import MatchupRunner
from maproom.games.doctrines import Doctrine
from maproom.games.openings import SupportsOpenings
from maproom.games.view import View
from maproom.kernels.jit import Array, Table


def sort_by_effect(runner: MatchupRunner, doctrine: Doctrine, seeds: Array) -> dict[str, float]:
    """Return `doctrine` sorted by the number of orders that each constant changes, if any.

    A search also moves the constants that a scenario never uses, and they must not be described.
    An opening is kept whole, and comes first.
    """
    game = runner.game
    opening_names = game.opening_limits if isinstance(game, SupportsOpenings) else {}
    opening = {name: value for name, value in doctrine.items() if name in opening_names}
    change_counts = {name: 0 for name in doctrine if name not in opening}
    without = {
        name: {key: doctrine[key] for key in doctrine if key != name} for name in change_counts
    }

    def play_turn(view: View, player_seeds: Array) -> Table:
        closeness = game.assess_threats(view).closeness
        orders, _ = game.plan_expert_orders(view, closeness, doctrine=doctrine)
        for name, others in without.items():
            other_orders, _ = game.plan_expert_orders(view, closeness, doctrine=others)
            change_counts[name] += int(np.count_nonzero(other_orders != orders))
        return orders

    runner.play_player(play_turn, seeds)
    names = sorted(change_counts, key=lambda name: -change_counts[name])
    return opening | {name: doctrine[name] for name in names if change_counts[name]}
