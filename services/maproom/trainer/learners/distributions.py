"""The action distributions of a stochastic policy: categorical, and Gaussian for a `Box`."""

import math
from typing import Protocol

import torch
from torch import Tensor

from maproom.trainer.learners.learner import of_actions
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.networks.network import Actor, GaussianActor, mask_logits
from maproom.trainer.networks.unit_rows import get_decision_mask
from maproom.trainer.run.actor_player import sample_actions

_HALF_LOG_2_PI = math.log(2 * math.pi) / 2


class ActionDistribution(Protocol):
    """Operations on `parameters`, one tensor whose first axes are (games, units, actions)."""

    def compute_parameters(self, scores: Tensor, observations: TensorDict) -> Tensor: ...

    def sample_actions(self, parameters: Tensor) -> Tensor: ...

    def compute_log_probs(self, parameters: Tensor, actions: Tensor) -> Tensor: ...

    def compute_entropy(self, parameters: Tensor) -> Tensor: ...

    def get_decision_mask(self, observations: TensorDict) -> Tensor:
        """Return (games, units): whether a unit has more than one action to select from."""


class Categorical:
    """The parameters are the log-probabilities of all actions."""

    def compute_parameters(self, scores: Tensor, observations: TensorDict) -> Tensor:
        return mask_logits(scores, observations).log_softmax(dim=2)

    def sample_actions(self, parameters: Tensor) -> Tensor:
        return sample_actions(parameters.exp())

    def compute_log_probs(self, parameters: Tensor, actions: Tensor) -> Tensor:
        return of_actions(parameters, actions)

    def compute_entropy(self, parameters: Tensor) -> Tensor:
        return -(parameters.exp() * parameters).sum(dim=2)

    def get_decision_mask(self, observations: TensorDict) -> Tensor:
        return get_decision_mask(observations)


class DiagonalGaussian:
    """The parameters' last axis holds the mean and the log of the standard deviation.

    Samples are not clipped, so that their density is exact. The environment clips them.
    """

    def __init__(self, actor: GaussianActor) -> None:
        self._actor = actor

    def compute_parameters(self, scores: Tensor, observations: TensorDict) -> Tensor:
        log_std = self._actor.log_std + self._actor.half_range.log()
        return torch.stack([scores, log_std.expand_as(scores)], dim=3)

    def sample_actions(self, parameters: Tensor) -> Tensor:
        mean, log_std = parameters.unbind(dim=3)
        return mean + log_std.exp() * torch.randn_like(mean)

    def compute_log_probs(self, parameters: Tensor, actions: Tensor) -> Tensor:
        mean, log_std = parameters.unbind(dim=3)
        z_scores = (actions - mean) / log_std.exp()
        return (-z_scores.square() / 2 - log_std - _HALF_LOG_2_PI).sum(dim=2)

    def compute_entropy(self, parameters: Tensor) -> Tensor:
        return (parameters[..., 1] + _HALF_LOG_2_PI + 0.5).sum(dim=2)

    def get_decision_mask(self, observations: TensorDict) -> Tensor:
        return observations["action_mask"][..., 0]


def create_distribution(actor: Actor) -> ActionDistribution:
    """Return the distribution whose logits or means are the scores of `actor`."""
    return DiagonalGaussian(actor) if isinstance(actor, GaussianActor) else Categorical()
