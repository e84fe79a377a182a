"""The events and notices that a commander reads."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from maproom.games.game import Game
from maproom.games.played_turn import PlayedTurn
from maproom.games.presenter import format_count, format_track_label
from maproom.v1.game_pb2 import Command, Injection, Order, Outcome, Situation

# An external simulator may run on without verdicts, and memory must not grow with it.
_MAX_EXTERNAL_TURNS = 20
_MAX_NOTICES = 10
_LABEL_HISTORY_TURNS = 10  # an event may name a contact that is no longer visible
_FAILURE_TEXTS = {Outcome.STATUS_REFUSED: "was refused", Outcome.STATUS_LATE: "came too late"}


class EventFeed:
    """One side's events and notices since its commander's last verdict."""

    def __init__(self, is_external: bool) -> None:
        # Each situation, with the orders that were sent in it.
        self._turns = deque[tuple[Situation, Sequence[Order]]](
            maxlen=_MAX_EXTERNAL_TURNS if is_external else None
        )
        self._notices = deque[str](maxlen=_MAX_NOTICES)
        self._expiry_cause = "the simulator moved on" if is_external else "the clock ran out"
        self._last_decided_turn = -1
        self._last_expired_turn = 0
        self._expired_turn_count = 0

    @property
    def notices(self) -> list[str]:
        """The notices, oldest first, after one that covers all expired turns."""
        if not self._expired_turn_count:
            return list(self._notices)
        earlier_count = self._expired_turn_count - 1
        earlier_text = f", like {earlier_count} before it" if earlier_count else ""
        expiry_notice = (
            f"The recommendation for turn {self._last_expired_turn} expired{earlier_text}: "
            f"{self._expiry_cause} before a verdict, and every unit held."
        )
        return [expiry_notice, *self._notices]

    def list_played_turns(self, side: int, includes_last: bool = False) -> list[PlayedTurn]:
        """Return the turns played since the last verdict, the oldest first.

        With `includes_last`, the last turn stays in the list while a verdict awaits its result.
        """
        turns = list(iter_played_turns(side, self._turns))
        new_turns = [turn for turn in turns if turn.after.turn > self._last_decided_turn]
        return new_turns or (turns[-1:] if includes_last else [])

    def add_verdict(self, turn: int) -> None:
        """Drop everything that the commander had seen by the verdict of `turn`."""
        self._last_decided_turn = turn
        self._expired_turn_count = 0
        self._notices.clear()
        while len(self._turns) > _LABEL_HISTORY_TURNS:
            self._turns.popleft()

    def add_situation(self, situation: Situation) -> None:
        self._turns.append((situation, ()))

    def add_command(self, command: Command) -> None:
        """Add the command of any verdict, for the latest situation."""
        if self._turns:
            self._turns[-1] = self._turns[-1][0], command.orders

    def add_expiry(self, turn: int) -> None:
        self._expired_turn_count += 1
        self._last_expired_turn = turn

    def add_outcome(self, outcome: Outcome) -> None:
        """Add a notice if the command was refused or late."""
        if failure_text := _FAILURE_TEXTS.get(outcome.status):
            reason = outcome.reason.rstrip(".")
            self.add_notice(f"The command for turn {outcome.turn} {failure_text}: {reason}.")

    def add_notice(self, text: str) -> None:
        self._notices.append(text)

    def replace_notice(self, outdated_text: str, text: str) -> None:
        if outdated_text in self._notices:
            self._notices.remove(outdated_text)
        self.add_notice(text)


def iter_played_turns(
    side: int, turns: Iterable[tuple[Situation, Sequence[Order]]]
) -> Iterator[PlayedTurn]:
    """Yield the turn that led to each situation. Each comes with the orders that were sent in it.

    A contact's label has its type as of that turn, since identification can change it later.
    """
    contact_types: dict[int, str] = {}
    previous_situation = None
    previous_orders: Sequence[Order] = ()
    for situation, orders in turns:
        contact_types |= {contact.id: contact.type for contact in situation.contacts}
        contact_ids = {event.contact for event in situation.events}
        contact_ids |= {attack.contact for attack in situation.attacks}
        labels = {
            contact_id: format_track_label(contact_id, contact_types.get(contact_id, "")).rstrip()
            for contact_id in contact_ids - {0}
        }
        yield PlayedTurn(side, previous_situation, previous_orders, situation, labels)
        previous_situation = situation
        previous_orders = orders


def describe_injection(game: Game[Any], injection: Injection, side: str) -> str:
    """Return the notice for the commander of `side`, or "" for the enemy's resupply.

    Enemy reinforcements are announced, because a side's advisers know the size of the enemy force.
    """
    when = f"after turn {injection.turn}"
    if injection.HasField("resupply"):
        return f"Your units are resupplied {when}." if injection.resupply == side else ""
    reinforcement = injection.reinforcement
    is_own = reinforcement.side == side and reinforcement.type in game.unit_types
    units = f"{format_count(reinforcement.count, 'unit')} of the type {reinforcement.type}"
    return f"{'You get' if is_own else 'The enemy gets'} {units} {when}."
