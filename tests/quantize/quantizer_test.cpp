// Quantized graphs against the float ones that they came from, both on CpuRef.
#include "inlay/compiled.hpp"
#include "inlay/quantize.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::quantizer {

using agreement::pick;

const Shape picture{1, 8, 8, 4};

Calibration calibration_of(const std::vector<Tensor>& samples) {
  return {samples.size(), [&samples](std::size_t index) { return CalibrationSample{"", {{"x", samples[index]}}}; }};
}

std::vector<Tensor> random_samples(Random& random, const Shape& shape = picture) {
  std::vector<Tensor> samples(8);
  std::generate(samples.begin(), samples.end(), [&] { return random_tensor(random, shape); });
  return samples;
}

Result<QuantizedModel> quantized(const Graph& graph, const std::vector<Tensor>& samples,
                                 const QuantizeOptions& options = {}) {
  return quantize_model<CpuAny>(graph, calibration_of(samples), options);
}

/// The root mean square, as a share of the float output's.
double error_of(const Graph& graph, const Graph& exact, const std::vector<Tensor>& samples) {
  double noise = 0;
  double signal = 0;
  for (const Tensor& x : samples) {
    const Tensor found = run(graph, {x}).value().outputs[0];
    const Tensor wanted = run(exact, {x}, {.optimize = false}).value().outputs[0];
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      noise += std::pow(found.real(i) - wanted.real(i), 2);
      signal += std::pow(wanted.real(i), 2);
    }
  }
  return std::sqrt(noise / signal);
}

std::ptrdiff_t count_of(const Graph& graph, std::string_view layer) {
  return std::ranges::count_if(graph.nodes, [&](const Node& node) { return node.op.traits().name == layer; });
}

ValueId convolve(GraphBuilder& b, Random& random, ValueId x, std::int64_t groups = 1) {
  const std::int64_t channels = b.info(x).shape.back();
  const Conv layer{.window = {.padding = Padding::SameUpper}, .groups = groups};
  const double spread = std::sqrt(static_cast<double>(groups) / static_cast<double>(3 * channels));
  const Tensor weights = random_tensor(random, {channels, 3, 3, channels / groups}, DType::Float32, -spread, spread);
  return b.add(layer, {x, b.constant(weights), b.constant(random_tensor(random, {channels}, DType::Float32, 0, 0.3))});
}

/// Each kind has an integer form.
ValueId random_block(GraphBuilder& b, Random& random, ValueId x) {
  switch (random_int(random, 0, 7)) {
    case 0: return b.add(Unary::relu(), {convolve(b, random, b.add(Unary::relu(), {convolve(b, random, x)}), 4)});
    case 1: return b.add(Unary::relu(), {b.add(Binary{BinaryOp::Add}, {convolve(b, random, x), x})});
    case 2: return b.add(Unary{pick(random, {UnaryOp::Silu, UnaryOp::Tanh})}, {convolve(b, random, x, 2)});
    case 3: return b.add(Binary{BinaryOp::Mul}, {x, b.add(Unary{UnaryOp::Sigmoid}, {convolve(b, random, x)})});
    case 4: return b.add(Concat{.axis = 3}, {convolve(b, random, x), x});
    case 5:
      return b.add(Pool{pick(random, {PoolOp::Max, PoolOp::Average}), {2, 2}, {.padding = Padding::SameUpper}}, {x});
    case 6: return b.add(Transpose{{0, 2, 1, 3}}, {x});
    default: return b.add(Pad{}, {x, b.ints({0, 1, 0, 0, 0, 0, 1, 0})});
  }
}

Graph random_network(Random& random) {
  GraphBuilder b;
  ValueId x = convolve(b, random, b.input("x", {DType::Float32, picture}));
  for (int i = 0; i < 3; ++i) {
    x = random_block(b, random, x);
  }
  b.output("y", b.add(Dense{}, {x, b.constant(random_tensor(random, {5, b.info(x).shape.back()}))}));
  return b.build().value();
}

TEST(Quantizer, RandomNetworksRunWhollyOnIntegersAndStayNear) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Graph graph = random_network(random);
    const std::vector<Tensor> samples = random_samples(random);
    const bool is_wide = seed % 3 == 0;
    const QuantizedModel model =
        quantized(graph, samples, {.activations = is_wide ? DType::Int16 : DType::Int8}).value();
    const double error = error_of(model.graph, graph, samples);
    EXPECT_LT(error, is_wide ? 0.02 : 0.06);
    EXPECT_NEAR(model.error, error, 0.002);
    if (!is_wide) {
      EXPECT_EQ(count_of(model.graph, "Quantize") + count_of(model.graph, "Dequantize"), 2);
      const RunSettings tuned{.backend = backends().back(), .through_file = true};
      EXPECT_TRUE(near(run(model.graph, {samples[0]}, tuned).value().outputs[0],
                       run(model.graph, {samples[0]}).value().outputs[0]));
    }
    EXPECT_EQ(count_of(model.graph, "Conv") + count_of(model.graph, "Dense"), 0);
  }
}

TEST(Quantizer, IntegerEndsLeaveNoFloat) {
  Random random(1);
  const Graph graph = random_network(random);
  const std::vector<Tensor> samples = random_samples(random);
  const Graph ends = quantized(graph, samples, {.integer_inputs = true, .integer_outputs = true}).value().graph;
  EXPECT_EQ(count_of(ends, "Quantize") + count_of(ends, "Dequantize"), 0);

  Context net = create_context("ref", ends).value();
  const auto stored = net.input<std::int8_t>("x").value();
  for (std::size_t i = 0; i < stored.size(); ++i) {
    stored[i] = quantize<std::int8_t>(samples[0].data<float>()[i], net.inputs()[0].info);
  }
  net.run().value();
  const Tensor wanted = run(graph, {samples[0]}).value().outputs[0];
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    EXPECT_NEAR(dequantize(net.output<std::int8_t>("y").value()[i], net.outputs()[0].info), wanted.real(i),
                0.08 * largest_magnitude(wanted));
  }
}

