// Joined models against their parts, run one after the other.
#include "inlay/join.hpp"

#include "passes/sketch.hpp"

namespace inlay::test::join {

using sketch::infer;
using sketch::same_bits;

Graph passing(const TensorInfo& info) {
  GraphBuilder b;
  b.output("y", b.input("x", info), info.quantization);
  return b.build().value();
}

/// The sum of all its inputs so far.
Graph running_sum(const Shape& shape) {
  GraphBuilder b;
  const ValueId total = b.state(Tensor::of(shape, std::vector<float>(shape.count(), 1)));
  b.label_nodes("add");
  const ValueId sum = b.add(Binary{}, {total, b.input("x", {DType::Float32, shape})});
  b.name(sum, "y");
  b.assign(total, sum);
  b.output("y", sum);
  return b.build().value();
}

TEST(Join, KeepsBothStatesAndPartsTheNames) {
  const Graph joined = join_models(running_sum({6}), running_sum({2, 3})).value();
  EXPECT_EQ(joined.nodes.front().name, "add");
  EXPECT_EQ(joined.nodes.back().name, "add_2");
  Context both = create_context("ref", joined).value();
  Context first = create_context("ref", running_sum({6})).value();
  Context second = create_context("ref", running_sum({2, 3})).value();
  EXPECT_EQ(both.inputs()[0].name, "x");
  EXPECT_EQ(both.outputs()[0].name, "y");
  Random random(1);
  for (int runs = 0; runs < 4; ++runs) {
    const Tensor x = random_tensor(random, {6});
    EXPECT_TRUE(same_bits(infer(both, x), infer(second, infer(first, x).reshaped({2, 3}).value())));
  }
}

TEST(Join, ConvertsBetweenTheEnds) {
  const auto expect = [](const TensorInfo& from, const std::vector<double>& x, const TensorInfo& to,
                         const std::vector<double>& y) {
    const Outcome got = run(join_models(passing(from), passing(to)).value(), {tensor_of(from.type, {4}, x)}).value();
    EXPECT_TRUE(near(got.outputs[0], tensor_of(to.type, {4}, y))) << to_string(from) << " to " << to_string(to);
  };
  const TensorInfo reals{DType::Float32, {dynamic}};
  const TensorInfo halves{DType::Int8, {4}, {0.5F, 10}};
  expect(reals, {-1, 0.25, -0.25, 99}, halves, {8, 11, 9, 127});
  expect(halves, {8, 11, 9, 127}, reals, {-1, 0.5, -0.5, 58.5});
  expect(halves, {8, 11, -128, 127}, {DType::UInt8, {4}, {1, 3}}, {2, 4, 0, 62});
  expect(halves, {8, 11, -128, 127}, {DType::Int16, {4}, {0.125F, 0}}, {-8, 4, -552, 468});
  expect({DType::Int8, {4}}, {8, 11, -128, 127}, halves, {8, 11, -128, 127});
}

TEST(Join, RefusesEndsThatDoNotFit) {
  const Graph reals = passing({DType::Float32, {4}});
  EXPECT_TRUE(fails_with(join_models(reals, passing({DType::Float32, {5}})), {"'y'", "[4]", "'x'", "[5]", "elements"}));
  EXPECT_TRUE(fails_with(join_models(reals, passing({DType::Int8, {4}})), {"float32", "int8", "scale"}));
  EXPECT_TRUE(fails_with(join_models(reals, passing({DType::Float32, {dynamic, dynamic}})), {"dynamic"}));
  Graph two = reals;
  two.outputs.push_back({"z", 1, two.outputs[0].value});
  EXPECT_TRUE(fails_with(join_models(two, reals), {"2 output(s) ('y', 'z')", "1 input(s) ('x')"}));
}

}  // namespace inlay::test::join
