"""The form that sets a drill. A review opens it with its exercise, side and turn in the URL."""

import streamlit as st

from maproom.client import Client
from maproom.client.formatting import format_result
from maproom.console.actions import Outcome, show_action_button
from maproom.console.fields import input_multiline_text, input_number, input_text, select_by_id
from maproom.v1.decision_pb2 import Exercise

_MAX_EXERCISES = 1_000
_MAX_TURN = 2**31


def build_form_query(exercise_id: str, side: str, turn: int) -> dict[str, str]:
    """Return the URL parameters that open the form with these values."""
    return {"page": "drills", "source": exercise_id, "side": side, "turn": str(turn)}


def show_form(client: Client) -> None:
    """Draw the form, or say what has to exist first."""
    st.subheader("Set a drill", anchor=False)
    class_names = [summary.name for summary in client.list_classes()]
    if not class_names:
        st.caption("A drill is for a class. Start one under Classes.")
        return
    query = st.query_params
    # In each key, so that a link's values replace those of an earlier visit.
    link_key = "-".join(query.get(name, "") for name in ("source", "side", "turn"))
    exercises = {exercise.id: exercise for exercise in client.exercises(_MAX_EXERCISES)}
    if (linked_id := query.get("source")) and linked_id not in exercises:
        exercises[linked_id] = client.exercise(linked_id).turn().exercise
    labels = {exercise.id: _label_exercise(exercise) for exercise in exercises.values()}
    source_field = select_by_id("From the record", labels, f"drill source {link_key}", linked_id)
    if not (source := exercises.get(source_field.value or "")):
        return
    sides = [source.side] if source.simulator else client.exercise(source.id).board().briefing.sides
    with st.container(horizontal=True):
        class_field = select_by_id(
            "For the class", class_names, f"drill class {link_key}", source.class_name
        )
        side_key = f"drill side {link_key} {source.id}"
        side_field = select_by_id(
            "Side", sides, side_key, query.get("side", source.side), width=110
        )
        turn_field = input_number(
            "Turn", f"drill turn {link_key}", 0, _MAX_TURN, _get_linked_turn(), width=80
        )
    title_field = input_text(
        "Title", "drill title", max_chars=100, placeholder="The scenario and the turn"
    )
    question_field = input_multiline_text("Question", "drill question", max_chars=4_000)

    def create_drill(
        idempotency_key: str, class_name: str, turn: int, side: str, title: str, question: str
    ) -> Outcome:
        drill = client.create_drill(
            class_name, source.id, turn, side, title, question, idempotency_key=idempotency_key
        )
        return Outcome(
            query={"page": "drills", "drill": drill.id},
            cleared_fields=[title_field, question_field],
        )

    show_action_button(
        "Set the drill",
        f"create-drill-{source.id}",
        create_drill,
        class_field,
        turn_field,
        side_field,
        title_field,
        question_field,
        drawn_for=[source_field],
        type="primary",
    )
    st.caption(
        "Students get what that side knew in that turn, without advice or odds. To choose the turn "
        "on the map, open the exercise's review."
    )


def _get_linked_turn() -> int | None:
    text = st.query_params.get("turn", "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _label_exercise(exercise: Exercise) -> str:
    parts = (
        exercise.scenario_name,
        exercise.commander,
        f"{format_result(exercise.result)} in turn {exercise.turn}",
        exercise.id,
    )
    return ", ".join(filter(None, parts))
