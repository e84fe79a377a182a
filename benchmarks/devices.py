"""Checks training on a CUDA device, and compares its speed with a CPU's.

    python benchmarks/devices.py check
    python benchmarks/devices.py speed

`check` trains each learner family on the GPU, stops it midway, resumes it on the CPU, finishes it
on the GPU, and exports it. `speed` prints the steps per second of wall time on each device.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from maproom.trainer.api import Callback, train_model
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.loading import load_task

CHECKS = [
    ("tank-duel", "q-learning", {}),
    ("gymnasium:Blackjack-v1", "q-learning", {}),
    ("tank-duel", "pk-dqn", {}),
    ("air-raid", "rainbow", {"network": "transformer"}),
    ("tank-duel", "a2c", {"network": "resnet"}),
    ("tank-duel", "mappo", {"network": "lstm", "opponents": "self"}),
    ("tank-duel", "appo", {"begin_with": "model"}),
    ("air-raid", "ppo", {}),
    ("gymnasium:Pendulum-v1", "ppo", {}),
    ("gymnasium:Pendulum-v1", "ddpg", {}),
    ("air-raid", "maddpg-d2", {}),
    ("tank-duel", "nfsp", {}),
    ("tank-duel", "nfsp", {"settings": {"counterfactual": False}}),
]
# Task, algorithm, network and width.
SPEED_RUNS = [
    ("gymnasium:CartPole-v1", "ppo", "mlp", 64),
    ("gymnasium:CartPole-v1", "dqn", "mlp", 64),
    ("gymnasium:CartPole-v1", "ppo", "mlp", 256),
    ("tank-duel", "q-learning", "mlp", 64),
    ("tank-duel", "dqn", "mlp", 64),
    ("air-raid", "maddpg", "mlp", 64),
    ("air-raid", "ppo", "mlp", 64),
    *(("skirmish", "ppo", "mlp", width) for width in (64, 128, 256)),
    *(("skirmish", "ppo", network, 64) for network in ("lstm", "transformer", "cnn")),
    ("skirmish", "a2c", "resnet", 64),
    ("jungle-contact", "a2c", "cnn", 64),
    *(("tank-duel", "ppo", "mlp", width) for width in (64, 256)),
    ("tank-duel", "ppo", "transformer", 64),
    ("tank-duel", "dqn", "mlp", 256),
    *(("tank-duel", "dqn", network, 64) for network in ("transformer", "cnn")),
]
MEASUREMENT_S = 3


class StopAt(Callback):
    """Stops at a fraction of the budget, and records where the run began and its actor's device."""

    def __init__(self, fraction):
        self.fraction = fraction
        self.first_fraction = None

    def on_start(self, actor, settings):
        self.device = next(iter(actor.state_dict().values())).device.type

    def on_update(self, progress):
        self.first_fraction = self.first_fraction or progress.done
        return progress.done < self.fraction


def check_learner(task, algorithm, arguments, device):
    """Return the traceback of a failure, or an empty string."""
    settings = {"games": 16, "minibatch": 32} | arguments.get("settings", {})
    arguments = arguments | {"algorithm": algorithm, "settings": settings, "steps": 2_500}
    previous_fraction = 0
    try:
        with tempfile.TemporaryDirectory() as directory:
            for stage_device, fraction in ((device, 0.5), ("cpu", 0.75), (device, 1)):
                callback = StopAt(fraction)
                result = train_model(
                    task,
                    Path(directory, "model.onnx"),
                    run_directory=directory,
                    device=stage_device,
                    callbacks=[callback],
                    trial_games=3,
                    **arguments,
                )
                assert callback.device == stage_device
                assert callback.first_fraction > previous_fraction, "it did not resume"
                previous_fraction = result.progress.done
    except Exception:
        return traceback.format_exc()
    return ""


def check_learners(device, worker_count):
    with ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn")) as pool:
        futures = [pool.submit(check_learner, *check, device) for check in CHECKS]
        for check, future in zip(CHECKS, futures, strict=True):
            print(*check, future.result() or "passed", flush=True)
    return not any(future.result() for future in futures)


def measure_speed(task, algorithm, network, width, device, env_threads, thread_count):
    changes = {"width": width, "threads": thread_count, "clone_share": 0}
    recipe = Recipe(
        algorithm, network=network, changes=changes, device=device, env_threads=env_threads
    )
    updates = TrainingRun([load_task(task, None)], recipe).iterate_updates()
    first_step = next(updates).steps
    start_time = time.perf_counter()
    while time.perf_counter() - start_time < MEASUREMENT_S:
        last_step = next(updates).steps
    return (last_step - first_step) / (time.perf_counter() - start_time)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=("check", "speed"))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--workers", type=int, default=1, help="processes, for `check`")
    arguments = parser.parse_args()
    if arguments.command == "check":
        sys.exit(not check_learners(arguments.device, arguments.workers))
    for run in SPEED_RUNS:
        configurations = ("cpu", 1, 1), ("cpu", 2, 1), ("cpu", 2, 2), (arguments.device, 2, 1)
        speeds = [f"{measure_speed(*run, *entry):,.0f}" for entry in configurations]
        print(
            *run, "| one thread, env_threads=2, also threads=2, GPU:", ", ".join(speeds), flush=True
        )


if __name__ == "__main__":
    main()
