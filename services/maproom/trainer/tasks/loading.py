"""Creates a task from its name on the command line."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from maproom.client import connect
from maproom.games.loading import load_game
from maproom.trainer.tasks.base import Task
from maproom.trainer.tasks.external_task import ExternalTask
from maproom.trainer.tasks.generated_task import GeneratedTask
from maproom.trainer.tasks.scenario_task import ScenarioTask

TaskSource = str | Path | Callable[[], Any]


def load_tasks(sources: Sequence[TaskSource], exit_stack: ExitStack) -> list[Task]:
    """Return a task for each of `sources`. A repeated one is loaded once, and listed repeatedly."""
    tasks = {source: load_task(source, exit_stack) for source in dict.fromkeys(sources)}
    return [tasks[source] for source in sources]


def load_task(source: TaskSource, exit_stack: ExitStack) -> Task:
    """Return the task that `source` identifies.

    Args:
        source: A scenario, `generated:GAME`, `gymnasium:ID`, `pettingzoo:MODULE`,
            `openspiel:NAME`, `external:NAME`, or a function that returns a Gymnasium environment.
        exit_stack: Closes the connection of an external task.
    """
    name = "gymnasium:" if callable(source) else os.fspath(source)
    prefix, _, identifier = name.partition(":")
    # These modules import Gymnasium, which a scenario does not need.
    match prefix.lower():
        case "gymnasium":
            from maproom.trainer.tasks.library_tasks import GymnasiumTask

            return GymnasiumTask(source if callable(source) else identifier)
        case "pettingzoo":
            from maproom.trainer.tasks.library_tasks import PettingZooTask

            return PettingZooTask(identifier)
        case "openspiel":
            from maproom.trainer.tasks.openspiel_task import OpenSpielTask

            return OpenSpielTask(identifier)
        case "generated":
            return GeneratedTask(identifier.lower())
        case "external":
            client = exit_stack.enter_context(connect())
            return ExternalTask(exit_stack.enter_context(client.drive(identifier)))
    return ScenarioTask(load_game(name))
