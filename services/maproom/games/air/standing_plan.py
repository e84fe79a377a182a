"""The air game's standing orders: `guard` and `silent`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from maproom.games.air import tables
from maproom.games.air.standing_kernels import mark_outside_sectors
from maproom.games.game import Game
from maproom.games.presenter import point
from maproom.games.standing_orders import StandingPlan
from maproom.games.view import NO_INDEX, ExpertConstraints, View, find_row
from maproom.kernels.jit import Array, Table
from maproom.orders import SILENT_KIND
from maproom.v1.advice_pb2 import StandingOrder
from maproom.v1.orders_pb2 import StandingOrderStatus as Status

KINDS = ("guard", SILENT_KIND)


def format_standing_order(order: StandingOrder) -> str:
    if order.kind == SILENT_KIND:
        return "Keep silent"
    return f"Guard the sector at {round(order.bearing_deg) % 360:03}°"


class AirStandingPlan(StandingPlan):
    def __init__(self, game: Game[Any], view: View, orders: Sequence[StandingOrder]) -> None:
        super().__init__(game, view, orders)
        unit_count, _ = game.capacity(0)
        # These are indexed by unit id - 1.
        self._is_silent = np.zeros(unit_count, np.bool_)
        self._is_guard = np.zeros(unit_count, np.bool_)
        self._bearings_deg = np.zeros(unit_count)
        for order in orders:
            if order.kind == SILENT_KIND:
                self._is_silent[order.unit - 1] = True
            else:
                self._is_guard[order.unit - 1] = True
                self._bearings_deg[order.unit - 1] = order.bearing_deg % 360

    def constrain_expert(
        self, view: View, closeness: Array, constraints: ExpertConstraints
    ) -> View:
        is_silent, is_guard = self._get_masks(view, constraints.pinned)
        constraints.orders["action"][is_silent] = tables.SILENT
        constraints.pinned[is_silent] = True
        bearings_deg = self._bearings_deg[view.units["id"] - 1]
        mark_outside_sectors(view, bearings_deg, is_guard, constraints.barred)
        return view

    def enforce_orders(self, view: View, orders: Table, is_exempt: Array | None = None) -> Array:
        is_silent, is_guard = self._get_masks(view, is_exempt)
        is_barred = self._mark_barred_shots(view, orders, is_guard)
        reloads_silently = (orders["action"] == tables.RELOAD) & ~view.units["radar_on"]
        orders["action"][is_barred] = tables.WATCH
        orders["action"][is_silent & ~reloads_silently] = tables.SILENT
        orders["target"][is_barred | is_silent] = 0
        orders["shots"][is_barred | is_silent] = 0
        orders["turn_deg"][is_guard] = self._compute_turns_deg(view)[is_guard]
        return np.zeros(orders.shape, np.bool_)

    def list_statuses(self, orders: Table) -> list[Status]:
        view = self.view
        _, is_guard = self._get_masks(view, None)
        leaves_sector = self._mark_barred_shots(view, orders, is_guard)
        leaves_sector |= orders["turn_deg"] != self._compute_turns_deg(view)
        actions = orders["action"]
        emits = np.isin(actions, (tables.WATCH, tables.ENGAGE))
        emits |= view.units["radar_on"] & (actions != tables.SILENT)
        statuses = []
        for order in self.orders:
            if (row := find_row(view.units[0], order.unit)) == NO_INDEX:
                continue
            status = Status(order=order, state=Status.STATE_ACTIVE)
            status.label = format_standing_order(order)
            if order.kind == SILENT_KIND:
                status.detail = "its radar stays off, and it does not fire"
            else:
                status.detail = "it faces that way, and fires only at tracks in that sector"
                self._add_sector_line(status, row)
            if (emits if order.kind == SILENT_KIND else leaves_sector)[0, row]:
                status.state = Status.STATE_OVERRIDDEN
                status.detail = "your order for this turn comes first"
            statuses.append(status)
        return statuses

    def list_ended_orders(self) -> list[Status]:
        units = self.view.units[0]
        living_ids = units["id"][units["health"] > 0].tolist()
        return [
            Status(
                order=order,
                state=Status.STATE_IMPOSSIBLE,
                label=format_standing_order(order),
                detail="the unit is destroyed",
            )
            for order in self.orders
            if order.unit not in living_ids
        ]

    def _get_masks(self, view: View, is_exempt: Array | None) -> tuple[Array, Array]:
        """Return which units keep silent, and which guard, with shape (games, units)."""
        indices = view.units["id"] - 1
        is_bound = view.units["health"] > 0
        if is_exempt is not None:
            is_bound &= ~is_exempt
        return is_bound & self._is_silent[indices], is_bound & self._is_guard[indices]

    def _compute_turns_deg(self, view: View) -> Array:
        bearings_deg = self._bearings_deg[view.units["id"] - 1]
        turns_deg: Array = np.round((bearings_deg - view.units["sector_deg"] + 180) % 360 - 180)
        return turns_deg + 0.0  # -0.0 has other bytes, so an equal order would seem to differ

    def _mark_barred_shots(self, view: View, orders: Table, is_guard: Array) -> Array:
        is_outside = np.zeros((*orders.shape, view.contacts.shape[1]), np.bool_)
        mark_outside_sectors(view, self._bearings_deg[view.units["id"] - 1], is_guard, is_outside)
        is_target = view.contacts["id"][:, np.newaxis] == orders["target"][..., np.newaxis]
        is_barred: Array = (is_outside & is_target).any(axis=2)
        return is_barred

    def _add_sector_line(self, status: Status, row: int) -> None:
        unit = self.view.units[0, row]
        range_km = self.view.rules.unit_types["range_km"][0, unit["type"]]
        radians = math.radians(status.order.bearing_deg)
        east_km = unit["x"] + range_km * math.sin(radians)
        north_km = unit["y"] + range_km * math.cos(radians)
        status.route.extend([point(unit["x"], -unit["y"]), point(east_km, -north_km)])
