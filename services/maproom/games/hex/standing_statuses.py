"""Tells a commander how the hex game's standing orders stand."""

from collections.abc import Sequence

import numpy as np

from maproom.games.hex import standing_kernels, tables
from maproom.games.hex.geometry import compute_distance
from maproom.games.hex.labels import Labels, get_side
from maproom.games.hex.maps.grid import compute_hex_centre
from maproom.games.hex.queries import is_movement_effective
from maproom.games.hex.standing_kernels import StandingTables
from maproom.games.hex.standing_routes import (
    Hex,
    RouteForecast,
    compute_standing_moves,
    forecast_routes,
    is_leaving_hex,
)
from maproom.games.presenter import point
from maproom.games.unit_actions import format_unit_names
from maproom.games.view import View
from maproom.kernels.jit import Row, Table
from maproom.orders import SILENT_KIND
from maproom.v1.advice_pb2 import StandingOrder
from maproom.v1.board_pb2 import Point
from maproom.v1.orders_pb2 import StandingOrderStatus as Status

_MOVEMENT_COLUMNS = ["action", "x", "y", "hexes"]
_Report = tuple[Status.State.ValueType, str]  # a state, and its detail


def format_standing_order(labels: Labels, side: int, order: StandingOrder) -> str:
    match order.kind:
        case "go":
            return f"Go to ({order.x}, {order.y})"
        case "hold":
            return f"Hold ({order.x}, {order.y})"
        case "support":
            names = [labels.get_unit_name(side, unit_id) for unit_id in order.supported_units]
            return f"Support {format_unit_names(names)}"
    return "Hold fire"


