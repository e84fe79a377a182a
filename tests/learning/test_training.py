"""From the command line to a model that can be served."""

import subprocess
import sys

import gymnasium
import onnx
import pytest

from helpers.cli import run_cli_error, run_cli_json
from helpers.games import make_seeds, play_turns
from helpers.paths import ROOT
from maproom.arena.match import evaluate_player
from maproom.arena.players import get_scripted_player
from maproom.common.errors import InvalidArgumentError, NotFoundError
from maproom.games.loading import load_built_in_game
from maproom.games.view import WIN
from maproom.inference.validation.checks import _check_predictions
from maproom.inference.validation.graph_checks import validate_graph
from maproom.policy.inputs import compute_expert_actions
from maproom.policy.onnx_policy import OnnxPolicy, open_session
from maproom.trainer.run import pipeline
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.library_tasks import GymnasiumTask, PettingZooTask
from maproom.trainer.tasks.scenario_task import ScenarioTask, get_trial_seeds

SMALL_SETTINGS = {"games": 12, "minibatch": 16, "width": 16}


@pytest.fixture(scope="module")
def air_training(tmp_path_factory):
    """The model file and the JSON report of a run that mostly clones the expert."""
    file = tmp_path_factory.mktemp("trained") / "air.onnx"
    options = "--algo", "PPO", "--steps", 30_000, "--clone-share", 0.9, "--seed", 1
    options += "--set", "games=256", "--set", "Minibatch = 256", "--set", "clone-rate=0.01"
    options += "--set", "muon=false"
    return file, run_cli_json("train", "air-raid", *options, "--trial-games", 100, "--out", file)


@pytest.mark.xdist_group("trained")
class TestClonedAirModel:
    def test_training_spends_its_step_budget(self, air_training):
        _, report = air_training
        assert report["steps"] >= 30_000

    def test_it_wins_the_air_game(self, air_training):
        file, _ = air_training
        evaluation = run_cli_json("evaluate", "air-raid", "--player", file, "--games", 100)
        assert evaluation["win_rate"] > 0.4

    def test_it_is_rejected_for_another_game(self, air_training):
        file, _ = air_training
        assert "the model plays air" in run_cli_error("evaluate", "skirmish", "--player", file)

    def test_the_export_is_one_valid_file(self, air_training):
        file, _ = air_training
        assert list(file.parent.iterdir()) == [file]
        onnx.checker.check_model(file)

    def test_the_export_contains_no_source_path(self, air_training):
        file, _ = air_training
        assert b".py" not in file.read_bytes()
        assert str(ROOT).encode() not in file.read_bytes()

    def test_the_manifest_holds_the_reported_trial(self, air_training):
        file, report = air_training
        (trial,) = OnnxPolicy(file.read_bytes()).manifest.trials.values()
        assert [trial.model_dump(mode="json")] == report["trials"]
        assert (trial.side, trial.opponent) == ("blue", "")

    def test_the_interval_contains_the_gain_over_the_clone(self, air_training):
        _, report = air_training
        (trial,) = report["trials"]
        low, high = trial["gain_over_clone"]
        assert low < (trial["model_wins"] - trial["clone_wins"]) / 100 < high

    def test_the_manifest_holds_the_feature_ranges(self, air_training):
        file, _ = air_training
        assert OnnxPolicy(file.read_bytes()).manifest.ranges["count.units"][1] == 12


@pytest.fixture(
    scope="module",
    params=[
        ("air-raid", "q-learning", "", {}),
        ("air-raid", "rainbow", "transformer", {"extra_features": True}),
        ("tank-duel", "a2c", "", {"sees_expert": True, "muon": False}),
        ("tank-duel", "maddpg-d2", "resnet", {}),
    ],
    ids=lambda parameters: parameters[1],
)
def small_training(request):
    """The game and the result of a tiny run."""
    scenario, algorithm, network, changes = request.param
    game = load_built_in_game(scenario)
    recipe = Recipe(
        algorithm, steps=200, network=network, trial_games=6, changes=SMALL_SETTINGS | changes
    )
    return game, pipeline.train_model(TrainingRun([ScenarioTask(game)], recipe))


@pytest.mark.xdist_group("exported")
class TestExportedModel:
    def test_it_passes_validation(self, small_training):
        _, result = small_training
        validate_graph(result.model)
        _check_predictions(OnnxPolicy(result.model))

    def test_it_wins_as_many_games_as_the_torch_actor(self, small_training):
        game, result = small_training
        player = OnnxPolicy(result.model).create_player(game)
        expert = get_scripted_player(game, "expert")
        evaluation = evaluate_player(game, player, expert, get_trial_seeds(6), 0)
        assert evaluation.count_results(WIN) == result.trials[0]["model_wins"]

    def test_it_plays_a_larger_scenario(self, small_training):
        game, result = small_training
        larger_game = load_built_in_game("air-saturation" if game.name == "air" else "skirmish")
        player = OnnxPolicy(result.model).create_player(larger_game)
        expert = get_scripted_player(larger_game, "expert")
        assert evaluate_player(larger_game, player, expert, range(1), 0).game_count == 1


