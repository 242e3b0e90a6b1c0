"""The command line's contract: results, files, JSON, messages and exit statuses."""

import json
import re
import resource
import subprocess

import numpy as np
import onnxruntime
import pytest
from cli_models import FASHION, ROOT, WEIGHTS, X, save_dense, save_model, save_passthrough
from onnx import TensorProto, helper


@pytest.mark.parametrize("flags", [[], ["--backend", "ref"], ["--threads", "2"]])
def test_the_demo_model_agrees_with_onnx_runtime(command, flags):
    image = np.random.default_rng(0).random((1, 1, 28, 28), np.float32)
    (expected,) = onnxruntime.InferenceSession(FASHION).run(None, {"image": image})
    command("convert", FASHION, "-o", "model.inlay")
    for model in (FASHION, "model.inlay"):
        np.testing.assert_allclose(command.infer(model, *flags, inputs={"image": image})[0], expected, atol=1e-5)


def test_outputs_are_written_in_the_order_asked_for(command):
    save_dense(command)
    y, product = command.infer("model", "--output", "y", "--output", "product", inputs={"x": X})
    np.testing.assert_array_equal(product, X @ WEIGHTS)
    np.testing.assert_array_equal(y, abs(X @ WEIGHTS))


def test_a_file_sets_a_dynamic_shape_even_after_conversion(command):
    save_dense(command, batch="n")
    command("convert", "model", "-o", "model.inlay")
    x = np.tile(X, (5, 1))
    for model in ("model", "model.inlay"):
        np.testing.assert_array_equal(command.infer(model, inputs={"x": x})[0], abs(x @ WEIGHTS))


def test_inputs_that_are_left_out_are_seeded_with_a_notice(command):
    save_dense(command, batch="n")
    first = command("run", "model")
    assert "seeded" in first.stderr and "[?, 4]; using [1, 4]" in first.stderr
    assert first.stdout.startswith("y: float32[1, 3] = ") and first.stdout == command("run", "model").stdout
    assert command.json("run", "model", "--shape", "x=7x4")["outputs"][0]["shape"] == [7, 3]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"image": X}, ["'image'", "'x'"]),
        ({"x": X.T}, ["'x'", "[1, 4]", "[4, 1]"]),
        ({"x": X.astype(np.uint8)}, ["'x'", "float32", "uint8"]),
        ({"x": X.astype(np.int64)}, ["'x'", "float32", "int64"]),
        ({"x": X.astype(np.float64) * 1e300}, ["'x'", "float32", "1e+300"]),
        ({"x": X.astype(np.complex64)}, ["input_0.npy", "c8"]),
    ],
)
def test_a_wrong_input_is_named_and_writes_nothing(command, inputs, words):
    save_dense(command)
    command.refuses("run", "model", *command.input_flags(inputs), "--output-dir", "out", words=words)
    assert not (command.folder / "out").exists()


@pytest.mark.parametrize("dtype", ["<f8", ">f4", ">f8"])
def test_arrays_as_numpy_saves_them_are_converted(command, dtype):
    save_dense(command, batch=3)
    x = np.arange(12).reshape(4, 3).astype(dtype).T
    np.testing.assert_array_equal(command.infer("model", inputs={"x": x})[0], x @ WEIGHTS)


