"""Imitation of the expert or of a person, as pre-training for any policy."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from maproom.common.errors import InvalidArgumentError
from maproom.policy.inputs import EXPERT_INPUT, EncodedView
from maproom.trainer.learners.learner import (
    compute_explained_variance,
    compute_masked_mean,
    of_actions,
)
from maproom.trainer.learners.optimizer import ScheduledOptimizer
from maproom.trainer.learners.rollouts import (
    BehaviorPolicy,
    PolicyEvaluation,
    RolloutBatch,
    RolloutCollector,
    concatenate_observations,
    iterate_minibatches,
)
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.networks.network import Actor, PolicyActor, as_tensors, create_initial_memory
from maproom.trainer.networks.unit_rows import get_decision_mask
from maproom.trainer.run.demonstrations import Demonstration
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.base import VecEnv

_HORIZON = 16
_EPOCHS = 2
_GAE_LAMBDA = 0.9
_DEMONSTRATION_BATCH_SIZE = 128


class _UnaidedCollector(RolloutCollector):
    """Hides the expert's choice from a residual policy, which would otherwise copy its label."""

    def judge(self, observations: TensorDict) -> PolicyEvaluation:
        return super().judge(observations | {EXPERT_INPUT: observations[EXPERT_INPUT] * 0})


class DAggerLearner:
    """Imitates the expert on the states that the policy reaches (DAgger; Ross et al., 2011).

        loss = -log_prob(expert's action) + (V - R)^2 / 2

    The expert controls a fraction beta of the games, which falls from 1 to 0 by half of the
    cloning budget, so the policy learns to recover from its own errors. No dataset is aggregated:
    each rollout is used for one update. The value loss prepares the critic for a policy gradient.
    """

    def __init__(self, actor: Actor, settings: Settings) -> None:
        if not isinstance(actor, PolicyActor):
            raise InvalidArgumentError(
                "only a policy can clone the expert; set clone_share to 0, or try pk-dqn"
            )
        self._actor = actor
        self._settings = settings
        self._collector = (_UnaidedCollector if settings.residual else RolloutCollector)(actor)
        self.optimizer = ScheduledOptimizer(
            actor, settings, settings.clone_rate, checkpoint_key="cloning"
        )

    def learn(self, envs: Sequence[VecEnv], progress: float) -> None:
        """Collect rollouts and update the actor. `progress` is a fraction of the cloning budget."""
        beta = max(1 - 2 * progress, 0)
        trajectories = self._collect_trajectories(envs, partial(_select_mixed_actions, beta))
        for batch in iterate_minibatches(trajectories, self._settings, _EPOCHS):
            log_probs, values, _ = self._collector.judge(batch.seen)
            policy_loss = _compute_cross_entropy(log_probs, batch.seen, batch.actions)
            self._update_actor(policy_loss, values, batch, progress)

    def _update_actor(
        self, policy_loss: Tensor, values: Tensor, batch: RolloutBatch, progress: float
    ) -> None:
        value_loss = compute_masked_mean((values - batch.returns).square(), batch.running) / 2
        self.optimizer.step(policy_loss + value_loss, progress)
        self.optimizer.metrics.record(
            policy_loss=policy_loss,
            value_loss=value_loss,
            explained_variance=compute_explained_variance(values, batch.returns, batch.running),
        )

    def _collect_trajectories(
        self, envs: Sequence[VecEnv], select_actions: BehaviorPolicy
    ) -> list[list[RolloutBatch]]:
        return [
            self._collector.compute_advantages(rollout, self._settings.discount, _GAE_LAMBDA)
            for rollout in self._collector.collect_rollouts(envs, select_actions, _HORIZON)
        ]


class _LabeledSample(NamedTuple):
    observations: TensorDict
    actions: Tensor


class DemonstrationLearner(DAggerLearner):
    """Behavior cloning of people's recorded turns. Its own rollouts train only the values."""

    def __init__(
        self, actor: Actor, settings: Settings, demonstration_groups: list[list[Demonstration]]
    ) -> None:
        super().__init__(actor, settings)
        self._collector = RolloutCollector(actor)  # a person's verdict is not among the inputs
        self._sample_groups = [
            [_encode_demonstration(actor, demonstration) for demonstration in group]
            for group in demonstration_groups
        ]

    def learn(self, envs: Sequence[VecEnv], progress: float) -> None:
        trajectories = self._collect_trajectories(envs, self._collector.select_actions)
        for batch in iterate_minibatches(trajectories, self._settings, _EPOCHS):
            observations, actions = self._sample_demonstrations()
            log_probs, _, _ = self._collector.judge(observations)
            policy_loss = _compute_cross_entropy(log_probs, observations, actions)
            _, values, _ = self._collector.judge(batch.seen)
            self._update_actor(policy_loss, values, batch, progress)

    def _sample_demonstrations(self) -> _LabeledSample:
        group = self._sample_groups[int(torch.randint(len(self._sample_groups), ()))]
        indices = torch.randperm(len(group))[:_DEMONSTRATION_BATCH_SIZE].tolist()
        samples = [group[index] for index in indices]
        observations = concatenate_observations([sample.observations for sample in samples])
        if self._actor.memory_size:  # the turns are not consecutive, so each has an empty memory
            observations["memory"] = create_initial_memory(self._actor, observations)
        return _LabeledSample(observations, torch.cat([sample.actions for sample in samples]))


def _encode_demonstration(actor: Actor, demonstration: Demonstration) -> _LabeledSample:
    game, view, actions = demonstration
    encoded = EncodedView(game, view, game.encode(view), actor.inputs)
    return _LabeledSample(as_tensors(encoded.tensors), torch.as_tensor(actions))


def _compute_cross_entropy(log_probs: Tensor, observations: TensorDict, labels: Tensor) -> Tensor:
    is_legal = of_actions(observations["action_mask"], labels)
    mask = is_legal & get_decision_mask(observations)
    return compute_masked_mean(-of_actions(log_probs, labels), mask)


def _select_mixed_actions(beta: float, env: VecEnv, log_probs: Tensor) -> tuple[Tensor, Tensor]:
    """The expert acts in a fraction `beta` of the games, and labels all of them."""
    expert_actions = torch.as_tensor(env.compute_expert_actions())
    action_mask = torch.as_tensor(env.observation["action_mask"])
    legal_expert_actions = expert_actions * of_actions(action_mask, expert_actions)  # or action 0
    actions = log_probs.max(dim=2).indices
    expert_game_count = round(beta * len(actions))
    actions[:expert_game_count] = legal_expert_actions[:expert_game_count]
    return actions, expert_actions
