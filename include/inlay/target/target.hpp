// Target: all that packing and planning know of a feature level. It is plain data, so any host plans for any target.
#pragma once

#include <cstddef>
#include <optional>

#include "inlay/target/caches.hpp"
#include "inlay/target/features.hpp"
#include "inlay/target/tiles.hpp"

namespace inlay::detail {

/// What the choice between a layer's paths is estimated from. The defaults were measured on a Zen 3.
struct Costs {
  /// In float multiply-adds: a weight's trip from memory, which is mostly hidden; a product of the direct method beside
  /// one of Winograd's; and the transforms of one channel of a tile.
  float weight_fetch = 17;
  float direct_product = 0.9F;
  float winograd2_transform = 90;
  float winograd4_transform = 260;
  /// With fewer channels, a tap is too short to repay loading its pointers.
  std::size_t few_channels = 48;

  /// In multiply-adds of words.
  double byte_product = 0.72;
  double paired_product = 0.72;
  /// Summing a row's pairs, for each row and each of its steps.
  double paired_row = 100;
  double paired_row_step = 1.5;
  /// Starting one sum from a term of its row.
  double row_term = 8;
  double integer_weight_fetch = 8;
  double integer_input_transform = 120;
  double integer_output_transform = 300;
  /// For a DotTile that saturates: one correction, and each sum's share of transposing for them.
  double correction = 3;
  double correction_transpose = 8;
  /// With one row a correction is scalar, and waits for the one before it in its column.
  double lone_correction = 64;
  std::size_t few_integer_channels = 64;
  /// With fewer elements in a kernel row, copying each window into one row pays.
  std::size_t short_kernel_row = 24;
};

struct Target {
  const char* name;
  /// The backend that has this level.
  const char* backend;
  Features needs = 0;
  /// On a processor without these it runs, but is slower than the level before it, and so must be asked for by name.
  Features suits = 0;
  GemmTile floats;
  DotTile words;
  std::optional<DotTile> bytes{};
  std::optional<DotTile> paired_words{};
  /// Whether it multiplies weights of 4 bits by bytes. Otherwise they are widened to floats.
  bool has_nibble_dot = false;
  /// Its float16 arithmetic, which a processor that runs the level has only with `half_needs`.
  std::optional<GemmTile> halves{};
  Features half_needs = 0;
  /// Whether there is memory to spare for Winograd's weights, which are four to eight times the size.
  bool has_winograd = true;
  /// Without them, no scratch and no copy is spent on arranging data for vectors.
  bool has_vectors = true;
  /// Of the shortest float vector that it uses, for the sides of a matrix that its longest do not fit.
  std::size_t narrowest_lanes = 4;
  CacheSizes caches{.l1_bytes = 32 << 10, .l2_bytes = 512 << 10};
  Costs costs{};

  [[nodiscard]] constexpr DotTile dot_tile(DotKind kind) const {
    return kind == DotKind::Words ? words : (kind == DotKind::Bytes ? bytes : paired_words).value_or(words);
  }

  /// What the layers that run in float16 are planned for.
  [[nodiscard]] constexpr Target in_half() const {
    Target target = *this;
    target.floats = halves.value_or(floats);
    return target;
  }

  /// How much of a cache each kind of block may fill. The rest is for the tensors that stream past it.
  [[nodiscard]] constexpr std::size_t gemm_block_bytes() const { return caches.l2_bytes / 16 * 5; }
  [[nodiscard]] constexpr std::size_t winograd_block_bytes() const { return caches.l2_bytes / 16 * 6; }
  [[nodiscard]] constexpr std::size_t integer_block_bytes() const { return caches.l2_bytes / 16 * 7; }
  [[nodiscard]] constexpr std::size_t integer_winograd_block_bytes() const { return caches.l2_bytes / 2; }
  [[nodiscard]] constexpr std::size_t chain_bytes() const { return caches.l2_bytes / 16 * 10; }
  [[nodiscard]] constexpr std::size_t depthwise_band_bytes() const { return caches.l1_bytes / 2; }
  [[nodiscard]] constexpr std::size_t sliding_sum_bytes() const { return caches.l1_bytes / 4; }

  /// A smaller tensor stays in cache from one layer to the next, with no chain.
  [[nodiscard]] constexpr std::size_t least_chained_bytes() const { return caches.l2_bytes / 2; }
};

/// The position of a level among those of its backend.
using LevelIndex = std::size_t;

}  // namespace inlay::detail
