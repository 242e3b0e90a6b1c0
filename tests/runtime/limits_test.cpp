// Each limit refuses what is just over it, however the model spreads its demand.
#include "inlay/layers/concat.hpp"
#include "inlay/layers/control_flow.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/pool.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/layers/resize.hpp"
#include "inlay/layers/sample.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::limits {

using namespace fixtures;

Result<Context> within(const Limits& limits, const GraphBuilder& b) {
  return create_context(backends().back(), GraphBuilder(b).build().value(), {.limits = limits});
}

testing::AssertionResult is_over_limit(const detail::ResultBase& result, const std::string& words) {
  return result.ok() || result.error().code() == ErrorCode::OverLimit ? fails_with(result, {words}) : succeeds(result);
}

GraphBuilder chain(std::size_t length, const Limits& limits = {}) {
  GraphBuilder b(limits);
  ValueId x = b.input("x", {DType::Float32, {100}});
  for (std::size_t i = 0; i < length; ++i) {
    x = b.add(Unary{UnaryOp::Neg}, {x});
  }
  b.output("y", x);
  return b;
}

TEST(Limits, NodesCountWithThoseOfSubgraphs) {
  EXPECT_TRUE(succeeds(chain(10, {.nodes = 10}).build()));
  EXPECT_TRUE(is_over_limit(chain(11, {.nodes = 10}).status(), "10 nodes"));
  GraphBuilder b;
  const std::vector inputs{b.input("condition", {DType::Bool, {}}), b.input("x", {DType::Float32, {100}})};
  b.output("y", b.add_multi(If{}, inputs, 1, {chain(5).build().value(), chain(5).build().value()})[0]);
  EXPECT_TRUE(succeeds(within({.nodes = 11}, b)));
  EXPECT_TRUE(is_over_limit(within({.nodes = 10}, b), "10 nodes"));
}

TEST(Limits, ATensorIsCheckedAtLoadOrOnceItsShapeIsKnown) {
  EXPECT_TRUE(succeeds(within({.tensor_bytes = 400}, chain(1))));
  EXPECT_TRUE(is_over_limit(within({.tensor_bytes = 399}, chain(1)), "float32[100]"));
  GraphBuilder b;
  b.output("y", b.add(Expand{}, {b.scalar(1), b.input("shape", {DType::Int64, {1}})}));
  Context net = within({.tensor_bytes = 400}, b).value();
  net.set_input(0, ints({101})).value();
  EXPECT_TRUE(is_over_limit(net.run(), "limit of 400"));
  net.set_input(0, ints({100})).value();
  EXPECT_TRUE(succeeds(net.run()));
}

TEST(Limits, AQuantizedTensorCountsAsItsBytes) {
  const Limits limits{.tensor_bytes = 3000};
  GraphBuilder b(limits);
  const ValueId real = b.add(Dequantize{}, {b.input("x", {DType::UInt8, {1000}}), b.scalar(0.5)});
  b.output("y", b.add(Quantize{DType::UInt8}, {b.add(Unary{UnaryOp::Sqrt}, {real}), b.scalar(0.1)}));
  GraphBuilder with_floats = b;
  with_floats.output("real", real);
  EXPECT_TRUE(is_over_limit(with_floats.build(), "float32[1000]"));

  const Graph graph = b.build().value();
  EXPECT_TRUE(succeeds(create_context("ref", graph, {.limits = limits})));
  EXPECT_TRUE(is_over_limit(create_context("ref", graph, {.optimize = false, .limits = limits}), "float32[1000]"));
}

