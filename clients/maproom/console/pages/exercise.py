"""The commander's page. Its board calls the gateway through `board_socket`, without reruns."""

import streamlit as st

from maproom.client import Client, Exercise
from maproom.common.labels import may_command
from maproom.console.board_data import get_header_key
from maproom.console.components import get_component
from maproom.console.header import View, show_header
from maproom.v1.gateway_pb2 import User


def show_page(client: Client, user: User, exercise: Exercise) -> None:
    """Show the header and the board. The board reruns the page when the header is out of date."""
    turn = exercise.turn()
    show_header(client, user, turn, View.PLAY)
    data = {
        "token": st.session_state["token"],
        "exercise": exercise.id,
        "side": exercise.side,
        "user_name": user.name,
        "may_decide": may_command(user, turn.exercise.user, turn.exercise.parent),
        "header_key": get_header_key(turn),
    }
    get_component("commander")(
        key=f"board-{exercise.id}-{exercise.side}", data=data, on_rerun_change=lambda: None
    )
