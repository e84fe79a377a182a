"""Training on generated scenarios, as a residual on the expert, and with optional inputs."""

import gc
import weakref
from contextlib import ExitStack

import numpy as np
import onnx
import pytest

from helpers.games import make_seeds
from maproom.arena.match import evaluate_player
from maproom.common.errors import InvalidArgumentError
from maproom.games.loading import load_built_in_game
from maproom.games.view import WIN
from maproom.inference.validation.checks import _check_predictions
from maproom.policy.inputs import EXPERT_INPUT
from maproom.policy.onnx_policy import OnnxPolicy, open_session
from maproom.trainer.run import pipeline
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.loading import load_task
from maproom.trainer.tasks.scenario_task import get_trial_seeds

SMALL_SETTINGS = {"games": 12, "minibatch": 16, "width": 16, "muon": False, "clone_share": 0}
RESIDUAL_SETTINGS = {"residual": True, "extra_features": True, "input_dropout": 0.5}


def create_run(task_name, algorithm="ppo", **settings):
    recipe = Recipe(algorithm, steps=100, trial_games=6, changes=SMALL_SETTINGS | settings)
    return TrainingRun([load_task(task_name, ExitStack())], recipe)


def play_until_replaced(run):
    """Return a weak reference to the run's first environment, and the one that replaces it."""
    first = weakref.ref(run.select_envs(0)[0])
    for _ in range(40):
        envs = run.select_envs(0)
        if envs[0] is not first():
            return first, envs[0]
        run.learner.learn(envs[:1], 0)
    pytest.fail("the environment was not replaced within 40 updates")


@pytest.fixture(scope="module")
def residual_result():
    return pipeline.train_model(create_run("two-fronts", **RESIDUAL_SETTINGS))


class TestGeneratedTask:
    def test_its_environments_play_distinct_training_scenarios_that_are_not_held_out(self):
        run = create_run("generated:hex", envs_per_update=16)
        names = {env._batch.game.scenario.name for env in run.select_envs(0)}
        held_out_names = {task.name for task in run.tasks[0].list_evaluation_tasks()}
        assert len(names) == 16
        assert all("-training-" in name for name in names)
        assert len(held_out_names - names) == 6

    @pytest.mark.parametrize("algorithm", ["ppo", "ddpg"])
    def test_an_environment_is_replaced_and_freed(self, algorithm):
        run = create_run("generated:hex", algorithm, envs_per_update=16)
        first, successor = play_until_replaced(run)
        gc.collect()
        assert first() is None
        assert (successor._batch.view.header["turn"] == 0).all()

    def test_an_unknown_game_is_rejected(self):
        with pytest.raises(InvalidArgumentError, match="did you mean 'hex'"):
            load_task("generated:hexx", ExitStack())


@pytest.mark.xdist_group("residual")
class TestResidualModel:
    def test_it_starts_as_strong_as_the_expert(self, residual_result):
        (trial,) = residual_result.trials
        assert trial["model_wins"] == trial["expert_wins"] > 0

    def test_it_turns_sectors_when_served(self, residual_result):
        game = load_built_in_game("two-fronts")
        player = OnnxPolicy(residual_result.model).create_player(game)
        turn_counts = []

        def count_turns(view, seeds):
            orders = player(view, seeds)
            turn_counts.append(np.count_nonzero(orders["turn_deg"]))
            return orders

        evaluation = evaluate_player(game, count_turns, None, get_trial_seeds(6), 0)
        assert sum(turn_counts) > 0
        assert evaluation.count_results(WIN) == residual_result.trials[0]["model_wins"]

    def test_omitted_inputs_count_as_zeros(self, residual_result):
        game = load_built_in_game("two-fronts")
        view = game.observe(game.reset(make_seeds(2)), 0)
        observation = game.encode(view)
        tensors = (
            OnnxPolicy(residual_result.model).build_inputs(game, view, observation, None).tensors
        )
        zeros = {name: np.zeros_like(array) for name, array in tensors.items()}
        session = open_session(residual_result.model)
        assert {node.name for node in session.get_inputs()} == set(observation)
        assert len(zeros) > len(observation)
        np.testing.assert_equal(
            session.run(None, observation), session.run(None, zeros | observation)
        )

    def test_it_passes_validation(self, residual_result):
        onnx.checker.check_model(onnx.load_from_string(residual_result.model), full_check=True)
        _check_predictions(OnnxPolicy(residual_result.model))


def test_input_dropout_hides_the_further_inputs_from_that_fraction_of_games():
    observation = create_run("tank-duel", **RESIDUAL_SETTINGS).select_envs(0)[0].observation
    for name in (EXPERT_INPUT, "extra_units"):
        assert observation[name].any(axis=(1, 2)).tolist() == [False] * 3 + [True] * 3


def test_cloning_does_not_learn_to_copy_the_experts_choice():
    run = create_run("tank-duel", residual=True, clone_share=1)
    *_, progress = run.iterate_updates()
    assert progress.phase == "cloning"
    assert not run.actor.network.gate.log_odds.weight.any()


@pytest.mark.parametrize(
    ("task_name", "settings", "cause"),
    [
        ("gymnasium:CartPole-v1", {}, "residual=true needs a scenario"),
        ("tank-duel", {"sees_expert": True}, "residual: it cannot be combined with sees_expert"),
    ],
)
def test_a_residual_needs_exactly_one_expert(task_name, settings, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        create_run(task_name, residual=True, **settings)


@pytest.mark.parametrize(("accumulation", "expected_step_count"), [(1, 4), (3, 2)])
def test_accumulation_joins_minibatches_in_a_gradient_step(accumulation, expected_step_count):
    run = create_run("tank-duel", horizon=2, minibatch=6, accumulation=accumulation)
    next(run.iterate_updates())
    states = run.get_learner_state()["optimisers"]["_descent 0"]["state"]
    assert max(state["step"] for state in states.values()) == expected_step_count
