// The register tiles of each instruction set. A tile computes MR rows by NR columns of a product, and takes K, the
// length of its sums, in steps of KR.
#pragma once

#include <cstddef>
#include <cstdint>

namespace inlay::detail {

/// For float32 or float16.
struct GemmTile {
  std::size_t lanes;
  std::size_t mr;
  std::size_t nr_vectors;
  std::size_t element_bytes = sizeof(float);

  [[nodiscard]] constexpr std::size_t nr() const { return nr_vectors * lanes; }

  friend constexpr bool operator==(const GemmTile&, const GemmTile&) = default;
};

inline constexpr GemmTile scalar_tile{.lanes = 1, .mr = 4, .nr_vectors = 4};
inline constexpr GemmTile sse_tile{.lanes = 4, .mr = 5, .nr_vectors = 2};
inline constexpr GemmTile avx2_tile{.lanes = 8, .mr = 6, .nr_vectors = 2};
/// Two vectors are already 32 columns, and eight rows keep a tile of one vector from waiting on its own sums.
inline constexpr GemmTile avx512_tile{.lanes = 16, .mr = 8, .nr_vectors = 2};
inline constexpr GemmTile armv7_tile{.lanes = 4, .mr = 4, .nr_vectors = 2};
/// 20 accumulators, 5 inputs and 4 weights stay within the 32 registers.
inline constexpr GemmTile aarch64_tile{.lanes = 4, .mr = 5, .nr_vectors = 4};

/// Helium has eight vector registers, and multiplies by a general one.
inline constexpr GemmTile helium_tile{.lanes = 4, .mr = 3, .nr_vectors = 2};

inline constexpr GemmTile aarch64_half_tile{.lanes = 8, .mr = 5, .nr_vectors = 4, .element_bytes = 2};
inline constexpr GemmTile helium_half_tile{.lanes = 8, .mr = 3, .nr_vectors = 2, .element_bytes = 2};

/// The most terms that are added in float16. A longer sum is cut into such runs, whose totals are added in float32.
inline constexpr std::size_t half_sum_terms = 128;

constexpr GemmTile sve_tile(std::size_t bits) {
  return {.lanes = bits / 32, .mr = bits == 128 ? 5U : 8U, .nr_vectors = bits == 128 ? 4U : 2U};
}

/// Integer kernels work on this many channels, or elements, at a time.
inline constexpr std::size_t integer_block = 16;

/// What a product multiplies: int16, int8, or int16 by the method of micro/gemm/paired_words.hpp.
enum class DotKind : std::uint8_t { Words, Bytes, PairedWords };

struct DotTile {
  std::size_t mr;
  /// One block, or two.
  std::size_t nr = integer_block;
  std::size_t kr;
  /// The rows that one instruction takes.
  std::size_t row_step = 1;
  /// The kernel rows that a depthwise step multiplies at once. 0 if depthwise layers must take words instead.
  std::size_t depthwise_rows = 0;
  /// Whether there are registers enough to slide a depthwise window of 3 x 3 along a line.
  bool slides = false;
  /// Inputs come as the bits of a uint8, 128 more than their int8 value.
  bool unsigned_input = false;
  /// Two neighbouring products are added in 16 bits, so packing must keep their weights small.
  bool saturates = false;
  /// Products two steps apart are added in 16 bits, which overflows only if all four factors are -128.
  bool adds_in_words = false;
  /// Whether a last panel may be half as wide. Not where one vector is a whole panel.
  bool halves = true;

  /// Depths are padded to a multiple of this.
  [[nodiscard]] constexpr std::size_t depth_step() const { return adds_in_words ? 2 * kr : kr; }

  friend constexpr bool operator==(const DotTile&, const DotTile&) = default;
};

inline constexpr DotTile scalar_word_tile{.mr = 2, .kr = 1, .depthwise_rows = 1};
inline constexpr DotTile sse_word_tile{.mr = 3, .kr = 2, .depthwise_rows = 2};
inline constexpr DotTile avx2_word_tile{.mr = 6, .kr = 2, .depthwise_rows = 2, .slides = true};
inline constexpr DotTile avx2_byte_tile{.mr = 6, .kr = 4, .unsigned_input = true, .saturates = true};
/// Two vectors of inputs and four of weights are live at once.
inline constexpr DotTile avx2_paired_tile{.mr = 4, .kr = 2};
inline constexpr DotTile avx_vnni_byte_tile{
    .mr = 6, .kr = 4, .depthwise_rows = 4, .slides = true, .unsigned_input = true};
/// Two vectors across halve the loads for each product. More rows would not fit their pointers in registers.
inline constexpr DotTile avx512_word_tile{.mr = 8, .nr = 32, .kr = 2, .depthwise_rows = 2, .slides = true};
inline constexpr DotTile avx512_vnni_byte_tile{
    .mr = 8, .nr = 32, .kr = 4, .depthwise_rows = 4, .slides = true, .unsigned_input = true};
/// ARMv7 has half the registers.
inline constexpr DotTile armv7_word_tile{.mr = 3, .kr = 1, .depthwise_rows = 1};
inline constexpr DotTile aarch64_word_tile{.mr = 5, .kr = 1, .depthwise_rows = 1};
inline constexpr DotTile aarch64_byte_tile{.mr = 5, .kr = 2, .adds_in_words = true};
inline constexpr DotTile sdot_byte_tile{.mr = 5, .kr = 4, .depthwise_rows = 4, .slides = true};
inline constexpr DotTile i8mm_byte_tile{.mr = 6, .kr = 8, .row_step = 2, .depthwise_rows = 4, .slides = true};

constexpr DotTile sve_byte_tile(std::size_t bits) {
  return {.mr = bits == 128 ? 5U : 8U, .kr = 4, .depthwise_rows = 4, .slides = true, .halves = bits < 512};
}

}  // namespace inlay::detail
