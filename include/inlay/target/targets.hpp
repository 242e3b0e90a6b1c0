// The Target of every feature level.
#pragma once

#include "inlay/target/target.hpp"

namespace inlay::detail {

/// `level`, under another name and with a dot product of bytes. Its cost is from the makers' tables of throughput.
constexpr Target with_byte_dot(Target level, const char* name, Features needs, DotTile bytes, double byte_product) {
  level.name = name;
  level.needs |= needs;
  level.bytes = bytes;
  level.has_nibble_dot = true;
  level.costs.byte_product = byte_product;
  return level;
}

constexpr Target with_halves(Target level, GemmTile halves, Features needs) {
  level.halves = halves;
  level.half_needs = needs;
  return level;
}

/// Rounds as AArch64's float16 does, slowly, so that a model's accuracy can be checked on any processor.
constexpr Target with_emulated_halves(Target level) {
  level.name = "emulated-half";
  level.suits = feature::emulation;
  return with_halves(level, aarch64_half_tile, 0);
}

inline constexpr Target portable_target{.name = "portable",
                                        .backend = "portable",
                                        .floats = scalar_tile,
                                        .words = scalar_word_tile,
                                        .has_winograd = false,
                                        .has_vectors = false,
                                        .narrowest_lanes = 1};

inline constexpr Target helium_target = [] {
  Target target = with_halves(portable_target, helium_half_tile, 0);
  target.floats = helium_tile;
  return target;
}();

inline constexpr Target sse_target{.name = "sse", .backend = "sse", .floats = sse_tile, .words = sse_word_tile};

inline constexpr Target avx2_target{.name = "avx2",
                                    .backend = "avx2",
                                    .needs = feature::avx2,
                                    .floats = avx2_tile,
                                    .words = avx2_word_tile,
                                    .bytes = avx2_byte_tile,
                                    .has_nibble_dot = true,
                                    .narrowest_lanes = 8};
/// For Zen, Zen 2, Haswell and Broadwell. There a product of bytes takes the multiplier as long as one of words.
inline constexpr Target avx2_paired_target = [] {
  Target target = avx2_target;
  target.name = "avx2-paired";
  target.suits = feature::one_multiplier;
  target.paired_words = avx2_paired_tile;
  target.costs.byte_product = 1.02;
  target.costs.integer_weight_fetch = 4;
  return target;
}();
inline constexpr Target avx_vnni_target =
    with_byte_dot(avx2_target, "avx-vnni", feature::avx_vnni, avx_vnni_byte_tile, 0.375);

inline constexpr Target avx512_target{.name = "avx512",
                                      .backend = "avx512",
                                      .needs = feature::avx2 | feature::avx512,
                                      .floats = avx512_tile,
                                      .words = avx512_word_tile,
                                      .has_nibble_dot = true,
                                      .narrowest_lanes = 8,
                                      .caches = {.l1_bytes = 32 << 10, .l2_bytes = 1024 << 10}};
inline constexpr Target avx512_vnni_target = [] {
  Target target = with_byte_dot(avx512_target, "avx512-vnni", feature::avx512_vnni, avx512_vnni_byte_tile, 0.5);
  // Costs count products of words, of which a cycle here holds 64, and 24 on AVX2. Transforms are only twice as fast.
  target.costs.integer_weight_fetch *= 64.0 / 24;
  target.costs.integer_input_transform *= 32.0 / 24;
  target.costs.integer_output_transform *= 32.0 / 24;
  return target;
}();

inline constexpr Target armv7_target{.name = "armv7",
                                     .backend = "neon",
                                     .needs = feature::armv7_neon,
                                     .floats = armv7_tile,
                                     .words = armv7_word_tile,
                                     .caches = {.l1_bytes = 32 << 10, .l2_bytes = 256 << 10}};

inline constexpr Target neon_target{
    .name = "neon", .backend = "neon", .floats = aarch64_tile, .words = aarch64_word_tile, .bytes = aarch64_byte_tile};
inline constexpr Target neon_dot_target =
    with_halves(with_byte_dot(neon_target, "neon-dot", feature::dot_product, sdot_byte_tile, 0.25), aarch64_half_tile,
                feature::half_arithmetic);
inline constexpr Target neon_i8mm_target =
    with_byte_dot(neon_dot_target, "neon-i8mm", feature::i8mm, i8mm_byte_tile, 0.125);

template <std::size_t Bits>
inline constexpr Target sve_target{.name = "sve",
                                   .backend = "sve",
                                   .needs = feature::dot_product | feature::sve(Bits),
                                   .floats = sve_tile(Bits),
                                   .words = aarch64_word_tile,
                                   .bytes = sve_byte_tile(Bits),
                                   .has_nibble_dot = true,
                                   .halves = aarch64_half_tile,
                                   .caches = {.l1_bytes = 64 << 10, .l2_bytes = 1024 << 10},
                                   .costs = {.byte_product = 32.0 / Bits}};
/// NEON's i8mm instruction takes eight steps at once, and so does as much as a dot product on 256 bits.
template <std::size_t Bits>
inline constexpr Target sve_i8mm_target = with_byte_dot(sve_target<Bits>, "sve-i8mm", feature::i8mm,
                                                        Bits <= 256 ? i8mm_byte_tile : sve_byte_tile(Bits), 0.125);

}  // namespace inlay::detail
