"""What a selection of units can do at a point of the map, and the orders that result."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.capabilities import Capability
from maproom.games.game import Game
from maproom.games.presenter import format_track_label
from maproom.games.scenario import format_suggestion
from maproom.games.standing_orders import (
    SupportsStandingOrders,
    merge_standing_orders,
    parse_standing_orders,
)
from maproom.games.view import NO_INDEX, View, find_row
from maproom.games.wire import build_order_table
from maproom.kernels.jit import Row
from maproom.orders import get_unit_order
from maproom.v1.advice_pb2 import Recommendation, StandingOrder
from maproom.v1.board_pb2 import Point
from maproom.v1.decision_pb2 import Click
from maproom.v1.game_pb2 import Order
from maproom.v1.orders_pb2 import AvailableAction, UnitAction

CANCEL_KIND = "cancel"
_MAX_COORDINATE = 1e6
_MAX_NAMED_UNITS = 3


@dataclass
class ResolvedAction:
    """The changes that one action makes to a plan."""

    label: str
    detail: str = ""
    orders: list[Order] = field(default_factory=list)  # for this turn
    standing_orders: list[StandingOrder] = field(default_factory=list)
    has_destination: bool = False  # the standing orders send the units somewhere
    cancelled_orders: list[StandingOrder] = field(default_factory=list)
    hit_probabilities: list[float] = field(default_factory=list)  # one for each of `orders`
    omissions: dict[int, str] = field(default_factory=dict)  # by unit id: a clause with its name

    @property
    def unit_ids(self) -> list[int]:
        """The units that the action changes."""
        changes = (self.orders, self.standing_orders, self.cancelled_orders)
        return sorted({order.unit for orders in changes for order in orders})


class ActionMenu:
    """The actions in one `plan`. This base class offers any game's click on the map.

    An action's `units` and `supported_units` must already hold those of its saved groups.
    """

    kinds: ClassVar[tuple[str, ...]] = ("click",)

    def __init__(self, game: Game[Any], view: View, plan: Recommendation) -> None:
        self._game = game
        self._view = view
        self._plan = plan
        self._side = int(view.header["side"][0])
        self._rows = {unit_id: row for row, unit_id in enumerate(view.units["id"][0].tolist())}

    def list_kinds(self) -> list[str]:
        can_cancel = isinstance(self._game, SupportsStandingOrders)
        return [*self.kinds, CANCEL_KIND] if can_cancel else list(self.kinds)

    def list_actions(self, selection: UnitAction) -> list[AvailableAction]:
        """Return the menu for the units and the point of `selection`, the default first."""
        selection = self._normalize_action(selection)
        candidates = list(self._iter_candidates(selection))
        if any(order.unit in selection.units for order in self._plan.standing_orders):
            candidates.append(UnitAction(kind=CANCEL_KIND, units=selection.units))
        entries = [self._build_entry(action) for action in candidates]
        return sorted(entries, key=lambda entry: bool(entry.unavailable_reason))

    def resolve_action(self, action: UnitAction) -> ResolvedAction:
        """Return the changes of `action`. Raises InvalidArgumentError if no unit can follow it."""
        action = self._normalize_action(action)
        if action.kind not in ("", *self.list_kinds()):
            suggestion = format_suggestion(action.kind[:80], self.list_kinds())
            raise InvalidArgumentError(
                f"action.kind: {action.kind[:80]!r} is unknown; {suggestion}"
            )
        if not action.kind:
            self._require_point(action)
        for candidate in [action] if action.kind else self._iter_defaults(action):
            resolved = self._resolve_any(candidate)
            if resolved.unit_ids:
                return resolved
        raise InvalidArgumentError(_join_omissions(resolved))

    def describe_point(self, selection: UnitAction) -> str:
        """Return the point of `selection` in words, or "" if it has none."""
        selection = self._normalize_action(selection)
        return self._format_position(selection.position) if selection.HasField("position") else ""

    def get_unit_name(self, unit_id: int) -> str:
        return self._game.presenter.unit_name(self._side, unit_id)

    def _iter_defaults(self, selection: UnitAction) -> Iterator[UnitAction]:
        """Yield at least one action for a click on a point. The first that is possible counts."""
        yield derive_action(selection, "click")

    def _iter_candidates(self, selection: UnitAction) -> Iterator[UnitAction]:
        if selection.HasField("position"):
            yield from self._iter_defaults(selection)

    def _resolve(self, action: UnitAction) -> ResolvedAction:
        """Resolve an action of one of `kinds`, whose units are all alive."""
        resolved = self._resolve_click("Order here", action, contact=action.contact)
        if len(resolved.orders) == 1:
            resolved.label = self._game.presenter.order_text(self._view, resolved.orders[0])
        return resolved

    def _convert_to_position(self, at: Point) -> Point:
        """Convert a point of the scene's plane to the coordinates of a situation."""
        return at

    def _convert_to_scene(self, position: Point) -> Point:
        return position

    def _format_position(self, position: Point) -> str:
        return f"({position.x:.0f}, {position.y:.0f})"

    def _require_point(self, action: UnitAction) -> Point:
        if not action.HasField("position"):
            name = f"`{action.kind}`" if action.kind else "the default action"
            raise InvalidArgumentError(f"action: {name} needs `at`, `position` or `contact`")
        return action.position

    def _get_contact(self, contact_id: int) -> Row:
        row = find_row(self._view.contacts[0], contact_id)
        if row == NO_INDEX:
            raise InvalidArgumentError(f"action.contact: there is no track {contact_id}")
        return self._view.contacts[0, row]

    def _format_contact(self, contact_id: int) -> str:
        type_index = self._get_contact(contact_id)["type"]
        return format_track_label(contact_id, self._game.contact_types[type_index])

    def _resolve_click(
        self, label: str, action: UnitAction, contact: int = 0, mode: str = ""
    ) -> ResolvedAction:
        at = self._convert_to_scene(self._require_point(action))

        def apply_click(order: Order) -> Order:
            click = Click(unit=order.unit, at=at, contact=contact, mode=mode)
            row = self._rows[order.unit]
            return self._game.presenter.order_from_click(self._view, row, order, click)

        return self._resolve_orders(label, action.units, apply_click)

    def _resolve_orders(
        self, label: str, unit_ids: Sequence[int], change_order: Callable[[Order], Order]
    ) -> ResolvedAction:
        """Change each unit's order in the plan, and omit the units for which that is illegal."""
        game = self._game
        resolved = ResolvedAction(label)
        orders = []
        for unit_id in unit_ids:
            try:
                order = change_order(get_unit_order(self._plan.orders, unit_id))
            except InvalidArgumentError as error:
                resolved.omissions[unit_id] = str(error)
            else:
                orders.append(game.presenter.clear_unused_fields(order))
        codes = game.check_orders(self._view, build_order_table(game, self._view, orders))[0]
        for order in orders:
            if code := codes[self._rows[order.unit]]:
                self._omit_unit(resolved, order.unit, game.layout.order_errors[code])
            else:
                resolved.orders.append(order)
        return resolved

    def _omit_unit(self, resolved: ResolvedAction, unit_id: int, predicate: str) -> None:
        resolved.omissions[unit_id] = f"{self.get_unit_name(unit_id)} {predicate}"

    def _normalize_action(self, action: UnitAction) -> UnitAction:
        """Return a checked copy, with sorted units and any point as a `position`."""
        for name in ("units", "supported_units"):
            if unknown_ids := set(getattr(action, name)) - self._rows.keys():
                raise InvalidArgumentError(
                    f"action.{name}: there is no unit {min(unknown_ids)} on this side"
                )
        if not action.units:
            raise InvalidArgumentError("action.units: select at least one unit")
        normalized = UnitAction(
            kind=action.kind,
            units=sorted(set(action.units)),
            contact=action.contact,
            supported_units=sorted(set(action.supported_units)),
            cancelled_kind=action.cancelled_kind,
        )
        if point_name := action.WhichOneof("point"):
            given = getattr(action, point_name)
            if not (abs(given.x) < _MAX_COORDINATE and abs(given.y) < _MAX_COORDINATE):
                raise InvalidArgumentError(f"action.{point_name} is not a point of the map")
            at = given if point_name == "at" else self._convert_to_scene(given)
            normalized.position.CopyFrom(self._convert_to_position(at))
        if action.contact:
            contact = self._get_contact(action.contact)
            if not point_name and {"x", "y"} <= set(contact.dtype.names):
                normalized.position.CopyFrom(Point(x=contact["x"], y=contact["y"]))
        return normalized

    def _resolve_any(self, action: UnitAction) -> ResolvedAction:
        health = self._view.units["health"][0]
        destroyed_ids = [unit_id for unit_id in action.units if health[self._rows[unit_id]] <= 0]
        living_action = derive_action(action, action.kind)
        living_action.units[:] = [unit for unit in action.units if unit not in destroyed_ids]
        resolve = self._resolve_cancellation if action.kind == CANCEL_KIND else self._resolve
        resolved = resolve(living_action)
        if not living_action.units:  # a saved group keeps its losses, which need no mention
            for unit_id in destroyed_ids:
                self._omit_unit(resolved, unit_id, "is destroyed")
        return resolved

    def _resolve_cancellation(self, action: UnitAction) -> ResolvedAction:
        resolved = ResolvedAction("Cancel standing orders")
        resolved.cancelled_orders = [
            order
            for order in self._plan.standing_orders
            if order.unit in action.units and action.cancelled_kind in ("", order.kind)
        ]
        if not resolved.cancelled_orders:
            kind = f" `{action.cancelled_kind[:80]}`" if action.cancelled_kind else ""
            for unit_id in action.units:
                self._omit_unit(resolved, unit_id, f"has no standing order{kind}")
        return resolved

    def _build_entry(self, action: UnitAction) -> AvailableAction:
        resolved = self._resolve_any(action)
        entry = AvailableAction(
            action=action,
            label=resolved.label,
            is_standing=action.kind in getattr(self._game, "standing_order_kinds", ()),
            hit_probabilities=resolved.hit_probabilities,
        )
        if not (unit_ids := resolved.unit_ids):
            entry.unavailable_reason = _join_omissions(resolved)
            return entry
        entry.action.units[:] = unit_ids
        facts = [
            self._describe_arrival(resolved),
            resolved.detail,
            _format_probabilities(resolved.hit_probabilities),
        ]
        if resolved.omissions:
            facts.insert(0, f"{len(unit_ids)} of {len(unit_ids) + len(resolved.omissions)} units")
        entry.detail = ", ".join(filter(None, facts))
        return entry

    def _describe_arrival(self, resolved: ResolvedAction) -> str:
        """Return when the last unit would arrive, or "" unless the action sends them somewhere."""
        if not resolved.has_destination:
            return ""
        orders = merge_standing_orders(self._plan.standing_orders, resolved.standing_orders)
        plan = parse_standing_orders(self._game, self._view, orders)
        assert plan is not None
        table = build_order_table(self._game, self._view, self._plan.orders)
        statuses = [
            status
            for status in plan.list_statuses(plan.build_compliant_orders(table))
            if status.order in resolved.standing_orders and status.route
        ]
        for status in statuses:
            if not status.HasField("arrival_turn"):
                return f"{self.get_unit_name(status.order.unit)}: {status.detail}"
        last_turn = max((status.arrival_turn for status in statuses), default=0)
        return f"arrives on turn {last_turn}" if last_turn else ""


