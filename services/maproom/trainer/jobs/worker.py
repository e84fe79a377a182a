"""A job's worker process. It reads its inputs from the job's directory, and writes the model.

Arguments: the directory, the number of league workers, and a file descriptor for updates.
"""

import os
import sys
import traceback
from pathlib import Path
from typing import TextIO

from google.protobuf import json_format
from pydantic import TypeAdapter

from maproom.common.atomic_write import write_atomically
from maproom.common.errors import ServiceError
from maproom.v1.league_pb2 import League, Standings
from maproom.v1.trainer_pb2 import Job, Progress

RECIPE_FILE = "recipe.json"
SCENARIO_FILE = "scenario.json"
MODEL_FILE = "model.onnx"
LEAGUE_FILE = "choices.json"
INITIAL_MODEL_FILE = "initial_model.onnx"


def _send_update(channel: TextIO, update: Job) -> None:
    print(json_format.MessageToJson(update, indent=None), file=channel, flush=True)


def run_job(directory: Path, worker_count: int, channel: TextIO) -> None:
    """Train the job in `directory`, and write each update to `channel` as a line of JSON."""

    def report_progress(progress: Progress, standings: Standings | None = None) -> None:
        _send_update(channel, Job(progress=progress, standings=standings))

    # The service imports this module for its file names, and must not load torch.
    from maproom.games.loading import create_game_from_document
    from maproom.trainer.league.plan import LeaguePlan
    from maproom.trainer.league.rounds import run_league
    from maproom.trainer.run.initial_model import InitialModel
    from maproom.trainer.run.pipeline import train_model
    from maproom.trainer.run.recipe import Recipe
    from maproom.trainer.run.training_run import TrainingRun
    from maproom.trainer.tasks.scenario_task import ScenarioTask

    game = create_game_from_document((directory / SCENARIO_FILE).read_bytes())
    recipe = TypeAdapter(Recipe).validate_json((directory / RECIPE_FILE).read_bytes())
    if (directory / LEAGUE_FILE).exists():
        league = json_format.Parse((directory / LEAGUE_FILE).read_bytes(), League())
        result, _ = run_league(
            LeaguePlan(game, recipe, league, directory), worker_count, report_progress
        )
    else:
        model = None
        if (directory / INITIAL_MODEL_FILE).exists():
            model = InitialModel.from_file(directory / INITIAL_MODEL_FILE)
            recipe = model.adapt_recipe(recipe)
        run = TrainingRun([ScenarioTask(game)], recipe)
        result = train_model(run, report_progress, directory, initial_model=model)
    write_atomically(directory / MODEL_FILE, result.model)


def describe_exception(error: BaseException) -> str:
    """Return text that is valid UTF-8, as a protobuf string must be."""
    text = str(error) if isinstance(error, ServiceError) else f"{type(error).__name__}: {error}"
    return text.encode(errors="backslashreplace").decode()


if __name__ == "__main__":
    os.nice(19)
    # Updates have a descriptor of their own, since a plugin may write anything to standard output.
    with os.fdopen(int(sys.argv[3]), "w") as update_channel:
        os.set_inheritable(update_channel.fileno(), False)
        try:
            run_job(Path(sys.argv[1]), int(sys.argv[2]), update_channel)
        except BaseException as error:  # a plugin may also call sys.exit
            _send_update(update_channel, Job(failure=describe_exception(error)))
            traceback.print_exc()
            sys.exit(1)
