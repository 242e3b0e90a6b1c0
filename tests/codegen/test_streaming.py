"""--stream and --then, frame by frame in generated headers, against LiteRT and ONNX Runtime on whole windows."""

import numpy as np
from codegen_models import Model, OnnxModel, options
from generated import COMPILER, FLAGS, execute
from wake_word import BANDS, FRAMES, wake_word

MAIN = """
#include <cstdio>
#include "Net.hpp"
int main() {
  static Net::Arena arena;
  Net model(arena);
  std::FILE* frames = std::fopen("frames", "rb");
  std::FILE* results = std::fopen("results", "wb");
  const auto x = model.input<0>();
  const auto y = model.output<0>();
  while (std::fread(x.data(), sizeof(x[0]), x.size(), frames) == x.size() && !model.run()) {
    std::fwrite(y.data(), sizeof(y[0]), y.size(), results);
  }
}
"""


def stream(command, frames, dtype, *arguments):
    """One row of results for each of `frames`."""
    command("generate", *arguments, "-o", "Net.hpp", "--name", "Net", "--target", "cortex-m4")
    (command.folder / "main.cpp").write_text(MAIN)
    np.ascontiguousarray(frames).tofile(command.folder / "frames")
    execute(command.folder, COMPILER, *FLAGS, "-fsanitize=address", "main.cpp", "-o", "main")
    execute(command.folder, "./main")
    return np.fromfile(command.folder / "results", dtype).reshape(len(frames), -1)


def front_end(samples):
    """One row of float features, under the same names as the wake word's tensors."""
    model = Model()
    graph = model.main
    graph.tensor(np.float32)
    x = graph.input(samples)
    graph.add("MUL", [x, x], [graph.output(np.float32, [BANDS])], options("Mul"))
    return model


def test_a_front_end_feeds_a_streamed_wake_word(command):
    samples = np.random.default_rng(2).uniform(-2.8, 2.8, (FRAMES + 9, BANDS)).astype(np.float32)
    features = np.clip(np.floor(samples * samples * 32 + 0.5) - 128, -128, 127).astype(np.int8)
    windows = [wake_word(features[None, first : first + FRAMES, None]) for first in range(10)]
    (command.folder / "front").write_bytes(front_end(samples[0]).bytes())
    got = stream(command, samples, np.int8, "front", "--then", windows[0].saved(command), "--stream", "t0=1")
    want = np.concatenate([window.reference()[0] for window in windows])
    assert len(np.unique(want, axis=0)) == len(want)
    np.testing.assert_array_equal(got[FRAMES - 1 :], want)
    assert "::Slice," not in (command.folder / "Net.hpp").read_text()


def test_a_padded_and_strided_onnx_model_gives_each_window(command):
    model = OnnxModel()

    def whole_numbers(*shape):
        """Their sums are exact in any order."""
        return model.random.integers(-2, 3, shape).astype(np.float32)

    signal = whole_numbers(1, 3, 30)
    x = model.input(signal[..., :21], "x")
    y = model.add("Relu", model.add("Conv", x, whole_numbers(4, 3, 3), pads=[4, 0], dilations=[2], output="causal"))
    crop = model.add("Slice", y, np.array([2]), np.array([21]), np.array([2]))
    y = model.add("Add", model.add("Conv", y, whole_numbers(4, 1, 3), group=4), crop)
    y = model.add("MaxPool", y, kernel_shape=[2], strides=[2])
    y = model.add("Conv", y, whole_numbers(2, 4, 3), pads=[1, 1])
    path = model.save(command.folder / "model", [model.add("MatMul", model.add("Flatten", y), whole_numbers(18, 3))])
    got = stream(command, signal[0].T, np.float32, path, "--stream", "x=-1")
    for first in range(10):
        model.input(signal[..., first : first + 21], "x")
        np.testing.assert_array_equal(got[first + 20], model.reference(path)[0][0])
    notes = command("convert", path, "--stream", "x=2", "-o", "frame.inlay").stderr
    assert "Conv node 'causal' pads the window, so 4 of its 21 rows" in notes
    assert command.json("inspect", "frame.inlay")["inputs"][0]["shape"] == [1, 3, 1]
