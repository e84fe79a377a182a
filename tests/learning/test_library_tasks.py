"""Masks, rewards, action limits and chance in Gymnasium, PettingZoo and OpenSpiel tasks."""

import sys
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from maproom.common.errors import InvalidArgumentError
from maproom.policy.onnx_policy import open_session
from maproom.trainer.algorithms import ALGORITHMS
from maproom.trainer.learners.replay import ReplayBuffer
from maproom.trainer.learners.rollouts import RolloutCollector
from maproom.trainer.networks.network import Actor, NetworkOutput
from maproom.trainer.run import pipeline
from maproom.trainer.run.actor_player import GreedyPolicy
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.settings import ReplaySettings, Settings
from maproom.trainer.tasks.base import HeldOutGames
from maproom.trainer.tasks.library_tasks import GymnasiumTask, PettingZooTask
from maproom.trainer.tasks.openspiel_task import OpenSpielTask

ACTION_COUNT = 10
SMALL_SETTINGS = {"games": 8, "minibatch": 16, "width": 8}
MASK_SPACES = {
    "box": spaces.Box(0, 1, (ACTION_COUNT,), np.int8),
    "multi_binary": spaces.MultiBinary(ACTION_COUNT),
    "multi_discrete": spaces.MultiDiscrete([2] * ACTION_COUNT),
}


class MaskedEnv(gymnasium.Env):
    """Two random actions are legal in each step, and any other raises."""

    action_space = spaces.Discrete(ACTION_COUNT, start=5)

    def __init__(self, mask_source):
        self.mask_source = mask_source
        self.observation_space = spaces.Box(0, 1, (1,))
        if mask_source in MASK_SPACES:
            mask_space = MASK_SPACES[mask_source]
            self.observation_space = spaces.Dict(a=self.observation_space, action_mask=mask_space)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        return self.observe()

    def step(self, action):
        assert self.mask[action - 5], f"action={action} is masked"
        self.step_count += 1
        observation, info = self.observe()
        return observation, 1.0, self.step_count == 3, False, info

    def observe(self):
        self.mask = (self.np_random.permutation(ACTION_COUNT) < 2).astype(np.int8)
        features = self.np_random.random(1, np.float32)
        if self.mask_source in MASK_SPACES:
            return {"a": features, "action_mask": self.mask}, {}
        if self.mask_source == "undeclared":
            return {"observation": features, "action_mask": self.mask}, {}
        return features, {"action_mask": self.mask}


class ParallelEnv:
    """The PettingZoo parallel API over one Gymnasium environment for each agent."""

    def __init__(self, *envs):
        self.envs = {f"agent_{index}": env for index, env in enumerate(envs)}
        self.possible_agents = list(self.envs)

    def observation_space(self, agent):
        return self.envs[agent].observation_space

    def action_space(self, agent):
        return self.envs[agent].action_space

    def reset(self, seed=None):
        self.agents = list(self.envs)
        return self.transpose({agent: env.reset(seed=seed) for agent, env in self.envs.items()})

    def step(self, actions):
        results = {agent: self.envs[agent].step(action) for agent, action in actions.items()}
        self.agents = [agent for agent, result in results.items() if not any(result[2:4])]
        return self.transpose(results)

    def transpose(self, results):
        columns = zip(*results.values(), strict=True)
        return tuple(dict(zip(results, column, strict=True)) for column in columns)


@pytest.fixture
def gymnasium_task(monkeypatch):
    def create_task(create_env):
        spec = gymnasium.envs.registration.EnvSpec("Test-v0", create_env, disable_env_checker=True)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return GymnasiumTask(spec.id)

    return create_task


@pytest.fixture
def pettingzoo_task(monkeypatch):
    def create_task(create_env):
        monkeypatch.setitem(sys.modules, "test_env", SimpleNamespace(parallel_env=create_env))
        return PettingZooTask("test_env")

    return create_task


def train_run(task, algorithm, steps, network="", **changes):
    run = TrainingRun([task], Recipe(algorithm, steps=steps, network=network, changes=changes))
    list(run.iterate_updates())
    return run


def run_trial(run, game_count=4):
    return run.tasks[0].run_trial(GreedyPolicy(run.actor, run.spec), game_count, ()).tolist()


@pytest.mark.parametrize("algorithm", sorted(ALGORITHMS.keys() - {"pk-dqn", "madm-ppo", "nfsp"}))
def test_every_learner_obeys_masks(algorithm, gymnasium_task, pettingzoo_task):
    for task in (
        gymnasium_task(lambda: MaskedEnv("box")),
        pettingzoo_task(lambda: ParallelEnv(MaskedEnv("info"), MaskedEnv("info"))),
    ):
        assert run_trial(train_run(task, algorithm, 60, **SMALL_SETTINGS)) == [3] * 4


