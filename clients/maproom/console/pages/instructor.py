"""The instructor's page: every side's view, and the controls."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from maproom.client import Client, Exercise, instructions
from maproom.client.course_formatting import format_time_left
from maproom.client.formatting import (
    format_briefing,
    format_result,
    format_score,
    message_to_dict,
)
from maproom.common.errors import InvalidArgumentError
from maproom.common.instruction_text import MODE_NAMES, TRIGGER_NAMES, format_steering
from maproom.common.labels import get_commanded_sides
from maproom.console import instruction_forms as forms
from maproom.console.actions import Outcome, show_action_button
from maproom.console.components import show_board
from maproom.console.fields import Field, input_text, select_by_id
from maproom.console.header import View, show_header
from maproom.console.student_accounts import show_accounts
from maproom.console.tokens import build_join_links, get_console_url
from maproom.console.widgets import show_auto_refreshing
from maproom.v1.decision_pb2 import Turn
from maproom.v1.gateway_pb2 import User


def show_page(client: Client, user: User, exercise: Exercise) -> None:
    """Show each side's map, and the instruction panels while the exercise is running."""
    response = exercise.board()
    turn = response.turn
    summary = turn.exercise
    show_header(client, user, turn, View.INSTRUCT, partial(_show_class_button, summary.class_name))
    sides = [summary.side] if summary.simulator else list(response.briefing.sides)
    show_auto_refreshing(1, _show_side_views, client, exercise.id, sides, _get_redraw_key(turn))
    recipient = forms.Recipient(client, exercise.id)
    if turn.phase == Turn.PHASE_ENDED:
        forms.show_sent_list(recipient)
        return
    commanded_sides = sorted(get_commanded_sides(summary))
    panels: dict[str, Callable[[], None]] = {}
    if not summary.simulator:
        panels["Time"] = partial(_show_time_panel, recipient, turn)
        panels["Inject"] = partial(
            forms.show_injection_form, recipient, response.briefing, summary.side
        )
    panels |= {
        "Brief": partial(forms.show_briefing_form, recipient, commanded_sides),
        "Sent": partial(show_auto_refreshing, 2, forms.show_sent_list, recipient),
        "Mode": partial(_show_mode_panel, recipient, commanded_sides),
        "Commanders": partial(_show_commanders_panel, recipient, commanded_sides),
        "Goals": partial(_show_goals_panel, client, exercise, sides),
    }
    for tab, show_panel in zip(st.tabs(list(panels)), panels.values(), strict=True):
        with tab:
            show_panel()


def _show_class_button(class_name: str) -> None:
    if class_name:
        query = {"page": "classes", "class": class_name}
        st.button("Whole class", on_click=st.query_params.from_dict, args=(query,))


def _get_redraw_key(turn: Turn) -> tuple[object, ...]:
    return turn.phase == Turn.PHASE_ENDED, turn.conditions.paused, turn.conditions.clock_s


def _show_side_views(
    client: Client, exercise_id: str, sides: list[str], drawn_key: tuple[object, ...]
) -> None:
    boards = [client.exercise(exercise_id, side).board() for side in sides]
    if _get_redraw_key(boards[0].turn) != drawn_key:
        st.rerun()
    for column, side, response in zip(st.columns(len(sides)), sides, boards, strict=True):
        with column:
            st.text(_describe_turn(response.turn))
            if response.HasField("board"):
                scene = {"scene": message_to_dict(response.board.scene)}
                key = f"instructor-{exercise_id}-{sides.index(side)}"
                show_board(key, {"view_key": key, "board": scene, "fog": True})


