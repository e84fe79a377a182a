"""Discrete observations, `MultiDiscrete` and continuous actions, and endless episodes."""

import json
import sys
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from helpers.cli import run_cli
from helpers.training import SMALL_SETTINGS, train_without_export
from maproom.common.errors import InvalidArgumentError
from maproom.policy.onnx_policy import open_session
from maproom.trainer.api import train_model
from maproom.trainer.run import pipeline


def run_model(model, observation):
    return open_session(model).run(None, {"observations": np.float32([observation])})[0][0]


@pytest.mark.parametrize(
    ("env_id", "steps", "min_return"),
    [("FrozenLake-v1", 40_000, 0.5), ("Blackjack-v1", 10_000, -0.2)],
)
def test_q_learning_learns_a_task_with_discrete_observations(env_id, steps, min_return):
    """A random policy's returns are 0.01 and -0.39."""
    result = train_without_export(
        f"gymnasium:{env_id}",
        {"games": 32},
        algorithm="q-learning",
        steps=steps,
        evaluations=0,
        trial_games=200,
    )
    assert result.trials[0]["mean_return"] > min_return


class RepeatEnv(gymnasium.Env):
    """Pays the fraction of dimensions in which the action repeats the observation."""

    observation_space = action_space = spaces.MultiDiscrete([2, 5, 3], start=[0, -2, 10])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.np_random.integers(self.action_space.nvec) + self.action_space.start
        return self.target, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.target, np.mean(action == self.target), True, False, {}


@pytest.mark.parametrize(("algorithm", "steps"), [("ppo", 4_000), ("dqn", 2_000)])
def test_multi_discrete_actions_are_learned(algorithm, steps):
    settings = {"games": 16, "minibatch": 64, "reward_scale": 1}
    result = train_without_export(
        RepeatEnv, settings, algorithm=algorithm, steps=steps, evaluations=0, trial_games=50
    )
    assert result.trials[0]["mean_return"] > 0.95


def test_an_exported_table_concatenates_the_scores_of_the_dimensions():
    settings = {"games": 16, "discount": 0}
    result = train_model(
        RepeatEnv, algorithm="q-learning", steps=5_000, settings=settings, trial_games=1
    )
    scores = run_model(result.model, spaces.flatten(RepeatEnv.action_space, np.array([1, 1, 10])))
    assert [part.argmax() for part in np.split(scores, [2, 7])] == [1, 3, 0]
    assert scores.shape == (2 + 5 + 3,)


def test_a_multi_discrete_mask_is_obeyed():
    class MaskedRepeatEnv(RepeatEnv):
        def reset(self, *, seed=None, options=None):
            target, _ = super().reset(seed=seed)
            flags = spaces.flatten(self.action_space, target).astype(np.int8)
            return target, {"action_mask": tuple(np.split(flags, [2, 7]))}

    assert train_without_export(MaskedRepeatEnv, steps=50).progress.mean_return == 1


def test_pettingzoo_agents_learn_multi_binary_actions_from_their_own_rewards(monkeypatch):
    class ParallelRepeatEnv:
        possible_agents = ("first", "second")
        observation_space = action_space = staticmethod(lambda agent: spaces.MultiBinary(2))

        def reset(self, seed=None):
            self.agents = list(self.possible_agents)
            self.targets = {"first": np.int8([0, 1]), "second": np.int8([1, 0])}
            return self.targets, {}

        def step(self, actions):
            self.agents = []
            rewards = {agent: np.mean(actions[agent] == self.targets[agent]) for agent in actions}
            return {}, rewards, dict.fromkeys(actions, True), {}, {}

    monkeypatch.setitem(sys.modules, "repeat", SimpleNamespace(parallel_env=ParallelRepeatEnv))
    settings = {"games": 8, "minibatch": 32, "reward_scale": 1}
    result = train_without_export("pettingzoo:repeat", settings, algorithm="dqn", steps=400)
    assert result.trials[0]["mean_return"] == result.trials[0]["return_against_random"] == 1


class TrackingEnv(gymnasium.Env):
    """The best action is 10 plus the observation, the upper bound, and the only value."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(np.float32([8, -1, 3]), np.float32([12, 1, 3]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.offset = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.offset, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.offset, float(action[1] - abs(action[0] - 10 - self.offset[0])), True, False, {}


def test_ppo_learns_continuous_actions_and_exports_them_within_their_bounds():
    settings = {"games": 32, "minibatch": 128, "reward_scale": 1}
    result = train_model(TrackingEnv, steps=8_000, settings=settings, trial_games=9)
    for offset in (-0.7, 0.7):
        action = run_model(result.model, [offset])
        assert action[0] == pytest.approx(10 + offset, abs=0.25)
        assert action[1:].tolist() == [1, 3]


def test_an_unbounded_action_space_is_rejected():
    class UnboundedEnv(TrackingEnv):
        action_space = spaces.Box(-np.inf, np.inf, (1,))

    with pytest.raises(InvalidArgumentError, match="or bounded Box actions"):
        train_model(UnboundedEnv)


def test_a_trial_without_a_time_limit_shows_progress_and_reports_truncation(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "export_onnx", lambda *_: b"model")
    monkeypatch.setattr(pipeline, "_REPORT_INTERVAL_S", 0)
    monkeypatch.setattr("maproom.cli.train._PROGRESS_INTERVAL_S", 0)
    options = "--steps 1 --set games=2 --trial-games 3 --trial-steps 10 --evaluations 0 --json"
    result = run_cli(
        "train", "gymnasium:CliffWalking-v1", *options.split(), "--out", tmp_path / "m.onnx"
    )
    assert "measuring: 50% of the closing games" in result.stderr
    assert "3 of the trial's 3 episodes had not ended after 10 steps" in result.stderr
    assert json.loads(result.stdout)["trials"][0]["truncated_games"] == 3


def test_an_environments_own_time_limit_is_not_reported_as_a_truncation():
    result = train_without_export("gymnasium:MountainCar-v0", SMALL_SETTINGS, steps=1)
    assert result.trials == [{"task": "gymnasium:MountainCar-v0", "games": 3, "mean_return": -200}]
