"""A model's extra inputs: the optional rules, which give 0 if unused, and `tactical_features`."""

from collections.abc import Mapping

import numpy as np

from maproom.games.hex import tables, tactical_features
from maproom.games.hex.action_space import MOVE_COUNT, MOVE_DESCRIPTIONS, trace_move
from maproom.games.hex.geometry import compute_distance, get_cell_index
from maproom.games.hex.hazards import is_in_hazard
from maproom.games.hex.mine_avoidance import is_mined
from maproom.games.hex.previews import is_in_known_zone
from maproom.games.hex.side_view import (
    SideView,
    can_capture,
    compute_travel_turns,
    get_side_view,
    select_points,
)
from maproom.games.hex.stacking import count_units
from maproom.games.hex.tactical_features import (
    count_neighbours,
    evaluate_hex,
    fill_global_features,
    fill_point_features,
    fill_type_features,
)
from maproom.games.hex.transport import is_on_map
from maproom.games.hex.victory import count_exits, count_losses
from maproom.games.view import NO_INDEX, RUNNING, View
from maproom.kernels.jit import Row, Table, get_float_row_type, kernel

_SIDE_FEATURES = {
    "loss_limit_nearness": "(1 + {side} destroyed units) / its `loss_limit`: 1 when one more loss "
    "ends the game. 0 without a limit.",
    "exit_progress": "{side} units that have left, divided by its `exit.units`; 0 if that is 0.",
    "hold_progress": "(1 + the points of {side} `hold_at_end` that it owns) / (1 + their `count`): "
    "1 or more when the condition is met. 0 without one.",
    "sole_capturer": "1 if there is a point that wins only by {side} capture, else 0.",
}
_GLOBAL_FEATURES = {
    "stacking": "1 / `stacking_limit`; 0 without a limit.",
    "zone_of_control": "1 if zones of control apply, else 0.",
    "pending": "The fraction of the side's units that have yet to arrive.",
    "unfound_minefields": "The enemy's minefields that the side has not found, divided by 5.",
    **{
        f"{prefix}_{name}": description.format(side=side)
        for prefix, side in (("own", "this side's"), ("enemy", "the enemy's"))
        for name, description in _SIDE_FEATURES.items()
    },
    **tactical_features.GLOBAL_FEATURES,
}
_STATUS_FEATURES = {
    "dug_in": "1 if it is dug in, else 0.",
    "suppressed": "1 if it is suppressed, else 0.",
    "in_smoke": "1 if smoke covers its hex, else 0.",
    "blast": "The largest `blast` of its type's weapons, from 0 to 1.",
    "suppression": "The largest `suppression` of its type's weapons, from 0 to 1.",
    "exit_nearness": "1 / (1 + turns of movement to its side's exit edge); 0 without an edge.",
    **tactical_features.TYPE_FEATURES,
}
_BASE_UNIT_FEATURES = _STATUS_FEATURES | {
    "holds_position": "1 if it has the stance `hold`, else 0.",
    "supports": "1 if it has the stance `support`, else 0.",
    "stack": "The side's dismounted units in its hex, divided by `stacking_limit`; 0 without one.",
    "in_zone": "1 if it is in the zone of control of an enemy in sight, else 0.",
    **tactical_features.UNIT_FEATURES,
}
_POINT_NAMES = ("main", "second")
_POINT_FEATURES = {
    f"{point}_point_{name}": f"Of the unit's {point} point, if it has one: {description}"
    for point in _POINT_NAMES
    for name, description in tactical_features.POINT_FEATURES.items()
}
_MOVE_FEATURES = {
    "stack": "the `stack` that the hex reached has now.",
    "in_zone": "1 if the hex reached is in the zone of control of an enemy in sight, else 0.",
    "mined": "1 if the hex reached is in a known minefield that would attack the unit, else 0.",
    **tactical_features.MOVE_FEATURES,
}
_CONTACT_FEATURES = _STATUS_FEATURES | {
    "blast_victims": "The other living contacts within one hex of it, divided by 3; 0 if no "
    "weapon in the scenario has `blast`.",
}
EXTRA_FEATURES = {
    "extra_globals": {name: text[0].upper() + text[1:] for name, text in _GLOBAL_FEATURES.items()},
    "extra_units": _BASE_UNIT_FEATURES
    | _POINT_FEATURES
    | {
        f"{move}_{name}": f"After the move `{move}`: {description}"
        for move in MOVE_DESCRIPTIONS
        for name, description in _MOVE_FEATURES.items()
    },
    "extra_contacts": _CONTACT_FEATURES,
}
_POINT_ROW_TYPE = get_float_row_type(tuple(tactical_features.POINT_FEATURES))
_MOVE_ROW_TYPE = get_float_row_type(tuple(_MOVE_FEATURES))


def write_extra_features(view: View, out: Mapping[str, Table]) -> None:
    """Write into `out`, which has a table of zeros for each key of EXTRA_FEATURES."""
    units = out["extra_units"]
    # Views of `units` would be contiguous for one unit, and Numba would compile again for that.
    points = np.zeros((*units.shape, len(_POINT_NAMES)), _POINT_ROW_TYPE)
    moves = np.zeros((*units.shape, MOVE_COUNT), _MOVE_ROW_TYPE)
    fill_tables(view, out["extra_globals"], units, points, moves, out["extra_contacts"])
    values = units[..., None].view(np.float32)[..., len(_BASE_UNIT_FEATURES) :]
    np.concatenate([points.view(np.float32), moves.view(np.float32)], axis=2, out=values)


