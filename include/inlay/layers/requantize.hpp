// How the integer layers describe their quantized inputs and output.
#pragma once

#include <cmath>

#include "inlay/core/layer.hpp"

namespace inlay {
namespace detail {

/// The types that integer layers compute on.
constexpr bool is_quantized_type(DType type) {
  return type == DType::Int8 || type == DType::UInt8 || type == DType::Int16;
}

constexpr std::int64_t lowest_stored(DType type) {
  return type == DType::Int8 ? -128 : type == DType::UInt8 ? 0 : -32768;
}
constexpr std::int64_t highest_stored(DType type) {
  return type == DType::Int8 ? 127 : type == DType::UInt8 ? 255 : 32767;
}

}  // namespace detail

/// Quantization, in the types of a layer's fields.
struct IntegerScale {
  float scale = 1;
  std::int64_t zero_point = 0;

  friend constexpr bool operator==(const IntegerScale&, const IntegerScale&) = default;
};

namespace detail {

[[gnu::cold]] inline Status check_quantization(const IntegerScale& quantization, const char* role, DType type) {
  const auto [scale, zero_point] = quantization;
  if (!is_quantized_type(type) || !(scale > 0) || !std::isfinite(scale) || zero_point < lowest_stored(type) ||
      zero_point > highest_stored(type)) {
    return malformed("{} cannot be {} with scale {} and zero point {}", role, type, scale, zero_point);
  }
  return {};
}

}  // namespace detail

struct IntegerOutput {
  DType type = DType::Int8;
  IntegerScale quantization{};
  /// A fused clamp, on the stored integers. The type's own range applies too.
  std::int64_t low = -32768;
  std::int64_t high = 32767;
  Rounding rounding = Rounding::NearestEven;

  [[gnu::cold]] void fields(Fields& field) {
    field(40, "to", type);
    field(41, "scale", quantization.scale);
    field(42, "zero_point", quantization.zero_point);
    field(43, "low", low);
    field(44, "high", high);
    field(45, "rounding", rounding);
  }

  [[nodiscard]] constexpr std::int32_t lowest() const { return within_type(low); }
  [[nodiscard]] constexpr std::int32_t highest() const { return std::max(lowest(), within_type(high)); }

 private:
  [[nodiscard]] constexpr std::int32_t within_type(std::int64_t bound) const {
    return static_cast<std::int32_t>(std::clamp(bound, detail::lowest_stored(type), detail::highest_stored(type)));
  }
};

namespace detail {

/// Checks it, and sets output 0's type.
[[gnu::cold]] inline Status infer_integer_output(const IntegerOutput& output, Inference& in) {
  in.output().type = output.type;
  return check_quantization(output.quantization, "the output", output.type);
}

}  // namespace detail
}  // namespace inlay
