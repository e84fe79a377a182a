"""Helpers for `Order` messages, shared by the games, the services and the console."""

from collections.abc import Iterable

from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.game_pb2 import Order
from maproom.v1.record_pb2 import Verdict

SILENT_KIND = "silent"  # the standing order that a unit can have beside any other


def get_unit_order(orders: Iterable[Order], unit_id: int) -> Order:
    """Return the order of a unit, which holds if `orders` has none for it."""
    hold = Order(unit=unit_id, action="hold")
    return next((order for order in orders if order.unit == unit_id), hold)


def changed(order: Order, **fields: str | float) -> Order:
    """Return a copy of `order` with `fields` set, and with `rules` and `reason` cleared."""
    copy = Order()
    copy.CopyFrom(order)
    copy.ClearField("rules")
    copy.ClearField("reason")
    for name, value in fields.items():
        setattr(copy, name, value)
    return copy


def find_differing_units(orders: Iterable[Order], other_orders: Iterable[Order]) -> list[int]:
    """Return the sorted ids of the units whose orders differ, ignoring `rules` and `reason`."""
    by_unit = {order.unit: changed(order) for order in orders}
    other_by_unit = {order.unit: changed(order) for order in other_orders}
    unit_ids = by_unit.keys() | other_by_unit.keys()
    return sorted(unit for unit in unit_ids if by_unit.get(unit) != other_by_unit.get(unit))


def has_same_orders(sent: Recommendation | Verdict, plan: Recommendation) -> bool:
    """Return whether a plan or a verdict has the orders and the standing orders of `plan`."""
    orders = sent.command.orders if isinstance(sent, Verdict) else sent.orders
    is_same_standing = list(sent.standing_orders) == list(plan.standing_orders)
    return is_same_standing and not find_differing_units(orders, plan.orders)
