"""Selecting the best of many noisy candidates."""

import numpy as np

from maproom.arena.successive_halving import select_by_successive_halving


def test_the_best_candidate_is_found_within_the_game_count():
    rng = np.random.default_rng(0)
    game_counts = []

    def play_games(win_rates, seed_count):
        game_counts.append(len(win_rates) * seed_count)
        return rng.random((len(win_rates), seed_count)) < np.array(win_rates)[:, np.newaxis]

    assert select_by_successive_halving([0.5] * 20 + [0.8] + [0.4] * 9, play_games, 3_000) == 0.8
    assert 2_800 < sum(game_counts) <= 3_000


def test_the_earlier_candidate_wins_a_tie():
    def play_games(names, seed_count):
        return np.ones((len(names), seed_count))

    assert select_by_successive_halving("abcde", play_games, 100) == "a"
