"""Caffe layers against OpenCV's own Caffe importer, at the declared shape and, through .inlay, at another one."""

import cv2
import numpy as np
import pytest
from caffe_files import Layer, write_net

RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def convolution(settings, *weights, kind="Convolution"):
    return Layer(kind, f"convolution_param {{ num_output: 6 {settings} }}", [noise(*weights), noise(6)])


def pooling(settings, **names):
    return Layer("Pooling", f"pooling_param {{ {settings} }}", **names)


def prior_box(settings):
    features = pooling("kernel_size: 3 stride: 3", tops="features")
    return [features, Layer("PriorBox", f"prior_box_param {{ {settings} }}", bottoms="features a")]


SQUARED = Layer("Power", "power_param { power: 2 }", tops="b")
CASES = {
    "grouped": convolution("group: 2 kernel_h: 3 kernel_w: 2 stride_h: 2 stride_w: 1 pad_h: 1 pad_w: 0", 6, 2, 3, 2),
    "dilated": convolution("kernel_size: [3, 2] dilation: 2 pad: 2", 6, 4, 3, 2),
    "depthwise": Layer(
        "Convolution",
        "convolution_param { num_output: 8 group: 4 kernel_size: 3 bias_term: false }",
        [noise(8, 1, 3, 3)],
    ),
    "deconvolution": convolution("kernel_size: 4 stride: 2 pad: 1", 4, 6, 4, 4, kind="Deconvolution"),
    "grouped deconvolution": convolution(
        "group: 2 kernel_h: 3 kernel_w: 2 stride: 2", 4, 3, 3, 2, kind="Deconvolution"
    ),
    "max pooling": pooling("kernel_size: 3 stride: 2"),
    "padded max pooling": pooling("kernel_size: 2 stride: 2 pad: 1"),
    "average pooling": pooling("pool: AVE kernel_size: 3 stride: 2"),
    "padded average pooling": pooling("pool: AVE kernel_h: 3 kernel_w: 4 stride: 3 pad_h: 1 pad_w: 2"),
    "floor pooling": pooling("kernel_size: 3 stride: 2 ceil_mode: false"),
    "global max pooling": pooling("pool: MAX global_pooling: true"),
    "global average pooling": pooling("pool: AVE global_pooling: true"),
    "lrn": Layer("LRN", "lrn_param { local_size: 3 alpha: 0.5 beta: 0.6 }"),
    "lrn within": Layer("LRN", "lrn_param { local_size: 3 alpha: 2 norm_region: WITHIN_CHANNEL }"),
    "batch norm": Layer("BatchNorm", "batch_norm_param { eps: 0.1 }", [noise(4), noise(4) + 2, noise(1) + 3]),
    "scale": Layer("Scale", "scale_param { bias_term: true }", [noise(4), noise(4)]),
    "scale by a bottom": [SQUARED, Layer("Scale", "scale_param { axis: 0 }", bottoms="a b")],
    "prelu": Layer("PReLU", "", [noise(4)]),
    "leaky relu": Layer("ReLU", "relu_param { negative_slope: 0.1 }"),
    **{name: Layer(name) for name in ["AbsVal", "BNLL", "ELU", "Sigmoid", "TanH", "Dropout", "Softmax", "MVN"]},
    "relu6": [Layer("Power", "power_param { scale: 9 }", tops="b"), Layer("ReLU6", bottoms="b")],
    "power": Layer("Power", "power_param { power: -1.5 scale: 0.5 shift: 2 }"),
    "exp": Layer("Exp", "exp_param { base: 2 scale: 0.5 shift: 2 }"),
    "mvn across": Layer("MVN", "mvn_param { across_channels: true normalize_variance: false }"),
    "softmax on axis 2": Layer("Softmax", "softmax_param { axis: 2 }"),
    "weighted sum": [SQUARED, Layer("Eltwise", "eltwise_param { coeff: [1, -2, 0.5] }", bottoms="a b a")],
    "product": [SQUARED, Layer("Eltwise", "eltwise_param { operation: PROD }", bottoms="a b")],
    "maximum": [SQUARED, Layer("Eltwise", "eltwise_param { operation: MAX }", bottoms="a b")],
    "slice and concat": [
        Layer("Slice", "slice_param { axis: 2 slice_point: [2, 5] }", tops="b c d"),
        Layer("Concat", "concat_param { axis: 2 }", bottoms="d b c"),
    ],
    "equal slices": [Layer("Slice", tops="b c"), Layer("Concat", bottoms="c b")],
    "crop": [pooling("kernel_size: 4", tops="b"), Layer("Crop", "crop_param { offset: [1, 3] }", bottoms="a b")],
    "flatten": Layer("Flatten", "flatten_param { axis: 1 end_axis: 2 }"),
    "reshape": Layer("Reshape", "reshape_param { shape { dim: [2, -1] } axis: 1 num_axes: 1 }"),
    "permute": Layer("Permute", "permute_param { order: [0, 2, 3, 1] }"),
    "inner product": [
        pooling("pool: MAX global_pooling: true", tops="b"),
        Layer("InnerProduct", "inner_product_param { num_output: 3 }", [noise(3, 4), noise(3)], bottoms="b"),
    ],
    "normalize": Layer("Normalize", "norm_param { across_spatial: false channel_shared: false }", [noise(4)]),
    "normalize across": Layer("Normalize", "norm_param { across_spatial: true channel_shared: true }", [noise(1)]),
    "prior box": prior_box(
        "min_size: [3, 4] max_size: [5, 8] aspect_ratio: [2, 3] flip: true clip: true variance: [0.1, 0.1, 0.2, 0.2]"
    ),
    "stated prior box": prior_box(
        "min_size: 3 aspect_ratio: 2 flip: false clip: false variance: 0.3 step_h: 2 step_w: 5 offset: 0.25"
    ),
}


