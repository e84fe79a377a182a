"""DQN with its double, dueling, noisy, prioritized and distributional variants, and PK-DQN."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from maproom.kernels.jit import Array
from maproom.trainer.learners.exploration import apply_epsilon_greedy, compute_epsilon
from maproom.trainer.learners.learner import (
    Learner,
    of_actions,
    require_discrete,
    require_feedforward,
)
from maproom.trainer.learners.optimizer import ScheduledOptimizer, polyak_update
from maproom.trainer.learners.replay import ReplayBuffer, ReplayBuffers, TransitionBatch
from maproom.trainer.networks.layers import NoisyLinear, TensorDict, create_mlp
from maproom.trainer.networks.network import (
    Actor,
    Network,
    NetworkConfig,
    NetworkOutput,
    as_tensors,
    select_greedy_actions,
)
from maproom.trainer.settings import DQNSettings
from maproom.trainer.tasks.base import VecEnv

# Prioritized replay, in the notation of Schaul et al. (2016).
_PRIORITY_ALPHA = 0.6
_INITIAL_PRIORITY_BETA = 0.4
_PRIORITY_EPSILON = 1e-3

_ENV_STEPS_PER_CALL = 8


class QActor(Actor):
    """A Q-network: each unit values its own actions, by the side's reward or by its own."""

    mu: Tensor  # PK-DQN's weight of the expert's action
    support: Tensor  # the return that each atom stands for

    def __init__(self, config: NetworkConfig, settings: DQNSettings) -> None:
        super().__init__()
        width = settings.width
        atoms = settings.atoms
        linear = NoisyLinear if settings.noisy else nn.Linear
        self.network = Network(config, atoms, settings.noisy)
        self.state_value = create_mlp(width, width, atoms, linear) if settings.dueling else None
        self._uses_prior = bool(settings.first_mu or settings.last_mu)
        self._is_game = config.spec.game is not None
        self.memory_size = self.network.trunk.memory_size
        self.inputs = self.network.inputs | ({"prior"} if self._uses_prior else set())
        support = torch.linspace(settings.least_value, settings.most_value, atoms)
        self.register_buffer("mu", torch.tensor(settings.first_mu))
        self.register_buffer("support", support)

    def compute_atom_outputs(self, observations: TensorDict) -> Tensor:
        """Return (games, units, actions, atoms): Q-values, or with several atoms, their logits."""
        output: NetworkOutput = self.network(observations)
        if self.state_value is None:
            return output.scores
        advantages = output.scores
        if self._is_game:
            mask = observations["action_mask"][..., None]
            advantage_sum = (advantages * mask).sum(dim=2, keepdim=True)
            mean_advantage = advantage_sum / mask.sum(dim=2, keepdim=True)
        else:  # the exported model has no mask input, so its scores must not depend on one
            mean_advantage = advantages.mean(dim=2, keepdim=True)
        state_values: Tensor = self.state_value(output.units)[:, :, None]
        return advantages + (state_values - mean_advantage)

    def compute_q_values(self, atom_outputs: Tensor) -> Tensor:
        """Return (games, units, actions): the expected return of each action."""
        if len(self.support) == 1:
            return atom_outputs[..., 0]
        return atom_outputs.softmax(dim=-1) @ self.support

    def blend_with_prior(self, q_values: Tensor, observations: TensorDict) -> Tensor:
        """Return PK-DQN's scores, `mu * prior + (1 - mu) * Q`, with Q scaled from 0 to 1.

        A unit to which no expert rule applies gets the scaled Q-values alone.
        """
        if not self._uses_prior:
            return q_values
        mask = observations["action_mask"]
        prior = observations["prior"]
        min_q = torch.where(mask, q_values, 1e9).amin(dim=2, keepdim=True)
        max_q = torch.where(mask, q_values, -1e9).amax(dim=2, keepdim=True)
        scaled_q = (q_values - min_q) / (max_q - min_q + 1e-3) * mask
        has_prior = prior.amax(dim=2, keepdim=True)
        return self.mu * prior + (1 - self.mu * has_prior) * scaled_q

    def forward(self, observations: TensorDict) -> NetworkOutput:
        q_values = self.compute_q_values(self.compute_atom_outputs(observations))
        max_q = torch.where(observations["action_mask"], q_values, -1e9).amax(dim=2)
        values = max_q.mean(dim=1, keepdim=True)
        return NetworkOutput(self.blend_with_prior(q_values, observations), values, q_values)


