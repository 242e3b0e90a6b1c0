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

  [[gnu::noinline]] void run(const Operands& io) const {
    const std::size_t channels = walk.geometry.channels / size_of(merge.type);
    const std::int32_t low = ends.output.lowest();
    const std::int32_t high = ends.output.highest();
    walk.run<std::uint8_t>(
        io, [&](const std::uint8_t* const* pixels, std::size_t count, std::int64_t divisor, std::uint8_t* y) {
          if (op == PoolOp::Max) {
            merge.largest(pixels, count, channels, low, high, y);
            return;
          }
          PixelMerge::for_each_block(channels, [&](std::size_t first, std::size_t size) {
            average(pixels, count, op == PoolOp::Sum ? 1 : std::max<std::int64_t>(divisor, 1), first, size, y);
          });
        });
  }

 private:
  /// For windows of bytes so small that float division finds every tie.
  void store_short_averages(const ChannelTotals& totals, std::int32_t offset, float divisor, bool as_stored,
                            std::uint8_t* y, std::size_t size) const {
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

  [[gnu::noinline]] void average(const std::uint8_t* const* pixels, std::size_t count, std::int64_t divisor,
                                 std::size_t first, std::size_t size, std::uint8_t* y) const {
    ChannelTotals totals{};
    merge.add(pixels, count, first, size, totals);
    // TFLite averages the stored integers, so its ties round away from a stored 0.
    const bool as_stored = is_fixed_point(ends) && stored_alike(ends, merge.type) && divisor <= max_extent;
    const std::int64_t zero = ends.input.zero_point;
    if (merge.type != DType::Int16 && divisor <= 256 && count <= 256) {
      const auto offset =
          static_cast<std::int32_t>(((as_stored ? divisor : 0) - static_cast<std::int64_t>(count)) * zero);
      store_short_averages(totals, offset, static_cast<float>(divisor), as_stored, y + first, size);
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
    INLAY_TRY(walk.configure(layer.reduce, setup));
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
    if (!is_fixed_point(ends) || std::abs(sum) > max_extent >> std::max<int>(factor.shift, 0)) {
      return rescaled_quotient(ends, sum, divisor);
    }
    return fixed_times(ends.output.rounding, factor, static_cast<std::int32_t>(sum));
  }
};

/// A kernel whose parameters do its work.
template <class Work>
struct DelegatingKernel {
  using Params = Work;

  template <class L>
  [[gnu::cold]] static Status configure(const L& layer, Setup& setup, Params& work) {
    return work.configure(layer, setup);
  }
  static void run(const Params& work, const Operands& io) { work.run(io); }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerPool, Backend> : detail::DelegatingKernel<detail::IntegerPooling> {};

template <class Backend>
struct Kernel<IntegerReduce, Backend> : detail::DelegatingKernel<detail::IntegerReduction> {};

}  // namespace inlay
