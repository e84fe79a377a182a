"""A played turn's attacks and events as sentences, each with its phase of the rules."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from maproom.games.hex.labels import Labels
from maproom.games.played_turn import Phase, PlayedTurn
from maproom.games.presenter import format_count
from maproom.v1.game_pb2 import Attack, Event

FIRE_PHASE = Phase("Fire", at_end=False)
MOVEMENT_PHASE = Phase("Movement", at_end=False)
CLOSE_COMBAT_PHASE = Phase("Close combat", at_end=True)
END_PHASE = Phase("End of the turn", at_end=True)
PHASES = (FIRE_PHASE, MOVEMENT_PHASE, CLOSE_COMBAT_PHASE, END_PHASE)

_EVENT_TEMPLATES = {
    "hit": "{unit} hit {contact}.",
    "miss": "{unit} missed {contact}.",
    "kill": "{contact_subject} was destroyed.",
    "damaged": "{unit} was hit, and has {amount} health left.",
    "lost": "{unit} was lost.",
    "point_taken": "You took {point}.",
    "point_lost": "The enemy took {point}.",
    "area_fire": "{unit} fired at a hex.",
    "area_hit": "{contact_subject} took {amount} damage from blast or fire at its hex.",
    "smoke_laid": "{unit} laid smoke.",
    "suppressed": "{unit} is suppressed for {turns}.",
    "minefield_found": "{unit} found a minefield.",
    "mine_attack": "{unit} entered a minefield, and took {damage} damage.",
    "halted": "{unit} was stopped by an enemy's zone of control.",
    "blocked": "{unit} was held back by the stacking limit.",
    "arrived": "{unit} arrived.",
    "exited": "{unit} left the map.",
    "enemy_exited": "{contact_subject} left the map.",
}
# Attacks replace these events.
_HEX_ATTACK_KINDS = {"area_fire": Attack.KIND_AREA, "smoke_laid": Attack.KIND_SMOKE}
_ATTACK_EVENTS = ("hit", "miss", *_HEX_ATTACK_KINDS)
_EVENT_PHASES = {
    "area_hit": FIRE_PHASE,
    **dict.fromkeys(("blocked", "halted", "mine_attack", "minefield_found"), MOVEMENT_PHASE),
}


class Line(NamedTuple):
    phase: Phase
    text: str
    source: Attack | Event


def format_event(labels: Labels, side: int, event: Event, contact_label: str) -> str:
    # An external simulator may leave any id out.
    return _EVENT_TEMPLATES[event.kind].format(
        unit=_get_unit_name(labels, side, event.unit),
        point=labels.get_point_name(event.objective) if event.objective else "a control point",
        contact=contact_label or "an enemy",
        contact_subject=contact_label or "An enemy",
        amount=event.amount,
        damage=event.amount or "no",
        turns=format_count(event.amount, "turn"),
    )


def list_lines(labels: Labels, turn: PlayedTurn) -> list[Line]:
    """Return the turn's lines in the order of PHASES."""
    attacks = list(turn.after.attacks)
    if all(attack.incoming for attack in attacks):
        attacks[:0] = _infer_attacks(turn)
    lines = [
        Line(_get_attack_phase(attack), _format_attack(labels, turn, attack), attack)
        for attack in attacks
    ]
    lines += _iter_event_lines(labels, turn, attacks)
    return sorted(lines, key=lambda line: PHASES.index(line.phase))


def _infer_attacks(turn: PlayedTurn) -> Iterator[Attack]:
    """Yield the outgoing attacks of a turn that has only events, as older records have.

    An attack that was not ordered is close combat, if the two ended the turn in one hex.
    """
    unused_orders = {order.unit: order for order in turn.orders}
    unit_hexes = {unit.id: (unit.x, unit.y) for unit in turn.after.units}
    contact_hexes = {contact.id: (contact.x, contact.y) for contact in turn.after.contacts}
    for event in turn.after.events:
        if event.kind not in _ATTACK_EVENTS:
            continue
        order = unused_orders.pop(event.unit, None)
        attack = Attack(unit=event.unit, contact=event.contact, hit=event.kind == "hit")
        if event.kind in _HEX_ATTACK_KINDS:
            attack.kind = _HEX_ATTACK_KINDS[event.kind]
            if order and order.action in ("fire", "smoke"):
                attack.x, attack.y = order.x, order.y
        else:
            is_ordered = order is not None and order.target == event.contact
            is_in_one_hex = unit_hexes.get(event.unit) == contact_hexes.get(event.contact, ())
            is_close_combat = is_in_one_hex and not is_ordered
            attack.kind = Attack.KIND_CLOSE_COMBAT if is_close_combat else Attack.KIND_SHOT
        yield attack


