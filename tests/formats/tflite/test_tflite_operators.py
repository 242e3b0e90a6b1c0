"""Each stateless operator against LiteRT's reference kernels, in float and quantized."""

import itertools

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from tflite_models import Bias, Case, Input, Model, Weights, options

random = np.random.default_rng(1)
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
I8, U8, I16 = np.int8, np.uint8, np.int16
EXACT = {I8: 0, U8: 0, I16: 0}
BYTES = {I8: 0, U8: 0}
SIGNED = {I8: 0, I16: 0}
# For the operators that inlay computes in float.
CLOSE = {I8: 1}


def real(*shape, low=-2.0, high=2.0):
    return random.uniform(low, high, shape).astype(np.float32)


def x(*shape, **limits):
    return Input(real(*shape, **limits))


def ints(*items):
    return np.array(items, np.int32)


def one(item):
    return np.array(item, np.int32)


def flags(*shape):
    return Input(real(*shape) > 0)


def moves(name, operands, table=None, outputs=1):
    return Case(name, operands, table, [np.float32] * outputs, {I8: 0}, shared=True)


def elementwise():
    for name in ["CEIL", "COS", "FLOOR", "NEG", "ROUND", "SIGN", "SIN", "SQUARE", "ZEROS_LIKE"]:
        yield Case(name, [x(3, 11)])
    for name in ["HARD_SWISH", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1"]:
        for high in [0.5, 7, 90]:
            yield Case(name, [x(9, 99, low=-high / 2, high=high)], quantized=BYTES)
    for name in ["ABS", "ELU", "EXP"]:
        yield Case(name, [x(9, 99, low=-4, high=7)], quantized={I8: 0})
    yield Case("LOG", [x(9, 99, low=0.1)], quantized={I8: 0})
    for name in ["RSQRT", "SQRT"]:
        yield Case(name, [x(9, 99, low=0.1)], quantized=CLOSE)
    yield Case("GELU", [x(9, 99)], options("Gelu", approximate=True), quantized=BYTES)
    yield Case("GELU", [x(9, 99)], options("Gelu"), quantized=BYTES)
    yield Case("LEAKY_RELU", [x(9, 99)], options("LeakyRelu", alpha=0.2), quantized=BYTES)
    unit = {I8: (1 / 256, -128), U8: (1 / 256, 0), I16: (2**-15, 0)}
    signed_unit = {I8: (1 / 128, 0), U8: (1 / 128, 128), I16: (2**-15, 0)}
    # In int16, TFLite interpolates these two in a coarse table.
    yield Case("LOGISTIC", [x(9, 99, low=-7)], quantized={**BYTES, I16: 2}, fixed=unit)
    yield Case("TANH", [x(9, 99)], quantized={**BYTES, I16: 2}, fixed=signed_unit)
    for width, high in [(2, 2), (7, 9), (300, 30)]:
        yield Case("SOFTMAX", [x(999, width, high=high)], options("Softmax", beta=1.5), quantized=EXACT, fixed=unit)
    yield Case("LOG_SOFTMAX", [x(9, 7)], quantized=CLOSE, fixed={I8: (1 / 16, 127)})
    yield Case("L2_NORMALIZATION", [x(9, 7)], options("L2Norm"), quantized=CLOSE, fixed=signed_unit)
    yield Case("FAKE_QUANT", [x(99)], options("FakeQuant", min=-1.1, max=1.5, numBits=5))
    for name in ["Add", "Sub", "Mul"]:
        table = options(name, fusedActivationFunction=RELU)
        yield Case(name.upper(), [x(2, 19, 1, 17), x(13, 17, high=5)], table, quantized=EXACT)
        yield Case(name.upper(), [x(99, 17), x(99, 17, low=-0.3)], options(name), quantized=EXACT)
        yield Case(name.upper(), [x(99, 17), real(1, low=1)], options(name), quantized=BYTES)
    yield Case("DIV", [x(3, 5), x(5, low=1)], options("Div", fusedActivationFunction=RELU_N1_TO_1))
    for name in ["FLOOR_DIV", "FLOOR_MOD", "ATAN2"]:
        yield Case(name, [x(3, 5), x(3, 5)])
    for name in ["DIV", "FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR"]:
        yield Case(name, [Input(ints(7, -7, 7, -7)), ints(2, 2, -2, -2)], outputs=[np.int32])
    yield Case("RIGHT_SHIFT", [Input(ints(77, -77)), ints(2, 3)], outputs=[np.int32])
    yield Case("POW", [x(3, 5, low=0.1), x(5)])
    yield Case("PRELU", [x(1, 4, 4, 5), real(1, 1, 5)], quantized=CLOSE)
    yield Case("SQUARED_DIFFERENCE", [x(9, 5), x(5)], quantized=CLOSE)
    yield Case("ADD_N", [x(3, 5), x(3, 5), x(3, 5)])
    yield moves("MAXIMUM", [x(3, 5), x(5)])
    yield moves("MINIMUM", [x(3, 5), x(5)])
    for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
        yield Case(name, [Input(real(9, 5).round()), real(5).round()], None, [np.bool_], {I8: 0}, shared=True)
    yield Case("LOGICAL_AND", [flags(3, 5), flags(5)], outputs=[np.bool_])
    yield Case("LOGICAL_OR", [flags(3, 5), flags(5)], outputs=[np.bool_])
    yield Case("LOGICAL_NOT", [flags(5)], outputs=[np.bool_])
    yield moves("SELECT", [flags(5), x(5, 5), x(5, 5)])
    yield moves("SELECT_V2", [flags(5), x(5, 5), x(5, 1)])
    yield Case("CAST", [x(9)], outputs=[np.int32])
    yield Case("BITCAST", [x(9)], outputs=[np.int32])


def reductions():
    for axes, keep in [(ints(1, 2), True), (ints(1, 2), False), (ints(-1, 3), False)]:
        table = options("Reducer", keepDims=keep)
        yield Case("MEAN", [x(2, 5, 7, 39), axes], table, quantized=EXACT)
        yield Case("SUM", [x(2, 5, 7, 9), axes], table, quantized=EXACT)
        yield moves("REDUCE_MAX", [x(2, 5, 7, 9), axes], table)
    yield moves("REDUCE_MIN", [x(3, 4), Input(one(0))], options("Reducer"))
    yield Case("REDUCE_PROD", [x(3, 4), one(1)], options("Reducer"))
    yield Case("REDUCE_ANY", [flags(9, 2), one(1)], options("Reducer"), [np.bool_])
    yield Case("REDUCE_ALL", [flags(9, 2), one(1)], options("Reducer"), [np.bool_])
    yield Case("ARG_MAX", [x(3, 9, 2), one(1)], options("ArgMax", outputType=2), [np.int32], {I8: 0})
    yield Case("ARG_MIN", [x(3, 9), ints(-1)], options("ArgMin", outputType=4), [np.int64])
    yield Case("TOPK_V2", [x(3, 9), one(4)], None, [np.float32, np.int32], {I8: 0}, shared=True)
    yield Case("CUMSUM", [x(3, 9), one(0)], options("Cumsum", exclusive=True))
    yield Case("CUMSUM", [x(3, 9), one(-1)], options("Cumsum", reverse=True))


def spatial():
    for padding in [SAME, VALID]:
        step = {"padding": padding, "strideW": 2, "strideH": 1}
        window = {**step, "dilationHFactor": 2, "fusedActivationFunction": RELU6 * padding}
        for depth in [6, 3]:
            operands = [x(2, 9, 10, 6), Weights(real(8, 3, 2, depth)), Bias(real(8))]
            yield Case("CONV_2D", operands, options("Conv2D", **window), quantized=EXACT if depth == 6 else SIGNED)
        for times in [1, 2]:
            operands = [x(2, 9, 10, 6), Weights(real(1, 3, 2, 6 * times), 3), Bias(real(6 * times))]
            table = options("DepthwiseConv2D", depthMultiplier=times, **window)
            yield Case("DEPTHWISE_CONV_2D", operands, table, quantized=EXACT)
        for width in [9, 10]:
            operands = [ints(1, 6, width, 4), Weights(real(4, 2, 3, 3))]
            operands += [x(1, 6 - padding, 5 - padding, 3), Bias(real(4))]
            yield Case("TRANSPOSE_CONV", operands, options("TransposeConv", **step), quantized=CLOSE)
        volume = options("Conv3D", strideD=3, dilationDFactor=1, **window)
        yield Case("CONV_3D", [x(1, 7, 6, 5, 2), real(2, 3, 2, 2, 4), real(4)], volume)
        operands = [ints(1, 6, 4, 6, 3), real(3, 2, 2, 3, 2), x(1, 2, 4 - padding, 3, 2), real(3)]
        yield Case("CONV_3D_TRANSPOSE", operands, options("Conv3D", strideD=3, **step))
        pool = options("Pool2D", filterWidth=3, filterHeight=2, fusedActivationFunction=RELU * padding, **step)
        yield Case("AVERAGE_POOL_2D", [x(2, 7, 8, 9 + 9 * padding)], pool, quantized=EXACT, shared=True)
        yield Case("MAX_POOL_2D", [x(2, 7, 8, 9 + 9 * padding)], pool, quantized=EXACT, shared=True)
        yield Case("L2_POOL_2D", [x(2, 7, 8, 3)], pool)
    # Here LiteRT rounds once, whereas TFLite 2.19 and inlay round twice, as for a convolution.
    rounds_twice = {I8: 1, U8: 1, I16: 1}
    for keep, axis in [(False, None), (True, 0)]:
        table = options("FullyConnected", keepNumDims=keep, fusedActivationFunction=RELU * keep)
        yield Case(
            "FULLY_CONNECTED", [x(7, 9, 20), Weights(real(33, 20), axis), Bias(real(33))], table, quantized=rounds_twice
        )
    operands = [x(2, 3, 4), Weights(real(5, 12), None), None]
    yield Case("FULLY_CONNECTED", operands, options("FullyConnected"), quantized=rounds_twice)
    yield Case("BATCH_MATMUL", [x(2, 1, 5, 4), x(3, 5, 6)], options("BatchMatMul", adjX=True), quantized=CLOSE)
    yield Case("BATCH_MATMUL", [x(2, 4, 5), real(6, 5)], options("BatchMatMul", adjY=True), quantized=CLOSE)
    for mode in [{}, {"alignCorners": True}, {"halfPixelCenters": True}]:
        for size in [ints(12, 20), ints(5, 23)]:
            table = options("ResizeBilinear", **mode)
            yield Case("RESIZE_BILINEAR", [x(2, 6, 10, size[0] + 7), size], table, quantized=EXACT, shared=True)
        for size in [ints(12, 20), ints(5, 82), Input(ints(9, 7))]:
            yield moves("RESIZE_NEAREST_NEIGHBOR", [x(1, 6, 10, 2), size], options("ResizeNearestNeighbor", **mode))


def movement():
    yield moves("RESHAPE", [x(2, 6), ints(3, -1)])
    yield moves("RESHAPE", [x(2, 6), Input(ints(3, -1))])
    yield moves("RESHAPE", [x(2, 6)], options("Reshape", newShape=[-1, 3, 2]))
    yield moves("SQUEEZE", [x(1, 6, 1)], options("Squeeze"))
    yield moves("SQUEEZE", [x(1, 6, 1)], options("Squeeze", squeezeDims=[-1]))
    yield moves("EXPAND_DIMS", [x(2, 6), one(-1)])
    yield moves("TRANSPOSE", [x(2, 3, 4), ints(2, 0, 1)])
    yield moves("CONCATENATION", [x(2, 3), x(2, 1), real(2, 2)], options("Concatenation", axis=-1))
    yield Case("CONCATENATION", [x(9, 30), x(9, 10, high=5)], options("Concatenation", axis=1), quantized={U8: 0})
    yield moves("PACK", [x(2, 3), x(2, 3)], options("Pack", valuesCount=2, axis=-1))
    yield moves("UNPACK", [x(2, 3, 4)], options("Unpack", num=3, axis=-2), 3)
    yield moves("SPLIT", [one(-1), x(2, 6)], options("Split", numSplits=3), 3)
    yield moves("SPLIT_V", [x(2, 6), ints(1, -1, 2), one(1)], options("SplitV", numSplits=3), 3)
    yield moves("SLICE", [x(4, 6), ints(1, 2), ints(2, -1)])
    yield moves("SLICE", [x(4, 6), Input(ints(1, 2)), Input(ints(-1, 3))])
    for masks in [
        {},
        {"beginMask": 5, "endMask": 2},
        {"beginMask": 2, "endMask": 5},
        {"shrinkAxisMask": 5},
        {"newAxisMask": 2, "shrinkAxisMask": 1},
        {"ellipsisMask": 2},
        {"ellipsisMask": 1, "newAxisMask": 4},
    ]:
        for begin in [ints(1, -1, -3), Input(ints(1, -1, -3))]:
            operands = [x(4, 5, 6, 7), begin, ints(9, 1, -1), ints(2, -2, 1)]
            yield moves("STRIDED_SLICE", operands, options("StridedSlice", **masks))
    yield moves("STRIDED_SLICE", [x(9), ints(2), ints(3), ints(1)], options("StridedSlice", offset=True))
    for begin, end, step in itertools.product((-9, -3, 9), (-9, 2), (1, -1)):
        start = Input(ints(begin)) if end == 2 else ints(begin)
        yield Case("STRIDED_SLICE", [x(5), start, ints(end), ints(step)], options("StridedSlice"))
    # With `offset`, LiteRT leaves its output unwritten wherever the distance leads off the axis.
    for begin, distance in [(-9, 2), (-3, 3), (-2, -2), (9, -3)]:
        for start, masks in [(ints(begin), {}), (Input(ints(begin)), {}), (ints(begin), {"beginMask": 1})]:
            operands = [x(5), start, ints(distance), ints(np.sign(distance))]
            yield Case("STRIDED_SLICE", operands, options("StridedSlice", offset=True, **masks))
    yield moves("REVERSE_V2", [x(2, 3, 4), ints(1, 2)])
    yield moves("PAD", [x(1, 3, 4, 2), ints([0, 0], [1, 2], [0, 1], [3, 0])])
    yield moves("PADV2", [x(3, 4), Input(ints([1, 2], [0, 1])), real(1)])
    yield moves("MIRROR_PAD", [x(3, 4), ints([1, 2], [2, 0])], options("MirrorPad", mode=0))
    yield moves("MIRROR_PAD", [x(3, 4), ints([1, 2], [2, 0])], options("MirrorPad", mode=1))
    yield moves("TILE", [x(2, 3), ints(2, 3)])
    yield moves("BROADCAST_TO", [x(3, 1), ints(2, 3, 4)])
    yield moves("DEPTH_TO_SPACE", [x(1, 2, 3, 8)], options("DepthToSpace", blockSize=2))
    yield moves("SPACE_TO_DEPTH", [x(1, 4, 6, 3)], options("SpaceToDepth", blockSize=2))
    yield moves("SPACE_TO_BATCH_ND", [x(2, 5, 4, 3), ints(2, 3), ints([1, 0], [0, 2])])
    yield moves("SPACE_TO_BATCH_ND", [x(2, 5, 3), ints(4), ints([1, 2])])
    yield moves("BATCH_TO_SPACE_ND", [x(12, 3, 2, 3), ints(2, 3), ints([1, 0], [0, 2])])
    yield moves("BATCH_TO_SPACE_ND", [x(8, 2, 3), ints(4), ints([1, 2])])


def indexing():
    yield moves("GATHER", [x(2, 5, 3), Input(ints([4, 0], [1, 1]))], options("Gather", axis=1))
    yield moves("GATHER", [x(2, 5, 3), Input(ints([2, 0], [1, 1]))], options("Gather", axis=-1, batchDims=-1))
    yield moves("GATHER_ND", [x(2, 5, 3), Input(ints([1, 4], [0, 1]))])
    yield Case("EMBEDDING_LOOKUP", [Input(ints(4, 0, 4)), real(5, 3)])
    yield Case("SCATTER_ND", [Input(ints([3], [0], [3])), x(3, 2), ints(5, 2)])
    yield Case("SPARSE_TO_DENSE", [Input(ints([0, 1], [2, 0])), ints(3, 2), x(2), real()], options("SparseToDense"))
    yield Case("SEGMENT_SUM", [x(4, 2), Input(ints(0, 0, 1, 2))])
    yield Case("DYNAMIC_UPDATE_SLICE", [x(4, 5), x(2, 3), Input(ints(1, 4))])
    for axis in [-1, 0]:
        yield Case("ONE_HOT", [Input(ints([0, 3], [-1, 2])), one(3), real(), real()], options("OneHot", axis=axis))
    for name in ["MAX", "MIN", "PROD", "SUM"]:
        yield Case(f"UNSORTED_SEGMENT_{name}", [x(4, 2), Input(ints(2, -1, 0, 2)), one(4)])
    yield Case("REVERSE_SEQUENCE", [x(5, 2, 3), Input(ints(4, 0, 5))], options("ReverseSequence", batchDim=2))
    yield Case("MATRIX_DIAG", [x(2, 3)])
    yield Case("BUCKETIZE", [Input(real(3, 5).round())], options("Bucketize", boundaries=[-1, 0.5, 1]), [np.int32])
    yield Case("BROADCAST_ARGS", [Input(ints(3, 1)), ints(2, 1, 4)], outputs=[np.int32])
    operands = [x(40, 4), x(40), one(30), np.float32(0.25), np.float32(-1)]
    yield Case("NON_MAX_SUPPRESSION_V4", operands, outputs=[np.int32, np.int32])
    yield Case("NON_MAX_SUPPRESSION_V5", [*operands, np.float32(0)], outputs=[np.int32, np.float32, np.int32])
    yield Case("FILL", [Input(ints(2, 3)), real()])
    yield Case("RANGE", [one(7), Input(one(0)), one(-2)], outputs=[np.int32])
    for start, limit, step in np.float32([[0, 0.3, 0.1], [0.1, 0.4, 0.1], [1, 0.3, -0.1], [0, 0.6, 0.2]]):
        yield Case("RANGE", [start, Input(limit), step])
        yield Case("RANGE", [start, limit, step])
    yield Case("RANK", [x(2, 3)], outputs=[np.int32])
    yield Case("SHAPE", [x(2, 3)], options("Shape", outType=2), [np.int32])
    yield Case("UNIQUE", [Input(real(9).round() + 9)], options("Unique"), [np.float32, np.int32])
    yield Case("WHERE", [flags(3, 4)], outputs=[np.int64])


CASES = [*elementwise(), *reductions(), *spatial(), *movement(), *indexing()]


@pytest.mark.parametrize(
    ("case", "dtype"),
    [
        pytest.param(case, dtype, id=f"{case.name}-{np.dtype(dtype or np.float32)}")
        for case in CASES
        for dtype in [None, *case.quantized]
    ],
)
def test_operator(case, dtype, command):
    case.model(dtype).check(command, case.quantized.get(dtype))


def test_local_response_normalization(command):
    window = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.6)
    model = Case("LOCAL_RESPONSE_NORMALIZATION", [x(1, 2, 3, 9)], window).model()
    # The reference kernel ends its window a channel early, unlike TensorFlow and the default kernel.
    model.kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    model.check(command)


