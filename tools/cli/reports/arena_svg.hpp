// inlay inspect --arena
#pragma once

#include "reports/arena_plan.hpp"

namespace inlay::cli {

/// To standard output: steps across, offsets up, and a box for each block.
void print_arena_svg(const ArenaPlan& plan, const std::string& title);

}  // namespace inlay::cli