def _get_attack_phase(attack: Attack) -> Phase:
    return CLOSE_COMBAT_PHASE if attack.kind == Attack.KIND_CLOSE_COMBAT else FIRE_PHASE


def _get_unit_name(labels: Labels, side: int, unit_id: int) -> str:
    return labels.get_unit_name(side, unit_id) if unit_id else "A unit"


def _format_attack(labels: Labels, turn: PlayedTurn, attack: Attack) -> str:
    unit = _get_unit_name(labels, turn.side, attack.unit)
    contact = turn.contact_labels.get(attack.contact, "")
    verb = "hit" if attack.hit else "missed"
    suffix = " in close combat" if attack.kind == Attack.KIND_CLOSE_COMBAT else ""
    if attack.incoming:
        if attack.friendly_unit:
            attacker = f"Your own {labels.get_unit_name(turn.side, attack.friendly_unit)}"
        else:
            attacker = contact or "An unseen enemy"
        if attack.kind == Attack.KIND_AREA:
            suffix = " with blast or fire at its hex"
        return f"{attacker} {verb} {unit}{suffix}."
    if attack.kind == Attack.KIND_SMOKE:
        return f"{unit} laid smoke."
    weapons = labels.list_weapons(turn.side, attack.unit) if attack.weapon else ()
    if 0 < attack.weapon <= len(weapons):
        suffix = f" with its {weapons[attack.weapon - 1]}"
    if attack.kind == Attack.KIND_AREA:
        target = f"hex ({attack.x}, {attack.y})" if attack.HasField("x") else "a hex"
        return f"{unit} fired at {target}{suffix}."
    return f"{unit} {verb} {contact or 'an enemy'}{suffix}."


def _iter_event_lines(labels: Labels, turn: PlayedTurn, attacks: list[Attack]) -> Iterator[Line]:
    """Damage is dealt after each phase, so a hit's phase is that of the damage that it did."""
    unit_hit_phases = defaultdict[int, set[Phase]](set)
    contact_hit_phases: dict[int, Phase] = {}
    for attack in attacks:
        if attack.hit and attack.incoming:
            unit_hit_phases[attack.unit].add(_get_attack_phase(attack))
        elif attack.hit and contact_hit_phases.get(attack.contact) != CLOSE_COMBAT_PHASE:
            contact_hit_phases[attack.contact] = _get_attack_phase(attack)
    # A rider is lost with its carrier. Other damage with no known hit is put at the end.
    carrier_ids = {unit.id: unit.carrier for unit in turn.after.units}
    loss_phases: dict[int, Phase] = {}
    for event in turn.after.events:
        if event.kind in _ATTACK_EVENTS:
            continue
        phase = _EVENT_PHASES.get(event.kind, END_PHASE)
        text = format_event(labels, turn.side, event, turn.contact_labels.get(event.contact, ""))
        if event.kind == "area_hit":
            contact_hit_phases.setdefault(event.contact, phase)
        elif event.kind == "mine_attack" and event.amount:
            unit_hit_phases[event.unit].add(phase)
        elif event.kind == "kill":
            phase = contact_hit_phases.get(event.contact, phase)
        elif event.kind in ("damaged", "lost") and (hit_phases := unit_hit_phases[event.unit]):
            phase = loss_phases[event.unit] = min(hit_phases, key=PHASES.index)
            hit_phases.remove(phase)
            if event.kind == "damaged":
                name = _get_unit_name(labels, turn.side, event.unit)
                text = f"{name} has {event.amount} health left."
        elif event.kind == "lost" and (carrier_id := carrier_ids.get(event.unit)) in loss_phases:
            phase = loss_phases[carrier_id]
            text = f"{text.removesuffix('.')} with its carrier."
        yield Line(phase, text, event)
