"""Measures the time to the first odds in scenarios at the documented limits, through the SDK."""

import argparse
import time

import yaml

from maproom.games.loading import resolve_scenario_path
from stack import run_stack
from steady_raid import build_raid_files

MAX_TURNS = 2_000
OBSERVATION_S = 15


def build_battle_files(unit_count):
    """Return `tank-company` with `unit_count` tanks a side, which start in sight of each other."""
    scenario = yaml.safe_load(resolve_scenario_path("tank-company").read_text())
    point = scenario["points"][0]
    for side, offset in zip(scenario["sides"].values(), (-5, 5), strict=True):
        side["start"] = {"column": point["column"] + offset, "row": point["row"], "radius": 6}
        side["units"][0]["count"] = unit_count
    scenario |= {"name": "battle", "max_turns": MAX_TURNS, "rules": {}}
    return {"battle.yaml": yaml.safe_dump(scenario).encode()}


def measure_first_odds(client, label, files):
    exercise = client.start(client.add_scenario(files).scenario.hash, seed=0)
    exercise.next_turn()
    start_s = time.perf_counter()
    estimates = {}
    for response in exercise.estimates():
        elapsed_s = time.perf_counter() - start_s
        estimates.setdefault((response.odds.playouts, response.odds.horizon_turns), elapsed_s)
        if elapsed_s > OBSERVATION_S:
            break
    print(f"{label}, {len(response.options)} options:")
    for (playout_count, turn_count), elapsed_s in estimates.items():
        print(f"  {elapsed_s:.1f} s: playouts={playout_count} horizon_turns={turn_count}")


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    scenarios = {
        "200 fire units and 5,000 raiders": build_raid_files(200, 5_000, MAX_TURNS),
        "500 tanks a side": build_battle_files(500),
    }
    for label, files in scenarios.items():
        with run_stack("--no-console", "--advice-deadline-s", "30") as stack:
            measure_first_odds(stack.client, label, files)


if __name__ == "__main__":
    main()
