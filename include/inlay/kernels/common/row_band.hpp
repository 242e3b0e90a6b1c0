// What lets the plan run a kernel on a few rows of one image at a time.
#pragma once

#include "inlay/layers/window.hpp"

namespace inlay::detail {

/// A kernel's offer: how its output rows depend on its input rows.
struct RowWindow {
  std::size_t images = 0;
  WindowAxis height{};
  /// Of one output row.
  std::size_t pixels = 0;
};

/// The plan's request. Input 3 and the output begin at the band.
struct RowBand {
  /// The input row under the first tap of the first output row. It is negative in the padding.
  std::int64_t top;
  std::int64_t rows;
  /// If not 0, input 0 holds only this many rows at a time, each in the place of its number modulo this.
  std::size_t ring_rows;
};

}  // namespace inlay::detail
