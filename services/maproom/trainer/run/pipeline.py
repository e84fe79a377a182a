"""A whole training run: train with checkpoints and logs, evaluate, and export."""

import copy
import json
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from maproom.inference.manifest import Manifest
from maproom.trainer.networks.network import Actor
from maproom.trainer.run import trials
from maproom.trainer.run.callbacks import Callback, TrainingResult
from maproom.trainer.run.evaluation import PeriodicEvaluator
from maproom.trainer.run.initial_model import InitialModel
from maproom.trainer.run.interrupts import defer_interrupt
from maproom.trainer.run.onnx_export import export_onnx
from maproom.trainer.run.tensorboard_log import open_tensorboard
from maproom.trainer.run.training_run import TrainingRun
from maproom.trainer.tasks.base import Task
from maproom.v1.trainer_pb2 import Progress

CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_INTERVAL_S = 5.0
_REPORT_INTERVAL_S = 0.5
_EXPORT_CHECK_GAME_COUNT = 3

ProgressCallback = Callable[[Progress], None]


def train_model(
    run: TrainingRun,
    on_progress: ProgressCallback = lambda progress: None,
    run_directory: Path | None = None,
    use_tensorboard: bool = True,
    *,
    initial_model: InitialModel | None = None,
    evaluation_tasks: Sequence[Task] = (),
    callbacks: Sequence[Callback] = (),
) -> TrainingResult:
    """Train until the budget is spent or a callback returns False, and then evaluate and export.

    With a `run_directory`, an interrupted run resumes, and Ctrl-C saves a checkpoint first.
    """
    evaluator = PeriodicEvaluator(run, evaluation_tasks)
    if not (run_directory and (run_directory / CHECKPOINT_FILE).exists()):
        if run.recipe.begins_with:
            run.load_pretrained_actor(Path(run.recipe.begins_with, CHECKPOINT_FILE))
        if initial_model:
            initial_model.initialize_run(run)
        if run.recipe.begins_with or initial_model:
            evaluator.evaluate_actor()  # so that training has to improve on it
    for callback in callbacks:
        callback.on_start(run.actor, run.settings.model_dump())

    updates = iterate_updates(run, on_progress, run_directory, use_tensorboard)
    with defer_interrupt() as interrupted, closing(updates):
        for progress in updates:
            hooks = [callback.on_update for callback in callbacks]
            if not interrupted.is_set() and evaluator.evaluate_if_due():
                hooks += [callback.on_evaluation for callback in callbacks]
            answers = [hook(copy.copy(progress)) for hook in hooks]
            if interrupted.is_set() or any(not answer for answer in answers if answer is not None):
                if run_directory:
                    run.save_checkpoint(run_directory / CHECKPOINT_FILE)
                break

    game_count = evaluator.selection_game_count + trials.count_trial_games(run)
    on_games = _track_trial_progress(run.progress, game_count, on_progress)
    result = evaluate_and_export(run, selection=evaluator.select_actor(on_games), on_games=on_games)
    for callback in callbacks:
        callback.on_end(result)
    return result


def iterate_updates(
    run: TrainingRun,
    on_progress: ProgressCallback,
    run_directory: Path | None,
    use_tensorboard: bool = True,
) -> Generator[Progress, None, None]:
    """Resume from the checkpoint in `run_directory`, if any, and yield after each update.

    At intervals, and after the last update, it saves a checkpoint and reports progress.
    """
    checkpoint_file = run_directory / CHECKPOINT_FILE if run_directory else None
    if checkpoint_file and checkpoint_file.exists():
        run.load_checkpoint(checkpoint_file)
    last_report_time = 0.0
    last_save_time = time.monotonic()
    with open_tensorboard(run_directory if use_tensorboard else None, run) as log_progress:
        for progress in run.iterate_updates():
            try:
                yield progress
            except GeneratorExit:  # the caller has stopped early
                log_progress(progress)
                raise
            now = time.monotonic()
            is_last = progress.done >= 1
            if checkpoint_file and (is_last or now - last_save_time >= CHECKPOINT_INTERVAL_S):
                run.save_checkpoint(checkpoint_file)
                last_save_time = now
            was_evaluated = progress.evaluation.steps == progress.steps
            if is_last or was_evaluated or now - last_report_time >= _REPORT_INTERVAL_S:
                log_progress(progress)
                on_progress(progress)
                last_report_time = now


