#include "compat/kernels.hpp"
// The rest come after it.
#include <gtest/gtest.h>

#include <armnnCaffeParser/ICaffeParser.hpp>
#include <armnnOnnxParser/IOnnxParser.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include "compat/networks.hpp"
#include "support/scratch_folder.hpp"

namespace inlay_compat_test::parsers {

using namespace armnn;
using Reals = std::vector<float>;

Reals Infer(const INetwork& network, const BindingPointInfo& in, const BindingPointInfo& out, const Reals& x) {
  const IRuntimePtr runtime = IRuntime::Create({});
  NetworkId id = 0;
  EXPECT_EQ(runtime->LoadNetwork(id, Optimize(network, {Compute::CpuAcc}, runtime->GetDeviceSpec())), Status::Success);
  Reals y(out.second.GetNumElements());
  runtime->EnqueueWorkload(id, {{in.first, ConstTensor(in.second, x)}}, {{out.first, Tensor(out.second, y.data())}});
  return y;
}

std::string OnnxModel(const std::string& node) {
  return R"(ir_version: 7 opset_import { version: 13 } graph {
    initializer { name: "w" dims: [2, 2] data_type: 1 float_data: [1, 2, 3, 4] }
    input { name: "x" type { tensor_type { elem_type: 1 shape { dim { dim_param: "n" } dim { dim_value: 2 } } } } }
    output { name: "y" type { tensor_type { elem_type: 1 } } }
    node { output: "y" name: "only" )" +
         node + " } }";
}

TEST(CompatParsers, OnnxFromAStringAndFromFiles) {
  const auto parser = armnnOnnxParser::IOnnxParser::Create();
  const std::string text = OnnxModel(R"(op_type: "MatMul" input: ["x", "w"])");
  EXPECT_THROW(parser->CreateNetworkFromString(text), ParseException);
  EXPECT_THROW(parser->CreateNetworkFromBinaryFile("absent.onnx"), FileNotFoundException);
  const inlay::test::ScratchFolder folder;
  const INetworkPtr net = parser->CreateNetworkFromTextFile(folder.write("model.pbtxt", text).c_str(), {{"x", {1, 2}}});
  const BindingPointInfo in = parser->GetNetworkInputBindingInfo("x");
  const BindingPointInfo out = parser->GetNetworkOutputBindingInfo("y");
  EXPECT_EQ(Infer(*net, in, out, {1, 10}), (Reals{31, 42}));
  EXPECT_EQ(Infer(*networks::Deserialized(networks::Serialized(*net)), in, out, {1, 10}), (Reals{31, 42}));
}

TEST(CompatParsers, RunsWhatArmNnCouldNotSave) {
  const auto parser = armnnOnnxParser::IOnnxParser::Create();
  const INetworkPtr net = parser->CreateNetworkFromString(OnnxModel(R"(op_type: "Sign" input: "x")"), {{"x", {1, 2}}});
  EXPECT_THROW(networks::Serialized(*net), UnimplementedException);
  EXPECT_EQ(Infer(*net, parser->GetNetworkInputBindingInfo("x"), parser->GetNetworkOutputBindingInfo("y"), {-3, 5}),
            (Reals{-1, 1}));
}

TEST(CompatParsers, CaffeTakesShapesAndOutputs) {
  const char* text = R"(
    layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 1, 1, 1] } } }
    layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
            convolution_param { num_output: 1 kernel_size: 1 bias_term: false } blobs { shape { dim: [1, 1, 1, 1] } data: 3 } }
    layer { name: "relu" type: "ReLU" bottom: "conv" top: "relu" })";
  const auto parser = armnnCaffeParser::ICaffeParser::Create();
  const INetworkPtr net = parser->CreateNetworkFromString(text, {{"data", {1, 1, 1, 2}}}, {"conv"});
  const BindingPointInfo in = parser->GetNetworkInputBindingInfo("data");
  const BindingPointInfo out = parser->GetNetworkOutputBindingInfo("conv");
  EXPECT_EQ(Infer(*net, in, out, {-1, 2}), (Reals{-3, 6}));
  EXPECT_EQ(Infer(*networks::Deserialized(networks::Serialized(*net)), in, out, {-1, 2}), (Reals{-3, 6}));
  parser->CreateNetworkFromString(text, {}, {"relu"});
  EXPECT_EQ(parser->GetNetworkOutputBindingInfo("relu").second.GetShape(), TensorShape({1, 1, 1, 1}));
}

/// y = -x, for two floats.
std::vector<std::uint8_t> TfLiteModel() {
  using Offset = flatbuffers::Offset<void>;
  flatbuffers::FlatBufferBuilder b;
  const auto table = [&](const std::map<int, Offset>& parts, int number = 0) {
    const auto start = b.StartTable();
    for (const auto& [id, part] : parts) {
      b.AddOffset(inlay::detail::flat_slot(id), part);
    }
    b.AddElement<int>(inlay::detail::flat_slot(0), number, 0);
    return Offset(b.EndTable(start));
  };
  const auto ints = [&](int item) { return b.CreateVector(std::vector{item}).Union(); };
  const auto list = [&](const std::vector<Offset>& items) { return b.CreateVector(items).Union(); };
  const auto tensor = [&](const char* name) { return table({{0, ints(2)}, {3, b.CreateString(name).Union()}}); };
  const Offset graph = table({{0, list({tensor("x"), tensor("y")})},
                              {1, ints(0)},
                              {2, ints(1)},
                              {3, list({table({{1, ints(0)}, {2, ints(1)}})})}});
  const int neg = 59;
  const int version = 3;
  b.Finish(table({{1, list({table({}, neg)})}, {2, list({graph})}, {4, list({table({})})}}, version), "TFL3");
  return {b.GetBufferPointer(), b.GetBufferPointer() + b.GetSize()};
}

TEST(CompatParsers, TfLiteListsItsBindings) {
  const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
  const INetworkPtr net = parser->CreateNetworkFromBinary(TfLiteModel());
  EXPECT_EQ(parser->GetSubgraphCount(), 1U);
  EXPECT_EQ(parser->GetSubgraphOutputTensorNames(0), std::vector<std::string>{"y"});
  EXPECT_THROW((void)parser->GetSubgraphInputTensorNames(1), ParseException);
  EXPECT_EQ(
      Infer(*net, parser->GetNetworkInputBindingInfo(0, "x"), parser->GetNetworkOutputBindingInfo(0, "y"), {1, -2}),
      (Reals{-1, 2}));
}

}  // namespace inlay_compat_test::parsers
