"""A preparation's budget of CPU time, estimated from the turns and units that it plays.

It reads no clock, so that a preparation gives the same result on any machine.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from maproom.games.game import Game
from maproom.games.view import RUNNING, View

_PROGRESS_STEP = 0.01


def estimate_turn_cost_s(game: Game[Any], unit_count: Any, contact_count: Any) -> Any:
    """Return the CPU time of one side's turn. The counts are integers, or arrays of them."""
    return game.turn_cost_s + game.pair_cost_s * (unit_count * (contact_count + 1))


class Budget:
    """`on_progress` receives the fraction that has been spent."""

    def __init__(
        self,
        game: Game[Any],
        seconds: float,
        on_progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self.spent_fraction = 0.0
        self._game = game
        self._seconds = seconds / game.estimate_cost_factor()
        self._game_count = 0
        self._reported_fraction = 0.0
        self._on_progress = on_progress

    def record_turn(self, view: View) -> None:
        """Charge a turn of every side, by one side's view of a batch."""
        game = self._game
        unit_counts = (view.units["health"] > 0).sum(axis=1)
        costs_s = estimate_turn_cost_s(game, unit_counts, game.get_threat_mask(view).sum(axis=1))
        is_running = view.header["result"] == RUNNING
        cost_s = np.sum(costs_s[is_running])
        self.spent_fraction += float(cost_s) * len(game.sides) / self._seconds
        self._game_count += int(np.sum(view.header["turn"] == 0))
        if self._reported_fraction + _PROGRESS_STEP <= self.spent_fraction < 1:
            self._reported_fraction = self.spent_fraction
            self._on_progress(self.spent_fraction)

    def count_games(self, fraction: float) -> int:
        """Return how many games `fraction` of the budget pays for, judging by those so far."""
        return int(fraction * self._game_count / self.spent_fraction)
