// Bytes through a table of 256.
#pragma once

#include <cstring>

#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

/// y = table[x], in place or not. If the table only `adds` a constant, that is done instead.
template <class I>
void map_bytes(const std::uint8_t* table, bool adds, const std::uint8_t* x, std::uint8_t* y, std::size_t count) {
  constexpr std::size_t block = 32;
  const std::uint8_t offset = table[0];
  for (; adds && count >= block; count -= block, x += block, y += block) {
    std::array<std::uint8_t, block> bytes;
    for (std::size_t i = 0; i < block; ++i) {
      bytes[i] = static_cast<std::uint8_t>(x[i] + offset);
    }
    std::memcpy(y, bytes.data(), block);
  }
  if constexpr (requires { I::look_up(table, x, y, count); }) {
    const std::size_t done = I::look_up(table, x, y, count);
    count -= done;
    x += done;
    y += done;
  }
  for (; count >= 8; count -= 8, x += 8, y += 8) {
    INLAY_UNROLL
    for (std::size_t i = 0; i < 8; ++i) {
      y[i] = table[x[i]];
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    y[i] = table[x[i]];
  }
}

}  // namespace inlay::detail
