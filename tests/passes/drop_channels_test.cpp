// Dropping channels must change no bit, so the same integer layers are run with and without the passes.
#include "passes/sketch.hpp"

namespace inlay::test::drop_channels {

using agreement::pick;
using sketch::same_bits;

/// Integer layers on [1, height, width, channels], with some filters and some columns of zeros.
class SparseLayers {
 public:
  SparseLayers(unsigned seed, DType type) : random(seed), type_(type) {}

  std::int64_t draw(std::int64_t low, std::int64_t high) { return random_int(random, low, high); }

  ValueId input(const Shape& shape) {
    inputs.push_back(random_tensor(random, shape, type_, zero_point() - 100, zero_point() + 100));
    return b.input("x", {type_, shape});
  }

  /// Filters before `zero_filters` and columns from `first_zero_column` on are zeros, and by chance any other.
  ValueId product(ValueId x, const Shape& shape, std::optional<IntegerConv> conv, std::int64_t zero_filters = 0,
                  std::int64_t first_zero_column = max_extent) {
    const std::int64_t zero = type_ == DType::UInt8 ? 131 : 0;
    std::vector<double> weights(shape.count());
    const std::vector<bool> no_filter = by_chance(shape[0]);
    const std::vector<bool> no_column = by_chance(shape.back() > 1 ? shape.back() : 0);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const std::size_t filter = i / shape.count(1);
      const std::size_t column = i % shape.count(shape.rank() - 1);
      const bool is_zero = no_filter[filter] || (column < no_column.size() && no_column[column]) ||
                           std::cmp_less(filter, zero_filters) || std::cmp_greater_equal(column, first_zero_column);
      weights[i] = static_cast<double>(zero + (is_zero ? 0 : draw(1, 90) * (2 * draw(0, 1) - 1)));
    }
    const double scale = 0.02 / std::sqrt(static_cast<double>(shape.count(1)));
    const IntegerProduct settings{stored(), zero, output()};
    const std::vector operands{
        x, b.constant(tensor_of(type_ == DType::UInt8 ? type_ : DType::Int8, shape, weights)),
        draws_zeros && draw(0, 4) == 0
            ? no_value
            : b.constant(random_tensor(random, {shape[0]}, DType::Int32, draws_zeros ? -9000 : 2000, 9000)),
        b.constant(random_tensor(random, {draw(0, 1) == 0 ? 1 : shape[0]}, DType::Float32, scale / 2, scale))};
    return conv ? b.add(IntegerConv{conv->window, conv->groups, settings}, operands)
                : b.add(IntegerDense{settings}, operands);
  }

  ValueId any(ValueId x) {
    const Shape shape = b.shape(x);
    const std::int64_t channels = shape.back();
    const std::int64_t size = std::min({draw(1, 3), shape[1], shape[2]});
    const Window window{.padding = pick(random, {Padding::Explicit, Padding::SameUpper})};
    switch (draw(0, 9)) {
      case 0:
      case 1: return product(x, {channels, size, size, 1}, IntegerConv{window, channels});
      case 2: {
        const Pool pool{pick(random, {PoolOp::Max, PoolOp::Average}), {size, size}, window, {}, draw(0, 1) == 0};
        return b.add(IntegerPool{pool, {stored(), {type_, stored()}}}, {x});
      }
      case 3: {
        const ValueId other = product(x, {channels, 1, 1, channels}, IntegerConv{});
        return b.add(IntegerBinary{pick(random, {BinaryOp::Add, BinaryOp::Mul}), stored(), stored(), output()},
                     {x, other});
      }
      case 4: return b.add(Pad{}, {x, b.ints({0, 1, 0, draw(0, 3) / 3, 0, 0, 1, 0}), b.scalar(zero_point(), type_)});
      case 5: {
        const Shape table{type_ == DType::Int16 ? 65536 : 256};
        return b.add(Lookup{}, {x, b.constant(random_tensor(random, table, type_, 0, 127))});
      }
      default: return product(x, {draw(3, 20), size, size, channels}, IntegerConv{window});
    }
  }

  ValueId head(ValueId x) {
    if (draw(0, 2) == 0) {
      x = b.add(IntegerReduce{{ReduceOp::Mean}, {stored(), output()}}, {x, b.ints({1, 2})});
    }
    const std::int64_t count = b.shape(x).product();
    x = draw(0, 1) == 0 ? b.add(Flatten{}, {x}) : b.add(Reshape{}, {x, b.ints({1, draw(0, 1) == 0 ? -1 : count})});
    return product(x, {6, count}, {});
  }

  Random random;
  GraphBuilder b;
  std::vector<Tensor> inputs;
  bool draws_zeros = true;

 private:
  std::vector<bool> by_chance(std::int64_t count) {
    const std::int64_t percent = draws_zeros ? pick<std::int64_t>(random, {0, 30, 60}) : 0;
    std::vector<bool> flags;
    while (std::ssize(flags) < count) {
      flags.push_back(draw(0, 99) < percent);
    }
    return flags;
  }