@pytest.mark.parametrize("mode", [{}, {"alignCorners": True}, {"halfPixelCenters": True}], ids=str)
def test_nearest_cells_round_alike_when_extents_are_dynamic(command, mode):
    for before, after in [(26, 22), (14, 46), (15, 29), (6, 1), (1, 5)]:
        model = Model()
        picture = model.main.input(real(1, before, before, 2), shapeSignature=[1, -1, -1, 2])
        operands = [picture, model.main.constant(ints(after, after + 4))]
        table = options("ResizeNearestNeighbor", **mode)
        model.main.add("RESIZE_NEAREST_NEIGHBOR", operands, [model.main.output(np.float32)], table)
        model.check(command)


POOL = options("Pool2D", filterWidth=2, filterHeight=3, strideW=1, strideH=2, fusedActivationFunction=RELU6)


@pytest.mark.parametrize("dtype", [I8, U8])
@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("RESIZE_BILINEAR", options("ResizeBilinear", alignCorners=True)),
        ("AVERAGE_POOL_2D", POOL),
        ("MAX_POOL_2D", POOL),
        ("MAXIMUM", None),
        ("MINIMUM", None),
    ],
)
def test_stored_integers_pass_between_different_scales(command, name, table, dtype):
    def picture(quantization):
        return graph.input(random.integers(0, 256, (1, 5, 6, 4)).astype(dtype), quantization)

    model = Model()
    graph = model.main
    operands = [picture((0.01, 3))]
    operands += [graph.constant(ints(9, 11))] if name == "RESIZE_BILINEAR" else [] if table else [picture((0.2, 50))]
    graph.add(name, operands, [graph.output(dtype, (), (0.07, 20))], table)
    model.check(command)


