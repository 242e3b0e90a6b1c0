// The inner loops of integer depthwise convolution, on the entries that ScalarTaps describes.
#pragma once

#include <cstring>

#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

/// A Dot's Taps, or the plain ones.
template <class Dot>
struct TapsOf {
  using Type = ScalarTaps;
};

template <class Dot>
  requires(Dot::tiles.tap_group != 0)
struct TapsOf<Dot> {
  using Type = typename Dot::Taps;
  static_assert(Type::group == Dot::tiles.tap_group);
};

/// No tile is taller.
inline constexpr std::size_t max_tap_pixels = 16;

template <class Taps>
struct IntegerDepthwise {
  using Element = typename Taps::Element;
  using Rows = std::array<const std::uint8_t*, Taps::group>;
  static constexpr std::size_t entry_size = integer_block * Taps::group;
  static_assert(Taps::pixels <= max_tap_pixels);

  /// Makes `count` entries from pixels that are `pitch` bytes apart, and are bytes or, with `words`, int16.
  [[gnu::noinline]] static void spread(const Rows& from, std::size_t pitch, std::size_t count, bool words,
                                       std::uint8_t flip, Element* entry) {
    const Rows rows = from;
    const Element* end = entry + count * entry_size;
    if (sizeof(Element) == 1 || !words) {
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

  /// Step s of pixel p reads the entry at element places[p] + offsets[s]. Takes whole tiles of pixels.
  [[gnu::noinline]] static void multiply(const Element* entries, const std::uint32_t* places, std::size_t pixels,
                                         const std::uint32_t* offsets, std::size_t steps, const Element* weights,
                                         std::int32_t* output) {
    constexpr std::size_t tile = Taps::pixels;
    for (const std::uint32_t* end = places + pixels; places < end; places += tile, output += tile * integer_block) {
      std::array<typename Taps::Sums, tile> sums;
      std::array<const Element*, tile> origins;
      INLAY_UNROLL
      for (std::size_t p = 0; p < tile; ++p) {
        sums[p] = Taps::zero();
        origins[p] = entries + places[p];
      }
      std::size_t step = 0;
      do {
        Taps::accumulate(sums, origins, offsets[step], weights + step * entry_size);
      } while (++step < steps);
      INLAY_UNROLL
      for (std::size_t p = 0; p < tile; ++p) {
        Taps::store(output + p * integer_block, sums[p]);
      }
    }
  }
};

}  // namespace inlay::detail
