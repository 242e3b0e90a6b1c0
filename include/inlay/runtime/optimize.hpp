// Runs the passes, with a backend's kernels to fold constants.
#pragma once

#include "inlay/passes/pipeline.hpp"
#include "inlay/runtime/context.hpp"

namespace inlay::detail {

class KernelEvaluator final : public Evaluator {
 public:
  KernelEvaluator(const KernelSet& kernels, const NetworkOptions& options) : kernels_(kernels), options_(options) {}

  [[gnu::cold]] Result<std::vector<Tensor>> evaluate(Graph graph) const override {
    INLAY_TRY_ASSIGN(const auto program, make_program(std::move(graph), kernels_, options_));
    Execution execution(*program);
    INLAY_TRY(execution.run());
    std::vector<Tensor> results(program->graph.outputs.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Slot& result = execution.output(i);
      const std::span bytes(static_cast<const std::byte*>(result.data), result.info.bytes());
      INLAY_TRY_ASSIGN(results[i], Tensor::copy(result.info, bytes, options_.allocator));
    }
    return results;
  }

 private:
  const KernelSet& kernels_;
  const NetworkOptions& options_;
};

[[gnu::cold]] inline Result<Graph> optimize(Graph graph, const KernelSet& kernels, const NetworkOptions& options) {
  INLAY_TRY(kernels.check_processor());
  INLAY_TRY(specialize(graph, options.input_shapes, options.outputs, options.limits));

  INLAY_TRY(run_passes(graph, KernelEvaluator(kernels, options), options.optimize));
  INLAY_TRY(verify(graph, options.limits));
  return graph;
}

[[gnu::cold]] inline Result<Context> create_context(Graph graph, const KernelSet& kernels,
                                                    const NetworkOptions& options) {
  INLAY_TRY_ASSIGN(Graph optimized, optimize(std::move(graph), kernels, options));
  return start_context(std::move(optimized), kernels, options);
}

}  // namespace inlay::detail
