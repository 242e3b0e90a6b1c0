// Runs a model on a stream of frames, both generated and loaded, for test_tflite_signal.py.
#pragma once

#include <cstring>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>

#include "inlay/inlay.hpp"

namespace inlay::test {

using SignalLayers = LayerList<AudioStage, Concat, RealFourier, Reshape, Select, Slice, Split, Squeeze>;

/// NAME.in holds each frame's inputs in turn. NAME.generated and NAME.loaded get each frame's outputs, and after a
/// reset all of them again.
template <class Model>
void run_frames(const std::string& name) {
  const auto arena = std::make_unique<typename Model::Arena>();
  arena->bytes.fill(std::byte{0xff});
  const Model model(*arena);
  auto net = Network<CpuPortable, SignalLayers>::load(name + ".inlay").value();
  std::ofstream generated(name + ".generated", std::ios::binary);
  std::ofstream loaded(name + ".loaded", std::ios::binary);

  const auto feed = [&](std::istream& in, std::size_t index, auto input) {
    const std::span bytes = std::as_writable_bytes(std::span(input.data(), input.size()));
    in.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    net.set_input(index, Tensor::copy(net.inputs()[index].info, bytes).value()).value();
  };
  const auto keep = [&](std::size_t index, auto output) {
    const Tensor result = net.output_tensor(index).value();
    loaded.write(static_cast<const char*>(result.data()), std::ssize(result.bytes()));
    generated.write(reinterpret_cast<const char*>(output.data()), std::ssize(result.bytes()));
  };
  for (int pass = 0; pass < 2; ++pass) {
    for (std::ifstream in(name + ".in", std::ios::binary); in.peek() != EOF;) {
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        (feed(in, I, model.template input<I>()), ...);
      }(std::make_index_sequence<Model::input_count>());
      net.run().value();
      if (model.run()) {
        return;
      }
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        (keep(I, model.template output<I>()), ...);
      }(std::make_index_sequence<Model::output_count>());
    }
    model.reset();
    net.reset();
  }
}

}  // namespace inlay::test
