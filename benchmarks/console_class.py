"""Measures how soon the next turn shows while a class plays, each commander in their own page.

Every page has its own token, Streamlit session and socket, and asks for odds as usual. The browser
runs on this machine too, so its CPU time is listed apart from the servers'.
"""

import argparse
import random
import time
from collections import Counter
from contextlib import suppress

import psutil

from browser import open_board, open_browser, print_latencies
from stack import get_cpu_seconds, run_stack

# Approves after each think time, and returns the latencies. It stops early if the game ends.
PLAY_SCRIPT = """(board, thinkTimesMs) => {
  const plan = board.querySelector(".plan");
  const button = board.querySelector(".approve");
  const sleep = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));
  const hasEnded = () => board.querySelector(".result");
  window.latencies = (async () => {
    const latenciesMs = [];
    for (const thinkTimeMs of thinkTimesMs) {
      await sleep(thinkTimeMs);
      while (button.ariaDisabled === "true" && !hasEnded()) await sleep(50);
      if (hasEnded()) break;
      const before = plan.dataset.plan;
      const isNextTurn = () => hasEnded() || ![before, ""].includes(plan.dataset.plan);
      const painted = waitForPaint(board, isNextTurn);
      const startMs = performance.now();
      button.click();
      latenciesMs.push((await painted) - startMs);
    }
    return latenciesMs;
  })();
}"""


def measure_cpu_seconds(stack):
    """Return the CPU time so far of each service, of the console and of the browser."""
    names = {service.pid: service.name for service in stack.client.status().services}
    cpu_seconds = Counter()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "maproom.console.launch" in process.cmdline():
                names[process.pid] = "console"
            name = "browser" if "chrom" in process.name() else names.get(process.pid, "other")
            cpu_seconds[name] += get_cpu_seconds(process)
    return cpu_seconds


def play_class(stack, pages, turn_count, think_s):
    rng = random.Random(1)
    cpu_seconds_before = measure_cpu_seconds(stack)
    start_s = time.perf_counter()
    for page in pages:
        think_times_ms = [rng.uniform(0, 2000 * think_s) for _ in range(turn_count)]
        page.locator(".board").evaluate(PLAY_SCRIPT, think_times_ms)
    latencies_ms = [latency for page in pages for latency in page.evaluate("window.latencies")]
    elapsed_s = time.perf_counter() - start_s
    print_latencies(f"next turn, {len(pages)} commanders in {elapsed_s:.0f} s", latencies_ms)
    cpu_seconds = measure_cpu_seconds(stack) - cpu_seconds_before
    costs = (
        f"{name} {1000 * seconds / len(latencies_ms):.0f}"
        for name, seconds in cpu_seconds.most_common()
    )
    print(f"CPU ms per turn: {', '.join(costs)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", default="skirmish")
    parser.add_argument("--commanders", type=int, default=30)
    parser.add_argument("--turns", type=int, default=8)
    parser.add_argument(
        "--think-s", type=float, default=8, help="the mean; each is uniform from 0 to twice this"
    )
    parser.add_argument(
        "--hide-maps",
        action="store_true",
        help="do not paint the maps, which a real class does on its own machines",
    )
    arguments = parser.parse_args()
    with run_stack() as stack, open_browser() as browser:
        console_url = stack.create_console_url("").partition("?")[0]
        pages = []
        for number in range(arguments.commanders):
            exercise = stack.client.start(arguments.scenario, seed=number)
            user = stack.client.add_user(f"commander {number}", "commander", exercise=exercise.id)
            url = f"{console_url}?token={user.token}&exercise={exercise.id}"
            pages.append(open_board(browser, url, 1366, 768))
            if arguments.hide_maps:
                pages[-1].locator(".frame").evaluate("(frame) => (frame.hidden = true)")
        play_class(stack, pages, arguments.turns, arguments.think_s)


if __name__ == "__main__":
    main()
