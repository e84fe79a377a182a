"""The on-policy learner: actor-critic, A2C, PPO, MAPPO and APPO."""

from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor

from maproom.trainer.learners.distributed import all_reduce_count, all_reduce_sum
from maproom.trainer.learners.learner import (
    Learner,
    compute_explained_variance,
    compute_masked_mean,
    of_actions,
    require_discrete,
)
from maproom.trainer.learners.optimizer import ScheduledOptimizer
from maproom.trainer.learners.rollouts import (
    Rollout,
    RolloutBatch,
    RolloutCollector,
    iterate_minibatches,
)
from maproom.trainer.networks.critics import CentralCritic, CounterfactualCritic
from maproom.trainer.networks.network import GaussianActor, NetworkConfig, PolicyActor
from maproom.trainer.settings import OnPolicySettings
from maproom.trainer.tasks.base import VecEnv


class OnPolicy(Learner):
    """Proximal policy optimization (Schulman et al., 2017, equations 7 and 9). It maximizes

        min(ratio * A, clip(ratio, 1 - clip, 1 + clip) * A) + c_entropy * H - c_value * (V - R)^2

    Each unit has its own action distribution and ratio. In a game, units share the side's return.
    Continuous actions have a Gaussian distribution, whose standard deviation is learned.

    Settings select the variants:
        clip=0: the policy gradient log_prob * A, as in A2C, the synchronous form of A3C (Mnih et
            al., 2016).
        central_critic: MAPPO (Yu et al., 2022).
        counterfactual: a baseline for each unit, as in COMA (Foerster et al., 2018).
        stale: APPO, which corrects samples from older weights by V-trace (Espeholt et al., 2018).
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        settings = config.settings
        assert isinstance(settings, OnPolicySettings)
        # A plugin's loss takes the first result of `judge` for log-probabilities.
        if settings.counterfactual or type(self).loss is not OnPolicy.loss:
            require_discrete(config)
        self._settings = settings
        bounds = config.spec.action_bounds
        self.actor = GaussianActor(config, *bounds) if bounds else PolicyActor(config)
        self.critic = CentralCritic(config) if settings.central_critic else None
        self.baseline = CounterfactualCritic(config) if settings.counterfactual else None
        self.rollouts = RolloutCollector(self.actor, self.critic)
        self._optimizer = ScheduledOptimizer(self, settings, checkpoint_key="_descent")

    def learn(self, envs: Sequence[VecEnv], progress: float) -> None:
        collector = self.rollouts
        rollouts = collector.collect_rollouts(
            envs, collector.select_actions, self._settings.horizon
        )
        self.update_policy(rollouts, progress)

    def update_policy(self, rollouts: Sequence[Rollout], progress: float) -> None:
        """Take a gradient step on each minibatch. Another process may have collected `rollouts`."""
        trajectories = [self._estimate_advantages(rollout) for rollout in rollouts]
        batches = iterate_minibatches(trajectories, self._settings, self._settings.epochs)
        while group := list(islice(batches, self._settings.accumulation)):
            losses = [self.loss(batch, progress) for batch in group]
            self._optimizer.step(torch.stack(losses).mean(), progress)

    def loss(self, batch: RolloutBatch, progress: float) -> Tensor:
        """Return a minibatch's loss; on a cluster, this process's term. Plugins override it."""
        settings = self._settings
        distribution = self.rollouts.distribution
        parameters, values, _ = self.rollouts.judge(batch.seen)
        log_probs = distribution.compute_log_probs(parameters, batch.actions)
        mask = distribution.get_decision_mask(batch.seen) & batch.running
        sample_weights = mask / all_reduce_count(mask)

        if settings.clip:
            ratio = (log_probs - batch.log_probs).exp()
            clipped_ratio = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            surrogate = torch.minimum(ratio * batch.advantages, clipped_ratio * batch.advantages)
            self._record_policy_change(log_probs - batch.log_probs, mask)
        else:
            surrogate = log_probs * batch.advantages
        policy_loss = -(surrogate * sample_weights).sum()

        unit_count = log_probs.shape[1]
        entropy_coef = settings.entropy_weight * (1 - progress) / unit_count
        entropy = (distribution.compute_entropy(parameters) * sample_weights).sum()

        value_loss = _compute_value_loss(values, batch)
        if self.baseline:
            q_values = of_actions(self.baseline(batch.seen, batch.actions), batch.actions)
            value_loss = value_loss + _compute_value_loss(q_values, batch)

        terms = all_reduce_sum(torch.stack([policy_loss, value_loss, entropy]).detach())
        self.metrics.record(policy_loss=terms[0], value_loss=terms[1], entropy=terms[2])
        return policy_loss - entropy_coef * entropy + settings.value_weight * value_loss

    @torch.no_grad()
    def _record_policy_change(self, log_ratio: Tensor, mask: Tensor) -> None:
        """`ratio - 1 - log(ratio)` is an unbiased estimate of KL(old, new), and never negative."""
        ratio_change = log_ratio.expm1()
        self.metrics.record(
            approx_kl=compute_masked_mean(ratio_change - log_ratio, mask),
            clip_fraction=compute_masked_mean(ratio_change.abs() > self._settings.clip, mask),
        )

    def _estimate_advantages(self, rollout: Rollout) -> list[RolloutBatch]:
        settings = self._settings
        importance_weights: list[Tensor] = []
        if settings.stale:
            rollout, importance_weights = self.rollouts.reevaluate_rollout(rollout)
        trajectory = self.rollouts.compute_advantages(
            rollout, settings.discount, settings.gae_lambda, importance_weights
        )
        returns = torch.cat([batch.returns for batch in trajectory])
        values = torch.cat([step.values for step in rollout.steps])
        mask = torch.cat([step.active for step in rollout.steps])
        self.metrics.record(explained_variance=compute_explained_variance(values, returns, mask))
        if self.baseline:
            for batch in trajectory:
                batch.advantages = self._compute_counterfactual_advantages(batch)
        if settings.normalised:
            _normalize_advantages(trajectory)
        if settings.stale:
            for batch, weights in zip(trajectory, importance_weights, strict=True):
                batch.advantages = batch.advantages * weights
        return trajectory

    @torch.no_grad()
    def _compute_counterfactual_advantages(self, batch: RolloutBatch) -> Tensor:
        """Return the return less its expectation if that unit alone resampled its action."""
        assert self.baseline
        all_log_probs, _, _ = self.rollouts.judge(batch.seen)
        q_values: Tensor = self.baseline(batch.seen, batch.actions)
        baselines = (all_log_probs.exp() * q_values).sum(dim=2)
        return (batch.returns - baselines) * batch.running


def _compute_value_loss(values: Tensor, batch: RolloutBatch) -> Tensor:
    squared_errors = (values - batch.returns).square()
    mask = batch.running.expand_as(squared_errors)
    return (squared_errors * mask).sum() / all_reduce_count(mask)


def _normalize_advantages(trajectory: list[RolloutBatch]) -> None:
    """Standardize the advantages in place, by their mean and variance over all processes."""
    advantages = torch.cat([batch.advantages for batch in trajectory])
    mask = torch.cat([batch.running for batch in trajectory]).expand_as(advantages)
    sample_count = all_reduce_count(mask)
    mean = all_reduce_sum((advantages * mask).sum() / sample_count)
    variance = all_reduce_sum(((advantages - mean).square() * mask).sum() / sample_count)
    std = variance.sqrt() + 1e-6
    for batch in trajectory:
        batch.advantages = (batch.advantages - mean) / std
