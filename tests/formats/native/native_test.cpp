#include "inlay/formats/native.hpp"

#include <sstream>

#include "inlay/layers/binary.hpp"
#include "inlay/layers/control_flow.hpp"
#include "inlay/layers/conv.hpp"
#include "support/damage.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::native_format {

using namespace detail;

/// A user's layer, before and after it gained a field.
struct Gain {
  static constexpr LayerTraits traits{.id = first_user_layer_id, .name = "Gain"};
  static Status infer_shapes(Inference& in) { return in.yield(in.shape(0)); }
};

struct NewerGain : Gain {
  bool mute = false;
  void fields(Fields& field) { field(7, "mute", mute); }
};

constexpr std::array layers{&layer_type<Conv>, &layer_type<Binary>, &layer_type<Unary>, &layer_type<If>,
                            &layer_type<Gain>};

std::string encode(const Graph& graph) {
  std::ostringstream stream;
  write_inlay(graph, stream).value();
  return stream.str();
}

/// Everything that a file must keep, apart from the numbering of values.
std::string dump(const Graph& graph) {
  const auto show = [&](ValueId id) {
    const Value& value = id == no_value ? Value{"none"} : graph.values[id];
    return format("<{} {} {}>", value.name, value.info, value.constant ? as_text(value.constant.bytes()) : "");
  };
  std::string text;
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      text += format("{} {} {} {} {} {}\n", port.name, port.id, port.quantization.scale, port.quantization.zero_point,
                     port.initial_shape.value_or(Shape::unranked()), show(port.value));
    }
  }
  for (const State& state : graph.states) {
    text += show(state.current) + show(state.next) + show(state.initial);
  }
  for (const Node& node : graph.nodes) {
    text += format("\n{} {}", node.name, node.op);
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      std::for_each(ids->begin(), ids->end(), [&](ValueId id) { text += show(id); });
    }
    std::for_each(node.subgraphs.begin(), node.subgraphs.end(), [&](const Graph& inner) { text += dump(inner); });
  }
  return text;
}

Graph branch(UnaryOp op) {
  GraphBuilder builder;
  builder.output("y", builder.add(Unary{op, -0.0F, 2}, {builder.input("x", {DType::Float32, Shape::unranked()})}));
  return builder.build().value();
}

Graph sample() {
  Random random(1);
  GraphBuilder builder;
  const ValueId x = builder.input("x", {DType::Float32, {dynamic, 4, 4, 2}}, -7);
  const ValueId flag = builder.input("flag\n\"", {DType::Bool, {}});
  const ValueId bytes = builder.input("bytes", {DType::UInt8, {0, 3}, {0.25F, -3}});
  const ValueId total = builder.state(floats({3}, {1, 2, 3}));
  builder.label_nodes("stem");
  const Conv conv{.window = {.strides = {2, 1}, .padding = Padding::SameLower}, .activation = Unary::relu()};
  const ValueId y = builder.add(conv, {x, builder.constant(random_tensor(random, {3, 1, 1, 2})), no_value});
  builder.name(y, "inner");
  builder.assign(total, builder.add(Binary{.op = BinaryOp::Mul}, {total, builder.scalar(2)}));
  builder.output("y", builder.add_multi(If{}, {flag, y}, 1, {branch(UnaryOp::Affine), branch(UnaryOp::Tanh)})[0]);
  builder.output("bytes", bytes, {0.5F, 9}, 40);
  builder.output("nothing", builder.constant(tensor_of(DType::Int64, {0}, {})));
  Graph graph = builder.build().value();
  graph.inputs[0].initial_shape = Shape{5, 4, 4, 2};
  return graph;
}

Graph constants(const std::vector<Tensor>& tensors) {
  GraphBuilder builder;
  for (const Tensor& tensor : tensors) {
    builder.output("c", builder.constant(tensor));
  }
  builder.constant(floats({100'000}, std::vector<double>(100'000, 0.1)));  // Unused, so never stored.
  return builder.build().value();
}

