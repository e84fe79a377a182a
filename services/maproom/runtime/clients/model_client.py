"""A client of the inference service's model registry."""

import re
from collections.abc import Sequence

from maproom.common.chunking import build_add_model_requests
from maproom.common.errors import InvalidArgumentError, NotFoundError
from maproom.common.labels import format_model_label
from maproom.runtime.rpc import create_channel, translate_rpc_errors
from maproom.runtime.settings import Settings
from maproom.v1.inference_pb2 import ListModelsRequest, Model
from maproom.v1.inference_pb2_grpc import InferenceServiceStub
from maproom.v1.store_pb2 import ExportItemRequest
from maproom.v1.store_pb2_grpc import StoreServiceStub

_LIST_TIMEOUT_S = 10
_TRANSFER_TIMEOUT_S = 300


class ModelClient:
    def __init__(self, settings: Settings) -> None:
        channel = create_channel(settings, "inference")
        self._inference = InferenceServiceStub(channel)
        self._store = StoreServiceStub(channel)

    async def get_model(self, name: str) -> Model:
        """Return the metadata of the model that `find_model` resolves `name` to."""
        async with translate_rpc_errors("inference"):
            response = await self._inference.ListModels(
                ListModelsRequest(), timeout=_LIST_TIMEOUT_S, wait_for_ready=True
            )
        return find_model(response.models, name)

    async def add_model(self, name: str, content: bytes) -> Model:
        """Store the ONNX file `content` as the next version of `name`."""
        requests = build_add_model_requests(name, content)
        async with translate_rpc_errors("inference"):
            response = await self._inference.AddModel(
                requests, timeout=_TRANSFER_TIMEOUT_S, wait_for_ready=True
            )
        return response.model

    async def download_model(self, model: Model) -> bytes:
        request = ExportItemRequest(kind="models", key=format_model_label(model))
        async with translate_rpc_errors("inference"):
            call = self._store.ExportItem(request, timeout=_TRANSFER_TIMEOUT_S)
            batches = [batch async for batch in call]
        return b"".join(part.chunk for batch in batches for part in batch.parts)


def find_model(models: Sequence[Model], name: str, version: int = 0) -> Model:
    """Resolve a name, a label `NAME vVERSION` or a hash prefix. Version 0 means the latest.

    Raises:
        NotFoundError: if no model matches.
        InvalidArgumentError: if a hash prefix is ambiguous.
    """
    if by_version := {model.version: model for model in models if model.name == name}:
        version = version or max(by_version)
        if version not in by_version:
            known_versions = ", ".join(map(str, by_version))
            raise NotFoundError(f"{name} has no version {version}, only {known_versions}")
        return by_version[version]
    if label := re.fullmatch(r"(.{1,60}) v(\d{1,9})", name):
        return find_model(models, label[1], int(label[2]))
    if re.fullmatch("[0-9a-f]{8,64}", hash_prefix := name.lower()):
        matches = [model for model in models if model.sha256.startswith(hash_prefix)]
        if len({model.sha256 for model in matches}) > 1:
            raise InvalidArgumentError(
                f"several models' hashes begin with {name}; give more digits"
            )
        if matches:
            return max(  # one file may be stored under several names and versions
                matches,
                key=lambda model: (model.version == version, model.active, model.added_at_s),
            )
    raise NotFoundError(f"there is no model {name[:80]!r}; `maproom models list` shows them")
