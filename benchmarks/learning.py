"""Trains each algorithm family on a third-party task, and compares PPO with Stable-Baselines3's.

    python benchmarks/learning.py tasks
    python benchmarks/learning.py peer CartPole-v1
    python benchmarks/learning.py peer tank-duel

On `tank-duel`, the opponent is `baseline`, and the peer is sb3-contrib's MaskablePPO.
Times are CPU time spent on training. The periodic evaluations of the greedy policy are not timed.
"""

import argparse
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from maproom.games.loading import load_game
from maproom.trainer.run.actor_player import GreedyPolicy
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.library_tasks import GymnasiumTask, PettingZooTask
from maproom.trainer.tasks.scenario_task import ScenarioTask

CART_POLE = "CartPole-v1"
SIMPLE_SPREAD = "mpe2.simple_spread_v4"
TANK_DUEL = "tank-duel"
DQN_VARIANTS = ("dqn", "double-dqn", "dueling-dqn", "noisy-dqn", "prioritized-dqn", "rainbow")
# Task, algorithm and step budget.
TASK_RUNS = [
    (CART_POLE, "q-learning", 1_500_000),
    *((CART_POLE, algorithm, 60_000) for algorithm in DQN_VARIANTS),
    *((CART_POLE, algorithm, 200_000) for algorithm in ("actor-critic", "a2c", "ppo")),
    *((task, "q-learning", 500_000) for task in ("FrozenLake-v1", "Taxi-v4", "Blackjack-v1")),
    ("Pendulum-v1", "ppo", 300_000),
    ("Pendulum-v1", "ddpg", 30_000),
    (SIMPLE_SPREAD, "mappo", 150_000),
    *((SIMPLE_SPREAD, algorithm, 50_000) for algorithm in ("maddpg", "maddpg-d2")),
]
TASK_EVALUATION_GAME_COUNT = 100
PEER_ENV_COUNT = 64


@dataclass(frozen=True)
class Comparison:
    """The settings for timing both PPO implementations until they reach `target_score`."""

    target_score: float
    step_budget: int
    evaluation_interval_steps: int
    evaluation_game_count: int
    peer_settings: dict


COMPARISONS = {
    CART_POLE: Comparison(
        target_score=475,
        step_budget=200_000,
        evaluation_interval_steps=2_048,
        evaluation_game_count=20,
        peer_settings={  # the fastest known
            "n_steps": 32,
            "batch_size": 512,
            "n_epochs": 4,
            "learning_rate": 2e-3,
            "gamma": 0.98,
            "gae_lambda": 0.8,
        },
    ),
    TANK_DUEL: Comparison(
        target_score=0.7,
        step_budget=2_500_000,
        evaluation_interval_steps=65_536,
        evaluation_game_count=500,
        peer_settings={  # the best of ten; with its default tanh it learns almost nothing
            "game_count": 512,
            "n_steps": 16,
            "batch_size": 1_024,
            "n_epochs": 3,
            "learning_rate": 3e-3,
            "gamma": 1,
            "gae_lambda": 0.7,
            "ent_coef": 0.08,
            "policy_kwargs": {"activation_fn": torch.nn.ReLU},
        },
    ),
}


def create_task(task_name):
    if task_name == TANK_DUEL:
        return ScenarioTask(load_game(task_name), uses_baseline=True)
    if task_name == SIMPLE_SPREAD:
        return PettingZooTask(task_name)
    return GymnasiumTask(task_name)


def evaluate_policy(task, policy, game_count=TASK_EVALUATION_GAME_COUNT):
    return task.run_trial(policy, game_count, extra_inputs=()).mean()


def measure_algorithm(task_name, algorithm, step_budget):
    task = create_task(task_name)
    run = TrainingRun([task], Recipe(algorithm, steps=step_budget))
    initial_return = evaluate_policy(task, GreedyPolicy(run.actor, run.spec))
    start_cpu_s = time.process_time()
    for _ in run.iterate_updates():
        pass
    cpu_s = time.process_time() - start_cpu_s
    final_return = evaluate_policy(task, GreedyPolicy(run.actor, run.spec))
    print(
        f"{task_name}, {algorithm}: {initial_return:.0f} to {final_return:.0f} "
        f"in {step_budget:,} steps, {cpu_s:.0f} s",
        flush=True,
    )


