"""The Classes page: start a class, watch and instruct it, and manage its students' links."""

from collections.abc import Callable

import streamlit as st

from maproom.client import Client, instructions
from maproom.client.formatting import build_class_table
from maproom.common.instruction_text import MODE_NAMES
from maproom.common.labels import get_commanded_sides
from maproom.common.limits import MAX_CLASS_SIZE
from maproom.console import instruction_forms as forms
from maproom.console.fields import select_by_id
from maproom.console.pages import class_live, debrief
from maproom.console.pages.class_form import CLASS_KEY, show_start_form
from maproom.console.student_accounts import show_accounts
from maproom.console.widgets import may_instruct, show_auto_refreshing, show_table
from maproom.v1.gateway_pb2 import User


def show_page(client: Client, user: User) -> None:
    """Show the selected class, and to an instructor the form that starts one."""
    names = [item.name for item in client.list_classes()]
    if may_instruct(user):
        form_column, class_column = st.columns([3, 7], gap="medium")
        with form_column:
            show_start_form(client, names)
    else:
        class_column, _ = st.columns([7, 3])
    with class_column:
        st.subheader("Classes", anchor=False)
        linked_name = st.query_params.get("class")
        name = select_by_id("Class", names, CLASS_KEY, linked_name, placeholder="None yet").value
        if name not in names:
            return
        if name != (linked_name or names[0]):  # so that a reload and Back return to it
            st.query_params["class"] = name
        _show_tabs(client, user, name)


def _show_tabs(client: Client, user: User, class_name: str) -> None:
    """Only the selected tab is run, since most of them poll."""
    labels = [label for label in _CLASS_TABS if may_instruct(user) or label in _STAFF_TABS]
    for label, tab in zip(labels, st.tabs(labels, key="class tab", on_change="rerun"), strict=True):
        if tab.open:
            with tab:
                _CLASS_TABS[label](client, user, class_name)


def _show_instruction_tab(client: Client, user: User, class_name: str) -> None:
    recipient = forms.Recipient(client, class_name=class_name)
    members = client.exercises(MAX_CLASS_SIZE, class_name=class_name)
    if running := next((member for member in members if not member.result), None):
        response = client.exercise(running.id).board()
        forms.show_briefing_form(recipient, sorted(get_commanded_sides(running)))
        with st.expander("Reinforcements and resupply"):
            forms.show_injection_form(recipient, response.briefing, running.side)
        with (
            st.expander("Clock and mode"),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            forms.show_clock_fields(recipient, response.turn.conditions.clock_s)
            mode_field = select_by_id(
                "New mode", MODE_NAMES[:2], f"mode {recipient.key}", width=180
            )
            forms.show_instruction_button("Set the mode", recipient, instructions.mode, mode_field)
    else:
        st.text("Every exercise has ended, so nothing more can be sent.")
    show_auto_refreshing(3, forms.show_sent_list, recipient)


def _show_students_tab(client: Client, user: User, class_name: str) -> None:
    if students := client.list_students(class_name):
        show_accounts(client, students, f"class {class_name}")
    else:
        st.text("No account commands an exercise of this class.")


def _show_results_tab(client: Client, user: User, class_name: str) -> None:
    show_auto_refreshing(3, _show_results, client, class_name)


def _show_results(client: Client, class_name: str) -> None:
    members = client.exercises(MAX_CLASS_SIZE, class_name=class_name)
    show_table(*build_class_table(members), "Results")
    st.caption("Commanders get their review and this table once the whole class has finished.")


_CLASS_TABS: dict[str, Callable[[Client, User, str], None]] = {
    "Live": class_live.show_tab,
    "Instruct everyone": _show_instruction_tab,
    "Students": _show_students_tab,
    "Results": _show_results_tab,
    "Debrief": debrief.show_tab,
}
_STAFF_TABS = ("Live", "Results", "Debrief")  # the others are for instructors
