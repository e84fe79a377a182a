"""Ranks from noisy estimates, as ranges that overlap where the estimates cannot be told apart."""

import statistics

import numpy as np

from maproom.stats.intervals import Array

_ONE_SIDED_ERROR_RATE = 0.025


def compute_rank_ranges(
    values: Array, difference_errors: Array, counts: Array
) -> list[tuple[int, int]]:
    """Return the first and the last possible rank of each item. The highest value is rank 1.

    Each item is compared with every other, so the threshold has Bonferroni's correction: among
    equally good items, one is ranked below the first with a probability of at most 2.5%.

    Args:
        values: The estimate of each item.
        difference_errors: The standard error of each pair's difference, with shape (items, items).
        counts: The number of ranks that each item occupies.
    """
    comparison_count = max(len(values) - 1, 1)
    threshold = statistics.NormalDist().inv_cdf(1 - _ONE_SIDED_ERROR_RATE / comparison_count)
    is_better = values[:, None] - values[None, :] > threshold * difference_errors
    first_ranks = 1 + counts @ is_better
    last_ranks = counts.sum() - is_better @ counts
    return list(zip(first_ranks.tolist(), last_ranks.tolist(), strict=True))


def compute_paired_errors(wins: Array) -> Array:
    """Return the standard error of each pair's difference in win rate, on common playouts.

    `wins` is boolean, with shape (items, playouts). The adjustment is that of
    `estimate_paired_difference`.
    """
    gain_counts = wins.astype(np.float32) @ (~wins).T.astype(np.float32)
    adjusted_count = wins.shape[1] + 2
    centers = (gain_counts - gain_counts.T) / adjusted_count
    variances = (gain_counts + gain_counts.T + 1) / adjusted_count - centers**2
    errors: Array = np.sqrt(variances / adjusted_count)
    return errors
