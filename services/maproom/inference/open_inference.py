"""Serves the stored models over the Open Inference Protocol of KServe and Triton."""

import asyncio
from importlib.metadata import version
from typing import Any

import numpy as np

from maproom.common.errors import InvalidArgumentError, NotFoundError, ServiceError
from maproom.common.labels import format_model_label
from maproom.inference.registry.model_cache import ModelCache
from maproom.kernels.jit import Array
from maproom.oip import oip_pb2 as api
from maproom.oip import oip_pb2_grpc as rpc
from maproom.runtime.rpc import Context
from maproom.runtime.tensor_types import DATATYPE_BY_NAME, DATATYPES, Datatype, get_input_datatype
from maproom.v1.inference_pb2 import Model

_DATATYPE_BY_DTYPE: dict[Any, Datatype] = {
    np.dtype(datatype.type_code): datatype for datatype in DATATYPES
}
_NAME_BY_ONNX_TYPE = {datatype.onnx_type: datatype.name for datatype in DATATYPES}
# A call with more bytes of weights and inputs runs in a thread, so that it delays no turn.
_MAX_INLINE_BYTES = 2**20


class OpenInferenceServicer(rpc.GRPCInferenceServiceServicer):
    def __init__(self, model_cache: ModelCache) -> None:
        self._model_cache = model_cache

    async def ServerLive(
        self, request: api.ServerLiveRequest, context: Context
    ) -> api.ServerLiveResponse:
        return api.ServerLiveResponse(live=True)

    async def ServerReady(
        self, request: api.ServerReadyRequest, context: Context
    ) -> api.ServerReadyResponse:
        return api.ServerReadyResponse(ready=bool(self._model_cache.active))

    async def ServerMetadata(
        self, request: api.ServerMetadataRequest, context: Context
    ) -> api.ServerMetadataResponse:
        return api.ServerMetadataResponse(name="maproom", version=version("maproom"))

    async def ModelReady(
        self, request: api.ModelReadyRequest, context: Context
    ) -> api.ModelReadyResponse:
        try:
            await self._model_cache.get_policy(self._find_model(request.name, request.version))
        except ServiceError:
            return api.ModelReadyResponse(ready=False)
        return api.ModelReadyResponse(ready=True)

    async def ModelMetadata(
        self, request: api.ModelMetadataRequest, context: Context
    ) -> api.ModelMetadataResponse:
        model = self._find_model(request.name, request.version)
        versions = self._model_cache.list_versions(model.name)
        session = (await self._model_cache.get_policy(model)).session
        return api.ModelMetadataResponse(
            name=model.name,
            versions=map(str, versions),
            platform="onnx_onnxv1",
            inputs=map(_describe_tensor, session.get_inputs()),
            outputs=map(_describe_tensor, session.get_outputs()),
        )

    async def ModelInfer(
        self, request: api.ModelInferRequest, context: Context
    ) -> api.ModelInferResponse:
        model = self._find_model(request.model_name, request.model_version)
        policy = await self._model_cache.get_policy(model)
        raw_inputs = request.raw_input_contents
        if raw_inputs and len(raw_inputs) != len(request.inputs):
            raise InvalidArgumentError("raw_input_contents: give one for each input, or none")
        tensors = {
            tensor.name: _decode_tensor(tensor, raw_inputs[index] if raw_inputs else None)
            for index, tensor in enumerate(request.inputs)
        }
        output_names = [output.name for output in request.outputs] or policy.output_names
        is_small = policy.size_bytes + request.ByteSize() < _MAX_INLINE_BYTES
        if is_small and not policy.fixed_shapes.sizes:  # looping and padding can take much longer
            results = policy.run(tensors, output_names)
        else:
            results = await asyncio.to_thread(policy.run, tensors, output_names)
        response = api.ModelInferResponse(
            model_name=model.name, model_version=str(model.version), id=request.id
        )
        for name, array in zip(output_names, results, strict=True):
            _add_output(response, name, array, is_raw=bool(raw_inputs))
        return response

    def _find_model(self, name: str, version: str) -> Model:
        """The name `@GAME` means that game's active model."""
        if version and not (version.isdecimal() and len(version) < 10 and int(version)):
            raise NotFoundError(f"a version is a whole number from 1, not {version[:80]!r}")
        if name.startswith("@"):
            model = self._model_cache.get_active_model(name[1:])
        else:
            model = self._model_cache.find_model(name, int(version or 0))
        if version and model.version != int(version):
            raise NotFoundError(
                f"{name[:80]} is {format_model_label(model)}, not version {version}"
            )
        return model


def _decode_tensor(tensor: api.ModelInferRequest.InferInputTensor, raw: bytes | None) -> Array:
    datatype = get_input_datatype(tensor.name, tensor.datatype)
    shape = list(tensor.shape)
    try:
        if raw is not None:
            return np.frombuffer(raw, datatype.type_code).reshape(shape)
        values = getattr(tensor.contents, datatype.contents_field)
        return np.array(values, datatype.type_code).reshape(shape)
    except ValueError:
        raise InvalidArgumentError(
            f"inputs: the values of {tensor.name} do not fill the shape {shape}"
        ) from None


def _add_output(response: api.ModelInferResponse, name: str, array: Any, is_raw: bool) -> None:
    datatype = _DATATYPE_BY_DTYPE.get(getattr(array, "dtype", None))
    if datatype is None:
        raise InvalidArgumentError(
            f"outputs: {name} is none of {', '.join(DATATYPE_BY_NAME)}; ask for others"
        )
    output = response.outputs.add(name=name, datatype=datatype.name, shape=array.shape)
    if is_raw:
        response.raw_output_contents.append(array.tobytes())
    else:
        getattr(output.contents, datatype.contents_field).extend(array.ravel().tolist())


def _describe_tensor(tensor: Any) -> api.ModelMetadataResponse.TensorMetadata:
    shape = [size if isinstance(size, int) else -1 for size in tensor.shape]
    datatype = _NAME_BY_ONNX_TYPE.get(tensor.type, "")
    return api.ModelMetadataResponse.TensorMetadata(
        name=tensor.name, datatype=datatype, shape=shape
    )
