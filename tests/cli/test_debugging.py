"""`run --dump` and `compare`, against the inner tensors of ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from cli_models import FASHION, WEIGHTS, X, save_chain, save_dense, save_doubling_loop, save_model, save_passthrough
from onnx import TensorProto, helper

IMAGE = np.random.default_rng(1).random((1, 1, 28, 28), np.float32)
SECOND_CONV = "/0/0.3/Conv_output_0"


def inner_tensors(path, inputs):
    """ONNX Runtime's value of every input and of every node's output."""
    model = onnx.load(path)
    names = [name for node in model.graph.node for name in node.output]
    del model.graph.output[:]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
    return inputs | dict(zip(names, results, strict=True))


def save_all(command, tensors, rename=lambda name: name.replace("/", "_")):
    for name, array in tensors.items():
        path = command.folder / f"saved/{rename(name)}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, array)


def read_dump(command):
    entries = json.loads((command.folder / "dump/index.json").read_text())["tensors"]
    return [entry | {"array": np.load(command.folder / "dump" / entry["file"])} for entry in entries]


def save_quantized_conv(command):
    node = helper.make_node
    nodes = [
        node("DequantizeLinear", ["x", "scale"], ["real"]),
        node("DequantizeLinear", ["w", "scale"], ["weights"]),
        node("Conv", ["real", "weights"], ["sums"]),
        node("QuantizeLinear", ["sums", "step", "zero"], ["stored"]),
        node("DequantizeLinear", ["stored", "step", "zero"], ["y"]),
    ]
    random = np.random.default_rng(2)
    constants = {
        "w": random.integers(-100, 100, (4, 3, 3, 3), np.int8),
        "scale": np.array(1 / 64, np.float32),
        "step": np.array(0.25, np.float32),
        "zero": np.array(3, np.int8),
    }
    save_model(command, nodes, [("x", TensorProto.INT8, [1, 3, 6, 5])], ["y"], constants)
    return inner_tensors(command.folder / "model", {"x": random.integers(-100, 100, (1, 3, 6, 5), np.int8)})


def test_a_dump_has_the_files_own_names_order_and_layout(command):
    expected = inner_tensors(FASHION, {"image": IMAGE})
    (scores,) = command.infer(FASHION, "--dump", "dump", inputs={"image": IMAGE})
    np.testing.assert_allclose(scores, expected["scores"], atol=1e-5)
    dump = read_dump(command)
    assert [entry["name"] for entry in dump] == list(expected)
    assert [entry["file"] for entry in dump] == sorted(entry["file"] for entry in dump)
    for entry in dump:
        np.testing.assert_allclose(entry["array"], expected[entry["name"]], atol=1e-4, strict=True)
    assert dump[1]["layer"].startswith("Conv(")


def test_a_dump_holds_stored_integers_with_their_scale(command):
    expected = save_quantized_conv(command)
    command.infer("model", "--dump", "dump", inputs={"x": expected["x"]})
    dump = {entry["name"]: entry for entry in read_dump(command)}
    assert list(dump) == ["x", "real", "sums", "stored", "y"]
    np.testing.assert_array_equal(dump["stored"]["array"], expected["stored"], strict=True)
    assert (dump["stored"]["scale"], dump["stored"]["zero_point"]) == (0.25, 3)


def test_any_name_gets_a_file_of_its_own_inside_the_folder(command):
    names = ["../up", "/root", "a/b", "a_b", "A_B", ".", "index.json", "n\n\x1b", "é" * 300 + "1", "é" * 300 + "2"]
    save_chain(command, names)
    command("run", "model", *command.input_flags({"x": X}), "--dump", "dump")
    dump = read_dump(command)
    assert [entry["name"] for entry in dump] == ["x", *names]
    assert len({entry["file"].lower() for entry in dump}) == len(dump)
    assert sorted(path.name for path in command.folder.iterdir()) == ["dump", "input_0.npy", "model"]
    for index, entry in enumerate(dump):
        np.testing.assert_array_equal(entry["array"], X * (-1) ** index)
    assert command.json("compare", "model", "--saved", "dump")["compared"] == len(names)


def test_each_trip_of_a_loop_is_dumped_and_compared(command):
    save_doubling_loop(command)
    command("run", "model", *command.input_flags({"x": X}), "--dump", "dump")
    trips = [entry for entry in read_dump(command) if entry["node"] == "twice"]
    assert [(entry["trip"], entry["array"][0, 0]) for entry in trips] == [(0, 2), (1, 4), (2, 8)]
    np.save(command.folder / "dump" / trips[1]["file"], X)
    (difference,) = command.json("compare", "model", "--saved", "dump", status=1)["differences"]
    assert (difference["node"], difference["trip"]) == ("twice", 1)


def test_a_dump_replaces_an_earlier_one_and_nothing_else(command):
    command("run", FASHION, "--dump", "dump")
    np.save(command.folder / "dump/mine.npy", X)
    save_dense(command)
    command("run", "model", "--dump", "dump")
    names = sorted(path.name for path in (command.folder / "dump").iterdir())
    assert names == ["000_x.npy", "001_product.npy", "002_y.npy", "index.json", "mine.npy"]
    foreign = json.dumps({"tensors": [{"file": "../input_0.npy", "name": "x", "trip": 0}]})
    (command.folder / "dump/index.json").write_text(foreign)
    command.refuses("run", "model", *command.input_flags({"x": X}), "--dump", "dump", words=["index.json"])
    assert (command.folder / "dump/index.json").read_text() == foreign and (command.folder / "input_0.npy").exists()


def test_a_failed_run_dumps_what_came_before(command):
    nodes = [helper.make_node("Neg", ["i"], ["minus"]), helper.make_node("Gather", ["w", "minus"], ["y"])]
    save_model(command, nodes, [("i", TensorProto.INT64, [1])], ["y"], {"w": WEIGHTS})
    command.refuses("run", "model", *command.input_flags({"i": np.array([-9])}), "--dump", "dump", words=["Gather"])
    assert [entry["array"].tolist() for entry in read_dump(command)] == [[-9], [9]]


def test_backends_agree_within_the_tolerances_but_not_bit_for_bit(command):
    command("convert", FASHION, "-o", "model.inlay")
    for model in (FASHION, "model.inlay"):
        report = command.json("compare", model)
        assert report["agree"] and report["against"] == "ref" and report["compared"] >= 5
        report = command.json("compare", model, "--rtol", "0", "--atol", "0", status=1)
        assert report["differences"][0]["layer"].startswith("Conv") and not report["agree"]


@pytest.mark.parametrize("separator", ["/", "_", "__", "-"])
def test_another_runtimes_tensors_are_matched_by_name(command, separator):
    tensors = inner_tensors(FASHION, {"image": IMAGE})
    save_all(command, tensors | {"stray": X}, lambda name: name.replace("/", separator))
    report = command.json("compare", FASHION, "--saved", "saved")
    assert (report["compared"], report["unmatched_files"]) == (len(tensors) - 1, ["saved/stray.npy"])


def test_a_name_that_is_too_long_for_a_file_may_be_cut(command):
    names = ["first/" + "x" * 300, "second/" + "x" * 300]
    save_chain(command, names)
    tensors = inner_tensors(command.folder / "model", {"x": X})
    save_all(command, tensors, lambda name: name.replace("/", "_")[:200])
    assert command.json("compare", "model", "--saved", "saved")["compared"] == 2


def test_the_first_layer_that_differs_is_named(command):
    model = onnx.load(FASHION)
    conv = next(node for node in model.graph.node if node.output[0] == SECOND_CONV)
    bias = next(tensor for tensor in model.graph.initializer if tensor.name == conv.input[2])
    changed = onnx.numpy_helper.to_array(bias) + np.eye(32, dtype=np.float32)[7]
    bias.CopyFrom(onnx.numpy_helper.from_array(changed, bias.name))
    onnx.save(model, command.folder / "changed")
    expected = inner_tensors(command.folder / "changed", {"image": IMAGE})
    save_all(command, expected)

    first, *later = command.json("compare", FASHION, "--saved", "saved", status=1)["differences"]
    assert (first["name"], first["node"], first["count"], first["element"][1]) == (SECOND_CONV, conv.name, 49, 7)
    assert first["expected"] == expected[SECOND_CONV][tuple(first["element"])] and later
    assert first["error"] == first["expected"] - first["found"] == pytest.approx(1, abs=1e-4)
    text = command("compare", FASHION, "--saved", "saved", status=1).stdout
    assert f"first difference: tensor '{SECOND_CONV}'" in text and str(first["element"]) in text


@pytest.mark.parametrize(
    ("found", "expected", "kind"),
    [
        ([np.nan, np.inf, -np.inf], np.array([np.nan, np.inf, -np.inf]), None),
        ([1, 2, 3], np.array([1, 2, 3.002], np.float32), None),
        ([1, 2, 3], np.array([1, 2, 3.004], np.float32), "values"),
        ([1, 2, np.nan], np.array([1.0, 2, 3]), "values"),
        ([1, 2, 3], np.array([1, 2, np.nan]), "values"),
        ([1, 2, 3], np.array([1, 2, np.inf]), "values"),
        ([1, 2, -np.inf], np.array([1, 2, np.inf]), "values"),
        ([-1e30, 2, 3], np.array([-1e30, 2, 4]), "values"),
        ([1, 2, 3], np.array([[1.0, 2, 3]]), "shape"),
        ([1, 2, 3], np.array([1, 2, 3], np.int8), "type"),
    ],
)
def test_what_counts_as_a_difference_in_floats(command, found, expected, kind):
    save_passthrough(command, [3])
    save_all(command, {"x": np.array(found, np.float32), "y": expected})
    report = command.json("compare", "model", "--saved", "saved", status=1 if kind else 0)
    assert [difference["kind"] for difference in report["differences"]] == ([kind] if kind else [])
    assert kind != "values" or report["differences"][0]["element"] == [2]


def test_plain_integers_must_be_equal(command):
    save_passthrough(command, [1], TensorProto.INT64)
    save_all(command, {"x": np.array([2**60]), "y": np.array([2**60 + 1])})
    command("compare", "model", "--saved", "saved", status=1)


def test_quantized_tensors_may_differ_by_steps(command):
    tensors = save_quantized_conv(command)
    save_all(command, tensors | {"stored": tensors["stored"] + 1, "y": tensors["y"] + 0.25})
    assert command.json("compare", "model", "--saved", "saved")["unmatched_files"] == ["saved/weights.npy"]
    report = command.json("compare", "model", "--saved", "saved", "--qtol", "0", status=1)
    assert [difference["name"] for difference in report["differences"]] == ["stored", "y"]


def test_an_input_that_differs_from_the_saved_one_comes_first(command):
    save_dense(command)
    save_all(command, inner_tensors(command.folder / "model", {"x": X}))
    result = command("compare", "model", "--saved", "saved", *command.input_flags({"x": X * 2}), status=1)
    assert "first difference: input 'x'" in result.stdout


def test_comparing_nothing_is_an_error(command):
    save_chain(command, ["a/b", "a:b"])
    command.refuses("compare", "model", "--saved", "saved", words=["saved", "No such"])
    save_all(command, {"a_b": X})
    command.refuses("compare", "model", "--saved", "saved", words=["input 'x'", "--input"])
    save_all(command, {"x": X})
    command.refuses("compare", "model", "--saved", "saved", words=["nothing was compared", "'a/b' or 'a:b'"])


@pytest.mark.parametrize("flags", [[], ["--saved", "saved"]])
def test_a_difference_that_only_fusing_makes_is_caught(command, flags):
    # Layer by layer the huge number swallows the product. Fused into the bias, it cancels first.
    node = helper.make_node
    nodes = [node("MatMul", ["x", "w"], ["a"]), node("Add", ["a", "huge"], ["b"]), node("Sub", ["b", "huge"], ["y"])]
    constants = {"w": WEIGHTS, "huge": np.full(3, 1e12, np.float32)}
    save_model(command, nodes, [("x", TensorProto.FLOAT, [1, 4])], ["y"], constants)
    save_all(command, {"a": X @ WEIGHTS})
    report = command.json("compare", "model", *command.input_flags({"x": X}), *flags, status=1)
    (difference,) = report["differences"]
    assert report["only_when_optimized"] and (difference["name"], difference["expected"]) == ("y", 0)
