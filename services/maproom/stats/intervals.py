"""Point estimates with 95% confidence intervals."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

from maproom.stats.wilson import Z_95, compute_wilson_interval
from maproom.v1.inference_pb2 import Estimate

Array: TypeAlias = NDArray[Any]


def estimate_proportion(wins: Array) -> Estimate:
    """Return the mean of a boolean array, with Wilson's interval."""
    low, high = compute_wilson_interval(int(wins.sum()), len(wins))
    return Estimate(value=wins.mean(), low=low, high=high)


def estimate_censored_proportion(wins: Array, is_unknown: Array) -> Estimate:
    """Return a proportion in which an unknown outcome counts half. The interval allows either."""
    lowest = estimate_proportion(wins)
    highest = estimate_proportion(wins | is_unknown)
    return Estimate(value=(lowest.value + highest.value) / 2, low=lowest.low, high=highest.high)


def estimate_mean(values: Array) -> Estimate:
    """Return the mean of non-negative `values`, with a normal interval that is clipped at 0."""
    mean = values.mean()
    half_width = Z_95 * values.std() / math.sqrt(max(len(values) - 1, 1))
    return Estimate(value=mean, low=max(mean - half_width, 0), high=mean + half_width)


def estimate_over_seeds(win_rates: Sequence[float], game_count: int) -> Estimate:
    """Return the mean win rate of several runs, with Student's t interval.

    The interval is never narrower than Wilson's for the `game_count` games of one run.
    """
    from scipy.special import stdtrit  # slow to import, and no service needs it

    mean = statistics.fmean(win_rates)
    low, high = compute_wilson_interval(round(mean * game_count), game_count)
    if (run_count := len(win_rates)) > 1:
        t_quantile = float(stdtrit(run_count - 1, 0.975))
        half_width = t_quantile * statistics.stdev(win_rates) / math.sqrt(run_count)
        low = min(low, mean - half_width)
        high = max(high, mean + half_width)
    return Estimate(value=mean, low=max(low, 0), high=min(high, 1))


def estimate_difference(candidate_wins: Array, baseline_wins: Array) -> Estimate:
    """Return the difference in win rate between independent samples (Newcombe, 1998)."""
    candidate = estimate_proportion(candidate_wins)
    baseline = estimate_proportion(baseline_wins)
    value = candidate.value - baseline.value
    lower_width = math.hypot(candidate.value - candidate.low, baseline.high - baseline.value)
    upper_width = math.hypot(candidate.high - candidate.value, baseline.value - baseline.low)
    return Estimate(value=value, low=value - lower_width, high=value + upper_width)


def estimate_paired_difference(candidate_wins: Array, baseline_wins: Array) -> Estimate:
    """Return the difference in win rate between games on the same seeds (Agresti and Min, 2005).

    The interval has a nonzero width even if no pair differs.
    """
    gain_count = int((candidate_wins & ~baseline_wins).sum())
    loss_count = int((baseline_wins & ~candidate_wins).sum())
    value = (gain_count - loss_count) / len(candidate_wins)
    adjusted_count = len(candidate_wins) + 2
    center = (gain_count - loss_count) / adjusted_count
    variance = (gain_count + loss_count + 1) / adjusted_count - center**2
    half_width = Z_95 * math.sqrt(variance) / math.sqrt(adjusted_count)
    low = max(min(center - half_width, value), -1)
    high = min(max(center + half_width, value), 1)
    return Estimate(value=value, low=low, high=high)
