"""Control flow, variables, weight encodings and detection against LiteRT's reference kernels, and what is refused."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers
from tflite_models import Model, Subgraph, Weights, options, quantization_for, quantize

F32 = np.float32


def real(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(F32)


def binary_subgraph(model, name):
    graph = Subgraph(model)
    graph.add(name, [graph.input(real(3)), graph.input(real(3))], [graph.output(F32, [3])])
    return graph.index


@pytest.mark.parametrize("condition", [False, True])
def test_if(condition, command):
    model = Model()
    graph = model.main
    branches = {"thenSubgraphIndex": binary_subgraph(model, "ADD"), "elseSubgraphIndex": binary_subgraph(model, "MUL")}
    inputs = [graph.input(np.array([condition])), graph.input(real(3)), graph.constant(real(3) + 1)]
    graph.add("IF", inputs, [graph.output(F32, [3])], options("If", **branches))
    model.check(command)


def test_composite(command):
    model = Model()
    table = schema.StableHLOCompositeOptionsT()
    table.name, table.compositeAttributes = "product", [0]
    table.decompositionSubgraphIndex = binary_subgraph(model, "MUL")
    newer = {"builtinOptions2": table, "builtinOptions2Type": schema.BuiltinOptions2.StableHLOCompositeOptions}
    graph = model.main
    graph.add(
        "STABLEHLO_COMPOSITE", [graph.input(real(3)), graph.input(real(3) + 1)], [graph.output(F32, [3])], **newer
    )
    model.check(command)


@pytest.mark.parametrize("trips", [0, 3])
def test_while_with_a_growing_tensor(trips, command):
    model = Model()
    main, condition, body = model.main, Subgraph(model), Subgraph(model)
    start = [np.array(trips, np.int32), real(2), real(3)]
    count, _, _ = (condition.input(array) for array in start)
    condition.add("GREATER", [count, condition.constant(np.array(0, np.int32))], [condition.output(np.bool_)])
    count, items, tail = (body.input(array) for array in start)
    body.add("SUB", [count, body.constant(np.array(1, np.int32))], [body.output(np.int32)])
    body.add("CONCATENATION", [items, tail], [body.output(F32, [5])], options("Concatenation"))
    body.table.outputs.append(tail)
    inputs = [main.input(start[0]), main.input(start[1]), main.constant(start[2])]
    outputs = [main.output(array.dtype, array.shape) for array in start]
    main.add("WHILE", inputs, outputs, options("While", condSubgraphIndex=1, bodySubgraphIndex=2))
    model.check(command)


@pytest.mark.parametrize("computed", [False, True])
def test_resource_variables(computed, command):
    model = Model()
    main, setup = model.main, Subgraph(model)

    def handle(graph):
        return graph.add("VAR_HANDLE", [], [graph.tensor("RESOURCE")], options("VarHandle", sharedName="total"))

    first = setup.constant(real(3))
    first = setup.add("EXP", [first], [setup.tensor(F32, [3])]) if computed else first
    setup.add("ASSIGN_VARIABLE", [handle(setup), first], [])
    main.add("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    total = handle(main)
    before = main.add("READ_VARIABLE", [total], [main.output(F32, [3])])
    main.add("ASSIGN_VARIABLE", [total, main.add("ADD", [before, main.input(real(3))], [main.tensor(F32, [3])])], [])
    main.add("READ_VARIABLE", [total], [main.output(F32, [3])])
    model.check(command)


@pytest.mark.parametrize("dtypes", [(F32, np.int8), (F32, np.int16), (np.uint8, np.int8), (np.int8, np.int16)])
def test_quantize_and_dequantize(dtypes, command):
    model = Model()
    graph, array = model.main, real(999)
    source = None if dtypes[0] == F32 else quantization_for(array, dtypes[0])
    x = graph.input(quantize(array, dtypes[0], source) if source else array, source)
    stored = graph.add("QUANTIZE", [x], [graph.output(dtypes[1], [999], quantization_for(array * 0.7, dtypes[1]))])
    graph.add("DEQUANTIZE", [stored], [graph.output(F32)])
    model.check(command)


def dense_model(weights_of):
    model = Model()
    graph = model.main
    inputs = [graph.input(real(3, 8)), weights_of(graph), -1]
    graph.add("FULLY_CONNECTED", inputs, [graph.output(F32)], options("FullyConnected"))
    return model


def test_float16_weights(command):
    half = real(4, 8).astype(np.float16)
    dense_model(lambda graph: graph.add("DEQUANTIZE", [graph.constant(half)], [graph.tensor(F32, [4, 8])])).check(
        command
    )


@pytest.mark.parametrize("bits", [8, 4])
def test_hybrid_weights(bits, command):
    array, quantization = Weights(real(4, 8), None).stored(np.int8)
    storage = {}
    if bits == 4:
        nibbles = (array >> 4).ravel().view(np.uint8) & 15
        array, quantization = nibbles[::2] | nibbles[1::2] << 4, (quantization[0] * 16, 0)
        storage = {"dtype": "INT4", "shape": (4, 8)}
    # TFLite also rounds the 8 inputs to 1/127 of the largest, which inlay does not.
    dense_model(lambda graph: graph.constant(array, quantization, **storage)).check(command, 8 / 254)


@pytest.mark.parametrize("axis", [None, 0])
def test_hybrid_embedding(axis, command):
    model = Model()
    graph = model.main
    inputs = [graph.input(np.array([3, 0, 3], np.int32)), graph.constant(*Weights(real(4, 8), axis).stored(np.int8))]
    graph.add("EMBEDDING_LOOKUP", inputs, [graph.output(F32)])
    model.check(command)


def blockwise_model(name, *, zero_points=False, scale_shape=(64, 3), **fields):
    """Returns it with its real weights."""
    random = np.random.default_rng(5)
    integers = random.integers(-8, 8, (64, 96), np.int8)
    scales = random.uniform(0.01, 0.1, (64, 3)).astype(np.float16)
    offsets = random.integers(-2, 3, (64, 3), np.int32) * zero_points
    model = Model()
    model.kernels = OpResolverType.AUTO
    graph = model.main
    x = graph.input(np.array([63, 0, 5], np.int32) if name == "EMBEDDING_LOOKUP" else real(2, 96))
    nibbles = integers.ravel().view(np.uint8) & 15
    weights = graph.constant(nibbles[::2] | nibbles[1::2] << 4, dtype="INT4", shape=integers.shape)
    details = {
        "scales": graph.constant(np.resize(scales, scale_shape)),
        "zeroPoints": graph.constant(offsets) if zero_points else -1,
        "blockSize": 32,
    }
    graph.table.tensors[weights].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(**details | fields),
    )
    if name == "EMBEDDING_LOOKUP":
        graph.add(name, [x, weights], [graph.output(F32, (3, 96))])
    else:
        graph.add(name, [x, weights, -1], [graph.output(F32, (2, 64))], options("FullyConnected"))
    return model, (integers - offsets.repeat(32, 1)) * scales.repeat(32, 1).astype(float)


@pytest.mark.parametrize("fields", [{}, {"zero_points": True}, {"blockSize": 0, "blockShape": [1, 32]}])
@pytest.mark.parametrize("name", ["FULLY_CONNECTED", "EMBEDDING_LOOKUP"])
def test_blockwise_weights(name, fields, command):
    model, weights = blockwise_model(name, **fields)
    (x,) = model.feeds.values()
    (got,) = command.infer(model.saved(command), inputs=model.feeds)
    np.testing.assert_allclose(got, weights[x] if name == "EMBEDDING_LOOKUP" else x @ weights.T, atol=1e-5)
    command("convert", "model.tflite", "-o", "model.inlay")
    assert (command.folder / "model.inlay").stat().st_size < 2 * weights.size
    if not fields:
        # LiteRT rounds each input to 1/127 of the largest, and the scales to bfloat16.
        model.check(command, 0.02 * np.abs(got).max())


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"scale_shape": (64, 2)}, "scales for its blocks"),
        ({"scales": 1}, "scales for its blocks"),
        ({"scales": 99}, "only 4 tensors"),
        ({"blockSize": 0}, "blocks of 0"),
        ({"blockShape": [2, 32]}, "last axis"),
    ],
)
def test_bad_blocks_are_refused(fields, cause, command):
    model, _ = blockwise_model("FULLY_CONNECTED", **fields)
    assert cause in command("inspect", model.saved(command), status=1).stderr


def test_block_sparse_weights(command):
    levels = [schema.DimensionMetadataT() for _ in range(4)]
    for level, size in zip(levels, [2, 0, 2, 4], strict=True):
        level.denseSize = size
    columns = levels[1]
    columns.format, columns.arraySegmentsType, columns.arrayIndicesType = 1, 1, 3
    columns.arraySegments, columns.arrayIndices = schema.Int32VectorT(), schema.Uint8VectorT()
    columns.arraySegments.values, columns.arrayIndices.values = [0, 1, 3], [1, 0, 1]
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap, sparsity.dimMetadata = [0, 1, 2, 3], [0, 1], levels

    def weights_of(graph):
        return graph.add("DENSIFY", [graph.constant(real(24), shape=(4, 8), sparsity=sparsity)], [graph.tensor(F32)])

    dense_model(weights_of).check(command)


@pytest.mark.parametrize(("regular", "classes_each"), [(False, 1), (False, 2), (True, 1)])
def test_detection(regular, classes_each, command):
    model = Model()
    graph = model.main
    settings = {"num_classes": 3, "max_detections": 9, "max_classes_per_detection": classes_each}
    settings |= {"use_regular_nms": regular, "detections_per_class": 4, "nms_score_threshold": 0.3}
    settings |= {"nms_iou_threshold": 0.3, "y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    anchors = np.abs(real(99, 4)) + F32(0.1)
    inputs = [graph.input(real(1, 99, 6)), graph.input(real(1, 99, 4)), graph.constant(anchors)]
    outputs = [graph.output(F32) for _ in range(4)]
    graph.add("TFLite_Detection_PostProcess", inputs, outputs, customOptions=list(flexbuffers.Dumps(settings)))
    model.check(command)


def flattening_model(signature):
    """Reshapes to [batch, -1] by way of SHAPE, as converters write it."""
    model = Model()
    graph = model.main
    x = graph.input(real(1, 1, 3), shapeSignature=signature)
    zero, one = (graph.constant(np.array([number], np.int32)) for number in [0, 1])
    shape = graph.add("SHAPE", [x], [graph.tensor(np.int32)], options("Shape", outType=2))
    table = options("StridedSlice", shrinkAxisMask=1)
    batch = graph.add("STRIDED_SLICE", [shape, zero, one, one], [graph.tensor(np.int32)], table)
    rest = graph.constant(np.array(-1, np.int32))
    target = graph.add("PACK", [batch, rest], [graph.tensor(np.int32)], options("Pack", valuesCount=2))
    graph.add("RESHAPE", [x, target], [graph.output(F32)])
    return model


@pytest.mark.parametrize(("signature", "shape"), [([-1, -1, 3], (2, 5, 3)), ([-1, 1, 3], (4, 1, 3))])
def test_an_input_file_sets_the_open_axes(signature, shape, command):
    model = flattening_model(signature)
    model.feeds["t0"] = real(*shape)
    model.check(command)


def test_a_fixed_axis_changes_only_on_request(command):
    model = flattening_model(None)
    model.feeds["t0"] = real(2, 5, 3)
    command.refuses("run", model.saved(command), *command.input_flags(model.feeds), words=["[1, 1, 3]", "[2, 5, 3]"])
    model.check(command, arguments=["--shape", "t0=2x5x3"])


def test_unsupported_operators_are_named_together_unless_unneeded(command):
    model = Model()
    graph = model.main
    inner = graph.add("ABS", [graph.input(real(3))], [graph.tensor(F32)])
    graph.add("FlexErf", [graph.add("SKIP_GRAM", [inner], [graph.tensor(F32)])], [graph.output(F32)])
    command.refuses("run", model.saved(command), words=["FlexErf (custom), SKIP_GRAM"])
    (result,) = command.infer(model.saved(command), "--output", "t1", inputs=model.feeds)
    np.testing.assert_array_equal(result, np.abs(real(3)))


def test_a_subgraph_that_calls_itself_is_refused(command):
    model = Model()
    graph = model.main
    condition = graph.input(np.array([True]))
    graph.add("IF", [condition, condition], [graph.output(np.bool_)], options("If"))
    command.refuses("run", model.saved(command), words=["nested deeper"])
