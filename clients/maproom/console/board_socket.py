"""The WebSocket through which the commander's page calls the gateway, with its user's token.

A Streamlit rerun for each edit and each poll would cost more than the call that it makes.

The page first sends `{token, exercise, side}`. Each later message is `{id, method, request}`, and
is answered in any order with `{id, response}` or `{id, error: {code, message}}`.
"""

import asyncio
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message_factory import GetMessageClass
from pydantic import BaseModel, ValidationError, validate_call
from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

from maproom.client import Client, MaproomError
from maproom.client.client import open_connection
from maproom.client.formatting import message_to_dict
from maproom.console import board_data

SOCKET_PATH = "/api/board"
MAX_PENDING_CALLS = 32
_CREDENTIALS_TIMEOUT_S = 10
_RETRY_TIMEOUT_S = 2
_MAX_STATUS_AGE_S = 3  # so that the pages of a class share their health checks
_check_arguments = validate_call(config={"arbitrary_types_allowed": True})
_PAGE_METHODS: dict[str, Callable[..., dict[str, Any]]] = {
    "GetBoardData": _check_arguments(board_data.fetch_board_data),
    "GetTurnData": _check_arguments(board_data.fetch_turn_data),
    "GetOddsData": _check_arguments(board_data.fetch_odds_data),
}
_logger = logging.getLogger(__name__)


class _Credentials(BaseModel):
    token: str
    exercise: str
    side: str = ""


class _Call(BaseModel):
    id: int
    method: str
    request: dict[str, Any] = {}


class _Relay:
    """Makes one page's calls. The gateway decides what its token allows."""

    def __init__(self, gateway: str, credentials: _Credentials) -> None:
        self._connection = open_connection(gateway, credentials.token, _RETRY_TIMEOUT_S)
        self._client = Client(self._connection)
        self._exercise = self._client.exercise(credentials.exercise, credentials.side)
        self._is_closed = False

    def close(self) -> None:
        """Cancel the calls in progress."""
        self._is_closed = True
        self._client.close()

    def execute_call(self, call: _Call) -> str:
        """Return the answer to `call`, as JSON."""
        try:
            return json.dumps({"id": call.id, "response": self._dispatch(call)})
        except MaproomError as error:
            return _format_error(call, error.code, str(error))
        except (ValidationError, ParseError) as error:
            return _format_error(call, grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except Exception:
            if not self._is_closed:  # otherwise the channel was closed under the call
                _logger.exception("The board's call of %.80s failed", call.method)
            return _format_error(call, grpc.StatusCode.INTERNAL, "the console's server failed")

    def _dispatch(self, call: _Call) -> dict[str, Any]:
        if call.method == "GetStatus":
            return message_to_dict(self._client.status(_MAX_STATUS_AGE_S))
        if call.method in _PAGE_METHODS:
            return _PAGE_METHODS[call.method](self._exercise, **call.request)
        return self._call_rpc(call.method, call.request)

    def _call_rpc(self, method_name: str, fields: dict[str, Any]) -> dict[str, Any]:
        """Call a unary RPC, named as `Service/Method`, on the page's exercise."""
        full_name = f"maproom.v1.{method_name}"
        try:
            method = descriptor_pool.Default().FindMethodByName(full_name.replace("/", "."))
        except KeyError:
            method = None
        is_unary = method and not (method.client_streaming or method.server_streaming)
        if not (method and is_unary and "exercise" in method.input_type.fields_by_name):
            message = f"method={method_name[:80]!r} is not a unary call on an exercise"
            raise MaproomError(message, grpc.StatusCode.UNIMPLEMENTED)
        scope = {"exercise": self._exercise.id}
        if "side" in method.input_type.fields_by_name:
            scope["side"] = self._exercise.side
        request = ParseDict(fields | scope, GetMessageClass(method.input_type)())
        stub_method = self._connection.channel.unary_unary(
            f"/{full_name}",
            request_serializer=type(request).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        return message_to_dict(self._connection.call(stub_method, request))


def _format_error(call: _Call, code: grpc.StatusCode, message: str) -> str:
    return json.dumps({"id": call.id, "error": {"code": code.name, "message": message}})


async def serve_board_socket(gateway: str, socket: WebSocket) -> None:
    """Relay one page's calls to `gateway`, until it disconnects or sends a malformed message."""
    if not is_host_allowed(socket.headers.get("host")):
        return await socket.close(status.WS_1008_POLICY_VIOLATION)
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            text = await asyncio.wait_for(socket.receive_text(), _CREDENTIALS_TIMEOUT_S)
            await _relay_calls(socket, _Relay(gateway, _Credentials.model_validate_json(text)))
        except (TimeoutError, ValidationError, MaproomError):
            reason = "expected {token, exercise, side}, and then {id, method, request}"
            await socket.close(status.WS_1008_POLICY_VIOLATION, reason)
    return None


async def _relay_calls(socket: WebSocket, relay: _Relay) -> None:
    # A thread for each pending call, since a long poll must not delay an edit.
    executor = ThreadPoolExecutor(MAX_PENDING_CALLS, "board")
    tasks: set[asyncio.Task[None]] = set()

    async def answer_call(call: _Call) -> None:
        text = await asyncio.wrap_future(executor.submit(relay.execute_call, call))
        with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone
            await socket.send_text(text)

    try:
        async for text in socket.iter_text():
            call = _Call.model_validate_json(text)
            if len(tasks) >= MAX_PENDING_CALLS:
                message = f"the page already has {MAX_PENDING_CALLS} calls in progress"
                code = grpc.StatusCode.RESOURCE_EXHAUSTED
                await socket.send_text(_format_error(call, code, message))
                continue
            tasks.add(task := asyncio.create_task(answer_call(call)))
            task.add_done_callback(tasks.discard)
    finally:
        for task in tasks:
            task.cancel()
        relay.close()
        executor.shutdown(wait=False)
