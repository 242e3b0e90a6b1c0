// Calls the two parsers that link a library.
#include <cstdio>
#include <inlay/formats/caffe.hpp>
#include <inlay/formats/onnx.hpp>

int main() {
  const inlay::Graph onnx = inlay::load_onnx("model.onnx").value();
  const inlay::Graph caffe = inlay::parse_caffe_text(R"(
      layer { name: "x" type: "Input" top: "x" input_param { shape { dim: 1 dim: 4 } } }
      layer { name: "y" type: "ReLU" bottom: "x" top: "y" })")
                                 .value();
  std::printf("inputs %zu %zu\n", onnx.inputs.size(), caffe.inputs.size());
}
