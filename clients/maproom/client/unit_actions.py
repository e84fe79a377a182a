"""Builds the message that gives one order to several units."""

from collections.abc import Iterable

from maproom.v1.board_pb2 import Point
from maproom.v1.orders_pb2 import UnitAction

Units = Iterable[int] | str  # unit ids, or the name of a saved group


def build_action(
    kind: str,
    units: Units,
    position: tuple[float, float] | None = None,
    contact: int = 0,
    supported: Units = (),
) -> UnitAction:
    action = UnitAction(kind=kind, contact=contact)
    if position is not None:
        x, y = position
        action.position.CopyFrom(Point(x=x, y=y))
    if isinstance(units, str):
        action.group = units
    else:
        action.units.extend(units)
    if isinstance(supported, str):
        action.supported_group = supported
    else:
        action.supported_units.extend(supported)
    return action
