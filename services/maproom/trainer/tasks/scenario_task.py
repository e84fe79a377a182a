"""A Maproom scenario as a training task."""

import itertools
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from maproom.arena.batch import GameBatch
from maproom.arena.match import evaluate_player
from maproom.arena.player_registry import load_opponent, require_opponent
from maproom.arena.rewards import RewardWeights, compute_training_reward
from maproom.common.errors import InvalidArgumentError
from maproom.games.capabilities import build_shrunk_fields
from maproom.games.doctrines import BASELINE, Doctrine
from maproom.games.game import Game, Player
from maproom.games.loading import create_game_from_fields, load_game, load_game_with_map_seed
from maproom.games.randomization import ScenarioRandomizer
from maproom.games.seeds import FIRST_TRIAL_SEED, sample_training_seeds
from maproom.games.view import LOSS, WIN, View
from maproom.kernels.jit import Array, Table
from maproom.policy.inputs import OMISSIBLE_INPUTS, EncodedView, compute_expert_actions
from maproom.trainer.run.curriculum import get_curriculum_stage
from maproom.trainer.settings import Settings
from maproom.trainer.tasks.base import (
    ActionSelector,
    EpisodeResults,
    HeldOutGames,
    Opponent,
    StepResult,
    Task,
    TaskSpec,
    VecEnv,
    scale_by_unit_count,
)
from maproom.trainer.tasks.custom_reward import Transition, compute_custom_rewards
from maproom.trainer.tasks.random_starts import RandomStarts

_FIRST_TRAINING_MAP_SEED = 2**20  # above the map seeds that users type, which stay held out
_MAX_UNITS_FROM_SCRATCH = 5  # with more, the task is hard
_ENVS_PER_SIDE_WITH_SHARED_RANGES = 8  # a batch has only one sample of such a parameter
_MAX_PAIRS_PER_ENV = 1_000_000  # unit-contact pairs; bounds memory on a large scenario
_CAUTION_RAMP_FRACTION = 0.4  # of the budget, over which the enemy score's weight rises by 1


class SteppableBatch(Protocol):
    """The part of `GameBatch` that an external simulator also provides."""

    game: Game[Any]
    view: View

    @property
    def ended(self) -> Array: ...

    def step(self, orders: Table) -> None: ...


