// Copying, gathering and repeating items: runs of bytes of any size, so that data movement needs no element types.
#pragma once

#include <cstddef>
#include <cstring>

#include "inlay/kernels/common/walk.hpp"

namespace inlay::detail {

/// Calls `loop` with a function that copies one item. Short items become a move or two instead of a call to memcpy.
template <class Loop>
INLAY_FORCE_INLINE void with_item_copier(std::size_t bytes, const Loop& loop) {
  const auto exactly = []<std::size_t Bytes>(std::integral_constant<std::size_t, Bytes>) {
    return [](std::byte* to, const std::byte* from) { std::memcpy(to, from, Bytes); };
  };
  // The two halves may overlap.
  const auto in_halves = [bytes]<std::size_t Half>(std::integral_constant<std::size_t, Half>) {
    return [rest = bytes - Half](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, Half);
      std::memcpy(to + rest, from + rest, Half);
    };
  };
  if (bytes == 4) {
    loop(exactly(std::integral_constant<std::size_t, 4>{}));
  } else if (bytes == 1) {
    loop(exactly(std::integral_constant<std::size_t, 1>{}));
  } else if (bytes > 64) {
    loop([bytes](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
  } else if (bytes > 32) {
    loop(in_halves(std::integral_constant<std::size_t, 32>{}));
  } else if (bytes > 16) {
    loop(in_halves(std::integral_constant<std::size_t, 16>{}));
  } else if (bytes > 8) {
    loop(in_halves(std::integral_constant<std::size_t, 8>{}));
  } else if (bytes > 4) {
    loop(in_halves(std::integral_constant<std::size_t, 4>{}));
  } else if (bytes > 1) {
    loop(in_halves(std::integral_constant<std::size_t, 2>{}));
  }
}

/// The steps of both axes are in bytes: first in `from`, then in `to`.
[[gnu::noinline]] inline void copy_items(std::byte* to, const std::byte* from, std::size_t bytes, WalkAxis columns,
                                         WalkAxis rows = {}) {
  with_item_copier(bytes, [&](auto copy) {
    for (std::ptrdiff_t row = 0; row < static_cast<std::ptrdiff_t>(rows.extent); ++row) {
      std::ptrdiff_t source = row * rows.steps[0];
      std::ptrdiff_t target = row * rows.steps[1];
      for (std::size_t left = columns.extent; left > 0; --left) {
        copy(to + target, from + source);
        source += columns.steps[0];
        target += columns.steps[1];
      }
    }
  });
}

/// Item i of `to` is item picks[i] of `from`.
template <class Index>
[[gnu::noinline]] void gather_items(std::byte* to, const std::byte* from, std::size_t bytes, const Index* picks,
                                    std::size_t count) {
  with_item_copier(bytes, [&](auto copy) {
    for (std::size_t i = 0; i < count; ++i) {
      copy(to + i * bytes, from + picks[i] * bytes);
    }
  });
}

/// Writes `count` copies of one item.
[[gnu::noinline]] inline void repeat_item(std::byte* to, const std::byte* item, std::size_t bytes, std::size_t count) {
  const std::size_t total = count * bytes;
  if (total == 0) {
    return;
  }
  if (bytes <= 8 && std::equal(item + 1, item + bytes, item)) {
    std::memset(to, static_cast<int>(item[0]), total);
    return;
  }
  const std::size_t seeds = std::min(count, divide_up<std::size_t>(64, bytes));
  copy_items(to, item, bytes, {seeds, {0, static_cast<std::ptrdiff_t>(bytes)}});
  // What is written doubles, until a block is long enough for memcpy's full speed.
  std::size_t block = seeds * bytes;
  for (std::size_t done = block; done < total;) {
    std::memcpy(to + done, to, std::min(block, total - done));
    done += block;
    block = block < 4096 ? done : block;
  }
}

}  // namespace inlay::detail
