"""The Caffe layers and settings that OpenCV lacks, against their definitions in NumPy."""

import numpy as np
import pytest
from caffe_files import Layer, encode_blob, sized, varint, write_net
from numpy.lib.stride_tricks import sliding_window_view

RANDOM = np.random.default_rng(1)
A = RANDOM.uniform(-1, 1, (2, 4, 6, 6)).astype(np.float32)
TIES = np.array([[[3, 1, 3], [0, 3, 2]]], np.float32)
W = RANDOM.uniform(-1, 1, (36, 5)).astype(np.float32)
BLOCKS = A.reshape(2, 4, 3, 2, 3, 2)
CENTERED = A - A.mean((0, 2, 3), keepdims=True)


def windows(x, size, pad=0):
    return sliding_window_view(np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)]), (size, size), (2, 3))


def bilinear(x, height, width):
    """With the corners aligned."""
    for axis, size in [(2, height), (3, width)]:
        cells = np.arange(x.shape[axis])
        weights = np.maximum(1 - abs(np.linspace(0, cells[-1], size)[:, None] - cells), 0)
        x = np.moveaxis(np.tensordot(weights, x, (1, axis)), 0, axis)
    return x


# The layer, its result, and its inputs where they are not A.
CASES = {
    "upsample": (Layer("Upsample", "upsample_param { scale: 3 }"), A.repeat(3, 2).repeat(3, 3)),
    "interp to a size": (Layer("Interp", "interp_param { height: 9 width: 4 }"), bilinear(A, 9, 4)),
    "interp by zoom": (Layer("Interp", "interp_param { zoom_factor: 2 }"), bilinear(A, 11, 11)),
    "interp that crops and shrinks": (
        Layer("Interp", "interp_param { shrink_factor: 2 pad_end: -1 }"),
        A[:, :, :5:2, :5:2],
    ),
    "interp like a second bottom": (Layer("Interp", bottoms="a b"), bilinear(A, 2, 3), A, A[:, :, :2, :3]),
    "bias": (Layer("Bias", "bias_param { axis: 1 num_axes: 2 }", [A[0, :, 0]]), A + A[0, :, 0, :, None]),
    "scale to the end": (Layer("Scale", "scale_param { axis: -2 num_axes: -1 }", [A[0, 0]]), A * A[0, 0]),
    "scalar scale": (Layer("Scale", "scale_param { num_axes: 0 }", [np.array(3.0)]), A * 3),
    "shared prelu": (Layer("PReLU", "prelu_param { channel_shared: true }", [np.array([0.5])]), np.maximum(A, A / 2)),
    "clip": (Layer("Clip", "clip_param { min: -0.5 max: 0.25 }"), A.clip(-0.5, 0.25)),
    "elu": (Layer("ELU", "elu_param { alpha: 0.5 }"), np.where(A > 0, A, np.expm1(A) / 2)),
    "log": (Layer("Log", "log_param { base: 10 scale: 2 shift: 3 }"), np.log10(2 * A + 3)),
    "swish": (Layer("Swish", "swish_param { beta: 2 }"), A / (1 + np.exp(-2 * A))),
    "threshold": (Layer("Threshold", "threshold_param { threshold: 0.25 }"), A > 0.25),
    "scaling dropout": (Layer("Dropout", "dropout_param { dropout_ratio: 0.25 scale_train: false }"), A * 0.75),
    "tile": (Layer("Tile", "tile_param { axis: 2 tiles: 3 }"), np.tile(A, (1, 1, 3, 1))),
    "sum": (Layer("Reduction", "reduction_param { coeff: 2 }"), 2 * A.sum()),
    "absolute sum": (Layer("Reduction", "reduction_param { operation: ASUM axis: 1 }"), abs(A).sum((1, 2, 3))),
    "sum of squares": (Layer("Reduction", "reduction_param { operation: SUMSQ axis: -1 }"), (A * A).sum(3)),
    "mean": (Layer("Reduction", "reduction_param { operation: MEAN axis: 2 }"), A.mean((2, 3))),
    "batch statistics": (
        Layer("BatchNorm", "batch_norm_param { use_global_stats: false }"),
        CENTERED / np.sqrt(A.var((0, 2, 3), keepdims=True) + 1e-5),
    ),
    "batch statistics by phase": (
        Layer("BatchNorm", "phase: TRAIN", [np.full(4, 5.0), np.full(4, 4.0), np.ones(1)]),
        CENTERED / np.sqrt(A.var((0, 2, 3), keepdims=True) + 1e-5),
    ),
    "lrn with k": (Layer("LRN", "lrn_param { local_size: 1 k: 2 }"), A / (2 + A * A) ** 0.75),
    "transposed inner product": (
        Layer("InnerProduct", "inner_product_param { num_output: 5 axis: 2 transpose: true bias_term: false }", [W]),
        A.reshape(2, 4, 36) @ W,
    ),
    "floor pooling": (
        Layer("Pooling", "pooling_param { kernel_size: 3 stride: 2 round_mode: FLOOR }"),
        windows(A, 3)[:, :, ::2, ::2].max((4, 5)),
    ),
    "stochastic pooling": (
        Layer("Pooling", "pooling_param { pool: STOCHASTIC kernel_size: 2 stride: 2 }"),
        (BLOCKS**2).sum((3, 5)) / abs(BLOCKS).sum((3, 5)),
        abs(A),
    ),
    "spp": (
        Layer("SPP", "spp_param { pyramid_height: 2 }"),
        np.hstack([A.max((2, 3)), A.reshape(2, 4, 2, 3, 2, 3).max((3, 5)).reshape(2, -1)]),
    ),
    "im2col": (
        Layer("Im2col", "convolution_param { kernel_size: 3 pad: 1 }"),
        windows(A, 3, 1).transpose(0, 1, 4, 5, 2, 3).reshape(2, 36, 6, 6),
    ),
    "depthwise layer": (
        Layer(
            "ConvolutionDepthwise",
            "convolution_param { num_output: 4 kernel_size: 6 bias_term: false }",
            [A[0, :, None]],
        ),
        (A * A[0]).sum((2, 3), keepdims=True),
    ),
    "one-axis convolution": (
        Layer("Convolution", "convolution_param { num_output: 2 kernel_size: 6 bias_term: false }", [A[:, :, 0]]),
        np.einsum("ncw,ocw->no", A[:, :, 1], A[:, :, 0])[..., None],
        A[:, :, 1],
    ),
    "shuffle": (Layer("ShuffleChannel", "shuffle_channel_param { group: 2 }"), A[:, [0, 2, 1, 3]]),
    "short permute": (Layer("Permute", "permute_param { order: 2 }"), A.transpose(2, 0, 1, 3)),
    "appending reshape": (Layer("Reshape", "reshape_param { shape { dim: 1 } axis: -1 }"), A[..., None]),
    "old concat": (Layer("Concat", "concat_param { concat_dim: 0 }", bottoms="a a"), np.vstack([A, A])),
    "axpy": (Layer("Axpy", bottoms="a b b"), A[:, :, :1, :1] * A + A, A[:, :, :1, :1], A),
    "embed": (
        Layer("Embed", "embed_param { num_output: 5 input_dim: 36 }", [W, W[0]]),
        W[TIES.astype(int)] + W[0],
        TIES,
    ),
    "parameter": (Layer("Parameter", "parameter_param { shape { dim: [36, 5] } }", [W], bottoms=""), W),
    "reindex": (Layer("BatchReindex", bottoms="a b"), A[[1, 1, 0]], A, np.float32([1, 1, 0])),
    "filter": (Layer("Filter", bottoms="a b"), A[1:], A, np.float32([[0], [1]])),
    "argmax": (Layer("ArgMax"), A.reshape(2, -1).argmax(1).reshape(2, 1, 1, 1)),
    "argmax ties": (Layer("ArgMax", "argmax_param { axis: 2 }"), [[[2], [1]]], TIES),
    "best values": (Layer("ArgMax", "argmax_param { axis: 2 top_k: 2 out_max_val: true }"), [[[3, 3], [3, 2]]], TIES),
    "best pairs": (
        Layer("ArgMax", "argmax_param { top_k: 4 out_max_val: true }"),
        [[[4, 2, 0, 5], [3, 3, 3, 2]]],
        TIES,
    ),
}


