"""The admin's page: users and their tokens, and the audit trail."""

from contextlib import suppress
from typing import Any

import streamlit as st

from maproom.client import Client, MaproomError
from maproom.client.formatting import (
    format_exercise_title,
    format_local_time,
    format_quota,
    format_usage,
)
from maproom.common.errors import FailedPreconditionError
from maproom.common.labels import ROLE_NAMES, get_commanded_sides, get_role_name
from maproom.common.names import get_name_key
from maproom.console.actions import Outcome, get_action_state, show_action_button
from maproom.console.fields import Field, input_number, input_text, select_by_id
from maproom.console.pages.audit import show_audit_trail
from maproom.console.tokens import drop_revoked_tokens
from maproom.console.widgets import may_operate, show_table
from maproom.v1.gateway_pb2 import User
from maproom.v1.trainer_pb2 import Usage

_MAX_EXERCISES = 1_000
_MAX_LISTED_USERS = 30  # each has its own widgets, and a course has hundreds
_MAX_QUOTA = 10**6
_QUOTA_LIMITS = ("cores", "jobs")
_ROLE_DESCRIPTIONS = {
    "admin": "Does everything, and manages users and backups.",
    "operator": "Starts exercises, plays own branches, and manages scenarios, models and training.",
    "instructor": "Starts exercises, sees both sides, instructs, and manages commanders.",
    "commander": "Decides for one side in each assigned exercise, and sees nothing else.",
    "observer": "Watches every exercise, and changes nothing.",
    "simulator": "Attaches an external simulator. Has no pages here.",
}


def show_page(client: Client, user: User) -> None:
    """Show the users, or the audit trail."""
    users_tab, audit_tab = st.tabs(["Users", "Audit trail"], key="admin tab", on_change="rerun")
    if audit_tab.open:
        with audit_tab:
            show_audit_trail(client)
    else:
        with users_tab:
            _show_users(client, user)


def _show_users(client: Client, user: User) -> None:
    form_column, list_column = st.columns([2, 3], gap="medium")
    with form_column:
        _show_add_user_form(client)
    with list_column:
        _show_user_list(client, user)
        st.caption("To copy or move stored data, use `maproom backup`, `restore` and `archive`.")


def _show_add_user_form(client: Client) -> None:
    st.subheader("Add a user", anchor=False)
    name_field = input_text("Name", "user name", max_chars=60)
    role_field = select_by_id("Role", ROLE_NAMES, "role", "commander")
    role = role_field.value or ""
    st.caption(_ROLE_DESCRIPTIONS[role])
    inputs: list[Field[Any]] = [name_field, role_field]
    is_complete = role != "commander"
    if role == "commander":
        running = {
            exercise.id: exercise
            for exercise in client.exercises(_MAX_EXERCISES)
            if not exercise.result
        }
        labels = {
            key: f"{format_exercise_title(exercise)}, {key}" for key, exercise in running.items()
        }
        exercise_field = select_by_id(
            "Exercise", labels, "exercise", placeholder="Start an exercise first"
        )
        inputs.append(exercise_field)
        if exercise := running.get(exercise_field.value or ""):
            is_complete = True
            if len(sides := get_commanded_sides(exercise)) > 1:
                inputs.append(select_by_id("Side", sides, f"commanded side {exercise.id}"))

    def add_user(
        idempotency_key: str, name: str, role: str, exercise_id: str = "", side: str = ""
    ) -> Outcome:
        if role != "commander":  # the role was changed, and the page is not redrawn yet
            exercise_id = side = ""
        added = client.add_user(name, role, exercise_id, side, idempotency_key)
        return Outcome(
            f"Added {added.user.name}.",
            tokens={added.user.name: added.token},
            cleared_fields=[name_field],
            is_current=lambda: _is_active(client, added.user),
        )

    reason = "" if is_complete else "A commander needs an exercise that is running."
    show_action_button(
        "Add user", "add-user", add_user, *inputs, type="primary", blocked_reason=reason
    )


