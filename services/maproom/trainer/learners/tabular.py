"""Tabular Q-learning."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from maproom.common.errors import InvalidArgumentError
from maproom.trainer.learners.exploration import apply_epsilon_greedy, compute_epsilon
from maproom.trainer.learners.learner import (
    Learner,
    compute_masked_mean,
    of_actions,
    require_discrete,
)
from maproom.trainer.learners.optimizer import anneal_linearly
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.networks.network import (
    Actor,
    NetworkConfig,
    NetworkOutput,
    as_tensors,
    select_greedy_actions,
)
from maproom.trainer.networks.trunks import Trunk
from maproom.trainer.run.actor_player import sample_actions
from maproom.trainer.settings import TabularSettings
from maproom.trainer.tasks.base import TaskSpec, VecEnv

MAX_ROWS = 2**20
_BIN_FITTING_STEPS = 40
_ENV_STEPS_PER_CALL = 16
_TIE_BREAK_WEIGHT = 1e-3


class TabularActor(Actor):
    """A Q-table with a row for each combination of bins of a few features.

    All targets share a column for each target action, and the best shot breaks the tie. A
    discrete observation, which arrives as one-hot features, gets a row for each of its values.
    """

    table: Tensor  # (rows, columns)
    edges: Tensor  # (features, bins - 1)
    strides: Tensor  # (features,): the row offset of one bin
    one_hot_offsets: Tensor  # (all features,): the row offset of each one-hot feature

    def __init__(self, spec: TaskSpec, bin_count: int) -> None:
        super().__init__()
        self.inputs = set()
        self._is_game = spec.game is not None
        if spec.game:
            schema = spec.game.schema
            names = [f"units.{name}" for name in schema.units]
            names += [f"globals.{name}" for name in schema.globals]
            self._feature_indices = [names.index(name) for name in spec.game.table_features]
            self._plain_count = len(schema.plain_actions)
            self._mode_count = len(schema.target_actions)
        else:
            self._feature_indices = list(range(spec.feature_count))
            self._plain_count = spec.action_count
            self._mode_count = 0
        self._rows_per_agent = spec.rows_per_agent
        # Each reduction applies only to a table that is too large, so that stored tables still fit.
        if spec.mask_columns and bin_count**spec.feature_count > MAX_ROWS:
            del self._feature_indices[spec.mask_columns]  # the mask still restricts the actions
        one_hot_groups = []
        if bin_count ** len(self._feature_indices) > MAX_ROWS:
            one_hot_groups = self._remove_one_hot_features(spec)
        self._has_one_hot_features = bool(one_hot_groups)

        feature_count = len(self._feature_indices)
        row_count = bin_count**feature_count
        if row_count * math.prod(map(len, one_hot_groups)) > MAX_ROWS:
            discrete = f", and {len(one_hot_groups)} discrete ones," if one_hot_groups else ""
            raise InvalidArgumentError(
                f"{feature_count} features in {bin_count} bins each{discrete} need over "
                f"{MAX_ROWS:,} rows; try dqn"
            )
        offsets = torch.zeros(spec.feature_count)
        for group in one_hot_groups:
            offsets[group.start : group.stop] = row_count * torch.arange(len(group))
            row_count *= len(group)
        column_count = spec.rows_per_agent * self._plain_count + self._mode_count
        self.register_buffer("one_hot_offsets", offsets, persistent=False)
        self.register_buffer("table", torch.zeros(row_count, column_count))
        self.register_buffer("edges", torch.zeros(feature_count, bin_count - 1))
        self.register_buffer("strides", bin_count ** torch.arange(feature_count))

    def select_features(self, observations: TensorDict) -> Tensor:
        """Return (games, units, features): the features that index the table."""
        features = observations["units"]
        if self._is_game:
            global_features = observations["globals"][:, None].expand(-1, features.shape[1], -1)
            features = torch.cat([features, global_features], dim=2)
        return features[..., self._feature_indices]

    def compute_rows(self, observations: TensorDict) -> Tensor:
        """Return (games, units): the table row of each unit's state."""
        rows = torch.zeros_like(observations["units"][..., 0], dtype=torch.int64)
        if self._feature_indices:
            bins = (self.select_features(observations)[..., None] > self.edges).sum(dim=3)
            rows = rows + (bins * self.strides).sum(dim=2)
        if self._has_one_hot_features:
            rows = rows + (observations["units"] * self.one_hot_offsets).sum(dim=2).long()
        return rows

    def compute_columns(self, actions: Tensor) -> Tensor:
        """Return (games, units): the table column of each action."""
        if not self._is_game:
            dimensions = torch.arange(actions.shape[1]) % self._rows_per_agent
            return dimensions * self._plain_count + actions
        modes = (actions - self._plain_count) % max(self._mode_count, 1)
        return torch.where(actions < self._plain_count, actions, self._plain_count + modes)

    def forward(self, observations: TensorDict) -> NetworkOutput:
        rows = self.compute_rows(observations)
        q_values = self.table[rows[:, :: self._rows_per_agent]].reshape(*rows.shape, -1)
        scores = q_values
        if self._is_game:
            tie_breaks = _TIE_BREAK_WEIGHT * (observations["pairs"][..., :1] - 1)
            target_scores = q_values[:, :, None, self._plain_count :] + tie_breaks
            plain_scores = q_values[..., : self._plain_count]
            scores = torch.cat([plain_scores, target_scores.flatten(2)], dim=2)
        return NetworkOutput(scores, q_values.amax(dim=2).mean(dim=1, keepdim=True), q_values)

    def _remove_one_hot_features(self, spec: TaskSpec) -> list[range]:
        """Exclude them from binning, and return the groups that are not part of the action mask."""
        groups = [range(spec.feature_count)[columns] for columns in spec.one_hot_columns]
        indices = set(self._feature_indices)
        self._feature_indices = sorted(indices.difference(*groups))
        return [group for group in groups if indices.issuperset(group)]


