"""sb3-contrib's MaskablePPO with the batched games and the reward that Maproom trains on."""

import numpy as np
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv

from maproom.policy.axes import count_actions, pad_tensors
from maproom.trainer.run.recipe import Recipe

FEATURE_INPUTS = ("globals", "units", "contacts", "pairs")


def flatten_observation(game, observation):
    """Return the features and the masks, each with one row of a fixed size for each game."""
    _, contact_count = game.capacity(game.usual_side)
    sizes = {"contacts": contact_count, "actions": count_actions(game.schema, contact_count)}
    rows = {
        name: array.reshape(len(array), -1)
        for name, array in pad_tensors(observation, sizes).items()
    }
    return np.hstack([rows[name] for name in FEATURE_INPUTS]), rows["action_mask"]


class ScenarioEnvAdapter(VecEnv):
    """The step that restarts a game is an episode of its own, with no reward and no choice."""

    def __init__(self, task, game_count, seed, step_budget):
        self._game = task.game
        self._step_budget = step_budget
        settings = Recipe().resolve_settings(is_game=True)
        envs = task.create_envs(np.random.default_rng(seed), game_count, "", settings, ())
        self._env = envs[self._game.usual_side]
        features = self.reset()
        game_count, unit_count, _ = self._env.observation["units"].shape
        action_counts = [self._masks.shape[1] // unit_count] * unit_count
        observation_space = spaces.Box(-np.inf, np.inf, features.shape[1:])
        super().__init__(game_count, observation_space, spaces.MultiDiscrete(action_counts))

    def reset(self):
        features, self._masks = flatten_observation(self._game, self._env.observation)
        return features

    def step_async(self, actions):
        self._env.progress = self._env.step_count / self._step_budget
        self._result = self._env.step(actions)

    def step_wait(self):
        rewards, terminated = self._result
        dones = terminated | self._env.episode_starts
        return self.reset(), rewards, dones, [{}] * self.num_envs

    def env_method(self, method_name, *args, **kwargs):
        return self._masks  # MaskablePPO calls only `action_masks`

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    def set_attr(self, attr_name, value, indices=None):
        raise NotImplementedError

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        pass


def create_model(task, seed, step_budget, game_count, **settings):
    """Return the model, and its greedy policy as Maproom's evaluations take one."""
    env = ScenarioEnvAdapter(task, game_count, seed, step_budget)
    model = MaskablePPO("MlpPolicy", env, seed=seed, **settings)

    def select_actions(observation, episode_starts):
        features, masks = flatten_observation(task.game, observation)
        return model.predict(features, action_masks=masks, deterministic=True)[0]

    return model, select_actions
