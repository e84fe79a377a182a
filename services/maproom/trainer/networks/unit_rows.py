"""The layout of the units' rows inside a network: all of them, or only those that matter."""

import torch
from torch import Tensor

from maproom.trainer.networks.layers import TensorDict, pool_masked_rows


class UnitRows:
    """Keeps every unit, as (games, units, features). An exported model has this layout."""

    def pack(self, tensor: Tensor) -> Tensor:
        """Convert from (games, units, features) to this layout."""
        return tensor

    def unpack(self, rows: Tensor) -> Tensor:
        """Convert from this layout to (games, units, features)."""
        return rows

    def broadcast(self, summary: Tensor) -> Tensor:
        """Return `summary`, which is (games, 1, features), in a shape that adds to each row."""
        return summary

    def pool(self, rows: Tensor, mask: Tensor) -> Tensor:
        """Return (games, 1, features): the mean of the rows where `mask` is 1."""
        return pool_masked_rows(rows, mask)

    def select(self, rows: Tensor, unit_indices: Tensor) -> Tensor:
        """Return the rows of `unit_indices`, which index (games * units)."""
        return rows.flatten(0, 1).index_select(0, unit_indices)


class PackedUnitRows(UnitRows):
    """Keeps as (rows, features) the units that are alive or can act. The others unpack as zeros.

    In the middle of a game about half of the units are destroyed, and a policy's scores for them
    have no effect. Leaving them out halves the cost of the widest layers.
    """

    def __init__(self, observations: TensorDict) -> None:
        is_kept = (observations["units"][..., 0] != 0) | get_decision_mask(observations)
        self._game_count, self._unit_count = is_kept.shape
        self._unit_indices = is_kept.flatten().nonzero()[:, 0]
        self._game_indices = self._unit_indices // self._unit_count
        self._row_indices = is_kept.flatten().cumsum(dim=0) - 1

    def pack(self, tensor: Tensor) -> Tensor:
        return tensor.flatten(0, 1).index_select(0, self._unit_indices)

    def unpack(self, rows: Tensor) -> Tensor:
        dense = rows.new_zeros(self._game_count * self._unit_count, rows.shape[1])
        dense.index_copy_(0, self._unit_indices, rows)
        return dense.view(self._game_count, self._unit_count, -1)

    def broadcast(self, summary: Tensor) -> Tensor:
        return summary.squeeze(1).index_select(0, self._game_indices)

    def pool(self, rows: Tensor, mask: Tensor) -> Tensor:
        sums = rows.new_zeros(self._game_count, rows.shape[1])
        indices = self._game_indices[:, None].expand_as(rows)
        sums.scatter_add_(0, indices, rows * self.pack(mask))
        return (sums / mask.sum(dim=1).clamp(min=1))[:, None]

    def select(self, rows: Tensor, unit_indices: Tensor) -> Tensor:
        return rows.index_select(0, self._row_indices[unit_indices])


ALL_UNIT_ROWS = UnitRows()


def get_decision_mask(observations: TensorDict) -> Tensor:
    """Return (games, units): whether a unit has a legal action other than action 0."""
    # torch reduces bytes several times faster than booleans.
    return observations["action_mask"].view(torch.uint8)[..., 1:].amax(dim=2).view(torch.bool)
