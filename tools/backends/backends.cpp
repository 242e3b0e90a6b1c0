// Instantiates the passes and the runtime, and finds backends by name.
#include "backends/backends.hpp"

#include "backends/kernel_sets.hpp"
#include "inlay/runtime/optimize.hpp"

namespace inlay::tools {
namespace {

std::vector<const detail::KernelSet*> kernel_sets() {
  std::vector<const detail::KernelSet*> sets{&reference_kernels(), baseline_kernels(), &native_kernels()};
  std::erase(sets, nullptr);
  return sets;
}

Result<const detail::KernelSet*> find_backend(std::string_view name) {
  std::string names;
  for (const detail::KernelSet* set : kernel_sets()) {
    if (set->backend == name) {
      return set;
    }
    detail::append_item(names, set->backend);
  }
  return detail::fail(ErrorCode::Device, "this build has no backend '{}'; it has {}", name, names);
}

}  // namespace

const std::vector<std::string>& backend_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> found;
    for (const detail::KernelSet* set : kernel_sets()) {
      found.emplace_back(set->backend);
    }
    return found;
  }();
  return names;
}

Result<Context> create_context(std::string_view backend, Graph graph, const NetworkOptions& options) {
  INLAY_TRY_ASSIGN(const detail::KernelSet* kernels, find_backend(backend));
  return detail::create_context(std::move(graph), *kernels, options);
}

Result<Graph> optimize(std::string_view backend, Graph graph, const NetworkOptions& options) {
  INLAY_TRY_ASSIGN(const detail::KernelSet* kernels, find_backend(backend));
  return detail::optimize(std::move(graph), *kernels, options);
}

Result<std::unique_ptr<detail::ContextImpl>> create_context_impl(std::string_view backend, Graph graph,
                                                                 const NetworkOptions& options) {
  INLAY_TRY_ASSIGN(const detail::KernelSet* kernels, find_backend(backend));
  INLAY_TRY_ASSIGN(graph, detail::optimize(std::move(graph), *kernels, options));
  INLAY_TRY_ASSIGN(auto program, detail::make_program(std::move(graph), *kernels, options));
  return detail::ContextImpl::create(std::move(program));
}

std::span<const detail::LayerType* const> layer_types() { return native_kernels().layers; }

}  // namespace inlay::tools
