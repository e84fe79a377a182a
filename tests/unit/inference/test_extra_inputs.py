"""The optional model inputs that hold a game's extra features."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from helpers.hex_games import HOLD, WEST, SmallGame, build_group
from maproom.common.errors import InvalidArgumentError
from maproom.games.hex import tables
from maproom.games.hex.tactical_features import (
    GLOBAL_FEATURES,
    MOVE_FEATURES,
    POINT_FEATURES,
    TYPE_FEATURES,
    UNIT_FEATURES,
)
from maproom.games.loading import load_built_in_game
from maproom.inference.manifest import METADATA_KEY, Manifest
from maproom.inference.validation.checks import _check_predictions
from maproom.policy.onnx_policy import OnnxPolicy

FIELD = ["." * 30] * 7


def build_model(game, input_name="extra_units", **manifest_fields):
    """Return a model in which a unit takes its last legal action if its one feature is positive."""
    nodes = [
        helper.make_node("Cast", ["action_mask"], ["legal"], to=TensorProto.FLOAT),
        helper.make_node("Constant", [], ["axis"], value_int=2),
        helper.make_node("CumSum", ["legal", "axis"], ["rank"]),
        helper.make_node("Mul", ["rank", input_name], ["scores"]),
    ]
    inputs = [
        helper.make_tensor_value_info("action_mask", TensorProto.BOOL, ["g", "u", "a"]),
        helper.make_tensor_value_info(input_name, TensorProto.FLOAT, ["g", "u", 1]),
    ]
    outputs = [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["g", "u", "a"])]
    graph = helper.make_graph(nodes, "extra", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    manifest = Manifest.of(game, **manifest_fields)
    onnx.helper.set_model_props(model, {METADATA_KEY: manifest.model_dump_json()})
    return model.SerializeToString()


def encode_by_name(small):
    """Return blue's extra features in the first game, by "input.feature"."""
    game = small.game
    view = small.get_view()
    inputs = game.encode_extra_features(view, game.encode(view))
    return {
        f"{name}.{feature}": inputs[name][0, ..., column].tolist()
        for name, features in game.extra_features.items()
        for column, feature in enumerate(features)
    }


@pytest.fixture(scope="module")
def dug_in_game():
    return SmallGame(
        FIELD, [build_group(5, 3), build_group(5, 3, stance="dug_in")], [build_group(29)]
    )


def test_a_model_gets_the_features_that_its_manifest_names(dug_in_game):
    game = dug_in_game.game
    policy = OnnxPolicy(build_model(game, extra_features={"extra_units": ["dug_in"]}))
    view = dug_in_game.get_view()
    actions = policy.predict(game, view, game.encode(view)).actions
    assert (actions[0] > 0).tolist() == [False, True]


def test_a_model_with_an_extra_input_passes_validation(dug_in_game):
    model = build_model(dug_in_game.game, extra_features={"extra_units": ["stack"]})
    _check_predictions(OnnxPolicy(model))


def test_an_extra_feature_outside_its_range_is_reported(dug_in_game):
    game = dug_in_game.game
    fields = {
        "extra_features": {"extra_units": ["dug_in"]},
        "ranges": {"extra_units.dug_in": (0, 0)},
    }
    view = dug_in_game.get_view()
    policy = OnnxPolicy(build_model(game, **fields))
    lines = policy.ranges.describe_outliers(policy.predict(game, view, game.encode(view)).tensors)
    assert lines == ["extra_units.dug_in is 1, and training had 0 to 0"]


@pytest.mark.parametrize(
    ("scenario_name", "input_name", "extra_features", "cause"),
    [
        ("tank-duel", "extra_units", {}, "list its features in the manifest"),
        ("tank-duel", "extra_units", {"extra_units": ["dug-in"]}, "did you mean 'dug_in'"),
        ("air-raid", "extra_globals", {"extra_globals": ["time"]}, "the game air does not give"),
    ],
)
def test_a_manifest_that_does_not_fit_is_rejected(scenario_name, input_name, extra_features, cause):
    model = build_model(
        load_built_in_game(scenario_name), input_name, extra_features=extra_features
    )
    with pytest.raises(InvalidArgumentError, match=cause):
        OnnxPolicy(model)


