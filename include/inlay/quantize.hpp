// Quantizes a float model. Include it after inlay.hpp, or after compiled.hpp for CpuAny.
#pragma once

#include "inlay/quantize/quantizer.hpp"
#include "inlay/quantize/weights_only.hpp"
#include "inlay/runtime/network_class.hpp"

namespace inlay {

/// The backend runs the samples. The graph that comes back is optimised, and suits every backend.
template <class Backend>
Result<QuantizedModel> quantize_model(Result<Graph> graph, const Calibration& calibration,
                                      const QuantizeOptions& options = {}) {
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  return detail::Quantizer::run(std::move(source), detail::network_kernels<Backend, AllLayers>(), calibration, options);
}

/// Needs no samples, and leaves the tensors between layers in float. The backend folds constants.
template <class Backend>
Result<QuantizedModel> quantize_weights(Result<Graph> graph, const WeightOptions& options = {}) {
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  return detail::WeightQuantizer::run(std::move(source), detail::network_kernels<Backend, AllLayers>(), options);
}

}  // namespace inlay
