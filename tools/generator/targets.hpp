// The table of targets, which is compiled apart from the planner.
#pragma once

#include "inlay/codegen/target.hpp"

namespace inlay::tools {

std::span<const detail::GenerationTarget> targets();

}  // namespace inlay::tools
