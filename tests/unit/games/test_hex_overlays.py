"""The hex overlays agree with what the rules then do, and use only what the side knows."""

import numpy as np
import pytest

from helpers.games import make_seeds, play_turns
from helpers.hex_games import HOLD, SmallGame, build_group, build_move
from helpers.overlays import read_hex_raster, to_point
from maproom.common.errors import InvalidArgumentError
from maproom.games import wire
from maproom.games.hex import hex_rasters, overlay_kernels, tables
from maproom.games.hex.maps.grid import compute_distances
from maproom.games.hex.queries import trace_route
from maproom.games.loading import load_built_in_game
from maproom.games.tables import copy_table
from maproom.v1.board_pb2 import Point
from maproom.v1.overlay_pb2 import OverlayQuery

GROUND = [
    "....J.....T...",
    "..RRRRRR..T.J.",
    ".....W.RRRR...",
    ".JJ..W....J...",
    ".J...W..T.....",
    "....JW......J.",
    "..............",
]
SHAPE = len(GROUND), len(GROUND[0])
ROWS, COLUMNS = (indices.ravel() for indices in np.indices(SHAPE))
SAMPLE_COUNT = 6_000
MODIFIERS = {"range_penalty": 0.5, "height_bonus": 0.2}
GUN = {"against_armour": 0.7, "against_soft": 0.5}
NO_MORTAR = {"range_hexes": 0}


def build_overlay(small, name, order_fields=(), **fields):
    query = OverlayQuery(name=name, **fields)
    return small.game.presenter.build_overlay(
        small.get_view(), small.parse_orders(order_fields), query
    )


def read_cells(overlay, field="classes"):
    return read_hex_raster(overlay.raster, SHAPE, field)


def set_position(small, row, column_or_columns, row_or_rows):
    small.state.units["x"][:, row] = column_or_columns
    small.state.units["y"][:, row] = row_or_rows


@pytest.mark.parametrize("has_smoke", [False, True])
def test_sight_is_where_the_rules_detect_an_enemy_in_each_posture(has_smoke):
    def create_game():
        harmless = {"against_armour": 0, "against_soft": 0, "range_hexes": 20}
        small = SmallGame(
            GROUND,
            [build_group(0, 6)],
            [build_group(13, 0)],
            len(ROWS),
            mortar=harmless | {"area_fire": True, "smoke_turns": 3},
            tank={"close_combat": 0, "signature": 0.8},
        )
        return small.step([{"action": "smoke", "x": 7, "y": 5} if has_smoke else HOLD])

    classes = read_cells(build_overlay(create_game(), "sight", at=to_point(3, 3))).ravel()
    assert set(classes) == {0, 1, 2, 3}
    enemy_orders = {
        overlay_kernels.DETECTED_IF_FIRING: {"action": "fire", "x": 0, "y": 0},
        overlay_kernels.DETECTED_IF_EXPOSED: HOLD,
        overlay_kernels.DETECTED_IF_HIDDEN: {"action": "hide"},
    }
    for sight_class, enemy_order in enemy_orders.items():
        small = create_game()
        set_position(small, 0, 3, 3)
        set_position(small, 1, COLUMNS, ROWS)
        contacts = small.game.observe(small.step([HOLD], [enemy_order]).state, 0).contacts[:, 0]
        is_detected = (contacts["id"] > 0) & (contacts["age_turns"] == 0)
        assert is_detected.tolist() == (classes >= sight_class).tolist()