@pytest.mark.parametrize("mask_source", ["info", *MASK_SPACES])
def test_a_gymnasium_mask_is_read_from_each_source(mask_source, gymnasium_task):
    task = gymnasium_task(lambda: MaskedEnv(mask_source))
    assert run_trial(train_run(task, "ppo", 60, **SMALL_SETTINGS)) == [3] * 4


@pytest.mark.parametrize("mask_source", ["box", "undeclared"])
def test_a_pettingzoo_mask_is_read_from_each_source(mask_source, pettingzoo_task):
    task = pettingzoo_task(lambda: ParallelEnv(MaskedEnv(mask_source), MaskedEnv(mask_source)))
    run = train_run(task, "ppo", 60, **SMALL_SETTINGS)
    metrics = task.evaluate_against_random(GreedyPolicy(run.actor, run.spec), HeldOutGames(4))
    assert metrics == {"return_against_random": 3}


def test_a_mask_holds_when_legal_scores_are_very_low(gymnasium_task):
    run = TrainingRun(
        [gymnasium_task(lambda: MaskedEnv("info"))], Recipe(steps=60, changes=SMALL_SETTINGS)
    )
    run.actor.network.head.out.bias.data.fill_(-500)
    assert list(run.iterate_updates())[-1].mean_return == 3


def test_a_mask_of_the_wrong_size_is_rejected(gymnasium_task):
    class ShortMaskEnv(MaskedEnv):
        def observe(self):
            return np.zeros(1, np.float32), {"action_mask": [1, 0]}

    with pytest.raises(InvalidArgumentError, match="each of the 10 actions, but it has size=2"):
        gymnasium_task(lambda: ShortMaskEnv("info")).create_env(1, 0, 1)


def test_an_exported_model_reads_the_mask_from_its_only_input(gymnasium_task):
    task = gymnasium_task(lambda: MaskedEnv("box"))
    result = pipeline.train_model(
        TrainingRun([task], Recipe(steps=60, trial_games=2, changes=SMALL_SETTINGS))
    )
    session = open_session(result.model)
    (model_input,) = session.get_inputs()
    env = gymnasium.wrappers.FlattenObservation(MaskedEnv("box"))
    for seed in range(20):
        scores = session.run(None, {model_input.name: env.reset(seed=seed)[0][None]})[0]
        assert scores.shape == (1, ACTION_COUNT)
        assert env.unwrapped.mask[scores[0].argsort()[-2:]].all()


@pytest.mark.parametrize(("algorithm", "network"), [("rainbow", ""), ("ppo", "lstm")])
def test_scores_do_not_depend_on_a_mask_that_the_export_lacks(algorithm, network, gymnasium_task):
    task = gymnasium_task(lambda: MaskedEnv("info"))
    actor = TrainingRun(
        [task], Recipe(algorithm, network=network, changes=SMALL_SETTINGS)
    ).actor.eval()
    inputs = {"units": torch.ones(1, 1, 1), "memory": torch.zeros(1, 1, actor.memory_size)}
    scores = [
        actor(inputs | {"action_mask": torch.arange(ACTION_COUNT)[None, None] < legal_count}).scores
        for legal_count in (1, ACTION_COUNT)
    ]
    assert torch.equal(*scores)


