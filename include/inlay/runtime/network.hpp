// The members of Network, and optimize() and save().
#pragma once

#include <span>
#include <string>

#include "inlay/formats/native.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"
#include "inlay/runtime/network_class.hpp"
#include "inlay/runtime/optimize.hpp"

namespace inlay {

namespace detail {

template <class Source>
Result<Graph> read_graph(Source& source, const KernelSet& kernels, const NetworkOptions& options) {
  if constexpr (std::is_same_v<Source, const std::string>) {
    if (options.weight_cache != nullptr) {
      return options.weight_cache->read(source, kernels.layers, options.allocator, options.limits);
    }
  }
  return read_inlay(source, kernels.layers, options.allocator, options.limits);
}

/// Leaves the passes out, and so out of the programs that only load files. The processor is checked first, since the
/// reader too is compiled for it.
template <class Source>
[[gnu::cold]] Result<Graph> load_graph(Source& source, const KernelSet& kernels, const NetworkOptions& options) {
  INLAY_TRY(kernels.choose_level(options.target));
  INLAY_TRY_ASSIGN(Graph graph, read_graph(source, kernels, options));
  INLAY_TRY(specialize(graph, options.input_shapes, options.outputs, options.limits));
  return graph;
}

}  // namespace detail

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
template <class Traits>
auto Network<Backend, Layers>::load(std::basic_istream<char, Traits>& stream, const NetworkOptions& options)
    -> Result<Network> {
  return start(detail::load_graph(stream, kernels(), options), options);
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
