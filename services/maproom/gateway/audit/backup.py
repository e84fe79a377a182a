"""Exports, restores and archives the audit trail."""

import asyncio
import time
from datetime import UTC, datetime

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from maproom.gateway.audit.store import DAY_S, AuditStore, is_event_id
from maproom.runtime.backup import BackupHandler, require_part_type
from maproom.v1.audit_pb2 import ListAuditEventsRequest
from maproom.v1.store_pb2 import Item, Part

_KEY_FORMAT = "%Y-%m-%d"


class AuditBackupHandler(BackupHandler):
    """An item is the events of one UTC day, and its key is the date."""

    def __init__(self, store: AuditStore) -> None:
        self._store = store

    def list_items(self) -> list[Item]:
        """An item's age counts from the end of its day, so that no archive takes a newer event."""
        return [
            Item(
                key=f"{datetime.fromtimestamp(start_s, UTC):{_KEY_FORMAT}}", since_s=start_s + DAY_S
            )
            for start_s in self._store.list_day_starts_s()
        ]

    def export_item(self, key: str) -> list[Part]:
        start_s = _parse_day(key)
        request = ListAuditEventsRequest(since_s=start_s, until_s=start_s + DAY_S)
        return [Part(audit_event=event) for event in self._store.list_events(request, None)]

    async def restore_item(self, parts: list[Part], user: str) -> bool:
        events = [part.audit_event for part in require_part_type(parts, "audit_event")]
        if not all(is_event_id(event.id) for event in events):
            raise InvalidArgumentError("the item is damaged: an audit event has no valid id")
        return await asyncio.to_thread(self._store.add_missing_events, events)

    async def remove_item(self, key: str, exported: list[Part]) -> None:
        if _parse_day(key) + DAY_S > time.time():
            raise FailedPreconditionError(f"the audit trail of {key} stays: the day has not ended")
        await asyncio.to_thread(self._store.delete_events, [part.audit_event for part in exported])


def _parse_day(key: str) -> float:
    try:
        return datetime.strptime(key, _KEY_FORMAT).replace(tzinfo=UTC).timestamp()
    except ValueError:
        raise NotFoundError(f"there is no day {key[:80]!r}; write it as 2027-01-31") from None
