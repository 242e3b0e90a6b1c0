"""The models that the tests of generated headers share."""

import sys

import numpy as np
import onnx
import onnxruntime
from generated import ROOT
from onnx import helper, numpy_helper

sys.path.append(str(ROOT / "tests/formats/tflite"))
from tflite_models import Model, Subgraph, options

AWKWARD = 'a "b" */ ??/ ../ \\\n#error é\\'


class OnnxModel:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs = [], [], {}

    def real(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def input(self, array, name=None):
        name = name or f"x{len(self.inputs)}"
        self.inputs[name] = array
        return name

    def add(self, op, *inputs, output=None, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        output = output or f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], name=output, **attributes))
        return output

    def save(self, path, outputs):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.inputs.items()
        ]
        ports = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", inputs, ports, self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
        return path

    def reference(self, path):
        return onnxruntime.InferenceSession(path).run(None, self.inputs)


def window_chain(seed):
    """Narrow, wide, narrow again, with random windows: what strips are for."""
    model = OnnxModel(seed)

    def pick(low, high, count=2):
        return model.random.integers(low, high + 1, count).tolist()

    def convolve(x, outputs, channels, **attributes):
        same = {"auto_pad": ["SAME_UPPER", "SAME_LOWER"][seed % 2]}
        window = same if seed % 3 == 0 else {"pads": pick(0, 2, 4), "dilations": pick(1, 2)}
        weights = model.real(outputs, channels, *pick(1, 3))
        return model.add("Conv", x, weights, model.real(outputs), strides=pick(1, 2), **window, **attributes)

    x = model.add("Transpose", model.input(model.real(1, 150 + seed, 23, 2)), perm=[0, 3, 1, 2])
    x = convolve(model.add("Tanh", convolve(x, 48, 2)), 48, 1, group=48)
    pool = {"count_include_pad": seed % 4 // 2} if seed % 2 else {}
    window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": pick(0, 1, 4), "ceil_mode": int(seed % 5 < 2)}
    x = model.add("AveragePool" if seed % 2 else "MaxPool", x, **window, **pool)
    return model, [model.add("Transpose", model.add("Conv", x, model.real(2, 48, 1, 1)), perm=[0, 2, 3, 1])]


def many_layers():
    """Layers with tables and unusual parameters, and outputs that are an input, a constant and each other."""
    model = OnnxModel()
    x = model.input(model.real(1, 3, 6, 5), AWKWARD)
    picks = model.input(np.array([2, -1, 0]))
    residual = model.add("Add", model.add("Conv", x, model.real(3, 3, 3, 3), pads=[1] * 4), x)
    joined = model.add("Concat", residual, model.add("Mul", x, model.real(3, 1, 1)), axis=1)
    resized = model.add("Resize", joined, "", np.float32([1, 1, 1.5, 2]), mode="linear")
    padded = model.add("Pad", model.add("Gather", resized, picks, axis=2), np.int64([0, 0, 1, 0, 0, 0, 0, 2]))
    softmax = model.add("Softmax", model.add("MatMul", padded, model.real(12, 7)), output=AWKWARD + "y")
    return model, [
        softmax,
        model.add("Flatten", softmax),
        model.add("ArgMax", model.add("ReduceMean", resized, axes=[3]), axis=2),
        model.add("Identity", picks),
        model.add("Shape", resized),
        model.add("Less", x, np.float32(0)),
    ]


def half_layers():
    """Every kind of layer that has a kernel for float16, with channels on both sides of a vector's length."""
    model = OnnxModel()

    def weights(*shape):
        return model.real(*shape) / np.float32(np.prod(shape[1:])) ** np.float32(0.5)

    y = model.add("Conv", model.input(model.real(1, 3, 12, 12)), weights(25, 3, 3, 3), model.real(25), pads=[1] * 4)
    y = model.add("Conv", model.add("HardSwish", y), weights(25, 1, 3, 3), group=25, pads=[1] * 4)
    y = model.add("Add", y, model.add("Conv", model.add("Relu", y), weights(25, 1, 5, 5), group=25, pads=[2] * 4))
    y = model.add("Conv", model.add("MaxPool", y, kernel_shape=[2, 2]), weights(23, 25, 3, 3), strides=[2, 2])
    y = model.add("Mul", y, model.add("Sigmoid", model.add("GlobalAveragePool", y)))
    y = model.add("ConvTranspose", model.add("AveragePool", y, kernel_shape=[2, 2]), weights(23, 9, 2, 2))
    y = model.add("Resize", y, "", np.float32([1, 1, 2, 2]), mode="linear")
    y = model.add("LayerNormalization", model.add("Reshape", y, np.int64([9, 100])), model.real(100))
    y = model.add("Div", model.add("MatMul", y, weights(17, 100).T.copy()), model.real(17) ** 2 + np.float32(1))
    return model, [y, model.add("MatMul", model.add("Softmax", y), model.add("Transpose", y))]


def short_weights():
    """Weights that float16 holds, against one row and against many."""
    model = OnnxModel()
    matrix = model.real(65, 131).astype(np.float16).astype(np.float32)
    return model, [model.add("MatMul", model.input(model.real(rows, 65)), matrix) for rows in (1, 7)]


def integer_layers():
    model, random = Model(), np.random.default_rng(1)
    graph = model.main

    def convolve(name, x, shape, output, **fields):
        table = options("Conv2D" if name == "CONV_2D" else "DepthwiseConv2D", strideW=1, strideH=1, **fields)
        # As in trained models, few weights are large, so AVX2 multiplies bytes and corrects for those.
        weights = graph.constant(random.normal(0, 45, shape).clip(-127, 127).astype(np.int8), (0.002, 0))
        bias = graph.constant(random.integers(-999, 999, output[-1], np.int32), (0.0002, 0))
        return graph.add(name, [x, weights, bias], [graph.tensor(np.int8, output, (0.1, 3))], table)

    x = graph.input(random.integers(-128, 128, (1, 64, 7, 4), np.int8), (0.1, -5))
    y = convolve("CONV_2D", x, (40, 3, 3, 4), (1, 64, 7, 40))
    y = convolve("DEPTHWISE_CONV_2D", y, (1, 3, 3, 40), (1, 64, 7, 40), depthMultiplier=1)
    y = convolve("CONV_2D", y, (4, 1, 1, 40), (1, 64, 7, 4))
    graph.add("ADD", [x, y], [graph.output(np.int8, (1, 64, 7, 4), (0.2, 1))], options("Add"))
    return model


def delay_line():
    """Outputs the input of two runs ago, so one state's next value is another's old one."""
    model = Model()
    main, setup = model.main, Subgraph(model)

    def handle(graph, name):
        return graph.add("VAR_HANDLE", [], [graph.tensor("RESOURCE")], options("VarHandle", sharedName=name))

    for name, value in [("near", 2), ("far", 1)]:
        setup.add("ASSIGN_VARIABLE", [handle(setup, name), setup.constant(np.full(3, value, np.float32))], [])
    main.add("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    near, far = handle(main, "near"), handle(main, "far")
    main.add("READ_VARIABLE", [far], [main.output(np.float32, [3])])
    old = main.add("READ_VARIABLE", [near], [main.tensor(np.float32, [3])])
    total = main.add("ADD", [old, main.input(np.float32([10, 20, 30]))], [main.tensor(np.float32, [3])])
    main.add("ASSIGN_VARIABLE", [near, total], [])
    main.add("ASSIGN_VARIABLE", [far, old], [])
    return model


def activation_products():
    """A quantized product of two activations, and a convolution with one output."""
    model = OnnxModel()
    x = model.input(model.random.integers(-9, 10, (1, 32, 7, 7)).astype(np.float32))
    scale, zero = np.float32(0.25), np.uint8(100)
    q = model.add("QuantizeLinear", x, scale, zero)
    q = model.add("QLinearMatMul", q, scale, zero, q, scale, zero, np.float32(2), zero)
    weights = model.random.integers(-9, 10, (1, 32, 3, 3)).astype(np.float32)
    return model, [model.add("Conv", model.add("DequantizeLinear", q, scale, zero), weights)]
