"""Resolves an environment's `opponent` argument to players that can be pickled and copied."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from maproom.arena.player_registry import load_opponent, require_opponent
from maproom.arena.preparation.adviser_players import create_adviser_player
from maproom.arena.preparation.local import PREPARED_PLAYERS, LocalPreparer, get_other_side
from maproom.arena.python_player import Bot, PythonPlayer
from maproom.common.user_code import import_function, is_python_reference
from maproom.games.game import Game, Player
from maproom.games.view import View
from maproom.kernels.jit import Array, Table
from maproom.policy.onnx_player import OnnxPlayer

Opponent: TypeAlias = str | Path | Bot | None


class _RecreatedPlayer:
    """Pickles `player`, which may hold closures and locks, as the call that creates it again."""

    def __init__(self, create_player: Callable[[], Any], player: Player | None = None) -> None:
        self._create_player = create_player
        self._player: Player = player or create_player()

    def __call__(self, view: View, seeds: Array) -> Table:
        return self._player(view, seeds)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._create_player,)


def load_opponents(
    game: Game[Any],
    opponent: Opponent,
    side: int,
    thread_count: int,
    planes: bool,
    extra_features: bool,
) -> list[Player | None]:
    """Return for each thread a player against `side`. A bot observes with the given options."""
    if callable(opponent) or is_python_reference(name := os.fspath(opponent or "")):
        require_opponent(game)
        create_player = partial(_create_bot_player, game, opponent, planes, extra_features)
        return [_RecreatedPlayer(create_player)] * thread_count
    # Not shared, since a recurrent model's player holds its batch's memory.
    return [_load_named_opponent(game, name, side) for _ in range(thread_count)]


def _create_bot_player(
    game: Game[Any], bot: Opponent, planes: bool, extra_features: bool
) -> Player:
    if callable(bot):
        name = f"the opponent {getattr(bot, '__name__', type(bot).__name__)}"
        return PythonPlayer(game, bot, name, planes, extra_features)
    return PythonPlayer(game, import_function(str(bot)), str(bot), planes, extra_features)


def _load_named_opponent(game: Game[Any], name: str, side: int) -> Player | None:
    create_player: Callable[[], Player | None] = partial(load_opponent, game, name)
    player = create_player()
    if (key := (name or game.usual_opponent).lower()) in PREPARED_PLAYERS:
        # The adviser is selected now, so that a copy does not depend on later preparations.
        preparer = LocalPreparer(game)
        adviser = preparer.select_adviser(key, get_other_side(game, side), "")
        create_player = partial(create_adviser_player, game, adviser, {})
        player = preparer.create_player(adviser)
    # Only a model keeps state between turns, and its player pickles that with the model's bytes.
    if player is None or isinstance(player, OnnxPlayer):
        return player
    return _RecreatedPlayer(create_player, player)
