"""A team's task: its control point, and how urgent it is to stand on it."""

import math
from typing import NamedTuple

from maproom.games.hex import roles, tables
from maproom.games.hex.doctrine import ExpertTuning
from maproom.games.hex.engagement import count_enemy_health_near
from maproom.games.hex.geometry import compute_cell_index, compute_distance, get_cell_index
from maproom.games.hex.missions import CAPTURE_WARNING_TURNS
from maproom.games.hex.point_search import is_contested_by_unseen_enemy, sample_point_cell
from maproom.games.hex.side_view import (
    SideView,
    can_capture,
    compute_travel_turns,
    estimate_enemy_health,
    get_owner_sign,
)
from maproom.games.hex.transport import is_deployed
from maproom.games.view import NO_INDEX
from maproom.kernels.jit import Row, Table, internal_kernel, kernel

_OPPOSITION_HEXES = 10
_PROBE_TURNS = 3  # the team heads for one hex of a point for this long


class TeamTask(NamedTuple):
    """One team's control point, and the situation there."""

    point_index: int
    urgency: float  # of standing on the point
    leader_row: int  # the unit that can arrive first
    mean_distance: float  # from the point, in hexes
    strength_ratio: float  # the side's health over the enemy's
    is_in_contact: bool  # a visible enemy has the point in range
    is_unopposed: bool  # the point is not the side's, and no enemy is known to be on or near it
    is_ahead: bool  # the side wins if nothing changes
    field_factor: float  # on the pull of the cover that overlooks the point
    centre_index: int  # the cell in the middle of the team
    probe_index: int  # a cell where an unseen enemy may contest the point, or NO_INDEX
    is_assembling: bool


@internal_kernel
def project_final_lead(view: SideView, header: Row) -> float:
    """Return the lead in score at the last turn, if no point changes owner."""
    remaining_turns = view.parameters[0].max_turns - header.turn
    lead = header.score - header.enemy_score
    for index, objective in enumerate(view.objectives):
        lead += get_owner_sign(objective) * view.terrain.points[index].score * remaining_turns
    return float(lead)


@kernel
def _compute_urgency(
    view: SideView,
    header: Row,
    point_index: int,
    value_per_health: float,
    is_in_contact: bool,
    tuning: ExpertTuning,
) -> float:
    """`value_per_health` is what the enemy scores for each point of damage that it deals."""
    objective = view.objectives[point_index]
    point = view.terrain.points[point_index]
    max_turns = view.parameters[0].max_turns
    point_value: float = point.score * (max_turns - header.turn) / (4 * value_per_health + 1e-3)
    if objective.owner == tables.OWNER_OWN:
        is_capturing = can_capture(point, view.side)
        progress = (objective.held_turns + 1) / point.capture_turns if is_capturing else 0.0
        return tuning.own_point_weight * point_value + tuning.own_capture_urgency * progress
    is_enemy_owned = objective.owner == tables.OWNER_ENEMY
    weight = tuning.enemy_point_weight if is_enemy_owned else tuning.neutral_point_weight
    urgency = weight * point_value
    # A lead in score is worth nothing without a point that counts for `hold_at_end`.
    lead = -1.0 if point.hold_mask else project_final_lead(view, header)
    if lead <= 0:
        losing_urgency = tuning.losing_urgency if lead < 0 else 0.0
        urgency += losing_urgency + tuning.late_game_urgency * (header.turn / max_turns) ** 2
    if is_in_contact:
        urgency /= 1.0 + tuning.contact_urgency_damping
    is_capture_near = point.capture_turns <= objective.held_turns + CAPTURE_WARNING_TURNS
    if is_enemy_owned and can_capture(point, 1 - view.side) and is_capture_near:
        urgency += tuning.enemy_capture_urgency
    return urgency


@kernel
def _is_last_chance(
    view: SideView, header: Row, point_index: int, travel_turns: float, tuning: ExpertTuning
) -> bool:
    """Return whether the side is losing, and the point can change that only if taken soon."""
    objective = view.objectives[point_index]
    point = view.terrain.points[point_index]
    lead = project_final_lead(view, header)
    if objective.owner == tables.OWNER_OWN or point.hold_mask or lead > 0 or point.score == 0:
        return False
    gain_per_turn = point.score * (1.0 - get_owner_sign(objective))
    spare_turns = view.parameters[0].max_turns - header.turn - travel_turns + lead / gain_per_turn
    return bool(spare_turns < tuning.last_chance_turns)


