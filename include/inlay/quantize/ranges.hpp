// From a tensor's statistics to its scale and zero point.
#pragma once

#include "inlay/layers/requantize.hpp"
#include "inlay/quantize/statistics.hpp"

namespace inlay::detail {

/// It holds 0.
struct RealRange {
  float low;
  float high;
};

/// The squared error of the histogram's values in 256 steps over a range.
[[gnu::cold]] inline double error_in_range(const TensorStatistics& seen, RealRange range) {
  // Clipping errs in one direction, and on the values that matter most, where rounding averages out.
  constexpr double clipping_weight = 4;
  const double step = (range.high - range.low) / 255;
  const double bin_width = seen.width() / static_cast<double>(seen.histogram.size());
  double total = 0;
  for (std::size_t bin = 0; bin < seen.histogram.size(); ++bin) {
    const double x = seen.low() + (static_cast<double>(bin) + 0.5) * bin_width;
    const double clipped = std::max({range.low - x, x - range.high, 0.0});
    total += static_cast<double>(seen.histogram[bin]) * (step * step / 12 + clipping_weight * clipped * clipped);
  }
  return total;
}

/// Draws in each end in turn, for as long as that lowers the error.
[[gnu::cold]] inline RealRange least_error_range(const TensorStatistics& seen) {
  constexpr float shrink = 0.98F;
  RealRange best{seen.low(), seen.high()};
  double least = error_in_range(seen, best);
  for (bool improved = true; improved;) {
    improved = false;
    for (const RealRange narrower :
         {RealRange{best.low * shrink, best.high}, RealRange{best.low, best.high * shrink}}) {
      if (const double error = error_in_range(seen, narrower); error < least) {
        least = error;
        best = narrower;
        improved = true;
      }
    }
  }
  return best;
}

[[gnu::cold]] inline Quantization quantization_of(RealRange range, DType type) {
  if (type == DType::Int16) {
    // The kernels of int16 take no zero point. It has bits to spare, so one goes to values beyond those that were seen.
    return {2 * std::max(-range.low, range.high) / 32767, 0};
  }
  const float scale = (range.high - range.low) / 255;
  return {scale, static_cast<std::int32_t>(std::clamp(std::round(-128 - range.low / scale), -128.0F, 127.0F))};
}

}  // namespace inlay::detail
