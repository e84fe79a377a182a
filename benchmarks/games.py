"""Measures games per second on one core, and every win rate that the docs quote."""

import argparse
import itertools
import os
import time

from maproom.arena.match import evaluate_on_all_sides, evaluate_player
from maproom.arena.player_registry import load_opponent, load_player
from maproom.games.loading import load_game, load_game_with_map_seed, override_parameters
from maproom.games.view import DRAW, LOSS, WIN

GAME_COUNT = 1_000
SELF_PLAY_GAME_COUNT = 10_000
AIR_SCENARIOS = ("air-raid", "air-saturation")
SYMMETRIC_SCENARIOS = ("tank-duel", "skirmish", "tank-company")
LAND_SCENARIOS = (*SYMMETRIC_SCENARIOS, "jungle", "jungle-contact")
LAND_OPPONENTS = ("random", "rush", "ambush", "expert")
HELD_OUT_MAP_SEEDS = (101, 102, 103)
HELD_OUT_FORCES = (
    ("skirmish", "1 tank", {"sides.*.units.1.count": 1}),
    ("skirmish", "5 tanks", {"sides.*.units.1.count": 5}),
    ("tank-duel", "4 tanks", {"sides.*.units.1.count": 4}),
    ("air-raid", "10 units", {"units": 10}),
)


def measure_win_rate(game, player_name, opponent_name=None, game_count=GAME_COUNT):
    """Return the win rate on seeds from 0, which are divided equally between the sides."""
    player = load_player(game, player_name)
    opponent = load_opponent(game, opponent_name)
    return evaluate_on_all_sides(game, player, opponent, game_count).win_rate


def iterate_held_out_games():
    """Yield (label, game) for maps and force sizes that the shipped models were not trained on."""
    for scenario, map_seed in itertools.product(SYMMETRIC_SCENARIOS, HELD_OUT_MAP_SEEDS):
        yield f"{scenario}, map {map_seed}", load_game_with_map_seed(scenario, map_seed)
    for scenario, label, parameters in HELD_OUT_FORCES:
        yield f"{scenario}, {label}", override_parameters(load_game(scenario), parameters)


def measure_held_out_games():
    for label, game in iterate_held_out_games():
        expert_win_rate = measure_win_rate(game, "expert")
        model_win_rate = measure_win_rate(game, "model")
        print(f"{label}: expert wins {expert_win_rate:.1%}, model {model_win_rate:.1%}", flush=True)


def measure_air_players():
    player_names = ("first-come", "expert")
    for scenario, player_name in itertools.product(AIR_SCENARIOS, player_names):
        game = load_game(scenario)
        measure_win_rate(game, player_name, game_count=2)  # load the kernels before timing
        start_s = time.perf_counter()
        win_rate = measure_win_rate(game, player_name)
        games_per_s = GAME_COUNT / (time.perf_counter() - start_s)
        print(f"{scenario}, {player_name}: wins {win_rate:.1%}, {games_per_s:,.0f} games/s")


def measure_land_players():
    for scenario, player_name in itertools.product(LAND_SCENARIOS, ("expert", "model")):
        game = load_game(scenario)
        summary = ", ".join(
            f"{measure_win_rate(game, player_name, opponent_name):.1%} against {opponent_name}"
            for opponent_name in LAND_OPPONENTS
        )
        print(f"{scenario}, {player_name}: {summary}")


def measure_side_balance():
    for scenario in (*SYMMETRIC_SCENARIOS, "sea-hunt"):
        game = load_game(scenario)
        expert = load_player(game, "expert")
        evaluation = evaluate_player(game, expert, expert, range(SELF_PLAY_GAME_COUNT), side=0)
        summary = ", ".join(
            f"{label} {evaluation.count_results(result) / evaluation.game_count:.1%}"
            for label, result in (("blue", WIN), ("draws", DRAW), ("red", LOSS))
        )
        print(f"{scenario}, expert against itself: {summary}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--unfamiliar", action="store_true", help="measure held-out maps and force sizes instead"
    )
    if parser.parse_args().unfamiliar:
        measure_held_out_games()
        return
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    measure_air_players()
    measure_land_players()
    measure_side_balance()


if __name__ == "__main__":
    main()
