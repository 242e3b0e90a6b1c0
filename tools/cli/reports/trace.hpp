// inlay bench --trace
#pragma once

#include <string>

#include "inlay/runtime/context.hpp"

namespace inlay::cli {

/// Runs the context, and returns each run and step as an event in Chrome's trace format.
std::string trace_runs(Context& context, std::size_t runs);

}  // namespace inlay::cli
