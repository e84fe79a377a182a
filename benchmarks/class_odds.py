"""Measures the odds that a class gets before each verdict, and then its reviews, all at once.

Each commander thinks for 3 to 5 s, and overrides the recommended plan in one turn of five.
"""

import argparse
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from maproom.stats.wilson import compute_wilson_interval
from stack import run_stack

THINKING_TIME_S = (3, 5)
OVERRIDE_PROBABILITY = 0.2
FULL_PLAYOUT_COUNT = 256


def poll_odds(exercise, duration_s):
    """Poll as the console does, and return the last response."""
    deadline_s = time.monotonic() + duration_s
    response = exercise.odds()
    while (remaining_s := deadline_s - time.monotonic()) > 0:
        response = exercise.odds("", response.version, wait_s=remaining_s)
    return response


def command_exercise(client, scenario, seed, rng, review_barrier):
    """Return the odds at each verdict, and the seconds and the playouts of the review."""
    exercise = client.start(scenario, seed)
    final_odds = []
    for _ in exercise.decisions():
        response = poll_odds(exercise, rng.uniform(*THINKING_TIME_S))
        final_odds.append(response.odds)
        exercise.approve(response.options[-1 if rng.random() < OVERRIDE_PROBABILITY else 0])
    review_barrier.wait()
    start_s = time.perf_counter()
    review = exercise.review()
    assert not review.failure, review.failure
    return final_odds, time.perf_counter() - start_s, review.playouts


def measure_class(client, scenario, seeds):
    barrier = threading.Barrier(len(seeds))
    with ThreadPoolExecutor(len(seeds)) as executor:
        futures = [
            executor.submit(command_exercise, client, scenario, seed, rng, barrier)
            for seed, rng in zip(seeds, np.random.default_rng(0).spawn(len(seeds)), strict=True)
        ]
        odds_lists, review_times_s, review_playouts = zip(
            *(future.result() for future in futures), strict=True
        )
    all_odds = [odds for odds_list in odds_lists for odds in odds_list]
    playout_counts = np.array([odds.playouts for odds in all_odds])
    widths = np.array(
        [max((plan.win.high - plan.win.low for plan in odds.plans), default=1) for odds in all_odds]
    )
    low, high = compute_wilson_interval(FULL_PLAYOUT_COUNT // 2, FULL_PLAYOUT_COUNT)
    is_full = playout_counts >= FULL_PLAYOUT_COUNT
    print(
        f"{scenario}, {len(set(seeds))} seeds, {len(all_odds)} turns: {is_full.mean():.0%} full, "
        f"{(is_full | (widths <= high - low)).mean():.0%} as narrow, "
        f"{(playout_counts == 0).mean():.0%} with none, median {np.median(playout_counts):.0f} "
        f"playouts; reviews of {np.median(review_playouts):.0f} playouts: "
        f"median {np.median(review_times_s):.1f} s, slowest {max(review_times_s):.1f} s",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+")
    parser.add_argument("--commanders", type=int, default=30)
    parser.add_argument("--seed", type=int, help="one seed for the whole class")
    arguments = parser.parse_args()
    count = arguments.commanders
    seeds = list(range(count)) if arguments.seed is None else [arguments.seed] * count
    with run_stack("--no-console") as stack:
        for scenario in arguments.scenarios:
            measure_class(stack.client, scenario, seeds)


if __name__ == "__main__":
    main()
