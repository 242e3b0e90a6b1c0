// Reads the Dequantize before a float layer and the Quantize after it, for the rules that make integer layers.
#pragma once

#include "inlay/layers/requantize.hpp"
#include "inlay/passes/fold.hpp"

namespace inlay::detail {

/// The one constant scale and zero point of a Quantize or Dequantize node whose integers are of `type`.
[[gnu::cold]] inline std::optional<IntegerScale> per_tensor_scale(const Rewriter& r, const Node& node, DType type) {
  const std::optional<double> scale = r.scalar(node.inputs[1]);
  const std::optional<double> zero_point = node.input(2) == no_value ? 0 : r.scalar(node.inputs[2]);
  if (!scale || !zero_point || r.type(node.inputs[1]) != DType::Float32) {
    return std::nullopt;
  }
  const IntegerScale result{static_cast<float>(*scale), convert_element<std::int64_t>(*zero_point)};
  return check_quantization(result, "", type) ? std::optional(result) : std::nullopt;
}

struct StoredInput {
  ValueId value;
  DType type;
  IntegerScale quantization;
};

/// The integers that a per-tensor Dequantize turned into this value.
[[gnu::cold]] inline std::optional<StoredInput> stored_input(const Rewriter& r, ValueId id) {
  if (r.made_by<Dequantize>(id) == nullptr) {
    return std::nullopt;
  }
  const ValueId stored = r.source(id);
  const std::optional<IntegerScale> scale = per_tensor_scale(r, *r.producer(id), r.type(stored));
  return scale ? std::optional(StoredInput{stored, r.type(stored), *scale}) : std::nullopt;
}

/// What a per-tensor Quantize node makes of a layer's result. The activation must be a clamp, or none.
[[gnu::cold]] inline std::optional<IntegerOutput> stored_output(const Rewriter& r, const Node& node,
                                                                const Unary& activation = {}) {
  const auto* quantize = node.op.get_if<Quantize>();
  const std::optional<IntegerScale> scale =
      quantize != nullptr ? per_tensor_scale(r, node, quantize->to) : std::nullopt;
  if (!scale || (activation.op != UnaryOp::Identity && activation.op != UnaryOp::Clamp)) {
    return std::nullopt;
  }
  IntegerOutput output{.type = quantize->to, .quantization = *scale, .rounding = quantize->rounding};
  if (activation.op == UnaryOp::Clamp) {
    const auto stored = [&](float bound) {
      const float steps = std::clamp(bound / scale->scale, -65536.0F, 65536.0F);
      return scale->zero_point + convert_element<std::int64_t>(output.rounding == Rounding::NearestEven
                                                                   ? std::nearbyint(steps)
                                                                   : std::round(steps));
    };
    output.high = std::min(output.high, stored(activation.beta));
    output.low = std::min(output.high, std::max(output.low, stored(activation.alpha)));
  }
  return output;
}

}  // namespace inlay::detail
