"""A run's environments, which take turns in its updates."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from maproom.common.user_code import is_python_reference
from maproom.trainer.learners.learner import Learner
from maproom.trainer.run.curriculum import get_curriculum_stage
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.base import SELF_PLAY, Task, VecEnv
from maproom.trainer.tasks.custom_reward import RewardFunction, import_reward_function


class EnvPool:
    """Creates the environments of `matches`, which are pairs of a task and an opponent's name.

    `reward` is a function, its name as `python:MODULE:FUNCTION`, or "" for the tasks' own rewards.
    With a `thread_count` above 1, a scenario's environments step in threads, with equal results.
    """

    def __init__(
        self,
        matches: Sequence[tuple[Task, str]],
        learner: Learner,
        settings: Settings,
        reward: RewardFunction | str,
        thread_count: int,
    ) -> None:
        self._matches = matches
        self._learner = learner
        self._settings = settings
        self._reward = reward
        env_count = sum(task.env_count for task, _ in matches)
        self._envs_per_update = min(env_count, settings.envs_per_update)
        uses_threads = thread_count > 1 and env_count > 1 and self._runs_only_kernels()
        # Its threads exit when the pool and its environments are freed.
        self._executor = ThreadPoolExecutor(thread_count) if uses_threads else None
        self._envs = deque[VecEnv]()
        self._map_scale = 0.0

    def select_envs(self, schedule_progress: float, seed: Sequence[int]) -> list[VecEnv]:
        """Return the environments for the next update, in round-robin order.

        They are all recreated, from `seed`, when the curriculum changes the size of the map.
        """
        map_scale = get_curriculum_stage(schedule_progress, self._settings.curriculum).map_scale
        if map_scale != self._map_scale:
            self._envs = deque(self._create_envs(map_scale, np.random.default_rng(seed)))
            self._map_scale = map_scale
        envs = [self._envs.popleft().replace_if_expired() for _ in range(self._envs_per_update)]
        self._envs += envs
        for env in envs:
            env.reward_function = self._reward_function
            env.executor = self._executor
            env.progress = schedule_progress
            env.run_env_count = len(self._envs)
        return envs

    def _create_envs(self, map_scale: float, rng: np.random.Generator) -> list[VecEnv]:
        learner = self._learner
        game_count = max(self._settings.games // self._envs_per_update, 1)
        envs = []
        for full_task, name in self._matches:
            opponent = learner.create_opponent if name.lower() == SELF_PLAY else name
            task = full_task.crop_map(map_scale) if map_scale < 1 else full_task
            envs += task.create_envs(
                rng, game_count, opponent, self._settings, learner.actor.inputs
            )
        return [envs[index] for index in rng.permutation(len(envs))]

    def _runs_only_kernels(self) -> bool:
        """Kernels release the GIL. Users' code and torch's random numbers need one thread."""
        return not self._reward and all(
            task.spec.game and name.lower() != SELF_PLAY and not is_python_reference(name)
            for task, name in self._matches
        )

    @cached_property
    def _reward_function(self) -> RewardFunction | None:
        """Imported at first use: on a cluster, only the samplers may run a user's code."""
        if callable(self._reward):
            return self._reward
        return import_reward_function(self._reward) if self._reward else None
