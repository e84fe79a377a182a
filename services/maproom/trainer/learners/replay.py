"""Replay buffers for the off-policy learners."""

import weakref
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from maproom.games.features import Observation
from maproom.kernels.jit import Array
from maproom.trainer.networks.layers import TensorDict
from maproom.trainer.networks.network import as_tensors
from maproom.trainer.settings import ReplaySettings
from maproom.trainer.tasks.base import VecEnv, scale_by_unit_count

_MAX_TOTAL_BYTES = 2**30  # for all the buffers of a learner
_CONTACT_GROWTH_FACTOR = 8  # the first step, which sizes a buffer, has few contacts


class TransitionBatch(NamedTuple):
    """n-step transitions, whose target is `rewards + discounts * value(next_observations)`.

    `rewards`, `discounts` and `active` are (samples, 1), or (samples, units) with agent rewards.
    """

    observations: TensorDict
    actions: Tensor
    rewards: Tensor  # the discounted sum over the n steps
    discounts: Tensor  # gamma to the power of the steps taken, or 0 after termination
    next_observations: TensorDict
    active: Tensor  # false for an agent that was not in the game


class ReplayBuffer:
    """A ring buffer of one environment's steps. An index is `slot * game_count + game`.

    It has one `buffer_count`-th of `settings.capacity` and of the memory limit.
    """

    def __init__(self, env: VecEnv, settings: ReplaySettings, buffer_count: int) -> None:
        self._env = weakref.proxy(env)
        self._settings = settings
        self._game_count = len(env.running)
        step_bytes = sum(array.nbytes for array in env.observation.values())
        self.minibatch_size = settings.minibatch
        if "contacts" in env.observation:
            # It shrinks as the game count does, so that each sample is replayed equally often.
            unit_count = env.observation["units"].shape[1]
            self.minibatch_size = scale_by_unit_count(settings.minibatch, unit_count)
            step_bytes *= _CONTACT_GROWTH_FACTOR
        max_slot_count = _MAX_TOTAL_BYTES // (buffer_count * step_bytes)
        requested_slot_count = settings.capacity // (buffer_count * self._game_count)
        self._slot_count = max(min(requested_slot_count, max_slot_count), 4 * settings.steps_ahead)
        self._arrays: dict[str, Array] = {}
        self._step_count = 0
        # 0 until a transition's n steps are stored, and for a game's terminal observation.
        self.priorities = np.zeros(self._slot_count * self._game_count)

    def collect_step(self, actions: Array, initial_priority: float = 1.0) -> Array:
        """Step the environment, and return the indices of the transitions that this completes."""
        slot = self._step_count % self._slot_count
        fields = self._env.observation | {"active": self._env.active, "actions": actions}
        fields["rewards"], fields["terminated"] = self._env.step(actions).to_columns()
        for name, array in fields.items():
            self._store_field(name, slot, array)
        self.priorities[self._get_slot_rows(slot)] = 0
        self._step_count += 1

        completed_step = self._step_count - 1 - self._settings.steps_ahead
        if completed_step < 0:
            return np.zeros(0, np.int64)
        completed_slot = completed_step % self._slot_count
        indices = completed_slot * self._game_count + np.arange(self._game_count)
        indices = indices[self._arrays["active"][indices].any(axis=1)]
        self.priorities[indices] = initial_priority
        return indices

    def sample_indices(self, count: int, weights: Array) -> Array:
        """Sample with replacement, in proportion to `weights`. If all are 0, return no index."""
        cumulative_weights = weights[: self._step_count * self._game_count].cumsum()
        total_weight = cumulative_weights[-1]
        draws = (1 - torch.rand(count, dtype=torch.float64, device="cpu").numpy()) * total_weight
        return cumulative_weights.searchsorted(draws) if total_weight else np.zeros(0, np.int64)

    def get_batch(self, indices: Array) -> TransitionBatch:
        """Return the n-step transitions that start at `indices`."""
        arrays = self._arrays
        active = arrays["active"][indices]
        columns = np.arange(active.shape[1])
        # An index for each column, since an agent's last transition may precede its game's.
        next_indices = np.broadcast_to(indices[:, None], active.shape)
        rewards = np.zeros(active.shape, np.float32)
        discounts = np.ones(active.shape, np.float32)
        for _ in range(self._settings.steps_ahead):
            is_active = arrays["active"][next_indices, columns]
            rewards += is_active * discounts * arrays["rewards"][next_indices, columns]
            step_discounts = self._settings.discount * ~arrays["terminated"][next_indices, columns]
            discounts *= np.where(is_active, step_discounts, 1)
            successors = (next_indices + self._game_count) % len(self.priorities)
            next_indices = np.where(is_active, successors, next_indices)
        if len(columns) == 1:
            next_observations = self._get_observations(next_indices[:, 0])
        else:
            next_observations = {
                name: arrays[name][next_indices, columns] for name in self._env.observation
            }
        return TransitionBatch(
            observations=as_tensors(self._get_observations(indices)),
            actions=torch.as_tensor(arrays["actions"][indices]),
            rewards=torch.as_tensor(rewards),
            discounts=torch.as_tensor(discounts),
            next_observations=as_tensors(next_observations),
            active=torch.as_tensor(active),
        )

    def _get_observations(self, indices: Array) -> Observation:
        return {name: self._arrays[name].take(indices, axis=0) for name in self._env.observation}

    def _get_slot_rows(self, slot: int) -> slice:
        return slice(slot * self._game_count, (slot + 1) * self._game_count)

    def _store_field(self, name: str, slot: int, values: Array) -> None:
        """The field's array is reallocated when a step has more contacts than any before it."""
        array = self._arrays.get(name, values[:0])
        row_shape = tuple(np.maximum(array.shape[1:], values.shape[1:]).astype(int))
        if not len(array) or row_shape != array.shape[1:]:
            used_rows = array[: self._step_count * self._game_count]
            array = np.zeros((len(self.priorities), *row_shape), values.dtype)
            array[*map(slice, used_rows.shape)] = used_rows
            self._arrays[name] = array
        rows = array[self._get_slot_rows(slot)]
        if rows.shape != values.shape:
            rows.fill(0)
        rows[*map(slice, values.shape)] = values


class ReplayBuffers:
    """A buffer for each environment, since scenarios differ in shape. Both are freed together."""

    def __init__(self, settings: ReplaySettings) -> None:
        self._settings = settings
        self._buffers = weakref.WeakKeyDictionary[VecEnv, ReplayBuffer]()

    def get_buffer(self, env: VecEnv) -> ReplayBuffer:
        """Return the buffer of `env`, which is created on first use."""
        if env not in self._buffers:
            self._buffers[env] = ReplayBuffer(env, self._settings, env.run_env_count)
        return self._buffers[env]
