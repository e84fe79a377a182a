"""Backups and archives. Both are zip files of stored items, and `restore` imports either."""

import io
import json
import os
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed, serialize_length_prefixed

from maproom.client.connection import LONG_CALL_TIMEOUT_S, Connection
from maproom.client.errors import MaproomError
from maproom.common.atomic_write import open_atomically
from maproom.common.chunking import ITEM_KINDS, MAX_ITEM_BYTES, batch_parts, compute_parts_sha256
from maproom.v1 import store_pb2 as api
from maproom.v1.store_pb2_grpc import StoreServiceStub

_FORMAT_VERSION = 1
_INDEX_MEMBER = "index.json"
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    DecodeError,
)


@dataclass
class BackupResult:
    """The outcome of `Client.back_up`, `archive` or `restore`.

    Attributes:
        counts: The number of items transferred, by kind.
        left: One message for each item that was skipped or incomplete, with the reason.
        notes: Database repairs, and other side effects.
    """

    counts: Counter[str] = field(default_factory=Counter)
    left: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class BackupsMixin:
    """The methods of `Client` that write and import backups."""

    _connection: Connection

    def back_up(self, file: str | Path) -> BackupResult:
        """Write all stored data to `file`, a zip file that must not exist yet."""
        return BackupClient(self._connection).back_up(Path(file))

    def restore(self, file: str | Path, restore_tokens: bool = False) -> BackupResult:
        """Import the items of a backup or archive that this system lacks. Newer data is kept.

        The backup's tokens become valid only with `restore_tokens`, because any of them may have
        been revoked since.
        """
        return BackupClient(self._connection).restore(Path(file), restore_tokens)

    def archive(
        self,
        file: str | Path,
        older_than_days: float | None = None,
        exercises: Sequence[str] = (),
        models: Sequence[str] = (),
        audit: bool = False,
        confirm_running: Callable[[list[str]], bool] | None = None,
    ) -> BackupResult:
        """Move exercises, drills and models to a new zip file. `restore` imports them again.

        A class's drills are archived with the last of its exercises.

        Args:
            file: The file to create.
            older_than_days: Selects every ended exercise, closed drill and unused model this old.
            exercises: Ids of further exercises.
            models: Further models: `NAME` for every version, or `NAME vN` for one.
            audit: Also selects the audit trail's days that ended `older_than_days` ago.
            confirm_running: Called with the ids of those of `exercises` that have not ended, before
                anything changes. Unless it returns True, they stay. By default they are archived,
                with a note.
        """
        before_s = 0.0 if older_than_days is None else time.time() - older_than_days * 86_400
        return BackupClient(self._connection).archive(
            Path(file), before_s, exercises, models, audit, confirm_running
        )


