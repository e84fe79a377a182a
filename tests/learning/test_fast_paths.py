"""What makes training faster does not change its results."""

import threading

import pytest
import torch

from helpers.training import SMALL_SETTINGS, train_without_export
from maproom.trainer.learners.rollouts import concatenate_batches
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.loading import load_task
from maproom.trainer.tasks.scenario_task import ScenarioVecEnv


@pytest.mark.parametrize("scenario", ["skirmish", "air-raid"])
def test_leaving_out_destroyed_units_changes_no_gradient(scenario):
    recipe = Recipe(changes=SMALL_SETTINGS | {"games": 24})
    run = TrainingRun([load_task(scenario, None)], recipe)
    collector = run.learner.rollouts
    rollout = collector.collect_rollout(run.select_envs(0)[0], collector.select_actions, 40)
    batch = concatenate_batches(collector.compute_advantages(rollout, 0.9, 0.9))
    assert 0 < batch.seen["units"][..., 0].mean() < 1
    parameters = list(run.actor.network.parameters())
    packed, dense = (
        torch.autograd.grad(run.learner.train(is_training).loss(batch, 0), parameters)
        for is_training in (True, False)
    )
    torch.testing.assert_close(packed, dense, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(("opponent", "uses_threads"), [("rush", True), ("self", False)])
def test_environment_threads_change_no_weight(opponent, uses_threads, monkeypatch):
    def record_thread(env, actions):
        threads.add(threading.current_thread())
        return step(env, actions)

    threads = set()
    step = ScenarioVecEnv.step
    monkeypatch.setattr(ScenarioVecEnv, "step", record_thread)
    arguments = {"steps": 300, "opponents": opponent, "evaluations": 0, "trial_games": 1}
    actors = [
        train_without_export("tank-duel", env_threads=count, **arguments).model for count in (1, 2)
    ]
    torch.testing.assert_close(*(actor.state_dict() for actor in actors), rtol=0, atol=0)
    assert (len(threads) > 1) == uses_threads
