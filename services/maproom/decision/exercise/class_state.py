"""What an exercise's record says of its class as a whole."""

from maproom.v1.record_pb2 import Entry

_CONTROL_ACTS = ("paused", "steering")


class ClassState:
    def __init__(self) -> None:
        self.entries: list[Entry] = []  # the instructions to the whole class, oldest first
        self._finishing_user = ""

    def apply_entry(self, entry: Entry) -> None:
        """Apply an entry that holds an instruction."""
        self._finishing_user = self.get_finishing_user(entry)
        if entry.origin:
            self.entries.append(entry)

    def get_finishing_user(self, pending_entry: Entry | None = None) -> str:
        """Return who has asked to finish the exercise, as of `pending_entry`, or "" if nobody."""
        entry = pending_entry or Entry()
        instruction = entry.instruction
        # An instruction with a reason is Maproom's own stop of automatic play, which is retried.
        if instruction.WhichOneof("act") not in _CONTROL_ACTS or instruction.reason:
            return self._finishing_user
        return instruction.user if entry.origin == Entry.ORIGIN_CLASS_FINISH else ""