TEST(Limits, WhatFitsAFreshContextFitsAUsedOne) {
  GraphBuilder b;
  b.output("inner", b.add(Reduce{}, {b.add(Unary::relu(), {b.input("x", {DType::Float32, {dynamic}})})}));
  b.output("direct", b.add(Reduce{}, {b.input("y", {DType::Float32, {dynamic}})}));
  Context net = within({.arena_bytes = 10'000}, b).value();
  const auto run_with = [&](std::int64_t x, std::int64_t y) -> Status {
    INLAY_TRY(net.reshape("x", {x}));
    INLAY_TRY(net.reshape("y", {y}));
    return net.run();
  };
  EXPECT_TRUE(is_over_limit(run_with(2000, 1), "limit of 10000"));
  EXPECT_TRUE(succeeds(run_with(1000, 1)));
  // The arena of that run is too large to keep.
  EXPECT_TRUE(succeeds(run_with(1, 2000)));
  EXPECT_LE(net.arena_bytes(), 10'000U);
}

/// It takes no memory, but summing it would take hours.
TEST(Limits, AnEmptyTensorCannotHideHugeAxes) {
  GraphBuilder b;
  b.output("y", b.add(Reduce{}, {b.input("x", {DType::Float32, {1 << 22, 0, 1 << 22}})}));
  EXPECT_TRUE(is_over_limit(b.build(), "memory limit"));
}

TEST(Limits, WeightsCountInAllAndAgainOncePacked) {
  Random random(1);
  GraphBuilder b;
  const ValueId weights = b.constant(random_tensor(random, {16, 16}));
  ValueId x = b.input("x", {DType::Float32, {1, 16}});
  for (int i = 0; i < 10; ++i) {
    // With a bias of its own, each packs the weights again.
    x = b.add(Dense{}, {x, weights, b.constant(random_tensor(random, {16}))});
  }
  b.output("y", x);
  EXPECT_TRUE(is_over_limit(within({.weight_bytes = 1023}, b), "weights exceed"));
  EXPECT_TRUE(is_over_limit(within({.weight_bytes = 5000}, b), "weights exceed"));
  EXPECT_TRUE(succeeds(within({.weight_bytes = 50'000}, b)));
}

/// Ten constants of 4,000 bytes, each computed from a few.
GraphBuilder ten_fills() {
  GraphBuilder b;
  for (int i = 0; i < 10; ++i) {
    b.output("y", b.add(Expand{}, {b.scalar(i), b.ints({1000})}));
  }
  return b;
}

TEST(Limits, FoldingStopsAndLeavesTheRestToTheContext) {
  const NetworkOptions options{.limits = {.folded_bytes = 13'000}};
  EXPECT_EQ(optimize_on("ref", ten_fills().build().value(), options).value().nodes.size(), 7U);
  Context net = within(options.limits, ten_fills()).value();
  net.run().value();
  EXPECT_EQ(elements(net, 2), std::vector<float>(1000, 2));
  EXPECT_EQ(elements(net, 9), std::vector<float>(1000, 9));
}

TEST(Limits, AllOfAContextsMemoryCounts) {
  EXPECT_TRUE(succeeds(within({.arena_bytes = 40'000, .folded_bytes = 0}, ten_fills())));
  EXPECT_TRUE(is_over_limit(within({.arena_bytes = 39'999, .folded_bytes = 0}, ten_fills()), "limit of 39999"));
}

TEST(Limits, AKernelsTableCounts) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::UInt8, {4}});
  b.output("y", b.add(Resize{Interpolation::Cubic}, {x, no_value, b.ints({1000})}));
  EXPECT_TRUE(is_over_limit(within({.arena_bytes = 20'000}, b), "kernel's data"));
}

/// Runs `trips` times a body that holds `depth` - 1 more such loops.
ValueId add_loops(GraphBuilder& b, std::int64_t trips, int depth) {
  GraphBuilder body;
  const ValueId trip = body.input("trip", {DType::Int64, {}});
  body.output("go_on", body.input("go_on", {DType::Bool, {}}));
  body.output("slice", depth > 1 ? add_loops(body, trips, depth - 1) : trip);
  return b.add_multi(Loop{}, {b.ints({trips}), b.scalar(1, DType::Bool)}, 1, {body.build().value()})[0];
}

TEST(Limits, NestedLoopsShareTheirTrips) {
  GraphBuilder b;
  b.output("y", add_loops(b, 3, 3));
  const auto run_twice = [&](std::int64_t trips) {
    Context net = within({.folded_bytes = 0, .loop_trips = trips}, b).value();
    std::ignore = net.run();
    return net.run();
  };
  EXPECT_TRUE(succeeds(run_twice(3 + 9 + 27)));
  EXPECT_TRUE(is_over_limit(run_twice(3 + 9 + 26), "38 trips"));
}

TEST(Limits, AWindowOfPaddingTakesNoTime) {
  const Pool pool{PoolOp::Max, {4096, 4096}, {.padding = Padding::SameUpper}};
  const Tensor ones = floats({1, 16, 16, 1}, std::vector<double>(256, 1));
  expect_layer(pool, {ones}, {ones});
  // Long on one axis only, and with its padding counted.
  const Pool mean{PoolOp::Average, {1, 1 << 30}, {.padding = Padding::SameUpper}, Overhang::Drop, true};
  expect_layer(mean, {ones}, {floats(ones.shape(), std::vector<double>(256, 0x1p-26))});
}

TEST(Limits, EmptyWeightsCannotHaveCountlessGroups) {
  GraphBuilder b;
  b.add(Conv{.groups = max_extent}, {b.input("x", {DType::Float32, {1, 1, 0}}), b.constant<float>({0, 1, 0}, {})});
  EXPECT_TRUE(fails_with(b.status(), {"group"}));
}

TEST(Limits, ARegionCannotAskForCountlessSamples) {
  const std::vector operands{floats({1, 1, 1, 1}, {3}), floats({1, 4}, {0, 0, 1, 1}), ints({0})};
  EXPECT_TRUE(succeeds(run_layer(RegionPool{.height = 64, .width = 64, .samples = 2}, operands)));
  EXPECT_TRUE(fails_with(run_layer(RegionPool{.height = 64, .width = 64, .samples = 1024}, operands), {"samples"}));
}

TEST(BadData, FailsTheRunAndLeavesTheNetworkUsable) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Int64, {1}});
  b.output("y", b.add(Gather{}, {b.ints({10, 20, 30}), b.add(Binary{BinaryOp::Div}, {b.ints({4}), x})}));
  Context net = start(b);
  for (const auto& [divisor, words] : {std::pair(0, "division by zero"), {1, "index 4 is out of range"}}) {
    net.set_input(0, ints({divisor})).value();
    EXPECT_TRUE(fails_with(net.run(), {words}));
    net.set_input(0, ints({2})).value();
    net.run().value();
    EXPECT_EQ(elements<std::int64_t>(net), std::vector<std::int64_t>{30});
  }
}

TEST(BigGraphs, AChainAndAFanLoadAndRun) {
  constexpr std::size_t count = 10'000;
  GraphBuilder fan;
  std::vector<ValueId> parts = fan.add_multi(Split{}, {fan.input("x", {DType::Float32, {count}})}, count);
  for (ValueId& part : parts) {
    part = fan.add(Unary{UnaryOp::Neg}, {part});
  }
  fan.output("y", fan.add(Concat{}, parts));
  for (const GraphBuilder& b : {fan, chain(count + 1)}) {
    Context net = within({}, b).value();
    std::ranges::fill(net.input<float>(0).value(), 2.0F);
    net.run().value();
    EXPECT_EQ(elements(net), std::vector<float>(net.inputs()[0].info.count(), -2));
  }
}

}  // namespace inlay::test::limits