@kernel
def _measure_side(
    view: SideView, side: int, loss_count: int, exit_count: int
) -> tuple[float, float, float, float]:
    """Return the values of _SIDE_FEATURES for `side`."""
    row = view.terrain.sides[side]
    owner = tables.OWNER_OWN if side == view.side else tables.OWNER_ENEMY
    owned_count = 0
    is_sole_capturer = False
    for index, point in enumerate(view.terrain.points):
        owned_count += point.hold_mask >> side & 1 and view.objectives[index].owner == owner
        is_sole_capturer |= can_capture(point, side) and not can_capture(point, 1 - side)
    return (
        (1 + loss_count) / row.loss_limit if row.loss_limit else 0.0,
        exit_count / row.exit_units if row.exit_units else 0.0,
        (1 + owned_count) / (1 + row.hold_count) if row.hold_count else 0.0,
        1.0 if is_sole_capturer else 0.0,
    )


@kernel
def _fill_globals(view: SideView, output: Row) -> None:
    parameters = view.parameters[0]
    output.stacking = 1 / parameters.stacking_limit if parameters.stacking_limit else 0.0
    output.zone_of_control = parameters.zone_of_control
    for unit in view.units:
        output.pending += (unit.presence == tables.PRESENCE_PENDING) / len(view.units)
    unfound_count = view.terrain.sides[1 - view.side].minefield_count
    for hazard in view.hazards:
        unfound_count -= hazard.kind == tables.ENEMY_MINEFIELD
    output.unfound_minefields = max(unfound_count, 0) / 5
    (
        output.own_loss_limit_nearness,
        output.own_exit_progress,
        output.own_hold_progress,
        output.own_sole_capturer,
    ) = _measure_side(view, view.side, count_losses(view.units), count_exits(view.units))
    exit_count = 0
    for contact in view.contacts:
        exit_count += contact.exited
    (
        output.enemy_loss_limit_nearness,
        output.enemy_exit_progress,
        output.enemy_hold_progress,
        output.enemy_sole_capturer,
    ) = _measure_side(view, 1 - view.side, count_losses(view.contacts) - exit_count, exit_count)


@kernel
def _fill_status(view: SideView, side: int, piece: Row, output: Row) -> None:
    """Write all of _STATUS_FEATURES but `suppressed`. `piece` is a unit or a contact of `side`."""
    fill_type_features(view, piece.type, output)
    output.dug_in = piece.dug_in
    output.in_smoke = is_in_hazard(view.hazards, tables.SMOKE_SCREEN, piece)
    for weapon in view.weapons[piece.type]:
        output.blast = max(output.blast, weapon.blast)
        output.suppression = max(output.suppression, weapon.suppression)
    field_index = view.terrain.sides[side].exit_field_index
    if field_index != NO_INDEX:
        cell_index = get_cell_index(view.terrain, piece)
        turns = compute_travel_turns(view, view.types[piece.type], field_index, cell_index)
        output.exit_nearness = 1 / (1 + turns)


@kernel
def _fill_hex(view: SideView, position: Row, output: Row) -> None:
    limit = view.parameters[0].stacking_limit
    if limit:
        output.stack = count_units(view.units, position) / limit
    output.in_zone = is_in_known_zone(view, position)


@kernel
def _fill_unit(
    view: SideView, unit: Row, output: Row, point_outputs: Table, move_outputs: Table
) -> None:
    _fill_status(view, view.side, unit, output)
    _fill_hex(view, unit, output)
    output.suppressed = unit.suppressed_turns > 0
    output.holds_position = unit.holds_position
    output.supports = unit.supports
    output.neighbours = count_neighbours(view.units, unit) / 4
    main_point, second_point = select_points(view, unit)
    fill_point_features(view, unit, main_point, point_outputs[0])
    fill_point_features(view, unit, second_point, point_outputs[1])
    if unit.carrier:
        return
    output.exposure, _ = evaluate_hex(view, unit, get_cell_index(view.terrain, unit))
    for move in range(MOVE_COUNT):
        cell_index, _ = trace_move(view, unit, main_point, second_point, move)
        cell = view.terrain.cells[cell_index]
        move_output = move_outputs[move]
        _fill_hex(view, cell, move_output)
        move_output.mined = is_mined(view, unit, cell)
        move_output.exposure, move_output.hit_chance = evaluate_hex(view, unit, cell_index)


@kernel
def _fill_contacts(view: SideView, outputs: Table) -> None:
    has_blast = False
    for weapons in view.weapons:
        for weapon in weapons:
            has_blast |= weapon.blast > 0
    for row, contact in enumerate(view.contacts):
        if contact.health <= 0:
            continue
        output = outputs[row]
        _fill_status(view, 1 - view.side, contact, output)
        output.suppressed = contact.suppressed
        for other_row, other in enumerate(view.contacts):
            is_near = other.health > 0 and compute_distance(other, contact) <= 1
            output.blast_victims += (has_blast and is_near and other_row != row) / 3


@kernel
def fill_tables(
    view: View,
    global_outputs: Table,
    unit_outputs: Table,
    point_outputs: Table,
    move_outputs: Table,
    contact_outputs: Table,
) -> None:
    """Write into tables of zeros. `point_outputs` and `move_outputs` have rows for each unit."""
    for index, header in enumerate(view.header):
        side_view = get_side_view(view, index)
        _fill_globals(side_view, global_outputs[index])
        fill_global_features(side_view, header, global_outputs[index])
        _fill_contacts(side_view, contact_outputs[index])
        for row, unit in enumerate(side_view.units):
            if is_on_map(unit) and header.result == RUNNING:
                points = point_outputs[index, row]
                moves = move_outputs[index, row]
                _fill_unit(side_view, unit, unit_outputs[index, row], points, moves)
