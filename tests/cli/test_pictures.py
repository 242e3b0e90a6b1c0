"""PNG and JPEG inputs, against Pillow."""

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as tflite
from cli_models import save_passthrough
from onnx import TensorProto
from PIL import Image, ImageOps

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (23, 37, 3), np.uint8))
PIXELS = np.asarray(NOISE).astype(np.float32)


def feed(command, picture, *flags, **saving):
    """What the model's input gets. The file has no extension, since its content decides."""
    picture.save(command.folder / "picture", **{"format": "png"} | saving)
    return command.infer("model", "--input", "picture", *flags, inputs={})[0]


def as_shown(command, picture, **saving):
    save_passthrough(command, ["h", "w", 3])
    return feed(command, picture, "--scale", "1", **saving)


def save_quantized_passthrough(command, scale, zero_point):
    tensor, graph, model = tflite.TensorT(), tflite.SubGraphT(), tflite.ModelT()
    tensor.name, tensor.shape, tensor.type = "x", [1, 23, 37, 3], tflite.TensorType.INT8
    tensor.quantization = tflite.QuantizationParametersT()
    tensor.quantization.scale, tensor.quantization.zeroPoint = [scale], [zero_point]
    graph.tensors, graph.inputs, graph.outputs, graph.operators = [tensor], [0], [0], []
    model.version, model.subgraphs, model.buffers = 3, [graph], [tflite.BufferT()]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (command.folder / "model").write_bytes(builder.Output())


@pytest.mark.parametrize("size", [(37, 23), (8, 8), (5, 40), (100, 51), (36, 2), (2, 2)])
@pytest.mark.parametrize("resize", ["stretch", "crop"])
def test_resizing_is_pillows_bilinear(command, size, resize):
    save_passthrough(command, [1, 3, size[1], size[0]])
    method = Image.Image.resize if resize == "stretch" else ImageOps.fit
    expected = [method(band.convert("F"), size, Image.Resampling.BILINEAR) for band in NOISE.split()]
    np.testing.assert_allclose(feed(command, NOISE, "--scale", "1", "--resize", resize)[0], expected, atol=2e-3)


@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ([1, 3, 23, 37], (2, 0, 1)),
        (["n", 3, "h", "w"], (2, 0, 1)),
        ([3, 23, 37], (2, 0, 1)),
        ([1, 23, 37, 3], (0, 1, 2)),
        (["n", "h", "w", 3], (0, 1, 2)),
        ([23, 37, 3], (0, 1, 2)),
    ],
)
def test_colour_follows_the_layout_and_spans_0_to_1(command, shape, order):
    save_passthrough(command, shape)
    np.testing.assert_allclose(feed(command, NOISE).squeeze(), PIXELS.transpose(order) / 255, atol=1e-6)


@pytest.mark.parametrize("shape", [[1, 1, 23, 37], [1, 23, 37, 1], [1, 23, 37], ["n", 23, 37], [23, 37]])
def test_grey_is_pillows_luma(command, shape):
    save_passthrough(command, shape)
    np.testing.assert_allclose(feed(command, NOISE, "--scale", "1").squeeze(), NOISE.convert("F"), atol=1e-3)


def test_mean_and_scale_are_in_the_models_order_and_are_reported(command):
    save_passthrough(command, [1, 23, 37, 3])
    flags = ["--bgr", "--mean", "104,117,-3", "--scale", "1/4,2,1"]
    expected = (PIXELS[..., ::-1] - [104, 117, -3]) * [0.25, 2, 1]
    np.testing.assert_array_equal(feed(command, NOISE, *flags)[0], expected)
    note = command("run", "model", "--input", "x=picture", *flags).stderr
    assert "BGR" in note and "(pixel - (104, 117, -3)) * (0.25, 2, 1)" in note
    for bad in ("1,2", "1/0", "1,,2", "x"):
        command.refuses("run", "model", "--input", "picture", "--mean", bad, words=["--mean"], status=2)


