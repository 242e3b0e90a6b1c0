// Instantiates the reader, the passes and the runtime, and finds backends by name.
#include <istream>

#include "inlay/compiled.hpp"
#include "inlay/runtime/network.hpp"

namespace inlay {

extern template const detail::KernelSet& detail::INLAY_FLAGS::kernel_set<CpuAny, AllLayers>();

template class Network<CpuAny>;
template Result<Network<CpuAny>> Network<CpuAny>::load(std::istream&, const NetworkOptions&);

const detail::KernelSet& detail::compiled_kernels() { return network_kernels<CpuAny, AllLayers>(); }

namespace {

#ifdef INLAY_WITH_REFERENCE
const detail::KernelSet* reference_kernels() { return &detail::compiled_reference_kernels(); }
#else
const detail::KernelSet* reference_kernels() { return nullptr; }
#endif

/// With the fastest last.
std::vector<const detail::Target*> runnable_targets() {
  const detail::KernelSet& kernels = detail::compiled_kernels();
  std::vector<const detail::Target*> targets;
  for (const detail::Target* target : kernels.targets()) {
    if (kernels.missing_features(*target) == 0) {
      targets.insert(kernels.suits_this_processor(*target) ? targets.end() : targets.begin(), target);
    }
  }
  return targets;
}

/// Narrows the options to the backend's fastest level, unless they name one of its levels.
Result<const detail::KernelSet*> find_backend(std::string_view backend, NetworkOptions& options) {
  const detail::KernelSet& kernels = detail::compiled_kernels();
  if (backend == "ref" && reference_kernels() != nullptr) {
    return reference_kernels();
  }
  if (backend == CpuAny::name) {
    return &kernels;
  }
  const detail::Target* chosen = nullptr;
  std::string names;
  for (const detail::Target* target : kernels.targets()) {
    if (target->backend == backend) {
      // Where the processor runs none, the first is chosen, so that loading says what it lacks.
      const bool runs_well = kernels.missing_features(*target) == 0 && kernels.suits_this_processor(*target);
      const bool better = options.target.empty() ? chosen == nullptr || runs_well : options.target == target->name;
      chosen = better ? target : chosen;
      detail::append_item(names, target->name);
    }
  }
  if (chosen != nullptr) {
    options.target = chosen->name;
    return &kernels;
  }
  if (!names.empty()) {
    return detail::fail(ErrorCode::Device, "the {} backend has no target '{}'; it has {}", backend, options.target,
                        names);
  }
  for (const std::string& name : backend_names()) {
    detail::append_item(names, name);
  }
  return detail::fail(ErrorCode::Device, "this build has no backend '{}'; it has {}", backend, names);
}

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  if (reference_kernels() != nullptr) {
    names.emplace_back("ref");
  }
  for (const detail::Target* target : runnable_targets()) {
    if (target->suits == 0 && (names.empty() || names.back() != target->backend)) {
      names.emplace_back(target->backend);
    }
  }
  return names;
}

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const detail::Target* target : runnable_targets()) {
    names.emplace_back(target->name);
  }
  return names;
}

Result<Context> load_network(std::string_view backend, const std::string& path, const NetworkOptions& options) {
  NetworkOptions narrowed = options;
  INLAY_TRY_ASSIGN(const detail::KernelSet* kernels, find_backend(backend, narrowed));
  INLAY_TRY_ASSIGN(Graph graph, detail::load_graph(path, *kernels, narrowed));
  return detail::start_context(std::move(graph), *kernels, narrowed);
}

Result<Context> create_network(std::string_view backend, Result<Graph> graph, const NetworkOptions& options) {
  NetworkOptions narrowed = options;
  INLAY_TRY_ASSIGN(const detail::KernelSet* kernels, find_backend(backend, narrowed));
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  return detail::create_context(std::move(source), *kernels, narrowed);
}

Result<Graph> optimize(std::string_view backend, Result<Graph> graph, const NetworkOptions& options) {
  NetworkOptions narrowed = options;
  INLAY_TRY_ASSIGN(const detail::KernelSet* kernels, find_backend(backend, narrowed));
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  return detail::optimize(std::move(source), *kernels, narrowed);
}

}  // namespace inlay