def test_int64_is_narrowed_only_where_it_fits(command):
    save_passthrough(command, [2], TensorProto.INT8)
    (y,) = command.infer("model", inputs={"x": np.array([-128, 127])})
    assert y.dtype == np.int8 and y.tolist() == [-128, 127]
    command.refuses("run", "model", *command.input_flags({"x": np.array([0, 128])}), words=["int8", "128"])


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["frobnicate"],
        ["run"],
        ["run", "model", "--backend", "abacus"],
        ["run", "model", "--threads", "0"],
        ["run", "model", "--input", "x=a.npy", "--input", "x=b.npy"],
        ["run", "model", "--dump", ""],
        ["run", "model", "--top", "0"],
        ["run", "model", "--mean", "1"],
        ["compare", "model", "--rtol", "-1"],
        ["compare", "model", "--atol", "nan"],
        ["compare", "model", "--against", "ref", "--saved", "."],
        ["inspect", "model", "--arena", "--json"],
        ["bench", "model", "--trace", "model"],
        ["run", "model", "--shape", "x=1,4"],
        ["run", "model", "--shape", "x=1x"],
        ["run", "model", "--shape", "x=1x4", "--shape", "x=2x4"],
        ["run", "model", "--weights", "model"],
        ["bench", "model", "--runs", "0"],
        ["convert", "model"],
        ["convert", "model", "-o", "model.tflite"],
    ],
)
def test_a_wrong_call_exits_with_2(command, arguments):
    save_dense(command)
    result = command(*arguments, status=2)
    assert result.stderr and not result.stdout


def test_a_file_that_is_no_model_exits_with_1(command):
    command.refuses("run", "absent.onnx", words=["absent.onnx", "No such file"])
    command.refuses("run", ".", words=["directory"])
    np.save(command.folder / "x.npy", X)
    command.refuses("inspect", "x.npy", words=["NumPy array"])


def test_bench_reports_ordered_times(command):
    report = command.json("bench", FASHION, "--runs", "5")
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert report["load_ms"] > 0 and report["arena_bytes"] >= 28 * 28 * 4


def test_bench_takes_inputs_and_names_its_target(command):
    targets = re.search(r"--target T:\{(.*?)\}", command("bench", "--help").stdout)[1].split(",")
    assert command.json("bench", FASHION, "--runs", "1")["target"] == targets[-1]
    for target in targets:
        report = command.json("bench", FASHION, "--runs=1", "--target", target, "--input", FASHION.parent / "coat.png")
        assert report["target"] == target
    command.refuses("bench", FASHION, "--target", targets[0], "--backend", "ref", words=["ref", "no target"])
    np.save(command.folder / "short.npy", np.zeros((1, 3), np.float32))
    command.refuses("bench", FASHION, "--input", "short.npy", words=["[1, 3]"])


def test_bench_profiles_each_layer(command):
    assert "profile" not in command.json("bench", FASHION, "--runs", "1")
    steps = command.json("bench", FASHION, "--runs", "3", "--profile")["profile"]
    assert sum(step["share"] for step in steps) == pytest.approx(1)
    assert sum(step["macs"] for step in steps) == command.json("inspect", FASHION)["macs"]
    first = next(step for step in steps if step["layer"] == "Conv")
    assert (first["output"], first["calls"], first["depth"]) == ("float32[1, 14, 14, 16]", 1, 0)
    assert first["gflops"] == pytest.approx(2 * 14 * 14 * 16 * 9 / first["ms"] / 1e6)
    table = command("bench", FASHION, "--runs", "1", "--profile").stdout.split("\n\n")[1].splitlines()
    assert table[0].split() == ["ms", "share", "GFLOP/s", "layer", "kernel", "output", "name"]
    for line, step in zip(table[1:], steps, strict=True):
        assert step["kernel"] in line and line.endswith(step["name"])


def test_winograd_can_be_turned_off(command):
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"], pads=[1] * 4)]
    weights = {"w": np.ones((64, 64, 3, 3), np.float32)}
    save_model(command, nodes, [("x", TensorProto.FLOAT, [1, 64, 28, 28])], ["y"], weights)
    for flags in ([], ["--no-winograd"]):
        steps = command.json("bench", "model", "--runs", "1", "--profile", *flags)["profile"]
        assert any("winograd" in step["kernel"] for step in steps) == (not flags)


