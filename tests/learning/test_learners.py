"""Each family learns a task that we did not write. benchmarks/learning.py has longer runs."""

import numpy as np
import pytest
import torch

from maproom.games.loading import load_built_in_game
from maproom.trainer.algorithms import ALGORITHMS
from maproom.trainer.learners.replay import ReplayBuffer
from maproom.trainer.run.actor_player import ActorPolicy, GreedyPolicy
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.base import EpisodeResults, StepResult, Task, TaskSpec, VecEnv
from maproom.trainer.tasks.library_tasks import GymnasiumTask
from maproom.trainer.tasks.openspiel_task import OpenSpielTask
from maproom.trainer.tasks.scenario_task import ScenarioTask


def run_training(task, algorithm, steps, network="", **changes):
    run = TrainingRun([task], Recipe(algorithm, steps=steps, network=network, changes=changes))
    for _ in run.iterate_updates():
        pass
    return run


def evaluate_mean_return(run, game_count=20):
    policy = GreedyPolicy(run.actor, run.spec)
    return run.tasks[0].run_trial(policy, game_count, run.actor.inputs).mean()


def flatten_weights(run):
    return torch.cat([tensor.flatten().float() for tensor in run.actor.state_dict().values()])


@pytest.mark.parametrize(
    ("algorithm", "steps", "min_return"),
    [
        ("q-learning", 400_000, 150),
        ("dqn", 6_000, 120),
        ("rainbow", 8_000, 100),
        ("actor-critic", 100_000, 120),
        ("a2c", 60_000, 150),
        ("ppo", 80_000, 475),
    ],
)
def test_a_discrete_learner_learns_cartpole(algorithm, steps, min_return):
    """A random policy's return is 22."""
    run = run_training(GymnasiumTask("CartPole-v1"), algorithm, steps)
    assert evaluate_mean_return(run) >= min_return


def test_ddpg_learns_pendulum():
    """A random policy's return is -1,200."""
    run = run_training(GymnasiumTask("Pendulum-v1"), "ddpg", 16_000)
    assert evaluate_mean_return(run) > -400


class SignalTask(Task):
    """Each agent observes a signal. After `delay` steps, the team reward counts who repeats it."""

    name = "signals"

    def __init__(self, agent_count, delay):
        self.spec = TaskSpec(feature_count=3, action_count=3)
        self.agent_count = agent_count
        self.delay = delay

    def create_envs(self, rng, game_count, opponent, settings, extra_inputs):
        return [SignalEnv(self, game_count, rng)]

    def evaluate_policy(self, select_actions, games, extra_inputs):
        env = SignalEnv(self, games.count, np.random.default_rng(1))
        returns = sum(
            env.step(select_actions(env.observation, env.episode_starts)).rewards
            for _ in range(self.delay + 1)
        )
        return EpisodeResults(returns)


class SignalEnv(VecEnv):
    def __init__(self, task, game_count, rng):
        super().__init__(game_count)
        self.task = task
        self.rng = rng
        self.turn = -1
        self._step(None)

    def _step(self, actions):
        game_count = len(self.running)
        self.turn = (self.turn + 1) % (self.task.delay + 2)
        if self.turn == 0:
            self.signals = self.rng.integers(3, size=(game_count, self.task.agent_count))
        features = np.eye(3, dtype=np.float32)[self.signals] * (self.turn == 0)
        self.observation = {"units": features, "action_mask": np.ones(features.shape, bool)}
        self.running = np.full(game_count, self.turn <= self.task.delay)
        rewards = (actions == self.signals).mean(axis=1) * ~self.running
        return StepResult(rewards.astype(np.float32), ~self.running)


@pytest.mark.parametrize(
    "algorithm",
    ["mappo", "maddpg", "maddpg-d2", "double-dqn", "dueling-dqn", "noisy-dqn", "prioritized-dqn"],
)
def test_agents_solve_credit_assignment_under_a_team_reward(algorithm):
    steps = 12_000 if algorithm == "mappo" else 4_000
    run = run_training(SignalTask(agent_count=3, delay=0), algorithm, steps, minibatch=128)
    assert evaluate_mean_return(run, 200) > 0.95


@pytest.mark.parametrize(
    ("network", "min_return", "max_return"), [("mlp", 0, 0.45), ("rnn", 0.95, 1), ("lstm", 0.95, 1)]
)
def test_only_a_recurrent_network_recalls_a_delayed_signal(network, min_return, max_return):
    run = run_training(SignalTask(agent_count=1, delay=2), "ppo", 40_000, network, minibatch=1_024)
    assert min_return <= evaluate_mean_return(run, 200) <= max_return


@pytest.mark.parametrize(
    ("algorithm", "scenario"),
    [(name, "tank-duel") for name in ALGORITHMS]
    + [(name, "air-raid") for name in ("pk-dqn", "madm-ppo", "mappo", "a2c", "maddpg-d2")],
)
def test_every_algorithm_trains_reproducibly_on_a_game(algorithm, scenario):
    def create_task():
        return ScenarioTask(load_built_in_game(scenario))

    changes = {"games": 24, "minibatch": 8, "width": 16}
    # Muon is slow on the CNN's widest layer. Every MLP here still uses it.
    if scenario == "tank-duel" and ALGORITHMS[algorithm].prefers_cnn:
        changes["muon"] = False
    weights = flatten_weights(run_training(create_task(), algorithm, 100, **changes))
    repeated_weights = flatten_weights(run_training(create_task(), algorithm, 100, **changes))
    untrained_run = TrainingRun([create_task()], Recipe(algorithm, steps=100, changes=changes))
    assert torch.equal(weights, repeated_weights)
    assert weights.isfinite().all()
    assert not torch.equal(weights, flatten_weights(untrained_run))


@pytest.mark.parametrize(("scenario", "expected_size"), [("tank-duel", 48), ("air-raid", 8)])
def test_a_replayed_minibatch_shrinks_with_the_unit_count(scenario, expected_size, monkeypatch):
    def record_size(buffer, indices):
        sizes.add(len(indices))
        return get_batch(buffer, indices)

    sizes = set()
    get_batch = ReplayBuffer.get_batch
    monkeypatch.setattr(ReplayBuffer, "get_batch", record_size)
    task = ScenarioTask(load_built_in_game(scenario))
    for algorithm in ("dqn", "ddpg"):
        run_training(task, algorithm, 1, games=12, minibatch=48, width=8)
    assert sizes == {expected_size}


def test_ppo_without_cloning_beats_a_random_player():
    recipe = Recipe(steps=80_000, opponents=("random",), changes={"games": 512, "minibatch": 512})
    run = TrainingRun([ScenarioTask(load_built_in_game("tank-duel"))], recipe)
    win_rates = [progress.win_rate for progress in run.iterate_updates() if progress.games > 400]
    assert win_rates[0] < 0.7 < 0.85 < win_rates[-1]


def test_nfsp_approaches_the_equilibrium_of_kuhn_poker():
    """A uniform policy's exploitability is 0.46."""
    task = OpenSpielTask("kuhn_poker")
    run = run_training(task, "nfsp", 300_000, width=32, games=512)
    metrics = task.compute_metrics(ActorPolicy(run.actor).compute_probabilities)
    assert metrics["exploitability"] < 0.1
