"""Standing orders: the optional capability, and how any adviser is made to follow them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from maproom.common.errors import InvalidArgumentError
from maproom.games.capabilities import Capability
from maproom.games.doctrines import Doctrine
from maproom.games.game import Game, Player
from maproom.games.scenario import format_suggestion
from maproom.games.tables import copy_table
from maproom.games.view import ExpertConstraints, View
from maproom.kernels.jit import Array, Table
from maproom.orders import SILENT_KIND
from maproom.v1.advice_pb2 import StandingOrder
from maproom.v1.orders_pb2 import StandingOrderStatus


class StandingPlan(ABC):
    """One side's standing orders, as of the turn of `view`, a batch of one.

    The methods that take a view accept any batch of that side's games, so playouts can use them.
    """

    def __init__(self, game: Game[Any], view: View, orders: Sequence[StandingOrder]) -> None:
        self.game = game
        self.view = view
        self.orders = orders

    @abstractmethod
    def constrain_expert(
        self, view: View, closeness: Array, constraints: ExpertConstraints
    ) -> View:
        """Add pins and barred shots for the unpinned units, and return the view to plan from."""

    @abstractmethod
    def enforce_orders(self, view: View, orders: Table, is_exempt: Array | None = None) -> Array:
        """Change legal `orders` in place so that they comply, except those of exempt units.

        Returns:
            A mask of the orders that were replaced as a whole, with shape (games, units).
        """

    @abstractmethod
    def list_statuses(self, orders: Table) -> list[StandingOrderStatus]:
        """Return the status of each standing order, if `orders` are sent in this turn."""

    @abstractmethod
    def list_ended_orders(self) -> list[StandingOrderStatus]:
        """Return the standing orders that are done or impossible as this turn begins."""

    def schedule_endings(self) -> str:
        """Fix the turns in which orders end in playouts, which cannot remember what is done.

        Returns:
            A sentence on what that assumes, or "".
        """
        return ""

    def finish_expert_orders(self, view: View, orders: Table, is_exempt: Array) -> None:
        """Apply to the expert's `orders` what its constraints cannot express."""
        self.enforce_orders(view, orders, is_exempt)

    def plan_expert_orders(
        self,
        view: View,
        closeness: Array,
        constraints: ExpertConstraints | None = None,
        doctrine: Doctrine | None = None,
    ) -> tuple[Table, Array]:
        """Like `Game.plan_expert_orders`. A pinned order overrides the unit's standing orders."""
        constraints = constraints or self.game.create_empty_constraints(view)
        is_exempt = constraints.pinned.copy()
        planning_view = self.constrain_expert(view, closeness, constraints)
        orders, rule_masks = self.game.plan_expert_orders(
            planning_view, closeness, constraints, doctrine
        )
        self.finish_expert_orders(view, orders, is_exempt)
        return orders, rule_masks

    def create_expert(self, doctrine: Doctrine) -> Player:
        """Return the expert with `doctrine`, planning around the standing orders."""

        def plan_orders(view: View, seeds: Array) -> Table:
            closeness = self.game.assess_threats(view).closeness
            return self.plan_expert_orders(view, closeness, doctrine=doctrine)[0]

        return plan_orders

    def wrap_player(self, player: Player) -> Player:
        """Return a player that gives the orders of `player`, changed to comply."""

        def plan_orders(view: View, seeds: Array) -> Table:
            orders = player(view, seeds)
            self.enforce_orders(view, orders)
            return orders

        return plan_orders

    def build_compliant_orders(self, orders: Table) -> Table:
        """Return a copy of this turn's `orders` that complies."""
        compliant_orders = copy_table(orders)
        self.enforce_orders(self.view, compliant_orders)
        return compliant_orders


class SupportsStandingOrders(Capability, ABC):
    """A commander can give orders that last until they are done or cancelled."""

    _unsupported_message = "has no standing orders"
    standing_order_kinds: ClassVar[tuple[str, ...]]

    @abstractmethod
    def create_standing_plan(self, view: View, orders: Sequence[StandingOrder]) -> StandingPlan:
        """Callers use `parse_standing_orders`, which has checked the kinds and the unit ids."""

    @abstractmethod
    def format_standing_order(self, side: int, order: StandingOrder) -> str:
        """Describe every field of `order` that has an effect, without its unit."""


def parse_standing_orders(
    game: Game[Any], view: View, orders: Sequence[StandingOrder]
) -> StandingPlan | None:
    """Return the plan that carries out `orders`, or None if there are none.

    Raises:
        InvalidArgumentError: naming the field, if an order is malformed.
    """
    if not orders:
        return None
    capable_game = SupportsStandingOrders.require(game)
    kinds = capable_game.standing_order_kinds
    unit_count, _ = game.capacity(int(view.header["side"][0]))
    used_slots = set()
    for index, order in enumerate(orders):
        field = f"standing_orders[{index}]"
        if order.kind not in kinds:
            suggestion = format_suggestion(order.kind[:80], kinds)
            raise InvalidArgumentError(
                f"{field}.kind: {order.kind[:80]!r} is unknown; {suggestion}"
            )
        for unit_id in (order.unit, *order.supported_units):
            if not 1 <= unit_id <= unit_count:
                raise InvalidArgumentError(f"{field}: there is no unit {unit_id} on this side")
        if not math.isfinite(order.bearing_deg):
            raise InvalidArgumentError(f"{field}.bearing_deg is not a finite number")
        if get_slot(order) in used_slots:
            raise InvalidArgumentError(
                f"{field}: unit {order.unit} can have `{SILENT_KIND}` and one other at most"
            )
        used_slots.add(get_slot(order))
    return capable_game.create_standing_plan(view, orders)


def get_slot(order: StandingOrder) -> tuple[int, bool]:
    """Return a key that is equal for the standing orders that replace each other."""
    return order.unit, order.kind == SILENT_KIND


def merge_standing_orders(
    orders: Iterable[StandingOrder],
    given: Iterable[StandingOrder],
    cancelled: Iterable[StandingOrder] = (),
) -> list[StandingOrder]:
    """Return `orders` with those that are `given` and without those `cancelled`, by unit."""
    by_slot = {get_slot(order): order for order in (*orders, *given)}
    for order in cancelled:
        del by_slot[get_slot(order)]
    return [order for _, order in sorted(by_slot.items())]


def format_standing_order(game: Game[Any], side: int, order: StandingOrder) -> str:
    """Return `order` in words, such as "Go to (12, 5)"."""
    return SupportsStandingOrders.require(game).format_standing_order(side, order)
