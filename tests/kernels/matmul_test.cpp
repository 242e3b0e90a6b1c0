#include "inlay/layers/matmul.hpp"

#include "kernels/agreement.hpp"

namespace inlay::test::matmul {

using namespace agreement;

TEST(Dense, EveryTileEdge) {
  Random random(1);
  for (std::int64_t rows = 1; rows <= 13; ++rows) {
    for (const std::int64_t columns : {1, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 33}) {
      const std::int64_t depth = random_int(random, 0, 17);
      const Tensor residual = random() % 2 == 0 ? random_tensor(random, {rows, columns}) : Tensor();
      expect_agreement(Dense{random_activation(random)},
                       {random_tensor(random, {rows, depth}), random_tensor(random, {columns, depth}),
                        random_tensor(random, {columns}), residual},
                       {"gemm", 1e-5, pick(random, {0b110U, 0U})});
    }
  }
}

TEST(MatMul, BroadcastsAndTransposes) {
  Random random(2);
  for (int i = 0; i < 150; ++i) {
    const MatMul layer{random() % 2 == 0, random() % 2 == 0};
    const std::int64_t depth = around_a_tile(random);
    const auto factor = [&](bool depth_first) {
      auto shape = pick<Shape>(random, {{}, {}, {3}, {2, 1}, {2, 3}});
      const std::int64_t outer = around_a_tile(random);
      shape.append(depth_first ? Dims{depth, outer} : Dims{outer, depth});
      return random_tensor(random, random() % 8 == 0 ? Shape{depth} : shape);
    };
    expect_agreement(layer, {factor(layer.transpose_a), factor(!layer.transpose_b)},
                     {"gemm", 1e-5, 0, i % 10 == 0 ? 2U : 1U});
  }
}

TEST(MatMul, EveryNumericType) {
  for (const DType type : {DType::Float32, DType::Float16, DType::Float64, DType::Int32, DType::Int64}) {
    expect_layer(MatMul{}, {tensor_of(type, {2, 2}, {1, -2, 3, 4}), tensor_of(type, {2}, {10, 100})},
                 {tensor_of(type, {2}, {-190, 430})});
  }
}

}  // namespace inlay::test::matmul
