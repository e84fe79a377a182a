"""Converts between a game's tables and protocol messages, by matching column and field names."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Game, State, ThreatAssessment
from maproom.games.scenario import format_suggestion
from maproom.games.view import EVENT, HAZARD, HEADER, NO_HAZARD, NO_INDEX, View
from maproom.kernels.jit import Array, Table
from maproom.v1.advice_pb2 import Ranking
from maproom.v1.encoder_pb2 import Picture, Tensor
from maproom.v1.game_pb2 import Order, Result, Situation

MAX_UNITS = 500
MAX_CONTACTS = 10_000
MAX_PAIRS = 1_000_000
MAX_HAZARDS = 12_000  # above what any scenario can have at once
# For each column that is a string in the protocol: its values, by their index in the table.
EnumColumns = Mapping[str, tuple[str, ...]]


def build_situation(game: Game[Any], state: State, side: int) -> Situation:
    """Return what `side` knows in `state`, a batch of one."""
    view = game.observe(state, side)
    header = view.header[0]
    return Situation(
        scenario_hash=game.scenario.hash,
        turn=header["turn"],
        side=game.sides[side],
        units=_serialize_table(view.units[0, : header["units"]], {"type": game.unit_types}),
        contacts=_serialize_table(
            view.contacts[0, : header["contacts"]], {"type": game.contact_types}
        ),
        objectives=_serialize_table(view.objectives[0], {}),
        events=_serialize_table(game.events(state, side, 0), {"kind": game.layout.events}),
        score=header["score"],
        enemy_score=header["enemy_score"],
        result=header["result"].item(),
        end_condition=game.get_end_conditions(state)[0] if header["result"] else "",
        hazards=_serialize_table(
            view.hazards[view.hazards["kind"] != NO_HAZARD], {"kind": game.layout.hazards}
        ),
    )


def parse_situation(game: Game[Any], situation: Situation) -> View:
    """Return `situation` as a view with a batch of one.

    Raises:
        InvalidArgumentError: naming the field, if the kernels could not safely read it.
    """
    layout = game.layout
    view = View(
        _parse_header(game, situation),
        _parse_entities("units", situation.units, layout.unit, {"type": game.unit_types}),
        _parse_entities(
            "contacts", situation.contacts, layout.contact, {"type": game.contact_types}
        ),
        _parse_entities("objectives", situation.objectives, layout.objective, {}),
        game.rules(1),
        _parse_hazards(game, situation),
    )
    game.check_view(view)
    return view


def orders_to_wire(game: Game[Any], view: View, orders: Table) -> list[Order]:
    """Return the living units' orders as messages."""
    rows = _serialize_table(orders[0], {"action": game.layout.actions})
    ids = view.units["id"][0].tolist()
    return [Order(unit=ids[row], **rows[row]) for row in find_living_rows(view)]


def find_living_rows(view: View) -> list[int]:
    """Return the rows of the living units in a batch of one."""
    rows: list[int] = np.flatnonzero(view.units["health"][0] > 0).tolist()
    return rows


def explain_orders(game: Game[Any], view: View, orders: Table) -> list[Order]:
    """Like `orders_to_wire`, with the presenter's `reason` in each order."""
    messages = orders_to_wire(game, view, orders)
    for row, order in zip(find_living_rows(view), messages, strict=True):
        order.reason = game.presenter.reason(view, row, orders[0, row])
    return messages


def parse_events(game: Game[Any], situation: Situation) -> Table:
    """Return the events of `situation` as a table."""
    return _parse_table("events", situation.events, EVENT, {"kind": game.layout.events})


def parse_orders(game: Game[Any], view: View, orders: Sequence[Order]) -> Table:
    """Return `orders` as a table with a row per unit. A unit with no order holds.

    Raises:
        InvalidArgumentError: naming the unit and the cause, if an order is illegal.
    """
    side = int(view.header["side"][0])
    ids = view.units["id"][0].tolist()
    table = build_order_table(game, view, orders)
    errors = [
        f"{game.presenter.unit_name(side, unit)} {game.layout.order_errors[code]}"
        for unit, code in zip(ids, game.check_orders(view, table)[0].tolist(), strict=True)
        if code
    ]
    if errors:
        raise InvalidArgumentError("; ".join(errors))
    return table


