"""The menus and the map clicks that change a hex order."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.hex import tables
from maproom.games.hex.labels import Labels
from maproom.games.hex.maps.grid import compute_hex_centre, find_nearest_hex
from maproom.games.hex.queries import (
    is_movement_effective,
    mark_aim_hexes,
    preview_shot,
    trace_route,
)
from maproom.games.hex.shot_previews import find_shot, format_hex_probabilities
from maproom.games.presenter import build_control, select_menu_targets
from maproom.games.view import NO_INDEX, View, find_row
from maproom.kernels.jit import Array, Row
from maproom.orders import changed
from maproom.v1.board_pb2 import ClickMode, Control
from maproom.v1.decision_pb2 import Click
from maproom.v1.game_pb2 import Order

OrderFields = dict[str, Any]
MenuChoices = Iterator[tuple[str, OrderFields]]
AIM_ACTIONS = ("fire", "smoke")  # they aim at the order's hex
_CLICK_MODE_LABELS = {"": "Move or target", "fire": "Fire at a hex", "smoke": "Lay smoke"}
_HALT: OrderFields = {"action": "hold", "x": 0, "y": 0, "objective": 0, "heading": 0, "hexes": 0}
_HOLD_FIRE: OrderFields = {"target": 0, "weapon": 0}
# The fields of _HALT, besides `action`, that the rules read for each action.
_ACTION_FIELDS = {
    "move": ("x", "y", "hexes"),
    "advance": ("objective", "hexes"),
    "overwatch": ("objective", "hexes"),
    "march": ("heading", "hexes"),
    "cover": ("hexes",),
    "exit": ("hexes",),
    "fire": ("x", "y"),
    "smoke": ("x", "y"),
}


class OrderMenus:
    """The ways to change the order of one living unit on the map."""

    def __init__(self, labels: Labels, view: View, row: int, order: Order) -> None:
        self._labels = labels
        self._view = view
        self._row = row
        self._order = order
        self._unit = view.units[0, row]
        self._unit_type = labels.get_type(self._unit)
        self._aims_at_hex = order.action in AIM_ACTIONS

    def build_controls(self) -> list[Control]:
        order = self._order
        controls = [build_control("Movement", order, self._iter_movement_choices())]
        if self._unit["carrier"]:
            return controls
        if fire_choices := [*self._iter_track_choices(), *self._iter_hex_choices()]:
            hold_fire = _HALT | _HOLD_FIRE if self._aims_at_hex else _HOLD_FIRE
            controls.append(build_control("Fire", order, [("Hold fire", hold_fire), *fire_choices]))
        if self._aims_at_hex:
            controls += self._build_aim_controls()
        return controls

    def build_click_modes(self) -> list[ClickMode]:
        actions = dict.fromkeys(action for action, _, _ in self._iter_area_weapons())
        if self._unit["carrier"] or not actions:
            return []
        selected_name = self._order.action if self._aims_at_hex else ""
        return [
            ClickMode(name=name, label=_CLICK_MODE_LABELS[name], selected=name == selected_name)
            for name in ("", *actions)
        ]

    def apply_click(self, click: Click) -> Order:
        order = self._order
        x, y = find_nearest_hex(click.at.x, click.at.y)
        if click.mode in AIM_ACTIONS:
            # A symbol can be larger than its hex.
            if (contact_row := find_row(self._view.contacts[0], click.contact)) != NO_INDEX:
                x, y = self._view.contacts[["x", "y"]][0, contact_row].tolist()
            weapon = order.weapon if order.action == click.mode else 0
            return changed(order, **_build_aim_fields(click.mode, x, y, weapon))
        if click.mode:
            raise InvalidArgumentError(
                f"click.mode: {click.mode[:80]!r} is unknown; give fire, smoke or none"
            )
        if click.contact:
            halt_fields = {} if self._allows_fire(order.action) else _HALT
            return changed(order, **halt_fields, target=click.contact, weapon=0)
        fire_fields = {} if self._allows_fire("move") else _HOLD_FIRE
        return changed(changed(order, **_HALT, **fire_fields), action="move", x=x, y=y)

    def _allows_fire(self, action_name: str) -> bool:
        """Return whether the unit can fire at a track while it takes that action."""
        action = _parse_action(action_name)
        is_movement = tables.MOVE <= action <= tables.EXIT
        return action == tables.HOLD or (is_movement and self._unit_type.fires_on_move)

    def _iter_movement_choices(self) -> MenuChoices:
        view = self._view
        row = self._row
        current_fields = _get_movement_fields(self._order)
        options = _list_movement_options(view.objectives["id"][0].tolist())
        if self._aims_at_hex:
            yield "Hold", {}
            options.remove(_HALT)
        elif current_fields not in options:
            options.insert(0, current_fields)
        for fields in options:
            if fields == current_fields or is_movement_effective(view, row, _build_row(fields)):
                keeps_fire = self._allows_fire(fields["action"]) and not self._aims_at_hex
                text = self._labels.format_movement(view, Order(**fields))
                yield text, fields if keeps_fire else fields | _HOLD_FIRE

    def _iter_track_choices(self) -> MenuChoices:
        view = self._view
        row = self._row
        order = self._order
        contacts = view.contacts[0]
        halt_fields = {} if self._allows_fire(order.action) else _HALT
        movement = _build_row(_get_movement_fields(order) | halt_fields)
        moves = bool(len(trace_route(view, row, movement).cells))
        best_shots = [preview_shot(view, row, index, 0, moves) for index in range(len(contacts))]
        probabilities = np.array(
            [-1.0 if slot == NO_INDEX else probability for slot, probability in best_shots]
        )
        for index in select_menu_targets(probabilities, contacts["id"] == order.target).tolist():
            contact = contacts[index]
            best_slot, _ = best_shots[index]
            for weapon_number, weapon_name in enumerate(self._unit_type.weapons, 1):
                slot, probability = preview_shot(view, row, index, weapon_number, moves)
                if slot == NO_INDEX:
                    continue
                # Weapon 0 means the best one, unless the order already names that by number.
                is_named = order.target == contact["id"] and order.weapon == weapon_number
                weapon = 0 if slot == best_slot and not is_named else weapon_number
                text = f"{self._labels.format_track(contact)}, {weapon_name} ({probability:.0%})"
                yield text, {**halt_fields, "target": contact["id"], "weapon": weapon}

    def _iter_area_weapons(self) -> Iterator[tuple[str, int, str]]:
        """Yield the action, number and name of each loaded weapon that can aim at a hex."""
        for action in AIM_ACTIONS:
            for slot, name in enumerate(self._unit_type.weapons):
                weapon = self._labels.scenario.weapons[name]
                is_suitable = weapon.area_fire if action == "fire" else weapon.smoke_turns
                if is_suitable and self._unit["rounds"][slot] > 0:
                    yield action, slot + 1, name

    def _iter_hex_choices(self) -> MenuChoices:
        """Yield one choice for each action and weapon. The aim controls then change its hex."""
        order = self._order
        current_shot = None
        if self._aims_at_hex:
            current_row = _build_row(_get_movement_fields(order) | {"weapon": order.weapon})
            current_shot = find_shot(self._view, self._row, current_row)
        for action, weapon_number, weapon_name in self._iter_area_weapons():
            mask = self._compute_aim_mask(action, weapon_number)
            if not mask.any():
                continue
            keeps_hex = self._aims_at_hex and mask[order.y, order.x]
            x, y = (order.x, order.y) if keeps_hex else self._select_default_hex(mask)
            is_current = current_shot and current_shot.slot + 1 == weapon_number
            weapon = order.weapon if is_current and action == order.action else weapon_number
            fields = _build_aim_fields(action, x, y, weapon)
            if action == "smoke":
                yield f"Smoke on ({x}, {y}), {weapon_name}", fields
            else:
                probabilities = format_hex_probabilities(self._view, self._row, _build_row(fields))
                yield f"Hex ({x}, {y}), {weapon_name} ({probabilities})", fields

    def _build_aim_controls(self) -> list[Control]:
        """Return a menu of columns and one of rows, which together reach every legal hex."""
        order = self._order
        mask = self._compute_aim_mask(order.action, order.weapon)
        column_choices = []
        for x in np.flatnonzero(mask.any(axis=0)).tolist():
            rows = np.flatnonzero(mask[:, x])
            nearest_row = int(rows[abs(rows - order.y).argmin()])
            column_choices.append((f"column {x}", {"x": x, "y": nearest_row}))
        row_choices = [(f"row {y}", {"y": y}) for y in np.flatnonzero(mask[:, order.x]).tolist()]
        return [
            build_control("Target column", order, column_choices),
            build_control("Target row", order, row_choices),
        ]

    def _compute_aim_mask(self, action: str, weapon_number: int) -> Array:
        terrain = self._view.rules.terrain
        mask = np.zeros((terrain.row_count, terrain.column_count), np.bool_)
        order = _build_row({"action": action, "weapon": weapon_number})
        mark_aim_hexes(self._view, self._row, order, mask)
        return mask

    def _select_default_hex(self, mask: Array) -> tuple[int, int]:
        """Return the hex of `mask` nearest to an enemy, or without one to a control point."""
        contacts = self._view.contacts[0]
        living_contacts = contacts[contacts["health"] > 0]
        living_contacts = living_contacts[np.argsort(living_contacts["age_turns"], kind="stable")]
        for contact in living_contacts:
            if mask[contact["y"], contact["x"]]:
                return int(contact["x"]), int(contact["y"])
        goal = living_contacts[0] if len(living_contacts) else self._view.objectives[0, 0]
        goal_x, goal_y = compute_hex_centre(goal["x"], goal["y"])
        rows, columns = np.nonzero(mask)
        xs, ys = compute_hex_centre(columns, rows)  # type: ignore[arg-type]
        index = np.hypot(xs - goal_x, ys - goal_y).argmin()
        return int(columns[index]), int(rows[index])


def clear_unused_fields(order: Order) -> Order:
    """Return `order` without the fields that its action ignores."""
    used_names = ("action", *_ACTION_FIELDS.get(order.action, ()))
    defaults = {name: value for name, value in _HALT.items() if name not in used_names}
    is_firing = order.target or order.action in AIM_ACTIONS
    return changed(order, **defaults, **({} if is_firing else _HOLD_FIRE))


def cancel_fire(order: Order) -> Order:
    return changed(order, **(_HALT if order.action == "fire" else {}), **_HOLD_FIRE)


def _parse_action(name: str) -> int:
    return tables.ACTIONS.index(name or "hold")


def _get_movement_fields(order: Order) -> OrderFields:
    return {name: getattr(order, name) for name in _HALT}


def _build_aim_fields(action: str, x: int, y: int, weapon_number: int) -> OrderFields:
    return _HALT | {"action": action, "x": x, "y": y, "target": 0, "weapon": weapon_number}


def _list_movement_options(objective_ids: list[int]) -> list[OrderFields]:
    options: list[OrderFields] = [{"action": name} for name in tables.ACTIONS[: tables.MOVE]]
    for objective_id in objective_ids:
        options.append({"action": "advance", "objective": objective_id})
        options.append({"action": "overwatch", "objective": objective_id})
    options += [{"action": "cover"}, {"action": "exit"}]
    options += [{"action": "march", "heading": heading} for heading in range(tables.HEADING_COUNT)]
    return [_HALT | fields for fields in options]


def _build_row(fields: Mapping[str, Any]) -> Row:
    order = np.zeros(1, tables.ORDER)[0]
    for name, value in fields.items():
        if value:
            order[name] = _parse_action(value) if name == "action" else value
    return order
