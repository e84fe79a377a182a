"""The orders that a commander gives in a plan. Replanning never replaces those."""

import itertools
from collections.abc import Container, Sequence

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.presenter import Presenter
from maproom.games.view import NO_INDEX, View, find_row
from maproom.orders import find_differing_units, get_unit_order
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.decision_pb2 import Click
from maproom.v1.game_pb2 import Order

_MAX_COORDINATE = 1e6


def build_click_order(
    presenter: Presenter, view: View, plan: Recommendation, click: Click
) -> Order:
    """Return the order that a click on the map makes of its unit's order in `plan`."""
    row = find_row(view.units[0], click.unit)
    if row == NO_INDEX:
        raise InvalidArgumentError(f"there is no unit {click.unit} on this side")
    if not (np.abs([click.at.x, click.at.y]) < _MAX_COORDINATE).all():
        raise InvalidArgumentError("click.at is not a place on the map")
    return presenter.order_from_click(view, row, get_unit_order(plan.orders, click.unit), click)


def find_edited_orders(
    presenter: Presenter, options: Sequence[Recommendation], plan: Recommendation
) -> dict[int, Order]:
    """Return the commander's latest order for each unit, over the edits that led to `plan`.

    An order is returned as the commander gave it, even if `plan` withholds its fire.
    """
    edited: dict[int, Order] = {}
    for base, revision in itertools.pairwise(_list_revisions(options, plan)):
        changed_units = set(find_differing_units(base.orders, revision.orders))
        if base.standing_orders or revision.standing_orders:
            # Standing orders, and the expert's plan around them, change other units too.
            own_units = set(revision.edited_units)
            edited = {unit_id: order for unit_id, order in edited.items() if unit_id in own_units}
            changed_units = changed_units & own_units | own_units - edited.keys()
        elif base.HasField("constraints") or revision.HasField("constraints"):
            # This revision was replanned: it pins what the commander changed, and the expert
            # changed the rest.
            changed_units &= set(revision.constraints.pinned)
        forbidden = revision.constraints.forbidden
        for order in revision.orders:
            if order.unit not in changed_units:
                continue
            previous = edited.get(order.unit)
            if not previous or find_differing_units(
                [withhold_fire(presenter, previous, forbidden)], [order]
            ):
                edited[order.unit] = order
    return edited


def find_origin(options: Sequence[Recommendation], plan: Recommendation) -> Recommendation:
    """Return the plan that the commander began with. It has no id if that was no adviser's."""
    return _list_revisions(options, plan)[0]


def withhold_fire(presenter: Presenter, order: Order, forbidden: Container[int]) -> Order:
    """Return `order`, without its fire if its target is in `forbidden`."""
    return presenter.cancel_fire(order) if order.target and order.target in forbidden else order


def _list_revisions(
    options: Sequence[Recommendation], plan: Recommendation
) -> list[Recommendation]:
    """Return the plans from the one that the commander began with to `plan`."""
    options_by_id = {option.id: option for option in options}
    revisions = [plan]
    while plan.user:
        # The first plan of `decide first`, in which every unit holds, is not stored.
        holds = [Order(unit=order.unit, action="hold") for order in plan.orders]
        plan = options_by_id.get(plan.based_on) or Recommendation(orders=holds)
        revisions.append(plan)
    return revisions[::-1]
