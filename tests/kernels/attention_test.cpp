#include "inlay/layers/attention.hpp"

#include "kernels/agreement.hpp"

namespace inlay::test::attention {

using namespace agreement;

/// A tensor that `order` transposes into `shape`.
Tensor stored_for(Random& random, const Shape& shape, const Dims& order) {
  return random_tensor(random,
                       order.empty() ? shape : Shape(detail::permute(shape, detail::inverse_permutation(order))));
}

Tensor random_mask(Random& random, std::int64_t heads, std::int64_t rows, std::int64_t columns) {
  const auto shape = pick<Shape>(random, {{2, 1, 1, columns}, {rows, columns}, {1, heads, rows, columns}, {rows, 1}});
  return pick(random, {Tensor(), random_tensor(random, shape, DType::Float32, -20, 3),
                       random_tensor(random, shape, DType::UInt8, 0, 2).converted(DType::Bool).value()});
}

TEST(Attention, EveryLayoutMaskAndWindow) {
  Random random(1);
  for (int i = 0; i < 150; ++i) {
    const auto any_order = [&] { return pick<Dims>(random, {{}, {0, 2, 1, 3}, {1, 2, 0, 3}, {0, 1, 3, 2}}); };
    const Attention layer{.query_order = pick<Dims>(random, {{}, {0, 2, 1, 3}}),
                          .key_order = any_order(),
                          .value_order = any_order(),
                          .output_order = pick<Dims>(random, {{}, {0, 2, 1, 3}}),
                          .scale = 0.7F,
                          .softcap = pick(random, {0.0F, 0.0F, 1.5F}),
                          .mask_scale = pick(random, {1.0F, 0.5F}),
                          .masked_score = pick(random, {-INFINITY, -3.0F}),
                          .mask_hides = random() % 2 == 0,
                          .group = pick(random, {1, 1, 2, 3}),
                          .causal = random() % 2 == 0,
                          .window = pick(random, {0, 0, 1, 6}),
                          .zeros_for_nan = random() % 2 == 0};
    const std::int64_t key_heads = random_int(random, 1, 2);
    const std::int64_t heads = key_heads * layer.group;
    const std::int64_t rows = i % 50 == 0 ? 70 : pick(random, {1, 1, 2, 7});
    const std::int64_t columns = around_a_tile(random);
    const auto depth = pick<std::int64_t>(random, {3, 8, 17});
    const Tensor starts = random() % 2 == 0 ? ints({random_int(random, -1, columns), 0}) : Tensor();
    expect_agreement(layer,
                     {stored_for(random, {2, heads, rows, depth}, layer.query_order),
                      stored_for(random, {2, key_heads, columns, depth}, layer.key_order),
                      stored_for(random, {2, key_heads, columns, pick(random, {1, 8, 19})}, layer.value_order),
                      random_mask(random, heads, rows, columns), starts},
                     {"fused query", 2e-5, 0, i % 10 == 0 ? 2U : 1U});
  }
}

TEST(CacheUpdate, WritesEachSequenceFromItsOwnStart) {
  expect_layer(CacheUpdate{1, 0}, {floats({2, 2}, {1, 2, 3, 4}), floats({2, 1}, {8, 9}), ints({2, 0}), ints({4})},
               {floats({2, 4}, {1, 2, 8, 0, 9, 4, 0, 0})});
  expect_layer(CacheUpdate{0, 1}, {floats({2, 2}, {1, 3, 2, 4}), floats({1, 2}, {8, 9}), ints({1, 0}), ints({1})},
               {floats({2, 2}, {1, 9, 8, 4})});
}

TEST(CacheUpdate, RefusesEntriesBeyondTheLength) {
  for (const std::int64_t start : {-1, 3}) {
    EXPECT_TRUE(fails_with(
        run_layer(CacheUpdate{1, 0}, {floats({1, 2}, {1, 2}), floats({1, 1}, {8}), ints({start}), ints({3})}),
        {"do not fit a cache of length 3"}));
  }
}

}  // namespace inlay::test::attention
