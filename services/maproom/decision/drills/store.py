"""The tables of drills and attempts."""

import hashlib
from collections.abc import Sequence

import sqlalchemy as sql

from maproom.common.errors import NotFoundError
from maproom.common.idempotency import ID_LENGTH
from maproom.runtime.storage.database import Database
from maproom.v1.drill_pb2 import Drill, DrillAnswer, StoredAttempt, StoredDrill

ATTEMPT_ID_PREFIX = "drill-"


def build_attempt_id(drill_id: str, student: str) -> str:
    """Return the id of a student's only attempt at a drill."""
    name_hash = hashlib.sha256(student.casefold().encode()).hexdigest()
    return f"{ATTEMPT_ID_PREFIX}{drill_id}-{name_hash[:ID_LENGTH]}"


def get_drill_id(attempt_id: str) -> str:
    return attempt_id.removeprefix(ATTEMPT_ID_PREFIX).partition("-")[0]


class DrillStore:
    """Each method is one transaction. Only the event loop writes, so a check stays valid."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._drills, self._attempts = database.reflect_tables("drills", "drill_attempts")
        self._upsert_drill = database.build_upsert(self._drills)
        self._upsert_attempt = database.build_upsert(self._attempts)

    def find_drill(self, drill_id: str) -> StoredDrill | None:
        bodies = self._select_values(self._drills.c.body, self._drills.c.id == drill_id)
        return StoredDrill.FromString(bodies[0]) if bodies else None

    def get_drill(self, drill_id: str) -> StoredDrill:
        if (stored := self.find_drill(drill_id)) is None:
            raise NotFoundError(f"there is no drill {drill_id[:80]!r}")
        return stored

    def list_drills(self, class_name: str = "") -> list[StoredDrill]:
        """Return the drills, newest first; with `class_name`, only those of that class."""
        columns = self._drills.c
        condition = columns.class_name == class_name.casefold() if class_name else sql.true()
        drills = map(StoredDrill.FromString, self._select_values(columns.body, condition))
        return sorted(drills, key=lambda stored: -stored.drill.created_at_s)

    def save_drill(self, stored: StoredDrill, attempts: Sequence[StoredAttempt] = ()) -> None:
        """Insert or replace a drill and `attempts` of it."""
        row = {
            "id": stored.drill.id,
            "class_name": stored.drill.class_name.casefold(),
            "body": stored.SerializeToString(),
        }
        with self._database.begin_write() as connection:
            connection.execute(self._upsert_drill, row)
            for attempt in attempts:
                self._write_attempt(connection, attempt)

    def delete_drill(self, drill_id: str) -> None:
        with self._database.begin_write() as connection:
            connection.execute(self._attempts.delete().filter_by(drill=drill_id))
            connection.execute(self._drills.delete().filter_by(id=drill_id))

    def find_attempt(self, attempt_id: str) -> StoredAttempt | None:
        bodies = self._select_values(self._attempts.c.body, self._attempts.c.id == attempt_id)
        return StoredAttempt.FromString(bodies[0]) if bodies else None

    def list_attempts(self, drill_id: str) -> list[StoredAttempt]:
        bodies = self._select_values(self._attempts.c.body, self._attempts.c.drill == drill_id)
        return sorted(map(StoredAttempt.FromString, bodies), key=lambda attempt: attempt.id)

    def list_answers(self, drill_id: str) -> list[DrillAnswer]:
        """Return the submitted answers by student name, without reading the attempts' edits."""
        columns = self._attempts.c
        condition = (columns.drill == drill_id) & columns.answer.is_not(None)
        answers = map(DrillAnswer.FromString, self._select_values(columns.answer, condition))
        return sorted(answers, key=lambda answer: answer.student.casefold())

    def add_answer_totals(self, drills: Sequence[Drill]) -> None:
        """Set each drill's `answer_count` and `answered_at_s`."""
        columns = self._attempts.c
        totals = sql.func.count(columns.answer), sql.func.max(columns.answered_at_s)
        query = sql.select(columns.drill, *totals).group_by(columns.drill)
        with self._database.begin_read() as connection:
            totals_by_id = {drill_id: row for drill_id, *row in connection.execute(query)}
        for drill in drills:
            drill.answer_count, drill.answered_at_s = totals_by_id.get(drill.id, (0, 0))

    def save_attempt(self, attempt: StoredAttempt) -> None:
        with self._database.begin_write() as connection:
            self._write_attempt(connection, attempt)

    def _write_attempt(self, connection: sql.Connection, attempt: StoredAttempt) -> None:
        row = {
            "id": attempt.id,
            "drill": get_drill_id(attempt.id),
            "answer": attempt.answer.SerializeToString() if attempt.HasField("answer") else None,
            "answered_at_s": attempt.answer.submitted_at_s,
            "body": attempt.SerializeToString(),
        }
        connection.execute(self._upsert_attempt, row)

    def _select_values(
        self, column: sql.ColumnElement[bytes], condition: sql.ColumnElement[bool]
    ) -> list[bytes]:
        with self._database.begin_read() as connection:
            return list(connection.scalars(sql.select(column).where(condition)))
