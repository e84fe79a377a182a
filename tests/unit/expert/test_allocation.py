"""`maproom.expert.allocate`, and the assignment kernel under it."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from helpers.paths import OUTSIDE, needs_outside_data
from maproom.expert import allocate
from maproom.expert.shot_pricing import is_suited_to_prices
from maproom.kernels.allocation import allocate_shots
from maproom.kernels.assignment import solve_assignment

rngs = st.integers(0, 10**6).map(np.random.default_rng)


def compute_surviving_value(values, hit, counts):
    return values @ ((1 - hit) ** counts).prod(axis=0)


@given(rngs, st.integers(1, 20), st.integers(0, 10), st.booleans())
def test_the_assignment_cost_equals_scipys(rng, row_count, extra_column_count, has_ties):
    cost = rng.normal(size=(row_count, row_count + extra_column_count))
    cost = cost.round() if has_ties else cost
    columns = solve_assignment(cost)
    assert len(set(columns)) == row_count
    assert cost[range(row_count), columns].sum() == pytest.approx(
        cost[linear_sum_assignment(cost)].sum()
    )


@given(rngs, st.integers(1, 30), st.integers(1, 30))
def test_a_problem_with_certain_hits_is_solved_exactly(rng, shooters, targets):
    values = rng.uniform(1, 100, targets)
    hit = rng.random((shooters, targets)) < 0.15
    best = (hit * values)[linear_sum_assignment(hit * values, maximize=True)].sum()
    counts = allocate(values, hit, np.ones(shooters))
    assert compute_surviving_value(values, hit, counts) == pytest.approx(values.sum() - best)


@given(rngs)
@example(np.random.default_rng(410_829))  # 77 annealing stages end in a local minimum
def test_small_problems_match_exhaustive_search(rng):
    values = rng.uniform(1, 100, 4)
    hit = rng.random((3, 4))
    shots = [1, 2, 2]
    shooter = np.repeat(range(3), shots)
    min_value = np.inf
    for targets in itertools.product(range(4), repeat=5):
        counts = np.zeros((3, 4))
        np.add.at(counts, (shooter, targets), 1)
        min_value = min(min_value, compute_surviving_value(values, hit, counts))
    counts = allocate(values, hit, shots)
    assert counts.sum(axis=1).tolist() == shots
    assert compute_surviving_value(values, hit, counts) == pytest.approx(min_value)


@needs_outside_data
@pytest.mark.parametrize(
    ("name", "published"),
    [("50x100x1", 1734.302), ("50x100x2", 123.838), ("50x100x3", 20.590), ("100x200x2", 116.057)],
)
def test_public_instances_come_within_1_percent_in_any_order(name, published):
    numbers = np.array((OUTSIDE / "allocation" / f"wta_{name}.txt").read_text().split(), float)
    shooters, targets, shots = numbers[:3].astype(int)
    values = numbers[3 : 3 + targets]
    hit = numbers[3 + targets :][2::3].reshape(shooters, targets)
    for order in (np.arange(targets), np.random.default_rng(1).permutation(targets)):
        counts = allocate(values[order], hit[:, order], np.full(shooters, shots))
        assert compute_surviving_value(values[order], hit[:, order], counts) <= 1.01 * published


@pytest.mark.parametrize("seed", range(3))
def test_prices_beat_annealing_alone_and_respect_uneven_shots(seed):
    rng = np.random.default_rng(seed)
    values, hit = rng.uniform(1, 100, 100), rng.random((60, 100))
    shots = rng.integers(0, 6, 60)
    shooters = np.repeat(np.arange(60), shots)
    annealed = np.zeros(hit.shape)
    np.add.at(annealed, (shooters, allocate_shots(values, hit, shooters, 77)), 1)
    counts = allocate(values, hit, shots)
    assert counts.sum(axis=1).tolist() == shots.tolist()
    assert compute_surviving_value(values, hit, counts) < compute_surviving_value(
        values, hit, annealed
    )


def test_prices_do_not_suit_targets_that_all_have_the_same_best_shooters():
    hit = np.repeat(np.linspace(0.2, 0.9, 50)[:, None], 100, axis=1)
    assert not is_suited_to_prices(hit, np.full(50, 2))


def test_a_large_problem_with_certain_hits_leaves_no_value():
    hit = np.tile(np.eye(40), 2)
    assert compute_surviving_value(np.ones(80), hit, allocate(np.ones(80), hit, [2] * 40)) == 0


def test_a_shot_with_no_expected_value_is_not_assigned():
    assert allocate([5, 0], [[0, 0.9], [0.5, 0.9]], [3, 2]).tolist() == [[0, 0], [2, 0]]


def test_no_targets_or_no_shots_give_an_empty_allocation():
    assert allocate([], np.zeros((2, 0)), [1, 1]).shape == (2, 0)
    assert allocate([1], [[0.5]], [0]).tolist() == [[0]]


@pytest.mark.parametrize(
    ("values", "hit", "shots", "message"),
    [
        ([1], [[1.5]], [1], r"hit\[0, 0\] is 1.5"),
        ([-1], [[0.5]], [1], r"values\[0\] is -1"),
        ([1], [[0.5]], [1.5], "whole number"),
        ([1, 2], [[0.5]], [1], r"hit has shape \(1, 1\), not \(1, 2\)"),
        ([1], [[0.5], [0.5]], [20_000, 20_000], "over the limit"),
    ],
)
def test_an_error_names_the_invalid_argument(values, hit, shots, message):
    with pytest.raises(ValueError, match=message):
        allocate(values, hit, shots)
