"""The axes of a model's tensors that vary with the batch and the scenario, and their padding."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from maproom.common.errors import InvalidArgumentError
from maproom.games.features import FeatureSchema, Observation
from maproom.games.view import NO_INDEX
from maproom.kernels.jit import Array

AxisSizes: TypeAlias = dict[str, int]
SCORE_AXES = ("games", "units", "actions")
# The leading axes of each input. Its other axes have constant sizes.
INPUT_AXES = {
    "globals": ("games",),
    "units": ("games", "units"),
    "contacts": ("games", "contacts"),
    "pairs": ("games", "units", "contacts"),
    "action_mask": SCORE_AXES,
    "prior": SCORE_AXES,
    "expert_actions": SCORE_AXES,
    "crop": ("games",),
    "places": SCORE_AXES,
    "extra_globals": ("games",),
    "extra_units": ("games", "units"),
    "extra_contacts": ("games", "contacts"),
    "memory": ("games",),
}


def count_actions(schema: FeatureSchema, contact_count: int) -> int:
    return len(schema.plain_actions) + contact_count * len(schema.target_actions)


def collect_axis_sizes(
    schema: FeatureSchema, shapes: Iterable[tuple[str, Sequence[Any]]]
) -> AxisSizes:
    """Return the size of each axis that has one in `shapes`, which are by input name.

    A size that is not a positive integer is dynamic. `actions` and `contacts` imply each other.

    Raises:
        InvalidArgumentError: if two inputs disagree, or no contact count gives the action count.
    """
    sizes: AxisSizes = {}
    sources: dict[str, str] = {}
    for name, shape in shapes:
        for axis, size in zip(INPUT_AXES.get(name, ()), shape, strict=False):
            if not is_fixed_size(size) or (axis == "actions" and not schema.target_actions):
                continue
            source = f"{name} has {axis}={size}"
            if axis == "actions":
                axis = "contacts"
                size = _count_contacts(schema, name, size)
                source += f", which means contacts={size}"
            if sizes.setdefault(axis, size) != size:
                raise InvalidArgumentError(f"the inputs disagree: {sources[axis]}, but {source}")
            sources.setdefault(axis, source)
    if "contacts" in sizes:
        sizes["actions"] = count_actions(schema, sizes["contacts"])
    return sizes


def measure_axes(schema: FeatureSchema, tensors: Observation) -> AxisSizes:
    return collect_axis_sizes(schema, ((name, array.shape) for name, array in tensors.items()))


def is_fixed_size(size: Any) -> bool:
    """onnxruntime reports a dynamic size as a name, None or -1."""
    return isinstance(size, int) and size > 0


def pad_tensors(tensors: Observation, sizes: Mapping[str, int]) -> Observation:
    """Return the inputs with each axis in `sizes` extended to that size.

    Added games repeat the last one. Added units look destroyed, and added contact rows unused.
    """
    return {name: _pad_tensor(name, array, sizes) for name, array in tensors.items()}


def _pad_tensor(name: str, array: Array, sizes: Mapping[str, int]) -> Array:
    axes = INPUT_AXES[name]
    leading_shape = [sizes.get(axis, size) for axis, size in zip(axes, array.shape, strict=False)]
    shape = (*leading_shape, *array.shape[len(axes) :])
    if shape == array.shape:
        return array
    padded = np.zeros(shape, array.dtype)
    if name == "places":
        padded.fill(np.array(NO_INDEX).astype(array.dtype))
    elif name == "action_mask":
        padded[..., 0] = True  # a row without any legal action would make a softmax NaN
    padded[tuple(map(slice, array.shape))] = array
    padded[len(array) :] = padded[len(array) - 1]
    return padded


def _count_contacts(schema: FeatureSchema, input_name: str, action_count: int) -> int:
    plain_count = len(schema.plain_actions)
    target_count = len(schema.target_actions)
    contact_count, remainder = divmod(action_count - plain_count, target_count)
    if remainder or contact_count < 1:
        raise InvalidArgumentError(
            f"{input_name} has actions={action_count}, which is not "
            f"{plain_count} + {target_count} * contacts for any contacts of 1 or more"
        )
    return contact_count
