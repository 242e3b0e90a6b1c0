// The CortexM backend's kernels keep a plan of 32-bit numbers in their table, which is the same for every processor.
#pragma once

#include "inlay/kernels/common/geometry.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/micro/gemm/column_plan.hpp"
#include "inlay/micro/rows/requantize.hpp"

namespace inlay::detail {

inline constexpr std::int32_t max_column_extent = 1 << 28;

[[gnu::cold]] inline bool fits_32_bits(const Geometry& g) {
  const auto fits = [](const WindowAxis& a) {
    return a.output * a.stride + a.pad_begin + a.span() + a.dilation <= max_column_extent;
  };
  return fits(g.height) && fits(g.width) &&
         g.height.input * g.width.input * static_cast<std::int64_t>(g.channels) <= max_column_extent;
}

[[gnu::cold]] inline ColumnAxis narrowed(const WindowAxis& a) {
  const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
  return {narrow(a.input),
          narrow(a.output),
          narrow(a.kernel),
          narrow(a.stride),
          narrow(a.dilation),
          narrow(a.pad_begin),
          static_cast<std::uint32_t>(std::max<std::int64_t>(a.input - a.span() + 1, 0)),
          narrow(a.output * a.stride - a.pad_begin)};
}

/// A table of one Plan, with zeros between its members too, so that generated headers repeat exactly.
template <class Plan>
Result<Plan*> allocate_plan(Setup& setup) {
  INLAY_TRY_ASSIGN(Plan * plan, setup.allocate_table<Plan>(1));
  std::memset(plan, 0, sizeof(Plan));
  return plan;
}

/// Member by member, which keeps those zeros.
[[gnu::cold]] inline void set_narrowing(const IntegerOutput& output, Narrowing& planned) {
  const auto [zero_point, low, high, flip] = narrowing_of(output);
  planned.zero_point = zero_point;
  planned.low = low;
  planned.high = high;
  planned.flip = flip;
}

}  // namespace inlay::detail
