"""A list of students' accounts, with the buttons that reissue and revoke their join links."""

from collections.abc import Callable, Sequence

import streamlit as st

from maproom.client import Client
from maproom.client.course_formatting import format_count
from maproom.client.formatting import format_local_time
from maproom.console.actions import Outcome, get_action_state, get_success_count, show_action_button
from maproom.console.fields import Field, select_by_id
from maproom.console.tokens import build_join_links, drop_revoked_tokens, get_console_url
from maproom.console.widgets import show_table
from maproom.v1.gateway_pb2 import User


def show_accounts(client: Client, students: Sequence[User], key: str) -> None:
    """`key` identifies the class or the exercise that `students` belong to."""
    by_name = {student.name: student for student in students}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name_field = select_by_id("Student", list(by_name), f"student {key}", width=260)
        if student := by_name.get(name_field.value or ""):
            _show_student_buttons(client, student, name_field)
        active_names = [name for name, student in by_name.items() if not student.revoked_at_s]
        if len(active_names) > 1:
            button_key = f"reissue-all-{key}"
            with st.popover("Reissue all", key=f"ask-{button_key}-{get_success_count(button_key)}"):
                links = format_count(len(active_names), "join link")
                st.text(f"{links} stop working, and those students are signed out.")
                reissue = _create_reissue_action(client, active_names)
                show_action_button("Reissue every link", button_key, reissue)
    rows = [
        (student.name, student.email, str(len(student.assignments)), _describe_link(student))
        for student in students
    ]
    show_table(("student", "email", "exercises", "join link"), rows, "Students")


def _show_student_buttons(client: Client, student: User, name_field: Field[str | None]) -> None:
    state = get_action_state()

    def revoke_link(_idempotency_key: str) -> Outcome:
        name = client.revoke_user(student.name).name
        drop_revoked_tokens(state, [name])
        return Outcome(
            f"Revoked the link of {name}. Their exercises are kept.",
            is_current=lambda: any(
                other.name == name and other.revoked_at_s for other in client.list_students()
            ),
        )

    token_key = f"{student.name}-{student.added_at_s}-{student.revoked_at_s}"
    with st.popover("Reissue", key=f"ask-reissue-{token_key}"):
        st.text(f"{student.name} gets a new link for all their exercises, and the old one stops.")
        reissue = _create_reissue_action(client, [student.name])
        show_action_button(
            "Reissue the link", f"reissue-{token_key}", reissue, drawn_for=[name_field]
        )
    if not student.revoked_at_s:
        with st.popover("Revoke", key=f"ask-revoke-{token_key}"):
            st.text(f"{student.name} loses access to all their exercises, until you reissue.")
            show_action_button(
                "Revoke the link", f"revoke-{token_key}", revoke_link, drawn_for=[name_field]
            )


def _create_reissue_action(client: Client, names: Sequence[str]) -> Callable[[str], Outcome]:
    console_url = get_console_url()
    state = get_action_state()

    def reissue_links(idempotency_key: str) -> Outcome:
        members = client.reissue_tokens(names, idempotency_key)
        drop_revoked_tokens(state, names)
        links = f"the link of {names[0]}" if len(names) == 1 else f"{len(names)} links"
        return Outcome(f"Reissued {links}.", tokens=build_join_links(console_url, members))

    return reissue_links


def _describe_link(student: User) -> str:
    if student.revoked_at_s:
        return f"revoked {format_local_time(student.revoked_at_s)}"
    return f"issued {format_local_time(student.added_at_s)} by {student.added_by}"
