"""Operator versions and options that ONNX's own suite leaves out, with static and with dynamic input shapes."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import Case, Constant, check, floats, integers, ints, reals, weights

IMAGE = floats(2, 4, 7, 6)
BYTES = integers(2, 4, 7, 6, high=256, dtype=np.uint8)
POSITIVE = {"low": 0.5, "high": 2}


def convolutions():
    for pad in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield Case("Conv", 11, IMAGE, weights(6, 2, 3, 2), weights(6), group=2, strides=[2, 3], auto_pad=pad)
        yield Case("ConvTranspose", 11, IMAGE, weights(4, 3, 3, 4), group=2, strides=[2, 3], auto_pad=pad)
        yield Case("MaxPool", 12, IMAGE, outputs=2, kernel_shape=[2, 3], strides=[2, 2], auto_pad=pad)
        yield Case("ConvInteger", 10, BYTES, BYTES[:, :2, :2, :3], group=2, strides=[2, 1], auto_pad=pad)
    yield Case("Conv", 11, floats(1, 2, 4, 5, 6), floats(3, 2, 2, 2, 3), pads=[1, 0, 1, 0, 1, 2], dilations=[1, 2, 1])
    yield Case("ConvTranspose", 11, floats(2, 4, 5), floats(4, 1, 3), weights(4), group=4, dilations=[2], pads=[1, 2])
    yield Case("ConvTranspose", 11, IMAGE, weights(4, 3, 3, 3), strides=[2, 2], output_shape=[14, 12])
    long_sum = integers(1, 600, 3, 3, low=250, high=256, dtype=np.uint8)
    yield Case("ConvInteger", 10, long_sum, Constant(long_sum), Constant(1, np.uint8), pads=[1, 1, 1, 1])
    offsets, mask = floats(2, 24, 4, 6, low=-2, high=2), floats(2, 12, 4, 6)
    options = {"group": 2, "offset_group": 2, "strides": [2, 1], "pads": [1, 0, 1, 1]}
    yield Case("DeformConv", 19, IMAGE, weights(4, 2, 3, 2), offsets, weights(4), mask, oracle="reference", **options)
    yield Case("Col2Im", 18, floats(2, 12, 12), ints(5, 6), ints(2, 3), strides=[2, 1], pads=[1, 0, 0, 0])


def pools():
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 0, 1], "ceil_mode": 1}
    for order in (0, 1):
        yield Case("MaxPool", 12, IMAGE, outputs=2, dilations=[1, 2], storage_order=order, **window)
        yield Case("MaxPool", 12, floats(2, 2, 4, 5, 3), outputs=2, kernel_shape=[2, 3, 2], storage_order=order)
        yield Case("AveragePool", 19, IMAGE, count_include_pad=order, **window)
    yield Case("MaxPool", 12, BYTES // 100 + 1, outputs=2, **window)
    yield Case("LpPool", 18, IMAGE, p=3, **window)
    yield Case("GlobalLpPool", 2, IMAGE, p=1)
    yield Case("MaxUnpool", 11, floats(2, 1, 2), np.array([[[1, 2]], [[4, 7]]]), kernel_shape=[2], strides=[2])
    places = np.array([[[[0, 8], [16, 13]]]])
    yield Case("MaxUnpool", 11, floats(1, 1, 2, 2), places, ints(1, 1, 5, 5), kernel_shape=[2, 2], strides=[2, 2])


def resizes():
    for mode, scales in itertools.product(("nearest", "linear"), ([1, 1, 2, 3], [1, 1, 0.6, 1.5])):
        yield Case("Resize", 10, IMAGE, reals(*scales), mode=mode)
        yield Case("Resize", 10, IMAGE, np.float32(scales), mode=mode)
        yield Case("Upsample", 7, IMAGE, scales=[1.0, 1.0, 2.5, 2.0], mode=mode)
    coordinates = ("align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel")
    for mode, how in itertools.product(("linear", "cubic"), coordinates):
        yield Case("Resize", 11, IMAGE, reals(), reals(1, 1, 0.6, 1.7), mode=mode, coordinate_transformation_mode=how)
    yield Case("Resize", 11, IMAGE, reals(), reals(), ints(2, 4, 9, 5), nearest_mode="floor")


def samplers():
    for mode, outside, align in itertools.product(("linear", "nearest"), ("zeros", "border", "reflection"), (0, 1)):
        options = {"mode": mode, "padding_mode": outside, "align_corners": align}
        yield Case("GridSample", 20, IMAGE, floats(2, 5, 3, 2, low=-4, high=4), **options)
        yield Case("GridSample", 20, floats(2, 2, 3, 4, 5), floats(2, 2, 3, 4, 3, low=-2, high=2), **options)
    for outside in ("zeros", "border", "reflection"):
        yield Case("GridSample", 16, IMAGE, floats(2, 5, 3, 2), mode="bicubic", padding_mode=outside)
    regions = np.float32([[0, 0, 11, 13], [2.2, 3.1, 2.4, 9], [-4, -3, 20, 6], [5, 5, 5, 5]])
    size = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
    for opset, mode, ratio in itertools.product((10, 16), ("avg", "max"), (0, 2)):
        yield Case("RoiAlign", opset, IMAGE, regions, np.array([1, 0, 0, 1]), mode=mode, sampling_ratio=ratio, **size)
    yield Case("MaxRoiPool", 7, IMAGE, np.insert(regions, 0, [1, 0, 0, 1], 1), pooled_shape=[2, 3], spatial_scale=0.5)
    yield Case("AffineGrid", 20, floats(2, 2, 3), ints(2, 3, 4, 5), align_corners=1)


def normalizations():
    for operator, opset in itertools.product(("Softmax", "LogSoftmax", "Hardmax"), (11, 13)):
        yield Case(operator, opset, IMAGE, axis=-3)
    statistics = [weights(4, 7, 6, **POSITIVE) for _ in range(4)]
    yield Case("BatchNormalization", 7, IMAGE, *statistics, spatial=0)
    yield Case("BatchNormalization", 15, floats(3, 4), *[weights(4, **POSITIVE) for _ in range(4)])
    yield Case("GroupNormalization", 21, IMAGE, weights(4), weights(4), num_groups=2)
    yield Case("LayerNormalization", 17, IMAGE, weights(6), weights(7, 1), axis=2, oracle="reference")
    yield Case("LayerNormalization", 17, floats(3, 8, dtype=np.float16), floats(8, dtype=np.float16), epsilon=1e-12)
    yield Case("LpNormalization", 7, np.float32([[0, 0], [3, -4]]), p=1)
    yield Case("LRN", 7, IMAGE, size=3, alpha=0.3)


def einsums():
    shapes = {
        "bhqd,bhkd->bhqk": [(2, 3, 4, 5), (2, 3, 6, 5)],
        "...ij,...jk": [(2, 1, 3, 4), (1, 5, 4, 2)],
        "ij,jk,kl->li": [(2, 3), (3, 4), (4, 5)],
        "iji,j->i": [(3, 2, 3), (2,)],
        "ii": [(4, 4)],
        "Ba": [(2, 3)],
        "i,j->ij": [(3,), (4,)],
        "abc, cd -> d": [(2, 3, 4), (4, 5)],
        "a...b->b...": [(2, 3, 4, 5)],
        ",ij->ji": [(), (2, 3)],
    }
    for equation, operands in shapes.items():
        yield Case("Einsum", 12, *[floats(*shape) for shape in operands], equation=equation, oracle="reference")


def signals():
    for length, inverse in itertools.product((1, 7, 12, 60, 509), (0, 1)):
        yield Case("DFT", 17, floats(2, 12, 3, 2), Constant(length, np.int64), inverse=inverse, oracle="reference")
    for length in (8, 9):
        size = Constant(length, np.int64)
        yield Case("DFT", 20, floats(2, 3, 5, 2), size, inverse=1, onesided=1, oracle="reference")
        yield Case("DFT", 20, floats(2, 3, 8, 1), size, np.array(-2), onesided=1, oracle="reference")
    yield Case("STFT", 17, floats(2, 50, 1), Constant(7, np.int64), weights(16))
    yield Case("STFT", 17, floats(2, 50), Constant(5, np.int64), weights(10), onesided=0)
    yield Case("MelWeightMatrix", 17, np.array(40), np.array(512), np.array(16000), np.float32(20), np.float32(7600))


def recurrent():
    x, lengths = floats(5, 3, 4), np.int32([5, 2, 3])
    for operator, gates, functions in (("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)):
        operands = [
            weights(2, 6 * gates, 4),
            weights(2, 6 * gates, 6),
            weights(2, 12 * gates),
            lengths,
            floats(2, 3, 6),
        ]
        options = {"hidden_size": 6, "direction": "bidirectional", "outputs": 3 if operator == "LSTM" else 2}
        yield Case(operator, 14, x, *operands, clip=0.8, **options)
        names = ["HardSigmoid", "Softsign", "Tanh"][:functions] * 2
        parameters = {"activation_alpha": [0.3, 0.1], "activation_beta": [0.4, 0.6]}
        yield Case(operator, 7, x, *operands, activations=names, **parameters, **options)


def quantized():
    def grid(scale, zero_point):
        return Constant(scale, np.float32), Constant(zero_point, np.uint8)

    x, other, result = (BYTES, *grid(0.02, 120)), (BYTES[:, ::-1].copy(), *grid(0.01, 90)), grid(0.03, 100)
    theirs = {"domain": "com.microsoft", "slack": 1}
    for operator in ("QLinearAdd", "QLinearMul"):
        yield Case(operator, 13, *x, *other, *result, **theirs)
    yield Case("QLinearSigmoid", 13, *x, *grid(1 / 256, 0), **theirs)
    yield Case("QLinearLeakyRelu", 13, *x, *result, alpha=0.2, **theirs)
    yield Case("QLinearConcat", 13, *result, *x, *other, axis=-2, **theirs)
    yield Case("QLinearWhere", 13, IMAGE > 0, *x, *other, *result, **theirs)
    for last in (0, 1):
        yield Case("QLinearGlobalAveragePool", 13, *x, *result, channels_last=last, **theirs)
        yield Case("QLinearAveragePool", 13, *x, *result, kernel_shape=[3, 2], channels_last=last, **theirs)

    def signed(*shape):
        stored = Constant(integers(*shape, low=-60, high=60, dtype=np.int8))
        return stored, weights(5, low=0.001, high=0.004), Constant([0] * 5, np.int8)

    bias = Constant(integers(5, low=-3000, high=3000, dtype=np.int32))
    matrix = (BYTES[0, 0], *x[1:])
    yield Case("QLinearConv", 13, *x, *signed(5, 4, 3, 3), *result, bias, pads=[1, 1, 1, 1], slack=1)
    yield Case("QLinearMatMul", 13, *x, *signed(6, 5), *result, slack=1)
    yield Case("QGemm", 13, *matrix, *signed(5, 6), bias, *result, transB=1, alpha=0.5, **theirs)
    yield Case("QGemm", 13, *matrix, *signed(6, 5), bias, domain="com.microsoft")
    yield Case("MatMulInteger", 10, BYTES, signed(6, 5)[0], x[2], Constant([1, -2, 3, 0, 5], np.int8))
    for zero_point in (None, x[2], np.uint8(255)):
        shared = Constant(200, np.uint8)
        yield Case("MatMulInteger", 10, BYTES, Constant(BYTES[0, 0].T), zero_point, shared)
        for stored in (BYTES[:, :2, :2, :3], BYTES.reshape(-1, 1, 2, 3)[:4]):
            yield Case(
                "ConvInteger", 10, BYTES, Constant(stored), zero_point, shared, group=4 // stored.shape[1], pads=[1] * 4
            )
    yield Case("DynamicQuantizeLinear", 11, np.zeros(3, np.float32), outputs=3)


def others():
    yield Case("Clip", 7, IMAGE, max=0.5)
    yield Case("Clip", 13, integers(9), Constant(3, np.int64))
    yield Case("Pad", 7, IMAGE, pads=[0, 0, 1, -2, 0, 1, 2, 1], value=1.5)
    yield Case("Slice", 7, IMAGE, starts=[1, -4], ends=[2**63 - 1, -1], axes=[3, 2])
    yield Case("Split", 7, IMAGE, outputs=2, axis=2, split=[3, 4])
    yield Case("Squeeze", 7, floats(1, 3, 1))
    yield Case("TopK", 7, IMAGE, outputs=2, k=2, axis=1)
    yield Case("ReduceL2", 11, IMAGE, axes=[-1, 1], keepdims=0)
    yield Case("ReduceSum", 13, IMAGE, noop_with_empty_axes=1)
    for opset in (9, 11):
        yield Case("OneHot", opset, np.array([[-5, -1, 0], [4, 6, -7]]), Constant(5, np.int64), reals(-1, 2), axis=-2)
    yield Case("CenterCropPad", 18, IMAGE, ints(4, 9), axes=[-2, 3])
    yield Case("Gemm", 13, floats(3, 2), floats(4, 3), floats(2, 1), transA=1, transB=1, alpha=2.0, beta=0.5)
    yield Case("Pow", 15, integers(6, dtype=np.int32), Constant(0.5, np.float32))
    yield Case("Det", 11, np.float32([[[0, 2], [3, 1]], [[1, 2], [2, 4]]]))
    yield Case("Det", 11, floats(2, 3, 6, 6))
    yield Case("Compress", 11, IMAGE, np.array([False, True, True]), axis=-1)
    yield Case("Compress", 11, IMAGE, np.array([False, False]))
    yield Case("Trilu", 14, IMAGE > 0, np.array(-2), upper=0, oracle="reference")


def attentions():
    heads = floats(2, 4, 3, 8, low=-3, high=3), floats(2, 2, 5, 8), floats(2, 2, 5, 6)
    yield Case("Attention", 23, *heads, is_causal=1)
    yield Case("Attention", 23, *heads, is_causal=1, softcap=0.5)
    blind_row = np.array([[True, False, True, True, False], [False] * 5, [True] * 5])
    for mask in (blind_row, np.where(blind_row, floats(3, 5), -np.inf).astype(np.float32)):
        yield Case("Attention", 23, *heads, mask)
    for mode in range(4):
        # In mode 0 the reference caps the product, which the specification and the runtime do not.
        oracle = "reference" if mode else "runtime"
        options = {"softcap": 2.0, "qk_matmul_output_mode": mode, "outputs": 4, "oracle": oracle}
        yield Case("Attention", 23, *heads, blind_row, **options)
    # With two keys for three queries, the first query sees none.
    padded = *heads, None, None, None, np.array([4, 2])
    yield Case("Attention", 24, *padded, is_causal=1)
    yield Case("Attention", 25, *padded, left_window_size=1, right_window_size=1, oracle="reference")
    past = floats(2, 2, 4, 8), floats(2, 2, 4, 6)
    yield Case("Attention", 25, *heads, None, *past, is_causal=1, left_window_size=2, outputs=3, oracle="reference")


def divisions():
    """From opset 23, QuantizeLinear divides in the scale's precision. One quotient in a few dozen shows it."""
    x = floats(40, 6, 9, low=-9, high=9, dtype=np.float16)

    def grid(*shape):
        return weights(*shape, low=0.07, high=0.1, dtype=np.float16), Constant(integers(*shape, dtype=np.int8))

    for opset in (21, 23):
        yield Case("QuantizeLinear", opset, x, *grid())
    yield Case("QuantizeLinear", 23, x, *grid(6), oracle="reference")
    yield Case("QuantizeLinear", 23, x, *grid(40, 6, 3), axis=-1, block_size=4, oracle="reference")
    yield Case("QuantizeLinear", 23, x, *grid(), precision=TensorProto.FLOAT, oracle="reference")
    scale, zero_point = Constant(0.08, np.float32), Constant(0, np.int8)
    for precision in (TensorProto.FLOAT16, TensorProto.DOUBLE):
        yield Case(
            "QuantizeLinear", 23, x * np.float32(1.1), scale, zero_point, precision=precision, oracle="reference"
        )


FAMILIES = [convolutions, pools, resizes, samplers, normalizations, einsums, signals, recurrent, quantized, others]
FAMILIES += [attentions, divisions]


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("case", [case for family in FAMILIES for case in family()], ids=str)
def test_operator(command, case, dynamic):
    inputs = {name: np.asarray(x) for name, x in case.inputs.items()}
    check(command, case.model(dynamic), inputs, case.oracle, case.slack)
