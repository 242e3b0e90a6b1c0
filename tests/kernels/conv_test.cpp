#include "inlay/layers/conv.hpp"

#include "inlay/layers/pool.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::conv {

using namespace agreement;

constexpr double tolerance = 2e-5;

void check_conv(Random& random, const Sliding& s, std::int64_t groups, std::int64_t channels, std::int64_t outputs,
                const std::string& kernel, std::size_t threads = 1) {
  const Conv layer{s.window, groups, random_activation(random)};
  const Shape input = s.with_channels(groups * channels);
  const Shape output = detail::windowed_shape(s.window, input, s.kernel, groups * outputs).value();
  const auto sometimes = [&](const Shape& shape) {
    return random() % 3 != 0 ? random_tensor(random, shape) : Tensor();
  };
  expect_agreement(
      layer,
      {random_tensor(random, input), random_tensor(random, s.weights(groups * outputs, channels)),
       sometimes({groups * outputs}), sometimes(output)},
      {outputs <= 2 ? kernel + " narrow" : kernel, tolerance, pick(random, {0b110U, 0b110U, 0b010U, 0U}), threads});
}

TEST(Conv, MatchesASumWorkedByHand) {
  const Conv layer{.window = {.strides = {1, 2}, .pads_begin = {0, 1}, .pads_end = {0, 0}},
                   .activation = Unary::relu()};
  expect_layer(layer,
               {floats({1, 2, 3, 1}, {1, 2, 3, 4, 5, 6}), floats({2, 2, 2, 1}, {1, 10, 100, 1000, -1, 0, 0, 0}),
                floats({2}, {0.5, 1})},
               {floats({1, 1, 2, 2}, {4010.5, 1, 6532.5, 0})});
}

TEST(Conv, PointwiseIsAGemm) {
  Random random(1);
  for (int i = 0; i < 100; ++i) {
    check_conv(random, {{}, {1, 1}, {1, random_int(random, 1, 2), around_a_tile(random)}}, 1, around_a_tile(random),
               around_a_tile(random), "gemm");
  }
}

TEST(Conv, FewChannelsReadWholeKernelRows) {
  Random random(2);
  for (int i = 0; i < 100; ++i) {
    Sliding s = Sliding::draw(random);
    s.window.dilations.back() = 1;
    check_conv(random, s, 1, random_int(random, 1, 5), around_a_tile(random),
               s.kernel.back() > 1 ? "stem" : "gemm indirect");
  }
}

TEST(Conv, GroupsAndManyChannelsReadEachTap) {
  Random random(3);
  for (int i = 0; i < 80; ++i) {
    const std::int64_t groups = random_int(random, 1, 3);
    check_conv(random, Sliding::draw(random), groups,
               groups == 1 ? random_int(random, 48, 51) : random_int(random, 2, 9), around_a_tile(random),
               groups == 1 ? "gemm indirect" : "indirect");
  }
}

TEST(Conv, OneOrTwoOutputsRunAlongTheDepth) {
  Random random(9);
  for (int i = 0; i < 40; ++i) {
    check_conv(random, Sliding::draw(random), 1 + i % 3 / 2, random_int(random, 128, 145), 1 + i % 2, "narrow");
  }
}

TEST(Conv, Depthwise) {
  Random random(4);
  for (int i = 0; i < 200; ++i) {
    check_conv(random, Sliding::draw(random), around_a_tile(random) + 1, 1, pick<std::int64_t>(random, {1, 1, 1, 2, 3}),
               "depthwise depthwise3x3");
  }
}

TEST(Conv, Depthwise3x3SlidesToEveryKindOfBorder) {
  Random random(8);
  for (std::int64_t pattern = 0; pattern < 48; ++pattern) {
    const std::int64_t stride = 1 + pattern % 2;
    const Window window{.strides = {random_int(random, 1, 3), stride},
                        .pads_begin = {random_int(random, 0, 3), pattern / 2 % 2},
                        .pads_end = {random_int(random, 0, 3), pattern / 4 % 2}};
    const std::int64_t width = std::max<std::int64_t>(2 + pattern / 8, 3 - window.pads_begin[1] - window.pads_end[1]);
    check_conv(random, {window, {3, 3}, {2, random_int(random, 3, 11), width}}, 17 + around_a_tile(random), 1, 1,
               "depthwise3x3");
  }
}

TEST(Conv, OneRowIsAMatrixVectorProduct) {
  Random random(9);
  for (const std::int64_t outputs : {31, 32, 33, 63, 64, 65, 127, 128, 129, 300}) {
    check_conv(random, {{}, {1, 1}, {1, 1, 1}}, 1, around_a_tile(random), outputs, "gemm");
    check_conv(random, {{}, {2, 2}, {1, 2, 2}}, 1, 49, outputs, "indirect");
  }
}

