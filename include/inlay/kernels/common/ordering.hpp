// Ranking elements of any type. They become unsigned keys that compare as they do, so one sort serves every type.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "inlay/core/convert.hpp"

namespace inlay::detail {

inline constexpr std::uint64_t top_key_bit = std::uint64_t{1} << 63;

/// The two zeros are equal, and NaN is above everything.
inline std::uint64_t order_key(double value) {
  if (std::isnan(value)) {
    return ~std::uint64_t{0};
  }
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return value < 0 ? ~bits : bits | top_key_bit;
}

/// Reads elements as load_elements does. With `descending`, larger elements get smaller keys.
[[gnu::noinline]] inline void load_keys(DType type, const void* data, std::ptrdiff_t first, std::ptrdiff_t step,
                                        std::size_t count, bool descending, std::uint64_t* keys) {
  const std::uint64_t flip = descending ? ~std::uint64_t{0} : 0;
  if (!is_float(type)) {
    load_elements(type, data, first, step, count, keys);
    for (std::size_t i = 0; i < count; ++i) {
      keys[i] ^= flip ^ (is_signed_integer(type) ? top_key_bit : 0);
    }
    return;
  }
  std::array<double, wide_chunk> chunk;
  for (std::size_t done = 0; done < count; done += wide_chunk) {
    const std::size_t size = std::min(wide_chunk, count - done);
    load_elements(type, data, first + static_cast<std::ptrdiff_t>(done) * step, step, size, chunk.data());
    for (std::size_t i = 0; i < size; ++i) {
      keys[done + i] = order_key(chunk[i]) ^ flip;
    }
  }
}

/// `rows` lists rows of a matrix of keys. Brings the `wanted` smallest to its front, in order; ties go by row number.
[[gnu::noinline]] inline void sort_rows(const std::uint64_t* keys, std::size_t width, std::size_t* rows,
                                        std::size_t count, std::size_t wanted) {
  std::partial_sort(rows, rows + wanted, rows + count, [=](std::size_t a, std::size_t b) {
    for (std::size_t i = 0; i < width; ++i) {
      if (keys[a * width + i] != keys[b * width + i]) {
        return keys[a * width + i] < keys[b * width + i];
      }
    }
    return a < b;
  });
}

/// sort_rows over every row.
inline void sort_all_rows(const std::uint64_t* keys, std::size_t width, std::size_t* rows, std::size_t count,
                          std::size_t wanted) {
  for (std::size_t i = 0; i < count; ++i) {
    rows[i] = i;
  }
  sort_rows(keys, width, rows, count, wanted);
}

}  // namespace inlay::detail
