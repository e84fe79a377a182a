"""`maproom up`: starts every service on this machine, and stops them at a signal."""

import asyncio
import os
import secrets
import signal
import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from maproom.client import MaproomError
from maproom.client.links import create_console_link
from maproom.common import discovery
from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.common.platforms import IS_LINUX
from maproom.common.transport import create_listener, join_host_port
from maproom.runtime import keys
from maproom.runtime.clients.health import check_health
from maproom.runtime.rpc import create_channel
from maproom.runtime.settings import Settings
from maproom.runtime.storage.sqlite_file import require_all_data
from maproom.supervisor import launcher
from maproom.supervisor.background_compilation import FIRST_GAME, compile_first_game

_STARTUP_RESTART_LIMIT = 3
_PORT_SETTINGS = ("port", "console_port", "metrics_port", "rest_port")


@dataclass(frozen=True)
class StackEndpoints:
    gateway: str
    console: str | None  # a sign-in link that expires
    console_expires_in_s: int | None
    metrics: str | None
    rest: str | None


def run_stack(
    options: dict[str, Any],
    console: bool,
    report: Callable[[str], None],
    on_ready: Callable[[StackEndpoints], None],
) -> None:
    """Run until SIGINT or SIGTERM, and return once every child has exited.

    Args:
        options: Overrides of `Settings` fields.
        console: Whether to start the console too.
        report: Receives progress messages.
        on_ready: Called once, when every service is healthy and every game is compiled.
    """
    data_directory = discovery.get_data_directory()
    # A socket's path has to fit in about 100 bytes, which TMPDIR does not guarantee.
    with tempfile.TemporaryDirectory(prefix="maproom-", dir="/tmp") as sockets:
        settings = Settings.load(
            **options,
            data=data_directory,
            sockets=sockets,
            logs=data_directory / "logs",
            owner_token=discovery.get_token_file(data_directory),
        )
        with _lock_data_directory(data_directory):
            os.umask(0o077)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            try:
                _resolve_ports(settings, console)  # fail before a minute of compiling
                launcher.get_public_hosts(settings)
                _check_storage(settings)
                compilation = compile_first_game(report)
                settings = _resolve_ports(settings, console)
                asyncio.run(_supervise_stack(settings, console, compilation, report, on_ready))
            except KeyboardInterrupt:
                pass
            finally:
                discovery.get_address_file(data_directory).unlink(missing_ok=True)
                discovery.get_console_file(data_directory).unlink(missing_ok=True)


def _lock_data_directory(data_directory: Path) -> Any:
    try:
        data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        (data_directory / "logs").mkdir(mode=0o700, exist_ok=True)
        return FileLock(data_directory / "up.lock").acquire(timeout=0)
    except Timeout:
        raise FailedPreconditionError(
            f"Maproom is already up on {data_directory}; set MAPROOM_DATA for another"
        ) from None
    except OSError as error:
        raise InvalidArgumentError(
            f"cannot use the data directory {data_directory}: {error.strerror}"
        ) from None


def _check_storage(settings: Settings) -> None:
    """Each service checks again, but by then the others would have started."""
    if not settings.database:
        require_all_data(settings.data)
        return

    from maproom.runtime.storage.postgresql import build_parameters  # SQLAlchemy is slow to import

    parameters = build_parameters(settings, "public")

    from maproom.runtime.storage.schema_lock import require_unused_database  # needs psycopg

    require_unused_database(parameters)


