"""Resetting the hex game, and playing one turn of it.

Each phase computes what every unit does from the state before the phase, and only then applies the
changes. Where units compete for a hex, a random draw decides. The order in which units are stored
therefore has no effect.
"""

from maproom.games.hex import tables
from maproom.games.hex.area_fire import aims_at_hex
from maproom.games.hex.arrivals import admit_arrivals
from maproom.games.hex.combat import (
    apply_pending_damage,
    resolve_close_combat,
    resolve_hex_shot,
    resolve_shot,
    update_suppression,
)
from maproom.games.hex.game_slice import equip_unit, get_game_slice, get_side, get_side_rows
from maproom.games.hex.hazards import has_hazards, reset_hazards, update_smoke
from maproom.games.hex.minefields import detect_minefields, resolve_mine_attacks
from maproom.games.hex.movement import (
    log_shortened_moves,
    mount_and_dismount,
    move_units,
    needs_paths,
    plan_moves,
    set_destinations,
)
from maproom.games.hex.sensing import update_tracks
from maproom.games.hex.tables import Deployment, GameSlice, State, Workspace
from maproom.games.hex.transport import is_deployed
from maproom.games.hex.victory import resolve_exits, update_control, update_result
from maproom.games.view import NO_INDEX, RUNNING
from maproom.kernels.jit import Array, Row, Table, kernel


@kernel
def _reset_unit(game_slice: GameSlice, initial: Row, row: int) -> None:
    """Give the unit in `row` its initial state, off the map."""
    terrain = game_slice.terrain
    unit = game_slice.units[row]
    equip_unit(game_slice, unit, initial.type)
    unit.id = row - terrain.sides[get_side(terrain, row)].first_row + 1
    unit.health = game_slice.types[initial.type].health
    unit.carrier = initial.carrier
    unit.x, unit.y = initial.x, initial.y
    unit.presence = tables.PRESENCE_PENDING
    unit.fired = False
    unit.suppressed_turns = 0
    unit.hidden = initial.hidden
    unit.dug_in = initial.dug_in
    unit.holds_position = initial.holds_position
    unit.supports = initial.supports
    internals = game_slice.internals[row]
    internals.track = internals.arrival_turn = internals.pending_damage = 0


@kernel
def _begin_turn(
    game: Row, parameters: Row, game_slice: GameSlice, deployment: Deployment, workspace: Workspace
) -> None:
    """Admit the turn's arrivals, and update what each side knows."""
    if game.result == RUNNING:
        admit_arrivals(game, parameters, game_slice, deployment, workspace)
    if has_hazards(game_slice.hazards[0]):
        detect_minefields(game, game_slice)
    update_tracks(game, parameters, game_slice)


@kernel
def reset_games(
    state: State, deployment: Deployment, workspace: Workspace, seeds: Array, reset_mask: Array
) -> None:
    """Start each game for which `reset_mask` is true from its seed."""
    for index, game in enumerate(state.games):
        if not reset_mask[index]:
            continue
        game_slice = get_game_slice(state, index)
        game.seed = seeds[index]
        game.turn = 0
        game.result = RUNNING
        game.end_condition = tables.END_NONE
        for side in range(2):
            game.score[side] = game_slice.terrain.sides[side].head_start
            game.track_counts[side] = game.event_counts[side] = 0
            reset_hazards(game_slice.hazards[side], deployment.hazards[side])
        for point_index, control in enumerate(game_slice.control):
            control.owner = game_slice.terrain.points[point_index].initial_owner
            control.holder = NO_INDEX
            control.held_turns = 0
        for row, initial in enumerate(deployment.units):
            _reset_unit(game_slice, initial, row)
        _begin_turn(game, state.rules.parameters[index], game_slice, deployment, workspace)


@kernel
def _has_transport_order(orders: Table) -> bool:
    has_order = False
    for order in orders:
        has_order |= order.action in (tables.MOUNT, tables.DISMOUNT)
    return has_order


@kernel
def _update_postures(game_slice: GameSlice, side: int, orders: Table) -> None:
    """Set `fired`, `hidden` and `dug_in` for this turn, once the destinations are known."""
    first_row = game_slice.terrain.sides[side].first_row
    for row, unit in enumerate(game_slice.units[get_side_rows(game_slice.terrain, side)]):
        order = orders[row]
        is_stationary = not (game_slice.internals[first_row + row].movement_cost or unit.carrier)
        unit.fired = order.target != 0 or aims_at_hex(order.action)
        can_hide = is_stationary and not unit.fired
        unit.hidden = can_hide and (unit.hidden or order.action == tables.HIDE)
        unit.dug_in = unit.dug_in and is_stationary


@kernel
def _resolve_fire(
    game: Row, parameters: Row, game_slice: GameSlice, side: int, orders: Table, attack_log: Array
) -> None:
    first_row = game_slice.terrain.sides[side].first_row
    for row in range(game_slice.terrain.sides[side].unit_count):
        order = orders[row]
        if order.target:
            resolve_shot(game, parameters, game_slice, first_row + row, order, attack_log)
        elif aims_at_hex(order.action):
            resolve_hex_shot(game, parameters, game_slice, first_row + row, order, attack_log)


@kernel
def step_games(
    state: State,
    deployment: Deployment,
    workspace: Workspace,
    side_0_orders: Table,
    side_1_orders: Table,
    attack_log: Array,
) -> None:
    """Play one turn of every running game. The orders, (games, units), must be legal.

    `attack_log` is from `create_attack_log` for a batch of one, or else NO_ATTACK_LOG.
    """
    for index, game in enumerate(state.games):
        if game.result != RUNNING:
            continue
        game_slice = get_game_slice(state, index)
        parameters = state.rules.parameters[index]
        orders = side_0_orders[index], side_1_orders[index]
        has_paths = needs_paths(parameters, game_slice)
        for side in range(2):
            game.event_counts[side] = 0
            if has_paths:
                plan_moves(parameters, game_slice, side, orders[side], workspace)
        for side in range(2):
            if parameters.stacking_limit or _has_transport_order(orders[side]):
                mount_and_dismount(game, parameters, game_slice, side, orders[side], workspace)
            set_destinations(parameters, game_slice, side, orders[side], workspace)
            _update_postures(game_slice, side, orders[side])

        for side in range(2):
            _resolve_fire(game, parameters, game_slice, side, orders[side], attack_log)
        apply_pending_damage(game, game_slice)

        move_units(game_slice)
        if has_paths:
            log_shortened_moves(game, game_slice, workspace)
            resolve_mine_attacks(game, parameters, game_slice)
            detect_minefields(game, game_slice)  # before the damage, which may destroy the finder
            apply_pending_damage(game, game_slice)

        for row, unit in enumerate(game_slice.units):
            if is_deployed(unit) and game_slice.types[unit.type].close_combat > 0:
                resolve_close_combat(game, parameters, game_slice, row, attack_log)
        apply_pending_damage(game, game_slice)

        for side in range(2):
            if game_slice.terrain.sides[side].exit_field_index != NO_INDEX:
                resolve_exits(game, game_slice, side, orders[side])
            if has_hazards(game_slice.hazards[side]):
                update_smoke(game_slice.hazards[side])
        update_suppression(game, parameters, game_slice)
        game.turn += 1
        update_result(game, parameters, game_slice, update_control(game, game_slice))
        _begin_turn(game, parameters, game_slice, deployment, workspace)
