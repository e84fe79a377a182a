"""Gives an exported model's further inputs a default of zeros, so that callers may omit them."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from maproom.policy.axes import INPUT_AXES
from maproom.policy.inputs import OMISSIBLE_INPUTS


def add_input_defaults(graph: onnx.GraphProto) -> None:
    """In ONNX, an initializer with the name of an input is its default."""
    for graph_input in graph.input:
        if graph_input.name in OMISSIBLE_INPUTS:
            _add_default(graph, graph_input)


def _add_default(graph: onnx.GraphProto, graph_input: onnx.ValueInfoProto) -> None:
    """The default has one row, which the graph expands to the rows of a standard input."""
    name = graph_input.name
    dynamic_axis_count = len(INPUT_AXES[name])
    dimensions = graph_input.type.tensor_type.shape.dim[dynamic_axis_count:]
    feature_shape = [dimension.dim_value for dimension in dimensions]
    default = np.zeros([1] * dynamic_axis_count + feature_shape, np.float32)
    graph.initializer.append(numpy_helper.from_array(default, name))
    graph.initializer.append(
        numpy_helper.from_array(np.array(feature_shape, np.int64), f"{name}_feature_shape")
    )
    for node in graph.node:
        node.input[:] = [f"{name}_expanded" if entry == name else entry for entry in node.input]
    nodes = [
        helper.make_node(
            "Shape", [OMISSIBLE_INPUTS[name]], [f"{name}_row_shape"], end=dynamic_axis_count
        ),
        helper.make_node(
            "Concat", [f"{name}_row_shape", f"{name}_feature_shape"], [f"{name}_shape"], axis=0
        ),
        helper.make_node("Expand", [name, f"{name}_shape"], [f"{name}_expanded"]),
    ]
    for node in reversed(nodes):  # a graph's nodes are in topological order
        graph.node.insert(0, node)