async def _supervise_stack(
    settings: Settings,
    console: bool,
    compilation: Future[None],
    report: Callable[[str], None],
    on_ready: Callable[[StackEndpoints], None],
) -> None:
    endpoints = _write_discovery_files(settings, console)
    assert settings.sockets
    compiling_file = settings.compiling_file
    assert compiling_file
    compiling_file.touch()
    compilation.add_done_callback(lambda _: compiling_file.unlink(missing_ok=True))
    # Forking without exec is unsafe on macOS, which also lacks the server's kind of socket.
    fork_server = (
        launcher.create_fork_server_process(settings, settings.sockets) if IS_LINUX else None
    )
    children = [fork_server] if fork_server else []
    children += [
        launcher.create_service_process(settings, instance, settings.sockets, fork_server)
        for instance in settings.instances
    ]
    if console:
        children.append(launcher.create_console_process(settings, endpoints.gateway))
    async with launcher.supervise_processes(children, report) as stop_event:
        report("Starting the services")
        channels = [create_channel(settings, instance) for instance in settings.instances]
        while not stop_event.is_set():
            for child in children:
                child.require_exits_below(_STARTUP_RESTART_LIMIT)
            are_serving = all([await check_health(channel) for channel in channels])
            if are_serving and await children[-1].check_health():  # the console, if there is one
                break
            await asyncio.sleep(0.1)
        await asyncio.gather(*(channel.close() for channel in channels))
        sign_in = partial(_add_sign_in_code, endpoints, settings, report)
        if not (stop_event.is_set() or compilation.done()):
            address = (await asyncio.to_thread(sign_in)).console or endpoints.gateway
            report(f"The {FIRST_GAME} game can be played while the rest is compiled: {address}")
        while not (stop_event.is_set() or compilation.done()):
            await asyncio.sleep(0.1)
        if not stop_event.is_set():
            compilation.result()
            on_ready(await asyncio.to_thread(sign_in))
        await stop_event.wait()


def _write_discovery_files(settings: Settings, console: bool) -> StackEndpoints:
    """Write into the data directory what a local client needs to find the gateway."""
    ca_file = discovery.get_ca_certificate_file(settings.data)
    ca_file.unlink(missing_ok=True)
    if settings.keys:
        ca_file.write_bytes(keys.read_key(settings, keys.CA_CERTIFICATE))
    gateway = launcher.get_local_address(settings, settings.port)
    discovery.get_address_file(settings.data).write_text(gateway)
    _ensure_token(settings.owner_token_file)

    console_url = _build_url(settings, settings.console_port, "") if console else None
    console_file = discovery.get_console_file(settings.data)
    console_file.unlink(missing_ok=True)
    if console_url:
        console_file.write_text(console_url)
    metrics_port = settings.metrics_port
    metrics_url = _build_url(settings, metrics_port, "metrics") if metrics_port else None
    rest_url = _build_url(settings, settings.rest_port, "v2") if settings.rest_port else None
    return StackEndpoints(gateway, console_url, None, metrics_url, rest_url)


def _build_url(settings: Settings, port: int, path: str) -> str:
    scheme = "https" if settings.keys else "http"
    return f"{scheme}://{join_host_port(launcher.get_public_hosts(settings)[0], port)}/{path}"


def _add_sign_in_code(
    endpoints: StackEndpoints, settings: Settings, report: Callable[[str], None]
) -> StackEndpoints:
    if not endpoints.console:
        return endpoints
    try:
        link = create_console_link(settings.data)
    except MaproomError as error:  # the stack is usable without a code
        report(f"The console's link has no sign-in code: {error}")
        return endpoints
    return replace(endpoints, console=link.url, console_expires_in_s=link.lifetime_s)


def _ensure_token(file: Path) -> None:
    if not file.exists() or not file.read_text().strip():
        file.write_text(secrets.token_urlsafe(32))
    file.chmod(0o600)


def _resolve_ports(settings: Settings, console: bool) -> Settings:
    """Return `settings` with a free port for each that is 0. Raise if a port is in use."""
    ports = {}
    for setting in _PORT_SETTINGS:
        port = getattr(settings, setting)
        if port is not None and (console or setting != "console_port"):
            ports[setting] = _resolve_port(settings.host, port, setting)
    return settings.model_copy(update=ports)


def _resolve_port(host: str, port: int, setting: str) -> int:
    try:
        with create_listener(host, port) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        option = setting.replace("_", "-")
        raise InvalidArgumentError(
            f"port {port} of {host}: {cause}; choose another, or pass --{option} 0"
        ) from None
