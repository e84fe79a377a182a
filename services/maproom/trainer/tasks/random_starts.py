"""Exploring starts: some training games begin with a few turns of random actions."""

import numpy as np

from maproom.games.seeds import sample_training_seeds
from maproom.kernels.dice import sample_legal_actions
from maproom.kernels.jit import Array

_MAX_FRACTION_OF_TURNS = 0.25


class RandomStarts:
    """Shows a policy the positions that its own opening never leads to.

    A policy that attacks at once never sees a fight from a prepared position, so it cannot learn
    that one is worth waiting for. Noise on single actions does not get it there.
    """

    def __init__(self, rng: np.random.Generator, game_count: int, max_turns: int) -> None:
        self._rng = rng
        self._max_random_turns = _MAX_FRACTION_OF_TURNS * max_turns
        self._random_turn_counts = np.zeros(game_count)
        self.is_random = np.zeros(game_count, np.bool_)  # by game, for the current turn

    def begin_turn(self, turns: Array, probability: float) -> None:
        """Update `is_random`. A game in turn 0 gets a random start with `probability`."""
        is_new = turns == 0
        choices, fractions = self._rng.random((2, is_new.sum()))
        turn_counts = (choices < probability) * fractions * self._max_random_turns
        self._random_turn_counts[is_new] = turn_counts
        self.is_random = turns < self._random_turn_counts

    def replace_actions(self, actions: Array, action_mask: Array) -> Array:
        """Return `actions`, with random legal ones in the games of `is_random`."""
        if not self.is_random.any():
            return actions
        mask = action_mask[self.is_random]
        seeds = sample_training_seeds(self._rng, len(mask))
        random_actions = np.zeros(mask.shape[:2], np.int64)
        sample_legal_actions(mask, seeds, np.zeros(len(mask), np.int32), random_actions)
        actions = actions.copy()
        actions[self.is_random] = random_actions
        return actions
