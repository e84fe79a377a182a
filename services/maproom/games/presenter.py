"""The `Presenter` interface: a game's maps, menus and texts, which the console displays."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from maproom.games.played_turn import PlayedTurn
from maproom.games.view import View
from maproom.kernels.jit import Array, Row, Table
from maproom.orders import changed
from maproom.v1.board_pb2 import Control, Gauge, LegendEntry, OrderRow, Point, Scene, Style
from maproom.v1.decision_pb2 import Click
from maproom.v1.game_pb2 import Event, Objective, Order
from maproom.v1.overlay_pb2 import Incident, Overlay, OverlayKind, OverlayQuery, TurnStep

MAX_MENU_TARGETS = 40  # a click on the map selects any other target


class Presenter(ABC):
    """Every `view` is a batch of one, and `row` is a unit's index in `view.units[0]`."""

    hint: str  # tells the user what a click on the map does
    overlay_kinds: Sequence[OverlayKind] = ()  # those that `build_overlay` can build

    @abstractmethod
    def unit_name(self, side: int, unit_id: int) -> str:
        """Return the display name of a unit."""

    @abstractmethod
    def scene(self, view: View, orders: Table) -> Scene:
        """Return the map, with `orders`, one per unit, drawn on it."""

    @abstractmethod
    def unit_row(self, view: View, row: int, order: Order) -> OrderRow:
        """Return a unit's type, gauges and status, and the menus that change its order.

        Together, the selected choices must show every field of `order` that the rules use.
        """

    @abstractmethod
    def order_text(self, view: View, order: Order) -> str:
        """Describe every field of `order` that the rules use."""

    @abstractmethod
    def reason(self, view: View, row: int, order: Row) -> str:
        """Return the facts that support `order`, whichever adviser proposed it."""

    @abstractmethod
    def contact_detail(self, view: View, contact: Row) -> str:
        """Return a one-line description of `contact`."""

    @abstractmethod
    def objective_gauges(self, view: View) -> list[Gauge]:
        """Return the gauges that show the state of the objectives."""

    @abstractmethod
    def event_text(self, side: int, event: Event, contact_label: str) -> str:
        """Describe `event`. `contact_label` is empty if its contact is unknown to `side`."""

    @abstractmethod
    def order_from_click(self, view: View, row: int, order: Order, click: Click) -> Order:
        """Return the new order after a user selects a unit that has `order`, then clicks."""

    def describe_purpose(self, view: View, row: int, order: Row, rules: Collection[str]) -> str:
        """Return why the expert gave `order`, from the names of its `rules`, or else ""."""
        return ""

    def build_overlay(self, view: View, orders: Table, query: OverlayQuery) -> Overlay:
        """Return the overlay that `query` names, one of `overlay_kinds`, under the plan `orders`.

        Raises InvalidArgumentError for a unit, a position or a target that it cannot be built for.
        """
        raise NotImplementedError

    def describe_turn(self, turn: PlayedTurn) -> list[str]:
        """Return the news of a played turn, as sentences."""
        return [
            self.event_text(turn.side, event, turn.contact_labels.get(event.contact, ""))
            for event in turn.after.events
        ]

    def draw_turn(self, turn: PlayedTurn, view: View, orders: Table) -> list[TurnStep]:
        """Return the steps of a played turn. `view` and `orders` are its `before` and `orders`.

        This default has the news alone, and draws nothing.
        """
        incidents = [Incident(text=text) for text in self.describe_turn(turn)]
        return [TurnStep(title="Events", incidents=incidents, at_end=True)] if incidents else []

    def describe_plan_conflicts(self, view: View, orders: Table) -> dict[int, str]:
        """Return, by unit id, how the other `orders` interfere with that unit's own."""
        return {}

    def list_optional_actions(self, side: int) -> list[str]:
        """Return the actions that are legal for `side` only because the scenario enables them."""
        return []

    def remove_sightings(self, view: View) -> View:
        """Return `view` without what the side has detected, which depends on the seed."""
        header = view.header.copy()
        header["contacts"] = 0
        return view._replace(header=header, contacts=view.contacts[:, :0].copy())

    def describe_goals(self, side: int) -> list[str]:
        """Return how `side` wins and loses, as sentences that reveal nothing hidden from it."""
        return []

    def describe_end(self, view: View, condition: str) -> str:
        """Return why the game of `view` ended. `condition` is a non-empty `end_condition`.

        This default is for a condition that only an external simulator knows.
        """
        return f"The game ended by this condition: {condition.rstrip('.')}."

    def infer_end_condition(self, view: View) -> str:
        """Return the condition that evidently ended the game of `view`, or "" if none is evident.

        This is for a situation that names none, as in a record of release 0.4.0.
        """
        return ""

    def describe_objective_loss(self, before: Objective, after: Objective) -> str:
        """Return what the side lost at one objective between two situations, or "" if nothing."""
        return ""

    def clear_unused_fields(self, order: Order) -> Order:
        """Return `order` without the fields that its action ignores, which nothing would show."""
        return order

    def cancel_fire(self, order: Order) -> Order:
        """Return an order that does all that `order` does, except fire."""
        return Order(unit=order.unit, action="hold")

    def warm_up_kernels(self, view: View) -> None:
        """Run any kernels that presenting the game's sample scenario does not reach."""
        return


def add_marker(scene: Scene, symbol: str, **fields: Any) -> None:
    """Add a marker, and its symbol's drawing if `scene` lacks it.

    `symbol` is `own` or `enemy`, a space, and a name from tools/draw_symbols.py.
    """
    scene.markers.add(symbol=symbol, **fields)
    if symbol not in scene.symbols:
        scene.symbols[symbol] = load_symbols()[symbol]


@cache
def load_symbols() -> dict[str, str]:
    """Return each map symbol's SVG, by name."""
    symbols: dict[str, str] = json.loads(Path(__file__).with_name("symbols.json").read_bytes())
    return symbols


def format_track_label(contact_id: int, type_name: str) -> str:
    return f"T{contact_id} {type_name}"


def build_legend(texts: Mapping[Style.ValueType, str]) -> list[LegendEntry]:
    return [LegendEntry(style=style, text=text) for style, text in texts.items()]


def point(x: float, y: float) -> Point:
    return Point(x=x, y=y)


def select_menu_targets(probabilities: Array, is_current_target: Array) -> Array:
    """Return the indices of the best MENU_TARGETS contacts and the current target, best first.

    A negative probability marks a contact that is out of reach. The order does not depend on the
    current target, so that the arrow keys can step through a menu.
    """
    ranking = np.argsort(-probabilities, kind="stable")
    is_offered = (np.arange(len(ranking)) < MAX_MENU_TARGETS) | is_current_target[ranking]
    return ranking[is_offered & (probabilities[ranking] >= 0)]


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 shot" or "2 shots"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def build_control(
    label: str, order: Order, choices: Iterable[tuple[str, Mapping[str, str | float]]]
) -> Control:
    """Return a menu of changes to `order`, with the first that changes nothing selected."""
    control = Control(label=label)
    current_order = changed(order)
    for text, fields in choices:  # in place, since a board has hundreds of choices
        choice_order = control.choices.add(label=text, order=current_order).order
        for name, value in fields.items():
            setattr(choice_order, name, value)
    control.selected = next(
        (index for index, choice in enumerate(control.choices) if choice.order == current_order), 0
    )
    return control