  [[nodiscard]] double zero_point() const { return type_ == DType::UInt8 ? 120 : type_ == DType::Int8 ? -9 : 0; }
  [[nodiscard]] IntegerScale stored() const { return {0.02F, static_cast<std::int64_t>(zero_point())}; }

  IntegerOutput output() {
    const std::int64_t low = draw(0, 1) == 0 ? stored().zero_point : -32768;
    return {type_, stored(), low, 32767, pick(random, {Rounding::NearestEven, Rounding::FixedDouble})};
  }

  DType type_;
};

/// Of each IntegerConv's output.
std::vector<std::int64_t> channels_of(const Graph& graph) {
  std::vector<std::int64_t> channels;
  for (const Node& node : graph.nodes) {
    if (node.op.is<IntegerConv>()) {
      channels.push_back(graph.values[node.outputs[0]].info.shape.back());
    }
  }
  return channels;
}

void expect_unchanged_outputs(const Graph& graph, const std::vector<Tensor>& inputs) {
  const Outcome want = run(graph, inputs, {.optimize = false}).value();
  for (const std::string& backend : {backends().front(), backends().back()}) {
    const Outcome got = run(graph, inputs, {.backend = backend}).value();
    for (std::size_t i = 0; i < want.outputs.size(); ++i) {
      EXPECT_TRUE(same_bits(got.outputs[i], want.outputs[i])) << backend;
    }
  }
}

TEST(DropChannels, RandomModelsKeepTheirBits) {
  int narrowed = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    SparseLayers s(seed, std::array{DType::Int8, DType::UInt8, DType::Int8, DType::Int16}[seed % 4]);
    ValueId x = s.product(s.input({1, 5, 4, 3}), {s.draw(5, 20), 1, 1, 3}, IntegerConv{});
    for (std::int64_t left = s.draw(0, 5); left > 0; --left) {
      x = s.any(x);
      if (s.draw(0, 15) == 0) {
        s.b.output("inner" + std::to_string(left), x);
      }
    }
    s.b.output("y", s.head(x));
    const Graph graph = s.b.build().value();
    expect_unchanged_outputs(graph, s.inputs);
    narrowed += channels_of(optimized(graph).value()) != channels_of(graph) ? 1 : 0;
  }
  EXPECT_GT(narrowed, 150);
}

/// 16 channels, a depthwise layer, and a reader of 5 outputs.
std::vector<std::int64_t> channels_left(std::int64_t zero_filters, std::int64_t first_zero_column, Padding depthwise,
                                        Padding reader) {
  SparseLayers s(1, DType::Int8);
  s.draws_zeros = false;
  ValueId x = s.product(s.input({1, 6, 6, 3}), {16, 1, 1, 3}, IntegerConv{}, zero_filters);
  x = s.product(x, {16, 3, 3, 1}, IntegerConv{{.padding = depthwise}, 16});
  s.b.output("y", s.product(x, {5, 3, 3, 16}, IntegerConv{{.padding = reader}}, 0, first_zero_column));
  const Graph graph = s.b.build().value();
  expect_unchanged_outputs(graph, s.inputs);
  return channels_of(optimized(graph).value());
}

TEST(DropChannels, DropsWhatPaddingAllowsInFours) {
  using Counts = std::vector<std::int64_t>;
  constexpr Padding none = Padding::Explicit;
  constexpr Padding same = Padding::SameUpper;
  EXPECT_EQ(channels_left(0, 5, same, same), (Counts{8, 8, 5}));
  EXPECT_EQ(channels_left(0, 13, same, same), (Counts{16, 16, 5}));
  EXPECT_EQ(channels_left(0, 0, same, same), (Counts{4, 4, 5}));
  EXPECT_EQ(channels_left(4, 16, none, none), (Counts{12, 12, 5}));
  EXPECT_EQ(channels_left(4, 12, none, none), (Counts{8, 8, 5}));
  EXPECT_EQ(channels_left(4, 16, same, none), (Counts{16, 16, 5}));
  EXPECT_EQ(channels_left(4, 16, none, same), (Counts{16, 16, 5}));
}

TEST(DropChannels, AFloatChannelWithWeightsOfZeroStillSpreadsNan) {
  GraphBuilder b;
  std::vector<float> growth(8, 1);
  growth[7] = 1e30F;
  const ValueId wide = b.add(Dense{}, {b.input("x", {DType::Float32, {1, 1}}), b.constant({8, 1}, growth)});
  b.output("y", b.add(Dense{}, {wide, b.constant({1, 8}, std::vector<float>{1, 0, 0, 0, 0, 0, 0, 0})}));
  EXPECT_TRUE(std::isnan(run(b.build().value(), {floats({1, 1}, {1e30})})->outputs[0].real(0)));
}

}  // namespace inlay::test::drop_channels