class StatusBuilder:
    """Reports on the standing `orders` in a `view` of one game."""

    def __init__(
        self, labels: Labels, view: View, orders: Sequence[StandingOrder], standing: StandingTables
    ) -> None:
        self._labels = labels
        self._view = view
        self._units = view.units[0]
        self._rows = {unit_id: row for row, unit_id in enumerate(self._units["id"].tolist())}
        self._orders = orders
        self._standing = standing
        self._moves, self._roles = compute_standing_moves(view, standing)
        self._has_arrived = np.zeros(len(self._units), np.bool_)
        standing_kernels.mark_arrived_units(view, standing, self._has_arrived)

    def list_ended_orders(self) -> list[Status]:
        causes = [self._find_failure_cause(order) for order in self._orders]
        arrived_ids, moving_formations = self._find_progress(
            [order for order, cause in zip(self._orders, causes, strict=True) if not cause]
        )
        statuses = []
        for order, cause in zip(self._orders, causes, strict=True):
            if cause:
                statuses.append(self._build_status(order, (Status.STATE_IMPOSSIBLE, cause)))
            elif order.kind == "go" and order.unit in arrived_ids:
                if order.formation in moving_formations:
                    continue
                detail = f"{self._describe_arrival(order)}, and the advisers plan it again"
                statuses.append(self._build_status(order, (Status.STATE_DONE, detail)))
        return statuses

    def list_statuses(self, orders: Table) -> list[Status]:
        routes = forecast_routes(self._view, self._standing, orders)
        statuses = []
        for order in self._orders:
            if (row := self._rows.get(order.unit)) is None:
                continue
            if order.kind == SILENT_KIND:
                status = self._build_status(order, (Status.STATE_ACTIVE, "until you cancel it"))
            elif order.kind == "support":
                status = self._build_support_status(order, row)
            elif route := routes.get(order.unit):
                status = self._build_route_status(order, row, route)
            else:
                continue
            if self._is_overridden(order, row, orders[0, row]):
                status.state = Status.STATE_OVERRIDDEN
                status.detail = f"your order for this turn comes first; {status.detail}"
            statuses.append(status)
        return statuses

    def _find_progress(self, orders: Sequence[StandingOrder]) -> tuple[set[int], set[int]]:
        """Return the units whose `go` has arrived, and the formations that they still wait for.

        Nobody waits for a unit that cannot move at all, since those who wait may be in its way.
        """
        orders = [order for order in orders if order.kind == "go"]
        arrived_ids = {order.unit for order in orders if self._has_arrived[self._rows[order.unit]]}
        late_orders = [order for order in orders if order.unit not in arrived_ids]
        if arrived_ids and late_orders and self._labels.scenario.rules.stacking_limit:
            routes = forecast_routes(self._view, self._standing, self._moves)
            stuck_ids = [
                unit_id
                for unit_id, route in routes.items()
                if route.is_stuck and len(route.hexes) == 1
            ]
            late_orders = [order for order in late_orders if order.unit not in stuck_ids]
        return arrived_ids, {order.formation for order in late_orders}

    def _build_status(self, order: StandingOrder, report: _Report) -> Status:
        label = format_standing_order(self._labels, get_side(self._view), order)
        return Status(order=order, state=report[0], label=label, detail=report[1])

    def _find_failure_cause(self, order: StandingOrder) -> str:
        """Return why `order` can never be carried out, or ""."""
        row = self._rows.get(order.unit)
        if row is None or self._units["health"][row] <= 0:
            return "the unit is destroyed"
        unit = self._units[row]
        if unit["presence"] == tables.PRESENCE_EXITED:
            return "the unit has left the map"
        if order.kind == "support":
            is_left = (self._units["health"] > 0) & (
                self._units["presence"] != tables.PRESENCE_EXITED
            )
            is_supported = np.isin(self._units["id"], order.supported_units)
            return "" if (is_left & is_supported).any() else "no supported unit is left"
        if order.kind == SILENT_KIND or self._has_arrived[row] or unit["carrier"]:
            return ""
        move = self._moves[0, row]
        if move["action"] == tables.MOVE and is_movement_effective(self._view, row, move):
            return ""
        return "its fuel has run out" if self._lacks_fuel(unit, 0) else "it has no way there"

    def _lacks_fuel(self, unit: Row, hex_count: int) -> bool:
        """Return whether the fuel may not last for one hex more than `hex_count`."""
        unit_type = self._view.rules.types[0, unit["type"]]
        max_step_cost = int(self._view.rules.terrain.costs[unit_type["mobility"]].max())
        fuel_budget = unit["fuel"] * tables.COST_SCALE
        return bool(unit_type["burns_fuel"] and fuel_budget < (hex_count + 1) * max_step_cost)

    def _is_overridden(self, order: StandingOrder, row: int, sent: Row) -> bool:
        action = sent["action"]
        if order.kind == SILENT_KIND:
            return bool(sent["target"] or action >= tables.FIRE)
        move = self._moves[0, row]
        if move["action"] == tables.HOLD and not self._units["carrier"][row]:
            return bool(is_leaving_hex(sent))
        halts_to_fire = order.kind == "support" and action == tables.HOLD and sent["target"]
        if halts_to_fire or self._roles[0, row] != standing_kernels.FIXED:
            return False
        return bool(sent[_MOVEMENT_COLUMNS].tolist() != move[_MOVEMENT_COLUMNS].tolist())

    def _describe_arrival(self, order: StandingOrder) -> str:
        unit = self._units[self._rows[order.unit]]
        if (unit["x"], unit["y"]) == (order.x, order.y):
            return "it has arrived"
        return "it has arrived beside that hex, which is full"

    def _build_route_status(self, order: StandingOrder, row: int, route: RouteForecast) -> Status:
        status = self._build_status(order, self._report_progress(order, row, route))
        status.destination.CopyFrom(_build_point((order.x, order.y)))
        if len(route.hexes) > 1:
            status.route.extend(map(_build_point, route.hexes))
            status.turn_ends.extend(map(_build_point, route.turn_ends))
            if route.arrival_turn is not None:
                status.arrival_turn = route.arrival_turn
            if self._crosses_mines(row, route):
                status.detail += "; its route enters a known minefield"
        return status

    def _report_progress(self, order: StandingOrder, row: int, route: RouteForecast) -> _Report:
        if self._has_arrived[row]:
            if order.kind == "hold":
                return Status.STATE_ACTIVE, "until you cancel it"
            return (
                Status.STATE_WAITING,
                f"{self._describe_arrival(order)}, and waits for the others",
            )
        if route.is_stuck:
            is_limited = self._labels.scenario.rules.stacking_limit
            lacks_fuel = self._lacks_fuel(self._units[row], len(route.hexes))
            cause = "the stacking limit" if is_limited and not lacks_fuel else "lack of fuel"
            return Status.STATE_BLOCKED, f"{cause} will stop it at {route.hexes[-1]}"
        if route.arrival_turn is None:
            last_turn = int(self._view.header["turn"][0]) + len(route.turn_ends)
            detail = f"does not arrive by turn {last_turn}"
        else:
            detail = f"arrives on turn {route.arrival_turn}"
        action = self._moves["action"][0, row]
        if action == tables.DISMOUNT:
            return Status.STATE_ACTIVE, f"dismounts, and {detail}"
        is_limited = self._labels.scenario.rules.stacking_limit
        if is_limited and route.turn_ends[:1] == route.hexes[:1]:
            return Status.STATE_BLOCKED, f"makes no progress in this turn; {detail}"
        return Status.STATE_ACTIVE, detail

    def _crosses_mines(self, row: int, route: RouteForecast) -> bool:
        view = self._view
        if view.rules.types["ignores_mines"][0, self._units["type"][row]]:
            return False
        positions = np.array(route.hexes[1:], standing_kernels.POSITION)
        return standing_kernels.is_any_mined(view, positions)

    def _build_support_status(self, order: StandingOrder, row: int) -> Status:
        unit = self._units[row]
        is_member = self._standing.supported[order.unit - 1]
        centre_row = standing_kernels.find_central_unit(self._units, is_member)
        if centre_row < 0:
            return self._build_status(order, (Status.STATE_WAITING, "they are not on the map yet"))
        centre = self._units[centre_row]
        hex_count = standing_kernels.compute_support_hexes(self._view.rules.types[0, unit["type"]])
        name = self._labels.get_unit_name(get_side(self._view), centre["id"])
        goal = f"within {hex_count} hexes of {name}"
        is_near = compute_distance(unit, centre) <= hex_count
        if is_near or unit["carrier"] or self._moves["action"][0, row] == tables.MOVE:
            detail = f"keeps {goal}, and fires first at what threatens the group"
            status = self._build_status(order, (Status.STATE_ACTIVE, detail))
        else:
            status = self._build_status(order, (Status.STATE_BLOCKED, f"has no way to {goal}"))
        status.route.extend(_build_point((end["x"], end["y"])) for end in (unit, centre))
        return status


def _build_point(position: Hex) -> Point:
    return point(*compute_hex_centre(*position))