/// One channel between the two layers is a hundred times the other.
TEST(Quantizer, EqualisingSavesASmallChannel) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 8, 8, 2}});
  const ValueId uneven =
      b.add(Conv{.activation = Unary::relu()}, {x, b.constant(floats({2, 1, 1, 2}, {100, 0, 0, 1}))});
  b.output("y", b.add(Conv{.groups = 2}, {uneven, b.constant(floats({2, 1, 1, 1}, {0.01, 1}))}));
  const Graph graph = b.build().value();
  Random random(2);
  const std::vector<Tensor> samples = random_samples(random, {1, 8, 8, 2});
  EXPECT_LT(4 * error_of(quantized(graph, samples).value().graph, graph, samples),
            error_of(quantized(graph, samples, {.equalize = false}).value().graph, graph, samples));
}

/// All the small weights round to zero, and the inputs that they meet are positive.
TEST(Quantizer, CorrectingTheBiasRemovesTheMeanError) {
  std::vector<double> weights(64, 0.003);
  weights[0] = 1;
  GraphBuilder b;
  b.output("y", b.add(Dense{}, {b.input("x", {DType::Float32, {32, 64}}), b.constant(floats({1, 64}, weights))}));
  const Graph graph = b.build().value();
  Random random(3);
  const std::vector<Tensor> samples{random_tensor(random, {32, 64}, DType::Float32, 0, 1)};
  EXPECT_LT(4 * error_of(quantized(graph, samples).value().graph, graph, samples),
            error_of(quantized(graph, samples, {.correct_bias = false}).value().graph, graph, samples));
}

/// "faint" has a small signal on a large offset, which "last" takes away again.
Graph network_with_a_faint_layer(Random& random) {
  GraphBuilder b;
  const auto dense = [&](const char* name, ValueId x, double offset) {
    const Tensor identity = floats({4, 4}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
    const ValueId y = b.add(Dense{}, {x, b.constant(identity), b.constant(floats({4}, std::vector(4, offset)))});
    b.name(y, name);
    return y;
  };
  const ValueId first = convolve(b, random, b.input("x", {DType::Float32, picture}));
  b.output("y", dense("last", dense("faint", first, 40), -40));
  return b.build().value();
}

TEST(Quantizer, ABudgetWidensOnlyTheLayersThatNeedIt) {
  Random random(4);
  const Graph graph = network_with_a_faint_layer(random);
  const std::vector<Tensor> samples = random_samples(random);
  EXPECT_GT(quantized(graph, samples).value().error, 0.05);

  const QuantizedModel found = quantized(graph, samples, {.error_budget = 0.02}).value();
  EXPECT_LE(error_of(found.graph, graph, samples), 0.02);
  EXPECT_TRUE(found.float_layers.empty());
  EXPECT_EQ(found.int16_layers.size(), 1U);
  const QuantizeOptions again{.float_layers = found.float_layers, .int16_layers = found.int16_layers};
  EXPECT_EQ(quantized(graph, samples, again).value().error, found.error);

  const QuantizedModel kept = quantized(graph, samples, {.float_layers = {"faint", "last"}}).value();
  EXPECT_EQ(count_of(kept.graph, "Dense"), 2);
  EXPECT_LT(kept.error, 0.02);
}

TEST(Quantizer, ATensorThatIsAlwaysZeroStaysInFloat) {
  Random random(5);
  GraphBuilder b;
  const ValueId live = convolve(b, random, b.input("x", {DType::Float32, picture}));
  const ValueId dead = b.add(Dense{Unary::relu()}, {live, b.constant(random_tensor(random, {4, 4})),
                                                    b.constant(floats({4}, {-50, -50, -50, -50}))});
  b.output("y", b.add(Binary{BinaryOp::Add}, {live, convolve(b, random, dead)}));
  const Graph graph = b.build().value();
  const std::vector<Tensor> samples = random_samples(random);
  const QuantizedModel model = quantized(graph, samples).value();
  EXPECT_EQ(count_of(model.graph, "Dense"), 1);
  EXPECT_LT(error_of(model.graph, graph, samples), 0.02);
}

TEST(Quantizer, NamesWhatIsWrongWithItsArguments) {
  Random random(6);
  const Graph graph = random_network(random);
  const auto filled = [](double value) { return floats(picture, std::vector(picture.count(), value)); };
  const std::vector<Tensor> good = random_samples(random);
  EXPECT_TRUE(fails_with(quantized(graph, {}), {"no calibration sample"}));
  EXPECT_TRUE(fails_with(quantized(graph, {good[0], filled(NAN)}), {"sample 1", "NaN", "'x'"}));
  EXPECT_TRUE(fails_with(quantized(graph, {filled(2)}), {"'x'", "throughout"}));
  EXPECT_TRUE(fails_with(quantized(graph, {random_tensor(random, {1, 8, 8, 3})}), {"sample 0", "[1, 8, 8, 3]"}));
  EXPECT_TRUE(fails_with(quantized(graph, good, {.activations = DType::UInt8}), {"uint8"}));
  EXPECT_TRUE(fails_with(quantized(graph, good, {.float_layers = {"none"}}), {"no layer named 'none'"}));
  EXPECT_TRUE(fails_with(quantized(quantized(graph, good).value().graph, good), {"no float convolution"}));
}

}  // namespace inlay::test::quantizer
