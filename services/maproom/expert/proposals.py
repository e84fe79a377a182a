"""Converts the expert's orders to protocol messages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maproom.arena.preparation.wire import parse_doctrine
from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Game
from maproom.games.standing_orders import parse_standing_orders
from maproom.games.view import ExpertConstraints, View
from maproom.games.wire import explain_orders, find_living_rows, orders_to_wire, parse_orders
from maproom.kernels.jit import Array
from maproom.v1.advice_pb2 import Doctrine, Proposal, StandingOrder
from maproom.v1.game_pb2 import Command, Order


def build_constraints(
    game: Game[Any], view: View, pinned: Sequence[Order], forbidden: Sequence[int]
) -> ExpertConstraints:
    """Return constraints that keep the `pinned` orders, and bar the `forbidden` contact ids.

    Raises InvalidArgumentError for an illegal order, an unknown id, or a conflict of the two.
    """
    pinned_orders = parse_orders(game, view, pinned)
    if unknown_ids := set(forbidden) - set(view.contacts["id"][0].tolist()):
        raise InvalidArgumentError(
            f"forbidden: there is no track {min(unknown_ids)} on the picture"
        )
    for order in pinned:
        if order.target in forbidden:
            name = game.presenter.unit_name(int(view.header["side"][0]), order.unit)
            raise InvalidArgumentError(
                f"{name} is pinned to fire at T{order.target}, which is forbidden"
            )
    constraints = game.create_empty_constraints(view)._replace(orders=pinned_orders)
    constraints.pinned[:] = np.isin(view.units["id"], [order.unit for order in pinned])
    constraints.barred[:] = np.isin(view.contacts["id"], forbidden)
    return constraints


def build_expert_proposal(
    game: Game[Any],
    view: View,
    closeness: Array,
    constraints: ExpertConstraints | None = None,
    doctrine: Doctrine | None = None,
    standing_orders: Sequence[StandingOrder] = (),
) -> Proposal:
    """Return the expert's orders, each with its reason and the names of the rules behind it."""
    values = parse_doctrine(game, doctrine) if doctrine else {}
    planner = parse_standing_orders(game, view, standing_orders) or game
    order_table, rule_masks = planner.plan_expert_orders(view, closeness, constraints, values)
    orders = explain_orders(game, view, order_table)
    for row, order in zip(find_living_rows(view), orders, strict=True):
        mask = int(rule_masks[0, row])
        order.rules.extend(name for bit, name in enumerate(game.expert_rules) if mask >> bit & 1)
        purpose = game.presenter.describe_purpose(view, row, order_table[0, row], order.rules)
        order.reason = f"{purpose} {order.reason}".lstrip()
    return Proposal(adviser="expert", orders=orders, doctrine=doctrine if values else None)


def build_expert_command(game: Game[Any], view: View, turn: int) -> Command:
    """Return the expert's orders as a simulator receives them, without reasons."""
    order_table, _ = game.plan_expert_orders(view, game.assess_threats(view).closeness)
    side = game.sides[view.header["side"][0]]
    return Command(turn=turn, side=side, orders=orders_to_wire(game, view, order_table))
