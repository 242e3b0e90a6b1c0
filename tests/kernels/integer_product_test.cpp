#include <cmath>

#include "inlay/layers/integer.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/layers/quantize.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::integer_product {

using namespace agreement;

std::int64_t random_stored(Random& random, DType type) {
  return random_int(random, detail::lowest_stored(type), detail::highest_stored(type));
}

Tensor full_range(Random& random, const Shape& shape, DType type) {
  return random_tensor(random, shape, type, static_cast<double>(detail::lowest_stored(type)),
                       static_cast<double>(detail::highest_stored(type)));
}

IntegerOutput random_output(Random& random, DType type, float scale) {
  const std::int64_t zero_point = random_stored(random, type);
  return {type,
          {scale, zero_point},
          pick<std::int64_t>(random, {-32768, zero_point}),
          pick<std::int64_t>(random, {32767, zero_point + 60}),
          pick(random, {Rounding::NearestEven, Rounding::FixedDouble, Rounding::FixedSingle})};
}

/// `make` turns the product into a layer. Scales that are powers of two make ties common.
template <class Make>
void check_product(Random& random, const Shape& input, const Shape& weights, const std::string& kernel, Make make,
                   std::size_t threads = 1) {
  const DType type = pick(random, {DType::Int8, DType::UInt8});
  const DType weight_type = pick(random, {DType::Int8, type});
  const std::int64_t symmetric = weight_type == DType::UInt8 ? 128 : 0;
  IntegerProduct product{{0.5F, random_stored(random, type)},
                         pick(random, {symmetric, symmetric, random_stored(random, weight_type)}),
                         random_output(random, type, pick(random, {0.01F, 1.0F, 1.0F, 3.7F}))};
  product.output.type = random() % 8 == 0 ? DType::Int32 : type;
  const Tensor scales =
      random() % 2 == 0 ? floats({}, {0x1p-7}) : random_tensor(random, {weights[0]}, DType::Float32, 1e-4, 0.03);
  expect_agreement(make(product),
                   {full_range(random, input, type), full_range(random, weights, weight_type),
                    random_tensor(random, {weights[0]}, DType::Int32, -5000, 5000), scales},
                   {kernel, 0, 0b1110, threads});
}

void check_conv(Random& random, const Sliding& s, std::int64_t groups, std::int64_t channels, std::int64_t outputs,
                const std::string& kernel, std::size_t threads = 1) {
  check_product(
      random, s.with_channels(groups * channels), s.weights(groups * outputs, channels), kernel,
      [&](const IntegerProduct& product) { return IntegerConv{s.window, groups, product}; }, threads);
}

TEST(IntegerDense, EveryTileEdge) {
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    const std::int64_t depth = around_a_tile(random);
    check_product(random, {i % 13 + 1, depth}, {around_a_tile(random), depth}, "dot widened corrected paired winograd",
                  [](const IntegerProduct& product) { return IntegerDense{product}; });
  }
}

TEST(IntegerConv, AgreesWithTheReferenceToTheBit) {
  Random random(2);
  for (int i = 0; i < 150; ++i) {
    const auto groups = pick<std::int64_t>(random, {1, 1, 2});
    check_conv(random, Sliding::draw(random), groups, pick<std::int64_t>(random, {2, 3, 4, 7, 16, 65}),
               around_a_tile(random), "dot widened corrected paired winograd");
    check_conv(random, Sliding::draw(random), around_a_tile(random) + 1, 1, pick<std::int64_t>(random, {1, 1, 2}),
               "depthwise depthwise3x3");
  }
  const Sliding large{{.padding = Padding::SameUpper}, {3, 3}, {1, 17, 17}};
  check_conv(random, large, 1, 100, 120, "dot widened corrected paired winograd", 3);
  check_conv(random, large, 70, 1, 1, "depthwise depthwise3x3", 3);
}

TEST(IntegerMatMul, AgreesWithTheReferenceToTheBit) {
  Random random(9);
  for (int i = 0; i < 150; ++i) {
    const auto byte_type = [&] { return pick(random, {DType::Int8, DType::UInt8}); };
    const DType left = byte_type();
    const DType right = byte_type();
    const IntegerMatMul layer{
        i % 2 == 0,
        {0.5F, random_stored(random, left)},
        {pick(random, {0x1p-7F, 0.013F}), random_stored(random, right)},
        random_output(random, pick(random, {left, right, DType::Int16}), pick(random, {0.01F, 1.0F, 3.7F}))};
    const bool large = i % 50 == 1;
    const std::int64_t rows = large ? 210 : i % 19 + 1;
    const std::int64_t depth = i == 0 ? 0 : large ? 100 : around_a_tile(random);
    const std::int64_t columns = large ? 90 : around_a_tile(random);
    const auto a = pick<Shape>(random, {{rows, depth}, {3, 1, rows, depth}, large ? Shape{rows, depth} : Shape{depth}});
    Shape b = pick<Shape>(random, {{depth, columns}, {2, depth, columns}});
    if (layer.transpose_b) {
      std::swap(b[b.rank() - 1], b[b.rank() - 2]);
    }
    expect_agreement(layer, {full_range(random, a, left), full_range(random, b, right)},
                     {"dot widened", 0, 0, large ? 3U : 1U});
  }
}

