"""Buttons that change something: each acts once, on the values that were on screen at its click.

A click's callback only reads the inputs and queues the action, and the next script run executes it.
A new browser event stops a run at its next Streamlit call and starts another in a second thread, so
the queue and the results are kept in a plain object that is updated without any such call.
"""

import hashlib
import threading
import uuid
from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import grpc
import streamlit as st

from maproom.client import MaproomError
from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, ServiceError
from maproom.console.fields import Field, set_selected_id
from maproom.console.widgets import escape_markdown

SELECTION_CHANGED = "the selection changed before the page was redrawn; try again"
UNCONFIRMED_CODES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_BANNER_CHECK_INTERVAL_S = 2


@dataclass(frozen=True)
class Outcome:
    """What the page shows and changes after an action."""

    message: str = ""
    notes: Sequence[str] = ()
    is_error: bool = False
    exercise_id: str = ""  # to open
    query: Mapping[str, str] = field(default_factory=dict)  # the URL's new parameters, if any
    # Whether `message` is still true. The banner is removed once this returns False.
    is_current: Callable[[], bool] | None = None
    tokens: Mapping[str, str] = field(default_factory=dict)  # one-time tokens, by user name
    cleared_fields: Sequence[Field[Any]] = ()
    selected_ids: Mapping[str, Hashable] = field(default_factory=dict)  # by drop-down key


@dataclass(frozen=True)
class _Click:
    button_key: str
    idempotency_key: str
    action: Callable[..., Outcome]
    values: Sequence[object]
    progress_text: str


@dataclass
class ActionState:
    """One browser session's queued clicks and their results."""

    session_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    lock: threading.Lock = field(default_factory=threading.Lock)
    clicks: deque[_Click] = field(default_factory=deque)
    # By button key: the count of its successes, and the last one's idempotency key and outcome.
    success_counts: dict[str, int] = field(default_factory=dict)
    successes: dict[str, tuple[str, Outcome]] = field(default_factory=dict)
    unapplied_outcomes: list[Outcome] = field(default_factory=list)
    last_outcome: Outcome | None = None
    last_outcome_page: object = None
    recent_errors: list[str] = field(default_factory=list)  # consecutive and equal
    # By idempotency key, then by user name.
    token_batches: dict[str, dict[str, str]] = field(default_factory=dict)


def get_action_state() -> ActionState:
    """Return this session's state, creating it on first use."""
    state: ActionState = st.session_state.setdefault("action state", ActionState())
    return state


def get_success_count(button_key: str) -> int:
    """Return how often the button's action has succeeded in this session."""
    return get_action_state().success_counts.get(button_key, 0)


def show_action_button(
    label: str,
    key: str,
    action: Callable[..., Outcome],
    *inputs: Field[Any],
    drawn_for: Sequence[Field[Any]] = (),
    progress_text: str = "Working",
    blocked_reason: str = "",
    **button_options: Any,
) -> None:
    """Draw a button that calls `action(idempotency_key, *values of inputs)`.

    `key` must identify every item that `action` is bound to, so that a click on a button that was
    drawn for one item cannot reach another. If that item comes from a drop-down, list the drop-down
    in `drawn_for`: a click after its selection has changed, and before the redraw, is rejected.

    A `blocked_reason` disables the button, and is shown beside it.

    Each success replaces the widget. Clicks on one widget with equal values share an idempotency
    key and execute once. `web/double_click.js` discards a second click that follows the redraw.
    """
    state = get_action_state()
    generation = get_success_count(key)

    def queue_click() -> None:
        try:
            if any(parent.read_value() != parent.value for parent in drawn_for):
                raise FailedPreconditionError(SELECTION_CHANGED)
            values = [input_field.read_value() for input_field in inputs]
        except (InvalidArgumentError, FailedPreconditionError) as error:
            state.unapplied_outcomes.append(describe_error(error))
        else:
            queue_action(key, generation, action, values, progress_text)
        st.rerun()  # the whole page, also from a fragment

    options: dict[str, Any] = {"disabled": bool(blocked_reason)} | button_options
    st.button(label, key=f"action-{key}-{generation}", on_click=queue_click, **options)
    if blocked_reason:
        st.caption(escape_markdown(blocked_reason))


def queue_action(
    key: str,
    generation: int,
    action: Callable[..., Outcome],
    values: Sequence[object],
    progress_text: str = "Working",
) -> None:
    """Queue a click from a callback. `generation` is the success count when it was drawn."""
    state = get_action_state()
    identity = repr((state.session_id, key, generation, values))
    digest = hashlib.sha256(identity.encode()).hexdigest()
    state.clicks.append(_Click(key, digest, action, values, progress_text))


