"""Weapon-target assignment for one problem: the allocation kernel, with validation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maproom.common.errors import InvalidArgumentError
from maproom.expert.shot_pricing import decide_salvos, is_suited_to_prices
from maproom.kernels.allocation import allocate_shots
from maproom.kernels.array_validation import to_checked_array
from maproom.kernels.jit import Array

MAX_SHOTS = 20_000
MAX_SHOT_TARGET_PAIRS = 20_000_000
_MIN_STAGE_COUNT = 77
_MIN_SHOT_STAGES = 2_000  # a stage's work is per shot, so few shots get more stages
_MIN_REMAINDER_SHOT_STAGES = 16_000
_MAX_PRICED_VALUE_RATIO = 1.01  # to the value after a short annealing


class _Problem(NamedTuple):
    target_values: Array
    hit_probabilities: Array
    shot_counts: Array

    def compute_surviving_value(self, allocation: Array) -> float:
        return float(self.target_values @ ((1 - self.hit_probabilities) ** allocation).prod(axis=0))


def allocate(values: ArrayLike, hit: ArrayLike, shots: ArrayLike) -> NDArray[np.int64]:
    """Assign shots to targets so as to minimise the expected value that survives.

    A shot that could destroy nothing of value is not assigned. The result is deterministic.

    Args:
        values: each target's value, with shape (targets,).
        hit: hit probabilities, with shape (shooters, targets).
        shots: each shooter's number of shots, with shape (shooters,).

    Returns:
        The number of shots from each shooter at each target, with shape (shooters, targets).
    """
    target_values = to_checked_array("values", values, ("targets",), low=0)
    shot_counts = to_checked_array("shots", shots, ("shooters",), low=0, high=MAX_SHOTS)
    hit_probabilities = to_checked_array(
        "hit", hit, (len(shot_counts), len(target_values)), low=0, high=1
    )
    if (shot_counts % 1).any():
        raise InvalidArgumentError(f"shots[{(shot_counts % 1).argmax()}] is not a whole number")
    if (
        shot_counts.sum() > MAX_SHOTS
        or shot_counts.sum() * len(target_values) > MAX_SHOT_TARGET_PAIRS
    ):
        raise InvalidArgumentError(
            f"{shot_counts.sum():,.0f} shots at {len(target_values):,} targets is over the limit "
            f"of {MAX_SHOTS:,} shots and {MAX_SHOT_TARGET_PAIRS:,} pairs of the two"
        )
    problem = _Problem(target_values, hit_probabilities, shot_counts.astype(np.int64))
    allocation = _solve_by_prices(problem)
    if allocation is None:
        allocation = _solve_by_annealing(problem)
    allocation[hit_probabilities * target_values == 0] = 0
    return allocation


def _solve_by_annealing(
    problem: _Problem, min_shot_stages: int = _MIN_SHOT_STAGES, min_stages: int = _MIN_STAGE_COUNT
) -> Array:
    allocation = np.zeros(problem.hit_probabilities.shape, np.int64)
    shooter_by_shot = np.repeat(np.arange(len(allocation)), problem.shot_counts)
    if len(shooter_by_shot) and len(problem.target_values):
        stage_count = max(min_stages, min_shot_stages // len(shooter_by_shot))
        hit_probabilities = np.ascontiguousarray(problem.hit_probabilities)
        target_by_shot = allocate_shots(
            problem.target_values, hit_probabilities, shooter_by_shot, stage_count
        )
        np.add.at(allocation, (shooter_by_shot, target_by_shot), 1)
    return allocation


def _solve_by_prices(problem: _Problem) -> Array | None:
    """Return None if the problem does not suit prices, or a short annealing clearly beats them."""
    target_values, hit_probabilities, shot_counts = problem
    if not is_suited_to_prices(hit_probabilities, shot_counts):
        return None
    reference = _solve_by_annealing(problem, 0, min_stages=1)
    reference_value = problem.compute_surviving_value(reference)
    if reference_value < np.finfo(np.float32).tiny:  # it sets the scale of the prices
        return None
    allocation, is_decided = decide_salvos(*problem, reference_value / len(target_values))
    remainder = _Problem(
        target_values[~is_decided],
        hit_probabilities[:, ~is_decided],
        shot_counts - allocation.sum(axis=1),
    )
    allocation[:, ~is_decided] = _solve_by_annealing(remainder, _MIN_REMAINDER_SHOT_STAGES)
    value = problem.compute_surviving_value(allocation)
    if allocation.sum() < shot_counts.sum() or value > _MAX_PRICED_VALUE_RATIO * reference_value:
        return None
    return allocation if value < reference_value else reference
