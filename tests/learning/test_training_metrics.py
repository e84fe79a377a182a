"""The losses and diagnostics that a run reports."""

import math

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers.cli import run_cli
from helpers.training import SMALL_SETTINGS, RecordingCallback, train_without_export
from maproom.common.errors import InvalidArgumentError
from maproom.trainer.learners.learner import compute_explained_variance
from maproom.trainer.learners.rollouts import concatenate_batches
from maproom.trainer.run import pipeline
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.loading import load_task

CART_POLE = "gymnasium:CartPole-v1"
ACTOR_CRITIC_METRICS = "policy_loss value_loss entropy explained_variance gradient_norm"


def create_run(task=CART_POLE, algorithm="ppo", **changes):
    recipe = Recipe(algorithm, steps=300, changes=SMALL_SETTINGS | changes)
    return TrainingRun([load_task(task, None)], recipe)


@pytest.mark.parametrize(
    ("task", "algorithm", "names"),
    [
        (CART_POLE, "ppo", f"{ACTOR_CRITIC_METRICS} approx_kl clip_fraction"),
        (CART_POLE, "a2c", ACTOR_CRITIC_METRICS),
        (CART_POLE, "rainbow", "loss gradient_norm explained_variance mean_q_value epsilon"),
        (CART_POLE, "q-learning", "loss explained_variance mean_q_value epsilon"),
        (CART_POLE, "ddpg", "actor_loss critic_loss critic_gradient_norm explained_variance"),
        ("openspiel:kuhn_poker", "nfsp", "loss average_policy_loss average_policy_gradient_norm"),
    ],
)
def test_each_learner_reports_the_metrics_that_apply_to_it(task, algorithm, names):
    *_, progress = create_run(task, algorithm).iterate_updates()
    assert {*names.split(), "steps_per_second"} <= set(progress.metrics)


def test_the_metrics_of_cloning_give_way_to_those_of_the_algorithm():
    run = create_run("tank-duel", "maddpg-d2")
    names = {progress.phase: set(progress.metrics) for progress in run.iterate_updates()}
    assert "policy_loss" in names["cloning"] - names["maddpg-d2"]
    assert "critic_loss" in names["maddpg-d2"] - names["cloning"]


@pytest.mark.parametrize(("ratio", "clip_fraction"), [(1.1, 0), (2, 1)])
def test_ppos_metrics_equal_their_definitions(ratio, clip_fraction):
    run = create_run()
    torch.nn.init.zeros_(run.actor.network.head.out.weight)
    torch.nn.init.zeros_(run.actor.network.head.out.bias)
    collector = run.learner.rollouts
    rollout = collector.collect_rollout(run.select_envs(0)[0], collector.select_actions, 30)
    batch = concatenate_batches(collector.compute_advantages(rollout, 0.9, 0.9))
    assert not batch.running.all()
    batch.log_probs -= math.log(ratio) * batch.running
    run.learner.loss(batch, 0)
    metrics = run.learner.pop_metrics()
    assert metrics["entropy"] == pytest.approx(math.log(2))
    assert metrics["approx_kl"] == pytest.approx(ratio - 1 - math.log(ratio), rel=1e-3)
    assert metrics["clip_fraction"] == clip_fraction


@pytest.mark.parametrize(
    ("predictions", "targets", "expected"),
    [([5, 7, 0], [1, 3, 99], 1), ([0, 0, 0], [1, 3, 99], 0), ([1, 2, 0], [3, 3, 99], 0)],
)
def test_explained_variance_ignores_masked_samples(predictions, targets, expected):
    tensors = torch.tensor([predictions, targets], dtype=torch.float32)
    assert compute_explained_variance(*tensors, torch.tensor([True, True, False])) == expected


def test_a_run_that_diverges_ends_with_an_error():
    run = create_run()
    run.actor.network.value_out[2].bias.data.fill_(3e38)
    with pytest.raises(InvalidArgumentError, match="diverged after 0 steps"):
        next(run.iterate_updates())


def test_tensorboard_gets_the_metrics_and_every_evaluation(tmp_path):
    callback = RecordingCallback()
    result = train_without_export(
        CART_POLE, steps=600, evaluations=2, callbacks=[callback], run_directory=tmp_path
    )
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    for name, value in result.progress.metrics.items():
        assert events.Scalars(f"train/{name}")[-1].value == value
    logged = [(event.step, event.value) for event in events.Scalars("eval/mean_return")]
    assert logged == [(score.steps, score.score) for score in callback.evaluations]
    assert len(logged) == 2


def test_the_terminal_gets_the_metrics_and_the_evaluations(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "export_onnx", lambda *_: b"model")
    options = "--steps", 100, "--set", "games=4", "--trial-games", 6, "--out", tmp_path / "m.onnx"
    output = run_cli("train", CART_POLE, *options).stderr
    assert " clip_fraction=" in output
    assert "evaluation on 2 games: mean return" in output
