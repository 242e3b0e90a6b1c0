// Weights that are stored as float16 or bfloat16 give the bits that the same values give as float32.
#include "inlay/compiled.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::short_weights {

using namespace agreement;

Graph layer_with(const Op& op, const Tensor& input, const Tensor& weights, const Tensor& bias) {
  return make_graph({input}, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
    return std::vector{b.add(op, {in[0], b.constant(weights), b.constant(bias)})};
  });
}

void check(Random& random, const Op& op, const Shape& input_shape, const Shape& weight_shape) {
  const Tensor input = random_tensor(random, input_shape);
  const Tensor weights =
      random_tensor(random, weight_shape, pick(random, {DType::Float16, DType::BFloat16}), -1e-3, 1e-3);
  const Tensor bias = random_tensor(random, {weight_shape[0]}, DType::Float32, -1e-3, 1e-3);
  SCOPED_TRACE(to_string(op) + " " + to_string(input.info()) + " " + to_string(weights.info()));
  const Graph narrow = layer_with(op, input, weights, bias);
  const Graph wide = layer_with(op, input, weights.converted(DType::Float32).value(), bias);
  for (const std::string& backend : backends()) {
    const RunSettings settings{.backend = backend, .optimize = false, .threads = 2};
    // CpuRef adds floats in another order, in double.
    EXPECT_TRUE(near(run(narrow, {input}, settings).value().outputs[0], run(wide, {input}, settings).value().outputs[0],
                     backend == "ref" ? 1e-8 : 0))
        << backend;
  }
}

TEST(ShortWeights, DenseAtEveryTileEdge) {
  Random random(1);
  for (int i = 0; i < 60; ++i) {
    const std::int64_t depth = around_a_tile(random);
    const std::int64_t rows = i % 2 == 0 ? 1 : around_a_tile(random) + (i % 10 == 1 ? 200 : 0);
    check(random, Dense{random_activation(random)}, {rows, depth},
          {around_a_tile(random) + random_int(random, 0, 3) * 64, depth});
  }
}

TEST(ShortWeights, EveryPathOfAConvolution) {
  Random random(2);
  for (int i = 0; i < 60; ++i) {
    const Sliding s = Sliding::draw(random);
    const std::int64_t groups = random_int(random, 1, 3);
    const auto channels = pick<std::int64_t>(random, {1, 3, 49});
    check(random, Conv{s.window, groups}, s.with_channels(groups * channels),
          s.weights(groups * around_a_tile(random), channels));
  }
  check(random, Conv{}, {1, 18, 18, 32}, {32, 3, 3, 32});
  check(random, ConvTranspose{}, {1, 3, 3, 5}, {7, 2, 2, 5});
}

TEST(ShortWeights, StayShortInFilesAndInMemory) {
  Random random(3);
  for (const DType type : {DType::Float16, DType::BFloat16}) {
    const Tensor table = random_tensor(random, {256, 64}, type);
    const Tensor weights = random_tensor(random, {64, 128}, type);
    const std::vector inputs{ints({3, 255, 0})};
    const Graph graph = make_graph(inputs, [&](GraphBuilder& b, const std::vector<ValueId>& in) {
      const ValueId product = b.add(MatMul{}, {b.add(Gather{}, {b.constant(table), in[0]}), b.constant(weights)});
      return std::vector{b.add(Cast{DType::Float32}, {product})};
    });
    const Tensor want = run(graph, inputs, {.optimize = false}).value().outputs[0];
    const std::size_t short_bytes = table.bytes().size() + weights.bytes().size();
    for (const std::string& backend : backends()) {
      SCOPED_TRACE(backend);
      const Graph saved = optimize_on(backend, graph).value();
      EXPECT_LT(create_context(backend, saved, {.optimize = false}).value().weight_bytes(), short_bytes + 1024);
      EXPECT_LT(create_context(backend, saved).value().weight_bytes(), short_bytes + 1024);
      EXPECT_TRUE(near(run(graph, inputs, {.backend = backend, .through_file = true}).value().outputs[0], want, 1e-5));
    }
  }
}

TEST(ShortWeights, OneValueThatWouldChangeKeepsThemAllInFloat32) {
  Random random(4);
  Tensor weights = random_tensor(random, {64, 64}, DType::Float16).converted(DType::Float32).value();
  weights.mutable_data<float>()[4095] = 1.0001F;
  const Graph graph =
      optimized(layer_with(Dense{}, random_tensor(random, {1, 64}), weights, random_tensor(random, {64}))).value();
  EXPECT_TRUE(near(graph.values[graph.nodes[0].inputs[1]].constant, weights));
}

TEST(BFloat16, RoundsToNearestEven) {
  EXPECT_EQ(BFloat16(1.0F).bits, 0x3f80);
  EXPECT_EQ(static_cast<float>(BFloat16(257.0F)), 256);
  EXPECT_EQ(static_cast<float>(BFloat16(259.0F)), 260);
  EXPECT_EQ(static_cast<float>(BFloat16(257.01F)), 258);
  EXPECT_TRUE(std::isinf(static_cast<float>(BFloat16(std::numeric_limits<float>::max()))));
  EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(std::bit_cast<float>(0x7f800001U)))));
}

}  // namespace inlay::test::short_weights
