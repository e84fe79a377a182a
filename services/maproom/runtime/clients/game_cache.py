"""Games for the services that store no scenario: each is fetched from decision once, by hash."""

import asyncio
import hashlib
from typing import Any

import structlog
from cachetools import LRUCache

from maproom.common.errors import ServiceError
from maproom.games.game import Game
from maproom.games.loading import create_game_from_document
from maproom.games.view import View
from maproom.games.wire import parse_situation
from maproom.runtime import topics
from maproom.runtime.bus import Bus
from maproom.runtime.clients.scenario_client import ScenarioClient
from maproom.runtime.compilation import require_compiled
from maproom.runtime.settings import Settings
from maproom.v1.bus_pb2 import Prefetch
from maproom.v1.game_pb2 import Situation

MAX_CACHED_GAMES = 256  # more than the simulators that may be attached, each with its own scenario
_DOCUMENT_BYTES_PER_SLOT = 2**16
_log = structlog.get_logger()


def create_game_lru() -> LRUCache[str, Game[Any]]:
    """Return an empty cache of games by scenario hash, in which a large map takes several slots."""
    return LRUCache(MAX_CACHED_GAMES, _count_slots)


def _count_slots(game: Game[Any]) -> int:
    # Route tables grow with the document. LRUCache rejects an item larger than the whole cache,
    # so such a game takes every slot instead.
    return min(1 + len(game.scenario.document) // _DOCUMENT_BYTES_PER_SLOT, MAX_CACHED_GAMES)


def publish_prefetch(bus: Bus, exercise_id: str, scenario_hash: str) -> None:
    """Tell the advisers to build a scenario now, and not within the deadline of its first turn."""
    message = Prefetch(exercise=exercise_id, scenario_hash=scenario_hash)
    bus.publish(topics.PREFETCH, message, exercise_id)


class GameCache:
    """Builds each scenario once, in a thread, however many callers wait for it."""

    def __init__(self, settings: Settings) -> None:
        self._scenarios = ScenarioClient(settings)
        self._games = create_game_lru()
        self._build_tasks: dict[str, asyncio.Task[Game[Any]]] = {}  # by scenario hash

    async def get(self, scenario_hash: str) -> Game[Any]:
        return await self._get_or_build(scenario_hash)

    async def get_by_name(self, name_or_hash: str) -> Game[Any]:
        """Resolve the name on every call, since it may come to mean another scenario."""
        document = await self._scenarios.fetch_document(name_or_hash)
        return await self._get_or_build(hashlib.sha256(document).hexdigest(), document)

    async def decode_situation(self, situation: Situation) -> tuple[Game[Any], View]:
        """Return the game that `situation` names, and the validated view of it."""
        game = await self.get(situation.scenario_hash)
        return game, parse_situation(game, situation)

    async def prefetch(self, message: Prefetch) -> None:
        """Handle `topics.PREFETCH`: start the build, and return without waiting for it."""
        if self._games.get(message.scenario_hash) is None:
            self._start_build(message.scenario_hash)

    async def _get_or_build(self, scenario_hash: str, document: bytes | None = None) -> Game[Any]:
        if game := self._games.get(scenario_hash):
            return game
        # Shielded, so that a cancelled caller does not cancel the build for the others.
        return await asyncio.shield(self._start_build(scenario_hash, document))

    def _start_build(
        self, scenario_hash: str, document: bytes | None = None
    ) -> asyncio.Task[Game[Any]]:
        if scenario_hash not in self._build_tasks:
            task = asyncio.create_task(self._build_game(scenario_hash, document))
            task.add_done_callback(_log_failed_build)
            self._build_tasks[scenario_hash] = task
        return self._build_tasks[scenario_hash]

    async def _build_game(self, scenario_hash: str, document: bytes | None) -> Game[Any]:
        try:
            if document is None:
                document = await self._scenarios.fetch_document(scenario_hash)
            # A caller may pass a name for the hash, and the game may be cached under its real one.
            game = self._games.get(hashlib.sha256(document).hexdigest())
            game = game or await asyncio.to_thread(create_game_from_document, document)
            require_compiled(game.name)
            self._games[game.scenario.hash] = game
            return game
        finally:
            del self._build_tasks[scenario_hash]  # so that the next caller retries a failure


def _log_failed_build(task: asyncio.Task[Game[Any]]) -> None:
    """Log here, since a prefetch has no caller to receive the error."""
    if task.cancelled() or (error := task.exception()) is None:
        return
    if isinstance(error, ServiceError):
        _log.warning("scenario not loaded", cause=str(error))
    else:
        _log.error("scenario not loaded", exc_info=error)
