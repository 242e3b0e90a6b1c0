#include "inlay/layers/resize.hpp"

#include "kernels/coordinates.hpp"

namespace inlay::test::resize {

double source_coordinate(Coordinates mode, double i, double input, double output) {
  switch (mode) {
    case Coordinates::AlignCorners: return output > 1 ? i * (input - 1) / (output - 1) : 0;
    case Coordinates::Asymmetric: return i * input / output;
    default: return (i + 0.5) * input / output - 0.5;
  }
}

/// One axis of a linear resize.
Tensor interpolated(const Tensor& x, Coordinates mode, std::size_t axis, std::int64_t size) {
  Shape shape = x.shape();
  const auto extent = static_cast<double>(std::exchange(shape[axis], size));
  return tensor_from(x.type(), shape, [&](Dims at) {
    const double exact = source_coordinate(mode, static_cast<double>(at[axis]), extent, static_cast<double>(size));
    const double inside = std::clamp(exact, 0.0, extent - 1);
    at[axis] = static_cast<std::int64_t>(inside);
    const double low = element_at(x, at);
    at[axis] = static_cast<std::int64_t>(std::ceil(inside));
    return low + (element_at(x, at) - low) * (inside - std::floor(inside));
  });
}

TEST(Resize, LinearMatchesOneAxisAtATime) {
  Random random(1);
  for (int trial = 0; trial < 90; ++trial) {
    const auto mode = pick_one(random, {Coordinates::HalfPixel, Coordinates::AlignCorners, Coordinates::Asymmetric});
    const Tensor x = random_tensor(random, pick_shape(random, 1 + trial % 4, 400));
    Tensor want = x;
    for (std::size_t axis = 0; axis < x.shape().rank(); ++axis) {
      if (random() % 2 == 0) {
        want = interpolated(want, mode, axis, random_int(random, 1, 2 * x.shape()[axis] + 1));
      }
    }
    expect_layer(Resize{Interpolation::Linear, mode}, {x, {}, list_of(want.shape())}, {want}, 5e-5);
  }
  expect_tuned_path(Resize{Interpolation::Linear}, {floats({1}, {1}), {}, ints({2})}, "Resize:blend");
}

TEST(Resize, NearestRepeatsCellsOfAnyType) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const Tensor x = pick_tensor(random, pick_shape(random, 1 + trial % 4, 200), pick_type(random));
    std::vector<double> scales;
    Shape shape = x.shape();
    for (std::int64_t& extent : shape) {
      scales.push_back(pick_one(random, {1.0, 1.0, 2.0, 3.0, extent > 1 ? 0.5 : 1}));
      extent = static_cast<std::int64_t>(static_cast<double>(extent) * scales.back());
    }
    const Tensor want = tensor_from(x.type(), shape, [&](Dims at) {
      std::transform(at.begin(), at.end(), scales.begin(), at.begin(), std::divides<double>());
      return element_at(x, at);
    });
    expect_layer(Resize{Interpolation::Nearest, Coordinates::Asymmetric, NearestRounding::Floor},
                 {x, floats({static_cast<std::int64_t>(scales.size())}, scales)}, {want});
  }
}

TEST(Resize, NearestRoundsAsAsked) {
  const std::array<std::vector<double>, 4> want{{{1, 1, 1, 2, 2}, {1, 1, 2, 2, 2}, {1, 1, 1, 1, 2}, {1, 2, 2, 2, 2}}};
  for (std::size_t i = 0; i < want.size(); ++i) {
    expect_layer(Resize{Interpolation::Nearest, Coordinates::AlignCorners, static_cast<NearestRounding>(i)},
                 {floats({2}, {1, 2}), {}, ints({5})}, {floats({5}, want[i])});
  }
}

TEST(Resize, CubicWeighsFourCells) {
  // Half way between cells, the weights are -3/32, 19/32, 19/32 and -3/32.
  const Resize layer{Interpolation::Cubic, Coordinates::Asymmetric};
  const std::vector operands{floats({4}, {0, 32, 0, 0}), floats({1}, {2})};
  expect_layer(layer, operands, {floats({8}, {0, 19, 32, 19, 0, -3, 0, 0})}, 1e-5);
  Resize inside = layer;
  inside.exclude_outside = true;
  expect_layer(inside, operands, {floats({8}, {0, 19 * 32 / 35.0, 32, 19, 0, -3 * 32 / 35.0, 0, 0})}, 1e-5);
}

TEST(Resize, AntialiasingWidensTheTriangle) {
  expect_layer(Resize{.interpolation = Interpolation::Linear, .antialias = true},
               {floats({6}, {0, 8, 0, 80, 0, 0}), floats({1}, {0.5})}, {floats({3}, {3, 31, 10})}, 1e-5);
}

TEST(Resize, CropsAndExtrapolates) {
  for (const Interpolation interpolation : {Interpolation::Linear, Interpolation::Nearest}) {
    const double middle = interpolation == Interpolation::Linear ? 1 : 0;
    expect_layer(Resize{.interpolation = interpolation, .coordinates = Coordinates::CropAndResize, .extrapolation = 9},
                 {floats({2, 2}, {0, 2, 4, 6}), {}, ints({2, 3}), floats({4}, {1, 0.5, 2, 1.5})},
                 {floats({2, 3}, {4 + middle, 6, 9, 9, 9, 9})});
  }
}

TEST(Resize, IntegersRoundToNearest) {
  expect_layer(Resize{Interpolation::Linear}, {tensor_of(DType::UInt8, {2}, {0, 255}), {}, ints({4})},
               {tensor_of(DType::UInt8, {4}, {0, 64, 191, 255})});
}

}  // namespace inlay::test::resize
