// How the CPU runtime sees a Run: as one layer, whose kernel keeps a RunPlan in its table.
#pragma once

#include "inlay/devices/opencl/run_plan.hpp"
#include "inlay/runtime/execution.hpp"

namespace inlay::detail::opencl {

/// Inputs: a constant whose only job is to own the run, then the run's inputs.
struct RunLayer {
  static constexpr LayerTraits traits{.id = device_layer_id,
                                      .name = "OpenClRun",
                                      .inputs = {1, any_number},
                                      .outputs = {1, any_number},
                                      .takes_unranked = true};

  const Run* run = nullptr;

  static void fields(Fields& /*field*/) {}

  Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const Graph shaped, run->shaped_for(in));
    for (std::size_t i = 0; i < in.output_count(); ++i) {
      in.output(i) = shaped.values[shaped.outputs[i].value].info;
    }
    return {};
  }
};

/// The table is allocated at a context's first configuration, and released with the context.
inline constexpr Allocator plan_allocator{
    [](void* /*user*/, std::size_t /*bytes*/) -> void* { return new (std::nothrow) RunPlan; },
    [](void* /*user*/, void* plan) { delete static_cast<RunPlan*>(plan); }};

inline Status configure_run(const void* layer, Setup& setup, void* /*params*/) {
  INLAY_TRY_ASSIGN(RunPlan* const plan, setup.allocate_table<RunPlan>(1));
  setup.name_kernel("opencl");
  return plan->configure(*static_cast<const RunLayer*>(layer)->run, setup);
}

inline Fault execute_run(const void* /*params*/, const Operands& io) {
  return static_cast<Execution*>(io.dynamic_outputs)->raise(io.table<RunPlan>()->run(io.inputs + 1, io.outputs));
}

inline constexpr KernelEntry run_kernel{0, nullptr, configure_run, execute_run, &plan_allocator};

/// A CPU's kernels, and that of RunLayer.
inline KernelSet extended(KernelSet cpu) {
  cpu.device_kernel = &run_kernel;
  return cpu;
}

}  // namespace inlay::detail::opencl
