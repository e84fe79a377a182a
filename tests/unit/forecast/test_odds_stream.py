"""The estimates that one forecast streams, and the playouts that forecasts share."""

import asyncio

import numpy as np
import pytest

from helpers.event_loop import run_async
from helpers.positions import build_expert_plan, build_situation_at_turn
from maproom.forecast.forecaster import Forecaster
from maproom.forecast.odds_stream import stream_results
from maproom.forecast.playout_cache import PlayoutCache
from maproom.forecast.scheduler import CpuScheduler, Priority
from maproom.games.loading import load_built_in_game, override_parameters
from maproom.games.wire import build_situation


class CountingForecaster(Forecaster):
    played_count = 0

    def run_playouts(self, *arguments, **keywords):
        results = super().run_playouts(*arguments, **keywords)
        self.played_count += sum(map(len, results))
        return results


def create_forecaster(scenario="tank-duel", turn=2):
    game, situation = build_situation_at_turn(scenario, turn)
    return CountingForecaster(game, situation, [build_expert_plan(game, situation)])


async def collect_odds(forecaster, playout_count, cache=None):
    """Return each estimate, with the call's priority when it was made."""
    with CpuScheduler().open_share() as share:
        stream = stream_results(forecaster, playout_count, cache or PlayoutCache(), share)
        return [(forecaster.compute_odds(results), share.priority) async for results in stream]


def list_counts(estimates):
    return [odds.playouts for odds, _ in estimates]


@run_async
async def test_the_count_doubles_up_to_the_requested_one():
    assert list_counts(await collect_odds(create_forecaster(), 100)) == [16, 32, 64, 100]


@pytest.mark.parametrize(
    ("playout_count", "expected"), [(8, [8]), (40, [40]), (100, [40, 64, 100])]
)
@run_async
async def test_a_repeat_starts_at_the_cached_count(playout_count, expected):
    cache = PlayoutCache()
    await collect_odds(create_forecaster(), 40, cache)
    forecaster = create_forecaster()
    assert list_counts(await collect_odds(forecaster, playout_count, cache)) == expected
    assert forecaster.played_count == max(playout_count - 40, 0)


@run_async
async def test_simultaneous_calls_play_each_playout_once():
    cache = PlayoutCache()
    forecasters = [create_forecaster() for _ in range(5)]
    streams = await asyncio.gather(*(collect_odds(item, 64, cache) for item in forecasters))
    assert sum(forecaster.played_count for forecaster in forecasters) == 64
    assert all(stream[-1] == streams[0][-1] for stream in streams)


@run_async
async def test_a_live_call_does_not_wait_for_a_background_one():
    cache = PlayoutCache()
    scheduler = CpuScheduler()
    scheduler.free_core_count = 0
    with scheduler.open_share(background=True) as share:
        blocked_task = asyncio.create_task(cache.extend_results(16, create_forecaster(), share))
        await asyncio.sleep(0)
        estimates = await asyncio.wait_for(collect_odds(create_forecaster(), 16, cache), 60)
        blocked_task.cancel()
    assert list_counts(estimates) == [16]


@pytest.mark.parametrize(
    ("scenario", "expected"), [("air-raid", Priority.REFINEMENT), ("tank-duel", Priority.LIVE)]
)
@run_async
async def test_only_precise_odds_yield_to_other_turns(scenario, expected):
    estimates = await collect_odds(create_forecaster(scenario), 128)
    assert (estimates[0][1], estimates[-1][1]) == (Priority.LIVE, expected)


@run_async
async def test_a_large_scenario_starts_with_short_playouts_and_says_so():
    changes = {"max_turns": 2_000, "sides.*.units.*.count": 40}
    game = override_parameters(load_built_in_game("tank-duel"), changes)
    situation = build_situation(game, game.reset(np.array([0])), 0)
    forecaster = Forecaster(game, situation, [build_expert_plan(game, situation)])
    first, second, *_, last = [odds for odds, _ in await collect_odds(forecaster, 4)]
    assert (first.playouts, first.horizon_turns, second.horizon_turns) == (1, 1, 4)
    assert "stop after 4 turns" in second.assumptions
    win = first.plans[0].win
    assert (win.low, win.value, win.high) == (0, 0.5, 1)
    assert last == forecaster.compute_odds(forecaster.run_playouts(range(4)))
    assert not last.horizon_turns
