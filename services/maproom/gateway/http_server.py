"""Serves HTTP from the gateway's event loop, with the gateway's TLS keys and tokens."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from http import HTTPStatus
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from maproom.common.errors import InvalidArgumentError, PermissionDeniedError, UnauthenticatedError
from maproom.common.transport import create_listener
from maproom.gateway.auth import parse_bearer_token
from maproom.gateway.roles import require_role
from maproom.gateway.users import UserRepository
from maproom.runtime import keys
from maproom.runtime.settings import Settings


class _EmbeddedServer(uvicorn.Server):
    def capture_signals(self) -> Any:
        return nullcontext()  # SIGTERM belongs to the service


def start_http_server(settings: Settings, port: int, routes: Sequence[Route]) -> asyncio.Task[None]:
    """Listen on `port`, and return the task that serves it, which the caller must keep."""
    try:
        listener = create_listener(settings.host, port)
    except OSError as error:
        raise InvalidArgumentError(f"cannot serve HTTP on port {port}: {error.strerror}") from None
    config = uvicorn.Config(
        Starlette(routes=routes, exception_handlers={HTTPException: _render_error}),
        ssl_certfile=settings.keys and settings.keys / keys.GATEWAY_CERTIFICATE,
        ssl_keyfile=settings.keys and settings.keys / keys.GATEWAY_KEY,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        log_config=None,
        log_level="error",  # a line for each request, or each malformed one, would flood the log
    )
    return asyncio.create_task(_EmbeddedServer(config).serve([listener]))


def authorize_request(request: Request, users: UserRepository, method: str) -> str:
    """Return the request's token, or raise HTTPException unless its user may call `method`."""
    token = parse_bearer_token(request.headers.get("authorization", ""))
    try:
        require_role(users.authenticate(token), method)
    except UnauthenticatedError as error:
        headers = {"WWW-Authenticate": "Bearer"}
        raise HTTPException(HTTPStatus.UNAUTHORIZED, str(error), headers) from None
    except PermissionDeniedError as error:
        raise HTTPException(HTTPStatus.FORBIDDEN, str(error)) from None
    return token


async def _render_error(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
