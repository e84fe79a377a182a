"""Loads an ONNX model, and runs it as a policy."""

import math
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import onnxruntime

from maproom.common.errors import InvalidArgumentError, UnavailableError
from maproom.games.capabilities import get_extra_feature_names
from maproom.games.features import EXTRA_INPUTS, Observation
from maproom.games.game import Game, Player
from maproom.games.registry import get_game_class
from maproom.games.scenario import format_suggestion
from maproom.games.view import View
from maproom.inference.manifest import Manifest
from maproom.inference.ranges import Ranges
from maproom.kernels.jit import Array, Table
from maproom.policy.fixed_shapes import FixedShapeAdapter
from maproom.policy.inputs import EncodedView
from maproom.policy.onnx_player import OnnxPlayer
from maproom.policy.signature import list_inputs, validate_inputs

MAX_MODEL_BYTES = 256 * 2**20
MEMORY_INPUT = "memory"
NEXT_MEMORY_OUTPUT = "next_memory"
MAX_MEMORY_SIZE = 16_384  # elements for each game
SINGLE_FILE_HINT = "export one file, with `external_data=False` in torch.onnx.export"


class PolicyOutput(NamedTuple):
    actions: Array  # (games, units)
    orders: Table
    memory: Array | None  # a recurrent model's state for the next turn
    tensors: Observation  # what the model was given


def open_session(*chunks: bytes) -> Any:
    """Return an onnxruntime session for the model whose bytes are `chunks`.

    It is loaded from a file, because onnxruntime blocks every thread while it loads from bytes.
    The file is alone in its directory, because a model can read sibling files as external weights.

    Raises:
        InvalidArgumentError: if onnxruntime rejects the model.
        UnavailableError: if the temporary file cannot be written.
    """
    options = onnxruntime.SessionOptions()
    # More threads would spin while idle, and these models are too small to gain from them.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        with tempfile.TemporaryDirectory(prefix="maproom-model-") as directory:
            with (path := Path(directory, "model.onnx")).open("wb") as file:
                file.writelines(chunks)
            return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except OSError as error:
        raise UnavailableError(f"a model cannot be loaded: {error.strerror}") from None
    except Exception as error:  # onnxruntime's errors share no narrower base
        cause = str(error).replace(f" from {path}", "").strip()
        if "external data" in cause.lower():
            cause = f"its weights are external data; {SINGLE_FILE_HINT}"
        raise InvalidArgumentError(f"not a usable ONNX model: {cause}") from None


def read_model(path: Path) -> bytes:
    """Read a model file. Raise InvalidArgumentError if it is unreadable or too large."""
    try:
        with path.open("rb") as file:
            model = file.read(MAX_MODEL_BYTES + 1)
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {path}: {error.strerror}") from None
    require_model_size(len(model))
    return model


def require_model_size(size_bytes: int) -> None:
    if size_bytes > MAX_MODEL_BYTES:
        raise InvalidArgumentError(f"the model is over the limit of {MAX_MODEL_BYTES // 2**20} MB")


