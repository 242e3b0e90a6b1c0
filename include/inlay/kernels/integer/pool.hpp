// IntegerPool and IntegerReduce.
#pragma once

#include "inlay/kernels/integer/pixel_merge.hpp"
#include "inlay/kernels/reduce/pool_window.hpp"
#include "inlay/kernels/reduce/reduce.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/micro/rows/requantize.hpp"

namespace inlay {
namespace detail {

struct IntegerPooling {
  /// Its channels count bytes.
  PoolWalk walk;
  PixelMerge merge;
  PoolOp op;
  IntegerEnds ends;

  [[gnu::cold]] Status configure(const IntegerPool& layer, Setup& setup) {
    *this = {PoolWalk::configure(layer.pool, setup), {setup.type(0)}, layer.pool.op, layer.ends};
    setup.name_kernel(merge.by_vectors(std::min(walk.geometry.channels, channel_block)) ? "vector" : "plain");
    walk.geometry.channels *= size_of(merge.type);
    return {};
  }

  template <class Micro>
  [[gnu::noinline]] void run(const Micro& micro, const Operands& io) const {
    const std::size_t channels = walk.geometry.channels / size_of(merge.type);
    const std::int32_t low = ends.output.lowest();
    const std::int32_t high = ends.output.highest();
    walk.run<std::uint8_t>(
        io, [&](const std::uint8_t* const* pixels, std::size_t count, std::int64_t divisor, std::uint8_t* y) {
          if (op == PoolOp::Max) {
            merge.largest(micro, pixels, count, channels, low, high, y);
            return;
          }
          PixelMerge::for_each_block(channels, [&](std::size_t first, std::size_t size) {
            average(micro, pixels, count, op == PoolOp::Sum ? 1 : std::max<std::int64_t>(divisor, 1), first, size, y);
          });
        });
  }

 private:
  template <class Micro>
  [[gnu::noinline]] void average(const Micro& micro, const std::uint8_t* const* pixels, std::size_t count,
                                 std::int64_t divisor, std::size_t first, std::size_t size, std::uint8_t* y) const {
    ChannelTotals totals{};
    merge.add(micro, pixels, count, first, size, totals);
    // TFLite averages the stored integers, so its ties round away from a stored 0.
    const bool as_stored = is_fixed_point(ends) && stored_alike(ends, merge.type) && divisor <= max_extent;
    const std::int64_t zero = ends.input.zero_point;
    if (merge.type != DType::Int16 && divisor <= 256 && count <= 256) {
      const auto offset =
          static_cast<std::int32_t>(((as_stored ? divisor : 0) - static_cast<std::int64_t>(count)) * zero);
      micro.store_short_averages(ends, totals, offset, static_cast<float>(divisor), as_stored, y + first, size);
      return;
    }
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

  [[gnu::cold]] Status configure(const IntegerReduce& layer, Setup& setup) {
    INLAY_TRY(walk.configure(layer.reduce, setup, DType::Float32));
    walk.width = walk.kept.rank > 0 && walk.kept.axes[walk.kept.rank - 1].steps[0] == 1 ? walk.kept.pop().extent : 1;
    merge = {walk.type};
    ends = layer.ends;
    divisor = walk.op == ReduceOp::Mean ? std::max<std::int64_t>(static_cast<std::int64_t>(walk.count), 1) : 1;
    factor = FixedFactor::of(double{ends.input.scale} / ends.output.quantization.scale);
    const int spare =
        std::min<int>({63 - std::countl_zero(static_cast<std::uint64_t>(divisor)), 32, 31 + factor.shift});
    factor = {static_cast<std::int32_t>((std::int64_t{factor.mantissa} << spare) / divisor), factor.shift - spare};
    setup.name_kernel(merge.by_vectors(std::min(walk.width, channel_block)) ? "vector" : "plain");
    return {};
  }

  template <class Micro>
  [[gnu::noinline]] void run(const Micro& micro, const Operands& io) const {
    parallel_pieces(io, walk.kept.count(), walk.count * walk.width,
                    [&](std::size_t row, std::size_t rows, std::size_t) {
                      for (Cursor at(walk.kept, row, rows); at; at.advance(), ++row) {
                        PixelMerge::for_each_block(walk.width, [&](std::size_t first, std::size_t size) {
                          ChannelTotals totals = sums(micro, io.input<std::uint8_t>(0), at[0], first, size);
                          store_totals(ends, totals, walk.count, io.output(), row * walk.width + first, size,
                                       [&](std::int64_t sum) { return scaled(sum); });
                        });
                      }
                    });
  }

 private:
  template <class Micro>
  [[nodiscard]] ChannelTotals sums(const Micro& micro, const std::uint8_t* x, std::ptrdiff_t origin, std::size_t first,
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
        merge.add(micro, pixels.data(), count, first, size, totals);
      }
    }
    return totals;
  }

  [[nodiscard]] std::int64_t scaled(std::int64_t sum) const {
    // Where TFLite's 32 bits would overflow, real arithmetic takes over.
    if (!is_fixed_point(ends) || std::abs(sum) > max_extent >> std::max<int>(factor.shift, 0)) {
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
  [[gnu::cold]] static Status configure(const L& layer, Setup& setup, Params& work) {
    return work.configure(layer, setup);
  }
  static void run(const Params& work, const Operands& io) { work.run(micro_kernels<Backend>(io), io); }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerPool, Backend> : detail::DelegatingKernel<detail::IntegerPooling, Backend> {};

template <class Backend>
struct Kernel<IntegerReduce, Backend> : detail::DelegatingKernel<detail::IntegerReduction, Backend> {};

}  // namespace inlay
