"""Measures a shipped model in its game's built-in scenarios, beside `baseline` and `expert`.

"five inputs" is the model as a client of the Open Inference Protocol calls it, with no extra
feature and without the expert's choice.
"""

import argparse

from maproom.arena.match import evaluate_player
from maproom.arena.player_registry import load_opponent, load_player
from maproom.games.loading import load_built_in_game
from maproom.games.registry import GAMES, list_built_in_scenarios
from maproom.policy.onnx_policy import OnnxPolicy
from maproom.pretrained import shipped_model

SCRIPTS = ("baseline", "rush", "ambush")


def create_five_input_player(game):
    policy = OnnxPolicy(shipped_model(game.name).read_bytes())
    return lambda view, seeds: game.decode(view, policy.select_actions(game.encode(view))[0])


def measure_scenario(game, game_count):
    def format_win_rates(player, opponent_names):
        opponents = [load_opponent(game, name) for name in opponent_names]
        evaluations = [
            evaluate_player(game, player, opponent, range(game_count), game.usual_side)
            for opponent in opponents
        ]
        return " / ".join(f"{evaluation.win_rate:.1%}" for evaluation in evaluations)

    scripts = SCRIPTS if game.usual_opponent else ("",)
    win_rates = {
        "baseline": format_win_rates(load_player(game, "baseline"), scripts),
        "model": format_win_rates(load_player(game, "model"), scripts),
        "expert": format_win_rates(load_player(game, "expert"), scripts[:1]),
        "five inputs": format_win_rates(create_five_input_player(game), scripts[:1]),
    }
    summary = "; ".join(f"{name} {text}" for name, text in win_rates.items())
    print(f"{game.scenario.name}: {summary}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=GAMES)
    parser.add_argument("--games", type=int, default=400)
    arguments = parser.parse_args()
    for name in list_built_in_scenarios(arguments.game):
        measure_scenario(load_built_in_game(name), arguments.games)


if __name__ == "__main__":
    main()