def test_inspect_counts_and_lists(command):
    report = command.json("inspect", FASHION)
    assert report["inputs"] == [{"name": "image", "type": "float32", "shape": [1, 1, 28, 28], "id": 0}]
    assert report["macs"] == 14 * 14 * 16 * 9 + 7 * 7 * 32 * 9 * (16 + 32) + 1568 * 10
    assert {"Conv", "Dense", "Softmax"} <= set(report["layer_list"])
    assert report["unsupported_operators"] == report["dequantizes_at"] == []
    assert "inlay::LayerList<inlay::Conv, " in command("inspect", FASHION).stdout


def test_inspect_says_where_a_model_dequantizes(command):
    nodes = [helper.make_node("DequantizeLinear", ["x", "scale"], ["y"], name="to_float")]
    save_model(command, nodes, [("x", TensorProto.INT8, [2])], ["y"], {"scale": np.array(0.5, np.float32)})
    assert command.json("inspect", "model")["dequantizes_at"] == ["to_float"]


def test_inspect_lists_every_unsupported_operator(command):
    nodes = [helper.make_node("Frob", ["x"], ["a"]), helper.make_node("Quux", ["a"], ["y"])]
    save_model(command, nodes, [("x", TensorProto.FLOAT, [2])], ["y"])
    assert sorted(command.json("inspect", "model", status=1)["unsupported_operators"]) == ["Frob", "Quux"]
    command.refuses("inspect", "model", words=["Frob", "Quux"])


@pytest.mark.parametrize("name", ['../"a"\n\x1b[2J', '"]; evil -> x; /* \\', "&lt;\\N é */"])
def test_names_stay_text(command, name):
    save_dense(command, result=name)
    assert command.json("run", "model", "--output-dir", "out")["outputs"][0]["name"] == name
    assert sorted(path.name for path in command.folder.rglob("*")) == ["model", "out", "output_0.npy"]
    assert command.json("inspect", "model")["outputs"][0]["name"] == name
    assert "\x1b" not in command("inspect", "model").stdout
    assert "\x1b" not in command("run", "model", "--output", "absent", status=1).stderr

    source = command("inspect", "model", "--dot").stdout
    drawn = json.loads(subprocess.run(["dot", "-Tjson"], input=source.encode(), capture_output=True, check=True).stdout)
    texts = {box["name"]: [step["text"] for step in box["_ldraw_"] if "text" in step] for box in drawn["objects"]}
    assert list(texts) == ["input0", "node0", "output0"] and len(drawn["edges"]) == 2
    assert texts["output0"] == [name.replace("\n", "?").replace("\x1b", "?")]


def test_a_failed_conversion_keeps_the_old_file(command):
    (command.folder / "model").write_bytes(FASHION.read_bytes()[:5000])
    (command.folder / "old.inlay").write_text("old")
    command("convert", "model", "-o", "old.inlay", status=1)
    assert (command.folder / "old.inlay").read_text() == "old"
    command.refuses("convert", FASHION, "-o", "absent/new.inlay", words=["absent/new.inlay"])


def test_the_page_of_operators_is_current(command):
    assert command("operators").stdout == (ROOT / "docs/operators.md").read_text(), (
        "inlay operators > docs/operators.md"
    )


def test_a_thread_that_cannot_start_is_an_error(command):
    def leave_room_for_few_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20))
        resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20))

    words = [command.program, "run", FASHION, "--threads", "200"]
    result = subprocess.run(words, capture_output=True, text=True, preexec_fn=leave_room_for_few_stacks)
    assert result.returncode == 1
    assert "of 200 could not start" in result.stderr


def test_extents_are_fixed_by_name(command):
    save_dense(command, batch="batch")
    assert command.json("inspect", "model", "--dim", "batch=5")["outputs"][0]["shape"] == [5, 3]
    command.refuses("inspect", "model", "--dim", "rows=5", words=["no input has an extent named 'rows'", "'batch'"])
    command.refuses("inspect", "model", "--dim", "batch", words=["such as batch=1"], status=2)
    command("convert", "model", "-o", "model.inlay")
    command.refuses("inspect", "model.inlay", "--dim", "batch=5", words=["only ONNX files"])
