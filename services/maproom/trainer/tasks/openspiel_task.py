"""A sequential two-player OpenSpiel game as a training task."""

import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from maproom.games.features import Observation
from maproom.games.scenario import format_suggestion
from maproom.kernels.jit import Array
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
)
from maproom.trainer.tasks.custom_reward import Transition, compute_custom_rewards
from maproom.trainer.tasks.game_tree import CHANCE, GameTree, has_sampled_chance
from maproom.trainer.tasks.library_base import play_first_episodes, sample_legal_actions

_MAX_STATES_FOR_EXPLOITABILITY = 100_000


class OpenSpielTask(Task):
    """The game that `pyspiel.load_game(name)` returns."""

    sides = (0, 1)
    uses_self_play = True

    def __init__(self, name: str) -> None:
        self.game = _load_game(name)
        self.name = f"openspiel:{name}"
        game_type = self.game.get_type()
        if self.game.num_players() != 2 or game_type.dynamics != game_type.Dynamics.SEQUENTIAL:
            raise InvalidArgumentError(f"{self.name} is not a game of two players who take turns")
        if game_type.provides_information_state_tensor:
            self._tensor_method = "information_state_tensor"
            feature_count = self.game.information_state_tensor_size()
        elif game_type.provides_observation_tensor:
            self._tensor_method = "observation_tensor"
            feature_count = self.game.observation_tensor_size()
        else:
            raise InvalidArgumentError(f"{self.name} gives its players no tensor to learn from")
        self.spec = TaskSpec(None, feature_count, self.game.num_distinct_actions())
        utilities = game_type.Utility
        self._is_zero_sum = game_type.utility in (utilities.ZERO_SUM, utilities.CONSTANT_SUM)

    def create_envs(
        self,
        rng: np.random.Generator,
        game_count: int,
        opponent: Opponent,
        settings: Settings,
        extra_inputs: Collection[str],
    ) -> list[VecEnv]:
        if extra_inputs or settings.threat_shaping:
            raise InvalidArgumentError(
                f"{self.name} has no expert, threats or images; choose without"
            )
        if isinstance(opponent, str) and opponent.lower() not in ("", "random"):
            raise InvalidArgumentError(
                f"{self.name} has the opponents self and random, and not {opponent!r}"
            )
        max_utility = abs(self.game.max_utility()) or abs(self.game.min_utility()) or 1
        scale = settings.reward_scale / max_utility
        opponents = [None if isinstance(opponent, str) else opponent() for _ in self.sides]
        return [
            _OpenSpielVecEnv(self.create_tree(rng), game_count, side, opponents[side], rng, scale)
            for side in self.sides
        ]

    def evaluate_policy(
        self, select_actions: ActionSelector, games: HeldOutGames, extra_inputs: Collection[str]
    ) -> EpisodeResults:
        """Return the returns against a random player, with half of the games on each side."""
        rng = np.random.default_rng(games.first_index)
        max_steps = self.game.max_game_length()
        returns = []
        for side, batch_size in enumerate(((games.count + 1) // 2, games.count // 2)):
            if not batch_size:
                continue
            env = _OpenSpielVecEnv(self.create_tree(rng), batch_size, side, None, rng, 1)
            early_returns = env.get_returns()  # of games that ended before this side's first move
            results = play_first_episodes(env, select_actions, max_steps, games.on_progress)
            returns.append(early_returns + results.scores[:, 0])
        return EpisodeResults(np.concatenate(returns))

    def compute_metrics(
        self, compute_probabilities: Callable[[Observation], Array]
    ) -> dict[str, float]:
        """Return OpenSpiel's exploitability, if the game is zero-sum and small enough."""
        import pyspiel

        has_state_strings = self.game.get_type().provides_information_state_string
        if has_sampled_chance(self.game) or not (self._is_zero_sum and has_state_strings):
            return {}
        states = list(itertools.islice(_iterate_states(self.game), _MAX_STATES_FOR_EXPLOITABILITY))
        if len(states) == _MAX_STATES_FOR_EXPLOITABILITY:
            return {}
        decision_states = {
            state.information_state_string(): state
            for state in states
            if state.current_player() >= 0
        }
        tree = GameTree(self.game, self._tensor_method, self.spec.feature_count)
        nodes = np.array([tree.add_node(state) for state in decision_states.values()])
        probabilities = compute_probabilities(_observe_nodes(tree, nodes))[:, 0].astype(float)
        policy = {
            key: [(action, row[action] / row.sum()) for action in state.legal_actions()]
            for (key, state), row in zip(decision_states.items(), probabilities, strict=True)
        }
        return {"exploitability": pyspiel.exploitability(self.game, policy)}

    def create_tree(self, rng: np.random.Generator) -> GameTree:
        """Return an unexpanded tree. `rng` seeds a game that has a generator of its own."""
        game = _reseed_game(self.game, rng) if has_sampled_chance(self.game) else self.game
        return GameTree(game, self._tensor_method, self.spec.feature_count)


def _load_game(name: str) -> Any:
    try:
        import pyspiel
    except ImportError:
        raise FailedPreconditionError(
            "openspiel: tasks need OpenSpiel; run: pip install open_spiel"
        ) from None
    short_name = name.partition("(")[0]
    if short_name not in (registered_names := pyspiel.registered_names()):
        hint = format_suggestion(short_name, registered_names)
        raise NotFoundError(f"OpenSpiel has no game {short_name[:80]!r}; {hint}")
    try:
        return pyspiel.load_game(name)
    except pyspiel.SpielError as error:
        raise InvalidArgumentError(f"openspiel:{name}: {error}") from None


def _reseed_game(game: Any, rng: np.random.Generator) -> Any:
    """Load `game` again with a new `rng_seed`, which by default is the same in every process."""
    import pyspiel

    game_types = {game_type.short_name: game_type for game_type in pyspiel.registered_games()}

    def reseed_parameters(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
        for value in parameters.values():
            if isinstance(value, dict) and "name" in value:  # the game inside a wrapper
                reseed_parameters(value["name"], value)
        if "rng_seed" in game_types[name].parameter_specification:
            parameters["rng_seed"] = int(rng.integers(2**30))
        return parameters

    name = game.get_type().short_name
    return pyspiel.load_game(name, reseed_parameters(name, game.get_parameters()))


class _OpenSpielVecEnv(VecEnv):
    """Plays `side`. The opponent's moves and the chance events happen inside `step`."""

    def __init__(
        self,
        tree: GameTree,
        game_count: int,
        side: int,
        opponent: ActionSelector | None,
        rng: np.random.Generator,
        reward_scale: float,
    ) -> None:
        """`opponent=None` plays uniformly at random."""
        super().__init__(game_count)
        self._tree = tree
        self._side = side
        self._opponent = opponent
        self._rng = rng
        self._reward_scale = reward_scale
        self._opponent_episode_starts = np.ones(game_count, np.bool_)
        self._nodes = tree.start_games(game_count)
        self._advance_to_own_turn()

    def get_returns(self) -> Array:
        """Return this side's return in each game, which is 0 until the game ends."""
        returns: Array = self._tree.nodes["returns"][self._nodes, self._side]
        return returns

    def _step(self, actions: Array) -> StepResult:
        was_running = self.running
        features = self.observation["units"][:, 0]
        nodes = self._tree.prune_nodes(self._nodes)
        nodes[was_running] = self._tree.apply_actions(nodes[was_running], actions[was_running, 0])
        nodes[~was_running] = self._tree.start_games(int((~was_running).sum()))
        self._nodes = nodes
        self._opponent_episode_starts |= ~was_running
        self._advance_to_own_turn()
        terminated = was_running & ~self.running
        rewards = self.get_returns() * terminated
        self.episode_results += rewards[terminated].tolist()
        if self.reward_function:
            next_features = self.observation["units"][:, 0]
            step = Transition(features, actions[:, 0], next_features, rewards, terminated)
            rewards = compute_custom_rewards(self.reward_function, step, was_running)
            rewards = rewards.astype(np.float32)
        return StepResult(self._reward_scale * rewards, terminated)

    def _advance_to_own_turn(self) -> None:
        """Play until each game has ended, or this side is to move."""
        tree = self._tree
        nodes = self._nodes
        while True:
            players = tree.nodes["player"][nodes]
            if (is_chance := players == CHANCE).any():
                nodes[is_chance] = tree.sample_chance_outcomes(nodes[is_chance], self._rng)
            elif (is_opponent := players == 1 - self._side).any():
                actions = self._select_opponent_actions(is_opponent)
                nodes[is_opponent] = tree.apply_actions(nodes[is_opponent], actions[is_opponent])
            else:
                break
        self.running = players == self._side
        self.observation = _observe_nodes(tree, nodes)

    def _select_opponent_actions(self, is_opponent_turn: Array) -> Array:
        observation = _observe_nodes(self._tree, self._nodes)
        if self._opponent is None:
            return sample_legal_actions(observation["action_mask"][:, 0], self._rng)
        # The other games' observations hold the learner's private information.
        observation["units"][~is_opponent_turn] = 0
        observation["action_mask"][~is_opponent_turn] = False
        episode_starts = self._opponent_episode_starts
        self._opponent_episode_starts = np.zeros_like(episode_starts)
        return self._opponent(observation, episode_starts)[:, 0]


def _observe_nodes(tree: GameTree, nodes: Array) -> Observation:
    """Return the observation of the player to move at each node."""
    indices = nodes[:, None]
    return {
        "units": tree.nodes["features"][indices],
        "action_mask": tree.nodes["action_mask"][indices],
    }


def _iterate_states(game: Any) -> Iterator[Any]:
    stack = [game.new_initial_state()]
    while stack:
        state = stack.pop()
        yield state
        stack += map(state.child, state.legal_actions())
