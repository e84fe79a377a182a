"""Compares `lookahead` with `recommended` on the same seeds, and measures its CPU time per turn.

python benchmarks/lookahead.py air-saturation
python benchmarks/lookahead.py hex:1-1 --games 34
"""

import argparse
import time

import numpy as np

from maproom.arena.match import evaluate_player
from maproom.arena.match_players import load_match_players
from maproom.arena.preparation.local import LocalPreparer
from maproom.client.formatting import format_percentage_points, format_proportion
from maproom.games.view import WIN
from maproom.stats.intervals import estimate_paired_difference, estimate_proportion
from scenario_sides import SCENARIO_HELP, list_sides


class DecisionCounter:
    """Wraps a player, and counts the turns that needed a decision from it."""

    def __init__(self, game, player):
        self._game = game
        self._player = player
        self.decision_count = 0

    def __call__(self, view, seeds):
        self.decision_count += self._game.needs_decision(view).sum()
        return self._player(view, seeds)


def format_win_rate(wins):
    return format_proportion(estimate_proportion(wins))


def format_comparison(adviser_wins, lookahead_wins):
    gain = estimate_paired_difference(lookahead_wins, adviser_wins)
    return (
        f"recommended {format_win_rate(adviser_wins)}, "
        f"lookahead {format_win_rate(lookahead_wins)}, {format_percentage_points(gain)} points, "
        f"games not won {np.sum(~adviser_wins)} and {np.sum(~lookahead_wins)}"
    )


def compare_players(game, side, opponent_name, seeds):
    """Print and return the wins of `recommended` and of `lookahead`."""
    opponent_name = opponent_name if game.usual_opponent else ""
    preparer = LocalPreparer(game)
    adviser, opponent = load_match_players(preparer, side, "recommended", opponent_name)

    def evaluate_wins(player):
        return evaluate_player(game, player, opponent, seeds, side).results == WIN

    adviser_wins = evaluate_wins(adviser)
    player, _ = load_match_players(preparer, side, "lookahead", opponent_name)
    lookahead = DecisionCounter(game, player)
    start_cpu_s = time.process_time()
    lookahead_wins = evaluate_wins(lookahead)
    cpu_s = time.process_time() - start_cpu_s
    print(
        f"{game.scenario.name}, {game.sides[side]}: "
        f"{format_comparison(adviser_wins, lookahead_wins)}; "
        f"{cpu_s / lookahead.decision_count:.2f} s per turn",
        flush=True,
    )
    return adviser_wins, lookahead_wins


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", help=SCENARIO_HELP)
    parser.add_argument("--opponent", default="baseline")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.games)
    sides = list_sides(arguments.scenarios)
    wins = [compare_players(game, side, arguments.opponent, seeds) for game, side in sides]
    print(f"all together: {format_comparison(*np.concatenate(wins, axis=1))}")


if __name__ == "__main__":
    main()
