// What the comparisons with LiteRT cannot show: the C++ calls, state between runs, and damaged files.
#include "inlay/formats/tflite.hpp"

#include <flatbuffers/flatbuffer_builder.h>

#include "inlay/formats/armnn.hpp"
#include "support/damage.hpp"

namespace inlay::test::tflite {

using Bytes = std::vector<std::byte>;
using Indices = std::vector<std::int32_t>;

class Writer {
 public:
  using Table = flatbuffers::Offset<void>;
  using Field = std::pair<int, Table>;

  /// Numbers are written as 32 bits, of which a narrower field reads the first.
  Table table(const std::vector<std::pair<int, std::int32_t>>& numbers, const std::vector<Field>& references = {}) {
    const auto start = builder_.StartTable();
    for (const auto& [id, number] : numbers) {
      builder_.AddElement(detail::flat_slot(id), number, 0);
    }
    for (const auto& [id, reference] : references) {
      builder_.AddOffset(detail::flat_slot(id), reference);
    }
    return builder_.EndTable(start);
  }

  template <class T>
  Table list(const std::vector<T>& items) {
    return builder_.CreateVector(items).Union();
  }

  std::int32_t tensor(const std::string& name, const Indices& shape, const std::vector<float>& data = {},
                      bool variable = false) {
    std::vector<std::uint8_t> bytes(data.size() * sizeof(float));
    detail::copy_bytes(bytes.data(), data.data(), bytes.size());
    buffers_.push_back(table({}, {{0, list(bytes)}}));
    const auto index = static_cast<std::int32_t>(tensors_.size());
    tensors_.push_back(
        table({{2, index + 1}, {5, variable}}, {{0, list(shape)}, {3, builder_.CreateString(name).Union()}}));
    return index;
  }

  void add(std::int32_t code, const Indices& inputs, std::int32_t output, std::int32_t options_type = 0,
           Table options = {}) {
    codes_.push_back(table({{3, code}}));
    operators_.push_back(table({{0, static_cast<std::int32_t>(operators_.size())}, {3, options_type}},
                               {{1, list(inputs)}, {2, list(Indices{output})}, {4, options}}));
  }

  Bytes finish(std::int32_t input, std::int32_t output) {
    const Table subgraph =
        table({}, {{0, list(tensors_)}, {1, list(Indices{input})}, {2, list(Indices{output})}, {3, list(operators_)}});
    builder_.Finish(table({{0, 3}}, {{1, list(codes_)}, {2, list(std::vector{subgraph})}, {4, list(buffers_)}}),
                    "TFL3");
    const auto* first = reinterpret_cast<const std::byte*>(builder_.GetBufferPointer());
    return {first, first + builder_.GetSize()};
  }

 private:
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Table> buffers_{table({})};
  std::vector<Table> tensors_;
  std::vector<Table> codes_;
  std::vector<Table> operators_;
};

/// state = 2 * x + state + 1, by an RNN; then `last_code` on that.
Bytes accumulator(std::int32_t last_code = 59) {
  Writer writer;
  const Indices inputs{writer.tensor("x", {1, 1}), writer.tensor("weights", {1, 1}, {2}),
                       writer.tensor("feedback", {1, 1}, {1}), writer.tensor("bias", {1}, {1}),
                       writer.tensor("state", {1, 1}, {}, true)};
  const std::int32_t total = writer.tensor("total", {1, 1});
  const std::int32_t y = writer.tensor("y", {1, 1});
  writer.add(24, inputs, total, 7, writer.table({{0, 1}}));
  writer.add(last_code, {total}, y);
  return writer.finish(inputs[0], y);
}

TEST(Tflite, VariableTensorsLastFromRunToRun) {
  const Graph graph = load_tflite(accumulator()).value();
  for (const bool through_file : {false, true}) {
    const Outcome third = run(graph, {floats({1, 1}, {3})}, {.through_file = through_file, .runs = 3}).value();
    EXPECT_TRUE(near(third.outputs[0], floats({1, 1}, {-21})));
  }
}

TEST(Tflite, InnerTensorsCanBeOutputs) {
  const Graph graph = load_tflite(accumulator(), {.outputs = {"total"}}).value();
  EXPECT_TRUE(near(run(graph, {floats({1, 1}, {3})}).value().outputs[0], floats({1, 1}, {7})));
}

TEST(Tflite, WrongNamesListTheRightOnes) {
  EXPECT_TRUE(fails_with(load_tflite(accumulator(), {.outputs = {"z"}}), {"'z'", "outputs are: y"}));
  EXPECT_TRUE(fails_with(load_tflite(accumulator(), {.input_shapes = {{"z", {1}}}}), {"'z'", "inputs are: x"}));
  EXPECT_TRUE(fails_with(load_tflite("no/such.tflite"), {"no/such.tflite"}));
}

TEST(Tflite, NamesAnOperatorFromANewerSchema) {
  EXPECT_TRUE(fails_with(load_tflite(accumulator(999)), {"unsupported", "builtin operator 999"}));
  EXPECT_EQ(detail::tflite::unsupported_operators(accumulator(136)).value(), std::vector<std::string>{"HASHTABLE"});
}

TEST(Tflite, EveryOperatorIsOneOfTheSchemas) {
  const std::string known = detail::format(" {} ", detail::tflite::builtin_names);
  for (const std::string& name : detail::tflite::operator_names()) {
    EXPECT_TRUE(name.ends_with("(custom)") || known.find(" " + name + " ") != std::string::npos) << name;
  }
}

TEST(Tflite, AFileThatIsCutShortIsRefused) {
  const Bytes whole = accumulator();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const std::vector<std::string> words{size < 8 ? "TFLite" : "truncated"};
    EXPECT_TRUE(fails_with(load_tflite(std::span(whole).first(size)), words)) << size;
  }
}

TEST(Tflite, DamagedBytesAndMisusedOperatorsGiveAResultOrAnError) {
  for (std::int32_t code = 0; code < 210; ++code) {
    const Status status = exercise(load_tflite(accumulator(code)), {});
    EXPECT_TRUE(status.ok() || !status.error().message().empty());
  }
  expect_survives_damage(accumulator(), [](auto bytes, const auto& options) { return load_tflite(bytes, options); });
}

TEST(Tflite, TabulatedFunctionsGoThroughArmnnFiles) {
  const Quantization from{0.05F, 3};
  const Quantization to{0.03F, -80};
  Random random(1);
  const std::vector inputs{random_tensor(random, {200}, DType::Int8, -128, 127)};
  for (const Unary& function : {Unary{}, Unary{UnaryOp::LeakyRelu, 0.2F}, Unary::relu(), Unary{UnaryOp::HardSwish}}) {
    std::vector<std::int8_t> table;
    for (std::int32_t x = -128; x < 128; ++x) {
      const std::int32_t steps =
          *detail::tflite::fixed_point_steps(function, x - from.zero_point, from.scale, to.scale);
      table.push_back(static_cast<std::int8_t>(std::clamp(steps + to.zero_point, -128, 127)));
    }
    GraphBuilder b;
    b.output("y",
             b.add(Lookup{{function, from, to}}, {b.input("x", {DType::Int8, {200}, from}), b.constant({256}, table)}),
             to);
    const Graph graph = b.build().value();
    const Graph reloaded = load_armnn(serialize_armnn(graph).value()).value();
    EXPECT_TRUE(near(run(reloaded, inputs).value().outputs[0], run(graph, inputs).value().outputs[0], 0, 1));
  }
}

}  // namespace inlay::test::tflite