def build_order_table(game: Game[Any], view: View, orders: Sequence[Order]) -> Table:
    """Like `parse_orders`, but it rejects only malformed orders, and keeps illegal ones."""
    side = int(view.header["side"][0])
    ids = view.units["id"][0].tolist()
    row_by_id = {unit_id: row for row, unit_id in enumerate(ids)}
    orders_by_row = {}
    for order in orders:
        row = row_by_id.get(order.unit, NO_INDEX)
        if row == NO_INDEX:
            raise InvalidArgumentError(f"there is no unit {order.unit} on this side")
        name = game.presenter.unit_name(side, order.unit)
        if row in orders_by_row:
            raise InvalidArgumentError(f"{name} has two orders")
        if order.action and order.action not in game.layout.actions:
            hint = format_suggestion(order.action, game.layout.actions)
            raise InvalidArgumentError(f"{name} cannot {order.action!r}; {hint}")
        orders_by_row[row] = order
    table = game.holds(view)
    enum_columns = {"action": game.layout.actions}
    table[0, list(orders_by_row)] = _parse_table(
        "orders", orders_by_row.values(), game.layout.order, enum_columns
    )
    return table


def build_picture(view: View, features: Mapping[str, Array]) -> Picture:
    """Serialize a view of one game, and its features, for the advisers."""
    return Picture(
        header=view.header.tobytes(),
        units=view.units.tobytes(),
        contacts=view.contacts.tobytes(),
        objectives=view.objectives.tobytes(),
        hazards=view.hazards.tobytes(),
        features={
            name: Tensor(shape=array.shape, dtype=array.dtype.name, data=array.tobytes())
            for name, array in features.items()
        },
    )


def view_from_picture(game: Game[Any], picture: Picture) -> View:
    """Return the view that `build_picture` serialized."""
    # Kernels are compiled for writable arrays, hence the bytearrays.
    return View(
        np.frombuffer(bytearray(picture.header), HEADER),
        np.frombuffer(bytearray(picture.units), game.layout.unit)[np.newaxis],
        np.frombuffer(bytearray(picture.contacts), game.layout.contact)[np.newaxis],
        np.frombuffer(bytearray(picture.objectives), game.layout.objective)[np.newaxis],
        game.rules(1),
        np.frombuffer(bytearray(picture.hazards), HAZARD)[np.newaxis],
    )


def features_from_picture(picture: Picture) -> dict[str, Array]:
    """Return the features that `build_picture` serialized, as read-only arrays."""
    return {
        name: np.frombuffer(tensor.data, tensor.dtype).reshape(tensor.shape)
        for name, tensor in picture.features.items()
    }


def build_ranking(game: Game[Any], view: View, threats: ThreatAssessment) -> Ranking:
    """Return the ranked contacts of a batch of one, in descending order of closeness."""
    rows = np.argsort(-threats.closeness[0], kind="stable")
    rows = rows[game.get_threat_mask(view)[0, rows]]
    return Ranking(
        indicators=game.indicators,
        weights=threats.weights[0].tolist(),
        contacts=view.contacts["id"][0, rows].tolist(),
        closeness=threats.closeness[0, rows].tolist(),
        contributions=threats.contributions[0, rows].ravel().tolist(),
    )


def closeness_from_ranking(view: View, ranking: Ranking) -> Array:
    """Return the closeness values of `ranking`, in the order of `view.contacts`."""
    closeness = np.zeros(view.contacts.shape, np.float32)
    closeness[0, np.searchsorted(view.contacts["id"][0], ranking.contacts)] = ranking.closeness
    return closeness


def _parse_header(game: Game[Any], situation: Situation) -> Table:
    unit_count = len(situation.units)
    contact_count = len(situation.contacts)
    if (
        not 0 < unit_count <= MAX_UNITS
        or contact_count > MAX_CONTACTS
        or unit_count * contact_count > MAX_PAIRS
    ):
        raise InvalidArgumentError(
            f"units, contacts: {unit_count} and {contact_count} are outside the limits of 1 to "
            f"{MAX_UNITS} units, {MAX_CONTACTS:,} contacts and {MAX_PAIRS:,} pairs of the two"
        )
    if situation.result not in Result.values():
        raise InvalidArgumentError(f"result: {situation.result} is not one of Result's values")
    for name in ("score", "enemy_score"):
        if not math.isfinite(getattr(situation, name)):
            raise InvalidArgumentError(f"{name} is not a finite number")
    header = (
        min(situation.turn, game.scenario.max_turns),
        game.get_side_index(situation.side),
        situation.result,
        unit_count,
        contact_count,
        len(situation.objectives),
        situation.score,
        situation.enemy_score,
    )
    return np.array([header], HEADER)