const Tensor& constant_at(const Graph& graph, std::size_t output) {
  return graph.values[graph.outputs[output].value].constant;
}

/// A stream that cannot seek.
struct Pipe : std::streambuf {
  explicit Pipe(std::string& bytes) { setg(bytes.data(), bytes.data(), bytes.data() + bytes.size()); }
};

TEST(NativeFormat, ChecksumIsXxh64) {
  std::string bytes;
  for (int i = 0; i < 103; ++i) {
    bytes += static_cast<char>(i * 7);
  }
  // From the xxhash library, with the length as the seed.
  for (const auto& [size, expected] : std::vector<std::pair<std::size_t, std::uint64_t>>{
           {0, 0xef46db3751d8e999},
           {3, 0x1ecdeb1a32292cfa},
           {12, 0x68538516561c546e},
           {31, 0x840665b119f3fed8},
           {32, 0xc85d335ace50bdf8},
           {103, 0xb64ba843a8c24c94},
       }) {
    EXPECT_EQ(native::checksum(bytes_of(bytes).first(size), size), expected);
  }
}

TEST(NativeFormat, KeepsTheWholeGraphThroughEverySource) {
  const ScratchFolder folder;
  const std::string expected = dump(sample());
  std::string bytes = encode(sample());
  ASSERT_TRUE(succeeds(write_inlay(sample(), folder.path("model"))));
  EXPECT_EQ(folder.read("model"), bytes);
  EXPECT_EQ(dump(read_inlay(folder.path("model"), layers).value()), expected);
  EXPECT_EQ(encode(read_inlay(bytes_of(bytes), layers).value()), bytes);
  for (std::size_t shift = 0; shift < 8; ++shift) {
    const std::string padded = std::string(shift, ' ') + bytes + "\xff\xff";
    EXPECT_EQ(dump(read_inlay(bytes_of(padded).subspan(shift), layers).value()), expected);
  }
  std::istringstream twice(bytes + bytes);
  EXPECT_EQ(dump(read_inlay(twice, layers).value()), expected);
  EXPECT_EQ(dump(read_inlay(twice, layers).value()), expected);
  Pipe pipe(bytes);
  std::istream piped(&pipe);
  EXPECT_EQ(dump(read_inlay(piped, layers).value()), expected);
}

TEST(NativeFormat, WeightsAreAlignedSharedAndBorrowed) {
  Random random(2);
  const Tensor weights = random_tensor(random, {1000});
  const std::string bytes = encode(constants({floats({}, {1}), weights, weights.reshaped({10, 100}).value()}));
  EXPECT_LT(bytes.size(), 5000U);
  const Graph graph = read_inlay(bytes_of(bytes), layers).value();
  const std::ptrdiff_t offset = constant_at(graph, 1).data<char>() - bytes.data();
  EXPECT_TRUE(offset > 0 && offset < 1000 && offset % 64 == 0) << offset;
  EXPECT_EQ(constant_at(graph, 2).data(), constant_at(graph, 1).data());
  EXPECT_TRUE(near(constant_at(graph, 2), weights.reshaped({10, 100}).value()));
}

TEST(NativeFormat, OnlyExactHalvesAreStoredAsHalves) {
  Random random(3);
  Tensor halves = random_tensor(random, {5000}, DType::Float16).converted(DType::Float32).value();
  for (const bool exact : {true, false}) {
    halves.mutable_data<float>()[4999] = exact ? -0.0F : 0.1F;
    const std::string bytes = encode(constants({halves}));
    EXPECT_EQ(bytes.size() / 10'000, exact ? 1U : 2U);
    EXPECT_EQ(dump(read_inlay(bytes_of(bytes), layers).value()), dump(constants({halves})));
  }
}

TEST(NativeFormat, RefusesEveryCutAndEveryChangedByte) {
  const ScratchFolder folder;
  const std::string whole = encode(sample());
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string cut = whole.substr(0, i);
    Pipe pipe(cut);
    std::istream piped(&pipe);
    EXPECT_TRUE(fails_with(read_inlay(bytes_of(cut), layers), {i == 0 ? "empty" : "truncated"}));
    EXPECT_TRUE(fails_with(read_inlay(piped, layers), {i == 0 ? "empty" : "truncated"}));
    std::string changed = whole;
    changed[i] = static_cast<char>(changed[i] ^ (1 << i % 8));
    EXPECT_FALSE(read_inlay(bytes_of(changed), layers).ok()) << i;
  }
  EXPECT_TRUE(fails_with(read_inlay(folder.write("long", whole + " "), layers), {"long", "damaged"}));
}

