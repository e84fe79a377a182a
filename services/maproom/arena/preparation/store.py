"""Prepared matchups in the data directory, which the command line and the services share.

A file is replaced atomically, and its name determines its content, so writers need no lock.
"""

import json
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from cachetools import LRUCache

from maproom.arena.preparation.matchup import Matchup, compute_json_hash
from maproom.arena.preparation.result import Preparation
from maproom.common.atomic_write import write_atomically

_FORMAT = 1
_KEY_LENGTH = 24
_MAX_CACHED_FILES = 1_024


def get_store_directory(data_directory: Path) -> Path:
    return data_directory / "preparations"


class PreparationStore:
    """Holds a directory per matchup, with a file for each set of candidate models."""

    def __init__(self, data_directory: Path) -> None:
        self.directory = get_store_directory(data_directory)
        self._cache = LRUCache[Path, Preparation](_MAX_CACHED_FILES)

    def find(self, matchup: Matchup, model_hashes: Collection[str]) -> Preparation | None:
        """Return the result for exactly these models, unless it is missing or damaged."""
        return self._read_file(self._get_file(matchup, model_hashes))

    def find_with_any_models(self, matchup: Matchup) -> Preparation | None:
        """Return any result for `matchup`. Its doctrine does not depend on the models."""
        files = sorted(self._get_file(matchup, ()).parent.glob("*.json"))
        return next(filter(None, map(self._read_file, files)), None)

    def save(self, matchup: Matchup, model_hashes: Collection[str], result: Preparation) -> None:
        """Store `result`. If this raises OSError, `find` still returns it in this process."""
        file = self._get_file(matchup, model_hashes)
        self._cache[file] = result
        fields = result.model_dump(mode="json")
        document = {
            "format": _FORMAT,
            "matchup": matchup.model_dump(mode="json"),
            "preparation": fields,
            "checksum": _compute_checksum(file, fields),
        }
        write_atomically(file, json.dumps(document, indent=1).encode())

    def _get_file(self, matchup: Matchup, model_hashes: Collection[str]) -> Path:
        return _build_file_path(self.directory, matchup.key, frozenset(model_hashes))

    def _read_file(self, file: Path) -> Preparation | None:
        if file not in self._cache:
            try:
                document = json.loads(file.read_bytes())
                fields = document["preparation"]
                expected = (_FORMAT, _compute_checksum(file, fields))
                if (document["format"], document["checksum"]) != expected:
                    return None
                self._cache[file] = Preparation.model_validate(fields)
            except (OSError, ValueError, KeyError, TypeError, RecursionError):
                return None
        return self._cache[file]


@lru_cache(_MAX_CACHED_FILES)  # every turn of an exercise looks its file up several times
def _build_file_path(directory: Path, matchup_key: str, model_hashes: frozenset[str]) -> Path:
    models_key = compute_json_hash(sorted(model_hashes))[:_KEY_LENGTH]
    return directory / matchup_key[:_KEY_LENGTH] / f"{models_key}.json"


def _compute_checksum(file: Path, fields: object) -> str:
    """It covers the file's name, so that a copy never passes for another matchup's result."""
    return compute_json_hash([file.parent.name, file.name, fields])
