"""StableHLO's windows, indexing and cases, and the lookups in sparse tables, against LiteRT."""

import numpy as np
import pytest
from tflite_models import Model, OpResolverType, Subgraph, options, schema

RANDOM = np.random.default_rng(5)
F32 = np.float32


def real(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(F32)


def new_model():
    model = Model()
    model.kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return model


def newer(name, **fields):
    return {
        "builtinOptions2": options(name, **fields),
        "builtinOptions2Type": getattr(schema.BuiltinOptions2, f"{name}Options"),
    }


def body(model, operator, shape=()):
    """Without an operator, it gives its second argument."""
    graph = Subgraph(model)
    arguments = [graph.input(np.zeros(shape, F32)) for _ in range(2)]
    if operator:
        graph.add(operator, arguments, [graph.output(F32, shape)])
    else:
        graph.table.outputs.append(arguments[1])
    return graph.index


@pytest.mark.parametrize(
    ("low", "high", "interior"), [([1, 0], [2, 3], [0, 0]), ([0, 2], [1, 0], [2, 1]), ([-1, -3], [2, -1], [1, 2])]
)
def test_pad(command, low, high, interior):
    model = new_model()
    graph = model.main
    table = newer("StablehloPad", edgePaddingLow=low, edgePaddingHigh=high, interiorPadding=interior)
    graph.add("STABLEHLO_PAD", [graph.input(real(3, 4)), graph.constant(F32([7]))], [graph.output(F32)], **table)
    model.check(command)


def windows_model(operator):
    model = new_model()
    graph = model.main
    table = newer(
        "StablehloReduceWindow",
        windowDimensions=[1, 3, 2],
        windowStrides=[2, 2, 1],
        baseDilations=[1, 1, 2],
        windowDilations=[1, 1, 3],
        padding=[0, 0, 2, 1, -1, 2],
        bodySubgraphIndex=body(model, operator),
    )
    inputs = [graph.input(real(3, 7, 5)), graph.constant(F32([0.5]))]
    graph.add("STABLEHLO_REDUCE_WINDOW", inputs, [graph.output(F32)], **table)
    return model


@pytest.mark.parametrize("operator", ["STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "MINIMUM", "STABLEHLO_MAXIMUM"])
def test_windows_are_reduced_by_a_subgraph(command, operator):
    windows_model(operator).check(command)


def test_another_subgraph_is_refused(command):
    command.refuses("run", windows_model("SUB").saved(command), words=["its subgraph must be"])


@pytest.mark.parametrize("function", [1, 2, 3, 4])
def test_windows_are_reduced_by_a_function(command, function):
    model = new_model()
    graph = model.main
    window = [graph.constant(np.int64(numbers)) for numbers in ([2, 3], [1, 2], [2, 1])]
    inputs = [graph.input(real(5, 8)), graph.constant(F32([0.25])), *window]
    graph.add("REDUCE_WINDOW", inputs, [graph.output(F32)], **newer("ReduceWindow", reduceFunction=function))
    model.check(command)


# The axes of the result that a window takes, the window's axes that are dropped, the axes that the indices are for,
# the window's sizes, the indices' shape, and which of their axes runs along one index.
WINDOWS = [
    ([1, 2], [0], [0], [1, 4, 3], (6, 1), 1),
    ([2, 3], [0], [1, 0], [1, 2, 2], (2, 3, 2), 2),
    ([0, 2], [1], [1], [5, 1, 2], (4,), 1),
    ([], [0, 1, 2], [2, 0, 1], [1, 1, 1], (3, 7), 0),
]


def gather_model(places, dropped, indexed, sizes, shape, vector_axis):
    model = new_model()
    graph = model.main
    table = newer(
        "StablehloGather",
        offsetDims=places,
        collapsedSliceDims=dropped,
        startIndexMap=indexed,
        indexVectorDim=vector_axis,
        sliceSizes=sizes,
    )
    inputs = [graph.input(real(5, 4, 3)), graph.input(RANDOM.integers(0, 7, shape, np.int32))]
    rank = len(places) + len(shape) - (vector_axis < len(shape))
    graph.add("STABLEHLO_GATHER", inputs, [graph.output(F32, [1] * rank)], **table)
    return model


@pytest.mark.parametrize("window", [*WINDOWS[:2], WINDOWS[3]])
def test_gather(command, window):
    gather_model(*window).check(command)


def test_gather_by_indices_that_have_no_vector_axis(command):
    """LiteRT 2.4 crashes on these."""
    model = gather_model(*WINDOWS[2])
    x, indices = model.feeds.values()
    [result] = command.infer(model.saved(command), inputs=model.feeds)
    np.testing.assert_equal(result, x[:, np.minimum(indices, 3), :2])


def test_a_window_larger_than_the_tensor_is_refused(command):
    command.refuses("run", gather_model([1, 2], [0], [0], [1, 5, 3], (6, 1), 1).saved(command), words=["index"])


def test_a_vector_axis_that_the_indices_lack_is_refused(command):
    command.refuses("run", gather_model([0, 1], [0], [0], [1, 4, 3], (), 2).saved(command), words=["no axis 2"])


@pytest.mark.parametrize("operator", [None, "STABLEHLO_ADD", "STABLEHLO_MAXIMUM"])
@pytest.mark.parametrize(("places", "dropped", "indexed", "sizes", "shape", "vector_axis"), WINDOWS)
def test_scatter(command, operator, places, dropped, indexed, sizes, shape, vector_axis):
    model = new_model()
    graph = model.main
    table = newer(
        "StablehloScatter",
        updateWindowDims=places,
        insertedWindowDims=dropped,
        scatterDimsToOperandDims=indexed,
        indexVectorDim=vector_axis,
        updateComputationSubgraphIndex=body(model, operator),
    )
    update_shape = [extent for axis, extent in enumerate(shape) if axis != vector_axis]
    for place, size in zip(places, np.delete(sizes, dropped), strict=True):
        update_shape.insert(place, size)
    arrays = [real(5, 4, 3), RANDOM.integers(0, 5, shape, np.int32), real(*update_shape)]
    graph.add("STABLEHLO_SCATTER", [graph.input(array) for array in arrays], [graph.output(F32)], **table)
    model.check(command)


@pytest.mark.parametrize("choice", [-1, 0, 1, 2, 3])
def test_case(command, choice):
    model = new_model()
    graph = model.main
    table = newer("StablehloCase", branchSubgraphIndices=[body(model, name, [3]) for name in ("ADD", "MUL", "SUB")])
    inputs = [graph.input(np.array(choice, np.int32)), graph.input(real(3)), graph.input(real(3))]
    graph.add("STABLEHLO_CASE", inputs, [graph.output(F32, [3])], **table)
    model.check(command)


@pytest.mark.parametrize("combiner", [0, 1, 2])
def test_sparse_embedding_lookup(command, combiner):
    model = new_model()
    graph = model.main
    places = np.int32([[0, 0, 0], [0, 0, 2], [0, 1, 1], [2, 0, 0], [2, 0, 1]])
    arrays = [np.int32([1, 3, 0, 3, 2]), places, np.int32([3, 2, 4]), real(5) + 2, real(4, 3, 2)]
    table = options("EmbeddingLookupSparse", combiner=combiner)
    graph.add("EMBEDDING_LOOKUP_SPARSE", [graph.input(array) for array in arrays], [graph.output(F32)], table)
    model.check(command)


def test_hashtable_lookup(command):
    model = new_model()
    graph = model.main
    inputs = [graph.input(np.int32([9, -20, 4, 5, -3, 40])), graph.constant(np.int32([-3, 4, 9]))]
    outputs = [graph.output(F32), graph.output(np.uint8)]
    graph.add("HASHTABLE_LOOKUP", [*inputs, graph.constant(real(3, 2))], outputs)
    model.check(command)


def test_multinomial_draws_each_class_as_often_as_it_should(command):
    model = new_model()
    graph = model.main
    logits = F32([[0, -np.inf, np.log(3), -np.inf], [-np.inf, 5, 5, 5]])
    graph.add("MULTINOMIAL", [graph.input(logits), graph.constant(np.array(4000, np.int32))], [graph.output(np.int64)])
    [samples] = command.infer(model.saved(command), inputs=model.feeds)
    shares = np.array([np.bincount(row, minlength=4) / 4000 for row in samples])
    np.testing.assert_allclose(shares, [[1 / 4, 0, 3 / 4, 0], [0, 1 / 3, 1 / 3, 1 / 3]], rtol=0.1)
