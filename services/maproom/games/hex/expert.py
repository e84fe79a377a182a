"""The rule expert: it assigns targets, gives each team a control point, then moves each unit."""

import math

from maproom.games.hex import doctrine, tables
from maproom.games.hex.action_space import (
    APPROACH_MOVE,
    MOVE_COUNT,
    SECOND_POINT_MOVE,
    trace_move,
    write_move_order,
)
from maproom.games.hex.approach import is_at_obstacle
from maproom.games.hex.dispersion import write_movement
from maproom.games.hex.doctrine import ExpertTuning
from maproom.games.hex.engagement import fill_fire_shares
from maproom.games.hex.geometry import compute_distance, get_cell_index
from maproom.games.hex.manoeuvre import (
    FIRST_STEP_CHOICE,
    HIDE_CHOICE,
    STAY_CHOICE,
    Choice,
    choose_move,
    convert_step_to_heading,
)
from maproom.games.hex.missions import is_carrier_stationary
from maproom.games.hex.point_assignment import assign_points
from maproom.games.hex.positions import stands_off
from maproom.games.hex.side_view import (
    SideView,
    find_nearest_enemy,
    get_side_view,
    select_points,
    should_dismount,
)
from maproom.games.hex.stacking import can_dismount
from maproom.games.hex.targeting import assign_targets
from maproom.games.hex.teams import TeamTask, create_team_task
from maproom.games.hex.transport import find_carrier, is_on_map
from maproom.games.hex.victory import is_exit_cell
from maproom.games.view import NO_INDEX, RUNNING, ExpertConstraints, View, find_row
from maproom.kernels.dice import roll
from maproom.kernels.jit import Array, Row, Table, kernel

_PURSUIT_TIMEOUT_TURNS = 3


@kernel
def _should_ride(
    view: SideView, unit: Row, mission: Row, assignment: Row, tuning: ExpertTuning
) -> bool:
    if not view.types[unit.type].rides or mission.keeps_position:
        return False
    if mission.exits:
        return True
    main_point = (
        assignment.point_index if assignment.is_redirected else select_points(view, unit)[0]
    )
    return not should_dismount(
        view, unit, main_point, tuning.dismount_point_hexes, tuning.dismount_enemy_hexes
    )


@kernel
def _is_carrier_blocked(
    view: SideView, carrier_row: int, mission: Row, task: TeamTask, tuning: ExpertTuning
) -> bool:
    """Return whether a rider must walk the rest of the way to its point."""
    if carrier_row == NO_INDEX or mission.exits or not tuning.approaches_obstacles:
        return False
    return is_at_obstacle(view, view.units[carrier_row], task.point_index)


@kernel
def _choose_search_move(view: SideView, row: int, turn: int) -> int:
    """Close on a recent contact, or else patrol at random around one of the control points."""
    unit = view.units[row]
    speed = view.types[unit.type].movement_points
    main_point, second_point = select_points(view, unit)
    enemy_row = find_nearest_enemy(view, unit)
    pursues = enemy_row != NO_INDEX and view.contacts[enemy_row].age_turns < _PURSUIT_TIMEOUT_TURNS
    best_choice = STAY_CHOICE
    min_cost = math.inf
    for move in range(MOVE_COUNT):
        cell_index, hex_count = trace_move(view, unit, main_point, second_point, move)
        cell = view.terrain.cells[cell_index]
        if pursues:
            cost = float(compute_distance(cell, view.contacts[enemy_row]))
        else:
            distance = compute_distance(cell, view.objectives[row % len(view.objectives)])
            cost = abs(distance - speed) + speed * roll(row, turn, move, 0)
        if hex_count and cost < min_cost:
            best_choice = move
            min_cost = cost
    return best_choice


@kernel
def _write_choice(view: SideView, unit: Row, assignment: Row, choice: Choice, order: Row) -> None:
    if choice.move >= FIRST_STEP_CHOICE:
        write_movement(order, tables.MARCH, convert_step_to_heading(view.side, choice.move), 1)
    elif choice.move >= 0:
        write_move_order(view, unit, choice.move, order)
        if assignment.is_redirected and order.objective and choice.move != SECOND_POINT_MOVE:
            order.objective = assignment.point_index + 1
            order.hexes = choice.hex_count if choice.move == APPROACH_MOVE else 0
    elif choice.move == HIDE_CHOICE and not unit.hidden:
        order.action = tables.HIDE


