"""Measures what it costs to watch, instruct and finish a class, and to audit a call."""

import argparse
import time
from contextlib import contextmanager

import psutil

from browser import open_browser
from maproom.client import instructions
from stack import get_cpu_seconds, run_stack

CALL_COUNT = 100
WATCH_DURATION_S = 20


def get_stack_cpu_seconds(stack):
    processes = psutil.Process(stack.supervisor_pid).children(recursive=True)
    return sum(map(get_cpu_seconds, processes))


@contextmanager
def report_cost(stack, label, call_count=1):
    """Print the block's wall time and the whole stack's CPU time, for each of `call_count`."""
    start_cpu_s = get_stack_cpu_seconds(stack)
    start_s = time.perf_counter()
    yield
    wall_ms = 1000 * (time.perf_counter() - start_s) / call_count
    cpu_ms = 1000 * (get_stack_cpu_seconds(stack) - start_cpu_s) / call_count
    print(f"{label}: {wall_ms:,.1f} ms, {cpu_ms:,.1f} ms of CPU", flush=True)


def report_load(stack, label):
    start_cpu_s = get_stack_cpu_seconds(stack)
    time.sleep(WATCH_DURATION_S)
    core_fraction = (get_stack_cpu_seconds(stack) - start_cpu_s) / WATCH_DURATION_S
    print(f"{label}: {core_fraction:.1%} of a core", flush=True)


def start_class(stack, scenario, student_count):
    """Return the class's name. The students' turns differ, so that they share few forecasts."""
    client = stack.client
    name = f"class-{student_count}"
    names = [f"{name}-{index}" for index in range(student_count)]
    with report_cost(stack, "start"):
        members = client.start_class(name, names, scenario, [instructions.clock(3_600)], seed=1)
    for index, member in enumerate(members):
        exercise = client.exercise(member.user.exercise)
        for _ in range(index % 3):
            exercise.approve(exercise.next_turn().advice.options[0])
        exercise.next_turn()
    return name


def measure_class(stack, scenario, student_count, should_finish):
    print(f"{student_count} students in {scenario}")
    client = stack.client
    name = start_class(stack, scenario, student_count)
    with report_cost(stack, "one refresh, without odds", CALL_COUNT):
        for _ in range(CALL_COUNT):
            client.get_class(name, estimate_odds=False)
    with open_browser() as browser:
        page = browser.new_page()
        page.goto(stack.create_console_url(f"page=classes&class={name}"))
        page.get_by_role("link", name=f"{name}-0").wait_for(timeout=120_000)
        report_load(stack, "the stack with the class page open")
    members = client.get_class(name, estimate_odds=False).members
    print(f"chances of winning by then: {sum(member.HasField('win') for member in members)}")
    for label, instruction in [
        ("pause everyone", instructions.pause()),
        ("brief everyone", instructions.brief("Hold.")),
        ("resume everyone", instructions.resume()),
    ]:
        with report_cost(stack, label):
            client.instruct_class(name, instruction)
    if should_finish:
        with report_cost(stack, "finish everyone"):
            client.finish_class(name)
            while (response := client.get_class(name, estimate_odds=False)).finishing:
                time.sleep(1)
        print(f"ended: {sum(bool(member.summary.result) for member in response.members)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, nargs="+", default=[30, 200])
    parser.add_argument("--scenario", default="skirmish")
    parser.add_argument("--finish", action="store_true", help="also play each class to its end")
    arguments = parser.parse_args()
    with run_stack() as stack:
        report_load(stack, "the idle stack")
        for label, call in [
            ("a call that is not audited", stack.client.whoami),
            ("a call that is audited", stack.client.revoke_sign_in_codes),
        ]:
            with report_cost(stack, label, 5 * CALL_COUNT):
                for _ in range(5 * CALL_COUNT):
                    call()
        for student_count in arguments.students:
            measure_class(stack, arguments.scenario, student_count, arguments.finish)


if __name__ == "__main__":
    main()
