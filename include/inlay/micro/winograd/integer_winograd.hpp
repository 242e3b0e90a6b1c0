// Winograd's F(4x4, 3x3) on integers, with no error. The weights' transform is scaled to whole numbers, and both
// transformed operands fit int16. The output's transform then gives 576 = 64 * 9 times the true sum, modulo 2^32. Nine
// has an inverse there, so any sum that fits the other 26 bits is recovered.
#pragma once

#include <cstring>
#include <span>

#include "inlay/isa/portable/integers.hpp"
#include "inlay/isa/portable/vector_block.hpp"

namespace inlay::detail {

/// A tile's side in the output, and in the input.
inline constexpr std::size_t integer_tile = 4;
inline constexpr std::size_t integer_patch = 6;
inline constexpr std::size_t integer_points = integer_patch * integer_patch;

/// The largest magnitudes that are exact. The transform multiplies weights by up to 144.
inline constexpr std::int32_t max_winograd_weight = 32767 / 144;
inline constexpr std::int64_t max_winograd_sum = (1 << 25) - 1;

/// 24 times the usual transform, but 6 times in the last place.
constexpr std::array<std::int32_t, integer_patch> transform_three_weights(std::int32_t a, std::int32_t b,
                                                                          std::int32_t c) {
  return {6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
}

/// The pixels that one tile reads, row by row.
using IntegerPatch = std::array<const std::int16_t*, integer_points>;

template <class I>
struct IntegerWinograd {
  static constexpr std::size_t vector_bytes = sizeof(typename I::Int);

  /// Point i of channel c goes to to[i * channels + c]. `channels` is a multiple of the word tile's NR.
  [[gnu::noinline]] static void transform_input(const IntegerPatch& patch, std::size_t channels, std::int16_t* to) {
    using Words = VectorBlock<std::int16_t, vector_bytes / 2>;
    const auto six = [](auto load, auto store) __attribute__((always_inline)) {
      Words d[integer_patch];
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_patch; ++i) {
        std::memcpy(&d[i], load(i), vector_bytes);
      }
      const Words even = d[4] - d[2];
      const Words odd = d[3] - d[1];
      const Words far_even = d[4] - d[2] * 4;
      const Words far_odd = d[3] - d[1] * 4;
      const Words points[]{(d[0] - d[2]) * 4 + even, far_even + far_odd, far_even - far_odd,
                           even + odd * 2,           even - odd * 2,     d[5] - d[3] - odd * 4};
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_patch; ++i) {
        std::memcpy(store(i), &points[i], vector_bytes);
      }
    };
    for (std::size_t c = 0; c < channels; c += vector_bytes / 2) {
      Words half[integer_patch][integer_patch];
      for (std::size_t x = 0; x < integer_patch; ++x) {
        six([&](std::size_t y) { return patch[y * integer_patch + x] + c; },
            [&](std::size_t y) { return &half[y][x]; });
      }
      for (std::size_t y = 0; y < integer_patch; ++y) {
        six([&](std::size_t x) { return &half[y][x]; },
            [&](std::size_t x) { return to + (y * integer_patch + x) * channels + c; });
      }
    }
  }

  /// For whole blocks of channels. Points are `point_pitch` elements apart, and the tile's lines `line_pitch`.
  [[gnu::noinline]] static void transform_output(const std::int32_t* points, std::size_t point_pitch,
                                                 std::span<const std::int32_t> bias, std::int32_t* to,
                                                 std::size_t line_pitch) {
    using Wrapping = VectorBlock<std::uint32_t, vector_bytes / 4>;
    using Signed = VectorBlock<std::int32_t, vector_bytes / 4>;
    const auto four = [](auto load, Wrapping* sums) __attribute__((always_inline)) {
      Wrapping m[integer_patch];
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_patch; ++i) {
        std::memcpy(&m[i], load(i), vector_bytes);
      }
      const Wrapping far_sum = m[3] + m[4];
      const Wrapping far_difference = (m[3] - m[4]) * 2;
      sums[0] = m[0] + (m[1] + m[2]) + far_sum;
      sums[1] = (m[1] - m[2]) + far_difference;
      sums[2] = (m[1] + m[2]) + far_sum * 4;
      sums[3] = (m[1] - m[2]) + (far_difference + m[5]) * 4;
    };
    constexpr std::uint32_t inverse_of_nine = 0x38e38e39;
    for (std::size_t c = 0; c < bias.size(); c += vector_bytes / 4) {
      Wrapping start;
      std::memcpy(&start, &bias[c], vector_bytes);
      Wrapping half[integer_patch][integer_tile];
      for (std::size_t x = 0; x < integer_patch; ++x) {
        four([&](std::size_t y) { return points + (y * integer_patch + x) * point_pitch + c; }, half[x]);
      }
      for (std::size_t y = 0; y < integer_tile; ++y) {
        Wrapping line[integer_tile];
        four([&](std::size_t x) { return &half[x][y]; }, line);
        INLAY_UNROLL
        for (std::size_t x = 0; x < integer_tile; ++x) {
          const Signed products = __builtin_convertvector(line[x] * inverse_of_nine, Signed) >> 6;
          const Wrapping sums = start + __builtin_convertvector(products, Wrapping);
          std::memcpy(to + y * line_pitch + x * bias.size() + c, &sums, vector_bytes);
        }
      }
    }
  }
};

}  // namespace inlay::detail