@pytest.mark.parametrize(
    ("unit_fields", "expected_classes"),
    [
        ({}, {0, 1, 2, 3, 4}),
        ({"fuel": 1.5}, {0, 1, 3}),
        ({"suppressed_turns": 1}, {0, 1, 3}),
    ],
)
def test_reach_is_where_the_rules_end_a_move_to_that_hex(unit_fields, expected_classes):
    blue = {"units": [build_group(3, 2)], "exit": {"edge": "west"}}
    minefield = {"column": 3, "row": 3, "known": True}
    red = {"units": [build_group(7, 1)], "minefields": [minefield]}
    small = SmallGame(
        GROUND,
        blue,
        red,
        len(ROWS),
        tank={"fuel": 50, "close_combat": 0},
        rules={"zone_of_control": True},
    )
    for column, value in unit_fields.items():
        small.state.units[column][:, 0] = value
    classes = read_cells(build_overlay(small, "reach")).ravel()
    assert set(classes) == expected_classes
    orders = np.zeros((len(ROWS), 1), tables.ORDER)
    orders["action"] = tables.MOVE
    orders["x"][:, 0], orders["y"][:, 0] = COLUMNS, ROWS
    small.game.step(small.state, (orders, np.zeros_like(orders)))
    units = small.get_units()[:, 0]
    has_arrived = (units["x"] == COLUMNS) & (units["y"] == ROWS) & ((COLUMNS != 3) | (ROWS != 2))
    assert has_arrived.tolist() == (classes > 0).tolist()
    has_left = has_arrived & (units["presence"] == tables.PRESENCE_EXITED)
    assert has_left.tolist() == (classes == overlay_kernels.REACHED_EXIT).tolist()


def test_reach_on_hilly_ground_is_where_each_move_ends():
    """A climb costs more than the way down, so a search in the wrong direction would differ."""
    game = load_built_in_game("jungle")
    view = game.observe(game.reset(make_seeds(1)), 0)
    overlay = game.presenter.build_overlay(view, game.holds(view), OverlayQuery(name="reach"))
    classes = read_hex_raster(overlay.raster, game.scenario.map.grid.letters.shape)
    unit = view.units[0, 0]
    order = game.holds(view)[0, 0]
    order["action"] = tables.MOVE
    reached = set()
    for row, column in np.argwhere(compute_distances(unit["x"], unit["y"], classes.shape) <= 14):
        order["x"], order["y"] = column, row
        cells = trace_route(view, 0, order).cells
        if len(cells) and (cells[-1]["x"], cells[-1]["y"]) == (column, row):
            reached.add((row, column))
    assert len(reached) > 30
    assert set(map(tuple, np.argwhere(classes))) == reached


def test_a_rider_has_no_reach_and_the_overlay_says_why():
    blue = [build_group(0, type="carrier"), {"type": "infantry", "mounted": True}]
    overlay = build_overlay(SmallGame(GROUND, blue, [build_group(13, 6)]), "reach", unit=2)
    assert (overlay.raster.classes, overlay.assumptions) == (b"", "Nowhere: in Carrier.")


def test_reach_is_refused_past_its_limit(monkeypatch):
    monkeypatch.setattr(hex_rasters, "MAX_REACH_SEARCHED_CELLS", 5 * len(ROWS))
    with pytest.raises(InvalidArgumentError, match="its reach is computed for 5 at most"):
        build_overlay(SmallGame(GROUND, [build_group(6, 3)], [build_group(13, 6)]), "reach")


def create_fire_game(blue, red, **overrides):

    return SmallGame(
        GROUND, blue, red, SAMPLE_COUNT, gun=GUN, mortar=NO_MORTAR, rules=MODIFIERS, **overrides
    )


def measure_damage_rate(small, side, *orders):
    """Return the share of games in which the first unit of `side` is damaged by these orders."""
    tables_by_side = [small.parse_orders(fields, index) for index, fields in enumerate(orders)]
    # Not `step`, whose late orders in detailed mode are no part of a hit chance.
    small.game.run_rules(
        small.state, tuple(table.repeat(SAMPLE_COUNT, 0) for table in tables_by_side)
    )
    return (small.get_units(side)["health"][:, 0] < 5).mean()


@pytest.mark.parametrize(("column", "row"), [(1, 6), (6, 6), (4, 5)])
def test_the_hit_chance_from_a_hex_is_the_rate_at_which_the_rules_hit_from_it(column, row):
    small = create_fire_game([build_group(3, 6)], [build_group(8, 6, stance="dug_in")])
    from_hex = build_overlay(small, "hit", at=to_point(column, row))
    at_track = build_overlay(small, "hit", target="T1 tank")
    set_position(small, 0, column, row)
    rate = measure_damage_rate(small, 1, [{"target": 1}], [])
    assert from_hex.readings[0].probability == pytest.approx(rate, abs=0.02)
    assert read_cells(at_track, "values")[row, column] / 100 == pytest.approx(rate, abs=0.02)


