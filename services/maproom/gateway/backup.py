"""Exports and restores the users."""

import time
from collections import defaultdict
from collections.abc import Iterable

from maproom.common.names import get_name_key
from maproom.gateway.assignments import merge_assignments, upgrade_user
from maproom.gateway.users import UserRepository
from maproom.runtime.backup import BackupHandler, require_part_type
from maproom.v1.gateway_pb2 import User
from maproom.v1.store_pb2 import ImportItemRequest, ImportItemResponse, Part, StoredUser

_MAX_NAMES_SHOWN = 20


class UserBackupHandler(BackupHandler):
    """Backs up the users as one item.

    A backup cannot show which tokens were revoked after it was made, so a token that is new to this
    system is withheld unless the admin asks for it. It is stored as revoked at the time when it was
    issued, which distinguishes it from one that an admin revoked.
    """

    def __init__(self, users: UserRepository) -> None:
        self._users = users

    def export_item(self, key: str) -> list[Part]:
        return [
            Part(user=StoredUser(user=user, token_sha256=token_hash))
            for token_hash, user in list(self._users.by_token_hash.items())
        ]

    async def import_item(self, request: ImportItemRequest, user: str) -> ImportItemResponse:
        stored_users = [part.user for part in require_part_type(request.parts, "user")]
        response = ImportItemResponse()
        enabled_names = []
        withheld_names = []
        revoked_names = []
        users_by_name = defaultdict[str, dict[str, User]](dict)
        for token_hash, existing in self._users.by_token_hash.items():
            users_by_name[get_name_key(existing.name)][token_hash] = existing
        # Revocations first, since they free a name; then the newest, so that it gets the name.
        stored_users.sort(key=lambda item: (not _is_revoked(item.user), -item.user.added_at_s))
        for stored in stored_users:
            current = self._users.by_token_hash.get(stored.token_sha256)
            same_name_users = users_by_name[get_name_key(stored.user.name)]
            merged = _merge_user(
                current, stored.user, same_name_users.values(), request.restore_tokens
            )
            same_name_users[stored.token_sha256] = merged
            if _is_withheld(merged):
                withheld_names.append(merged.name)
            if merged == current:
                continue
            self._users.save_user(stored.token_sha256, merged)
            response.changed = True
            if not merged.revoked_at_s:
                enabled_names.append(merged.name)
            elif current and not current.revoked_at_s:
                revoked_names.append(merged.name)
        if withheld_names:
            response.left.append(
                f"The tokens of {_format_names(withheld_names)} do not work here, as they may have "
                "been revoked since the backup. To enable them, restore with --restore-tokens."
            )
        if enabled_names:
            response.notes.append(f"The tokens of {_format_names(enabled_names)} work again.")
        if revoked_names:
            response.notes.append(f"Revoked, as in the backup: {_format_names(revoked_names)}.")
        return response

    async def recover_items(self) -> list[str]:
        """Memory still holds every user whose row was damaged while the gateway ran."""
        for token_hash, user in list(self._users.by_token_hash.items()):
            self._users.save_user(token_hash, user)
        return []


def _merge_user(
    current: User | None, stored: User, same_name_users: Iterable[User], restore_tokens: bool
) -> User:
    """Return the user to store. A revocation on either side is final."""
    merged = User()
    merged.CopyFrom(current or stored)
    merge_assignments(merged, upgrade_user(stored))
    if _is_revoked(merged):
        return merged
    if _is_revoked(stored):
        merged.revoked_at_s = stored.revoked_at_s
    elif current is None or _is_withheld(current):
        merged.added_at_s = merged.added_at_s or time.time()
        if any(
            not user.revoked_at_s or user.added_at_s > merged.added_at_s for user in same_name_users
        ):
            merged.revoked_at_s = time.time()  # the name has a working token, or had a later one
        else:
            merged.revoked_at_s = 0 if restore_tokens else merged.added_at_s
    return merged


def _is_withheld(user: User) -> bool:
    return bool(user.revoked_at_s) and user.revoked_at_s == user.added_at_s


def _is_revoked(user: User) -> bool:
    return bool(user.revoked_at_s) and not _is_withheld(user)


def _format_names(names: list[str]) -> str:
    shown = ", ".join(sorted(names)[:_MAX_NAMES_SHOWN])
    hidden_count = len(names) - _MAX_NAMES_SHOWN
    return f"{shown} and {hidden_count:,} more" if hidden_count > 0 else shown
