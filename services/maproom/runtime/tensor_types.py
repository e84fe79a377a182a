"""The Open Inference Protocol's datatypes that Maproom serves."""

from typing import NamedTuple

from maproom.common.errors import InvalidArgumentError


class Datatype(NamedTuple):
    name: str  # in the protocol
    type_code: str  # for `struct` and NumPy
    onnx_type: str
    contents_field: str  # carries the values unless they are raw bytes


DATATYPES = (
    Datatype("FP32", "f", "tensor(float)", "fp32_contents"),
    Datatype("FP64", "d", "tensor(double)", "fp64_contents"),
    Datatype("BOOL", "?", "tensor(bool)", "bool_contents"),
    Datatype("INT32", "i", "tensor(int32)", "int_contents"),
    Datatype("INT64", "q", "tensor(int64)", "int64_contents"),
)
DATATYPE_BY_NAME = {datatype.name: datatype for datatype in DATATYPES}


def get_input_datatype(tensor_name: str, datatype_name: str) -> Datatype:
    """Return a datatype by its name in the protocol, or raise InvalidArgumentError."""
    if datatype_name not in DATATYPE_BY_NAME:
        raise InvalidArgumentError(
            f"inputs: the datatype of {tensor_name} must be one of {', '.join(DATATYPE_BY_NAME)}"
        )
    return DATATYPE_BY_NAME[datatype_name]
