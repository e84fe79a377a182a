"""Fire, close combat and suppression, and the damage that they do.

`attack_log` is described in the module of that name.
"""

from maproom.games.detailed_mode import compute_detailed_hit_probability
from maproom.games.hex import tables
from maproom.games.hex.area_fire import select_area_weapon
from maproom.games.hex.attack_log import AREA, CLOSE_COMBAT, SHOT, log_attack
from maproom.games.hex.game_slice import (
    AREA_PURPOSE,
    CLOSE_COMBAT_PURPOSE,
    FIRE_PURPOSE,
    SUPPRESSION_PURPOSE,
    TARGET_PURPOSE,
    get_carrier,
    get_side,
    log_side_event,
    log_unit_event,
)
from maproom.games.hex.geometry import compute_distance, get_cell, get_cell_index
from maproom.games.hex.hazards import add_smoke, is_smoke_blocking
from maproom.games.hex.sensing import get_track, observe_unit
from maproom.games.hex.tables import GameSlice
from maproom.games.hex.transport import is_deployed
from maproom.games.hex.weapons import (
    compute_hit_probability,
    compute_motion_factor,
    compute_status_factor,
    get_ordered_mask,
    select_weapon,
)
from maproom.games.view import NO_INDEX
from maproom.kernels.dice import roll
from maproom.kernels.jit import Array, Row, cold_kernel, internal_kernel, kernel


@kernel
def _record_attack(
    game: Row, game_slice: GameSlice, row: int, target_row: int, damage: int
) -> None:
    """Log an attack, which is a miss if `damage` is 0. `apply_pending_damage` applies it."""
    target = game_slice.internals[target_row]
    target.pending_damage += damage
    side = get_side(game_slice.terrain, row)
    kind = tables.HIT if damage else tables.MISS
    log_side_event(game, game_slice, side, kind, game_slice.units[row].id, target.track, damage)


@kernel
def _adjust_probability(
    parameters: Row,
    game_slice: GameSlice,
    row: int,
    target_row: int,
    weapon: Row,
    distance: int,
    probability: float,
) -> float:
    """Apply this turn's movement, both units' status and the detailed mode to `probability`."""
    shooter_moves = game_slice.internals[row].movement_cost > 0
    target_moves = game_slice.internals[target_row].movement_cost > 0
    is_suppressed = game_slice.units[row].suppressed_turns > 0
    probability *= compute_motion_factor(parameters, weapon, shooter_moves, target_moves)
    is_dug_in = game_slice.units[target_row].dug_in
    probability *= compute_status_factor(parameters, is_suppressed, is_dug_in)
    if parameters.detailed:
        return compute_detailed_hit_probability(probability, distance / max(weapon.range_hexes, 1))
    return probability


@kernel
def _roll_suppression(
    game: Row, game_slice: GameSlice, row: int, target_row: int, probability: float
) -> None:
    pair_index = row * len(game_slice.units) + target_row
    if probability and roll(game.seed, game.turn, pair_index, SUPPRESSION_PURPOSE) < probability:
        game_slice.internals[target_row].pending_suppression = True


@cold_kernel
def _attack_area(
    game: Row,
    parameters: Row,
    game_slice: GameSlice,
    row: int,
    weapon: Row,
    centre: Row,
    hit_factor: float,
    excluded_row: int,
    attack_log: Array,
) -> None:
    """Attack the units on the cell `centre`, and with the weapon's `blast` its neighbours."""
    terrain = game_slice.terrain
    side = get_side(terrain, row)
    shooter_cell = get_cell(terrain, game_slice.units[row])
    for target_row, target in enumerate(game_slice.units):
        is_enemy = get_side(terrain, target_row) != side
        is_exposed = is_deployed(target) and (is_enemy or parameters.friendly_fire)
        if not is_exposed or target_row in (row, excluded_row):
            continue
        internals = game_slice.internals[target_row]
        cell_index = get_cell_index(terrain, target)
        cell = terrain.cells[internals.destination_index if weapon.indirect else cell_index]
        offset = compute_distance(cell, centre)
        if offset > 1:
            continue
        blast_factor = weapon.blast if offset else 1.0
        target_type = game_slice.types[target.type]
        probability = compute_hit_probability(parameters, weapon, shooter_cell, cell, target_type)
        distance = compute_distance(shooter_cell, cell)
        probability = _adjust_probability(
            parameters, game_slice, row, target_row, weapon, distance, probability * hit_factor
        )
        pair_index = row * len(game_slice.units) + target_row
        is_hit = roll(game.seed, game.turn, pair_index, AREA_PURPOSE) < probability * blast_factor
        if blast_factor > 0:
            log_attack(attack_log, AREA, row, target_row, is_hit, True)
        if is_hit:
            internals.pending_damage += weapon.damage
            internals.area_damage += weapon.damage * is_enemy
        _roll_suppression(game, game_slice, row, target_row, weapon.suppression * blast_factor)


