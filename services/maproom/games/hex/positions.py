"""What a position is worth to a unit for its team's point, whatever the fire there."""

from maproom.games.hex import roles, tables
from maproom.games.hex.approach import compute_approach_turns
from maproom.games.hex.doctrine import ExpertTuning
from maproom.games.hex.geometry import compute_cell_index, compute_distance
from maproom.games.hex.routes import get_field_index
from maproom.games.hex.sensing import OVERWATCH_HEXES
from maproom.games.hex.side_view import (
    MAX_TRAVEL_TURNS,
    SideView,
    compute_travel_turns,
    is_on_point,
)
from maproom.games.hex.teams import TeamTask
from maproom.kernels.jit import Row, internal_kernel, kernel


@internal_kernel
def evaluate_assembly_position(view: SideView, cell: Row, tuning: ExpertTuning) -> float:
    """Return the field utility of `cell` for a unit that gathers at the assembly area."""
    terrain = view.terrain
    index = compute_cell_index(
        terrain.stride, int(tuning.assembly_column), int(tuning.assembly_row)
    )
    # A doctrine from a client may name a hex that is off the map.
    distance = compute_distance(cell, terrain.cells[min(index, len(terrain.cells) - 1)])
    return -tuning.assembly_weight * max(distance - tuning.assembly_radius_hexes, 0.0)


@internal_kernel
def stands_off(row: int, role: int, task: TeamTask, tuning: ExpertTuning) -> bool:
    """Return whether the unit in `row` is artillery that keeps its distance from the point."""
    return role == roles.ARTILLERY and tuning.standoff_weight > 0 and row != task.leader_row


@internal_kernel
def is_firing_position(
    view: SideView, unit_type: Row, role: int, cell: Row, task: TeamTask, tuning: ExpertTuning
) -> bool:
    """Return whether `cell` is cover from which the unit's range reaches far enough to stay."""
    is_overwatch = role == roles.OVERWATCH
    fraction = tuning.overwatch_range_fraction if is_overwatch else tuning.position_range_fraction
    distance = compute_distance(cell, view.objectives[task.point_index])
    return bool(cell.cover > 0 and distance < fraction * unit_type.max_range_hexes)


@kernel
def _compute_turns_to_distance(distance: int, point_turns: float, goal_hexes: float) -> float:
    """Return the turns until the point, now `distance` away, is within `goal_hexes`."""
    return point_turns * (1.0 - goal_hexes / distance) if distance > goal_hexes else 0.0


@kernel
def _compute_standoff_potential(
    unit_type: Row, distance: int, point_turns: float, tuning: ExpertTuning
) -> float:
    standoff_hexes = tuning.standoff_range_fraction * unit_type.max_range_hexes
    turns = _compute_turns_to_distance(distance, point_turns, standoff_hexes)
    near_hexes = max(standoff_hexes - distance, 0.0)
    return float(tuning.standoff_weight * turns + tuning.too_near_penalty * near_hexes)


@internal_kernel
def compute_unit_urgency(
    row: int, role: int, mission: Row, task: TeamTask, tuning: ExpertTuning
) -> float:
    """Return what a turn nearer to the point is worth to the unit in `row`."""
    urgency = task.urgency
    if row != task.leader_row:
        urgency *= min(tuning.follower_urgency_factor, 1.0) * roles.select_role_factor(
            role,
            tuning.scout_urgency_factor,
            tuning.infantry_urgency_factor,
            tuning.overwatch_urgency_factor,
            tuning.artillery_urgency_factor,
        )
    elif task.is_unopposed:
        urgency += tuning.unopposed_urgency
    deadline_urgency = tuning.deadline_urgency if mission.is_urgent else 0.0
    return urgency + (deadline_urgency + (tuning.garrison_urgency if mission.is_garrison else 0.0))


@internal_kernel
def evaluate_exit_position(
    view: SideView, unit_type: Row, cell_index: int, mission: Row, tuning: ExpertTuning
) -> float:
    """Return the point utility of `cell_index` for a unit that heads for the exit edge."""
    deadline_urgency = tuning.deadline_urgency if mission.is_urgent else 0.0
    exit_field = view.terrain.sides[view.side].exit_field_index
    exit_turns = compute_travel_turns(view, unit_type, exit_field, cell_index)
    # Leaving counts as a whole turn gained, or a unit would linger in cover by the edge.
    return -(tuning.exit_urgency + deadline_urgency) * (exit_turns - (exit_turns == 0))


@internal_kernel
def evaluate_position(
    view: SideView,
    row: int,
    role: int,
    cell_index: int,
    urgency: float,
    task: TeamTask,
    tuning: ExpertTuning,
) -> tuple[float, float]:
    """Return the field utility and the point utility of `cell_index` for the unit in `row`."""
    unit_type = view.types[view.units[row].type]
    cell = view.terrain.cells[cell_index]
    point_turns = compute_travel_turns(view, unit_type, task.point_index, cell_index)
    if point_turns >= MAX_TRAVEL_TURNS and tuning.approaches_obstacles:
        point_turns = compute_approach_turns(
            view, unit_type, task.point_index, cell_index, point_turns
        )
    distance = compute_distance(cell, view.objectives[task.point_index])
    if stands_off(row, role, task, tuning):
        return -_compute_standoff_potential(unit_type, distance, point_turns, tuning), 0.0
    overwatch_field = get_field_index(view.terrain, tables.OVERWATCH, task.point_index)
    overwatch_turns = compute_travel_turns(view, unit_type, overwatch_field, cell_index)
    if overwatch_turns >= MAX_TRAVEL_TURNS:
        overwatch_turns = point_turns
    if is_firing_position(view, unit_type, role, cell, task, tuning):
        overwatch_turns = 0.0
    potential = tuning.overwatch_field_weight * overwatch_turns
    if overwatch_turns > 0:
        potential += tuning.off_overwatch_penalty
    if unit_type.max_range_hexes < OVERWATCH_HEXES:
        potential *= tuning.short_range_overwatch_factor
    potential += tuning.point_field_weight * point_turns
    if task.is_in_contact:
        potential /= 1.0 + tuning.contact_field_damping
    potential *= task.field_factor
    turns_to_range = _compute_turns_to_distance(distance, point_turns, unit_type.max_range_hexes)
    potential += tuning.out_of_range_penalty * turns_to_range
    if not unit_type.takes_ground:
        return -potential, 0.0
    if is_on_point(view, task.point_index, cell):
        return -potential, tuning.on_point_bonus + urgency
    return -potential, -urgency * point_turns
