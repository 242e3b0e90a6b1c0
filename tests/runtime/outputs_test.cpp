// Where outputs lie, and how long they last.
#include "inlay/layers/concat.hpp"
#include "inlay/layers/views.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::outputs {

using namespace fixtures;
using Floats = std::vector<float>;

Floats values(const TensorView<const float>& view) { return {view.begin(), view.end()}; }

TEST(Outputs, EachPartOfASplitIsItsOwn) {
  for (const std::int64_t extent : {std::int64_t{6}, dynamic}) {
    GraphBuilder b;
    const ValueId x = b.add(Unary{UnaryOp::Neg}, {b.input("x", {DType::Float32, {extent}})});
    const std::vector<ValueId> parts = b.add_multi(Split{}, {x}, 3);
    b.output("first", parts[0]);
    b.output("viewed", b.add(Unsqueeze{}, {parts[1], b.ints({0})}));
    b.output("overwritten", b.add(Unary{UnaryOp::Abs}, {parts[2]}));
    Context net = start(b);
    net.set_input(0, floats({6}, {1, 2, 3, 4, 5, 6})).value();
    net.run().value();
    EXPECT_EQ(elements(net, 0), (Floats{-1, -2}));
    EXPECT_EQ(elements(net, 1), (Floats{-3, -4}));
    EXPECT_EQ(elements(net, 2), (Floats{5, 6}));
  }
}

/// Two caches that each run makes longer by x.
Context decoder() {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1}});
  for (const std::string name : {"k", "v"}) {
    b.output("present_" + name, b.add(Concat{}, {b.input("past_" + name, {DType::Float32, {dynamic}}), x}));
  }
  Context net = start(b);
  net.reshape("past_k", {0}).value();
  net.reshape("past_v", {0}).value();
  return net;
}

TEST(Outputs, CachesFeedBackByCopyingByBindingOrThroughViews) {
  const std::array<std::function<void(Context&, std::size_t)>, 3> ways{
      [](Context& net, std::size_t i) { net.set_input(i + 1, net.output_tensor(i).value()).value(); },
      [](Context& net, std::size_t i) { net.bind_input(i + 1, net.output<float>(i).value()).value(); },
      [](Context& net, std::size_t i) {
        const TensorView<const float> present = net.output<float>(i).value();
        net.reshape(i + 1, present.shape()).value();
        std::ranges::copy(present, net.input<float>(i + 1).value().begin());
      }};
  for (const auto& feed_back : ways) {
    Context net = decoder();
    for (const float step : {1.0F, 2.0F, 3.0F}) {
      net.input<float>("x").value()[0] = step;
      net.run().value();
      feed_back(net, 0);
      feed_back(net, 1);
    }
    net.run().value();
    EXPECT_EQ(elements(net, "present_k"), (Floats{1, 2, 3, 3}));
    EXPECT_EQ(elements(net, "present_v"), (Floats{1, 2, 3, 3}));
  }
}

TEST(Outputs, AnInputThatIsBoundToOneFollowsItUntilItsShapeChanges) {
  Context net = weighted_sum({2});
  net.set_input("left", floats({2}, {1, 2})).value();
  net.bind_input("right", net.output<float>(0).value()).value();
  for (const float runs : {1.0F, 2.0F, 3.0F}) {
    net.run().value();
    EXPECT_EQ(elements(net), (Floats{2 * runs, 4 * runs}));
  }

  Context growing = decoder();
  growing.run().value();
  growing.bind_input("past_k", growing.output<float>("present_k").value()).value();
  growing.run().value();
  EXPECT_TRUE(fails_with(growing.run(), {"'past_k'", "'present_k'", "bind it again"}));
}

TEST(Outputs, AViewThatIsTakenAfterReshapeServesTheNextRuns) {
  Context net = weighted_sum({dynamic});
  for (const std::int64_t size : {2, 5, 1}) {
    net.reshape(0, {size}).value();
    net.reshape(1, {size}).value();
    const TensorView<const float> total = net.output<float>(0).value();
    std::ranges::fill(net.input<float>(0).value(), 3.0F);
    net.run().value();
    EXPECT_EQ(values(total), Floats(static_cast<std::size_t>(size), 6));
  }
}

TEST(Outputs, BindingOneLeavesAViewOfAnotherCurrent) {
  GraphBuilder b;
  const ValueId features = b.add(Unary::relu(), {b.input("x", {DType::Float32, {1, 2, 1}})});
  b.output("features", features);
  b.output("flat", b.add(Flatten{}, {features}));
  Context net = start(b);
  const TensorView<const float> flat = net.output<float>("flat").value();
  Floats memory(2);
  net.bind_output("features", TensorView(memory.data(), {1, 2, 1})).value();
  net.set_input(0, floats({1, 2, 1}, {2, 3})).value();
  net.run().value();
  EXPECT_EQ(memory, (Floats{2, 3}));
  EXPECT_EQ(values(flat), memory);
}

TEST(Outputs, OneThatIsJustAnInputSurvivesWritesToThatInput) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1}});
  b.output("negated", b.add(Unary{UnaryOp::Neg}, {x}));
  b.output("same", x);
  Context net = start(b);
  float memory = 1;
  net.bind_input(0, TensorView(&memory, {1})).value();
  net.bind_output("negated", TensorView(&memory, {1})).value();
  net.run().value();
  EXPECT_EQ(memory, -1);
  EXPECT_EQ(elements(net, "same"), Floats{1});

  net.bind_output("same", TensorView(&memory, {1})).value();
  EXPECT_TRUE(fails_with(net.run(), {"'negated'", "'same'"}));
}

TEST(Outputs, TakeNoRoomInTheArenaWhereTheyHaveTheirOwn) {
  Context net = weighted_sum({dynamic});
  net.reshape(0, {1024}).value();
  net.reshape(1, {1024}).value();
  net.run().value();
  EXPECT_EQ(net.arena_bytes(), weighted_sum({1024}).arena_bytes());
}

TEST(Reference, KeepsEveryTensorApart) {
  GraphBuilder b;
  const ValueId negated = b.add(Unary{UnaryOp::Neg}, {b.input("x", {DType::Float32, {256}})});
  const std::vector<ValueId> halves = b.add_multi(Split{}, {b.add(Unary::relu(), {negated})}, 2);
  b.output("y", b.add(Flatten{}, {b.add(Concat{}, {halves[1], halves[0]})}));
  const Context net = create_context("ref", b.build().value(), {.optimize = false}).value();
  EXPECT_EQ(net.arena_bytes(), 6 * 1024U);
}

}  // namespace inlay::test::outputs
