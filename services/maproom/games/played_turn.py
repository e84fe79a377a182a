"""A played turn as one side observed it, from which a presenter makes its news and its replay."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from maproom.v1.game_pb2 import Order, Situation
from maproom.v1.overlay_pb2 import Incident, TurnStep


class PlayedTurn(NamedTuple):
    side: int
    before: Situation | None  # None if the record starts with `after`
    orders: Sequence[Order]  # as they were sent; they may have been refused, or come late
    after: Situation
    contact_labels: Mapping[int, str]  # by id, for the contacts of the events and attacks

    @property
    def number(self) -> int:
        return max(self.after.turn - 1, 0)


class Phase(NamedTuple):
    """The fields of a `TurnStep`, without its incidents."""

    title: str
    at_end: bool


def build_steps(
    phases: Sequence[Phase], incidents: Iterable[tuple[Phase, Incident]]
) -> list[TurnStep]:
    """Return a step for each of `phases` that has incidents."""
    steps = {phase: TurnStep(title=phase.title, at_end=phase.at_end) for phase in phases}
    for phase, incident in incidents:
        steps[phase].incidents.append(incident)
    return [step for step in steps.values() if step.incidents]
