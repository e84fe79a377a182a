"""Asks every service for its health."""

import asyncio
import math
import time
from collections.abc import Mapping
from contextlib import suppress

import grpc

from maproom.runtime.clients.health import check_health
from maproom.runtime.settings import Settings
from maproom.v1.gateway_pb2 import GetStatusResponse, ServiceStatus


class StatusChecker:
    """Shares one round of health checks among the callers who accept its age."""

    def __init__(self, settings: Settings, channels: Mapping[str, grpc.aio.Channel]) -> None:
        self._settings = settings
        self._channels = channels
        self._latest_check: asyncio.Task[GetStatusResponse] | None = None
        self._checked_at_s = -math.inf

    async def get_status(self, max_age_s: float) -> GetStatusResponse:
        now_s = time.monotonic()
        if not (self._latest_check and now_s - self._checked_at_s < max_age_s):
            self._latest_check = asyncio.create_task(self._check_services())
            self._checked_at_s = now_s
        return await asyncio.shield(self._latest_check)

    async def _check_services(self) -> GetStatusResponse:
        services = await asyncio.gather(*map(self._check_service, self._channels))
        is_compiling = (file := self._settings.compiling_file) is not None and file.exists()
        ready = all(service.healthy for service in services) and not is_compiling
        return GetStatusResponse(ready=ready, services=services)

    async def _check_service(self, name: str) -> ServiceStatus:
        status = ServiceStatus(name=name, healthy=bool(await check_health(self._channels[name])))
        if pid_file := self._settings.get_pid_file(name):
            with suppress(FileNotFoundError):
                status.pid = int(pid_file.read_text() or 0)
        return status
