"""The names and short descriptions that the hex game's map, menus and sentences share."""

from collections import Counter
from functools import cached_property

from maproom.games.hex import tables
from maproom.games.hex.maps.grid import compute_distances
from maproom.games.hex.scenario import Group, HexScenario, Side, UnitType
from maproom.games.presenter import format_count, format_track_label
from maproom.games.view import View
from maproom.kernels.jit import Array, Row
from maproom.v1.game_pb2 import Order


class Labels:
    def __init__(self, scenario: HexScenario) -> None:
        self.scenario = scenario
        self.sides = list(scenario.sides.values())
        self.type_names = list(scenario.unit_types)
        self._types = list(scenario.unit_types.values())
        self._groups = [side.groups_by_unit for side in self.sides]
        self._unit_names = [_create_unit_names(side) for side in self.sides]
        self._ground_names = {ground.letter: name for name, ground in scenario.grounds.items()}

    @cached_property
    def point_distances(self) -> list[Array]:
        """For each control point: the distance of every hex from its edge, at most 0 within it."""
        shape = self.scenario.map.grid.letters.shape
        return [
            compute_distances(point.column, point.row, shape) - point.radius
            for point in self.scenario.points
        ]

    def get_type(self, entity: Row) -> UnitType:
        """Return the type of a unit or a contact."""
        return self._types[int(entity["type"])]

    def get_group(self, view: View, unit: Row) -> Group:
        return self._groups[get_side(view)][int(unit["id"]) - 1]

    def get_unit_name(self, side: int, unit_id: int) -> str:
        return self._unit_names[side][unit_id - 1]

    def list_weapons(self, side: int, unit_id: int) -> list[str]:
        return self.scenario.unit_types[self._groups[side][unit_id - 1].type].weapons

    def get_point_name(self, objective_id: int) -> str:
        return self.scenario.points[objective_id - 1].name

    def format_track(self, contact: Row) -> str:
        return format_track_label(contact["id"], self.type_names[contact["type"]])

    def format_position(self, position: Row) -> str:
        x, y = position["x"], position["y"]
        name = self._ground_names.get(self.scenario.map.grid.letters[y, x], "no ground")
        return f"{'open ground' if name == 'open' else name} at ({x}, {y})"

    def format_movement(self, view: View, order: Order) -> str:
        """Describe everything in `order` except its fire. A unit that aims at a hex holds."""
        noun = "hexes" if order.hexes > 1 else "hex"
        distance = f" {order.hexes} {noun}" if order.hexes else ""
        limit = f", at most{distance}" if distance else ""
        match order.action:
            case "move":
                return f"Move to ({order.x:.0f}, {order.y:.0f}){limit}"
            case "advance":
                return f"Advance{distance} on {self.get_point_name(order.objective)}"
            case "march":
                return f"March{distance} {tables.HEADINGS[order.heading]}"
            case "overwatch":
                return f"To cover overlooking {self.get_point_name(order.objective)}{limit}"
            case "cover":
                return f"Take cover{limit}"
            case "exit" if side_exit := self.sides[get_side(view)].exit:
                return f"Head for the {side_exit.edge} exit{limit}"
            case "fire" | "smoke":
                return "Hold"
        return (order.action or "hold").capitalize()

    def format_status(self, view: View, unit: Row) -> str:
        if unit["health"] == 0:
            return "destroyed"
        if unit["presence"]:
            return "not arrived" if unit["presence"] == tables.PRESENCE_PENDING else "has left"
        if unit["carrier"]:
            return f"in {self.get_unit_name(get_side(view), unit['carrier'])}"
        facts = (
            "hidden" if unit["hidden"] else f"({unit['x']}, {unit['y']})",
            unit["dug_in"] and "dug in",
            unit["suppressed_turns"] and "suppressed",
            unit["holds_position"] and "cannot move",
            unit["supports"] and "support",
        )
        return ", ".join(filter(None, facts))

    def format_arrival(self, view: View, unit: Row) -> str:
        """Return the turns on which a pending unit can still arrive, such as "turn 4 to 6"."""
        first_turn, last_turn = self.get_group(view, unit).arrives_turn
        first_turn = max(first_turn, int(view.header["turn"][0]) + 1)
        if first_turn > last_turn:  # the map is full, or an external simulator decides
            return "a later turn"
        return (
            f"turn {last_turn}" if first_turn == last_turn else f"turn {first_turn} to {last_turn}"
        )

    def describe_contact(self, contact: Row) -> str:
        if contact["health"] == 0:
            return "has left the map" if contact["exited"] else "destroyed"
        facts = (
            f"health {contact['health']}, on {self.format_position(contact)}",
            contact["dug_in"] and "dug in",
            "suppressed" if contact["suppressed"] and not contact["age_turns"] else "",
            contact["age_turns"] and f"last seen {format_count(contact['age_turns'], 'turn')} ago",
        )
        return ", ".join(filter(None, facts))


def get_side(view: View) -> int:
    return int(view.header["side"][0])


def _create_unit_names(side: Side) -> list[str]:
    base_names = [group.name or group.type.capitalize() for group in side.groups_by_unit]
    total_counts = Counter(base_names)
    running_counts = Counter[str]()
    names = []
    for name in base_names:
        running_counts[name] += 1
        names.append(f"{name} {running_counts[name]}" if total_counts[name] > 1 else name)
    return names
