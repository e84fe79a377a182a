"""A played turn as steps on the hex map. Every position is from one of the side's situations."""

from collections.abc import Iterator

from maproom.games.hex.labels import Labels
from maproom.games.hex.maps.grid import compute_hex_centre
from maproom.games.hex.overlays import to_scene_point
from maproom.games.hex.queries import trace_route
from maproom.games.hex.turn_texts import END_PHASE, MOVEMENT_PHASE, PHASES, list_lines
from maproom.games.played_turn import Phase, PlayedTurn, build_steps
from maproom.games.presenter import format_track_label, point
from maproom.games.view import View
from maproom.kernels.jit import Table
from maproom.v1.board_pb2 import Point
from maproom.v1.game_pb2 import Attack, Contact, Event, Situation, Unit
from maproom.v1.overlay_pb2 import Incident, Trace, TurnStep


class TurnReplayBuilder:
    """`view` is `turn.before` as tables, and `orders` the legal orders that were sent."""

    def __init__(self, labels: Labels, turn: PlayedTurn, view: View, orders: Table) -> None:
        self._labels = labels
        self._turn = turn
        self._view = view
        self._orders = orders
        before = turn.before or Situation()
        self._old_units = {unit.id: unit for unit in before.units}
        self._old_contacts = {contact.id: contact for contact in before.contacts}
        self._new_units = {unit.id: unit for unit in turn.after.units}
        self._new_contacts = {contact.id: contact for contact in turn.after.contacts}

    def build_steps(self) -> list[TurnStep]:
        incidents = [*self._iter_unit_moves(), *self._iter_contact_moves()]
        for phase, text, source in list_lines(self._labels, self._turn):
            if isinstance(source, Attack):
                trace = self._draw_attack(source)
            else:
                trace = self._draw_event(source)
            incidents.append((phase, Incident(text=text, traces=[trace] if trace else [])))
        return build_steps(PHASES, [*incidents, *self._iter_sightings()])

    def _draw_attack(self, attack: Attack) -> Trace | None:
        if attack.kind == Attack.KIND_CLOSE_COMBAT:
            return _create_trace(Trace.KIND_CLOSE_COMBAT, self._new_units.get(attack.unit))
        unit = self._old_units.get(attack.unit)
        if attack.incoming:
            if shooter := self._find_shooter(attack):
                return _create_trace(Trace.KIND_ENEMY_FIRE, shooter, unit, hit=attack.hit)
            return _create_trace(Trace.KIND_UNLOCATED_FIRE, unit, hit=attack.hit)
        if attack.kind == Attack.KIND_SHOT:
            target = self._old_contacts.get(attack.contact)
            return _create_trace(Trace.KIND_OWN_FIRE, unit, target, hit=attack.hit)
        target_hex = attack if attack.HasField("x") else None
        kind = Trace.KIND_SMOKE if attack.kind == Attack.KIND_SMOKE else Trace.KIND_OWN_FIRE
        return _create_trace(kind, unit, target_hex)

    def _find_shooter(self, attack: Attack) -> Unit | Contact | None:
        """Return the attacker where it was seen: before the turn if it was, or else after it."""
        if attack.friendly_unit:
            return self._old_units.get(attack.friendly_unit)
        tracks = (self._old_contacts.get(attack.contact), self._new_contacts.get(attack.contact))
        return next((track for track in tracks if track and not track.age_turns), None)

    def _draw_event(self, event: Event) -> Trace | None:
        unit = self._new_units.get(event.unit)
        contact = self._new_contacts.get(event.contact)
        match event.kind:
            case "lost":
                return _create_trace(Trace.KIND_OWN_LOSS, unit)
            case "kill":
                return _create_trace(Trace.KIND_ENEMY_LOSS, contact)
            case "mine_attack":
                return _create_trace(Trace.KIND_MINE, unit, hit=event.amount > 0)
            case "area_hit":
                contact = self._old_contacts.get(event.contact)
                return _create_trace(Trace.KIND_OWN_FIRE, contact, contact, hit=True)
        return None

    def _iter_unit_moves(self) -> Iterator[tuple[Phase, Incident]]:
        for row, unit_id in enumerate(self._view.units["id"][0].tolist()):
            old = self._old_units[unit_id]
            new = self._new_units.get(unit_id)
            if not (new and old.health) or old.presence:
                continue
            name = self._labels.get_unit_name(self._turn.side, unit_id)
            if new.carrier and not old.carrier:
                carrier_name = self._labels.get_unit_name(self._turn.side, new.carrier)
                yield MOVEMENT_PHASE, Incident(text=f"{name} mounted {carrier_name}.")
            elif old.carrier and not new.carrier:
                yield MOVEMENT_PHASE, Incident(text=f"{name} dismounted at {_format_hex(new)}.")
            elif not new.carrier and _has_moved(old, new):
                trace = Trace(kind=Trace.KIND_OWN_MOVE, points=self._list_route(row, old, new))
                text = f"{name} moved from {_format_hex(old)} to {_format_hex(new)}."
                yield MOVEMENT_PHASE, Incident(text=text, traces=[trace])

    def _list_route(self, row: int, old: Unit, new: Unit) -> list[Point]:
        """Return the ordered route up to where it ended, or a straight line if it left that."""
        points = [_to_point(old)]
        for cell in trace_route(self._view, row, self._orders[0, row]).cells:
            points.append(to_scene_point(cell))
            if (cell["x"], cell["y"]) == (new.x, new.y):
                return points
        return [points[0], _to_point(new)]

    def _iter_contact_moves(self) -> Iterator[tuple[Phase, Incident]]:
        for contact_id, new in self._new_contacts.items():
            old = self._old_contacts.get(contact_id)
            if old and not (old.age_turns or new.age_turns) and _has_moved(old, new):
                label = format_track_label(contact_id, new.type)
                trace = Trace(kind=Trace.KIND_ENEMY_MOVE, points=map(_to_point, (old, new)))
                text = f"{label} moved from {_format_hex(old)} to {_format_hex(new)}."
                yield MOVEMENT_PHASE, Incident(text=text, traces=[trace])

    def _iter_sightings(self) -> Iterator[tuple[Phase, Incident]]:
        for contact_id, new in self._new_contacts.items():
            old = self._old_contacts.get(contact_id)
            was_in_sight = old is not None and not old.age_turns
            label = format_track_label(contact_id, new.type)
            if new.health and not (new.age_turns or was_in_sight):
                trace = Trace(kind=Trace.KIND_SIGHTING, points=[_to_point(new)])
                text = f"{label} came into sight at {_format_hex(new)}."
                yield END_PHASE, Incident(text=text, traces=[trace])
            elif new.age_turns and was_in_sight:
                yield END_PHASE, Incident(text=f"{label} went out of sight.")


def _create_trace(
    kind: Trace.Kind.ValueType, *positions: Unit | Contact | Attack | None, hit: bool | None = None
) -> Trace | None:
    """Return None if a position is unknown, as with an external simulator's incomplete event."""
    points = [_to_point(position) for position in positions if position]
    return Trace(kind=kind, points=points, hit=hit) if len(points) == len(positions) else None


def _to_point(position: Unit | Contact | Attack) -> Point:
    return point(*compute_hex_centre(position.x, int(position.y)))


def _has_moved(old: Unit | Contact, new: Unit | Contact) -> bool:
    return (old.x, old.y) != (new.x, new.y)


def _format_hex(position: Unit | Contact) -> str:
    return f"({position.x:.0f}, {position.y:.0f})"
