"""Signatures: which subgraph is loaded, and by which names."""

import numpy as np
import pytest
from tflite_models import Model, Subgraph, schema

X = np.float32([1, -2])


@pytest.fixture
def model(command):
    """'negate' and 'square' each take 'x' and give 'y'. Their tensors are named after the signature."""
    model = Model()
    model.table.signatureDefs = []
    for graph, key, operator in [(model.main, "negate", "NEG"), (Subgraph(model), "square", "SQUARE")]:
        graph.add(operator, [graph.input(X)], [graph.output(np.float32, [2])])
        signature = schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = key, graph.index
        signature.inputs, signature.outputs = [schema.TensorMapT()], [schema.TensorMapT()]
        for index, (entry, name) in enumerate(zip([*signature.inputs, *signature.outputs], "xy", strict=True)):
            entry.name, entry.tensorIndex = name, index
            graph.table.tensors[index].name = f"{key}_{name}:0"
        model.table.signatureDefs.append(signature)
    return model.saved(command)


@pytest.mark.parametrize(
    ("flags", "name", "expected"),
    [
        ([], "negate_x:0", -X),
        ([], "x", -X),
        ([], "square_x:0", X * X),
        (["--output=square_y:0"], "x", X * X),
        (["--signature=square"], "x", X * X),
        (["--signature=square", "--output=y"], "square_x:0", X * X),
    ],
)
def test_a_flag_or_a_name_chooses(command, model, flags, name, expected):
    np.testing.assert_array_equal(command.infer(model, *flags, inputs={name: X})[0], expected)


def test_the_tensors_own_names_are_the_default_and_a_note_lists_the_signatures(command, model):
    assert command.json("inspect", model)["outputs"][0]["name"] == "negate_y:0"
    assert command("inspect", model).stderr.count("'negate', 'square'") == 1
    assert command.json("inspect", model, "--signature=negate")["outputs"][0]["name"] == "y"
    assert command("inspect", model, "--signature=negate").stderr == ""


def test_wrong_signatures_are_refused(command, model):
    command.refuses("run", model, "--signature=cube", words=["'cube'", "'negate', 'square'"])
    command("convert", model, "--signature=square", "-o", "square.inlay")
    np.testing.assert_array_equal(command.infer("square.inlay", inputs={"x": X})[0], X * X)
    command.refuses("run", "square.inlay", "--signature=square", words=["only TFLite"])
