// The arena of a Network.
#pragma once

#include "generator/arena_plan.hpp"
#include "inputs/model.hpp"

namespace inlay::cli {

using tools::ArenaPlan;

ArenaPlan plan_arena(Model model, const std::string& backend);

}  // namespace inlay::cli
