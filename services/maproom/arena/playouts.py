"""Plays one side's plans out, from hidden states sampled from that side's view."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from maproom.arena.match import compute_batch_size, select_orders
from maproom.arena.rewards import compute_horizon_utility, compute_search_utility
from maproom.games.game import Game, Player, State
from maproom.games.seeds import derive_playout_seeds
from maproom.games.tables import select_rows
from maproom.games.view import DRAW, RUNNING, WIN, View
from maproom.kernels.jit import Array, Table, columns

PLAYOUT_RESULT = columns(
    win=np.bool_,
    draw=np.bool_,
    is_running=np.bool_,  # the playout was cut short
    losses=np.float64,  # units lost during the playout
    ammunition=np.float64,  # remaining in the surviving units
    utility=np.float64,  # from `compute_search_utility`
    horizon_utility=np.float64,  # from `compute_horizon_utility`
    turn_count=np.int64,
)
_MAX_RUNNING_FRACTION = 0.75  # at which a batch drops its finished games, by copying the others


class PlayoutRunner:
    """Runs playouts from the `view` of one game.

    A playout index and `salt` determine the hidden units and the random draws. Every plan gets the
    same ones (common random numbers), which lowers the variance of comparisons.
    """

    def __init__(
        self,
        game: Game[Any],
        view: View,
        opponent: Player | None,
        salt: int,
        yield_cpu: Callable[[], None] = lambda: None,
        has_recurrent_player: bool = False,
    ) -> None:
        # A recurrent player's memory has a row for each game, so no game may leave its batch.
        self._max_running_fraction = 0 if has_recurrent_player else _MAX_RUNNING_FRACTION
        self._game = game
        self._opponent = opponent
        self._salt = salt
        self._yield_cpu = yield_cpu
        self._side = int(view.header["side"][0])
        # An external simulator may omit units and choose its own track ids, so both are renumbered.
        self._unit_rows = view.units["id"][0] - 1
        self._track_ids = view.contacts["id"][0]
        units = np.zeros((1, game.capacity(self._side)[0]), game.layout.unit)
        units["id"] = np.arange(units.shape[1]) + 1
        units[0, self._unit_rows] = view.units[0]
        contacts = view.contacts.copy()
        contacts["id"] = np.arange(contacts.shape[1]) + 1
        self._view = view._replace(units=units, contacts=contacts)

    def play_plans(
        self,
        plans: Table,
        rollout_player: Player,
        playout_indices: range,
        max_turn_count: float = math.inf,
    ) -> Table:
        """Return a `PLAYOUT_RESULT` table of shape (plans, playouts).

        A plan is the side's orders for this turn. `rollout_player` plays its following turns.
        """
        plan_grid = np.broadcast_to(plans, (len(playout_indices), *plans.shape))
        return self.play_plan_grid(plan_grid, rollout_player, playout_indices, max_turn_count).T

    def play_plan_grid(
        self,
        plan_grid: Table,
        rollout_player: Player,
        playout_indices: range,
        max_turn_count: float = math.inf,
    ) -> Table:
        """Play each playout's own plans, for at most `max_turn_count` turns.

        `plan_grid` has shape (playouts, plans, units), and the result (playouts, plans).
        """
        *grid_shape, unit_count = plan_grid.shape
        plans = self._renumber_plans(plan_grid.reshape(-1, unit_count))
        seeds = np.repeat(derive_playout_seeds(self._salt, playout_indices), grid_shape[1])
        rollout_player = wrap_with_yield(rollout_player, self._yield_cpu)
        batch_size = compute_batch_size(self._game, self._side)
        batches = [slice(start, start + batch_size) for start in range(0, len(seeds), batch_size)]
        results = [
            self._play_batch(plans[batch], seeds[batch], rollout_player, max_turn_count)
            for batch in batches
        ]
        return np.concatenate(results).reshape(grid_shape)

    def _renumber_plans(self, plans: Table) -> Table:
        orders = np.zeros((len(plans), self._view.units.shape[1]), plans.dtype)
        orders[:, self._unit_rows] = plans
        orders["target"] = np.searchsorted(self._track_ids, orders["target"], side="right")
        return orders

    def _play_batch(
        self, plans: Table, seeds: Array, rollout_player: Player, max_turn_count: float
    ) -> Table:
        game = self._game
        state = game.sample_state(self._view, seeds)
        players = [
            rollout_player if side == self._side else self._opponent
            for side in range(len(game.sides))
        ]
        first_orders = [
            plans
            if side == self._side or player is None
            else select_orders(game, player, game.observe(state, side), seeds)
            for side, player in enumerate(players)
        ]
        game.step(state, tuple(first_orders))
        return self._finish_games(state, [player for player in players if player], max_turn_count)

    def _finish_games(self, state: State, players: list[Player], max_turn_count: float) -> Table:
        """Play on, dropping finished games, which would still be observed and advised."""
        game = self._game
        results = np.zeros(len(state.games), PLAYOUT_RESULT)
        result_rows = np.arange(len(results))
        turn_count = 1
        while True:
            views = [game.observe(state, side) for side in range(len(players))]
            is_running = (views[0].header["result"] == RUNNING) & (turn_count < max_turn_count)
            if is_running.mean() <= self._max_running_fraction:
                results[result_rows] = self._summarize_games(views[self._side])
                if not is_running.any():
                    return results
                result_rows = result_rows[is_running]
                state = _select_games(state, is_running)
                views = [game.select_games(view, is_running) for view in views]
            seeds = state.games["seed"]
            pairs = zip(players, views, strict=True)
            game.step(
                state, tuple(select_orders(game, player, view, seeds) for player, view in pairs)
            )
            turn_count += 1

    def _summarize_games(self, final_view: View) -> Table:
        is_alive = final_view.units["health"] > 0
        results = np.zeros(len(final_view.header), PLAYOUT_RESULT)
        results["win"] = final_view.header["result"] == WIN
        results["draw"] = final_view.header["result"] == DRAW
        results["is_running"] = final_view.header["result"] == RUNNING
        results["losses"] = (self._view.units["health"] > 0).sum() - is_alive.sum(axis=1)
        results["ammunition"] = (self._game.ammunition(final_view) * is_alive).sum(axis=1)
        results["utility"] = compute_search_utility(self._game, final_view)
        results["horizon_utility"] = compute_horizon_utility(self._game, final_view)
        results["turn_count"] = final_view.header["turn"] - self._view.header["turn"]
        return results


def _select_games(state: State, mask: Array) -> State:
    """Return the games of `state` that `mask` selects. Tables that they share are not copied."""

    def select_tables(tables: Any) -> Any:
        return tables._make(
            select_rows(table, mask) if isinstance(table, np.ndarray) else table for table in tables
        )

    return select_tables(state)._replace(rules=select_tables(state.rules))


def wrap_with_yield(player: Player, yield_cpu: Callable[[], None]) -> Player:
    """Return a player that calls `yield_cpu` before each turn of `player`."""

    def play(view: View, seeds: Array) -> Table:
        yield_cpu()
        return player(view, seeds)

    return play
