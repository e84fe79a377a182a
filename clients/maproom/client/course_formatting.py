"""Text about classes, sent instructions and audit events, shared by the CLI and the console."""

from collections.abc import Sequence
from datetime import UTC, datetime

from maproom.client.formatting import Table, format_result
from maproom.common.instruction_text import describe_content
from maproom.common.labels import get_enum_label
from maproom.v1.audit_pb2 import AuditEvent
from maproom.v1.course_pb2 import ClassMember, SentInstruction
from maproom.v1.decision_pb2 import Turn
from maproom.v1.record_pb2 import Steering


def build_live_table(members: Sequence[ClassMember]) -> Table:
    """Return a header, and a row of each member's current state."""
    rows = [
        [
            member.summary.commander or member.summary.id,
            format_member_state(member),
            str(member.summary.turn),
            _format_clock(member),
            _format_win_probability(member),
        ]
        for member in members
    ]
    return ["student", "state", "turn", "clock", "chance of winning"], rows


def format_member_state(member: ClassMember) -> str:
    """Return what the exercise is doing, such as `deciding` or `ended: win`."""
    if member.phase == Turn.PHASE_ENDED:
        return f"ended: {format_result(member.summary.result)}"
    if member.failure:
        return f"stopped: {member.failure}"
    is_automatic = member.conditions.steering.mode == Steering.MODE_AUTOMATIC
    if member.conditions.paused:
        return "paused, on automatic" if is_automatic else "paused"
    if is_automatic:
        return "on automatic"
    return "deciding" if member.phase == Turn.PHASE_DECIDING else "between turns"


def format_time_left(seconds_left: float) -> str:
    """Return a turn's clock, such as "4:05 left"."""
    minutes, seconds = divmod(round(seconds_left), 60)
    return f"{minutes}:{seconds:02} left"


def _format_clock(member: ClassMember) -> str:
    conditions = member.conditions
    if conditions.HasField("seconds_left"):
        return format_time_left(conditions.seconds_left)
    if member.phase == Turn.PHASE_ENDED:
        return ""
    return "stopped" if conditions.clock_s else "no limit"


def _format_win_probability(member: ClassMember) -> str:
    if not member.HasField("win"):
        return "" if member.phase == Turn.PHASE_ENDED or member.failure else "not estimated yet"
    text = f"{member.win.value:.0%} ({member.win.low:.0%} to {member.win.high:.0%})"
    return text if member.win_turn == member.summary.turn else f"{text} in turn {member.win_turn}"


def describe_sent_content(sent: SentInstruction) -> str:
    """Return what a sent instruction brings, and to whom if that is one member of a class."""
    text = describe_content(sent.instruction).removeprefix("the ")
    if sent.instruction.injection.HasField("reinforcement"):
        text = f"reinforcement: {text}"
    return f"to {sent.commander} only, {text}" if sent.commander else f"{text[0].upper()}{text[1:]}"


def describe_delivery(sent: SentInstruction) -> str:
    """Return text such as `Turn 4: will arrive`, or for a class the count in each state."""
    counts = {
        "will arrive": sent.pending_count,
        "arrived": sent.arrived_count,
        "withdrawn": sent.withdrawn_count,
        "ended before it arrived": sent.missed_count,
    }
    is_single = sum(counts.values()) == 1
    states = [label if is_single else f"{label} for {n}" for label, n in counts.items() if n]
    turns = f"Turns {sent.first_turn} to {sent.last_turn}"
    if sent.first_turn == sent.last_turn:
        turns = f"Turn {sent.first_turn}"
    return f"{turns}: {', '.join(states)}"


def format_count(count: int, noun: str) -> str:
    """Return text such as `1 student` or `1,200 students`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def build_audit_table(events: Sequence[AuditEvent]) -> Table:
    """Return a header and rows, with local times."""
    rows = [
        [
            f"{datetime.fromtimestamp(event.at_s, UTC).astimezone():%Y-%m-%d %H:%M:%S}",
            f"{event.user} ({event.role})",
            event.method,
            event.exercise,
            ": ".join(
                filter(None, (get_enum_label(AuditEvent.Outcome, event.outcome), event.error))
            ),
            event.details,
        ]
        for event in events
    ]
    return ["time", "user", "act", "exercise", "outcome", "details"], rows
