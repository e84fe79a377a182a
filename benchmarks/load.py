"""Measures advice latency, memory and overload behaviour with many external exercises.

Each simulator sends a situation of 100 entities on a fixed schedule. Latency is measured from the
scheduled time until a commander's GetTurn, through the gateway, has returned the advice.
"""

import argparse
import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import grpc
import numpy as np
import psutil
import uvloop

from maproom.v1 import decision_pb2 as decision
from maproom.v1 import external_pb2 as external
from maproom.v1.decision_pb2_grpc import DecisionServiceStub
from maproom.v1.external_pb2_grpc import ExternalServiceStub
from stack import get_cpu_seconds, run_stack
from steady_raid import build_raid_files, build_raid_situation

UNIT_COUNT = 12
RAIDER_COUNT = 88
DISTINCT_SITUATION_COUNT = 20
WARM_UP_S = 3
DRAIN_S = 2
MAX_MEMORY_SAMPLES = 10
MIN_MEMORY_INTERVAL_S = 60  # a sample takes CPU time from the services


@dataclass
class LoadStats:
    """Results from all simulators. Latencies are recorded only after `warm_up_end_s`."""

    warm_up_end_s: float = np.inf
    advice_latencies_ms: list[float] = field(default_factory=list)
    rejection_latencies_ms: list[float] = field(default_factory=list)
    degraded_count: int = 0
    missed_count: int = 0

    def record_rejection(self, scheduled_s):
        if scheduled_s > self.warm_up_end_s:
            self.rejection_latencies_ms.append(1_000 * (time.monotonic() - scheduled_s))

    def record_advice(self, scheduled_s, turn, expected_turn_number):
        if scheduled_s <= self.warm_up_end_s:
            return
        self.advice_latencies_ms.append(1_000 * (time.monotonic() - scheduled_s))
        if turn.advice.warnings:
            self.degraded_count += 1
        if turn.exercise.turn != expected_turn_number:
            self.missed_count += 1

    def print_summary(self):
        print_latencies("advised", self.advice_latencies_ms)
        print_latencies("refused", self.rejection_latencies_ms)
        print(f"degraded: {self.degraded_count}; expired before GetTurn: {self.missed_count}")


def print_latencies(label, latencies_ms):
    median_ms, p99_ms, max_ms = np.percentile(latencies_ms or [0], [50, 99, 100])
    print(
        f"{label}: {len(latencies_ms):,}, median {median_ms:.1f} ms, "
        f"p99 {p99_ms:.1f} ms, max {max_ms:.0f} ms"
    )


class ExerciseDriver:
    """Acts as the simulator and the commander of one external exercise."""

    def __init__(self, channel, metadata, stats, sends_verdicts):
        self._stream = ExternalServiceStub(channel).Attach(metadata=metadata)
        self._decision_stub = DecisionServiceStub(channel)
        self._metadata = metadata
        self._stats = stats
        self._sends_verdicts = sends_verdicts
        self._write_lock = asyncio.Lock()
        self._scheduled_s_by_turn = {}
        self._exercise_id = ""

    async def attach(self, files, run_id):
        declaration = external.Declaration(contract_version=1, files=files)
        hello = external.Hello(simulator="load", run=run_id, declaration=declaration)
        await self._write_request(external.AttachRequest(hello=hello))
        self._exercise_id = (await self._stream.read()).welcome.exercise

    async def send_situations(self, situation, start_s, period_s, turn_count):
        reader_task = asyncio.create_task(self._read_responses())
        for turn_number in range(turn_count):
            scheduled_s = start_s + turn_number * period_s
            self._scheduled_s_by_turn[turn_number] = scheduled_s
            await asyncio.sleep(scheduled_s - time.monotonic())
            request = external.AttachRequest(situation=situation)  # copies the shared situation
            request.situation.turn = turn_number
            await self._write_request(request)
        await asyncio.sleep(DRAIN_S)
        assert not reader_task.done(), reader_task.exception()
        reader_task.cancel()

    async def _write_request(self, request):
        async with self._write_lock:
            await self._stream.write(request)

    async def _read_responses(self):
        async with asyncio.TaskGroup() as task_group:
            while response := await self._stream.read():
                if response.HasField("delivery"):
                    await self._acknowledge_delivery(response.delivery)
                    continue
                receipt = response.receipt
                scheduled_s = self._scheduled_s_by_turn.pop(receipt.turn)
                if receipt.overloaded:
                    self._stats.record_rejection(scheduled_s)
                else:
                    assert not receipt.refusal, receipt.refusal
                    task_group.create_task(self._fetch_advice(receipt.turn, scheduled_s))

    async def _acknowledge_delivery(self, delivery):
        acknowledgement = external.Acknowledgement(
            command_id=delivery.id, status=external.Acknowledgement.STATUS_EXECUTED
        )
        await self._write_request(external.AttachRequest(acknowledgement=acknowledgement))

    async def _fetch_advice(self, turn_number, scheduled_s):
        request = decision.GetTurnRequest(exercise=self._exercise_id, wait_s=5)
        try:
            turn = (await self._decision_stub.GetTurn(request, metadata=self._metadata)).turn
        except grpc.aio.AioRpcError as error:
            assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED, error
            self._stats.missed_count += 1
            return
        self._stats.record_advice(scheduled_s, turn, turn_number)
        if self._sends_verdicts and turn.advice.options:
            await self._approve_plan(turn.advice.options[0].id)

    async def _approve_plan(self, plan_id):
        request = decision.SubmitVerdictRequest(
            exercise=self._exercise_id,
            recommendation_id=plan_id,
            decision=decision.SubmitVerdictRequest.DECISION_APPROVE,
            idempotency_key=plan_id,
        )
        with suppress(grpc.aio.AioRpcError):  # under overload the turn may have expired
            await self._decision_stub.SubmitVerdict(request, metadata=self._metadata)


