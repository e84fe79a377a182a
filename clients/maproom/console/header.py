"""The header of an exercise's pages."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

import streamlit as st

from maproom.client import Client
from maproom.client.formatting import format_exercise_title
from maproom.common.labels import get_commanded_sides
from maproom.console.pages.sign_in import show_account
from maproom.console.widgets import escape_markdown, may_instruct, show_health
from maproom.v1.decision_pb2 import Turn
from maproom.v1.gateway_pb2 import User


class View(StrEnum):
    """The pages of one exercise. The value is the URL's `view` parameter."""

    PLAY = "play"
    REVIEW = "review"
    INSTRUCT = "instruct"


def show_header(
    client: Client,
    user: User,
    turn: Turn,
    view: View,
    show_tools: Callable[[], None] = lambda: None,
) -> None:
    """Show the title, `show_tools`, links to views other than `view`, health and the account."""
    summary = turn.exercise
    has_ended = turn.phase == Turn.PHASE_ENDED

    def show_link(
        label: str, target_view: View, side: str = summary.side, primary: bool = False
    ) -> None:
        if (target_view, side) != (view, summary.side):
            query = {"exercise": summary.id, "view": target_view.value, "side": side}
            st.button(
                escape_markdown(label),
                type="primary" if primary else "secondary",
                on_click=st.query_params.from_dict,
                args=(query,),
            )

    with st.container(horizontal=True, vertical_alignment="center", key="header"):
        if user.exercise:
            open_list = partial(st.query_params.from_dict, {"page": "assignments"})
            st.button("My exercises", on_click=open_list)
        else:
            st.button("All exercises", on_click=st.query_params.clear)
        if summary.drill or (user.exercise and summary.class_name):
            st.button("Drills", on_click=st.query_params.from_dict, args=({"page": "drills"},))
        st.text(format_exercise_title(summary), width="stretch")
        show_tools()
        for side in [summary.side] if user.exercise else sorted(get_commanded_sides(summary)):
            if has_ended and not turn.sealed:
                label = "Review" if side == summary.side else f"Review {side}"
                show_link(label, View.REVIEW, side, primary=side == summary.side)
            elif not has_ended:
                show_link(f"Go to {side}", View.PLAY, side)
        if may_instruct(user) and not (has_ended or summary.drill):
            show_link("Instruct", View.INSTRUCT)
        if view != View.PLAY:  # the board shows it, without a rerun
            with st.container(width="content"):
                st.fragment(show_health, run_every=2)(client)
        show_account(client, user)
