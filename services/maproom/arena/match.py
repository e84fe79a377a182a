"""Plays whole games between players, and counts the results."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from maproom.arena.rewards import compute_lead
from maproom.games.game import Game, Player, State
from maproom.games.seeds import derive_player_seeds
from maproom.games.view import DRAW, LOSS, RUNNING, WIN, View
from maproom.kernels.jit import Array, Table
from maproom.stats.wilson import compute_wilson_interval

# Unit-contact pairs. The limit keeps a batch near the CPU cache's size, and bounds memory.
_MAX_PAIRS_PER_BATCH = 500_000
_MAX_GAMES_PER_BATCH = 512


@dataclass(frozen=True)
class EvaluationResult:
    """The outcome of each game, from the side of the evaluated player."""

    results: Array  # WIN, DRAW or LOSS
    margins: Array  # its score minus the enemy's
    turn_counts: Array
    end_conditions: Array  # strings, from `Game.get_end_conditions`

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def game_count(self) -> int:
        return len(self.results)

    def count_results(self, result: int) -> int:
        return int((self.results == result).sum())

    @property
    def win_rate(self) -> float:
        return self.count_results(WIN) / self.game_count

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of `win_rate`."""
        return compute_wilson_interval(self.count_results(WIN), self.game_count)

    def to_dict(self) -> dict[str, Any]:
        return {
            "games": self.game_count,
            "wins": self.count_results(WIN),
            "draws": self.count_results(DRAW),
            "losses": self.count_results(LOSS),
            "win_rate": self.win_rate,
            "interval": list(self.interval),
        }


def compute_batch_size(game: Game[Any], side: int) -> int:
    """Return how many games to play at once."""
    return min(max(_MAX_PAIRS_PER_BATCH // math.prod(game.capacity(side)), 1), _MAX_GAMES_PER_BATCH)


def select_orders(game: Game[Any], player: Player, view: View, seeds: Array) -> Table:
    """Return `player`'s orders, with holds in games that need no decision, as in an exercise."""
    orders = player(view, derive_player_seeds(seeds, int(view.header["side"][0])))
    orders.view(np.uint8)[~game.needs_decision(view)] = 0
    return orders


def play_to_end(game: Game[Any], state: State, players: Sequence[Player]) -> None:
    """Play every game to its end, with one player for each side."""
    seeds = state.games["seed"].copy()
    while True:
        views = [game.observe(state, side) for side in range(len(players))]
        if (views[0].header["result"] != RUNNING).all():
            return
        pairs = zip(players, views, strict=True)
        game.step(state, tuple(select_orders(game, player, view, seeds) for player, view in pairs))


def evaluate_player(
    game: Game[Any],
    player: Player,
    opponent: Player | None,
    seeds: range,
    side: int,
    on_progress: Callable[[int], None] = lambda game_count: None,
    on_final_view: Callable[[View], None] = lambda view: None,
) -> EvaluationResult:
    """Play one game for each seed, with `player` on `side`.

    After each batch of games, `on_progress` receives its size, and `on_final_view` the player's
    final view of it. `opponent` is None in a game with one side.
    """
    side_players = [player if index == side else opponent for index in range(len(game.sides))]
    players = [side_player for side_player in side_players if side_player is not None]
    batch_size = compute_batch_size(game, side)
    batches = []
    for start in range(0, len(seeds), batch_size):
        state = game.reset(np.array(seeds[start : start + batch_size]))
        play_to_end(game, state, players)
        view = game.observe(state, side)
        batch = EvaluationResult(
            results=view.header["result"],
            margins=compute_lead(view),
            turn_counts=view.header["turn"],
            end_conditions=np.array(game.get_end_conditions(state)),
        )
        batches.append(batch)
        on_final_view(view)
        on_progress(len(view.header))
    return EvaluationResult.concatenate(batches)


def evaluate_on_all_sides(
    game: Game[Any], player: Player, opponent: Player | None, game_count: int
) -> EvaluationResult:
    """Play the seeds from 0, which are divided equally between the sides."""
    count = game_count // len(game.sides)
    return EvaluationResult.concatenate(
        [
            evaluate_player(game, player, opponent, range(side * count, (side + 1) * count), side)
            for side in range(len(game.sides))
        ]
    )
