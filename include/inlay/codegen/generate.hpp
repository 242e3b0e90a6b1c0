// From a graph to a header in which the model is a type.
#pragma once

#include "inlay/codegen/header_writer.hpp"
#include "inlay/codegen/strips.hpp"
#include "inlay/plan/half_plan.hpp"

namespace inlay::detail {

/// `host` runs on this machine, and folds the constants.
[[gnu::cold]] inline Result<GeneratedHeader> generate_header(Graph&& graph, const GenerationTarget& target,
                                                             const KernelSet& host, const NetworkOptions& network,
                                                             const GenerateOptions& options) {
  INLAY_TRY(check_model_name(options.name));
  // Packing leaves gaps, which must not carry this process's memory into the header.
  NetworkOptions zeroed = network;
  zeroed.allocator = {.allocate = [](void* /*user*/, std::size_t bytes) {
    void* memory = Allocator{}.allocate(nullptr, bytes);
    return memory != nullptr ? std::memset(memory, 0, bytes) : nullptr;
  }};
  INLAY_TRY_ASSIGN(Graph optimized, optimize(std::move(graph), host, zeroed));
  INLAY_TRY_ASSIGN(StaticGraph fixed, make_static(std::move(optimized), host, zeroed));
  // It renumbers the values, so it cannot wait until strips refer to them.
  if (network.precision == Precision::Float16 && target.level->halves) {
    INLAY_TRY(HalfPlan::apply(fixed.graph, network.float32_layers));
  }
  zeroed.float32_layers.clear();
  slices_to_parts(fixed);
  INLAY_TRY_ASSIGN(const StaticPlan plan, plan_with_strips(std::move(fixed), target, zeroed, options.strips ? 16 : 0));
  return HeaderWriter(plan, options.name).write(options.extern_c);
}

}  // namespace inlay::detail