def _show_user_list(client: Client, current_user: User) -> None:
    st.subheader("Users", anchor=False)
    text = get_name_key(st.text_input("Find by name or role", key="user filter").strip())
    users = [
        user
        for user in client.users()
        if text in get_name_key(user.name) or text == get_role_name(user)
    ]
    active_users = [user for user in users if not user.revoked_at_s]
    if not active_users:
        st.caption("No user with a working token matches.")
    elif len(active_users) > _MAX_LISTED_USERS:
        st.caption(f"These are the latest {_MAX_LISTED_USERS} of {len(active_users):,}.")
    usages = {}
    with suppress(MaproomError):  # users can be managed while the trainer is down
        usages = {usage.user: usage for usage in client.usage().usages}
    for user in active_users[-_MAX_LISTED_USERS:]:
        user_key = _get_user_key(user)
        with st.container(horizontal=True, vertical_alignment="center", key=f"user-{user_key}"):
            assignment = f" of {user.side} in {user.exercise}" if user.exercise else ""
            if len(user.assignments) > 1:
                assignment += f", and of {len(user.assignments) - 1} more"
            origin = f"Added by {user.added_by}, {format_local_time(user.added_at_s)}"
            origin = origin if user.added_by else "Holds the token in the data directory"
            if may_operate(user) and usages:
                origin += f"\n{format_usage(usages.get(user.name, Usage()), user.quota)}"
            st.text(f"{user.name}: {get_role_name(user)}{assignment}\n{origin}", width="stretch")
            if user.added_by and may_operate(user):
                _show_quota_form(client, user)
            if user.added_by and user.name != current_user.name:
                _show_revoke_button(client, user)
    if revoked := [user for user in users if user.revoked_at_s]:
        with st.expander(f"Revoked ({len(revoked)})"):
            rows = [
                (user.name, get_role_name(user), format_local_time(user.revoked_at_s))
                for user in revoked
            ]
            show_table(("name", "role", "revoked"), rows, "Revoked tokens")


def _get_user_key(user: User) -> str:
    """Return a unique key. The name alone is not one, since a revoked user's name is reusable."""
    return f"{user.name}-{user.added_at_s}"


def _is_active(client: Client, user: User) -> bool:
    active_keys = {_get_user_key(other) for other in client.users() if not other.revoked_at_s}
    return _get_user_key(user) in active_keys


def _require_active_user(client: Client, user: User) -> None:
    if not _is_active(client, user):
        raise FailedPreconditionError(f"{user.name} has been revoked since this page was drawn")


def _show_revoke_button(client: Client, user: User) -> None:
    state = get_action_state()

    def revoke_user(_idempotency_key: str) -> Outcome:
        _require_active_user(client, user)
        client.revoke_user(user.name)
        drop_revoked_tokens(state, [user.name])
        return Outcome(f"Revoked the token of {user.name}.")

    with st.popover("Revoke", key=f"ask-{_get_user_key(user)}"):
        st.text(f"{user.name} loses access at once, and this token never works again.")
        show_action_button("Revoke the token", f"revoke-{_get_user_key(user)}", revoke_user)


def _show_quota_form(client: Client, user: User) -> None:
    limits = {descriptor.name: limit for descriptor, limit in user.quota.ListFields()}
    button_key = f"quota-{_get_user_key(user)}-{limits}"

    def set_quota(_idempotency_key: str, *values: int | None) -> Outcome:
        _require_active_user(client, user)
        # An unedited limit is left out, so it cannot undo a change that was made elsewhere.
        edited_limits = {
            name: value
            for name, value in zip(_QUOTA_LIMITS, values, strict=True)
            if value != limits.get(name)
        }
        quota = client.set_quota(user.name, **edited_limits).quota
        return Outcome(
            f"{user.name} has {format_quota(quota) or 'no quota'}.",
            is_current=lambda: any(
                _get_user_key(other) == _get_user_key(user) and other.quota == quota
                for other in client.users()
            ),
        )

    with st.popover("Quota", key=f"edit-quota-{_get_user_key(user)}"):
        fields = [
            input_number(
                f"Most {name} at once",
                f"{button_key}-{name}",
                0,
                _MAX_QUOTA,
                limits.get(name),
                placeholder="no limit",
                persist_state=None,
            )
            for name in _QUOTA_LIMITS
        ]
        st.caption("An empty box removes that limit.")
        show_action_button("Set the quota", button_key, set_quota, *fields)
