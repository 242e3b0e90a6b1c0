// Sums, maxima and averages of pixels of bytes, a block of channels at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "inlay/isa/portable/vector_block.hpp"
#include "inlay/layers/integer_maps.hpp"

namespace inlay::detail {

/// Loops of this fixed length are vectorised at -O2.
inline constexpr std::size_t channel_block = 16;
using ChannelTotals = std::array<std::int64_t, channel_block>;

/// `flip` is the sign bit of int8, and 0 for uint8: with it, both add and compare as unsigned.
template <class Isa>
struct BytePixels {
  static void add(const std::uint8_t* const* pixels, std::size_t count, std::size_t first, std::uint8_t flip,
                  ChannelTotals& totals) {
    // 256 bytes fit a 16-bit sum.
    for (std::size_t done = 0; done < count; done += 256) {
      const std::size_t batch = std::min<std::size_t>(count - done, 256);
      std::array<std::uint16_t, channel_block> sums{};
      for (std::size_t i = 0; i < batch; ++i) {
        const std::uint8_t* x = pixels[done + i] + first;
        for (std::size_t c = 0; c < channel_block; ++c) {
          sums[c] = static_cast<std::uint16_t>(sums[c] + (x[c] ^ flip));
        }
      }
      for (std::size_t c = 0; c < channel_block; ++c) {
        totals[c] += sums[c] - static_cast<std::int32_t>(batch) * flip;
      }
    }
  }

  /// Writes each channel's maximum, within [low, high].
  static void largest(const std::uint8_t* const* pixels, std::size_t count, std::size_t channels, std::uint8_t flip,
                      std::int32_t low, std::int32_t high, std::uint8_t* y) {
    INLAY_ASSERT(channels >= channel_block);
    constexpr std::size_t widest = std::max(sizeof(typename Isa::Integers::Int), channel_block);
    constexpr std::size_t half = std::max(widest / 2, channel_block);
    (channels >= widest ? largest_in_blocks<widest>
     : channels >= half ? largest_in_blocks<half>
                        : largest_in_blocks<channel_block>)(pixels, count, channels, flip, low, high, y);
  }

  /// For windows of bytes so small that float division finds every tie.
  static void store_short_averages(const IntegerEnds& original, const ChannelTotals& totals, std::int32_t offset,
                                   float divisor, bool as_stored, std::uint8_t* y, std::size_t size) {
    const IntegerEnds ends = original;
    constexpr std::size_t lanes = 4;
    using Ints = VectorBlock<std::int32_t, lanes>;
    using Floats = VectorBlock<float, lanes>;
    const float ratio = std::min(ends.input.scale / ends.output.quantization.scale, 0x1p20F);
    const auto zero_point = static_cast<std::int32_t>(as_stored ? 0 : ends.output.quantization.zero_point);
    const Floats low = Floats{} + static_cast<float>(ends.output.lowest() - zero_point);
    const Floats high = Floats{} + static_cast<float>(ends.output.highest() - zero_point);
    const Ints ties_away = Ints{} + (is_fixed_point(ends) ? 1 : 0);
    std::array<std::int32_t, channel_block> values;
    std::transform(totals.begin(), totals.end(), values.begin(),
                   [=](std::int64_t sum) { return static_cast<std::int32_t>(sum) + offset; });
    for (std::size_t c = 0; c < channel_block; c += lanes) {
      Ints whole;
      std::memcpy(&whole, &values[c], sizeof whole);
      Floats steps = __builtin_convertvector(whole, Floats) * ratio / divisor;
      steps = steps < low ? low : (steps > high ? high : steps);
      whole = __builtin_convertvector(steps, Ints);
      const Floats rest = steps - __builtin_convertvector(whole, Floats);
      const Ints leaves_tie = ((whole | ties_away) & 1) != 0;
      // A comparison that holds gives -1.
      whole += zero_point - ((rest > 0.5F) | ((rest == 0.5F) & leaves_tie)) +
               ((rest < -0.5F) | ((rest == -0.5F) & leaves_tie));
      std::memcpy(&values[c], &whole, sizeof whole);
    }
    std::array<std::uint8_t, channel_block> bytes;
    std::transform(values.begin(), values.end(), bytes.begin(),
                   [](std::int32_t value) { return static_cast<std::uint8_t>(value); });
    size == channel_block ? std::memcpy(y, bytes.data(), channel_block) : std::memcpy(y, bytes.data(), size);
  }

 private:
  /// A last block that would not fit overlaps the one before it.
  template <std::size_t Size>
  static void largest_in_blocks(const std::uint8_t* const* pixels, std::size_t count, std::size_t channels,
                                std::uint8_t flip, std::int32_t low, std::int32_t high, std::uint8_t* y) {
    using Bytes = VectorBlock<std::uint8_t, Size>;
    const Bytes least = Bytes{} + static_cast<std::uint8_t>(low + flip);
    const Bytes most = Bytes{} + static_cast<std::uint8_t>(high + flip);
    for (std::size_t next = 0; next < channels; next += Size) {
      const std::size_t first = std::min(next, channels - Size);
      Bytes best = least;
      for (std::size_t i = 0; i < count; ++i) {
        Bytes pixel;
        std::memcpy(&pixel, pixels[i] + first, sizeof pixel);
        pixel ^= flip;
        best = pixel > best ? pixel : best;
      }
      best = (best < most ? best : most) ^ flip;
      std::memcpy(y + first, &best, sizeof best);
    }
  }
};

}  // namespace inlay::detail
