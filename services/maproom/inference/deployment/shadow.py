"""Shadow deployment: a model runs on live turns beside the active one, and gives no advice."""

import asyncio
import copy
from collections.abc import Coroutine
from contextlib import suppress

from cachetools import LRUCache

from maproom.common.errors import (
    FailedPreconditionError,
    NotFoundError,
    ServiceError,
    UnavailableError,
)
from maproom.common.labels import format_model_label
from maproom.inference.registry.model_cache import ModelCache
from maproom.kernels.jit import Array
from maproom.policy.onnx_policy import PolicyInput
from maproom.v1.inference_pb2 import Model, Shadow

_MAX_PENDING_TASKS = 16  # beyond this, turns are skipped rather than queued
_CACHE_SIZE = 1_024


class ShadowRunner:
    """Runs at most one shadow per game, and counts how often it agrees with the active model."""

    def __init__(self, model_cache: ModelCache) -> None:
        self._model_cache = model_cache
        self._shadow_by_game = {
            shadow.model.game: shadow for shadow in model_cache.registry.list_shadows()
        }
        self._baseline_sha256_by_game = {
            game: model.sha256 for game, model in model_cache.active.items()
        }
        self._submitted_turns: LRUCache[str, bool] = LRUCache(_CACHE_SIZE)
        # Recurrent states. The exercise's record holds only the active model's.
        self._memories: LRUCache[str, bytes] = LRUCache(_CACHE_SIZE)
        self._tasks: set[asyncio.Task[None]] = set()
        self._lock = asyncio.Lock()
        self._is_dirty = False

    @property
    def models(self) -> list[Model]:
        # It is read from worker threads, so iterate over a copy.
        return [shadow.model for shadow in list(self._shadow_by_game.values())]

    def list_shadows(self) -> list[Shadow]:
        self._apply_swaps()
        return list(self._shadow_by_game.values())

    async def start(self, model: Model) -> Shadow:
        """Make `model` its game's shadow, in place of any other."""
        if self._model_cache.get_active_model(model.game).sha256 == model.sha256:
            raise FailedPreconditionError(
                f"{format_model_label(model)} is the active model, "
                "and would always agree with itself"
            )
        await self._model_cache.get_policy(model)
        self._apply_swaps()
        shadow = Shadow(model=model)
        self._shadow_by_game[model.game] = shadow
        await self._save_shadows()
        return shadow

    async def stop(self, game: str) -> Shadow:
        """Remove the shadow of `game`, and return its final counts."""
        self._apply_swaps()
        if (shadow := self._shadow_by_game.pop(game.lower(), None)) is None:
            raise NotFoundError(f"no model is shadowing {game[:80]!r}")
        await self._save_shadows()
        return shadow

    def submit_turn(
        self, model: Model, side_key: str, turn_key: str, inputs: PolicyInput, actions: Array
    ) -> None:
        """Queue a comparison with the `actions` of `model`, without delaying the live answer.

        `side_key` identifies the recurrent state, and `turn_key` makes a retry count once.
        """
        is_full = len(self._tasks) >= _MAX_PENDING_TASKS
        if not model.active or is_full or self._submitted_turns.get(turn_key):
            return
        self._apply_swaps()
        if (shadow := self._shadow_by_game.get(model.game)) is not None:
            self._submitted_turns[turn_key] = True
            self._start_task(self._compare_actions(shadow, side_key, inputs, actions))

    def save_counts(self) -> None:
        """Store the counts in the background, if they have changed."""

        async def try_save() -> None:
            with suppress(UnavailableError):  # the counts stay in memory until the next call
                await self._save_shadows()

        self._apply_swaps()
        if self._is_dirty and len(self._tasks) < _MAX_PENDING_TASKS:
            self._start_task(try_save())

    def _apply_swaps(self) -> None:
        """If the active model changed, reset the counts, or drop a shadow that became active."""
        for game, active in self._model_cache.active.items():
            if self._baseline_sha256_by_game.get(game) == active.sha256:
                continue
            self._baseline_sha256_by_game[game] = active.sha256
            if (shadow := self._shadow_by_game.pop(game, None)) is not None:
                self._is_dirty = True
                if shadow.model.sha256 != active.sha256:
                    self._shadow_by_game[game] = Shadow(model=shadow.model)

    async def _compare_actions(
        self, shadow: Shadow, side_key: str, inputs: PolicyInput, live_actions: Array
    ) -> None:
        try:
            async with self._lock:
                policy = await self._model_cache.get_policy(shadow.model)
                memory_key = f"{shadow.model.sha256}/{side_key}"
                shadow_inputs = inputs._replace(memory=self._memories.get(memory_key, b""))
                output = await asyncio.to_thread(shadow_inputs.predict_with, policy)
                if output.memory is not None:
                    self._memories[memory_key] = output.memory.tobytes()
        except ServiceError:  # a model that cannot be loaded counts too
            shadow.failures += 1
        else:
            has_choice = inputs.observation["action_mask"].sum(axis=2) > 1
            shadow.choices += int(has_choice.sum())
            shadow.agreed += int((output.actions == live_actions)[has_choice].sum())
        shadow.turns += 1
        self._is_dirty = True

    async def _save_shadows(self) -> None:
        async with self._lock:
            copies = [copy.deepcopy(shadow) for shadow in self._shadow_by_game.values()]
            await asyncio.to_thread(self._model_cache.registry.save_shadows, copies)
            self._is_dirty = False

    def _start_task(self, coroutine: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
