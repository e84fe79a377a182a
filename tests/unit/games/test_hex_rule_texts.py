"""An expert's reason names the control point that its order concerns."""

import pytest

from helpers.hex_games import EAST, HOLD, WEST, SmallGame, build_group

POINTS = [
    {"name": "Mill", "column": 2, "row": 0, "radius": 1},
    {"name": "Ford", "column": 14, "row": 0},
    {"name": "Town", "column": 25, "row": 0},
]


@pytest.mark.parametrize(
    ("column", "order", "rule", "expected"),
    [
        (3, HOLD, "take-the-point", "To hold Mill."),
        (10, EAST, "take-the-point", "To claim Ford."),
        (10, WEST, "take-the-point", "To close on Mill."),
        (5, EAST, "take-the-point", "To close on Ford and Town."),
        (10, {"action": "advance", "objective": 3}, "take-the-point", "To claim Town."),
        (21, HOLD, "stand-off", "Its range lets it cover Town from here."),
    ],
)
def test_a_purpose_names_its_point(column, order, rule, expected):
    small = SmallGame(["." * 30], [build_group(column)], [build_group(29)], points=POINTS)
    order_row = small.parse_orders([order])[0, 0]
    assert small.game.presenter.describe_purpose(small.get_view(), 0, order_row, [rule]) == expected
