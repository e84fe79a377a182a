"""Parses and checks each plan once in a turn, and keeps its table for the board."""

import hashlib
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from maproom.decision.exercise.plan_source import PlanSource
from maproom.games.game import Game
from maproom.games.standing_orders import parse_standing_orders
from maproom.games.tables import copy_table
from maproom.games.view import View
from maproom.games.wire import find_living_rows, orders_to_wire, parse_orders
from maproom.kernels.jit import Table
from maproom.orders import changed, find_differing_units
from maproom.v1.advice_pb2 import Recommendation, StandingOrder
from maproom.v1.board_pb2 import OrderRow
from maproom.v1.game_pb2 import Command, Order


class OrderParser:
    """Converts orders to tables for one side's `view`.

    Tables are cached by the orders' content, so a plan from a restored record, which never
    entered through this process, is checked at its first use like any other.
    """

    def __init__(self, game: Game[Any], view: View) -> None:
        self.game = game
        self.view = view
        self._tables: dict[bytes, Table] = {}
        self._rows: dict[bytes, bytes] = {}  # serialized, by the order

    def parse_orders(self, orders: Sequence[Order]) -> Table:
        """Return `orders` as a table. Raises InvalidArgumentError if one is illegal."""
        key = _hash_orders(orders)
        if key not in self._tables:
            self._tables[key] = parse_orders(self.game, self.view, orders)
        return copy_table(self._tables[key])

    def build_row(self, index: int, order: Order) -> OrderRow:
        """Return the board's row for the unit at `index` of the view, with its legal `order`.

        Rows are cached, because their menus are most of a board's cost, and an edit changes few.
        """
        key = changed(order).SerializeToString()
        if key not in self._rows:
            presenter = self.game.presenter
            row = presenter.unit_row(self.view, index, order)
            row.name = presenter.unit_name(int(self.view.header["side"][0]), order.unit)
            row.order_text = presenter.order_text(self.view, order)
            self._rows[key] = row.SerializeToString()
        row = OrderRow.FromString(self._rows[key])
        row.order.CopyFrom(order)
        return row

    def merge_orders(self, base_orders: Sequence[Order], edits: Sequence[Order]) -> list[Order]:
        """Return `base_orders`, overridden by `edits`. Unchanged orders keep their reasons.

        Raises InvalidArgumentError if the result is illegal.
        """
        edited_units = {order.unit for order in edits}
        kept_orders = [order for order in base_orders if order.unit not in edited_units]
        table = parse_orders(self.game, self.view, [*kept_orders, *edits])
        return self._explain_changes(base_orders, table)

    def enforce_orders(
        self,
        orders: Sequence[Order],
        standing_orders: Sequence[StandingOrder],
        exempt_ids: Collection[int] = (),
    ) -> tuple[list[Order], list[int]]:
        """Return legal `orders`, changed to follow `standing_orders` except for the exempt units.

        The second result has the ids of the units whose orders were replaced as a whole.
        """
        plan = parse_standing_orders(self.game, self.view, standing_orders)
        if plan is None:
            return list(orders), []
        table = self.parse_orders(orders)
        unit_ids = self.view.units["id"]
        is_replaced = plan.enforce_orders(self.view, table, np.isin(unit_ids, list(exempt_ids)))
        return self._explain_changes(orders, table), unit_ids[is_replaced].tolist()

    def build_hold_plan(self, standing_orders: Sequence[StandingOrder]) -> Recommendation:
        """Return a plan without an id, in which each unit follows its standing orders or holds."""
        orders, _ = self.enforce_orders(self._hold_orders, standing_orders)
        return Recommendation(
            source=PlanSource.NONE, orders=orders, standing_orders=standing_orders
        )

    @cached_property
    def _hold_orders(self) -> list[Order]:
        return self._explain_changes([], self.game.holds(self.view))

    def _explain_changes(self, base_orders: Sequence[Order], table: Table) -> list[Order]:
        """Return the legal `table` as orders. Those in `base_orders` keep their reasons."""
        orders = orders_to_wire(self.game, self.view, table)
        originals = {order.unit: order for order in base_orders}
        changed_units = find_differing_units(base_orders, orders)
        merged = []
        for row, order in zip(find_living_rows(self.view), orders, strict=True):
            if order.unit in changed_units:
                order.reason = self.game.presenter.reason(self.view, row, table[0, row])
            merged.append(order if order.unit in changed_units else originals[order.unit])
        self._tables[_hash_orders(merged)] = table
        return merged


def _hash_orders(orders: Sequence[Order]) -> bytes:
    return hashlib.sha256(Command(orders=orders).SerializeToString()).digest()
