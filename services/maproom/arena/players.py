"""The scripted players."""

from functools import partial
from typing import Any

import numpy as np

from maproom.common.errors import NotFoundError
from maproom.games.game import Game, Player
from maproom.games.scenario import format_suggestion
from maproom.games.view import View
from maproom.kernels.dice import sample_legal_actions
from maproom.kernels.jit import Array, Table


def list_script_names(game: Game[Any]) -> list[str]:
    return ["expert", *game.scripts, "random"]


def list_pool_names(game: Game[Any]) -> list[str]:
    """Return the scripts that together stand in for an unknown opponent."""
    return [name for name in list_script_names(game) if name != "random"]


def select_stand_in_script(game: Game[Any], opponent: str) -> str:
    """Return the script that plays `opponent` in playouts, or "" if the rules play the enemy."""
    if not game.usual_opponent:
        return ""
    return opponent if opponent in list_script_names(game) else "expert"


def create_search_opponent(game: Game[Any], opponent: str) -> Player | None:
    """Return who plays `opponent` in the search of a turn, or None if the rules play the enemy.

    Unless `opponent` is a script, each playout draws one from the pool. A plan that exploits a
    single stand-in can do worse against the real opponent than the plan that it replaces.
    """
    if not game.usual_opponent:
        return None
    if opponent in list_script_names(game):
        return get_scripted_player(game, opponent)
    pool = [get_scripted_player(game, name) for name in list_pool_names(game)]

    def plan_orders(view: View, seeds: Array) -> Table:
        return game.merge_orders(view, seeds, pool, seeds % len(pool))

    return plan_orders


def get_scripted_player(game: Game[Any], name: str) -> Player:
    """Return one of the players in `list_script_names`, or raise NotFoundError."""
    players: dict[str, Player] = {
        "expert": game.create_expert({}),
        **game.scripts,
        "random": partial(_play_random, game),
    }
    if name not in players:
        raise NotFoundError(
            f"the game {game.name} has no player {name!r}; {format_suggestion(name, players)}"
        )
    return players[name]


def _play_random(game: Game[Any], view: View, seeds: Array) -> Table:
    actions = np.zeros(view.units.shape, np.int64)
    sample_legal_actions(
        game.encode(view)["action_mask"], seeds, view.header["turn"].copy(), actions
    )
    return game.decode(view, actions)
