"""DDPG, MADDPG and MADDPG-D2."""

import copy
import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from maproom.kernels.jit import Array
from maproom.trainer.learners.learner import (
    Learner,
    compute_masked_mean,
    require_feedforward,
)
from maproom.trainer.learners.optimizer import ScheduledOptimizer, polyak_update
from maproom.trainer.learners.replay import ReplayBuffer, ReplayBuffers, TransitionBatch
from maproom.trainer.networks.critics import mix_with_other_agents
from maproom.trainer.networks.layers import TensorDict, create_mlp
from maproom.trainer.networks.network import (
    Actor,
    Network,
    NetworkConfig,
    NetworkOutput,
    PolicyActor,
    as_tensors,
    mask_logits,
    select_greedy_actions,
)
from maproom.trainer.networks.unit_rows import get_decision_mask
from maproom.trainer.settings import DDPGSettings
from maproom.trainer.tasks.base import VecEnv

_ACTION_EMBEDDING_SIZE = 8
_LOGIT_NOISE_SCALE = 2.0
_OU_THETA = 0.15  # the mean reversion of the Ornstein-Uhlenbeck process, per step
# MADDPG-D2's two replay pools are marked by these values in one buffer's priorities.
_HIGH_ERROR_POOL = 2.0
_LOW_ERROR_POOL = 1.0
_MEAN_ERROR_UPDATE_RATE = 0.01
_ENV_STEPS_PER_CALL = 4


class ContinuousActor(Actor):
    """A deterministic policy. Its scores are the action itself, from `low` to `high`."""

    middle: Tensor  # the center of the action range
    reach: Tensor  # half its width

    def __init__(self, config: NetworkConfig, low: Array, high: Array) -> None:
        super().__init__()
        self.network = Network(config)
        self.inputs = self.network.inputs
        self.memory_size = self.network.trunk.memory_size
        low = low.astype(np.float64)  # the sum of two bounds may overflow their own dtype
        self.register_buffer("middle", torch.as_tensor((high + low) / 2, dtype=torch.float32))
        self.register_buffer("reach", torch.as_tensor((high - low) / 2, dtype=torch.float32))

    def forward(self, observations: TensorDict) -> NetworkOutput:
        output: NetworkOutput = self.network(observations)
        return output._replace(scores=self.middle + self.reach * output.scores[..., 0].tanh())


class QCritic(nn.Module):
    """Values each unit's action. A central critic sees all units, and has a value per reward."""

    def __init__(self, config: NetworkConfig, is_central: bool) -> None:
        super().__init__()
        width = config.settings.width
        self._is_central = is_central
        self._has_agent_rewards = config.spec.has_agent_rewards
        self.network = Network(config, _ACTION_EMBEDDING_SIZE)
        self.choosing = nn.Sequential(nn.Linear(width + _ACTION_EMBEDDING_SIZE, width), nn.ReLU())
        self.out = create_mlp(width, width, 1)

    def forward(
        self, features: NetworkOutput, encoded_actions: Tensor, detach_others: bool = False
    ) -> Tensor:
        """Return Q-values as (samples, units), or (samples, 1) for a central team critic.

        Args:
            features: The output of `self.network`, whose scores are action embeddings.
            encoded_actions: Action probabilities, or a continuous action scaled from -1 to 1.
            detach_others: Give an agent's own value a gradient only for that agent's action.
        """
        action_embeddings = (encoded_actions[:, :, None] @ features.scores)[:, :, 0]
        hidden = self.choosing(torch.cat([features.units, action_embeddings], dim=2))
        if self._is_central and self._has_agent_rewards:
            hidden = mix_with_other_agents(hidden, hidden.detach() if detach_others else hidden)
        elif self._is_central:
            hidden = hidden.mean(dim=1, keepdim=True)
        q_values: Tensor = self.out(hidden)
        return q_values[..., 0]


