#include <thread>

#include "inlay/layers/views.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::context {

using namespace fixtures;
using Floats = std::vector<float>;

TEST(Context, AWrongNameListsTheRightOnes) {
  Context net = weighted_sum({1, 4});
  EXPECT_TRUE(fails_with(net.input<float>("lefty"), {"'lefty'", "'left', 'right'"}));
  EXPECT_TRUE(fails_with(net.output<float>(1), {"number 1", "'total'"}));
  EXPECT_EQ(net.input<float>(-1).error().code(), ErrorCode::WrongArgument);
}

TEST(Context, AWrongTypeOrShapeNamesBothValues) {
  Context net = weighted_sum({1, 4});
  Floats memory(4);
  EXPECT_TRUE(fails_with(net.input<std::int8_t>("left"), {"'left'", "float32", "int8"}));
  EXPECT_TRUE(fails_with(net.output<double>(0), {"'total'", "float32", "float64"}));
  EXPECT_TRUE(fails_with(net.set_input("left", floats({4, 1}, {1, 2, 3, 4})), {"'left'", "[1, 4]", "[4, 1]"}));
  EXPECT_TRUE(fails_with(net.bind_input("right", TensorView(memory.data(), {4, 1})), {"'right'", "[1, 4]", "[4, 1]"}));
  EXPECT_TRUE(fails_with(net.bind_output(0, TensorView(memory.data(), {4})), {"'total'", "[1, 4]", "[4]"}));
}

TEST(Context, ViewsStayValidAndInputsIntactAcrossRuns) {
  Context net = weighted_sum({2});
  const auto left = net.input<float>(0).value();
  const auto total = net.output<float>("total").value();
  left[0] = 3;
  for (const float value : {1.0F, 5.0F}) {
    left[1] = value;
    net.run().value();
    EXPECT_EQ(Floats(total.begin(), total.end()), (Floats{6, 2 * value}));
  }
}

TEST(Context, AnOutputMayFeedBackIntoAnInput) {
  Context net = weighted_sum({2});
  Floats memory{1, 2};
  net.set_input("left", floats({2}, {10, 20})).value();
  net.bind_input("right", TensorView(memory.data(), {2})).value();
  net.bind_output("total", TensorView(memory.data(), {2})).value();
  net.run().value();
  net.run().value();
  EXPECT_EQ(memory, (Floats{41, 82}));
  net.unbind_output(0).value();
  net.run().value();
  EXPECT_EQ(memory, (Floats{41, 82}));
  EXPECT_EQ(elements(net), (Floats{61, 122}));
}

TEST(Context, DynamicInputsAreReshapedTogether) {
  Context net = weighted_sum({dynamic});
  EXPECT_TRUE(fails_with(net.run(), {"'left'", "[?]", "reshape"}));
  net.set_input(0, floats({2}, {1, 2})).value();
  net.set_input(1, floats({3}, {1, 1, 1})).value();
  EXPECT_TRUE(fails_with(net.run(), {"[2]", "[3]"}));
  net.set_input(0, floats({3}, {1, 2, 3})).value();
  net.run().value();
  EXPECT_EQ(elements(net), (Floats{3, 5, 7}));
  net.reshape(0, {0}).value();
  net.reshape(1, {0}).value();
  net.run().value();
  EXPECT_EQ(net.outputs()[0].info.shape, Shape{0});
}

TEST(Context, OptionsFixShapesAndChooseInnerOutputs) {
  Context net =
      weighted_sum({dynamic}, {.input_shapes = {{"left", {1}}, {"right", {1}}}, .outputs = {"doubled", "total"}});
  net.input<float>(0).value()[0] = 4;
  net.input<float>(1).value()[0] = 1;
  net.run().value();
  EXPECT_EQ(elements(net, 0), Floats{8});
  EXPECT_EQ(elements(net, 1), Floats{9});
}

TEST(Context, ReplansWhenDataThatDecidesAShapeChanges) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {6}});
  b.output("y", b.add(Unary::relu(),
                      {b.add(Reshape{}, {x, b.add(Unary{UnaryOp::Abs}, {b.input("target", {DType::Int64, {2}})})})}));
  Context net = start(b);
  EXPECT_FALSE(net.allocation_free());
  for (const std::int64_t rows : {2, 4, 3}) {
    net.set_input("target", ints({-rows, 6 / rows})).value();
    if (rows == 4) {
      EXPECT_TRUE(fails_with(net.run(), {"[6]", "[4, 1]"}));
      EXPECT_FALSE(net.output<float>(0).ok());
    } else {
      net.run().value();
      EXPECT_EQ(net.output<float>(0).value().shape(), (Shape{rows, 6 / rows}));
    }
  }
}

TEST(Context, StateIsEachContextsOwnAndResets) {
  GraphBuilder b;
  const ValueId older = b.state(floats({1}, {0}));
  const ValueId newer = b.state(floats({1}, {1}));
  b.assign(newer, b.add(Binary{}, {older, newer}));
  b.assign(older, newer);
  b.output("fibonacci", older);
  Context net = start(b);
  for (int pass = 0; pass < 2; ++pass) {
    for (const float expected : {0.0F, 1.0F, 1.0F, 2.0F, 3.0F}) {
      net.run().value();
      EXPECT_EQ(elements(net), Floats{expected});
    }
    Context fresh = net.make_context().value();
    fresh.run().value();
    EXPECT_EQ(elements(fresh), Floats{0});
    net.reset();
  }
}

TEST(Context, ElementwiseChainsRunInPlace) {
  GraphBuilder b;
  ValueId x = b.input("x", {DType::Float32, {1024}});
  for (int i = 0; i < 10; ++i) {
    x = b.add(Unary{UnaryOp::Tanh}, {x});
  }
  b.output("y", x);
  EXPECT_EQ(start(b).arena_bytes(), 2 * 4096U);
}

TEST(Context, ContextsRunAtOnce) {
  const Context net = weighted_sum({100});
  std::vector<Floats> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    threads.emplace_back([&, i] {
      Context own = net.make_context().value();
      std::ranges::fill(own.input<float>(0).value(), static_cast<float>(i));
      for (int run = 0; run < 200; ++run) {
        own.run().value();
      }
      results[i] = elements(own);
    });
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    threads[i].join();
    EXPECT_EQ(results[i], Floats(100, static_cast<float>(2 * i)));
  }
}

}  // namespace inlay::test::context
