// The ways into the ONNX parser, and what it refuses.
#include <filesystem>

#include "inlay/formats/onnx.hpp"
#include "support/damage.hpp"
#include "support/decimal_comma.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::onnx_loading {

/// y = Relu(x + w), where x is [?, 2].
const std::string model_text = R"(ir_version: 8
opset_import { version: 17 }
graph {
  node { op_type: "Add" input: ["x", "w"] output: "sum" }
  node { op_type: "Relu" input: "sum" output: "y" }
  initializer { name: "w" data_type: 1 dims: 2 float_data: [1.5, -2] }
  input { name: "x" type { tensor_type { elem_type: 1 shape { dim { dim_param: "n" } dim { dim_value: 2 } } } } }
  output { name: "y" }
}
)";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

Result<Graph> edited(std::string_view from, std::string_view to, const ImportOptions& options = {}) {
  return parse_onnx_text(replaced(model_text, from, to), options);
}

std::string binary_of(const std::string& text) { return detail::onnx::parse_text(text).value().SerializeAsString(); }

void expect_output(const Result<Graph>& graph, const std::vector<double>& expected = {2.5, 0}) {
  ASSERT_TRUE(succeeds(graph));
  EXPECT_TRUE(near(run(*graph, {floats({1, 2}, {1, 1})}).value().outputs.at(0), floats({1, 2}, expected)));
}

TEST(OnnxLoading, ALaterOpsetLoadsOnRequestWithANote) {
  std::string notes;
  const ImportOptions options{.allow_newer_opset = true, .on_note = [&](const std::string& note) { notes += note; }};
  expect_output(parse_onnx_text(model_text, options));
  EXPECT_EQ(notes, "");
  expect_output(edited("version: 17", "version: 99", options));
  EXPECT_NE(notes.find("opset 99"), std::string::npos);
}

TEST(OnnxLoading, AProgramsRuleTakesAnOperator) {
  const std::string node = R"(op_type: "Ramp" domain: "example" attribute { name: "slope" type: FLOAT f: 0.5 })";
  EXPECT_TRUE(fails_with(edited(R"(op_type: "Relu")", node), {"example.Ramp"}));
  ImportOptions options;
  options.custom_operators["example.Ramp"] = [](CustomOperator& use) {
    return std::vector{use.builder.add(Unary{UnaryOp::LeakyRelu, use.attributes.at("slope").reals.at(0)}, use.inputs)};
  };
  expect_output(edited(R"(op_type: "Relu")", node, options), {2.5, -0.5});
  options.custom_operators["example.Ramp"] = [](CustomOperator& /*use*/) { return std::vector<ValueId>(); };
  EXPECT_TRUE(fails_with(edited(R"(op_type: "Relu")", node, options), {"Ramp", "a value for each"}));
}

TEST(OnnxLoading, EveryWayInTakesOptions) {
  const ScratchFolder folder;
  const std::string binary = binary_of(model_text);
  const auto each_way = [&](const ImportOptions& options) {
    return std::array{load_onnx(folder.write("m.onnx", binary), options), load_onnx(bytes_of(binary), options),
                      load_onnx_text(folder.write("m.txt", model_text), options), parse_onnx_text(model_text, options)};
  };
  for (const Result<Graph>& graph : each_way({})) {
    expect_output(graph);
  }
  for (const Result<Graph>& graph : each_way({{{"x", {1, 2}}}, {"sum"}})) {
    expect_output(graph, {2.5, -1});
    EXPECT_EQ(graph->nodes.size(), 1U);
    EXPECT_EQ(graph->values[graph->outputs[0].value].info.shape, (Shape{1, 2}));
  }
  EXPECT_TRUE(fails_with(parse_onnx_text(model_text, {{{"image", {1}}}}), {"'image'", "'x'"}));
  EXPECT_TRUE(fails_with(parse_onnx_text(model_text, {.outputs = {"z"}}), {"'z'", "'y'"}));
}

TEST(OnnxLoading, TextAsEditorsSaveIt) {
  const std::string messy = replaced(replaced(model_text, "\n", " # a comment\r\n"), "  ", "\t");
  expect_output(parse_onnx_text("\xef\xbb\xbf# exported\r\n" + messy));
  expect_output(parse_onnx_text(replaced(model_text, "\n", " # a comment\r")));
  expect_output(edited(R"(output: "y" })", R"(output: "y" metadata_props { key: "a" value: "b" } })"));
  EXPECT_TRUE(fails_with(edited("op_type: \"Relu", "op_type= \"Relu"), {"line 5"}));
  EXPECT_TRUE(fails_with(edited("float_data", "flaot_data"), {"line 6", "flaot_data"}));
}

TEST(OnnxLoading, EveryTruncationIsNamed) {
  const std::string binary = binary_of(model_text);
  for (std::size_t size = 1; size < binary.size(); ++size) {
    EXPECT_TRUE(fails_with(load_onnx(bytes_of(binary).first(size)), {"truncated"})) << size;
  }
  EXPECT_TRUE(fails_with(load_onnx(bytes_of("")), {"empty"}));
  EXPECT_TRUE(fails_with(load_onnx(bytes_of(model_text)), {"text"}));
}

TEST(OnnxLoading, DamagedBytesGiveAResultOrAnError) {
  expect_survives_damage(bytes_of(binary_of(model_text)),
                         [](auto bytes, const auto& options) { return load_onnx(bytes, options); });
}

TEST(OnnxLoading, TheLocaleChangesNoNumber) {
  const DecimalComma locale;
  ASSERT_TRUE(DecimalComma::in_force());
  expect_output(parse_onnx_text(model_text));
}

