// IntegerPool and IntegerReduce. Both merge pixels of stored integers, a block of channels at a time.
#pragma once

#include "inlay/kernels/pool_window.hpp"
#include "inlay/kernels/reduce.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/micro/requantize.hpp"

namespace inlay {
namespace detail {

/// Loops of this fixed length are vectorised at -O2.
inline constexpr std::size_t channel_block = 16;
using ChannelTotals = std::array<std::int64_t, channel_block>;

/// The sum or the maximum of channels [first, first + size) over some pixels.
struct PixelMerge {
  DType type;
  /// Whether whole blocks of bytes take the vector loops.
  bool tuned;

  [[gnu::noinline]] void add(const std::uint8_t* const* pixels, std::size_t count, std::size_t first, std::size_t size,
                             ChannelTotals& totals) const {
    if (!by_vectors(size)) {
      merge_plainly(ReduceOp::Sum, pixels, count, first, size, totals);
      return;
    }
    const std::uint8_t flip = sign_bit();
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

  /// Writes the maxima, within [low, high], into the pixel `y`.
  void largest(const std::uint8_t* const* pixels, std::size_t count, std::size_t first, std::size_t size,
               std::int32_t low, std::int32_t high, std::uint8_t* y) const {
    if (!by_vectors(size)) {
      ChannelTotals totals;
      totals.fill(low);
      merge_plainly(ReduceOp::Max, pixels, count, first, size, totals);
      for (std::int64_t& total : totals) {
        total = std::min<std::int64_t>(total, high);
      }
      store_elements(type, y, static_cast<std::ptrdiff_t>(first), 1, size, totals.data());
      return;
    }
    const std::uint8_t flip = sign_bit();
    const auto ceiling = static_cast<std::uint8_t>(high + flip);
    std::array<std::uint8_t, channel_block> best;
    best.fill(static_cast<std::uint8_t>(low + flip));
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint8_t* x = pixels[i] + first;
      for (std::size_t c = 0; c < channel_block; ++c) {
        const auto value = static_cast<std::uint8_t>(x[c] ^ flip);
        best[c] = value > best[c] ? value : best[c];
      }
    }
    for (std::uint8_t& value : best) {
      value = static_cast<std::uint8_t>((value < ceiling ? value : ceiling) ^ flip);
    }
    std::memcpy(y + first, best.data(), channel_block);
  }

  [[nodiscard]] bool by_vectors(std::size_t size) const {
    return tuned && size == channel_block && type != DType::Int16;
  }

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
  return convert_element<std::int32_t>(ends.fixed_point() ? std::round(steps) : std::nearbyint(steps));
}

struct IntegerPooling {
  /// Its channels count bytes.
  PoolWalk walk;
  PixelMerge merge;
  PoolOp op;
  IntegerEnds ends;

  [[gnu::cold]] Status configure(const IntegerPool& layer, Setup& setup, bool tuned) {
    *this = {PoolWalk::configure(layer.pool, setup), {setup.type(0), tuned}, layer.pool.op, layer.ends};
    setup.name_kernel(merge.by_vectors(std::min(walk.geometry.channels, channel_block)) ? "vector" : "plain");
    walk.geometry.channels *= size_of(merge.type);
    return {};
  }

  [[gnu::noinline]] void run(const Operands& io) const {
    const std::size_t channels = walk.geometry.channels / size_of(merge.type);
    const std::int32_t low = ends.output.lowest();
    const std::int32_t high = ends.output.highest();
    walk.run<std::uint8_t>(
        io, [&](const std::uint8_t* const* pixels, std::size_t count, std::int64_t divisor, std::uint8_t* y) {
          PixelMerge::for_each_block(channels, [&](std::size_t first, std::size_t size) {
            if (op == PoolOp::Max) {
              merge.largest(pixels, count, first, size, low, high, y);
            } else {
              average(pixels, count, op == PoolOp::Sum ? 1 : std::max<std::int64_t>(divisor, 1), first, size, y);
            }
          });
        });
  }

