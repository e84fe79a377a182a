"""The parts of an overlay that all games share: its classes of probability, and its target."""

from collections.abc import Sequence

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.scenario import format_suggestion
from maproom.games.view import NO_INDEX, View, find_row
from maproom.kernels.jit import Array
from maproom.v1.overlay_pb2 import OverlayClass

_MIN_PERCENTAGES = (1, 20, 40, 60)  # of each class
PROBABILITY_CLASS_COUNT = len(_MIN_PERCENTAGES)


def list_probability_classes(is_adverse: bool = False) -> list[OverlayClass]:
    """Return the legend of `classify_probabilities`."""
    max_percentages = [percentage - 1 for percentage in _MIN_PERCENTAGES[1:]] + [100]
    bounds = zip(_MIN_PERCENTAGES, max_percentages, strict=True)
    return [
        OverlayClass(label=f"{low} to {high}%", level=level, adverse=is_adverse)
        for level, (low, high) in enumerate(bounds, 1)
    ]


def classify_probabilities(probabilities: Array) -> tuple[Array, Array]:
    """Return a raster's classes and values. A possible hit is never rounded down to 0%."""
    percentages = np.where(probabilities > 0, np.rint(100 * probabilities).clip(1), 0)
    classes = np.searchsorted(_MIN_PERCENTAGES, percentages, side="right")
    return classes.astype(np.uint8), percentages.astype(np.uint8)


def select_target(requested_target: str, targets: Sequence[str]) -> str:
    """Return `requested_target`, or the first of `targets` if it is empty."""
    if requested_target and requested_target not in targets:
        name = requested_target[:80]
        raise InvalidArgumentError(
            f"target: {name!r} is unknown; {format_suggestion(name, targets)}"
        )
    return requested_target or targets[0]


def require_living_row(view: View, unit_id: int) -> int:
    """Return the row of a unit. Raises InvalidArgumentError if it is unknown or destroyed."""
    row = find_row(view.units[0], unit_id)
    if row == NO_INDEX:
        raise InvalidArgumentError(f"unit: there is no unit {unit_id} on this side")
    if view.units["health"][0, row] <= 0:
        raise InvalidArgumentError(f"unit: unit {unit_id} is destroyed")
    return row
