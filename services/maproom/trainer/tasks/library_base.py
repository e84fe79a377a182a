"""What the tasks from other RL libraries share: flat observations, action masks and trials."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from maproom.common.errors import InvalidArgumentError
from maproom.kernels.jit import Array
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.action_masks import parse_mask
from maproom.trainer.tasks.base import (
    ActionSelector,
    EpisodeResults,
    HeldOutGames,
    Opponent,
    StepResult,
    Task,
    VecEnv,
)
from maproom.trainer.tasks.custom_reward import Transition, compute_custom_rewards
from maproom.trainer.tasks.library_spaces import convert_actions, create_spec

_FIRST_TRIAL_SEED = 2**30  # many environments accept only 32-bit seeds
_TRIAL_BATCH_SIZE = 100
_DEFAULT_MAX_STEPS = 2_000  # of a held-out episode, if the environment declares no time limit


class LibraryTask(Task):
    """A task that Gymnasium spaces describe. Each agent is one unit, and all share a network."""

    time_limit: int | None = None  # in steps, if the environment declares one

    def __init__(
        self, name: str, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
    ) -> None:
        self.name = name
        self.observation_space = observation_space
        self.action_space = action_space
        self.spec = create_spec(name, observation_space, action_space)

    @abstractmethod
    def create_env(self, game_count: int, seed: int, reward_scale: float) -> "LibraryVecEnv":
        """Return `game_count` copies of the environment, with consecutive seeds from `seed`."""

    def create_envs(
        self,
        rng: np.random.Generator,
        game_count: int,
        opponent: Opponent,
        settings: Settings,
        extra_inputs: Collection[str],
    ) -> list[VecEnv]:
        if opponent or extra_inputs or settings.threat_shaping:
            raise InvalidArgumentError(
                f"{self.name} has no opponents, expert, threats or images; choose without"
            )
        seed = int(rng.integers(_FIRST_TRIAL_SEED - game_count))
        return [self.create_env(game_count, seed, settings.reward_scale)]

    def evaluate_policy(
        self, select_actions: ActionSelector, games: HeldOutGames, extra_inputs: Collection[str]
    ) -> EpisodeResults:
        batches = list(self._play_batches(select_actions, games))
        mean_returns = np.concatenate([batch.scores for batch in batches]).mean(axis=1)
        truncated_count = sum(batch.truncated_count for batch in batches)
        return EpisodeResults(mean_returns, truncated_count, batches[0].max_steps)

    def _play_batches(
        self, select_actions: ActionSelector, games: HeldOutGames
    ) -> Iterator[EpisodeResults]:
        max_steps = games.max_steps or self.time_limit or _DEFAULT_MAX_STEPS
        for start in range(0, games.count, _TRIAL_BATCH_SIZE):
            batch_size = min(games.count - start, _TRIAL_BATCH_SIZE)
            seed = _FIRST_TRIAL_SEED + games.first_index + start
            env = self.create_env(batch_size, seed, reward_scale=1)
            yield play_first_episodes(env, select_actions, max_steps, games.on_progress)


class LibraryVecEnv(VecEnv):
    """Validates a library's observations and rewards, and accumulates the episode returns.

    A subclass works with agents. This class gives each agent `TaskSpec.rows_per_agent` units.
    """

    def __init__(self, task: LibraryTask, game_count: int, reward_scale: float) -> None:
        super().__init__(game_count)
        self._task = task
        self._returns = np.zeros(game_count)
        self._reward_scale = reward_scale
        self._score_indices = task.spec.score_indices

    @abstractmethod
    def _step_agents(self, actions: Array) -> tuple[Array, Array, Array]:
        """Apply (games, agents) elements of the action space, and call `_set_observation`.

        Returns:
            The rewards and terminations, as (games,) or (games, agents), and `running`.
        """

    def _step(self, actions: Array) -> StepResult:
        spec = self._task.spec
        features = self._features
        was_active = self.active[:, :: spec.rows_per_agent]
        env_actions = convert_actions(actions, self._task.action_space)
        rewards, terminated, self.running = self._step_agents(env_actions)
        self._require_finite(rewards, "a reward")
        self._returns += rewards.reshape(len(rewards), -1).mean(axis=1)
        self.episode_results += self._returns[~self.running].tolist()
        self._returns[~self.running] = 0

        if self.reward_function:
            agents = np.s_[:] if spec.has_agent_rewards else np.s_[:, 0]
            step = Transition(
                features[agents], env_actions[agents], self._features[agents], rewards, terminated
            )
            rewards = compute_custom_rewards(self.reward_function, step, was_active[agents])
        if spec.has_agent_rewards:
            rewards = rewards.repeat(spec.rows_per_agent, axis=1)
            terminated = terminated.repeat(spec.rows_per_agent, axis=1)
        return StepResult((self._reward_scale * rewards).astype(np.float32), terminated.copy())

    def _set_observation(self, features: Array, extra_masks: Mapping[tuple[int, int], Any]) -> None:
        """`extra_masks` are those that `features` do not hold, by game and agent index."""
        spec = self._task.spec
        self._features = features = features.astype(np.float32)
        self._require_finite(features, "an observation")
        game_count, agent_count, _ = features.shape
        is_legal = np.ones((game_count, agent_count, len(self._score_indices)), np.bool_)
        if spec.mask_columns:
            is_legal &= features[..., spec.mask_columns] > 0
        if not spec.action_bounds:
            for index, value in extra_masks.items():
                is_legal[index] &= parse_mask(self._task.name, value, len(self._score_indices))
        units = features.repeat(spec.rows_per_agent, axis=1)
        mask = np.zeros((*units.shape[:2], spec.action_count), np.bool_)
        mask.reshape(game_count, agent_count, -1)[..., self._score_indices] = is_legal
        if spec.mask_columns or extra_masks:
            mask[..., 0] |= ~mask.any(axis=2)  # as `Discrete.sample` does with an empty mask
        self.observation = {"units": units, "action_mask": mask}

    def _require_finite(self, values: Array, description: str) -> None:
        if not np.isfinite(values).all():
            raise InvalidArgumentError(
                f"{self._task.name} returned {description} with NaN or infinity"
            )


def play_first_episodes(
    env: VecEnv,
    select_actions: ActionSelector,
    max_steps: int,
    on_progress: Callable[[float], None],
) -> EpisodeResults:
    """Return the return of each game's first episode, with the shape of `env.active`.

    Later episodes are ignored, or short episodes would be counted more often than long ones.
    """
    returns = np.zeros(env.active.shape)
    in_first_episode = env.running.copy()
    reported_count = 0.0
    for step_count in range(1, max_steps + 1):
        result = env.step(select_actions(env.observation, env.episode_starts)).to_columns()
        returns += in_first_episode[:, None] * result.rewards
        in_first_episode &= env.running
        played_count = float(np.where(in_first_episode, step_count / max_steps, 1).sum())
        on_progress(played_count - reported_count)
        reported_count = played_count
        if not in_first_episode.any():
            break
    return EpisodeResults(returns, int(in_first_episode.sum()), max_steps)


def sample_legal_actions(mask: Array, rng: np.random.Generator) -> Array:
    """Draw uniformly along the last axis of `mask`."""
    actions: Array = ((1 + rng.random(mask.shape)) * mask).argmax(axis=-1)
    return actions
