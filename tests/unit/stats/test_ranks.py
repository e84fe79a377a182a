"""Rank ranges from noisy estimates."""

import numpy as np
import pytest

from maproom.stats.intervals import estimate_paired_difference
from maproom.stats.ranks import compute_paired_errors, compute_rank_ranges
from maproom.stats.wilson import Z_95


def rank_wins(wins, counts=None):
    counts = np.ones(len(wins), int) if counts is None else np.array(counts)
    return compute_rank_ranges(wins.mean(axis=1), compute_paired_errors(wins), counts)


def draw_wins(win_rates, playout_count, seed=0):
    shape = len(win_rates), playout_count
    return np.random.default_rng(seed).random(shape) < np.array(win_rates)[:, None]


def test_close_plans_share_a_range_above_a_clearly_worse_one():
    assert rank_wins(draw_wins([0.2, 0.8, 0.79], 256)) == [(3, 3), (1, 2), (1, 2)]


def test_a_plan_occupies_a_rank_for_each_of_its_students():
    assert rank_wins(draw_wins([0.9, 0.1], 256), counts=[3, 2]) == [(1, 3), (4, 5)]


def test_common_playouts_resolve_a_gap_that_independent_ones_cannot():
    better = np.arange(256) < 140
    worse = np.arange(256) < 128
    assert rank_wins(np.array([better, worse])) == [(1, 1), (2, 2)]
    assert rank_wins(np.array([better, worse[::-1]])) == [(1, 2), (1, 2)]


def test_equally_good_plans_are_rarely_ranked_below_the_first():
    first_ranks = [
        first for seed in range(100) for first, _ in rank_wins(draw_wins([0.5] * 30, 256, seed))
    ]
    assert np.mean(np.array(first_ranks) > 1) <= 0.025


def test_a_pairs_error_is_that_of_the_displayed_interval():
    wins = draw_wins([0.6, 0.4], 128)
    gain = estimate_paired_difference(*wins)
    expected = (gain.high - gain.low) / (2 * Z_95)
    assert compute_paired_errors(wins)[0, 1] == pytest.approx(expected, rel=1e-4)


def test_no_items_have_no_ranks():
    assert rank_wins(np.zeros((0, 16), bool)) == []