class BackupClient:
    """Implements `Client.back_up`, `archive` and `restore` with the store service's calls."""

    def __init__(self, connection: Connection) -> None:
        self._call = connection.call
        self._stub = StoreServiceStub(connection.channel)

    def back_up(self, file: Path) -> BackupResult:
        """Export every stored item to the new `file`."""
        _require_new_file(file)
        result = BackupResult(notes=self._repair_databases())

        def list_items() -> Iterator[api.Item]:
            # Exercises before models and scenarios, so that everything they reference is included.
            for kind in reversed(ITEM_KINDS):
                with _skip_conflicts(result):
                    yield from self._list_items(kind)

        result.counts.update(kind for kind, _ in self._write_archive(file, list_items(), result))
        return result

    def archive(
        self,
        file: Path,
        before_s: float,
        exercises: Sequence[str],
        models: Sequence[str],
        audit: bool,
        confirm_running: Callable[[list[str]], bool] | None,
    ) -> BackupResult:
        """Export the named items and those unused since before `before_s`, then delete them."""
        result = BackupResult()
        stored_exercises = self._list_items("exercises")
        selected = _select_items(stored_exercises, before_s, exercises, result, "exercise")
        running_ids = [item.key for item in selected if item.in_use]
        if running_ids and confirm_running and not confirm_running(running_ids):
            result.left += [f"{key} stays: it has not ended" for key in running_ids]
            selected = [item for item in selected if not item.in_use]
        if audit:
            selected += [day for day in self._list_items("audit") if day.since_s < before_s]
        archived_ids = {item.key for item in selected}
        selected += _select_drills(self._list_items("drills"), before_s, archived_ids, result)
        stored_models = self._list_items("models")
        for model in stored_models:
            if model.opponent_in and archived_ids.issuperset(model.opponent_in):
                model.in_use = ""  # the server checks again, once those exercises have been removed
        for model in _select_items(stored_models, before_s, models, result, "model"):
            if model.in_use:
                result.left.append(f"{model.key} stays: {model.in_use}")
            else:
                selected.append(model)
        if not selected:
            return result
        _require_new_file(file)
        scenario_hashes = {scenario_hash for item in selected for scenario_hash in item.needs}
        scenarios = [item for item in self._list_items("scenarios") if item.key in scenario_hashes]
        for (kind, key), sha256 in self._write_archive(
            file, [*selected, *scenarios], result
        ).items():
            if kind != "scenarios":
                request = api.RemoveItemRequest(kind=kind, key=key, sha256=sha256)
                with _skip_conflicts(result):
                    self._call(self._stub.RemoveItem, request, LONG_CALL_TIMEOUT_S)
                    result.counts[kind] += 1
                    if kind == "exercises" and key in running_ids:
                        result.notes.append(f"{key} had not ended, and goes on if it is restored.")
        return result

    def restore(self, file: Path, restore_tokens: bool = False) -> BackupResult:
        """Import every item of `file`. A corrupt file is rejected before anything changes."""
        result = BackupResult()
        try:
            with zipfile.ZipFile(file) as archive:
                members = _read_checked_index(archive)
                result.notes += self._repair_databases()
                for kind, member in members:
                    parts = _parse_parts(archive.read(member))
                    with _skip_conflicts(result):
                        response = self._import_item(kind, parts, restore_tokens)
                        if response.changed:
                            result.counts[kind] += 1
                        result.left += response.left
                        result.notes += response.notes
        except _CORRUPTION_ERRORS:
            message = f"{file} is not a Maproom backup, or is damaged"
            raise MaproomError(message, grpc.StatusCode.INVALID_ARGUMENT) from None
        return result

    def _repair_databases(self) -> list[str]:
        request = api.RepairDatabasesRequest()
        return list(self._call(self._stub.RepairDatabases, request, LONG_CALL_TIMEOUT_S).notes)

    def _list_items(self, kind: str) -> list[api.Item]:
        return list(self._call(self._stub.ListItems, api.ListItemsRequest(kind=kind)).items)

    def _write_archive(
        self, file: Path, items: Iterable[api.Item], result: BackupResult
    ) -> dict[tuple[str, str], str]:
        """Write `file` atomically and durably, and return each item's hash by kind and key."""
        hashes: dict[tuple[str, str], str] = {}
        index: list[dict[str, str]] = []
        with open_atomically(file) as stream:
            os.fchmod(stream.fileno(), 0o600)
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for item, parts in self._export_items(items, result):
                    member = f"{item.kind}/{len(index)}"
                    archive.writestr(member, _serialize_parts(parts))
                    index.append({"kind": item.kind, "key": item.key, "member": member})
                    hashes[item.kind, item.key] = compute_parts_sha256(parts)
                document = {"format": _FORMAT_VERSION, "items": index}
                archive.writestr(_INDEX_MEMBER, json.dumps(document))
        return hashes

    def _export_items(
        self, items: Iterable[api.Item], result: BackupResult
    ) -> Iterator[tuple[api.Item, list[api.Part]]]:
        def download(
            request: api.ExportItemRequest, **options: Any
        ) -> list[api.ExportItemResponse]:
            return list(self._stub.ExportItem(request, **options))

        for item in items:
            # An item is not found if someone has archived it since it was listed.
            with _skip_conflicts(result):
                request = api.ExportItemRequest(kind=item.kind, key=item.key)
                batches = self._call(download, request, LONG_CALL_TIMEOUT_S)
                result.left += [batch.damage for batch in batches if batch.damage]
                yield item, [part for batch in batches for part in batch.parts]

    def _import_item(
        self, kind: str, parts: list[api.Part], restore_tokens: bool
    ) -> api.ImportItemResponse:
        def upload(_: None, **options: Any) -> api.ImportItemResponse:
            requests = (
                api.ImportItemRequest(kind=kind, parts=batch, restore_tokens=restore_tokens)
                for batch in batch_parts(parts)
            )
            return self._stub.ImportItem(requests, **options)

        return self._call(upload, None, LONG_CALL_TIMEOUT_S) if parts else api.ImportItemResponse()