@internal_kernel
def resolve_shot(
    game: Row, parameters: Row, game_slice: GameSlice, row: int, order: Row, attack_log: Array
) -> None:
    """Fire at the track that `order` names."""
    terrain = game_slice.terrain
    unit = game_slice.units[row]
    unit_type = game_slice.types[unit.type]
    side = get_side(terrain, row)
    track_row = terrain.sides[1 - side].first_row + order.target - 1
    track = game_slice.tracks[track_row]
    track_cell = get_cell(terrain, track)
    slot, probability = select_weapon(
        terrain,
        parameters,
        unit_type,
        game_slice.weapons[unit.type],
        get_ordered_mask(unit, unit_type, order.weapon),
        get_cell(terrain, unit),
        track_cell,
        game_slice.types[track.type],
        track.age_turns == 0
        and not is_smoke_blocking(terrain, game_slice.hazards[side], unit, track),
    )
    if slot == NO_INDEX:
        return
    unit.rounds[slot] -= 1
    weapon = game_slice.weapons[unit.type, slot]
    target_row = game_slice.tracked_rows[track_row]
    distance = compute_distance(unit, track)
    probability = _adjust_probability(
        parameters, game_slice, row, target_row, weapon, distance, probability
    )
    # A shell lands on the track's hex, so it attacks only a target that ends its move there.
    destination_index = game_slice.internals[target_row].destination_index
    is_attacked = not weapon.indirect or (
        destination_index == get_cell_index(terrain, track)
        and is_deployed(game_slice.units[target_row])
    )
    is_hit = is_attacked and roll(game.seed, game.turn, row, FIRE_PURPOSE) < probability
    _record_attack(game, game_slice, row, target_row, weapon.damage if is_hit else 0)
    target = game_slice.units[target_row]
    is_near_miss = is_deployed(target) and compute_distance(target, track) == 0
    log_attack(attack_log, SHOT, row, target_row, is_hit, is_attacked or is_near_miss)
    if is_attacked:
        _roll_suppression(game, game_slice, row, target_row, weapon.suppression)
    if weapon.blast:
        excluded_row = target_row if is_attacked else NO_INDEX
        _attack_area(
            game, parameters, game_slice, row, weapon, track_cell, 1.0, excluded_row, attack_log
        )


@cold_kernel
def resolve_hex_shot(
    game: Row, parameters: Row, game_slice: GameSlice, row: int, order: Row, attack_log: Array
) -> None:
    """Carry out a FIRE or SMOKE order."""
    terrain = game_slice.terrain
    unit = game_slice.units[row]
    slot = select_area_weapon(
        terrain,
        game_slice.types,
        game_slice.weapons,
        game_slice.hazards[get_side(terrain, row)],
        unit,
        order.action,
        order.weapon,
        order,
    )
    if slot == NO_INDEX:
        return
    unit.rounds[slot] -= 1
    weapon = game_slice.weapons[unit.type, slot]
    if order.action == tables.SMOKE:
        log_unit_event(game, game_slice, row, tables.SMOKE_LAID, 0)
        add_smoke(game_slice, order, weapon)
    else:
        log_unit_event(game, game_slice, row, tables.AREA_FIRE, 0)
        centre = get_cell(terrain, order)
        hit_factor = float(parameters.area_fire_factor)
        _attack_area(
            game, parameters, game_slice, row, weapon, centre, hit_factor, NO_INDEX, attack_log
        )


