"""Small models for the tests of the command line."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parent.parent.parent
FASHION = ROOT / "examples/fashion/model.onnx"
WEIGHTS = np.arange(12, dtype=np.float32).reshape(4, 3)
X = np.array([[1, -2, 3, -4]], np.float32)


def save_model(command, nodes, inputs, outputs, constants=None):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(*port) for port in inputs],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()],
    )
    # No extension: a model is recognised by its content.
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), command.folder / "model")


def save_dense(command, batch=1, result="y"):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["product"]), helper.make_node("Abs", ["product"], [result])]
    save_model(command, nodes, [("x", TensorProto.FLOAT, [batch, 4])], [result], {"w": WEIGHTS})


def save_passthrough(command, shape, element_type=TensorProto.FLOAT):
    save_model(command, [helper.make_node("Identity", ["x"], ["y"])], [("x", element_type, shape)], ["y"])


def save_chain(command, names, operator="Neg"):
    """x, then one tensor of each name."""
    nodes = [helper.make_node(operator, [a], [b]) for a, b in zip(["x", *names], names, strict=False)]
    save_model(command, nodes, [("x", TensorProto.FLOAT, [1, 4])], names[-1:])


def save_doubling_loop(command):
    """y = x * 2 * 2 * 2, by a node named 'twice'."""
    value = helper.make_tensor_value_info
    body = helper.make_graph(
        [helper.make_node("Add", ["carried", "carried"], ["sum"], name="twice")],
        "body",
        [value("trip", TensorProto.INT64, []), value("go", TensorProto.BOOL, []), value("carried", 1, [1, 4])],
        [value("go", TensorProto.BOOL, []), value("sum", 1, [1, 4])],
    )
    nodes = [helper.make_node("Loop", ["trips", "", "x"], ["y"], body=body)]
    save_model(command, nodes, [("x", TensorProto.FLOAT, [1, 4])], ["y"], {"trips": np.array(3)})
