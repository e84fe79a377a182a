"""Exports an actor as one ONNX file, and checks its outputs against torch."""

import logging
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from maproom.games.capabilities import get_extra_feature_names, get_plane_count
from maproom.games.features import CROP_HEXES, EXTRA_INPUTS, Observation
from maproom.inference.manifest import METADATA_KEY
from maproom.policy.axes import INPUT_AXES, SCORE_AXES
from maproom.policy.inputs import EXPERT_INPUT
from maproom.policy.onnx_policy import MEMORY_INPUT, NEXT_MEMORY_OUTPUT, open_session
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.networks.network import (
    Actor,
    as_tensors,
    create_initial_memory,
)
from maproom.trainer.run.actor_player import GreedyPolicy, copy_to_cpu
from maproom.trainer.run.input_defaults import add_input_defaults
from maproom.trainer.tasks.base import TaskSpec, VecEnv

_CHECKED_STEP_COUNT = 20
_TOLERANCE = 2e-3  # both relative and absolute
_MASKED_SCORE = -1e9  # of an action that the observation masks
_FLAT_INPUT = "observations"
_BATCH_AXES = ("games",)  # the dynamic axes of a tensor that INPUT_AXES does not list


class _ExportWrapper(nn.Module):
    """A game's model takes its tensors by name. Any other takes a batch of agents' observations.

    The scores of a `MultiDiscrete` action's dimensions are concatenated.
    """

    def __init__(self, actor: Actor, spec: TaskSpec) -> None:
        super().__init__()
        self.actor = actor
        self._spec = spec

    def forward(self, inputs: TensorDict) -> tuple[Tensor, ...]:
        spec = self._spec
        observations = inputs
        if not spec.game:
            units = inputs[_FLAT_INPUT][:, None].expand(-1, spec.rows_per_agent, -1)
            mask = torch.ones(*units.shape[:2], spec.action_count, dtype=torch.bool)
            observations = inputs | {"units": units, "action_mask": mask}
        scores, values, _, memory = self.actor(observations)
        if not spec.game:
            scores = self._flatten_scores(scores, inputs[_FLAT_INPUT])
        outputs = scores, values[:, 0]
        return outputs if memory is None else (*outputs, memory)

    def _flatten_scores(self, scores: Tensor, features: Tensor) -> Tensor:
        spec = self._spec
        scores = scores.flatten(1)
        if spec.action_sizes:
            scores = scores[:, spec.score_indices]
        if spec.mask_columns:
            scores = torch.where(features[:, spec.mask_columns] > 0, scores, _MASKED_SCORE)
        if spec.action_bounds:
            low, high = (torch.tensor(bound, dtype=torch.float32) for bound in spec.action_bounds)
            scores = scores.maximum(low).minimum(high)
        return scores

    def build_inputs(self, observations: TensorDict) -> TensorDict:
        """Return the model's inputs for `observations`, with a random memory if it takes one."""
        row_count = self._spec.rows_per_agent
        if self._spec.game:
            inputs = dict(observations)
        else:
            inputs = {_FLAT_INPUT: observations["units"][:, ::row_count].flatten(0, 1).clone()}
        if self.actor.memory_size:
            memory = torch.rand_like(create_initial_memory(self.actor, observations))
            inputs[MEMORY_INPUT] = memory.view(-1, row_count, self.actor.memory_size)
        return inputs


def export_onnx(
    actor: Actor,
    spec: TaskSpec,
    env: VecEnv,
    manifest_json: str,
    template: bytes | None = None,
    has_input_defaults: bool = False,
) -> bytes:
    """Return `actor` as an ONNX file with `manifest_json` in its metadata.

    Args:
        env: Is stepped a few times, for inputs on which to compare the file with torch.
        template: An earlier export of the same architecture. Reusing its graph saves seconds.
        has_input_defaults: Callers may omit the inputs of OMISSIBLE_INPUTS.

    Raises:
        AssertionError: The outputs differ from torch's.
    """
    module = _ExportWrapper(copy_to_cpu(actor), spec).eval()
    example_inputs = module.build_inputs(as_tensors(_create_example_observation(actor, spec)))
    if template:
        model = _replace_weights(template, module)
    else:
        model = _convert_module(module, example_inputs, spec)
        if has_input_defaults:
            add_input_defaults(model.graph)
    model.metadata_props.add(key=METADATA_KEY, value=manifest_json)
    content: bytes = model.SerializeToString()
    check_against_torch(content, module.actor, spec, env)
    return content


