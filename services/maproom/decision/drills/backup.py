"""Exports and imports drills as the items of a backup."""

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.decision.drills.attempts import AttemptManager
from maproom.decision.drills.store import DrillStore, get_drill_id
from maproom.decision.storage.record_store import RecordStore
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.runtime.backup import BackupHandler, require_part_type
from maproom.v1.drill_pb2 import StoredAttempt
from maproom.v1.store_pb2 import Item, Part


class DrillBackupHandler(BackupHandler):
    """An item is one drill with its attempts, and its key is the drill's id."""

    def __init__(
        self,
        store: DrillStore,
        attempts: AttemptManager,
        records: RecordStore,
        scenarios: ScenarioRepository,
    ) -> None:
        self._store = store
        self._attempts = attempts
        self._records = records
        self._scenarios = scenarios

    def list_items(self) -> list[Item]:
        members = self._records.list_class_members()
        return [
            Item(
                key=stored.drill.id,
                since_s=stored.drill.created_at_s,
                in_use="" if stored.drill.closed else "the drill is open",
                needs=[stored.scenario_hash],
                class_exercises=[
                    member.id
                    for member in members
                    if member.class_name.casefold() == stored.drill.class_name.casefold()
                ],
            )
            for stored in self._store.list_drills()
        ]

    def export_item(self, key: str) -> list[Part]:
        header = Part(drill=self._store.get_drill(key))
        return [header, *(Part(attempt=attempt) for attempt in self._store.list_attempts(key))]

    async def restore_item(self, parts: list[Part], user: str) -> bool:
        """Add the drill, its closure and its answers, unless the stored ones are newer."""
        imported = next(require_part_type(parts[:1], "drill")).drill
        drill_id = imported.drill.id
        attempts = [part.attempt for part in require_part_type(parts[1:], "attempt")]
        if not drill_id or any(get_drill_id(attempt.id) != drill_id for attempt in attempts):
            raise InvalidArgumentError("the item is damaged: an attempt is of another drill")
        if self._scenarios.find_missing_hashes({imported.scenario_hash}):
            raise FailedPreconditionError(
                f"the drill {drill_id} is not restored: its scenario {imported.scenario_hash} is "
                "missing"
            )
        newer_attempts = list(filter(self._is_newer, attempts))
        stored = self._store.find_drill(drill_id)
        if stored and not newer_attempts and stored.drill.closed >= imported.drill.closed:
            return False
        merged = stored or imported
        merged.drill.closed |= imported.drill.closed
        self._store.save_drill(merged, newer_attempts)
        self._attempts.evict_attempts(drill_id)
        return True

    async def remove_item(self, key: str, exported: list[Part]) -> None:
        if self.export_item(key) != exported:
            raise FailedPreconditionError(f"{key} has changed since it was copied, so it stays")
        self._store.delete_drill(key)
        self._attempts.evict_attempts(key)

    def _is_newer(self, imported: StoredAttempt) -> bool:
        stored = self._store.find_attempt(imported.id)
        return stored is None or imported.answer.submitted_at_s > stored.answer.submitted_at_s