class DDPGLearner(Learner):
    """Deep deterministic policy gradient (Lillicrap et al., 2016):

        critic_loss = (Q(s, a) - (r + gamma * Q_target(s', actor_target(s'))))^2
        actor_loss = -Q(s, actor(s))

    For discrete actions the critic's gradient flows through a softmax of the actor's logits.
    Exploration noise is added to the logits, and the highest is played.

    Settings select the variants:
        central_critic: MADDPG (Lowe et al., 2017).
        two_pools: MADDPG-D2 (Li, Wang and Fu, 2024, section 3.2.1), which samples transitions
            whose squared TD error (equation 13) is above its mean from a pool of their own. The
            paper averages all errors, and `mean_error` is a moving average.
    """

    mean_error: Tensor  # the running mean of the squared TD error

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        settings = config.settings
        assert isinstance(settings, DDPGSettings)
        self._settings = settings
        bounds = config.spec.action_bounds
        self.actor = ContinuousActor(config, *bounds) if bounds else PolicyActor(config)
        require_feedforward(self.actor)
        self.critic = QCritic(config, settings.central_critic)
        self.target_actor = copy.deepcopy(self.actor)
        self.target_critic = copy.deepcopy(self.critic)
        self._actor_optimizer = ScheduledOptimizer(
            self.actor,
            settings,
            settings.actor_rate,
            checkpoint_key="_actors",
            metric_prefix="actor_",
        )
        self._critic_optimizer = ScheduledOptimizer(
            self.critic, settings, checkpoint_key="_critics", metric_prefix="critic_"
        )
        self._replay_buffers = ReplayBuffers(settings)
        self._ou_states = WeakKeyDictionary[VecEnv, Tensor]()
        self.register_buffer("mean_error", torch.zeros(()))

    def learn(self, envs: Sequence[VecEnv], progress: float) -> None:
        settings = self._settings
        if progress <= settings.critic_first_share:
            self.sync_target_networks()  # cloning may have changed the actor
        for env in list(envs) * _ENV_STEPS_PER_CALL:
            buffer = self._replay_buffers.get_buffer(env)
            new_indices = buffer.collect_step(self._select_actions(env))
            if settings.two_pools and len(new_indices):
                self._assign_pools(buffer, new_indices)
            for _ in range(settings.updates):
                indices = self._sample_indices(buffer)
                if len(indices):
                    self._update_networks(buffer.get_batch(indices), progress)

    def sync_target_networks(self) -> None:
        polyak_update(self.target_actor, self.actor, 1.0)

    @torch.no_grad()
    def _select_actions(self, env: VecEnv) -> Array:
        actor = self.actor
        observations = as_tensors(env.observation)
        scores = actor(observations).scores
        noise = self._sample_noise(env, scores)
        if isinstance(actor, ContinuousActor):
            low = actor.middle - actor.reach
            high = actor.middle + actor.reach
            actions = (scores + actor.reach * noise).clamp(low, high)
        else:
            actions = select_greedy_actions(scores + _LOGIT_NOISE_SCALE * noise, observations)
        return actions.numpy(force=True)

    def _sample_noise(self, env: VecEnv, scores: Tensor) -> Tensor:
        """Return Ornstein-Uhlenbeck plus Gaussian noise, shaped like `scores`."""
        state = self._ou_states.get(env, scores[..., :0])
        state = functional.pad(state, (0, scores.shape[2] - state.shape[2]))
        state = state * torch.as_tensor(~env.episode_starts)[:, None, None] * (1 - _OU_THETA)
        # This sigma makes `drifting_noise` the stationary standard deviation.
        sigma = math.sqrt(1 - (1 - _OU_THETA) ** 2) * self._settings.drifting_noise
        state += sigma * torch.randn_like(scores)
        self._ou_states[env] = state
        return state + self._settings.white_noise * torch.randn_like(scores)

    def _sample_indices(self, buffer: ReplayBuffer) -> Array:
        batch_size = buffer.minibatch_size
        if not self._settings.two_pools:
            return buffer.sample_indices(batch_size, buffer.priorities)
        high_error_indices = buffer.sample_indices(
            round(self._settings.first_pool_share * batch_size),
            buffer.priorities == _HIGH_ERROR_POOL,
        )
        low_error_indices = buffer.sample_indices(
            batch_size - len(high_error_indices), buffer.priorities == _LOW_ERROR_POOL
        )
        return np.concatenate([high_error_indices, low_error_indices])

    @torch.no_grad()
    def _assign_pools(self, buffer: ReplayBuffer, indices: Array) -> None:
        errors, _ = self._compute_critic_losses(buffer.get_batch(indices))
        self.mean_error.lerp_(errors.mean(), _MEAN_ERROR_UPDATE_RATE if self.mean_error else 1.0)
        is_high = (errors > self.mean_error).numpy(force=True)
        buffer.priorities[indices] = np.where(is_high, _HIGH_ERROR_POOL, _LOW_ERROR_POOL)

    def _update_networks(self, batch: TransitionBatch, progress: float) -> None:
        settings = self._settings
        critic_losses, critic_features = self._compute_critic_losses(batch)
        if progress > settings.critic_first_share:
            self._actor_optimizer.step(self._compute_actor_loss(batch, critic_features), progress)
        self._critic_optimizer.step(critic_losses.mean(), progress)
        polyak_update(self.target_actor, self.actor, settings.target_rate)
        polyak_update(self.target_critic, self.critic, settings.target_rate)

    def _compute_critic_losses(self, batch: TransitionBatch) -> tuple[Tensor, NetworkOutput]:
        """Return each sample's squared TD error, and the critic's features of the observations."""
        next_q_values = self._compute_next_q_values(batch.next_observations)
        features = self.critic.network(batch.observations)
        q_values = self.critic(features, self._encode_actions(batch.actions, batch.observations))
        targets = batch.rewards + batch.discounts * next_q_values
        self.record_q_metrics(q_values, targets, batch.active)
        return ((q_values - targets).square() * batch.active).mean(dim=1), features

    @torch.no_grad()
    def _compute_next_q_values(self, observations: TensorDict) -> Tensor:
        scores = self.target_actor(observations).scores
        actions = scores if self._is_continuous else select_greedy_actions(scores, observations)
        features = self.target_critic.network(observations)
        q_values: Tensor = self.target_critic(features, self._encode_actions(actions, observations))
        return q_values

    def _compute_actor_loss(self, batch: TransitionBatch, features: NetworkOutput) -> Tensor:
        observations = batch.observations
        scores = self.actor(observations).scores
        features = features._replace(scores=features.scores.detach(), units=features.units.detach())
        if self._is_continuous:
            encoded_actions = self._encode_actions(scores, observations)
        else:
            encoded_actions = mask_logits(scores, observations).softmax(dim=2)
        q_values: Tensor = self.critic(features, encoded_actions, detach_others=True)
        loss = -(q_values * batch.active).mean()
        if self._is_continuous:
            return loss
        mask = observations["action_mask"] & get_decision_mask(observations)[..., None]
        return loss + self._settings.score_penalty * compute_masked_mean(scores.square(), mask)

    @property
    def _is_continuous(self) -> bool:
        return isinstance(self.actor, ContinuousActor)

    def _encode_actions(self, actions: Tensor, observations: TensorDict) -> Tensor:
        """Return the critic's input: one-hot vectors, or continuous actions from -1 to 1."""
        if isinstance(self.actor, ContinuousActor):
            half_range = self.actor.reach  # 0 in a dimension whose low equals its high
            return (actions - self.actor.middle) / torch.where(half_range > 0, half_range, 1)
        return functional.one_hot(actions, observations["action_mask"].shape[2]).float()
