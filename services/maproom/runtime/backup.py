"""StoreService: exports, imports and removes a service's data, for backups and archives."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import contextmanager

from google.protobuf.message import DecodeError

from maproom.common.chunking import MAX_ITEM_BYTES, batch_parts, compute_parts_sha256
from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    UnavailableError,
)
from maproom.runtime.rpc import Context, get_caller_name
from maproom.runtime.storage.open_databases import OPEN_DATABASES, is_corruption
from maproom.v1 import store_pb2 as api
from maproom.v1 import store_pb2_grpc as rpc

SINGLETON_KEY = "all"  # the key of a kind that has one item


class BackupHandler(ABC):
    """Backs up and restores the items of one kind.

    The synchronous methods run in a worker thread, so that no turn waits for them.
    """

    def list_items(self) -> Iterable[api.Item]:
        """Return the stored items. By default the kind is a single item."""
        return [api.Item(key=SINGLETON_KEY)]

    @abstractmethod
    def export_item(self, key: str) -> list[api.Part]:
        """Return all the parts of the item `key`."""

    def find_damage(self, parts: list[api.Part]) -> str:
        """Describe what is wrong with an exported item, or return ""."""
        return ""

    async def import_item(
        self, request: api.ImportItemRequest, user: str
    ) -> api.ImportItemResponse:
        """Store an item, all of whose parts are in `request`. Override this or `restore_item`."""
        return api.ImportItemResponse(changed=await self.restore_item(list(request.parts), user))

    async def restore_item(self, parts: list[api.Part], user: str) -> bool:
        """Store an item, and return whether anything changed."""
        raise NotImplementedError

    async def recover_items(self) -> list[str]:
        """Rebuild what can be derived again after a repair, and return a note on each item."""
        return []

    async def remove_item(self, key: str, exported: list[api.Part]) -> None:
        """Delete the item `key`, if it still equals `exported`."""
        raise InvalidArgumentError(
            "only exercises, drills, models and the audit trail can be archived"
        )


class StoreServicer(rpc.StoreServiceServicer):
    """Serves StoreService from one `BackupHandler` per kind of item."""

    def __init__(self, handlers: Mapping[str, BackupHandler]) -> None:
        self._handlers = handlers
        self._repair_lock = asyncio.Lock()

    async def ListItems(
        self, request: api.ListItemsRequest, context: Context
    ) -> api.ListItemsResponse:
        handler = self._get_handler(request.kind)
        with _translate_corruption(request.kind, "list"):
            response = api.ListItemsResponse(items=await asyncio.to_thread(handler.list_items))
        for item in response.items:
            item.kind = request.kind
        return response

    async def ExportItem(
        self, request: api.ExportItemRequest, context: Context
    ) -> AsyncIterator[api.ExportItemResponse]:
        handler = self._get_handler(request.kind)
        with _translate_corruption(request.kind, request.key):
            parts = await asyncio.to_thread(handler.export_item, request.key)
            damage = await asyncio.to_thread(handler.find_damage, parts)
        for index, batch in enumerate(batch_parts(parts)):
            yield api.ExportItemResponse(parts=batch, damage="" if index else damage)

    async def ImportItem(
        self, requests: AsyncIterator[api.ImportItemRequest], context: Context
    ) -> api.ImportItemResponse:
        return await self.import_item_as(get_caller_name(context), requests)

    async def import_item_as(
        self, user: str, requests: AsyncIterator[api.ImportItemRequest]
    ) -> api.ImportItemResponse:
        """Join a request stream into one item, and import it on behalf of `user`."""
        item = None
        size_bytes = 0
        async for request in requests:
            size_bytes += request.ByteSize()
            if size_bytes > MAX_ITEM_BYTES:
                raise InvalidArgumentError(
                    f"the item is over the limit of {MAX_ITEM_BYTES // 2**20:,} MB"
                )
            if item is None:
                item = request
                handler = self._get_handler(request.kind)
            else:
                item.parts.extend(request.parts)
        if item is None or not item.parts:
            return api.ImportItemResponse()
        return await handler.import_item(item, user)

    async def RemoveItem(
        self, request: api.RemoveItemRequest, context: Context
    ) -> api.RemoveItemResponse:
        handler = self._get_handler(request.kind)
        parts = await asyncio.to_thread(handler.export_item, request.key)
        if await asyncio.to_thread(compute_parts_sha256, parts) != request.sha256:
            raise FailedPreconditionError(
                f"{request.key[:80]} has changed since it was copied, so it stays"
            )
        await handler.remove_item(request.key, parts)
        return api.RemoveItemResponse()

    async def RepairDatabases(
        self, request: api.RepairDatabasesRequest, context: Context
    ) -> api.RepairDatabasesResponse:
        response = api.RepairDatabasesResponse()
        async with self._repair_lock:
            for database in OPEN_DATABASES.values():
                response.notes.extend(
                    f"{copy.name} is a damaged database that was repaired earlier, perhaps with "
                    "loss of rows. Delete it from the data directory when it is no longer needed."
                    for copy in database.list_damaged_copies()
                )
                try:
                    if report := await asyncio.to_thread(database.repair):
                        response.notes.append(report)
                except FailedPreconditionError as error:  # what is readable can still be backed up
                    response.notes.append(str(error))
            if response.notes:
                for handler in self._handlers.values():
                    response.notes.extend(await handler.recover_items())
        return response

    def _get_handler(self, kind: str) -> BackupHandler:
        if kind not in self._handlers:
            raise NotFoundError(f"there are no items of the kind {kind[:80]!r}")
        return self._handlers[kind]


@contextmanager
def _translate_corruption(kind: str, key: str) -> Iterator[None]:
    """Raise corruption as `FailedPreconditionError`, so that the client does not retry."""
    try:
        yield
    except (UnavailableError, DecodeError) as error:
        if isinstance(error, UnavailableError) and not is_corruption(error.__cause__):
            raise
        raise FailedPreconditionError(
            f"{kind} ({key[:80]}): damaged, and not copied: {error}"
        ) from None


def require_part_type(parts: Iterable[api.Part], name: str) -> Iterator[api.Part]:
    """Yield `parts`, and raise `InvalidArgumentError` at one whose body is not a `name`."""
    for part in parts:
        if part.WhichOneof("body") != name:
            raise InvalidArgumentError(f"the item is damaged: a {name} was expected")
        yield part