TEST(OnnxLoading, ExternalDataComesFromInsideTheFolderOnly) {
  const ScratchFolder folder;
  std::filesystem::create_directories(folder.path("model/data"));
  const std::array<float, 3> values{9, 1.5, -2};
  const std::string_view stored(reinterpret_cast<const char*>(values.data()), sizeof values);
  const std::string outside = folder.write("outside.bin", stored);
  std::filesystem::create_symlink(outside, folder.path("model/out.bin"));
  std::filesystem::create_symlink(folder.write("model/data/w.bin", stored), folder.path("model/in.bin"));
  const auto model = [&](const std::string& location, const char* offset = "4") {
    const char* fields =
        R"(data_location: EXTERNAL external_data [{key: "location" value: "{}"}, {key: "offset" value: "{}"}])";
    return binary_of(replaced(model_text, "float_data: [1.5, -2]", detail::format(fields, location, offset)));
  };
  const auto load = [&](const std::string& bytes) { return load_onnx(folder.write("model/m.onnx", bytes)); };
  expect_output(load(model("data/w.bin")));
  expect_output(load(model("in.bin")));
  for (const std::string& location :
       std::vector<std::string>{"../outside.bin", "data/../../outside.bin", "out.bin", outside}) {
    EXPECT_TRUE(fails_with(load(model(location)), {location, "outside the model's folder"}));
  }
  EXPECT_TRUE(fails_with(load(model("absent.bin")), {"absent.bin", "missing"}));
  EXPECT_TRUE(fails_with(load(model("in.bin", "8")), {"in.bin", "truncated"}));
  EXPECT_TRUE(fails_with(load(model("in.bin", "-4")), {"offset"}));
  EXPECT_TRUE(fails_with(load_onnx(bytes_of(model("in.bin"))), {"in.bin", "by its path"}));
}

TEST(OnnxLoading, BrokenGraphsAreNamed) {
  EXPECT_TRUE(fails_with(edited(R"(["x", "w"])", R"(["x", "y"])"), {"cycle"}));
  EXPECT_TRUE(fails_with(edited(R"(["x", "w"])", R"(["x", "ghost"])"), {"Add node 'sum'", "'ghost'"}));
  EXPECT_TRUE(fails_with(edited(R"(["x", "w"])", R"("x")"), {"input 1 is missing"}));
  EXPECT_TRUE(fails_with(edited(R"(["x", "w"])", R"(["x", "w", "w"])"), {"no input 2"}));
  EXPECT_TRUE(fails_with(edited(R"(output: "sum")", R"(output: ["sum", "extra"])"), {"no output 1"}));
  EXPECT_TRUE(fails_with(edited(R"(output: "sum")", R"(output: "y")"), {"'y'", "twice"}));
  EXPECT_TRUE(fails_with(edited("dims: 2", "dims: 3"), {"'w'", "3 values"}));
  EXPECT_TRUE(fails_with(edited("dims: 2", "dims: [4294967296, 4294967296]"), {"'w'", "too large"}));
  EXPECT_TRUE(fails_with(edited("dim_value: 2", "dim_value: 3"), {"Add node 'sum': shapes"}));
}

TEST(OnnxLoading, WhatIsNotSupportedIsNamed) {
  const std::string unknown = replaced(replaced(model_text, "Relu", "Zorb"), "\"Add\"", "\"Add\" domain: \"acme\"");
  EXPECT_TRUE(fails_with(parse_onnx_text(unknown), {"Zorb", "acme.Add"}));
  EXPECT_EQ(detail::onnx::unsupported_operators(detail::onnx::parse_text(unknown).value()),
            (std::vector<std::string>{"Zorb", "acme.Add"}));
  expect_output(edited("Relu", "Zorb", {.outputs = {"sum"}}), {2.5, -1});
  EXPECT_TRUE(fails_with(edited("\"Relu\"", R"("Relu" attribute { name: "alpha" type: FLOAT f: 1 })"), {"'alpha'"}));
  EXPECT_TRUE(
      fails_with(edited("\"Relu\"", R"("Elu" attribute { name: "alpha" type: INT i: 1 })"), {"'alpha'", "FLOAT"}));
  EXPECT_TRUE(fails_with(edited("data_type: 1", "data_type: 27"), {"'w'", "float6"}));
  EXPECT_TRUE(fails_with(edited("elem_type: 1", "elem_type: 8"), {"'x'", "string"}));
  EXPECT_TRUE(fails_with(edited("version: 17", "version: 99"), {"opset 99"}));
}

TEST(OnnxLoading, ALongChainLoadsInAnyOrder) {
  onnx::ModelProto model = detail::onnx::parse_text(model_text).value();
  constexpr int length = 20'000;
  for (int i = length; i > 0; --i) {
    onnx::NodeProto& node = *model.mutable_graph()->add_node();
    node.set_op_type("Neg");
    node.add_input(i == 1 ? "y" : std::to_string(i - 1));
    node.add_output(std::to_string(i));
  }
  const Result<Graph> graph = load_onnx(bytes_of(model.SerializeAsString()), {.outputs = {std::to_string(length)}});
  ASSERT_TRUE(succeeds(graph));
  EXPECT_EQ(graph->nodes.size(), length + 2U);
}

TEST(OnnxLoading, NoOperatorIsListedTwice) {
  const std::vector<std::string> names = detail::onnx::operator_names();
  EXPECT_EQ(std::adjacent_find(names.begin(), names.end()), names.end());
}

}  // namespace inlay::test::onnx_loading
