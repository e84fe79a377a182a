"""A played turn as steps on the air map. Every position is from one of the side's situations."""

from collections import Counter
from collections.abc import Iterator

from maproom.games.played_turn import Phase, PlayedTurn, build_steps
from maproom.games.presenter import Presenter, format_count, format_track_label, point
from maproom.v1.board_pb2 import Point
from maproom.v1.game_pb2 import Contact, Event, Objective, Situation, Unit
from maproom.v1.overlay_pb2 import Incident, Trace, TurnStep

_LAUNCH_PHASE = Phase("Launches", at_end=False)
_INTERCEPTION_PHASE = Phase("Interceptions", at_end=False)
_RAID_PHASE = Phase("Flight and strikes", at_end=False)
_END_PHASE = Phase("End of the turn", at_end=True)
_PHASES = (_LAUNCH_PHASE, _INTERCEPTION_PHASE, _RAID_PHASE, _END_PHASE)
_INTERCEPTION_EVENTS = ("kill", "miss", "unguided")
_STRIKE_EVENTS = ("site_hit", "unit_hit", "unit_missed", "decoy_arrived")
_MAX_LISTED_TRACKS = 8


class TurnReplayBuilder:
    def __init__(self, presenter: Presenter, turn: PlayedTurn) -> None:
        self._presenter = presenter
        self._turn = turn
        before = turn.before or Situation()
        self._old_units = {unit.id: unit for unit in before.units}
        self._old_contacts = {contact.id: contact for contact in before.contacts}
        self._new_contacts = {contact.id: contact for contact in turn.after.contacts}
        self._sites = {site.id: site for site in turn.after.objectives}

    def build_steps(self) -> list[TurnStep]:
        incidents = [
            *((_LAUNCH_PHASE, launch) for launch in self._iter_launches()),
            *self._iter_track_changes(),
            *map(self._draw_event, self._turn.after.events),
        ]
        return build_steps(_PHASES, incidents)

    def _iter_launches(self) -> Iterator[Incident]:
        """The ammunition shows whether a salvo was fired, since an order may not be carried out."""
        after = self._turn.after
        orders = {order.unit: order for order in self._turn.orders}
        reloaded_counts = Counter(
            {event.unit: event.amount for event in after.events if event.kind == "reloaded"}
        )
        engaged_ids = {event.contact for event in after.events}
        engaged_ids |= {contact.id for contact in after.contacts if contact.kill_chance}
        for unit in after.units:
            old = self._old_units.get(unit.id)
            shot_count = old.ammo + reloaded_counts[unit.id] - unit.ammo if old else 0
            if shot_count <= 0:
                continue
            name = self._presenter.unit_name(self._turn.side, unit.id)
            text = f"{name} fired {format_count(shot_count, 'shot')}"
            order = orders.get(unit.id)
            target = self._old_contacts.get(order.target) if order else None
            is_contradicted = target and target.id in self._new_contacts.keys() - engaged_ids
            if order and target and order.shots == shot_count and not is_contradicted:
                label = format_track_label(target.id, target.type)
                trace = Trace(kind=Trace.KIND_OWN_FIRE, points=[_to_point(unit), _to_point(target)])
                yield Incident(text=f"{text} at {label}.", traces=[trace])
            else:
                yield Incident(text=f"{text}.")

    def _draw_event(self, event: Event) -> tuple[Phase, Incident]:
        label = self._turn.contact_labels.get(event.contact, "")
        incident = Incident(text=self._presenter.event_text(self._turn.side, event, label))
        unit = self._old_units.get(event.unit)
        contact = self._old_contacts.get(event.contact)
        if event.kind in _INTERCEPTION_EVENTS:
            is_hit = event.kind == "kill"
            if unit and contact:
                points = [_to_point(unit), _to_point(contact)]
                incident.traces.add(kind=Trace.KIND_OWN_FIRE, points=points, hit=is_hit)
            if contact and is_hit:
                incident.traces.add(kind=Trace.KIND_ENEMY_LOSS, points=[_to_point(contact)])
            return _INTERCEPTION_PHASE, incident
        if event.kind not in _STRIKE_EVENTS:
            return _END_PHASE, incident
        site = self._sites.get(event.objective)
        if target := site or unit:
            kind = Trace.KIND_ENEMY_FIRE if contact else Trace.KIND_UNLOCATED_FIRE
            points = [_to_point(end) for end in (contact, target) if end]
            incident.traces.add(kind=kind, points=points, hit=event.kind.endswith("_hit"))
            health = site.health if site else event.amount
            if event.kind.endswith("_hit") and health == 0:
                incident.traces.add(kind=Trace.KIND_OWN_LOSS, points=[_to_point(target)])
        return _RAID_PHASE, incident

    def _iter_track_changes(self) -> Iterator[tuple[Phase, Incident]]:
        """Yield one incident for each kind of change, since a raid has many tracks."""
        moved, sighted, lost = [], [], []
        for new in self._new_contacts.values():
            old = self._old_contacts.get(new.id)
            if not old or old.age_turns:
                sighted += [] if new.age_turns else [new]
            elif new.age_turns:
                lost.append(new)
            elif (old.x, old.y) != (new.x, new.y):
                moved.append(new)
        if moved:
            incident = Incident(text=f"{_format_tracks(moved)} flew on.")
            for new in moved:
                points = [_to_point(self._old_contacts[new.id]), _to_point(new)]
                incident.traces.add(kind=Trace.KIND_ENEMY_MOVE, points=points)
            yield _RAID_PHASE, incident
        if sighted:
            traces = [Trace(kind=Trace.KIND_SIGHTING, points=[_to_point(new)]) for new in sighted]
            text = f"{_format_tracks(sighted)} came into sight."
            yield _END_PHASE, Incident(text=text, traces=traces)
        if lost:
            yield _END_PHASE, Incident(text=f"{_format_tracks(lost)} went out of sight.")


def _to_point(position: Unit | Contact | Objective) -> Point:
    return point(position.x, -position.y)


def _format_tracks(contacts: list[Contact]) -> str:
    if len(contacts) > _MAX_LISTED_TRACKS:
        return f"{len(contacts)} tracks"
    return ", ".join(f"T{contact.id}" for contact in contacts)
