"""A task that trains on an endless supply of generated scenarios."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.game import Game
from maproom.games.loading import create_game_from_fields
from maproom.games.scenario import format_suggestion
from maproom.generator.splits import FAMILIES_BY_GAME, SPLIT_SIZE, Split, generate_fields
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.base import (
    ActionSelector,
    EpisodeResults,
    HeldOutGames,
    Opponent,
    Task,
    TaskSpec,
    VecEnv,
)
from maproom.trainer.tasks.scenario_task import ScenarioTask

_ENV_COUNT = 16
# Training draws from the rest of the training split. The test split is never played.
_FIRST_TRAINING_INDEX = 1_000
# The range of an environment's steps: a game or two, or a policy fits each scenario in turn.
# It is a range so that the environments are not all replaced together.
_LIFETIME_STEPS = (33, 65)


class GeneratedTask(Task):
    """Each environment plays one side of a scenario for a few games, and is then replaced."""

    is_hard = True

    def __init__(self, game_name: str) -> None:
        if game_name not in FAMILIES_BY_GAME:
            suggestion = format_suggestion(game_name[:80], FAMILIES_BY_GAME)
            raise InvalidArgumentError(
                f"there are no generated scenarios of {game_name[:80]!r}; {suggestion}"
            )
        self.name = f"generated:{game_name}"
        self._families = FAMILIES_BY_GAME[game_name]
        self.spec = TaskSpec(_generate_game(self._families[0], 0))

    @property
    def env_count(self) -> int:
        return _ENV_COUNT

    def list_evaluation_tasks(self) -> Sequence[Task]:
        return self._held_out_tasks

    def create_envs(
        self,
        rng: np.random.Generator,
        game_count: int,
        opponent: Opponent,
        settings: Settings,
        extra_inputs: Collection[str],
    ) -> list[VecEnv]:
        def create_env(env_rng: np.random.Generator) -> VecEnv:
            family = self._families[env_rng.integers(len(self._families))]
            game = _generate_game(family, int(env_rng.integers(_FIRST_TRAINING_INDEX, SPLIT_SIZE)))
            task = ScenarioTask(game, [int(env_rng.integers(len(game.sides)))])
            (env,) = task.create_envs(env_rng, game_count, opponent, settings, extra_inputs)
            # At least one whole game, or the last turns of a long one would never be played.
            step_count = max(int(env_rng.integers(*_LIFETIME_STEPS)), game.scenario.max_turns + 1)
            env.expire_after(step_count, partial(create_env, env_rng))
            return env

        return [create_env(env_rng) for env_rng in rng.spawn(_ENV_COUNT)]

    def evaluate_policy(
        self, select_actions: ActionSelector, games: HeldOutGames, extra_inputs: Collection[str]
    ) -> EpisodeResults:
        games = replace(games, count=math.ceil(games.count / len(self._held_out_tasks)))
        scores = [
            task.evaluate_policy(select_actions, games, extra_inputs).scores
            for task in self._held_out_tasks
        ]
        return EpisodeResults(np.concatenate(scores))

    @cached_property
    def _held_out_tasks(self) -> list[ScenarioTask]:
        """One scenario of each family; every second one has optional rules."""
        return [
            ScenarioTask(_generate_game(family, index))
            for index, family in enumerate(self._families)
        ]


def _generate_game(family: str, index: int) -> Game[Any]:
    return create_game_from_fields(generate_fields(family, Split.TRAINING, index))
