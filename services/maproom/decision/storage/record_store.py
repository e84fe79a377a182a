"""Stores each exercise's record: a list of entries in which each hash covers all before it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sql

from maproom.common.errors import FailedPreconditionError, NotFoundError
from maproom.common.names import get_name_key
from maproom.runtime.storage.database import Database
from maproom.v1 import decision_pb2 as api
from maproom.v1.course_pb2 import ClassSummary
from maproom.v1.record_pb2 import Entry, Verdict

Links = list[tuple[bytes, str]]  # each entry's bytes and stored hash


@dataclass(frozen=True)
class Head:
    """The end of a hash chain. It is stored separately, so that truncation is detected."""

    length: int
    hash: str

    @classmethod
    def create_initial(cls, exercise_id: str) -> "Head":
        """Return the head of an exercise without entries."""
        return cls(0, exercise_id)

    def compute_next(self, body: bytes) -> "Head":
        """Return the head after one more serialized entry."""
        return Head(self.length + 1, hashlib.sha256(self.hash.encode() + body).hexdigest())


@dataclass(frozen=True)
class Chain:
    """An exercise's record as it is stored."""

    summary: api.Exercise
    links: Links
    head: Head

    def iter_entries(self) -> Iterator[Entry]:
        return (Entry.FromString(body) for body, _ in self.links)

    def find_damage(self) -> str:
        """Describe the first hash or length that does not match, or return ""."""
        head = Head.create_initial(self.summary.id)
        for body, stored_hash in self.links:
            head = head.compute_next(body)
            if head.hash != stored_hash:
                return f"entry {head.length} does not match its hash"
        if head != self.head:
            return f"the record has {head.length} entries, and its head says {self.head.length}"
        return ""


@dataclass(frozen=True)
class StoredMember:
    """An exercise of a class. `head_hash` changes with every entry of its record."""

    summary: api.Exercise
    head_hash: str


