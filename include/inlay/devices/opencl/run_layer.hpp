// How the CPU runtime sees a Run: as one layer, whose kernel keeps a RunPlan.
#pragma once

#include "inlay/devices/opencl/run_plan.hpp"
#include "inlay/plan/kernel_set.hpp"

namespace inlay::detail::opencl {

/// It is never saved.
struct RunLayer {
  static constexpr LayerTraits traits{.id = first_user_layer_id - 1,
                                      .name = "OpenClRun",
                                      .inputs = {0, any_number},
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

/// The Params are a pointer to the plan.
inline Status configure_run(const void* layer, Setup& setup, void* params) {
  if (setup.kept() == nullptr) {
    setup.kept() = std::make_shared<RunPlan>();
  }
  auto* plan = static_cast<RunPlan*>(setup.kept().get());
  *static_cast<RunPlan**>(params) = plan;
  setup.name_kernel("opencl");
  return plan->configure(*static_cast<const RunLayer*>(layer)->run, setup);
}

inline Fault execute_run(const void* params, const Operands& io) {
  return io.dynamic_outputs->raise((*static_cast<RunPlan* const*>(params))->run(io.inputs, io.outputs));
}

inline constexpr std::array run_layer_type{&layer_type<RunLayer>};
inline constexpr std::array run_kernel{KernelEntry{sizeof(RunPlan*), nullptr, configure_run, execute_run}};

/// RunLayer's kernel, and then those of `cpu`, which must outlive the result.
inline KernelSet extended(const KernelSet& cpu) {
  KernelSet kernels = cpu;
  kernels.layers = run_layer_type;
  kernels.kernels = run_kernel;
  kernels.next = &cpu;
  return kernels;
}

}  // namespace inlay::detail::opencl
