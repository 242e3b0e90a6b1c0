"""inlay quantize, with ONNX Runtime's float results as the reference."""

import shutil
from xml.etree import ElementTree

import numpy as np
import onnxruntime
import pytest
from cli_models import FASHION, save_model
from onnx import TensorProto, helper
from PIL import Image

PICTURES = FASHION.parent / "calibration"
QUANTIZE = ["quantize", FASHION, "-o", "out.inlay"]
RANDOM = np.random.default_rng(0)


def float_results(model, inputs):
    return onnxruntime.InferenceSession(model).run(None, inputs)


def save_samples(folder, arrays):
    folder.mkdir(parents=True)
    for index, array in enumerate(arrays):
        np.save(folder / f"{index}.npy", np.float32(array))


@pytest.mark.parametrize(("mode", "tolerance"), [("int8", 0.08), ("int16", 0.02)])
def test_a_trained_model_keeps_its_answers(command, mode, tolerance):
    report = command.json(*QUANTIZE, "--calibration", PICTURES, "--mode", mode)
    assert (report["file"], report["mode"], report["samples"]) == ("out.inlay", mode, 30)
    assert report["weight_bytes"] < 0.3 * report["float_weight_bytes"]
    assert (report["kept_float32"], report["kept_int16"]) == ([], [])
    errors = [layer["error"] for layer in report["layers"]]
    assert errors == sorted(errors, reverse=True) and report["error"] in errors
    assert {layer["type"] for layer in report["layers"]} == {mode}
    assert "Conv" in {layer["layer"] for layer in report["layers"] if layer["name"]}
    for picture in FASHION.parent.glob("*.png"):
        inputs = {"image": np.float32(Image.open(picture))[None, None] / 255}
        found = command.infer("out.inlay", inputs=inputs)[0]
        np.testing.assert_allclose(found, float_results(FASHION, inputs)[0], atol=tolerance)


def test_integer_ends_generate_for_firmware(command):
    command(*QUANTIZE, "--calibration", PICTURES, "--integer-inputs", "--integer-outputs")
    facts = command.json("inspect", "out.inlay")
    assert [port["type"] for port in facts["inputs"] + facts["outputs"]] == ["int8", "int8"]
    assert facts["inputs"][0]["scale"] == pytest.approx(1 / 255)
    assert facts["dequantizes_at"] == []
    command("generate", "out.inlay", "-o", "model.hpp", "--name", "Model", "--target", "cortex-m4")


def test_picture_flags_apply(command):
    command(*QUANTIZE, "--calibration", PICTURES, "--integer-inputs", "--mean", "127.5", "--scale", "1/127.5")
    assert command.json("inspect", "out.inlay")["inputs"][0]["scale"] == pytest.approx(2 / 255)


def test_a_budget_is_met(command):
    budget = command.json(*QUANTIZE, "--calibration", PICTURES)["error"] / 2
    report = command.json(*QUANTIZE, "--calibration", PICTURES, "--error-budget", budget)
    assert report["error"] <= budget and report["kept_int16"] + report["kept_float32"]


def save_two_inputs(command, name="product"):
    nodes = [helper.make_node("MatMul", ["a", "w"], ["p"], name=name), helper.make_node("Mul", ["p", "b"], ["y"])]
    ports = [(port, TensorProto.FLOAT, ["rows", 8]) for port in "ab"]
    save_model(command, nodes, ports, ["y"], {"w": np.float32(RANDOM.normal(size=(8, 8)))})
    for port in "ab":
        save_samples(command.folder / "data" / port, [RANDOM.uniform(-1, 1, (rows, 8)) for rows in (30, 40, 50)])
    return ["quantize", "model", "-o", "out.inlay"]


@pytest.mark.parametrize("folders", [["data"], ["a=data/a", "b=data/b"], ["b=data/b", "data/a"]])
def test_several_inputs_of_changing_shapes(command, folders):
    command(*save_two_inputs(command), *(f"--calibration={folder}" for folder in folders))
    inputs = {port: np.float32(RANDOM.uniform(-0.8, 0.8, (5, 8))) for port in "ab"}
    expected = float_results(command.folder / "model", inputs)[0]
    np.testing.assert_allclose(command.infer("out.inlay", inputs=inputs)[0], expected, atol=0.08)


def test_names_stay_text_in_the_chart(command):
    name = "</text><script>&'"
    command(*save_two_inputs(command, name), "--calibration", "data", "--chart", "errors.svg")
    assert name in "".join(ElementTree.parse(command.folder / "errors.svg").getroot().itertext())


def test_inputs_must_have_as_many_samples(command):
    call = save_two_inputs(command)
    command.refuses(*call, "--calibration", "a=data/a", words=["'b' has no samples"], status=2)
    (command.folder / "data/b/2.npy").unlink()
    command.refuses(*call, "--calibration", "data", words=["2 samples", "3"])


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ([], ["data"]),
        ([np.ones((1, 1, 28, 27))], ["0.npy", "[1, 1, 28, 27]"]),
        ([RANDOM.random((1, 1, 28, 28)), np.full((1, 1, 28, 28), np.nan)], ["1.npy", "NaN"]),
        ([np.zeros((1, 1, 28, 28))], ["'image' is 0 throughout"]),
    ],
)
def test_bad_samples_are_named_and_nothing_is_lost(command, arrays, words):
    save_samples(command.folder / "data", arrays)
    (command.folder / "out.inlay").write_text("earlier")
    command.refuses(*QUANTIZE, "--calibration", "data", words=words)
    assert (command.folder / "out.inlay").read_text() == "earlier"


def test_other_files_in_the_folder_are_skipped(command):
    shutil.copytree(PICTURES, command.folder / "data")
    (command.folder / "data/.DS_Store").write_text("hidden")
    (command.folder / "data/notes.txt").write_text("no picture")
    assert command.json(*QUANTIZE, "--calibration", "data")["samples"] == 30


def test_wrong_calls(command):
    command.refuses(*QUANTIZE, words=["--calibration"], status=2)
    command.refuses(*QUANTIZE, "--calibration", PICTURES, "--mode", "int7", words=["int16"], status=2)
    command.refuses(*QUANTIZE, "--calibration", PICTURES, "--keep-int16", "none", words=["no layer named 'none'"])
