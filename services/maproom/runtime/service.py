"""Runs one service as a process: its gRPC server, health check, reflection and bus connection."""

import asyncio
import gc
import os
import signal
import sys
import time
from collections.abc import Sequence
from typing import ClassVar

import grpc
import structlog
import uvloop
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, ServiceError
from maproom.common.transport import SERVER_OPTIONS
from maproom.runtime import keys
from maproom.runtime.bus import Bus
from maproom.runtime.logs import configure_logging
from maproom.runtime.metrics import MonitorServicer
from maproom.runtime.rpc import ErrorStatusInterceptor
from maproom.runtime.settings import Settings
from maproom.runtime.storage.open_databases import OPEN_DATABASES, is_corruption
from maproom.runtime.topics import Topic
from maproom.v1 import monitor_pb2_grpc
from maproom.v1.bus_pb2 import Heartbeat

_HEARTBEAT_INTERVAL_S = 1.0
_UNHEALTHY_HEARTBEAT_INTERVAL_S = 0.05
_HEARTBEAT_TIMEOUT_S = 3.0
_log = structlog.get_logger()


class Service:
    """The base class of every service. `run_service` calls these hooks."""

    name: ClassVar[str]

    def __init__(self, settings: Settings, bus: Bus) -> None:
        self.settings = settings
        self.bus = bus

    def register_handlers(self, server: grpc.aio.Server) -> Sequence[str]:
        """Subscribe on the bus, add servicers to `server`, and return their full names."""
        return ()

    def get_interceptors(self) -> Sequence[grpc.aio.ServerInterceptor]:
        """Return the interceptors to install inside `ErrorStatusInterceptor`."""
        return ()

    def get_monitor(self) -> monitor_pb2_grpc.MonitorServiceServicer:
        return MonitorServicer()

    def create_health_servicer(self) -> health.aio.HealthServicer:
        return health.aio.HealthServicer()

    def warm_up(self) -> None:
        """Load what the first turn would otherwise wait for. It is the first hook to be called."""

    def on_heartbeat(self) -> None:
        """Do periodic work. It is called about once a second."""

    async def stop(self) -> None:
        """Stop child processes, before the server shuts down."""


def run_service(service_type: type[Service]) -> None:
    """Serve until SIGTERM, then exit the process. `sys.argv[1]` is the instance's name."""
    instance = sys.argv[1]
    settings = Settings.from_supervisor()
    configure_logging(instance, settings.logs)
    try:
        uvloop.run(_run_server(service_type, instance, settings))
    except ServiceError as error:
        print(f"{instance}: {error}", file=sys.stderr, flush=True)
        if is_corruption(error.__cause__):
            _repair_databases()
        os._exit(1)
    for database in OPEN_DATABASES.values():
        database.close()
    os._exit(0)  # all state is on disk, and gRPC's threads can take seconds to join


def _repair_databases() -> None:
    """A service that cannot start cannot serve the restore that would bring its data back."""
    for database in OPEN_DATABASES.values():
        try:
            if report := database.repair():
                _log.error("database repaired; restore a backup", report=report)
        except FailedPreconditionError as error:
            _log.error("database not repaired", cause=str(error))


def bind_port(
    server: grpc.aio.Server, address: str, credentials: grpc.ServerCredentials | None
) -> None:
    """Listen on `address`, with TLS if there are `credentials`."""
    try:
        if credentials:
            server.add_secure_port(address, credentials)
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        raise InvalidArgumentError(f"cannot listen on {address}; gRPC's reason is above") from None


async def _run_server(service_type: type[Service], instance: str, settings: Settings) -> None:
    bus = Bus(settings, replica=settings.instances[instance][1])
    service = service_type(settings, bus)
    service.warm_up()
    interceptors = [ErrorStatusInterceptor(), *service.get_interceptors()]
    server = grpc.aio.server(interceptors=interceptors, options=SERVER_OPTIONS)
    service_names = [*service.register_handlers(server), "maproom.v1.MonitorService"]
    monitor_pb2_grpc.add_MonitorServiceServicer_to_server(service.get_monitor(), server)
    health_servicer = service.create_health_servicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
    await health_servicer.set("", health_pb2.HealthCheckResponse.NOT_SERVING)
    reflection.enable_server_reflection([*service_names, health.SERVICE_NAME], server)
    credentials = None if settings.sockets else keys.load_internal_server_credentials(settings)
    bind_port(server, settings.get_address(instance), credentials)
    gc.freeze()  # or each full collection walks every imported module, which takes 100 ms
    await server.start()

    stop_event = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop_event.set)
    coroutines = (
        bus.listen(),
        _run_heartbeat(service, instance, health_servicer, ["", *service_names]),
        stop_event.wait(),
    )
    done_tasks, _ = await asyncio.wait(
        map(asyncio.create_task, coroutines), return_when="FIRST_COMPLETED"
    )
    await service.stop()
    await server.stop(grace=0.2)
    for task in done_tasks:
        task.result()


async def _run_heartbeat(
    service: Service,
    instance: str,
    health_servicer: health.aio.HealthServicer,
    service_names: list[str],
) -> None:
    """Report SERVING while this instance's heartbeats come back through the bus.

    This subscription is made last, so by then the bus has all the others.
    """
    topic = Topic(f"heartbeat.{instance}", Heartbeat)
    received_at_s = -_HEARTBEAT_TIMEOUT_S

    async def set_status(status: int) -> None:
        for name in service_names:
            await health_servicer.set(name, status)

    async def handle_heartbeat(_: Heartbeat) -> None:
        nonlocal received_at_s
        received_at_s = time.monotonic()
        service.on_heartbeat()
        await set_status(health_pb2.HealthCheckResponse.SERVING)

    service.bus.subscribe(topic, handle_heartbeat)
    while True:
        is_healthy = time.monotonic() - received_at_s <= _HEARTBEAT_TIMEOUT_S
        if not is_healthy:
            await set_status(health_pb2.HealthCheckResponse.NOT_SERVING)
        service.bus.publish(topic, Heartbeat())
        await asyncio.sleep(
            _HEARTBEAT_INTERVAL_S if is_healthy else _UNHEALTHY_HEARTBEAT_INTERVAL_S
        )