class TabularLearner(Learner):
    """Q-learning (Watkins and Dayan, 1992) with epsilon-greedy exploration:

    Q(s, a) += learning_rate * (r + gamma * max Q(s', .) - Q(s, a))
    """

    actor: TabularActor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        require_discrete(config)
        assert isinstance(config.settings, TabularSettings)
        if config.trunk is not Trunk:
            raise InvalidArgumentError("q-learning keeps a table, and takes no network")
        if config.settings.extra_features:
            raise InvalidArgumentError("q-learning has no network to take extra_features=true")
        self._settings = config.settings
        self.actor = TabularActor(config.spec, self._settings.bins)

    def learn(self, envs: Sequence[VecEnv], progress: float) -> None:
        settings = self._settings
        actor = self.actor
        if len(actor.edges) and not actor.edges.any():
            self._fit_bin_edges(envs)
        epsilon = compute_epsilon(progress / settings.exploring_share, settings.last_epsilon)
        learning_rate = anneal_linearly(settings.rate, settings.last_rate, progress)
        self.metrics.record(epsilon=epsilon, learning_rate=learning_rate)
        for env in list(envs) * _ENV_STEPS_PER_CALL:
            observations = as_tensors(env.observation)
            greedy_actions = select_greedy_actions(actor(observations).scores, observations)
            actions = apply_epsilon_greedy(greedy_actions, observations, epsilon)
            active = torch.as_tensor(env.active).expand_as(actions)
            result = env.step(actions.numpy(force=True)).to_columns()
            rewards, terminated = map(torch.as_tensor, result)

            next_observations = as_tensors(env.observation)
            next_scores = actor(next_observations).scores
            next_actions = select_greedy_actions(next_scores, next_observations)
            next_values = of_actions(next_scores, next_actions) * ~terminated
            targets = rewards + settings.discount * next_values
            rows = actor.compute_rows(observations)
            cells = rows * actor.table.shape[1] + actor.compute_columns(actions)
            q_values = actor.table.view(-1)[cells]
            self.metrics.record(loss=compute_masked_mean((targets - q_values).square(), active) / 2)
            self.record_q_metrics(q_values, targets, active)
            self._update_cells(cells[active], targets[active], learning_rate)

    def _update_cells(self, cells: Tensor, targets: Tensor, learning_rate: float) -> None:
        """Samples that share a cell update it once, towards the mean of their targets."""
        table = self.actor.table.view(-1)
        unique_cells, inverse, counts = torch.unique(
            cells, sorted=False, return_inverse=True, return_counts=True
        )
        mean_targets = torch.zeros(len(unique_cells)).index_add(0, inverse, targets) / counts
        table[unique_cells] += learning_rate * (mean_targets - table[unique_cells])

    def _fit_bin_edges(self, envs: Sequence[VecEnv]) -> None:
        """Set the edges to the quantiles of each feature's distinct values in random play."""
        samples = []
        for env in list(envs) * _BIN_FITTING_STEPS:
            observations = as_tensors(env.observation)
            samples.append(self.actor.select_features(observations).flatten(0, 1))
            env.step(sample_actions(observations["action_mask"].float()).numpy(force=True))
        quantiles = torch.linspace(0, 1, self._settings.bins + 1)[1:-1]
        for edges, values in zip(self.actor.edges, torch.cat(samples).T, strict=True):
            distinct = torch.unique(values)
            edges[:] = distinct.quantile(quantiles) if len(distinct) > 1 else distinct + quantiles
