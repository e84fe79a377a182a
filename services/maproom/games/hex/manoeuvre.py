"""The expert's choice of moves.

Each unit scores staying, hiding and each of a policy's moves by a weighted sum of one utility per
rule, evaluated where the move would end, and takes the best.
"""

import math
from typing import NamedTuple

from maproom.games.hex import doctrine, roles, tables
from maproom.games.hex.action_space import (
    ADVANCE_MOVE,
    FIRING_MOVE_COUNT,
    FIRST_BOUND,
    MOVE_COUNT,
    SECOND_POINT_MOVE,
    trace_move,
)
from maproom.games.hex.dispersion import count_planned_neighbours, count_planned_units, trace_step
from maproom.games.hex.doctrine import ExpertTuning
from maproom.games.hex.engagement import evaluate_engagement, evaluate_shelling
from maproom.games.hex.geometry import compute_distance, get_cell_index
from maproom.games.hex.mine_avoidance import find_detour_goal, is_mined, trace_unmined_move
from maproom.games.hex.positions import (
    compute_unit_urgency,
    evaluate_assembly_position,
    evaluate_exit_position,
    evaluate_position,
    is_firing_position,
    stands_off,
)
from maproom.games.hex.posture import Posture, create_posture
from maproom.games.hex.sensing import compute_visibility
from maproom.games.hex.side_view import (
    SideView,
    select_points,
)
from maproom.games.hex.teams import TeamTask
from maproom.games.hex.victory import is_exit_cell
from maproom.games.view import NO_INDEX
from maproom.kernels.jit import Array, Row, Table, internal_kernel, kernel

# A choice is one of these, an index into `action_space.MOVES`, or FIRST_STEP_CHOICE plus the
# heading of a single step. Only a unit that is crowded or near the enemy considers the steps.
STAY_CHOICE = -2
HIDE_CHOICE = -1
FIRST_STEP_CHOICE = MOVE_COUNT
_HEIGHT_STEP_M = 20


class Choice(NamedTuple):
    """What a unit does this turn."""

    move: int
    cell_index: int  # where it ends
    hex_count: int
    fires: bool
    rule_mask: int


class Utilities(NamedTuple):
    """The unweighted utility of a choice, by rule."""

    fire: float
    safety: float
    field: float
    point: float


@kernel
def _get_rule_mask(
    utilities: Utilities, baseline: Utilities, fires: bool, is_concealed: bool, waits: bool
) -> int:
    """Return the bits of the rules that favour a choice over `baseline`, which is staying."""
    rule_mask = 0
    if fires or utilities.fire > baseline.fire:
        rule_mask |= doctrine.FIRE_BIT
    if is_concealed or utilities.safety > baseline.safety:
        rule_mask |= doctrine.COVER_BIT
    if utilities.field > baseline.field:
        rule_mask |= doctrine.FIELD_BIT
    if utilities.point > min(baseline.point, 0.0):
        rule_mask |= doctrine.POINT_BIT
    if waits:
        rule_mask |= doctrine.TOGETHER_BIT
    return rule_mask if rule_mask else doctrine.FIELD_BIT


@kernel
def _apply_role_rules(
    view: SideView,
    row: int,
    assignment: Row,
    choice: Choice,
    posture: Posture,
    task: TeamTask,
    tuning: ExpertTuning,
) -> int:
    """Return the rule mask of `choice`, with the rule of the unit's role or task."""
    position_bits = doctrine.POINT_BIT | doctrine.FIELD_BIT
    unit_type = view.types[view.units[row].type]
    cell = view.terrain.cells[choice.cell_index]
    role = assignment.role
    if posture.assembles:
        return choice.rule_mask & ~position_bits | doctrine.ASSEMBLE_BIT
    is_overwatching = role == roles.OVERWATCH and choice.move < 0
    is_overwatching &= is_firing_position(view, unit_type, role, cell, task, tuning)
    if is_overwatching or stands_off(row, role, task, tuning):
        return choice.rule_mask & ~position_bits | doctrine.STANDOFF_BIT
    if choice.rule_mask & position_bits and choice.move >= 0:
        if posture.probes:
            return choice.rule_mask & ~position_bits | doctrine.PROBE_BIT
        if assignment.is_raider:
            return choice.rule_mask & ~position_bits | doctrine.RAID_BIT
    return choice.rule_mask


