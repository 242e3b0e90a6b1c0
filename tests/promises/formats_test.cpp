// Release 1.0's parsers and writers, used as a program would use them. Add to this file, and change nothing.
#include <gtest/gtest.h>

#include "inlay/formats/armnn.hpp"
#include "inlay/formats/caffe.hpp"
#include "inlay/formats/onnx.hpp"
#include "inlay/formats/tflite.hpp"
#include "inlay/interop/npy.hpp"
#include "support/compiled_kernels.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::promises {

/// Whether the graph turns {-1, 2} into {0, 2}.
bool rectifies(const Result<Graph>& graph) {
  auto net = Network<CpuNative>::create(graph).value();
  net.set_input(0, Tensor::of<float>({1, 2}, {-1, 2}).value()).value();
  net.run().value();
  return std::ranges::equal(net.output<float>(0).value(), std::array{0.0F, 2.0F});
}

std::string contents_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Promised, Onnx) {
  const ScratchFolder folder;
  const std::string text = R"(ir_version: 8 opset_import { version: 17 } graph {
    node { op_type: "Relu" input: "x" output: "y" } input { name: "x" type { tensor_type { elem_type: 1 } } }
    output { name: "y" } })";
  const ImportOptions options{.input_shapes = {{"x", {1, 2}}}, .outputs = {"y"}, .limits = {}};
  EXPECT_TRUE(rectifies(parse_onnx_text(text, options)));
  EXPECT_TRUE(rectifies(load_onnx_text(folder.write("m.txt", text), options)));
  const std::string path = "examples/fashion/model.onnx";
  EXPECT_EQ(load_onnx(path).value().inputs[0].name, "image");
  EXPECT_EQ(load_onnx(bytes_of(contents_of(path)), {}).value().inputs[0].name, "image");
}

TEST(Promised, Caffe) {
  const ScratchFolder folder;
  const std::string text = R"(input: "x" input_shape { dim: 1 dim: 2 } layer { type: "ReLU" bottom: "x" top: "y" })";
  const std::string path = folder.write("net.prototxt", text);
  EXPECT_TRUE(rectifies(parse_caffe_text(text, {})));
  EXPECT_TRUE(rectifies(load_caffe(bytes_of(text), {})));
  EXPECT_TRUE(rectifies(load_caffe(path)));
  EXPECT_TRUE(rectifies(load_caffe(path, ImportOptions{})));
  EXPECT_TRUE(rectifies(load_caffe(path, {})));
  EXPECT_FALSE(load_caffe(path, {.outputs = {std::string("missing")}}));
  EXPECT_EQ(load_caffe(path, folder.path("missing.caffemodel"), {}).error().code(), ErrorCode::Io);
}

TEST(Promised, TfLite) {
  const std::string path = "tests/fuzz/seeds/tflite/conv_int8.tflite";
  const std::string bytes = contents_of(path);
  EXPECT_TRUE(load_tflite(path).value().inputs[0].quantization);
  EXPECT_TRUE(load_tflite(bytes_of(bytes), {}).value().inputs[0].quantization);
}

TEST(Promised, ArmNn) {
  const ScratchFolder folder;
  GraphBuilder b;
  b.output("y", b.add(Unary::relu(), {b.input("x", {DType::Float32, {1, 2}})}));
  const Graph graph = b.build().value();
  save_armnn(graph, folder.path("m.armnn"), ArmnnLayout::Release2008).value();
  EXPECT_TRUE(rectifies(load_armnn(folder.path("m.armnn"))));
  EXPECT_TRUE(rectifies(load_armnn(serialize_armnn(graph).value(), {})));
}

TEST(Promised, Npy) {
  const ScratchFolder folder;
  save_npy(Tensor::of<float>({2}, {3, 4}).value(), folder.path("x.npy")).value();
  EXPECT_EQ(load_npy(folder.path("x.npy")).value().real(1), 4);
  EXPECT_EQ(load_npy(bytes_of(folder.read("x.npy"))).value().real(0), 3);
}

}  // namespace inlay::test::promises
