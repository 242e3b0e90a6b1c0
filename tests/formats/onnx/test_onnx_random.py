"""Seeded random graphs against ONNX Runtime, on every backend. Any tensor may be an output: inner ones and views too.

INLAY_SEEDS=2000 makes a longer run.
"""

import math
import os
import random
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import expected_outputs

OPSETS = [helper.make_opsetid("", 17)]
MOST_ELEMENTS = 400_000


class RandomGraph:
    """Each method in BLOCKS adds a few nodes that read `x`, or nothing if they do not fit it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes, self.constants = [], []
        # Large pictures make the plan run chains.
        side = self.random.choice([4, 6, 10, 72])
        shape = (self.random.choice([1, 1, 2]), self.random.choice([2, 3, 8, 18]), side, side + 2)
        self.input = self.numbers.standard_normal(shape, np.float32)
        self.shapes = {"x": shape}
        for _ in range(self.random.randint(3, 12)):
            names = list(self.shapes)
            x = names[-1] if self.random.random() < 0.6 else self.random.choice(names)
            if math.prod(self.shapes[x]) <= MOST_ELEMENTS:
                self.random.choice(BLOCKS)(self, x, self.shapes[x])
        self.op("Neg", list(self.shapes)[-1])

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, shape, terms):
        return self.constant(self.numbers.standard_normal(shape, np.float32) / np.float32(math.sqrt(terms)))

    def op(self, kind, *inputs, outputs=1, **attributes):
        names = [f"t{len(self.shapes) + i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(kind, inputs, names, **attributes))
        stored = {tensor.name: tensor for tensor in self.constants}
        types = {name: helper.make_tensor_type_proto(TensorProto.FLOAT, shape) for name, shape in self.shapes.items()}
        types |= {name: helper.make_tensor_type_proto(t.data_type, t.dims) for name, t in stored.items()}
        inferred = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(kind, 17), self.nodes[-1], types, stored
        )
        for name in names:
            self.shapes[name] = tuple(axis.dim_value for axis in inferred[name].tensor_type.shape.dim)
        return self.random.choice(names)

    def like(self, shape):
        return self.random.choice([name for name, other in self.shapes.items() if other == shape])

    def activation(self, x, shape):
        self.op(self.random.choice(["Relu", "Sigmoid", "Tanh", "Abs", "HardSwish", "Identity"]), x)

    def arithmetic(self, x, shape):
        other = self.like(shape) if self.random.random() < 0.7 else self.weights(shape[-1:], 1)
        self.op(self.random.choice(["Add", "Add", "Sub", "Max"]), *self.random.sample([x, other], 2))

    def convolution(self, x, shape):
        if len(shape) == 4 and shape[1] <= 64:
            size, groups = self.random.choice([1, 3]), self.random.choice([1, 1, shape[1]])
            channels = shape[1] if groups > 1 else self.random.choice([shape[1], 4, 24])
            weights = self.weights((channels, shape[1] // groups, size, size), shape[1] // groups * size * size)
            strides = [self.random.choice([1, 1, 2])] * 2
            y = self.op(
                "Conv", x, weights, self.weights([channels], 4), group=groups, pads=[size // 2] * 4, strides=strides
            )
            self.random.choice([self.activation, self.arithmetic, self.concat])(y, self.shapes[y])

    def pool(self, x, shape):
        if len(shape) == 4 and min(shape[2:]) >= 2:
            self.op(self.random.choice(["MaxPool", "AveragePool"]), x, kernel_shape=[2, 2], strides=[2, 2])

    def concat(self, x, shape):
        parts = [x, *(self.like(shape) for _ in range(self.random.randint(1, 2)))]
        self.op("Concat", *self.random.sample(parts, len(parts)), axis=self.random.randrange(len(shape)))

    def split(self, x, shape):
        # The first axis with several elements gives contiguous parts, which the plan makes views.
        axes = [axis for axis, extent in enumerate(shape) if extent > 1]
        if axes:
            axis = self.random.choice([axes[0], *axes[:2]])
            cut = self.random.randint(1, shape[axis] - 1)
            part = self.op("Split", x, self.constant([cut, shape[axis] - cut]), axis=axis, outputs=2)
            self.random.choice([self.activation, self.view, self.split])(part, self.shapes[part])

    def view(self, x, shape):
        if len(shape) < 5 and self.random.random() < 0.4:
            self.op("Unsqueeze", x, self.constant([self.random.randint(0, len(shape))]))
        else:
            self.op("Flatten", x, axis=self.random.randint(0, len(shape)))

    def transpose(self, x, shape):
        self.op("Transpose", x, perm=self.random.sample(range(len(shape)), len(shape)))

    def slice(self, x, shape):
        axis, step = self.random.randrange(len(shape)), self.random.choice([1, 2, -1])
        bounds = (shape[axis] // 2, 2**40 if step > 0 else -(2**40), axis, step)
        self.op("Slice", x, *(self.constant([number]) for number in bounds))

    def product(self, x, shape):
        if shape[-1] <= 512:
            self.op("MatMul", x, self.weights((shape[-1], self.random.choice([shape[-1], 6])), shape[-1]))

    def attention(self, x, shape):
        if len(shape) >= 2 and max(shape[-2:]) <= 80:
            order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
            scores = self.op("MatMul", self.op("Tanh", x), self.op("Transpose", self.op("Sigmoid", x), perm=order))
            self.op("MatMul", self.op("Softmax", scores), self.like(shape))

    def reduce(self, x, shape):
        self.op(self.random.choice(["ReduceMean", "ReduceMax"]), x, axes=[self.random.randrange(len(shape))])

    def model(self):
        read = {name for node in self.nodes for name in node.input}
        share = self.random.choice([0, 0.2, 0.6])
        outputs = [name for name in self.shapes if name != "x" and (name not in read or self.random.random() < share)]
        self.random.shuffle(outputs)
        free = self.random.choice([(), (), (0,), (0, 2, 3)])
        declared = [None if axis in free else extent for axis, extent in enumerate(self.input.shape)]
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, declared)]
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "random", inputs, ports, self.constants)
        return helper.make_model(graph, opset_imports=OPSETS, ir_version=10)


BLOCKS = [
    *[RandomGraph.convolution, RandomGraph.split] * 3,
    *[RandomGraph.activation, RandomGraph.arithmetic, RandomGraph.concat, RandomGraph.view] * 2,
    RandomGraph.pool,
    RandomGraph.transpose,
    RandomGraph.slice,
    RandomGraph.product,
    RandomGraph.attention,
    RandomGraph.reduce,
]


def cpu_backends(command):
    listed = re.search(r"--backend \w+:\{(.*?)\}", command("run", "--help").stdout)[1].split(",")
    return [name for name in listed if name != "opencl"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("INLAY_SEEDS", "100"))))
def test_a_random_graph_agrees_with_onnx_runtime(command, seed):
    graph = RandomGraph(seed)
    model = graph.model()
    expected = expected_outputs(model, {"x": graph.input})
    onnx.save(model, command.folder / "model.onnx")
    command("convert", "model.onnx", "-o", "model.inlay")
    file = "model.inlay" if seed % 2 else "model.onnx"
    for backend in cpu_backends(command):
        results = command.infer(file, "--backend", backend, "--threads", 1 + seed % 3, inputs={"x": graph.input})
        for port, got, want in zip(model.graph.output, results, expected, strict=True):
            assert got.shape == want.shape
            allowed = 1e-4 * max(1, np.abs(want).max())
            np.testing.assert_allclose(got, want, rtol=0, atol=allowed, err_msg=f"{port.name} on {backend}")