def test_bytes_get_the_pixels_unless_a_real_range_is_given(command):
    save_passthrough(command, [1, 23, 37, 3], TensorProto.UINT8)
    np.testing.assert_array_equal(feed(command, NOISE)[0], np.asarray(NOISE), strict=True)
    save_quantized_passthrough(command, 0.03, -7)
    np.testing.assert_array_equal(feed(command, NOISE)[0], PIXELS - 128)
    expected = np.round((PIXELS - 100) / 59 / 0.03) - 7
    np.testing.assert_array_equal(feed(command, NOISE, "--mean", "100", "--scale", "1/59")[0], expected)
    assert "clipped" in command("run", "model", "--input", "picture", "--scale", "1").stderr


def test_a_doubtful_layout_needs_a_flag(command):
    save_passthrough(command, [1, 3, 3, 3])
    corner = NOISE.crop((0, 0, 3, 3))
    np.testing.assert_array_equal(feed(command, corner, "--layout", "nhwc", "--scale", "1")[0], PIXELS[:3, :3])
    np.testing.assert_array_equal(feed(command, corner, "--layout", "NCHW", "--scale", "1")[0, 2], PIXELS[:3, :3, 2])
    command.refuses("run", "model", "--input", "picture", words=["--layout"], status=2)


@pytest.mark.parametrize("shape", [[1, 784], ["n", 784], [1, 5, 8, 8], [4, 3, 8, 8], ["n", "c", "h", "w"], [9]])
def test_an_input_that_is_no_picture_is_refused(command, shape):
    save_passthrough(command, shape)
    NOISE.save(command.folder / "a.png")
    command.refuses("run", "model", "--input", "a.png", words=["input 'x'", "picture"])


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGBA"])
def test_each_kind_of_png_looks_as_it_does_on_white(command, mode):
    picture = NOISE.convert(mode)
    if "A" in mode:
        picture.putalpha(NOISE.getchannel("G").transpose(Image.Transpose.ROTATE_180))
    if mode in ("L", "P"):
        picture.info["transparency"] = picture.getpixel((0, 0))
    expected = Image.alpha_composite(Image.new("RGBA", NOISE.size, "white"), picture.convert("RGBA"))
    np.testing.assert_allclose(as_shown(command, picture), expected.convert("RGB"), atol=0.51)
    assert ("on white" in command("run", "model", "--input", "picture").stderr) == (mode != "1")


def test_16_bits_are_kept(command):
    deep = np.random.default_rng(0).integers(0, 65536, (5, 7), np.uint16)
    np.testing.assert_allclose(as_shown(command, Image.fromarray(deep))[..., 1], deep / 257, atol=1e-4)


@pytest.mark.parametrize(("mode", "saving"), [("RGB", {}), ("RGB", {"progressive": True}), ("L", {}), ("CMYK", {})])
def test_each_kind_of_jpeg_is_decoded(command, mode, saving):
    found = as_shown(command, NOISE.resize((160, 96)).convert(mode), format="jpeg", **saving)
    # The standard leaves decoders some rounding.
    np.testing.assert_allclose(found, Image.open(command.folder / "picture").convert("RGB"), atol=4)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("kind", "endian"), [("jpeg", ">"), ("jpeg", "<"), ("png", ">")])
def test_exif_orientation_is_applied(command, orientation, kind, endian):
    exif = Image.Exif()
    exif.endian = endian
    exif[0x10F], exif[0x112] = "a camera", orientation
    found = as_shown(command, NOISE.convert("L"), format=kind, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(command.folder / "picture"))
    np.testing.assert_allclose(found[..., 0], expected, atol=2)


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif"])
def test_a_cut_or_foreign_picture_is_refused(command, kind):
    save_passthrough(command, [1, 3, 8, 8])
    path = command.folder / "picture"
    NOISE.save(path, kind)
    whole = path.read_bytes()
    for size in (0, 5, 40, len(whole) * 3 // 4, len(whole) - 20):
        path.write_bytes(whole[:size])
        command.refuses("run", "model", "--input", "picture", words=["picture: "])
