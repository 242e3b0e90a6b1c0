// Context, and what stands behind it.
#pragma once

#include <memory>

#include "inlay/passes/specialize.hpp"
#include "inlay/runtime/context_class.hpp"
#include "inlay/runtime/context_impl.hpp"

namespace inlay::detail {

/// Runs a verified graph as it is. `owner` is as in Program.
[[gnu::cold]] inline Result<Context> start_context(Graph graph, const KernelSet& kernels, const NetworkOptions& options,
                                                   std::shared_ptr<const void> owner = nullptr) {
  INLAY_TRY_ASSIGN(auto program, make_program(std::move(graph), kernels, options));
  program->owner = std::move(owner);
  INLAY_TRY_ASSIGN(auto impl, ContextImpl::create(std::move(program)));
  return Context(std::move(impl));
}

/// For a look at the plan.
inline const ContextImpl& internals(const Context& context) {
  return static_cast<const ContextImpl&>(ContextAccess::impl(context));
}

}  // namespace inlay::detail
