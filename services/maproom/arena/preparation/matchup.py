"""Identifies a matchup by everything that determines its preparation, and by nothing else."""

import hashlib
import json
import threading
from functools import cached_property
from typing import Any, Self

from cachetools import LRUCache, cached
from pydantic import BaseModel, ConfigDict

from maproom.arena.preparation.prepare import PERSON
from maproom.arena.preparation.result import SEARCHED_DOCTRINE, Adviser
from maproom.games.game import Game

SEARCH_VERSION = 4  # raise it when `prepare_matchup`, or the expert's code, gives other results
PERSON_OPPONENT = Adviser(name=PERSON)
# No game depends on these: the title, the defaults of a matchup, and the ranges for training.
_IGNORED_FIELDS = ("name", "side", "opponent", "vary")
_DISPLAY_FIELDS = ("briefing", "colour", "glyph")  # text, at any depth


class Matchup(BaseModel):
    """A scenario's content, a side and an opponent, under one release's rules and expert."""

    model_config = ConfigDict(frozen=True)

    content_hash: str
    rules_version: int
    expert_hash: str
    side: str
    # A script's name, a doctrine, a model or PERSON_OPPONENT. None if the rules play the enemy.
    opponent: Adviser | None
    effort: float
    search_version: int

    @classmethod
    def create(cls, game: Game[Any], side: int, opponent: Adviser | None, effort: float) -> Self:
        content_hash, expert_hash = _compute_game_hashes(game)
        if opponent and opponent.doctrine:  # its name and its order play no part
            values = dict(sorted(opponent.doctrine.items()))
            opponent = Adviser(name=SEARCHED_DOCTRINE, doctrine=values)
        return cls(
            content_hash=content_hash,
            rules_version=game.rules_version,
            expert_hash=expert_hash,
            side=game.sides[side],
            opponent=opponent,
            effort=effort,
            search_version=SEARCH_VERSION,
        )

    @cached_property
    def key(self) -> str:
        return compute_json_hash(self.model_dump())


def get_content_hash(game: Game[Any]) -> str:
    """Return a hash that is equal for scenarios that differ only in name, briefings or colours."""
    return _compute_game_hashes(game)[0]


def compute_json_hash(value: Any) -> str:
    """Return the SHA-256 of the JSON of `value`. It depends on the order of a mapping's keys."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@cached(LRUCache(1_024), key=lambda game: game.scenario.hash, lock=threading.Lock())
def _compute_game_hashes(game: Game[Any]) -> tuple[str, str]:
    content = json.loads(game.scenario.document, object_hook=_remove_display_fields)
    for name in _IGNORED_FIELDS:
        content.pop(name, None)
    expert = (
        {name: repr(tuning) for name, tuning in game.tunings.items()},
        {name: dict(doctrine) for name, doctrine in game.doctrines.items()},
        {name: (bounds.low, bounds.high) for name, bounds in game.doctrine_ranges.items()},
    )
    return compute_json_hash(content), compute_json_hash(expert)


def _remove_display_fields(section: dict[str, Any]) -> dict[str, Any]:
    # A type or a ground may have one of these names too, and then its value is not a string.
    return {
        name: value
        for name, value in section.items()
        if not (name in _DISPLAY_FIELDS and isinstance(value, str))
    }
