"""Locks a PostgreSQL schema against a second Maproom, because services cache what they store.

A service makes every write on one connection, which holds the advisory lock of its schema.
PostgreSQL frees that lock when the process dies, but also when only the connection is lost. So the
table `schema_owner` names the holder: another stack leaves it time to reconnect, and a holder that
finds another name there exits.
"""

import os
import secrets
import socket
import sys
import threading
import zlib
from contextlib import suppress
from typing import Any

import psycopg
import sqlalchemy as sql

from maproom.common.errors import (
    FailedPreconditionError,
    ServiceError,
    UnavailableError,
)
from maproom.runtime.settings import Settings
from maproom.runtime.storage.open_databases import STATEFUL_SERVICES
from maproom.runtime.storage.postgresql import create_engine

_PING_INTERVAL_S = 1.0
_TAKEOVER_DELAY_S = 5.0
_LOCK_TIMEOUT_S = 2.0  # for PostgreSQL to notice that a killed holder has gone
# With these, the server frees the lock of a machine that has vanished within 20 s.
_SESSION_SETTINGS = (
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 5; "
    "SET tcp_keepalives_count = 3; SET tcp_user_timeout = 20000"
)


class SchemaLock:
    def __init__(self, settings: Settings, schema: str, write_lock: threading.Lock) -> None:
        """`write_lock` is held by whoever uses `engine`, which has the one locking connection."""
        self._schema = schema
        self._write_lock = write_lock
        self._stack_name = f"{settings.data} on {socket.gethostname()}"
        self._holder_id = secrets.token_hex(16)
        self._has_acquired = False
        self._released = threading.Event()
        self.engine = create_engine(settings, schema, pool_size=1, max_overflow=0)
        sql.event.listen(self.engine, "connect", self._lock_connection)

    def start_monitor(self) -> None:
        threading.Thread(target=self._keep_connected, daemon=True).start()

    def release(self) -> None:
        """Let another stack start without the takeover delay."""
        with self._write_lock:
            if self._has_acquired and not self._released.is_set():
                self._released.set()
                with (
                    suppress(UnavailableError, sql.exc.DBAPIError),
                    self.engine.begin() as connection,
                ):
                    connection.exec_driver_sql("DELETE FROM schema_owner")
            self.engine.dispose()

    def _keep_connected(self) -> None:
        while not self._released.wait(_PING_INTERVAL_S):
            with self._write_lock, suppress(UnavailableError, sql.exc.DBAPIError):
                if not self._released.is_set():
                    self.engine.connect().close()  # the pool pings, and reconnects if need be

    def _lock_connection(self, connection: psycopg.Connection[Any], _: Any) -> None:
        try:
            with connection.transaction():
                connection.execute(_SESSION_SETTINGS)
            if self._has_acquired:
                self._reacquire(connection)
            else:
                self._acquire(connection)
        except ServiceError:
            connection.close()
            raise

    def _acquire(self, connection: psycopg.Connection[Any]) -> None:
        _require_lock(connection, self._schema)
        _, stack_name = _read_owner(connection, self._schema)
        if stack_name not in ("", self._stack_name):
            with connection.transaction():
                connection.execute("SET LOCAL statement_timeout = 0")
                connection.execute("SELECT pg_advisory_unlock_all()")
                connection.execute("SELECT pg_sleep(%s)", [_TAKEOVER_DELAY_S])
            _require_lock(connection, self._schema)
        with connection.transaction():
            # Even with IF NOT EXISTS, CREATE SCHEMA needs the CREATE right on the database.
            query = "SELECT to_regnamespace(%s)"
            if connection.execute(query, [self._schema]).fetchone() == (None,):
                connection.execute(f"CREATE SCHEMA {self._schema}")
            connection.execute("CREATE TABLE IF NOT EXISTS schema_owner (id text, stack_name text)")
            connection.execute("DELETE FROM schema_owner")
            owner = [self._holder_id, self._stack_name]
            connection.execute("INSERT INTO schema_owner VALUES (%s, %s)", owner)
        self._has_acquired = True

    def _reacquire(self, connection: psycopg.Connection[Any]) -> None:
        is_locked = _try_lock(connection, self._schema)
        holder_id, _ = _read_owner(connection, self._schema)
        if holder_id != self._holder_id:
            message = f"{self._schema}: another Maproom has used the database since this one did"
            print(message, file=sys.stderr, flush=True)
            os._exit(1)  # what this process has in memory may be out of date
        if not is_locked:
            raise UnavailableError(
                f"the {self._schema} database is still locked by a lost connection"
            )


def require_unused_database(parameters: dict[str, Any]) -> None:
    """Raise if any service's schema is locked. Call it before any service starts."""
    try:
        with psycopg.connect(**parameters) as connection:
            for schema in STATEFUL_SERVICES:
                _require_lock(connection, schema)
    except psycopg.Error as error:
        raise UnavailableError(
            f"cannot use MAPROOM_DATABASE: {' '.join(str(error).split())}"
        ) from None


def _require_lock(connection: psycopg.Connection[Any], schema: str) -> None:
    if not _try_lock(connection, schema):
        _, stack_name = _read_owner(connection, schema)
        raise FailedPreconditionError(
            f"another Maproom ({stack_name or 'still starting'}) is using the PostgreSQL database "
            f"{connection.info.dbname}; stop it, or set MAPROOM_DATABASE to another database"
        )


def _try_lock(connection: psycopg.Connection[Any], schema: str) -> bool:
    try:
        with connection.transaction():
            connection.execute(f"SET LOCAL lock_timeout = {_LOCK_TIMEOUT_S * 1000:.0f}")
            connection.execute("SET LOCAL statement_timeout = 0")
            key = zlib.crc32(f"maproom {schema}".encode())
            connection.execute("SELECT pg_advisory_lock(%s::bigint)", [key])
    except psycopg.errors.LockNotAvailable:
        return False
    return True


def _read_owner(connection: psycopg.Connection[Any], schema: str) -> tuple[str, str]:
    """Return the holder's id and the name of its stack; both are empty if there is no holder."""
    table = f"{schema}.schema_owner"
    with connection.transaction():
        exists = connection.execute("SELECT to_regclass(%s)", [table]).fetchone() != (None,)
        row = connection.execute(f"SELECT * FROM {table}").fetchone() if exists else None
    return (row[0], row[1]) if row else ("", "")
