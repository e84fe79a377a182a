"""Keeps playouts, so that a repeated forecast, a classmate's and a review play only new ones."""

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack
from functools import partial
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from maproom.arena.playouts import PLAYOUT_RESULT
from maproom.forecast.forecaster import Forecaster
from maproom.forecast.scheduler import CpuShare, Priority
from maproom.kernels.jit import Table

_MAX_CACHED_PLAYOUTS = 1_500_000  # 64 MB: four options in every turn of a class of 30


class PlayoutCache:
    def __init__(self) -> None:
        self._results: LRUCache[str, Table] = LRUCache(_MAX_CACHED_PLAYOUTS, len)
        self._locks = WeakValueDictionary[tuple[str, bool], asyncio.Lock]()

    def count_results(self, forecaster: Forecaster) -> int:
        """Return the number of cached playouts that all of the forecaster's plans have."""
        return min(len(self._get_results(key)) for key in forecaster.cache_keys)

    async def extend_results(
        self, min_count: int, forecaster: Forecaster, share: CpuShare
    ) -> list[Table]:
        """Return at least `min_count` results for each plan.

        If another call is playing one of the plans, this waits for it. A live call does not wait
        for a background one, which may get no core for a long time.
        """
        keys = forecaster.cache_keys
        results = {key: self._get_results(key) for key in keys}
        is_background = share.priority == Priority.BACKGROUND
        async with AsyncExitStack() as locks:
            # In sorted order, so that two calls cannot deadlock.
            for key in sorted(key for key, rows in results.items() if len(rows) < min_count):
                lock = self._locks.setdefault((key, is_background), asyncio.Lock())
                await locks.enter_async_context(lock)
                results[key] = max(results[key], self._get_results(key), key=len)
            keys_by_start = defaultdict(list)
            for key, rows in results.items():
                if len(rows) < min_count:
                    keys_by_start[len(rows)].append(key)
            for start, batch_keys in keys_by_start.items():
                plan_indices = list(map(keys.index, batch_keys))
                work = partial(forecaster.run_playouts, range(start, min_count), plan_indices)
                for key, new_rows in zip(batch_keys, await share.run(work), strict=True):
                    results[key] = np.concatenate([results[key], new_rows])
                    self._results[key] = max(results[key], self._get_results(key), key=len)
        return [results[key] for key in keys]

    def _get_results(self, key: str) -> Table:
        return self._results.get(key, np.zeros(0, PLAYOUT_RESULT))
