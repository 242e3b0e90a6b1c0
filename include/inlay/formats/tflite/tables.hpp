// The quantized functions that TFLite computes in fixed point, whose rounding a table made in float would miss.
#pragma once

#include "inlay/core/fixed_point.hpp"
#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/integer_maps.hpp"

namespace inlay::detail::tflite {

/// In 16 bits: x with 7 more fractional bits, times a ramp from 0 to 1 over [-3, 3].
inline std::int32_t hard_swish_steps(std::int32_t x, float input_scale, float output_scale) {
  using Short = FixedPoint<std::int16_t>;
  const auto times = [](std::int16_t value, const FixedFactor& factor) {
    return Short::multiply(value,
                           Short::saturate(static_cast<std::int32_t>((std::int64_t{factor.mantissa} + 32768) >> 16)));
  };
  const FixedFactor to_output = FixedFactor::of(input_scale / 128 / output_scale);
  const FixedFactor to_ramp = FixedFactor::of(input_scale / 128 / (3.0F / 32768));
  const std::int16_t fine = Short::wrap(x * 128);
  const std::int16_t ramp =
      to_ramp.shift > 0 ? Short::shift_left(times(Short::shift_left(fine, std::min(to_ramp.shift - 1, 15)), to_ramp), 1)
                        : Short::shift_right(times(fine, to_ramp), -to_ramp.shift);
  const std::int32_t product = ((ramp + 32768) >> 1) * times(fine, to_output) / 32768;
  return FixedPoint<std::int32_t>::shift_right(product, std::max(-to_output.shift, 0));
}

/// The function of x steps of the input, in steps of the output. Empty for a function that TFLite tabulates in float.
inline std::optional<std::int32_t> fixed_point_steps(const Unary& f, std::int32_t x, float input_scale,
                                                     float output_scale) {
  const auto rescaled = [&](std::int32_t steps) { return FixedFactor::of(input_scale / output_scale).times(steps); };
  const auto bound = [&](float real) { return convert_element<std::int32_t>(std::round(real / output_scale)); };
  switch (f.op) {
    case UnaryOp::Identity: return FixedFactor::of(double{input_scale} / output_scale).times(x);
    case UnaryOp::Clamp: return std::clamp(rescaled(x), bound(f.alpha), bound(f.beta));
    case UnaryOp::Abs: return rescaled(std::abs(x));
    case UnaryOp::LeakyRelu:
      return x >= 0 ? rescaled(x) : FixedFactor::of(input_scale * f.alpha / output_scale).times(x);
    case UnaryOp::HardSwish: return hard_swish_steps(x, input_scale, output_scale);
    default: return std::nullopt;
  }
}

/// Lowers a function of quantized bytes to a Lookup, if it is one of those.
inline bool yield_fixed_point_table(Operation& op, const Unary& f) {
  const Quantization from = op.declared(0).quantization();
  const Quantization to = op.declared_output().quantization();
  const DType type = op.declared(0).info.type;
  const DType entry_type = op.declared_output().info.type;
  // Beyond these factors, TFLite's own arithmetic overflows.
  const float most = f.op == UnaryOp::HardSwish ? 128 : 1 << 20;
  if (!from || !to || size_of(type) != 1 || !is_quantized_type(entry_type) || !(from.scale < 1 << 20) ||
      !(from.scale / to.scale * (1 + (f.op == UnaryOp::LeakyRelu ? std::fabs(f.alpha) : 0)) < most) ||
      !fixed_point_steps(f, 0, from.scale, to.scale)) {
    return false;
  }
  std::vector<std::int64_t> entries(256);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto x = static_cast<std::int32_t>(lowest_stored(type) + static_cast<std::int64_t>(i) - from.zero_point);
    entries[i] = std::clamp(std::int64_t{*fixed_point_steps(f, x, from.scale, to.scale)} + to.zero_point,
                            lowest_stored(entry_type), highest_stored(entry_type));
  }
  const Result<Tensor> table = Tensor::of({256}, entries);
  op.yield(op.builder.add(Lookup{{f, from, to}},
                          {op.stored(0), op.builder.constant(table ? table->converted(entry_type) : table)}));
  return true;
}

}  // namespace inlay::detail::tflite
