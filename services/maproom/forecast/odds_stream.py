"""The sequence of estimates in one forecast, from the roughest to the requested one."""

import itertools
from collections.abc import AsyncIterator, Sequence
from functools import partial

from maproom.forecast.forecaster import DEFAULT_PLAYOUT_COUNT, Forecaster
from maproom.forecast.playout_cache import PlayoutCache
from maproom.forecast.scheduler import CpuShare, Priority
from maproom.kernels.jit import Table
from maproom.stats.wilson import compute_wilson_interval

_FIRST_PLAYOUT_COUNT = 16
_FIRST_ESTIMATE_BUDGET_S = 3.0  # by an upper bound, which is mostly several times too high
_HORIZON_FACTOR = 4


async def stream_results(
    forecaster: Forecaster, playout_count: int, cache: PlayoutCache, share: CpuShare
) -> AsyncIterator[Sequence[Table]]:
    """Yield each plan's results at doubling counts, up to `playout_count`.

    A large scenario starts with fewer playouts, or with one that stops before the game ends.
    """
    affordable_count = int(_FIRST_ESTIMATE_BUDGET_S / forecaster.estimate_max_cost_s())
    count = max(min(affordable_count, _FIRST_PLAYOUT_COUNT), cache.count_results(forecaster))
    if not count:
        for exponent in itertools.count():
            turn_count = _HORIZON_FACTOR**exponent
            work = partial(forecaster.run_playouts, range(1), max_turn_count=turn_count)
            yield (results := await share.run(work))
            if not any(rows["is_running"].any() for rows in results):
                break
        count = 2
    while True:
        # Powers of two, so that calls for the same plans wait for the same batches.
        count = min(1 << (count.bit_length() - 1), playout_count)
        cached_results = await cache.extend_results(count, forecaster, share)
        yield (results := [rows[:playout_count] for rows in cached_results])
        if (count := min(map(len, results))) == playout_count:
            return
        if all(map(_is_precise, results)):
            share.priority = Priority.REFINEMENT
        count *= 2


def _is_precise(results: Table) -> bool:
    """Return whether the win rate's interval is as narrow as an even game's by default."""
    low, high = compute_wilson_interval(int(results["win"].sum()), len(results))
    even_low, even_high = compute_wilson_interval(DEFAULT_PLAYOUT_COUNT // 2, DEFAULT_PLAYOUT_COUNT)
    return high - low <= even_high - even_low
