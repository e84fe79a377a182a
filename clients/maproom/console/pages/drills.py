"""The Drills page. An instructor sets drills and compares answers, and a student answers them."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from maproom.client import Client
from maproom.client.formatting import format_local_time
from maproom.common.limits import MAX_PLAYOUTS
from maproom.console.actions import Outcome, show_action_button
from maproom.console.components import get_component
from maproom.console.pages import drill_form
from maproom.console.progress import create_progress_callback
from maproom.console.widgets import may_instruct, show_auto_refreshing
from maproom.reports import drills as reports
from maproom.v1.drill_pb2 import Drill, DrillResults
from maproom.v1.gateway_pb2 import User

_POLL_INTERVAL_S = 3
_LIST_QUERY = {"page": "drills"}
_RESULTS_KEY = "drill results"


def show_page(client: Client, user: User) -> None:
    """Show the results of the drill that the URL names, or else the list of drills."""
    is_instructor = may_instruct(user)
    if drill_id := st.query_params.get("drill"):
        drill = next((drill for drill in client.list_drills() if drill.id == drill_id), None)
        if drill and (is_instructor or drill.closed):
            return _show_results(client, drill, is_instructor)
    if not is_instructor:
        with st.columns([3, 1])[0]:
            return show_auto_refreshing(_POLL_INTERVAL_S, _show_list, client, False)
    form_column, list_column = st.columns([2, 3], gap="medium")
    with form_column:
        drill_form.show_form(client)
    with list_column:
        return show_auto_refreshing(_POLL_INTERVAL_S, _show_list, client, True)


def _show_list(client: Client, is_instructor: bool) -> None:
    st.subheader("Drills", anchor=False)
    if not (drills := client.list_drills()):
        st.caption("None yet. A drill is one turn that everyone in a class decides without advice.")
    for drill in drills:
        with st.container(horizontal=True, vertical_alignment="center", key=f"drill-{drill.id}"):
            state = reports.format_drill_state(drill) if is_instructor else _describe_own(drill)
            origin = f"set by {drill.user}, {format_local_time(drill.created_at_s)}"
            title = reports.format_drill_title(drill)
            st.text(f"{title}\n{drill.class_name}: {state}; {origin}", width="stretch")
            if is_instructor or drill.closed:
                label = "Compare" if is_instructor else "See the result"
                show_action_button(label, f"results-{drill.id}", partial(_open_results, drill))
            else:
                label = "Change my answer" if drill.HasField("own_answer") else "Answer"
                open_attempt = partial(_open_attempt, client, drill)
                show_action_button(label, f"answer-{drill.id}", open_attempt, type="primary")


def _describe_own(drill: Drill) -> str:
    if drill.HasField("own_answer"):
        return "closed, answered" if drill.closed else "answered, and graded once it is closed"
    return "closed, not answered" if drill.closed else "not answered yet"


def _open_results(drill: Drill, _idempotency_key: str) -> Outcome:
    return Outcome(query=_LIST_QUERY | {"drill": drill.id})


def _open_attempt(client: Client, drill: Drill, _idempotency_key: str) -> Outcome:
    return Outcome(exercise_id=client.open_drill(drill).id)


def _show_results(client: Client, drill: Drill, is_instructor: bool) -> None:
    """Show the answers immediately, and their grades once the playouts are complete."""
    drawn_drill, results = st.session_state.get(_RESULTS_KEY, (None, None))
    if drawn_drill != drill:
        results = client.get_drill_results(drill, skip_grading=True)
        st.session_state[_RESULTS_KEY] = drill, results
    is_grading = not (results.playouts or results.failure)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("All drills", on_click=st.query_params.from_dict, args=(_LIST_QUERY,))
        state = f"{drill.class_name}: {reports.format_drill_state(drill)}"
        st.text(f"{reports.format_drill_title(drill)}\n{state}", width="stretch")
        with st.container(width=220 if is_grading else "content"):
            show_progress = create_progress_callback()
        if results.failure:
            st.button("Grade again", on_click=st.session_state.pop, args=(_RESULTS_KEY, None))
        _show_export_menu(client, drill)
        if is_instructor:
            _show_instructor_tools(client, drill)
    get_component("comparison")(
        key="comparison", data=reports.build_comparison_data(results, is_grading)
    )
    if is_grading:
        st.session_state[_RESULTS_KEY] = drill, client.get_drill_results(drill, show_progress)
        st.rerun()
    if is_instructor:
        show_auto_refreshing(_POLL_INTERVAL_S, _rerun_if_changed, client, drill)


def _rerun_if_changed(client: Client, drawn_drill: Drill) -> None:
    if drawn_drill not in client.list_drills(drawn_drill.class_name):
        st.rerun()


def _show_export_menu(client: Client, drill: Drill) -> None:
    exports: dict[str, tuple[str, Callable[[DrillResults], bytes]]] = {
        "Map (HTML)": ("html", reports.render_comparison),
        "Grades (CSV)": ("csv", reports.export_drill_csv),
    }

    def export_results(export: Callable[[DrillResults], bytes]) -> bytes:
        return export(client.get_drill_results(drill))

    with st.popover("Export"):
        for label, (suffix, export) in exports.items():
            content = partial(export_results, export)
            st.download_button(label, content, f"drill-{drill.id}.{suffix}", on_click="ignore")


def _show_instructor_tools(client: Client, drill: Drill) -> None:
    def regrade_drill(_idempotency_key: str) -> Outcome:
        playouts = client.regrade_drill(drill, min(4 * drill.playouts, MAX_PLAYOUTS)).playouts
        return Outcome(f"Every answer now gets {playouts:,} playouts.")

    def close_drill(_idempotency_key: str) -> Outcome:
        client.close_drill(drill)
        return Outcome("The drill is closed, and each student can see their own result.")

    def delete_drill(_idempotency_key: str) -> Outcome:
        client.delete_drill(drill)
        return Outcome(f"Deleted the drill {drill.title}.", query=_LIST_QUERY)

    if drill.playouts < MAX_PLAYOUTS:
        key = f"regrade-{drill.id}-{drill.playouts}"
        show_action_button("Sharpen", key, regrade_drill, help="Play four times as many playouts")
    with st.popover("Delete", key=f"ask-delete-{drill.id}"):
        st.text("The drill and all of its answers are lost, for good.")
        show_action_button("Delete the drill", f"delete-{drill.id}", delete_drill)
    if not drill.closed:
        with st.popover("Close", type="primary", key=f"ask-close-{drill.id}"):
            st.text("No more answers are taken, and students see the advice. This is final.")
            show_action_button("Close the drill", f"close-{drill.id}", close_drill)
