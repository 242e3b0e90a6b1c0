// The CpuRef policy type. Users include cpu_ref.hpp, which also has its kernels.
#pragma once

#include "inlay/isa/scalar.hpp"

namespace inlay {

struct CpuRef {
  static constexpr const char* name = "ref";
  /// Portable kernels take their plain path.
  static constexpr bool tuned = false;
  using Vectors = detail::ScalarVectors;
};

}  // namespace inlay
