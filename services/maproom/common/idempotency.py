"""Detects a repeated create request by its idempotency key."""

import hashlib
import secrets
from typing import Protocol

from maproom.common.errors import FailedPreconditionError, InvalidArgumentError
from maproom.v1.record_pb2 import RequestFingerprint

ID_LENGTH = 12  # hexadecimal digits
MAX_KEY_LENGTH = 128


class KeyedRequest(Protocol):
    idempotency_key: str

    def SerializeToString(self, *, deterministic: bool = ...) -> bytes: ...


def compute_fingerprint(request: KeyedRequest, user_name: str) -> RequestFingerprint | None:
    """Return what to store with the created resource, or None if the request has no key."""
    if not request.idempotency_key:
        return None
    if len(request.idempotency_key) > MAX_KEY_LENGTH:
        raise InvalidArgumentError(
            f"idempotency_key: at most {MAX_KEY_LENGTH} characters are allowed"
        )
    scoped_key = f"{user_name}\0{request.idempotency_key}".encode()
    body = type(request).__name__.encode() + request.SerializeToString(deterministic=True)
    return RequestFingerprint(
        key_sha256=hashlib.sha256(scoped_key).hexdigest(),
        request_sha256=hashlib.sha256(body).hexdigest(),
    )


def require_same_request(stored: RequestFingerprint, received: RequestFingerprint) -> None:
    """Raise `FailedPreconditionError` if a key is reused for a different request."""
    if stored != received:
        raise FailedPreconditionError(
            "idempotency_key: it was already used for a different request"
        )


def create_resource_id(fingerprint: RequestFingerprint | None) -> str:
    """Return a random id, or one derived from the request's key, so that a repeat finds it."""
    digits = fingerprint.key_sha256 if fingerprint else secrets.token_hex()
    return digits[:ID_LENGTH]
