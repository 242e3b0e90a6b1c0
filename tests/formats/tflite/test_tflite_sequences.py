"""The recurrent operators against LiteRT's reference kernels."""

import itertools

import numpy as np
import pytest
from tflite_models import Model, Weights, options, quantize

TANH, RELU6 = 4, 3
BATCH, STEPS, DEPTH, CELLS = 2, 6, 37, 35
# CIFG, peephole, projection, layer norm.
VARIANTS = list(itertools.product([False, True], repeat=4))


class Maker:
    """Adds random operands to a model."""

    def __init__(self, integer=False):
        self.model = Model()
        self.graph = self.model.main
        self.random = np.random.default_rng(2)
        self.integer = integer

    def real(self, *shape):
        return self.random.uniform(-0.5, 0.5, shape).astype(np.float32)

    def constant(self, *shape, dtype=np.int8, scale=1 / 256):
        if not self.integer:
            return self.graph.constant(self.real(*shape))
        quantization = (scale * self.random.uniform(1, 1.3), 0)
        return self.graph.constant(quantize(self.real(*shape), dtype, quantization), quantization)

    def sequence(self, *shape):
        if not self.integer:
            return self.graph.input(self.real(*shape) * 4)
        return self.graph.input(quantize(self.real(*shape) * 4, np.int8, (0.017, 9)), (0.017, 9))

    def state(self, width, dtype=np.float32, quantization=None):
        return self.graph.tensor(dtype, [BATCH, width], quantization, isVariable=True)

    def lstm_weights(self, coupled, peephole, projects=False, width=CELLS):
        def gates(*shape, count=4, present=True, **storage):
            return [self.constant(*shape, **storage) if present and (i or not coupled) else -1 for i in range(count)]

        projection = [self.constant(width, CELLS), self.constant(width, dtype=np.int32, scale=1e-4)]
        return [
            *gates(CELLS, DEPTH),
            *gates(CELLS, width),
            *gates(CELLS, count=3, present=peephole, dtype=np.int16, scale=2e-5),
            *gates(CELLS, dtype=np.int32, scale=1e-4),
            *(projection if projects else [-1, -1]),
        ], gates(CELLS, dtype=np.int16, scale=4e-5)


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize(("coupled", "peephole", "projects", "normalises"), VARIANTS)
def test_sequence_lstm(coupled, peephole, projects, normalises, integer, command):
    maker = Maker(integer)
    graph = maker.graph
    # The integer reference gives peepholes to only as many cells as there are outputs.
    width = 7 if projects and not (integer and peephole) else CELLS
    time_major = coupled == projects
    x = maker.sequence(*((STEPS, BATCH) if time_major else (BATCH, STEPS)), DEPTH)
    weights, norms = maker.lstm_weights(coupled, peephole, projects, width)
    states, output, intermediates = [maker.state(width), maker.state(CELLS)], (np.float32,), []
    if integer:
        hidden = (0.007, -3)
        output = (np.int8, (), (0.011, 5) if projects else hidden)
        states = [maker.state(width, np.int8, output[2]), maker.state(CELLS, np.int16, (2.0 ** (peephole - 12), 0))]
        intermediates = [graph.tensor(np.int16, [0], (2e-4 + i * 1e-5, 0)) for i in range(4)]
        intermediates.append(graph.tensor(np.int8, [0], hidden))
    clips = {"cellClip": 0.9, "projClip": 0.8} if peephole == normalises else {}
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, timeMajor=time_major, **clips)
    inputs = [x, *weights, *states, *(norms if normalises else [-1] * 4)]
    graph.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [graph.output(*output)], table, intermediates=intermediates)
    maker.model.check(command)


def test_lstm_steps_share_their_state(command):
    maker = Maker()
    operands = [*maker.lstm_weights(False, True, True, 7)[0], maker.state(7), maker.state(CELLS)]
    for _ in range(2):
        table = options("LSTM", fusedActivationFunction=RELU6)
        maker.graph.add("LSTM", [maker.sequence(BATCH, DEPTH), *operands], [maker.graph.output(np.float32)], table)
    maker.model.check(command)


@pytest.mark.parametrize("merges", [False, True])
@pytest.mark.parametrize("cell", ["LSTM", "RNN"])
def test_both_directions(cell, merges, command):
    maker = Maker()
    inputs = [maker.sequence(*((STEPS, BATCH) if merges else (BATCH, STEPS)), DEPTH)]
    if cell == "LSTM":
        inputs += maker.lstm_weights(False, True)[0] + maker.lstm_weights(True, False)[0]
        inputs += [maker.state(CELLS) for _ in range(4)] + [-1] * 9
    else:
        inputs += rnn_operands(maker) + rnn_operands(maker) + [-1] * 3
    table = options(f"BidirectionalSequence{cell}", fusedActivationFunction=TANH, mergeOutputs=merges, timeMajor=merges)
    outputs = [maker.graph.output(np.float32) for _ in range(2 - merges)]
    maker.graph.add(f"BIDIRECTIONAL_SEQUENCE_{cell}", inputs, outputs, table)
    maker.model.check(command)


def rnn_operands(maker):
    return [maker.constant(5, DEPTH), maker.constant(5, 5), maker.constant(5), maker.state(5)]


def test_rnn(command):
    maker = Maker()
    graph, operands = maker.graph, rnn_operands(maker)
    table = options("SequenceRNN", fusedActivationFunction=TANH)
    inputs = [maker.sequence(BATCH, STEPS, DEPTH), *operands]
    graph.add("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [graph.output(np.float32)], table)
    graph.add("RNN", [maker.sequence(BATCH, DEPTH), *operands], [graph.output(np.float32)], options("RNN"))
    maker.model.check(command)


@pytest.mark.parametrize("integer", [False, True])
def test_svdf(integer, command):
    maker = Maker(integer)
    graph = maker.graph
    time_weights, quantization = Weights(maker.real(8, 3), None).stored(np.int8)
    if integer:
        time_weights = graph.constant(time_weights.astype(np.int16), quantization)
        bias = maker.constant(4, dtype=np.int32, scale=1e-5)
        state, output = maker.state(24, np.int16, (1e-3, 0)), (np.int8, (), (0.05, 3))
    else:
        time_weights, bias, state, output = maker.constant(8, 3), maker.constant(4), maker.state(24), (np.float32,)
    operands = [maker.constant(8, DEPTH), time_weights, bias, state]
    for _ in range(4):
        table = options("SVDF", rank=2, fusedActivationFunction=1)
        graph.add("SVDF", [maker.sequence(BATCH, DEPTH), *operands], [graph.output(*output)], table)
    maker.model.check(command)
