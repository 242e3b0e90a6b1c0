// The paths of IntegerConv that are exact only because packing proves a bound, at and beyond those bounds.
#include <algorithm>

#include "inlay/layers/concat.hpp"
#include "inlay/layers/integer.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::integer_paths {

using namespace agreement;

/// A convolution whose output is its sums, so that no error hides in rounding.
struct Trial {
  Window window{};
  Tensor input;
  Tensor weights;
  std::int64_t zero_point = 0;
  std::int64_t weight_zero_point = 0;
  IntegerOutput output{DType::Int32};
  Tensor bias{};
  float scale = 1;

  /// Every backend must agree with CpuRef. Those that are named, or all if none is, must take `path`.
  void expect(const std::string& path, const std::string& named = "", std::size_t threads = 1) const {
    const std::int64_t groups = input.shape().back() / weights.shape().back();
    const IntegerConv layer{window, groups, {{1, zero_point}, weight_zero_point, output}};
    SCOPED_TRACE(to_string(Op(layer)) + to_string(input.info()) + to_string(weights.info()));
    const Graph graph = make_graph({input}, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
      return std::vector{
          b.add(layer, {in[0], b.constant(weights), bias ? b.constant(bias) : no_value, b.scalar(scale)})};
    });
    const Tensor want = run(graph, {input}, {.optimize = false}).value().outputs[0];
    for (const std::string& backend : std::span(backends()).subspan(1)) {
      const Outcome got = run(graph, {input}, {.backend = backend, .optimize = false, .threads = threads}).value();
      EXPECT_TRUE(near(got.outputs[0], want)) << backend;
      if (named.empty() || (" " + named + " ").find(" " + backend + " ") != std::string::npos) {
        EXPECT_EQ(got.kernels[0], "IntegerConv:" + path) << backend;
      }
    }
  }
};

template <class Element>
Tensor generated(DType type, const Shape& shape, Element element) {
  std::vector<double> values(shape.count());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<double>(element(i));
  }
  return tensor_of(type, shape, values);
}

/// Mostly the ends of the type's range.
Tensor extremes(Random& random, DType type, const Shape& shape) {
  const std::int64_t low = detail::lowest_stored(type);
  const std::int64_t high = detail::highest_stored(type);
  return generated(type, shape,
                   [&](std::size_t) { return pick(random, {low, high, high, random_int(random, low, high)}); });
}

/// Small weights, with some pairs at and just beyond what two products can take.
Tensor spiky_weights(Random& random, const Shape& shape) {
  std::pair<std::int64_t, std::int64_t> pair;
  return generated(DType::Int8, shape, [&](std::size_t i) {
    if (i % 2 == 0) {
      pair = {random_int(random, -60, 60), random_int(random, -60, 60)};
      if (i == 0 || random() % 24 == 0) {
        pair = i == 0 ? decltype(pair){127, 127}
                      : pick<decltype(pair)>(
                            random, {{127, 127}, {-128, -128}, {127, 1}, {2, 127}, {-128, 0}, {-1, -128}, {127, -128}});
      }
    }
    return i % 2 == 0 ? pair.first : pair.second;
  });
}

TEST(IntegerPaths, CorrectionsUndoEverySaturation) {
  Random random(1);
  for (const std::int64_t rows : {1, 5, 6, 7, 8, 9, 31, 32, 33, 97, 200}) {
    for (const std::int64_t columns : {7 + rows % 2 * 9, 17 + rows % 3 * 4}) {
      const DType type = pick(random, {DType::Int8, DType::UInt8});
      const std::int64_t depth = 128 + random_int(random, -3, 3);
      Trial{{},
            extremes(random, type, {1, rows, depth}),
            spiky_weights(random, {rows == 97 ? 8 * columns : columns, 1, depth}),
            random_int(random, 0, 127)}
          .expect("corrected", "avx2", rows > 96 ? 3 : 1);
    }
  }
  for (const std::int64_t channels : {22, 64, 130}) {
    Trial{{.strides = {2, 2}, .padding = Padding::SameUpper},
          extremes(random, DType::UInt8, {2, 9, 11, channels}),
          spiky_weights(random, {34, 3, 3, channels == 130 ? 65 : channels}),
          9}
        .expect("corrected", "avx2", 2);
  }
}

TEST(IntegerPaths, BytesAreChosenByHowManyWeightsWouldSaturate) {
  const Tensor input = generated(DType::UInt8, {1, 7, 64}, [](std::size_t) { return 255; });
  for (const auto& [weight, path] : {std::pair(64, "dot"), {-64, "dot"}, {65, "widened"}, {-65, "widened"}}) {
    Trial{{}, input, generated(DType::Int8, {16, 1, 64}, [weight](std::size_t) { return weight; })}.expect(path,
                                                                                                           "avx2");
  }
}

