// Integer depthwise convolution with a window of 3 x 3, for one block of channels. Each input column is gathered once,
// into registers, and adds to every output pixel that reads it.
#pragma once

#include <span>
#include <utility>

#include "inlay/isa/portable/integers.hpp"

namespace inlay::detail {

/// The input rows of one output line, at their first pixel.
using ThreeRows = std::array<const std::uint8_t*, 3>;

struct SlidingBand {
  std::span<const ThreeRows> lines;
  /// A block of the input's zero point.
  const std::uint8_t* padding;
  /// The bytes from one input pixel to the next.
  std::size_t pitch;
  /// These are along a line, in pixels. The stride is 1 or 2.
  std::size_t inputs;
  std::size_t outputs;
  std::size_t stride;
  std::size_t pad_begin;
  std::uint8_t flip;
};

template <class Taps>
class IntegerDepthwise3x3 {
 public:
  /// Writes a block of sums for each pixel of the band, for the block that begins at `channel`.
  static void run(const SlidingBand& band, std::size_t channel, const std::byte* weights, const std::int32_t* bias,
                  std::int32_t* sums) {
    (band.stride == 1 ? slide<1> : slide<2>)(band, channel, reinterpret_cast<const Element*>(weights), bias, sums);
  }

 private:
  using Element = typename Taps::Element;
  using Sums = typename Taps::Sums;
  using Column = typename Taps::Column;
  /// The weights of one column of the kernel, padded to four rows.
  static constexpr std::size_t column_size = 4 * integer_block;

  template <std::size_t Stride>
  [[gnu::noinline, gnu::flatten]] static void slide(const SlidingBand& original, std::size_t channel,
                                                    const Element* weights, const std::int32_t* bias,
                                                    std::int32_t* output) {
    // A local copy, since the stores might otherwise change it.
    const SlidingBand band = original;
    const auto left = Taps::hold(weights);
    const auto middle = Taps::hold(weights + column_size);
    const auto right = Taps::hold(weights + 2 * column_size);
    const std::size_t row_bytes = band.inputs * band.pitch;
    for (const ThreeRows& line : band.lines) {
      const ThreeRows rows{line[0] + channel, line[1] + channel, line[2] + channel};
      const std::int32_t* const end = output + band.outputs * integer_block;
      // It wraps around in the padding before the row.
      std::size_t offset = 0 - band.pad_begin * band.pitch;
      const auto next_inside = [&] {
        return Taps::gather(rows, std::exchange(offset, offset + band.pitch), band.flip);
      };
      const auto next = [&] {
        if (offset < row_bytes) [[likely]] {
          return next_inside();
        }
        offset += band.pitch;
        return Taps::gather(ThreeRows{band.padding, band.padding, band.padding}, 0, band.flip);
      };
      const auto begin = [&](Sums& sums, const Column& column) {
        sums = Taps::load_sums(bias);
        Taps::add_column(sums, column, left);
      };
      // A pixel's last column may be the first of a later one, which takes over its accumulators.
      const auto finish = [&](Sums& sums, const Column& column) {
        Taps::add_column(sums, column, right);
        Taps::store(std::exchange(output, output + integer_block), sums);
        begin(sums, column);
      };

      Sums oldest;
      begin(oldest, next());
      if constexpr (Stride == 2) {
        do {
          Taps::add_column(oldest, next(), middle);
          finish(oldest, next());
        } while (output != end);
      } else {
        const auto step = [&](Sums& older, Sums& newer, const Column& column) {
          Taps::add_column(newer, column, middle);
          finish(older, column);
        };
        Sums newest;
        const Column second = next();
        Taps::add_column(oldest, second, middle);
        begin(newest, second);
        // Two steps at a time need no exchange of accumulators. They take every pair of columns inside the row.
        const std::size_t inside = std::min(band.outputs, band.inputs + band.pad_begin - 2);
        for (std::size_t pairs = inside / 2; pairs > 0; --pairs) {
          step(oldest, newest, next_inside());
          step(newest, oldest, next_inside());
        }
        while (output != end) {
          step(oldest, newest, next());
          oldest = std::exchange(newest, Sums(oldest));
        }
      }
    }
  }
};

/// Whether IntegerDepthwise3x3 takes such a line: its third column must not come before the row.
constexpr bool can_slide(std::int64_t inputs, std::int64_t stride, std::int64_t pad_begin) {
  return stride <= 2 && pad_begin >= 0 && pad_begin <= 2 && inputs + pad_begin >= 2;
}

}  // namespace inlay::detail