def _describe_turn(turn: Turn) -> str:
    summary = turn.exercise
    conditions = turn.conditions
    status = f"waiting for {turn.waiting_for}"
    if turn.phase == Turn.PHASE_ENDED:
        status = f"a {format_result(summary.result)}"
        if summary.end_text:
            status += f". {summary.end_text}"
    elif turn.phase == Turn.PHASE_DECIDING:
        status = "deciding"
        if conditions.clock_s:
            status += f", {format_time_left(conditions.seconds_left)}"
    is_scripted = summary.opponent == "commander" and not summary.rival_side
    mode = "scripted" if is_scripted else format_steering(conditions.steering)
    score = f"score {format_score(summary.score)} to {format_score(summary.enemy_score)}"
    commander = f"{summary.commander}, " if summary.commander and not is_scripted else ""
    return f"{commander}{summary.side} ({mode}): turn {summary.turn}, {score}, {status}"


def _show_time_panel(recipient: forms.Recipient, turn: Turn) -> None:
    clock_s = turn.conditions.clock_s
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if turn.conditions.paused:
            forms.show_instruction_button("Resume", recipient, instructions.resume, type="primary")
        else:
            forms.show_instruction_button("Pause", recipient, instructions.pause, type="primary")
        forms.show_clock_fields(recipient, clock_s)
    clock_text = f"The clock is {clock_s} s a turn. " if clock_s else ""
    st.caption(
        f"{clock_text}When the clock runs out, every unit of that side holds. 0 means no clock."
    )


def _show_goals_panel(client: Client, exercise: Exercise, sides: list[str]) -> None:
    """Show the scenario's briefing and goals of each side, below that side's map."""
    for column, side in zip(st.columns(len(sides)), sides, strict=True):
        column.text(format_briefing(client.exercise(exercise.id, side).board().briefing))


def _show_mode_panel(recipient: forms.Recipient, sides: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        side_field = forms.select_side(sides, f"steered side {recipient.key}")
        mode_field = select_by_id("Mode", MODE_NAMES, f"mode {recipient.key}", width=200)
        triggers_key = f"triggers {recipient.key}"
        triggers = st.multiselect(
            "Automatic until",
            TRIGGER_NAMES,
            TRIGGER_NAMES,
            key=triggers_key,
            disabled=mode_field.value != "automatic",
            persist_state="session",
        )
        inputs = mode_field, side_field, Field(triggers_key, triggers, list)
        forms.show_instruction_button("Set the mode", recipient, instructions.mode, *inputs)
    st.caption("In decide-first the advice stays on the server until a plan has been entered.")


def _show_commanders_panel(recipient: forms.Recipient, sides: list[str]) -> None:
    client = recipient.client
    exercise_id = recipient.exercise_id
    students = client.list_students()
    console_url = get_console_url()

    def add_commander(idempotency_key: str, name: str, side: str) -> Outcome:
        added = client.add_user(name, "commander", exercise_id, side, idempotency_key)
        return Outcome(tokens=build_join_links(console_url, [added]), cleared_fields=[name_field])

    def assign_student(_idempotency_key: str, name: str, side: str) -> Outcome:
        if not name:
            raise InvalidArgumentError("choose the student to assign")
        student = client.assign_exercise(name, exercise_id, side)
        return Outcome(f"{student.name} commands {student.side}, under My exercises.")

    def unassign_student(_idempotency_key: str, name: str) -> Outcome:
        if not name:
            raise InvalidArgumentError("choose the student to unassign")
        client.unassign_exercise(name, exercise_id)
        return Outcome(f"{name} no longer has this exercise.")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        side_field = select_by_id("Commands", sides, f"commanded side {exercise_id}", width=140)
        name_field = input_text("Name", "commander name", max_chars=60, width=240)
        key = f"add-commander-{exercise_id}"
        show_action_button("Add the commander", key, add_commander, name_field, side_field)
        if students:
            labels = {"": "nobody"} | {student.name: student.name for student in students}
            student_field = select_by_id(
                "Or a student", labels, f"assignee {exercise_id}", width=240
            )
            key = f"assign-{exercise_id}"
            show_action_button("Assign", key, assign_student, student_field, side_field)
            show_action_button("Unassign", f"un{key}", unassign_student, student_field)
    st.caption("A new commander's join link appears at the top of this page.")
    if assigned := [
        student
        for student in students
        if any(item.exercise == exercise_id for item in student.assignments)
    ]:
        show_accounts(client, assigned, exercise_id)
