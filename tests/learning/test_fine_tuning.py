"""Runs that begin with an ONNX model."""

import json
import pickle

import onnx
import pytest
import torch

from helpers.cli import run_cli_error
from helpers.paths import get_released_model
from helpers.training import SMALL_SETTINGS, RecordingCallback, train_without_export
from maproom.common.errors import InvalidArgumentError
from maproom.games.loading import load_built_in_game
from maproom.policy.onnx_policy import OnnxPolicy
from maproom.pretrained import shipped_model
from maproom.trainer.api import train_model
from maproom.trainer.run.actor_player import GreedyPolicy
from maproom.trainer.run.initial_model import InitialModel
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.loading import load_task
from maproom.trainer.tasks.scenario_task import ScenarioTask, get_trial_seeds

pytestmark = pytest.mark.xdist_group("fine-tuning")
CART_POLE = "gymnasium:CartPole-v1"


@pytest.mark.parametrize("scenario", ["air-raid", "skirmish"])
@pytest.mark.parametrize("get_model", [shipped_model, get_released_model])
def test_a_shipped_models_weights_give_its_own_games(scenario, get_model):
    game = load_built_in_game(scenario)
    task = ScenarioTask(game)
    model = InitialModel.from_file(get_model(game.name))
    run = TrainingRun([task], model.adapt_recipe(Recipe()))
    model.initialize_run(run)
    policy = OnnxPolicy(get_model(game.name).read_bytes())
    expected_wins = task.evaluate_wins(policy.create_player(game), get_trial_seeds(10))
    wins = task.run_trial(GreedyPolicy(run.actor, run.spec), 10, run.actor.inputs)
    assert wins.tolist() == expected_wins.tolist()
    assert wins.any()
    assert run.ranges.by_name() == policy.manifest.ranges


def test_the_initial_model_is_exported_if_training_makes_it_worse():
    settings = {"games": 8, "minibatch": 8, "rate": 0.5}
    result = train_without_export(
        "air-raid",
        settings,
        begin_with=get_released_model("air"),
        steps=50,
        evaluations=1,
        trial_games=6,
    )
    assert result.progress.evaluation.score < result.progress.best_evaluation.score
    assert result.model_steps == 0


@pytest.fixture(scope="module")
def rainbow_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("rainbow") / "rainbow.onnx"
    settings = SMALL_SETTINGS | {"atoms": 5}
    train_model(CART_POLE, path, algorithm="rainbow", steps=99, settings=settings, trial_games=1)
    return path


def test_the_network_settings_come_from_the_file_and_others_from_the_user(rainbow_file):
    callback = RecordingCallback()
    train_without_export(
        CART_POLE,
        {"games": 4},
        algorithm="rainbow",
        steps=1,
        begin_with=rainbow_file,
        callbacks=[callback],
    )
    assert [callback.settings[name] for name in ("width", "atoms", "games")] == [8, 5, 4]


def test_a_target_network_begins_with_the_files_weights(rainbow_file):
    model = InitialModel.from_file(rainbow_file)
    run = TrainingRun([load_task(CART_POLE, None)], model.adapt_recipe(Recipe("rainbow", seed=1)))
    model.initialize_run(run)
    torch.testing.assert_close(run.learner.target.state_dict(), run.actor.state_dict())


@pytest.mark.parametrize(
    ("task", "algorithm", "settings", "message"),
    [
        (CART_POLE, "ppo", {}, "trained by the algorithm rainbow"),
        (CART_POLE, "rainbow", {"width": 16}, r"has shape \(8, 4\) in the file"),
        (CART_POLE, "rainbow", {"dueling": False}, "outputs differ"),
        ("gymnasium:Acrobot-v1", "rainbow", {}, "does not fit"),
        ("tank-duel", "rainbow", {}, "plays no Maproom game, and the task is hex"),
    ],
)
def test_a_model_that_does_not_fit_is_rejected(task, algorithm, settings, message, rainbow_file):
    with pytest.raises(InvalidArgumentError, match=message):
        train_model(task, algorithm=algorithm, settings=settings, begin_with=rainbow_file)


def test_a_model_from_another_trainer_is_rejected():
    model = onnx.load(shipped_model("hex"))
    manifest = json.loads(model.metadata_props[0].value)
    model.metadata_props[0].value = json.dumps(manifest | {"training": {}})
    with pytest.raises(InvalidArgumentError, match="only a model that `maproom train` wrote"):
        InitialModel(model.SerializeToString(), "foreign.onnx")


@pytest.mark.parametrize(
    ("task", "source", "message"),
    [
        ("tank-duel", "weights.pt", "not a usable ONNX model"),
        ("tank-duel", "missing.onnx", "no file or directory missing.onnx"),
        ("tank-duel", "stored", "no file or directory to begin with, nor a stored model"),
        ("tank-duel", shipped_model("air"), "plays air, and the task is hex"),
        (CART_POLE, "model", "no model is shipped"),
    ],
)
def test_an_unusable_source_is_rejected(task, source, message, tmp_path):
    (tmp_path / "weights.pt").write_bytes(pickle.dumps({"weight": 1}))
    options = "--begin-with", source, "--out", "m.onnx"
    assert message in run_cli_error("train", task, *options, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["weights.pt"]