@kernel
def _adapt_rule_mask(mission: Row, choice: Choice) -> int:
    """Return the rule mask of `choice`, with the rules that the mission replaces."""
    position_bits = doctrine.POINT_BIT | doctrine.FIELD_BIT
    rule_mask = choice.rule_mask
    if mission.keeps_position:
        return rule_mask & ~position_bits | doctrine.POSITION_BIT
    if mission.exits and rule_mask & position_bits:
        rule_mask = rule_mask & ~position_bits | doctrine.EXIT_BIT
    return rule_mask


@kernel
def _write_order(
    view: SideView,
    row: int,
    turn: int,
    assignment: Row,
    missions: Table,
    fire_shares: Array,
    task: TeamTask,
    weights: Row,
    tuning: ExpertTuning,
    order: Row,
) -> int:
    """Fill in `order` for the unit in `row`, and return its rule mask."""
    unit = view.units[row]
    unit_type = view.types[unit.type]
    mission = missions[row]
    if not is_on_map(unit):
        return doctrine.POSITION_BIT
    cell_index = get_cell_index(view.terrain, unit)
    should_ride = _should_ride(view, unit, mission, assignment, tuning)
    if unit.carrier:
        should_ride &= not is_carrier_stationary(view, missions, unit)
        carrier_row = find_row(view.units, unit.carrier)
        should_ride &= not _is_carrier_blocked(view, carrier_row, mission, task, tuning)
        order.action = (
            tables.HOLD if should_ride or not can_dismount(view, unit) else tables.DISMOUNT
        )
        return doctrine.RIDE_BIT
    if mission.exits and is_exit_cell(view.terrain, view.side, unit_type, cell_index):
        order.action = tables.EXIT
        return doctrine.EXIT_BIT
    carrier_row = find_carrier(view.units, view.types, row) if should_ride else NO_INDEX
    is_blocked = _is_carrier_blocked(view, carrier_row, mission, task, tuning)
    if carrier_row != NO_INDEX and not (missions[carrier_row].keeps_position or is_blocked):
        order.action = tables.MOUNT
        return doctrine.RIDE_BIT
    is_free = not (mission.keeps_position or mission.exits)
    is_searcher = is_free and not unit_type.takes_ground and unit_type.fires_on_move
    if (
        is_searcher
        and not stands_off(row, assignment.role, task, tuning)
        and assignment.contact_row == NO_INDEX
    ):
        move = _choose_search_move(view, row, turn)
        if move != STAY_CHOICE:
            write_move_order(view, unit, move, order)
        return doctrine.SEARCH_BIT
    choice = choose_move(view, row, assignment, missions, fire_shares, task, weights, tuning)
    if choice.fires:
        order.target = view.contacts[assignment.contact_row].id
    _write_choice(view, unit, assignment, choice, order)
    mission.destination_index = choice.cell_index
    return _adapt_rule_mask(mission, choice)


@kernel
def plan_orders(
    view: View,
    closeness: Array,
    tunings: Table,
    constraints: ExpertConstraints,
    missions: Table,
    rule_masks: Array,
    assignments: Table,
    fire_shares: Array,
) -> None:
    """Write the orders of unpinned units into `constraints.orders`, and their `rule_masks`.

    Each of `tunings`, which are rows of ExpertTuning's fields, plans an equal, contiguous share of
    the games. `missions` is from `assign_missions`. The last two are scratch buffers,
    with a `targeting.ASSIGNMENT` for each unit and a float for each contact.
    """
    for index, header in enumerate(view.header):
        if header.result != RUNNING:
            continue
        side_view = get_side_view(view, index)
        weights = view.rules.weights[index]
        tuning = tunings[index * len(tunings) // len(view.header)]
        assign_targets(side_view, closeness[index], tuning, constraints, index, assignments)
        detached_point = assign_points(side_view, header, missions[index], tuning, assignments)
        fill_fire_shares(side_view, tuning, fire_shares)
        point_mask = 0
        for assignment in assignments:
            point_mask |= 1 << assignment.point_index
        for point_index in range(len(side_view.objectives)):
            if not point_mask >> point_index & 1:
                continue
            factor = tuning.detached_urgency_factor if point_index == detached_point else 1.0
            task = create_team_task(side_view, header, point_index, assignments, factor, tuning)
            for row, assignment in enumerate(assignments):
                is_free = side_view.units[row].health > 0 and not constraints.pinned[index, row]
                if is_free and assignment.point_index == point_index:
                    rule_masks[index, row] = _write_order(
                        side_view,
                        row,
                        header.turn,
                        assignment,
                        missions[index],
                        fire_shares,
                        task,
                        weights,
                        tuning,
                        constraints.orders[index, row],
                    )
