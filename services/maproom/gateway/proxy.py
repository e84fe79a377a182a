"""Forwards calls to the service that owns them, as unparsed bytes."""

from collections.abc import AsyncIterator
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from maproom.common.errors import InvalidArgumentError, ResourceExhaustedError
from maproom.gateway.assignments import add_assignment, require_assignment_capacity
from maproom.gateway.auth import current_user, get_token
from maproom.gateway.roles import ASSIGNING_METHODS, require_assigned_side
from maproom.gateway.users import UserRepository
from maproom.runtime.rpc import USER_METADATA_KEY, Context, get_cardinality, translate_rpc_errors
from maproom.v1.gateway_pb2 import ROLE_COMMANDER, User

MAX_CALL_TIMEOUT_S = 300.0
# These methods are CPU-bound in their service, so further concurrent calls would only queue.
_COMPUTE_METHODS = {"Advise", "Encode", "Assess", "Consult", "Infer", "ModelInfer"}
MAX_CONCURRENT_COMPUTE_CALLS = 64  # per method


def create_proxy_handler(
    owner: str,
    service: ServiceDescriptor,
    channel: grpc.aio.Channel,
    users: UserRepository,
) -> grpc.GenericRpcHandler:
    """Return a handler that forwards `service` over `channel`, to `owner`."""
    handlers = {
        method.name: _MethodProxy(owner, method, channel, users).create_handler()
        for method in service.methods
    }
    return grpc.method_handlers_generic_handler(service.full_name, handlers)


def build_forwarding_options(
    context: Context, exercise: str = "", side: str = ""
) -> dict[str, Any]:
    """Return a forwarded call's timeout and metadata. The client's own metadata is dropped.

    Of a commander's assignments, the service learns only `exercise` and `side`.
    """
    user = current_user.get()
    caller = User(name=user.name, role=user.role, quota=user.quota, exercise=exercise, side=side)
    timeout_s = min(context.time_remaining() or MAX_CALL_TIMEOUT_S, MAX_CALL_TIMEOUT_S)
    metadata = ((USER_METADATA_KEY, caller.SerializeToString()),)
    return {"timeout": timeout_s, "metadata": metadata}


class _MethodProxy:
    def __init__(
        self,
        owner: str,
        method: MethodDescriptor,
        channel: grpc.aio.Channel,
        users: UserRepository,
    ) -> None:
        self._users = users
        self._owner = owner
        self._method = method
        self._cardinality = get_cardinality(method.client_streaming, method.server_streaming)
        path = f"/{method.containing_service.full_name}/{method.name}"
        self._callable = getattr(channel, self._cardinality)(path)
        self._in_flight_count = 0

    def create_handler(self) -> Any:
        behavior = self._forward_stream if self._method.server_streaming else self._forward_unary
        return getattr(grpc, f"{self._cardinality}_rpc_method_handler")(behavior)

    async def _forward_unary(self, request: Any, context: Context) -> Any:
        name = self._method.name
        if self._in_flight_count >= MAX_CONCURRENT_COMPUTE_CALLS and name in _COMPUTE_METHODS:
            raise ResourceExhaustedError(
                f"{MAX_CONCURRENT_COMPUTE_CALLS} calls of {name} are waiting already"
            )
        is_assigning = name in ASSIGNING_METHODS and current_user.get().role == ROLE_COMMANDER
        if is_assigning:
            require_assignment_capacity(current_user.get())
        self._in_flight_count += 1
        try:
            async with translate_rpc_errors(self._owner, is_proxy=True):
                response = await self._start_call(request, context)
        finally:
            self._in_flight_count -= 1
        if is_assigning:
            self._assign_created_exercise(response, context)
        return response

    def _assign_created_exercise(self, response: bytes, context: Context) -> None:
        message: Any = GetMessageClass(self._method.output_type).FromString(response)
        # Read again, since the account may have changed during the call.
        name = self._users.authenticate(get_token(context.invocation_metadata())).name
        token_hash, user = self._users.copy_active_user(name)
        if message.exercise.id and add_assignment(user, message.exercise.id, message.exercise.side):
            self._users.save_user(token_hash, user)

    async def _forward_stream(self, request: Any, context: Context) -> AsyncIterator[bytes]:
        responses = self._start_call(request, context)
        try:
            async with translate_rpc_errors(self._owner, is_proxy=True):
                async for response in responses:
                    yield response
        finally:
            responses.cancel()

    def _start_call(self, request: Any, context: Context) -> Any:
        user = current_user.get()
        if user.role == ROLE_COMMANDER:
            exercise = _parse_exercise_id(self._method, request)
            side = require_assigned_side(user, exercise)
            options = build_forwarding_options(context, exercise, side)
        else:
            options = build_forwarding_options(context)
        if self._cardinality == "stream_stream":
            options["timeout"] = None  # a simulator may stay attached indefinitely
        return self._callable(request, **options)


def _parse_exercise_id(method: MethodDescriptor, request: bytes) -> str:
    try:
        return getattr(GetMessageClass(method.input_type).FromString(request), "exercise", "")
    except DecodeError:
        raise InvalidArgumentError(f"the request is not a {method.input_type.name}") from None
