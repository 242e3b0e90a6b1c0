"""inlay quantize without samples, against NumPy in float."""

import numpy as np
import pytest
from cli_models import save_model
from onnx import TensorProto, helper

RANDOM = np.random.default_rng(0)
QUANTIZE = ["quantize", "model", "-o", "out.inlay"]
IDS = np.array([[3, 0, -1, 40]])


def save_block(command, stored=np.float32, flaw=None):
    """An embedding, and two dense layers of which the second has a residual. Returns its exact result."""
    shapes = {"table": (70, 80), "up": (80, 100), "down": (100, 80), "bias": (100,)}
    arrays = {name: np.float32(stored(RANDOM.normal(0, 0.1, shape))) for name, shape in shapes.items()}
    arrays["up"][0, 0] = flaw or 0
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["x"], name="embed"),
        helper.make_node("MatMul", ["x", "up"], ["product"], name="first"),
        helper.make_node("Add", ["product", "bias"], ["biased"]),
        helper.make_node("Relu", ["biased"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "down"], ["change"], name="second"),
        helper.make_node("Add", ["change", "x"], ["sum"]),
        helper.make_node("Relu", ["sum"], ["y"]),
    ]
    save_model(command, nodes, [("ids", TensorProto.INT64, ["batch", "length"])], ["y"], arrays)
    x = arrays["table"][IDS]
    return np.maximum(np.maximum(x @ arrays["up"] + arrays["bias"], 0) @ arrays["down"] + x, 0)


@pytest.mark.parametrize("stored", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("flags", "layer", "error"),
    [("dynamic", "DynamicDense", 0.015), ("int4", "BlockDense", 0.1), ("int4 --block 64", "BlockDense", 0.11)],
)
def test_the_result_is_near_the_float_one(command, stored, flags, layer, error):
    exact = save_block(command, stored)
    report = command.json(*QUANTIZE, "--mode", *flags.split())
    assert {row["name"] for row in report["layers"]} == {"embed", "first", "second"}
    assert error / 4 < report["error"] < error and report["samples"] == 0
    assert report["weight_bytes"] < 0.3 * 4 * (70 * 80 + 2 * 80 * 100)
    layers = command.json("inspect", "out.inlay")["layer_list"]
    assert layer in layers and "Dense" not in layers
    found = command.infer("out.inlay", inputs={"ids": IDS})[0]
    assert np.linalg.norm(found - exact) < error * np.linalg.norm(exact)


def test_a_named_layer_stays_float(command):
    save_block(command)
    report = command.json(*QUANTIZE, "--mode", "int4", "--keep-float32", "second")
    assert {row["name"] for row in report["layers"]} == {"embed", "first"}


def test_mistakes_are_named_and_write_nothing(command):
    save_block(command, flaw=np.inf)
    command.refuses(*QUANTIZE, "--mode", "int4", words=["'first'", "not all finite"])
    save_block(command)
    command.refuses(*QUANTIZE, "--mode", "int4", "--block", "48", words=["multiple of 32"])
    command.refuses(*QUANTIZE, "--mode", "int4", "--keep-float32", "third", words=["no layer named 'third'"])
    command.refuses(*QUANTIZE, "--mode", "dynamic", "--block", "64", words=["--block needs --mode int4"], status=2)
    command.refuses(*QUANTIZE, "--mode", "int4", "--integer-inputs", words=["needs --mode int8"], status=2)
    assert not (command.folder / "out.inlay").exists()
