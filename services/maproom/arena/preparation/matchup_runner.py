"""Plays candidates in one matchup on common seeds."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from maproom.arena.match import compute_batch_size, play_to_end
from maproom.arena.rewards import compute_search_utility
from maproom.games.doctrines import Doctrine
from maproom.games.game import Game, Player
from maproom.games.view import WIN, View
from maproom.kernels.jit import Array, Table


class Scores(NamedTuple):
    """The results of games, with shape (candidates, seeds)."""

    wins: Array
    fitness: Array

    @classmethod
    def concatenate(cls, parts: Sequence[Self], axis: int) -> Self:
        return cls(*(np.concatenate(arrays, axis) for arrays in zip(*parts, strict=True)))


class MatchupRunner:
    """Plays `side` of `game`. The `opponents` take the seeds in turn; a game of one side has none.

    `on_turn` receives the side's view before each turn of a batch.
    """

    def __init__(
        self,
        game: Game[Any],
        side: int,
        opponents: Sequence[Player],
        on_turn: Callable[[View], None] = lambda view: None,
    ) -> None:
        self.game = game
        self.side = side
        self._opponents = opponents
        self._on_turn = on_turn
        self._batch_size = compute_batch_size(game, side)

    def play_doctrines(self, doctrines: Sequence[Doctrine], seeds: Array) -> Scores:
        """Play every doctrine on every seed. Those that fit share a batch, which is faster."""
        group_size = max(self._batch_size // len(seeds), 1)
        groups = [
            doctrines[start : start + group_size] for start in range(0, len(doctrines), group_size)
        ]
        parts = [
            self.play_player(self.game.create_batch_expert(group), seeds, len(group))
            for group in groups
        ]
        return Scores.concatenate(parts, axis=0)

    def play_player(self, player: Player, seeds: Array, copy_count: int = 1) -> Scores:
        """Play `copy_count` games for each seed. In a batch, each copy's games are contiguous."""
        indices = np.arange(len(seeds))
        parts = [
            self._play_batch(player, seeds[batch], batch, copy_count)
            for batch in np.split(indices, indices[self._batch_size :: self._batch_size])
        ]
        return Scores.concatenate(parts, axis=1)

    def _play_batch(self, player: Player, seeds: Array, indices: Array, copy_count: int) -> Scores:
        def play_side(view: View, player_seeds: Array) -> Table:
            self._on_turn(view)
            return player(view, player_seeds)

        def play_enemy(view: View, player_seeds: Array) -> Table:
            if len(self._opponents) == 1:
                return self._opponents[0](view, player_seeds)
            owners = np.tile(indices % len(self._opponents), copy_count)
            return game.merge_orders(view, player_seeds, self._opponents, owners)

        game = self.game
        players = [
            play_side if side == self.side else play_enemy for side in range(len(game.sides))
        ]
        state = game.reset(np.tile(seeds, copy_count))
        play_to_end(game, state, players)
        view = game.observe(state, self.side)
        wins = view.header["result"] == WIN
        fitness = compute_search_utility(game, view)
        return Scores(wins.reshape(copy_count, -1), fitness.reshape(copy_count, -1))
