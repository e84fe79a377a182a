"""The state of a training run: its learner, environments, budget and checkpoint."""

import hashlib
import io
import math
import pkgutil
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from maproom.common.atomic_write import write_atomically
from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.games.capabilities import get_plane_count
from maproom.games.revisions import find_original_scenario
from maproom.inference.ranges import Ranges
from maproom.trainer.algorithms import get_algorithm, list_networks
from maproom.trainer.learners.dagger import DAggerLearner, DemonstrationLearner
from maproom.trainer.learners.learner import Learner
from maproom.trainer.networks.network import Actor, NetworkConfig
from maproom.trainer.run.actor_player import copy_to_cpu
from maproom.trainer.run.demonstrations import read_demonstrations
from maproom.trainer.run.devices import select_device, use_device
from maproom.trainer.run.env_pool import EnvPool
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.tasks.base import SELF_PLAY, EnvStats, Task, VecEnv
from maproom.trainer.tasks.custom_reward import RewardFunction
from maproom.v1.trainer_pb2 import Progress

_WIN_RATE_WINDOW_GAMES = 1_000
_RETURN_WINDOW_GAMES = 100  # as in Stable-Baselines3; a short run has few episodes


class TrainingRun:
    """Trains one model on `tasks`, one update at a time.

    `matches` are pairs of a task and an opponent's name. By default, every task is played against
    every opponent of `recipe`. `reward_function` is the one that `recipe.reward` names, unless
    that is `python:MODULE:FUNCTION`.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        recipe: Recipe,
        matches: Sequence[tuple[Task, str]] = (),
        reward_function: RewardFunction | None = None,
    ) -> None:
        if len({task.family for task in tasks}) > 1:
            raise InvalidArgumentError("one model plays one game, and these tasks are from several")
        self.tasks = tasks
        self.recipe = recipe
        self.spec = tasks[0].spec
        game = self.spec.game
        self.settings = recipe.resolve_settings(bool(game), any(task.is_hard for task in tasks))

        algorithm = get_algorithm(recipe.algorithm)
        uses_self_play = algorithm.uses_self_play or tasks[0].uses_self_play
        opponents = recipe.opponents or [SELF_PLAY if uses_self_play else ""]
        self.matches = matches or [(task, opponent) for opponent in opponents for task in tasks]
        defaults_to_cnn = algorithm.prefers_cnn and game and get_plane_count(game)
        self.network = recipe.network or ("cnn" if defaults_to_cnn else "mlp")

        self.device = select_device(recipe.device, bool(game), self.network, self.settings.width)
        torch.set_num_threads(self.settings.threads)
        torch.manual_seed(recipe.seed)
        trunk_class = pkgutil.resolve_name(list_networks()[self.network])
        learner_class = pkgutil.resolve_name(algorithm.learner)
        with use_device(self.device):
            config = NetworkConfig(self.spec, trunk_class, self.settings)
            self.learner: Learner = learner_class(config)
            self._imitation_learner = self._create_imitation_learner()
        # Copies on the CPU: at the end of imitation, and at `progress.best_evaluation`.
        self.cloned_actor: Actor | None = None
        self.best_actor: Actor | None = None

        self.progress = Progress()
        self._extra_features = self.spec.select_extra_features(self.settings)
        # Of the features seen in training.
        self.ranges = Ranges(game.schema, None, self._extra_features) if game else None
        reward = reward_function or recipe.reward
        self._env_pool = EnvPool(
            self.matches, self.learner, self.settings, reward, recipe.env_threads
        )
        self._recent_results = deque[float](
            maxlen=_WIN_RATE_WINDOW_GAMES if game else _RETURN_WINDOW_GAMES
        )

    @property
    def actor(self) -> Actor:
        return self.learner.actor

    @property
    def schedule_progress(self) -> float:
        """The position, from 0 to 1, in the whole schedule of which this run is `recipe.part`."""
        start, end = self.recipe.part
        return start + self.progress.done * (end - start)

    def describe_configuration(self) -> str:
        """Return the effective configuration in one line, with settings as `--set` takes them."""
        settings = " ".join(f"{name}={value}" for name, value in self.settings.model_dump().items())
        return f"Training {self.recipe.algorithm} ({self.network}) on {self.device} with {settings}"

    def iterate_updates(self) -> Iterator[Progress]:
        """Yield after each update until the budget is spent. The caller's time is not counted."""
        clone_share = self.settings.clone_share
        if self.recipe.demonstrations and not (clone_share or self.progress.steps):
            raise InvalidArgumentError(
                "clone_share=0 leaves no budget to clone the demonstrations; "
                "raise clone_share, or omit --demonstrations"
            )
        self._recent_results.clear()
        while self.progress.done < 1:
            start_time = time.monotonic()
            with use_device(self.device):
                if self._imitation_learner and self.schedule_progress < clone_share:
                    stats = self._imitate(self.schedule_progress / clone_share)
                    self.progress.phase = "cloning"
                else:
                    stats = self._learn((self.schedule_progress - clone_share) / (1 - clone_share))
                    self.progress.phase = self.recipe.algorithm
            self._update_progress(stats, start_time)
            yield self.progress

    def select_envs(self, schedule_progress: float) -> list[VecEnv]:
        """Return the environments for the next update."""
        seed = self.recipe.seed, self.progress.steps
        return self._env_pool.select_envs(schedule_progress, seed)

    def compute_fingerprint(self) -> str:
        """Return a short hash that is equal for runs that can resume from each other."""
        return hashlib.sha256(self._format_resume_key().encode()).hexdigest()[:8]

    def get_learner_state(self) -> dict[str, Any]:
        """Return the weights and the optimizer states."""
        optimizer_states = {
            name: optimizer.state_dict() for name, optimizer in self._get_optimizers().items()
        }
        return {"learner": self.learner.state_dict(), "optimisers": optimizer_states}

    def load_learner_state(self, state: dict[str, Any]) -> None:
        """Restore the result of `get_learner_state`."""
        self.learner.load_state_dict(state["learner"])
        for name, optimizer in self._get_optimizers().items():
            optimizer.load_state_dict(state["optimisers"][name])

    def save_checkpoint(self, file: Path) -> None:
        """Replace `file` atomically. Games in progress and replay buffers are not saved."""
        checkpoint = self.get_learner_state() | {
            "subject": self._format_resume_key(),
            "progress": self.progress.SerializeToString(),
            "clone": self.cloned_actor and self.cloned_actor.state_dict(),
            "best": self.best_actor and self.best_actor.state_dict(),
            "ranges": self.ranges and self.ranges.by_name(),
        }
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        write_atomically(file, buffer.getvalue())

    def load_checkpoint(self, file: Path) -> None:
        """Resume from `file`, with new games and empty replay buffers.

        Raises:
            FailedPreconditionError: It is of other tasks, another recipe or another network.
        """
        checkpoint = read_checkpoint(file)
        if checkpoint["subject"] != self._format_resume_key():
            raise FailedPreconditionError(
                f"{file} is of another task or other settings; name another folder"
            )
        self.progress.ParseFromString(checkpoint["progress"])
        try:
            self.load_learner_state(checkpoint)
        except RuntimeError:
            raise FailedPreconditionError(
                f"{file} does not fit the task's current spaces or network; move it to start again"
            ) from None
        self._load_clone_and_ranges(checkpoint)
        self.best_actor = self._restore_actor(checkpoint.get("best"))
        torch.manual_seed(self.recipe.seed + self.progress.steps)

    def load_parent_learner(self, file: Path) -> None:
        """Load the whole learner, but not the progress, of a run of this algorithm and network."""
        checkpoint = read_checkpoint(file)
        self.load_learner_state(checkpoint)
        self._load_clone_and_ranges(checkpoint)

    def load_pretrained_actor(self, file: Path) -> None:
        """Load another run's actor, and its cloned actor as the baseline for the trial."""
        checkpoint = read_checkpoint(file)
        weights = {
            name.removeprefix("actor."): tensor
            for name, tensor in checkpoint["learner"].items()
            if name.startswith("actor.")
        }
        try:
            self.actor.load_state_dict(weights)
        except RuntimeError:
            raise InvalidArgumentError(
                f"{file} holds another network, or one of another width"
            ) from None
        self.learner.sync_target_networks()
        self._load_clone_and_ranges(checkpoint)

    def _learn(self, learner_progress: float) -> list[EnvStats]:
        """Run one update of the learner. `ClusterRun` overrides this."""
        envs = self.select_envs(self.schedule_progress)
        self.learner.learn(envs, learner_progress)
        return [env.pop_stats() for env in envs]

    def _imitate(self, imitation_progress: float) -> list[EnvStats]:
        assert self._imitation_learner
        envs = self.select_envs(self.schedule_progress)
        self._imitation_learner.learn(envs, imitation_progress)
        self.cloned_actor = copy_to_cpu(self.actor)
        return [env.pop_stats() for env in envs]

    def _update_progress(self, stats: Sequence[EnvStats], start_time: float) -> None:
        progress = self.progress
        metrics = self._pop_metrics()
        for step_count, episode_results, observation in stats:
            progress.steps += step_count
            progress.games += len(episode_results)
            self._recent_results.extend(episode_results)
            if self.ranges:
                self.ranges.widen(observation)
        elapsed_s = time.monotonic() - start_time
        metrics["steps_per_second"] = sum(entry.step_count for entry in stats) / elapsed_s
        progress.metrics.clear()
        progress.metrics.update(metrics)
        progress.seconds += elapsed_s
        progress.done = self.recipe.compute_progress(progress.steps, progress.seconds)
        progress.seconds_left = progress.seconds * (1 / max(progress.done, 1e-9) - 1)
        if self._recent_results:
            mean_result = sum(self._recent_results) / len(self._recent_results)
            if self.spec.game:
                progress.win_rate = mean_result
            else:
                progress.mean_return = mean_result

    def _pop_metrics(self) -> dict[str, float]:
        """Return the latest update's finite metrics, or raise before NaN reaches a checkpoint."""
        metrics = self.learner.pop_metrics()
        if self._imitation_learner:
            metrics |= self._imitation_learner.optimizer.metrics.pop_means()
        for name, value in metrics.items():
            if name.endswith(("loss", "gradient_norm")) and not math.isfinite(value):
                raise InvalidArgumentError(
                    f"training diverged after {self.progress.steps:,} steps, with {name}={value}; "
                    "lower the setting rate or reward_scale"
                )
        return {name: value for name, value in metrics.items() if math.isfinite(value)}

    def _create_imitation_learner(self) -> DAggerLearner | None:
        if self.recipe.demonstrations:
            games = [task.spec.game for task in self.tasks if task.spec.game]
            demonstrations = read_demonstrations(self.recipe.demonstrations, games)
            return DemonstrationLearner(self.actor, self.settings, demonstrations)
        return DAggerLearner(self.actor, self.settings) if self.settings.clone_share else None

    def _restore_actor(self, weights: dict[str, Any] | None) -> Actor | None:
        if not weights:
            return None
        actor = copy_to_cpu(self.actor)
        actor.load_state_dict(weights)
        return actor

    def _load_clone_and_ranges(self, checkpoint: dict[str, Any]) -> None:
        self.cloned_actor = self._restore_actor(checkpoint["clone"])
        if self.spec.game:
            self.ranges = Ranges(self.spec.game.schema, checkpoint["ranges"], self._extra_features)

    def _get_optimizers(self) -> dict[str, torch.optim.Optimizer]:
        """Return every torch optimizer, by its key in a checkpoint."""
        optimizers = self.learner.get_optimizers()
        if self._imitation_learner:
            imitation_optimizer = self._imitation_learner.optimizer
            optimizers[imitation_optimizer.checkpoint_key] = imitation_optimizer
        return {
            f"{name} {index}": torch_optimizer
            for name, optimizer in optimizers.items()
            for index, torch_optimizer in enumerate(optimizer.torch_optimizers)
        }

    def _format_resume_key(self) -> str:
        """Return the text that a checkpoint must match. It is stored, so its format is fixed.

        A revised built-in scenario keeps its original hash here, so that earlier runs resume.
        """
        task_ids = [
            find_original_scenario(task.spec.game.scenario).hash if task.spec.game else task.name
            for task in self.tasks
        ]
        return repr((task_ids, self.recipe.get_non_default_fields()))


def read_checkpoint(file: Path) -> dict[str, Any]:
    """Load a checkpoint without executing any code in it, or raise InvalidArgumentError."""
    try:
        checkpoint: dict[str, Any] = torch.load(file, "cpu", weights_only=True)
    except Exception:  # torch's errors for a damaged file share no narrower base
        raise InvalidArgumentError(f"{file} is missing or is not a usable checkpoint") from None
    return checkpoint
