"""The standard set: well-known kinds of network as ONNX files, with seeded weights. Needs onnx and onnxruntime."""

import logging
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization


class Net:
    """Adds nodes, and keeps each tensor's channel count. Weights are scaled so that values stay near 1."""

    def __init__(self, channels: int) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.channels = {"x": channels}
        self.random = np.random.default_rng(0)

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def weights(self, shape: list[int], variance: float) -> str:
        return self.constant(self.random.normal(0, math.sqrt(variance), shape))

    def op(self, kind: str, *inputs: str, channels: int = 0, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        self.channels[name] = channels or self.channels[inputs[0]]
        return name

    def conv(self, x: str, outputs: int, size: int = 1, stride: int = 1, groups: int = 1, then: str = "Relu") -> str:
        depth = self.channels[x] // groups
        weights = self.weights([outputs, depth, size, size], (2 if then else 0.5) / (depth * size * size))
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": groups}
        y = self.op(
            "Conv", x, weights, self.weights([outputs], 0.01), channels=outputs, kernel_shape=[size] * 2, **window
        )
        if then == "Relu6":
            return self.op("Clip", y, self.constant(0), self.constant(6))
        if then == "Silu":
            return self.op("Mul", y, self.op("Sigmoid", y))
        return self.op(then, y) if then else y

    def dense(self, x: str, outputs: int) -> str:
        weights = self.weights([self.channels[x], outputs], 1 / self.channels[x])
        return self.op("Add", self.op("MatMul", x, weights, channels=outputs), self.weights([outputs], 0.01))

    def classify(self, x: str) -> str:
        return self.dense(self.op("Flatten", self.op("GlobalAveragePool", x)), 1000)

    def inverted_residual(self, x: str, growth: int, outputs: int, size: int, stride: int, excite: bool) -> str:
        then = "Silu" if excite else "Relu6"
        wide = self.channels[x] * growth
        y = self.conv(self.conv(x, wide, then=then) if growth > 1 else x, wide, size, stride, wide, then)
        if excite:
            squeezed = self.conv(self.op("GlobalAveragePool", y), self.channels[x] // 4, then=then)
            y = self.op("Mul", y, self.conv(squeezed, wide, then="Sigmoid"))
        y = self.conv(y, outputs, then="")
        return self.op("Add", x, y) if stride == 1 and self.channels[x] == outputs else y


def strides(first: int, count: int) -> list[int]:
    return [first] + [1] * (count - 1)


def mobilenet_v1(net: Net) -> str:
    x = net.conv("x", 32, 3, 2, then="Relu6")
    for outputs, first, count in [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 2, 6), (1024, 2, 2)]:
        for stride in strides(first, count):
            x = net.conv(net.conv(x, net.channels[x], 3, stride, net.channels[x], "Relu6"), outputs, then="Relu6")
    return net.classify(x)


def inverted_residuals(net: Net, stages: list[tuple[int, int, int, int]], excite: bool) -> str:
    """A stage is its channels, kernel size, first stride and number of blocks."""
    then = "Silu" if excite else "Relu6"
    x = net.inverted_residual(net.conv("x", 32, 3, 2, then=then), 1, 16, 3, 1, excite)
    for outputs, size, first, count in stages:
        for stride in strides(first, count):
            x = net.inverted_residual(x, 6, outputs, size, stride, excite)
    return net.classify(net.conv(x, 1280, then=then))


def mobilenet_v2(net: Net) -> str:
    stages = [(24, 3, 2, 2), (32, 3, 2, 3), (64, 3, 2, 4), (96, 3, 1, 3), (160, 3, 2, 3), (320, 3, 1, 1)]
    return inverted_residuals(net, stages, excite=False)


def efficientnet_b0(net: Net) -> str:
    stages = [(24, 3, 2, 2), (40, 5, 2, 2), (80, 3, 2, 3), (112, 5, 1, 3), (192, 5, 2, 4), (320, 3, 1, 1)]
    return inverted_residuals(net, stages, excite=True)


def resnet18(net: Net) -> str:
    x = net.op("MaxPool", net.conv("x", 64, 7, 2), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for outputs, first in [(64, 1), (128, 2), (256, 2), (512, 2)]:
        for stride in strides(first, 2):
            shortcut = x if stride == 1 else net.conv(x, outputs, 1, stride, then="")
            x = net.op("Relu", net.op("Add", net.conv(net.conv(x, outputs, 3, stride), outputs, 3, then=""), shortcut))
    return net.classify(x)


def unet(net: Net) -> str:
    def level(x: str, width: int) -> str:
        x = net.conv(net.conv(x, width, 3), width, 3)
        if width == 128:
            return x
        lower = level(net.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), 2 * width)
        raised = net.op("Resize", lower, "", net.constant([1, 1, 2, 2]), mode="linear")
        return net.conv(net.conv(net.op("Concat", x, raised, axis=1, channels=3 * width), width, 3), width, 3)

    return net.conv(level("x", 16), 2, then="")


def transformer(net: Net) -> str:
    x, width, heads = "x", net.channels["x"], 4

    def normalized_sum(a: str, b: str) -> str:
        return net.op("LayerNormalization", net.op("Add", a, b), net.constant([1] * width), net.weights([width], 0.01))

    def by_head(order: list[int]) -> str:
        return net.op(
            "Transpose", net.op("Reshape", net.dense(x, width), net.constant([0, 0, heads, -1], np.int64)), perm=order
        )

    for _ in range(4):
        scores = net.op("MatMul", by_head([0, 2, 1, 3]), by_head([0, 2, 3, 1]))
        shares = net.op("Softmax", net.op("Mul", scores, net.constant(math.sqrt(heads / width))))
        mixed = net.op("Transpose", net.op("MatMul", shares, by_head([0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = normalized_sum(x, net.dense(net.op("Reshape", mixed, net.constant([0, 0, -1], np.int64)), width))
        x = normalized_sum(x, net.dense(net.op("Gelu", net.dense(x, 4 * width)), width))
    return x


PICTURE = [1, 3, 224, 224]
MODELS: dict[Callable[[Net], str], list[int]] = {
    mobilenet_v1: PICTURE,
    mobilenet_v2: PICTURE,
    efficientnet_b0: PICTURE,
    resnet18: PICTURE,
    unet: [1, 3, 128, 128],
    transformer: [1, 128, 256],
}
ALSO_IN_INT8 = [mobilenet_v1, mobilenet_v2, resnet18]


def write_float(path: Path, build: Callable[[Net], str], shape: list[int]) -> None:
    net = Net(shape[1] if len(shape) == 4 else shape[-1])
    ports = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, of) for name, of in [("x", shape), (build(net), None)]
    ]
    graph = helper.make_graph(net.nodes, path.stem, ports[:1], ports[1:], net.constants)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    onnx.save(onnx.shape_inference.infer_shapes(model), path)


class Pictures(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.left = [{"x": x} for x in np.random.default_rng(1).uniform(-1, 1, [4, *PICTURE]).astype(np.float32)]

    def get_next(self) -> Any:
        return self.left.pop() if self.left else None


def write_standard_set(folder: Path) -> Iterator[Path]:
    # The quantizer advises a preparation that these graphs do not need.
    logging.getLogger().setLevel(logging.ERROR)
    folder.mkdir(parents=True, exist_ok=True)
    for build, shape in MODELS.items():
        write_float(path := folder / f"{build.__name__}.onnx", build, shape)
        yield path
    for build in ALSO_IN_INT8:
        source, path = folder / f"{build.__name__}.onnx", folder / f"{build.__name__}_int8.onnx"
        quantization.quantize_static(
            source, path, Pictures(), per_channel=True, activation_type=quantization.QuantType.QUInt8
        )
        yield path
