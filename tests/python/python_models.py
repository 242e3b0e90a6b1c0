"""Small models, as bytes, for the tests of the Python module."""

from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).parents[2]
FASHION = ROOT / "examples/fashion/model.onnx"


def onnx_bytes(graph: str) -> bytes:
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> model {graph}').SerializeToString()


def pictures(count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).random((count, 1, 1, 28, 28), np.float32)


NEGATE = onnx_bytes("(float[n, 3] x) => (float[n, 3] y) { y = Neg(x) }")
APPEND = onnx_bytes("""(float[n, length] past, float[n, 1] x) => (float[n, 1] sum, float[n, more] present) {
    present = Concat<axis = 1>(past, x)
    axes = Constant<value_ints = [1]>()
    sum = ReduceSum(present, axes)
}""")
