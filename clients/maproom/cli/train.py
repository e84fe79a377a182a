"""`maproom train` and `maproom algorithms`."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maproom.cli.options import (
    Algorithm,
    AsJson,
    Device,
    Minutes,
    Network,
    SettingEntries,
    Steps,
    TrainingSeed,
    parse_setting_entries,
)
from maproom.cli.output import (
    format_table,
    print_notes,
    print_result,
    print_status,
)
from maproom.cli.training_output import (
    ProgressPrinter,
    redirect_stdout_to_stderr,
    require_model_path,
)

if TYPE_CHECKING:
    from maproom.trainer.run.callbacks import TrainingResult
    from maproom.trainer.run.initial_model import InitialModel
    from maproom.trainer.run.training_run import TrainingRun
    from maproom.trainer.tasks.base import Task

_PROGRESS_INTERVAL_S = 5.0
_MAX_STEM_LENGTH = 50  # leaves room for a suffix within the limit of 255 bytes


def train_model(
    tasks: Annotated[
        list[str],
        typer.Argument(
            metavar="TASK...",
            help="What to train on: scenarios of one game, generated:GAME, gymnasium:ID, "
            "pettingzoo:MODULE, openspiel:NAME or external:NAME.",
        ),
    ],
    output_path: Annotated[
        Path, typer.Option("--out", dir_okay=False, help="The ONNX file to write.")
    ],
    algorithm: Algorithm = "ppo",
    network: Network = "",
    minutes: Minutes = None,
    steps: Steps = None,
    seed: TrainingSeed = 0,
    opponents: Annotated[
        list[str] | None,
        typer.Option(
            "--opponent",
            help="A player to train against, such as `rush` or python:MODULE:FUNCTION, "
            "or `self` for self-play. Repeatable.",
        ),
    ] = None,
    clone_share: Annotated[
        float | None,
        typer.Option(help="The fraction of the budget spent on behaviour cloning of the expert."),
    ] = None,
    demonstrations: Annotated[
        list[Path] | None,
        typer.Option(help="A record (.jsonl) to clone instead of the expert. Repeatable."),
    ] = None,
    other_maps: Annotated[
        bool,
        typer.Option(
            "--other-maps",
            help="If a scenario's map is generated, also train on other generated maps.",
        ),
    ] = False,
    setting_entries: SettingEntries = None,
    run_directory: Annotated[
        Path | None,
        typer.Option(
            "--folder",
            file_okay=False,
            help="Keep the checkpoint and TensorBoard files in this directory.",
        ),
    ] = None,
    starting_point: Annotated[
        str,
        typer.Option(
            "--begin-with",
            metavar="SOURCE",
            help="Initialise the network from `model` (the shipped one), a stored model, an ONNX "
            "file that Maproom trained, or the --folder of an earlier run.",
        ),
    ] = "",
    reward: Annotated[
        str,
        typer.Option(
            metavar="python:MODULE:FUNCTION", help="A function that replaces the training reward."
        ),
    ] = "",
    device: Device = "auto",
    env_threads: Annotated[
        int | None,
        typer.Option(
            min=1, help="The threads that step a scenario's games. Defaults to the machine's cores."
        ),
    ] = None,
    cluster: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS", help="Train on the Ray cluster whose head node has this address."
        ),
    ] = "",
    samplers: Annotated[
        int,
        typer.Option(
            min=0,
            max=10_000,
            help="The number of sampler actors on a cluster. 0 fills the remaining cores.",
        ),
    ] = 0,
    predictors: Annotated[
        int,
        typer.Option(min=1, max=1_000, help="The number of batched-inference actors on a cluster."),
    ] = 1,
    learners: Annotated[
        int, typer.Option(min=1, max=256, help="The number of learner actors on a cluster.")
    ] = 1,
    trial_games: Annotated[
        int,
        typer.Option(min=1, help="The number of held-out games that evaluate the trained model."),
    ] = 300,
    trial_steps: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Truncate a held-out Gymnasium or PettingZoo episode after this many steps. "
            "Defaults to the environment's declared time limit, or else 2,000.",
        ),
    ] = None,
    evaluations: Annotated[
        int, typer.Option(min=0, help="The number of periodic evaluations during training.")
    ] = 10,
    evaluation_games: Annotated[
        int | None,
        typer.Option(min=1, help="The games of each one. Defaults to a third of --trial-games."),
    ] = None,
    evaluation_task_names: Annotated[
        list[str] | None,
        typer.Option(
            "--evaluate-on",
            metavar="TASK",
            help="A scenario for those evaluations, instead of the ones to train on. Repeatable.",
        ),
    ] = None,
    keep: Annotated[
        str,
        typer.Option(
            metavar="best|last",
            help="The checkpoint to export. Defaults to the best, or in self-play to the last.",
        ),
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Train a model and write it as one ONNX file. Only external:NAME needs `maproom up`.

    After Ctrl-C or a crash, the same command resumes from the checkpoint.
    """
    from maproom.common.cpu import count_machine_cores
    from maproom.trainer.run.recipe import Recipe, require_train_extra

    overrides: dict[str, Any] = parse_setting_entries(setting_entries)
    if clone_share is not None:
        overrides["clone_share"] = clone_share
    with redirect_stdout_to_stderr(), ExitStack() as exit_stack:
        recipe = Recipe(
            algorithm=algorithm.lower(),
            network=network.lower(),
            seed=seed,
            minutes=minutes,
            steps=steps,
            opponents=tuple(opponents or ()),
            trial_games=trial_games,
            changes=overrides,
            demonstrations=tuple(map(str, demonstrations or ())),
            reward=reward,
            device=device.lower(),
            env_threads=env_threads or count_machine_cores(),
            evaluations=evaluations,
            evaluation_games=evaluation_games,
            keep=keep.lower(),
            trial_steps=trial_steps,
        )
        require_train_extra()
        input_files = [*tasks, *recipe.demonstrations, starting_point]
        require_model_path(output_path, run_directory, input_files)

        from maproom.trainer.tasks.loading import load_tasks

        open_tasks = load_tasks(tasks, exit_stack)  # a repeated task is played more often
        evaluation_tasks = load_tasks(evaluation_task_names or [], exit_stack)

        from maproom.trainer.run.starting_point import resolve_starting_point
        from maproom.trainer.run.training_run import TrainingRun
        from maproom.trainer.tasks.scenario_task import RandomMapTask

        recipe, initial_model = resolve_starting_point(starting_point, recipe, open_tasks[0])
        if other_maps:
            open_tasks += map(RandomMapTask, dict.fromkeys(tasks))
        if cluster:
            from maproom.trainer.cluster.connection import ActorCounts, open_cluster_run

            actor_counts = ActorCounts(samplers, predictors, learners)
            run: TrainingRun = exit_stack.enter_context(
                open_cluster_run(cluster, actor_counts, open_tasks, recipe, print_status)
            )
        else:
            run = TrainingRun(open_tasks, recipe)
        result = _train_to_file(run, output_path, run_directory, initial_model, evaluation_tasks)
    _print_training_result(result, output_path, as_json)


