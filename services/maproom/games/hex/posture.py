"""How one unit weighs danger, pursuit and cohesion this turn, given its role and situation."""

from typing import NamedTuple

from maproom.games.hex import roles, tables
from maproom.games.hex.approach import is_cut_off
from maproom.games.hex.doctrine import ExpertTuning
from maproom.games.hex.engagement import compute_local_strength_ratio
from maproom.games.hex.geometry import compute_distance, get_cell
from maproom.games.hex.positions import stands_off
from maproom.games.hex.side_view import SideView, find_nearest_enemy
from maproom.games.hex.teams import TeamTask
from maproom.games.hex.victory import count_losses
from maproom.games.hex.weapons import get_loaded_mask, is_in_range
from maproom.games.view import NO_INDEX
from maproom.kernels.jit import Row, internal_kernel, kernel


class Posture(NamedTuple):
    """The weights that are the same for all of a unit's choices."""

    danger_weight: float
    cover_weight: float
    height_weight: float
    pursuit_weight: float
    pursued_row: int  # of a contact, or NO_INDEX
    cohesion_weight: float
    max_lead_hexes: float
    massing_weight: float
    is_bombarding: bool
    probes: bool  # it looks for the unseen enemy on its point
    assembles: bool
    considers_steps: bool


@kernel
def _can_bombard(
    view: SideView, unit: Row, enemy_row: int, task: TeamTask, tuning: ExpertTuning
) -> bool:
    """Return whether the enemy is in cover and in indirect range, with time to wear it down."""
    if enemy_row == NO_INDEX or task.urgency > tuning.bombard_max_urgency:
        return False
    contact = view.contacts[enemy_row]
    if get_cell(view.terrain, contact).cover == 0:
        return False
    distance = compute_distance(unit, contact)
    for slot, weapon in enumerate(view.weapons[unit.type]):
        if weapon.indirect and unit.rounds[slot] and is_in_range(weapon, distance):
            return True
    return False


@kernel
def _compute_danger_weight(
    view: SideView, unit: Row, role: int, local_ratio: float, task: TeamTask, tuning: ExpertTuning
) -> float:
    weight: float = tuning.danger_weight * task.strength_ratio**-tuning.strength_exponent
    health_fraction = unit.health / view.types[unit.type].health
    loss_limit = view.terrain.sides[view.side].loss_limit
    if loss_limit and health_fraction < 1 and count_losses(view.units) + 1 >= loss_limit:
        weight *= tuning.last_loss_danger_factor
    weight *= local_ratio**-tuning.local_danger_exponent
    weight *= health_fraction**-tuning.damaged_danger_exponent
    weight *= tuning.ahead_danger_factor if task.is_ahead else 1.0
    weight *= roles.select_role_factor(
        role,
        tuning.scout_danger_factor,
        tuning.infantry_danger_factor,
        tuning.overwatch_danger_factor,
        tuning.artillery_danger_factor,
    )
    return float(weight)


@kernel
def _compute_pursuit_weight(
    view: SideView, unit: Row, role: int, local_ratio: float, task: TeamTask, tuning: ExpertTuning
) -> float:
    weight: float = tuning.pursuit_weight * task.strength_ratio**2
    weight *= local_ratio**tuning.local_pursuit_exponent
    weight *= tuning.ahead_pursuit_factor if task.is_ahead else 1.0
    unit_type = view.types[unit.type]
    if get_loaded_mask(unit, unit_type) == 0 and unit_type.close_combat == 0:
        weight *= tuning.unarmed_pursuit_factor
    weight *= roles.select_role_factor(
        role,
        tuning.scout_pursuit_factor,
        tuning.infantry_pursuit_factor,
        tuning.overwatch_pursuit_factor,
        tuning.artillery_pursuit_factor,
    )
    return float(weight)


@internal_kernel
def create_posture(
    view: SideView, row: int, assignment: Row, mission: Row, task: TeamTask, tuning: ExpertTuning
) -> Posture:
    """Return the posture of the unit in `row`."""
    unit = view.units[row]
    unit_type = view.types[unit.type]
    role = assignment.role
    objective = view.objectives[task.point_index]
    enemy_row = find_nearest_enemy(view, unit)
    local_ratio = compute_local_strength_ratio(view, unit)
    # A stacking limit strings a force out, to be beaten in detail. Unless a mission sets the pace,
    # the head therefore waits, and the tail does not stop to bombard.
    has_mission = mission.point_number or mission.exits
    is_in_formation = view.parameters[0].stacking_limit > 0 and not has_mission
    may_bombard = not (mission.exits or is_in_formation)
    is_bombarding = may_bombard and _can_bombard(view, unit, enemy_row, task, tuning)
    is_defending = mission.point_number > 0 and objective.owner == tables.OWNER_OWN
    is_standing_off = stands_off(row, role, task, tuning)

    assembles = task.is_assembling and not (mission.exits or is_standing_off)
    assembles &= row != task.leader_row or tuning.assembly_includes_leader > 0

    pursued_row = NO_INDEX
    is_near_enemy = False
    if enemy_row != NO_INDEX:
        contact = view.contacts[enemy_row]
        is_near_enemy = compute_distance(unit, contact) < tuning.step_range_hexes
        is_busy = is_bombarding or is_defending or mission.exits or assignment.is_raider
        if not (is_busy or assembles) and contact.age_turns < tuning.pursuit_timeout_turns:
            pursued_row = enemy_row

    near_hexes = tuning.quiet_cover_range_fraction * unit_type.max_range_hexes
    is_near_point = compute_distance(unit, objective) < near_hexes
    cover_weight = 0.0
    if task.is_in_contact or is_bombarding or assembles:
        cover_weight = tuning.cover_weight
    elif is_near_point:
        cover_weight = tuning.quiet_cover_weight
    probes = task.probe_index != NO_INDEX and not (mission.exits or is_standing_off or assembles)
    probes &= row == task.leader_row or not roles.is_specialist(role)
    is_blocked = tuning.approaches_obstacles > 0 and is_cut_off(view, unit, task.point_index)
    return Posture(
        _compute_danger_weight(view, unit, role, local_ratio, task, tuning),
        cover_weight,
        tuning.height_weight if is_near_point else 0.0,
        _compute_pursuit_weight(view, unit, role, local_ratio, task, tuning),
        pursued_row,
        tuning.formation_cohesion_weight if is_in_formation else tuning.cohesion_weight,
        tuning.formation_max_lead_hexes if is_in_formation else tuning.max_lead_hexes,
        0.0 if is_standing_off or mission.exits else tuning.massing_weight,
        is_bombarding,
        probes,
        assembles,
        is_near_enemy or probes or is_blocked or assembles,
    )
