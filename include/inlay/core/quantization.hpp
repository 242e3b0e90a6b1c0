// How stored integers stand for real numbers.
#pragma once

#include <cstdint>

namespace inlay {

/// real = scale * (stored - zero_point). A scale of 0 means that the tensor is not quantized.
struct Quantization {
  float scale = 0;
  std::int32_t zero_point = 0;

  constexpr explicit operator bool() const { return scale != 0; }
  friend constexpr bool operator==(const Quantization&, const Quantization&) = default;
};

/// The arithmetic that produces a quantized tensor. Formats differ, and users compare outputs bit for bit.
enum class Rounding : std::uint8_t {
  /// ONNX: scale in float32, then round ties to even.
  NearestEven,
  /// TFLite Micro and TFLite's default: a Q31 multiply, then a rounding shift. Floats round ties away from zero.
  FixedDouble,
  /// TFLite built with TFLITE_SINGLE_ROUNDING: one rounding of the 64-bit product. Floats round as above.
  FixedSingle,
};

constexpr const char* enum_names(Rounding /*tag*/) { return "NearestEven FixedDouble FixedSingle"; }

}  // namespace inlay
