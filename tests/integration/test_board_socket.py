"""The WebSocket of the commander's page gives a token no more than the gateway does."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from helpers.exercises import start_at_turn
from maproom.console.board_socket import MAX_PENDING_CALLS, SOCKET_PATH

pytestmark = pytest.mark.database_independent


@contextmanager
def open_socket(stack, token, exercise_id, side=""):
    url = f"ws://{urlsplit(stack.printed_link).netloc}{SOCKET_PATH}"
    with connect(url, proxy=None) as socket:
        socket.send(json.dumps({"token": token, "exercise": exercise_id, "side": side}))
        yield socket


def call_method(socket, method, **request):
    socket.send(json.dumps({"id": 1, "method": method, "request": request}))
    return json.loads(socket.recv(timeout=30))


def test_the_gateway_checks_the_token_and_the_side(stack):
    exercise = start_at_turn(stack.client, "tank-duel", 0)
    token = stack.user("commander", exercise=exercise.id).token
    with open_socket(stack, token, exercise.id) as socket:
        assert call_method(socket, "GetBoardData")["response"]["turn"]["exercise"]["side"] == "blue"
    with open_socket(stack, token, exercise.id, "red") as socket:
        assert call_method(socket, "GetBoardData")["error"]["code"] == "PERMISSION_DENIED"
    with open_socket(stack, "wrong", exercise.id) as socket:
        assert call_method(socket, "DecisionService/GetTurn")["error"]["code"] == "UNAUTHENTICATED"


def test_only_unary_calls_on_the_pages_exercise_are_relayed(stack):
    exercise = start_at_turn(stack.client, "tank-duel", 0)
    with open_socket(stack, stack.token, exercise.id) as socket:
        answer = call_method(socket, "DecisionService/GetTurn", exercise="another")
        assert answer["response"]["turn"]["exercise"]["id"] == exercise.id
        for method in ("GatewayService/ListUsers", "DecisionService/ReadRecord", "Nothing"):
            assert (
                "is not a unary call on an exercise"
                in call_method(socket, method)["error"]["message"]
            )


@pytest.mark.parametrize("method", ["DecisionService/GetTurn", "GetOddsData"])
def test_an_unknown_field_is_named(stack, method):
    with open_socket(stack, stack.token, "none") as socket:
        error = call_method(socket, method, wiat_s=1)["error"]
    assert error["code"] == "INVALID_ARGUMENT"
    assert "wiat_s" in error["message"]


def test_the_terrain_is_left_out_once_the_page_has_it(stack):
    exercise = start_at_turn(stack.client, "tank-duel", 0)
    with open_socket(stack, stack.token, exercise.id) as socket:
        grid = call_method(socket, "GetBoardData")["response"]["board"]["scene"]["grid"]
        board = call_method(socket, "GetBoardData", grid_hash=grid["hash"])["response"]["board"]
    assert grid["ground"]
    assert board["scene"]["grid"] == grid | {"ground": "", "elevation_m": ""}


def test_the_last_turns_come_with_the_board_of_a_new_turn_only(stack):
    exercise = start_at_turn(stack.client, "skirmish", 2)
    with open_socket(stack, stack.token, exercise.id) as socket:
        new_data = call_method(socket, "GetBoardData", known_turn=1)["response"]
        known_data = call_method(socket, "GetBoardData", known_turn=2)["response"]
    assert [turn["turn"] for turn in new_data["last_turns"]["turns"]] == [1]
    assert "last_turns" not in known_data


def test_a_board_waits_for_the_next_turn(stack):
    exercise = start_at_turn(stack.client, "tank-duel", 0)
    with ThreadPoolExecutor() as executor:
        with stack.frozen(stack.pid("simulation")):
            exercise.approve(exercise.turn().advice.options[0])
            waiting_board = executor.submit(exercise.board, wait_s=30)
            assert exercise.board().shows_sent_orders
        assert waiting_board.result().turn.exercise.turn == 1


def test_calls_past_the_limit_are_refused(stack):
    exercise = start_at_turn(stack.client, "tank-duel", 0)
    request = {"seen": exercise.turn().version, "wait_s": 30}
    with open_socket(stack, stack.token, exercise.id) as socket:
        for call_id in range(MAX_PENDING_CALLS):
            method = "DecisionService/GetTurnVersion"
            socket.send(json.dumps({"id": call_id, "method": method, "request": request}))
        assert call_method(socket, "GetStatus")["error"]["code"] == "RESOURCE_EXHAUSTED"


def test_a_malformed_message_closes_the_socket_with_the_reason(stack):
    with open_socket(stack, stack.token, "none") as socket:
        socket.send("[]")
        with pytest.raises(ConnectionClosedError, match="id, method, request"):
            socket.recv(timeout=30)
