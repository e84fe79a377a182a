"""Measures the advisers against `baseline` on the generator's test split.

    python benchmarks/advice.py expert hex --scenarios 8
    python benchmarks/advice.py recommended air --scenarios 1
    python benchmarks/advice.py robust hex --scenarios 1

A side is balanced if `baseline` wins 30 to 70% of it against itself. Every figure is over seeds
that preparation does not play.
"""

import argparse
import time

import numpy as np

from maproom.arena.match import evaluate_player
from maproom.arena.player_registry import load_player
from maproom.arena.preparation.description import describe_doctrine
from maproom.arena.preparation.prepare import PERSON, prepare_matchup
from maproom.generator.splits import FAMILIES_BY_GAME
from scenario_sides import list_test_sides

SEEDS = range(200)
POOL_OPPONENTS = ("baseline", "expert", "rush", "ambush")
OUTSIDE_OPPONENTS = ("model", "close-in", "press-on")


def measure_win_rate(game, side, player, opponent_name="baseline"):
    opponent = load_player(game, opponent_name) if game.usual_opponent else None
    return evaluate_player(game, player, opponent, SEEDS, side).win_rate


def prepare_player(game, side, opponent):
    """Return the recommended player, and a line that describes its preparation."""
    models = {"shipped": load_player(game, "model")}
    start_s = time.process_time()
    recommended = prepare_matchup(game, side, opponent, models).recommended
    elapsed_s = time.process_time() - start_s
    adviser = recommended.adviser
    text = f"quoted {recommended.win_rate:.1%} after {elapsed_s:.0f} core-s: {adviser.name}"
    player = models.get(adviser.model_sha256) or game.create_expert(adviser.doctrine)
    return player, f"{text} ({describe_doctrine(game, adviser.doctrine)})"


def measure_side(game, side, player_name):
    """Return the win rates of `baseline` and of the player by opponent, and a description."""
    opponent_names = ["baseline"]
    if player_name in ("expert", "model"):
        player, text = load_player(game, player_name), ""
    elif player_name == "recommended":
        player, text = prepare_player(game, side, game.scripts["baseline"])
    else:
        player, text = prepare_player(game, side, PERSON)
        opponent_names = [*POOL_OPPONENTS, *OUTSIDE_OPPONENTS]
    win_rates = [
        [measure_win_rate(game, side, candidate, name) for name in opponent_names]
        for candidate in (game.scripts["baseline"], player)
    ]
    return np.array(win_rates), text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("player", choices=["expert", "model", "recommended", "robust"])
    parser.add_argument("game", choices=FAMILIES_BY_GAME)
    parser.add_argument("--scenarios", type=int, default=2, help="for each family")
    parser.add_argument("--first", type=int, default=0, help="the first scenario's index")
    arguments = parser.parse_args()
    indices = range(arguments.first, arguments.first + arguments.scenarios)
    rows = []
    for game, side in list_test_sides(arguments.game, indices):
        win_rates, text = measure_side(game, side, arguments.player)
        rows.append(win_rates)
        baseline, player = ("/".join(f"{rate:.1%}" for rate in rates) for rates in win_rates)
        label = f"{game.scenario.name}, {game.sides[side]}"
        print(f"{label}: baseline {baseline}, {arguments.player} {player} {text}", flush=True)
    win_rates = np.array(rows)  # (sides, baseline and player, opponents)
    is_balanced = (win_rates[:, 0, 0] >= 0.3) & (win_rates[:, 0, 0] <= 0.7)
    for label, selected in (("balanced", win_rates[is_balanced]), ("all", win_rates)):
        baseline, player = selected.mean(axis=(0, 2))
        worst_gain = (selected[:, 1] - selected[:, 0]).min(initial=1)
        print(
            f"{len(selected)} sides, {label}: baseline {baseline:.1%}, {arguments.player} "
            f"{player:.1%}; least gain on one side against one opponent {worst_gain:+.1%}"
        )
    gains = (win_rates[:, 1] - win_rates[:, 0]).mean(axis=0)
    print("mean gain by opponent:", ", ".join(f"{gain:+.1%}" for gain in gains))


if __name__ == "__main__":
    main()