TEST(IntegerDense, ExtremeValuesDoNotSaturateOverLongSums) {
  constexpr std::int64_t depth = 30'001;
  const std::vector<std::pair<DType, double>> extremes{{DType::Int8, -128}, {DType::Int8, 127}, {DType::UInt8, 255}};
  for (const auto& [type, x] : extremes) {
    for (const auto& [weight_type, w] : extremes) {
      const Tensor input = tensor_of(type, {2, depth}, std::vector(2 * depth, x));
      const Tensor weights = tensor_of(weight_type, {1, depth}, std::vector(depth, w));
      // The zero point at the other end of the range doubles the largest difference.
      const std::int64_t zero_point = x > 0 ? detail::lowest_stored(type) : detail::highest_stored(type);
      const Graph graph = make_graph({input}, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
        return std::vector{b.add(IntegerDense{{{1, zero_point}, 0, {DType::Int32}}},
                                 {in[0], b.constant(weights), no_value, b.scalar(1)})};
      });
      const double sum = depth * (x - static_cast<double>(zero_point)) * w;
      for (const std::string& backend : backends()) {
        EXPECT_TRUE(near(run(graph, {input}, {.backend = backend}).value().outputs[0],
                         tensor_of(DType::Int32, {2, 1}, {sum, sum})))
            << backend;
      }
    }
  }
}

TEST(IntegerDense, EachRoundingBreaksTiesItsOwnWay) {
  // Sums of -6, -2, 1, 2 and 6, times a quarter. Rounding twice takes 1 to 0.5, to 1, and then to 0.5 again, and to 1.
  const Tensor input = tensor_of(DType::Int8, {5, 1}, {-6, -2, 1, 2, 6});
  const std::vector<std::pair<Rounding, std::vector<double>>> cases{{Rounding::NearestEven, {-2, 0, 0, 0, 2}},
                                                                    {Rounding::FixedDouble, {-2, -1, 1, 1, 2}},
                                                                    {Rounding::FixedSingle, {-1, 0, 0, 1, 2}}};
  for (const auto& [rounding, expected] : cases) {
    const IntegerDense layer{{.output = {.rounding = rounding}}};
    const Graph graph = make_graph({input}, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
      return std::vector{b.add(layer, {in[0], b.constant<std::int8_t>({1, 1}, {1}), no_value, b.scalar(0.25)})};
    });
    for (const std::string& backend : backends()) {
      EXPECT_TRUE(
          near(run(graph, {input}, {.backend = backend}).value().outputs[0], tensor_of(DType::Int8, {5, 1}, expected)))
          << backend;
    }
  }
}

TEST(IntegerBinary, AgreesWithTheReferenceToTheBit) {
  Random random(3);
  for (int i = 0; i < 200; ++i) {
    const DType type = pick(random, {DType::Int8, DType::UInt8});
    const auto scale = [&] {
      return IntegerScale{pick(random, {0.25F, 0.5F, 0.013F, 0.31F}), random_stored(random, type)};
    };
    const BinaryOp op = pick(random, {BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul});
    const IntegerBinary layer{op, scale(), scale(),
                              random_output(random, type, scale().scale * (op == BinaryOp::Mul ? 32.0F : 2.0F))};
    const std::int64_t columns = around_a_tile(random);
    const auto operand = [&] {
      return full_range(random, pick<Shape>(random, {{9, columns}, {9, columns}, {columns}, {9, 1}, {}}), type);
    };
    expect_agreement(layer, {operand(), operand()},
                     {layer.output.rounding == Rounding::FixedSingle ? "plain" : "vector"});
  }
}

TEST(IntegerResize, VectorsAgreeWithTheReferenceToTheBit) {
  Random random(5);
  for (const Coordinates coordinates : {Coordinates::HalfPixel, Coordinates::AlignCorners, Coordinates::Asymmetric}) {
    for (const std::int64_t channels : {15, 16, 17, 33}) {
      const Tensor size = ints({pick<std::int64_t>(random, {2, 8, 9}), pick<std::int64_t>(random, {3, 10, 13})});
      expect_agreement(IntegerResize{coordinates}, {full_range(random, {2, 4, 5, channels}, DType::Int8), size},
                       {channels < 16 ? "plain" : "vector", 0, 0b10});
    }
  }
}

TEST(Lookup, VectorsReachEveryEntry) {
  Random random(6);
  for (const DType type : {DType::Int8, DType::UInt8}) {
    for (const std::size_t count : {15, 16, 31, 32, 33, 300}) {
      const Tensor table = full_range(random, {256}, type);
      std::vector<double> x(count);
      std::vector<double> y(count);
      for (std::size_t i = 0; i < count; ++i) {
        x[i] = static_cast<double>(detail::lowest_stored(type)) + static_cast<double>(i * 37 % 256);
        y[i] = table.real(i * 37 % 256);
      }
      const Shape shape{static_cast<std::int64_t>(count)};
      expect_layer(Lookup{}, {tensor_of(type, shape, x), table}, {tensor_of(type, shape, y)});
    }
  }
}

TEST(Quantize, VectorsRoundAndSaturateAsTheReferenceDoes) {
  Random random(4);
  std::vector<double> values{std::nan(""), 1e30, -1e30, 0.24999999, -0.24999999};
  for (int quarter = -700; quarter <= 700; ++quarter) {
    values.push_back(quarter / 4.0);
  }
  for (const DType type : {DType::Int8, DType::UInt8}) {
    const Tensor scale = floats({}, {0.5});
    const Tensor zero_point = tensor_of(type, {}, {5});
    for (const Rounding rounding : {Rounding::NearestEven, Rounding::FixedDouble}) {
      expect_agreement(Quantize{type, rounding},
                       {floats({static_cast<std::int64_t>(values.size())}, values), scale, zero_point}, {"vector"});
    }
    expect_agreement(Dequantize{}, {full_range(random, {333}, type), scale, zero_point}, {"vector"});
  }
}

}  // namespace inlay::test::integer_product
