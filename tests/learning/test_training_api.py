"""Callbacks, reward functions and devices."""

import numpy as np
import pytest
import torch

from helpers.cli import run_cli_error
from helpers.training import RecordingCallback, train_without_export
from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.trainer.api import Callback, train_model
from maproom.trainer.run.devices import select_device
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.loading import load_task

CART_POLE = "gymnasium:CartPole-v1"


def test_a_callback_gets_a_copy_of_each_updates_progress():
    callback = RecordingCallback()
    result = train_without_export(CART_POLE, steps=500, callbacks=[callback])
    step_counts = [progress.steps for progress in callback.updates]
    assert len(step_counts) > 2
    assert step_counts == sorted(set(step_counts))
    assert step_counts[-1] == result.progress.steps


def test_a_callback_ends_training_by_returning_false():
    class StopAtFirstEvaluation(Callback):
        def on_evaluation(self, progress):
            return np.False_

        def on_end(self, result):
            self.result = result

    callback = StopAtFirstEvaluation()
    result = train_without_export(CART_POLE, steps=2_000, evaluations=4, callbacks=[callback])
    assert 500 <= result.progress.steps < 700
    assert callback.result is result


def test_a_reward_function_decides_what_is_learned_but_not_the_reported_return():
    def reward_pushing_left(transition):
        return transition.actions == 0

    settings = {"games": 32, "minibatch": 64, "width": 16, "reward_scale": 1, "discount": 0}
    result = train_without_export(
        CART_POLE, settings, steps=3_000, keep="last", reward_function=reward_pushing_left
    )
    assert 8 <= result.trials[0]["mean_return"] <= 11  # of pushing one way
    assert result.progress.metrics["entropy"] < 0.1


@pytest.mark.parametrize(
    "task", ["air-raid", CART_POLE, "pettingzoo:mpe2.simple_spread_v4", "openspiel:kuhn_poker"]
)
def test_a_custom_reward_replaces_the_tasks_own_except_at_a_reset(task):
    def collect_steps(reward_function):
        recipe = Recipe(changes={"games": 2, "first_caution": 1})
        run = TrainingRun([load_task(task, None)], recipe, reward_function=reward_function)
        env = run.select_envs(0)[0]
        actions = np.zeros(env.observation["action_mask"].shape[:2], int)
        return [(env.active, env.step(actions).to_columns().rewards) for _ in range(52)]

    own_steps = collect_steps(None)
    custom_steps = collect_steps(lambda transition: 2 * transition.rewards)
    assert any(rewards.any() for _, rewards in own_steps)
    for (_, own_rewards), (_, custom_rewards) in zip(own_steps, custom_steps, strict=True):
        np.testing.assert_allclose(custom_rewards, 2 * own_rewards)
    constant_steps = collect_steps(lambda transition: np.ones_like(transition.rewards))
    assert not all(active.all() for active, _ in constant_steps)
    assert all(((rewards != 0) == active).all() for active, rewards in constant_steps)


def test_a_scenarios_transition_explains_its_own_reward():
    def check_transition(transition):
        info = transition.info
        gains.extend(info["score_gain"][info["won"]])
        assert (transition.rewards[info["won"]] > 0.5).all()
        assert (transition.terminated >= info["won"] | info["lost"]).all()
        return transition.rewards

    gains = []
    train_without_export(
        "tank-duel",
        {"games": 64},
        begin_with="model",
        steps=2_000,
        opponents="random",
        evaluations=0,
        reward_function=check_transition,
    )
    assert max(gains) > 0


def overwrite_observation(transition):
    transition.observation[:] = 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda transition: 1.0, r"shape=\(8,\), not dtype=float64 and shape=\(\)"),
        (lambda transition: transition.rewards * np.inf, "returned NaN or infinity"),
        (overwrite_observation, r"read-only \(.*test_training_api.py, line \d+"),
        ("python:rewards:mine", "is not callable"),
    ],
)
def test_a_faulty_reward_function_is_reported(function, message):
    with pytest.raises(InvalidArgumentError, match=message):
        train_without_export(CART_POLE, reward_function=function)


def test_the_command_imports_its_reward_function(tmp_path, monkeypatch):
    (tmp_path / "failing_reward.py").write_text("def compute(transition):\n    return 1 / 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    options = "--reward", "python:failing_reward:compute", "--out", tmp_path / "m.onnx"
    assert "compute raised ZeroDivisionError" in run_cli_error("train", CART_POLE, *options)


def test_a_checkpoint_does_not_resume_under_another_reward(tmp_path):
    train_without_export(CART_POLE, steps=1, run_directory=tmp_path)
    with pytest.raises(FailedPreconditionError, match="other settings"):
        train_without_export(
            CART_POLE, steps=1, run_directory=tmp_path, reward_function=overwrite_observation
        )


@pytest.mark.parametrize(
    ("device", "message"),
    [("gpu", "device must be cpu, cuda"), ("cuda:99", "'cuda:99' is not available")],
)
def test_an_unusable_device_is_rejected(device, message, tmp_path):
    options = "--device", device, "--out", tmp_path / "m.onnx"
    assert message in run_cli_error("train", CART_POLE, *options)


@pytest.mark.parametrize(
    ("name", "gpu_count", "is_game", "network", "width", "expected_device"),
    [
        ("auto", 1, True, "cnn", 64, "cuda"),
        ("auto", 1, True, "mlp", 256, "cuda"),
        ("auto", 1, True, "lstm", 128, "cpu"),
        ("auto", 1, False, "mlp", 256, "cpu"),
        ("auto", 0, True, "cnn", 64, "cpu"),
        ("cpu", 1, True, "cnn", 64, "cpu"),
    ],
)
def test_a_gpu_is_the_default_only_for_a_games_large_networks(
    name, gpu_count, is_game, network, width, expected_device, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu_count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpu_count)
    assert select_device(name, is_game, network, width).type == expected_device


def test_an_unusable_output_path_is_rejected_before_training(tmp_path):
    with pytest.raises(InvalidArgumentError, match="not a file in a writable directory"):
        train_model(CART_POLE, tmp_path / "missing" / "m.onnx")