def test_only_tactical_features_are_set_without_optional_rules():
    small = SmallGame(FIELD, [build_group(5, 3)], [build_group(8, 3)])
    tactical_names = (
        *GLOBAL_FEATURES,
        *POINT_FEATURES,
        *TYPE_FEATURES,
        *UNIT_FEATURES,
        *MOVE_FEATURES,
    )
    nonzero_names = [name for name, values in encode_by_name(small).items() if np.any(values)]
    assert nonzero_names
    assert [name for name in nonzero_names if not name.endswith(tactical_names)] == []


def test_extra_features_describe_points_and_lines_of_fire():
    points = [
        {"name": "Far", "column": 20, "row": 3, "score": 2, "owner": "red"},
        {"name": "Near", "column": 2, "row": 3, "score": 1},
    ]
    blue = [build_group(5, 3), build_group(8, 3)]
    small = SmallGame(FIELD, blue, [build_group(14, 3)], points=points, max_turns=30)
    view = small.get_view()
    danger = small.game.schema.view_as_features(small.game.encode(view)).units["danger"][0]
    expected = {
        "extra_globals.turns_left": 1,
        "extra_globals.projected_lead": -2,
        "extra_globals.point_count": 0.5,
        "extra_units.main_point_owner": [-1, -1],
        "extra_units.main_point_score": [1, 1],
        "extra_units.main_point_enemy_nearness": [0.5, 0.5],
        "extra_units.main_point_nearer_units": pytest.approx([1 / 3, 0]),
        "extra_units.second_point_nearness": [0.75, 0.5],
        "extra_units.neighbours": [0.25, 0.25],
        "extra_units.exposure": pytest.approx(danger),
    }
    features = encode_by_name(small)
    assert {name: features[name] for name in expected} == expected
    assert features["extra_units.bound_3_exposure"][1] == 0 < danger[1]
    assert features["extra_units.bound_3_hit_chance"][1] == 0
    assert features["extra_units.bound_0_hit_chance"][0] > 0


def test_extra_features_describe_the_optional_rules():
    blue = {
        "units": [build_group(4, 3, stance="support"), build_group(0, 0, arrives_turn=9)],
        "loss_limit": 2,
    }
    red = {
        "units": [build_group(5, 3, stance="dug_in"), build_group(2, 6)],
        "exit": {"edge": "west", "units": 2},
        "minefields": [{"column": 3, "row": 3, "known": True}, {"column": 20, "row": 0}],
    }
    rules = {"stacking_limit": 2, "zone_of_control": True}
    small = SmallGame(FIELD, blue, red, rules=rules, mortar={"smoke_turns": 2, "smoke_radius": 0})
    small.step([{"action": tables.ACTIONS[tables.SMOKE], "x": 5, "y": 3}], [HOLD, WEST])
    expected = {
        "extra_globals.stacking": 0.5,
        "extra_globals.pending": 0.5,
        "extra_globals.unfound_minefields": pytest.approx(0.2),
        "extra_globals.own_loss_limit_nearness": 0.5,
        "extra_globals.enemy_exit_progress": 0.5,
        "extra_units.supports": [1, 0],
        "extra_units.in_zone": [1, 0],
        "extra_units.stack": [0.5, 0],
        "extra_units.bound_3_mined": [1, 0],
        "extra_units.bound_0_mined": [0, 0],
        "extra_contacts.dug_in": [1, 0],
        "extra_contacts.in_smoke": [1, 0],
    }
    features = encode_by_name(small)
    assert {name: features[name] for name in expected} == expected