class SupportsActionMenu(Capability, ABC):
    """The game has actions of its own for a selection of units, besides a click on the map."""

    _unsupported_message = "has no menu of actions"

    @abstractmethod
    def create_action_menu(self, view: View, plan: Recommendation) -> ActionMenu:
        """Return the actions in `plan`, whose orders must be legal."""


def create_action_menu(game: Game[Any], view: View, plan: Recommendation) -> ActionMenu:
    """Return the game's own menu, or else the one that any game has."""
    if isinstance(game, SupportsActionMenu):
        return game.create_action_menu(view, plan)
    return ActionMenu(game, view, plan)


def warm_up_actions(game: Game[Any], view: View) -> None:
    """Run the kernels of the menu and of each kind of standing order, if `game` has those."""
    if not isinstance(game, SupportsStandingOrders):
        return
    objective = view.objectives[0, 0]
    position = Point(x=objective["x"], y=objective["y"])
    menu = create_action_menu(game, view, Recommendation())
    for entry in menu.list_actions(UnitAction(units=[1], position=position, supported_units=[2])):
        if entry.is_standing and not entry.unavailable_reason:
            orders = menu.resolve_action(entry.action).standing_orders
            if plan := parse_standing_orders(game, view, orders):
                plan.list_statuses(plan.create_expert({})(view, np.zeros(1, np.int64)))
                plan.list_ended_orders()


def derive_action(selection: UnitAction, kind: str, contact: int | None = None) -> UnitAction:
    """Return a copy of `selection` with `kind`, and with `contact` if that is given."""
    action = UnitAction()
    action.CopyFrom(selection)
    action.kind = kind
    if contact is not None:
        action.contact = contact
    return action


def format_unit_names(names: Sequence[str]) -> str:
    """Return a short list, such as "Tank 1, Tank 2 and 4 more"."""
    if len(names) > _MAX_NAMED_UNITS:
        names = [*names[: _MAX_NAMED_UNITS - 1], f"{len(names) - _MAX_NAMED_UNITS + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _join_omissions(resolved: ResolvedAction) -> str:
    clauses = [clause for _, clause in sorted(resolved.omissions.items())]
    if len(clauses) > _MAX_NAMED_UNITS:
        clauses[1:] = [f"nor can the other {len(clauses) - 1} units follow that order"]
    return "; ".join(clauses)


def _format_probabilities(probabilities: Sequence[float]) -> str:
    if len(probabilities) <= 1:
        return "".join(f"{probability:.0%} to hit" for probability in probabilities)
    miss_probability = math.prod(1 - probability for probability in probabilities)
    return f"{1 - miss_probability:.0%} for at least one hit"
