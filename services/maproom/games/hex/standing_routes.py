"""Predicts the routes of standing orders, from what the side knows."""

from dataclasses import dataclass, field

import numpy as np

from maproom.games.hex import tables
from maproom.games.hex.previews import fill_planned_moves
from maproom.games.hex.standing_kernels import (
    GO_KIND,
    HOLD_KIND,
    StandingTables,
    mark_arrived_units,
    write_standing_moves,
)
from maproom.games.hex.table_builder import allocate_workspace
from maproom.games.hex.tables import Workspace
from maproom.games.tables import copy_table
from maproom.games.view import View
from maproom.kernels.jit import Array, Row, Table

Hex = tuple[int, int]  # a column and a row
MAX_FORECAST_TURNS = 60
# An enemy that is kept in place for longer predicts more false delays than real ones.
_STATIONARY_ENEMY_TURNS = 3


@dataclass
class RouteForecast:
    """One unit's way to the hex of its `go` or `hold`."""

    hexes: list[Hex]  # from the one where it stands
    turn_ends: list[Hex] = field(default_factory=list)
    arrival_turn: int | None = None  # None if it does not arrive within the forecast
    is_stuck: bool = False  # the forecast ended because no unit could move any further


def compute_standing_moves(view: View, standing: StandingTables) -> tuple[Table, Array]:
    """Return the orders, without fire, and the roles that `standing` gives in `view`."""
    orders = np.zeros(view.units.shape, tables.ORDER)
    roles = np.zeros(view.units.shape, np.int8)
    write_standing_moves(view, standing, orders, roles)
    return orders, roles


def is_leaving_hex(orders: Table | Row) -> Array:
    """Return whether each of `orders`, or a single one, takes its unit out of its hex."""
    actions = orders["action"]
    is_movement = (actions >= tables.MOVE) & (actions <= tables.EXIT)
    is_leaving: Array = is_movement | (actions == tables.MOUNT)
    return is_leaving


def forecast_routes(
    view: View, standing: StandingTables, first_orders: Table
) -> dict[int, RouteForecast]:
    """Return the route of each unit on the map that has a `go` or a `hold`, by unit id.

    This turn is played with `first_orders`. The enemies in sight keep their zones of control for
    `_STATIONARY_ENEMY_TURNS`. After this turn, the mobile units without such an order are out of
    the way.
    """
    standing = standing._replace(orders=copy_table(standing.orders))
    is_routed_id = np.isin(standing.orders["kind"], (GO_KIND, HOLD_KIND))
    standing.orders["kind"][~is_routed_id] = 0
    units = copy_table(view.units)[0]
    is_routed = is_routed_id[units["id"] - 1] & (units["health"] > 0) & (units["presence"] == 0)
    routes = {
        row: RouteForecast([(int(units["x"][row]), int(units["y"][row]))])
        for row in np.flatnonzero(is_routed).tolist()
    }
    view = view._replace(header=view.header.copy(), units=units[np.newaxis])
    first_turn = int(view.header["turn"][0])
    last_turn = min(int(view.rules.parameters["max_turns"][0]), first_turn + MAX_FORECAST_TURNS)
    workspace = allocate_workspace(view.rules.terrain, len(units))
    orders = first_orders
    for turn in range(first_turn, last_turn + 1):
        has_arrived = np.zeros(len(units), np.bool_)
        mark_arrived_units(view, standing, has_arrived)
        for row, route in routes.items():
            if not has_arrived[row]:
                route.arrival_turn = None
            elif route.arrival_turn is None:
                route.arrival_turn = turn
        is_settled = has_arrived[is_routed].all()
        if turn == last_turn or (is_settled and turn > first_turn):
            break
        if turn > first_turn:
            orders, _ = compute_standing_moves(view, standing)
        if not _play_moves(view, orders, workspace, routes) and turn > first_turn:
            for route in routes.values():
                route.is_stuck = route.arrival_turn is None
            break
        is_carrier = np.isin(units["id"], units["carrier"][is_routed])
        units["health"][~(is_routed | is_carrier | units["holds_position"])] = 0
        units["suppressed_turns"] = np.maximum(units["suppressed_turns"] - 1, 0)
        if turn + 1 - first_turn >= _STATIONARY_ENEMY_TURNS:
            view.header["contacts"] = 0
    for route in routes.values():
        if route.arrival_turn is not None:
            del route.turn_ends[route.arrival_turn - first_turn :]
    return {int(units["id"][row]): route for row, route in routes.items()}


def _play_moves(
    view: View, orders: Table, workspace: Workspace, routes: dict[int, RouteForecast]
) -> bool:
    """Move the units of `view` in place, and extend `routes`. Return whether anything changed."""
    units = view.units[0]
    cells = view.rules.terrain.cells
    positions_before = units[["x", "y", "carrier"]].tolist()
    fill_planned_moves(view, units, orders[0], workspace)
    if not view.rules.parameters["stacking_limit"][0]:
        units["carrier"][orders["action"][0] == tables.DISMOUNT] = 0
    rows_by_id = {unit_id: row for row, unit_id in enumerate(units["id"].tolist())}
    hex_counts = workspace.moves["hex_count"].tolist()
    for row, carrier_id in enumerate(units["carrier"].tolist()):
        mover_row = rows_by_id.get(carrier_id, row)
        steps = workspace.paths[mover_row, 1 : hex_counts[mover_row] + 1]
        hexes = cells[["x", "y"]][steps["cell_index"]].tolist()
        unit = units[row]
        if hexes:
            unit["x"], unit["y"] = hexes[-1]
            if mover_row == row:
                unit["fuel"] -= steps["cost"][-1] / tables.COST_SCALE
        if route := routes.get(row):
            route.hexes += hexes
            route.turn_ends.append((int(unit["x"]), int(unit["y"])))
    return bool(units[["x", "y", "carrier"]].tolist() != positions_before)
