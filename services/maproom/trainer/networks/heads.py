"""Heads, which map embedded units to (games, units, actions, output_size)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from maproom.games.features import FeatureSchema
from maproom.trainer.networks.layers import LinearFactory, TensorDict, create_mlp
from maproom.trainer.networks.unit_rows import UnitRows
from maproom.trainer.tasks.base import TaskSpec

_MAX_LOGIT = 20.0  # keeps exp() finite, so a unit's softmax needs no maximum over its pairs


class FlatHead(nn.Module):
    """One linear layer, for a fixed number of actions in each dimension of the action space."""

    def __init__(self, spec: TaskSpec, width: int, output_size: int, linear: LinearFactory) -> None:
        super().__init__()
        self._rows_per_agent = spec.rows_per_agent
        self._row_shape = spec.action_count, output_size
        self.out = linear(width, spec.rows_per_agent * spec.action_count * output_size)

    def forward(
        self, units: Tensor, contacts: Tensor, observations: TensorDict, rows: UnitRows
    ) -> Tensor:
        # An agent's rows are equal, so its first one gives the outputs of them all.
        outputs: Tensor = self.out(units[:, :: self._rows_per_agent])
        return outputs.reshape(*units.shape[:2], *self._row_shape)


class _LegalPairs(NamedTuple):
    """Flat indices of the unit-contact pairs that have a legal action."""

    unit_indices: Tensor  # into (games * units)
    contact_indices: Tensor  # into (games * contacts)
    pair_indices: Tensor  # into (games * units * contacts)


class PointerHead(nn.Module):
    """Scores a unit's plain actions, and each target action (mode) on any number of contacts.

    Only pairs with a legal action go through the pair layers, and they are a small fraction of all.
    Units act simultaneously, so for `coordination_rounds` rounds each then lowers its logits for
    the contacts that other units are likely to select.
    """

    def __init__(
        self,
        schema: FeatureSchema,
        width: int,
        output_size: int,
        linear: LinearFactory,
        coordination_rounds: int,
    ) -> None:
        super().__init__()
        self._plain_count = len(schema.plain_actions)
        self._mode_count = len(schema.target_actions)
        self._output_size = output_size
        self._coordination_rounds = coordination_rounds
        pair_width = width // 2
        pair_output_size = self._mode_count * output_size
        if coordination_rounds:
            # A claim for each mode, and penalty weights for earlier and for later units' claims.
            pair_output_size += self._mode_count + 2
        self.plain_out = create_mlp(width, width, self._plain_count * output_size, linear)
        self.unit_query = nn.Linear(width, pair_width)
        self.contact_key = nn.Linear(pair_width, pair_width)
        self.pair_in = nn.Linear(len(schema.pairs), pair_width)
        self.pair_out = create_mlp(pair_width, pair_width, pair_output_size, linear)

    def forward(
        self, units: Tensor, contacts: Tensor, observations: TensorDict, rows: UnitRows
    ) -> Tensor:
        pair_features = observations["pairs"]
        game_count, unit_count, contact_count, _ = pair_features.shape
        plain_outputs = rows.unpack(self.plain_out(units))
        legal = self._find_legal_pairs(observations)
        hidden = (
            rows.select(self.unit_query(units), legal.unit_indices)
            + self.contact_key(contacts).flatten(0, 1).index_select(0, legal.contact_indices)
            + self.pair_in(pair_features.flatten(0, 2).index_select(0, legal.pair_indices))
        )
        pair_outputs = self.pair_out(functional.relu(hidden))
        if self._coordination_rounds:
            plain_outputs = _soft_clip(plain_outputs)
            pair_outputs = self._coordinate_units(pair_outputs, plain_outputs, observations, legal)

        pair_count = game_count * unit_count * contact_count
        zeros = pair_features.new_zeros(pair_count, pair_outputs.shape[1])
        scatter_indices = legal.pair_indices[:, None].expand_as(pair_outputs)
        target_outputs = zeros.scatter(0, scatter_indices, pair_outputs)
        target_outputs = target_outputs.reshape(game_count, unit_count, -1)
        outputs = torch.cat([plain_outputs, target_outputs], dim=2)
        return outputs.reshape(game_count, unit_count, -1, self._output_size)

    def _find_legal_pairs(self, observations: TensorDict) -> _LegalPairs:
        _, unit_count, contact_count, _ = observations["pairs"].shape
        # A contact's first target action is legal whenever any other is.
        pair_mask = observations["action_mask"][..., self._plain_count :: self._mode_count]
        game, unit, contact = pair_mask.nonzero().unbind(dim=1)
        unit_indices = game * unit_count + unit
        contact_indices = game * contact_count + contact
        return _LegalPairs(unit_indices, contact_indices, unit_indices * contact_count + contact)

    def _coordinate_units(
        self,
        pair_outputs: Tensor,
        plain_logits: Tensor,
        observations: TensorDict,
        legal: _LegalPairs,
    ) -> Tensor:
        """Return the legal pairs' logits, each lowered by other units' claims on its contact."""
        mode_count = self._mode_count
        pair_shape = observations["pairs"].shape[:3]
        plain_mask = observations["action_mask"][..., : self._plain_count]
        target_mask = observations["action_mask"][..., self._plain_count :]
        target_mask = target_mask.reshape(-1, mode_count).index_select(0, legal.pair_indices)

        base_logits = pair_outputs[:, :mode_count]
        claim_weights = torch.sigmoid(pair_outputs[:, mode_count:-2])
        penalty_weights = 4 * functional.softplus(pair_outputs[:, -2:])
        plain_mass = (plain_logits.exp() * plain_mask).sum(dim=2).flatten()
        zeros = pair_outputs.new_zeros(pair_shape[0] * pair_shape[1] * pair_shape[2])
        logits = _soft_clip(base_logits)
        for _ in range(self._coordination_rounds):
            # A unit's claim on a contact is its softmax probability, weighted by mode.
            mass = logits.exp() * target_mask
            unit_mass = plain_mass.scatter_add(0, legal.unit_indices, mass.sum(dim=1))
            normalizers = unit_mass.index_select(0, legal.unit_indices)
            claims = (mass * claim_weights).sum(dim=1) / normalizers

            cumulative = zeros.scatter(0, legal.pair_indices, claims).view(pair_shape).cumsum(1)
            inclusive_claims = cumulative.flatten().index_select(0, legal.pair_indices)
            total_claims = cumulative[:, -1].flatten().index_select(0, legal.contact_indices)
            later_claims = total_claims - inclusive_claims
            earlier_claims = inclusive_claims - claims
            other_claims = torch.stack([earlier_claims, later_claims], dim=1)
            penalties = (penalty_weights * other_claims).sum(dim=1, keepdim=True)
            logits = _soft_clip(base_logits - penalties)
        return logits


class ExpertGate(nn.Module):
    """Mixes a policy with the expert's choice, at odds that each unit computes for itself:

        policy = (softmax(logits) + odds * expert_choice) / (1 + odds)

    The odds start at 1, so the greedy policy starts as the expert. It departs only where
    training has lowered them, whatever noise does to the logits.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.log_odds = nn.Linear(width, 1)
        nn.init.zeros_(self.log_odds.weight)
        nn.init.zeros_(self.log_odds.bias)

    def forward(
        self, masked_logits: Tensor, units: Tensor, expert_choice: Tensor, rows: UnitRows
    ) -> Tensor:
        """Return the mixture's logits."""
        log_probs = masked_logits.log_softmax(dim=2)
        expert_log_probs = (log_probs * expert_choice).sum(dim=2, keepdim=True)
        log_odds = rows.unpack(self.log_odds(units))
        return log_probs + expert_choice * functional.softplus(log_odds - expert_log_probs)


def _soft_clip(logits: Tensor) -> Tensor:
    return _MAX_LOGIT * torch.tanh(logits / _MAX_LOGIT)
