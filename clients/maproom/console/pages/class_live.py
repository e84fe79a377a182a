"""A class as it plays: a row for each student, and the buttons that act on all of them."""

from dataclasses import replace
from urllib.parse import urlencode

import streamlit as st

from maproom.client import Client, instructions
from maproom.client.course_formatting import build_live_table, format_count
from maproom.console.actions import Outcome, get_success_count, show_action_button
from maproom.console.components import get_component
from maproom.console.header import View
from maproom.console.instruction_forms import build_class_outcome
from maproom.console.widgets import escape_markdown, may_instruct, show_auto_refreshing
from maproom.v1.course_pb2 import ClassMember, GetClassResponse
from maproom.v1.gateway_pb2 import User

_REFRESH_INTERVAL_S = 2


def show_tab(client: Client, user: User, class_name: str) -> None:
    """Show the class. A refresh is one call and one component, whatever the class's size."""
    show_auto_refreshing(_REFRESH_INTERVAL_S, _show_class, client, user, class_name)


def _show_class(client: Client, user: User, class_name: str) -> None:
    response = client.get_class(class_name)
    running = _list_running(response)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(_describe_class(response), width="stretch")
        if running and may_instruct(user):
            _show_pause_button(client, class_name, should_pause=True)
            _show_pause_button(client, class_name, should_pause=False)
            _show_finish_button(client, class_name)
    _show_table(response)
    if running:
        st.caption(
            f"A chance of winning is from {response.playouts} playouts of what the student knows, "
            "with the recommended adviser playing on. Its range is a 95% interval."
        )
    if running and response.odds_failure:
        st.warning(escape_markdown(f"No new chances of winning: {response.odds_failure}."))


def _list_running(response: GetClassResponse) -> list[ClassMember]:
    return [member for member in response.members if not member.summary.result]


def _describe_class(response: GetClassResponse) -> str:
    running = _list_running(response)
    ended_count = len(response.members) - len(running)
    if not running:
        return "Every exercise has ended, so the students can open their reviews."
    if response.finishing:
        return f"The adviser is finishing the class: {len(running)} to go, {ended_count} ended."
    paused_count = sum(member.conditions.paused for member in running)
    return f"{len(running) - paused_count} playing, {paused_count} paused, {ended_count} ended."


def _show_pause_button(client: Client, class_name: str, should_pause: bool) -> None:
    verb = "Pause" if should_pause else "Resume"

    def is_in_force() -> bool:
        response = client.get_class(class_name, estimate_odds=False)
        return {member.conditions.paused for member in _list_running(response)} == {should_pause}

    def send_instruction(idempotency_key: str) -> Outcome:
        instruction = instructions.pause() if should_pause else instructions.resume()
        response = client.instruct_class(class_name, instruction, idempotency_key)
        message = f"{verb}d {format_count(response.recorded_count, 'exercise')} of {class_name}."
        outcome = build_class_outcome(message, response.member_errors)
        return outcome if outcome.is_error else replace(outcome, is_current=is_in_force)

    show_action_button(f"{verb} everyone", f"{verb}-everyone-{class_name}", send_instruction)


def _show_finish_button(client: Client, class_name: str) -> None:
    def finish_class(_idempotency_key: str) -> Outcome:
        response = client.finish_class(class_name)
        exercises = format_count(response.finishing_count, "exercise")
        message = f"Handed {exercises} of {class_name} to the adviser."
        return build_class_outcome(message, response.member_errors)

    key = f"finish-{class_name}"
    with st.popover("Finish everyone", key=f"ask-{key}-{get_success_count(key)}"):
        st.text(
            "The adviser plays every running exercise to its end, and the reviews then open. "
            "The turns that it plays cannot be taken back."
        )
        show_action_button("Finish the class", key, finish_class, type="primary")


def _show_table(response: GetClassResponse) -> None:
    header, table_rows = build_live_table(response.members)
    rows = []
    for member, cells in zip(response.members, table_rows, strict=True):
        view = View.REVIEW if member.summary.result else View.INSTRUCT
        query = urlencode({"exercise": member.summary.id, "view": view.value})
        rows.append({"id": member.summary.id, "href": f"?{query}", "cells": cells})
    get_component("class_table")(key="class table", data={"header": header, "rows": rows})