class GuessingDuel:
    """Each agent sees its own number. Naming it takes 1 from the other, so rewards sum to 0."""

    possible_agents = ("first", "second")

    def __init__(self, is_continuous):
        self.is_continuous = is_continuous

    def observation_space(self, agent):
        return spaces.Box(0, 1, (2,))

    def action_space(self, agent):
        return spaces.Box(0, 1, (1,)) if self.is_continuous else spaces.Discrete(2)

    def reset(self, seed=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.numbers = dict(zip(self.agents, self.rng.integers(2, size=2), strict=True))
        return {agent: np.eye(2)[number] for agent, number in self.numbers.items()}, {}

    def step(self, actions):
        errors = [np.abs(actions[agent] - self.numbers[agent]).sum() for agent in self.agents]
        lead = errors[1] - errors[0]
        self.agents = []
        return {}, {"first": lead, "second": -lead}, dict.fromkeys(actions, True), {}, {}


@pytest.mark.parametrize(
    ("algorithm", "steps", "is_continuous"),
    [
        ("q-learning", 1_000, False),
        ("dqn", 500, False),
        ("rainbow", 1_000, False),
        ("ppo", 3_000, False),
        ("mappo", 3_000, False),
        ("maddpg", 1_600, False),
        ("maddpg", 1_600, True),
    ],
)
def test_a_zero_sum_game_is_learned(algorithm, steps, is_continuous, pettingzoo_task):
    task = pettingzoo_task(lambda: GuessingDuel(is_continuous))
    changes = {"games": 16, "minibatch": 64, "width": 32, "reward_scale": 1}
    if algorithm == "maddpg":  # in so few steps, the actor would saturate before its critic learns
        changes |= {"critic_first_share": 0.5, "white_noise": 1}
        changes |= {"rate": 0.01, "actor_rate": 0.003, "last_rate": 1}
    run = train_run(task, algorithm, steps, **changes)
    policy = GreedyPolicy(run.actor, run.spec)
    assert task.run_trial(policy, 10, ()).tolist() == [0] * 10
    # A policy that ignores its number gets 0, and a perfect one 0.5.
    assert task.evaluate_against_random(policy, HeldOutGames(300))["return_against_random"] > 0.35


class CountingEnv(gymnasium.Env):
    """Observes its step count, and pays `reward` in each of `length` steps."""

    observation_space = spaces.Box(0, 9, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, length, reward, is_truncated=False):
        self.length = length
        self.reward = reward
        self.is_truncated = is_truncated

    def reset(self, *, seed=None, options=None):
        self.step_count = 0
        return np.float32([0]), {}

    def step(self, action):
        self.step_count += 1
        is_last = self.step_count == self.length
        flags = is_last and not self.is_truncated, is_last and self.is_truncated
        return np.float32([self.step_count]), self.reward, *flags, {}


@pytest.fixture
def staggered_envs(pettingzoo_task):
    """After one step the first agent terminates and the second is truncated. The third lasts."""

    def create_env():
        return ParallelEnv(CountingEnv(1, 1), CountingEnv(1, 2, True), CountingEnv(3, 4))

    return pettingzoo_task(create_env).create_env(1, 0, 1)


def test_each_agents_return_ends_with_its_own_episode(staggered_envs):
    class ConstantActor(Actor):
        def forward(self, observation):
            return NetworkOutput(
                torch.zeros(1, 3, 2), torch.full((1, 3), 10.0), observation["units"]
            )

    collector = RolloutCollector(ConstantActor())
    rollout = collector.collect_rollout(staggered_envs, collector.select_actions, 3)
    steps = collector.compute_advantages(rollout, 0.5, 1)
    assert steps[0].returns.tolist() == [[1, 2 + 10 / 2, 4 + 2 + 1]]
    assert steps[1].running.tolist() == [[False, False, True]]


def test_each_agents_replayed_transition_ends_with_its_own_episode(staggered_envs):
    replay = ReplayBuffer(
        staggered_envs, ReplaySettings(steps_ahead=2, discount=0.5), buffer_count=1
    )
    for _ in range(4):
        replay.collect_step(np.zeros((1, 3), int))
    batch = replay.get_batch(np.array([0, 1]))
    assert batch.rewards[0].tolist() == [1, 2, 4 + 2]
    assert batch.discounts[0].tolist() == [0, 0.5, 0.25]
    assert batch.next_observations["units"][0, :, 0].tolist() == [1, 1, 2]
    assert batch.active[1].tolist() == [False, False, True]


def test_a_nan_reward_is_rejected(gymnasium_task):
    with pytest.raises(InvalidArgumentError, match="returned a reward with NaN"):
        train_run(gymnasium_task(lambda: CountingEnv(2, np.nan)), "ppo", 10, **SMALL_SETTINGS)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(np.float32([-1, 0.3]), np.float32([1, 0.3])),
        spaces.Box(np.float64([0.1, 0.7]), np.float64([0.3, 0.7]), dtype=np.float64),
        spaces.Box(np.uint8([100, 200]), np.uint8([250, 200]), dtype=np.uint8),
    ],
    ids=lambda space: str(space.dtype),
)
def test_ddpg_stays_in_a_box_with_a_constant_dimension(space, gymnasium_task):
    class BoxEnv(CountingEnv):
        action_space = space

        def step(self, action):
            assert space.contains(action), action
            return super().step(action)

    run = train_run(gymnasium_task(lambda: BoxEnv(3, 1)), "ddpg", 100, **SMALL_SETTINGS)
    assert run_trial(run) == [3] * 4
    assert all(parameter.isfinite().all() for parameter in run.learner.parameters())


def collect_deals(game_name, seed, game_count):
    """Return the first observation of 12 games, of which `game_count` are played at once."""
    rng = np.random.default_rng(seed)
    envs = OpenSpielTask(game_name).create_envs(rng, game_count, "", Settings(), ())[0]
    deals = []
    while True:
        deals += [row.tobytes() for row in envs.observation["units"][envs.episode_starts]]
        if len(deals) >= 12:
            return deals
        envs.step(envs.observation["action_mask"].argmax(axis=2))


@pytest.mark.parametrize(
    ("game_name", "game_count"),
    # Scoring a hand of bridge takes a second, so none is played to its end.
    [("negotiation", 2), ("zerosum(game=negotiation())", 2), ("bridge_uncontested_bidding", 12)],
)
def test_the_seed_determines_the_deals_of_a_sampled_chance_game(game_name, game_count):
    deals = collect_deals(game_name, 1, game_count)
    assert len(set(deals)) == len(deals)
    assert collect_deals(game_name, 1, game_count) == deals
    assert set(collect_deals(game_name, 2, game_count)).isdisjoint(deals)