@torch.no_grad()
def check_against_torch(model: bytes, actor: Actor, spec: TaskSpec, env: VecEnv) -> None:
    """Raise AssertionError unless `model` gives the outputs of `actor`, which is on the CPU."""
    session = open_session(model)
    module = _ExportWrapper(actor, spec)
    policy = GreedyPolicy(actor, spec)
    for _ in range(_CHECKED_STEP_COUNT):
        batch_inputs = module.build_inputs(as_tensors(env.observation))
        single_inputs = {name: tensor[:1] for name, tensor in batch_inputs.items()}
        for inputs in (single_inputs, batch_inputs):
            try:
                outputs = session.run(None, {name: value.numpy() for name, value in inputs.items()})
            except Exception as error:  # onnxruntime's errors share no narrower base
                raise AssertionError(f"ONNX cannot run: {error}") from error
            expected_outputs = module(inputs)
            np.testing.assert_equal(len(outputs), len(expected_outputs))
            for actual, expected in zip(outputs, expected_outputs, strict=True):
                np.testing.assert_allclose(
                    actual, expected, rtol=_TOLERANCE, atol=_TOLERANCE, err_msg="ONNX differs"
                )
        env.step(policy(env.observation, env.episode_starts))


def _create_example_observation(actor: Actor, spec: TaskSpec) -> Observation:
    """The dynamic sizes all differ and none is 1, or the exporter would make them constants."""
    if not spec.game:
        return {"units": np.zeros((2, spec.rows_per_agent, spec.feature_count), np.float32)}
    observation = spec.game.schema.allocate_observation(games=2, units=3, contacts=7)
    mask = observation["action_mask"]
    mask.fill(True)
    extra_inputs: Observation = {
        "prior": np.zeros(mask.shape, np.float32),
        EXPERT_INPUT: np.zeros(mask.shape, np.float32),
        "places": np.zeros(mask.shape, np.int64),
        "crop": np.zeros((2, CROP_HEXES, CROP_HEXES, get_plane_count(spec.game)), np.float32),
    }
    for name, features in get_extra_feature_names(spec.game).items():
        row_shape = observation[EXTRA_INPUTS[name]].shape[:-1]
        extra_inputs[name] = np.zeros((*row_shape, len(features)), np.float32)
    return observation | {
        name: array for name, array in extra_inputs.items() if name in actor.inputs
    }


def _replace_weights(template: bytes, module: _ExportWrapper) -> onnx.ModelProto:
    model = onnx.load_from_string(template)
    weights = module.state_dict()
    for initializer in model.graph.initializer:
        name = initializer.name
        if name in weights:
            initializer.CopyFrom(onnx.numpy_helper.from_array(weights[name].numpy(), name))
    del model.metadata_props[:]
    return model


def _convert_module(
    module: _ExportWrapper, example_inputs: TensorDict, spec: TaskSpec
) -> onnx.ModelProto:
    dynamic_axes = INPUT_AXES | ({"scores": SCORE_AXES} if spec.game else {})
    dynamic_shapes = {
        name: dict.fromkeys(
            range(len(dynamic_axes.get(name, _BATCH_AXES))), torch.export.Dim.DYNAMIC
        )
        for name in example_inputs
    }
    output_names = ["scores", "value"]
    if MEMORY_INPUT in example_inputs:
        output_names.append(NEXT_MEMORY_OUTPUT)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            kwargs={"inputs": example_inputs},
            input_names=list(example_inputs),
            output_names=output_names,
            dynamic_shapes={"inputs": dynamic_shapes},
            external_data=False,
            optimize=False,  # onnxruntime does that, and the weights keep their names
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter records source paths on every node, and names axes after its own symbols.
    graph = model.graph
    del graph.value_info[:]
    for message in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        message.ClearField("metadata_props")
    for tensor in (*graph.input, *graph.output):
        axis_names = dynamic_axes.get(tensor.name, _BATCH_AXES)
        for axis, axis_name in zip(tensor.type.tensor_type.shape.dim, axis_names, strict=False):
            axis.dim_param = axis_name
    return model
