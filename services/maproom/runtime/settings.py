"""A service's settings. Each field is read from the environment variable MAPROOM_<FIELD>."""

import os
import socket
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from maproom.common import discovery
from maproom.common.errors import InvalidArgumentError, UnavailableError
from maproom.common.limits import DEFAULT_PREPARATION_EFFORT, MAX_PREPARATION_EFFORT
from maproom.common.transport import is_loopback

SERVICE_NAMES = (
    "bus",
    "gateway",
    "simulation",
    "encoder",
    "threat",
    "expert",
    "inference",
    "forecast",
    "decision",
    "trainer",
)
REPLICATED_SERVICES = ("encoder", "threat", "expert", "forecast")
SHARD_COUNT = 16
_SETTINGS_VARIABLE = "MAPROOM_SERVICE_SETTINGS"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MAPROOM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data: Path = Field(default_factory=discovery.get_data_directory)
    database: str = Field("", repr=False)  # a PostgreSQL URL; without one, SQLite files in `data`
    database_password: Path | None = None  # a file, to keep the password out of that URL
    keys: Path | None = None  # the directory that `maproom keys` wrote
    owner_token: Path | None = None  # a file; by default, the one in `data`
    logs: Path | None = None  # without a directory, every line goes to standard error

    host: str = "127.0.0.1"  # where every public port listens
    port: int = Field(7450, ge=0, le=65_535)
    console_port: int = Field(8501, ge=0, le=65_535)
    metrics_port: int | None = Field(None, ge=0, le=65_535)
    rest_port: int | None = Field(None, ge=0, le=65_535)  # for the Open Inference Protocol

    # Between services: Unix sockets in a directory that only its owner can enter, or else TCP.
    sockets: Path | None = None
    hosts: dict[str, str] = {}  # by instance; one that is left out is reached by its own name
    internal_port: int = Field(7451, ge=1, le=65_533)  # the bus also takes the next two

    replicas: int = Field(1, ge=1, le=SHARD_COUNT)
    advice_deadline_s: float = Field(2.0, ge=0.05, le=60)
    # With 0, the services prepare no matchup.
    preparation_effort: float = Field(DEFAULT_PREPARATION_EFFORT, ge=0, le=MAX_PREPARATION_EFFORT)

    @classmethod
    def load(cls, **overrides: Any) -> "Settings":
        """Read the environment. Any of `overrides` that is not None takes precedence."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except SettingsError as error:
            raise InvalidArgumentError(f"{error}; write it as JSON") from None
        except ValidationError as error:
            first_error = error.errors()[0]
            if not first_error["loc"]:
                raise InvalidArgumentError(str(first_error["ctx"]["error"])) from None
            raise InvalidArgumentError(
                f"MAPROOM_{str(first_error['loc'][0]).upper()}: {first_error['msg']}"
            ) from None

    @model_validator(mode="after")
    def _require_tls(self) -> Self:
        if self.keys is None and not is_loopback(self.host):
            raise ValueError(
                f"{self.host} is not loopback, so it needs TLS; "
                "run `maproom keys DIR --host NAME`, and pass --keys DIR"
            )
        if self.keys is None and self.sockets is None:
            raise ValueError(
                "services that talk over TCP need TLS and CURVE; "
                "run `maproom keys DIR`, and set MAPROOM_KEYS"
            )
        return self

    @classmethod
    def from_supervisor(cls) -> "Settings":
        """Read the settings that the supervisor passed with `to_environment`."""
        return cls.model_validate_json(os.environ[_SETTINGS_VARIABLE])

    def to_environment(self) -> dict[str, str]:
        """Return the environment variables that pass these settings to a child process."""
        return {_SETTINGS_VARIABLE: self.model_dump_json()}

    @property
    def instances(self) -> dict[str, tuple[str, int]]:
        """The service and zero-based replica index of each instance, by instance name."""
        return {
            f"{service}-{replica + 1}" if replica else service: (service, replica)
            for service in SERVICE_NAMES
            for replica in range(self.replicas if service in REPLICATED_SERVICES else 1)
        }

    def list_instances(self, service: str) -> list[str]:
        return [name for name, (owner, _) in self.instances.items() if owner == service]

    @property
    def owner_token_file(self) -> Path:
        return self.owner_token or discovery.get_token_file(self.data)

    def get_address(self, instance: str) -> str:
        """Return the target of an instance's internal gRPC server."""
        if self.sockets:
            return f"unix:{self.sockets / instance}.sock"
        return f"{self.hosts.get(instance, instance)}:{self.internal_port}"

    def get_bus_addresses(self, to_bind: bool = False) -> tuple[str, str]:
        """Return the endpoints for publishers and for subscribers."""
        if self.sockets:
            return f"ipc://{self.sockets / 'bus-in'}", f"ipc://{self.sockets / 'bus-out'}"
        host = self.hosts.get("bus", "bus")
        try:
            host = socket.gethostbyname(host) if to_bind else host  # ZeroMQ binds only to IPs
        except OSError:
            raise UnavailableError(f"the host {host} is unknown; set MAPROOM_HOSTS") from None
        return f"tcp://{host}:{self.internal_port + 1}", f"tcp://{host}:{self.internal_port + 2}"

    @property
    def compiling_file(self) -> Path | None:
        """Under `maproom up`, a file that exists until every game is compiled."""
        return self.sockets / "compiling" if self.sockets else None

    def get_pid_file(self, instance: str) -> Path | None:
        return self.sockets and self.sockets / f"{instance}.pid"
