"""Narrow types, sequences, retired operators, and the Hugging Face cache."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import Case, check, floats

FLOATS = ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ", "FLOAT4E2M1"]
INTEGERS = ["INT4", "UINT4", "INT2", "UINT2"]


def parse(text: str, opset=25) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]>\n{text}')


def every_value(name) -> np.ndarray:
    bits = int(name.lstrip("FLOATUIN")[0])
    return np.arange(1 << bits, dtype=np.uint8).view(helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name)))


def infer(command, model, **inputs):
    onnx.save(model, command.folder / "model.onnx")
    return command.infer("model.onnx", inputs=inputs)


@pytest.mark.parametrize("name", [*FLOATS, "FLOAT8E8M0", *INTEGERS])
def test_every_stored_value_is_cast(command, name):
    model = parse("g () => (float[?] y) { y = Cast<to = 1>(w) }")
    model.graph.initializer.append(numpy_helper.from_array(every_value(name), "w"))
    np.testing.assert_array_equal(infer(command, model)[0], every_value(name).astype(np.float32))


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("name", FLOATS)
def test_a_cast_rounds_to_the_nearest_value(command, name, saturate):
    values = np.unique(every_value(name).astype(np.float32))
    values = values[np.isfinite(values)]
    ties = (values[1:] + values[:-1]) / 2
    x = np.concatenate([values, ties, np.nextafter(ties, 0), ties * 1.001, values * 1.2, np.float32([1e30, -np.inf])])
    casts = f"n = Cast<to = {getattr(TensorProto, name)}, saturate = {saturate}>(x) y = Cast<to = 1>(n)"
    limited = x.clip(values[0], values[-1]) if saturate else x
    expected = limited.astype(every_value(name).dtype).astype(np.float32)
    np.testing.assert_array_equal(
        infer(command, parse(f"g (float[?] x) => (float[?] y) {{ {casts} }}"), x=x)[0], expected
    )


@pytest.mark.parametrize("name", [*FLOATS, *INTEGERS])
def test_quantizing_to_a_narrow_type_and_back(command, name):
    model = parse("""g (float[5, 3] x) => (float[5, 3] y) <float[3] s = {0.5, 0.125, 2}> {
        q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }""")
    zero = np.array([0, 1, 0] if name in INTEGERS else [0, 0, 0]).astype(every_value(name).dtype)
    model.graph.initializer.append(numpy_helper.from_array(zero, "z"))
    check(command, model, {"x": floats(5, 3, low=-9, high=9)}, "reference")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y = Cast<to = 17>(x)", ["'y'", "float8e4m3fn"]),
        ("n = Cast<to = 22>(x) y = Abs(n)", ["Abs", "int4"]),
        ("y = SplitToSequence(x)", ["'y'", "sequence"]),
        ("s = SplitToSequence(x) i = Constant<value_int = 4>() y = SequenceAt(s, i)", ["position 4"]),
        ("s = SplitToSequence(x) i = ArgMax<keepdims = 0>(x) y = SequenceAt(s, i)", ["constant"]),
    ],
)
def test_other_uses_are_refused(command, body, words):
    onnx.save(parse(f"g (float[4] x) => (float[?] y) {{ {body} }}"), command.folder / "model.onnx")
    command.refuses("run", "model.onnx", words=words)


@pytest.mark.parametrize("split", ["(x)", "(x, two)", "(x, sizes)"])
def test_a_sequence_is_split_edited_and_joined(command, split):
    model = parse(
        f"""g (float[N, 5] x) => (float[?, ?] joined, float[?, ?, ?] stacked, int64 length)
        <int64 two = {{2}}, int64 last = {{-1}}, int64 first = {{0}}, int64[3] sizes = {{1, 3, 1}}> {{
          parts = SplitToSequence<axis = 1>{split}
          end = SequenceAt(parts, last)
          longer = SequenceInsert(parts, end, first)
          shorter = SequenceErase(longer, two)
          joined = ConcatFromSequence<axis = -1>(shorter)
          none = SequenceEmpty()
          one = SequenceInsert(none, x)
          length = SequenceLength(one)
          pair = SequenceConstruct(end, end)
          stacked = ConcatFromSequence<axis = 1, new_axis = 1>(pair)
        }}""",
        opset=18,
    )
    check(command, model, {"x": floats(3, 5)})


@pytest.mark.parametrize(
    "case",
    [
        Case("Affine", 7, floats(2, 3), alpha=2.0, beta=-1.0),
        Case("ImageScaler", 7, floats(1, 2, 3, 3), scale=2.0, bias=[1.0, -1.0]),
        Case("Crop", 7, floats(1, 2, 6, 7), border=[1, 2, 3, 0]),
        Case("Crop", 7, floats(1, 2, 6, 7), border=[1, 2, 0, 0], scale=[3, 4]),
    ],
    ids=str,
)
@pytest.mark.parametrize("dynamic", [False, True])
def test_retired_operators(command, case, dynamic):
    check(command, case.model(dynamic), case.inputs)


def test_a_choice_outside_the_groups_fails(command):
    case = Case("GroupedMatMul", 29, floats(2, 3), floats(2, 3, 4), np.int64([[0], [2]]))
    onnx.save(case.model(False), command.folder / "model.onnx")
    command.refuses("run", "model.onnx", *command.input_flags(case.inputs), words=["'y0'"])


def test_external_data_may_be_a_link_into_the_hugging_face_cache_only(command):
    model = parse("g () => (float[2] y) { y = Neg(w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.float32([1, 2]), "w"))
    repository = command.folder / "models--example--net"
    folder = repository / "snapshots/main/onnx"
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="data", size_threshold=0)

    def link_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        (folder / "data").resolve().rename(target)
        (folder / "data").unlink(missing_ok=True)
        (folder / "data").symlink_to(target)

    link_to(repository / "blobs/0123")
    assert command.infer(folder / "model.onnx", inputs={})[0].tolist() == [-1, -2]
    for elsewhere in (repository / "refs/0123", command.folder / "models--example--other/blobs/0123"):
        link_to(elsewhere)
        command.refuses("run", folder / "model.onnx", words=["outside the model's folder"])