def get_private_bytes(process):
    """Exclude pages that are shared with other services, or that the kernel may reclaim."""
    # psutil's `memory_maps` is slow enough to delay the situations that this script sends.
    totals = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
    return 1_024 * int(re.search(r"Private_Dirty: +(\d+) kB", totals)[1])


async def monitor_resources(services, duration_s):
    """Print the services' memory periodically, and each process's CPU use at the end."""
    service_processes = [(service.name, psutil.Process(service.pid)) for service in services]
    processes = [*service_processes, ("this script", psutil.Process())]
    await asyncio.sleep(WARM_UP_S)
    initial_cpu_s = {process: get_cpu_seconds(process) for _, process in processes}
    start_s = time.monotonic()
    sample_count = int(np.clip(duration_s / MIN_MEMORY_INTERVAL_S, 1, MAX_MEMORY_SAMPLES))
    for _ in range(sample_count):
        await asyncio.sleep(duration_s / sample_count)
        sizes = (get_private_bytes(process) for _, process in service_processes)
        private_mb = await asyncio.to_thread(sum, sizes) / 1e6
        print(f"{time.monotonic() - start_s:6.0f} s: {private_mb:,.0f} MB private", flush=True)
    summary = ", ".join(
        f"{name} {(get_cpu_seconds(process) - initial_cpu_s[process]) / duration_s:.2f}"
        for name, process in processes
    )
    print(f"cores: {summary}")


def build_situations(files):
    situations = [build_raid_situation(files, seed) for seed in range(DISTINCT_SITUATION_COUNT)]
    for situation in situations:
        assert len(situation.units) + len(situation.contacts) == UNIT_COUNT + RAIDER_COUNT
    return situations


async def generate_load(stack, exercise_count, rate_hz, duration_s, sends_verdicts):
    services = stack.client.status().services
    files = build_raid_files(UNIT_COUNT, RAIDER_COUNT, turn_count=2_000)
    situations = build_situations(files)
    channel = grpc.aio.insecure_channel(stack.gateway)
    stats = LoadStats()
    drivers = []
    for index in range(exercise_count):
        driver = ExerciseDriver(channel, stack.auth_metadata, stats, sends_verdicts)
        await driver.attach(files, run_id=str(index))
        drivers.append(driver)
    start_s = time.monotonic() + 0.5
    stats.warm_up_end_s = start_s + WARM_UP_S
    period_s = 1 / rate_hz
    turn_count = round((WARM_UP_S + duration_s) * rate_hz)
    senders = [
        driver.send_situations(
            situations[index % len(situations)],
            start_s + period_s * index / exercise_count,  # staggered evenly over one period
            period_s,
            turn_count,
        )
        for index, driver in enumerate(drivers)
    ]
    await asyncio.gather(monitor_resources(services, duration_s), *senders)
    stats.print_summary()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exercises", dest="exercise_count", type=int, default=100)
    parser.add_argument(
        "--rate", dest="rate_hz", type=float, default=1, help="situations per second per exercise"
    )
    parser.add_argument("--seconds", dest="duration_s", type=float, default=1_200)
    parser.add_argument(
        "--verdicts",
        dest="sends_verdicts",
        action="store_true",
        help="approve each recommendation, and acknowledge its command",
    )
    arguments = parser.parse_args()
    with run_stack("--no-console") as stack:
        uvloop.run(generate_load(stack, **vars(arguments)))


if __name__ == "__main__":
    main()
