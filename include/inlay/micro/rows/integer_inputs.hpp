// Copies of stored bytes, in the form that a dot product multiplies.
#pragma once

#include <cstring>

#include "inlay/isa/portable/integers.hpp"
#include "inlay/isa/portable/vector_block.hpp"

namespace inlay::detail {

/// XORs each byte. The two ranges do not overlap.
template <class I>
void flip_bytes(const std::uint8_t* from, std::size_t count, std::uint8_t flip, std::uint8_t* to) {
  constexpr std::size_t size = std::max<std::size_t>(sizeof(typename I::Int), 16);
  constexpr std::size_t step = 4 * size;
  if (count < step) {
    std::transform(from, from + count, to, [=](std::uint8_t byte) { return byte ^ flip; });
    return;
  }
  // A last step that would not fit overlaps the one before it.
  const auto flip_step = [=](std::size_t first) __attribute__((always_inline)) {
    VectorBlock<std::uint8_t, size> bytes[step / size];
    INLAY_UNROLL
    for (std::size_t i = 0; i < step / size; ++i) {
      std::memcpy(&bytes[i], from + first + i * size, size);
      bytes[i] ^= flip;
    }
    INLAY_UNROLL
    for (std::size_t i = 0; i < step / size; ++i) {
      std::memcpy(to + first + i * size, &bytes[i], size);
    }
  };
  for (std::size_t first = 0; first + step < count; first += step) {
    flip_step(first);
  }
  flip_step(count - step);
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
