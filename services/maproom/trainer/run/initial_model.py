"""Fine-tuning: reads the settings and weights of an ONNX file that this trainer exported."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from maproom.common.errors import InvalidArgumentError
from maproom.games.scenario import normalize_key
from maproom.inference.manifest import METADATA_KEY, Manifest
from maproom.inference.ranges import Ranges
from maproom.policy.onnx_policy import open_session, read_model
from maproom.trainer.algorithms import get_algorithm
from maproom.trainer.networks.network import Actor
from maproom.trainer.run.actor_player import copy_to_cpu
from maproom.trainer.run.onnx_export import check_against_torch
from maproom.trainer.run.recipe import Recipe
from maproom.trainer.run.training_run import TrainingRun

# The settings that decide what the weights mean: for every algorithm, and for particular ones.
_NETWORK_SETTINGS = (
    *("width", "rounds", "coordinates"),
    *("sees_expert", "residual", "extra_features", "input_dropout"),
)
_ALGORITHM_SETTINGS = ("dueling", "noisy", "atoms", "least_value", "most_value", "bins", "last_mu")
_CHECK_GAME_COUNT = 3


class InitialModel:
    """The ONNX file `content`, which errors call `name`. Nothing in it is unpickled.

    Raises:
        InvalidArgumentError: It is not a model that `maproom train` wrote.
    """

    def __init__(self, content: bytes, name: str) -> None:
        self._content = content
        self._name = name
        self._metadata = open_session(content).get_modelmeta().custom_metadata_map
        try:
            self._training: dict[str, Any] = json.loads(self._metadata[METADATA_KEY])["training"]
            self._algorithm = str(self._training["algorithm"])
        except (KeyError, TypeError, ValueError):
            raise InvalidArgumentError(
                f"{name} has no training settings in its manifest; only a model that "
                "`maproom train` wrote can be fine-tuned"
            ) from None

    @classmethod
    def from_file(cls, path: Path) -> "InitialModel":
        return cls(read_model(path), path.name)

    def adapt_recipe(self, recipe: Recipe) -> Recipe:
        """Return `recipe` with the model's network, and the algorithm's settings for fine-tuning.

        The recipe's own `changes` take precedence.
        """
        # Release 0.2.0 stored neither setting, and always coordinated units.
        stored = {"coordinates": "rounds" not in self._training} | self._training
        is_same_algorithm = recipe.algorithm == self._algorithm
        names = _NETWORK_SETTINGS + (_ALGORITHM_SETTINGS if is_same_algorithm else ())
        changes = {name: stored[name] for name in names if name in stored}
        if "last_mu" in changes:  # the prior's weight continues from its final value
            changes["first_mu"] = changes["last_mu"]
        changes |= {"first_caution": 1} | dict(
            get_algorithm(recipe.algorithm).fine_tuning_overrides
        )
        if not recipe.demonstrations:
            changes["clone_share"] = 0
        changes |= {normalize_key(name): value for name, value in recipe.changes.items()}
        return replace(
            recipe,
            network=recipe.network or str(stored.get("network", "mlp")),
            changes=changes,
            initial_model=hashlib.sha256(self._content).hexdigest(),
        )

    def initialize_run(self, run: TrainingRun) -> None:
        """Load the weights and the input ranges into `run`, whose recipe is from `adapt_recipe`.

        Raises:
            InvalidArgumentError: The actor would not give the outputs that the file gives.
        """
        game = run.spec.game
        model_game = json.loads(self._metadata[METADATA_KEY]).get("game")
        if model_game != (game and game.name):
            raise InvalidArgumentError(
                f"{self._name} plays {model_game or 'no Maproom game'}, "
                f"and the task is {run.tasks[0].family}"
            )
        if game:
            bounds = Manifest.from_metadata(self._metadata).ranges
            run.ranges = Ranges(game.schema, bounds, run.spec.select_extra_features(run.settings))
        self._load_weights(run)
        rng = np.random.default_rng(run.recipe.seed)
        env = run.tasks[0].create_envs(rng, _CHECK_GAME_COUNT, "", run.settings, run.actor.inputs)[
            0
        ]
        try:
            check_against_torch(self._content, copy_to_cpu(run.actor), run.spec, env)
        except AssertionError:
            raise self._describe_mismatch(run, "their inputs or outputs differ") from None
        run.learner.sync_target_networks()

    @torch.no_grad()
    def _load_weights(self, run: TrainingRun) -> None:
        """A tensor that serving does not use is not in the file, and keeps its initial value."""
        weights = _read_weights(onnx.load_from_string(self._content).graph)
        for name, tensor in _list_tensors(run.actor):
            if name not in weights:
                continue
            if weights[name].shape != tensor.shape:
                shapes = f"{weights[name].shape} in the file, and {tuple(tensor.shape)} here"
                raise self._describe_mismatch(run, f"{name} has shape {shapes}")
            if not np.isfinite(weights[name]).all():
                raise InvalidArgumentError(f"{self._name} has NaN or infinity in {name}")
            tensor.copy_(torch.tensor(weights[name]))

    def _describe_mismatch(self, run: TrainingRun, cause: str) -> InvalidArgumentError:
        hint = "keep its task's spaces, its network and the settings that shape it"
        if run.recipe.algorithm != self._algorithm:
            hint = f"it was trained by the algorithm {self._algorithm[:80]}, so choose that one"
        return InvalidArgumentError(
            f"{self._name} does not fit this run's network: {cause}; {hint}"
        )


def _list_tensors(actor: Actor) -> list[tuple[str, torch.Tensor]]:
    return [(_shorten_name(name), tensor) for name, tensor in actor.state_dict().items()]


def _shorten_name(name: str) -> str:
    """Return a tensor's name as release 0.2.0 had it, which is unique too."""
    for prefix in ("actor.", "network.", "stem.", "head."):
        name = name.removeprefix(prefix)
    return name


def _read_weights(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    """Return the graph's constant tensors by their short names."""
    tensors = {
        tensor.name: onnx.numpy_helper.to_array(tensor)
        for tensor in graph.initializer
        if not onnx.external_data_helper.uses_external_data(tensor)
    }
    weights = {_shorten_name(name): array for name, array in tensors.items()}
    # Earlier releases exported a linear layer as `x @ unnamed + bias`, with a transposed weight.
    matrices = {
        node.output[0]: tensors[node.input[1]]
        for node in graph.node
        if node.op_type == "MatMul" and node.input[1] in tensors
    }
    for node in graph.node:
        if node.op_type == "Add" and node.input[0] in matrices and node.input[1].endswith(".bias"):
            layer_name = _shorten_name(node.input[1]).removesuffix(".bias")
            weights.setdefault(f"{layer_name}.weight", matrices[node.input[0]].T)
    return weights
