"""Splits stored items and model files into chunks for gRPC streams."""

import hashlib
from collections.abc import Iterable, Iterator

from maproom.v1 import inference_pb2 as api
from maproom.v1.store_pb2 import Part

CHUNK_BYTES = 2**20
MAX_ITEM_BYTES = 2**30
# In restore order: a kind depends only on the kinds before it.
ITEM_KINDS = ("scenarios", "models", "swaps", "exercises", "drills", "jobs", "users", "audit")


def split_into_chunks(content: bytes) -> Iterator[bytes]:
    """Yield `content` in slices of at most `CHUNK_BYTES`."""
    for start in range(0, len(content), CHUNK_BYTES):
        yield content[start : start + CHUNK_BYTES]


def compute_parts_sha256(parts: Iterable[Part]) -> str:
    """Return the hex digest that identifies an item's content."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.SerializeToString(deterministic=True))  # the order of a map varies
    return digest.hexdigest()


def batch_parts(parts: Iterable[Part]) -> Iterator[list[Part]]:
    """Yield `parts` in batches of about `CHUNK_BYTES`."""
    batch = []
    batch_bytes = 0
    for part in parts:
        batch.append(part)
        batch_bytes += part.ByteSize()
        if batch_bytes >= CHUNK_BYTES:
            yield batch
            batch = []
            batch_bytes = 0
    if batch:
        yield batch


def build_add_model_requests(name: str, content: bytes) -> Iterator[api.AddModelRequest]:
    """Yield the request stream of AddModel: the name, then the file in chunks."""
    yield api.AddModelRequest(name=name)
    yield from (api.AddModelRequest(chunk=chunk) for chunk in split_into_chunks(content))
