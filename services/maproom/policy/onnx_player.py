"""An ONNX policy as a player. Importing this module does not import onnxruntime."""

from typing import TYPE_CHECKING, Any

import numpy as np

from maproom.games.game import Game
from maproom.games.view import View
from maproom.kernels.jit import Array, Table

if TYPE_CHECKING:
    from maproom.policy.onnx_policy import OnnxPolicy


class OnnxPlayer:
    """Plays one side of one batch at a time, since it holds a recurrent model's memory."""

    def __init__(self, game: Game[Any], policy: "OnnxPolicy") -> None:
        self._game = game
        self._policy = policy
        self._memory = policy.create_initial_memory(0)
        self._previous_turns: Array = np.zeros(0, np.int64)

    def __call__(self, view: View, seeds: Array) -> Table:
        game = self._game
        turns = view.header["turn"].copy()
        if len(self._memory) != len(turns):
            self._memory = self._policy.create_initial_memory(len(turns))
        else:  # another game has begun, which in a playout is not at turn 0
            self._memory[turns <= self._previous_turns] = 0
        self._previous_turns = turns
        orders = game.holds(view)
        is_active = game.needs_decision(view)
        if is_active.any():
            active_view = view if is_active.all() else game.select_games(view, is_active)
            output = self._policy.predict(
                game, active_view, game.encode(active_view), self._memory[is_active]
            )
            orders.view(np.uint8)[is_active] = output.orders.view(np.uint8)
            if output.memory is not None:
                self._memory[is_active] = output.memory
        return orders
