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

template <class Backend, class Layers = AllLayers>
class Network;

namespace detail {

/// Goes through Network, so that `extern template class Network<...>` keeps the kernels out of the caller's file.
template <class Backend, class Layers>
const KernelSet& network_kernels() {
  return Network<Backend, Layers>::kernels();
}

/// Leaves the passes out, and so out of the programs that only load files. The processor is checked first, since the
/// reader too is compiled for it.
template <class Source>
[[gnu::cold]] Result<Graph> load_graph(Source& source, const KernelSet& kernels, const NetworkOptions& options) {
  INLAY_TRY(kernels.check_processor());
  INLAY_TRY_ASSIGN(Graph graph, read_inlay(source, kernels.layers, options.allocator, options.limits));
  INLAY_TRY(specialize(graph, options.input_shapes, options.outputs, options.limits));
  return graph;
}

}  // namespace detail

/// Only the kernels of `Layers` are compiled in. `inlay inspect` prints the smallest list for a model.
/// Members are defined outside the class, since `extern template` does not hold back inline ones.
template <class Backend, class Layers>
class Network : public Context {
 public:
  /// Loads a .inlay file.
  static Result<Network> load(const std::string& path, const NetworkOptions& options = {});

  /// Weights that need no packing are used in place, so `bytes` must outlive the network.
  static Result<Network> load(std::span<const std::byte> bytes, const NetworkOptions& options = {});

  /// Any std::istream. It is a template so that <istream> is the caller's cost.
  template <class Traits>
  static Result<Network> load(std::basic_istream<char, Traits>& stream, const NetworkOptions& options = {}) {
    return start(detail::load_graph(stream, kernels(), options), options);
  }

  /// From a parser or a GraphBuilder. Move the graph in, and its weights are freed as they are packed.
  static Result<Network> create(Result<Graph> graph, const NetworkOptions& options = {});

 private:
  friend const detail::KernelSet& detail::network_kernels<Backend, Layers>();

  explicit Network(Context context) : Context(std::move(context)) {}

  static const detail::KernelSet& kernels();
  static Result<Network> start(Result<Graph> graph, const NetworkOptions& options);
};

template <class Backend, class Layers>
auto Network<Backend, Layers>::load(const std::string& path, const NetworkOptions& options) -> Result<Network> {
  return start(detail::load_graph(path, kernels(), options), options);
}

template <class Backend, class Layers>
auto Network<Backend, Layers>::load(std::span<const std::byte> bytes, const NetworkOptions& options)
    -> Result<Network> {
  return start(detail::load_graph(bytes, kernels(), options), options);
}

template <class Backend, class Layers>
auto Network<Backend, Layers>::create(Result<Graph> graph, const NetworkOptions& options) -> Result<Network> {
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  return start(detail::optimize(std::move(source), kernels(), options), options);
}

template <class Backend, class Layers>
const detail::KernelSet& Network<Backend, Layers>::kernels() {
  return detail::kernel_set<Backend, Layers>();
}

template <class Backend, class Layers>
auto Network<Backend, Layers>::start(Result<Graph> graph, const NetworkOptions& options) -> Result<Network> {
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  INLAY_TRY_ASSIGN(Context context, detail::start_context(std::move(source), kernels(), options));
  return Network(std::move(context));
}

/// Folds and fuses a graph. The result is portable: the backend only evaluates constants.
template <class Backend = CpuNative, class Layers = AllLayers>
Result<Graph> optimize(Result<Graph> graph, const NetworkOptions& options = {}) {
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  return detail::optimize(std::move(source), detail::network_kernels<Backend, Layers>(), options);
}

/// Optimises a graph and writes it as a .inlay file. A failure leaves any old file whole.
template <class Backend = CpuNative, class Layers = AllLayers>
Status save(Result<Graph> graph, const std::string& path, const NetworkOptions& options = {}) {
  INLAY_TRY_ASSIGN(const Graph optimized, optimize<Backend, Layers>(std::move(graph), options));
  return detail::write_inlay(optimized, path);
}

template <class Backend = CpuNative, class Layers = AllLayers>
Status save(Result<Graph> graph, std::ostream& stream, const NetworkOptions& options = {}) {
  INLAY_TRY_ASSIGN(const Graph optimized, optimize<Backend, Layers>(std::move(graph), options));
  return detail::write_inlay(optimized, stream);
}

}  // namespace inlay