class OnnxPolicy:
    """A greedy policy from the bytes of an ONNX model that has a Maproom manifest."""

    def __init__(self, *chunks: bytes) -> None:
        self.size_bytes = sum(map(len, chunks))
        self.session = open_session(*chunks)
        self.manifest = Manifest.from_metadata(self.session.get_modelmeta().custom_metadata_map)
        self.input_names = [node.name for node in list_inputs(self.session)]
        self._required_names = [node.name for node in self.session.get_inputs()]
        self.output_names = [node.name for node in self.session.get_outputs()]
        self._memory_shape = self._read_memory_shape()
        self._extra_columns = {
            name: self._find_extra_columns(name)
            for name in self.input_names
            if name in EXTRA_INPUTS
        }
        extra_names = {name: self.manifest.extra_features[name] for name in self._extra_columns}
        self.schema = get_game_class(self.manifest.game).schema
        self.ranges = Ranges(self.schema, self.manifest.ranges, extra_names)
        validate_inputs(self.session, self.schema, extra_names)
        self.fixed_shapes = FixedShapeAdapter(self.schema, self.session)

    def require_game(self, game: Game[Any]) -> None:
        if self.manifest.game != game.name:
            raise InvalidArgumentError(
                f"the model plays {self.manifest.game}, and this scenario is {game.name}"
            )

    def run(self, tensors: Observation, output_names: list[str]) -> list[Any]:
        """Return the named outputs. Tensors that the model does not take are ignored.

        Where the model fixes an axis, the tensors are padded, and the games are run in chunks.
        """
        for name in self._required_names:
            if name not in tensors:
                raise InvalidArgumentError(
                    f"the model needs the input {name!r}, "
                    f"and is given {', '.join(tensors) or 'none'}"
                )
        inputs = {name: tensors[name] for name in self.input_names if name in tensors}
        if not self.fixed_shapes.sizes:
            return self._run_session(output_names, inputs)
        sizes = self.fixed_shapes.measure_inputs(tensors)
        run_model = partial(self._run_session, output_names)
        return self.fixed_shapes.run_in_chunks(run_model, inputs, sizes, output_names)

    def predict(
        self, game: Game[Any], view: View, observation: Observation, memory: Array | None = None
    ) -> PolicyOutput:
        """Select each unit's legal action with the highest score. `memory=None` starts a game.

        Raises:
            InvalidArgumentError: if the scenario exceeds the model's fixed sizes, the model fails,
                or an output has a wrong shape, type or value.
        """
        self.fixed_shapes.require_capacity(game, int(view.header["side"][0]))
        encoded = self.build_inputs(game, view, observation, memory)
        actions, next_memory = self.select_actions(encoded.tensors)
        return PolicyOutput(actions, encoded.decode_actions(actions), next_memory, encoded.tensors)

    def build_inputs(
        self, game: Game[Any], view: View, observation: Observation, memory: Array | None
    ) -> EncodedView:
        """Return `observation` with the other inputs that the model takes."""
        encoded = EncodedView(game, view, observation, self.input_names)
        encoded.tensors |= self._select_extra_columns(encoded.tensors)
        if self._memory_shape:
            if memory is None:
                memory = self.create_initial_memory(len(view.header))
            encoded.tensors[MEMORY_INPUT] = memory
        return encoded

    def select_actions(self, tensors: Observation) -> tuple[Array, Array | None]:
        """Return the actions and the next memory, for the tensors from `build_inputs`."""
        output_names = [self.output_names[0]]
        if self._memory_shape:
            output_names.append(NEXT_MEMORY_OUTPUT)
        outputs = self.run(tensors, output_names)
        mask = tensors["action_mask"]
        _validate_scores(outputs[0], mask)
        actions = np.where(mask, outputs[0], -np.inf).argmax(axis=2)
        if not self._memory_shape:
            return actions, None
        _validate_next_memory(outputs[1], tensors[MEMORY_INPUT])
        return actions, outputs[1]

    def create_initial_memory(self, game_count: int) -> Array:
        return np.zeros((game_count, *self._memory_shape), np.float32)

    def parse_memory(self, data: bytes) -> Array | None:
        """Return one game's memory, or None if its size shows that `data` is another model's."""
        initial_memory = self.create_initial_memory(1)
        if not self._memory_shape or len(data) != initial_memory.nbytes:
            return None
        return np.frombuffer(data, np.float32).reshape(initial_memory.shape)

    def create_player(self, game: Game[Any]) -> Player:
        """Return a player for one side of one batch at a time: it holds the recurrent state."""
        return OnnxPlayer(game, self)

    def _run_session(self, output_names: list[str], inputs: Observation) -> list[Any]:
        try:
            outputs: list[Any] = self.session.run(output_names, inputs)
        except Exception as error:
            raise InvalidArgumentError(
                f"the model cannot run on these inputs: {' '.join(str(error).split())}"
            ) from None
        return outputs

    def _find_extra_columns(self, input_name: str) -> list[int]:
        """Return the game's column of each feature that the manifest lists for `input_name`.

        Features are matched by name, so a model keeps serving when a release adds more.
        """
        game_name = self.manifest.game
        available = get_extra_feature_names(get_game_class(game_name)).get(input_name)
        if not available:
            raise InvalidArgumentError(
                f"the model takes the input {input_name}, which the game {game_name} does not give"
            )
        requested = self.manifest.extra_features.get(input_name)
        if not requested:
            raise InvalidArgumentError(
                f"the model takes the input {input_name}; "
                f"list its features in the manifest, under extra_features.{input_name}"
            )
        for name in requested:
            if name not in available:
                raise InvalidArgumentError(
                    f"the manifest's extra_features.{input_name} has the unknown feature "
                    f"{name[:80]!r}; {format_suggestion(name[:80], available)}"
                )
        return [available.index(name) for name in requested]

    def _select_extra_columns(self, inputs: Observation) -> Observation:
        return {
            name: inputs[name].take(columns, axis=-1)
            for name, columns in self._extra_columns.items()
        }

    def _read_memory_shape(self) -> tuple[int, ...]:
        """Return the shape of one game's memory, or () for a feedforward model."""
        if MEMORY_INPUT not in self.input_names:
            return ()
        node = list_inputs(self.session)[self.input_names.index(MEMORY_INPUT)]
        shape = tuple(node.shape[1:])
        if not (shape and all(isinstance(size, int) and size > 0 for size in shape)):
            raise InvalidArgumentError(
                f"the input {MEMORY_INPUT} needs fixed sizes after that of the games"
            )
        if math.prod(shape) > MAX_MEMORY_SIZE:
            raise InvalidArgumentError(
                f"the model's memory is over the limit of {MAX_MEMORY_SIZE:,} numbers"
            )
        return shape


class PicklablePolicy(OnnxPolicy):
    """Keeps the model's bytes, so that a pickle does not depend on a file that may change."""

    def __init__(self, model: bytes) -> None:
        super().__init__(model)
        self._model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model,)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it is immutable


def load_model_player(game: Game[Any], path: Path) -> Player:
    """Return a picklable player for a model file. Raise InvalidArgumentError if it cannot play."""
    policy = PicklablePolicy(read_model(path))
    policy.require_game(game)
    return policy.create_player(game)


class PolicyInput(NamedTuple):
    """One turn of one game, in a form that any policy accepts."""

    game: Game[Any]
    view: View
    observation: Observation
    memory: bytes = b""

    def predict_with(self, policy: OnnxPolicy) -> PolicyOutput:
        return policy.predict(
            self.game, self.view, self.observation, policy.parse_memory(self.memory)
        )


def _validate_scores(scores: Any, mask: Array) -> None:
    if not isinstance(scores, np.ndarray) or scores.dtype.kind not in "fiub":
        raise InvalidArgumentError("the model's first output is not a tensor of numbers")
    if scores.shape != mask.shape:
        raise InvalidArgumentError(
            f"the model's scores have shape {scores.shape}, not {mask.shape}"
        )
    if not np.isfinite(scores[mask]).all():
        raise InvalidArgumentError("the model gave a legal action a score that is not finite")


def _validate_next_memory(next_memory: Any, memory: Array) -> None:
    if np.shape(next_memory) != memory.shape or getattr(next_memory, "dtype", None) != np.float32:
        raise InvalidArgumentError(
            f"the model's {NEXT_MEMORY_OUTPUT} is not shaped and typed like its {MEMORY_INPUT}"
        )
