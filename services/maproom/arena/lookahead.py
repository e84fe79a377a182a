"""The search of a turn, which improves an adviser's plan by playouts, and the player `lookahead`.

Every limit is a count and not a time, so that games are reproducible.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from maproom.arena.group_plans import (
    GroupPlan,
    list_deviations,
    plan_portfolio,
    select_distinct_plans,
    split_into_groups,
)
from maproom.arena.playouts import PlayoutRunner
from maproom.arena.successive_halving import select_by_successive_halving
from maproom.arena.unit_search import build_unit_options, list_action_plans, search_unit_orders
from maproom.common.limits import MAX_PLAYOUTS
from maproom.games.doctrines import Doctrine
from maproom.games.game import Game, Player
from maproom.games.view import View
from maproom.kernels.jit import Array, Table
from maproom.stats.intervals import estimate_paired_difference
from maproom.v1.inference_pb2 import Estimate

_PROBE_PLAYOUTS = 32  # half as many if the game has no horizon
_MAX_SHORT_PLAYOUT_TURNS = 10  # in longer playouts, noise hides the effect of one unit's order
# With fewer losses in the probe, no gain could be shown, so there is no search.
_MIN_SHORT_LOSS_RATE = 0.07
_MIN_LONG_LOSS_RATE = 0.35
_GROUP_PLAYOUTS = 400  # over all candidates
_MIN_ROUND_PLAYOUTS = 4  # of each candidate
_VALIDATION_PLAYOUTS = (64, 64, 128)  # of each plan, in successive looks
_MIN_Z_SCORE = 1.64  # one-sided, at 5% for each look
_FUTILITY_Z_SCORE_PER_LOOK = 0.7
_PLAYOUT_INDEX_COUNT = 1 << 14  # more than one search uses


class Improvement(NamedTuple):
    """Orders that beat a plan."""

    orders: Table  # (1, units)
    sources: tuple[str, ...]  # for each unit: whose order it has, or "" if it is unchanged
    gain: Estimate  # in the win rate, on playouts that did not select it


class _PlanEvaluator:
    """Plays plans on playouts that no earlier call has used."""

    def __init__(self, runner: PlayoutRunner, adviser: Player, horizon_turns: int | None) -> None:
        self._runner = runner
        self._adviser = adviser
        self._next_index = MAX_PLAYOUTS  # the odds use those below, and stay unbiased
        self._max_turn_count = horizon_turns or math.inf
        self._utility_column = "horizon_utility" if horizon_turns else "utility"

    def play_plans(self, plans: Sequence[GroupPlan], playout_count: int) -> Table:
        """Play to the end, and return PLAYOUT_RESULT rows of shape (plans, playouts)."""
        orders = np.concatenate([plan.orders for plan in plans])
        return self._runner.play_plans(orders, self._adviser, self._take_indices(playout_count))

    def measure_utilities(self, plans: Sequence[GroupPlan], playout_count: int) -> Array:
        """Return the utilities at the horizon, with shape (plans, playouts)."""
        orders = np.concatenate([plan.orders for plan in plans])
        return self.measure_grid(np.broadcast_to(orders, (playout_count, *orders.shape))).T

    def measure_grid(self, plan_grid: Table) -> Array:
        """Return the utilities at the horizon of plans with shape (playouts, plans, units)."""
        indices = self._take_indices(len(plan_grid))
        results = self._runner.play_plan_grid(
            plan_grid, self._adviser, indices, self._max_turn_count
        )
        return results[self._utility_column]

    def _take_indices(self, count: int) -> range:
        self._next_index += count
        return range(self._next_index - count, self._next_index)


def find_better_orders(
    game: Game[Any],
    view: View,
    plan: Table,
    adviser: Player,
    opponent: Player | None,
    *,
    salt: int,
    doctrine: Doctrine | None = None,
    alternatives: Mapping[str, Table] | None = None,
    constrain_orders: Callable[[Table], Table] = lambda orders: orders,
    yield_cpu: Callable[[], None] = lambda: None,
) -> Improvement | None:
    """Return orders that clearly beat `plan` in a `view` of one game, or None.

    All units or one group may take their orders from another source. Where playouts are short,
    single units may then get any order. The best plan must win clearly more often than `plan` on
    fresh playouts of whole games.

    Args:
        adviser: gives the side's orders in the later turns of each playout.
        opponent: plays the enemy, unless that is part of the rules.
        salt: selects the playouts' seeds.
        doctrine: the adviser's, on top of which the game's variants are applied.
        alternatives: further sources of orders, by name.
        constrain_orders: returns a source's orders, changed to follow the standing orders.
        yield_cpu: called before each turn of a batch of playouts.
    """
    runner = PlayoutRunner(game, view, opponent, salt, yield_cpu)
    evaluator = _PlanEvaluator(runner, adviser, game.search_horizon_turns)
    unit_count = view.units.shape[1]
    base = GroupPlan(plan, ("",) * unit_count)
    portfolio = dict(alternatives or {})
    for name, orders in plan_portfolio(game, view, doctrine or {}).items():
        portfolio.setdefault(name, orders)
    portfolio = {name: constrain_orders(orders) for name, orders in portfolio.items()}
    has_horizon = game.search_horizon_turns is not None
    # Without a horizon playouts are costly, which a turn with no disagreement does not justify.
    if not has_horizon and all(np.array_equal(orders, plan) for orders in portfolio.values()):
        return None
    probe = evaluator.play_plans([base], _PROBE_PLAYOUTS if has_horizon else _PROBE_PLAYOUTS // 2)
    is_short = has_horizon or probe["turn_count"].mean() <= _MAX_SHORT_PLAYOUT_TURNS
    if 1 - probe["win"].mean() < (_MIN_SHORT_LOSS_RATE if is_short else _MIN_LONG_LOSS_RATE):
        return None

    groups = [np.arange(unit_count), *split_into_groups(view.units[0])]
    best = select_by_successive_halving(
        select_distinct_plans(game, view, [base, *list_deviations(base, groups, portfolio)]),
        evaluator.measure_utilities,
        _GROUP_PLAYOUTS,
        _MIN_ROUND_PLAYOUTS,
    )
    if is_short:
        rng = np.random.default_rng(salt)
        action_plans = list(map(constrain_orders, list_action_plans(game, view, rng)))
        options = build_unit_options(best.orders, {"": plan} | portfolio, action_plans)
        best = search_unit_orders(game, view, best, options, evaluator.measure_grid, rng)
    if np.array_equal(best.orders, plan):
        return None
    gain = _measure_clear_gain(evaluator, best, base)
    return Improvement(best.orders, best.sources, gain) if gain else None


def _measure_clear_gain(
    evaluator: _PlanEvaluator, candidate: GroupPlan, base: GroupPlan
) -> Estimate | None:
    """Return the gain in win rate over `base`, if `candidate` clearly beats it.

    This is a sequential sign test on the playouts that only one of the two plans wins.
    """
    wins = np.zeros((2, 0), np.bool_)
    for look, playout_count in enumerate(_VALIDATION_PLAYOUTS):
        wins = np.hstack([wins, evaluator.play_plans([candidate, base], playout_count)["win"]])
        differences = wins[0].astype(np.int64) - wins[1]
        z_score = differences.sum() / np.sqrt(np.abs(differences).sum().clip(min=1))
        if z_score >= _MIN_Z_SCORE:
            return estimate_paired_difference(*wins)
        if z_score <= _FUTILITY_Z_SCORE_PER_LOOK * look:
            break
    return None


def create_lookahead_player(
    game: Game[Any],
    adviser: Player,
    opponent: Player | None,
    *,
    doctrine: Doctrine | None = None,
    alternatives: Mapping[str, Player] | None = None,
    yield_cpu: Callable[[], None] = lambda: None,
) -> Player:
    """Return a player that gives `adviser`'s orders, unless `find_better_orders` improves them."""

    def plan_orders(view: View, seeds: Array) -> Table:
        orders = adviser(view, seeds)
        for index in np.flatnonzero(game.needs_decision(view)).tolist():
            game_view = game.select_games(view, np.array([index]))
            game_seeds = seeds[index : index + 1]
            turn_key = int(seeds[index]) * game.scenario.max_turns + int(view.header["turn"][index])
            improvement = find_better_orders(
                game,
                game_view,
                orders[index : index + 1],
                adviser,
                opponent,
                salt=turn_key * _PLAYOUT_INDEX_COUNT,
                doctrine=doctrine,
                alternatives={
                    name: player(game_view, game_seeds)
                    for name, player in (alternatives or {}).items()
                },
                yield_cpu=yield_cpu,
            )
            if improvement:
                orders[index] = improvement.orders[0]
        return orders

    return plan_orders
