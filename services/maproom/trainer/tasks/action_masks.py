"""Reads the action masks of Gymnasium and PettingZoo environments."""

from typing import Any

import numpy as np
from gymnasium import spaces

from maproom.common.errors import InvalidArgumentError
from maproom.kernels.jit import Array

MASK_KEY = "action_mask"


def find_mask_columns(task_name: str, space: spaces.Space[Any], action_count: int) -> slice | None:
    """Return the columns of a flattened observation that are nonzero for legal actions."""
    if not isinstance(space, spaces.Dict) or MASK_KEY not in space.spaces:
        return None
    subspaces = list(space.values())
    start = sum(map(spaces.flatdim, subspaces[: list(space.keys()).index(MASK_KEY)]))
    mask_space = space[MASK_KEY]
    size = spaces.flatdim(mask_space)
    if isinstance(mask_space, spaces.Box | spaces.MultiBinary) and size == action_count:
        return slice(start, start + size)
    if mask_space == spaces.MultiDiscrete([2] * action_count, dtype=mask_space.dtype or np.int64):
        return slice(start + 1, start + size, 2)  # each entry is flattened to a one-hot pair
    raise InvalidArgumentError(
        f"{task_name}: observation[{MASK_KEY!r}] must hold a 0 or 1 for each of the "
        f"{action_count} actions, but its space is {mask_space}"
    )


def parse_mask(task_name: str, value: Any, action_count: int) -> Array:
    """Return one agent's mask as booleans. `value=None` means that every action is legal."""
    if value is None:
        return np.ones(action_count, np.bool_)
    if isinstance(value, tuple | list) and all(isinstance(part, np.ndarray) for part in value):
        value = [flag for part in value for flag in part.flat]  # as `MultiDiscrete.sample` takes it
    mask = np.asarray(value).ravel()
    if mask.dtype.kind not in "biuf" or len(mask) != action_count:
        raise InvalidArgumentError(
            f"{task_name}: {MASK_KEY} must hold a 0 or 1 for each of the {action_count} actions, "
            f"but it has size={len(mask)} and dtype={mask.dtype}"
        )
    return mask > 0
