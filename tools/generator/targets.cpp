// Instantiates packing and configuring for each target.
#include "inlay/codegen/targets.hpp"

#include "generator/targets.hpp"

std::span<const inlay::detail::GenerationTarget> inlay::tools::targets() { return detail::generation_targets; }
