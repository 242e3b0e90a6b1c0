"""The operators that ONNX Runtime's optimizer, quantizers and model builder write, against that runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import Case, Constant, check, expected_outputs, floats, integers, weights


def contrib(operator, *operands, **options):
    return Case(operator, 21, *operands, domain="com.microsoft", **options)


def stored_bytes(*shape):
    return Constant(integers(*shape, high=256, dtype=np.uint8))


def int32(values):
    return np.array(values, np.int32)


def narrow_products():
    for bits, block, rows, accuracy in [(4, 16, 1, 0), (4, 32, 5, 0), (4, 32, 1, 4), (4, 32, 7, 4), (8, 32, 3, 0)]:
        blocks = 96 // block
        matrix = stored_bytes(19, blocks, block * bits // 8), weights(19, blocks, low=0.001, high=0.01)
        options = {"K": 96, "N": 19, "bits": bits, "block_size": block, "accuracy_level": accuracy}
        zero_points = stored_bytes(19, (blocks * bits + 7) // 8)
        yield contrib("MatMulNBits", floats(1, rows, 96), *matrix, **options)
        yield contrib("MatMulNBits", floats(rows, 96), *matrix, zero_points, None, weights(19), **options)
    table = stored_bytes(9, 24), integers(2, 3, low=-9, high=9), weights(9, 3)
    yield contrib("GatherBlockQuantized", *table, block_size=16)
    yield contrib("GatherBlockQuantized", *table, stored_bytes(9, 2), block_size=16)
    for dtype, low in [(np.int8, -64), (np.uint8, 0)]:
        matrix = Constant(integers(21, 10, low=low, high=low + 128, dtype=dtype))
        for shape in [(), (10,)]:
            scale, zero_point = weights(*shape, low=0.001, high=0.01), Constant(integers(*shape, dtype=dtype))
            yield contrib("DynamicQuantizeMatMul", floats(2, 3, 21), matrix, scale, zero_point, weights(10))
            rows = integers(3, 21, high=256, dtype=np.uint8)
            grids = Constant(0.02, np.float32), scale, Constant(7, np.uint8), zero_point
            yield contrib("MatMulIntegerToFloat", rows, matrix, *grids)


def fused_layers():
    x = floats(2, 3, 8, low=-3, high=3)
    for operator in ("BiasGelu", "FastGelu"):
        yield contrib(operator, x, weights(8))
    yield contrib("Gelu", x)
    yield contrib("QuickGelu", x, alpha=1.3)
    yield contrib("SkipLayerNormalization", x, floats(2, 3, 8), weights(8), weights(8), weights(8), epsilon=1e-3)
    yield contrib("SkipSimplifiedLayerNormalization", x, floats(1, 3, 8), weights(8), weights(8), epsilon=1e-3)
    yield Case("SimplifiedLayerNormalization", 17, x, weights(8), epsilon=1e-3)
    ids, segments = integers(2, 3, dtype=np.int32), integers(2, 3, high=2, dtype=np.int32)
    tables = weights(10, 8), weights(5, 8), weights(2, 8), weights(8), weights(8)
    yield contrib("EmbedLayerNormalization", ids, segments, *tables, int32([[1, 1, 0], [1, 0, 0]]), outputs=2)
    yield contrib("FusedMatMul", x, floats(2, 5, 8), transB=1, alpha=0.5)
    yield contrib("FusedMatMul", floats(8, 2, 3), floats(2, 8, 5), transA=1, transBatchA=1)
    yield contrib("FusedGemm", x[0], weights(8, 5), weights(5), activation="LeakyRelu", activation_alpha=0.3)
    convolution = floats(1, 2, 5, 5), weights(3, 2, 3, 3), weights(3), floats(1, 3, 3, 3)
    yield contrib("FusedConv", *convolution, activation="Clip", activation_params=[-0.5, 0.5])


def attentions():
    x, past = floats(2, 3, 16), (floats(2, 2, 4, 8), floats(2, 2, 4, 8))
    projections = weights(16, 48), weights(48)
    yield contrib("Attention", x, *projections, int32([3, 2]), num_heads=2)
    yield contrib("Attention", x, *projections, None, np.stack(past), num_heads=2, unidirectional=1, outputs=2)
    own = x, floats(2, 3, 16), floats(2, 3, 16)
    yield contrib("MultiHeadAttention", *own, weights(48), int32([[1, 1, 0], [0, 1, 1]]), num_heads=2, scale=0.2)
    yield contrib("MultiHeadAttention", x, *past, None, None, floats(1, 2, 3, 4), num_heads=2)
    yield contrib("MultiHeadAttention", *own, None, None, None, *past, num_heads=2, unidirectional=1, outputs=3)
    tables = weights(9, 4), weights(9, 4)
    yield contrib("RotaryEmbedding", x, integers(2, 3, high=9), *tables, interleaved=1)
    yield contrib("RotaryEmbedding", past[0], np.array([2]), *tables)


def grouped_attentions():
    def step(length, cached, last_positions, tables=(), **options):
        batch = len(last_positions)
        new = floats(batch, length, 64), floats(batch, length, 32), floats(batch, length, 32)
        cache = floats(batch, 2, cached, 16), floats(batch, 2, cached, 16)
        lengths = int32(last_positions), int32(max(last_positions) + 1)
        return contrib(
            "GroupQueryAttention", *new, *cache, *lengths, *tables, num_heads=4, kv_num_heads=2, outputs=3, **options
        )

    yield step(5, 0, [4, 4])
    yield step(1, 6, [6, 6], softcap=0.7)
    yield step(3, 6, [8], scale=0.5)
    for length, cached in [(7, 0), (1, 6)]:
        yield step(length, cached, [6], local_window_size=3)
        yield step(length, cached, [6], (weights(9, 8), weights(9, 8)), do_rotary=1, rotary_interleaved=length % 2)


FAMILIES = [narrow_products, fused_layers, attentions, grouped_attentions]


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("case", [case for family in FAMILIES for case in family()], ids=str)
def test_operator(command, case, dynamic):
    check(command, case.model(dynamic), case.inputs)


def parse(text, constants):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]>\n{text}')
    model.graph.initializer.extend(constants)
    return model


def layers_after_converting(command):
    command("convert", "model.onnx", "-o", "model.inlay")
    return command.json("inspect", "model.inlay")["layer_list"]


def test_dynamic_quantization_becomes_one_layer(command):
    arrays = {"w": integers(70, 9, low=-64, high=64, dtype=np.int8), "ws": floats(9, low=0.001, high=0.01)}
    arrays |= {"wz": np.zeros(9, np.int8), "bias": floats(9)}
    model = parse(
        """g (float[1, N, 70] x) => (float[1, N, 9] y) {
          q, s, z = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, w, z, wz)  real = Cast<to = 1>(sums)
          scale = Mul(s, ws)  scaled = Mul(real, scale)  y = Add(scaled, bias)
        }""",
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    check(command, model, {"x": floats(1, 5, 70)})
    assert layers_after_converting(command) == ["DynamicDense"]


@pytest.mark.parametrize(("stored", "low"), [(TensorProto.INT4, -8), (TensorProto.UINT4, 0), (TensorProto.INT8, -20)])
def test_weights_in_blocks_stay_narrow(command, stored, low):
    high = low + (40 if stored == TensorProto.INT8 else 16)
    constants = [
        helper.make_tensor(name, stored, shape, integers(*shape, low=low, high=high).ravel().tolist())
        for name, shape in [("w", (100, 65)), ("wz", (4, 65))]
    ]
    model = parse(
        """g (float[N, 100] x) => (float[N, 65] y) {
          real = DequantizeLinear<axis = 0, block_size = 32>(w, ws, wz)  y = MatMul(x, real)
        }""",
        [*constants, numpy_helper.from_array(floats(4, 65, low=0.01, high=0.1), "ws")],
    )
    check(command, model, {"x": floats(3, 100)})
    assert layers_after_converting(command) == ["BlockDense"]


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_a_quantized_lstm_stays_narrow_in_the_file(command, dtype, by_column):
    stored, real = {}, {}
    for name, depth in [("w", 40), ("r", 24)]:
        shape = (2, 96) if by_column else (2,)
        low, zero_point = (-64, 0) if dtype == np.int8 else (0, 60)
        stored[name] = integers(2, depth, 96, low=low, high=low + 128, dtype=dtype)
        stored[f"{name}s"] = floats(*shape, low=0.001, high=0.004)
        stored[f"{name}z"] = np.full(shape, zero_point, dtype)
        real[name] = (stored[name].transpose(0, 2, 1).astype(np.float32) - zero_point) * stored[f"{name}s"].reshape(
            2, -1, 1
        )

    def lstm(operator, inputs, constants):
        node = helper.make_node(
            operator,
            inputs,
            ["y"],
            domain="com.microsoft" * (operator != "LSTM"),
            hidden_size=24,
            direction="bidirectional",
        )
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["T", 1, 40])
        y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
        tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(helper.make_graph([node], "g", [x], [y], tensors), opset_imports=opsets, ir_version=10)

    model = lstm("DynamicQuantizeLSTM", ["x", "w", "r", *[""] * 5, "ws", "wz", "rs", "rz"], stored)
    inputs = {"x": floats(5, 1, 40)}
    onnx.save(model, command.folder / "model.onnx")
    command("convert", "model.onnx", "-o", "model.inlay")
    assert (command.folder / "model.inlay").stat().st_size < 1.5 * (stored["w"].size + stored["r"].size)
    (got,) = command.infer("model.inlay", inputs=inputs)
    np.testing.assert_allclose(got, expected_outputs(lstm("LSTM", ["x", "w", "r"], real), inputs)[0], atol=1e-5)
    # ONNX Runtime also rounds the input and the state to 8 bits.
    np.testing.assert_allclose(got, expected_outputs(model, inputs)[0], atol=0.01)


def test_pytorchs_attention_is_fused_with_its_guard_and_repeated_heads(command):
    model = parse(
        """g (float[1, 4, R, 8] q, float[1, 2, C, 8] k, float[1, 2, C, 8] v, bool[R, C] seen) => (float[1, 4, R, 8] y)
          <int64[1] two = {2}, int64[3] wide = {1, 2, 2}, int64[2] joined = {1, 4}, float zero = {0}> {
          ks = Shape<start = 2>(k)  k5 = Unsqueeze(k, two)  kw = Concat<axis = 0>(wide, ks)  ke = Expand(k5, kw)
          kj = Concat<axis = 0>(joined, ks)  keys = Reshape(ke, kj)
          vs = Shape<start = 2>(v)  v5 = Unsqueeze(v, two)  vw = Concat<axis = 0>(wide, vs)  ve = Expand(v5, vw)
          vj = Concat<axis = 0>(joined, vs)  values = Reshape(ve, vj)
          turned = Transpose<perm = [0, 1, 3, 2]>(keys)  scores = MatMul(q, turned)
          mask = Where(seen, zero, never)  masked = Add(scores, mask)  shares = Softmax(masked)
          blind = IsNaN(shares)  guarded = Where(blind, zero, shares)  y = MatMul(guarded, values)
        }""",
        [numpy_helper.from_array(np.array(-np.inf, np.float32), "never")],
    )
    inputs = {"q": floats(1, 4, 3, 8), "k": floats(1, 2, 5, 8), "v": floats(1, 2, 5, 8)}
    inputs["seen"] = np.tri(3, 5, -1, dtype=bool)
    check(command, model, inputs)
    shapes = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in inputs.items()]
    steps = command.json("bench", "model.onnx", "--runs", "1", "--profile", *shapes)["profile"]
    assert [step["layer"] for step in steps] == ["Attention"]


@pytest.mark.parametrize(("stored", "bits"), [(TensorProto.INT4, 4), (TensorProto.UINT4, 4), (TensorProto.INT8, 8)])
def test_a_tied_quantized_table_is_saved_once_and_narrow(command, stored, bits):
    low = 0 if stored == TensorProto.UINT4 else -(2 ** (bits - 1))
    table = helper.make_tensor("w", stored, (300, 256), integers(300 * 256, low=low, high=low + 2**bits).tolist())
    model = parse(
        """g (int64[1, N] ids) => (float[1, N, 300] y) {
          real = DequantizeLinear<axis = 1, block_size = 128>(w, ws)  x = Gather(real, ids)
          turned = Transpose(real)  y = MatMul(x, turned)
        }""",
        [table, numpy_helper.from_array(floats(300, 2, low=0.001, high=0.01) / bits**2, "ws")],
    )
    check(command, model, {"ids": integers(1, 5, low=-300, high=300)})
    assert "BlockDense" in layers_after_converting(command)
    assert (command.folder / "model.inlay").stat().st_size < 1.25 * 300 * 256 * bits / 8
