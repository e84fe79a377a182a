"""Applies the rules' kernels to many hexes, for the overlays.

Each kernel takes a view of one game and the CELL rows `cells`, and writes a result for each cell.
"""

from maproom.games.hex import tables
from maproom.games.hex.geometry import get_cell_index
from maproom.games.hex.hazards import is_in_hazard, is_smoke_blocking
from maproom.games.hex.previews import is_in_known_zone, preview_order
from maproom.games.hex.queries import preview_shot
from maproom.games.hex.sensing import can_detect
from maproom.games.hex.side_view import get_side_view
from maproom.games.hex.victory import is_exit_cell
from maproom.games.view import View
from maproom.kernels.jit import Array, Row, Table, kernel

UNDETECTED, DETECTED_IF_FIRING, DETECTED_IF_EXPOSED, DETECTED_IF_HIDDEN = range(4)
NOT_REACHED, REACHED, REACHED_IN_ZONE, REACHED_IN_MINES, REACHED_EXIT = range(5)


@kernel
def fill_sight_classes(view: View, scout: Row, target: Row, cells: Table, classes: Array) -> None:
    """Write in which postures `scout` detects the UNIT row `target`, which this overwrites."""
    side_view = get_side_view(view, 0)
    terrain = side_view.terrain
    for index, cell in enumerate(cells):
        target.x, target.y = cell.x, cell.y
        if is_smoke_blocking(terrain, side_view.hazards, scout, target):
            continue
        for sight_class in range(DETECTED_IF_FIRING, DETECTED_IF_HIDDEN + 1):
            target.fired = sight_class == DETECTED_IF_FIRING
            target.hidden = sight_class == DETECTED_IF_HIDDEN
            if not can_detect(side_view.parameters[0], terrain, side_view.types, scout, target):
                break
            classes[index] = sight_class


@kernel
def fill_reach_classes(view: View, row: int, order: Row, cells: Table, classes: Array) -> None:
    """Write whether, and how, a move to each cell ends there this turn. This overwrites `order`."""
    side_view = get_side_view(view, 0)
    terrain = side_view.terrain
    unit = side_view.units[row]
    unit_type = side_view.types[unit.type]
    order.action = tables.MOVE
    for index, cell in enumerate(cells):
        order.x, order.y = cell.x, cell.y
        movement = preview_order(side_view, unit, order)
        if movement.hex_count == 0 or movement.cell_index != get_cell_index(terrain, cell):
            continue
        is_mined = is_in_hazard(side_view.hazards, tables.ENEMY_MINEFIELD, cell)
        if is_mined and not unit_type.ignores_mines:
            classes[index] = REACHED_IN_MINES
        elif is_exit_cell(terrain, side_view.side, unit_type, movement.cell_index):
            classes[index] = REACHED_EXIT
        else:
            classes[index] = REACHED_IN_ZONE if is_in_known_zone(side_view, cell) else REACHED


@kernel
def fill_shot_probabilities(
    view: View, moves_shooter: bool, cells: Table, probabilities: Array
) -> None:
    """Write the probability that the first unit hits the first contact, with both halted.

    One of the two is moved to each cell in turn, which overwrites its position in `view`.
    """
    unit = view.units[0, 0]
    contact = view.contacts[0, 0]
    for index, cell in enumerate(cells):
        if moves_shooter:
            unit.x, unit.y = cell.x, cell.y
        else:
            contact.x, contact.y = cell.x, cell.y
        probabilities[index] = preview_shot(view, 0, 0, 0, False)[1]