 private:
  [[gnu::noinline]] void average(const std::uint8_t* const* pixels, std::size_t count, std::int64_t divisor,
                                 std::size_t first, std::size_t size, std::uint8_t* y) const {
    ChannelTotals totals{};
    merge.add(pixels, count, first, size, totals);
    // TFLite averages the stored integers, so its ties round away from a stored 0.
    const bool as_stored = ends.fixed_point() && ends.keep(merge.type) && divisor <= max_extent;
    const std::int64_t zero = ends.input.zero_point;
    store_totals(ends, totals, count, y, first, size, [&](std::int64_t sum) {
      if (!as_stored) {
        return rescaled_quotient(ends, sum, divisor);
      }
      sum += zero * divisor;
      return (sum + (sum > 0 ? divisor / 2 : -(divisor / 2))) / divisor - zero;
    });
  }
};

struct IntegerReduction {
  Reduction walk;
  PixelMerge merge;
  IntegerEnds ends;
  std::int64_t divisor;
  /// TFLite's: the ratio of the scales, over the divisor.
  FixedFactor factor;

  [[gnu::cold]] Status configure(const IntegerReduce& layer, Setup& setup, bool tuned) {
    INLAY_TRY(walk.configure(layer.reduce, setup, false));
    walk.width = walk.kept.rank > 0 && walk.kept.axes[walk.kept.rank - 1].steps[0] == 1 ? walk.kept.pop().extent : 1;
    merge = {walk.type, tuned};
    ends = layer.ends;
    divisor = walk.op == ReduceOp::Mean ? std::max<std::int64_t>(static_cast<std::int64_t>(walk.count), 1) : 1;
    factor = FixedFactor::of(double{ends.input.scale} / ends.output.quantization.scale);
    const int spare = std::min({63 - std::countl_zero(static_cast<std::uint64_t>(divisor)), 32, 31 + factor.shift});
    factor = {static_cast<std::int32_t>((std::int64_t{factor.mantissa} << spare) / divisor), factor.shift - spare};
    setup.name_kernel(merge.by_vectors(std::min(walk.width, channel_block)) ? "vector" : "plain");
    return {};
  }

  [[gnu::noinline]] void run(const Operands& io) const {
    parallel_pieces(io, walk.kept.count(), walk.count * walk.width,
                    [&](std::size_t row, std::size_t rows, std::size_t) {
                      for (Cursor at(walk.kept, row, rows); at; at.advance(), ++row) {
                        PixelMerge::for_each_block(walk.width, [&](std::size_t first, std::size_t size) {
                          ChannelTotals totals = sums(io.input<std::uint8_t>(0), at[0], first, size);
                          store_totals(ends, totals, walk.count, io.output(), row * walk.width + first, size,
                                       [&](std::int64_t sum) { return scaled(sum); });
                        });
                      }
                    });
  }

 private:
  [[nodiscard]] ChannelTotals sums(const std::uint8_t* x, std::ptrdiff_t origin, std::size_t first,
                                   std::size_t size) const {
    if (walk.width == 1) {
      return {walk.fold<std::int64_t>(ReduceOp::Sum, x, origin)};
    }
    const auto bytes = static_cast<std::ptrdiff_t>(size_of(walk.type));
    ChannelTotals totals{};
    std::array<const std::uint8_t*, 128> pixels;
    for (Cursor at(walk.runs); at; at.advance()) {
      for (std::size_t done = 0; done < walk.run.extent; done += pixels.size()) {
        const std::size_t count = std::min(pixels.size(), walk.run.extent - done);
        for (std::size_t i = 0; i < count; ++i) {
          pixels[i] = x + (origin + at[0] + static_cast<std::ptrdiff_t>(done + i) * walk.run.steps[0]) * bytes;
        }
        merge.add(pixels.data(), count, first, size, totals);
      }
    }
    return totals;
  }

  [[nodiscard]] std::int64_t scaled(std::int64_t sum) const {
    // Where TFLite's 32 bits would overflow, real arithmetic takes over.
    if (!ends.fixed_point() || std::abs(sum) > max_extent >> std::max(factor.shift, 0)) {
      return rescaled_quotient(ends, sum, divisor);
    }
    return fixed_times(ends.output.rounding, factor, static_cast<std::int32_t>(sum));
  }
};

/// A kernel whose parameters do its work.
template <class Work, class Backend>
struct DelegatingKernel {
  using Params = Work;

  template <class L>
  static Status configure(const L& layer, Setup& setup, Params& work) {
    return work.configure(layer, setup, Backend::tuned);
  }
  static void run(const Params& work, const Operands& io) { work.run(io); }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerPool, Backend> : detail::DelegatingKernel<detail::IntegerPooling, Backend> {};

template <class Backend>
struct Kernel<IntegerReduce, Backend> : detail::DelegatingKernel<detail::IntegerReduction, Backend> {};

}  // namespace inlay
