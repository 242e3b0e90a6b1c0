#include "inlay/graph/builder.hpp"

#include "inlay/layers/concat.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/shape_of.hpp"
#include "inlay/layers/views.hpp"
#include "support/harness.hpp"

namespace inlay::test::builder {

TEST(GraphBuilder, InfersThroughShapeArithmeticWithADynamicBatch) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {dynamic, 6, 4}});
  const ValueId extents = b.add(ShapeOf{}, {x});
  const ValueId rows = b.add(Gather{}, {extents, b.ints({1})});
  EXPECT_TRUE(near(b.data(rows), ints({6})));
  const ValueId target = b.add(Concat{}, {b.add(Gather{}, {extents, b.ints({0})}), rows, b.ints({2, 2})});
  EXPECT_EQ(b.shape(b.add(Reshape{}, {x, target})), (Shape{dynamic, 6, 2, 2}));
}

TEST(GraphBuilder, KeepsTheFirstErrorWithItsNode) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 8, 8, 4}});
  b.label_nodes("stem");
  const ValueId y = b.add(Conv{}, {x, b.constant({2, 1, 1, 3}, std::vector<float>(6))});
  b.label_nodes("later");
  b.output("y", b.add(Flatten{99}, {y}));
  EXPECT_TRUE(fails_with(b.build(), {"Conv node 'stem'", "4 channels", "expect 3"}));
}

TEST(GraphBuilder, RefusesAStrideOfZero) {
  const Tensor x = floats({1, 1, 1, 1}, {1});
  EXPECT_TRUE(fails_with(run_layer(Conv{.window = {.strides = {0, 0}}}, {x, x}), {"strides", "[0, 0]"}));
}

TEST(Verify, FindsCyclesAndUnknownEnumValues) {
  const Graph chain = make_graph({floats({1}, {1})}, [](GraphBuilder& b, const std::vector<ValueId>& in) {
    return std::vector{b.add(Unary::relu(), {b.add(Unary::relu(), {in[0]})})};
  });
  Graph ring = chain;
  ring.nodes[0].inputs = ring.nodes[1].outputs;
  EXPECT_TRUE(fails_with(detail::verify(ring), {"cycle"}));
  Graph strange = chain;
  std::memset(&strange.nodes[0].op.get_if<Unary>()->op, 200, 1);
  EXPECT_TRUE(fails_with(detail::verify(strange), {"op", "200"}));
}

TEST(Verify, RefusesAScaleThatIsNoNumber) {
  GraphBuilder builder;
  builder.output("y", builder.input("x", {DType::Int8, {1}, {std::numeric_limits<float>::quiet_NaN()}}));
  EXPECT_TRUE(fails_with(builder.build(), {"input 'x'", "scale"}));
}

TEST(Op, PrintsTheFieldsThatAreSet) {
  EXPECT_EQ(to_string(Op(Conv{.window = {.strides = {2, 2}}, .groups = 8})), "Conv(strides=[2, 2], groups=8)");
}

}  // namespace inlay::test::builder
