"""The environments that tasks give to a learner."""

import numpy as np
import pytest

from maproom.games.loading import load_built_in_game
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks import game_tree
from maproom.trainer.tasks.library_tasks import PettingZooTask
from maproom.trainer.tasks.openspiel_task import OpenSpielTask
from maproom.trainer.tasks.scenario_task import RandomMapTask, ScenarioTask


@pytest.fixture(scope="module")
def simple_spread_episode():
    """Two games of three agents, stepped to their time limit."""
    env = PettingZooTask("mpe2.simple_spread_v4").create_env(2, seed=0, reward_scale=1)
    return env, [env.step(np.zeros((2, 3), int)) for _ in range(25)]


def test_each_pettingzoo_agent_is_a_unit(simple_spread_episode):
    env, _ = simple_spread_episode
    assert env.observation["units"].shape == (2, 3, 18)


def test_a_time_limit_truncates_without_terminating(simple_spread_episode):
    env, results = simple_spread_episode
    assert not env.running.any()
    assert not any(result.terminated.any() for result in results)


def test_an_episodes_result_is_the_mean_return_of_its_agents(simple_spread_episode):
    env, results = simple_spread_episode
    returns = sum(result.rewards for result in results)
    assert env.episode_results == pytest.approx(returns.mean(axis=1), rel=1e-5)


def test_a_uniform_policy_has_the_known_exploitability_in_kuhn_poker():
    task = OpenSpielTask("kuhn_poker")
    metrics = task.compute_metrics(lambda observation: observation["action_mask"] / 2)
    assert metrics["exploitability"] == pytest.approx(11 / 24)


def test_pruning_the_game_tree_does_not_change_the_returns(monkeypatch):
    def select_first_legal_action(observation, episode_starts):
        return observation["action_mask"].argmax(axis=2)

    def collect_returns():
        return OpenSpielTask("tic_tac_toe").run_trial(select_first_legal_action, 200, ()).tolist()

    unpruned_returns = collect_returns()
    monkeypatch.setattr(game_tree, "_MAX_BYTES", 0)
    assert collect_returns() == unpruned_returns
    assert {-1, 1} <= set(unpruned_returns)


def test_a_curriculum_grows_the_map():
    game = load_built_in_game("jungle")
    run = TrainingRun([ScenarioTask(game)], Recipe(changes={"curriculum": True, "games": 8}))
    envs = [run.select_envs(progress)[0] for progress in (0, 0.1, 0.5)]
    widths = [len(env._batch.game.scenario.map.ground[0]) for env in envs]
    assert widths[0] < widths[1] < widths[2] == len(game.scenario.map.ground[0])


def test_each_seed_generates_a_different_map():
    task = RandomMapTask("tank-duel")
    games = [task.create_batch(np.array([seed]), 0, "", ()).game for seed in (1, 2)]
    assert len({game.scenario.map.ground[25] for game in [task.game, *games]}) == 3


def create_duel_env(progress, **changes):
    run = TrainingRun([ScenarioTask(load_built_in_game("tank-duel"))], Recipe(changes=changes))
    env = run.select_envs(progress)[0]
    return env, np.zeros(env.observation["units"].shape[:2], np.int64)


def test_a_random_start_overrides_the_actions_and_masks_its_samples():
    env, holds = create_duel_env(0, games=400, random_starts=0.5)
    is_active = env.active[:, 0]
    positions = env._batch.view.units["x"].copy()
    env.step(holds)
    has_moved = (env._batch.view.units["x"] != positions).any(axis=1)
    assert 0.4 < is_active.mean() < 0.6
    assert has_moved[~is_active].mean() > 0.5
    assert not has_moved[is_active].any()
    assert not holds.any()


def test_random_starts_end_with_the_budget():
    env, holds = create_duel_env(1, games=40, random_starts=1)
    assert not env.active.any()  # the first games began before the progress was set
    for _ in range(11):
        env.step(holds)
    for _ in range(50):
        env.step(holds)
        assert (env.active[:, 0] == env.running).all()
