// Shapes that are worked out from other shapes must stay the same when the passes trace them to their sources.
#include "inlay/layers/all.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::extents {

using agreement::pick;

/// A layer on tensors of three axes, as exporters build them.
ValueId random_layer(GraphBuilder& b, Random& random, ValueId x, ValueId other) {
  const auto extent = [&](ValueId of, std::int64_t axis) {
    return b.add(Gather{}, {b.add(ShapeOf{}, {of}), b.ints({axis})});
  };
  const std::int64_t axis = random_int(random, 0, 2);
  switch (random_int(random, 0, 6)) {
    case 0: return b.add(Transpose{pick<Dims>(random, {{1, 0, 2}, {2, 0, 1}})}, {x});
    case 1: return b.add(Concat{axis}, {x, b.add(Unary{UnaryOp::Neg}, {x})});
    case 2: return b.add(Binary{}, {x, other});
    case 3: return b.add(Expand{}, {x, b.add(ShapeOf{-axis - 1}, {other})});
    case 4:
      return b.add(Reshape{random() % 2 == 0},
                   {x, b.add(Concat{0}, {extent(x, axis), extent(x, (axis + 2) % 3), extent(x, (axis + 1) % 3)})});
    case 5: return b.add(Squeeze{}, {b.add(Unsqueeze{}, {x, b.ints({axis})}), b.ints({axis})});
    default: return b.add(Gather{axis}, {x, b.add(Binary{BinaryOp::Mul}, {b.add(ShapeOf{}, {other}), b.ints({0})})});
  }
}

TEST(Extents, RandomGraphsKeepTheirShapes) {
  int compared = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    Random random(seed);
    GraphBuilder b;
    std::vector<ValueId> values;
    std::vector<Tensor> inputs;
    for (const char* name : {"p", "q"}) {
      const auto extent = [&] { return pick<std::int64_t>(random, {1, 1, 1, 2, 2, 3, 0}); };
      inputs.push_back(random_tensor(random, {extent(), extent(), extent()}));
      values.push_back(b.input(name, {DType::Float32, {dynamic, dynamic, dynamic}}));
    }
    for (int i = 0; i < 4; ++i) {
      values.push_back(random_layer(b, random, values.back(), values[random() % values.size()]));
    }
    b.output("y", values.back());
    b.output("shape", b.add(ShapeOf{}, {values.back()}));
    const Result<Graph> graph = b.build();
    if (const Result<Outcome> want = graph ? run(*graph, inputs, {.optimize = false}) : graph.error()) {
      const Result<Outcome> got = run(*graph, inputs);
      ASSERT_TRUE(succeeds(got)) << seed;
      EXPECT_TRUE(near(got->outputs[0], want->outputs[0])) << seed;
      EXPECT_TRUE(near(got->outputs[1], want->outputs[1])) << seed;
      ++compared;
    }
  }
  EXPECT_GT(compared, 200);
}

}  // namespace inlay::test::extents
