"""An exercise's briefings and injections, from when they are sent until they arrive."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from maproom.decision.exercise.event_feed import describe_injection
from maproom.decision.exercise.side_state import SideState
from maproom.games.game import Game
from maproom.v1.game_pb2 import Injection
from maproom.v1.record_pb2 import Entry, Instruction


@dataclass(eq=False)
class LoggedInstruction:
    instruction: Instruction  # a copy, with its id and its current scenario hash
    sent_at_s: float
    turn: int  # in which it takes effect
    is_announced: bool = False  # the commanders have been told
    is_withdrawn: bool = False

    @property
    def is_injection(self) -> bool:
        return self.instruction.HasField("injection")

    @property
    def is_reinforcement(self) -> bool:
        return self.instruction.injection.HasField("reinforcement")

    def has_arrived(self, injection_turn: int) -> bool:
        """`injection_turn` is the first turn whose commands have not been dispatched."""
        if self.is_withdrawn or not self.is_announced:
            return False
        return not self.is_injection or self.turn < injection_turn


class InstructionLog:
    """Holds each instruction back until its `due_turn`, and applies withdrawals."""

    def __init__(
        self, exercise_id: str, inherited: Iterable[Injection], states: Sequence[SideState]
    ) -> None:
        """`inherited` are a branch's injections, and `states` those of the commanded sides."""
        self.by_id: dict[str, LoggedInstruction] = {}  # in the order of sending
        self._exercise_id = exercise_id
        self._inherited = list(inherited)
        self._states = states
        self._announced: list[LoggedInstruction] = []  # injections, in the order of arrival
        self._scheduled: list[LoggedInstruction] = []  # unannounced, in the order of arrival

    @property
    def injections(self) -> list[Injection]:
        """Those that have arrived, and those that will as the current turn is played."""
        return [*self._inherited, *(item.instruction.injection for item in self._announced)]

    @property
    def scheduled(self) -> list[Instruction]:
        """The instructions that the commanders have not been told of."""
        return [item.instruction for item in self._scheduled]

    def list_reinforcements(self) -> list[LoggedInstruction]:
        """Return those sent to this exercise and not withdrawn, in the order of arrival."""
        return [item for item in (*self._announced, *self._scheduled) if item.is_reinforcement]

    def create_id(self) -> str:
        return f"{self._exercise_id}-{len(self.by_id) + 1}"

    def apply_entry(self, entry: Entry, game: Game[Any], turn: int) -> None:
        """Apply an entry with a briefing, an injection or a withdrawal, in the current `turn`."""
        instruction = entry.instruction
        if instruction.HasField("withdrawal"):
            self._withdraw_item(self.by_id[instruction.withdrawal.id], game)
        else:
            item = LoggedInstruction(copy.deepcopy(instruction), entry.at_s, turn)
            item.turn = max(turn, instruction.due_turn, instruction.injection.turn)
            item.instruction.id = instruction.id or self.create_id()
            self.by_id[item.instruction.id] = item
            if instruction.due_turn:
                self._scheduled.append(item)
                self._scheduled.sort(key=lambda scheduled: scheduled.turn)
            else:
                self._announce_item(item, game)
        new_hashes = reversed(instruction.scenario_hashes)
        for scenario_hash, item in zip(new_hashes, self.list_reinforcements()[::-1], strict=False):
            item.instruction.injection.scenario_hash = scenario_hash

    def begin_turn(self, game: Game[Any], turn: int) -> None:
        """Announce what is due. An external simulator may have skipped its turn."""
        while self._scheduled and self._scheduled[0].turn <= turn:
            self._announce_item(self._scheduled.pop(0), game)

    def _announce_item(self, item: LoggedInstruction, game: Game[Any]) -> None:
        instruction = item.instruction
        item.is_announced = True
        if item.is_injection:
            self._announced.append(item)
        for state in self._states:
            if not item.is_injection:
                if instruction.side in ("", state.side):
                    state.briefings.append(instruction.briefing)
            elif notice := describe_injection(game, instruction.injection, state.side):
                state.event_feed.add_notice(notice)

    def _withdraw_item(self, item: LoggedInstruction, game: Game[Any]) -> None:
        item.is_withdrawn = True
        if not item.is_announced:
            self._scheduled.remove(item)
            return
        self._announced.remove(item)
        for state in self._states:
            if notice := describe_injection(game, item.instruction.injection, state.side):
                state.event_feed.replace_notice(notice, f"Withdrawn by the instructor: “{notice}”")