/// docs/performance.md states the bound: 1e-5 of the largest output. So no activation here makes that output small.
void check_winograd(Random& random, const Shape& input, std::int64_t outputs, const std::string& kernel,
                    std::size_t threads = 1) {
  const Window window{.pads_begin = {random_int(random, 1, 2), random_int(random, 1, 2)}, .pads_end = {1, 1}};
  const Shape output = detail::windowed_shape(window, input, {3, 3}, outputs).value();
  const double spread = 4 / std::sqrt(static_cast<double>(input.back()));
  const Unary activation = pick<Unary>(random, {{}, Unary::relu(), {UnaryOp::Silu}, Unary::clamp(-9, 8)});
  expect_agreement(Conv{window, 1, activation},
                   {random_tensor(random, input),
                    random_tensor(random, {outputs, 3, 3, input.back()}, DType::Float32, -spread, spread),
                    random() % 3 != 0 ? random_tensor(random, {outputs}) : Tensor(),
                    random() % 2 != 0 ? random_tensor(random, output) : Tensor()},
                   {kernel, 1e-5, 0b110U, threads, true});
}

TEST(Conv, WinogradAtEveryRemainderOfTilesAndChannels) {
  Random random(10);
  for (std::int64_t i = 0; i < 12; ++i) {
    check_winograd(random, {1 + i % 2, 14 + i % 4, 14 + i / 3, 31 + i % 3}, 31 + i / 4, "winograd2 winograd4",
                   1 + i % 3);
  }
  check_winograd(random, {1, 39, 43, 32}, 32, "winograd4", 3);
  check_winograd(random, {1, 7, 7, 96}, 128, "winograd2", 3);
}

TEST(Conv, LargeLayersSplitIntoBlocksAndThreads) {
  Random random(5);
  const Window same{.padding = Padding::SameUpper};
  check_conv(random, {same, {1, 1}, {1, 17, 17}}, 1, 200, 217, "gemm", 3);
  check_conv(random, {{.strides = {2, 2}}, {3, 3}, {1, 15, 15}}, 1, 50, 101, "indirect", 3);
  check_conv(random, {same, {3, 3}, {2, 20, 21}}, 40, 1, 1, "depthwise3x3", 3);
}

TEST(ConvTranspose, SpreadsEachInput) {
  expect_layer(ConvTranspose{.window = {.strides = {2}}}, {floats({1, 2, 1}, {1, 10}), floats({1, 3, 1}, {1, 2, 3})},
               {floats({1, 5, 1}, {1, 2, 13, 20, 30})});
}

TEST(ConvTranspose, AgreesWithTheReference) {
  Random random(6);
  for (int i = 0; i < 80; ++i) {
    Sliding s = Sliding::draw(random);
    for (std::size_t axis = 0; axis < s.kernel.size(); ++axis) {
      s.window.pads_begin[axis] %= s.kernel[axis];
      s.window.pads_end[axis] = 0;
    }
    const bool depthwise = i % 4 == 0;
    const std::int64_t groups = depthwise ? around_a_tile(random) : random_int(random, 1, 2);
    const std::int64_t channels = depthwise ? 1 : random_int(random, 1, 9);
    const std::int64_t outputs = groups * (depthwise ? 1 : random_int(random, channels == 1 ? 2 : 1, 17));
    const ConvTranspose layer{
        s.window, groups, Dims::filled(s.kernel.size(), random_int(random, 0, 1)), {}, random_activation(random)};
    expect_agreement(layer,
                     {random_tensor(random, s.with_channels(groups * channels)),
                      random_tensor(random, s.weights(outputs, channels)), random_tensor(random, {outputs})},
                     {depthwise ? "depthwise" : "gemm", tolerance, pick(random, {0b110U, 0U})});
  }
}

TEST(ConvTranspose, BandsMeet) {
  Random random(8);
  for (const Shape& input : {Shape{2, 700, 9}, Shape{1, 50, 23, 9}, Shape{1, 30, 4, 5, 9}}) {
    for (const std::int64_t stride : {1, 2, 3}) {
      const auto all = [&](std::int64_t value) { return Dims::filled(input.rank() - 2, value); };
      const ConvTranspose layer{.window = {all(stride), all(1), all(random_int(random, 0, 2)), all(1)},
                                .activation = random_activation(random)};
      Shape weights = Dims::filled(input.rank(), random_int(random, 2, 4));
      weights[0] = 7;
      weights[input.rank() - 1] = 9;
      expect_agreement(layer,
                       {random_tensor(random, input), random_tensor(random, weights), random_tensor(random, {7})},
                       {"gemm", tolerance, 0b110, 3});
    }
  }
}

TEST(Pool, AnOverhangIsLeftOutOfTheDivisor) {
  const Pool layer{
      PoolOp::Average, {3}, {.strides = {3}, .pads_begin = {1}, .pads_end = {1}}, Overhang::KeepInside, true};
  expect_layer(layer, {floats({1, 3, 1}, {3, 6, 8})}, {floats({1, 2, 1}, {3, 4})}, 1e-6);
}

TEST(Pool, AgreesWithTheReference) {
  Random random(7);
  for (int i = 0; i < 200; ++i) {
    const Sliding s = Sliding::draw(random);
    const Pool layer{pick(random, {PoolOp::Max, PoolOp::Average, PoolOp::Sum}), s.kernel, s.window,
                     pick(random, {Overhang::Drop, Overhang::KeepInside, Overhang::Keep}), random() % 2 == 0};
    expect_agreement(layer, {random_tensor(random, s.with_channels(around_a_tile(random)))}, {"vector", 1e-6});
  }
}

}  // namespace inlay::test::conv