def check(command, layer, inputs, expected):
    model = write_net(command.folder, [layer], {name: array.shape for name, array in inputs.items()})
    command("convert", *model, "-o", "net.inlay")
    for arguments in (model, ["net.inlay"]):
        for result, wanted in zip(command.infer(*arguments, inputs=inputs), expected, strict=True):
            np.testing.assert_allclose(result, np.asarray(wanted, np.float32), rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_layer(command, name):
    layer, expected, *inputs = CASES[name]
    check(command, layer, dict(zip("ab", inputs or [A], strict=False)), [expected])


def test_boxes_coded_by_corner_and_size_are_clipped(command):
    settings = "detection_output_param { num_classes: 1 background_label_id: -1 code_type: CORNER_SIZE clip: true }"
    inputs = {
        "offsets": np.float32([[1, 1, 1, 9]]),
        "scores": np.float32([[0.75]]),
        "priors": np.float32([[[0.1, 0.2, 0.3, 0.6], [0.1, 0.1, 0.5, 0.5]]]),
    }
    check(
        command,
        Layer("DetectionOutput", settings, [], " ".join(inputs)),
        inputs,
        [[[[[0, 0, 0.75, 0.12, 0.24, 0.4, 1]]]]],
    )


@pytest.mark.parametrize("kind", ["LSTM", "RNN"])
@pytest.mark.parametrize("exposed", [False, True])
def test_recurrent(command, kind, exposed):
    def noise(*shape):
        return RANDOM.uniform(-1, 1, shape).astype(np.float32)

    lstm = kind == "LSTM"
    rows = 20 if lstm else 5
    inputs = {"x": noise(4, 2, 3), "flags": np.float32([[1, 0], [1, 1], [0, 1], [1, 1]]), "fixed": noise(2, 6)}
    h, c = (noise(1, 2, 5) * exposed for _ in "hc")
    if exposed:
        inputs |= {"h": h, "c": c} if lstm else {"h": h}
    blobs = [noise(rows, 3), noise(rows), noise(rows, 6), noise(rows, 5)] + ([] if lstm else [noise(5, 5), noise(5)])
    steps = []
    for x, flag in zip(inputs["x"], inputs["flags"][..., None], strict=True):
        gates = x @ blobs[0].T + blobs[1] + inputs["fixed"] @ blobs[2].T + (flag * h) @ blobs[3].T
        if lstm:
            i, f, o = np.split(1 / (1 + np.exp(-gates[..., :15])), 3, -1)
            c = flag * f * c + i * np.tanh(gates[..., 15:])
            h = o * np.tanh(c)
        else:
            h = np.tanh(gates)
        steps.append(h if lstm else np.tanh(h @ blobs[4].T + blobs[5]))
    expected = [np.vstack(steps), h, c][: len(inputs) - 2]
    settings = f"recurrent_param {{ num_output: 5 expose_hidden: {str(exposed).lower()} }}"
    tops = " ".join(["y", "last_h", "last_c"][: len(expected)])
    check(command, Layer(kind, settings, blobs, " ".join(inputs), tops), inputs, expected)


def test_each_top_of_a_slice_is_its_own(command):
    layers = [Layer("AbsVal", tops="b"), Layer("Slice", "slice_param { axis: 0 }", bottoms="b", tops="y z")]
    results = command.infer(*write_net(command.folder, layers, {"a": A.shape}), inputs={"a": A})
    np.testing.assert_array_equal(np.concatenate(results), abs(A))


@pytest.mark.parametrize("layer", [("Dropout", ""), ("Pooling", "pooling_param { pool: STOCHASTIC kernel_size: 2 }")])
def test_a_layer_that_is_random_in_training_is_refused(command, layer):
    net = write_net(command.folder, [Layer(layer[0], f"{layer[1]} phase: TRAIN")], {"a": A.shape})
    command.refuses("run", *net, words=["layer0", "phase: TRAIN"])


def test_a_snapshot_is_tested_although_its_layers_say_train(command):
    blobs = b"".join(sized(7, encode_blob(blob)) for blob in (np.full(4, 5.0), np.full(4, 4.0), np.ones(1)))
    trains = varint(10 << 3) + varint(0)
    layer = sized(1, b"norm") + sized(2, b"BatchNorm") + sized(3, b"a") + sized(4, b"y") + blobs + trains
    shape = sized(8, sized(1, bytes(A.shape)))
    (command.folder / "net.caffemodel").write_bytes(sized(1, b"net") + sized(3, b"a") + shape + sized(100, layer))
    np.testing.assert_allclose(command.infer("net.caffemodel", inputs={"a": A})[0], (A - 5) / 2, atol=1e-5)
