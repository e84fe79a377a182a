"""Routes each StoreService call to the service that owns that kind of item.

The rules that need the data of two services are enforced here.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar

import grpc

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.gateway.audit.backup import AuditBackupHandler
from maproom.gateway.audit.store import AuditStore
from maproom.gateway.auth import current_user
from maproom.gateway.backup import UserBackupHandler
from maproom.gateway.proxy import build_forwarding_options
from maproom.gateway.users import UserRepository
from maproom.runtime.backup import StoreServicer
from maproom.runtime.rpc import Context, translate_rpc_errors
from maproom.v1 import store_pb2 as api
from maproom.v1.store_pb2_grpc import StoreServiceServicer, StoreServiceStub

ResponseT = TypeVar("ResponseT")
_OWNER_BY_KIND = {
    "scenarios": "decision",
    "exercises": "decision",
    "drills": "decision",
    "models": "inference",
    "swaps": "inference",
    "jobs": "trainer",
}


class _LocalStore(StoreServicer):
    """The gateway's own items. Its caller is known from the token, not from the metadata."""

    async def ImportItem(
        self, requests: AsyncIterator[api.ImportItemRequest], context: Context
    ) -> api.ImportItemResponse:
        return await self.import_item_as(current_user.get().name, requests)


class _RemoteStore(StoreServiceServicer):
    """Forwards each call to another service, on behalf of the current user."""

    def __init__(self, owner: str, channel: grpc.aio.Channel) -> None:
        self._owner = owner
        self._stub = StoreServiceStub(channel)

    async def ListItems(
        self, request: api.ListItemsRequest, context: Context
    ) -> api.ListItemsResponse:
        return await self._forward_call(self._stub.ListItems, request, context)

    async def ExportItem(
        self, request: api.ExportItemRequest, context: Context
    ) -> AsyncIterator[api.ExportItemResponse]:
        options = build_forwarding_options(context)
        async with translate_rpc_errors(self._owner, is_proxy=True):
            async for response in self._stub.ExportItem(request, **options):
                yield response

    async def ImportItem(
        self, requests: AsyncIterator[api.ImportItemRequest], context: Context
    ) -> api.ImportItemResponse:
        return await self._forward_call(self._stub.ImportItem, requests, context)

    async def RemoveItem(
        self, request: api.RemoveItemRequest, context: Context
    ) -> api.RemoveItemResponse:
        return await self._forward_call(self._stub.RemoveItem, request, context)

    async def RepairDatabases(
        self, request: api.RepairDatabasesRequest, context: Context
    ) -> api.RepairDatabasesResponse:
        return await self._forward_call(self._stub.RepairDatabases, request, context)

    async def _forward_call(
        self, method: Callable[..., Awaitable[ResponseT]], request: Any, context: Context
    ) -> ResponseT:
        async with translate_rpc_errors(self._owner, is_proxy=True):
            return await method(request, **build_forwarding_options(context))


class StoreRouter(StoreServiceServicer):
    def __init__(
        self, users: UserRepository, audit: AuditStore, channels: Mapping[str, grpc.aio.Channel]
    ) -> None:
        handlers = {"users": UserBackupHandler(users), "audit": AuditBackupHandler(audit)}
        self._stores: dict[str, _LocalStore | _RemoteStore] = {"gateway": _LocalStore(handlers)}
        for owner in dict.fromkeys(_OWNER_BY_KIND.values()):
            self._stores[owner] = _RemoteStore(owner, channels[owner])

    async def ListItems(
        self, request: api.ListItemsRequest, context: Context
    ) -> api.ListItemsResponse:
        items = await self._list_items(request.kind, context)
        if request.kind == "models":
            _mark_opponents(items, await self._list_unfinished_exercises(context))
        return api.ListItemsResponse(items=items)

    async def ExportItem(
        self, request: api.ExportItemRequest, context: Context
    ) -> AsyncIterator[api.ExportItemResponse]:
        async for response in self._get_store(request.kind).ExportItem(request, context):
            yield response

    async def ImportItem(
        self, requests: AsyncIterator[api.ImportItemRequest], context: Context
    ) -> api.ImportItemResponse:
        requests = aiter(requests)
        first = await anext(requests, None)
        if first is None:
            raise InvalidArgumentError("the item is empty")

        async def iter_requests() -> AsyncIterator[api.ImportItemRequest]:
            yield first
            async for request in requests:
                yield request

        if first.kind == "swaps":
            exercises = await self._list_unfinished_exercises(context)
            first.running_games[:] = sorted({exercise.game for exercise in exercises})
        response = await self._get_store(first.kind).ImportItem(iter_requests(), context)
        if first.kind == "exercises" and response.changed and first.parts:
            response.left.extend(await self._check_opponent(first.parts[0].exercise, context))
        return response

    async def RemoveItem(
        self, request: api.RemoveItemRequest, context: Context
    ) -> api.RemoveItemResponse:
        if request.kind == "models":
            for model in (await self.ListItems(api.ListItemsRequest(kind="models"), context)).items:
                if model.key == request.key and model.in_use:
                    raise FailedPreconditionError(f"{model.key} stays: {model.in_use}")
        return await self._get_store(request.kind).RemoveItem(request, context)

    async def RepairDatabases(
        self, request: api.RepairDatabasesRequest, context: Context
    ) -> api.RepairDatabasesResponse:
        responses = await asyncio.gather(
            *(store.RepairDatabases(request, context) for store in self._stores.values())
        )
        return api.RepairDatabasesResponse(
            notes=[note for response in responses for note in response.notes]
        )

    def _get_store(self, kind: str) -> _LocalStore | _RemoteStore:
        """An unknown `kind` goes to the local store, which raises `NotFoundError`."""
        return self._stores[_OWNER_BY_KIND.get(kind, "gateway")]

    async def _list_items(self, kind: str, context: Context) -> list[api.Item]:
        response = await self._get_store(kind).ListItems(api.ListItemsRequest(kind=kind), context)
        return list(response.items)

    async def _list_unfinished_exercises(self, context: Context) -> list[api.Item]:
        return [item for item in await self._list_items("exercises", context) if item.in_use]

    async def _check_opponent(self, exercise: api.StoredExercise, context: Context) -> list[str]:
        """Return a message if an unfinished exercise lacks its opponent's model."""
        summary = exercise.summary
        if summary.result or not summary.opponent_sha256:
            return []
        models = await self._list_items("models", context)
        if any(model.sha256 == summary.opponent_sha256 for model in models):
            return []
        return [
            f"{summary.id} cannot continue until its opponent, {summary.opponent}, is restored too"
        ]


def _mark_opponents(models: list[api.Item], unfinished_exercises: list[api.Item]) -> None:
    """Mark as in use each otherwise unused model that an unfinished exercise needs."""
    for model in models:
        if model.in_use:
            continue
        model.opponent_in.extend(
            exercise.key for exercise in unfinished_exercises if model.sha256 in exercise.needs
        )
        if model.opponent_in:
            model.in_use = "it is the opponent in an exercise that has not ended"
