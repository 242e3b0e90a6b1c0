#include <cmath>

#include "inlay/layers/binary.hpp"
#include "inlay/layers/normalize.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::elementwise {

using namespace agreement;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

TEST(Unary, EveryFunctionAgreesWithTheCLibrary) {
  Random random(1);
  for (int op = 0; op <= static_cast<int>(UnaryOp::Atanh); ++op) {
    if (const Unary f{static_cast<UnaryOp>(op), 0.3F, 0.8F}; f.op != UnaryOp::Not) {
      for (const double reach : {0.5, 4.0, 100.0}) {
        expect_agreement(f, {random_tensor(random, {200 + around_a_tile(random)}, DType::Float32, -reach, reach)},
                         {"vector", 1e-6});
      }
      expect_agreement(f, {floats({5}, {nan, infinity, 0, 1e-30, -1e4})}, {"vector", 1e-6});
    }
  }
}

TEST(Unary, StaysRelativelyAccurateNearZero) {
  for (const UnaryOp op : {UnaryOp::Tanh, UnaryOp::Erf}) {
    const double slope = op == UnaryOp::Tanh ? 1 : 1.1283791671;
    const Outcome outcome = run_layer(Unary{op}, {floats({2}, {1e-6, -1e-12})}, {.backend = backends().back()}).value();
    EXPECT_TRUE(near(outcome.outputs[0], floats({2}, {slope * 1e-6, slope * -1e-12}), 0, 1e-6));
  }
}

TEST(Binary, BroadcastsEveryWay) {
  Random random(2);
  for (int i = 0; i < 300; ++i) {
    Shape a;
    Shape b;
    for (std::int64_t axis = random_int(random, 0, 4); axis > 0; --axis) {
      const std::int64_t extent = axis == 1 ? around_a_tile(random) : random_int(random, 1, 4);
      a.push_back(random() % 3 == 0 ? 1 : extent);
      if (!b.empty() || random() % 3 != 0) {
        b.push_back(random() % 3 == 0 ? 1 : extent);
      }
    }
    const Binary layer{static_cast<BinaryOp>(random_int(random, 0, static_cast<int>(BinaryOp::SquaredDifference))),
                       random_activation(random)};
    expect_agreement(layer, {random_tensor(random, a), random_tensor(random, b)}, {"vector", 1e-6});
  }
}

TEST(Binary, ComparesFloatsAndWrapsInt32) {
  Random random(7);
  for (int i = 0; i < 200; ++i) {
    const Shape whole{3, around_a_tile(random)};
    const auto operand = [&](bool compared) {
      const Shape shape{pick<std::int64_t>(random, {1, 3}), random() % 4 == 0 ? 1 : whole[1]};
      std::vector<double> elements(shape.count());
      std::ranges::generate(elements, [&] { return pick<double>(random, {-1, -0.0, 0, 1, nan, infinity}); });
      return compared ? floats(shape, elements) : random_tensor(random, shape, DType::Int32, -2e9, 2e9);
    };
    const Binary layer{pick(random, {BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Equal, BinaryOp::NotEqual,
                                     BinaryOp::Less, BinaryOp::LessEqual, BinaryOp::Greater, BinaryOp::GreaterEqual})};
    expect_agreement(layer, {operand(layer.compares()), operand(layer.compares())}, {"plain", 0});
  }
}

TEST(Binary, AFewChannelsOverManyPixels) {
  Random random(6);
  for (const std::int64_t channels : {2, 3, 7, 12, 31, 33}) {
    expect_agreement(Binary{BinaryOp::Sub},
                     {random_tensor(random, {2, 67, channels}), random_tensor(random, {2, 1, channels})},
                     {"vector", 1e-6});
  }
}

TEST(Binary, LongBroadcastsMatchIndexArithmetic) {
  Random random(3);
  const Tensor a = random_tensor(random, {2, 1, 9000}, DType::Float32, 0, 1);
  const Tensor b = floats({3, 1}, {10, 20, 30});
  std::vector<double> sums(54000);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] = a.real(i / 27000 * 9000 + i % 9000) + b.real(i / 9000 % 3);
  }
  expect_layer(Binary{BinaryOp::Add}, {a, b}, {floats({2, 3, 9000}, sums)});
}

TEST(Binary, MinAndMaxKeepNaN) {
  for (const BinaryOp op : {BinaryOp::Min, BinaryOp::Max}) {
    expect_layer(Binary{op}, {floats({2}, {nan, 1}), floats({2}, {1, nan})}, {floats({2}, {nan, nan})});
  }
}

TEST(Binary, IntegerDivisionFollowsEachConvention) {
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  const std::vector operands{ints({7, -7, 7, -7, lowest}), ints({2, 2, -2, -2, -1})};
  expect_layer(Binary{BinaryOp::Div}, operands, {ints({3, -3, -3, 3, lowest})});
  expect_layer(Binary{BinaryOp::FloorDiv}, operands, {ints({3, -4, -4, 3, lowest})});
  expect_layer(Binary{BinaryOp::Mod}, operands, {ints({1, 1, -1, -1, 0})});
  expect_layer(Binary{BinaryOp::Remainder}, operands, {ints({1, -1, 1, -1, 0})});
  expect_layer(Binary{BinaryOp::Pow}, {ints({3, -1, 2}), ints({39, -3, -1})}, {ints({4052555153018976267, -1, 0})});
  EXPECT_TRUE(fails_with(run_layer(Binary{BinaryOp::Mod}, {ints({1}), ints({0})}), {"division by zero"}));
}

TEST(Softmax, AgreesWithTheReferenceOnEachAxis) {
  Random random(4);
  for (int i = 0; i < 100; ++i) {
    const Softmax layer{random_int(random, -3, 2), random() % 2 == 0, pick(random, {1.0F, 0.125F})};
    const double reach = pick(random, {3.0, 200.0});
    expect_agreement(
        layer,
        {random_tensor(random, {2, random_int(random, 1, 9), around_a_tile(random)}, DType::Float32, -reach, reach)},
        {"vector", 2e-6});
  }
  for (std::int64_t classes = 1; classes <= 8; ++classes) {
    expect_agreement(Softmax{.log = classes % 2 == 1}, {random_tensor(random, {95 + classes % 3, classes})},
                     {"vector", 2e-6});
  }
  expect_layer(Softmax{}, {floats({3}, {-infinity, 1000, 1000})}, {floats({3}, {0, 0.5, 0.5})});
}

TEST(LayerNorm, AgreesWithTheReferenceFarFromZero) {
  Random random(5);
  for (int i = 0; i < 60; ++i) {
    const std::int64_t columns = i == 0 ? 5000 : around_a_tile(random) + 3;
    const auto sometimes = [&] { return random() % 3 != 0 ? random_tensor(random, {columns}) : Tensor(); };
    expect_agreement(LayerNorm{-1, 1e-5F, random() % 4 != 0},
                     {random_tensor(random, {3, columns}, DType::Float32, 95, 105), sometimes(), sometimes()},
                     {"vector", 2e-5});
  }
}

}  // namespace inlay::test::elementwise
