"""The form that starts a class from a roster, or adds latecomers to one."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from maproom.client import Client, instructions
from maproom.client.course_formatting import format_count
from maproom.client.rosters import Roster, Student, parse_roster
from maproom.common.errors import InvalidArgumentError
from maproom.common.instruction_text import MODE_NAMES
from maproom.common.limits import MAX_CLASS_SIZE
from maproom.common.names import get_name_key
from maproom.console.actions import Outcome, get_success_count, show_action_button
from maproom.console.fields import Field, input_multiline_text, input_text, select_by_id
from maproom.console.scenarios import select_scenario
from maproom.console.tokens import build_join_links, get_console_url
from maproom.v1.gateway_pb2 import AddUserResponse

CLASS_KEY = "class"
_START_KEY = "start-class"
_MAX_NOTES = 8


def show_start_form(client: Client, class_names: Sequence[str]) -> None:
    st.subheader("Start a class", anchor=False)
    scenario_field = select_scenario(client.scenarios(), "class scenario")
    with st.container(horizontal=True):
        name_field = input_text("Name of the class", "class name", max_chars=60)
        mode_field = select_by_id("Mode", MODE_NAMES[:2], "class mode")
    roster_fields = _show_roster_fields(class_names)
    is_reused = st.checkbox(
        "A name that has an account is the same student", True, key="reuse accounts", wrap=True
    )

    console_url = get_console_url()

    def start_class(
        idempotency_key: str, name: str, scenario_hash: str, mode: str, reuse: bool, *sources: Any
    ) -> Outcome:
        if not name:
            raise InvalidArgumentError("give the class a name")
        roster = _read_roster(client, *sources)
        members = client.start_class(
            name,
            roster.students,
            scenario_hash,
            [] if mode == "advised" else [instructions.mode(mode)],  # a latecomer inherits it
            idempotency_key=idempotency_key,
            reuse_accounts=reuse,
        )
        names = (item.name for item in client.list_classes())
        stored_name = next((other for other in names if other.casefold() == name.casefold()), name)
        return Outcome(
            f"Enrolled {format_count(len(members), 'student')} in {stored_name}.",
            [*_describe_reused_accounts(members), *_limit_notes(roster.notes)],
            tokens=build_join_links(console_url, members),
            cleared_fields=roster_fields[:1],
            selected_ids={CLASS_KEY: stored_name, "roster class": ""},
        )

    def check_roster(_idempotency_key: str, *sources: Any) -> Outcome:
        roster = _read_roster(client, *sources)
        known_keys = {get_name_key(student.name) for student in client.list_students()}
        names = [
            item.name + (" (has an account)" if get_name_key(item.name) in known_keys else "")
            for item in roster.students
        ]
        message = f"The roster names {format_count(len(names), 'student')}: {'; '.join(names)}."
        return Outcome(message, _limit_notes(roster.notes))

    inputs: list[Field[Any]] = [name_field, scenario_field, mode_field]
    inputs += [Field("reuse accounts", is_reused, bool), *roster_fields]
    with st.container(horizontal=True):
        show_action_button(
            "Start an exercise for each", _START_KEY, start_class, *inputs, type="primary"
        )
        show_action_button("Check the roster", "check-roster", check_roster, *roster_fields)
    st.caption(
        "For latecomers, give the name and the scenario of a class that exists. "
        "They get what the class has been sent."
    )


def _show_roster_fields(class_names: Sequence[str]) -> list[Field[Any]]:
    text_field = input_multiline_text(
        "Commanders, one to a line",
        "class commanders",
        placeholder="Student One\nStudent Two <two@example.org>\nor rows copied from a spreadsheet",
    )
    file_key = f"roster file {get_success_count(_START_KEY)}"  # a new key empties the widget
    file = st.file_uploader(
        f"Or a roster of up to {MAX_CLASS_SIZE}: a list, CSV or .xlsx",
        key=file_key,
        max_upload_size=1,
    )
    labels = {"": "no class"} | {name: name for name in class_names}
    class_field = select_by_id("Or the students of", labels, "roster class")
    return [text_field, Field(file_key, file, lambda upload: upload), class_field]


def _read_roster(client: Client, text: str, file: UploadedFile | None, class_name: str) -> Roster:
    """Return the students of every source that is filled in."""
    contents = [text if text.strip() else None, file.getvalue() if file else None]
    rosters = [parse_roster(content) for content in contents if content is not None]
    if class_name:
        accounts = client.list_students(class_name)
        rosters.append(Roster([Student(item.name) for item in accounts if not item.revoked_at_s]))
    if not (students := [student for roster in rosters for student in roster.students]):
        raise InvalidArgumentError("type or paste the students' names, or choose a roster file")
    return Roster(students, [note for roster in rosters for note in roster.notes])


def _limit_notes(notes: Sequence[str]) -> list[str]:
    hidden_count = len(notes) - _MAX_NOTES
    remainder = [f"There are {hidden_count} more such lines."] if hidden_count > 0 else []
    return [" ".join([*notes[:_MAX_NOTES], *remainder])] if notes else []


def _describe_reused_accounts(members: Sequence[AddUserResponse]) -> list[str]:
    reused = [member.user for member in members if not member.token]
    names_by_state = {
        "These had an account, and got no new link": [u for u in reused if not u.revoked_at_s],
        "These had been revoked; reissue their links under Students": [
            user for user in reused if user.revoked_at_s
        ],
    }
    return [
        f"{state}: {'; '.join(user.name for user in users)}."
        for state, users in names_by_state.items()
        if users
    ]
