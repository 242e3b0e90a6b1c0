"""inlay.Network."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import inlay
import numpy as np
import onnx
import onnxruntime
import pytest
from python_models import APPEND, FASHION, NEGATE, ROOT, onnx_bytes, pictures

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize("model", [FASHION, str(FASHION), FASHION.read_bytes()], ids=["path", "text", "bytes"])
@pytest.mark.parametrize("options", [{}, {"backend": "ref"}, {"threads": 2}, {"threads": "auto"}])
def test_results_are_those_of_onnx_runtime(model, options):
    inputs = {"image": pictures(1)[0]}
    expected = onnxruntime.InferenceSession(FASHION).run(None, inputs)[0]
    np.testing.assert_allclose(inlay.Network(model, **options).run(inputs)["scores"], expected, atol=1e-5)


@pytest.mark.parametrize("seed", ["tflite/conv_int8.tflite", "armnn/new_layout.armnn", "inlay/chain.inlay"])
def test_every_format_loads_from_bytes_and_converts(seed, tmp_path):
    data = (ROOT / "tests/fuzz/seeds" / seed).read_bytes()
    inlay.convert(data, tmp_path / "model.inlay")
    direct, converted = inlay.Network(data), inlay.Network(tmp_path / "model.inlay")
    assert direct.inputs == converted.inputs
    inputs = {port.name: np.ones([n or 1 for n in port.shape], port.dtype) for port in direct.inputs}
    np.testing.assert_equal(direct.run(inputs), converted.run(inputs))


def test_caffe_loads_from_bytes():
    net = inlay.Network(b'input: "x" input_shape { dim: 2 dim: 3 } layer { type: "ReLU" bottom: "x" top: "y" }')
    assert net.run({"x": X - 4})["y"].tolist() == [[0, 0, 0], [0, 0, 1]]


def test_bindings():
    assert inlay.Network(NEGATE).inputs == [inlay.Binding("x", "float32", (None, 3), None, None)]
    assert inlay.Network(NEGATE, input_shapes={"x": (5, 3)}).outputs[0].shape == (5, 3)


@pytest.mark.parametrize("graph", ["y = Neg(x)", "y = Identity(x)", "y = NonZero(x)"])
def test_a_result_never_changes(graph):
    net = inlay.Network(onnx_bytes(f"(float[n, 3] x) => (y) {{ {graph} }}"))
    given = X.copy()
    first = net.run({"x": given})["y"]
    kept = first.copy()
    given += 1
    for rows in (given, np.ones((500, 3), np.float32)):
        net.run({"x": rows})["y"].fill(7)
    del net
    gc.collect()
    np.testing.assert_array_equal(first, kept)


def unaligned(array):
    return np.frombuffer(b"-" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "given",
    [np.asfortranarray(X), X[::-1, ::-1], X.astype(">f4"), X.astype(np.float64), X.tolist(), unaligned(X), X[:0]],
)
def test_any_layout_of_an_input(given):
    np.testing.assert_array_equal(inlay.Network(NEGATE).run({"x": given})["y"], -np.float32(given))


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({}, "'x' was not given"),
        ({"x": X, "z": X}, "no input named 'z'"),
        ({"x": X.T}, r"\[3, 2\]"),
        ({"x": X.astype(np.int8)}, "int8"),
        ({"x": "text"}, "must be an array"),
    ],
)
def test_a_wrong_input_leaves_the_network_usable(inputs, words):
    net = inlay.Network(NEGATE)
    with pytest.raises(inlay.Error, match=words):
        net.run(inputs)
    np.testing.assert_array_equal(net.run({"x": X})["y"], -X)


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("missing.onnx", {}, "missing.onnx"),
        (b"\xff\xfe not a model", {}, "model"),
        (NEGATE, {"backend": "tpu"}, "tpu"),
        (NEGATE, {"threads": 0}, "threads"),
        (NEGATE, {"precision": "int8"}, "float16"),
        (NEGATE, {"carry": {"y": "z"}}, "no input named 'z'"),
    ],
)
def test_a_wrong_model_or_option(model, options, words):
    with pytest.raises(inlay.Error, match=words):
        inlay.Network(model, **options)


def test_a_carried_output_starts_empty_and_resets():
    net = inlay.Network(APPEND, carry={"present": "past"})

    def sums(network, *values):
        return [{name: y.item() for name, y in network.run({"x": [[x]]}).items()} for x in values]

    assert sums(net, 1.0, 2.0) == [{"sum": 1}, {"sum": 3}]
    assert sums(net.make_context(), 5.0) == [{"sum": 5}]
    assert sums(net, 4.0) == [{"sum": 7}]
    net.reset()
    assert sums(net, 8.0) == [{"sum": 8}]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("own_context", [True, False])
def test_threads_agree_with_one(own_context, threads):
    net = inlay.Network(FASHION, threads=threads)

    def classify(seed):
        mine = net.make_context() if own_context else net
        return [mine.run({"image": image})["scores"] for image in pictures(200, seed)]

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(classify, range(4))), list(map(classify, range(4))))


def test_a_run_gives_up_the_gil():
    """Python would not switch threads by itself within this test, so the other one gets its turn only in a run."""
    net = inlay.Network(FASHION)
    inputs, may_start, has_run = {"image": pictures(1)[0]}, threading.Event(), threading.Event()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other = threading.Thread(target=lambda: may_start.wait() and has_run.set())
        other.start()
        may_start.set()
        assert any(net.run(inputs) and has_run.is_set() for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
    other.join()


def test_profile():
    steps = inlay.Network(FASHION).profile({"image": pictures(1)[0]}, runs=2)
    assert sum(step.macs for step in steps) == 14 * 14 * 16 * 9 + 7 * 7 * 32 * 9 * (16 + 32) + 1568 * 10
    assert all(step.seconds >= 0 for step in steps) and "Dense" in {step.layer for step in steps}


def test_a_later_opset_loads_on_request_with_a_warning():
    model = onnx.load(FASHION)
    model.opset_import[0].version = 99
    with pytest.raises(inlay.Error, match="99"):
        inlay.Network(model.SerializeToString())
    with pytest.warns(UserWarning, match="99") as caught:
        inlay.Network(model.SerializeToString(), allow_newer_opset=True)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_signature_is_chosen_by_name():
    model = ROOT / "tests/fuzz/seeds/tflite/signatures.tflite"
    np.testing.assert_equal(inlay.Network(model, signature="square").run({"x": [3.0, -2.0]})["y"], [9, 4])
    with pytest.warns(UserWarning, match="square"):
        inlay.Network(model)