def describe_error(error: MaproomError | ServiceError) -> Outcome:
    """Return an error outcome that says whether the action was refused or is unconfirmed."""
    if isinstance(error, MaproomError) and error.code in UNCONFIRMED_CODES:
        return Outcome(f"Not confirmed, because {error}. Try again.", is_error=True)
    return Outcome(f"Refused: {error}.", is_error=True)


def run_queued_actions() -> None:
    """Execute the queued clicks and apply their outcomes. Call it before any widget is drawn."""
    state = get_action_state()
    with st.container(key="progress"):
        for click in list(state.clicks):
            # The lock makes this run wait for an action that a stopped run is still executing.
            with st.spinner(click.progress_text), state.lock:
                if state.clicks and state.clicks[0] is click:
                    try:
                        state.unapplied_outcomes.append(_execute_click(state, click))
                    finally:
                        state.clicks.popleft()
    outcomes = state.unapplied_outcomes
    for outcome in list(outcomes):
        _apply_outcome(outcome)
        state.last_outcome = _number_repeated_error(state, outcome)
        state.last_outcome_page = None
        outcomes[:] = [pending for pending in outcomes if pending is not outcome]


def _execute_click(state: ActionState, click: _Click) -> Outcome:
    previous_key, previous_outcome = state.successes.get(click.button_key, ("", Outcome()))
    if previous_key == click.idempotency_key:
        return previous_outcome
    try:
        outcome = click.action(click.idempotency_key, *click.values)
    except (MaproomError, InvalidArgumentError, FailedPreconditionError) as error:
        return describe_error(error)  # a retry has the same key, in case the server did act
    if outcome.tokens:
        state.token_batches[click.idempotency_key] = dict(outcome.tokens)
    elif not (outcome.message or outcome.exercise_id or outcome.query):
        outcome = replace(outcome, message="Done.")
    outcome = replace(outcome, tokens={})
    state.successes[click.button_key] = click.idempotency_key, outcome
    state.success_counts[click.button_key] = state.success_counts.get(click.button_key, 0) + 1
    return outcome


def _number_repeated_error(state: ActionState, outcome: Outcome) -> Outcome:
    """An unchanged banner would make a second click look ignored."""
    if outcome.message not in state.recent_errors:
        state.recent_errors.clear()
    if outcome.is_error:
        state.recent_errors.append(outcome.message)
    if (attempt_count := len(state.recent_errors)) > 1:
        return replace(outcome, message=f"{outcome.message} (Attempt {attempt_count}.)")
    return outcome


def _apply_outcome(outcome: Outcome) -> None:
    for cleared_field in outcome.cleared_fields:
        st.session_state[cleared_field.widget_key] = ""
    for key, option_id in outcome.selected_ids.items():
        set_selected_id(key, option_id)
    if outcome.exercise_id:
        st.query_params.from_dict({"exercise": outcome.exercise_id, **outcome.query})
    elif outcome.query:
        st.query_params.from_dict(outcome.query)


def show_outcome(page: str) -> None:
    """Show the last outcome until the next action, until `page` changes, or until it is untrue."""
    state = get_action_state()
    if state.last_outcome_page not in (None, page):
        state.last_outcome = None
    state.last_outcome_page = page
    # Always present, so that later elements keep their position and state.
    with st.container(key="outcome"):
        if (outcome := state.last_outcome) and outcome.message:
            interval_s = _BANNER_CHECK_INTERVAL_S if outcome.is_current else None
            st.fragment(_show_banner, run_every=interval_s)(state, outcome)


def _show_banner(state: ActionState, outcome: Outcome) -> None:
    if state.last_outcome is not outcome:
        return
    with suppress(MaproomError):  # the health badge reports an outage
        if outcome.is_current and not outcome.is_current():
            state.last_outcome = None
            return
    show_alert = st.error if outcome.is_error else st.success
    show_alert(escape_markdown(outcome.message))
    for note in outcome.notes:
        st.info(escape_markdown(note))


def toast_outcome() -> None:
    """Show the last outcome once, over a page that has no container for it."""
    state = get_action_state()
    if (outcome := state.last_outcome) and outcome.message and not state.last_outcome_page:
        text = escape_markdown(outcome.message)
        if outcome.is_error:
            st.toast(f":red-background[**{text}**]", icon=":material/error:", duration="long")
        else:
            st.toast(text, icon=":material/check_circle:", duration="long")
    state.last_outcome = None
