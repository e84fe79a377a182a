"""The extra features of control points, weapons and lines of fire, which every scenario has."""

from maproom.games.hex.geometry import compute_distance
from maproom.games.hex.side_view import (
    SideView,
    evaluate_return_fire,
    evaluate_shot,
    get_owner_sign,
    is_decisive,
)
from maproom.games.hex.transport import is_deployed
from maproom.games.hex.weapons import get_loaded_mask
from maproom.games.view import NO_INDEX
from maproom.kernels.jit import Row, Table, kernel

_MAX_THREAT_AGE_TURNS = 3
_POINT_RANGE_HEXES = 12.0
_NEIGHBOUR_HEXES = 3

GLOBAL_FEATURES = {
    "turns_left": "the turns until `max_turns`, divided by 30, from 0 to 2.",
    "projected_lead": "the lead at `max_turns` if no point changed hands and no unit was hit, "
    "divided by the value of the side's units, and clipped to -2 to 2.",
    "points_at_stake": "the score that all points can still give, divided by the value of the "
    "side's units, from 0 to 4.",
    "point_count": "the number of control points, divided by 4.",
    "unit_count": "the side's living units, divided by 10.",
    "undetected_enemies": "the enemy's units that have never been seen, divided by 10.",
}
# Of a unit's main point, and of its second one.
POINT_FEATURES = {
    "owner": "1 if the side owns it, -1 if the enemy does, and 0 if it is neutral.",
    "score": "its `score` for a turn, divided by 2.",
    "decisive": "1 if it can be captured or counts for `hold_at_end`, else 0.",
    "nearer_units": "the side's other units that can take it and are nearer to it, divided by 3, "
    "from 0 to 1.",
    "enemy_nearness": "1 - hexes / 12 from it to the nearest living contact, from 0 to 1.",
    "nearness": "1 - hexes / 12 from it to the unit, from 0 to 1.",
}
TYPE_FEATURES = {
    "against_armour": "The largest `against_armour` of its type's weapons, from 0 to 1.",
    "against_soft": "The largest `against_soft` of its type's weapons, from 0 to 1.",
    "indirect": "1 if its type has a weapon that fires indirectly, else 0.",
    "scouting": "Its type's `scouting_hexes`, divided by 12.",
    "protection": "Its type's `protection`.",
}
UNIT_FEATURES = {
    "neighbours": "The side's other dismounted units within 3 hexes, divided by 4.",
    "exposure": "The hits expected if every contact that was seen in the last 3 turns fired at "
    "it from its last known hex, from 0 to 2.",
}
MOVE_FEATURES = {
    "exposure": "the `exposure` that the unit would have in the hex reached.",
    "hit_chance": "the unit's highest probability of a hit from the hex reached, from 0 to 1.",
}


@kernel
def fill_global_features(view: SideView, header: Row, output: Row) -> None:
    turns_left = view.parameters[0].max_turns - header.turn
    total_value = 1.0
    for unit in view.units:
        total_value += view.types[unit.type].value
        output.unit_count += (unit.health > 0) / 10
    lead = header.score - header.enemy_score
    stake = 0.0
    for index, point in enumerate(view.terrain.points):
        lead += get_owner_sign(view.objectives[index]) * point.score * turns_left
        stake += point.score * turns_left
    output.turns_left = min(turns_left / 30, 2.0)
    output.projected_lead = min(max(lead / total_value, -2.0), 2.0)
    output.points_at_stake = min(stake / total_value, 4.0)
    output.point_count = len(view.objectives) / 4
    enemy_count = view.terrain.sides[1 - view.side].unit_count
    output.undetected_enemies = max(enemy_count - len(view.contacts), 0) / 10


@kernel
def fill_point_features(view: SideView, unit: Row, point_index: int, output: Row) -> None:
    if point_index == NO_INDEX:
        return
    objective = view.objectives[point_index]
    point = view.terrain.points[point_index]
    distance = compute_distance(unit, objective)
    nearer_count = 0
    for other in view.units:
        can_take = is_deployed(other) and view.types[other.type].takes_ground
        nearer_count += can_take and compute_distance(other, objective) < distance
    for contact in view.contacts:
        if contact.health > 0:
            nearness = 1 - compute_distance(contact, objective) / _POINT_RANGE_HEXES
            output.enemy_nearness = max(output.enemy_nearness, nearness)
    output.owner = get_owner_sign(objective)
    output.score = point.score / 2
    output.decisive = is_decisive(point)
    output.nearer_units = min(nearer_count / 3, 1.0)
    output.nearness = max(1 - distance / _POINT_RANGE_HEXES, 0.0)


@kernel
def fill_type_features(view: SideView, type_index: int, output: Row) -> None:
    for weapon in view.weapons[type_index]:
        output.against_armour = max(output.against_armour, weapon.against_armour)
        output.against_soft = max(output.against_soft, weapon.against_soft)
        output.indirect = max(output.indirect, weapon.indirect)
    output.scouting = view.types[type_index].scouting_hexes / 12
    output.protection = view.types[type_index].protection


@kernel
def count_neighbours(units: Table, unit: Row) -> int:
    count = 0
    for other in units:
        is_near = compute_distance(unit, other) <= _NEIGHBOUR_HEXES
        count += is_near and is_deployed(other) and other.id != unit.id
    return count


@kernel
def evaluate_hex(view: SideView, unit: Row, cell_index: int) -> tuple[float, float]:
    """Return the values of MOVE_FEATURES for `unit` on `cell_index`."""
    weapon_mask = get_loaded_mask(unit, view.types[unit.type])
    exposure = hit_probability = 0.0
    for contact in view.contacts:
        if contact.health > 0 and contact.age_turns <= _MAX_THREAT_AGE_TURNS:
            exposure += evaluate_return_fire(view, unit, cell_index, contact)
            _, probability = evaluate_shot(view, unit, cell_index, weapon_mask, contact)
            hit_probability = max(hit_probability, probability)
    return min(exposure, 2.0), hit_probability
