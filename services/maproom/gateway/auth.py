"""Authenticates, authorizes and audits every call except those in `_PUBLIC_METHODS`."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor

from maproom.common.errors import ResourceExhaustedError, ServiceError
from maproom.gateway.audit.policy import find_audited_method
from maproom.gateway.audit.trail import AuditTrail
from maproom.gateway.roles import require_role
from maproom.gateway.users import UserRepository, build_revoked_error
from maproom.runtime.rpc import Context, RejectingHandler, RpcBehavior, wrap_handler
from maproom.v1.gateway_pb2 import User

MAX_OPEN_CALLS = 512  # per user
_PUBLIC_METHODS = (
    "/grpc.health.v1.Health/",
    "/inference.GRPCInferenceService/ServerLive",
    "/maproom.v1.GatewayService/RedeemSignInCode",
)
current_user: ContextVar[User] = ContextVar("current_user")


class AuthInterceptor(grpc.aio.ServerInterceptor):
    """Checks each call's token and role, and cancels a user's open calls at revocation."""

    def __init__(self, users: UserRepository, audit_trail: AuditTrail) -> None:
        self._users = users
        self._audit_trail = audit_trail
        users.revocation_listeners.append(self.cancel_user_calls)
        self._open_calls: defaultdict[str, set[asyncio.Timeout]] = defaultdict(set)
        self._get_tracked_handler = cache(
            lambda handler, method: wrap_handler(handler, partial(self._track_behavior, method))
        )
        self._get_rejecting_handler: Callable[..., RejectingHandler] = lru_cache(256)(
            self._create_rejecting_handler
        )

    def cancel_user_calls(self, name: str) -> None:
        """End the open calls of the user `name` with UNAUTHENTICATED."""
        for call in self._open_calls[name]:
            if not call.expired():
                call.reschedule(0)

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        if details.method.startswith(_PUBLIC_METHODS):
            return await continuation(details)
        audited_method = find_audited_method(details.method)
        try:
            user = self._authenticate(details.invocation_metadata)
            if (handler := await continuation(details)) is None:
                return None
            require_role(user, details.method.rpartition("/")[2])
        except ServiceError as error:
            return self._get_rejecting_handler(type(error), str(error), audited_method)
        return self._get_tracked_handler(handler, audited_method)

    def _authenticate(self, metadata: Iterable[Any]) -> User:
        user = self._users.authenticate(get_token(metadata))
        if len(self._open_calls[user.name]) >= MAX_OPEN_CALLS:
            raise ResourceExhaustedError(
                f"{user.name} has reached the limit of {MAX_OPEN_CALLS} open calls"
            )
        return user

    def _create_rejecting_handler(
        self, error_type: type[ServiceError], message: str, audited_method: MethodDescriptor | None
    ) -> RejectingHandler:
        async def reject_call(requests: Any, context: Context) -> None:
            user = self._users.find_token_user(get_token(context.invocation_metadata()))
            if user and audited_method:
                await self._audit_trail.add_rejection(user, audited_method, requests, message)
            raise error_type(message)

        return RejectingHandler(reject_call)

    def _track_behavior(
        self, audited_method: MethodDescriptor | None, behavior: RpcBehavior
    ) -> RpcBehavior:
        async def handle_call(request: Any, context: Context) -> Any:
            # Check again: the token may have been revoked while the request was arriving.
            current_user.set(user := self._authenticate(context.invocation_metadata() or ()))
            open_calls = self._open_calls[user.name]
            try:
                async with asyncio.timeout(None) as call:
                    open_calls.add(call)
                    if audited_method is None:
                        return await behavior(request, context)
                    return await self._audit_trail.run_call(
                        user, audited_method, behavior, request, context
                    )
            except TimeoutError:
                raise build_revoked_error(user.name) from None
            finally:
                open_calls.discard(call)

        return handle_call


def get_token(metadata: Iterable[Any] | None) -> str:
    """Return the bearer token in a call's `metadata`, or "" if there is none."""
    values = (value for key, value in metadata or () if key == "authorization")
    return parse_bearer_token(next(values, ""))


def parse_bearer_token(authorization: str) -> str:
    """Return the token in an Authorization header, or "" for any other scheme."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