constexpr const char* byte_backends = "avx-vnni avx512-vnni neon neon-dot neon-i8mm sve sve-i8mm";

constexpr const char* sliding_backends = "avx2 avx2-paired avx-vnni avx512 avx512-vnni neon-dot neon-i8mm sve sve-i8mm";

/// Ones that Armv8.0 can multiply as bytes.
Tensor symmetric_weights(Random& random, const Shape& shape) {
  return generated(DType::Int8, shape,
                   [&](std::size_t) { return pick<std::int64_t>(random, {-127, 127, random_int(random, -127, 127)}); });
}

TEST(IntegerPaths, BytesAreExactAtEveryTileEdge) {
  Random random(7);
  for (std::int64_t rows = 1; rows < 35; ++rows) {
    const std::int64_t depth = pick<std::int64_t>(random, {48, 64}) + random_int(random, -8, 8) * (rows % 2);
    const std::int64_t columns = pick<std::int64_t>(random, {8, 16, 32, 48, 64}) + random_int(random, -1, 1);
    Trial trial{{},
                extremes(random, pick(random, {DType::Int8, DType::UInt8}), {1, rows, depth}),
                symmetric_weights(random, {columns, 1, depth}),
                100};
    trial.scale = 0x1p-11F;
    trial.output =
        rows % 3 != 0
            ? IntegerOutput{pick(random, {DType::Int8, DType::UInt8}), {1, 20}, pick<std::int64_t>(random, {-128, 5})}
            : trial.output;
    trial.expect("dot", byte_backends);
  }
}

TEST(IntegerPaths, BytesTakeWeightsWithAZeroPoint) {
  Random random(8);
  for (const std::int64_t zero_point : {-128, -1, 127}) {
    for (const std::int64_t groups : {1, 2}) {
      Trial{{.strides = {2, 2}, .padding = Padding::SameUpper},
            extremes(random, DType::UInt8, {1, 9, 7, 15 * groups}),
            symmetric_weights(random, {70 * groups, 3, 3, 15}),
            77,
            zero_point}
          .expect("dot", byte_backends, 2);
    }
  }
}

TEST(IntegerPaths, WordsHoldTwoProductsUnlessBothWeightsAreTheLowest) {
  const Tensor input = generated(DType::Int8, {1, 7, 64}, [](std::size_t) { return -128; });
  for (const auto& [other, path] : {std::pair(-127, "dot"), {127, "dot"}, {-128, "widened"}}) {
    const auto weight = [second = other](std::size_t i) { return i % 4 < 2 ? -128 : second; };
    Trial{{}, input, generated(DType::Int8, {16, 1, 64}, weight)}.expect(path, "neon");
  }
}

TEST(IntegerPaths, PairedWordsAreExactAtTheEndsOfBothRanges) {
  Random random(9);
  for (std::int64_t rows = 9; rows < 21; ++rows) {
    const bool window = rows % 3 == 0;
    const std::int64_t channels = (window ? 32 : 128) + 4 * random_int(random, -2, 2);
    Trial{{.strides = {1, 2}, .padding = Padding::SameUpper},
          extremes(random, DType::UInt8, {1, rows, window ? 5 : 1, channels}),
          extremes(random, DType::Int8,
                   {pick<std::int64_t>(random, {39, 48, 49}), window ? 2 : 1, window ? 3 : 1, channels}),
          pick<std::int64_t>(random, {0, 255}),
          pick<std::int64_t>(random, {-128, 0, 127})}
        .expect("paired", "avx2-paired");
  }
}

TEST(IntegerPaths, WholeWindowsMeetEveryBorder) {
  Random random(10);
  for (int i = 0; i < 60; ++i) {
    const Dims kernel{random_int(random, 2, 5), random_int(random, 2, 7)};
    const std::int64_t channels = random_int(random, 1, 3);
    const auto pads = [&] { return Dims{random_int(random, 0, 6), random_int(random, 0, 8)}; };
    Trial trial{
        {.strides = {random_int(random, 1, 3), random_int(random, 1, 3)}, .pads_begin = pads(), .pads_end = pads()},
        extremes(random, pick(random, {DType::Int8, DType::UInt8}),
                 {1 + i % 2, kernel[0] + i % 5, kernel[1] + i % 7, channels}),
        symmetric_weights(random, {random_int(random, 1, 40), kernel[0], kernel[1], channels}),
        33};
    trial.scale = 0x1p-10F;
    trial.output = {DType::Int8, {1, -3}};
    trial.expect("", "none", 1 + i % 2);
  }
}

