"""Writes small TFLite models, and runs them on inlay and on LiteRT's reference kernels."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def options(name, **fields):
    table = getattr(schema, f"{name}OptionsT")()
    for key, value in fields.items():
        assert hasattr(table, key), key
        setattr(table, key, value)
    return table


class Subgraph:
    def __init__(self, model):
        self.model = model
        self.index = len(model.table.subgraphs)
        self.table = schema.SubGraphT()
        self.table.tensors, self.table.inputs, self.table.outputs, self.table.operators = [], [], [], []
        model.table.subgraphs.append(self.table)

    def tensor(self, dtype, shape=(), quantization=None, **fields):
        """`quantization` is (scales, zero points) or (scales, zero points, axis)."""
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.table.tensors)}"
        tensor.type = getattr(schema.TensorType, dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper())
        tensor.shape = list(shape)
        if quantization:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.ravel(quantization[0]).tolist()
            tensor.quantization.zeroPoint = np.resize(quantization[1], np.size(quantization[0])).tolist()
            tensor.quantization.quantizedDimension = quantization[2] if len(quantization) > 2 else 0
        for key, value in fields.items():
            setattr(tensor, key, value)
        self.table.tensors.append(tensor)
        return len(self.table.tensors) - 1

    def constant(self, array, quantization=None, dtype=None, shape=None, **fields):
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        self.model.table.buffers.append(buffer)
        index = len(self.model.table.buffers) - 1
        return self.tensor(dtype or array.dtype, shape or array.shape, quantization, buffer=index, **fields)

    def input(self, array, quantization=None, **fields):
        self.table.inputs.append(self.tensor(array.dtype, array.shape, quantization, **fields))
        if self.index == 0:
            self.model.feeds[self.table.tensors[-1].name] = array
        return self.table.inputs[-1]

    def output(self, dtype, shape=(), quantization=None):
        self.table.outputs.append(self.tensor(dtype, shape, quantization))
        return self.table.outputs[-1]

    def add(self, name, inputs, outputs, table=None, **fields):
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if name == "BROADCAST_TO" else 1
        code.customCode = name if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
        self.model.table.operatorCodes.append(code)
        op = schema.OperatorT()
        op.opcodeIndex, op.inputs, op.outputs = len(self.model.table.operatorCodes) - 1, inputs, outputs
        if table:
            op.builtinOptions = table
            op.builtinOptionsType = getattr(schema.BuiltinOptions, type(table).__name__[:-1])
        for key, value in fields.items():
            setattr(op, key, value)
        self.table.operators.append(op)
        return outputs[0] if outputs else None


class Model:
    def __init__(self):
        self.table = schema.ModelT()
        self.table.version, self.table.subgraphs, self.table.operatorCodes = 3, [], []
        self.table.buffers = [schema.BufferT()]
        self.feeds = {}
        self.kernels = OpResolverType.BUILTIN_REF
        self.main = Subgraph(self)

    def bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.table.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def reference(self):
        runner = Interpreter(model_content=self.bytes(), experimental_op_resolver_type=self.kernels)
        for index, array in zip(self.main.table.inputs, self.feeds.values(), strict=True):
            runner.resize_tensor_input(index, array.shape)
        runner.allocate_tensors()
        for index, array in zip(self.main.table.inputs, self.feeds.values(), strict=True):
            runner.set_tensor(index, array)
        runner.invoke()
        # LiteRT cannot hand out a tensor that has no elements.
        return [
            runner.get_tensor(output["index"]) if output["shape"].all() else np.empty(output["shape"], output["dtype"])
            for output in runner.get_output_details()
        ]

    def saved(self, command):
        (command.folder / "model.tflite").write_bytes(self.bytes())
        return "model.tflite"

    def check(self, command, tolerance=None, arguments=()):
        """By default, integers must be equal."""
        results = command.infer(self.saved(command), *arguments, inputs=self.feeds)
        for got, want in zip(results, self.reference(), strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            slack = 1e-5 if want.dtype.kind == "f" else 0
            np.testing.assert_allclose(got.astype(float), want.astype(float), rtol=slack, atol=tolerance or slack)


def quantization_for(array, dtype):
    low, high = min(array.min(), 0), max(array.max(), 1e-3)
    if dtype == np.int16:
        return max(-low, high) / 32767, 0
    scale = (high - low) / 255
    return scale, round(np.iinfo(dtype).min - low / scale)


def quantize(array, dtype, quantization):
    scale = np.asarray(quantization[0])
    if scale.ndim:
        scale = scale.reshape([-1] + [1] * (array.ndim - 1 - quantization[2]))
    limits = np.iinfo(dtype)
    return np.clip(np.round(array / scale) + quantization[1], limits.min, limits.max).astype(dtype)


@dataclass
class Input:
    """An operand that is fed at run time. A bare array is a constant."""

    array: np.ndarray


@dataclass
class Weights:
    array: np.ndarray
    # That of the scales, where there is one for each channel.
    axis: int | None = 0

    def stored(self, dtype):
        if dtype == np.uint8:
            quantization = quantization_for(self.array, dtype)
            return quantize(self.array, dtype, quantization), quantization
        others = None if self.axis is None else tuple(set(range(self.array.ndim)) - {self.axis})
        quantization = (np.abs(self.array).max(others) / 127, 0, self.axis or 0)
        return quantize(self.array, np.int8, quantization), quantization


@dataclass
class Bias:
    array: np.ndarray


@dataclass
class Case:
    """One operator on float operands, from which its quantized forms are derived."""

    name: str
    operands: list
    table: object = None
    outputs: list = field(default_factory=lambda: [np.float32])
    # The types to quantize it to, with the steps by which inlay may differ.
    quantized: dict = field(default_factory=dict)
    # Whether all its real tensors share one quantization.
    shared: bool = False
    # The output's quantization by type, where TFLite prescribes it.
    fixed: dict = field(default_factory=dict)

    def model(self, dtype=None):
        model = Model()
        graph = model.main
        results = self.model().reference() if dtype else [None] * len(self.outputs)
        arrays = [getattr(operand, "array", operand) for operand in self.operands]
        common = None
        if dtype and self.shared:
            common = quantization_for(np.concatenate([a.ravel() for a in arrays if a.dtype == np.float32]), dtype)
        inputs, bias_scale = [], np.float32(1)
        for operand, array in zip(self.operands, arrays, strict=True):
            quantization = None
            if array is None:
                inputs.append(-1)
                continue
            if dtype and array.dtype == np.float32:
                if isinstance(operand, Weights):
                    array, quantization = operand.stored(dtype)
                elif isinstance(operand, Bias):
                    quantization = (bias_scale, 0, 0)
                    array = quantize(array, np.int64 if dtype == np.int16 else np.int32, quantization)
                else:
                    quantization = common or quantization_for(array, dtype)
                    array = quantize(array, dtype, quantization)
                bias_scale = bias_scale * np.float32(quantization[0])
            inputs.append((graph.input if isinstance(operand, Input) else graph.constant)(array, quantization))
        outputs = [
            graph.output(dtype, result.shape, self.fixed.get(dtype) or common or quantization_for(result, dtype))
            if dtype and kind == np.float32
            else graph.output(kind)
            for kind, result in zip(self.outputs, results, strict=True)
        ]
        graph.add(self.name, inputs, outputs, self.table)
        return model
