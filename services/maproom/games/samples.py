"""A sample situation of each game, for warming up services and validating models."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from maproom.games.game import Game
from maproom.games.loading import load_built_in_game
from maproom.games.registry import GAMES, get_game_class
from maproom.games.view import View


def load_sample_game(game_name: str) -> Game[Any]:
    """Return the game of the small built-in scenario of `game_name`."""
    return load_built_in_game(get_game_class(game_name).sample_scenario)


def iter_initial_views(skipped_games: Collection[str] = ()) -> Iterator[tuple[Game[Any], View]]:
    """Yield each game's sample game, with the default side's view of turn 0 for seed 0."""
    for name in (name for name in GAMES if name not in skipped_games):
        game = load_sample_game(name)
        yield game, game.observe(game.reset(np.zeros(1, np.int64)), game.usual_side)
