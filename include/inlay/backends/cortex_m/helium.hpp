// The backend of a model that is generated for the Cortex-M55: CortexM, with floats in Helium's vectors.
#pragma once

#include "inlay/backends/cortex_m.hpp"
#include "inlay/isa/cortex_m/helium_floats.hpp"
#include "inlay/isa/cortex_m/helium_halves.hpp"

namespace inlay::detail {

struct HeliumIsa : CortexMIsa {
  static constexpr const Target& target = helium_target;
  using Vectors = HeliumVectors;
  using Halves = HeliumHalves;
};

struct Helium : CortexM {
  using Vectors = HeliumVectors;
  using Levels = LevelList<HeliumIsa>;
};

}  // namespace inlay::detail
