"""Runs the expert and the scripts: missions, then the player's orders, then their refinement."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from maproom.games.doctrines import Doctrine, split_doctrine
from maproom.games.game import Game, Player, list_batch_owners, scale_rule_weights
from maproom.games.hex.doctrine import ExpertTuning
from maproom.games.hex.expert import plan_orders
from maproom.games.hex.fire_support import refine_fire
from maproom.games.hex.missions import MISSION, assign_missions
from maproom.games.hex.refinement import refine_moves
from maproom.games.hex.scripts import ScriptTuning
from maproom.games.hex.targeting import ASSIGNMENT
from maproom.games.view import ExpertConstraints, View
from maproom.kernels.jit import Array, Table, columns

_TUNING_ROW = columns(**dict.fromkeys(ExpertTuning._fields, np.float64))


def build_tuning_table(tunings: Sequence[ExpertTuning]) -> Table:
    """Return a row for each tuning. A kernel passes a row by reference, and a tuple by value."""
    return np.array(tunings, np.float64).view(_TUNING_ROW)[:, 0]


@lru_cache(maxsize=64)
def get_tuning_table(tuning: ExpertTuning) -> Table:
    """Return a table of one row, which callers must not change."""
    return build_tuning_table([tuning])


class Planner:
    """Plans the scripted players' orders for one scenario."""

    def __init__(self, game: Game[Any]) -> None:
        self._game = game

    def run_expert(
        self,
        view: View,
        closeness: Array,
        tunings: Table,
        constraints: ExpertConstraints,
        rule_masks: Array,
    ) -> None:
        """Write the unpinned units' orders into `constraints.orders`, and their `rule_masks`."""
        missions = np.zeros(view.units.shape, MISSION)
        needs_refinement = self._may_need_missions(view) and assign_missions(view, missions)
        assignments = np.empty(view.units.shape[1], ASSIGNMENT)
        contact_buffer = np.empty(view.contacts.shape[1])
        plan_orders(
            view, closeness, tunings, constraints, missions, rule_masks, assignments, contact_buffer
        )
        if needs_refinement:
            refine_moves(view, missions, True, constraints, rule_masks)
            refine_fire(view, missions, constraints, rule_masks, contact_buffer)

    def create_batch_expert(self, doctrines: Sequence[Doctrine]) -> Player:
        """Plan a turn in one kernel call, since hundreds of openings play a few games each."""
        game = self._game
        constants, factors = zip(*map(split_doctrine, doctrines), strict=True)
        default = game.tunings["expert"]
        tunings = build_tuning_table([default._replace(**values) for values in constants])
        weight_factors = {
            name: np.array([values.get(name, 1) for values in factors], np.float32)
            for name in set().union(*factors)
        }

        def plan_batch(view: View, seeds: Array) -> Table:
            closeness = game.assess_threats(view).closeness
            owners = list_batch_owners(len(seeds), len(doctrines))
            view = scale_rule_weights(
                view, {name: values[owners] for name, values in weight_factors.items()}
            )
            constraints = game.create_empty_constraints(view)
            rule_masks = np.zeros(view.units.shape, np.int64)
            self.run_expert(view, closeness, tunings, constraints, rule_masks)
            return constraints.orders

        return plan_batch

    def run_script(self, plan: Callable[..., None], view: View, tuning: ScriptTuning) -> Table:
        """Return the orders of the kernel `plan`."""
        orders = self._game.holds(view)
        missions = np.zeros(view.units.shape, MISSION)
        needs_refinement = self._may_need_missions(view) and assign_missions(view, missions)
        contact_buffer = np.empty(view.contacts.shape[1])
        plan(view, tuning, missions, contact_buffer, orders)
        if needs_refinement:
            constraints = self._game.create_empty_constraints(view)._replace(orders=orders)
            rule_masks = np.zeros(view.units.shape, np.int64)
            refine_moves(view, missions, False, constraints, rule_masks)
            refine_fire(view, missions, constraints, rule_masks, contact_buffer)
        return orders

    def _may_need_missions(self, view: View) -> bool:
        """Return False if calling `assign_missions` would only cost time.

        An external simulator may report hazards and held positions that its scenario lacks.
        """
        return bool(
            self.starts_with_missions or view.hazards.size or view.units["holds_position"].any()
        )

    @cached_property
    def starts_with_missions(self) -> bool:
        state = self._game.reset(np.zeros(1, np.int64))
        views = [self._game.observe(state, side) for side in range(2)]
        return any(assign_missions(view, np.zeros(view.units.shape, MISSION)) for view in views)
