"""Converts the Open Inference Protocol's REST bodies to and from its gRPC messages.

Triton's extension for binary tensors is supported, since its clients use it by default: raw bytes
follow the JSON, whose length is in the header JSON_LENGTH_HEADER.
"""

import io
import struct
from itertools import chain
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError
from pydantic_core import to_json

from maproom.common.errors import InvalidArgumentError
from maproom.oip import oip_pb2 as api
from maproom.runtime.tensor_types import DATATYPE_BY_NAME, get_input_datatype

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"


class _Parameters(BaseModel):
    binary_data_size: NonNegativeInt | None = None  # of an input
    binary_data: bool | None = None  # of an output
    binary_data_output: bool = False  # of a request: the default of `binary_data`


class _Input(BaseModel):
    name: str
    shape: list[NonNegativeInt]
    datatype: str
    data: list[Any] = []  # flat or nested
    parameters: _Parameters = _Parameters()


class _Output(BaseModel):
    name: str
    parameters: _Parameters = _Parameters()


class InferBody(BaseModel):
    """The JSON of an inference request."""

    id: str = ""
    inputs: list[_Input]
    outputs: list[_Output] = []
    parameters: _Parameters = _Parameters()

    def is_binary_output(self, name: str) -> bool:
        choices = (output.parameters.binary_data for output in self.outputs if output.name == name)
        choice = next(choices, None)
        return self.parameters.binary_data_output if choice is None else choice


def parse_infer_body(content: bytes, json_length: str) -> tuple[InferBody, api.ModelInferRequest]:
    """Return the JSON and the gRPC request. `json_length` is the header's value, or ""."""
    try:
        json_size = int(json_length or len(content))
        body = InferBody.model_validate_json(content[:json_size])
    except ValidationError as error:
        details = error.errors()[0]
        field_path = ".".join(map(str, details["loc"])) or "the body"
        raise InvalidArgumentError(f"{field_path}: {details['msg']}") from None
    except ValueError:
        raise InvalidArgumentError(f"{JSON_LENGTH_HEADER} must be a whole number") from None
    request = api.ModelInferRequest(id=body.id)
    binary_data = io.BytesIO(content[json_size:])
    for tensor in body.inputs:
        try:
            request.inputs.add(name=tensor.name, datatype=tensor.datatype, shape=tensor.shape)
            size = tensor.parameters.binary_data_size
            raw = _encode_values(tensor) if size is None else binary_data.read(size)
        except (ValueError, OverflowError, struct.error) as error:
            raise InvalidArgumentError(f"inputs: {tensor.name[:80]} is invalid: {error}") from None
        request.raw_input_contents.append(raw)
    for output in body.outputs:
        request.outputs.add(name=output.name)
    return body, request


def render_infer_response(body: InferBody, response: api.ModelInferResponse) -> tuple[bytes, bytes]:
    """Return the JSON, and the binary data that follows it."""
    outputs = []
    binary_parts = []
    for tensor, raw in zip(response.outputs, response.raw_output_contents, strict=True):
        output = describe_tensor(tensor)
        if body.is_binary_output(tensor.name):
            output["parameters"] = {"binary_data_size": len(raw)}
            binary_parts.append(raw)
        else:
            type_code: Any = DATATYPE_BY_NAME[tensor.datatype].type_code
            output["data"] = memoryview(raw).cast(type_code).tolist()
        outputs.append(output)
    document = {
        "model_name": response.model_name,
        "model_version": response.model_version,
        "id": response.id,
        "outputs": outputs,
    }
    return to_json(document, inf_nan_mode="null"), b"".join(binary_parts)


def describe_tensor(tensor: Any) -> dict[str, Any]:
    return {"name": tensor.name, "datatype": tensor.datatype, "shape": list(tensor.shape)}


def _encode_values(tensor: _Input) -> bytes:
    type_code = get_input_datatype(tensor.name, tensor.datatype).type_code
    values = tensor.data
    while values and isinstance(values[0], list):
        if not all(isinstance(row, list) and len(row) == len(values[0]) for row in values):
            raise ValueError("the rows of `data` differ in length")
        values = list(chain.from_iterable(values))
    if tensor.datatype == "BOOL" and not all(value in (0, 1) for value in values):
        raise ValueError("`data` holds a value that is not BOOL")
    return struct.pack(f"<{len(values)}{type_code}", *values)
