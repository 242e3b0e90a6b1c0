"""Subgraphs, functions and sparse tensors."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_models import check, floats


def parse(text: str, opset=17) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>\n{text}')


NESTED = """
g (float[N, 3] x, int64 trips, bool flag) => (float[?, 3] y, float[?] sums) <float[3] w = {1, 2, 3}> {
  go = Constant<value = bool {1}>()
  y, sums = Loop(trips, go, x) <
    body = b (int64 i, bool c, float[?, 3] rows) => (bool more, float[?, 3] grown, float s) {
    row = If(flag) <
      then_branch = t () => (float[?, 3] a) { a = Mul(x, w) },
      else_branch = e () => (float[?, 3] a) <float[3] v = {4, 5, 6}>
        { f = Cast<to = 1>(i) h = Add(x, v) a = Mul(h, f) }>
    grown = Concat<axis = 0>(rows, row)
    s = ReduceSum<keepdims = 0>(grown)
    limit = Constant<value_int = 2>()
    more = Less(i, limit)
  }>
}"""


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize("trips", [1, 9])
@pytest.mark.parametrize("rows", ["N", "2"])
def test_a_loop_grows_a_value_and_its_branches_read_outer_ones(command, rows, trips, flag):
    inputs = {"x": floats(2, 3), "trips": np.array(trips), "flag": np.array(flag)}
    check(command, parse(NESTED.replace("[N,", f"[{rows},")), inputs)


@pytest.mark.parametrize("bounds", ['"", go', 'trips, ""', "none, go"])
def test_loops_with_one_bound_or_no_trip(command, bounds):
    model = parse(f"""
    g (float[2] x) => (float[2] y, float[?, 2] all) <int64 trips = {{9}}, int64 none = {{0}}, bool go = {{1}}> {{
      y, all = Loop({bounds}, x) <body = b (int64 i, bool c, float[2] a) => (bool more, float[2] b, float[2] d) {{
        b = Add(a, a)  d = Neg(a)  limit = Constant<value_int = 3>()  more = Less(i, limit)
      }}>
    }}""")
    check(command, model, {"x": floats(2)})


def test_scan_axes_and_directions(command):
    model = parse("""
    g (float[2, 3] start, float[2, T, 3] a, float[2, 3, T] b) => (float[2, 3] end, float[?, ?, ?] p, float[?, ?, ?] q) {
      end, p, q = Scan(start, a, b) <num_scan_inputs = 2, scan_input_axes = [1, -1], scan_input_directions = [0, 1],
        scan_output_axes = [-1, 1], scan_output_directions = [1, 0],
        body = s (float[2, 3] h, float[2, 3] u, float[2, 3] v) => (float[2, 3] n, float[2, 3] m, float[2, 3] o) {
          m = Mul(h, u)  n = Add(m, v)  o = Sub(n, start)
        }>
    }""")
    check(command, model, {"start": floats(2, 3), "a": floats(2, 4, 3), "b": floats(2, 3, 4)})


GUARDED = """
g (float[2, 3] x, bool flag) => (float[?, ?] y) <int64[1] axis = {1}, int64 one = {1}> {
  shape = Shape(x)  width = Gather(shape, one)  single = Equal(width, one)
  y = If(%s) <then_branch = t () => (float[?] a) { a = %s(x, axis) },
              else_branch = e () => (float[?, ?] b) { b = Neg(x) }>
}"""


def test_a_branch_that_the_shapes_rule_out_is_not_imported(command):
    onnx.save(parse(GUARDED % ("single", "Frobnicate")), command.folder / "model.onnx")
    x = floats(2, 3)
    np.testing.assert_array_equal(command.infer("model.onnx", inputs={"x": x})[0], -x)


def test_a_branch_that_does_not_fit_fails_only_the_runs_that_take_it(command):
    onnx.save(parse(GUARDED % ("flag", "Squeeze")), command.folder / "model.onnx")
    x = floats(2, 3)
    np.testing.assert_array_equal(command.infer("model.onnx", inputs={"x": x, "flag": np.array(False)})[0], -x)
    flags = command.input_flags({"x": x, "flag": np.array(True)})
    command.refuses("run", "model.onnx", *flags, words=["branch", "cannot squeeze"])


def test_training_is_refused_when_the_data_asks_for_it(command):
    model = parse("g (float[3] x, bool training) => (float[3] y) <float r = {0.5}> { y = Dropout(x, r, training) }")
    check(command, model, {"x": floats(3), "training": np.array(False)})
    command.refuses("run", "model.onnx", *command.input_flags({"training": np.array(True)}), words=["training"])


def test_functions_with_defaults_overloads_and_their_own_opset(command):
    model = parse("""
    g (float[2, 2, 2] x) => (float[2, 2, 2] y) {
      a = local.outer<slope = 0.5>(x)  b = local.outer(x)  c = local.inner:old(x)  y = Sum(a, b, c)
    }
    <domain: "local", opset_import: ["": 17, "local": 1]>
    outer <slope: float = 0.25> (x) => (y) { a = local.inner<s: float = @slope>(x)  y = Mul(a, x) }
    <domain: "local", opset_import: ["": 17]>
    inner <s> (x, low) => (y) { a = LeakyRelu<alpha: float = @s>(x)  y = Clip(a, low) }
    <domain: "local", overload: "old", opset_import: ["": 11]>
    inner (x) => (y) { y = Softmax(x) }""")
    onnx.save(model, command.folder / "model.onnx")
    x = floats(2, 2, 2)
    softmax = np.exp(x) / np.exp(x).sum(axis=(1, 2), keepdims=True)
    expected = x * np.where(x < 0, 0.75 * x, 2 * x) + softmax
    np.testing.assert_allclose(command.infer("model.onnx", inputs={"x": x})[0], expected, atol=1e-6)


def test_functions_cannot_ask_for_endless_work(command):
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    main = "g (float[1] x) => (float[1] y) { y = local.f0(x) }"
    onnx.save(parse(f"{main} {header} f0 (x) => (y) {{ y = local.f0(x) }}"), command.folder / "itself.onnx")
    command.refuses("run", "itself.onnx", words=["nested deeper"])
    doubling = [f"{header} f{i} (x) => (y) {{ a = local.f{i + 1}(x) y = local.f{i + 1}(a) }}" for i in range(30)]
    last = f"{header} f30 (x) => (y) {{ y = Identity(x) }}"
    onnx.save(parse(" ".join([main, *doubling, last])), command.folder / "doubling.onnx")
    command.refuses("run", "doubling.onnx", words=["expand past the limit"])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(command, indices):
    model = parse("g (float[2, 3] x) => (float[2, 3] y) { y = Add(x, w) }")
    parts = numpy_helper.from_array(np.float32([7, 8]), "w"), numpy_helper.from_array(np.array(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    check(command, model, {"x": floats(2, 3)})


def test_corners_align_with_the_whole_output_length(command):
    model = parse(
        """g (float[1, 1, 5, 7] x) => (float[1, 1, 2, 3] y) <float[4] scales = {1, 1, 0.5, 0.5}> {
          y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, "", scales)
        }""",
        opset=20,
    )
    check(command, model, {"x": floats(1, 1, 5, 7)})


def test_inspect_lists_every_unsupported_operator(command):
    model = parse("g (float[1] x) => (float[1] y) { a = Zorb(x)  b = local.Quux(a)  y = Multinomial(b) }")
    onnx.save(model, command.folder / "model.onnx")
    result = command("inspect", "model.onnx", status=1)
    assert all(name in result.stdout + result.stderr for name in ("Zorb", "local.Quux", "Multinomial"))
