"""Where each unit's move ends, given minefields, zones of control and the stacking limit."""

from maproom.games.hex import tables
from maproom.games.hex.game_slice import (
    STACKING_PURPOSE,
    get_side_rows,
    log_unit_event,
    move_riders,
)
from maproom.games.hex.geometry import compute_distance, get_cell_index
from maproom.games.hex.hazards import has_hazards, is_in_hazard
from maproom.games.hex.routes import (
    find_flow_field,
    get_max_hexes,
    get_order_field_index,
    get_order_heading,
    get_step_heading,
    is_movement,
    limit_by_known_mines,
    trace_movement,
    trace_order,
)
from maproom.games.hex.stacking import dismount_riders, limit_moves, shuffle_rows
from maproom.games.hex.tables import GameSlice, Terrain, Workspace
from maproom.games.hex.transport import find_carrier, is_deployed
from maproom.kernels.jit import (
    Array,
    Row,
    Table,
    allocating_kernel,
    cold_kernel,
    internal_kernel,
    kernel,
)


@internal_kernel
def is_in_zone(enemy: Row, enemy_type: Row, is_suppressed: bool, position: Row) -> bool:
    """Return whether `position` is in the zone of control of a deployed `enemy`."""
    has_zone = enemy_type.takes_ground and not is_suppressed
    return bool(has_zone and compute_distance(enemy, position) <= 1)


@kernel
def _fill_steps(
    terrain: Terrain,
    hazards: Table,
    unit: Row,
    unit_type: Row,
    order: Row,
    flow_field: Array,
    path: Table,
) -> int:
    heading = get_order_heading(order)
    movement = trace_movement(terrain, unit, unit_type, flow_field, heading, get_max_hexes(order))
    hex_count = limit_by_known_mines(
        terrain, hazards, unit, unit_type, flow_field, heading, movement.hex_count
    )
    for step in range(hex_count):
        cell_index = path[step].cell_index
        step_heading = get_step_heading(flow_field, heading, cell_index)
        step_cost = terrain.costs[unit_type.mobility, cell_index, step_heading]
        path[step + 1].cell_index = cell_index + terrain.heading_offsets[step_heading]
        path[step + 1].cost = path[step].cost + step_cost
    return hex_count


@allocating_kernel
def _fill_route_steps(
    terrain: Terrain, hazards: Table, unit: Row, unit_type: Row, order: Row, side: int, path: Table
) -> int:
    flow_field = find_flow_field(terrain, hazards, unit, unit_type, order, side)
    return _fill_steps(terrain, hazards, unit, unit_type, order, flow_field, path)


@internal_kernel
def fill_path(
    terrain: Terrain, hazards: Table, unit: Row, unit_type: Row, order: Row, side: int, path: Table
) -> int:
    """Write the PATH_STEPs that `order` intends, given the known minefields. Return their count."""
    path[0].cell_index = get_cell_index(terrain, unit)
    path[0].cost = 0
    if not is_movement(order.action):
        return 0
    # Only a route allocates. Counting the references to `terrain` costs more than a short path.
    if order.action == tables.MOVE:
        return _fill_route_steps(terrain, hazards, unit, unit_type, order, side, path)
    field_index = get_order_field_index(terrain, order, side)
    flow_field = terrain.flow_fields[field_index, unit_type.mobility, side]
    return _fill_steps(terrain, hazards, unit, unit_type, order, flow_field, path)


@kernel
def _is_in_enemy_zone(game_slice: GameSlice, side: int, cell: Row) -> bool:
    for enemy in game_slice.units[get_side_rows(game_slice.terrain, 1 - side)]:
        enemy_type = game_slice.types[enemy.type]
        if is_deployed(enemy) and is_in_zone(enemy, enemy_type, enemy.suppressed_turns > 0, cell):
            return True
    return False


@internal_kernel
def needs_paths(parameters: Row, game_slice: GameSlice) -> bool:
    """Return whether anything can shorten a move. If not, only its last hex is computed."""
    has_rule = parameters.stacking_limit > 0 or parameters.zone_of_control
    return bool(has_rule or has_hazards(game_slice.hazards[0]))


