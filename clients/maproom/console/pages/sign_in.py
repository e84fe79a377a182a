"""Signing in and out. The browser tab stores the credentials, so they survive a reload."""

from contextlib import suppress
from typing import Any

import grpc
import streamlit as st

from maproom.client import Client, MaproomError, connect
from maproom.client.links import parse_join_link
from maproom.common.labels import get_role_name
from maproom.console.actions import get_action_state
from maproom.console.components import get_component
from maproom.console.widgets import escape_markdown
from maproom.v1.gateway_pb2 import User

_COMPONENT_KEY = "credentials"


def get_token(gateway: str) -> str | None:
    """Return the token: empty if nobody is signed in, and None until the browser has answered."""
    state = st.session_state
    stored = state.get(_COMPONENT_KEY, {}).get("stored")
    # After the console restarts, the browser resends its answer to an earlier session.
    if "token" not in state and stored and stored["session_id"] == get_action_state().session_id:
        _restore_session(gateway, stored)
    token: str | None = state.get("token")
    return token


def _restore_session(gateway: str, stored: dict[str, Any]) -> None:
    link = stored.get("link", {})
    token = link.get("token", stored.get("token", ""))
    if "code" in link:
        token = _redeem_code(gateway, link["code"])
    if token == stored.get("token"):
        get_action_state().token_batches = {
            batch_id: dict(tokens) for batch_id, tokens in stored["token_batches"]
        }
    st.session_state["token"] = token


def _redeem_code(gateway: str, code: str) -> str:
    """Return the token for `code`. On failure, store the reason and return an empty token."""
    try:
        with connect(gateway, "") as client:
            return client.redeem_sign_in_code(code)
    except MaproomError as error:
        has_expired = error.code == grpc.StatusCode.UNAUTHENTICATED
        reason = "this link has expired" if has_expired else str(error)
        st.session_state["link error"] = f"{reason}. Run `maproom link` for a new link"
        return ""


def sync_credentials() -> None:
    """Store the credentials in the browser tab, or ask it for them if this session has none."""
    action_state = get_action_state()
    credentials = None
    if "token" in st.session_state:
        # As pairs: a JavaScript object would reorder user names that are numbers.
        batches = [
            (batch_id, list(tokens.items()))
            for batch_id, tokens in list(action_state.token_batches.items())
        ]
        credentials = {"token": st.session_state["token"], "token_batches": batches}
    data = {"session_id": action_state.session_id, "credentials": credentials}
    get_component("token")(key=_COMPONENT_KEY, data=data, on_stored_change=lambda: None)


def _start_session(token: str) -> None:
    """Discard everything that the previous user saw or typed."""
    st.session_state.clear()
    st.session_state["token"] = token


def sign_out(client: Client | None) -> None:
    """Revoke the user's sign-in codes, and clear the session and the URL's query."""
    # It fails only if the token is revoked or the gateway is down, and both end the codes too.
    with suppress(MaproomError):
        if client:
            client.revoke_sign_in_codes()
    st.query_params.clear()
    _start_session("")


def show_account(client: Client, user: User) -> None:
    """Show the user's name and role, and the Sign out button."""
    st.text(f"{user.name} ({get_role_name(user)})", width="content")
    st.button("Sign out", on_click=sign_out, args=(client,), type="tertiary")


def show_page(error_text: str) -> None:
    """Show the token form, with `error_text` as the reason that the last attempt failed."""

    def sign_in() -> None:
        # The form clears itself, so a second Enter submits an empty token.
        if text := st.session_state.get("typed token", "").strip():
            _start_session(parse_join_link(text)[1])
        else:
            st.session_state["link error"] = "type a token, or paste a join link"

    with st.columns([1, 1.2, 1])[1]:
        st.space("large")
        st.title("Maproom", anchor=False)
        with st.form("sign in", clear_on_submit=True):
            st.text_input("Token", type="password", key="typed token", autocomplete="off")
            st.form_submit_button("Sign in", type="primary", on_click=sign_in)
        if error_text := error_text or st.session_state.get("link error", ""):
            st.error(escape_markdown(f"Not signed in: {error_text}."))
        st.caption(
            "A student opens the join link from their instructor, who can reissue it. An admin "
            "gives others a token. `maproom link` prints a link for the owner."
        )
