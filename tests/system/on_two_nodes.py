"""test_cluster.py runs this on the head of a two-node cluster. It prints a report as JSON."""

import json
import os
from contextlib import suppress
from pathlib import Path

import psutil
import ray
import torch

from maproom.games.loading import load_built_in_game
from maproom.trainer.cluster import actors
from maproom.trainer.cluster.connection import ActorCounts, open_cluster_run
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.scenario_task import ScenarioTask

TASKS = [ScenarioTask(load_built_in_game("tank-duel"))]
# Adam, since Muon would magnify the rounding errors that depend on the order of the sums.
SETTINGS = {"games": 32, "minibatch": 128, "horizon": 16, "width": 16, "muon": False, "rate": 1e-3}
RECIPE = Recipe("appo", steps=10**9, changes=SETTINGS)


def copy_weights(run):
    return torch.nn.utils.parameters_to_vector(run.actor.parameters()).detach().clone()


def compare_with_single_learner(run):
    """Update the cluster's two learners and a local one, with equal states and rollouts."""
    single_learner = actors.Learner(TASKS, RECIPE)
    single_learner.join_group(run.get_learner_state(), 0, 1, ("", 0))
    local_run = TrainingRun(TASKS, RECIPE)  # its weights are older, so the samples are stale
    collector = local_run.learner.rollouts
    rollouts = [
        collector.collect_rollout(env, collector.select_actions, 16)
        for env in local_run.select_envs(0)
    ]
    shards = [ray.put([rollout.get_shard(rank, 2) for rollout in rollouts]) for rank in range(2)]
    initial_weights = copy_weights(run)
    run.update_learners(shards, 0.5, seed=7)
    local_run.load_learner_state(single_learner.update_policy(rollouts, 0.5, 7))
    return {
        "update_norm": float((copy_weights(local_run) - initial_weights).norm()),
        "difference_norm": float((copy_weights(local_run) - copy_weights(run)).norm()),
    }


def kill_second_node():
    """Kill the processes in the second node's network namespace, and return their commands."""
    node_namespace = Path(f"/proc/{os.environ['SECOND_NODE']}/ns/net").readlink()
    killed_commands = []
    for process in psutil.process_iter():  # only the test's own, in its PID namespace
        with suppress(psutil.Error, OSError):
            is_on_node = Path(f"/proc/{process.pid}/ns/net").readlink() == node_namespace
            if is_on_node and process.name() != "sleep":  # `sleep` keeps the head's link up
                killed_commands.append(" ".join(process.cmdline()))
                process.kill()
    return killed_commands


log_lines = []
with open_cluster_run("10.77.0.1", ActorCounts(2, 1, 2), TASKS, RECIPE, log_lines.append) as run:
    updates = run.iterate_updates()
    for _ in range(3):
        next(updates)
    report = compare_with_single_learner(run)
    report["killed_commands"] = kill_second_node()
    weights_at_kill = copy_weights(run)
    while not any("lost" in line for line in log_lines):
        next(updates)
    steps_at_recovery = run.progress.steps
    for _ in range(3):
        next(updates)
    report["steps_after_recovery"] = run.progress.steps - steps_at_recovery
    report["weights_changed"] = not weights_at_kill.equal(copy_weights(run))
print(json.dumps(report | {"log_lines": log_lines}))
