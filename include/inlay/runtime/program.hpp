// Makes a Program from a graph and the caller's options.
#pragma once

#include "inlay/plan/program.hpp"
#include "inlay/runtime/options.hpp"

namespace inlay::detail {

[[gnu::cold]] inline Result<std::shared_ptr<const Program>> make_program(Graph graph, const KernelSet& kernels,
                                                                         const NetworkOptions& options) {
  INLAY_TRY(kernels.check_processor());
  std::string missing;
  list_missing_layers(graph, kernels, missing);
  if (!missing.empty()) {
    return fail(ErrorCode::NotInLayerList, "the model needs layers that are not in the layer list: {}", missing);
  }
  auto program = std::make_shared<Program>();
  program->environment = {options.allocator, options.executor, options.limits, options.merge_steps && kernels.tuned,
                          options.winograd,  kernels.tuned};
  program->graph = std::move(graph);
  INLAY_TRY(build_nodes(*program, kernels));
  return std::shared_ptr<const Program>(std::move(program));
}

}  // namespace inlay::detail
