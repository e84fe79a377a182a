"""Derives, from its members' records, the instructions with which a latecomer joins a class."""

import asyncio
import copy
from collections.abc import Sequence
from contextlib import suppress
from statistics import median_low
from weakref import WeakValueDictionary

from maproom.common.errors import FailedPreconditionError, NotFoundError
from maproom.decision.course.member_reader import MemberReader
from maproom.decision.exercise.state import Exercise
from maproom.decision.storage.record_store import RecordStore
from maproom.v1.record_pb2 import Entry, Instruction


class ClassHistory:
    def __init__(self, records: RecordStore, reader: MemberReader) -> None:
        self._records = records
        self._reader = reader
        self._locks = WeakValueDictionary[str, asyncio.Lock]()  # by casefolded class name

    def get_lock(self, class_name: str) -> asyncio.Lock:
        """Hold it to instruct or to join a class, so that no latecomer misses an instruction."""
        if not class_name:
            return asyncio.Lock()
        return self._locks.setdefault(class_name.casefold(), asyncio.Lock())

    async def read_entries(self, class_name: str) -> list[Entry]:
        """Return each member's copy of each instruction to the whole class, oldest first."""
        entries: list[Entry] = []
        for member in self._records.list_stored_members(class_name) if class_name else ():
            with suppress(FailedPreconditionError, NotFoundError):  # the others have copies
                entries += await self._reader.read_member(member, _list_class_entries)
        return sorted(entries, key=lambda entry: entry.at_s)


def select_inherited_entries(history: Sequence[Entry], last_turn: int) -> list[Entry]:
    """Return the latest mode, clock and pause of `history`, and its briefings and injections.

    Those that were withdrawn from the class are left out. `last_turn` is the scenario's.
    """
    conditions: dict[tuple[str | None, str], Entry] = {}  # by act and side, the latest last
    copies_by_id: dict[str, list[Entry]] = {}
    for entry in history:
        instruction = entry.instruction
        if entry.origin == Entry.ORIGIN_CLASS_FINISH:
            # Finishing ends the class's pause, and a latecomer plays their own exercise.
            conditions.pop(("paused", ""), None)
        elif instruction.HasField("withdrawal"):
            copies_by_id.pop(instruction.withdrawal.id, None)
        elif instruction.id:
            copies_by_id.setdefault(instruction.id, []).append(entry)
        else:
            key = (instruction.WhichOneof("act"), instruction.side)
            conditions.pop(key, None)
            conditions[key] = entry
    deliveries = [_schedule_delivery(copies, last_turn) for copies in copies_by_id.values()]
    return [*conditions.values(), *deliveries]


def repeats_class_start(instruction: Instruction, history: Sequence[Entry]) -> bool:
    """Return whether the class began with `instruction`, which later ones may have replaced."""
    return any(
        _get_content(entry.instruction) == _get_content(instruction)
        for entry in history
        if entry.origin == Entry.ORIGIN_CLASS_START
    )


def _list_class_entries(exercise: Exercise) -> list[Entry]:
    return list(exercise.class_state.entries)


def _schedule_delivery(copies: Sequence[Entry], last_turn: int) -> Entry:
    """An injection that was sent at once arrives in the median of its recipients' turns."""
    entry = copy.deepcopy(copies[0])
    scheduled_turn = max(item.instruction.due_turn for item in copies)
    median_turn = median_low(item.instruction.injection.turn for item in copies)
    entry.instruction.due_turn = scheduled_turn or min(median_turn, last_turn)
    return entry


def _get_content(instruction: Instruction) -> tuple[object, ...]:
    act = instruction.WhichOneof("act")
    return act, act and getattr(instruction, act), instruction.side.lower(), instruction.due_turn