class DQNLearner(Learner):
    """Deep Q-learning (Mnih et al., 2015), with n-step returns and a Polyak-averaged target:

        loss = (Q(s, a) - (r + gamma^n * Q_target(s', a')))^2 / 2,  a' = argmax Q_target(s', .)

    Settings select the variants, which together give Rainbow (Hessel et al., 2018):
        double: the online network selects a' (van Hasselt et al., 2016).
        dueling: Q = V + A - mean(A) (Wang et al., 2016).
        noisy: exploration by noisy weights (Fortunato et al., 2018).
        prioritised: replay in proportion to a power of the TD error (Schaul et al., 2016).
        atoms: a categorical distribution of returns (C51; Bellemare et al., 2017).

    `first_mu` and `last_mu` give PK-DQN (Sun et al., 2020): see `QActor.blend_with_prior`.
    """

    actor: QActor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        require_discrete(config)
        settings = config.settings
        assert isinstance(settings, DQNSettings)
        self._settings = settings
        self.actor = QActor(config, settings)
        require_feedforward(self.actor)
        self.target = copy.deepcopy(self.actor)
        self._optimizer = ScheduledOptimizer(self.actor, settings, checkpoint_key="_descent")
        self._replay_buffers = ReplayBuffers(settings)
        self._max_priority = 1.0

    def learn(self, envs: Sequence[VecEnv], progress: float) -> None:
        settings = self._settings
        exploration_progress = min(progress / settings.exploring_share, 1.0)
        mu = settings.first_mu + exploration_progress * (settings.last_mu - settings.first_mu)
        self.actor.mu.fill_(mu)
        epsilon = settings.last_epsilon
        if not settings.noisy:
            epsilon = compute_epsilon(exploration_progress, settings.last_epsilon)
        self.metrics.record(epsilon=epsilon)
        for env in list(envs) * _ENV_STEPS_PER_CALL:
            buffer = self._replay_buffers.get_buffer(env)
            actions = self._select_actions(as_tensors(env.observation), epsilon)
            buffer.collect_step(actions, self._max_priority)
            for _ in range(settings.updates):
                self._update_network(buffer, progress)

    def sync_target_networks(self) -> None:
        self.target.load_state_dict(self.actor.state_dict())

    @torch.no_grad()
    def _select_actions(self, observations: TensorDict, epsilon: float) -> Array:
        settings = self._settings
        epsilons = torch.tensor(epsilon)
        if "prior" in observations and settings.first_mu:
            # Where a rule applies, the expert replaces random exploration for as long as mu lasts.
            has_prior = observations["prior"].amax(dim=2)
            prior_weights = has_prior * (self.actor.mu / settings.first_mu).clamp(max=1)
            epsilons = torch.lerp(epsilons, torch.tensor(settings.last_epsilon), prior_weights)
        greedy_actions = select_greedy_actions(self.actor(observations).scores, observations)
        return apply_epsilon_greedy(greedy_actions, observations, epsilons).numpy(force=True)

    def _update_network(self, buffer: ReplayBuffer, progress: float) -> None:
        settings = self._settings
        indices = buffer.sample_indices(buffer.minibatch_size, buffer.priorities)
        if not len(indices):
            return
        losses = self._compute_losses(buffer.get_batch(indices))
        if settings.prioritised:
            beta = _INITIAL_PRIORITY_BETA + progress * (1 - _INITIAL_PRIORITY_BETA)
            priorities = buffer.priorities[indices]
            importance_weights = (priorities / priorities.min()) ** -beta
            errors = losses.numpy(force=True) ** (0.5 if settings.atoms == 1 else 1)
            buffer.priorities[indices] = (errors + _PRIORITY_EPSILON) ** _PRIORITY_ALPHA
            self._max_priority = float(buffer.priorities[indices].max())
            losses = losses * torch.as_tensor(importance_weights, dtype=torch.float32)
        self._optimizer.step(losses.mean(), progress)
        polyak_update(self.target, self.actor, settings.target_rate)

    def _compute_losses(self, batch: TransitionBatch) -> Tensor:
        """Return the loss of each sample."""
        next_outputs = self._compute_next_outputs(batch.next_observations)
        outputs = of_actions(self.actor.compute_atom_outputs(batch.observations), batch.actions)
        q_values = self.actor.compute_q_values(outputs)
        targets = batch.rewards + batch.discounts * self.actor.compute_q_values(next_outputs)
        self.record_q_metrics(q_values, targets, batch.active)
        if self._settings.atoms == 1:
            # Not the Huber loss, whose minimum is not the mean when rewards are stochastic.
            return ((q_values - targets).square() * batch.active).mean(dim=1) / 2
        target_probs = _project_distribution(next_outputs.softmax(dim=2), batch, self.actor.support)
        log_probs = outputs.log_softmax(dim=2)
        divergences = functional.kl_div(log_probs, target_probs, reduction="none").sum(dim=2)
        return (divergences * batch.active).mean(dim=1).abs()

    @torch.no_grad()
    def _compute_next_outputs(self, observations: TensorDict) -> Tensor:
        """Return (samples, units, atoms): the target network's outputs for the greedy actions."""
        target_outputs = self.target.compute_atom_outputs(observations)
        selection_outputs = target_outputs
        if self._settings.double:
            selection_outputs = self.actor.compute_atom_outputs(observations)
        # The actions are those of the served policy, which includes the expert's prior.
        q_values = self.actor.compute_q_values(selection_outputs)
        scores = self.actor.blend_with_prior(q_values, observations)
        return of_actions(target_outputs, select_greedy_actions(scores, observations))


def _project_distribution(next_probs: Tensor, batch: TransitionBatch, support: Tensor) -> Tensor:
    """Apply the Bellman update to `support`, and project `next_probs` back onto it, as in C51."""
    shifted_support = batch.rewards[..., None] + batch.discounts[..., None] * support
    shifted_support = shifted_support.clamp(support[0], support[-1])
    atom_spacing = support[1] - support[0]
    projection = (1 - (shifted_support[..., None] - support).abs() / atom_spacing).clamp(min=0)
    # Units that share a reward share one projection matrix.
    grouped_probs = next_probs.reshape(*batch.rewards.shape, -1, len(support))
    return (grouped_probs @ projection).flatten(1, 2)
