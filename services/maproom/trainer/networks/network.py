"""The whole network, the actor that is exported, and action masking."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from maproom.games.features import Observation
from maproom.kernels.jit import Array
from maproom.trainer.networks.heads import ExpertGate, FlatHead, PointerHead
from maproom.trainer.networks.layers import NoisyLinear, TensorDict, create_mlp
from maproom.trainer.networks.stems import create_stem
from maproom.trainer.networks.trunks import Trunk
from maproom.trainer.networks.unit_rows import ALL_UNIT_ROWS, PackedUnitRows
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.base import TaskSpec

MASKED_LOGIT = -60.0  # far below any logit, yet not so far that exp() takes its slow path
_INITIAL_PRIOR_WEIGHT = 4.0  # added to the logit of the expert's action
_INITIAL_LOG_STD = -0.5  # of a Gaussian policy, in units of half the action range
_INITIAL_MEAN_SCALE = 0.1  # makes its first actions nearly independent of the observation


class NetworkOutput(NamedTuple):
    """The result of a forward pass. Scores are logits, Q-values or a continuous action."""

    scores: Tensor  # (games, units, actions); from a `Network`, with a last axis of `output_size`
    values: Tensor  # (games, 1), or (games, units) for agents with separate observations
    units: Tensor  # the head's input: (games, units, width), or a training policy's packed rows
    memory: Tensor | None = None


@dataclass(frozen=True)
class NetworkConfig:
    """What a learner needs to build its networks."""

    spec: TaskSpec
    trunk: Callable[[TaskSpec, int], Trunk]  # takes the spec and the width
    settings: Settings


class Network(nn.Module):
    """A stem, a trunk, an action head and a value head.

    Args:
        output_size: The number of outputs for each action.
        noisy: Use `NoisyLinear` in the action head.
        is_policy: The scores are logits. They go through the pointer head's coordination rounds,
            and in training mode those of destroyed units are not computed.
    """

    def __init__(
        self,
        config: NetworkConfig,
        output_size: int = 1,
        noisy: bool = False,
        is_policy: bool = False,
    ) -> None:
        super().__init__()
        spec = config.spec
        settings = config.settings
        width = settings.width
        linear = NoisyLinear if noisy else nn.Linear
        self._expert_input = spec.select_expert_input(settings)
        self.stem = create_stem(spec, settings, self._expert_input)
        self.head: nn.Module
        if spec.game:
            has_rounds = is_policy and (spec.game.spreads_fire or settings.coordinates)
            rounds = settings.rounds if has_rounds else 0
            self.head = PointerHead(spec.game.schema, width, output_size, linear, rounds)
        else:
            self.head = FlatHead(spec, width, output_size, linear)
        self.trunk = config.trunk(spec, width)
        # Any other trunk expects a row for every unit.
        self._can_pack_units = is_policy and spec.game is not None and config.trunk is Trunk
        self.unit_mix = nn.Linear(width, width)
        self.value_out = create_mlp(width, width, 1)
        self.gate = ExpertGate(width) if is_policy and settings.residual else None
        self.inputs = {*self.trunk.inputs, *spec.select_extra_features(settings)}
        if self._expert_input:
            self.inputs.add(self._expert_input)

    def forward(self, observations: TensorDict) -> NetworkOutput:
        packs_units = self._can_pack_units and self.training
        rows = PackedUnitRows(observations) if packs_units else ALL_UNIT_ROWS
        embedding = self.trunk(self.stem(observations, rows), observations)
        units = (self.unit_mix(embedding.units) + rows.broadcast(embedding.summary)).relu_()
        scores = self.head(units, embedding.contacts, observations, rows)
        if embedding.bonus is not None:
            scores = scores + embedding.bonus[..., None]
        if self.gate:
            logits = mask_logits(scores.squeeze(3), observations)
            scores = self.gate(logits, units, observations[self._expert_input], rows)[..., None]
        values = self.value_out(functional.relu(embedding.summary))[..., 0]
        return NetworkOutput(scores, values, units, embedding.memory)


class Actor(nn.Module):
    """The exported part of a learner. When served, a unit takes its top-scoring legal action."""

    inputs: set[str]  # the keys that it needs from `EncodedView`
    memory_size = 0

    def forward(self, observations: TensorDict) -> NetworkOutput:
        raise NotImplementedError

    def __call__(self, observations: TensorDict) -> NetworkOutput:
        return self.forward(observations)


class PolicyActor(Actor):
    """An actor whose scores are the logits of a categorical policy."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.network = Network(config, is_policy=True)
        self.inputs = self.network.inputs
        self.memory_size = self.network.trunk.memory_size
        self.trust = nn.Parameter(torch.tensor(_INITIAL_PRIOR_WEIGHT))

    def forward(self, observations: TensorDict) -> NetworkOutput:
        output: NetworkOutput = self.network(observations)
        logits = output.scores.squeeze(3)
        if "prior" in self.inputs:
            logits = logits + self.trust * observations["prior"]
        return output._replace(scores=logits)


