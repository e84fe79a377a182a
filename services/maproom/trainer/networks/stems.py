"""Stems, which map observations to an `Embedding`."""

from collections.abc import Mapping, Sequence

import torch
from torch import nn
from torch.nn import functional

from maproom.games.features import EXTRA_INPUTS, FeatureSchema
from maproom.trainer.networks.layers import Embedding, TensorDict, create_mlp, pool_masked_rows
from maproom.trainer.networks.unit_rows import ALL_UNIT_ROWS, UnitRows
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.base import TaskSpec


def create_stem(spec: TaskSpec, settings: Settings, expert_input: str = "") -> nn.Module:
    """Return the stem for a task. `expert_input` names the input with an expert's action."""
    if spec.game:
        extra_features = spec.select_extra_features(settings)
        return EntityStem(spec.game.schema, settings.width, expert_input, extra_features)
    return FlatStem(spec.feature_count, settings.width)


class FlatStem(nn.Module):
    """Embeds each agent's observation vector separately."""

    def __init__(self, feature_count: int, width: int) -> None:
        super().__init__()
        self.unit_in = nn.Linear(feature_count, width)
        self.summary = nn.Linear(width, width)

    def forward(self, observations: TensorDict, rows: UnitRows = ALL_UNIT_ROWS) -> Embedding:
        units = functional.relu(self.unit_in(observations["units"]))
        no_contacts = units[:, :0, : units.shape[2] // 2]
        return Embedding(units, no_contacts, self.summary(units))


class EntityStem(nn.Module):
    """Embeds any number of units and contacts, and mean-pools them into a summary."""

    def __init__(
        self,
        schema: FeatureSchema,
        width: int,
        expert_input: str,
        extra_features: Mapping[str, Sequence[str]],
    ) -> None:
        super().__init__()
        self._plain_count = len(schema.plain_actions)
        self._mode_count = len(schema.target_actions)
        self._expert_input = expert_input
        self._extra_inputs = tuple(extra_features)
        global_size = len(schema.globals) + len(extra_features.get("extra_globals", ()))
        unit_size = len(schema.units) + len(extra_features.get("extra_units", ()))
        contact_size = len(schema.contacts) + len(extra_features.get("extra_contacts", ()))
        if expert_input:
            unit_size += self._plain_count + self._mode_count
            contact_size += self._mode_count
        self.unit_in = nn.Linear(unit_size, width)
        self.contact_in = nn.Linear(contact_size, width // 2)
        self.summary = create_mlp(global_size + width + width // 2, width, width)

    def forward(self, observations: TensorDict, rows: UnitRows = ALL_UNIT_ROWS) -> Embedding:
        observations = observations | {
            EXTRA_INPUTS[name]: torch.cat(
                [observations[EXTRA_INPUTS[name]], observations[name]], -1
            )
            for name in self._extra_inputs
        }
        unit_features = observations["units"]
        contact_features = observations["contacts"]
        if self._expert_input:
            prior = observations[self._expert_input]
            pair_shape = observations["pairs"].shape[:3]
            target_prior = prior[..., self._plain_count :].reshape(*pair_shape, self._mode_count)
            plain_prior = prior[..., : self._plain_count]
            unit_features = torch.cat([unit_features, plain_prior, target_prior.sum(dim=2)], dim=2)
            contact_features = torch.cat([contact_features, target_prior.sum(dim=1)], dim=2)
        units = functional.relu(self.unit_in(rows.pack(unit_features)))
        contacts = functional.relu(self.contact_in(contact_features))
        # Feature 0 says whether a row is present.
        pooled = [
            observations["globals"][:, None],
            rows.pool(units, unit_features[..., :1]),
            pool_masked_rows(contacts, contact_features[..., :1]),
        ]
        return Embedding(units, contacts, self.summary(torch.cat(pooled, dim=2)))
