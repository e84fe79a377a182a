"""The after-action review."""

from functools import partial
from typing import Any

import streamlit as st

from maproom.client import Client, Exercise
from maproom.common.json_lines import encode_json_lines
from maproom.common.labels import get_commanded_sides, get_role_name
from maproom.console.actions import Outcome, get_success_count, queue_action, show_action_button
from maproom.console.components import get_component
from maproom.console.fields import Field, input_number, select_by_id
from maproom.console.header import View, show_header
from maproom.console.pages.drill_form import build_form_query
from maproom.console.progress import create_progress_callback
from maproom.console.widgets import may_instruct, may_start
from maproom.reports import records, review
from maproom.v1.gateway_pb2 import User
from maproom.v1.review_pb2 import Review

_MAX_PLAYOUTS = 1_024
_ANALYSIS_KEY = "analysis panel"


def show_page(client: Client, user: User, exercise: Exercise) -> None:
    """Show the replay immediately, and the analysis once its playouts are complete."""
    review_key = exercise.id, exercise.side
    state = st.session_state
    if state.get("reviewed") != review_key:
        with st.spinner("Reading the record"):
            initial_review = exercise.review(0)
            replay = review.build_replay_data(exercise, initial_review)
        state.update(reviewed=review_key, review=initial_review, replay=replay)
        state["requested playouts"] = None
    current_review: Review = state["review"]
    requested_playouts = state.get("requested playouts", 0)
    show_header(
        client,
        user,
        exercise.turn(),
        View.REVIEW,
        partial(_show_tools, user, exercise, current_review),
    )
    replay_column, analysis_column = st.columns(2, gap="medium")
    with replay_column:
        get_component("review")(key="replay panel", data=state["replay"])
    with analysis_column:
        show_progress = create_progress_callback()
        _show_analysis(user, exercise, current_review, is_computing=requested_playouts != 0)
    if requested_playouts != 0:
        state.update(
            {"review": exercise.review(requested_playouts, show_progress), "requested playouts": 0}
        )
        st.rerun()


def _show_analysis(
    user: User, exercise: Exercise, current_review: Review, is_computing: bool
) -> None:
    """Show the analysis panel, whose buttons retry a turn or set it as a drill."""
    side = current_review.exercise.side
    retry_key = f"retry-{exercise.id}-{side}"
    generation = get_success_count(retry_key)

    def retry_turn(idempotency_key: str, turn: int) -> Outcome:
        return _open_branch(exercise.branch(turn, False, idempotency_key, side))

    def handle_action() -> None:
        action = st.session_state[_ANALYSIS_KEY].get("action") or {}
        if action.get("kind") == "retry":
            queue_action(retry_key, generation, retry_turn, [action["turn"]])
        elif action.get("kind") == "drill":
            st.query_params.from_dict(build_form_query(exercise.id, side, action["turn"]))

    is_commander = get_role_name(user) == "commander"
    may_retry = (is_commander or may_start(user)) and not current_review.exercise.simulator
    data = review.build_analysis_data(current_review, is_computing)
    data |= {"may_retry": may_retry, "may_set_drill": may_instruct(user)}
    get_component("review")(key=_ANALYSIS_KEY, data=data, on_action_change=handle_action)


def _open_branch(branch: Exercise) -> Outcome:
    """An instructor's default view has no plan to approve, so the view is named."""
    return Outcome(exercise_id=branch.id, query={"view": View.PLAY.value, "side": branch.side})


def _show_tools(user: User, exercise: Exercise, current_review: Review) -> None:
    summary = current_review.exercise
    playouts = current_review.playouts or None
    state_update = {"requested playouts": playouts and min(4 * playouts, _MAX_PLAYOUTS)}
    is_computing = st.session_state.get("requested playouts") != 0
    st.button(
        "Compute the odds" if current_review.failure else "Sharpen",
        help="Play four times as many playouts",
        disabled=current_review.playouts >= _MAX_PLAYOUTS or is_computing,
        on_click=st.session_state.update,
        args=(state_update,),
    )
    with st.popover("Export"):
        files = {
            "Report (HTML)": ("html", lambda: review.render_report(exercise, playouts)[0]),
            "Orders (CSV)": ("csv", lambda: records.export_orders_csv(exercise)),
            "Record (JSON Lines)": ("jsonl", lambda: encode_json_lines(exercise.record())),
        }
        for label, (suffix, content) in files.items():
            st.download_button(label, content, f"{exercise.id}.{suffix}", on_click="ignore")
    if may_start(user) and not summary.simulator:
        with st.popover("Branch"):
            _show_branch_form(exercise, current_review)


def _show_branch_form(exercise: Exercise, current_review: Review) -> None:
    last_turn = current_review.exercise.turn - 1
    default_turn = min(
        [*current_review.turning_points, current_review.exercise.first_turn][0], last_turn
    )
    turn_field = input_number(
        "From turn", f"branch turn {exercise.id}", 0, last_turn, placeholder=str(default_turn)
    )
    same_seed_key = f"same dice {exercise.id}"
    same_seed_field = Field(
        same_seed_key, st.checkbox("Keep the same dice", key=same_seed_key), bool
    )

    inputs: list[Field[Any]] = [turn_field, same_seed_field]
    summary = current_review.exercise
    if summary.rival_side:
        labels = {side: f"{side}, against the expert" for side in get_commanded_sides(summary)}
        labels[""] = "both sides"
        inputs.append(select_by_id("Play", labels, f"branch side {exercise.id} {summary.side}"))

    def start_branch(
        idempotency_key: str, turn: int | None, keep_seed: bool, side: str = ""
    ) -> Outcome:
        turn = default_turn if turn is None else turn
        return _open_branch(exercise.branch(turn, keep_seed, idempotency_key, side))

    key = f"branch-{exercise.id}-{default_turn}"  # the default changes when the estimates arrive
    show_action_button("Start the branch", key, start_branch, *inputs, type="primary")
