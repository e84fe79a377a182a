"""Measures the optimality gap and the run time of `allocate`.

    python benchmarks/allocation.py [DIRECTORY]

DIRECTORY holds the wta_*.txt instances of github.com/tuliotoffolo/wta. Random instances have no
published value, so they are compared with their linear relaxation.
"""

import argparse
import time
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array

from maproom.expert import allocate

PUBLISHED_VALUES = {
    "50x100x1": 1734.302,
    "50x100x2": 123.838,
    "50x100x3": 20.590,
    "100x200x2": 116.057,
}
# Shooters, shots per shooter, the range of hit probabilities, and the number of instances.
RANDOM_INSTANCE_CLASSES = (
    (50, 2, (0, 1), 6),
    (50, 3, (0, 1), 6),
    (50, 3, (0.6, 0.9), 6),
    (100, 2, (0, 1), 2),
    (100, 3, (0, 1), 2),
    (200, 2, (0, 1), 2),
    (200, 3, (0, 1), 3),
)
BOUND_CANDIDATE_COUNT = 24


def compute_surviving_value(target_values, hit_probabilities, shot_counts):
    return target_values @ ((1 - hit_probabilities) ** shot_counts).prod(axis=0)


def time_allocation(target_values, hit_probabilities, shots_per_shooter):
    """Return the surviving value that `allocate` reaches, and its run time in milliseconds."""
    shots = np.full(len(hit_probabilities), shots_per_shooter)
    start_s = time.perf_counter()
    shot_counts = allocate(target_values, hit_probabilities, shots)
    elapsed_ms = 1_000 * (time.perf_counter() - start_s)
    return compute_surviving_value(target_values, hit_probabilities, shot_counts), elapsed_ms


def compute_relaxed_value(target_values, hit_probabilities, shots_per_shooter):
    """Return the linear relaxation's optimum, by column generation with HiGHS.

    A column is up to three shots at a target, from its BOUND_CANDIDATE_COUNT best shooters.
    """
    shooter_count, target_count = hit_probabilities.shape
    targets = np.arange(target_count)
    best_shooters = np.argsort(-hit_probabilities, axis=0)[:BOUND_CANDIDATE_COUNT]
    best_shooters = np.vstack([best_shooters, np.full(target_count, shooter_count)])  # no shot
    ranks = list(combinations_with_replacement(range(len(best_shooters)), 3))
    shooters = best_shooters[ranks]  # (columns, 3, targets); the last column has no shot
    miss_probabilities = np.vstack([1 - hit_probabilities, np.ones(target_count)])
    costs = target_values * miss_probabilities[shooters, targets].prod(axis=1)
    is_used = np.zeros(costs.shape, bool)
    is_used[-1] = True
    while True:
        columns, column_targets = is_used.nonzero()
        indices = np.arange(len(columns))
        rows = shooters[columns, :, column_targets].ravel()
        usage = csr_array((np.ones(len(rows)), (rows, indices.repeat(3))))[:-1]
        choices = csr_array((np.ones(len(columns)), (column_targets, indices)))
        capacities = np.full(shooter_count, shots_per_shooter)
        result = linprog(costs[is_used], usage, capacities, choices, np.ones(target_count))
        prices = np.append(-result.ineqlin.marginals, 0)
        reduced_costs = costs + prices[shooters].sum(axis=1) - result.eqlin.marginals
        if reduced_costs.min() > -1e-6:
            return result.fun
        is_used[reduced_costs.argpartition(3, axis=0)[:3], targets] = True


def read_instance(path):
    """Return the target values, hit probabilities and shots per shooter in a wta_*.txt file."""
    numbers = np.array(path.read_text().split(), float)
    shooter_count, target_count, shots_per_shooter = numbers[:3].astype(int)
    target_values = numbers[3 : 3 + target_count]
    rows = numbers[3 + target_count :].reshape(-1, 3)  # shooter, target, hit probability
    return target_values, rows[:, 2].reshape(shooter_count, target_count), shots_per_shooter


def sample_instance(rng, shooter_count, shots_per_shooter, hit_range):
    """Return an instance in the form of `read_instance`, with two targets per shooter."""
    target_count = 2 * shooter_count
    target_values = rng.uniform(1, 100, target_count)
    hit_probabilities = rng.uniform(*hit_range, (shooter_count, target_count))
    return target_values, hit_probabilities, shots_per_shooter


def measure_published_instances(directory):
    for name, published_value in PUBLISHED_VALUES.items():
        value, elapsed_ms = time_allocation(*read_instance(directory / f"wta_{name}.txt"))
        gap = value / published_value - 1
        print(f"{name}: {gap:.2%} above the published value in {elapsed_ms:.0f} ms")


def measure_random_instances():
    rng = np.random.default_rng(0)
    for shooter_count, shots_per_shooter, hit_range, instance_count in RANDOM_INSTANCE_CLASSES:
        gaps = []
        for _ in range(instance_count):
            instance = sample_instance(rng, shooter_count, shots_per_shooter, hit_range)
            value, elapsed_ms = time_allocation(*instance)
            gaps.append(value / compute_relaxed_value(*instance) - 1)
        print(
            f"random {shooter_count}x{2 * shooter_count}x{shots_per_shooter}, "
            f"hit probabilities {hit_range[0]} to {hit_range[1]}: "
            f"mean gap {np.mean(gaps):.2%}, max {max(gaps):.2%}, in {elapsed_ms:.0f} ms"
        )
    _, elapsed_ms = time_allocation(*sample_instance(rng, 500, 2, (0, 1)))
    print(f"random 500x1000x2: {elapsed_ms:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path)
    arguments = parser.parse_args()
    allocate([1, 2], [[0.5, 0.5]], [1])  # load the kernel before timing
    if arguments.directory:
        measure_published_instances(arguments.directory)
    measure_random_instances()


if __name__ == "__main__":
    main()
