// The fixed-point functions of an audio front end. Every truncation here shows in its features.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace inlay::detail {

constexpr int highest_bit(std::uint32_t x) { return 31 - std::countl_zero(x); }

/// The `Bits` bits that follow the highest one of x, which is not 0.
template <int Bits>
constexpr std::int32_t leading_fraction(std::uint32_t x) {
  return static_cast<std::int32_t>(x << std::countl_zero(x) << 1 >> (32 - Bits));
}

/// Rounds to the nearest, but never past 16 bits for an x of 32, nor past 32 bits.
inline std::uint32_t nearest_root(std::uint64_t x) {
  std::uint32_t root = 0;
  for (std::uint32_t bit = 1U << (63 - std::countl_zero(x | 1)) / 2; bit != 0; bit >>= 1) {
    const std::uint32_t larger = root | bit;
    root = std::uint64_t{larger} * larger <= x ? larger : root;
  }
  const bool rounds_up = x - std::uint64_t{root} * root > root;
  return rounds_up && root != UINT16_MAX && root != UINT32_MAX ? root + 1 : root;
}

/// `gains` has the values at 0 and 1, and then four entries for each octave: a parabola's three terms, and a gap.
inline std::int16_t gain_for_noise(std::uint32_t noise, const std::int16_t* gains) {
  if (noise <= 2) {
    return gains[noise];
  }
  const std::int16_t* terms = gains + 4 * highest_bit(noise) - 2;
  const std::int32_t along = leading_fraction<10>(noise);
  const std::int32_t slope = terms[1] * 32 + (terms[2] * along >> 5);
  return static_cast<std::int16_t>(terms[0] + ((slope * along + (1 << 14)) >> 15));
}

/// x^2 / 4 below 2, and x - 1 above, from 12 fractional bits to 6.
constexpr std::uint32_t compress_ratio(std::uint32_t x) { return x < 2 << 12 ? x * x >> 20 : (x >> 6) - 64; }

/// log2(1 + f) is f and a bulge, which a table holds for 129 values of f, with 16 fractional bits.
inline constexpr std::size_t log_table_size = 129;

[[gnu::cold]] inline void write_log_table(std::uint16_t* bulges) {
  for (std::size_t i = 0; i < log_table_size; ++i) {
    const double fraction = static_cast<double>(i) / (log_table_size - 1);
    bulges[i] = static_cast<std::uint16_t>(std::lround((std::log2(1 + fraction) - fraction) * 65536));
  }
}

/// ln(x) with 16 fractional bits, for an x above 0.
inline std::uint32_t natural_log(std::uint32_t x, const std::uint16_t* bulges) {
  constexpr std::uint64_t ln_2 = 45426;
  const std::int32_t fraction = leading_fraction<16>(x);
  const std::uint16_t* bulge = bulges + (fraction >> 9);
  // An interpolation would shift by 9. TFLite Micro shifts by 16.
  const std::int32_t between = (bulge[1] - bulge[0]) * (fraction & 511) >> 16;
  const auto log_2 = static_cast<std::uint32_t>((highest_bit(x) << 16) + fraction + bulge[0] + between);
  return static_cast<std::uint32_t>((log_2 * ln_2 + (1 << 15)) >> 16);
}

}  // namespace inlay::detail
