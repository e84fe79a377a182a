"""Verdicts can be found by their idempotency key, so that no exercise keeps them all in memory."""

import hashlib
from contextlib import suppress

import sqlalchemy as sql
from alembic import op
from google.protobuf.message import DecodeError

from maproom.v1.record_pb2 import Entry

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    keys = op.create_table(
        "verdict_keys",
        sql.Column("exercise", sql.String(32), sql.ForeignKey("exercises.id"), primary_key=True),
        sql.Column("key_sha256", sql.String(64), primary_key=True),
        sql.Column("number", sql.Integer, nullable=False),
    )
    entries = sql.table("entries", sql.column("exercise"), sql.column("number"), sql.column("body"))
    query = sql.select(
        entries.c.exercise, entries.c.number, sql.cast(entries.c.body, sql.LargeBinary)
    )
    numbers = {}
    for exercise, number, body in op.get_bind().execute(query):
        with suppress(DecodeError):  # `verify` reports a damaged entry
            if key := Entry.FromString(body).verdict.idempotency_key:
                numbers[exercise, hashlib.sha256(key.encode()).hexdigest()] = number
    rows = [{"exercise": e, "key_sha256": key, "number": n} for (e, key), n in numbers.items()]
    op.bulk_insert(keys, rows)
