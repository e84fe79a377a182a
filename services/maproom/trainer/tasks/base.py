"""The interfaces between learners and what they train on: `Task` and `VecEnv`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.capabilities import SupportsExtraFeatures, get_extra_feature_names
from maproom.games.features import Observation
from maproom.games.game import Game
from maproom.kernels.jit import Array
from maproom.policy.inputs import EXPERT_INPUT
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.custom_reward import RewardFunction

# Maps an observation and the episode-start flags, (games,), to each unit's action.
ActionSelector = Callable[[Observation, Array], Array]
# A player's name or path ("" for the task's default), or a factory of one selector per `VecEnv`.
Opponent = str | Callable[[], ActionSelector]
SELF_PLAY = "self"  # the opponent name that selects self-play


@dataclass(frozen=True)
class TaskSpec:
    """The observation and action spaces: a game's, or flat features with one unit per agent."""

    game: Game[Any] | None = None
    feature_count: int = 0
    action_count: int = 0  # with `action_bounds`, the dimension of a continuous action
    action_bounds: tuple[Array, Array] | None = None
    mask_columns: slice | None = None  # the features that hold the action mask, if any do
    has_agent_rewards: bool = False  # each agent has its own reward, and not the team's
    # The size of each dimension of a `MultiDiscrete` action; `action_count` is the largest.
    action_sizes: tuple[int, ...] = ()
    one_hot_columns: tuple[slice, ...] = ()  # the features of each discrete observation

    @property
    def rows_per_agent(self) -> int:
        """Each dimension of a `MultiDiscrete` action is a unit, with a copy of the observation."""
        return len(self.action_sizes) or 1

    @property
    def score_indices(self) -> list[int]:
        """The indices, among the flattened scores of an agent's rows, that are not padding."""
        return [
            row * self.action_count + action
            for row, size in enumerate(self.action_sizes or [self.action_count])
            for action in range(size)
        ]

    def select_extra_features(self, settings: Settings) -> dict[str, tuple[str, ...]]:
        """Return the feature names of each extra input that `settings` gives the network.

        Raises:
            InvalidArgumentError: `settings.extra_features` is true, and the task has none.
        """
        if not settings.extra_features:
            return {}
        if self.game is None:
            raise InvalidArgumentError("extra_features=true needs a scenario of a Maproom game")
        SupportsExtraFeatures.require(self.game)
        return get_extra_feature_names(self.game)

    def select_expert_input(self, settings: Settings) -> str:
        """Return the input by which `settings` shows the network an expert's choice, or "".

        Raises:
            InvalidArgumentError: There is one, and the task has no expert.
        """
        if self.game is None and (settings.residual or settings.sees_expert):
            name = "residual" if settings.residual else "sees_expert"
            raise InvalidArgumentError(f"{name}=true needs a scenario of a Maproom game")
        if settings.residual:
            return EXPERT_INPUT
        return "prior" if settings.sees_expert else ""


