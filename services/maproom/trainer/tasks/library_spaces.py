"""Translates between Gymnasium's spaces and a network's flat features and actions."""

from typing import Any

import numpy as np
from gymnasium import spaces

from maproom.common.errors import InvalidArgumentError
from maproom.kernels.jit import Array
from maproom.trainer.tasks.action_masks import find_mask_columns
from maproom.trainer.tasks.base import TaskSpec


def create_spec(
    name: str, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
) -> TaskSpec:
    """Return the spec of the task `name`, or raise InvalidArgumentError for its spaces."""
    if not observation_space.is_np_flattenable:
        raise InvalidArgumentError(f"{name} has observations of no fixed size: {observation_space}")
    feature_count = spaces.flatdim(observation_space)
    if isinstance(action_space, spaces.Box) and action_space.is_bounded():
        bounds = action_space.low.ravel(), action_space.high.ravel()
        return TaskSpec(None, feature_count, action_space.low.size, bounds)
    sizes = _list_discrete_sizes(action_space)
    if isinstance(action_space, spaces.MultiBinary):
        sizes = [2] * spaces.flatdim(action_space)
    if not sizes:
        raise InvalidArgumentError(
            f"{name} needs Discrete, MultiDiscrete, MultiBinary or bounded Box actions, "
            f"and has {action_space}"
        )
    return TaskSpec(
        feature_count=feature_count,
        action_count=max(sizes),
        mask_columns=find_mask_columns(name, observation_space, sum(sizes)),
        action_sizes=tuple(sizes) if len(sizes) > 1 else (),
        one_hot_columns=tuple(_find_one_hot_columns(observation_space, 0)),
    )


def convert_actions(actions: Array, space: spaces.Space[Any]) -> Array:
    """Convert a network's actions for (games, units) to (games, agents) elements of `space`."""
    actions = actions.reshape(len(actions), -1, *space.shape or ())
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        actions = actions + space.start
    elif isinstance(space, spaces.Box):
        if not np.issubdtype(space.dtype, np.floating):
            actions = actions.round()
        actions = actions.clip(space.low, space.high)
    return actions.astype(space.dtype)


def _list_discrete_sizes(space: spaces.Space[Any]) -> list[int]:
    """Return the size of each dimension of a `Discrete` or `MultiDiscrete` space, or else none."""
    if isinstance(space, spaces.MultiDiscrete):
        return [int(size) for size in space.nvec.flat]
    return [int(space.n)] if isinstance(space, spaces.Discrete) else []


def _find_one_hot_columns(space: spaces.Space[Any], start: int) -> list[slice]:
    """Return the columns that `spaces.flatten` gives each discrete value, counted from `start`."""
    columns = []
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for subspace in space.values() if isinstance(space, spaces.Dict) else space:
            columns += _find_one_hot_columns(subspace, start)
            start += spaces.flatdim(subspace)
    for size in _list_discrete_sizes(space):
        columns.append(slice(start, start + size))
        start += size
    return columns
