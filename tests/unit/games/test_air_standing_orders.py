"""The air game's standing orders, and the turns that can be skipped."""

import numpy as np
import pytest

from helpers.air_games import build_test_game, play_actions, reset_single_game
from maproom.arena.players import get_scripted_player
from maproom.games.air import tables
from maproom.games.loading import load_game
from maproom.games.standing_orders import parse_standing_orders
from maproom.games.view import RUNNING
from maproom.v1.advice_pb2 import StandingOrder


@pytest.mark.parametrize("player_name", ["expert", "random"])
def test_any_player_keeps_to_silence_and_to_a_guarded_sector(player_name):
    game = load_game("air-raid")
    seeds = np.arange(2)
    state = game.reset(seeds)
    standing_orders = [
        StandingOrder(unit=2, kind="silent"),
        StandingOrder(unit=3, kind="guard", bearing_deg=70),
    ]
    plan = parse_standing_orders(game, game.observe(state, 0), standing_orders)
    player = plan.wrap_player(get_scripted_player(game, "random"))
    if player_name == "expert":
        player = plan.create_expert({})
    bearings_deg = []
    while ((view := game.observe(state, 0)).header["result"] == RUNNING).all():
        orders = player(view, seeds)
        assert not game.check_orders(view, orders).any()
        for unit, contacts, order in zip(
            view.units[:, 2], view.contacts, orders[:, 2], strict=True
        ):
            for target in contacts[(contacts["id"] == order["target"]) & (contacts["id"] > 0)]:
                east, north = target["x"] - unit["x"], target["y"] - unit["y"]
                bearings_deg.append(np.degrees(np.arctan2(east, north)))
        game.step(state, (orders,))
        assert not state.units["radar_on"][:, 1].any()
        assert (state.units["sector_deg"][:, 2] == 70).all()
    assert bearings_deg
    assert np.abs(np.array(bearings_deg) - 70).max() <= 60.01


@pytest.mark.parametrize(
    ("range_km", "action", "turn_deg", "is_idle"),
    [
        (20, tables.WATCH, 0, True),
        (20, tables.SILENT, 0, False),
        (20, tables.WATCH, 5, False),
        (120, tables.WATCH, 0, False),
    ],
)
def test_a_turn_is_idle_without_a_shot_or_a_change(range_km, action, turn_deg, is_idle):
    game = build_test_game({"missile": 1}, unit_type={"range_km": range_km})
    state = reset_single_game(game)
    play_actions(game, state, ["watch"])
    view = game.observe(state, 0)
    orders = game.holds(view)
    orders["action"] = action
    orders["turn_deg"] = turn_deg
    assert game.is_idle_turn(view, orders) == is_idle
