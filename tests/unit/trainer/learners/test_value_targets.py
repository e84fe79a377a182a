"""Returns, importance weights and n-step transitions, on a scripted environment."""

import numpy as np
import pytest
import torch

from maproom.trainer.learners.replay import ReplayBuffer
from maproom.trainer.learners.rollouts import RolloutCollector
from maproom.trainer.networks.network import Actor, NetworkOutput
from maproom.trainer.settings import ReplaySettings
from maproom.trainer.tasks.base import StepResult, VecEnv


class CountingEnv(VecEnv):
    """Two games of three steps with reward 1. The first terminates, and the second is truncated."""

    def __init__(self):
        super().__init__(2)
        self.turn = -1
        self._step(None)

    def _step(self, actions):
        self.turn = (self.turn + 1) % 4
        units = np.full((2, 1, 1), self.turn, np.float32)
        self.observation = {"units": units, "action_mask": np.ones((2, 1, 2), bool)}
        self.running = np.full(2, self.turn < 3)
        return StepResult(np.full(2, self.turn > 0, np.float32), ~self.running & [True, False])


class ConstantActor(Actor):
    def __init__(self, value):
        super().__init__()
        self.logits = torch.zeros(2)
        self.value = value

    def forward(self, observations):
        values = torch.full((2, 1), self.value)
        return NetworkOutput(self.logits.expand(2, 1, 2), values, observations["units"])


def select_game_index(env, log_probs):
    actions = torch.tensor([[0], [1]])
    return actions, actions


def test_a_return_bootstraps_after_truncation_but_not_after_termination():
    collector = RolloutCollector(ConstantActor(value=10.0))
    rollout = collector.collect_rollout(CountingEnv(), select_game_index, horizon=6)
    batches = collector.compute_advantages(rollout, gamma=0.5, gae_lambda=1)
    assert batches[1].returns[:, 0].tolist() == [1.5, 1.5 + 10 / 4]


def test_computing_advantages_leaves_the_rollouts_values_unchanged():
    collector = RolloutCollector(ConstantActor(value=10.0))
    rollout = collector.collect_rollout(CountingEnv(), select_game_index, horizon=3)
    collector.compute_advantages(rollout, gamma=0.5, gae_lambda=1)
    assert all((step.values == 10).all() for step in rollout.steps)


@pytest.fixture
def stale_rollout():
    """The actions had probability 1/2 when they were taken, and now have 1/4 and 3/4."""
    actor = ConstantActor(value=0.0)
    collector = RolloutCollector(actor)
    rollout = collector.collect_rollout(CountingEnv(), select_game_index, horizon=2)
    actor.logits = torch.tensor([1.0, 3.0]).log()
    return collector, rollout


def test_importance_weights_are_truncated_at_one(stale_rollout):
    collector, rollout = stale_rollout
    _, weights = collector.reevaluate_rollout(rollout)
    assert weights[0][:, 0].tolist() == pytest.approx([0.5, 1])


def test_importance_weights_scale_the_returns_of_stale_samples(stale_rollout):
    collector, rollout = stale_rollout
    rollout, weights = collector.reevaluate_rollout(rollout)
    first_batch, _ = collector.compute_advantages(rollout, 1, 1, weights)
    assert first_batch.returns[:, 0].tolist() == pytest.approx([0.5 * (1 + 0.5), 2])


@pytest.fixture
def replay_buffer():
    env = CountingEnv()  # the buffer holds only a weak reference, so this fixture yields
    buffer = ReplayBuffer(env, ReplaySettings(steps_ahead=3, discount=0.5), buffer_count=1)
    for _ in range(8):
        buffer.collect_step(np.zeros((2, 1), int))
    yield buffer


def test_a_terminal_observation_is_never_replayed(replay_buffer):
    assert replay_buffer.priorities[:10].tolist() == [1] * 6 + [0, 0, 1, 1]


def test_a_transition_bootstraps_after_truncation_but_not_after_termination(replay_buffer):
    batch = replay_buffer.get_batch(np.array([2, 3]))
    assert batch.rewards[:, 0].tolist() == [1.5, 1.5]
    assert batch.discounts[:, 0].tolist() == [0, 0.25]
    assert batch.next_observations["units"].flatten().tolist() == [3, 3]
