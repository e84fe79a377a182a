"""Users and their tokens. A token is 256 random bits, so a fast hash stores it safely."""

import base64
import copy
import hashlib
import hmac
import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sql

from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    UnauthenticatedError,
)
from maproom.common.idempotency import require_same_request
from maproom.common.names import get_name_key, validate_user_name
from maproom.gateway.assignments import upgrade_user
from maproom.runtime.rpc import OWNER_NAME
from maproom.runtime.storage.database import Database
from maproom.v1.gateway_pb2 import ROLE_ADMIN, AddUserResponse, Quota, Role, User
from maproom.v1.record_pb2 import RequestFingerprint

MAX_USERS = 10_000  # names, so a reissued token does not count
IDEMPOTENCY_KEY_LIFETIME_S = 86_400
_RESERVED_NAMES = (OWNER_NAME, "maproom")  # "maproom" is the user of automatic actions


@dataclass(frozen=True)
class RequestOrigin:
    """Who asks for new users, and the request's fingerprint if it has an idempotency key."""

    user_name: str
    token: str
    fingerprint: RequestFingerprint | None


class UserRepository:
    """Stores users, and caches all of them so that authentication never reads the database."""

    def __init__(self, database: Database, owner_token: str) -> None:
        self._database = database
        self.revocation_listeners: list[Callable[[str], None]] = []  # called with the user's name
        self._table, self._requests = database.reflect_tables("users", "requests")
        self._load_users()
        self._owner = User(name=OWNER_NAME, role=ROLE_ADMIN)
        self._owner_token_hash = _hash_token(owner_token)

    def authenticate(self, token: str) -> User:
        """Return the user of `token`. Raises `UnauthenticatedError` if it is unknown or revoked."""
        user = self.find_token_user(token)
        if user is None:
            raise UnauthenticatedError(
                "the token is missing or wrong; use the link that `maproom link` prints, "
                "or a token from an admin"
            )
        if user.revoked_at_s:
            raise build_revoked_error(user.name)
        return user

    def find_token_user(self, token: str) -> User | None:
        """Return the user of `token`, even if it is revoked."""
        token_hash = _hash_token(token)
        is_owner = token_hash == self._owner_token_hash
        return self._owner if is_owner else self.by_token_hash.get(token_hash)

    def get_accounts(self) -> dict[str, tuple[str, User]]:
        """Return by name key the token hash and user that work, or else the latest revoked."""
        ordered = sorted(
            self.by_token_hash.items(),
            key=lambda item: (not item[1].revoked_at_s, item[1].added_at_s),
        )
        return {get_name_key(user.name): (token_hash, user) for token_hash, user in ordered}

    def list_users(self) -> list[User]:
        """Return the owner, then the other users by age, including the revoked ones."""
        return [self._owner, *sorted(self.by_token_hash.values(), key=lambda user: user.added_at_s)]

    def validate_new_names(self, names: Sequence[str]) -> None:
        """Raise unless every name can be given to a new user."""
        accounts = self.get_accounts()
        require_distinct_names(names)
        for name in names:
            validate_user_name(name)
            _, user = accounts.get(get_name_key(name), ("", None))
            if get_name_key(name) in _RESERVED_NAMES or (user and not user.revoked_at_s):
                raise FailedPreconditionError(
                    f"the name {name!r} is taken; choose another, or revoke it"
                )
        if len(accounts.keys() | map(get_name_key, names)) > MAX_USERS:
            raise FailedPreconditionError(f"the limit of {MAX_USERS:,} users has been reached")

    def add_users(
        self,
        requested: Sequence[User],
        origin: RequestOrigin,
        changed_users: Mapping[str, User] | None = None,
    ) -> list[AddUserResponse]:
        """Add all of the users or none, and return each with its token.

        `changed_users`, by token hash, are replaced in the same transaction.
        """
        self.validate_new_names([user.name for user in requested])
        if any(not user.role or user.role not in Role.values() for user in requested):
            raise InvalidArgumentError(
                "role: choose admin, operator, instructor, commander, observer or simulator"
            )
        new_users = [
            User(
                name=user.name,
                role=user.role,
                exercise=user.exercise,
                side=user.side,
                email=user.email,
            )
            for user in requested
        ]
        return self._issue_tokens(map(upgrade_user, new_users), origin, changed_users or {})

    def reissue_tokens(
        self, token_hashes: Sequence[str], origin: RequestOrigin
    ) -> list[AddUserResponse]:
        """Revoke these tokens, and return a copy of each one's user with a new token."""
        new_users = []
        revoked_users = {}
        for token_hash in token_hashes:
            new_users.append(copy.deepcopy(self.by_token_hash[token_hash]))
            new_users[-1].revoked_at_s = 0
            revoked_users[token_hash] = copy.deepcopy(self.by_token_hash[token_hash])
            revoked_users[token_hash].revoked_at_s = time.time()
        return self._issue_tokens(new_users, origin, revoked_users)

    def replay_request(
        self, names: Sequence[str], origin: RequestOrigin, has_reused_accounts: bool = False
    ) -> list[AddUserResponse]:
        """Return the users and tokens that this idempotency key created; empty if it is new.

        With `has_reused_accounts`, a name for which it created nothing gets an empty item.
        """
        if origin.fingerprint is None:
            return []
        has_key = self._requests.c.key_sha256 == origin.fingerprint.key_sha256
        query = self._requests.select().where(has_key, self._is_unexpired(time.time()))
        with self._database.begin_read() as db:
            if (row := db.execute(query).first()) is None:
                return []
        stored = RequestFingerprint(key_sha256=row.key_sha256, request_sha256=row.request_sha256)
        require_same_request(stored, origin.fingerprint)
        tokens = [_derive_token(origin, row.salt, name) for name in names]
        if not all(map(self.find_token_user, tokens)):
            self._load_users()  # a commit can succeed although it reported an error
        users = list(map(self.find_token_user, tokens))
        if not (all(users) or has_reused_accounts):
            raise FailedPreconditionError("idempotency_key: it was first used with another token")
        return [
            AddUserResponse(user=user, token=token if user else "")
            for user, token in zip(users, tokens, strict=True)
        ]

    def revoke_user(self, name: str) -> User:
        if name.casefold() == OWNER_NAME:
            raise FailedPreconditionError(
                "the owner's token is a file; replace that file, and start Maproom again"
            )
        token_hash, user = self.copy_active_user(name)
        user.revoked_at_s = time.time()
        self.save_user(token_hash, user)
        return user

    def set_quota(self, name: str, quota: Quota, kept_limits: Sequence[str]) -> User:
        """Replace a user's quota, except the limits that `kept_limits` names."""
        if unknown := set(kept_limits) - set(Quota.DESCRIPTOR.fields_by_name):
            raise InvalidArgumentError(
                f"keep: {min(unknown)[:80]!r} is not a limit; use cores or jobs"
            )
        if name.casefold() == OWNER_NAME:
            raise FailedPreconditionError("the owner has no quota")
        token_hash, user = self.copy_active_user(name)
        limits = {field.name: limit for field, limit in quota.ListFields()}
        current_limits = {field.name: limit for field, limit in user.quota.ListFields()}
        limits |= {field: current_limits.get(field) for field in kept_limits}
        user.quota.CopyFrom(Quota(**limits))
        self.save_user(token_hash, user)
        return user

    def _load_users(self) -> None:
        with self._database.begin_read() as db:
            rows = db.execute(self._table.select()).all()
        self.by_token_hash = {
            row.token_sha256: upgrade_user(User.FromString(row.user)) for row in rows
        }

    def _is_unexpired(self, now_s: float) -> sql.ColumnElement[bool]:
        return self._requests.c.created_at_s > now_s - IDEMPOTENCY_KEY_LIFETIME_S

    def copy_active_user(self, name: str) -> tuple[str, User]:
        """Return the token hash and a copy of the unrevoked user `name`."""
        for token_hash, user in self.by_token_hash.items():
            if not user.revoked_at_s and get_name_key(user.name) == get_name_key(name):
                return token_hash, copy.deepcopy(user)
        raise NotFoundError(f"there is no user {name[:80]!r} with a token that still works")

    def save_user(self, token_hash: str, user: User) -> None:
        """Insert or replace a user, and notify the listeners if that revokes the token."""
        with self._database.begin_write() as db:
            self._write_users(db, {token_hash: user})
        self._cache_users({token_hash: user})

    def _issue_tokens(
        self, users: Iterable[User], origin: RequestOrigin, changed_users: Mapping[str, User]
    ) -> list[AddUserResponse]:
        salt = secrets.token_bytes(32)
        now_s = time.time()
        added = []
        for user in users:
            user.added_by = origin.user_name
            user.added_at_s = now_s
            added.append(AddUserResponse(user=user, token=_derive_token(origin, salt, user.name)))
        users_by_hash = {_hash_token(response.token): response.user for response in added}
        users_by_hash |= changed_users
        with self._database.begin_write() as db:
            self._write_users(db, users_by_hash)
            db.execute(self._requests.delete().where(~self._is_unexpired(now_s)))
            if fingerprint := origin.fingerprint:
                insert = self._requests.insert().values(
                    key_sha256=fingerprint.key_sha256,
                    request_sha256=fingerprint.request_sha256,
                    salt=salt,
                    created_at_s=now_s,
                )
                db.execute(insert)
        self._cache_users(users_by_hash)
        return added

    def _write_users(self, db: sql.Connection, users_by_hash: Mapping[str, User]) -> None:
        if rows := [_build_row(token_hash, user) for token_hash, user in users_by_hash.items()]:
            db.execute(self._table.delete().where(self._table.c.token_sha256.in_(users_by_hash)))
            db.execute(self._table.insert(), rows)

    def _cache_users(self, users_by_hash: Mapping[str, User]) -> None:
        for token_hash, user in users_by_hash.items():
            previous = self.by_token_hash.get(token_hash)
            self.by_token_hash[token_hash] = copy.deepcopy(user)
            if previous and user.revoked_at_s and not previous.revoked_at_s:
                for listener in self.revocation_listeners:
                    listener(user.name)


def require_distinct_names(names: Iterable[str]) -> None:
    """Raise `InvalidArgumentError` if two of `names` would name one user."""
    listed_keys = set()
    for name in names:
        if get_name_key(name) in listed_keys:
            raise InvalidArgumentError(f"the name {name[:80]!r} is listed twice")
        listed_keys.add(get_name_key(name))


def build_revoked_error(name: str) -> UnauthenticatedError:
    return UnauthenticatedError(f"the token of {name} has been revoked")


def _derive_token(origin: RequestOrigin, salt: bytes, user_name: str) -> str:
    """Only the salt is stored, so only the caller's own token can produce this token again."""
    digest = hmac.digest(origin.token.encode(), salt + user_name.encode(), "sha256")
    # The prefix keeps a leading dash from being read as an option, and helps secret scanners.
    return f"mr_{base64.urlsafe_b64encode(digest).decode().rstrip('=')}"


def _build_row(token_hash: str, user: User) -> dict[str, object]:
    return {"token_sha256": token_hash, "user": user.SerializeToString()}


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
