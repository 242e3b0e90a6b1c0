// The compiled library, which CMake's inlay::compiled builds: one program for every processor of an architecture.
// This header has no kernels, so it compiles quickly.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inlay/core/version.hpp"
#include "inlay/isa/level_list.hpp"
#include "inlay/runtime/network_class.hpp"

namespace inlay {

/// Takes the fastest feature level that the processor has, when it loads.
struct CpuAny {
  static constexpr const char* name = "any";
  static constexpr bool tuned = true;
  using Levels = detail::CompiledLevels;
};

extern template class Network<CpuAny>;
extern template Result<Network<CpuAny>> Network<CpuAny>::load(std::istream&, const NetworkOptions&);

/// The backends that this processor runs, with the fastest last. "ref" is first, if the library was built with Eigen.
std::vector<std::string> backend_names();

/// What NetworkOptions::target may be on this processor, with the fastest last.
std::vector<std::string> target_names();

/// As Network's load() and create(), and as optimize(), on a backend that is given by name. "any" is CpuAny.
Result<Context> load_network(std::string_view backend, const std::string& path, const NetworkOptions& options = {});
Result<Context> create_network(std::string_view backend, Result<Graph> graph, const NetworkOptions& options = {});
Result<Graph> optimize(std::string_view backend, Result<Graph> graph, const NetworkOptions& options = {});

namespace detail {

/// CpuAny's.
const KernelSet& compiled_kernels();
/// Only in a library that was built with Eigen.
const KernelSet& compiled_reference_kernels();

}  // namespace detail

}  // namespace inlay