@cold_kernel
def plan_moves(
    parameters: Row, game_slice: GameSlice, side: int, orders: Table, workspace: Workspace
) -> None:
    """Trace each unit's path into `workspace`, up to the first minefield or enemy zone."""
    terrain = game_slice.terrain
    hazards = game_slice.hazards[side]
    first_row = terrain.sides[side].first_row
    for row, unit in enumerate(game_slice.units[get_side_rows(game_slice.terrain, side)]):
        unit_type = game_slice.types[unit.type]
        path = workspace.paths[first_row + row]
        move = workspace.moves[first_row + row]
        move.hex_count = fill_path(terrain, hazards, unit, unit_type, orders[row], side, path)
        move.is_halted = False
        for step in range(1, move.hex_count):
            cell = terrain.cells[path[step].cell_index]
            is_mined = is_in_hazard(hazards, tables.UNDETECTED_MINEFIELD, cell)
            move.is_halted = parameters.zone_of_control and _is_in_enemy_zone(
                game_slice, side, cell
            )
            if move.is_halted or (is_mined and not unit_type.ignores_mines):
                move.hex_count = step
                break
        move.max_hex_count = move.hex_count


@cold_kernel
def mount_and_dismount(
    game: Row,
    parameters: Row,
    game_slice: GameSlice,
    side: int,
    orders: Table,
    workspace: Workspace,
) -> None:
    """Carry out the side's MOUNT and DISMOUNT orders, and draw its priorities for stacking."""
    terrain = game_slice.terrain
    first_row = terrain.sides[side].first_row
    units = game_slice.units[get_side_rows(game_slice.terrain, side)]
    internals = game_slice.internals[first_row:]
    for row in range(len(units)):
        if orders[row].action == tables.MOUNT:
            internals[row].pending_carrier = units[find_carrier(units, game_slice.types, row)].id
    limit = parameters.stacking_limit
    if limit:
        rows = workspace.priorities[: len(units)]
        shuffle_rows(rows, game.seed, game.turn, first_row, STACKING_PURPOSE)
        dismount_riders(
            terrain, limit, game_slice.types, units, orders, rows, game.seed, game.turn, first_row
        )
    for row, unit in enumerate(units):
        if orders[row].action == tables.MOUNT:
            unit.carrier = internals[row].pending_carrier
        elif orders[row].action == tables.DISMOUNT:
            if limit == 0:
                unit.carrier = 0
            elif unit.carrier:
                log_unit_event(game, game_slice, first_row + row, tables.BLOCKED, 0)


@internal_kernel
def set_destinations(
    parameters: Row, game_slice: GameSlice, side: int, orders: Table, workspace: Workspace
) -> None:
    """Set each unit's `destination_index` and `movement_cost`."""
    terrain = game_slice.terrain
    first_row = terrain.sides[side].first_row
    units = game_slice.units[get_side_rows(game_slice.terrain, side)]
    limit = parameters.stacking_limit
    if limit:
        limit_moves(terrain, limit, game_slice.types, units, first_row, workspace)
    has_paths = needs_paths(parameters, game_slice)
    for row, unit in enumerate(units):
        internals = game_slice.internals[first_row + row]
        if has_paths:
            last_step = workspace.paths[first_row + row, workspace.moves[first_row + row].hex_count]
            internals.destination_index = last_step.cell_index
            internals.movement_cost = last_step.cost
        else:
            movement = trace_order(terrain, unit, game_slice.types[unit.type], orders[row], side)
            internals.destination_index = movement.cell_index
            internals.movement_cost = movement.cost


@cold_kernel
def log_shortened_moves(game: Row, game_slice: GameSlice, workspace: Workspace) -> None:
    """Log why each survivor's move ended early. A wreck never met the zone, so it reports none."""
    for row, move in enumerate(workspace.moves):
        is_blocked = move.hex_count < move.max_hex_count
        if (is_blocked or move.is_halted) and game_slice.units[row].health > 0:
            kind = tables.BLOCKED if is_blocked else tables.HALTED
            log_unit_event(game, game_slice, row, kind, 0)


@internal_kernel
def move_units(game_slice: GameSlice) -> None:
    """Move the survivors to their destinations, with their riders."""
    for row, unit in enumerate(game_slice.units):
        internals = game_slice.internals[row]
        if internals.movement_cost and unit.health > 0:
            cell = game_slice.terrain.cells[internals.destination_index]
            unit.x, unit.y = cell.x, cell.y
            if game_slice.types[unit.type].burns_fuel:
                unit.fuel -= internals.movement_cost / tables.COST_SCALE
    move_riders(game_slice)
