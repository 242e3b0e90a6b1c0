// Network: a model loaded for one backend, with a Context of its own. Also optimize() and save().
#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "inlay/formats/native.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"
#include "inlay/runtime/optimize.hpp"

namespace inlay {

/// Only the kernels of `Layers` are compiled in. `inlay inspect` prints the smallest list for a model.
template <class Backend, class Layers = AllLayers>
class Network : public Context {
 public:
  /// Loads a .inlay file. The processor is checked first, since the reader too is compiled for it.
  static Result<Network> load(const std::string& path, const NetworkOptions& options = {}) {
    INLAY_TRY(kernels().check_processor());
    return start(detail::read_inlay(path, kernels().layers, options.allocator, options.limits), options);
  }

  /// Weights that need no packing are used in place, so `bytes` must outlive the network.
  static Result<Network> load(std::span<const std::byte> bytes, const NetworkOptions& options = {}) {
    INLAY_TRY(kernels().check_processor());
    return start(detail::read_inlay(bytes, kernels().layers, options.allocator, options.limits), options);
  }

  static Result<Network> load(std::istream& stream, const NetworkOptions& options = {}) {
    INLAY_TRY(kernels().check_processor());
    return start(detail::read_inlay(stream, kernels().layers, options.allocator, options.limits), options);
  }

  /// From a parser or a GraphBuilder. Move the graph in, and its weights are freed as they are packed.
  static Result<Network> create(Result<Graph> graph, const NetworkOptions& options = {}) {
    INLAY_TRY_ASSIGN(Graph source, std::move(graph));
    INLAY_TRY_ASSIGN(Context context, detail::create_context(std::move(source), kernels(), options));
    return Network(std::move(context));
  }

 private:
  explicit Network(Context context) : Context(std::move(context)) {}

  static const detail::KernelSet& kernels() { return detail::kernel_set<Backend, Layers>(); }

  /// Leaves the passes out, and so out of the programs that only load files.
  static Result<Network> start(Result<Graph> graph, const NetworkOptions& options) {
    INLAY_TRY_ASSIGN(Graph source, std::move(graph));
    INLAY_TRY(detail::specialize(source, options.input_shapes, options.outputs, options.limits));
    INLAY_TRY_ASSIGN(Context context, detail::start_context(std::move(source), kernels(), options));
    return Network(std::move(context));
  }
};

/// Folds and fuses a graph. The result is portable: the backend only evaluates constants.
template <class Backend = CpuNative, class Layers = AllLayers>
Result<Graph> optimize(Graph graph, const NetworkOptions& options = {}) {
  return detail::optimize(std::move(graph), detail::kernel_set<Backend, Layers>(), options);
}

/// Optimises a graph and writes it as a .inlay file. A failure leaves any old file whole.
template <class Backend = CpuNative, class Layers = AllLayers>
Status save(Graph graph, const std::string& path, const NetworkOptions& options = {}) {
  INLAY_TRY_ASSIGN(const Graph optimized, optimize<Backend, Layers>(std::move(graph), options));
  return detail::write_inlay(optimized, path);
}

template <class Backend = CpuNative, class Layers = AllLayers>
Status save(Graph graph, std::ostream& stream, const NetworkOptions& options = {}) {
  INLAY_TRY_ASSIGN(const Graph optimized, optimize<Backend, Layers>(std::move(graph), options));
  return detail::write_inlay(optimized, stream);
}

}  // namespace inlay