TEST(IntegerPaths, SlidingWindowsMeetEveryBorder) {
  Random random(11);
  for (int i = 0; i < 120; ++i) {
    const Dims before{random_int(random, 0, 3), random_int(random, 0, 2)};
    const Dims after{random_int(random, 0, 3), random_int(random, 0, 4)};
    const std::int64_t width = std::max({random_int(random, 1, 9), 3 - before[1] - after[1], 2 - before[1]});
    const std::int64_t channels = pick<std::int64_t>(random, {2, 8, 15, 16, 17, 40, 130});
    Trial trial{{.strides = {random_int(random, 1, 3), 1 + i % 2},
                 .dilations = {random_int(random, 1, 2), 1},
                 .pads_begin = before,
                 .pads_end = after},
                extremes(random, pick(random, {DType::Int8, DType::UInt8}),
                         {1 + i % 3 / 2, random_int(random, 5, 12), width, channels}),
                extremes(random, DType::Int8, {channels * (i % 7 == 0 ? 2 : 1), 3, 3, 1}),
                90};
    trial.scale = 0x1p-9F;
    trial.output = i % 4 != 0 ? IntegerOutput{DType::UInt8, {1, 128}} : trial.output;
    trial.expect("depthwise3x3", sliding_backends, 1 + i % 3);
  }
}

constexpr const char* winograd_backends = "sse avx2 avx2-paired avx512 neon";
constexpr const char* word_backends = "portable sse avx512 armv7";

TEST(IntegerPaths, WinogradIsExactAtEveryTileEdge) {
  Random random(2);
  for (int i = 0; i < 10; ++i) {
    const std::int64_t channels = pick<std::int64_t>(random, {16, 32}) + random_int(random, -1, 1);
    const auto pads = [&] { return Dims{random_int(random, 0, 2), random_int(random, 0, 2)}; };

    Trial trial{
        {.pads_begin = pads(), .pads_end = pads()},
        extremes(random, pick(random, {DType::Int8, DType::UInt8}), {1 + i % 2, 16 + i % 4, 15 + i % 5, channels}),
        extremes(random, DType::Int8, {i == 2 ? 130 : pick<std::int64_t>(random, {15, 16, 17, 24}), 3, 3, channels}),
        pick<std::int64_t>(random, {0, 127}),
        3};
    trial.scale = 0x1p-12F;
    trial.output = i % 3 == 0 ? IntegerOutput{DType::UInt8, {1, 100}} : trial.output;
    trial.expect("winograd", winograd_backends, 1 + i % 3);
  }
}

TEST(IntegerPaths, WinogradIsRefusedBeyondItsBounds) {
  const auto trial = [](std::int64_t channels, int weight) {
    // All inputs at one end in the upper half, and in the lower the pattern that the transform magnifies most.
    const auto input = [=](std::size_t i) {
      const std::size_t pixel = i / static_cast<std::size_t>(channels);
      return pixel < 96 || (pixel / 16 % 4 + 1) / 2 % 2 == (pixel % 4 + 1) / 2 % 2 ? 255 : 0;
    };
    const std::int64_t zero_point = weight > 0 ? -101 : 100;
    return Trial{{.padding = Padding::SameUpper},
                 generated(DType::UInt8, {1, 12, 16, channels}, input),
                 generated(DType::Int8, {16, 3, 3, channels}, [=](std::size_t) { return weight + zero_point; }),
                 0,
                 zero_point};
  };
  // 9 * 64 * 227 * 255 is just below 2^25.
  for (const int sign : {1, -1}) {
    trial(64, sign * 227).expect("winograd", winograd_backends);
    trial(65, sign * 227).expect("widened", word_backends);
    trial(32, sign * 228).expect("widened", word_backends);
  }
}

