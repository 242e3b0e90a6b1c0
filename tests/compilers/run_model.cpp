// run_model MODEL FOLDER: runs a model of any format that this build reads, and saves its inputs and outputs for
// `inlay compare --saved`. It is built with other compilers, C libraries and word sizes than the tests.

// These come first, as in a user's file: some declare std::format, which must not be taken for inlay's.
#include <chrono>
#include <iostream>
#include <random>
#if __has_include(<format>)
#include <format>
#endif

#include "inlay/formats/armnn.hpp"
#include "inlay/formats/tflite.hpp"
#include "inlay/inlay.hpp"
#include "inlay/interop/npy.hpp"
#ifdef ONNX_ML
#include "inlay/formats/onnx.hpp"
#endif

namespace {

using Net = inlay::Network<inlay::CpuNative>;

inlay::Result<Net> open_model(const std::string& path, const inlay::NetworkOptions& options) {
#ifdef ONNX_ML
  if (path.ends_with(".onnx")) {
    return Net::create(inlay::load_onnx(path), options);
  }
#endif
  if (path.ends_with(".inlay")) {
    return Net::load(path, options);
  }
  return Net::create(path.ends_with(".tflite") ? inlay::load_tflite(path) : inlay::load_armnn(path), options);
}

/// Small whole numbers suit every type, and indices too.
inlay::Tensor seeded_input(const inlay::TensorInfo& info, std::mt19937& random) {
  inlay::Shape shape = info.shape;
  std::ranges::replace(shape, inlay::dynamic, 1);
  std::vector<float> numbers(shape.count());
  std::ranges::generate(numbers, [&] { return static_cast<float>(random() % 4); });
  return inlay::Tensor::of(shape, numbers).value().converted(info.type).value();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  inlay::ThreadPool pool(2);
  Net net = open_model(arguments.at(1), {.executor = &pool}).value();
  std::mt19937 random(1);
  for (std::size_t i = 0; i < net.inputs().size(); ++i) {
    const inlay::Tensor input = seeded_input(net.inputs()[i].info, random);
    net.set_input(i, input).value();
    inlay::save_npy(input, arguments.at(2) + "/input_" + std::to_string(i) + ".npy").value();
  }
  net.run().value();
  for (std::size_t i = 0; i < net.outputs().size(); ++i) {
    inlay::save_npy(net.output_tensor(i).value(), arguments.at(2) + "/output_" + std::to_string(i) + ".npy").value();
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