class GaussianActor(Actor):
    """An actor whose scores are the means of a Gaussian policy, which may exceed the bounds."""

    center: Tensor  # of the action range
    half_range: Tensor  # 1 in a dimension whose low equals its high

    def __init__(self, config: NetworkConfig, low: Array, high: Array) -> None:
        super().__init__()
        self.network = Network(config)
        self.inputs = self.network.inputs
        self.memory_size = self.network.trunk.memory_size
        for parameter in self.network.head.parameters():
            parameter.data *= _INITIAL_MEAN_SCALE
        self.log_std = nn.Parameter(torch.full((len(low),), _INITIAL_LOG_STD))
        low = low.astype(np.float64)  # the sum of two bounds may overflow their own dtype
        half_range = np.where(high > low, (high - low) / 2, 1)
        self.register_buffer("center", torch.as_tensor((high + low) / 2, dtype=torch.float32))
        self.register_buffer("half_range", torch.as_tensor(half_range, dtype=torch.float32))

    def forward(self, observations: TensorDict) -> NetworkOutput:
        output: NetworkOutput = self.network(observations)
        return output._replace(scores=self.center + self.half_range * output.scores[..., 0])


def as_tensors(observation: Observation) -> TensorDict:
    """Convert each array to a tensor on the default device. On the CPU they share memory."""
    return {name: torch.as_tensor(array) for name, array in observation.items()}


def mask_logits(logits: Tensor, observations: TensorDict) -> Tensor:
    """Return `logits` with those of illegal actions so low that they are never sampled."""
    mask = observations["action_mask"]
    if _is_game_observation(observations):
        return torch.where(mask, logits, MASKED_LOGIT)
    # A library's task may raise on a masked action, so it stays improbable however low logits fall.
    max_logits = torch.where(mask, logits.detach(), -1e9).amax(dim=2, keepdim=True)
    return torch.where(mask, logits, max_logits + MASKED_LOGIT)


def compute_action_probabilities(logits: Tensor, observations: TensorDict) -> Tensor:
    """Return the softmax of `logits` over the legal actions, and exactly 0 for the others."""
    return mask_logits(logits, observations).softmax(dim=2) * observations["action_mask"]


def select_greedy_actions(scores: Tensor, observations: TensorDict) -> Tensor:
    """Return (games, units): the legal action with the highest score."""
    return torch.where(observations["action_mask"], scores, -torch.inf).max(dim=2).indices


def create_initial_memory(actor: Actor, observations: TensorDict) -> Tensor:
    """Return zeros: one row for a game's side, or a row for each agent of any other task."""
    game_count, unit_count, _ = observations["units"].shape
    row_count = 1 if _is_game_observation(observations) else unit_count
    return torch.zeros(game_count, row_count, actor.memory_size)


def _is_game_observation(observations: TensorDict) -> bool:
    return "globals" in observations
