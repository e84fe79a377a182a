"""gRPC between services: channels, the caller's identity, and errors as status codes."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import grpc
import structlog

from maproom.common import errors
from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    ServiceError,
    UnavailableError,
)
from maproom.common.transport import CHANNEL_OPTIONS, SERVICE_ERROR_KEY
from maproom.runtime import keys, metrics
from maproom.runtime.settings import Settings
from maproom.v1.gateway_pb2 import ROLE_ADMIN, User

OWNER_NAME = "owner"
USER_METADATA_KEY = "maproom-user-bin"
Context = grpc.aio.ServicerContext[Any, Any]
RpcBehavior = Callable[[Any, Context], Awaitable[Any]]

_STATUS_BY_ERROR = {
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.FailedPreconditionError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.ResourceExhaustedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.PermissionDeniedError: grpc.StatusCode.PERMISSION_DENIED,
    errors.UnauthenticatedError: grpc.StatusCode.UNAUTHENTICATED,
    errors.AbortedError: grpc.StatusCode.ABORTED,
    errors.InvalidArgumentError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.DeadlineExceededError: grpc.StatusCode.DEADLINE_EXCEEDED,
    errors.InternalError: grpc.StatusCode.INTERNAL,
    errors.UnimplementedError: grpc.StatusCode.UNIMPLEMENTED,
}
_FORWARDED_STATUSES = (
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.UNIMPLEMENTED,
)
# The details of the status INTERNAL, where `grpc.aio` has written to a stream whose peer is gone.
_FAILED_WRITE_DETAILS = "Internal error from Core"
_ERROR_BY_STATUS = {code: error_type for error_type, code in _STATUS_BY_ERROR.items()}
# gRPC drops a status whose text is much over 8 KB once it is percent-encoded.
_MAX_DETAIL_BYTES = 2_000
_log = structlog.get_logger()


def create_channel(settings: Settings, instance: str) -> grpc.aio.Channel:
    """Return a channel to `instance`: over its Unix socket, or over TCP with mutual TLS."""
    if settings.sockets:
        return grpc.aio.insecure_channel(settings.get_address(instance), CHANNEL_OPTIONS)
    options = [*CHANNEL_OPTIONS, ("grpc.ssl_target_name_override", keys.INTERNAL_SERVER_NAME)]
    return grpc.aio.secure_channel(
        settings.get_address(instance), keys.load_internal_channel_credentials(settings), options
    )


def get_cardinality(request_streaming: bool, response_streaming: bool) -> str:
    """Return gRPC's name for a kind of method, such as "unary_stream"."""
    request_kind = "stream" if request_streaming else "unary"
    response_kind = "stream" if response_streaming else "unary"
    return f"{request_kind}_{response_kind}"


def get_caller(context: Context) -> User:
    """Return the user that the gateway authenticated. Only the owner can bypass the gateway."""
    for key, value in context.invocation_metadata() or ():
        if key == USER_METADATA_KEY and isinstance(value, bytes):
            return User.FromString(value)
    return User(name=OWNER_NAME, role=ROLE_ADMIN)


def is_forwarded(context: Context) -> bool:
    """Return whether the call came through the gateway, and not from another service."""
    return any(key == USER_METADATA_KEY for key, _ in context.invocation_metadata() or ())


def get_caller_name(context: Context) -> str:
    return get_caller(context).name


@asynccontextmanager
async def translate_rpc_errors(service: str, *, is_proxy: bool = False) -> AsyncIterator[None]:
    """Raise a failed call to `service` as the matching `ServiceError`.

    To a service, a call of its own that times out is an outage. A proxy passes the status on.
    """
    try:
        yield
    except grpc.aio.AioRpcError as error:
        if any(key == SERVICE_ERROR_KEY for key, _ in error.trailing_metadata() or ()):
            raise _ERROR_BY_STATUS[error.code()](error.details()) from None
        if error.code() == grpc.StatusCode.UNKNOWN:
            raise FailedPreconditionError(
                f"the {service} service failed; its log says why"
            ) from None
        if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
            raise InvalidArgumentError(error.details()) from None
        is_outage = error.details() == _FAILED_WRITE_DETAILS
        if is_proxy and error.code() in _FORWARDED_STATUSES and not is_outage:
            message = f"the call to the {service} service failed: {error.details()}"
            raise _ERROR_BY_STATUS[error.code()](message) from None
        raise UnavailableError(f"the {service} service is not answering") from None


def wrap_handler(handler: Any, decorate: Callable[[RpcBehavior], RpcBehavior]) -> Any:
    """Return a copy of a method handler whose behavior is wrapped by `decorate`.

    `decorate` always receives a coroutine function, also for a method that yields its responses.
    """
    cardinality = get_cardinality(handler.request_streaming, handler.response_streaming)
    behavior = getattr(handler, cardinality)

    async def handle_call(request: Any, context: Context) -> Any:
        result = behavior(request, context)
        if not hasattr(result, "__anext__"):
            return await result
        try:
            async for response in result:
                await context.write(response)
        finally:
            await result.aclose()

    return handler._replace(**{cardinality: decorate(handle_call)})


class RejectingHandler(NamedTuple):
    """A handler that rejects a call. It is a stream, so that it runs before any request is read."""

    stream_stream: RpcBehavior
    request_streaming: bool = True
    response_streaming: bool = True
    request_deserializer: None = None
    response_serializer: None = None


class ErrorStatusInterceptor(grpc.aio.ServerInterceptor):
    """Sends a `ServiceError` as its gRPC status, and records each call's metrics."""

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = await continuation(details)
        if handler is None:
            return None
        # An unauthenticated client can name any method, which must not become a metric label.
        method = "" if isinstance(handler, RejectingHandler) else details.method
        return _instrument_handler(handler, method)


@lru_cache(1_024)
def _instrument_handler(handler: Any, method: str) -> Any:
    latency_histogram = metrics.CALL_SECONDS.labels(method.rpartition("/")[2] or "turned away")

    def instrument_behavior(behavior: RpcBehavior) -> RpcBehavior:
        async def handle_call(request: Any, context: Context) -> Any:
            started_at_s = time.perf_counter()
            try:
                return await behavior(request, context)
            except ServiceError as error:
                code = _STATUS_BY_ERROR[type(error)]
                metrics.CALL_ERRORS.labels(code.name).inc()
                details = str(error).encode()[:_MAX_DETAIL_BYTES].decode(errors="ignore")
                await context.abort(code, details, ((SERVICE_ERROR_KEY, "1"),))
            except Exception:
                _log.exception("call failed", method=method)
                raise
            finally:
                latency_histogram.observe(time.perf_counter() - started_at_s)

        return handle_call

    return wrap_handler(handler, instrument_behavior)
