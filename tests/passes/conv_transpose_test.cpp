// A quantized ConvTranspose in integers, against the same graph in float. Scales are powers of two, so both are exact.
#include "inlay/inlay.hpp"
#include "kernels/agreement.hpp"

namespace inlay::test::conv_transpose {

using namespace agreement;

Graph quantized(Random& random, const ConvTranspose& layer, const Shape& declared, const Shape& weights) {
  const bool per_channel = random() % 2 == 0;
  std::vector<double> scales(per_channel ? weights.count(0, 1) : 1);
  std::generate(scales.begin(), scales.end(), [&] { return pick(random, {0.25, 0.5}); });
  const Shape scale_shape = per_channel ? Shape{weights[0]} : Shape{};
  GraphBuilder b;
  const auto zero = [&](DType type, double value) { return b.constant(tensor_of(type, {}, {value})); };
  const ValueId x =
      b.add(Dequantize{}, {b.input("x", {DType::UInt8, declared}), b.scalar(0.5F), zero(DType::UInt8, 99)});
  const ValueId w = b.add(Dequantize{.axis = 0}, {b.constant(random_tensor(random, weights, DType::Int8, -100, 100)),
                                                  b.constant(tensor_of(DType::Float32, scale_shape, scales)),
                                                  per_channel ? no_value : zero(DType::Int8, -7)});
  const ValueId bias =
      b.add(Cast{DType::Float32}, {b.constant(random_tensor(random, {weights[0]}, DType::Int32, -999, 999))});
  b.output("y", b.add(Quantize{DType::UInt8}, {b.add(layer, {x, w, bias}), b.scalar(64.0F), zero(DType::UInt8, 120)}));
  return b.build().value();
}

TEST(IntegerConvTranspose, EqualsTheFloatOne) {
  Random random(1);
  for (int i = 0; i < 80; ++i) {
    const std::int64_t stride = random_int(random, 1, 3);
    const auto two = [&](std::int64_t low, std::int64_t high) {
      return Dims{random_int(random, low, high), random_int(random, low, high)};
    };
    ConvTranspose layer{.window = {.strides = {stride, stride}}};
    if (i % 4 == 0) {
      layer.window.padding = pick(random, {Padding::SameUpper, Padding::SameLower});
    } else {
      layer.window.pads_begin = two(0, 2 * stride);
      layer.window.pads_end = two(0, 2 * stride);
      layer.output_padding = two(0, stride - 1);
    }
    const Dims kernel = two(stride, 5);
    const Dims sides = two(5, 8);
    const Shape shape{1 + i % 2, sides[0], sides[1], random_int(random, 1, 9)};
    const Shape declared = i % 3 == 0 ? Shape{dynamic, dynamic, dynamic, shape[3]} : shape;
    SCOPED_TRACE(to_string(Op(layer)) + to_string(shape) + to_string(kernel));
    const Graph graph = quantized(random, layer, declared, {random_int(random, 1, 9), kernel[0], kernel[1], shape[3]});
    const Tensor x = random_tensor(random, shape, DType::UInt8, 0, 255);
    const Outcome got = run(graph, {x}, {.backend = backends().back()}).value();
    EXPECT_TRUE(got.kernels[0].starts_with("IntegerConv")) << got.kernels[0];
    EXPECT_TRUE(near(got.outputs[0], run(graph, {x}, {.optimize = false}).value().outputs[0]));
  }
}

TEST(IntegerConvTranspose, StaysInFloatForAListWithoutItsLayers) {
  Random random(2);
  const Graph graph = quantized(random, {.window = {.strides = {2, 2}}}, {1, 3, 3, 2}, {2, 2, 2, 2});
  using Layers = LayerList<Cast, ConvTranspose, Dequantize, Quantize>;
  const auto net = Network<CpuNative, Layers>::create(graph).value();
  EXPECT_STREQ(net.steps()[1].layer, "ConvTranspose");
}

}  // namespace inlay::test::conv_transpose