def test_the_hit_chance_on_each_hex_is_that_of_an_enemy_which_stands_there():
    def create_game(column, row):
        red = [build_group(column, row)]
        fields = {"gun": GUN, "mortar": NO_MORTAR, "rules": MODIFIERS}
        return SmallGame(GROUND, [build_group(6, 6)], red, tank={"scouting_hexes": 30}, **fields)

    values = read_cells(build_overlay(create_game(13, 0), "hit"), "values")
    for column, row in [(8, 4), (12, 5), (0, 6), (6, 2)]:
        small = create_game(column, row)
        order = small.parse_orders([{"target": 1}])[0, 0]
        reason = small.game.presenter.reason(small.get_view(), 0, order)
        assert reason.startswith(f"{values[row, column]}% to hit")
    assert values[3, 8] == 0  # behind the town


def test_by_default_a_unit_stands_where_its_order_takes_it():
    small = SmallGame(GROUND, [build_group(0, 6)], [build_group(13, 0)])
    assert build_overlay(small, "sight", [build_move(9, 6)]).origin == to_point(4, 6)


@pytest.mark.parametrize(("column", "row"), [(3, 6), (6, 6), (4, 5)])
def test_danger_is_the_rate_at_which_the_enemies_in_sight_hit(column, row):
    red = [build_group(8, 6), build_group(7, 5)]
    small = create_fire_game([build_group(3, 6, stance="dug_in")], red)
    percentage = read_cells(build_overlay(small, "danger"), "values")[row, column]
    if (column, row) != (3, 6):
        set_position(small, 0, column, row)
        small.state.units["dug_in"][:, 0] = False
        small.step()  # for the enemy's track
    rate = measure_damage_rate(small, 0, [], [{"target": 1}] * 2)
    assert percentage / 100 == pytest.approx(rate, abs=0.02)


def test_an_enemy_out_of_sight_gives_a_class_of_its_own_and_no_figure():
    small = SmallGame(GROUND, [build_group(1, 6)], [build_group(8, 6)])
    overlay = build_overlay(small.step([], [build_move(12, 6)]), "danger")
    labels = {overlay.classes[number - 1].label for number in set(overlay.raster.classes) - {0}}
    assert labels == {"only from a last-known position"}
    assert not any(overlay.raster.values)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"unit": 9}, "unit: there is no unit 9"),
        ({"unit": 2}, "unit: unit 2 is destroyed"),
        ({"target": "tanc"}, "target: 'tanc' is unknown; did you mean 'tank'"),
        ({"at": Point(x=-1, y=0)}, r"at: \(-1, 0\) is off the map"),
        ({"at": Point(x=float("nan"))}, "is off the map"),
        ({"at": Point(x=1e30, y=1e30)}, "is off the map"),
    ],
)
def test_an_invalid_query_is_rejected_with_its_cause(fields, message):
    small = SmallGame(GROUND, [build_group(0, count=2)], [build_group(13, 6)])
    small.state.units["health"][:, 1] = 0
    with pytest.raises(InvalidArgumentError, match=message):
        build_overlay(small, "hit", **fields)


@pytest.mark.parametrize("scenario", ["skirmish", "town-defence"])
def test_moving_the_hidden_enemies_changes_no_overlay(scenario):
    game = load_built_in_game(scenario)
    state = game.reset(make_seeds(1, 2))
    first_enemy_row = game.capacity(0)[0]

    def build_overlays():
        view = wire.parse_situation(game, wire.build_situation(game, state, 0))
        queries = [OverlayQuery(name=kind.name) for kind in game.presenter.overlay_kinds]
        return [game.presenter.build_overlay(view, game.holds(view), query) for query in queries]

    compared_count = 0
    for (view, _), _ in play_turns(game, state, "baseline"):
        visible_ids = view.contacts["id"][view.contacts["age_turns"] == 0]
        is_hidden = ~np.isin(state.internals["track"][0], visible_ids)
        is_hidden[:first_enemy_row] = False
        if is_hidden.any() and len(visible_ids):
            expected = build_overlays()
            units = copy_table(state.units)
            for column in ("x", "y"):
                state.units[column][0, is_hidden] = units[column][0, 0]
            assert build_overlays() == expected
            state.units[:] = units
            compared_count += 1
    assert compared_count > 2