@contextmanager
def _skip_conflicts(result: BackupResult) -> Iterator[None]:
    """Record a conflict or corruption of one item in `result`, so that the others continue."""
    try:
        yield
    except MaproomError as error:
        if error.code not in (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.NOT_FOUND):
            raise
        result.left.append(str(error))


def _require_new_file(file: Path) -> None:
    if file.exists():
        raise MaproomError(
            f"{file} exists already; name a new file", grpc.StatusCode.ALREADY_EXISTS
        )
    if not file.parent.is_dir():
        raise MaproomError(f"the folder {file.parent} does not exist", grpc.StatusCode.NOT_FOUND)


def _select_items(
    items: list[api.Item],
    before_s: float,
    names: Sequence[str],
    result: BackupResult,
    kind_label: str,
) -> list[api.Item]:
    """Return the named items, and old ones not in use. A model's name selects every version."""

    def get_aliases(item: api.Item) -> set[str]:
        return {item.key, item.key.rpartition(" v")[0]}

    if unknown := set(names).difference(*map(get_aliases, items)):
        raise MaproomError(f"there is no {kind_label} {min(unknown)!r}", grpc.StatusCode.NOT_FOUND)
    named = [item for item in items if get_aliases(item) & set(names)]
    old = [item for item in items if item.since_s < before_s and item not in named]
    result.left += [f"{item.key} stays: {item.in_use}" for item in old if item.in_use]
    return named + [item for item in old if not item.in_use]


def _select_drills(
    drills: list[api.Item], before_s: float, archived_ids: set[str], result: BackupResult
) -> list[api.Item]:
    """Return the old closed drills, and those whose class's last exercises are being archived."""
    keys = [
        drill.key
        for drill in drills
        if drill.class_exercises and archived_ids.issuperset(drill.class_exercises)
    ]
    return _select_items(drills, before_s, keys, result, "drill")


def _read_checked_index(archive: zipfile.ZipFile) -> list[tuple[str, str]]:
    """Verify every member's checksum, and return (kind, member name) pairs in import order."""
    if any(member.file_size > MAX_ITEM_BYTES for member in archive.infolist()) or archive.testzip():
        raise zipfile.BadZipFile
    index = json.loads(archive.read(_INDEX_MEMBER))
    if index["format"] != _FORMAT_VERSION:
        raise MaproomError(
            "the backup was made by a later Maproom; upgrade", grpc.StatusCode.INVALID_ARGUMENT
        )
    members = [(item["kind"], item["member"]) for item in index["items"]]
    return sorted(members, key=lambda member: ITEM_KINDS.index(member[0]))


def _serialize_parts(parts: Iterable[api.Part]) -> bytes:
    stream = io.BytesIO()
    for part in parts:
        serialize_length_prefixed(part, stream)
    return stream.getvalue()


def _parse_parts(content: bytes) -> list[api.Part]:
    stream = io.BytesIO(content)
    return list(iter(lambda: parse_length_prefixed(api.Part, stream), None))
