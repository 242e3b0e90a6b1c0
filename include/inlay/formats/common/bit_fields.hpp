// Elements of 8, 4 or 2 bits, as ONNX and TFLite pack them: of those that share a byte, the first has the lowest bits.
#pragma once

#include <cstddef>

namespace inlay::detail {

/// The bits of element `index`.
constexpr int bit_field(const std::byte* packed, std::size_t index, int bits) {
  const std::size_t first_bit = index * static_cast<std::size_t>(bits);
  return static_cast<int>(packed[first_bit / 8] >> (first_bit % 8)) & ((1 << bits) - 1);
}

/// What so many bits stand for in two's complement.
constexpr int sign_extended(int field, int bits) {
  const int sign_bit = 1 << (bits - 1);
  return (field ^ sign_bit) - sign_bit;
}

}  // namespace inlay::detail
