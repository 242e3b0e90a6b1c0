// From a graph to a header in which the model is a type.
#pragma once

#include "inlay/codegen/header_writer.hpp"
#include "inlay/codegen/strips.hpp"
#include "inlay/plan/half_plan.hpp"
#include "inlay/runtime/kernel_table.hpp"

namespace inlay::detail {

/// `kernels` runs on this machine, and folds the constants.
[[gnu::cold]] inline Result<StaticPlan> plan_for_target(Graph&& graph, const GenerationTarget& target,
                                                        const KernelSet& kernels, const NetworkOptions& network,
                                                        bool strips) {
  using External = KernelTable<CpuPortable, LayerList<ExternalCall>>;
  KernelSet host = kernels;
  host.layers = External::layers;
  host.kernels = External::kernels;
  host.next = &kernels;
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
  return plan_with_strips(std::move(fixed), target, zeroed, strips ? 16 : 0);
}

[[gnu::cold]] inline Result<GeneratedHeader> generate_header(Graph&& graph, const GenerationTarget& target,
                                                             const KernelSet& kernels, const NetworkOptions& network,
                                                             const GenerateOptions& options) {
  INLAY_TRY(check_global_name(options.name));
  INLAY_TRY(options.section.empty() ? Status() : check_section_name(options.section));
  INLAY_TRY_ASSIGN(const StaticPlan plan, plan_for_target(std::move(graph), target, kernels, network, options.strips));
  return HeaderWriter(plan, options).write();
}

}  // namespace inlay::detail
