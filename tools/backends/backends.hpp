// Every backend of this build behind plain functions, so that the command line and the tests compile each one once.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/runtime/context.hpp"

namespace inlay::tools {

/// "ref" first and the fastest last.
const std::vector<std::string>& backend_names();

/// Runs the passes if options.optimize says so. An unknown backend is an error that lists the known ones.
Result<Context> create_context(std::string_view backend, Graph graph, const NetworkOptions& options = {});

Result<Graph> optimize(std::string_view backend, Graph graph, const NetworkOptions& options = {});

/// The layers of AllLayers, for reading .inlay files.
std::span<const detail::LayerType* const> layer_types();

}  // namespace inlay::tools
