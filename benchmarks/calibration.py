"""Measures the calibration of the odds: one decision per game, against that game's result.

    python benchmarks/calibration.py air-saturation skirmish --plot reliability.svg
    python benchmarks/calibration.py hex:0-3 --player recommended --opponent baseline --games 40

With `expert` or `recommended` against a scripted opponent, the games continue as the forecast
assumes. Otherwise the gap between the mean forecast and the win rate is that assumption's bias.
"""

import argparse
from pathlib import Path

import numpy as np

from maproom.arena.match import select_orders
from maproom.arena.match_players import load_match_players
from maproom.arena.players import get_scripted_player, select_stand_in_script
from maproom.arena.playouts import PlayoutRunner
from maproom.arena.preparation.local import RECOMMENDED, LocalPreparer
from maproom.forecast.forecaster import DEFAULT_PLAYOUT_COUNT
from maproom.games.view import RUNNING, WIN
from maproom.reports.charts import Series, render_chart
from maproom.stats.intervals import estimate_proportion
from maproom.v1.inference_pb2 import Estimate
from scenario_sides import SCENARIO_HELP, list_sides

BIN_COUNT = 10


def play_game(game, side, players, seed):
    """Return the decisions of `side` as (view, orders), and whether it won."""
    seeds = np.array([seed])
    state = game.reset(seeds)
    decisions = []
    while state.games["result"][0] == RUNNING:
        views = [game.observe(state, index) for index in range(len(players))]
        orders = [
            select_orders(game, player, view, seeds)
            for player, view in zip(players, views, strict=True)
        ]
        if game.needs_decision(views[side])[0]:
            decisions.append((views[side], orders[side]))
        game.step(state, tuple(orders))
    return decisions, game.observe(state, side).header["result"][0] == WIN


def forecast_random_decision(game, decisions, seed, playout_count, adviser, opponent):
    """Return the win probability that is forecast for one of `decisions`."""
    view, orders = decisions[np.random.default_rng(seed).integers(len(decisions))]
    runner = PlayoutRunner(game, view, opponent, salt=(seed + 1) * playout_count)
    return runner.play_plans(orders, adviser, range(playout_count))["win"].mean()


def collect_forecasts(game, side, player_name, opponent_name, seeds, playout_count):
    """Return a forecast for each seed's game, and whether that game was won."""
    opponent_name = opponent_name if game.usual_opponent else ""
    players = load_match_players(LocalPreparer(game), side, player_name, opponent_name)
    adviser = players[0] if player_name == RECOMMENDED else get_scripted_player(game, "expert")
    script = select_stand_in_script(game, opponent_name or game.usual_opponent)
    opponent = get_scripted_player(game, script) if script else None
    side_players = [players[index != side] for index in range(len(game.sides))]
    forecasts = []
    wins = []
    for seed in seeds:
        decisions, has_won = play_game(game, side, side_players, seed)
        forecasts.append(
            forecast_random_decision(game, decisions, seed, playout_count, adviser, opponent)
        )
        wins.append(has_won)
    return np.array(forecasts), np.array(wins)


def build_bin_masks(forecasts):
    """Return a mask over `forecasts` for each non-empty probability bin."""
    bin_indices = np.minimum(np.floor(forecasts * BIN_COUNT), BIN_COUNT - 1)
    return [bin_indices == bin_index for bin_index in np.unique(bin_indices)]


def print_scores(scenario, forecasts, wins):
    residuals = forecasts - wins
    bin_errors = [abs(residuals[mask].sum()) for mask in build_bin_masks(forecasts)]
    brier_score = (residuals**2).mean()
    base_rate_score = wins.var() or np.nan
    print(
        f"{scenario}: calibration error {sum(bin_errors) / len(wins):.3f}; "
        f"Brier {brier_score:.3f} against {base_rate_score:.3f}, "
        f"{1 - brier_score / base_rate_score:.1%} better; "
        f"mean forecast {forecasts.mean():.1%}, wins {wins.mean():.1%}",
        flush=True,
    )


def build_reliability_curve(scenario, forecasts, wins):
    masks = build_bin_masks(forecasts)
    mean_forecasts = [forecasts[mask].mean() for mask in masks]
    return Series(scenario, mean_forecasts, [estimate_proportion(wins[mask]) for mask in masks])


def write_reliability_plot(path, curves):
    endpoints = [Estimate(value=value, low=value, high=value) for value in (0, 1)]
    lines = [*curves, Series("exact", [0, 1], endpoints)]
    x_label = "forecast chance of winning"
    path.write_bytes(render_chart(lines, x_label, "games won", path.suffix, x_is_share=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", help=SCENARIO_HELP)
    parser.add_argument("--player", default="expert")
    parser.add_argument("--opponent", default="")
    parser.add_argument("--games", type=int, default=2_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--playouts", type=int, default=DEFAULT_PLAYOUT_COUNT)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.games)
    curves = []
    samples = []
    for game, side in list_sides(arguments.scenarios):
        scenario = game.scenario.name
        forecasts, wins = collect_forecasts(
            game, side, arguments.player, arguments.opponent, seeds, arguments.playouts
        )
        print_scores(scenario, forecasts, wins)
        curves.append(build_reliability_curve(scenario, forecasts, wins))
        samples.append((forecasts, wins))
    if len(samples) > 1:
        print_scores("all together", *map(np.concatenate, zip(*samples, strict=True)))
    if arguments.plot:
        write_reliability_plot(arguments.plot, curves)


if __name__ == "__main__":
    main()
