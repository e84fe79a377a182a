"""Trains with an algorithm's defaults on several seeds, and counts those that reach a target.

    python benchmarks/dependability.py tank-duel --target 0.8 --minutes 2
    python benchmarks/dependability.py gymnasium:CartPole-v1 --target 475 --steps 60000 --algo dqn

A scenario is played against `baseline`. The score is the last actor's, on held-out games. Training
uses one thread. Minutes are wall time, so give `--steps` on a machine that is not idle.
"""

import argparse
import time
from contextlib import ExitStack

from maproom.games.loading import load_game
from maproom.trainer.run.actor_player import GreedyPolicy
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.loading import load_task
from maproom.trainer.tasks.scenario_task import ScenarioTask


def measure_score(task, recipe, game_count):
    run = TrainingRun([task], recipe)
    start_cpu_s = time.process_time()
    *_, progress = run.iterate_updates()
    cpu_s = time.process_time() - start_cpu_s
    score = task.run_trial(GreedyPolicy(run.actor, run.spec), game_count, run.actor.inputs).mean()
    print(f"seed {recipe.seed}: {score:.3f}, {progress.steps:,} steps, {cpu_s:.0f} s", flush=True)
    return score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", help="a scenario, or gymnasium:ID")
    parser.add_argument("--target", type=float, required=True, help="a win rate or a mean return")
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100, help="lower ones chose the defaults")
    parser.add_argument("--games", type=int, default=1_000)
    arguments = parser.parse_args()
    if arguments.task.startswith("gymnasium:"):
        task = load_task(arguments.task, ExitStack())
    else:
        task = ScenarioTask(load_game(arguments.task), uses_baseline=True)
    success_count = 0
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
        recipe = Recipe(arguments.algo, seed, arguments.minutes, arguments.steps)
        success_count += measure_score(task, recipe, arguments.games) >= arguments.target
    print(f"{success_count} of {arguments.seeds} seeds reached {arguments.target:g}")


if __name__ == "__main__":
    main()
