"""A user's reward function, which replaces a task's own reward in training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maproom.common.errors import InvalidArgumentError
from maproom.common.user_code import (
    format_user_exception,
    import_function,
    is_python_reference,
    require_user_code_allowed,
)
from maproom.kernels.jit import Array


@dataclass(frozen=True)
class Transition:
    """One step of a batch of games. Every array is read-only, and its first axis is the games.

    Attributes:
        observation: Before the step. For a scenario, a model's inputs by name; otherwise the
            flattened observations. PettingZoo's arrays have a second axis for the agents.
        actions: The actions that were taken.
        next_observation: After the step.
        rewards: The task's own training reward, before `reward_scale`.
        terminated: Whether the episode ended with this step, other than by a time limit.
        info: For a scenario: `side`, `turn`, `won`, `lost`, and the changes in the two sides'
            scores as `score_gain` and `enemy_score_gain`.
    """

    observation: Any
    actions: Array
    next_observation: Any
    rewards: Array
    terminated: Array
    info: Mapping[str, Array] = field(default_factory=dict)


RewardFunction = Callable[[Transition], ArrayLike]


def import_reward_function(reference: str) -> RewardFunction:
    """Return the function `python:MODULE:FUNCTION`. Only a local command may call this."""
    if not is_python_reference(reference):
        raise InvalidArgumentError(f"reward={reference[:80]!r} is not python:MODULE:FUNCTION")
    require_user_code_allowed(reference)
    return import_function(reference)


def compute_custom_rewards(
    function: RewardFunction, transition: Transition, active: Array
) -> Array:
    """Return the rewards of `function`, with 0 where `active` is false and a game only restarts.

    Raises:
        InvalidArgumentError: `function` raised, or its result has a wrong shape or is not finite.
    """
    name = f"the reward function {getattr(function, '__name__', type(function).__name__)}"
    views = [_make_read_only(getattr(transition, item.name)) for item in fields(transition)]
    try:
        rewards = np.asarray(function(Transition(*views)))
    except Exception as error:
        raise InvalidArgumentError(f"{name} raised {format_user_exception(error)}") from error
    expected_shape = transition.rewards.shape
    if rewards.shape != expected_shape or rewards.dtype.kind not in "biuf":
        raise InvalidArgumentError(
            f"{name} must return numbers with shape={expected_shape}, "
            f"not dtype={rewards.dtype} and shape={rewards.shape}"
        )
    rewards = np.where(active, rewards, 0.0)
    if not np.isfinite(rewards).all():
        raise InvalidArgumentError(f"{name} returned NaN or infinity")
    return rewards


def _make_read_only(value: Array | Mapping[str, Array]) -> Any:
    """The learner keeps these arrays as its samples."""
    if isinstance(value, Mapping):
        return {name: _make_read_only(array) for name, array in value.items()}
    return np.broadcast_to(value, value.shape)