TEST(IntegerPaths, Int16TakesVectorsWhileItsSumsFit32Bits) {
  Random random(3);
  for (int i = 0; i < 60; ++i) {
    const Sliding s = Sliding::draw(random);
    const std::int64_t channels = random_int(random, 2, 18);
    const bool depthwise = i % 2 == 0;
    const std::int64_t columns = depthwise ? channels * random_int(random, 1, 2) : around_a_tile(random);
    const Trial trial{s.window,
                      extremes(random, DType::Int16, s.with_channels(channels)),
                      extremes(random, DType::Int8, s.weights(columns, depthwise ? 1 : channels)),
                      0,
                      0,
                      {DType::Int16,
                       {1, pick<std::int64_t>(random, {0, 77})},
                       pick<std::int64_t>(random, {-32768, 0}),
                       30000,
                       pick(random, {Rounding::NearestEven, Rounding::FixedDouble, Rounding::FixedSingle})},
                      random_tensor(random, {columns}, DType::Int64, -1e6, 1e6),
                      pick(random, {0x1p-9F, 0.00071F, 0.7F, 3.0F})};
    trial.expect(depthwise ? "depthwise" : "widened");
  }
  const auto lowest = [](DType type, std::int64_t depth) {
    return generated(type, {1, 1, depth}, [=](std::size_t) { return detail::lowest_stored(type); });
  };
  const IntegerOutput output{.type = DType::Int16, .rounding = Rounding::FixedDouble};
  Trial{{}, lowest(DType::Int16, 511), lowest(DType::Int8, 511), 0, 0, output, {}, 1e-5F}.expect("widened");
  Trial{{}, lowest(DType::Int16, 512), lowest(DType::Int8, 512), 0, 0, output, {}, 1e-5F}.expect("plain");
  Trial{{}, lowest(DType::Int16, 9), lowest(DType::Int8, 9), 0, 0, output, ints({-(1LL << 32)}), 1e-6F}.expect("plain");
}

TEST(IntegerPaths, EachScalingTakesTheLargestSums) {
  Random random(4);
  const Tensor input = extremes(random, DType::Int8, {1, 33, 1});
  const Tensor weights = generated(DType::Int8, {48, 1, 1}, [](std::size_t i) { return i % 3; });
  for (const Rounding rounding : {Rounding::NearestEven, Rounding::FixedDouble, Rounding::FixedSingle}) {
    for (const float scale : {0.0F, 0x1p-33F, 0x1p-32F, 0x1.8p-25F, 0x1p-3F, 0.499F, 0.5F, 200.0F}) {
      const Tensor bias = generated(DType::Int32, {48}, [&](std::size_t) {
        return pick<std::int64_t>(random, {-(1LL << 31) + 256, (1LL << 31) - 256, 0, 1 << 24});
      });
      for (const std::int64_t low : {-128, -5}) {
        Trial{{}, input, weights, 0, 0, {DType::Int8, {1, -5}, low, 127, rounding}, bias, scale}.expect("", "none");
      }
    }
  }
}

TEST(IntegerPaths, DepthwiseBandsMeet) {
  Random random(5);
  using Case = std::array<std::int64_t, 5>;
  for (const auto& [kernel, stride, dilation, width, channels] : {Case{3, 1, 1, 41, 16},
                                                                  {3, 1, 1, 13, 65},
                                                                  {3, 2, 1, 41, 16},
                                                                  {3, 1, 3, 21, 8},
                                                                  {5, 1, 1, 21, 8},
                                                                  {5, 2, 1, 41, 8},
                                                                  {5, 3, 2, 41, 16},
                                                                  {7, 3, 1, 41, 8}}) {
    Trial{{.strides = {stride, stride}, .dilations = {dilation, dilation}, .padding = Padding::SameUpper},
          extremes(random, DType::UInt8, {1, 37, width, channels}),
          extremes(random, DType::Int8, {channels, kernel, kernel, 1}),
          200}
        .expect("depthwise", kernel == 3 && dilation == 1 ? "portable sse neon armv7" : "", 2);
  }
}

TEST(IntegerPaths, EachPathWritesItsPartOfAConcat) {
  Random random(6);
  const Tensor input = extremes(random, DType::UInt8, {1, 12, 11, 24});
  const Graph graph = make_graph({input}, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
    std::vector<ValueId> parts;
    for (const Shape& shape : {Shape{19, 1, 1, 24}, Shape{24, 3, 3, 1}, Shape{21, 3, 3, 24}}) {
      const IntegerConv layer{
          {.padding = Padding::SameUpper}, 24 / shape.back(), {{1, 128}, 0, {DType::UInt8, {1, 99}}}};
      parts.push_back(
          b.add(layer, {in[0], b.constant(extremes(random, DType::Int8, shape)), no_value, b.scalar(1e-3F)}));
    }
    parts.push_back(b.add(Lookup{}, {in[0], b.constant(random_tensor(random, {256}, DType::UInt8, 0, 255))}));
    return std::vector{b.add(Concat{3}, parts)};
  });
  const Tensor want = run(graph, {input}, {.optimize = false}).value().outputs[0];
  for (const std::string& backend : backends()) {
    EXPECT_TRUE(near(run(graph, {input}, {.backend = backend}).value().outputs[0], want)) << backend;
  }
}

}  // namespace inlay::test::integer_paths
