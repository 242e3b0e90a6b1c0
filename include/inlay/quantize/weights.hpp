// Rounds a layer's weights to int8, with a scale for each output channel, and fits its bias to them.
#pragma once

#include "inlay/quantize/statistics.hpp"

namespace inlay::detail {

struct RoundedWeights {
  Tensor integers;
  Tensor scales;
  /// In float32, but a whole number of the sums' units.
  Tensor bias;
};

/// `input` is that of the layer's input, if the bias is to be corrected.
[[gnu::cold]] inline Result<RoundedWeights> round_weights(const Graph& graph, const Node& node, float input_scale,
                                                          const TensorStatistics* input) {
  const WeightShape shape = WeightShape::of(graph, node);
  const Tensor& original = graph.values[node.inputs[1]].constant;
  const Shape by_output{original.shape()[0]};
  RoundedWeights result;
  INLAY_TRY_ASSIGN(result.integers, Tensor::allocate({DType::Int8, original.shape()}));
  INLAY_TRY_ASSIGN(result.scales, Tensor::allocate({DType::Float32, by_output}));
  INLAY_TRY_ASSIGN(result.bias, Tensor::allocate({DType::Float32, by_output}));
  for (std::size_t o = 0; o < shape.outputs; ++o) {
    const std::span weights(original.data<float>() + o * shape.depth(), shape.depth());
    double bias = node.input(2) != no_value ? graph.values[node.inputs[2]].constant.real(o) : 0;
    // Beside a large bias, tiny weights get coarser steps, so that the bias fits the sums' 32 bits.
    float scale = std::max(static_cast<float>(std::abs(bias) * 0x1p-28 / input_scale), 0x1p-60F);
    for (const float weight : weights) {
      scale = std::max(scale, std::abs(weight) / 127);
    }
    for (std::size_t k = 0; k < weights.size(); ++k) {
      const float steps = std::round(weights[k] / scale);
      result.integers.mutable_data<std::int8_t>()[o * weights.size() + k] = convert_element<std::int8_t>(steps);
      if (input != nullptr && input->pixels != 0) {
        bias -= (steps * scale - weights[k]) * input->channels[shape.input_of(o, k)].sum /
                static_cast<double>(input->pixels);
      }
    }
    const double unit = double{scale} * input_scale;
    result.scales.mutable_data<float>()[o] = scale;
    result.bias.mutable_data<float>()[o] = static_cast<float>(std::round(bias / unit) * unit);
  }
  return result;
}

}  // namespace inlay::detail
