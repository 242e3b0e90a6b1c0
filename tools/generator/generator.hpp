// The code generator behind plain functions, so that the command line and the tests compile it once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/arena_plan.hpp"
#include "inlay/codegen/options.hpp"
#include "inlay/graph/graph.hpp"
#include "inlay/runtime/options.hpp"

namespace inlay::tools {

std::vector<std::string> generation_target_names();

/// `target` is one of generation_target_names().
Result<detail::GeneratedHeader> generate_header(std::string_view target, Graph graph, const NetworkOptions& network,
                                                const detail::GenerateOptions& options);

/// The arena of the model that generate_header() writes.
Result<ArenaPlan> plan_target_arena(std::string_view target, Graph graph, const NetworkOptions& network);

}  // namespace inlay::tools
