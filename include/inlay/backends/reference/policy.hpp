// The CpuRef policy type. Users include cpu_ref.hpp, which also has its kernels.
#pragma once

#include "inlay/isa/level_list.hpp"
#include "inlay/isa/portable/level.hpp"

namespace inlay {

struct CpuRef {
  static constexpr const char* name = "ref";
  /// Its plan shares no memory between tensors, and fuses nothing.
  static constexpr bool tuned = false;
  using Vectors = detail::ScalarVectors;
  using Levels = detail::LevelList<detail::PortableIsa>;
};

}  // namespace inlay
