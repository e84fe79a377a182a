"""Aggregates every service's metrics, and serves them over gRPC."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import grpc
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.openmetrics.exposition import generate_latest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from maproom.runtime.metrics import render_metrics
from maproom.runtime.rpc import Context
from maproom.v1 import monitor_pb2 as api
from maproom.v1 import monitor_pb2_grpc as rpc


class AggregatingMonitor(rpc.MonitorServiceServicer):
    def __init__(self, channels: Mapping[str, grpc.aio.Channel]) -> None:
        self._stubs = {
            instance: rpc.MonitorServiceStub(channel) for instance, channel in channels.items()
        }

    async def GetMetrics(
        self, request: api.GetMetricsRequest, context: Context
    ) -> api.GetMetricsResponse:
        text = generate_latest(await self.build_collector())  # type: ignore[no-untyped-call]
        return api.GetMetricsResponse(text=text.decode())

    async def build_collector(self) -> Any:
        """Fetch every instance's metrics, and return them as a Prometheus collector."""
        texts = await asyncio.gather(*map(self._fetch_metrics, self._stubs))
        text_by_instance = dict(zip(self._stubs, texts, strict=True))
        families = await asyncio.to_thread(_merge_metrics, text_by_instance)
        return SimpleNamespace(collect=lambda: families)

    async def _fetch_metrics(self, instance: str) -> str:
        """Return "" if `instance` does not answer."""
        if instance == "gateway":
            return render_metrics()
        with suppress(grpc.aio.AioRpcError):
            response = await self._stubs[instance].GetMetrics(api.GetMetricsRequest(), timeout=1)
            return response.text
        return ""


def _merge_metrics(text_by_instance: Mapping[str, str]) -> list[Metric]:
    """Label each sample with its instance, and add the gauge `maproom_up`."""
    up_gauge = GaugeMetricFamily("maproom_up", "1 if the service answered.", labels=["service"])
    merged_families: dict[str, Metric] = {up_gauge.name: up_gauge}
    for instance, text in text_by_instance.items():
        up_gauge.add_metric([instance], bool(text))
        for family in text_string_to_metric_families(text or "# EOF\n"):  # type: ignore[no-untyped-call]
            merged = merged_families.setdefault(
                family.name, Metric(family.name, family.documentation, family.type)
            )
            merged.samples += [
                sample._replace(labels=sample.labels | {"service": instance})
                for sample in family.samples
            ]
    return list(merged_families.values())
