"""Sharing and caching of scenario builds, with a fake decision service and fake games."""

import asyncio
import hashlib
import threading
from types import SimpleNamespace

import pytest

from helpers.event_loop import run_async
from maproom.common.errors import UnavailableError
from maproom.runtime.clients import game_cache
from maproom.runtime.clients.game_cache import MAX_CACHED_GAMES, GameCache, create_game_lru
from maproom.v1.bus_pb2 import Prefetch

SLOT_BYTES = 2**16
DOCUMENTS = {hashlib.sha256(document).hexdigest(): document for document in (b"large", b"small")}
LARGE_HASH, SMALL_HASH = DOCUMENTS


def create_fake_game(document):
    scenario_hash = hashlib.sha256(document).hexdigest()
    return SimpleNamespace(
        name="air", scenario=SimpleNamespace(document=document, hash=scenario_hash)
    )


class FakeBackend:
    """Serves DOCUMENTS. The build of the large one blocks until `large_may_finish` is set."""

    def __init__(self):
        self.fetch_errors = []
        self.built_documents = []
        self.large_started = threading.Event()
        self.large_may_finish = threading.Event()

    async def fetch_document(self, scenario_hash):
        if self.fetch_errors:
            raise self.fetch_errors.pop()
        return DOCUMENTS[scenario_hash]

    def build_game(self, document):
        self.built_documents.append(document)
        if document == b"large":
            self.large_started.set()
            assert self.large_may_finish.wait(30)
        return create_fake_game(document)

    async def wait_for_large_build_to_start(self):
        assert await asyncio.to_thread(self.large_started.wait, 30)


@pytest.fixture
def backend(monkeypatch):
    backend = FakeBackend()
    monkeypatch.setattr(game_cache, "ScenarioClient", lambda settings: backend)
    monkeypatch.setattr(game_cache, "create_game_from_document", backend.build_game)
    return backend


@pytest.fixture
def cache(backend):
    return GameCache(settings=None)


@run_async
async def test_all_callers_share_the_build_that_a_prefetch_started(backend, cache):
    await cache.prefetch(Prefetch(scenario_hash=LARGE_HASH))
    await backend.wait_for_large_build_to_start()
    callers = asyncio.gather(cache.get(LARGE_HASH), cache.get_by_name(LARGE_HASH))
    await asyncio.sleep(0)
    backend.large_may_finish.set()
    first, second = await callers
    assert first is second is await cache.get(LARGE_HASH)
    assert backend.built_documents == [b"large"]


@run_async
async def test_a_slow_build_does_not_delay_another_scenario(backend, cache):
    large_task = asyncio.create_task(cache.get(LARGE_HASH))
    await backend.wait_for_large_build_to_start()
    assert (await cache.get(SMALL_HASH)).scenario.hash == SMALL_HASH
    assert not large_task.done()
    backend.large_may_finish.set()


@run_async
async def test_a_cancelled_caller_does_not_cancel_the_build(backend, cache):
    cancelled_task, waiting_task = (asyncio.create_task(cache.get(LARGE_HASH)) for _ in range(2))
    await backend.wait_for_large_build_to_start()
    cancelled_task.cancel()
    backend.large_may_finish.set()
    assert (await waiting_task).scenario.hash == LARGE_HASH


@run_async
async def test_a_failed_fetch_is_retried_by_the_next_caller(backend, cache):
    backend.fetch_errors.append(UnavailableError("decision is down"))
    with pytest.raises(UnavailableError):
        await cache.get(SMALL_HASH)
    assert (await cache.get(SMALL_HASH)).scenario.hash == SMALL_HASH


def test_the_least_recently_used_games_are_evicted_by_size():
    games = create_game_lru()
    for key in "abc":
        games[key] = create_fake_game(bytes(SLOT_BYTES * (MAX_CACHED_GAMES // 4)))
    assert games.get("a")
    games["d"] = create_fake_game(bytes(SLOT_BYTES * (MAX_CACHED_GAMES // 2)))
    assert sorted(games) == ["a", "d"]


def test_a_game_larger_than_the_whole_cache_is_still_cached():
    games = create_game_lru()
    game = create_fake_game(bytes(SLOT_BYTES * (MAX_CACHED_GAMES + 1)))
    games["oversized"] = game
    assert games["oversized"] is game