def train_maproom(task_name, seed):
    """Yield the CPU seconds so far and the greedy policy, about once per evaluation interval."""
    comparison = COMPARISONS[task_name]
    run = TrainingRun([create_task(task_name)], Recipe(seed=seed, steps=comparison.step_budget))
    cpu_s = 0.0
    last_evaluation_step = 0
    start_cpu_s = time.process_time()
    for progress in run.iterate_updates():
        if progress.steps - last_evaluation_step >= 0.9 * comparison.evaluation_interval_steps:
            cpu_s += time.process_time() - start_cpu_s
            last_evaluation_step = progress.steps
            yield cpu_s, GreedyPolicy(run.actor, run.spec)
            start_cpu_s = time.process_time()


def predict_flat_actions(model, observation, episode_starts):
    actions, _ = model.predict(observation["units"][:, 0], deterministic=True)
    return actions[:, None]


def train_peer(task_name, seed):
    """Yield as `train_maproom` does, for Stable-Baselines3 and with no step budget."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    from peers.maskable_ppo import create_model

    comparison = COMPARISONS[task_name]
    if task_name == TANK_DUEL:
        task = create_task(task_name)
        model, policy = create_model(task, seed, comparison.step_budget, **comparison.peer_settings)
    else:
        envs = make_vec_env(task_name, PEER_ENV_COUNT, seed)
        model = PPO("MlpPolicy", envs, seed=seed, **comparison.peer_settings)
        policy = partial(predict_flat_actions, model)
    cpu_s = 0.0
    while True:
        start_cpu_s = time.process_time()
        model.learn(comparison.evaluation_interval_steps, reset_num_timesteps=False)
        cpu_s += time.process_time() - start_cpu_s
        yield cpu_s, policy


def measure_time_to_target(train, task_name, seed, timeout_s):
    """Return the CPU seconds that `train` needs to reach the target score, or infinity."""
    comparison = COMPARISONS[task_name]
    task = create_task(task_name)
    best_score = -np.inf
    for cpu_s, policy in train(task_name, seed):
        score = evaluate_policy(task, policy, comparison.evaluation_game_count)
        best_score = max(best_score, score)
        if best_score >= comparison.target_score or cpu_s > timeout_s:
            break
    print(f"  {best_score:.3g} after {cpu_s:.1f} s", flush=True)
    return cpu_s if best_score >= comparison.target_score else np.inf


def measure_median_time(train, task_name, seed_count, timeout_s=np.inf):
    return np.median(
        [measure_time_to_target(train, task_name, seed, timeout_s) for seed in range(seed_count)]
    )


def compare_with_peer(task_name, seed_count, peer_seed_count):
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # it only slows the peer
    next(train_maproom(task_name, seed=99))  # load the kernels and torch's lazy imports
    maproom_s = measure_median_time(train_maproom, task_name, seed_count)
    print(f"Maproom: median {maproom_s:.1f} s")
    timeout_s = np.clip(5 * maproom_s, 30, 600)
    peer_s = measure_median_time(train_peer, task_name, peer_seed_count, timeout_s)
    print(f"Stable-Baselines3: median {peer_s:.1f} s, with a timeout of {timeout_s:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=("tasks", "peer"))
    parser.add_argument(
        "task", nargs="?", default="", help="for `tasks`, part of a task's or an algorithm's name"
    )
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--peer-seeds", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.command == "tasks":
        for task_name, algorithm, step_budget in TASK_RUNS:
            if arguments.task in task_name or arguments.task in algorithm:
                measure_algorithm(task_name, algorithm, step_budget)
    elif arguments.task in COMPARISONS:
        compare_with_peer(arguments.task, arguments.seeds, arguments.peer_seeds)
    else:
        parser.error(f"task must be one of {', '.join(COMPARISONS)}, not {arguments.task!r}")


if __name__ == "__main__":
    main()
