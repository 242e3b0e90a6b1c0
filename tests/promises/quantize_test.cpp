// The quantizer. Add to this file, and change nothing.
#include "inlay/quantize.hpp"

#include <gtest/gtest.h>

#include "inlay/compiled.hpp"

namespace inlay::test::promises {

TEST(Promised, Quantizer) {
  GraphBuilder b;
  const ValueId x = b.input("x", {DType::Float32, {1, 2}});
  b.output("y", b.add(Dense{}, {x, b.constant({1, 2}, std::vector{1.0F, 0.5F})}));
  const Calibration calibration{.count = 1, .read = [](std::size_t) -> Result<CalibrationSample> {
                                  return CalibrationSample{
                                      .name = "only",
                                      .inputs = {{"x", Tensor::of({1, 2}, std::vector{1.0F, 2.0F}).value()}}};
                                }};
  std::size_t reports = 0;
  const QuantizeOptions options{.activations = DType::Int8,
                                .ranges = RangeMethod::MinMax,
                                .integer_inputs = false,
                                .integer_outputs = false,
                                .equalize = true,
                                .correct_bias = true,
                                .float_layers = {},
                                .int16_layers = {},
                                .error_budget = 0,
                                .network = NetworkOptions{},
                                .progress = [&](const char*, std::size_t, std::size_t) { ++reports; }};
  const QuantizedModel model = quantize_model<CpuAny>(b.build(), calibration, options).value();
  const LayerError& layer = model.layers.at(0);
  EXPECT_FALSE(layer.name.empty());
  EXPECT_STREQ(layer.layer, "Dense");
  EXPECT_EQ(layer.type, DType::Int8);
  EXPECT_EQ(layer.error, model.error);
  EXPECT_TRUE(model.float_weight_bytes > 0 && model.weight_bytes > 0 && reports > 0);
  EXPECT_TRUE(model.float_layers.empty() && model.int16_layers.empty());
  EXPECT_TRUE(Network<CpuAny>::create(model.graph).ok());
  EXPECT_EQ(to_string(RangeMethod::LeastError), "least-error");
}

}  // namespace inlay::test::promises
