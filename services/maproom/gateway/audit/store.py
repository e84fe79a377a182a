"""The table of audit events. An event's id begins with its time, so ids order and page them."""

import math
import re
import secrets
from collections.abc import Sequence

import sqlalchemy as sql

from maproom.common.errors import InvalidArgumentError
from maproom.common.names import get_name_key
from maproom.runtime.storage.database import Database
from maproom.v1.audit_pb2 import AuditEvent, ListAuditEventsRequest

DAY_S = 86_400
_TIME_DIGITS = 16
_MAX_TIME_S = 4e9
_IDS_PER_STATEMENT = 5_000  # the databases limit a statement's parameters


class AuditStore:
    """Each method is one transaction, and may run in any thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        (self._table,) = database.reflect_tables("audit_events")
        # Building a statement costs more than running it.
        is_listed = self._table.c.id.in_(sql.bindparam("ids", expanding=True))
        self._delete_listed = self._table.delete().where(is_listed)
        self._select_listed = sql.select(self._table.c.id).where(is_listed)
        self._insert = self._table.insert()
        self._upsert = database.build_upsert(self._table)

    def save_events(self, events: Sequence[AuditEvent]) -> None:
        """Insert `events`, or replace those that are stored."""
        with self._database.begin_write() as connection:
            connection.execute(self._upsert, list(map(_build_row, events)))

    def add_missing_events(self, events: Sequence[AuditEvent]) -> bool:
        """Insert the events that are not stored, and return whether there were any."""
        missing = {event.id: event for event in events}
        with self._database.begin_write() as connection:
            for ids in _split_ids(events):
                for stored_id in connection.scalars(self._select_listed, {"ids": ids}):
                    missing.pop(stored_id, None)
            if missing:
                connection.execute(self._insert, list(map(_build_row, missing.values())))
        return bool(missing)

    def delete_events(self, events: Sequence[AuditEvent]) -> None:
        with self._database.begin_write() as connection:
            for ids in _split_ids(events):
                connection.execute(self._delete_listed, {"ids": ids})

    def list_events(self, request: ListAuditEventsRequest, limit: int | None) -> list[AuditEvent]:
        """Return the events that match the filters of `request`, the latest first."""
        columns = self._table.c
        equal_values = {
            "user_name": _build_search_text(request.user),
            "method": _build_search_text(request.method),
            "exercise": _build_search_text(request.exercise),
            "outcome": request.outcome,
        }
        conditions = [columns[name] == value for name, value in equal_values.items() if value]
        if request.text:
            text = _build_search_text(request.text)
            conditions.append(columns.details.contains(text, autoescape=True))
        if request.since_s:
            conditions.append(columns.id >= _encode_time(request.since_s))
        if request.until_s:
            conditions.append(columns.id < _encode_time(request.until_s))
        if request.page_token:
            if not is_event_id(request.page_token):
                raise InvalidArgumentError("page_token: give the previous page's next_page_token")
            conditions.append(columns.id < request.page_token)
        query = sql.select(columns.event).where(*conditions).order_by(columns.id.desc())
        with self._database.begin_read() as connection:
            return list(map(AuditEvent.FromString, connection.scalars(query.limit(limit))))

    def list_day_starts_s(self) -> list[int]:
        """Return the start of each UTC day that has events, by one index lookup per day."""
        column = self._table.c.id
        starts_s = []
        next_day_s = 0
        with self._database.begin_read() as connection:
            while first_id := connection.scalar(
                sql.select(sql.func.min(column)).where(column >= _encode_time(next_day_s))
            ):
                start_s = int(first_id[:_TIME_DIGITS], 16) // (DAY_S * 10**6) * DAY_S
                starts_s.append(start_s)
                next_day_s = start_s + DAY_S
        return starts_s


def create_event_id(at_s: float) -> str:
    """The random part keeps the events of two systems apart, when one's backup is restored."""
    return _encode_time(at_s) + secrets.token_hex(4)


def is_event_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{24}", text)) and text < _encode_time(_MAX_TIME_S - DAY_S)


def _encode_time(time_s: float) -> str:
    if math.isnan(time_s):
        raise InvalidArgumentError("since_s, until_s: NaN is not a time")
    return f"{int(min(max(time_s, 0), _MAX_TIME_S) * 10**6):0{_TIME_DIGITS}x}"


def _split_ids(events: Sequence[AuditEvent]) -> list[list[str]]:
    starts = range(0, len(events), _IDS_PER_STATEMENT)
    return [[event.id for event in events[start : start + _IDS_PER_STATEMENT]] for start in starts]


def _build_search_text(text: str) -> str:
    return get_name_key(text).replace("\0", " ")


def _build_row(event: AuditEvent) -> dict[str, object]:
    return {
        "id": event.id,
        "user_name": _build_search_text(event.user),
        "method": _build_search_text(event.method),
        "exercise": _build_search_text(event.exercise),
        "details": _build_search_text(event.details),
        "outcome": event.outcome,
        "event": event.SerializeToString(),
    }
