"""A real `maproom up`, and its databases."""

import json
import os
import signal
import subprocess
import uuid
from contextlib import contextmanager, suppress

import psutil
import sqlalchemy as sql

from helpers.assertions import wait_until
from helpers.cli import run_cli_json
from helpers.paths import MAPROOM
from maproom.client import connect
from maproom.client.links import create_console_link


class Databases:
    """Creates empty databases. libpq's variables locate the server that `make test` starts."""

    def __init__(self, kind):
        self.kind = kind

    def new(self):
        """Return a value for MAPROOM_DATABASE that names an empty database."""
        if self.kind == "sqlite":
            return ""
        name = f"maproom_{uuid.uuid4().hex}"
        run_sql("postgresql+psycopg:///postgres", f"CREATE DATABASE {name}")
        return f"postgresql:///{name}"


def run_sql(url, statement, **values):
    """Execute `statement` with the bound `values`, and return its rows, if it has any."""
    engine = sql.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sql.NullPool)
    with engine.connect() as connection:
        result = connection.execute(sql.text(statement), values)
        return result.all() if result.returns_rows else None


class Stack:
    """A `maproom up` process on free ports, with a client that has the owner's token."""

    def __init__(self, data, *options, database="", program=None, environment=None):
        self.data = data
        self.database = database
        self._program = program
        storage_variables = {"MAPROOM_DATA": str(data), "MAPROOM_DATABASE": database}
        # Background work would slow the suite, and change the advice at an arbitrary turn.
        environment = {"MAPROOM_PREPARATION_EFFORT": "0"} | (environment or {})
        self.process = subprocess.Popen(
            [program or MAPROOM, "up", "--port", "0", "--console-port", "0", "--json", *options],
            env=os.environ | storage_variables | environment,
            stdout=subprocess.PIPE,
            cwd=data.parent,
        )
        endpoints = json.loads(self.process.stdout.readline())
        self.gateway = endpoints["gateway"]
        self.printed_link = endpoints["console"]
        self.metrics = endpoints["metrics"]
        self.rest = endpoints["rest"]
        self.token = (data / "token").read_text()
        self.ca = data / "ca.crt" if "--keys" in options else None
        self.client = connect(self.gateway, self.token, patience_s=60, ca=self.ca)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.process.terminate()
        self.process.communicate(timeout=30)

    @property
    def link(self):
        """A new console link, since the one that `up` printed expires."""
        return self.printed_link and create_console_link(self.data).url

    def cli(self, *arguments):
        """Run a command against this stack, and return its parsed JSON output."""
        return run_cli_json(*arguments, data=self.data, program=self._program, cwd=self.data.parent)

    def user(self, role, **options):
        """Add a user, and return their client, with the extra attributes `name` and `token`."""
        response = self.client.add_user(f"{role}-{uuid.uuid4().hex[:8]}", role, **options)
        client = connect(self.gateway, response.token, ca=self.ca)
        client.name = response.user.name
        client.token = response.token
        return client

    def sql(self, service, statement, **values):
        """Execute `statement` in the schema or file of `service`."""
        if self.database:
            database_url = self.database.replace("postgresql:", "postgresql+psycopg:")
            url = f"{database_url}?options=-csearch_path%3D{service}"
        else:
            url = f"sqlite:///{self.data / service}.db"
        return run_sql(url, statement, **values)

    @contextmanager
    def frozen(self, pid):
        """Suspend a process, and also the supervisor, which would otherwise replace it."""
        processes = psutil.Process(self.process.pid), psutil.Process(pid)
        for process in processes:
            process.suspend()
        try:
            yield
        finally:
            for process in reversed(processes):
                with suppress(psutil.NoSuchProcess):  # the test may have killed it
                    process.resume()

    def pid(self, name):
        services = self.client.status().services
        return next(service.pid for service in services if service.name == name)

    def signal(self, name, number=signal.SIGKILL):
        """Send a signal to the service `name`, and return its pid."""
        pid = self.pid(name)
        os.kill(pid, number)
        return pid

    def wait_until_ready(self):
        wait_until(lambda: self.client.status().ready)
