"""`lookahead` as an opponent, which plays at once and so cannot wait for a preparation."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from cachetools import LRUCache, cached

from maproom.arena.lookahead import create_lookahead_player
from maproom.arena.match import evaluate_player
from maproom.arena.players import create_search_opponent, get_scripted_player
from maproom.arena.playouts import wrap_with_yield
from maproom.games.game import Game, Player
from maproom.games.seeds import FIRST_TRAINING_SEED
from maproom.games.view import View
from maproom.kernels.jit import Array, Table

_SELECTION_GAME_COUNT = 64  # for each of the two advisers


def create_unprepared_lookahead(
    game: Game[Any], model: Player, yield_cpu: Callable[[], None] = lambda: None
) -> Player:
    """Return the search of each turn, on top of the better of `model` and the standard expert.

    It does not know its opponent. `model` must be the game's shipped one.
    """
    advisers = {"expert": get_scripted_player(game, "expert"), "model": model}

    @cache
    def get_side_player(side: int) -> Player:
        base_name = _select_adviser(game, side, advisers, yield_cpu)
        return create_lookahead_player(
            game,
            advisers[base_name],
            create_search_opponent(game, ""),
            alternatives={name: player for name, player in advisers.items() if name != base_name},
            yield_cpu=yield_cpu,
        )

    def play(view: View, seeds: Array) -> Table:
        return get_side_player(int(view.header["side"][0]))(view, seeds)

    return play


@cached(LRUCache(256), key=lambda game, side, *_: (game.scenario.hash, side), lock=threading.Lock())
def _select_adviser(
    game: Game[Any], side: int, advisers: dict[str, Player], yield_cpu: Callable[[], None]
) -> str:
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + _SELECTION_GAME_COUNT)

    def measure_win_rate(name: str) -> float:
        player = wrap_with_yield(advisers[name], yield_cpu)
        return evaluate_player(game, player, advisers["expert"], seeds, side).win_rate

    return max(advisers, key=measure_win_rate)
