"""--precision, --keep-float32, --threads auto, and models that come in 16 bits."""

import numpy as np
import pytest
from cli_models import FASHION, save_model
from onnx import TensorProto, helper

HALF = ["--precision", "float16"]
ONES = {"x": np.ones((1, 4), np.float32)}


def save_overflowing(command):
    """Its second layer gives 160,000, and its third brings that back."""
    names = ["x", "small", "huge", "y"]
    nodes = [helper.make_node("MatMul", [names[i], f"w{i}"], [names[i + 1]], name=f"layer{i}") for i in range(3)]
    weights = {f"w{i}": np.full((4, 4), value, np.float32) for i, value in enumerate([100, 100, 0.001])}
    save_model(command, nodes, [("x", TensorProto.FLOAT, [1, 4])], ["y"], weights)
    return "model"


def test_compare_names_the_layer_that_overflows_and_keeping_it_mends_that(command):
    call = ["compare", save_overflowing(command), *HALF, *command.input_flags(ONES)]
    first = command.json(*call, status=1)["differences"][0]
    assert (first["node"], first["found"]) == ("layer1", "inf")
    assert command.json(*call, "--keep-float32", "layer1", status=1)["differences"][0]["node"] == "layer2"
    assert command.json(*call, "--keep-float32", "layer1", "--keep-float32", "y")["agree"]


def test_a_trained_model_agrees_layer_by_layer(command):
    assert command.json("compare", FASHION, *HALF)["agree"]


def test_the_reports_say_what_was_used(command):
    half, whole = (command.json("bench", FASHION, "--runs=1", "--target=emulated-half", *f) for f in (HALF, []))
    assert (half["precision"], whole["precision"]) == ("float16", "float32")
    assert half["weight_bytes"] < 0.6 * whole["weight_bytes"]
    assert "runs in float32" in command("run", FASHION, "--backend=ref", *HALF).stderr
    assert command.json("run", FASHION, "--backend=ref", *HALF)["precision"] == "float32"
    assert command.json("bench", FASHION, "--runs=1", "--threads=auto", "--pin")["threads"] >= 1


def test_wrong_calls(command):
    command.refuses("run", FASHION, *HALF, "--keep-float32", "nothing", words=["no layer named 'nothing'"])
    command.refuses("run", FASHION, "--keep-float32", "x", words=["--precision"], status=2)
    command.refuses("run", FASHION, "--precision", "int8", words=["float16"], status=2)
    command.refuses("run", FASHION, "--threads", "2x", words=["'auto'"], status=2)


def test_a_normalisation_in_float16_is_fused_and_its_squares_do_not_overflow(command):
    steps = [("ReduceMean", ["x"]), ("Sub", ["x", "0"]), ("Pow", ["1", "two"]), ("ReduceMean", ["2"])]
    steps += [("Add", ["3", "epsilon"]), ("Sqrt", ["4"]), ("Div", ["1", "5"])]
    nodes = [
        helper.make_node(op, inputs, [str(i)], **({"axes": [-1]} if op == "ReduceMean" else {}))
        for i, (op, inputs) in enumerate(steps)
    ]
    constants = {"two": np.array(2, np.float16), "epsilon": np.array(1e-3, np.float16)}
    save_model(command, nodes, [("x", TensorProto.FLOAT16, [1, 2])], ["6"], constants)
    assert "LayerNorm" in command.json("inspect", "model")["layer_list"]
    assert command.infer("model", inputs={"x": np.float16([[-900, 900]])})[0].tolist() == [[-1, 1]]


@pytest.mark.parametrize("element_type", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_weights_keep_their_size(command, element_type):
    random = np.random.default_rng(1)
    weights = random.normal(size=(128, 128)).astype(helper.tensor_dtype_to_np_dtype(element_type))
    nodes = [
        helper.make_node("Cast", ["x"], ["short"], to=element_type),
        helper.make_node("MatMul", ["short", "w"], ["product"]),
        helper.make_node("Cast", ["product"], ["y"], to=TensorProto.FLOAT),
    ]
    save_model(command, nodes, [("x", TensorProto.FLOAT, [2, 128])], ["y"], {"w": weights})
    command("convert", "model", "-o", "m.inlay")
    assert (command.folder / "m.inlay").stat().st_size < 1.1 * weights.nbytes
    assert command.json("bench", "m.inlay", "--runs=1")["weight_bytes"] < 1.1 * weights.nbytes
    x = random.integers(-9, 9, (2, 128)).astype(np.float32)
    np.testing.assert_allclose(command.infer("m.inlay", inputs={"x": x})[0], x @ weights.astype(np.float64), atol=1e-3)
