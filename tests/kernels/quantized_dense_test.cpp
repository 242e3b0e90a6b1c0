#include "inlay/layers/quantized_dense.hpp"

#include "kernels/agreement.hpp"

namespace inlay::test::quantized_dense {

using namespace agreement;

constexpr unsigned all_but_the_input = 0b11110;
constexpr const char* integer_paths = "dot corrected paired widened";

Tensor maybe(Random& random, const Tensor& operand) { return random() % 2 == 0 ? operand : Tensor(); }

Tensor random_rows(Random& random, std::int64_t depth) {
  return random_tensor(random, {pick<std::int64_t>(random, {1, 1, 2, 3, 5, 9, 50}), depth});
}

TEST(BlockDense, EveryWidthBlockAndEdge) {
  Random random(1);
  for (int i = 0; i < 150; ++i) {
    const auto bits = pick<std::int64_t>(random, {4, 4, 8});
    const auto block = pick<std::int64_t>(random, {2, 6, 16, 32, 32, 64, 128});
    const std::int64_t depth = random_int(random, 1, 3 * block);
    const BlockDense layer{depth, bits, bits == 4 && block % 32 == 0 && random() % 4 != 0, random_activation(random)};
    const Shape blocks{around_a_tile(random), detail::divide_up(depth, block)};
    expect_agreement(layer,
                     {random_rows(random, depth),
                      random_tensor(random, {blocks[0], blocks[1], block * bits / 8}, DType::UInt8, 0, 255),
                      random_tensor(random, blocks, pick(random, {DType::Float32, DType::Float16}), -0.01, 0.01),
                      maybe(random, random_tensor(random, blocks, DType::UInt8, 0, bits == 4 ? 15 : 255)),
                      maybe(random, random_tensor(random, {blocks[0]}))},
                     {"nibbles row widened", 5e-5, all_but_the_input, i % 10 == 0 ? 2U : 1U});
  }
}

TEST(BlockDense, TheLargestProductsDoNotSaturate) {
  for (const double input : {-1, 1}) {
    const auto filled = [](const Shape& shape, DType type, double value) {
      return tensor_of(type, shape, std::vector(shape.count(), value));
    };
    expect_agreement(BlockDense{256, 4, true},
                     {filled({3, 256}, DType::Float32, input), filled({17, 1, 128}, DType::UInt8, 255),
                      filled({17, 1}, DType::Float32, 1), filled({17, 1}, DType::UInt8, 0)},
                     {"nibbles widened", 1e-5, all_but_the_input});
  }
}

TEST(DynamicDense, EveryTypeAndEdge) {
  Random random(2);
  for (int i = 0; i < 100; ++i) {
    const std::int64_t depth = around_a_tile(random);
    const std::int64_t columns = around_a_tile(random);
    const DType type = pick(random, {DType::Int8, DType::UInt8});
    const double low = type == DType::Int8 ? -128 : 0;
    expect_agreement(DynamicDense{random() % 2 == 0, random_activation(random)},
                     {random_rows(random, depth), random_tensor(random, {columns, depth}, type, low, low + 255),
                      random_tensor(random, {columns}, DType::Float32, 0.001, 0.01),
                      maybe(random, random_tensor(random, {columns}, type, low, low + 255)),
                      maybe(random, random_tensor(random, {columns}))},
                     {integer_paths, 5e-5, all_but_the_input, i % 10 == 0 ? 2U : 1U});
  }
}

TEST(DynamicDense, OneRowStreamsWeightsBeyondTheCache) {
  Random random(4);
  for (const std::int64_t depth : {287, 288, 289, 296, 304}) {
    // Small weights need no corrections.
    for (const double most : {127, 31}) {
      const std::int64_t columns = 480 + around_a_tile(random);
      expect_agreement(
          DynamicDense{},
          {random_tensor(random, {1, depth}), random_tensor(random, {columns, depth}, DType::Int8, -most, most),
           random_tensor(random, {columns}, DType::Float32, 0.001, 0.01)},
          {integer_paths, 5e-5, all_but_the_input, most == 31 ? 2U : 1U});
    }
  }
}

TEST(QuantizedDense, RoundingHidesNoNanOrInfinity) {
  Random random(3);
  for (const double odd : {std::nan(""), double{INFINITY}, 0.0}) {
    std::vector<double> elements(2 * 40UL);
    elements[37] = odd;
    const Tensor x = floats({2, 40}, elements);
    const Tensor bytes = random_tensor(random, {5, 2, 16}, DType::UInt8, 0, 255);
    expect_agreement(BlockDense{40, 4, true}, {x, bytes, random_tensor(random, {5, 2})},
                     {"nibbles widened", 0, all_but_the_input});
    const Tensor rows = random_tensor(random, {5, 40}, DType::Int8, -128, 127);
    expect_agreement(DynamicDense{true}, {x, rows, random_tensor(random, {5})}, {integer_paths, 0, all_but_the_input});
  }
}

}  // namespace inlay::test::quantized_dense
