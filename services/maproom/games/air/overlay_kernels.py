"""Applies the rules' detection kernels to many positions, for the radar overlay."""

from maproom.games.air.sensing import is_detectable, mark_jammed
from maproom.games.air.tables import GameSlice
from maproom.kernels.jit import Array, Row, kernel


@kernel
def apply_jamming(game: Row, sensors: GameSlice) -> None:
    """Set `jammed` in the first `game.raider_count` raiders."""
    mark_jammed(game, sensors)


@kernel
def count_detections(parameters: Row, sensors: GameSlice, counts: Array) -> None:
    """Add 1 to the element of `counts` of each raider that the sensors detect."""
    for row, raider in enumerate(sensors.raiders):
        counts[row] += is_detectable(parameters, sensors, raider)