def test_a_model_trained_with_extra_features_takes_them_when_served():
    game = load_built_in_game("town-defence")
    changes = SMALL_SETTINGS | {"extra_features": True, "muon": False}
    recipe = Recipe("mappo", steps=100, trial_games=4, changes=changes)
    result = pipeline.train_model(TrainingRun([ScenarioTask(game)], recipe))
    policy = OnnxPolicy(result.model)
    assert set(game.extra_features) <= set(policy.input_names)
    assert policy.manifest.ranges["extra_globals.zone_of_control"] == (1, 1)
    expert = get_scripted_player(game, "expert")
    evaluation = evaluate_player(game, policy.create_player(game), expert, get_trial_seeds(4), 0)
    assert evaluation.count_results(WIN) == result.trials[0]["model_wins"]


def test_a_served_pk_dqn_model_follows_the_baselines_prior():
    game = load_built_in_game("tank-duel")
    changes = SMALL_SETTINGS | {"first_mu": 0.6, "last_mu": 0.6}
    recipe = Recipe("pk-dqn", steps=100, trial_games=1, changes=changes)
    policy = OnnxPolicy(pipeline.train_model(TrainingRun([ScenarioTask(game)], recipe)).model)
    assert "prior" in policy.input_names
    for (view, _), _ in play_turns(game, game.reset(make_seeds(4)), "expert"):
        expert_actions, has_rule = compute_expert_actions(game, view, game.doctrines["baseline"])
        actions = policy.predict(game, view, game.encode(view)).actions
        assert (actions == expert_actions)[has_rule].all()


def test_the_example_plugin_trains_a_model_that_balances_cartpole(tmp_path):
    install = "-m", "pip", "install", "-q", "--no-build-isolation", "--no-index", "--target"
    subprocess.run([sys.executable, *install, tmp_path, ROOT / "examples" / "plugin"], check=True)
    model_file = tmp_path / "m.onnx"
    options = "--algo", "self-imitation", "--network", "gated", "--steps", 100_000
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        run_cli_json("train", "gymnasium:CartPole-v1", *options, "--out", model_file)

    session = open_session(model_file.read_bytes())
    (model_input,) = session.get_inputs()
    env = gymnasium.make("CartPole-v1")
    observation, _ = env.reset(seed=0)
    for _ in range(100):
        scores = session.run(None, {model_input.name: observation[None]})[0]
        observation, _, terminated, _, _ = env.step(scores[0].argmax())
        assert scores.shape == (1, 2)
        assert not terminated


def test_demonstrations_without_a_budget_for_cloning_are_rejected(monkeypatch):
    monkeypatch.setattr("maproom.trainer.run.training_run.read_demonstrations", lambda *_: [])
    recipe = Recipe(changes={"clone_share": 0}, demonstrations=("game.jsonl",))
    with pytest.raises(InvalidArgumentError, match="clone_share=0 leaves no budget"):
        next(TrainingRun([create_task("tank-duel")], recipe).iterate_updates())


def create_task(name):
    if "-v" in name:
        return GymnasiumTask(name)
    if "." in name:
        return PettingZooTask(name)
    return ScenarioTask(load_built_in_game(name))


@pytest.mark.parametrize(
    ("task_name", "message"),
    [("CartPol-v1", "Did you mean: `CartPole`"), ("no.such", "no module with a parallel_env")],
)
def test_an_unknown_task_is_not_found(task_name, message):
    with pytest.raises(NotFoundError, match=message):
        create_task(task_name)


def test_an_unknown_algorithm_is_not_found():
    with pytest.raises(NotFoundError, match="no algorithm 'magic'"):
        Recipe(algorithm="magic")


@pytest.mark.parametrize(
    ("task_name", "recipe_fields", "message"),
    [
        ("air-raid", {"minutes": 0}, "minutes must be above 0"),
        ("air-raid", {"network": "lsmt"}, "did you mean 'lstm'"),
        ("air-raid", {"network": "cnn"}, "image planes"),
        ("CartPole-v1", {"changes": {"extra_features": True}}, "needs a scenario"),
        ("air-raid", {"changes": {"rat": 1}}, "did you mean 'rate'"),
        ("air-raid", {"changes": {"rate": "fast"}}, "rate: it should be a valid number"),
        ("air-raid", {"algorithm": "dqn", "network": "lstm"}, "turns in order"),
        ("air-raid", {"algorithm": "dqn", "changes": {"clone_share": 0.5}}, "only a policy"),
        ("Pendulum-v1", {"algorithm": "dqn"}, "continuous; choose ddpg"),
        ("CartPole-v1", {"algorithm": "pk-dqn"}, "has no opponents, expert"),
        ("CartPole-v1", {"changes": {"clone_share": 0.5}}, "an expert to clone"),
    ],
)
def test_an_invalid_run_is_rejected_with_its_cause(task_name, recipe_fields, message):
    with pytest.raises(InvalidArgumentError, match=message):
        next(TrainingRun([create_task(task_name)], Recipe(**recipe_fields)).iterate_updates())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["air-raid", "skirmish"], "one model plays one game"),
        (["air-rade"], "did you mean 'air-raid'"),
        (["air-raid", "--set", "rate"], "NAME=VALUE"),
    ],
)
def test_an_invalid_command_is_rejected_before_training(arguments, message, tmp_path):
    assert message in run_cli_error("train", *arguments, "--out", tmp_path / "model.onnx")


def test_serving_a_model_never_imports_torch():
    modules = "maproom.inference.service, maproom.trainer.service"
    script = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
