"""Selects the best of many noisy candidates (Karnin, Koren and Somekh, 2013)."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from maproom.kernels.jit import Array

Candidate = TypeVar("Candidate")


def select_by_successive_halving(
    candidates: Sequence[Candidate],
    play_games: Callable[[Sequence[Candidate], int], Array],
    game_count: int,
    min_seed_count: int = 1,
) -> Candidate:
    """Return the candidate with the highest utility. The earlier one wins a tie.

    Each round plays an equal share of `game_count` games, and drops the worse half.

    Args:
        play_games: takes candidates and a count of new seeds, which they share. It returns
            utilities of shape (candidates, seeds).
        min_seed_count: for each round, even if that exceeds `game_count`.
    """
    games_per_round = game_count // max(math.ceil(math.log2(len(candidates))), 1)
    total_utilities = np.zeros(len(candidates))
    while len(candidates) > 1:
        seed_count = max(games_per_round // len(candidates), min_seed_count)
        total_utilities += play_games(candidates, seed_count).sum(axis=1)
        ranking = np.argsort(-total_utilities, kind="stable")
        best_indices = np.sort(ranking[: math.ceil(len(candidates) / 2)])
        candidates = [candidates[index] for index in best_indices]
        total_utilities = total_utilities[best_indices]
    return candidates[0]
