"""The forms that instruct one exercise or a whole class, and the list of what they have sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from maproom.client import Client, instructions
from maproom.client.course_formatting import describe_delivery, describe_sent_content, format_count
from maproom.client.formatting import format_local_time
from maproom.common.errors import InvalidArgumentError
from maproom.common.instruction_text import format_instruction
from maproom.console.actions import Outcome, show_action_button
from maproom.console.fields import Field, input_multiline_text, input_number, select_by_id
from maproom.console.widgets import show_table
from maproom.v1.decision_pb2 import Briefing
from maproom.v1.record_pb2 import Instruction

_EVERY_SIDE = "every side"
_MAX_CLOCK_S = 86_400
_MAX_REINFORCEMENTS = 500
_MAX_COORDINATE = 10**6
_MAX_TURN = 10**6
_MAX_LISTED = 50
_MAX_LISTED_ERRORS = 5


@dataclass(frozen=True)
class Recipient:
    """One exercise, or every running exercise of a class."""

    client: Client
    exercise_id: str = ""
    class_name: str = ""

    @property
    def key(self) -> str:
        return self.exercise_id or f"class {self.class_name}"

    def send_instruction(self, instruction: Instruction, idempotency_key: str) -> Outcome:
        if self.exercise_id:
            recorded = self.client.exercise(self.exercise_id).instruct(instruction, idempotency_key)
            return Outcome(format_instruction(recorded))
        response = self.client.instruct_class(self.class_name, instruction, idempotency_key)
        exercises = format_count(response.recorded_count, "exercise")
        message = f"In {exercises} of {self.class_name}, {format_instruction(response.instruction)}"
        return build_class_outcome(message, response.member_errors)


def build_class_outcome(message: str, member_errors: Sequence[str]) -> Outcome:
    """Return a success, or if some exercises refused the action, an error that names them."""
    if not member_errors:
        return Outcome(message)
    summary = f"Refused in {format_count(len(member_errors), 'exercise')}. {message}"
    return Outcome(summary, member_errors[:_MAX_LISTED_ERRORS], is_error=True)


def show_instruction_button(
    label: str,
    recipient: Recipient,
    build_instruction: Callable[..., Instruction],
    *inputs: Field[Any],
    cleared_fields: tuple[Field[Any], ...] = (),
    item_key: str = "",
    **button_options: Any,
) -> None:
    """Draw a button that sends `build_instruction(*values of inputs)`."""

    def send_instruction(idempotency_key: str, *values: object) -> Outcome:
        outcome = recipient.send_instruction(build_instruction(*values), idempotency_key)
        return replace(outcome, cleared_fields=cleared_fields)

    key = f"{label}-{recipient.key}{item_key}"
    show_action_button(label, key, send_instruction, *inputs, **button_options)


def select_side(sides: Sequence[str], key: str) -> Field[str | None]:
    """Draw the Side drop-down, unless there is only one side. An empty value means every side."""
    if len(sides) == 1:
        return Field(key, sides[0], str)
    labels = {"": _EVERY_SIDE} | {side: side for side in sides}
    return select_by_id("Side", labels, key, width=160)


def show_clock_fields(recipient: Recipient, clock_s: int) -> None:
    """Draw the box and the button for the turn clock, in the caller's horizontal container."""
    seconds_field = input_number(
        "Seconds a turn", f"clock {recipient.key}", 0, _MAX_CLOCK_S, clock_s, width=200
    )
    show_instruction_button("Set the clock", recipient, instructions.clock, seconds_field)


def show_briefing_form(recipient: Recipient, sides: Sequence[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        side_field = select_side(sides, f"briefed side {recipient.key}")
        text_field = input_multiline_text("Briefing", f"briefing {recipient.key}", max_chars=4_000)
        turn_field = _input_due_turn("Show in turn", f"briefing turn {recipient.key}")
        show_instruction_button(
            "Send the briefing",
            recipient,
            instructions.brief,
            text_field,
            side_field,
            turn_field,
            cleared_fields=(text_field, turn_field),
        )
    st.caption("A briefing for a later turn can be withdrawn until that turn begins.")


def show_injection_form(recipient: Recipient, briefing: Briefing, first_side: str) -> None:
    key = recipient.key
    with st.container(horizontal=True, vertical_alignment="bottom"):
        side_field = select_by_id(
            "For", briefing.sides, f"injected side {key}", first_side, width=110
        )
        type_field = select_by_id("Type", briefing.types, f"unit type {key}", width=180)
        count_field = input_number(
            "How many", f"unit count {key}", 1, _MAX_REINFORCEMENTS, 1, width=90
        )
        position_fields = [
            input_number(
                axis,
                f"{axis} {key}",
                -_MAX_COORDINATE,
                _MAX_COORDINATE,
                placeholder="default",
                width=90,
            )
            for axis in "xy"
        ]
        turn_field = _input_due_turn("In turn", f"injection turn {key}")
        inputs: list[Field[Any]] = [type_field, count_field, side_field, *position_fields]
        show_instruction_button(
            "Send reinforcements", recipient, _build_reinforcement, *inputs, turn_field
        )
        show_instruction_button(
            "Resupply", recipient, instructions.resupply, side_field, turn_field
        )
    st.caption(
        "It takes effect as that turn is played, and can be withdrawn until then. "
        "An enemy's type arrives for the enemy."
    )


def show_sent_list(recipient: Recipient) -> None:
    """List what has yet to arrive, each with a Withdraw button, and then everything else."""
    sent_instructions = recipient.client.list_instructions(
        recipient.exercise_id, recipient.class_name
    )
    pending = [sent for sent in sent_instructions if sent.pending_count]
    for sent in sorted(pending, key=lambda sent: (sent.first_turn, sent.sent_at_s)):
        instruction_id = sent.instruction.id
        row_key = f"pending-{instruction_id}"
        with st.container(horizontal=True, vertical_alignment="center", border=True, key=row_key):
            st.text(f"{describe_sent_content(sent)}\n{describe_delivery(sent)}", width="stretch")
            withdraw = partial(instructions.withdraw_instruction, instruction_id)
            show_instruction_button("Withdraw", recipient, withdraw, item_key=instruction_id)
    rows = [
        (
            format_local_time(sent.sent_at_s),
            sent.instruction.user,
            describe_sent_content(sent),
            describe_delivery(sent),
        )
        for sent in sent_instructions
        if not sent.pending_count
    ]
    if rows:
        show_table(("sent", "by", "what", "state"), rows[:_MAX_LISTED], "Sent instructions")
    if rows[_MAX_LISTED:]:
        st.caption(f"`maproom instruct list` shows the {len(rows) - _MAX_LISTED} earlier ones.")
    if not sent_instructions:
        st.caption("No briefing, reinforcement or resupply has been sent.")


def _input_due_turn(label: str, key: str) -> Field[int]:
    """Draw a box whose value is 0, for now, while it is empty."""
    field = input_number(label, key, 0, _MAX_TURN, placeholder="now", width=110)
    return Field(key, field.raw_value, lambda text: field.parse(text) or 0)


def _build_reinforcement(
    unit_type: str, count: int, side: str, x: int | None, y: int | None, due_turn: int
) -> Instruction:
    if (x is None) != (y is None):
        raise InvalidArgumentError("give both x and y, or neither")
    position = None if x is None or y is None else (x, y)
    return instructions.reinforce(unit_type, count, side, position, due_turn)