@pytest.mark.parametrize("scale", [3.0291096e-07, 0.001, 0.002, 0.037])
def test_quantize_to_int32_keeps_every_bit(command, scale):
    model = Model()
    stored = model.main.input(random.integers(-(2**15), 2**15, (1, 500)).astype(I16), (0.001, 0))
    model.main.add("QUANTIZE", [stored], [model.main.output(np.int32, (1, 500), (scale, 0))])
    model.check(command)


def test_a_fused_tanh_is_applied(command):
    a, b = real(3, 5), real(3, 5)
    model = Case("ADD", [Input(a), b], options("Add", fusedActivationFunction=4)).model()
    np.testing.assert_allclose(command.infer(model.saved(command), inputs=model.feeds)[0], np.tanh(a + b), atol=1e-6)
    # LiteRT ignores it, in silence.
    np.testing.assert_allclose(model.reference()[0], a + b)


@pytest.mark.parametrize(("begin", "distance", "kept"), [(1, -2, [1, 0]), (1, -9, [1, 0]), (3, 9, [3, 4]), (9, 2, [])])
def test_an_offset_that_leads_off_the_axis_is_cut_short(command, begin, distance, kept):
    operands = [Input(np.arange(5, dtype=np.float32)), ints(begin), ints(distance), ints(np.sign(distance))]
    model = Case("STRIDED_SLICE", operands, options("StridedSlice", offset=True)).model()
    np.testing.assert_array_equal(command.infer(model.saved(command), inputs=model.feeds)[0], kept)
