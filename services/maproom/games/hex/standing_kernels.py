"""Turns standing orders into each turn's moves and fire."""

from typing import NamedTuple

import numpy as np

from maproom.games.hex import tables
from maproom.games.hex.dispersion import write_movement
from maproom.games.hex.geometry import compute_cell_index, compute_distance, get_cell_index
from maproom.games.hex.hazards import is_in_hazard
from maproom.games.hex.mine_avoidance import is_mined
from maproom.games.hex.routes import has_route
from maproom.games.hex.side_view import SideView, evaluate_shot, get_side_view
from maproom.games.hex.stacking import can_dismount, has_room
from maproom.games.hex.targeting import assign_targets
from maproom.games.hex.transport import is_deployed, is_on_map
from maproom.games.hex.weapons import get_loaded_mask
from maproom.games.view import NO_INDEX, RUNNING, ExpertConstraints, View, find_row
from maproom.kernels.jit import Array, Row, Table, columns, kernel

POSITION_KINDS = ("", "go", "hold", "support")
NO_KIND, GO_KIND, HOLD_KIND, SUPPORT_KIND = range(len(POSITION_KINDS))
STANDING_ORDER = columns(
    kind=np.int32,
    x=np.int32,
    y=np.int32,
    end_turn=np.int32,  # the first in which it no longer applies
    is_silent=np.bool_,
)
POSITION = columns(x=np.int32, y=np.int32)
# What a standing order leaves to the adviser: everything, all but movement, or nothing.
FREE, STATIONARY, FIXED = range(3)
_MIN_SUPPORT_HEXES = 2
_SUPPORT_RANGE_DIVISOR = 3


class StandingTables(NamedTuple):
    """Indexed by unit id - 1, and the same for every game of a batch."""

    orders: Table  # (units,) of STANDING_ORDER
    supported: Array  # (units, units): whom each unit supports


