"""A seeded int8 model with the shape of MLPerf Tiny's streaming wake word.

As a script, it writes one streamed frame as a case folder for benchmarks/cortex_m.py: wake_word.py FOLDER INLAY
"""

import json
import sys
from pathlib import Path

import numpy as np
from codegen_models import Model, options
from generated import execute

FRAMES, BANDS = 30, 40
SILENCE = -128


def wake_word(window):
    """No bias is positive, so every layer keeps silence silent, which is what a stream starts with."""
    random = np.random.default_rng(0)
    model = Model()
    graph = model.main
    hidden = (1 / 32, SILENCE)

    def layer(name, x, shape, output, quantization, table):
        depthwise = name == "DEPTHWISE_CONV_2D"
        depth = shape[1] if depthwise else shape[-1]
        scales = np.full(output[-1], 1 / (60 * depth**0.5), np.float32)
        scales = scales[:1] if name == "FULLY_CONNECTED" else scales
        weights = graph.constant(random.integers(-127, 128, shape, np.int8), (scales, 0, 3 if depthwise else 0))
        bias = graph.constant(random.integers(-200, 1, output[-1], np.int32), (scales * hidden[0], 0))
        return graph.add(name, [x, weights, bias], [graph.tensor(np.int8, output, quantization)], table)

    relu = {"padding": 1, "strideW": 1, "strideH": 1, "fusedActivationFunction": 1}
    x, rows, channels = graph.input(window, hidden), FRAMES, BANDS
    for length, outputs in [(3, 128), (5, 128), (10, 128), (15, 32)]:
        rows -= length - 1
        table = options("DepthwiseConv2D", depthMultiplier=1, **relu)
        x = layer("DEPTHWISE_CONV_2D", x, (1, length, 1, channels), (1, rows, 1, channels), hidden, table)
        x = layer("CONV_2D", x, (outputs, 1, 1, channels), (1, rows, 1, outputs), hidden, options("Conv2D", **relu))
        channels = outputs
    x = layer("FULLY_CONNECTED", x, (3, channels), (1, 3), (1 / 32, 0), options("FullyConnected"))
    graph.add("SOFTMAX", [x], [graph.output(np.int8, (1, 3), (1 / 256, -128))], options("Softmax", beta=1.0))
    return model


def write_case(folder, inlay):
    window = np.full((1, FRAMES, 1, BANDS), SILENCE, np.int8)
    window[:, -1] = np.random.default_rng(1).integers(-128, 128, BANDS)
    model = wake_word(window)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "window.tflite").write_bytes(model.bytes())
    execute(folder, inlay, "convert", "window.tflite", "--stream", "t0=1", "-o", "model.inlay")
    np.save(folder / "frame.npy", window[:, -1:])
    np.save(folder / "scores.npy", model.reference()[0])
    case = {
        "model": "model.inlay",
        "inputs": [{"name": "t0", "file": "frame.npy"}],
        "outputs": [{"name": model.main.table.tensors[-1].name, "file": "scores.npy"}],
        "rtol": 0,
        "atol": 0,
    }
    (folder / "case.json").write_text(json.dumps(case))


if __name__ == "__main__":
    write_case(Path(sys.argv[1]), Path(sys.argv[2]).absolute())
