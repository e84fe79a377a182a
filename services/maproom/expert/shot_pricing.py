"""Decides most of a large allocation by prices on the shooters' shots.

A *salvo* is up to three shots at one target. Given a price for each shooter's shot, each target
can choose its salvo alone, and at the right prices the choices fit the shots that exist. That is
the Lagrangian dual of the problem, whose linear relaxation is integral for about nine targets in
ten. The prices come from Newton's method, with each choice a softmin at a falling temperature.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from maproom.kernels.jit import Array

_MIN_SHOTS = 60  # with fewer, annealing alone is as good, and faster
_MAX_SIZE = 600  # shooters or targets; a Newton step takes cubic time
_MAX_SALVO_SIZE = 3
# By salvo size from 1: how many of a target's best shooters its salvos draw on.
_CANDIDATE_COUNTS = (14, 18, 6)
# As multiples of a target's mean surviving value.
_TEMPERATURES = np.geomspace(1.5, 0.01, 10)
_STEPS_PER_TEMPERATURE = 3
_MAX_STEP = 2.0  # in temperatures
_RIDGE = 0.01  # for a shooter whose demand does not vary
_MAX_COST_IN_TEMPERATURES = 12  # above a target's best salvo; a costlier one is dropped
_MIN_DECIDED_PROBABILITY = 0.9


class _Salvos(NamedTuple):
    """In order of target, with at least one for each."""

    targets: Array
    shooters: Array  # (_MAX_SALVO_SIZE, salvos), padded with the shooter count
    surviving_values: Array

    def select(self, mask: Array) -> "_Salvos":
        return _Salvos(*(column[..., mask] for column in self))


def is_suited_to_prices(hit_probabilities: Array, shot_counts: Array) -> bool:
    """Return whether there is about a shot or two for each target, and salvos for every shooter.

    Where all targets have the same best shooters, the salvos leave the other shooters out.
    """
    shooter_count, target_count = hit_probabilities.shape
    min_shot_count = max(_MIN_SHOTS, 0.75 * target_count)
    has_suitable_size = max(shooter_count, target_count) <= _MAX_SIZE
    if not (has_suitable_size and min_shot_count <= shot_counts.sum() <= 2 * target_count):
        return False
    rank_count = np.clip(shooter_count // 4, _CANDIDATE_COUNTS[-1], _CANDIDATE_COUNTS[0])
    best_shooters = _rank_shooters(hit_probabilities, shot_counts)[:rank_count]
    return bool((np.bincount(best_shooters.ravel(), minlength=shooter_count) >= shot_counts).all())


def decide_salvos(
    target_values: Array, hit_probabilities: Array, shot_counts: Array, mean_surviving_value: float
) -> tuple[Array, Array]:
    """Return the shots as (shooters, targets), and the mask of the targets that they settle.

    `mean_surviving_value` is that of one target under any good allocation, and must be positive.
    """
    shooter_count, target_count = hit_probabilities.shape
    salvos = _list_salvos(target_values, hit_probabilities, shot_counts)
    prices = np.append(np.full(shooter_count, mean_surviving_value), 0)
    for temperature in mean_surviving_value * _TEMPERATURES:
        for _ in range(_STEPS_PER_TEMPERATURE):
            costs = (salvos.surviving_values + prices[salvos.shooters].sum(axis=0)) / temperature
            costs, probabilities = _compute_softmin(salvos.targets, costs)
            step = _compute_newton_step(salvos, probabilities, shot_counts, prices[:-1] > 0)
            prices[:-1] = np.maximum(prices[:-1] + temperature * step, 0)
        is_kept = costs <= _MAX_COST_IN_TEMPERATURES
        salvos = salvos.select(is_kept)
    decided = salvos.select(probabilities[is_kept] >= _MIN_DECIDED_PROBABILITY)
    allocation = np.zeros((shooter_count + 1, target_count), np.int64)
    np.add.at(allocation, (decided.shooters, decided.targets), 1)
    allocation = allocation[:-1]
    is_decided = np.isin(np.arange(target_count), decided.targets)
    is_decided &= ~allocation[allocation.sum(axis=1) > shot_counts].any(axis=0)
    return allocation * is_decided, is_decided


def _compute_softmin(targets: Array, costs: Array) -> tuple[Array, Array]:
    """Return each salvo's cost above its target's best, and its probability for that target."""
    starts = np.searchsorted(targets, np.arange(targets[-1] + 1))
    costs = costs - np.minimum.reduceat(costs, starts)[targets]
    weights = np.exp(-costs)
    return costs, weights / np.add.reduceat(weights, starts)[targets]


def _compute_newton_step(
    salvos: _Salvos, probabilities: Array, shot_counts: Array, has_price: Array
) -> Array:
    """Return the change of prices, in temperatures, that brings the demand to `shot_counts`."""
    row_count = len(shot_counts) + 1

    def sum_probabilities(columns: Array, column_count: int) -> Array:
        indices = salvos.shooters * column_count + columns
        weights = np.broadcast_to(probabilities, indices.shape)
        sums = np.bincount(indices.ravel(), weights.ravel(), row_count * column_count)
        return sums.reshape(row_count, column_count)[:-1]

    demands = sum_probabilities(salvos.targets, salvos.targets[-1] + 1)
    products = sum(sum_probabilities(row, row_count)[:, :-1] for row in salvos.shooters)
    covariance = products - demands @ demands.T + _RIDGE * np.eye(len(shot_counts))
    excess_demands = demands.sum(axis=1) - shot_counts
    is_free = has_price | (excess_demands > 0)  # no price falls below 0
    step = np.zeros(len(shot_counts))
    step[is_free] = np.linalg.solve(covariance[np.ix_(is_free, is_free)], excess_demands[is_free])
    return step.clip(-_MAX_STEP, _MAX_STEP)


def _rank_shooters(hit_probabilities: Array, shot_counts: Array) -> Array:
    """Return (shooters, targets): each target's shooters, the best first and the empty last."""
    return np.argsort(-hit_probabilities * (shot_counts > 0)[:, None], axis=0, kind="stable")


def _list_salvos(target_values: Array, hit_probabilities: Array, shot_counts: Array) -> _Salvos:
    shooter_count, target_count = hit_probabilities.shape
    rank_rows = [
        ranks + (-1,) * (_MAX_SALVO_SIZE - size)
        for size, candidate_count in enumerate((1, *_CANDIDATE_COUNTS))
        for ranks in combinations_with_replacement(range(min(candidate_count, shooter_count)), size)
    ]
    # The padding is a last shooter, who always misses.
    shooters_by_rank = _rank_shooters(hit_probabilities, shot_counts)
    shooters_by_rank = np.vstack([shooters_by_rank, np.full(target_count, shooter_count)])
    miss_probabilities = np.vstack([1 - hit_probabilities, np.ones(target_count)])
    shooters = shooters_by_rank[np.array(rank_rows)].transpose(1, 2, 0).reshape(_MAX_SALVO_SIZE, -1)
    targets = np.repeat(np.arange(target_count), len(rank_rows))
    surviving_values = target_values[targets] * miss_probabilities[shooters, targets].prod(axis=0)
    return _Salvos(targets, shooters, surviving_values)
