"""Connections to a PostgreSQL server, and the lock that keeps a second Maproom off a database."""

import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from helpers.assertions import wait_until
from helpers.stack import run_sql
from maproom.common.errors import FailedPreconditionError, ServiceError, UnavailableError
from maproom.runtime.settings import Settings
from maproom.runtime.storage import schema_lock
from maproom.runtime.storage.database import Database

LOCK_HOLDERS = """
    FROM pg_locks JOIN pg_database ON oid = database
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
"""


def build_settings(url, data="/first"):
    return Settings(data=data, sockets=data, database=url)


@pytest.fixture
def url(databases, monkeypatch):
    if databases.kind == "sqlite":
        pytest.skip("it needs PostgreSQL")
    monkeypatch.setattr(schema_lock, "_LOCK_TIMEOUT_S", 0.2)
    return databases.new()


def open_database(url, data="/first"):
    return closing(Database(build_settings(url, data), "trainer"))


def query_server(url, statement):
    return run_sql(url.replace("postgresql:", "postgresql+psycopg:"), statement)


def drop_lock_connection(url):
    assert query_server(url, f"SELECT pg_terminate_backend(pid, 30000) {LOCK_HOLDERS}") == [(True,)]


@contextmanager
def run_holder(url):
    """Yield another process, which has the database open as the stack in /first."""
    code = (
        "from maproom.runtime.storage.database import Database, Settings; "
        f"Database(Settings(data='/first', sockets='/first', database='{url}'), 'trainer'); "
        "print(flush=True); input()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


def test_a_server_without_a_trusted_certificate_is_refused(url):
    with pytest.raises(UnavailableError, match=r"SSL|certificate"):
        open_database(f"{url}?host=db.invalid&hostaddr=127.0.0.1")


def show_setting(url, options, name):
    with (
        open_database(f"{url}?options={options.replace('=', '%3D')}") as database,
        database.begin_write() as db,
    ):
        return db.exec_driver_sql(f"SHOW {name}").scalar()


def test_options_reach_the_server(url):
    assert show_setting(url, "-c work_mem=7MB -c synchronous_commit=off", "work_mem") == "7MB"


@pytest.mark.parametrize(("requested", "expected"), [("off", "on"), ("remote_apply",) * 2])
def test_options_cannot_weaken_commits(url, requested, expected):
    options = f"-c work_mem=7MB -c synchronous_commit={requested}"
    assert show_setting(url, options, "synchronous_commit") == expected


def test_a_second_stack_is_refused_until_the_first_has_stopped(url, monkeypatch):
    monkeypatch.setattr(schema_lock, "_TAKEOVER_DELAY_S", "a delay would raise an error")
    with (
        open_database(url),
        pytest.raises(FailedPreconditionError, match=r"another Maproom \(/first on "),
    ):
        open_database(url, "/second")
    with open_database(url, "/second") as second:
        assert second.reflect_tables("jobs")


def test_the_lock_holds_across_a_lost_connection(url):
    with open_database(url) as first:
        drop_lock_connection(url)
        with pytest.raises(FailedPreconditionError, match="another Maproom"):
            open_database(url, "/second")
        with first.begin_write() as db:
            assert db.exec_driver_sql(f"SELECT pid = pg_backend_pid() {LOCK_HOLDERS}").scalar()


def test_a_killed_service_restarts_without_the_takeover_delay(url, monkeypatch):
    monkeypatch.setattr(schema_lock, "_TAKEOVER_DELAY_S", "a delay would raise an error")
    with run_holder(url) as holder:
        holder.kill()
    wait_until(lambda: not query_server(url, f"SELECT 1 {LOCK_HOLDERS}"))
    with open_database(url) as restarted:
        assert restarted.reflect_tables("jobs")


def test_a_holder_that_was_replaced_while_unreachable_exits(url, monkeypatch):
    monkeypatch.setattr(schema_lock, "_TAKEOVER_DELAY_S", 0)
    with run_holder(url) as holder:
        holder.send_signal(signal.SIGSTOP)
        drop_lock_connection(url)
        with open_database(url, "/second"):
            holder.send_signal(signal.SIGCONT)
            assert holder.wait(60) == 1
        assert "another Maproom has used the database" in holder.stderr.read()


def test_a_role_that_cannot_create_schemas_uses_one_made_in_advance(url):
    role = f"{url.rpartition('/')[2]}_role"
    query_server(url, f"CREATE ROLE {role} LOGIN PASSWORD 'secret'")
    role_url = f"{url}?user={role}&password=secret"
    with pytest.raises(ServiceError, match="permission denied for database"):
        open_database(role_url)
    query_server(url, f"CREATE SCHEMA trainer AUTHORIZATION {role}")
    with open_database(role_url):
        tables = query_server(url, f"SELECT tablename FROM pg_tables WHERE tableowner = '{role}'")
    assert ("jobs",) in tables