class RecordStore:
    """The tables of records. Each method is one transaction, and may run in any thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._exercises, self._entries, self._verdict_keys = database.reflect_tables(
            "exercises", "entries", "verdict_keys"
        )
        entries = self._entries.c
        verdict_keys = self._verdict_keys.c
        exercise_id = sql.bindparam("exercise_id", type_=sql.String)
        # Every turn runs these, and building a statement costs more than running it.
        self._insert_entries = self._entries.insert()
        self._insert_verdict_keys = self._verdict_keys.insert()
        self._update_exercise = self._exercises.update().where(self._exercises.c.id == exercise_id)
        self._select_verdict = sql.select(entries.body).where(
            verdict_keys.exercise == exercise_id,
            verdict_keys.key_sha256 == sql.bindparam("key_hash"),
            entries.exercise == verdict_keys.exercise,
            entries.number == verdict_keys.number,
        )

    def create_records(self, records: Sequence[tuple[Sequence[Entry], api.Exercise]]) -> None:
        """Store new exercises, each with its first entries and its summary, all or none."""
        with self._database.begin_write() as connection:
            for entries, summary in records:
                self._append_entries(connection, Head.create_initial(summary.id), entries, summary)

    def append_entries(self, head: Head, entries: Sequence[Entry], summary: api.Exercise) -> Head:
        """Store `entries` after `head`, with the `summary` after them, and return the new head."""
        with self._database.begin_write() as connection:
            return self._append_entries(connection, head, entries, summary)

    def update_summary(self, summary: api.Exercise) -> None:
        parameters = {"summary": summary.SerializeToString(), "exercise_id": summary.id}
        with self._database.begin_write() as connection:
            connection.execute(self._update_exercise, parameters)

    def has_record(self, exercise_id: str) -> bool:
        return self._matches_any(self._exercises.c.id == exercise_id)

    def read_chain(self, exercise_id: str, offset: int = 0) -> Chain:
        """Return a record without its first `offset` entries. Only a whole chain can be checked."""
        columns = self._exercises.c
        query = sql.select(columns.length, columns.head, columns.summary).filter_by(id=exercise_id)
        with self._database.begin_read() as connection:
            row = connection.execute(query).first()
            if row is None:
                raise NotFoundError(f"there is no exercise {exercise_id[:80]!r}")
            links = self._select_links(connection, exercise_id, offset)
        return Chain(api.Exercise.FromString(row.summary), links, Head(row.length, row.head))

    def read_links(self, exercise_id: str) -> Links:
        """Return an exercise's entries, even if its head is lost."""
        with self._database.begin_read() as connection:
            return self._select_links(connection, exercise_id, offset=0)

    def find_verdict(self, summary: api.Exercise, verdict: Verdict) -> Verdict | None:
        """Return the stored verdict with the side and the idempotency key of `verdict`."""
        parameters = {"exercise_id": summary.id, "key_hash": _hash_verdict_key(summary, verdict)}
        with self._database.begin_read() as connection:
            body = connection.scalar(self._select_verdict, parameters)
        return None if body is None else Entry.FromString(body).verdict

    def list_summaries(
        self, limit: int | None = None, offset: int = 0, class_name: str = ""
    ) -> list[api.Exercise]:
        """Return summaries, newest first; with `class_name`, only those of that class."""
        conditions = [self._exercises.c.class_name == class_name.casefold()] if class_name else []
        return self._list_summaries(conditions, limit, offset)

    def list_latest_running(self, limit: int) -> list[api.Exercise]:
        return self._list_summaries([self._exercises.c.running], limit)

    def list_class_members(self) -> list[api.Exercise]:
        """Return the summaries of the exercises of every class."""
        return self._list_summaries([self._exercises.c.class_name.is_not(None)])

    def find_summaries(self, exercise_ids: Sequence[str]) -> dict[str, api.Exercise]:
        """Return by id the summaries of those of `exercise_ids` that are stored."""
        summaries = self._list_summaries([self._exercises.c.id.in_(exercise_ids)])
        return {summary.id: summary for summary in summaries}

    def list_stored_members(self, class_name: str) -> list[StoredMember]:
        columns = self._exercises.c
        query = sql.select(columns.summary, columns.head).filter_by(
            class_name=class_name.casefold()
        )
        with self._database.begin_read() as connection:
            rows = connection.execute(query).all()
        return [StoredMember(api.Exercise.FromString(row.summary), row.head) for row in rows]

    def get_class_members(self, class_name: str) -> list[StoredMember]:
        """Return a class's exercises by commander. Raise NotFoundError if it has none."""
        if not (members := self.list_stored_members(class_name)):
            raise NotFoundError(f"there is no class {class_name[:80]!r}")
        return sorted(members, key=lambda member: get_name_key(member.summary.commander))

    def list_classes(self, limit: int) -> list[ClassSummary]:
        """Return the classes that were last joined, the latest first."""
        columns = self._exercises.c
        groups = (
            sql.select(
                sql.func.min(columns.id).label("member_id"),
                sql.func.max(columns.started_at_s).label("joined_at_s"),
                sql.func.count().label("member_count"),
                sql.func.count().filter(columns.running).label("running_count"),
            )
            .where(columns.class_name.is_not(None))
            .group_by(columns.class_name)
            .subquery()
        )
        query = (
            sql.select(columns.summary, groups.c.member_count, groups.c.running_count)
            .join(groups, groups.c.member_id == columns.id)
            .order_by(groups.c.joined_at_s.desc())
        )
        with self._database.begin_read() as connection:
            rows = connection.execute(query.limit(limit)).all()
        members = [api.Exercise.FromString(row.summary) for row in rows]
        return [
            ClassSummary(
                name=member.class_name,
                scenario_name=member.scenario_name,
                member_count=row.member_count,
                running_count=row.running_count,
            )
            for member, row in zip(members, rows, strict=True)
        ]

    def list_headless_records(self) -> list[str]:
        """Return the ids of the exercises that have entries, but no row in `exercises`."""
        query = sql.select(self._entries.c.exercise).except_(sql.select(self._exercises.c.id))
        with self._database.begin_read() as connection:
            return list(connection.scalars(query))

    def is_class_running(self, class_name: str) -> bool:
        """Return whether any exercise of the class has not ended."""
        columns = self._exercises.c
        return self._matches_any(columns.class_name == class_name.casefold(), columns.running)

    def restore_chain(self, chain: Chain, verdicts: Sequence[Verdict]) -> None:
        """Overwrite the stored entries with those of `chain`, and keep any later ones.

        `verdicts` has an item per entry, which is empty unless the entry holds a verdict.
        """
        exercise_id = chain.summary.id
        length = chain.head.length
        length_query = sql.select(self._exercises.c.length).filter_by(id=exercise_id)
        with self._database.begin_write() as connection:
            stored_length = connection.scalar(length_query)
            if stored_length is None or stored_length <= length:
                is_new = stored_length is None
                self._write_head(connection, chain.summary, chain.head, is_new)
            for table in (self._verdict_keys, self._entries):
                connection.execute(
                    table.delete().where(table.c.exercise == exercise_id, table.c.number <= length)
                )
            self._insert_links(connection, chain.summary, chain.links, verdicts, offset=0)

    def delete_record(self, exercise_id: str, expected_head: Head) -> None:
        """Delete a record. Raise FailedPreconditionError unless it ends at `expected_head`."""
        head_query = sql.select(self._exercises.c.head).filter_by(id=exercise_id)
        with self._database.begin_write() as connection:
            if connection.scalar(head_query) != expected_head.hash:
                raise FailedPreconditionError(
                    f"{exercise_id} has changed since it was copied, so it stays"
                )
            for table in (self._verdict_keys, self._entries):
                connection.execute(table.delete().filter_by(exercise=exercise_id))
            connection.execute(self._exercises.delete().filter_by(id=exercise_id))

    def _matches_any(self, *conditions: sql.ColumnElement[bool]) -> bool:
        with self._database.begin_read() as connection:
            return bool(connection.scalar(sql.select(sql.exists().where(*conditions))))

    def _list_summaries(
        self,
        conditions: Sequence[sql.ColumnElement[bool]],
        limit: int | None = None,
        offset: int = 0,
    ) -> list[api.Exercise]:
        columns = self._exercises.c
        query = sql.select(columns.summary).where(*conditions).order_by(columns.started_at_s.desc())
        with self._database.begin_read() as connection:
            summaries = connection.scalars(query.limit(limit).offset(offset))
            return [api.Exercise.FromString(summary) for summary in summaries]

    def _select_links(self, connection: sql.Connection, exercise_id: str, offset: int) -> Links:
        columns = self._entries.c
        # The cast keeps a body that was overwritten with text readable, and so reportable.
        query = (
            sql.select(sql.cast(columns.body, sql.LargeBinary), columns.hash)
            .where(columns.exercise == exercise_id, columns.number > offset)
            .order_by(columns.number)
        )
        return [(body, stored_hash) for body, stored_hash in connection.execute(query)]

    def _append_entries(
        self,
        connection: sql.Connection,
        head: Head,
        entries: Sequence[Entry],
        summary: api.Exercise,
    ) -> Head:
        links = []
        new_head = head
        for entry in entries:
            body = entry.SerializeToString()
            new_head = new_head.compute_next(body)
            links.append((body, new_head.hash))
        self._write_head(connection, summary, new_head, is_new=head.length == 0)
        verdicts = [entry.verdict for entry in entries]
        self._insert_links(connection, summary, links, verdicts, offset=head.length)
        return new_head

    def _write_head(
        self, connection: sql.Connection, summary: api.Exercise, head: Head, is_new: bool
    ) -> None:
        row: dict[str, object] = {
            "summary": summary.SerializeToString(),
            "running": not summary.result,
            "length": head.length,
            "head": head.hash,
        }
        if is_new:
            row["id"] = summary.id
            row["started_at_s"] = summary.started_at_s
            row["class_name"] = summary.class_name.casefold() or None
            connection.execute(self._exercises.insert(), row)
        else:
            connection.execute(self._update_exercise, row | {"exercise_id": summary.id})

    def _insert_links(
        self,
        connection: sql.Connection,
        summary: api.Exercise,
        links: Links,
        verdicts: Sequence[Verdict],
        offset: int,
    ) -> None:
        entry_rows = [
            {"exercise": summary.id, "number": number, "body": body, "hash": stored_hash}
            for number, (body, stored_hash) in enumerate(links, offset + 1)
        ]
        key_rows = [
            {
                "exercise": summary.id,
                "key_sha256": _hash_verdict_key(summary, verdict),
                "number": number,
            }
            for number, verdict in enumerate(verdicts, offset + 1)
            if verdict.idempotency_key
        ]
        connection.execute(self._insert_entries, entry_rows)
        if key_rows:
            connection.execute(self._insert_verdict_keys, key_rows)


def _hash_verdict_key(summary: api.Exercise, verdict: Verdict) -> str:
    """An idempotency key may hold any character, and PostgreSQL's text may not."""
    key = verdict.idempotency_key
    if verdict.command.side != summary.side:  # two commanders may choose the same key
        key = f"{verdict.command.side}\0{key}"
    return hashlib.sha256(key.encode()).hexdigest()