class ScenarioTask(Task):
    """Plays a scenario from `sides`, by default all. A subclass may use another simulator.

    With `uses_baseline`, the frozen `baseline` is both the default opponent and the expert that
    cloning imitates, so that results do not change when the expert does.
    """

    def __init__(
        self, game: Game[Any], sides: Sequence[int] = (), uses_baseline: bool = False
    ) -> None:
        self.game = game
        self._uses_baseline = uses_baseline
        self.default_opponent = game.usual_opponent
        if uses_baseline and game.usual_opponent:
            self.default_opponent = BASELINE
        self.name = game.scenario.name
        self.spec = TaskSpec(game)
        self.sides = sides or range(len(game.sides))
        self.is_hard = game.capacity(game.usual_side)[0] > _MAX_UNITS_FROM_SCRATCH

    @cached_property
    def _randomizer(self) -> ScenarioRandomizer:
        return ScenarioRandomizer(self.game)

    @property
    def env_count(self) -> int:
        envs_per_side = _ENVS_PER_SIDE_WITH_SHARED_RANGES if self._randomizer.shared_ranges else 1
        return len(self.sides) * envs_per_side

    def crop_map(self, scale: float) -> Task:
        try:
            cropped_game = create_game_from_fields(build_shrunk_fields(self.game, scale))
        except InvalidArgumentError:  # a side has no valid start position on the cropped map
            return self
        return ScenarioTask(cropped_game, self.sides, self._uses_baseline)

    def create_batch(
        self, seeds: Array, side: int, opponent: Opponent, extra_inputs: Collection[str]
    ) -> SteppableBatch:
        """Return a batch with one game per seed, or fewer if the simulator has fewer slots."""
        if self.game.scenario.detailed:
            raise InvalidArgumentError(
                f"training never sees the detailed mode; take `detailed` out of {self.name}"
            )
        game = self.game
        variations = None
        if game.scenario.vary:
            variations = self._randomizer.sample_variations(np.random.default_rng(seeds[0]))
            game = variations.base_game
        if isinstance(opponent, str):
            opponent_player = load_opponent(game, opponent or self.default_opponent)
        else:
            require_opponent(game)
            opponent_player = create_player(game, opponent(), extra_inputs)
        return GameBatch(game, seeds, side, opponent_player, variations)

    def get_trial_matchup(self) -> tuple[str, str]:
        """Return the names of the side and the opponent that `evaluate_wins` measures."""
        return self.game.sides[self.game.usual_side], self.default_opponent

    def evaluate_wins(
        self,
        player: Player,
        seeds: range,
        opponent_name: str = "",
        on_progress: Callable[[int], None] = lambda game_count: None,
    ) -> Array:
        """Return whether `player` wins the game of each seed, by default in the trial's matchup."""
        game = self.game
        opponent = load_opponent(game, opponent_name or self.default_opponent)
        evaluation = evaluate_player(game, player, opponent, seeds, game.usual_side, on_progress)
        wins: Array = evaluation.results == WIN
        return wins

    def create_envs(
        self,
        rng: np.random.Generator,
        game_count: int,
        opponent: Opponent,
        settings: Settings,
        extra_inputs: Collection[str],
    ) -> list[VecEnv]:
        batch_size = self._compute_batch_size(game_count)
        sides = itertools.islice(itertools.cycle(self.sides), self.env_count)
        batches = [
            self.create_batch(sample_training_seeds(rng, batch_size), side, opponent, extra_inputs)
            for side in sides
        ]
        doctrine = self.game.doctrines[BASELINE] if self._uses_baseline else None
        return [
            ScenarioVecEnv(batch, settings, extra_inputs, env_rng, doctrine)
            for batch, env_rng in zip(batches, rng.spawn(len(batches)), strict=True)
        ]

    def evaluate_policy(
        self, select_actions: ActionSelector, games: HeldOutGames, extra_inputs: Collection[str]
    ) -> EpisodeResults:
        player = create_player(self.game, select_actions, extra_inputs)
        seeds = get_trial_seeds(games.count, games.first_index)
        return EpisodeResults(self.evaluate_wins(player, seeds, games.opponent, games.on_progress))

    def _compute_batch_size(self, game_count: int) -> int:
        capacities = [self.game.capacity(side) for side in self.sides]
        unit_count, contact_count = map(max, zip(*capacities, strict=True))
        batch_size = scale_by_unit_count(game_count, unit_count)
        return max(min(batch_size, _MAX_PAIRS_PER_ENV // (unit_count * contact_count)), 1)


class RandomMapTask(ScenarioTask):
    """A scenario's forces, on a newly generated map for each environment. Only for training."""

    def __init__(self, scenario: str) -> None:
        super().__init__(load_game(scenario))
        self._scenario = scenario
        self.name = f"{self.name} on other maps"

    def list_evaluation_tasks(self) -> Sequence[Task]:
        return []

    def create_batch(
        self, seeds: Array, side: int, opponent: Opponent, extra_inputs: Collection[str]
    ) -> SteppableBatch:
        map_seed = _FIRST_TRAINING_MAP_SEED + int(seeds[0]) % _FIRST_TRAINING_MAP_SEED
        game = load_game_with_map_seed(self._scenario, map_seed)
        return ScenarioTask(game).create_batch(seeds, side, opponent, extra_inputs)


class ScenarioVecEnv(VecEnv):
    """Adds observations and the training reward to a batch of games."""

    def __init__(
        self,
        batch: SteppableBatch,
        settings: Settings,
        extra_inputs: Collection[str],
        rng: np.random.Generator,
        expert_doctrine: Doctrine | None = None,
    ) -> None:
        super().__init__(len(batch.ended))
        self._batch = batch
        self._settings = settings
        self._extra_inputs = extra_inputs
        self._expert_doctrine = expert_doctrine
        self._random_starts = RandomStarts(rng, len(batch.ended), batch.game.scenario.max_turns)
        self._update_observation()

    @property
    def active(self) -> Array:
        active: Array = (self.running & ~self._random_starts.is_random)[:, None]
        return active

    def compute_expert_actions(self) -> Array:
        return compute_expert_actions(self._batch.game, self._batch.view, self._expert_doctrine)[0]

    def _step(self, actions: Array) -> StepResult:
        batch = self._batch
        before = batch.view
        observation = self.observation
        was_running = self.running
        actions = self._random_starts.replace_actions(actions, observation["action_mask"])
        orders = self._encoded.decode_actions(actions)
        batch.step(orders)
        self._update_observation()
        self.episode_results += (batch.view.header["result"][batch.ended] == WIN).tolist()
        weights = self._compute_reward_weights()
        rewards = compute_training_reward(batch.game, before, orders, batch.view, weights)
        if self.reward_function:
            info = _describe_turn(before, batch.view)
            step = Transition(observation, actions, self.observation, rewards, batch.ended, info)
            rewards = compute_custom_rewards(self.reward_function, step, was_running)
        rewards = np.where(was_running, self._settings.reward_scale * rewards, 0)
        return StepResult(rewards.astype(np.float32), batch.ended)

    def _compute_reward_weights(self) -> RewardWeights:
        """Damage taken costs little at first, or an untrained policy learns to avoid the enemy."""
        settings = self._settings
        stage = get_curriculum_stage(self.progress, settings.curriculum)
        return RewardWeights(
            score=settings.score_weight * stage.score_weight_scale,
            enemy_score=min(settings.first_caution + self.progress / _CAUTION_RAMP_FRACTION, 1.0),
            approach=stage.approach_weight,
            threat_shaping=settings.threat_shaping,
        )

    def _update_observation(self) -> None:
        self.running = ~self._batch.ended
        probability = self._settings.random_starts * (1 - self.progress)
        self._random_starts.begin_turn(self._batch.view.header["turn"], probability)
        self._encoded = _encode_view(self._batch.game, self._batch.view, self._extra_inputs)
        self.observation = self._encoded.tensors
        dropped_game_count = int(self._settings.input_dropout * len(self.running))
        for name in self.observation.keys() & OMISSIBLE_INPUTS:
            self.observation[name][:dropped_game_count] = 0


def create_player(
    game: Game[Any], select_actions: ActionSelector, extra_inputs: Collection[str]
) -> Player:
    """Adapt a policy over observations and actions to a player over views and orders."""

    def play(view: View, seeds: Array) -> Table:
        encoded = _encode_view(game, view, extra_inputs)
        return encoded.decode_actions(select_actions(encoded.tensors, view.header["turn"] == 0))

    return play


def get_trial_seeds(game_count: int, first_index: int = 0) -> range:
    """Return `game_count` consecutive held-out seeds, which training never plays."""
    first_seed = FIRST_TRIAL_SEED + first_index
    return range(first_seed, first_seed + game_count)


def _describe_turn(before: View, after: View) -> dict[str, Array]:
    """Return `Transition.info`."""
    return {
        "side": before.header["side"],
        "turn": before.header["turn"],
        "won": after.header["result"] == WIN,
        "lost": after.header["result"] == LOSS,
        "score_gain": after.header["score"] - before.header["score"],
        "enemy_score_gain": after.header["enemy_score"] - before.header["enemy_score"],
    }


def _encode_view(game: Game[Any], view: View, extra_inputs: Collection[str]) -> EncodedView:
    return EncodedView(game, view, game.encode(view), extra_inputs)
