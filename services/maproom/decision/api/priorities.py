"""Ranks a board's orders by how much they deserve the commander's attention."""

from collections.abc import Sequence

from maproom.orders import find_differing_units
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.board_pb2 import OrderRow
from maproom.v1.game_pb2 import Event, Order
from maproom.v1.orders_pb2 import OrderPriority, StandingOrderStatus

_ENDED_STATES = (StandingOrderStatus.STATE_DONE, StandingOrderStatus.STATE_IMPOSSIBLE)
_HIT_EVENT_KINDS = ("damaged", "unit_hit")
_AREA_ACTIONS = ("fire", "smoke")


def rank_orders(
    rows: Sequence[OrderRow],
    statuses: Sequence[StandingOrderStatus],
    events: Sequence[Event],
    recommended: Recommendation | None,
    active_ids: Sequence[int],
) -> list[OrderPriority]:
    """Return an entry for each row. The units that are not in `active_ids` come last."""
    orders: list[Order] = [row.order for row in rows if row.order.unit in active_ids]
    unit_ids_by_reason = {
        "warning": [row.order.unit for row in rows if row.warning],
        "blocked": [item.order.unit for item in statuses if item.state == item.STATE_BLOCKED],
        "order ended": [item.order.unit for item in statuses if item.state in _ENDED_STATES],
        "edited": [row.order.unit for row in rows if row.edited],
        "differs from the recommended plan": (
            find_differing_units(orders, recommended.orders) if recommended else []
        ),
        "advisers differ": [row.order.unit for row in rows if row.dissent],
        "hit": [event.unit for event in events if event.kind in _HIT_EVENT_KINDS],
        "fires": [order.unit for order in orders if order.target or order.action in _AREA_ACTIONS],
    }
    priorities = [OrderPriority(unit=row.order.unit) for row in rows]
    for priority in priorities:
        if priority.unit in active_ids:
            priority.reasons.extend(
                reason for reason, ids in unit_ids_by_reason.items() if priority.unit in ids
            )
    return sorted(
        priorities,
        key=lambda priority: (
            priority.unit not in active_ids,
            [reason not in priority.reasons for reason in unit_ids_by_reason],
        ),
    )