@internal_kernel
def resolve_close_combat(
    game: Row, parameters: Row, game_slice: GameSlice, row: int, attack_log: Array
) -> None:
    """Attack one enemy in the unit's hex, chosen at random."""
    units = game_slice.units
    unit = units[row]
    side = get_side(game_slice.terrain, row)
    enemy_side = game_slice.terrain.sides[1 - side]
    target_row = NO_INDEX
    max_sample = -1.0
    for enemy_row in range(enemy_side.first_row, enemy_side.first_row + enemy_side.unit_count):
        enemy = units[enemy_row]
        if enemy.x == unit.x and enemy.y == unit.y and is_deployed(enemy):
            sample = roll(game.seed, game.turn, row * len(units) + enemy_row, TARGET_PURPOSE)
            if sample > max_sample:
                target_row = enemy_row
                max_sample = sample
    if target_row == NO_INDEX:
        return
    observe_unit(game, game_slice, side, target_row)
    protection = game_slice.types[units[target_row].type].protection
    probability = game_slice.types[unit.type].close_combat * (1 - protection)
    probability *= compute_status_factor(parameters, unit.suppressed_turns > 0, False)
    is_hit = roll(game.seed, game.turn, row, CLOSE_COMBAT_PURPOSE) < probability
    _record_attack(game, game_slice, row, target_row, 1 if is_hit else 0)
    log_attack(attack_log, CLOSE_COMBAT, row, target_row, is_hit, True)


@kernel
def _damage_unit(game: Row, game_slice: GameSlice, row: int, damage: int) -> None:
    unit = game_slice.units[row]
    unit_type = game_slice.types[unit.type]
    side = get_side(game_slice.terrain, row)
    lost_health = min(damage, unit.health)
    unit.health -= lost_health
    game.score[1 - side] += unit_type.value * lost_health / unit_type.health
    kind = tables.DAMAGED if unit.health else tables.LOST
    log_side_event(game, game_slice, side, kind, unit.id, 0, unit.health)
    if unit.health == 0:
        observe_unit(game, game_slice, 1 - side, row)  # a wreck is always detected
        track_id = game_slice.internals[row].track
        log_side_event(game, game_slice, 1 - side, tables.KILL, 0, track_id, 0)


@kernel
def _log_area_damage(game: Row, game_slice: GameSlice, row: int) -> None:
    """Tell the enemy of the `area_damage` of the unit in `row`, but only if it is in sight."""
    internals = game_slice.internals[row]
    enemy_side = 1 - get_side(game_slice.terrain, row)
    if internals.track and get_track(game_slice, enemy_side, row).age_turns == 0:
        amount = internals.area_damage
        log_side_event(game, game_slice, enemy_side, tables.AREA_HIT, 0, internals.track, amount)
    internals.area_damage = 0


@internal_kernel
def apply_pending_damage(game: Row, game_slice: GameSlice) -> None:
    """Apply the recorded attacks, then destroy the riders of destroyed carriers."""
    is_any_destroyed = False
    for row, internals in enumerate(game_slice.internals):
        if internals.pending_damage:
            if internals.area_damage:
                _log_area_damage(game, game_slice, row)
            _damage_unit(game, game_slice, row, internals.pending_damage)
            internals.pending_damage = 0
            is_any_destroyed |= game_slice.units[row].health == 0
    if not is_any_destroyed:
        return
    for row, unit in enumerate(game_slice.units):
        if unit.carrier and unit.health > 0 and get_carrier(game_slice, row).health == 0:
            _damage_unit(game, game_slice, row, unit.health)


@internal_kernel
def update_suppression(game: Row, parameters: Row, game_slice: GameSlice) -> None:
    """End a turn: count down the old suppression, and start the new."""
    for row, unit in enumerate(game_slice.units):
        internals = game_slice.internals[row]
        if unit.suppressed_turns:
            unit.suppressed_turns = unit.suppressed_turns - 1 if unit.health > 0 else 0
        if internals.pending_suppression:
            internals.pending_suppression = False
            if is_deployed(unit):
                unit.suppressed_turns = parameters.suppression_turns
                log_unit_event(game, game_slice, row, tables.SUPPRESSED, unit.suppressed_turns)
