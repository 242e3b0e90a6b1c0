// Network: a model loaded for one backend, with a Context of its own. Its members are defined in network.hpp, which
// brings in the kernels.
#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "inlay/graph/graph.hpp"
#include "inlay/layers/all.hpp"
#include "inlay/runtime/context_class.hpp"
#include "inlay/runtime/options.hpp"

namespace inlay {

template <class Backend, class Layers = AllLayers>
class Network;

namespace detail {

struct KernelSet;

/// Goes through Network, so that `extern template class Network<...>` keeps the kernels out of the caller's file.
template <class Backend, class Layers>
const KernelSet& network_kernels() {
  return Network<Backend, Layers>::kernels();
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
  static Result<Network> load(std::basic_istream<char, Traits>& stream, const NetworkOptions& options = {});

  /// From a parser or a GraphBuilder. Move the graph in, and its weights are freed as they are packed.
  static Result<Network> create(Result<Graph> graph, const NetworkOptions& options = {});

 private:
  friend const detail::KernelSet& detail::network_kernels<Backend, Layers>();

  explicit Network(Context context) : Context(std::move(context)) {}

  static const detail::KernelSet& kernels();
  static Result<Network> start(Result<Graph> graph, const NetworkOptions& options);
};

}  // namespace inlay
