"""Complex tensors, MediaPipe's operators, and operands that are usually constants, against LiteRT."""

import numpy as np
import pytest
from tflite_models import Model, OpResolverType, options

RANDOM = np.random.default_rng(3)
F32 = np.float32


def real(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(F32)


def words(*numbers):
    return list(np.int32(numbers).tobytes())


def one_operator(name, inputs, outputs, table=None):
    """Each output is a type."""
    model = Model()
    model.kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    graph = model.main
    graph.add(name, [graph.input(np.asarray(x)) for x in inputs], [graph.output(dtype) for dtype in outputs], table)
    return model


@pytest.mark.parametrize("lengths", [(1, 16), (4, 8), (8, 4)])
def test_a_spectrum_is_moved_and_taken_apart(command, lengths):
    model = Model()
    graph = model.main
    spectrum = graph.add(
        "RFFT2D", [graph.input(real(2, 5, 7)), graph.constant(np.int32(lengths))], [graph.tensor("COMPLEX64")]
    )
    rows = graph.add("RESHAPE", [spectrum, graph.constant(np.int32([2, -1]))], [graph.tensor("COMPLEX64")])
    for name in ("REAL", "IMAG", "COMPLEX_ABS"):
        graph.add(name, [rows], [graph.output(F32)])
    model.check(command)


@pytest.mark.parametrize(("name", "dtype"), [("ABS", F32), ("RESHAPE", "COMPLEX64")])
def test_other_uses_of_complex_tensors_are_refused(command, name, dtype):
    model = Model()
    graph = model.main
    spectrum = graph.add(
        "RFFT2D", [graph.input(real(1, 8)), graph.constant(np.int32([1, 8]))], [graph.tensor("COMPLEX64")]
    )
    graph.add(name, [spectrum, graph.constant(np.int32([-1]))], [graph.output(dtype)])
    command.refuses("run", model.saved(command), words=["complex64"])


@pytest.mark.parametrize(("height", "width"), [(2, 2), (3, 2)])
def test_mediapipe_pools_and_unpools(command, height, width):
    model = Model()
    model.kernels = OpResolverType.AUTO
    graph = model.main
    pooled = [graph.tensor(F32, (1, 6 // height, 8 // width, 3)) for _ in range(2)]
    window = [width, height] * 2 + [0] * 5
    graph.add("MaxPoolingWithArgmax2D", [graph.input(real(1, 6, 8, 3))], pooled, customOptions=words(1, *window))
    graph.add("MaxUnpooling2D", pooled, [graph.output(F32, (1, 6, 8, 3))], customOptions=words(2, *window))
    model.check(command)


@pytest.mark.parametrize(("padding", "kernel", "size"), [(1, 2, (8, 12)), (1, 3, (8, 12)), (2, 3, (9, 13))])
def test_mediapipe_transposed_convolution(command, padding, kernel, size):
    model = Model()
    model.kernels = OpResolverType.AUTO
    graph = model.main
    operands = [graph.input(real(1, 4, 6, 3)), graph.constant(real(2, kernel, kernel, 3)), graph.constant(real(2))]
    graph.add(
        "Convolution2DTransposeBias", operands, [graph.output(F32, (1, *size, 2))], customOptions=words(padding, 2, 2)
    )
    model.check(command)


@pytest.mark.parametrize(("padding", "size"), [(0, 7), (0, 8), (1, 9), (1, 10)])
def test_a_transposed_convolution_takes_its_size_from_an_input(command, padding, size):
    table = options("TransposeConv", padding=padding, strideW=2, strideH=2)
    inputs = [np.int32([1, size, size, 3]), real(3, 3, 3, 2), real(1, 4, 4, 2)]
    one_operator("TRANSPOSE_CONV", inputs, [F32], table).check(command)


@pytest.mark.parametrize("sigma", [0, 0.1, 0.5])
@pytest.mark.parametrize("least", [0.2, 2])
def test_soft_suppression(command, sigma, least):
    boxes = np.hstack([real(30, 2) / 4, real(30, 2) / 4 + 0.6])
    inputs = [boxes, abs(real(30)), np.int32(12), F32(0.6), F32(least), F32(sigma)]
    one_operator("NON_MAX_SUPPRESSION_V5", inputs, [np.int32, F32, np.int32]).check(command)


@pytest.mark.parametrize(
    ("name", "inputs", "outputs"),
    [
        ("BITCAST", [np.int32([-2, 1 << 20])], [np.uint8]),
        ("BITCAST", [np.int16([[-2, 3], [9, 16256]])], [F32]),
        ("BITCAST", [np.int64([-2, 1 << 50])], [np.int32]),
        ("MATRIX_SET_DIAG", [real(2, 3, 5), real(2, 3)], [F32]),
        ("MATRIX_SET_DIAG", [real(5, 3), real(3)], [F32]),
        ("DILATE", [real(3, 4), np.int32([2, 3]), F32(7)], [F32]),
        ("STABLEHLO_ADD", [real(5), real(5)], [F32]),
        ("STABLEHLO_MULTIPLY", [real(5), real(5)], [F32]),
        ("STABLEHLO_MAXIMUM", [real(5), real(5)], [F32]),
        ("STABLEHLO_MINIMUM", [real(5), real(5)], [F32]),
        ("STABLEHLO_AND", [np.int32([12, -1]), np.int32([10, 5])], [np.int32]),
        ("STABLEHLO_SHIFT_LEFT", [np.int32([12, -1]), np.int32([2, 5])], [np.int32]),
    ],
)
def test_operator(command, name, inputs, outputs):
    one_operator(name, inputs, outputs).check(command)


def test_split_sizes_from_an_input_may_leave_one_open(command):
    model = Model()
    graph = model.main
    operands = [graph.input(real(2, 7)), graph.input(np.int32([2, -1, 1])), graph.constant(np.int32([-1]))]
    graph.add("SPLIT_V", operands, [graph.output(F32) for _ in range(3)], options("SplitV", numSplits=3))
    model.check(command)


def test_a_product_of_bytes_gives_its_sums(command):
    model = Model()
    graph = model.main
    a, b = (
        graph.input(RANDOM.integers(-128, 128, shape, np.int8), (0.1, zero))
        for shape, zero in [((2, 3, 8), 5), ((2, 8, 4), 0)]
    )
    graph.add("BATCH_MATMUL", [a, b], [graph.output(np.int32, (), (0.01, 0))], options("BatchMatMul"))
    model.check(command)


def test_a_float16_table_is_looked_up(command):
    model, table = Model(), real(4, 8).astype(np.float16)
    graph = model.main
    graph.add("EMBEDDING_LOOKUP", [graph.input(np.int32([3, 1])), graph.constant(table)], [graph.output(F32)])
    np.testing.assert_array_equal(
        command.infer(model.saved(command), inputs=model.feeds)[0], table[[3, 1]].astype(F32), strict=True
    )


@pytest.mark.parametrize("weight", [0, 1])
def test_an_infinite_scale_suits_only_a_channel_of_zeros(command, weight):
    model = Model()
    graph = model.main
    weights = graph.constant(np.int8([[3, -4], [0, weight]]), ([0.5, np.inf], 0, 0))
    x = graph.input(np.int8([[10, 5]]), (0.5, 0))
    graph.add("FULLY_CONNECTED", [x, weights], [graph.output(np.int8, (1, 2), (0.25, 7))], options("FullyConnected"))
    if weight == 0:
        assert command.infer(model.saved(command), inputs=model.feeds)[0].tolist() == [[17, 7]]
    else:
        command.refuses("run", model.saved(command), words=["scale inf"])


@pytest.mark.parametrize(
    ("name", "mean", "deviation"), [("RANDOM_UNIFORM", 0.5, 12**-0.5), ("RANDOM_STANDARD_NORMAL", 0, 1)]
)
def test_random_numbers(command, name, mean, deviation):
    model = one_operator(name, [np.int32([100, 100])], [F32])
    (numbers,) = command.infer(model.saved(command), inputs=model.feeds)
    np.testing.assert_allclose([numbers.mean(), numbers.std()], [mean, deviation], atol=0.04)
