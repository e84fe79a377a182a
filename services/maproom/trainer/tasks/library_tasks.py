"""Gymnasium and PettingZoo environments as training tasks."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from maproom.common.errors import InvalidArgumentError, NotFoundError
from maproom.games.features import Observation
from maproom.kernels.jit import Array
from maproom.trainer.tasks.action_masks import MASK_KEY
from maproom.trainer.tasks.base import ActionSelector, HeldOutGames
from maproom.trainer.tasks.library_base import (
    LibraryTask,
    LibraryVecEnv,
    sample_legal_actions,
)


class GymnasiumTask(LibraryTask):
    """The environment that Gymnasium registers under an id, or that a function returns."""

    def __init__(self, source: str | Callable[[], gymnasium.Env[Any, Any]]) -> None:
        env_id = source if isinstance(source, str) else ""
        try:
            env = gymnasium.make(source) if isinstance(source, str) else source()
        except (gymnasium.error.Error, ImportError) as error:
            raise NotFoundError(f"gymnasium:{env_id}: {error}") from None
        if not isinstance(env, gymnasium.Env):
            raise InvalidArgumentError(f"a task's function returned {env!r}, not a gymnasium.Env")
        env_id = env_id or (env.spec.id if env.spec else type(env.unwrapped).__name__)
        super().__init__(f"gymnasium:{env_id}", env.observation_space, env.action_space)
        self.time_limit = env.spec.max_episode_steps if env.spec else None
        self._source = source
        env.close()

    def create_vector_env(self, game_count: int) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
        if isinstance(self._source, str):
            return gymnasium.make_vec(self._source, game_count)
        return gymnasium.vector.SyncVectorEnv([self._source] * game_count)

    def create_env(self, game_count: int, seed: int, reward_scale: float) -> LibraryVecEnv:
        return _GymnasiumVecEnv(self, game_count, seed, reward_scale)


class _GymnasiumVecEnv(LibraryVecEnv):
    def __init__(
        self, task: GymnasiumTask, game_count: int, seed: int, reward_scale: float
    ) -> None:
        super().__init__(task, game_count, reward_scale)
        self._envs = task.create_vector_env(game_count)
        if not isinstance(task.observation_space, spaces.Box):
            self._envs = gymnasium.wrappers.vector.FlattenObservation(self._envs)
        self._update_observation(*self._envs.reset(seed=seed))

    def _step_agents(self, actions: Array) -> tuple[Array, Array, Array]:
        observations, rewards, terminated, truncated, infos = self._envs.step(actions[:, 0])
        self._update_observation(observations, infos)
        return rewards, terminated, ~(terminated | truncated)

    def _update_observation(self, observations: Array, infos: dict[str, Any]) -> None:
        masks = {}
        if MASK_KEY in infos:
            has_mask = infos.get(f"_{MASK_KEY}", np.ones(len(observations)))
            masks = {(game, 0): infos[MASK_KEY][game] for game in np.flatnonzero(has_mask).tolist()}
        self._set_observation(observations.reshape(len(observations), 1, -1), masks)


class PettingZooTask(LibraryTask):
    """The `parallel_env` of `module`. All of its agents must have equal spaces."""

    def __init__(self, module: str) -> None:
        try:
            self.env_factory = import_module(module).parallel_env
        except (ImportError, AttributeError, ValueError, TypeError) as error:
            raise NotFoundError(
                f"pettingzoo:{module} is no module with a parallel_env: {error}"
            ) from None
        env = self.env_factory()
        self.agents = list(env.possible_agents)
        first_spaces, *other_spaces = [
            (env.observation_space(agent), env.action_space(agent)) for agent in self.agents
        ]
        if any(agent_spaces != first_spaces for agent_spaces in other_spaces):
            raise InvalidArgumentError(
                f"the agents of {module} share a network, so their spaces must be equal"
            )
        super().__init__(f"pettingzoo:{module}", *first_spaces)
        self.spec = replace(self.spec, has_agent_rewards=True)

    def create_env(self, game_count: int, seed: int, reward_scale: float) -> LibraryVecEnv:
        return _PettingZooVecEnv(self, game_count, seed, reward_scale)

    def evaluate_against_random(
        self, select_actions: ActionSelector, games: HeldOutGames
    ) -> dict[str, float]:
        """Evaluate one agent per game among random agents: a zero-sum game's mean return is 0."""
        if len(self.agents) == 1:
            return {}
        rng = np.random.default_rng(0)

        def select_units(batch_size: int) -> Array:
            """Return (games, units): the rows of the agent that the policy plays."""
            agent_indices = np.arange(len(self.agents)).repeat(self.spec.rows_per_agent)
            is_selected: Array = np.arange(batch_size)[:, None] % len(self.agents) == agent_indices
            return is_selected

        def select_mixed_actions(observation: Observation, episode_starts: Array) -> Array:
            mask = observation["action_mask"]
            if self.spec.action_bounds:
                actions = rng.uniform(*self.spec.action_bounds, mask.shape)
            else:
                actions = sample_legal_actions(mask, rng)
            selected = select_units(len(episode_starts))
            actions[selected] = select_actions(observation, episode_starts)[selected]
            return actions

        batches = self._play_batches(select_mixed_actions, games)
        returns = [batch.scores[select_units(len(batch.scores))] for batch in batches]
        return {"return_against_random": float(np.concatenate(returns).mean())}


