"""Measures PPO's steps per second of CPU time, and what it has learned after those steps.

    python benchmarks/training_speed.py skirmish --steps 300000
    python benchmarks/training_speed.py skirmish --release DIRECTORY
    python benchmarks/training_speed.py skirmish --env-threads 2 --set threads=2

The opponent is `baseline`. `--release` names a checkout of release 0.4.0 with its own `.venv`. It
then trains with the same seeds against the same player, its `expert`, in alternating runs.
"""

import argparse
import json
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

WARM_UP_UPDATE_COUNT = 2  # they load the kernels and torch's lazy imports


def start_updates(arguments, seed):
    """Return the iterator over a run's updates, in whichever release this interpreter has."""
    from maproom.games.loading import load_game

    fields = {
        "algorithm": arguments.algo,
        "seed": seed,
        "steps": arguments.steps,
        "network": arguments.network,
        "changes": dict(entry.split("=") for entry in arguments.set),
    }
    if find_spec("maproom.trainer.running"):
        from maproom.trainer.game_tasks import GameTask
        from maproom.trainer.recipe import Recipe
        from maproom.trainer.running import Run

        return Run([GameTask(load_game(arguments.scenario))], Recipe(**fields)).updates()

    from maproom.trainer.run.recipe import Recipe
    from maproom.trainer.run.training_run import TrainingRun
    from maproom.trainer.tasks.scenario_task import ScenarioTask

    task = ScenarioTask(load_game(arguments.scenario), uses_baseline=True)
    recipe = Recipe(**fields, device=arguments.device, env_threads=arguments.env_threads)
    return TrainingRun([task], recipe).iterate_updates()


def measure_run(arguments, seed):
    updates = start_updates(arguments, seed)
    for _ in range(WARM_UP_UPDATE_COUNT):
        first_step = next(updates).steps
    start_cpu_s = time.process_time()
    start_wall_s = time.perf_counter()
    *_, progress = updates
    step_count = progress.steps - first_step
    return {
        "steps_per_cpu_s": step_count / (time.process_time() - start_cpu_s),
        "steps_per_wall_s": step_count / (time.perf_counter() - start_wall_s),
        "win_rate": progress.win_rate,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", help="a built-in name, or a file")
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--network", default="")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--env-threads", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--child-seed", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child_seed is not None:
        print(json.dumps(measure_run(arguments, arguments.child_seed)))
        return

    interpreters = {"current": sys.executable}
    if arguments.release:
        interpreters["0.4.0"] = arguments.release / ".venv" / "bin" / "python"
    speeds = {name: [] for name in interpreters}
    for seed in range(arguments.seeds):
        for name, interpreter in interpreters.items():
            command = [interpreter, *sys.argv, "--child-seed", str(seed)]
            result = json.loads(subprocess.check_output(command))
            speeds[name].append(result["steps_per_cpu_s"])
            print(
                f"{name}, seed {seed}: {result['steps_per_cpu_s']:,.0f} steps a core-second, "
                f"{result['steps_per_wall_s']:,.0f} a second, and wins {result['win_rate']:.1%} "
                "of the last 1,000 training games",
                flush=True,
            )
    if arguments.release:
        print(f"{fmean(speeds['current']) / fmean(speeds['0.4.0']):.2f} times release 0.4.0")


if __name__ == "__main__":
    main()