def opencv(folder, inputs):
    net = cv2.dnn.readNetFromCaffe(str(folder / "net.prototxt"), str(folder / "net.caffemodel"))
    net.enableFusion(False)
    for name, array in inputs.items():
        net.setInput(array, name)
    return net.forward()


@pytest.mark.parametrize("name", CASES)
def test_layer(command, name):
    layers = CASES[name] if isinstance(CASES[name], list) else [CASES[name]]
    model = write_net(command.folder, layers, {"a": (1, 4, 9, 10)})
    command("convert", *model, "-o", "net.inlay")
    for arguments, shape in [(model, (1, 4, 9, 10)), (["net.inlay"], (2, 4, 12, 7))]:
        inputs = {"a": noise(*shape)}
        write_net(command.folder, layers, {"a": shape})
        (result,) = command.infer(*arguments, inputs=inputs)
        np.testing.assert_allclose(result, opencv(command.folder, inputs), rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("coding", ["CORNER", "CENTER_SIZE"])
@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    "settings",
    ["keep_top_k: 200 background_label_id: 0", "keep_top_k: 9 background_label_id: 2 variance_encoded_in_target: true"],
)
def test_detection_output(command, coding, shared, settings):
    count, classes = 40, 3
    corners = RANDOM.uniform(0, 0.6, (count, 2))
    priors = np.stack([np.hstack([corners, corners + 0.4]), np.tile([0.1, 0.1, 0.2, 0.2], (count, 1))])
    inputs = {
        "offsets": noise(2, count * 4 * (1 if shared else classes)) / 10,
        "scores": abs(noise(2, count * classes)),
        "priors": priors.reshape(1, 2, -1).astype(np.float32),
    }
    settings += f" num_classes: {classes} code_type: {coding} share_location: {str(shared).lower()}"
    settings += " confidence_threshold: 0.2 nms_param { nms_threshold: 0.45 top_k: 20 }"
    layer = Layer("DetectionOutput", f"detection_output_param {{ {settings} }}", bottoms="offsets scores priors")
    model = write_net(command.folder, [layer], {name: array.shape for name, array in inputs.items()})
    # OpenCV wants no variances where they are not used.
    expected = opencv(command.folder, inputs | {"priors": inputs["priors"][:, : 1 if "variance" in settings else 2]})
    # OpenCV pads its result with rows of zeros.
    expected = expected[:, :, expected[0, 0, :, 2] > 0]
    assert expected.shape[2] >= 18
    np.testing.assert_allclose(command.infer(*model, inputs=inputs)[0], expected, atol=1e-5, strict=True)

    (nothing,) = command.infer(*model, inputs=inputs | {"scores": inputs["scores"] * 0})
    assert nothing.tolist() == [[[[0] + [-1] * 6, [1] + [-1] * 6]]]
