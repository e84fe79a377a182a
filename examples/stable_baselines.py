"""Trains Stable-Baselines3's PPO on `tank-duel`. Needs `pip install stable-baselines3`."""

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from maproom.envs import gym_env

STEPS = 60_000


def make_env():
    return gym_env("tank-duel", opponent="random")


def mean_reward(model, games=200):
    env, totals = make_env(), np.zeros(games)
    for game in range(games):
        observation, _ = env.reset(seed=game)
        ended = False
        while not ended:
            # PPO knows nothing of masks. That is safe: a masked action counts as hold.
            observation, reward, ended, _, _ = env.step(model.predict(observation)[0])
            totals[game] += reward
    return totals.mean()


torch.set_num_threads(1)
envs = make_vec_env(make_env, n_envs=16, seed=0)
model = PPO("MultiInputPolicy", envs, n_steps=64, batch_size=256, learning_rate=1e-3, seed=0)
print(f"Mean reward before training: {mean_reward(model):.2f}")
model.learn(STEPS)
print(f"Mean reward after {STEPS:,} steps: {mean_reward(model):.2f}")
