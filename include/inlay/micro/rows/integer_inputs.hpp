// Copies of stored bytes, in the form that a dot product multiplies.
#pragma once

#include <cstring>

#include "inlay/isa/portable/integers.hpp"
#include "inlay/isa/portable/vector_block.hpp"

namespace inlay::detail {

/// XORs each byte. `I` only gives each level's code a name of its own.
template <class I>
void flip_bytes(const std::uint8_t* from, std::size_t count, std::uint8_t flip, std::uint8_t* to) {
  VectorBlock<std::uint8_t, 16> bytes;
  std::size_t i = 0;
  for (; i + 2 * sizeof bytes <= count; i += 2 * sizeof bytes) {
    INLAY_UNROLL
    for (std::size_t half = 0; half < 2; ++half) {
      std::memcpy(&bytes, from + i + half * sizeof bytes, sizeof bytes);
      bytes ^= flip;
      std::memcpy(to + i + half * sizeof bytes, &bytes, sizeof bytes);
    }
  }
  for (; i < count; ++i) {
    to[i] = from[i] ^ flip;
  }
}

/// To int16, less the zero point.
template <class I>
void widen_bytes(const std::uint8_t* from, std::size_t count, std::uint8_t flip, std::int16_t zero_point,
                 std::int16_t* to) {
  std::size_t i = 0;
  for (; i + integer_block <= count; i += integer_block) {
    I::widen(from + i, flip, zero_point, to + i);
  }
  for (; i < count; ++i) {
    to[i] = static_cast<std::int16_t>(static_cast<std::int8_t>(from[i] ^ flip) - zero_point);
  }
}

}  // namespace inlay::detail
