"""Adapters from an actor to an `ActionSelector`, which takes and returns NumPy arrays."""

import copy

import torch
from torch import Tensor

from maproom.games.features import Observation
from maproom.kernels.jit import Array
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.networks.network import (
    Actor,
    PolicyActor,
    as_tensors,
    compute_action_probabilities,
    create_initial_memory,
    select_greedy_actions,
)
from maproom.trainer.tasks.base import TaskSpec


class ActorPolicy:
    """Acts with an actor's current weights: it samples from a policy, and is otherwise greedy."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self._memory: Tensor | None = None

    @torch.no_grad()
    def __call__(self, observation: Observation, episode_starts: Array) -> Array:
        observations = as_tensors(observation)
        if self.actor.memory_size:
            if episode_starts.all():
                self._memory = create_initial_memory(self.actor, observations)
            assert self._memory is not None
            observations["memory"] = self._memory * torch.as_tensor(~episode_starts)[:, None, None]
        output = self.actor(observations)
        self._memory = output.memory
        return self._select_actions(output.scores, observations).numpy(force=True)

    @torch.no_grad()
    def compute_probabilities(self, observation: Observation) -> Array:
        """Return each action's probability. A recurrent network starts from an empty memory."""
        observations = as_tensors(observation)
        if self.actor.memory_size:
            observations["memory"] = create_initial_memory(self.actor, observations)
        scores = self.actor(observations).scores
        if isinstance(self.actor, PolicyActor):
            return compute_action_probabilities(scores, observations).numpy(force=True)
        greedy_actions = select_greedy_actions(scores, observations)
        return torch.eye(scores.shape[2])[greedy_actions].numpy(force=True)

    def _select_actions(self, scores: Tensor, observations: TensorDict) -> Tensor:
        if isinstance(self.actor, PolicyActor):
            return sample_actions(compute_action_probabilities(scores, observations))
        return select_greedy_actions(scores, observations)


class GreedyPolicy(ActorPolicy):
    """Acts as the served model does. It copies the actor to the CPU, so training can continue."""

    def __init__(self, actor: Actor, spec: TaskSpec) -> None:
        super().__init__(copy_to_cpu(actor))
        self._is_continuous = bool(spec.action_bounds)

    def _select_actions(self, scores: Tensor, observations: TensorDict) -> Tensor:
        return scores if self._is_continuous else select_greedy_actions(scores, observations)


def copy_to_cpu(actor: Actor) -> Actor:
    """Return a copy of `actor` on the CPU, in evaluation mode."""
    return copy.deepcopy(actor).cpu().eval()


def sample_actions(weights: Tensor) -> Tensor:
    """Sample an action for each unit from (games, units, actions), which need not sum to 1."""
    cumulative_weights = weights.cumsum(dim=2)
    # Scaled by the total, so that rounding cannot carry a draw past the last legal action.
    draws = (1 - torch.rand(*weights.shape[:2], 1)) * cumulative_weights[..., -1:]
    return torch.searchsorted(cumulative_weights, draws)[..., 0]
