"""The Debrief tab of the Classes page."""

import time
from dataclasses import dataclass

import streamlit as st

from maproom.client import Client, MaproomError
from maproom.client.formatting import format_local_time
from maproom.common.limits import MAX_PLAYOUTS
from maproom.console.actions import Outcome, show_action_button
from maproom.console.fields import input_number
from maproom.console.progress import create_progress_callback
from maproom.console.widgets import escape_markdown, show_table
from maproom.reports import debrief as tables
from maproom.reports.debrief_page import render_debrief
from maproom.v1.debrief_pb2 import Debrief
from maproom.v1.gateway_pb2 import User

_MIN_PLAYOUTS = 16


@dataclass
class _DebriefState:
    requested_playouts: int | None = None  # set from the click until the debrief arrives
    debrief: Debrief | None = None
    computed_at_s: float = 0


def show_tab(client: Client, user: User, class_name: str) -> None:
    """Show the button that reviews the class, and then its ranking and downloads."""
    state: _DebriefState = st.session_state.setdefault(f"debrief {class_name}", _DebriefState())

    def request_debrief(_idempotency_key: str, playouts: int | None) -> Outcome:
        state.requested_playouts = playouts or 0
        return Outcome(
            f"Reviewing the class {class_name}.",
            is_current=lambda: state.requested_playouts is not None,
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        playouts_field = input_number(
            "Playouts",
            "debrief playouts",
            _MIN_PLAYOUTS,
            MAX_PLAYOUTS,
            placeholder="default",
            width=120,
        )
        label = "Update the debrief" if state.debrief else "Make the debrief"
        key = f"debrief-{class_name}"
        show_action_button(label, key, request_debrief, playouts_field, type="primary")
        if state.debrief and state.requested_playouts is None:
            _show_downloads(state.debrief)
    if state.requested_playouts is not None:
        try:
            state.debrief = client.get_debrief(
                class_name, state.requested_playouts, create_progress_callback()
            )
        except MaproomError:
            state.requested_playouts = None  # or every later run would fail in the same way
            raise
        state.requested_playouts = None
        state.computed_at_s = time.time()
        st.rerun()
    if state.debrief is None:
        st.caption(
            "It reviews every finished game, and ranks the class by the quality of its decisions "
            "as well as by result. More playouts take longer, and resolve more ties."
        )
        return
    show_table(*tables.build_debrief_table(state.debrief), "Debrief")
    explanations = [f"As of {format_local_time(state.computed_at_s)}."]
    st.caption(escape_markdown(" ".join(explanations + tables.list_explanations(state.debrief))))


def _show_downloads(debrief: Debrief) -> None:
    stem = f"debrief-{debrief.class_name}"
    files = {
        "Debrief (HTML)": ("html", lambda: render_debrief(debrief)),
        "Debrief (CSV)": ("csv", lambda: tables.export_debrief_csv(debrief)),
    }
    for label, (suffix, content) in files.items():
        st.download_button(label, content, f"{stem}.{suffix}", on_click="ignore")
