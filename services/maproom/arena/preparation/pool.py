"""Prepares against an unknown opponent, by growing a pool with best responses.

This is the double oracle method (McMahan, Gordon and Blum, 2003).
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maproom.arena.players import list_pool_names
from maproom.arena.preparation.adviser_players import create_adviser_player
from maproom.arena.preparation.result import Adviser
from maproom.arena.preparation.search import DoctrineSearch
from maproom.games.doctrines import BASELINE, Doctrine
from maproom.games.game import Game, Player
from maproom.kernels.jit import Array

# The shares of the search for the first response, the enemy's response to it, each later response,
# and each measurement of a doctrine against all opponents.
_FIRST_SHARE = 0.3
_ENEMY_SHARE = 0.1
_LATER_SHARES = 0.28, 0.24
_MEASUREMENT_SHARE = 0.02
# An opponent gets a further share of the games for each of these that the gain against it misses.
_GAIN_THRESHOLDS = (0.05, -0.05)
_DEFICIT_WEIGHT = 1.0  # of the worst loss against one opponent, beside the mean gain


def list_script_members(game: Game[Any]) -> list[Adviser]:
    """Return the pool before it has grown."""
    return [Adviser(name=name) for name in list_pool_names(game)]


def create_pool_players(game: Game[Any], pool: Sequence[Adviser]) -> list[Player]:
    return [create_adviser_player(game, member, {}) for member in pool]


def grow_opponent_pool(
    game: Game[Any],
    side: int,
    create_search: Callable[[int, Sequence[Player]], DoctrineSearch],
    share: float,
) -> tuple[Adviser, list[Adviser]]:
    """Return the adviser that does best against the pool, and the pool.

    `create_search` takes a side and its opponents. `share` is of the searches' budget.
    """
    pool = list_script_members(game)
    first = create_search(side, create_pool_players(game, pool)).find_adviser(share * _FIRST_SHARE)
    enemy_search = create_search(1 - side, [game.create_expert(first.doctrine)])
    response = enemy_search.find_adviser(share * _ENEMY_SHARE)
    if response.doctrine and response.name not in game.scripts:
        pool.append(response)
    opponents = create_pool_players(game, pool)

    def measure_win_rates(doctrine: Doctrine) -> Array:
        opponent_share = share * _MEASUREMENT_SHARE / len(pool)
        searches = [create_search(side, [opponent]) for opponent in opponents]
        return np.array([search.measure_win_rate(doctrine, opponent_share) for search in searches])

    baseline_win_rates = measure_win_rates(game.doctrines.get(BASELINE, {}))
    advisers = [first]
    gains = [measure_win_rates(first.doctrine) - baseline_win_rates]
    for later_share in _LATER_SHARES:
        mixture = [opponents[index] for index in list_mixture_indices(gains)]
        advisers.append(
            create_search(side, mixture).find_adviser(share * later_share, advisers[-1])
        )
        gains.append(measure_win_rates(advisers[-1].doctrine) - baseline_win_rates)
    return advisers[select_robust_index(gains)], pool


def select_robust_index(gains: Sequence[Array]) -> int:
    """Return the adviser with the best mean gain, after a penalty for its worst loss.

    `gains` has each adviser's gain over `baseline` against each opponent. A later one wins a tie.
    """
    scores = np.mean(gains, axis=1) + _DEFICIT_WEIGHT * np.min(gains, axis=1).clip(max=0)
    return len(scores) - 1 - int(scores[::-1].argmax())


def list_mixture_indices(gains: Sequence[Array]) -> Array:
    """Return each opponent's index, and again for each of `gains` that is small or negative.

    A search for the best mean would otherwise give up one opponent to beat the others.
    """
    miss_counts = np.less.outer(gains, _GAIN_THRESHOLDS).sum(axis=(0, 2))
    return np.nonzero(miss_counts >= np.arange(miss_counts.max() + 1)[:, np.newaxis])[1]