@kernel
def compute_support_hexes(unit_type: Row) -> int:
    """Return the distance within which a unit keeps to those that it supports."""
    return max(int(unit_type.max_range_hexes) // _SUPPORT_RANGE_DIVISOR, _MIN_SUPPORT_HEXES)


@kernel
def find_central_unit(units: Table, is_member: Array) -> int:
    """Return the row of the member on the map that is nearest to the others, or NO_INDEX."""
    best_row = NO_INDEX
    min_total = tables.UNREACHABLE
    for row, unit in enumerate(units):
        if is_member[unit.id - 1] and is_on_map(unit):
            total = 0
            for other in units:
                if is_member[other.id - 1] and is_on_map(other):
                    total += compute_distance(unit, other)
            if total < min_total:
                best_row = row
                min_total = total
    return best_row


@kernel
def is_any_mined(view: View, positions: Table) -> bool:
    """Return whether any POSITION is in a known enemy minefield, in a view of one game."""
    is_found = False
    for position in positions:
        is_found |= is_in_hazard(view.hazards[0], tables.ENEMY_MINEFIELD, position)
    return is_found


@kernel
def _find_support_cell(view: SideView, unit: Row, centre: Row) -> int:
    """Return the nearest usable cell within supporting distance of `centre`, or NO_INDEX."""
    terrain = view.terrain
    unit_type = view.types[unit.type]
    radius = compute_support_hexes(unit_type)
    # Cells that all connect to the first control point need no search to be told apart.
    point_costs = terrain.potential_fields[0, unit_type.mobility]
    is_connected = point_costs[get_cell_index(terrain, unit)] < tables.UNREACHABLE
    best_index = NO_INDEX
    min_distance = tables.UNREACHABLE
    for y in range(max(centre.y - radius, 0), min(centre.y + radius + 1, terrain.row_count)):
        for x in range(max(centre.x - radius, 0), min(centre.x + radius + 1, terrain.column_count)):
            cell_index = compute_cell_index(terrain.stride, x, y)
            cell = terrain.cells[cell_index]
            distance = compute_distance(unit, cell)
            if distance >= min_distance or compute_distance(centre, cell) > radius:
                continue
            can_enter = False
            for heading, offset in enumerate(terrain.heading_offsets):
                can_enter |= terrain.costs[unit_type.mobility, cell_index - offset, heading] > 0
            is_usable = can_enter and (point_costs[cell_index] < tables.UNREACHABLE) == is_connected
            if is_usable and has_room(view, cell_index) and not is_mined(view, unit, cell):
                best_index = cell_index
                min_distance = distance
    return best_index


@kernel
def _has_arrived(view: SideView, unit: Row, order: Row) -> bool:
    """Return whether a unit is on the hex of its order, or beside it while that is full."""
    distance = compute_distance(unit, order)
    return distance == 0 or (
        distance == 1 and not has_room(view, get_cell_index(view.terrain, order))
    )


@kernel
def mark_arrived_units(view: View, standing: StandingTables, has_arrived: Array) -> None:
    """Write whether each unit of a view of one game is where its `go` or `hold` sends it."""
    side_view = get_side_view(view, 0)
    for row, unit in enumerate(side_view.units):
        has_arrived[row] = _has_arrived(side_view, unit, standing.orders[unit.id - 1])


@kernel
def _find_goal(view: SideView, standing: StandingTables, unit: Row) -> int:
    """Return the cell that a unit heads for: its own once it is there, or NO_INDEX for none."""
    order = standing.orders[unit.id - 1]
    cell_index = get_cell_index(view.terrain, unit)
    if order.kind != SUPPORT_KIND:
        return (
            cell_index if _has_arrived(view, unit, order) else get_cell_index(view.terrain, order)
        )
    centre_row = find_central_unit(view.units, standing.supported[unit.id - 1])
    if centre_row == NO_INDEX:
        return NO_INDEX
    centre = view.units[centre_row]
    unit_type = view.types[unit.type]
    if compute_distance(unit, centre) <= compute_support_hexes(unit_type):
        return cell_index
    goal_index = _find_support_cell(view, unit, centre)
    if goal_index != NO_INDEX and has_route(view.terrain, unit, unit_type, goal_index):
        return goal_index
    return cell_index


@kernel
def _write_rider_order(
    view: SideView, standing: StandingTables, row: int, orders: Table, roles: Array
) -> None:
    """Keep a rider aboard only while its carrier does what the rider's own order asks."""
    rider = view.units[row]
    carrier_row = find_row(view.units, rider.carrier)
    is_carrier_bound = carrier_row != NO_INDEX and roles[carrier_row] != FREE
    is_carrier_moving = is_carrier_bound and orders[carrier_row].action == tables.MOVE
    if orders[row].action == tables.MOVE:
        own = standing.orders[rider.id - 1]
        other = standing.orders[view.units[carrier_row].id - 1]
        is_same_goal = own.x == other.x and own.y == other.y
        is_same_kind = (own.kind == SUPPORT_KIND) == (other.kind == SUPPORT_KIND)
        stays_aboard = is_carrier_moving and is_same_goal and is_same_kind
    elif is_carrier_bound and not is_carrier_moving:
        return
    else:
        stays_aboard = False
    dismounts = not stays_aboard and can_dismount(view, rider)
    write_movement(orders[row], tables.DISMOUNT if dismounts else tables.HOLD, 0, 0)
    roles[row] = FIXED


@kernel
def write_standing_moves(view: View, standing: StandingTables, orders: Table, roles: Array) -> None:
    """Write each unit's movement into `orders` and its role into `roles`, which must be zeros."""
    for index, header in enumerate(view.header):
        if header.result != RUNNING:
            continue
        side_view = get_side_view(view, index)
        terrain = side_view.terrain
        for row, unit in enumerate(side_view.units):
            order = standing.orders[unit.id - 1]
            if order.kind == NO_KIND or header.turn >= order.end_turn or not is_on_map(unit):
                continue
            goal_index = _find_goal(side_view, standing, unit)
            if goal_index == NO_INDEX:
                continue
            moves = goal_index != get_cell_index(terrain, unit) and not unit.holds_position
            roles[index, row] = FIXED if moves or order.kind == GO_KIND else STATIONARY
            if moves:
                orders[index, row].action = tables.MOVE
                orders[index, row].x = terrain.cells[goal_index].x
                orders[index, row].y = terrain.cells[goal_index].y
        for row, unit in enumerate(side_view.units):
            if unit.carrier and roles[index, row] != FREE:
                _write_rider_order(side_view, standing, row, orders[index], roles[index])


@kernel
def _threatens_group(view: SideView, contact: Row, is_member: Array) -> bool:
    for unit in view.units:
        is_in_range = compute_distance(unit, contact) <= view.types[contact.type].max_range_hexes
        if is_member[unit.id - 1] and is_on_map(unit) and is_in_range:
            return True
    return False


@kernel
def _prefer_threats(view: SideView, unit: Row, is_member: Array, barred: Array) -> None:
    """If `unit` can fire at an enemy that has a member in range, bar the enemies that have none."""
    cell_index = get_cell_index(view.terrain, unit)
    weapon_mask = get_loaded_mask(unit, view.types[unit.type])
    has_shot = False
    for row, contact in enumerate(view.contacts):
        if not (has_shot or barred[row]) and _threatens_group(view, contact, is_member):
            has_shot = evaluate_shot(view, unit, cell_index, weapon_mask, contact)[0] != NO_INDEX
    if has_shot:
        for row, contact in enumerate(view.contacts):
            barred[row] |= not _threatens_group(view, contact, is_member)


@kernel
def write_standing_fire(
    view: View,
    closeness: Array,
    tuning: Row,
    standing: StandingTables,
    constraints: ExpertConstraints,
    orders: Table,
    roles: Array,
    assignments: Table,
) -> None:
    """Add targets to the `orders` of `write_standing_moves`, and barred shots to `constraints`.

    The targets are those of the expert's allocation over the whole side. `assignments` is a scratch
    buffer with an ASSIGNMENT for each unit.
    """
    for index in range(len(view.header)):
        side_view = get_side_view(view, index)
        barred = constraints.barred[index]
        is_any_bound = False
        for row, unit in enumerate(side_view.units):
            if roles[index, row] == FREE or not is_deployed(unit):
                continue
            is_any_bound = True
            if standing.orders[unit.id - 1].kind == SUPPORT_KIND:
                _prefer_threats(side_view, unit, standing.supported[unit.id - 1], barred[row])
            elif orders[index, row].action == tables.MOVE:
                for contact_row in range(len(side_view.contacts)):
                    barred[row, contact_row] |= not side_view.types[unit.type].fires_on_move
        if not (is_any_bound and len(side_view.contacts)):
            continue
        assign_targets(side_view, closeness[index], tuning, constraints, index, assignments)
        for row, unit in enumerate(side_view.units):
            assignment = assignments[row]
            if (
                roles[index, row] != FREE
                and assignment.hit_probability > tuning.min_hit_probability
            ):
                orders[index, row].target = side_view.contacts[assignment.contact_row].id
                if not side_view.types[unit.type].fires_on_move:  # a supporting unit halts to fire
                    write_movement(orders[index, row], tables.HOLD, 0, 0)
