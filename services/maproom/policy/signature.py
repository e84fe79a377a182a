"""Checks the inputs that a model declares against those that its game gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from maproom.common.errors import InvalidArgumentError
from maproom.games.features import CROP_HEXES, FeatureSchema
from maproom.games.scenario import format_suggestion
from maproom.policy.axes import INPUT_AXES, is_fixed_size

_ELEMENT_TYPES = {"action_mask": "bool", "places": "int64"}  # the other inputs are float


def list_inputs(session: Any) -> list[Any]:
    """Return the required inputs of an onnxruntime session, and then those that have a default."""
    optional = [node for node in session.get_overridable_initializers() if node.name in INPUT_AXES]
    return [*session.get_inputs(), *optional]


def validate_inputs(
    session: Any, schema: FeatureSchema, extra_features: Mapping[str, Sequence[str]]
) -> None:
    """Raise InvalidArgumentError if an input has a wrong name, type, rank or feature count."""
    if not session.get_outputs():
        raise InvalidArgumentError("the model has no output")
    feature_names = {**extra_features, **schema.get_names_by_group()}
    for node in list_inputs(session):
        name = node.name
        if name not in INPUT_AXES:
            raise InvalidArgumentError(
                f"the model needs the input {name[:80]!r}, which no game gives; "
                f"{format_suggestion(name[:80], INPUT_AXES)}"
            )
        expected_type = f"tensor({_ELEMENT_TYPES.get(name, 'float')})"
        if node.type != expected_type:
            raise InvalidArgumentError(
                f"the model's input {name} has the type {node.type}, not {expected_type}"
            )
        # The size of a memory is the model's choice, and an undeclared shape is reported as [].
        if name == "memory" or not node.shape:
            continue
        expected_shape: list[str | int] = list(INPUT_AXES[name])
        if name == "crop":
            expected_shape += [CROP_HEXES, CROP_HEXES, "planes"]
        elif name in feature_names:
            expected_shape.append(len(feature_names[name]))
        if not _is_compatible(node.shape, expected_shape):
            raise InvalidArgumentError(
                f"the model's input {name} has the shape {_format_shape(node.shape)}, "
                f"not {_format_shape(expected_shape)}"
            )


def _is_compatible(shape: Sequence[Any], expected_shape: Sequence[str | int]) -> bool:
    return len(shape) == len(expected_shape) and all(
        size == expected
        for size, expected in zip(shape, expected_shape, strict=True)
        if is_fixed_size(size) and is_fixed_size(expected)
    )


def _format_shape(shape: Sequence[Any]) -> str:
    return f"({', '.join(str(size)[:40] for size in shape[:8])})"