def evaluate_and_export(
    run: TrainingRun,
    extra_metadata: Mapping[str, Any] | None = None,
    selection: tuple[Actor, int] | None = None,
    on_games: Callable[[float], None] = lambda game_count: None,
) -> TrainingResult:
    """Run the trials and export an actor. `extra_metadata` joins the manifest's `training`.

    `selection` is the actor and its steps of training, by default the run's current ones.
    """
    actor, model_steps = selection or (run.actor, run.progress.steps)
    metadata = _build_training_metadata(run) | {"model_steps": model_steps}
    metadata |= extra_metadata or {}
    if run.spec.game:
        trials_by_hash = {
            task.game.scenario.hash: trials.run_scenario_trial(task, run, actor, on_games)
            for task in trials.list_trial_scenarios(run)
        }
        results = [trial.model_dump() for trial in trials_by_hash.values()]
        manifest_json = _build_manifest_json(run, training=metadata, trials=trials_by_hash)
    else:
        results = [trials.run_library_trial(run, actor, on_games)]
        manifest_json = json.dumps({"training": metadata, "trials": results})
    model = _export_actor(run, actor, manifest_json)
    return TrainingResult(model, run.progress, results, model_steps)


def export_snapshot(run: TrainingRun, template: bytes | None) -> bytes:
    """Export a game's model without trials. See `export_onnx` for `template`."""
    manifest_json = _build_manifest_json(run, training=_build_training_metadata(run))
    return _export_actor(run, run.actor, manifest_json, template)


def _export_actor(
    run: TrainingRun, actor: Actor, manifest_json: str, template: bytes | None = None
) -> bytes:
    rng = np.random.default_rng(run.recipe.seed)
    task = run.tasks[0]
    envs = task.create_envs(rng, _EXPORT_CHECK_GAME_COUNT, "", run.settings, actor.inputs)
    has_input_defaults = run.settings.input_dropout > 0
    return export_onnx(actor, run.spec, envs[0], manifest_json, template, has_input_defaults)


def _build_manifest_json(run: TrainingRun, **fields: Any) -> str:
    assert run.spec.game and run.ranges
    return Manifest.of(run.spec.game, ranges=run.ranges.by_name(), **fields).model_dump_json()


def _build_training_metadata(run: TrainingRun) -> dict[str, Any]:
    """Describe the run without any file path, since the model may be shared."""
    recipe = run.recipe
    metadata = asdict(recipe) | run.settings.model_dump()
    metadata |= {
        "network": run.network,
        "device": str(run.device),
        "scenarios": [task.name for task in run.tasks],
        "steps_played": run.progress.steps,
        "begins_with": bool(recipe.begins_with),
        "demonstrations": len(recipe.demonstrations),
        "opponents": [Path(opponent).name for opponent in recipe.opponents],
    }
    del metadata["changes"], metadata["part"]
    return metadata


def _track_trial_progress(
    progress: Progress, total_game_count: int, on_progress: ProgressCallback
) -> Callable[[float], None]:
    """Begin the phase `measuring`, and return a function that counts the games played in it."""
    played_count = 0.0
    last_report_time = time.monotonic()

    def count_games(game_count: float) -> None:
        nonlocal played_count, last_report_time
        played_count += game_count
        progress.trial_done = min(played_count / total_game_count, 1)
        if time.monotonic() - last_report_time >= _REPORT_INTERVAL_S:
            on_progress(progress)
            last_report_time = time.monotonic()

    progress.phase = "measuring"
    on_progress(progress)
    return count_games
