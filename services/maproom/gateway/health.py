"""The gateway's health checks, which need no token."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import grpc
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from maproom.gateway.status import StatusChecker
from maproom.oip import oip_pb2
from maproom.runtime.rpc import Context

_MAX_STATUS_AGE_S = 0.5  # so that callers without a token cannot load the services


class ForwardedHealthServicer(health.aio.HealthServicer):  # type: ignore[misc]
    """A forwarded service is SERVING while any instance that runs it is."""

    def __init__(
        self, status_checker: StatusChecker, instances_by_service: Mapping[str, Sequence[str]]
    ) -> None:
        super().__init__()
        self._status_checker = status_checker
        self._instances_by_service = instances_by_service

    async def Check(self, request: HealthCheckRequest, context: Context) -> HealthCheckResponse:
        if request.service in self._instances_by_service:
            return await self._check_instances(request.service)
        return await super().Check(request, context)

    async def Watch(self, request: HealthCheckRequest, context: Context) -> None:
        if request.service not in self._instances_by_service:
            await super().Watch(request, context)
            return
        sent_response = None
        while True:
            if (response := await self._check_instances(request.service)) != sent_response:
                await context.write(response)
                sent_response = response
            await asyncio.sleep(_MAX_STATUS_AGE_S)

    async def _check_instances(self, service_name: str) -> HealthCheckResponse:
        instances = self._instances_by_service[service_name]
        status = await self._status_checker.get_status(_MAX_STATUS_AGE_S)
        is_serving = any(entry.healthy and entry.name in instances for entry in status.services)
        return HealthCheckResponse(status="SERVING" if is_serving else "NOT_SERVING")


def create_liveness_handler() -> grpc.GenericRpcHandler:
    """Answer the Open Inference Protocol's `ServerLive`. Add it before that protocol's proxy."""

    async def report_live(request: bytes, context: Context) -> bytes:
        return oip_pb2.ServerLiveResponse(live=True).SerializeToString()

    handlers: dict[str, Any] = {"ServerLive": grpc.unary_unary_rpc_method_handler(report_live)}
    return grpc.method_handlers_generic_handler("inference.GRPCInferenceService", handlers)
