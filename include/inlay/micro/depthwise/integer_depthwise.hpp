// The inner loops of integer depthwise convolution, on the entries that ScalarTaps describes.
#pragma once

#include <cstring>
#include <span>

#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

/// No tile is taller.
inline constexpr std::size_t max_tap_pixels = 16;

/// The input rows that go into one row of entries.
struct SpreadRows {
  /// The first DotTile::depthwise_rows are read.
  std::array<const std::uint8_t*, 4> rows;
  /// The bytes from one pixel to the next.
  std::size_t pitch;
  /// Whether the pixels are int16. Otherwise they are bytes, and are flipped.
  bool words;
  std::uint8_t flip;
};

/// Step s of pixel p multiplies the entry at element places[p] + offsets[s] by entry s of the weights.
struct DepthwiseSteps {
  const std::byte* entries;
  std::span<const std::uint32_t> offsets;
  const std::byte* weights;
  const std::int32_t* bias;
};

template <class Taps>
struct IntegerDepthwise {
  using Element = typename Taps::Element;
  using Rows = std::array<const std::uint8_t*, Taps::group>;
  static constexpr std::size_t entry_size = integer_block * Taps::group;
  static_assert(Taps::pixels <= max_tap_pixels);

  /// Makes `count` entries.
  [[gnu::noinline]] static void spread(const SpreadRows& from, std::size_t count, std::byte* entries) {
    Rows rows;
    std::copy_n(from.rows.begin(), Taps::group, rows.begin());
    const std::size_t pitch = from.pitch;
    const std::uint8_t flip = from.flip;
    auto* entry = reinterpret_cast<Element*>(entries);
    const Element* end = entry + count * entry_size;
    if (sizeof(Element) == 1 || !from.words) {
      for (std::size_t offset = 0; entry != end; entry += entry_size, offset += pitch) {
        Taps::spread(rows, offset, flip, entry);
      }
      return;
    }
    for (std::size_t offset = 0; entry != end; entry += entry_size, offset += pitch) {
      std::array<std::array<Element, integer_block>, Taps::group> pixels;
      INLAY_UNROLL
      for (std::size_t t = 0; t < Taps::group; ++t) {
        std::memcpy(&pixels[t], rows[t] + offset, sizeof pixels[t]);
      }
      for (std::size_t c = 0; c < integer_block; ++c) {
        INLAY_UNROLL
        for (std::size_t t = 0; t < Taps::group; ++t) {
          entry[c * Taps::group + t] = pixels[t][c];
        }
      }
    }
  }

  /// Takes whole tiles of pixels.
  [[gnu::noinline]] static void multiply(const DepthwiseSteps& steps, const std::uint32_t* places, std::size_t pixels,
                                         std::int32_t* output) {
    const auto* entries = reinterpret_cast<const Element*>(steps.entries);
    const auto* weights = reinterpret_cast<const Element*>(steps.weights);
    const std::span<const std::uint32_t> offsets = steps.offsets;
    constexpr std::size_t tile = Taps::pixels;
    for (const std::uint32_t* end = places + pixels; places < end; places += tile, output += tile * integer_block) {
      std::array<typename Taps::Sums, tile> sums;
      std::array<const Element*, tile> origins;
      INLAY_UNROLL
      for (std::size_t p = 0; p < tile; ++p) {
        sums[p] = Taps::load_sums(steps.bias);
        origins[p] = entries + places[p];
      }
      std::size_t step = 0;
      do {
        Taps::accumulate(sums, origins, offsets[step], weights + step * entry_size);
      } while (++step < offsets.size());
      INLAY_UNROLL
      for (std::size_t p = 0; p < tile; ++p) {
        Taps::store(output + p * integer_block, sums[p]);
      }
    }
  }
};

}  // namespace inlay::detail
