"""Which units of a batch are on the map."""

from maproom.games.hex import tables
from maproom.kernels.jit import Array, Table


def compute_on_map_mask(units: Table) -> Array:
    mask: Array = (units["health"] > 0) & (units["presence"] == tables.PRESENCE_ON_MAP)
    return mask
