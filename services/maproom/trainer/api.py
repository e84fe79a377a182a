"""Training from Python: what `maproom train` does, with callbacks and a reward function."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from maproom.common.atomic_write import write_atomically
from maproom.common.cpu import count_machine_cores
from maproom.common.errors import InvalidArgumentError
from maproom.common.user_code import allow_user_code
from maproom.trainer.run import pipeline
from maproom.trainer.run.callbacks import Callback, TrainingResult
from maproom.trainer.run.recipe import AUTO_DEVICE, DEFAULT_EVALUATIONS, Recipe
from maproom.trainer.run.starting_point import resolve_starting_point
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.custom_reward import RewardFunction, Transition
from maproom.trainer.tasks.loading import TaskSource, load_tasks

__all__ = ["Callback", "RewardFunction", "TrainingResult", "Transition", "train_model"]


def train_model(
    tasks: TaskSource | Sequence[TaskSource],
    output_path: str | Path | None = None,
    *,
    algorithm: str = "ppo",
    network: str = "",
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    opponents: str | Sequence[str] = (),
    demonstrations: Sequence[str | Path] = (),
    begin_with: str | Path = "",
    reward_function: RewardFunction | None = None,
    callbacks: Sequence[Callback] = (),
    run_directory: str | Path | None = None,
    device: str = AUTO_DEVICE,
    env_threads: int | None = None,
    evaluations: int = DEFAULT_EVALUATIONS,
    evaluation_games: int | None = None,
    evaluate_on: TaskSource | Sequence[TaskSource] = (),
    keep: str = "",
    trial_games: int = 300,
    trial_steps: int | None = None,
) -> TrainingResult:
    """Train a model, and return it with its trials. It sets torch's seed and thread count.

    The arguments that are not listed here are the options of `maproom train` with the same names.

    Args:
        tasks: Names as `maproom train` takes them, or a function that returns a Gymnasium
            environment.
        output_path: The ONNX file to write, if any. The result holds the same bytes.
        settings: Overrides of the algorithm's settings, as `--set` gives them.
        reward_function: Replaces the task's reward in training, but not in evaluations or trials.
        run_directory: Holds the checkpoint and the TensorBoard files. The same call resumes from
            it. Without it, nothing is saved before the end.

    Raises:
        maproom.common.errors.ServiceError: An argument is invalid; the message names it.
    """
    recipe = Recipe(
        algorithm=algorithm.lower(),
        network=network.lower(),
        seed=seed,
        minutes=minutes,
        steps=steps,
        opponents=tuple(_to_list(opponents)),
        changes=dict(settings or {}),
        demonstrations=tuple(map(str, _to_list(demonstrations))),
        reward=_name_function(reward_function) if reward_function else "",
        device=device,
        env_threads=env_threads or count_machine_cores(),
        evaluations=evaluations,
        evaluation_games=evaluation_games,
        keep=keep,
        trial_games=trial_games,
        trial_steps=trial_steps,
    )
    directory = Path(run_directory) if run_directory else None
    if output_path:
        _require_output_path(Path(output_path))
    if not _to_list(tasks):
        raise InvalidArgumentError("tasks is empty; name a task to train on")
    with allow_user_code(), ExitStack() as exit_stack:
        training_tasks = load_tasks(_to_list(tasks), exit_stack)
        recipe, model = resolve_starting_point(str(begin_with or ""), recipe, training_tasks[0])
        result = pipeline.train_model(
            TrainingRun(training_tasks, recipe, reward_function=reward_function),
            run_directory=directory,
            initial_model=model,
            evaluation_tasks=load_tasks(_to_list(evaluate_on), exit_stack),
            callbacks=callbacks,
        )
    if output_path:
        write_atomically(Path(output_path), result.model)
    return result


def _require_output_path(path: Path) -> None:
    """Fail before training, so that its result is not lost."""
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InvalidArgumentError(f"output_path={path} is not a file in a writable directory")


def _to_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | Path) or callable(value) else list(value)


def _name_function(function: RewardFunction) -> str:
    """A checkpoint resumes only under a reward function of the same name."""
    if not callable(function):
        raise InvalidArgumentError(f"reward_function={function!r} is not callable")
    return getattr(function, "__name__", type(function).__name__)
