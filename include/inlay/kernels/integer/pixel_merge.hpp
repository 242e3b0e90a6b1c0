// Sums and maxima of pixels of stored integers, a block of channels at a time.
#pragma once

#include "inlay/kernels/common/combine.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/micro/rows/integer_pool.hpp"

namespace inlay::detail {

/// The sum or the maximum of channels [first, first + size) over some pixels.
struct PixelMerge {
  DType type;

  template <class Micro>
  [[gnu::noinline]] void add(const Micro& micro, const std::uint8_t* const* pixels, std::size_t count,
                             std::size_t first, std::size_t size, ChannelTotals& totals) const {
    if (!by_vectors(size)) {
      merge_plainly(ReduceOp::Sum, pixels, count, first, size, totals);
      return;
    }
    micro.add_byte_pixels(pixels, count, first, sign_bit(), totals);
  }

  /// Writes each channel's maximum, within [low, high], into the pixel `y`.
  template <class Micro>
  [[gnu::noinline]] void largest(const Micro& micro, const std::uint8_t* const* pixels, std::size_t count,
                                 std::size_t channels, std::int32_t low, std::int32_t high, std::uint8_t* y) const {
    if (by_vectors(std::min(channels, channel_block))) {
      return micro.max_byte_pixels(pixels, count, channels, sign_bit(), low, high, y);
    }
    for_each_block(channels, [&](std::size_t first, std::size_t size) {
      ChannelTotals totals;
      totals.fill(low);
      merge_plainly(ReduceOp::Max, pixels, count, first, size, totals);
      for (std::int64_t& total : totals) {
        total = std::min<std::int64_t>(total, high);
      }
      store_elements(type, y, static_cast<std::ptrdiff_t>(first), 1, size, totals.data());
    });
  }

  [[nodiscard]] bool by_vectors(std::size_t size) const { return size == channel_block && type != DType::Int16; }

  /// Calls visit(first, size) for each block. A last one that would not fit overlaps the one before it.
  template <class Visitor>
  static void for_each_block(std::size_t channels, Visitor visit) {
    const std::size_t size = std::min(channels, channel_block);
    for (std::size_t next = 0; next < channels; next += size) {
      visit(std::min(next, channels - size), size);
    }
  }

 private:
  /// Flipping it makes signed bytes add and compare as unsigned ones.
  [[nodiscard]] std::uint8_t sign_bit() const { return type == DType::Int8 ? 128 : 0; }

  [[gnu::noinline]] void merge_plainly(ReduceOp op, const std::uint8_t* const* pixels, std::size_t count,
                                       std::size_t first, std::size_t size, ChannelTotals& totals) const {
    ChannelTotals pixel;
    for (std::size_t i = 0; i < count; ++i) {
      load_elements(type, pixels[i], static_cast<std::ptrdiff_t>(first), 1, size, pixel.data());
      for (std::size_t c = 0; c < size; ++c) {
        totals[c] = combine(op, totals[c], pixel[c]);
      }
    }
  }
};

/// Stores sums of `count` stored inputs as outputs. `scaled` takes each from the input's steps to the output's.
template <class Scaled>
void store_totals(const IntegerEnds& ends, ChannelTotals& totals, std::size_t count, void* y, std::size_t first,
                  std::size_t size, Scaled scaled) {
  const std::int64_t low = ends.output.lowest();
  const std::int64_t high = ends.output.highest();
  for (std::size_t c = 0; c < size; ++c) {
    const std::int64_t steps = scaled(totals[c] - static_cast<std::int64_t>(count) * ends.input.zero_point);
    totals[c] = std::clamp(steps + ends.output.quantization.zero_point, low, high);
  }
  store_elements(ends.output.type, y, static_cast<std::ptrdiff_t>(first), 1, size, totals.data());
}

/// sum / divisor, by real arithmetic.
[[gnu::noinline]] inline std::int64_t rescaled_quotient(const IntegerEnds& ends, std::int64_t sum,
                                                        std::int64_t divisor) {
  const double steps =
      static_cast<double>(sum) * ends.input.scale / (static_cast<double>(divisor) * ends.output.quantization.scale);
  return convert_element<std::int32_t>(is_fixed_point(ends) ? std::round(steps) : std::nearbyint(steps));
}

}  // namespace inlay::detail