def _parse_hazards(game: Game[Any], situation: Situation) -> Table:
    if not (situation.hazards and game.layout.hazards):
        return np.zeros((1, 0), HAZARD)
    if (hazard_count := len(situation.hazards)) > MAX_HAZARDS:
        raise InvalidArgumentError(
            f"hazards: {hazard_count:,} exceeds the limit of {MAX_HAZARDS:,}"
        )
    table = _parse_table("hazards", situation.hazards, HAZARD, {"kind": game.layout.hazards[1:]})
    table["kind"] += 1  # NO_HAZARD has no name in the protocol
    return table[np.newaxis]


def _serialize_table(table: Table, enum_columns: EnumColumns) -> list[Any]:
    """Return each row of `table` as a dict of message fields."""
    names = table.dtype.names or ()
    columns = [table[name].tolist() for name in names]
    for name, enum_values in enum_columns.items():
        columns[names.index(name)] = [enum_values[index] for index in table[name].tolist()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _parse_table(
    field: str, messages: Iterable[Any], row_type: np.dtype[np.void], enum_columns: EnumColumns
) -> Table:
    """Return a row for each message. `field` names the repeated field in error messages."""
    names = row_type.names or ()
    rows = list(map(attrgetter(*names), messages))
    table = np.zeros(len(rows), row_type)
    for name, column in zip(names, zip(*rows, strict=True), strict=False):
        if name in enum_columns:
            table[name] = _parse_enum_column(field, name, column, enum_columns[name])
        elif row_type[name].shape:
            (max_length,) = row_type[name].shape
            if any(len(values) > max_length for values in column):
                raise InvalidArgumentError(f"{field}: {name} may have {max_length} values at most")
            table[name] = [[*values, *[0] * (max_length - len(values))] for values in column]
        else:
            if row_type[name].kind == "i" and isinstance(column[0], float):
                _require_integers(field, name, column)
            table[name] = column
    _require_finite(field, table)
    return table


def _parse_enum_column(
    field: str, name: str, column: Sequence[str], enum_values: tuple[str, ...]
) -> list[int]:
    indices = _get_enum_indices(enum_values)
    if unknown_values := set(column) - indices.keys():
        value = min(unknown_values)
        raise InvalidArgumentError(
            f"{field}[{column.index(value)}].{name}: {value[:80]!r} is unknown; "
            f"{format_suggestion(value[:80], enum_values)}"
        )
    return [indices[value] for value in column]


@cache
def _get_enum_indices(enum_values: tuple[str, ...]) -> dict[str, int]:
    indices = {value: index for index, value in enumerate(enum_values)}
    if enum_values[0] == "hold":
        indices.setdefault("", 0)  # an empty action means hold
    return indices


def _require_integers(field: str, name: str, column: Sequence[float]) -> None:
    for index, value in enumerate(column):
        if not (value.is_integer() and abs(value) < 2**31):
            raise InvalidArgumentError(
                f"{field}[{index}].{name} must be a whole number, not {value}"
            )


def _require_finite(field: str, table: Table) -> None:
    for name in table.dtype.names or ():
        if table.dtype[name].kind == "f" and not (finite := np.isfinite(table[name])).all():
            raise InvalidArgumentError(f"{field}[{finite.argmin()}].{name} is not a finite number")


def _parse_entities(
    field: str, messages: Iterable[Any], row_type: np.dtype[np.void], enum_columns: EnumColumns
) -> Table:
    """Return a batch of one table that is sorted by id. The ids must be positive and unique."""
    table = _parse_table(field, messages, row_type, enum_columns)
    table = table[np.argsort(table["id"])]
    ids = table["id"]
    if len(ids) and ids[0] < 1:
        raise InvalidArgumentError(f"{field}: the id {ids[0]} is below 1")
    if (repeated := ids[1:] == ids[:-1]).any():
        raise InvalidArgumentError(f"{field}: the id {ids[repeated.argmax()]} is used twice")
    return table[np.newaxis]