@kernel
def _is_ahead(view: SideView, header: Row, point_index: int) -> bool:
    objective = view.objectives[point_index]
    point = view.terrain.points[point_index]
    if point.hold_mask:
        return bool(objective.owner == tables.OWNER_OWN)
    is_held = objective.owner == tables.OWNER_ENEMY and objective.held_turns > 0
    is_being_captured = is_held and can_capture(point, 1 - view.side)
    return project_final_lead(view, header) > 0 and not is_being_captured


@kernel
def _is_point_covered_by_enemy(view: SideView, objective: Row) -> bool:
    for contact in view.contacts:
        is_near = compute_distance(contact, objective) <= view.types[contact.type].max_range_hexes
        if is_near and contact.health > 0 and contact.age_turns == 0:
            return True
    return False


@internal_kernel
def compute_strength_ratio(view: SideView) -> float:
    """Return the side's health over the enemy's, clipped to 0.25 to 4."""
    side_health = 0
    for unit in view.units:
        side_health += unit.health * (unit.presence != tables.PRESENCE_EXITED)
    return min(max(side_health / max(estimate_enemy_health(view), 1), 0.25), 4.0)


@internal_kernel
def create_team_task(
    view: SideView,
    header: Row,
    point_index: int,
    assignments: Table,
    urgency_factor: float,
    tuning: ExpertTuning,
) -> TeamTask:
    """Return the task of the units whose `assignments` have this `point_index`."""
    objective = view.objectives[point_index]
    side_health = deployed_count = total_x = total_y = 0
    is_raid = False
    side_value = total_distance = 0.0
    leader_row = NO_INDEX
    min_turns = math.inf
    for row, unit in enumerate(view.units):
        unit_type = view.types[unit.type]
        side_health += unit.health
        side_value += unit_type.value * unit.health / unit_type.health
        if assignments[row].point_index == point_index and is_deployed(unit):
            deployed_count += 1
            total_distance += compute_distance(unit, objective)
            total_x += unit.x
            total_y += unit.y
            is_raid |= assignments[row].is_raider
            cell_index = get_cell_index(view.terrain, unit)
            turns = compute_travel_turns(view, unit_type, point_index, cell_index)
            turns += tuning.specialist_delay_turns * roles.is_specialist(assignments[row].role)
            if unit_type.takes_ground and turns < min_turns:
                leader_row = row
                min_turns = turns
    is_in_contact = _is_point_covered_by_enemy(view, objective)
    value_per_health = side_value / max(side_health, 1)
    urgency = _compute_urgency(view, header, point_index, value_per_health, is_in_contact, tuning)
    urgency *= urgency_factor
    if is_raid:
        urgency += tuning.raid_urgency
    if _is_last_chance(view, header, point_index, min_turns, tuning):
        urgency += tuning.last_chance_urgency
    probe_index = NO_INDEX
    if tuning.probe_weight > 0 and is_contested_by_unseen_enemy(view, header, point_index):
        probe_index = sample_point_cell(view, point_index, 0, header.turn // _PROBE_TURNS, True)
    is_free = objective.owner != tables.OWNER_OWN and objective.held_turns == 0
    unit_count = max(deployed_count, 1)
    centre_x = round(total_x / unit_count)
    centre_y = round(total_y / unit_count)
    return TeamTask(
        point_index,
        urgency,
        leader_row,
        total_distance / unit_count,
        compute_strength_ratio(view),
        is_in_contact,
        is_free and count_enemy_health_near(view, objective, _OPPOSITION_HEXES) == 0,
        _is_ahead(view, header, point_index),
        1.0 / (1.0 + tuning.urgency_field_damping * urgency),
        compute_cell_index(view.terrain.stride, centre_x, centre_y),
        probe_index,
        header.turn < tuning.assembly_turns and not is_raid,
    )
