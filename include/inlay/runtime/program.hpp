// Makes a Program from a graph and the caller's options.
#pragma once

#include "inlay/layers/cast.hpp"
#include "inlay/plan/build_nodes.hpp"
#include "inlay/runtime/options.hpp"

namespace inlay::detail {

[[gnu::cold]] inline Result<std::shared_ptr<Program>> make_program(Graph graph, const KernelSet& kernels,
                                                                   const Level& level, const NetworkOptions& options) {
  std::string missing;
  list_missing_layers(graph, kernels, missing);
  if (!missing.empty()) {
    return fail(ErrorCode::NotInLayerList, "the model needs layers that are not in the layer list: {}", missing);
  }
  if (options.precision == Precision::Float16 && kernels.find(Cast::traits.id) == nullptr) {
    return fail(ErrorCode::NotInLayerList, "float16 needs 'Cast' in the layer list");
  }
  if (!options.carry.empty() && kernels.build_carrying == nullptr) {
    return fail(ErrorCode::NotInLayerList, "carrying outputs needs 'CacheUpdate' in the layer list");
  }
  for (const std::string& name : options.float32_layers) {
    if (!has_layer_named(graph, name)) {
      return wrong_argument("the model has no layer named '{}' to keep in float32 (optimising merges some into others)",
                            name);
    }
  }
  auto program = std::make_shared<Program>();
  program->environment = {.level = level,
                          .allocator = options.allocator,
                          .executor = options.executor,
                          .limits = options.limits,
                          .merge_steps = options.merge_steps && kernels.tuned,
                          .winograd = options.winograd,
                          .shares_memory = kernels.tuned};
  if (options.precision == Precision::Float16 && level.target.halves) {
    program->environment.half_target = level.target.in_half();
  }
  program->graph = std::move(graph);
  INLAY_TRY(options.carry.empty() ? build_nodes(*program, kernels, options.float32_layers, options.weight_cache)
                                  : kernels.build_carrying(*program, kernels, options));
  return program;
}

/// For this processor.
[[gnu::cold]] inline Result<std::shared_ptr<Program>> make_program(Graph graph, const KernelSet& kernels,
                                                                   const NetworkOptions& options) {
  INLAY_TRY_ASSIGN(Level level, kernels.choose_level(options.target));
  level.target.caches = first_known(options.caches, first_known(detected_cache_sizes(), level.target.caches));
  if (!kernels.computes_in_half(level.target)) {
    level.target.halves.reset();
  }
  return make_program(std::move(graph), kernels, level, options);
}

}  // namespace inlay::detail
