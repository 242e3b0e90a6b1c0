#include "inlay/layers/control_flow.hpp"

#include <thread>

#include "inlay/layers/concat.hpp"
#include "inlay/runtime/observer.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::control_flow {

using namespace fixtures;

const TensorInfo any_vector{DType::Float32, {dynamic}};

/// x repeated `times` times.
Graph repeat(std::size_t times) {
  GraphBuilder b;
  b.output("y", b.add(Concat{}, std::vector(times, b.input("x", any_vector))));
  return b.build().value();
}

TEST(If, EachRunMayTakeAnotherBranchAndShape) {
  GraphBuilder b;
  const std::vector inputs{b.input("condition", {DType::Bool, {}}), b.input("x", {DType::Float32, {1}})};
  b.output("y", b.add(Unary{UnaryOp::Neg}, {b.add_multi(If{}, inputs, 1, {repeat(3), repeat(1)})[0]}));
  Context net = start(b);
  net.input<float>("x").value()[0] = 2;
  for (const bool condition : {false, true, true, false}) {
    net.input<bool>(0).value()[0] = condition;
    net.run().value();
    EXPECT_EQ(elements(net), std::vector<float>(condition ? 3 : 1, -2));
  }
}

TEST(If, AConstantConditionLeavesOnlyItsBranch) {
  GraphBuilder b;
  b.output("y", b.add_multi(If{}, {b.scalar(1, DType::Bool), b.input("x", any_vector)}, 1, {repeat(3), repeat(1)})[0]);
  const Graph graph = optimized(b.build().value()).value();
  ASSERT_EQ(graph.nodes.size(), 1U);
  EXPECT_EQ(graph.nodes[0].inputs.size(), 3U);
}

/// Swaps its two carried vectors, doubling the length of one, and stacks the trip indices.
Context swapping_loop(const NetworkOptions& options = {}) {
  GraphBuilder body;
  const ValueId trip = body.input("trip", {DType::Int64, {}});
  body.output("go_on", body.input("go_on", {DType::Bool, {}}));
  const ValueId first = body.input("first", any_vector);
  body.output("first", body.input("second", any_vector));
  body.output("second", body.add(Concat{}, {first, first}));
  body.output("trips", trip);
  GraphBuilder b;
  const std::vector inputs{b.input("trips", {DType::Int64, {}}), b.scalar(1, DType::Bool), b.constant<float>({1}, {1}),
                           b.constant<float>({1}, {2})};
  for (const ValueId output : b.add_multi(Loop{2}, inputs, 3, {body.build().value()})) {
    b.output("", output);
  }
  return start(b, options);
}

TEST(Loop, CarriesValuesThatChangeShapeAndStacksSlices) {
  Context net = swapping_loop();
  net.input<std::int64_t>(0).value()[0] = 3;
  net.run().value();
  EXPECT_EQ(elements(net, 0), std::vector<float>(2, 2));
  EXPECT_EQ(elements(net, 1), std::vector<float>(4, 1));
  EXPECT_EQ(elements<std::int64_t>(net, 2), (std::vector<std::int64_t>{0, 1, 2}));
  net.input<std::int64_t>(0).value()[0] = 0;
  net.run().value();
  EXPECT_EQ(elements(net, 1), std::vector<float>{2});
  EXPECT_EQ(net.outputs()[2].info.shape, Shape{0});
}

TEST(Loop, StopsAtTheLimitAndStaysUsable) {
  Context net = swapping_loop({.limits = {.loop_trips = 5}});
  net.input<std::int64_t>(0).value()[0] = 6;
  const Status status = net.run();
  ASSERT_TRUE(fails_with(status, {"Loop", "limit of 5 trips"}));
  EXPECT_EQ(status.error().code(), ErrorCode::OverLimit);
  net.input<std::int64_t>(0).value()[0] = 5;
  EXPECT_TRUE(succeeds(net.run()));
}

TEST(Loop, IsCancelledFromAnotherThreadAndStaysUsable) {
  struct Canceller final : Observer {
    void after(const StepView& step) override {
      if (step.depth() == 1 && ++steps == 3) {
        std::thread([this] { cancelled = true; }).join();
      }
    }
    std::atomic<bool> cancelled{false};
    int steps = 0;
  } canceller;
  Context net = swapping_loop();
  net.observe(&canceller);
  net.input<std::int64_t>(0).value()[0] = 9;
  const Status status = net.run_unless(canceller.cancelled);
  ASSERT_TRUE(fails_with(status, {"cancelled"}));
  EXPECT_EQ(status.error().code(), ErrorCode::Cancelled);
  EXPECT_EQ(canceller.steps, 3);
  EXPECT_EQ(net.run_unless(canceller.cancelled).error().code(), ErrorCode::Cancelled);

  net.input<std::int64_t>(0).value()[0] = 3;
  net.run().value();
  EXPECT_EQ(elements<std::int64_t>(net, 2), (std::vector<std::int64_t>{0, 1, 2}));
}

}  // namespace inlay::test::control_flow
