// The backend of the steps that a model for the Cortex-M55 runs in float16.
#pragma once

#include "inlay/isa/cortex_m/helium_halves.hpp"
#include "inlay/isa/level_list.hpp"

namespace inlay::detail {

struct Helium {
  static constexpr const char* name = "cortex-m";
  using Levels = LevelList<HeliumIsa>;
};

}  // namespace inlay::detail
