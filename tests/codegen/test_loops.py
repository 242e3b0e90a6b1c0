"""Loops with a fixed count in generated headers, against LiteRT and ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from codegen_models import Model, Subgraph, options
from generated import Program

UNITS, FEATURES = 8, 5


def recurrent_layer(trips, update):
    """A WHILE as Keras writes one, which puts each trip's result into a list."""
    random = np.random.default_rng(0)
    model = Model()
    main, condition, body = model.main, Subgraph(model), Subgraph(model)
    start = [np.array(0, np.int32), np.zeros((trips, 1, UNITS), np.float32), np.zeros((1, UNITS), np.float32)]
    # Larger weights would make it chaotic, so that rounding errors grow from trip to trip.
    kernels = [random.uniform(-0.4, 0.4, (UNITS, depth)).astype(np.float32) for depth in (FEATURES, UNITS)]
    signal = random.uniform(-1, 1, (trips, 1, FEATURES)).astype(np.float32)
    carried = [*start, signal]

    counter, *_ = [condition.input(array) for array in carried]
    condition.add("LESS", [counter, condition.constant(np.array(trips, np.int32))], [condition.output(np.bool_)])

    def add(name, inputs, shape, table=None, dtype=np.float32):
        operands = [body.constant(np.asarray(x)) if isinstance(x, np.ndarray) else x for x in inputs]
        return body.add(name, operands, [body.tensor(dtype, shape)], table)

    def place(row, rest):
        row = add("RESHAPE", [row, np.int32([1])], [1], dtype=np.int32)
        return add("CONCATENATION", [row, np.int32([rest, rest])], [3], options("Concatenation"), np.int32)

    i, results, hidden, x = [body.input(array) for array in carried]
    following = add("ADD", [i, np.array(1, np.int32)], [], options("Add"), np.int32)
    sources = [add("GATHER", [x, i], [1, FEATURES], options("Gather")), hidden]
    products = [
        add("FULLY_CONNECTED", [source, kernel, -1], [1, UNITS], options("FullyConnected"))
        for source, kernel in zip(sources, kernels, strict=True)
    ]
    hidden = add("TANH", [add("ADD", products, [1, UNITS], options("Add"))], [1, UNITS])
    row = add("RESHAPE", [hidden, np.int32([1, 1, UNITS])], [1, 1, UNITS])
    if update == "CONCATENATION":
        before = add("SLICE", [results, np.int32([0, 0, 0]), place(i, -1)], [1, 1, 1])
        after = add("SLICE", [results, place(following, 0), np.int32([-1, -1, -1])], [1, 1, UNITS])
        for part in (before, after):
            body.table.tensors[part].shapeSignature = [-1, -1, -1]
        results = add(update, [before, row, after], start[1].shape, options("Concatenation"))
    else:
        results = add(update, [results, row, place(i, 0)], start[1].shape)
    body.table.outputs = [following, results, hidden, x]

    outputs = [main.tensor(array.dtype, array.shape) for array in carried]
    table = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    main.add("WHILE", [*map(main.constant, start), main.input(signal)], outputs, table)
    main.table.outputs = outputs[1:3]
    return model


ONNX_LOOPS = """
<ir_version: 8, opset_import: ["" : 17]>
loops (float[6, 3] x, int64 count, float limit) => (
    float[3] total, float[3, 6] totals, float[6, 3] nested, float[5, 6, 3] halves, float[6, 3] untouched,
    float[6, 3] counted, float[6, 3] until)
<float[3] zeros = {0, 0, 0}, int64 none = {0}, int64 four = {4}, int64 nine = {9}, float half = {0.5},
 bool yes = {1}> {
  total, totals = Scan<num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1], body =
    scan (float[3] before, float[3] row) => (float[3] after, float[3] seen) {
      after = Add(before, row)
      seen = Abs(after)
    }>(zeros, x)
  nested, halves = Loop<body =
    outer (int64 trip, bool go, float[6, 3] a) => (bool again, float[6, 3] b, float[6, 3] halved) {
      again = Less(trip, four)
      b = Loop<body = inner (int64 k, bool on, float[6, 3] c) => (bool still, float[6, 3] d) {
        still = Identity(on)
        number = Cast<to = 1>(trip)
        d = Sub(number, c)
      }>(trip, yes, a)
      halved = Mul(b, half)
    }>(nine, yes, x)
  untouched = Loop<body = DOUBLE>(none, yes, x)
  [counted_loop] counted = Loop<body = DOUBLE>(count, yes, x)
  [until_loop] until = Loop<body = grow (int64 j, bool more, float[6, 3] e) => (bool small, float[6, 3] f) {
      f = Add(e, e)
      largest = ReduceMax<keepdims = 0>(f)
      small = Less(largest, limit)
    }>(nine, yes, x)
}""".replace(
    "DOUBLE", "twice (int64 n, bool p, float[6, 3] u) => (bool q, float[6, 3] v) { q = Identity(p) v = Add(u, u) }"
)


def save_onnx_loops(command, text=ONNX_LOOPS):
    onnx.save(onnx.parser.parse_model(text), command.folder / "loops.onnx")
    return "loops.onnx"


def test_loops_match_and_a_longer_one_adds_neither_steps_nor_weights(command):
    program, expected = Program(command), {}
    for update in ["CONCATENATION", "DYNAMIC_UPDATE_SLICE"]:
        sizes = set()
        for trips in [6, 300]:
            name, model = f"{update[:3]}{trips}", recurrent_layer(trips, update)
            report = program.add(name, "cortex-m4", model.saved(command), inputs=model.feeds)
            expected[name] = model.reference()
            # The last Concat has a table with 8 bytes for each row.
            weights = report["weight_bytes"] - 8 * trips
            sizes.add(((command.folder / f"{name}.hpp").read_text().count("constexpr StaticStep<"), weights))
        assert len(sizes) == 1

    names = ["total", "totals", "nested", "halves", "untouched"]
    x = np.random.default_rng(1).uniform(-1, 1, (6, 3)).astype(np.float32)
    feeds = {"x": x, "count": np.array(2), "limit": np.array(3, np.float32)}
    program.add("Onnx", "portable", save_onnx_loops(command), *(f"--output={name}" for name in names), inputs=feeds)
    expected["Onnx"] = onnxruntime.InferenceSession(command.folder / "loops.onnx").run(names, feeds)
    program.run("-fsanitize=address")
    for name, outputs in expected.items():
        program.expect(name, outputs)


def test_a_count_that_data_decides_is_refused_by_name(command):
    call = ["generate", save_onnx_loops(command), "-o", "out.hpp", "--name", "Net", "--target", "portable"]
    for output in ["counted", "until"]:
        command.refuses(*call, "--output", output, words=[f"Loop node '{output}_loop'", "how often"])
    save_onnx_loops(command, ONNX_LOOPS.replace("int64 none = {0}", "int64 none = {1000000000}"))
    command.refuses(*call, "--output", "untouched", words=["Loop node", "too long to unroll"])
    assert not (command.folder / "out.hpp").exists()