def _train_to_file(
    run: "TrainingRun",
    output_path: Path,
    run_directory: Path | None,
    initial_model: "InitialModel | None",
    evaluation_tasks: "list[Task]",
) -> "TrainingResult":
    """Train and write the model, resuming from a checkpoint if there is one.

    Without `run_directory`, the checkpoint is kept beside `output_path` until the model is written.
    """
    from maproom.common.atomic_write import write_atomically
    from maproom.trainer.run import pipeline

    printer = ProgressPrinter(bool(run.spec.game), _PROGRESS_INTERVAL_S)
    default_name = f"{output_path.stem[:_MAX_STEM_LENGTH]}-{run.compute_fingerprint()}.checkpoint"
    directory = run_directory or output_path.resolve().with_name(default_name)
    checkpoint_file = directory / pipeline.CHECKPOINT_FILE
    print_status(run.describe_configuration())
    if checkpoint_file.exists():
        print_status(f"Resuming from {checkpoint_file}.")
    try:
        result = pipeline.train_model(
            run,
            printer.print_progress,
            directory,
            use_tensorboard=run_directory is not None,
            initial_model=initial_model,
            evaluation_tasks=evaluation_tasks,
        )
        write_atomically(output_path, result.model)
    except BaseException:
        if checkpoint_file.exists():
            print_status(
                f"The checkpoint is kept in {directory}. The same command resumes from it."
            )
        raise
    if run_directory is None:
        shutil.rmtree(directory, ignore_errors=True)
    return result


def list_algorithms(
    name: Annotated[str, typer.Argument(help="The algorithm whose settings to show.")] = "",
    as_json: AsJson = False,
) -> None:
    """List the algorithms and networks, or one algorithm's default settings."""
    from maproom.trainer.algorithms import list_algorithm_names, list_networks
    from maproom.trainer.run.recipe import Recipe

    if not name:
        names = {"algorithms": list_algorithm_names(), "networks": list(list_networks())}
        lines = [f"{category}: {', '.join(entries)}" for category, entries in names.items()]
        return print_result(as_json, names, "\n".join(lines))
    with redirect_stdout_to_stderr():
        recipe = Recipe(name.lower())
    defaults = {
        "small_game": recipe.resolve_settings(True).model_dump(),
        "large_game": recipe.resolve_settings(True, True).model_dump(),
        "other": recipe.resolve_settings(False).model_dump(),
    }
    header = ("setting", *(task_kind.replace("_", " ") for task_kind in defaults))
    rows = [(key, *(settings[key] for settings in defaults.values())) for key in defaults["other"]]
    return print_result(as_json, defaults, format_table(header, rows))


def _print_training_result(result: "TrainingResult", output_path: Path, as_json: bool) -> None:
    progress = result.progress
    header = [name.replace("_", " ") for name in result.trials[0]]
    rows = [[_format_cell(value) for value in trial.values()] for trial in result.trials]
    document = {
        "steps": progress.steps,
        "games": progress.games,
        "seconds": progress.seconds,
        "model_steps": result.model_steps,
        "metrics": dict(progress.metrics),
        "trials": result.trials,
    }
    text = f"{format_table(header, rows)}\nWrote {output_path} after {progress.steps:,} steps."
    if result.model_steps < progress.steps:
        text += f" It holds the best checkpoint, from {result.model_steps:,} steps."
    print_notes(
        f"{trial['truncated_games']} of the trial's {trial['games']} episodes had not ended after "
        f"{trial['trial_steps']:,} steps, and were cut short. Their returns count those steps "
        "only; --trial-steps sets the limit."
        for trial in result.trials
        if "truncated_games" in trial
    )
    print_result(as_json, document, text)


def _format_cell(value: Any) -> str:
    if isinstance(value, tuple):
        return f"{100 * value[0]:+.1f} to {100 * value[1]:+.1f} points"
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else str(value)
