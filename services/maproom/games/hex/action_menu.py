"""What a selection of the hex game's units can do at a hex."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Game
from maproom.games.hex import standing_kernels, tables
from maproom.games.hex.geometry import compute_distance
from maproom.games.hex.labels import Labels
from maproom.games.hex.maps.grid import compute_distances, compute_hex_centre, find_nearest_hex
from maproom.games.hex.queries import is_movement_effective, preview_shot, trace_route
from maproom.games.hex.shot_previews import format_hex_probabilities
from maproom.games.hex.standing_routes import Hex
from maproom.games.presenter import point
from maproom.games.unit_actions import ActionMenu, ResolvedAction, derive_action, format_unit_names
from maproom.games.view import View, find_row
from maproom.games.wire import build_order_table
from maproom.kernels.jit import Row, Table
from maproom.orders import SILENT_KIND
from maproom.v1.advice_pb2 import Recommendation, StandingOrder
from maproom.v1.board_pb2 import Point
from maproom.v1.game_pb2 import Order
from maproom.v1.orders_pb2 import UnitAction

# By kind: the order's action, and the label.
_PLAIN_ACTIONS = {
    "wait": ("hold", "Wait, this turn"),
    "hide": ("hide", "Hide"),
    "mount": ("mount", "Mount"),
    "dismount": ("dismount", "Dismount"),
}
_MAX_SPREAD_HEXES = 8  # how far from a full destination a unit may be sent


class HexActionMenu(ActionMenu):
    kinds = (
        *("go", "hold", "support", SILENT_KIND),
        *("move", "fire", "fire-hex", "smoke", *_PLAIN_ACTIONS),
    )

    def __init__(self, game: Game[Any], labels: Labels, view: View, plan: Recommendation) -> None:
        super().__init__(game, view, plan)
        self._labels = labels

    def _iter_defaults(self, selection: UnitAction) -> Iterator[UnitAction]:
        for contact in self._list_targets(selection):
            if not contact["age_turns"]:
                yield derive_action(selection, "fire", contact["id"])
        yield derive_action(selection, "go")

    def _iter_candidates(self, selection: UnitAction) -> Iterator[UnitAction]:
        units = self._view.units[0, [self._rows[unit_id] for unit_id in selection.units]]
        if selection.HasField("position"):
            yield from self._iter_defaults(selection)
            yield derive_action(selection, "hold")
            yield derive_action(selection, "move")
            if self._list_supported_units(selection):
                yield derive_action(selection, "support")
            for contact in self._list_targets(selection):
                if contact["age_turns"]:
                    yield derive_action(selection, "fire", contact["id"])
            weapons = self._view.rules.weapons[0, units["type"]]
            if weapons["area_fire"].any():
                yield derive_action(selection, "fire-hex")
            if weapons["smoke_turns"].any():
                yield derive_action(selection, "smoke")
        kinds = ["hold", SILENT_KIND, "wait", "hide"]
        if (self._view.rules.types["rides"][0, units["type"]] & (units["carrier"] == 0)).any():
            kinds.append("mount")
        if units["carrier"].any():
            kinds.append("dismount")
        for kind in kinds:
            yield UnitAction(kind=kind, units=selection.units)

    def _resolve(self, action: UnitAction) -> ResolvedAction:
        match action.kind:
            case "hold" if not action.HasField("position"):
                return self._resolve_halt(action)
            case "go" | "hold":
                return self._resolve_route(action)
            case "support":
                return self._resolve_support(action)
            case "silent":
                orders = [StandingOrder(unit=unit, kind=SILENT_KIND) for unit in action.units]
                return ResolvedAction("Hold fire", "until cancelled", standing_orders=orders)
            case "move":
                label = f"Move towards {_get_hex(self._require_point(action))}, this turn"
                return self._resolve_click(label, action)
            case "fire":
                return self._resolve_fire(action)
            case "fire-hex":
                return self._resolve_area_fire(action)
            case "smoke":
                label = f"Lay smoke on {_get_hex(self._require_point(action))}"
                return self._resolve_click(label, action, mode="smoke")
        name, label = _PLAIN_ACTIONS[action.kind]
        return self._resolve_orders(
            label, action.units, lambda order: Order(unit=order.unit, action=name)
        )

    def _normalize_action(self, action: UnitAction) -> UnitAction:
        action = super()._normalize_action(action)
        if action.contact:  # a symbol can be larger than its hex
            contact = self._get_contact(action.contact)
            action.position.CopyFrom(point(contact["x"], contact["y"]))
        return action

    def _convert_to_position(self, at: Point) -> Point:
        return point(*find_nearest_hex(at.x, at.y))

    def _convert_to_scene(self, position: Point) -> Point:
        return point(*compute_hex_centre(*_get_hex(position)))

    def _format_position(self, position: Point) -> str:
        x, y = _get_hex(position)
        terrain = self._view.rules.terrain
        if 0 <= x < terrain.column_count and 0 <= y < terrain.row_count:
            return self._labels.format_position({"x": x, "y": y})
        return "off the map"

    def _get_unit(self, unit_id: int) -> Row:
        return self._view.units[0, self._rows[unit_id]]

    def _list_targets(self, action: UnitAction) -> list[Row]:
        """Return the living tracks in the hex: the clicked one first, then the most recent."""
        contacts = _select_in_hex(self._view.contacts[0], action.position)
        return sorted(contacts, key=lambda row: (row["id"] != action.contact, row["age_turns"]))

    def _list_supported_units(self, action: UnitAction) -> list[int]:
        if action.supported_units or not action.HasField("position"):
            return list(action.supported_units)
        units = _select_in_hex(self._view.units[0], action.position)
        unit_ids = units["id"][units["presence"] == tables.PRESENCE_ON_MAP].tolist()
        return [unit_id for unit_id in unit_ids if unit_id not in action.units]

    def _resolve_fire(self, action: UnitAction) -> ResolvedAction:
        view = self._view
        self._require_point(action)
        contact_id = action.contact or next((row["id"] for row in self._list_targets(action)), 0)
        if not contact_id:
            raise InvalidArgumentError(f"action: there is no track in {_get_hex(action.position)}")
        label = f"Fire at {self._format_contact(contact_id)}"
        if self._get_contact(contact_id)["age_turns"]:
            label += ", where it was last seen"
        resolved = self._resolve_click(label, action, contact=contact_id)
        table = build_order_table(self._game, view, resolved.orders)
        contact_row = find_row(view.contacts[0], contact_id)
        for order in resolved.orders:
            row = self._rows[order.unit]
            moves = bool(len(trace_route(view, row, table[0, row]).cells))
            resolved.hit_probabilities.append(preview_shot(view, row, contact_row, 0, moves)[1])
        return resolved

    def _resolve_area_fire(self, action: UnitAction) -> ResolvedAction:
        label = f"Fire at the hex {_get_hex(self._require_point(action))}"
        resolved = self._resolve_click(label, action, mode="fire")
        table = build_order_table(self._game, self._view, resolved.orders)
        rows = [self._rows[order.unit] for order in resolved.orders]
        texts = dict.fromkeys(
            format_hex_probabilities(self._view, row, table[0, row]) for row in rows
        )
        resolved.detail = "; ".join(texts)
        return resolved

    def _iter_units_on_map(self, action: UnitAction, resolved: ResolvedAction) -> Iterator[Row]:
        for unit_id in action.units:
            if (unit := self._get_unit(unit_id))["presence"]:
                self._omit_unit(resolved, unit_id, "is not on the map")
            else:
                yield unit

    def _resolve_halt(self, action: UnitAction) -> ResolvedAction:
        resolved = ResolvedAction("Hold here", "until cancelled")
        resolved.standing_orders = [
            StandingOrder(unit=unit["id"], kind="hold", x=unit["x"], y=unit["y"])
            for unit in self._iter_units_on_map(action, resolved)
        ]
        return resolved

    def _resolve_support(self, action: UnitAction) -> ResolvedAction:
        supported_ids = [
            unit_id
            for unit_id in self._list_supported_units(action)
            if self._get_unit(unit_id)["health"] > 0
        ]
        if not supported_ids:
            raise InvalidArgumentError(
                "action: `support` needs living `supported_units`, or another unit at its point"
            )
        names = format_unit_names([self.get_unit_name(unit_id) for unit_id in supported_ids])
        resolved = ResolvedAction(f"Support {names}", "until cancelled")
        for unit in self._iter_units_on_map(action, resolved):
            if unit["id"] in supported_ids:
                self._omit_unit(resolved, unit["id"], "cannot support its own group")
            else:
                resolved.standing_orders.append(
                    StandingOrder(unit=unit["id"], kind="support", supported_units=supported_ids)
                )
        return resolved

    def _resolve_route(self, action: UnitAction) -> ResolvedAction:
        """Give each unit the hex, or once that is full, the nearest that has room."""
        goal = _get_hex(self._require_point(action))
        resolved = ResolvedAction(f"Go to {goal}" + (" and hold" if action.kind == "hold" else ""))
        resolved.has_destination = True
        units = list(self._iter_units_on_map(action, resolved))
        walkers = self._create_walker_menu()
        checked = walkers._resolve_orders(
            "", [unit["id"] for unit in units], lambda order: _build_move(order.unit, goal)
        )
        resolved.omissions |= checked.omissions
        able_ids = {order.unit for order in checked.orders}
        occupancy = self._count_reserved_hexes(action)
        goal_row = np.array([goal], standing_kernels.POSITION)[0]
        destinations: dict[int, Hex] = {}
        # Carriers come before their riders, which take no room and go where the carrier goes.
        units.sort(key=lambda unit: (unit["carrier"] != 0, compute_distance(unit, goal_row)))
        for unit in units:
            unit_id = int(unit["id"])
            if unit["carrier"] in destinations:
                destinations[unit_id] = destinations[unit["carrier"]]
                resolved.omissions.pop(unit_id, None)
            elif unit_id not in able_ids:
                continue
            elif destination := walkers._find_destination(unit_id, goal, occupancy):
                destinations[unit_id] = destination
                occupancy[destination] += 1
            else:
                self._omit_unit(resolved, unit_id, f"cannot get to {goal}, or finds no room there")
        formation = max((order.formation for order in self._plan.standing_orders), default=0) + 1
        for unit_id, (x, y) in sorted(destinations.items()):
            order = StandingOrder(unit=unit_id, kind=action.kind, x=x, y=y)
            order.formation = formation if action.kind == "go" else 0
            resolved.standing_orders.append(order)
        if set(destinations.values()) - {goal}:
            resolved.detail = "spread out for the stacking limit"
        return resolved

    def _create_walker_menu(self) -> "HexActionMenu":
        """Return this menu with every rider dismounted, so that its route can be checked."""
        units = self._view.units.copy()
        units["carrier"] = 0
        return HexActionMenu(self._game, self._labels, self._view._replace(units=units), self._plan)

    def _count_reserved_hexes(self, action: UnitAction) -> Counter[Hex]:
        """Count the other units that will stay in a hex, or are on their way to it."""
        counts = Counter[Hex]()
        destinations = {
            order.unit: (order.x, order.y)
            for order in self._plan.standing_orders
            if order.kind in ("go", "hold")
        }
        for unit in self._view.units[0]:
            if unit["id"] in action.units or unit["health"] <= 0 or unit["carrier"]:
                continue
            if unit["id"] in destinations:
                counts[destinations[unit["id"]]] += 1
            elif unit["holds_position"] and not unit["presence"]:
                counts[int(unit["x"]), int(unit["y"])] += 1
        return counts

    def _find_destination(self, unit_id: int, goal: Hex, occupancy: Counter[Hex]) -> Hex | None:
        view = self._view
        unit = self._get_unit(unit_id)
        limit = self._labels.scenario.rules.stacking_limit
        is_full = 0 < limit <= occupancy[goal]
        move = np.zeros(1, tables.ORDER)[0]
        move["action"] = tables.MOVE
        for position in self._iter_nearby_hexes(unit, goal) if is_full else [goal]:
            if 0 < limit <= occupancy[position]:
                continue
            move["x"], move["y"] = position
            is_there = position == (unit["x"], unit["y"])
            if is_there or is_movement_effective(view, self._rows[unit_id], move):
                return position
        return None

    def _iter_nearby_hexes(self, unit: Row, goal: Hex) -> Iterator[Hex]:
        """Yield the unmined hexes round `goal`: the nearest first, then those nearest to `unit`."""
        terrain = self._view.rules.terrain
        shape = terrain.row_count, terrain.column_count
        goal_distances = compute_distances(*goal, shape)
        rows, columns = np.nonzero(goal_distances <= _MAX_SPREAD_HEXES)
        unit_distances = compute_distances(unit["x"], unit["y"], shape)[rows, columns]
        for index in np.lexsort((unit_distances, goal_distances[rows, columns])).tolist():
            position = int(columns[index]), int(rows[index])
            positions = np.array([position], standing_kernels.POSITION)
            if not standing_kernels.is_any_mined(self._view, positions):
                yield position


def _get_hex(position: Point) -> Hex:
    return round(position.x), round(position.y)


def _select_in_hex(table: Table, position: Point) -> Table:
    """Return the living units or contacts in a hex."""
    x, y = _get_hex(position)
    rows: Table = table[(table["x"] == x) & (table["y"] == y) & (table["health"] > 0)]
    return rows


def _build_move(unit_id: int, goal: Hex) -> Order:
    return Order(unit=unit_id, action="move", x=goal[0], y=goal[1])
