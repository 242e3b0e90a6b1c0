// The targets of `inlay generate`. Including this instantiates pack() and configure() of every kernel. They read only
// a Target, so CpuPortable's serve every level.
#pragma once

#include "inlay/backends/cortex_m.hpp"
#include "inlay/backends/cortex_m/helium.hpp"
#include "inlay/codegen/static_model.hpp"
#include "inlay/codegen/target.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"

namespace inlay::detail {

/// Empty for a layer that allocates, since such a model is refused before it is planned.
template <class L, class Backend>
constexpr KernelEntry planning_entry() {
  if constexpr (L::traits.data_dependent) {
    return {};
  } else {
    return ErasedKernel<L, Backend>::planning_entry();
  }
}

template <class Params>
[[gnu::cold]] std::string erased_literal(const void* params) {
  return literal(*static_cast<const Params*>(params));
}

template <class L, class Backend>
constexpr KernelSource kernel_source() {
  if constexpr (L::traits.data_dependent) {
    return {};
  } else if constexpr (std::is_same_v<L, ExternalCall>) {
    return {nullptr, true};
  } else {
    using Params = typename Kernel<L, Backend>::Params;
    using Returned = decltype(Kernel<L, Backend>::run(std::declval<const Params&>(), Operands{}));
    return {&erased_literal<Params>, !std::is_void_v<Returned>};
  }
}

template <class Backend, class Layers = JoinLayers<AllLayers, LayerList<ExternalCall>>>
struct PlanningTable;

template <class Backend, class... Layers>
struct PlanningTable<Backend, LayerList<Layers...>> {
  static constexpr std::array<const LayerType*, sizeof...(Layers)> layers{&layer_type<Layers>...};
  static constexpr std::array<KernelEntry, sizeof...(Layers)> kernels{planning_entry<Layers, Backend>()...};
  static constexpr std::array<KernelSource, sizeof...(Layers)> sources{kernel_source<Layers, Backend>()...};
  static constexpr KernelSet set{Backend::name, nullptr, 0, layers, kernels};
};

template <class... Layers>
HalfLayers<Layers...> half_layers_of(LayerList<Layers...> /*layers*/);

/// Likewise, one backend's serve every level with float16.
using HalfPlanningTable = PlanningTable<InHalf<Helium>, decltype(half_layers_of(AllLayers{}))>;

template <class Backend>
inline constexpr KernelSet planning_set = [] {
  KernelSet set = PlanningTable<Backend>::set;
  set.half.kernels = &HalfPlanningTable::set;
  return set;
}();

constexpr GenerationTarget cortex_m_target(const char* name, const Target& level, const char* backend,
                                           const char* header, std::size_t alignment) {
  return {.name = name,
          .level = &level,
          .backend = backend,
          .header = header,
          .alignment = alignment,
          .flags = "",
          .is_microcontroller = true,
          .kernels = &planning_set<CortexM>,
          .sources = PlanningTable<CortexM>::sources,
          .half_sources = HalfPlanningTable::sources};
}

constexpr GenerationTarget cpu_target(const Target& level, const char* backend, const char* flags) {
  return {.name = level.name,
          .level = &level,
          .backend = backend,
          .header = "backends/cpu.hpp",
          .alignment = buffer_alignment,
          .flags = flags,
          .kernels = &planning_set<CpuPortable>,
          .sources = PlanningTable<CpuPortable>::sources,
          .half_sources = HalfPlanningTable::sources};
}

inline constexpr std::array generation_targets{
    cortex_m_target("cortex-m4", portable_target, "CortexM", "backends/cortex_m.hpp", 8),
    cortex_m_target("cortex-m55", helium_target, "detail::Helium", "backends/cortex_m/helium.hpp", 16),
    cpu_target(neon_target, "detail::OneLevel<::inlay::detail::NeonIsa>", "an AArch64 compiler, and "),
    cpu_target(neon_dot_target, "detail::OneLevel<::inlay::detail::NeonDotIsa>", "an AArch64 compiler, and "),
    cpu_target(neon_i8mm_target, "detail::OneLevel<::inlay::detail::NeonI8mmIsa>", "an AArch64 compiler, and "),
    cpu_target(avx2_target, "detail::OneLevel<::inlay::detail::Avx2Isa>", "an x86 compiler with -mavx2 -mfma, and "),
    cpu_target(portable_target, "CpuPortable", ""),
};

}  // namespace inlay::detail
