"""What one side's commander keeps between calls: standing orders, saved groups and a draft."""

from typing import Any

from maproom.common.labels import HUMAN_VERDICT_KINDS
from maproom.games.game import Game
from maproom.games.standing_orders import get_slot, parse_standing_orders
from maproom.games.view import View
from maproom.v1.advice_pb2 import StandingOrder, TurnDraft, UnitGroup
from maproom.v1.orders_pb2 import SkippedTurns, StandingOrderStatus
from maproom.v1.record_pb2 import Branch, InheritedOrders, Verdict

_MAX_SKIPPED_RUNS = 10


class PlanningState:
    """Derived from the record. Each verdict stores the standing orders, so replay runs no rule."""

    def __init__(self, branch: Branch, side: str) -> None:
        entries = (entry for entry in branch.inherited_orders if entry.side == side)
        inherited = next(entries, InheritedOrders())
        self.groups = {group.name.casefold(): group for group in inherited.groups}
        self.draft = TurnDraft()
        self.saved_entry_count = 0  # of groups and drafts, in the current turn
        self._side = side
        self._standing_orders = list(inherited.standing_orders)  # as of the last verdict
        self._ended: list[StandingOrderStatus] | None = None  # of those, in the current turn
        self._skipped_runs: list[tuple[int, int]] = []  # the first and the last turn of each
        self._history: dict[int, InheritedOrders] = {}  # by the turn from which it applies

    @property
    def has_standing_orders(self) -> bool:
        return bool(self._standing_orders)

    def list_ended_orders(self, game: Game[Any], view: View) -> list[StandingOrderStatus]:
        """Return the standing orders that ended as the current turn, that of `view`, began."""
        if self._ended is None:
            plan = parse_standing_orders(game, view, self._standing_orders)
            self._ended = plan.list_ended_orders() if plan else []
        return self._ended

    def list_standing_orders(self, game: Game[Any], view: View) -> list[StandingOrder]:
        """Return those that are in force in the current turn, that of `view`."""
        ended_slots = {get_slot(status.order) for status in self.list_ended_orders(game, view)}
        return [order for order in self._standing_orders if get_slot(order) not in ended_slots]

    def list_skipped_turns(self, reason: str) -> list[SkippedTurns]:
        runs = []
        for first_turn, last_turn in self._skipped_runs:
            subject = f"Turns {first_turn} to {last_turn} were"
            if first_turn == last_turn:
                subject = f"Turn {first_turn} was"
            text = f"{subject} skipped, because {reason}."
            runs.append(SkippedTurns(first_turn=first_turn, last_turn=last_turn, text=text))
        return runs

    def find_inherited_orders(self, turn: int) -> InheritedOrders | None:
        """Return what the side had as `turn` began, or None if it had nothing."""
        earlier_turns = [start_turn for start_turn in self._history if start_turn <= turn]
        return self._history[max(earlier_turns)] if earlier_turns else None

    def begin_turn(self, turn: int) -> None:
        self._ended = None
        self.draft = TurnDraft(note=self.draft.note)
        self.saved_entry_count = 0
        if self._history or self._standing_orders or self.groups:
            snapshot = InheritedOrders(
                side=self._side, standing_orders=self._standing_orders, groups=self.groups.values()
            )
            if snapshot != next(reversed(self._history.values()), None):
                self._history[turn] = snapshot

    def record_verdict(self, verdict: Verdict) -> None:
        self._standing_orders = list(verdict.standing_orders)
        self._ended = []
        turn = verdict.command.turn
        if verdict.kind in HUMAN_VERDICT_KINDS:
            self.draft = TurnDraft()
            self._skipped_runs.clear()
        elif verdict.kind == Verdict.KIND_SKIPPED:
            continues_run = self._skipped_runs and self._skipped_runs[-1][1] == turn - 1
            first_turn = self._skipped_runs.pop()[0] if continues_run else turn
            self._skipped_runs.append((first_turn, turn))
            del self._skipped_runs[:-_MAX_SKIPPED_RUNS]

    def save_group(self, group: UnitGroup) -> None:
        self.saved_entry_count += 1
        if group.units:
            self.groups[group.name.casefold()] = group
        else:
            self.groups.pop(group.name.casefold(), None)

    def save_draft(self, draft: TurnDraft) -> None:
        self.saved_entry_count += 1
        self.draft = draft

    def select_plan(self, plan_id: str) -> None:
        self.draft = TurnDraft(note=self.draft.note, recommendation_id=plan_id)
