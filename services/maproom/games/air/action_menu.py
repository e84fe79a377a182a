"""What a selection of the air game's units can do at a point."""

import math
from collections.abc import Iterator
from functools import partial

from maproom.common.errors import InvalidArgumentError
from maproom.games.air.queries import compute_kill_probabilities
from maproom.games.unit_actions import ActionMenu, ResolvedAction, derive_action
from maproom.games.view import find_row
from maproom.orders import SILENT_KIND, changed
from maproom.v1.advice_pb2 import StandingOrder
from maproom.v1.board_pb2 import Point
from maproom.v1.orders_pb2 import UnitAction

_PLAIN_LABELS = {"watch": "Radar on, no fire", "reload": "Reload"}


class AirActionMenu(ActionMenu):
    kinds = ("fire", "guard", "turn", SILENT_KIND, *_PLAIN_LABELS)

    def _iter_defaults(self, selection: UnitAction) -> Iterator[UnitAction]:
        yield derive_action(selection, "fire" if selection.contact else "guard")

    def _iter_candidates(self, selection: UnitAction) -> Iterator[UnitAction]:
        if selection.contact:
            yield derive_action(selection, "fire")
        if selection.HasField("position"):
            yield derive_action(selection, "guard")
            yield derive_action(selection, "turn")
        yield UnitAction(kind=SILENT_KIND, units=selection.units)
        yield UnitAction(kind="watch", units=selection.units)
        if "reload" in self._game.presenter.list_optional_actions(self._side):
            yield UnitAction(kind="reload", units=selection.units)

    def _resolve(self, action: UnitAction) -> ResolvedAction:
        match action.kind:
            case "fire":
                return self._resolve_fire(action)
            case "guard":
                return self._resolve_guard(action)
            case "turn":
                return self._resolve_click("Turn the sector there, this turn", action)
            case "silent":
                orders = [StandingOrder(unit=unit, kind=SILENT_KIND) for unit in action.units]
                return ResolvedAction("Keep silent", "until cancelled", standing_orders=orders)
        change_order = partial(changed, action=action.kind, target=0, shots=0)
        return self._resolve_orders(_PLAIN_LABELS[action.kind], action.units, change_order)

    def _convert_to_position(self, at: Point) -> Point:
        return Point(x=at.x, y=-at.y)

    def _convert_to_scene(self, position: Point) -> Point:
        return Point(x=position.x, y=-position.y)

    def _format_position(self, position: Point) -> str:
        bearing_deg = round(math.degrees(math.atan2(position.x, position.y))) % 360
        return f"{math.hypot(position.x, position.y):.0f} km out, at {bearing_deg:03}°"

    def _resolve_fire(self, action: UnitAction) -> ResolvedAction:
        if not action.contact:
            raise InvalidArgumentError("action.contact: `fire` needs a track")
        label = f"Engage {self._format_contact(action.contact)}"
        resolved = self._resolve_click(label, action, contact=action.contact)
        contact_row = find_row(self._view.contacts[0], action.contact)
        resolved.hit_probabilities = [
            compute_kill_probabilities(self._view, self._rows[order.unit], order.shots)[contact_row]
            for order in resolved.orders
        ]
        return resolved

    def _resolve_guard(self, action: UnitAction) -> ResolvedAction:
        turns = self._resolve_click("Guard that sector", action)
        resolved = ResolvedAction(turns.label, "until cancelled", omissions=turns.omissions)
        for order in turns.orders:
            sector_deg = self._view.units["sector_deg"][0, self._rows[order.unit]]
            bearing_deg = (sector_deg + order.turn_deg) % 360
            resolved.standing_orders.append(
                StandingOrder(unit=order.unit, kind="guard", bearing_deg=bearing_deg)
            )
        return resolved
