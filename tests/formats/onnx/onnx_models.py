"""Small ONNX models, and their comparison with ONNX Runtime or ONNX's own reference."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

RANDOM = np.random.default_rng(7)


class Constant:
    """An operand that is stored in the model. Other arrays become its inputs."""

    def __init__(self, values, dtype=None):
        self.array = np.asarray(values, dtype)


def floats(*shape, low=-1.0, high=1.0, dtype=np.float32):
    return np.asarray(RANDOM.uniform(low, high, shape), dtype)


def integers(*shape, low=0, high=10, dtype=np.int64):
    return np.asarray(RANDOM.integers(low, high, shape), dtype)


def weights(*shape, **bounds):
    return Constant(floats(*shape, **bounds))


def ints(*values):
    return Constant(values, np.int64)


def reals(*values):
    return Constant(values, np.float32)


class Case:
    """One node. `oracle` is "reference" where ONNX Runtime has no kernel."""

    def __init__(self, operator, opset, *operands, outputs=1, oracle="runtime", slack=0, **attributes):
        self.operator, self.opset, self.oracle, self.slack = operator, opset, oracle, slack
        named = {f"x{i}": operand for i, operand in enumerate(operands) if operand is not None}
        self.inputs = {name: x for name, x in named.items() if not isinstance(x, Constant)}
        self.constants = [
            numpy_helper.from_array(x.array, name) for name, x in named.items() if name not in self.inputs
        ]
        names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
        self.node = helper.make_node(operator, names, [f"y{i}" for i in range(outputs)], **attributes)

    def __str__(self):
        return f"{self.operator}-{self.opset}"

    def model(self, dynamic: bool) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(x.dtype), [None] * x.ndim if dynamic else x.shape
            )
            for name, x in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.node.output]
        graph = helper.make_graph([self.node], "case", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def expected_outputs(model: onnx.ModelProto, inputs: dict, oracle="runtime") -> list[np.ndarray]:
    if oracle == "reference":
        return ReferenceEvaluator(model).run(None, inputs)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    # Otherwise its 8-bit products saturate on AVX2.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def check(command, model: onnx.ModelProto, inputs: dict, oracle="runtime", slack=0) -> None:
    """`slack` is how many steps a quantized result may differ by."""
    onnx.save(model, command.folder / "model.onnx")
    expected = expected_outputs(model, inputs, oracle)
    for got, want in zip(command.infer("model.onnx", inputs=inputs), expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        tolerance = {np.float16: 4e-3, np.float32: 1e-4, np.float64: 1e-7}.get(want.dtype.type, 0)
        np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=tolerance, atol=tolerance + slack)
