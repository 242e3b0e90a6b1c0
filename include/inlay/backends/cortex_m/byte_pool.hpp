// IntegerPool for the CortexM backend: maxima, and TFLite's averages, of bytes, in little code and with no scratch. All
// else goes to the shared kernel.
#pragma once

#include "inlay/backends/cortex_m/column_conv.hpp"
#include "inlay/kernels/integer/pool.hpp"

namespace inlay::detail {

template <class Shared>
struct BytePoolKernel {
  struct Params {
    bool by_bytes;
    typename Shared::Params shared;
  };

  [[gnu::cold]] static Status configure(const IntegerPool& layer, Setup& setup, Params& p) {
    const Pool& pool = layer.pool;
    const Geometry g = Geometry::sliding(pool.window, setup.shape(0), pool.kernel, pool.overhang);
    const bool stored_average = pool.op == PoolOp::Average && is_fixed_point(layer.ends) && !pool.count_padding;
    // Sums of that many bytes fit 32 bits.
    constexpr std::int64_t most_taps = 1 << 22;
    p.by_bytes = (pool.op == PoolOp::Max || stored_average) && stored_alike(layer.ends, setup.type(0)) &&
                 size_of(setup.type(0)) == 1 && pool.kernel.size() <= 2 && fits_32_bits(g) && g.height.dilation == 1 &&
                 g.width.dilation == 1 && g.height.kernel * g.width.kernel <= most_taps;
    if (!p.by_bytes) {
      return Shared::configure(layer, setup, p.shared);
    }
    INLAY_TRY_ASSIGN(Plan * plan, allocate_plan<Plan>(setup));
    *plan = {narrowed(g.height),
             narrowed(g.width),
             static_cast<std::uint32_t>(g.batch),
             static_cast<std::uint32_t>(g.channels),
             pool.op == PoolOp::Max ? 1U : 0U,
             setup.type(0) == DType::Int8 ? 128 : 0,
             static_cast<std::int32_t>(layer.ends.input.zero_point),
             layer.ends.output.lowest(),
             layer.ends.output.highest()};
    setup.name_kernel("bytes");
    return {};
  }

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    p.by_bytes ? run_bytes(*io.table<Plan>(), io.input<std::uint8_t>(0), io.output<std::uint8_t>())
               : Shared::run(p.shared, io);
  }

 private:
  struct Plan {
    ColumnAxis height;
    ColumnAxis width;
    std::uint32_t batch;
    std::uint32_t channels;
    std::uint32_t takes_maximum;
    /// Flipping it adds 128 to an int8, so that all bytes add and compare as unsigned ones.
    std::int32_t sign_bit;
    std::int32_t zero_point;
    std::int32_t low;
    std::int32_t high;
  };

  /// The part of a window's axis that is inside the input.
  struct Inside {
    std::size_t first;
    std::size_t count;

    static Inside of(const ColumnAxis& a, std::int32_t output) {
      const std::int32_t start = output * a.stride - a.pad;
      const auto first = std::clamp<std::int32_t>(start, 0, a.input);
      const auto end = std::clamp<std::int32_t>(start + a.kernel, first, a.input);
      return {static_cast<std::size_t>(first), static_cast<std::size_t>(end - first)};
    }
  };

  /// One channel of one window.
  static std::int32_t merge(const Plan& plan, const std::uint8_t* image, Inside rows, Inside columns) {
    const std::size_t pitch = plan.channels;
    std::int32_t sum = 0;
    std::int32_t largest = 0;
    for (std::size_t y = rows.first; y < rows.first + rows.count; ++y) {
      const std::size_t first = (y * static_cast<std::size_t>(plan.width.input) + columns.first) * pitch;
      for (std::size_t i = first; i != first + columns.count * pitch; i += pitch) {
        const std::int32_t value = image[i] ^ plan.sign_bit;
        sum += value;
        largest = std::max(largest, value);
      }
    }
    if (plan.takes_maximum != 0) {
      return largest - plan.sign_bit;
    }
    const auto count = static_cast<std::int32_t>(rows.count * columns.count);
    sum -= count * plan.sign_bit;
    return count == 0 ? plan.zero_point : (sum + (sum > 0 ? count / 2 : -(count / 2))) / count;
  }

  [[gnu::noinline]] static void run_bytes(const Plan& plan, const std::uint8_t* image, std::uint8_t* output) {
    const std::size_t image_bytes =
        static_cast<std::size_t>(plan.height.input) * static_cast<std::size_t>(plan.width.input) * plan.channels;
    for (std::size_t n = 0; n < plan.batch; ++n, image += image_bytes) {
      for (std::int32_t y = 0; y < plan.height.output; ++y) {
        for (std::int32_t x = 0; x < plan.width.output; ++x) {
          const Inside rows = Inside::of(plan.height, y);
          const Inside columns = Inside::of(plan.width, x);
          for (std::size_t c = 0; c < plan.channels; ++c) {
            *output++ =
                static_cast<std::uint8_t>(std::clamp(merge(plan, image + c, rows, columns), plan.low, plan.high));
          }
        }
      }
    }
  }
};

}  // namespace inlay::detail
