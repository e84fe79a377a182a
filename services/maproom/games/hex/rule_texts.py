"""Why the expert gave an order, from the rules behind it."""

from collections.abc import Collection

from maproom.games.hex import tables
from maproom.games.hex.labels import Labels
from maproom.games.hex.queries import trace_route
from maproom.games.view import View
from maproom.kernels.jit import Row

# By rule, most specific first: the purpose of a move, and that of staying. None means that the
# rule does not explain such an order.
_PURPOSES = {
    "lay-smoke": (None, "To blind an enemy that threatens the units on the move"),
    "fire-at-the-hex": (None, "The enemy is probably there, though out of sight"),
    "block-the-exit": ("To cut off an enemy that heads for its exit", "To block the way out"),
    "make-for-the-exit": ("To leave by the exit edge in time", None),
    "avoid-mines": ("To go round a known minefield", None),
    "support": ("To support the others from a safe distance",) * 2,
    "keep-the-position": (None, "Its position is worth more than any move"),
    "assemble": ("To gather with the others before the attack", "It waits for the attack to begin"),
    "search": ("To find the enemy",) * 2,
    "raid": ("To take {point} while the others fight, as it is weakly guarded", None),
    "probe": ("To find the unseen enemy that contests {point}", None),
    "stand-off": (
        "To keep {point} in range from a safe distance",
        "Its range lets it cover {point} from here",
    ),
    "take-the-point": ("To claim {point}", "To hold {point}"),
    "evade-shelling": ("To evade indirect fire, which hits only a unit that stays", None),
    "keep-together": (None, "To let the others catch up"),
    "spread-out": ("To keep clear of the other units", "The hexes ahead are full"),
    "fire-when-able": ("To close with the enemy for a shot", "No move is worth more than its shot"),
    "use-cover": ("To be harder to see and to hit", "It is safer here than where it could go"),
    "follow-the-field": ("To reach a position that overlooks {point}", "No move would gain"),
}
_RIDE_PURPOSES = {
    tables.HOLD: "Riding is faster than walking",
    tables.MOUNT: "Riding is faster than walking",
    tables.DISMOUNT: "The enemy or the point is near, or its carrier goes no further",
}


def describe_purpose(
    labels: Labels, view: View, row: int, order: Row, rules: Collection[str]
) -> str:
    """Return a sentence, or "" if none of `rules` explains the `order` of the unit in `row`."""
    if "ride" in rules:
        return f"{_RIDE_PURPOSES[int(order['action'])]}."
    stays = not tables.MOVE <= order["action"] <= tables.EXIT
    for rule, purposes in _PURPOSES.items():
        if rule not in rules or not (purpose := purposes[stays]):
            continue
        if "{point}" not in purpose:
            return f"{purpose}."
        names, is_certain = _find_point_names(labels, view, row, order)
        if names and (is_certain or stays):
            return f"{purpose.format(point=names[0])}."
        if names:
            return f"To close on {' and '.join(names)}."
    return ""


def _find_point_names(labels: Labels, view: View, row: int, order: Row) -> tuple[list[str], bool]:
    """Return the points that an order concerns, and whether that is evidently the expert's aim.

    Most orders name no point. It is then the one where the unit ends the turn, or else those that
    a move brings nearer, or else the nearest to a unit that stays.
    """
    points = labels.scenario.points
    if order["objective"] or len(points) == 1:
        return [labels.get_point_name(max(int(order["objective"]), 1))], True
    unit = view.units[0, row]
    cells = trace_route(view, row, order).cells
    start_distances = _list_point_distances(labels, unit)
    end_distances = _list_point_distances(labels, cells[-1]) if len(cells) else start_distances
    min_distance = min(end_distances)
    if min_distance <= 0 or not len(cells):
        return [points[end_distances.index(min_distance)].name], min_distance <= 0
    distances = zip(points, start_distances, end_distances, strict=True)
    return [point.name for point, start, end in distances if end < start], False


def _list_point_distances(labels: Labels, position: Row) -> list[int]:
    return [int(distances[position["y"], position["x"]]) for distances in labels.point_distances]
