"""Measures the server's share of an edit, and of a turn of a whole class.

    python benchmarks/orders.py edits jungle
    python benchmarks/orders.py class skirmish --commanders 30

Each commander makes the calls of the console's board: a long poll, the board, and the odds.
"""

import argparse
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from maproom.v1.decision_pb2 import Turn
from stack import get_cpu_seconds, run_stack

EDIT_COUNT = 20
SELECTED_UNIT_COUNT = 6
THINK_TIME_S = (2.0, 6.0)


class CpuMeter:
    """Measures each service's CPU time since the last reading."""

    def __init__(self, stack):
        services = stack.client.status().services
        self._processes = {service.name: psutil.Process(service.pid) for service in services}
        self._last_s = defaultdict(float)
        self.format_reading(1)

    def format_reading(self, operation_count):
        """Return the milliseconds per operation of each service that used any."""
        now_s = {name: get_cpu_seconds(process) for name, process in self._processes.items()}
        used_ms = {
            name: (seconds - self._last_s[name]) * 1000 / operation_count
            for name, seconds in now_s.items()
        }
        self._last_s = now_s
        return ", ".join(f"{name} {ms:.1f}" for name, ms in used_ms.items() if ms >= 1)


def format_latencies(latencies_s):
    p50_ms, p95_ms = np.percentile(latencies_s, [50, 95]) * 1000
    return f"p50 {p50_ms:.0f} ms, p95 {p95_ms:.0f} ms"


def measure_edits(stack, arguments):
    """Time each kind of call, with a new point near the first objective every time."""
    exercise = stack.client.start(arguments.scenario, 3)
    while (turn := exercise.next_turn()).exercise.turn < arguments.turns:
        exercise.approve(turn.advice.options[0])
    plan = turn.advice.options[0]
    all_ids = [order.unit for order in plan.orders]
    some_ids = all_ids[:SELECTED_UNIT_COUNT]
    objective = turn.situation.objectives[0]
    routed_plan = exercise.give_order(plan, "go", some_ids, (objective.x, objective.y))

    def edit_plan(base, kind, unit_ids):
        return lambda position: exercise.board(exercise.give_order(base, kind, unit_ids, position))

    calls = {
        "menu of six units": lambda position: exercise.list_actions(plan, some_ids, position),
        "move one unit, and board": edit_plan(plan, "move", some_ids[:1]),
        "send six units, and board": edit_plan(plan, "go", some_ids),
        "move one of them, and board": edit_plan(routed_plan, "move", some_ids[:1]),
        "send all units, and board": edit_plan(plan, "go", all_ids),
    }
    meter = CpuMeter(stack)
    for name, call in calls.items():
        latencies_s = []
        for index in range(EDIT_COUNT):
            start_s = time.perf_counter()
            call((objective.x - index % 5, objective.y - index // 5))
            latencies_s.append(time.perf_counter() - start_s)
        print(
            f"{name}: {format_latencies(latencies_s)}; CPU ms: {meter.format_reading(EDIT_COUNT)}"
        )


def play_commander(exercise, turn_count, asks_for_odds):
    """Return the seconds from each approval to the board of the next turn."""
    rng = random.Random(exercise.id)
    exercise.next_turn()
    response = exercise.board()
    latencies_s = []
    while len(latencies_s) < turn_count and response.turn.phase == Turn.PHASE_DECIDING:
        deadline_s = time.monotonic() + rng.uniform(*THINK_TIME_S)
        version = ""
        while (remaining_s := deadline_s - time.monotonic()) > 0:
            if asks_for_odds:
                version = exercise.odds("", version, remaining_s).version
            else:
                version = exercise.wait_for_change(version, remaining_s)
        start_s = time.perf_counter()
        exercise.approve(response.recommendation_id)
        exercise.next_turn()
        response = exercise.board()
        latencies_s.append(time.perf_counter() - start_s)
    return latencies_s


def measure_class(stack, arguments):
    exercises = [
        stack.client.start(arguments.scenario, seed) for seed in range(arguments.commanders)
    ]
    meter = CpuMeter(stack)
    with ThreadPoolExecutor(len(exercises)) as executor:
        futures = [
            executor.submit(play_commander, exercise, arguments.turns, arguments.odds)
            for exercise in exercises
        ]
        latencies_s = [latency_s for future in futures for latency_s in future.result()]
    print(f"{len(latencies_s)} turns: {format_latencies(latencies_s)}")
    print(f"CPU ms per turn: {meter.format_reading(len(latencies_s))}")


def main():
    measurements = {"edits": measure_edits, "class": measure_class}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("scenario")
    parser.add_argument("--turns", type=int, default=5, help="to play; `edits` plays them first")
    parser.add_argument("--commanders", type=int, default=30)
    parser.add_argument("--odds", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    with run_stack("--no-console") as stack:
        measurements[arguments.measurement](stack, arguments)


if __name__ == "__main__":
    main()
