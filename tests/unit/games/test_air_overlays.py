"""The air overlays agree with what the rules then do, and use only what the defender knows."""

import numpy as np
import pytest

from helpers.air_games import build_test_game, reset_single_game
from helpers.games import make_seeds, play_turns
from helpers.overlays import read_raster
from maproom.games import wire
from maproom.games.air import tables
from maproom.games.loading import load_built_in_game
from maproom.v1.game_pb2 import Order
from maproom.v1.overlay_pb2 import OverlayQuery

SAMPLE_COUNT = 400
RADAR = {"radar_km": 110, "sector_width_deg": 100, "min_range_km": 15, "hit_chance": 0.9}
RULES = {"early_warning_km": 40, "range_penalty": 0.5, "crossing_penalty": 0.3}


def build_overlay(game, state, name, orders=(), **fields):
    view = wire.parse_situation(game, wire.build_situation(game, state, 0))
    table = wire.parse_orders(game, view, orders)
    return game.presenter.build_overlay(view, table, OverlayQuery(name=name, **fields))


def sample_cells(raster, field="classes"):
    """Return the positions, in km east and north, and the values of random cells."""
    rows, columns = np.random.default_rng(0).integers(raster.rows, size=(2, SAMPLE_COUNT))
    east_km = raster.first_centre.x + raster.cell_size * columns
    north_km = -(raster.first_centre.y + raster.cell_size * rows)
    return east_km, north_km, read_raster(raster, field)[rows, columns]


def position_missiles(game, east_km, north_km, orders):
    """Return a batch after one turn of `orders`, with the first raider at each position."""
    state = game.reset(np.zeros(SAMPLE_COUNT, np.int64))
    missiles = state.raiders[:, 0]
    scale = 1e-4 / np.hypot(east_km, north_km)  # so slow that it stays where it is
    missiles["x"], missiles["y"] = east_km, north_km
    missiles["vx"], missiles["vy"] = -scale * east_km, -scale * north_km
    table = wire.parse_orders(game, game.observe(reset_single_game(game), 0), orders)
    game.step(state, (table.repeat(SAMPLE_COUNT, 0),))
    return state


def find_missile_tracks(state):
    """Return each game's track of the first raider, and whether that is in sight."""
    track_ids = state.raiders["track"][:, 0]
    tracks = state.tracks[np.arange(SAMPLE_COUNT), track_ids - 1]
    return tracks, (track_ids > 0) & (tracks["age_turns"] == 0)


def create_game(raiders, **rules):
    missile = {"signature": 0.7, "evasion": 0.2, "km_per_turn": 0.01}
    unit_type = RADAR | {"interceptor_km_per_turn": 15}
    return build_test_game(raiders, unit_type, missile, **RULES | rules)


@pytest.mark.parametrize(
    ("order", "expected_classes"),
    [(Order(unit=1, turn_deg=70), {0, 1, 2}), (Order(unit=1, action="silent"), {0, 1})],
)
def test_radar_cover_is_where_the_rules_detect_after_the_plan(order, expected_classes):
    game = create_game({"missile": 1})
    overlay = build_overlay(game, reset_single_game(game), "radar", [order])
    east_km, north_km, classes = sample_cells(overlay.raster)
    assert set(classes) == expected_classes
    _, is_detected = find_missile_tracks(position_missiles(game, east_km, north_km, [order]))
    assert is_detected.tolist() == (classes > 0).tolist()


def test_a_known_jammer_shrinks_the_radar_cover_as_in_the_rules():
    game = create_game({"missile": 1, "jammer": 1}, entry_km=80)
    state = reset_single_game(game)
    assert state.tracks["type"][0, 0] == game.contact_types.index("jammer")
    overlay = build_overlay(game, state, "radar", target="missile")
    east_km, north_km, classes = sample_cells(overlay.raster)
    batch = position_missiles(game, east_km, north_km, [])
    assert (batch.raiders["jammed"][:, 0] & (np.hypot(east_km, north_km) < 70)).any()
    assert find_missile_tracks(batch)[1].tolist() == (classes > 0).tolist()


def launch_at_missiles(game, east_km, north_km, orders):
    """Return whether one shot is legal in each game, and the kill chance that the rules give it."""
    state = position_missiles(game, east_km, north_km, orders)
    view = game.observe(state, 0)
    table = game.holds(view)
    table["action"] = tables.ENGAGE
    table["target"] = table["shots"] = 1
    is_legal = game.check_orders(view, table)[:, 0] == 0
    table[~is_legal] = 0
    game.step(state, (table,))
    return is_legal, state.salvos["kill_chance"][:, 0].max(axis=1)


def test_engagement_cover_is_where_a_shot_is_legal_and_within_the_sector():
    game = create_game({"missile": 1}, early_warning_km=500, off_sector_factor=0)
    orders = [Order(unit=1, turn_deg=-120)]
    overlay = build_overlay(game, reset_single_game(game), "engagement", orders)
    east_km, north_km, classes = sample_cells(overlay.raster)
    is_legal, kill_probabilities = launch_at_missiles(game, east_km, north_km, orders)
    assert set(classes) == {0, 1, 2}
    assert classes.tolist() == (is_legal.astype(int) + (kill_probabilities > 0)).tolist()


def test_the_hit_chance_is_what_the_rules_give_one_shot():
    game = create_game({"missile": 1}, early_warning_km=500)
    orders = [Order(unit=1, turn_deg=90)]
    overlay = build_overlay(game, reset_single_game(game), "hit", orders, unit=1)
    east_km, north_km, percentages = sample_cells(overlay.raster, "values")
    _, kill_probabilities = launch_at_missiles(game, east_km, north_km, orders)
    assert len(set(percentages)) > 20
    assert percentages / 100 == pytest.approx(kill_probabilities, abs=0.0051)


def test_a_unit_that_cannot_fire_covers_nothing():
    game = create_game({"missile": 1})
    state = reset_single_game(game)
    state.units["ammo"] = 0
    assert not any(build_overlay(game, state, "engagement").raster.classes)


@pytest.mark.parametrize("name", ["radar", "engagement", "hit"])
def test_an_overlay_is_built_with_no_unit_left(name):
    game = create_game({"missile": 1})
    state = reset_single_game(game)
    state.units["health"] = 0
    assert set(build_overlay(game, state, name).raster.classes) <= {0, 1}


def test_moving_the_undetected_raiders_changes_no_overlay():
    game = load_built_in_game("air-raid")
    state = game.reset(make_seeds(1, 3))
    next(views for views, _ in play_turns(game, state, "baseline") if views[0].contacts.size > 2)
    names = [kind.name for kind in game.presenter.overlay_kinds]
    expected = [build_overlay(game, state, name) for name in names]
    is_hidden = (state.raiders["track"] == 0) & (state.raiders["status"] != tables.GONE)
    assert is_hidden[0, : state.games["raider_count"][0]].any()
    state.raiders["x"][is_hidden] = state.raiders["y"][is_hidden] = 20
    state.raiders["status"][is_hidden] = tables.FLYING
    assert [build_overlay(game, state, name) for name in names] == expected
