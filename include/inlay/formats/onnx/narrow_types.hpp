// ONNX's element types that inlay has no tensors of: floats of 8 bits or fewer, and integers of 4 or 2. Their values
// are held exactly in float32 or in bytes.
#pragma once

#include <cmath>

#include "inlay/formats/common/bit_fields.hpp"
#include "inlay/formats/common/term_arrays.hpp"

namespace inlay::detail::onnx {

struct NarrowType {
  /// What a float type keeps its highest codes for. With NanForNegativeZero it is that code instead.
  enum class Specials : std::uint8_t { None, Nan, NanForNegativeZero, InfinityAndNan };

  std::int64_t code;
  const char* name;
  DType holder;
  int bits;
  double largest;
  int exponent_bits = 0;
  int mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::None;

  [[nodiscard]] constexpr bool is_nibble() const { return bits == 4 && holder != DType::Float32; }

  [[nodiscard]] double decode(int pattern) const {
    const int sign_bit = 1 << (bits - 1);
    if (holder != DType::Float32) {
      return holder == DType::Int8 ? sign_extended(pattern, bits) : pattern;
    }
    if (exponent_bits == bits) {
      return pattern == 255 ? NAN : std::ldexp(1.0, pattern - bias);
    }
    const int exponent = (pattern & ~sign_bit) >> mantissa_bits;
    const int mantissa = pattern & ((1 << mantissa_bits) - 1);
    double magnitude =
        std::ldexp(mantissa + (exponent > 0 ? 1 << mantissa_bits : 0), std::max(exponent, 1) - bias - mantissa_bits);
    if (magnitude > largest || (specials == Specials::NanForNegativeZero && pattern == sign_bit)) {
      magnitude = specials == Specials::InfinityAndNan && mantissa == 0 ? formula::infinity : NAN;
    }
    return (pattern & sign_bit) != 0 ? -magnitude : magnitude;
  }
};

/// Null for any other type.
inline const NarrowType* find_narrow_type(std::int64_t code) {
  using enum NarrowType::Specials;
  static constexpr auto types = std::to_array<NarrowType>({
      {17, "float8e4m3fn", DType::Float32, 8, 448, 4, 3, 7, Nan},
      {18, "float8e4m3fnuz", DType::Float32, 8, 240, 4, 3, 8, NanForNegativeZero},
      {19, "float8e5m2", DType::Float32, 8, 57344, 5, 2, 15, InfinityAndNan},
      {20, "float8e5m2fnuz", DType::Float32, 8, 57344, 5, 2, 16, NanForNegativeZero},
      {21, "uint4", DType::UInt8, 4, 15},
      {22, "int4", DType::Int8, 4, 7},
      {23, "float4e2m1", DType::Float32, 4, 6, 2, 1, 1},
      {24, "float8e8m0", DType::Float32, 8, 0x1p127, 8, 0, 127, Nan},
      {25, "uint2", DType::UInt8, 2, 3},
      {26, "int2", DType::Int8, 2, 1},
  });
  const auto* found =
      std::find_if(types.begin(), types.end(), [&](const NarrowType& type) { return type.code == code; });
  return found != types.end() ? found : nullptr;
}

}  // namespace inlay::detail::onnx
