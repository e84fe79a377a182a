"""The Exercises page: start an exercise, upload a scenario, or open an existing exercise."""

from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from maproom.client import Client, MaproomError
from maproom.client.formatting import (
    format_briefing,
    format_local_time,
    format_result,
    message_to_dict,
)
from maproom.common.labels import format_model_label
from maproom.console.actions import Outcome, show_action_button
from maproom.console.components import show_board
from maproom.console.fields import Field, input_seed, select_by_id
from maproom.console.preparations import show_matchup_state, show_preparation_list
from maproom.console.scenarios import select_scenario
from maproom.console.widgets import may_instruct, may_start, show_auto_refreshing
from maproom.v1.decision_pb2 import Briefing
from maproom.v1.gateway_pb2 import User

_SCENARIO_KEY = "lobby scenario"
_PAGE_SIZE = 8
_MAX_SCENARIO_FILE_MB = 8


def show_page(client: Client, user: User) -> None:
    """Show the exercise list, and the forms and map preview if `user` may start exercises."""
    if not may_start(user):
        with st.columns([2, 3])[0]:
            return show_auto_refreshing(3, _show_exercise_list, client, "Watch")
    scenarios = {scenario.hash: scenario for scenario in client.scenarios()}
    form_column, preview_column = st.columns([2, 3], gap="medium")
    with form_column:
        new_tab, list_tab, upload_tab, preparations_tab = st.tabs(
            ["New exercise", "Running and past", "Add a scenario", "Preparations"]
        )
        with preparations_tab:
            show_auto_refreshing(2, show_preparation_list, client)
        with upload_tab:
            _show_upload_form(client)
        with list_tab:
            show_auto_refreshing(
                3, _show_exercise_list, client, "Resume" if may_instruct(user) else "Watch"
            )
        with new_tab:
            scenario_hash, side = _show_start_form(client, scenarios)
    if scenario_hash in scenarios:
        with preview_column:
            scene = message_to_dict(client.preview(scenario_hash, side))
            show_board(
                "preview", {"view_key": f"{scenario_hash}-{side}", "board": {"scene": scene}}
            )
    return None


def _show_start_form(client: Client, scenarios: dict[str, Briefing]) -> tuple[str, str]:
    """Draw the form, and return the selected scenario's hash and side."""
    scenario_field = select_scenario(scenarios.values(), _SCENARIO_KEY)
    briefing = scenarios.get(scenario_field.value or "", Briefing())
    player_fields: list[Field[Any]] = []
    with st.container(horizontal=True):
        if briefing.opponents:
            player_fields = [
                select_by_id("Your side", briefing.sides, f"side {briefing.hash}", briefing.side),
                select_by_id(
                    "Opponent",
                    [*briefing.opponents, *list_model_labels(client, briefing.game)],
                    f"opponent {briefing.hash}",
                    briefing.opponent,
                    help="`commander` is a second person, and `model` the active model. "
                    "`recommended` and `robust` have to be prepared first.",
                ),
            ]
    seed_field = input_seed(
        "lobby seed",
        placeholder="random",
        help="The same seed and the same orders give the same game.",
    )

    def start_exercise(
        idempotency_key: str,
        scenario_hash: str,
        seed: int | None,
        side: str = "",
        opponent: str = "",
    ) -> Outcome:
        if not scenarios.get(scenario_hash, briefing).opponents:
            side = opponent = ""  # they belong to the previous scenario, until the redraw
        exercise = client.start(
            scenario_hash, seed, side, opponent, idempotency_key=idempotency_key
        )
        return Outcome(exercise_id=exercise.id, cleared_fields=[seed_field])

    show_action_button(
        "Start exercise",
        "start-exercise",
        start_exercise,
        scenario_field,
        seed_field,
        *player_fields,
        type="primary",
        blocked_reason="" if briefing.hash else "This scenario was replaced. Choose another.",
    )
    selected_side = player_fields[0].value if player_fields else briefing.side
    # Below the button, so that the button stays in place when the text's length changes.
    if briefing.hash:
        opponent = player_fields[1].value if player_fields else ""
        show_auto_refreshing(2, show_matchup_state, client, briefing.hash, selected_side, opponent)
    st.text(format_briefing(briefing.side_briefings.get(selected_side or "") or briefing))
    return briefing.hash, selected_side


def list_model_labels(client: Client, game: str) -> list[str]:
    try:
        return [format_model_label(model) for model in client.models() if model.game == game]
    except MaproomError:  # an exercise can start while inference is down
        return []


def _show_exercise_list(client: Client, open_label: str) -> None:
    """List the newest exercises. It is refreshed, since a simulator may attach at any time."""
    row_count = st.session_state.setdefault("exercises shown", _PAGE_SIZE)
    exercises = client.exercises(limit=row_count + 1)
    if not exercises:
        st.caption("None yet. Each exercise is kept here, an external simulator's too.")
    for exercise in exercises[:row_count]:
        with st.container(horizontal=True, vertical_alignment="center"):
            state = f"{format_result(exercise.result)}, turn {exercise.turn}"
            origin = ", ".join(
                filter(
                    None,
                    (
                        format_local_time(exercise.started_at_s),
                        exercise.id,
                        exercise.simulator,
                        exercise.class_name,
                        exercise.commander,
                    ),
                )
            )
            lines = (f"{exercise.scenario_name}: {state}", exercise.end_text, origin)
            st.text("\n".join(filter(None, lines)), width="stretch")
            label = "Open" if exercise.result else open_label
            show_action_button(label, f"open-{exercise.id}", partial(_open_exercise, exercise.id))
    if exercises[row_count:]:
        st.button(
            "Show more",
            on_click=st.session_state.update,
            args=({"exercises shown": 2 * row_count},),
        )


def _open_exercise(exercise_id: str, _idempotency_key: str) -> Outcome:
    return Outcome(exercise_id=exercise_id)


def _show_upload_form(client: Client) -> None:
    st.caption("Start from `maproom scenario export NAME --out DIR`.")
    files = st.file_uploader(
        "One YAML file, and the terrain files that it refers to",
        accept_multiple_files=True,
        key="scenario files",
        max_upload_size=_MAX_SCENARIO_FILE_MB,
    )

    def add_scenario(_idempotency_key: str, files: list[UploadedFile]) -> Outcome:
        added = client.add_scenario({file.name: file.getvalue() for file in files})
        return Outcome(
            f"Added {added.scenario.name}. Start it under New exercise.",
            added.notes,
            selected_ids={_SCENARIO_KEY: added.scenario.hash},
        )

    files_field = Field("scenario files", files, list)
    reason = "" if files else "Choose the files first."
    show_action_button(
        "Check and add", "add-scenario", add_scenario, files_field, blocked_reason=reason
    )
