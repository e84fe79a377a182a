"""Lists the briefings and injections of an exercise, and totals them over a class."""

import copy

from maproom.decision.exercise.state import Exercise
from maproom.v1.course_pb2 import SentInstruction


def list_sent_instructions(exercise: Exercise) -> list[SentInstruction]:
    """Return the exercise's briefings and injections, each with one of its counts set to 1."""
    sent_instructions = []
    for item in exercise.instruction_log.by_id.values():
        sent = SentInstruction(
            instruction=item.instruction,
            sent_at_s=item.sent_at_s,
            first_turn=item.turn,
            last_turn=item.turn,
        )
        if item.is_withdrawn:
            sent.withdrawn_count = 1
        elif item.has_arrived(exercise.injection_turn):
            sent.arrived_count = 1
        elif exercise.is_running:
            sent.pending_count = 1
        else:
            sent.missed_count = 1
        sent_instructions.append(sent)
    return sent_instructions


def add_recipient(
    totals: dict[str, SentInstruction], sent: SentInstruction, commander: str
) -> None:
    """Add one exercise's copy of an instruction to `totals`, which is by instruction id."""
    total = totals.get(sent.instruction.id)
    if total is None:
        totals[sent.instruction.id] = copy.deepcopy(sent)
        totals[sent.instruction.id].commander = commander
        return
    total.commander = ""
    total.sent_at_s = min(total.sent_at_s, sent.sent_at_s)
    total.first_turn = min(total.first_turn, sent.first_turn)
    total.last_turn = max(total.last_turn, sent.last_turn)
    total.pending_count += sent.pending_count
    total.arrived_count += sent.arrived_count
    total.withdrawn_count += sent.withdrawn_count
    total.missed_count += sent.missed_count
