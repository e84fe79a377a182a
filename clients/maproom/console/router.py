"""The console's entry point: authentication, page routing and error display."""

from collections.abc import Callable
from functools import partial

import grpc
import streamlit as st

from maproom import web
from maproom.client import Client, Exercise, MaproomError, connect
from maproom.common.labels import get_role_name
from maproom.console.actions import (
    UNCONFIRMED_CODES,
    run_queued_actions,
    show_outcome,
    toast_outcome,
)
from maproom.console.header import View
from maproom.console.pages import (
    admin,
    analysis,
    assignments,
    classes,
    drills,
    editor,
    exercise,
    instructor,
    league,
    lobby,
    models,
    review,
    sign_in,
    training,
)
from maproom.console.tokens import show_new_tokens
from maproom.console.widgets import escape_markdown, may_instruct, show_health
from maproom.v1.gateway_pb2 import User

_STYLE = f"<style>{web.read_assets('theme.css', 'page.css')}</style>"
_SCRIPT = f"<script>{web.read_assets('double_click.js', 'toast_names.js')}</script>"
_PAGE_LABELS = {"assignments": "My exercises"}
_PAGES = {
    "assignments": (assignments.show_page, ("commander",)),
    "exercises": (lobby.show_page, ("admin", "operator", "instructor", "observer")),
    "classes": (classes.show_page, ("admin", "operator", "instructor", "observer")),
    "drills": (drills.show_page, ("admin", "instructor", "commander")),
    "editor": (editor.show_page, ("admin", "operator", "instructor")),
    "analysis": (analysis.show_page, ("admin", "operator", "instructor")),
    "models": (models.show_page, ("admin", "operator", "observer")),
    "training": (training.show_page, ("admin", "operator", "observer")),
    "leagues": (league.show_page, ("admin", "operator", "instructor", "observer")),
    "admin": (admin.show_page, ("admin",)),
}


def run_app(gateway: str) -> None:
    """Run the console's script once: execute queued actions, and draw the requested page."""
    st.set_page_config(page_title="Maproom", layout="wide")
    st.html(_STYLE)
    token = sign_in.get_token(gateway)
    run_queued_actions()
    with st.container(key="credentials-store"):
        sign_in.sync_credentials()
        st.html(_SCRIPT, unsafe_allow_javascript=True)
    if not token:
        return None if token is None else sign_in.show_page("")
    client = None
    user = None
    try:
        client = _get_client(gateway, token)
        _show_page(client, user := client.whoami())
    except MaproomError as error:
        if error.code == grpc.StatusCode.UNAUTHENTICATED:
            _get_client.clear(gateway, token)  # or invalid tokens would evict valid ones
            return sign_in.show_page(str(error).partition(";")[0])
        if user is None:  # otherwise the page has drawn its heading
            st.header("Maproom", anchor=False)
        if client and error.code in UNCONFIRMED_CODES:
            st.error(escape_markdown(f"Waiting, because {error}. Nothing is lost."))
            _rerun_when_healthy(client)
        else:
            st.error(escape_markdown(str(error)))
            with st.container(horizontal=True):
                query = {"page": "assignments"} if user and user.exercise else {}
                label = "My exercises" if query else "All exercises"
                st.button(label, "leave error", on_click=st.query_params.from_dict, args=(query,))
                st.button(
                    "Sign out",
                    on_click=sign_in.sign_out,
                    args=(client,),
                    key="sign out after error",
                )
    return None


def _show_page(client: Client, user: User) -> None:
    pages = [name for name, (_, roles) in _PAGES.items() if get_role_name(user) in roles]
    if exercise_id := pages and _get_exercise_id(user, pages):
        return _show_exercise(client, user, exercise_id)
    if not pages:
        return sign_in.show_page(f"{user.name} is a simulator's token, and has no pages")
    current_page = page if (page := st.query_params.get("page")) in pages else pages[0]
    with st.container(horizontal=True, vertical_alignment="center", key="navigation"):
        st.header("Maproom", anchor=False, width="content")
        for name in pages:
            open_page = partial(st.query_params.from_dict, {"page": name})
            st.button(
                _PAGE_LABELS.get(name, name.title()),
                type="secondary" if name == current_page else "tertiary",
                on_click=open_page,
            )
        st.space("stretch")
        with st.container(width="content"):
            st.fragment(show_health, run_every=3)(client)
        sign_in.show_account(client, user)
    show_outcome(current_page)
    show_new_tokens()
    return _PAGES[current_page][0](client, user)


def _get_exercise_id(user: User, pages: list[str]) -> str:
    """Return the exercise in the URL. A student who signs in with only one starts in it."""
    only_id = user.exercise if len(user.assignments) == 1 else ""
    # It is kept, or a second assignment would take the student out of their game.
    default_id: str = st.session_state.setdefault("default exercise", only_id)
    if st.query_params.get("page") in pages:
        default_id = ""
    return st.query_params.get("exercise") or default_id


def _show_exercise(client: Client, user: User, exercise_id: str) -> None:
    views: dict[str, Callable[[Client, User, Exercise], None]] = {
        View.PLAY: exercise.show_page,
        View.REVIEW: review.show_page,
    }
    if may_instruct(user):
        views[View.INSTRUCT] = instructor.show_page
    toast_outcome()
    show_new_tokens()
    default_view = View.INSTRUCT if get_role_name(user) == "instructor" else View.PLAY
    side = "" if user.exercise else st.query_params.get("side", "")
    views.get(st.query_params.get("view", ""), views[default_view])(
        client, user, client.exercise(exercise_id, side)
    )


@st.cache_resource(max_entries=256, show_spinner=False, on_release=Client.close)
def _get_client(gateway: str, token: str) -> Client:
    return connect(gateway, token, patience_s=2)


@st.fragment(run_every=1)
def _rerun_when_healthy(client: Client) -> None:
    if show_health(client):
        st.rerun()
