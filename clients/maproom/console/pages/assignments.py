"""A student's page: the exercises that their account may command."""

from functools import partial

import streamlit as st

from maproom.client import Client
from maproom.client.formatting import format_exercise_title, format_local_time, format_result
from maproom.console.actions import Outcome, show_action_button
from maproom.console.header import View
from maproom.console.widgets import show_auto_refreshing
from maproom.v1.course_pb2 import AssignedExercise
from maproom.v1.gateway_pb2 import User

_PAGE_SIZE = 20
_ROW_COUNT_KEY = "assignments shown"


def show_page(client: Client, user: User) -> None:
    """Show the student's running exercises, and then the ended ones."""
    with st.container(width=900):
        st.subheader("My exercises", anchor=False)
        show_auto_refreshing(5, _show_assignments, client)


def _show_assignments(client: Client) -> None:
    assignments = sorted(client.list_assignments(), key=lambda item: bool(item.summary.result))
    if not assignments:
        st.text("None yet. An exercise appears here when your instructor assigns it.")
    row_count = st.session_state.setdefault(_ROW_COUNT_KEY, _PAGE_SIZE)
    for assignment in assignments[:row_count]:
        _show_assignment(assignment)
    if assignments[row_count:]:
        update = partial(st.session_state.update, {_ROW_COUNT_KEY: 2 * row_count})
        st.button("Show more", on_click=update)


def _show_assignment(assignment: AssignedExercise) -> None:
    summary = assignment.summary
    label = "Play"
    view = View.PLAY
    state = f"Running, in turn {summary.turn}."
    if summary.result:
        state = f"A {format_result(summary.result)} in turn {summary.turn}."
        if assignment.sealed:
            label = "Open"
            state += " The review opens when the whole class has finished."
        else:
            label = "Review"
            view = View.REVIEW

    def open_exercise(_idempotency_key: str) -> Outcome:
        return Outcome(exercise_id=summary.id, query={"view": view.value})

    row_key = f"assignment-{summary.id}"
    with st.container(horizontal=True, vertical_alignment="center", border=True, key=row_key):
        started = f"Started {format_local_time(summary.started_at_s)}."
        st.text(f"{format_exercise_title(summary)}\n{started} {state}", width="stretch")
        button_type = "secondary" if summary.result else "primary"
        show_action_button(label, f"{label}-{summary.id}", open_exercise, type=button_type)