def scale_by_unit_count(game_count: int, unit_count: int) -> int:
    """Return how many games or samples have the units of `game_count` with two units a side."""
    return max(2 * game_count // max(unit_count, 2), 1)


class StepResult(NamedTuple):
    """Each array is (games,), or (games, units) if `TaskSpec.has_agent_rewards`."""

    rewards: Array
    terminated: Array  # false for a truncated game, whose value is still bootstrapped

    def to_columns(self) -> "StepResult":
        """Return the arrays as (games, 1) or (games, units), which broadcast over the units."""
        return StepResult(*(array.reshape(len(array), -1) for array in self))


class EnvStats(NamedTuple):
    """What a `VecEnv` has played since the previous `pop_stats`."""

    step_count: int
    episode_results: list[float]
    observation: Observation  # the latest


@dataclass(frozen=True)
class HeldOutGames:
    """Games with seeds that training never plays."""

    count: int
    first_index: int = 0  # among those seeds; the closing trial starts at 0
    opponent: str = ""  # empty means the task's default
    # The limit on a Gymnasium or PettingZoo episode's steps; None means the task's default.
    max_steps: int | None = None
    # Receives the games played since its previous call, which may be a fraction.
    on_progress: Callable[[float], None] = lambda game_count: None


class EpisodeResults(NamedTuple):
    """The results of `HeldOutGames`."""

    scores: Array  # for each game: whether a scenario was won, and otherwise the return
    truncated_count: int = 0  # the episodes that had not ended at `max_steps`
    max_steps: int | None = None


class VecEnv(ABC):
    """Steps a batch of games, and resets each when it ends.

    A game that has ended shows its final observation for one step. The next step resets it.
    """

    observation: Observation
    running: Array  # false where `observation` is final, and the next action is ignored
    progress = 0.0  # the fraction of the training budget that is spent, for reward schedules
    run_env_count = 1  # how many environments the training run has
    reward_function: RewardFunction | None = None  # replaces the task's own reward
    executor: Executor | None = None  # runs `submit_step`

    def __init__(self, game_count: int) -> None:
        self.running = np.ones(game_count, np.bool_)
        self.episode_starts = np.ones(game_count, np.bool_)
        self.step_count = 0
        # One for each finished game: 1 or 0 for a scenario's win, and otherwise the return.
        self.episode_results: list[float] = []
        self._remaining_steps = 0
        self._create_successor: Callable[[], VecEnv] | None = None

    @property
    def active(self) -> Array:
        """Whose next action is used: (games, 1), or (games, units) if agents leave separately."""
        return self.running[:, None]

    def step(self, actions: Array) -> StepResult:
        """Apply each unit's action, and update `observation`, `running` and `episode_starts`."""
        self.step_count += int(self.running.sum())
        self._remaining_steps -= 1
        self.episode_starts = ~self.running
        return self._step(actions)

    def submit_step(self, actions: Array) -> Future[StepResult]:
        """Run `step` in `executor`, or at once if there is none."""
        if self.executor:
            return self.executor.submit(self.step, actions)
        future = Future[StepResult]()
        future.set_result(self.step(actions))
        return future

    def pop_stats(self) -> EnvStats:
        """Return the statistics since the previous call, and reset them."""
        stats = EnvStats(self.step_count, self.episode_results, self.observation)
        self.step_count = 0
        self.episode_results = []
        return stats

    def expire_after(self, step_count: int, create_successor: Callable[[], "VecEnv"]) -> None:
        """Have `replace_if_expired` replace this environment after `step_count` calls of `step`."""
        self._remaining_steps = step_count
        self._create_successor = create_successor

    def replace_if_expired(self) -> "VecEnv":
        """Return this environment, or a new one in its place if it has expired."""
        if self._create_successor and self._remaining_steps <= 0:
            return self._create_successor()
        return self

    def compute_expert_actions(self) -> Array:
        """Return the rule expert's actions for `observation`, as labels for imitation."""
        raise InvalidArgumentError(
            "only Maproom's games have an expert to clone; set clone_share to 0"
        )

    @abstractmethod
    def _step(self, actions: Array) -> StepResult: ...


class Task(ABC):
    """Creates the environments to train on, and evaluates the trained policy."""

    name: str
    spec: TaskSpec
    is_hard = False  # too hard to learn from scratch within the default budget
    sides: Sequence[int] = (0,)  # the sides that the learner plays
    uses_self_play = False  # unless the recipe names opponents
    can_evaluate_during_training = True

    @property
    def family(self) -> str:
        """Equal for tasks that one model can play: the game's name, or else the task's."""
        return self.spec.game.name if self.spec.game else self.name

    @property
    def env_count(self) -> int:
        """The number of environments that `create_envs` returns."""
        return len(self.sides)

    def list_evaluation_tasks(self) -> Sequence["Task"]:
        """Return the tasks on which evaluations and trials measure this one."""
        return [self]

    def crop_map(self, scale: float) -> "Task":
        """Return this task with its map cropped to `scale`, or unchanged if it cannot be."""
        return self

    def compute_metrics(
        self, compute_probabilities: Callable[[Observation], Array]
    ) -> dict[str, float]:
        """Return task-specific metrics of a stochastic policy, by name."""
        return {}

    def evaluate_against_random(
        self, select_actions: ActionSelector, games: HeldOutGames
    ) -> dict[str, float]:
        """Return further metrics, where `evaluate_policy` alone cannot show a policy's strength."""
        return {}

    @abstractmethod
    def create_envs(
        self,
        rng: np.random.Generator,
        game_count: int,
        opponent: Opponent,
        settings: Settings,
        extra_inputs: Collection[str],
    ) -> list[VecEnv]:
        """Return `env_count` environments, whose observations include `extra_inputs`."""

    @abstractmethod
    def evaluate_policy(
        self, select_actions: ActionSelector, games: HeldOutGames, extra_inputs: Collection[str]
    ) -> EpisodeResults:
        """Play one episode of each of `games`, with the task's own reward."""

    def run_trial(
        self, select_actions: ActionSelector, game_count: int, extra_inputs: Collection[str]
    ) -> Array:
        """Return the score of each of the closing trial's first `game_count` games."""
        return self.evaluate_policy(select_actions, HeldOutGames(game_count), extra_inputs).scores


def collect_evaluation_tasks(tasks: Sequence[Task]) -> list[Task]:
    """Return the distinct tasks on which `tasks` are measured."""
    return [entry for task in dict.fromkeys(tasks) for entry in task.list_evaluation_tasks()]