TEST(NativeFormat, RefusesEveryDamagedCopy) {
  const auto load = [](auto bytes, const auto& options) { return read_inlay(bytes, layers, {}, options.limits); };
  EXPECT_EQ(try_damaged_copies(bytes_of(encode(sample())), load).refused, 600);
  EXPECT_TRUE(fails_with(read_inlay(bytes_of(encode(sample())), layers, {}, {.file_bytes = 99}), {"limit of 99"}));
}

/// A checksum is no defence against a writer with a bug.
TEST(NativeFormat, ChecksTablesThatHaveTheRightChecksum) {
  Random random(4);
  const std::string whole = encode(branch(UnaryOp::Affine));
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string bytes = whole;
    auto header = load_unaligned<native::Header>(bytes.data());
    bytes[sizeof header + random() % header.flatbuffer_bytes] = static_cast<char>(random());
    header.graph_checksum =
        native::graph_checksum(header, bytes_of(bytes).subspan(sizeof header, header.flatbuffer_bytes));
    std::memcpy(bytes.data(), &header, sizeof header);
    std::memcpy(&bytes[bytes.size() - 8], &header.graph_checksum, 8);
    Result<Graph> graph = read_inlay(bytes_of(bytes), layers);
    refused += graph.ok() ? 0 : 1;
    EXPECT_TRUE(!graph.ok() || verify(*graph).ok());
  }
  EXPECT_GT(refused, 1000);
  EXPECT_LT(refused, 3000);
}

TEST(NativeFormat, NamesWhatItCannotRead) {
  std::string bytes = encode(sample());
  const Result<Graph> trimmed = read_inlay(bytes_of(bytes), std::span(layers).first(2));
  ASSERT_TRUE(fails_with(trimmed, {"Unary", "If"}));
  EXPECT_EQ(trimmed.error().code(), ErrorCode::NotInLayerList);
  EXPECT_TRUE(fails_with(read_inlay(bytes_of(bytes), layers, {}, {.subgraph_depth = 0}), {"nested"}));
  EXPECT_TRUE(fails_with(read_inlay(bytes_of("\x08\x07\x12\x07pytorch"), layers), {"ONNX", "inlay convert"}));
  std::istringstream stream(bytes);
  const Allocator exhausted{.allocate = [](void*, std::size_t) -> void* { return nullptr; }};
  EXPECT_TRUE(fails_with(read_inlay(stream, layers, exhausted), {"out of memory"}));

  bytes[offsetof(native::Header, version)] = 2;
  const Result<Graph> newer = read_inlay(bytes_of(bytes), layers);
  ASSERT_TRUE(fails_with(newer, {"version 2"}));
  EXPECT_EQ(newer.error().code(), ErrorCode::Unsupported);
}

TEST(NativeFormat, ANewerFieldIsRefusedUnlessItHasItsDefault) {
  for (const bool mute : {false, true}) {
    GraphBuilder builder;
    builder.output("y", builder.add(NewerGain{{}, mute}, {builder.input("x", {})}));
    const std::string bytes = encode(builder.build().value());
    const Result<Graph> graph = read_inlay(bytes_of(bytes), layers);
    EXPECT_TRUE(mute ? fails_with(graph, {"Gain", "field 7"}) : succeeds(graph));
  }
}

}  // namespace inlay::test::native_format
