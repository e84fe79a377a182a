"""Resolves `--begin-with`: an earlier run, an ONNX file, the shipped model or a stored one."""

from dataclasses import replace
from pathlib import Path

from maproom.client import MaproomError, connect
from maproom.common.errors import InvalidArgumentError, NotFoundError
from maproom.pretrained import shipped_model
from maproom.runtime.clients.model_client import find_model
from maproom.trainer.run.initial_model import InitialModel
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.tasks.base import Task

_SHIPPED_MODEL = "model"  # as for a player


def resolve_starting_point(
    name: str, recipe: Recipe, task: Task
) -> tuple[Recipe, InitialModel | None]:
    """Return the recipe of a run that begins with `name`, and the model to pass to it, if any."""
    if not name:
        return recipe, None
    path = Path(name)
    if path.is_dir() and (name.lower() != _SHIPPED_MODEL or any(path.glob("checkpoint.pt"))):
        return replace(recipe, begins_with=str(path)), None
    if path.is_file():
        model = InitialModel.from_file(path)
    elif name.lower() == _SHIPPED_MODEL:
        if not task.spec.game:
            raise InvalidArgumentError(f"no model is shipped for {task.name}; name an ONNX file")
        model = InitialModel.from_file(shipped_model(task.spec.game.name))
    elif path.suffix == ".onnx" or len(path.parts) > 1:
        raise NotFoundError(f"there is no file or directory {name} to begin with")
    else:
        model = _download_model(name)
    return model.adapt_recipe(recipe), model


def _download_model(name: str) -> InitialModel:
    try:
        with connect() as client:
            return InitialModel(client.download_model(find_model(client.models(), name)), name)
    except (MaproomError, NotFoundError) as error:
        raise NotFoundError(
            f"{name[:80]!r} is no file or directory to begin with, nor a stored model: {error}"
        ) from None
