"""Measures each actor type's steps per core-second, and the traffic between two nodes.

    HEAD_CORES=3 NODE_CORES=1 unshare -Urnp --fork --kill-child --mount-proc \\
        tests/system/two_nodes.sh python benchmarks/cluster.py
"""

import argparse
import time
from collections import Counter

import psutil

from maproom.games.loading import load_built_in_game
from maproom.trainer.cluster.connection import ActorCounts, open_cluster_run
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.scenario_task import ScenarioTask

# two_nodes.sh creates both, inside its network namespace.
HEAD_ADDRESS = "10.77.0.1"
HEAD_INTERFACE = "v0"
ACTOR_TYPES = ("Sampler", "Predictor", "Learner")
STEP_BUDGET = 10**9  # never reached
WARM_UP_S = 3
SINGLE_PROCESS_DURATION_S = 10
CLUSTER_DURATION_S = 30
FLOAT32_BYTES = 4


def get_cpu_seconds_by_actor_type():
    cpu_seconds = Counter()
    for process in psutil.process_iter(["cmdline", "cpu_times"]):
        title = " ".join(process.info["cmdline"])  # Ray sets it to ray::CLASS
        actor_type = next((name for name in ACTOR_TYPES if f"::{name}" in title), "other processes")
        cpu_times = process.info["cpu_times"]
        cpu_seconds[actor_type] += cpu_times.user + cpu_times.system
    return cpu_seconds


def get_transferred_bytes():
    counters = psutil.net_io_counters(pernic=True)[HEAD_INTERFACE]
    return counters.bytes_sent + counters.bytes_recv


def run_updates(run, duration_s):
    """Train for `duration_s` and at least one update. Return the step and update counts."""
    initial_step_count = run.progress.steps
    start_s = time.monotonic()
    for update_count, progress in enumerate(run.iterate_updates(), 1):
        if time.monotonic() - start_s > duration_s:
            return progress.steps - initial_step_count, update_count
    raise AssertionError(f"STEP_BUDGET={STEP_BUDGET} was spent within duration_s={duration_s}")


def print_payload_sizes(run):
    env = run.select_envs(0)[0]
    collector = run.learner.rollouts
    steps = collector.collect_rollout(env, collector.select_actions, horizon=40).steps
    sample_count = sum(len(step.active) for step in steps)
    observation_bytes = sum(
        tensor.nbytes for step in steps for tensor in step.observations.values()
    )
    score_bytes = sum(FLOAT32_BYTES * step.observations["action_mask"].numel() for step in steps)
    weight_bytes = sum(parameter.nbytes for parameter in run.learner.parameters())
    print(
        f"per step: {observation_bytes / sample_count:,.0f} bytes of observations, "
        f"{score_bytes / sample_count:,.0f} of scores; weights: {weight_bytes:,} bytes"
    )


def measure_single_process(tasks):
    run = TrainingRun(tasks, Recipe(steps=STEP_BUDGET))
    run_updates(run, WARM_UP_S)
    start_cpu_s = time.process_time()
    step_count, _ = run_updates(run, SINGLE_PROCESS_DURATION_S)
    cpu_s = time.process_time() - start_cpu_s
    print(f"one process: {step_count / cpu_s:,.0f} steps per core-second")
    print_payload_sizes(run)


def measure_cluster(tasks):
    actor_counts = ActorCounts(samplers=1, predictors=1, learners=2)
    recipe = Recipe("appo", steps=STEP_BUDGET)
    with open_cluster_run(HEAD_ADDRESS, actor_counts, tasks, recipe, print) as run:
        run_updates(run, 0)  # the first update waits for the actors to start
        run_updates(run, WARM_UP_S)
        initial_cpu_seconds = get_cpu_seconds_by_actor_type()
        initial_bytes = get_transferred_bytes()
        step_count, update_count = run_updates(run, CLUSTER_DURATION_S)
        print(
            f"cluster: {step_count / CLUSTER_DURATION_S:,.0f} steps/s, "
            f"{step_count // update_count:,} steps per update"
        )
        for actor_type, cpu_s in (get_cpu_seconds_by_actor_type() - initial_cpu_seconds).items():
            print(f"{actor_type}: {step_count / cpu_s:,.0f} steps per core-second")
        transferred_bytes = get_transferred_bytes() - initial_bytes
        print(f"between the nodes: {transferred_bytes / step_count:,.0f} bytes per step")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", default="skirmish")
    tasks = [ScenarioTask(load_built_in_game(parser.parse_args().scenario))]
    measure_single_process(tasks)
    measure_cluster(tasks)


if __name__ == "__main__":
    main()
