"""Improves a plan by giving single units other orders.

Every playout changes several units at once, and a unit's effect is taken to add to the others'.
This is naive sampling (Ontañón, 2017), with Thompson sampling over a ridge regression per unit.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from maproom.arena.group_plans import GroupPlan, replace_orders
from maproom.games.game import Game
from maproom.games.view import View
from maproom.kernels.jit import Array, Table

SEARCH_SOURCE = "search"
_MAX_ACTIONS_PER_UNIT = 24
_ROUND_COUNT = 4
_SEEDS_PER_ROUND = 16
_PLANS_PER_SEED = 16
_FIRST_CHANGE_PROBABILITY = 0.35  # for each unit, in the first round
_PRIOR_PLAYOUTS = 15  # with no effect, for each option
_MIN_EFFECT = 0.15  # of a change, in standard deviations of a playout's utility


class UnitOptions(NamedTuple):
    """The orders that each unit may get. The first row is the plan that is to be improved."""

    orders: Table  # (options, units)
    is_available: Array  # (options, units)
    sources: list[str]  # for each row


def list_action_plans(game: Game[Any], view: View, rng: np.random.Generator) -> list[Table]:
    """Return plans that hold each unit's legal actions, or a sample of them, in random order."""
    action_mask = game.encode(view)["action_mask"][0]
    actions = np.stack(
        [
            np.resize(rng.permutation(np.flatnonzero(unit_mask)), _MAX_ACTIONS_PER_UNIT)
            for unit_mask in action_mask
        ],
        axis=1,
    )
    orders = game.decode(_repeat_view(game, view, len(actions)), actions)
    return np.split(orders, len(orders))


def build_unit_options(
    plan: Table, portfolio: Mapping[str, Table], action_plans: list[Table]
) -> UnitOptions:
    """Return the orders of all these plans. Of a unit's equal orders, the first is available."""
    orders = np.concatenate([plan, *portfolio.values(), *action_plans])
    is_equal = orders[:, np.newaxis] == orders
    is_first = is_equal.argmax(axis=1) == np.arange(len(orders))[:, np.newaxis]
    return UnitOptions(orders, is_first, ["", *portfolio, *[SEARCH_SOURCE] * len(action_plans)])


def search_unit_orders(
    game: Game[Any],
    view: View,
    base: GroupPlan,
    options: UnitOptions,
    measure_utilities: Callable[[Table], Array],
    rng: np.random.Generator,
) -> GroupPlan:
    """Return `base` with the options that seem better, which fresh playouts have to confirm.

    `measure_utilities` takes plans of shape (seeds, plans, units), and plays each plan once.
    """
    option_count, unit_count = options.orders.shape
    sample_shape = _SEEDS_PER_ROUND, _PLANS_PER_SEED, unit_count
    regression = _EffectRegression(unit_count, option_count)
    scores = np.where(options.is_available.T, rng.random((*sample_shape, option_count)), -np.inf)
    scores[..., 0] = rng.random(sample_shape) > _FIRST_CHANGE_PROBABILITY
    for _ in range(_ROUND_COUNT):
        choices = _replace_illegal_plans(game, view, options, scores.argmax(axis=-1))
        regression.add_playouts(choices, measure_utilities(_gather_orders(options, choices)))
        effects, standard_errors = regression.estimate_effects()
        effects[:, 1:] -= _MIN_EFFECT
        effects[~options.is_available.T] = -np.inf
        scores = effects + standard_errors * rng.standard_normal(scores.shape)
    choices = _replace_illegal_plans(game, view, options, effects.argmax(axis=-1))
    for option in np.unique(choices[choices > 0]).tolist():
        rows = np.flatnonzero(choices == option)
        base = replace_orders(base, rows, options.sources[option], options.orders[[option]])
    return base


class _EffectRegression:
    """Estimates each option's effect on the utility, from differences within one seed."""

    def __init__(self, unit_count: int, option_count: int) -> None:
        self._one_hot_rows = np.eye(option_count)
        self._gram_matrices = np.tile(_PRIOR_PLAYOUTS * self._one_hot_rows, (unit_count, 1, 1))
        self._moments = np.zeros((unit_count, option_count))
        self._variances: list[float] = []

    def add_playouts(self, choices: Array, utilities: Array) -> None:
        """`choices` has shape (seeds, plans, units), and `utilities` (seeds, plans)."""
        features = self._one_hot_rows[choices]
        features -= features.mean(axis=1, keepdims=True)
        targets = (utilities - utilities.mean(axis=1, keepdims=True)).ravel()
        features = features.reshape(len(targets), *self._moments.shape).transpose(1, 2, 0)
        self._gram_matrices += features @ features.transpose(0, 2, 1)
        self._moments += features @ targets
        self._variances.append(float(targets.var()))

    def estimate_effects(self) -> tuple[Array, Array]:
        """Return effects and their standard errors, in standard deviations of the utility."""
        effects = np.linalg.solve(self._gram_matrices, self._moments[..., np.newaxis])[..., 0]
        deviation = np.sqrt(np.mean(self._variances)) or 1.0
        return effects / deviation, self._gram_matrices.diagonal(axis1=1, axis2=2) ** -0.5


def _gather_orders(options: UnitOptions, choices: Array) -> Table:
    return options.orders[choices, np.arange(choices.shape[-1])]


def _replace_illegal_plans(
    game: Game[Any], view: View, options: UnitOptions, choices: Array
) -> Array:
    """Return `choices`, with the first option for all units of a plan whose orders conflict."""
    orders = _gather_orders(options, choices).reshape(-1, choices.shape[-1])
    error_codes = game.check_orders(_repeat_view(game, view, len(orders)), orders)
    return np.where(error_codes.reshape(choices.shape).any(axis=-1, keepdims=True), 0, choices)


def _repeat_view(game: Game[Any], view: View, count: int) -> View:
    return game.select_games(view, np.zeros(count, np.int64))
