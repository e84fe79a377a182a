"""The adviser that plays a side's later turns in playouts."""

import numpy as np
import pytest

from helpers.onnx_models import build_linear_model
from helpers.positions import build_expert_plan, build_situation_at_turn
from helpers.preparations import DOCTRINE
from maproom.arena.playouts import PlayoutRunner
from maproom.forecast.forecaster import Forecaster
from maproom.games.wire import parse_situation
from maproom.policy.onnx_policy import OnnxPolicy
from maproom.pretrained import shipped_model
from maproom.v1.forecast_pb2 import Continuation


@pytest.fixture(scope="module")
def position():
    return build_situation_at_turn("tank-duel", 1)


def create_forecaster(position, policy=None, **fields):
    game, situation = position
    plans = [build_expert_plan(game, situation)]
    continuation = Continuation(**fields)
    return Forecaster(game, situation, plans, salt=0, continuation=continuation, policy=policy)


def run_playouts(forecaster):
    return forecaster.run_playouts(range(8))


def test_each_adviser_plays_on_and_has_its_own_cache_key(position):
    game, situation = position
    policy = OnnxPolicy(shipped_model("hex").read_bytes())
    runner = PlayoutRunner(game, parse_situation(game, situation), game.create_expert({}), 0)
    forecasters_by_player = {
        game.create_expert({}): create_forecaster(position),
        game.create_expert(DOCTRINE): create_forecaster(position, doctrine={"values": DOCTRINE}),
        policy.create_player(game): create_forecaster(position, policy, model_sha256="a"),
    }
    results = set()
    cache_keys = set()
    for player, forecaster in forecasters_by_player.items():
        (orders,) = forecaster.order_tables
        expected = runner.play_plans(orders, player, range(8))
        assert np.array_equal(run_playouts(forecaster), expected)
        results.add(str(expected))
        cache_keys.update(forecaster.cache_keys)
    assert len(results) == len(cache_keys) == 3


def test_a_recurrent_model_keeps_its_memory_when_other_playouts_end(position):
    policy = OnnxPolicy(build_linear_model(position[0]).SerializeToString())
    forecaster = create_forecaster(position, policy, model_sha256="a")
    expected = [forecaster.run_playouts(range(index, index + 1))[0] for index in range(16)]
    assert np.array_equal(forecaster.run_playouts(range(16))[0], np.concatenate(expected))


def test_the_expert_stands_in_for_a_missing_model_and_says_so(position):
    forecaster = create_forecaster(position, model_sha256="a")
    odds = forecaster.compute_odds(run_playouts(forecaster))
    assert odds.later_play == "expert"
    assert "standing in for a model that is no longer stored" in odds.assumptions


def test_a_recorded_constant_that_no_longer_exists_is_ignored(position):
    forecasters = [
        create_forecaster(position, doctrine={"values": DOCTRINE | extra})
        for extra in ({}, {"retired_weight": 3})
    ]
    assert np.array_equal(*map(run_playouts, forecasters))
