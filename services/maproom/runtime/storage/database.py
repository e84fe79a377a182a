"""A service's own tables, migrated to the current schema: a SQLite file, or a PostgreSQL schema."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from alembic.util import CommandError

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, UnavailableError
from maproom.runtime.settings import Settings
from maproom.runtime.storage import postgresql, salvage
from maproom.runtime.storage.open_databases import OPEN_DATABASES, is_corruption
from maproom.runtime.storage.schema_versions import recover_revision, upgrade_schema
from maproom.runtime.storage.sqlite_file import SqliteFile

_SERVICES_DIRECTORY = Path(__file__).parents[2]


class Database:
    """Only one process at a time can have a service's database open."""

    def __init__(self, settings: Settings, service: str) -> None:
        self._service = service
        self._write_lock = threading.Lock()
        self._file = None if settings.database else SqliteFile(settings.data, service)
        self._release: Callable[[], None]
        if self._file:
            self._name = self._file.path.name
            self._file.acquire()
            self._release = self._file.release
            self.engine = self._write_engine = _create_sqlite_engine(self._file.path)
        else:
            self._name = f"the {service} database"
            self.engine = postgresql.create_engine(settings, service)

            # psycopg is an optional extra.
            from maproom.runtime.storage.schema_lock import SchemaLock

            schema_lock = SchemaLock(settings, service, self._write_lock)
            self._release = schema_lock.release
            self._write_engine = schema_lock.engine
        OPEN_DATABASES[service] = self
        with self.begin_write() as connection:
            try:
                upgrade_schema(connection, service)
            except CommandError:
                raise InvalidArgumentError(
                    f"{self._name} was written by a later Maproom; upgrade"
                ) from None
        if self._file:
            self._file.mark_created()
        else:
            schema_lock.start_monitor()

    def reflect_tables(self, *names: str) -> list[sql.Table]:
        """Read tables from the database, so that only the migrations define the schema."""
        metadata = sql.MetaData()
        with self.begin_read() as connection:
            return [sql.Table(name, metadata, autoload_with=connection) for name in names]

    def build_upsert(self, table: sql.Table) -> sql.Executable:
        """Return a statement that inserts rows, or replaces those with the same primary key."""
        dialect = import_module(f"sqlalchemy.dialects.{self.engine.dialect.name}")
        insert = dialect.insert(table)
        upsert: sql.Executable = insert.on_conflict_do_update(
            index_elements=table.primary_key, set_=dict(insert.excluded)
        )
        return upsert

    @contextmanager
    def begin_read(self) -> Iterator[sql.Connection]:
        """Open a transaction that reads one consistent snapshot."""
        with self._begin_transaction(self.engine, "BEGIN", "read") as connection:
            yield connection

    @contextmanager
    def begin_write(self) -> Iterator[sql.Connection]:
        """Open a write transaction, which is on disk when the block ends."""
        transaction = self._begin_transaction(self._write_engine, "BEGIN IMMEDIATE", "written")
        with self._write_lock, transaction as connection:
            yield connection

    def repair(self) -> str:
        """Rebuild a SQLite file that has damaged pages. Return a report, or "" if it is intact."""
        try:
            if self._file is None or not salvage.is_damaged(self._file.path):
                return ""
            with self._write_lock:
                return salvage.rebuild_file(self._file.path, self._make_consistent)
        except (sqlite3.Error, OSError) as error:
            raise FailedPreconditionError(
                f"{self._name} could not be checked and repaired: {error}"
            ) from None

    def list_damaged_copies(self) -> list[Path]:
        """Return the files that `repair` has kept."""
        return salvage.list_originals(self._file.path) if self._file else []

    def close(self) -> None:
        """Checkpoint SQLite's write-ahead log, and release the database to other processes."""
        if self._file:
            # If the checkpoint fails, the log stays and is read at the next start.
            with (
                self._write_lock,
                suppress(sqlite3.Error),
                closing(sqlite3.connect(self._file.path)) as connection,
            ):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.engine.dispose()
        self._release()

    def _make_consistent(self, salvaged: sqlite3.Connection) -> None:
        recover_revision(salvaged, self._service)
        if (script := _SERVICES_DIRECTORY / self._service / "after_salvage.sql").exists():
            salvaged.executescript(script.read_text())

    @contextmanager
    def _begin_transaction(
        self, engine: sql.Engine, begin: str, verb: str
    ) -> Iterator[sql.Connection]:
        try:
            with engine.begin() as connection:
                if self._file:
                    connection.exec_driver_sql(begin)
                yield connection
        except sql.exc.DataError as error:
            raise InvalidArgumentError(
                f"the request holds what cannot be stored: {error.orig}"
            ) from None
        except sql.exc.DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            if self._file and is_corruption(error.orig):
                cause += "; `maproom backup` and `maproom restore` repair it"
            raise UnavailableError(f"{self._name} could not be {verb}: {cause}") from error.orig


def _create_sqlite_engine(path: Path) -> sql.Engine:
    def configure_connection(connection: Any, _: Any) -> None:
        connection.isolation_level = None  # we begin transactions ourselves, so that DDL is in them
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    engine = sql.create_engine(sql.URL.create("sqlite", database=str(path)))
    sql.event.listen(engine, "connect", configure_connection)
    return engine