@internal_kernel
def convert_step_to_heading(side: int, choice: int) -> int:
    """The sides count in opposite directions, so that ties favour neither on a symmetric map."""
    return (choice - FIRST_STEP_CHOICE + side * tables.HEADING_COUNT // 2) % tables.HEADING_COUNT


@kernel
def _is_excluded(
    view: SideView, unit: Row, mission: Row, move: int, cell_index: int, has_detour: bool
) -> bool:
    """Return whether a move leaves the map unasked, or marches blindly at known mines."""
    if not mission.exits and is_exit_cell(
        view.terrain, view.side, view.types[unit.type], cell_index
    ):
        return True
    # A bound gains on the potential field, which knows no mines, and so undoes a detour.
    if FIRST_BOUND <= move < FIRST_STEP_CHOICE and has_detour:
        return True
    return move >= FIRST_BOUND and is_mined(view, unit, view.terrain.cells[cell_index])


@kernel
def _evaluate_crowding(
    view: SideView, missions: Table, row: int, cell_index: int, tuning: ExpertTuning
) -> tuple[float, int]:
    """Return the penalty for ending on `cell_index`, and the other units planned to end there."""
    if not (view.parameters[0].stacking_limit or missions[row].disperses):
        return 0.0, 0
    other_count = count_planned_units(missions, row, cell_index)
    is_defile = view.terrain.defiles[view.types[view.units[row].type].mobility, cell_index]
    penalty = tuning.defile_penalty if is_defile else 0.0
    if missions[row].disperses:
        penalty += tuning.shared_hex_penalty * other_count
        neighbour_count = count_planned_neighbours(view, missions, row, cell_index)
        penalty += tuning.neighbour_penalty * neighbour_count
    return penalty, other_count


@kernel
def _evaluate_separation(
    view: SideView, cell: Row, posture: Posture, task: TeamTask, tuning: ExpertTuning
) -> tuple[float, float]:
    """Return the hexes by which `cell` is too far ahead of the team, and the whole penalty."""
    point_distance = compute_distance(cell, view.objectives[task.point_index])
    excess_lead = task.mean_distance - point_distance - posture.max_lead_hexes
    excess_spread = compute_distance(cell, view.terrain.cells[task.centre_index])
    spread_penalty = posture.massing_weight * max(excess_spread - tuning.massing_radius_hexes, 0.0)
    return excess_lead, spread_penalty


@internal_kernel
def choose_move(
    view: SideView,
    row: int,
    assignment: Row,
    missions: Table,
    fire_shares: Array,
    task: TeamTask,
    weights: Row,
    tuning: ExpertTuning,
) -> Choice:
    """Return the best choice for the unit in `row`, which may fire the shot of `assignment`."""
    unit = view.units[row]
    unit_type = view.types[unit.type]
    mission = missions[row]
    role = assignment.role
    main_point, second_point = select_points(view, unit)
    if assignment.is_redirected:
        main_point = task.point_index
    goal_field = view.terrain.sides[view.side].exit_field_index if mission.exits else main_point
    has_detour = find_detour_goal(view, unit, goal_field) != NO_INDEX
    posture = create_posture(view, row, assignment, mission, task, tuning)
    urgency = compute_unit_urgency(row, role, mission, task, tuning)
    shelling_penalty = tuning.shelling_weight * evaluate_shelling(view, unit, fire_shares, tuning)
    min_hit_probability = 0.0 if unit.fired else tuning.min_hit_probability
    has_shot = assignment.hit_probability * weights.fire_when_able > min_hit_probability

    start_index = get_cell_index(view.terrain, unit)
    best = Choice(STAY_CHOICE, start_index, 0, False, 0)
    best_utility = -math.inf
    baseline = Utilities(0.0, 0.0, 0.0, 0.0)
    is_crowded = False
    end_choice = 0 if mission.keeps_position else FIRST_STEP_CHOICE + tables.HEADING_COUNT
    for choice in range(STAY_CHOICE, end_choice):
        cell_index = start_index
        hex_count = 0
        moves = choice >= 0
        is_step = choice >= FIRST_STEP_CHOICE
        if is_step:
            if not (is_crowded or posture.considers_steps):
                break
            cell_index, hex_count = trace_step(
                view, unit, convert_step_to_heading(view.side, choice)
            )
        elif moves:
            cell_index, hex_count = trace_move(view, unit, main_point, second_point, choice)
        if moves and (
            hex_count == 0 or _is_excluded(view, unit, mission, choice, cell_index, has_detour)
        ):
            continue
        if has_detour and choice == (SECOND_POINT_MOVE if mission.exits else ADVANCE_MOVE):
            # The refinement turns this move into a detour, which the mines do not cut short.
            cell_index = trace_unmined_move(view, unit, goal_field)
        cell = view.terrain.cells[cell_index]
        crowding, other_count = _evaluate_crowding(view, missions, row, cell_index, tuning)
        is_full = moves and 0 < view.parameters[0].stacking_limit <= other_count
        is_crowded |= is_full or (mission.disperses and other_count > 0)
        if is_full:
            if hex_count == 1:
                continue
            # It will stop short.
            crowding += tuning.full_hex_penalty + posture.cover_weight * cell.cover
        is_exit_move = mission.exits and choice == SECOND_POINT_MOVE
        is_firing_move = is_step or is_exit_move or 0 <= choice < FIRING_MOVE_COUNT
        is_firing_move |= moves and tuning.fires_on_any_move > 0
        fires = has_shot and (choice == STAY_CHOICE or (unit_type.fires_on_move and is_firing_move))
        is_hidden = choice == HIDE_CHOICE or (choice == STAY_CHOICE and unit.hidden and not fires)
        visibility = compute_visibility(view.parameters[0], unit_type, cell, fires, is_hidden)
        engagement = evaluate_engagement(view, unit, cell_index, visibility, fire_shares, tuning)
        concealment = 1.0 - engagement.exposure
        danger = engagement.danger * (1.0 - min(tuning.concealment_weight, 1.0) * concealment)

        motion_factor = view.parameters[0].firing_on_move_factor if moves else 1.0
        fire = assignment.hit_probability * motion_factor if fires else 0.0
        next_shot_weight = tuning.next_shot_weight + tuning.first_shot_weight * concealment
        fire += next_shot_weight * engagement.hit_probability
        fire += tuning.stale_shot_weight * engagement.stale_hit_probability
        fire += tuning.close_combat_weight * engagement.close_combat
        if posture.pursued_row != NO_INDEX and engagement.hit_probability == 0:
            enemy_distance = compute_distance(cell, view.contacts[posture.pursued_row])
            fire -= posture.pursuit_weight * enemy_distance
        safety = posture.cover_weight * cell.cover + (tuning.hiding_weight if is_hidden else 0.0)
        safety -= posture.danger_weight * (danger + engagement.latent_danger)
        rise_m = cell.elevation_m - view.terrain.cells[start_index].elevation_m
        safety += posture.height_weight * rise_m / _HEIGHT_STEP_M
        if not moves:
            safety -= shelling_penalty
        if mission.exits:
            field = 0.0
            point = evaluate_exit_position(view, unit_type, cell_index, mission, tuning)
        elif posture.assembles:
            field = evaluate_assembly_position(view, cell, tuning)
            point = 0.0
        else:
            field, point = evaluate_position(view, row, role, cell_index, urgency, task, tuning)
        if posture.probes:
            probe_distance = compute_distance(cell, view.terrain.cells[task.probe_index])
            point -= tuning.probe_weight * max(probe_distance - 1, 0)
        if posture.is_bombarding:
            safety -= tuning.bombard_danger_weight * danger
            field /= 1.0 + tuning.bombard_field_damping
        excess_lead, spread_penalty = _evaluate_separation(view, cell, posture, task, tuning)
        utility = (
            weights.fire_when_able * fire
            + weights.use_cover * safety
            + weights.follow_the_field * field
            + weights.take_the_point * point
            - weights.keep_together * posture.cohesion_weight * max(excess_lead, 0.0)
            - weights.keep_together * spread_penalty
            - crowding
        )

        utilities = Utilities(fire, safety, field, point)
        if choice == STAY_CHOICE:
            baseline = utilities
        if utility > best_utility:
            is_concealed = cell.cover > 0 or is_hidden
            waits = excess_lead > 0 and not moves
            rule_mask = _get_rule_mask(utilities, baseline, fires, is_concealed, waits)
            if is_step and is_crowded:
                rule_mask |= doctrine.SPREAD_BIT
            if moves and shelling_penalty > 0:
                rule_mask |= doctrine.EVADE_BIT
            best = Choice(choice, cell_index, hex_count, fires, rule_mask)
            best_utility = utility
    rule_mask = _apply_role_rules(view, row, assignment, best, posture, task, tuning)
    return Choice(best.move, best.cell_index, best.hex_count, best.fires, rule_mask)
