"""`connect`, and `Client`, which has a mixin for each group of calls."""

import os
from pathlib import Path
from typing import Self

import grpc

from maproom.client.audit import AuditMixin
from maproom.client.authoring import AuthoringMixin
from maproom.client.backups import BackupsMixin
from maproom.client.classes import ClassesMixin
from maproom.client.connection import Connection
from maproom.client.drills import DrillsMixin
from maproom.client.errors import MaproomError
from maproom.client.exercises import ExercisesMixin
from maproom.client.external import ExternalMixin
from maproom.client.jobs import JobsMixin
from maproom.client.models import ModelsMixin
from maproom.client.preparations import PreparationsMixin
from maproom.client.scenarios import ScenariosMixin
from maproom.client.users import UsersMixin
from maproom.common import discovery
from maproom.v1 import gateway_pb2 as gateway
from maproom.v1.accounts_pb2_grpc import AccountServiceStub
from maproom.v1.authoring_pb2_grpc import AuthoringServiceStub
from maproom.v1.course_pb2_grpc import CourseServiceStub
from maproom.v1.decision_pb2_grpc import DecisionServiceStub
from maproom.v1.external_pb2_grpc import ExternalServiceStub
from maproom.v1.forecast_pb2_grpc import ForecastServiceStub
from maproom.v1.gateway_pb2_grpc import GatewayServiceStub
from maproom.v1.inference_pb2_grpc import InferenceServiceStub
from maproom.v1.monitor_pb2 import GetMetricsRequest
from maproom.v1.monitor_pb2_grpc import MonitorServiceStub
from maproom.v1.preparation_pb2_grpc import PreparationServiceStub
from maproom.v1.trainer_pb2_grpc import TrainerServiceStub


def connect(
    server: str | None = None,
    token: str | None = None,
    patience_s: float = 15.0,
    ca: str | Path | None = None,
) -> "Client":
    """Return a client for a Maproom gateway. No request is sent until the first call.

    Args:
        server: The gateway's `host:port`. Defaults to MAPROOM_SERVER, then to the local `maproom
            up`.
        token: The user's token. Defaults to MAPROOM_TOKEN, then, for the local server only, to the
            owner's token in the data directory.
        patience_s: How long idempotent calls are retried while a service is unavailable.
        ca: The file of the CA certificate to trust. Defaults to the local server's own, or for
            another server to MAPROOM_CA.

    Raises:
        MaproomError: UNAVAILABLE if no server is named and none is running locally.
    """
    return Client(open_connection(server, token, patience_s, ca))


def open_connection(
    server: str | None, token: str | None, retry_timeout_s: float, ca: str | Path | None = None
) -> Connection:
    """Return the connection that `connect` gives to its client. Arguments are as for `connect`."""
    data_directory = discovery.get_data_directory()
    local_server = _read_optional_file(discovery.get_address_file(data_directory))
    server = server or os.environ.get("MAPROOM_SERVER") or local_server
    if not server:
        message = f"Maproom is not up on {data_directory}; start it with `maproom up`"
        raise MaproomError(message, grpc.StatusCode.UNAVAILABLE)
    if token is None:
        # The local token is never sent to any other server.
        local_token = (
            _read_optional_file(discovery.get_token_file(data_directory))
            if server == local_server
            else ""
        )
        token = os.environ.get("MAPROOM_TOKEN") or local_token
    if server == local_server and not ca:
        ca_certificate = _read_optional_file(
            discovery.get_ca_certificate_file(data_directory)
        ).encode()
    else:
        ca_file = ca or os.environ.get("MAPROOM_CA")
        ca_certificate = Path(ca_file).read_bytes() if ca_file else b""
    return Connection(server, token.strip(), retry_timeout_s, ca_certificate or None)


class Client(
    ScenariosMixin,
    AuthoringMixin,
    ExercisesMixin,
    DrillsMixin,
    ClassesMixin,
    PreparationsMixin,
    ExternalMixin,
    ModelsMixin,
    JobsMixin,
    UsersMixin,
    AuditMixin,
    BackupsMixin,
):
    """A connection to a gateway, with one user's token. `connect` creates it.

    Use it as a context manager, or call `close`. A failed call raises `MaproomError`. A method that
    takes an `idempotency_key` returns its first result again when the key is repeated.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._gateway = GatewayServiceStub(connection.channel)
        self._accounts = AccountServiceStub(connection.channel)
        self._course = CourseServiceStub(connection.channel)
        self._decision = DecisionServiceStub(connection.channel)
        self._inference = InferenceServiceStub(connection.channel)
        self._external = ExternalServiceStub(connection.channel)
        self._forecast = ForecastServiceStub(connection.channel)
        self._authoring = AuthoringServiceStub(connection.channel)
        self._preparation = PreparationServiceStub(connection.channel)
        self._trainer = TrainerServiceStub(connection.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the gRPC channel, which cancels calls in progress."""
        self._connection.channel.close()

    @property
    def server(self) -> str:
        """The gateway's address, as `host:port`."""
        return self._connection.server

    def status(self, max_age_s: float = 0) -> gateway.GetStatusResponse:
        """Return whether the system is ready, and each service's process id and health.

        With `max_age_s`, an answer that old will do, which spares a call to every service.
        """
        request = gateway.GetStatusRequest(max_age_s=max_age_s)
        return self._connection.call(self._gateway.GetStatus, request)

    def metrics(self) -> str:
        """Return every service's metrics in the OpenMetrics text format."""
        stub = MonitorServiceStub(self._connection.channel)
        return self._connection.call(stub.GetMetrics, GetMetricsRequest()).text


def _read_optional_file(file: Path) -> str:
    try:
        return file.read_text().strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
