// Runs the passes, with a backend's kernels to fold constants.
#pragma once

#include "inlay/passes/pipeline.hpp"
#include "inlay/runtime/context.hpp"

namespace inlay::detail {

class KernelEvaluator final : public Evaluator {
 public:
  /// The passes bring in no layer whose id is `unwanted`.
  KernelEvaluator(const KernelSet& kernels, const NetworkOptions& options, std::span<const std::uint32_t> unwanted = {})
      : kernels_(kernels),
        unwanted_(unwanted),
        options_{.allocator = options.allocator,
                 .executor = options.executor,
                 .limits = options.limits,
                 .target = options.target} {
    // A longer loop is left for the run, so that loading stays quick.
    options_.limits.loop_trips = std::min<std::int64_t>(options_.limits.loop_trips, 1000);
  }

  [[gnu::cold]] Result<std::vector<Tensor>> evaluate(Graph graph) const override {
    options_.limits.arena_bytes = options_.limits.folded_bytes;
    INLAY_TRY_ASSIGN(const auto program, make_program(std::move(graph), kernels_, options_));
    Execution execution(*program);
    INLAY_TRY(execution.run());
    std::vector<Tensor> results(program->graph.outputs.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const TensorInfo& info = execution.output(i).info;
      const auto memory = std::make_shared<Buffer>(execution.take(program->graph.outputs[i].value));
      options_.limits.folded_bytes -= memory->size();
      INLAY_TRY_ASSIGN(results[i], Tensor::borrow(info, {memory->data(), info.bytes()}, memory));
    }
    return results;
  }

  [[nodiscard]] bool has(const LayerTraits& layer) const override {
    return kernels_.find(layer.id) != nullptr && std::count(unwanted_.begin(), unwanted_.end(), layer.id) == 0;
  }

 private:
  const KernelSet& kernels_;
  std::span<const std::uint32_t> unwanted_;
  /// Its folded_bytes is what is left.
  mutable NetworkOptions options_;
};

[[gnu::cold]] inline Result<Graph> optimize(Graph graph, const KernelSet& kernels, const NetworkOptions& options,
                                            std::span<const std::uint32_t> unwanted = {}) {
  INLAY_TRY(kernels.choose_level(options.target));
  INLAY_TRY(specialize(graph, options.input_shapes, options.outputs, options.limits));

  INLAY_TRY(run_passes(graph, KernelEvaluator(kernels, options, unwanted), options.optimize));
  INLAY_TRY(verify(graph, options.limits));
  return graph;
}

[[gnu::cold]] inline Result<Context> create_context(Graph graph, const KernelSet& kernels,
                                                    const NetworkOptions& options) {
  INLAY_TRY_ASSIGN(Graph optimized, optimize(std::move(graph), kernels, options));
  return start_context(std::move(optimized), kernels, options);
}

}  // namespace inlay::detail