class _PettingZooVecEnv(LibraryVecEnv):
    def __init__(
        self, task: PettingZooTask, game_count: int, seed: int, reward_scale: float
    ) -> None:
        super().__init__(task, game_count, reward_scale)
        self._agents = task.agents
        self._envs = [task.env_factory() for _ in range(game_count)]
        self._update_observation(
            [env.reset(seed=seed + index) for index, env in enumerate(self._envs)]
        )

    @property
    def active(self) -> Array:
        return self._active.repeat(self._task.spec.rows_per_agent, axis=1)

    def _step_agents(self, actions: Array) -> tuple[Array, Array, Array]:
        results = []
        rewards = np.zeros(self._active.shape)
        terminated = np.zeros(self._active.shape, np.bool_)
        for index, env in enumerate(self._envs):
            if not self.running[index]:
                results.append(env.reset())
                continue
            agent_actions = {
                agent: action
                for agent, action in zip(self._agents, actions[index], strict=True)
                if agent in env.agents
            }
            observations, agent_rewards, terminations, truncations, infos = env.step(agent_actions)
            results.append((observations, infos))
            rewards[index] = [agent_rewards.get(agent, 0) for agent in self._agents]
            terminated[index] = [
                terminations.get(agent) or not (agent in env.agents or truncations.get(agent))
                for agent in self._agents
            ]
        self._update_observation(results)
        return rewards, terminated, np.asarray(self._active.any(axis=1))

    def _update_observation(self, results: list[tuple[dict[str, Any], dict[str, Any]]]) -> None:
        """`results` has each game's observations and infos. An agent that has left gets zeros."""
        space = self._task.observation_space
        shape = len(results), len(self._agents), self._task.spec.feature_count
        units = np.zeros(shape, np.float32)
        masks = {}
        for game, (observations, infos) in enumerate(results):
            for index, agent in enumerate(self._agents):
                if (observation := observations.get(agent)) is None:
                    continue
                mask = (infos.get(agent) or {}).get(MASK_KEY)
                if isinstance(observation, Mapping) and not isinstance(space, spaces.Dict):
                    # As in PettingZoo's tutorial, whose space describes only "observation".
                    mask = observation.get(MASK_KEY, mask)
                    observation = observation["observation"]
                if mask is not None:
                    masks[game, index] = mask
                units[game, index] = np.asarray(spaces.flatten(space, observation))
        self._active = np.array(
            [[agent in env.agents for agent in self._agents] for env in self._envs]
        )
        self._set_observation(units, masks)
