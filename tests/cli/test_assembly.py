"""How --stream and --then share out the other flags, and what they refuse."""

import numpy as np
import onnx
import pytest

MODELS = {
    "front": "(float[n] x) => (float[n] y) { y = Abs(x) }",
    "peaks": "(float[batch, time, 2] rows) => (float[batch, 2] y) { y = ReduceMax<axes = [1], keepdims = 0>(rows) }",
    "negate": "(float[2] x) => (float[2] y) { inner = Neg(x) y = Relu(inner) }",
}
CONVERT = ["convert", "-o", "out.inlay"]


@pytest.fixture(autouse=True)
def models(command):
    for name, text in MODELS.items():
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {name} {text}')
        onnx.save(model, command.folder / name)


def test_each_flag_reaches_its_own_model(command):
    chain = ["front", "--then", "peaks", "--then", "negate", "--dim", "n=2", "--output", "inner"]
    command(*CONVERT, *chain, "--shape", "rows=?x5x2", "--stream", "rows=1")
    np.testing.assert_array_equal(command.infer("out.inlay", inputs={"x": np.float32([-3, 4])})[0], [-3, -4])


def test_a_dynamic_model_stays_dynamic_when_joined(command):
    command(*CONVERT, "front", "--then", "front")
    assert command.json("inspect", "out.inlay")["inputs"][0]["shape"] == [-1]


@pytest.mark.parametrize(
    ("arguments", "words", "status"),
    [
        (["peaks", "--stream", "rows"], ["--stream takes", "'rows'"], 2),
        (["peaks", "--stream", "rows=1", "--stream", "rows=2"], ["twice"], 2),
        (["peaks", "--stream", "rows=1"], ["'rows'", "--shape"], 1),
        (["negate", "--stream", "z=0"], ["no input named 'z'"], 1),
        (["negate", "--stream", "x=1"], ["axis 1", "[2]"], 1),
        (["front", "--then", "peaks", "--stream", "z=1"], ["'z'", "'x', 'rows'"], 1),
        (["front", "--then", "negate", "--shape", "x=2"], ["ambiguous", "'x'"], 2),
        (["front", "--then", "negate", "--dim", "n=3"], ["--then negate", "'y'", "[3]", "'x'", "[2]"], 1),
        (["front", "--then", "missing"], ["missing"], 1),
    ],
)
def test_refuses_and_writes_nothing(command, arguments, words, status):
    command.refuses(*CONVERT, *arguments, words=words, status=status)
    assert not (command.folder / "out.inlay").exists()


def test_generate_spares_the_second_model(command):
    flags = ["--name", "Net", "--target", "portable"]
    command.refuses("generate", "front", "--then", "negate", "-o", "negate", *flags, words=["replace"], status=2)
