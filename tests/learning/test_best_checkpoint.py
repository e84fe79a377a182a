"""Periodic evaluation, and which actor a run exports."""

import gymnasium
import numpy as np
import pytest
import torch

from helpers.training import SMALL_SETTINGS, RecordingCallback, train_without_export
from maproom.common.errors import InvalidArgumentError
from maproom.trainer.tasks.scenario_task import ScenarioTask

STEPS_PER_UPDATE = 64  # of 8 games for 16 steps, every other of which is a reset


class OneStepEnv(gymnasium.Env):
    """Pays 1 for action 1, and 0 for action 0."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), float(action), True, False, {}


def train_with_actions(monkeypatch, actions, **arguments):
    """Replace each update's result by a policy that selects the next of `actions`."""
    remaining_actions = iter(actions)

    def update_policy(learner, rollouts, progress):
        bias = learner.actor.network.head.out.bias
        bias.data = 100 * torch.eye(2)[next(remaining_actions)]

    monkeypatch.setattr("maproom.trainer.learners.on_policy.OnPolicy.update_policy", update_policy)
    return train_without_export(OneStepEnv, steps=3 * STEPS_PER_UPDATE, **arguments)


@pytest.mark.parametrize(
    ("actions", "keep", "expected_update", "expected_return"),
    [((0, 1, 0), "", 2, 1), ((0, 1, 0), "last", 3, 0), ((1, 0, 1), "", 3, 1)],
)
def test_the_exported_actor_is_the_latest_best_one(
    actions, keep, expected_update, expected_return, monkeypatch
):
    result = train_with_actions(monkeypatch, actions, keep=keep)
    assert result.model_steps == expected_update * STEPS_PER_UPDATE
    assert result.trials[0]["mean_return"] == expected_return
    assert result.model.network.head.out.bias.argmax() == expected_return


def test_the_best_actor_survives_a_resume(monkeypatch, tmp_path):
    class StopAfterOneUpdate(RecordingCallback):
        def on_update(self, progress):
            return False

    train_with_actions(monkeypatch, [1], callbacks=[StopAfterOneUpdate()], run_directory=tmp_path)
    result = train_with_actions(monkeypatch, [0, 0], run_directory=tmp_path, device="cpu")
    assert (result.model_steps, result.trials[0]["mean_return"]) == (STEPS_PER_UPDATE, 1)


@pytest.fixture
def played_games(monkeypatch):
    """The scenario, opponent and seeds of each evaluation. Only the first one's games are won."""
    calls = []

    def evaluate_wins(task, player, seeds, opponent_name="", on_progress=None):
        calls.append((task.name, opponent_name, frozenset(seeds)))
        return np.full(len(seeds), len(calls) == 1)

    monkeypatch.setattr(ScenarioTask, "evaluate_wins", evaluate_wins)
    return calls


def test_a_lucky_evaluation_does_not_replace_the_last_actor(played_games):
    result = train_without_export("tank-duel", steps=200)
    assert result.progress.best_evaluation.steps < result.model_steps == result.progress.steps


def test_evaluation_selection_and_trial_share_no_seed(played_games):
    train_without_export("tank-duel", steps=200)
    seed_sets = {seeds for _, _, seeds in played_games}
    assert len(seed_sets) == 3
    assert len(frozenset.union(*seed_sets)) == sum(map(len, seed_sets))


def test_evaluation_plays_the_named_scenarios_against_the_runs_opponents(played_games):
    train_without_export("tank-duel", steps=1, opponents=["rush", "self"], evaluate_on="skirmish")
    assert [call[:2] for call in played_games[:3]] == [
        ("skirmish", "rush"),
        ("skirmish", ""),
        ("tank-duel", ""),  # the closing trial
    ]


def test_evaluation_does_not_change_what_is_learned():
    actors = [
        train_without_export(
            "gymnasium:CartPole-v1", algorithm="rainbow", steps=200, evaluations=count, keep="last"
        ).model
        for count in (0, 3)
    ]
    torch.testing.assert_close(*(actor.state_dict() for actor in actors), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"keep": "first"}, "keep must be best or last"),
        ({"keep": "best", "evaluations": 0}, "needs periodic evaluations"),
        ({"evaluate_on": "air-raid"}, "must be of hex"),
        ({"evaluation_games": 0}, "evaluation_games must be above 0"),
    ],
)
def test_invalid_options_are_rejected(arguments, message):
    with pytest.raises(InvalidArgumentError, match=message):
        train_without_export("tank-duel", SMALL_SETTINGS, **arguments)
