// A program's own operators, used as a program would use them. Add to this file, and change nothing.
#include "inlay/codegen/custom_call.hpp"
#include "inlay/graph/import_options.hpp"
#include "support/harness.hpp"

namespace inlay::test::promises {

TEST(Promised, CustomCall) {
  const std::array<TensorInfo, 1> infos{{{DType::Float32, {2}}}};
  std::array<float, 2> data{1, 2};
  void* const pointer = data.data();
  const CustomCall call{
      .input_infos = infos, .output_infos = infos, .options = {}, .inputs = &pointer, .outputs = &pointer};
  call.output<float>()[0] = 3;
  EXPECT_EQ(call.input<float>(0)[0], 3);
  EXPECT_TRUE(call.input<std::int8_t>(0).empty());
}

TEST(Promised, CustomRule) {
  const CustomRule scale = [](CustomOperator& use) {
    return std::vector{use.builder.add(Unary{UnaryOp::Affine, use.attributes.at("by").reals[0]}, use.inputs)};
  };
  const ImportOptions options{.custom_operators = {{"Scale", scale}}};
  GraphBuilder b;
  CustomOperator use{.builder = b,
                     .inputs = {b.input("x", {DType::Float32, {2}})},
                     .input_quantization = {Quantization()},
                     .outputs = {TensorInfo()},
                     .attributes = {{"by", CustomAttribute{.integers = {}, .reals = {2}, .texts = {}, .tensor = {}}}},
                     .options = {}};
  b.output("y", options.custom_operators.at("Scale")(use)[0]);
  EXPECT_EQ(b.build().value().nodes.size(), 1U);
}

TEST(Promised, SignaturesOpsetsAndNotes) {
  std::string told;
  const ImportOptions options{
      .signature = "encode", .allow_newer_opset = true, .on_note = [&](const std::string& note) { told = note; }};
  options.on_note(options.signature);
  EXPECT_EQ(told, "encode");
}

TEST(Promised, IntegerSvdfKeepsItsId) { EXPECT_EQ(IntegerSvdf::traits.id, 95U); }

}  // namespace inlay::test::promises
