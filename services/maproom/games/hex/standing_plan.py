"""The hex game's standing orders: `go`, `hold`, `support` and `silent`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Game
from maproom.games.hex import standing_kernels, tables
from maproom.games.hex.fire_support import refine_fire
from maproom.games.hex.labels import Labels, get_side
from maproom.games.hex.missions import MISSION
from maproom.games.hex.players import get_tuning_table
from maproom.games.hex.refinement import refine_moves
from maproom.games.hex.standing_kernels import FIXED, FREE, STATIONARY, StandingTables
from maproom.games.hex.standing_routes import (
    compute_standing_moves,
    forecast_routes,
    is_leaving_hex,
)
from maproom.games.hex.standing_statuses import StatusBuilder
from maproom.games.hex.targeting import ASSIGNMENT
from maproom.games.standing_orders import StandingPlan
from maproom.games.tables import copy_table
from maproom.games.view import ExpertConstraints, View
from maproom.kernels.jit import Array, Table
from maproom.orders import SILENT_KIND
from maproom.v1.advice_pb2 import StandingOrder
from maproom.v1.orders_pb2 import StandingOrderStatus

KINDS = (*standing_kernels.POSITION_KINDS[1:], SILENT_KIND)


class HexStandingPlan(StandingPlan):
    def __init__(
        self, game: Game[Any], labels: Labels, view: View, orders: Sequence[StandingOrder]
    ) -> None:
        super().__init__(game, view, orders)
        self._labels = labels
        self._tables = _build_tables(view, orders, game.capacity(get_side(view))[0])

    def constrain_expert(
        self, view: View, closeness: Array, constraints: ExpertConstraints
    ) -> View:
        orders, roles = self._plan_bound_units(view, closeness, constraints)
        constraints.orders[roles == FIXED] = orders[roles == FIXED]
        constraints.pinned[roles == FIXED] = True
        # The expert already knows how to fight with a unit that cannot move.
        units = copy_table(view.units)
        units["holds_position"] |= roles == STATIONARY
        return view._replace(units=units)

    def finish_expert_orders(self, view: View, orders: Table, is_exempt: Array) -> None:
        if self._labels.scenario.rules.friendly_fire:
            _, roles = compute_standing_moves(view, self._tables)
            self._avoid_friendly_fire(view, orders, (roles == FIXED) & ~is_exempt)
        self._silence_units(view, orders, is_exempt)

    def enforce_orders(self, view: View, orders: Table, is_exempt: Array | None = None) -> Array:
        constraints = self.game.create_empty_constraints(view)
        if is_exempt is None:
            is_exempt = constraints.pinned
        constraints.orders[is_exempt] = orders[is_exempt]
        constraints.pinned[:] = is_exempt
        closeness = self.game.assess_threats(view).closeness
        standing_orders, roles = self._plan_bound_units(view, closeness, constraints)
        is_replaced: Array = (roles == FIXED) | (roles == STATIONARY) & is_leaving_hex(orders)
        orders[is_replaced] = standing_orders[is_replaced]
        if self._labels.scenario.rules.friendly_fire:
            self._avoid_friendly_fire(view, orders, is_replaced)
        self._silence_units(view, orders, is_exempt)
        return is_replaced

    def list_statuses(self, orders: Table) -> list[StandingOrderStatus]:
        return self._create_status_builder().list_statuses(orders)

    def list_ended_orders(self) -> list[StandingOrderStatus]:
        return self._create_status_builder().list_ended_orders()

    def schedule_endings(self) -> str:
        go_orders = [order for order in self.orders if order.kind == "go"]
        if not go_orders:
            return ""
        moves, _ = compute_standing_moves(self.view, self._tables)
        routes = forecast_routes(self.view, self._tables, moves)
        end_turns: dict[int, int] = {}  # by formation
        for order in go_orders:
            if route := routes.get(order.unit):
                end_turn = self.game.scenario.max_turns
                if route.arrival_turn is not None:
                    end_turn = route.arrival_turn
                elif route.is_stuck:
                    end_turn = int(self.view.header["turn"][0]) + len(route.turn_ends)
                end_turns[order.formation] = max(end_turns.get(order.formation, 0), end_turn)
        for order in go_orders:
            self._tables.orders["end_turn"][order.unit - 1] = end_turns.get(order.formation, 0)
        return "An order to go somewhere is taken to end on its expected turn of arrival."

    def _create_status_builder(self) -> StatusBuilder:
        return StatusBuilder(self._labels, self.view, self.orders, self._tables)

    def _get_silent_mask(self, view: View) -> Array:
        is_silent: Array = self._tables.orders["is_silent"][view.units["id"] - 1]
        return is_silent

    def _plan_bound_units(
        self, view: View, closeness: Array, constraints: ExpertConstraints
    ) -> tuple[Table, Array]:
        """Return the orders and roles of the unpinned units, and bar shots in `constraints`."""
        orders, roles = compute_standing_moves(view, self._tables)
        roles[constraints.pinned] = FREE
        constraints.barred[self._get_silent_mask(view)] = True
        assignments = np.empty(view.units.shape[1], ASSIGNMENT)
        (tuning,) = get_tuning_table(self.game.tunings["expert"])
        standing_kernels.write_standing_fire(
            view, closeness, tuning, self._tables, constraints, orders, roles, assignments
        )
        return orders, roles

    def _avoid_friendly_fire(self, view: View, orders: Table, is_checked: Array) -> None:
        """Give the shots in `is_checked` the care that the expert takes with its own."""
        is_checked = is_checked & (orders["target"] != 0)
        if not is_checked.any():
            return
        constraints = self.game.create_empty_constraints(view)._replace(orders=orders)
        missions = np.zeros(orders.shape, MISSION)
        rule_masks = np.zeros(orders.shape, np.int64)
        constraints.pinned[:] = True
        refine_moves(view, missions, True, constraints, rule_masks)  # only finds the destinations
        constraints.pinned[is_checked] = False
        constraints.barred[:] = True  # no fire at a hex in place of a withheld shot
        refine_fire(view, missions, constraints, rule_masks, np.empty(view.contacts.shape[1]))

    def _silence_units(self, view: View, orders: Table, is_exempt: Array) -> None:
        is_silent = self._get_silent_mask(view) & ~is_exempt
        orders[is_silent & (orders["action"] >= tables.FIRE)] = 0
        orders["target"][is_silent] = 0
        orders["weapon"][is_silent] = 0


def _build_tables(view: View, orders: Sequence[StandingOrder], unit_count: int) -> StandingTables:
    terrain = view.rules.terrain
    standing = StandingTables(
        np.zeros(unit_count, standing_kernels.STANDING_ORDER),
        np.zeros((unit_count, unit_count), np.bool_),
    )
    standing.orders["end_turn"] = np.iinfo(np.int32).max
    for index, order in enumerate(orders):
        row = standing.orders[order.unit - 1]
        if order.kind == SILENT_KIND:
            row["is_silent"] = True
            continue
        if not (0 <= order.x < terrain.column_count and 0 <= order.y < terrain.row_count):
            raise InvalidArgumentError(
                f"standing_orders[{index}]: the hex ({order.x}, {order.y}) is off the map"
            )
        row["kind"] = standing_kernels.POSITION_KINDS.index(order.kind)
        row["x"] = order.x
        row["y"] = order.y
        standing.supported[order.unit - 1, [unit_id - 1 for unit_id in order.supported_units]] = (
            True
        )
    return standing
