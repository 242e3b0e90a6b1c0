// Instantiates the kernels of one backend and layer list, and erases them into a KernelSet.
#pragma once

#include <array>

#include "inlay/backends/cpu.hpp"
#include "inlay/kernels/matmul/attention.hpp"
#include "inlay/plan/attention_fusion.hpp"
#include "inlay/plan/kernel_set.hpp"
#include "inlay/runtime/control_flow.hpp"

namespace inlay::detail {

template <class L, class Backend>
struct ErasedKernel {
  static_assert(
      requires { typename Kernel<L, Backend>::Params; },
      "a layer in the list has no Kernel<Layer, Backend> for this backend");
  using Typed = Kernel<L, Backend>;
  using Params = typename Typed::Params;
  static_assert(std::is_trivially_copyable_v<Params> && alignof(Params) <= alignof(std::max_align_t),
                "a kernel's Params must be trivially copyable, and not over-aligned");

  [[gnu::cold]] static Status pack(const void* layer, Packing& packing) {
    return Typed::pack(*static_cast<const L*>(layer), packing);
  }

  [[gnu::cold]] static Status configure(const void* layer, Setup& setup, void* params) {
    return Typed::configure(*static_cast<const L*>(layer), setup, *new (params) Params{});
  }

  static Fault run(const void* params, const Operands& operands) {
    if constexpr (std::is_void_v<decltype(Typed::run(std::declval<const Params&>(), operands))>) {
      Typed::run(*static_cast<const Params*>(params), operands);
      return {};
    } else {
      return Typed::run(*static_cast<const Params*>(params), operands);
    }
  }

  static constexpr KernelEntry entry() {
    if constexpr (requires(const L& layer, Packing& packing) { Typed::pack(layer, packing); }) {
      return {sizeof(Params), &pack, &configure, &run};
    } else {
      return {sizeof(Params), nullptr, &configure, &run};
    }
  }
};

template <class Backend>
inline constexpr Fusion attention_fusion{&AttentionFinder::apply, Attention::traits.id,
                                         ErasedKernel<Attention, Backend>::entry()};

template <class Backend, class... Layers>
constexpr const Fusion* fusion_for() {
  if constexpr (Backend::tuned && (std::is_same_v<Layers, MatMul> || ...) && (std::is_same_v<Layers, Softmax> || ...)) {
    return &attention_fusion<Backend>;
  }
  return nullptr;
}

template <class Backend, class Layers>
struct KernelTable;

template <class Backend, class... Layers>
struct KernelTable<Backend, LayerList<Layers...>> {
  static_assert(check_backend_is_built<Backend>());
  static_assert(
      [] {
        const std::array<std::uint32_t, sizeof...(Layers)> ids{Layers::traits.id...};
        return std::all_of(ids.begin(), ids.end(),
                           [&](auto id) { return std::count(ids.begin(), ids.end(), id) == 1; });
      }(),
      "two layers in the list have the same id; ids of your own start at first_user_layer_id");

  static constexpr std::array<const LayerType*, sizeof...(Layers)> layers{&layer_type<Layers>...};
  static constexpr std::array<KernelEntry, sizeof...(Layers)> kernels{ErasedKernel<Layers, Backend>::entry()...};
  static constexpr KernelSet set{Backend::name, &Backend::Vectors::missing_feature, layers,        kernels,
                                 nullptr,       fusion_for<Backend, Layers...>(),   Backend::tuned};
};

template <class Backend, class Layers>
const KernelSet& kernel_set() {
  return KernelTable<Backend, Layers>::set;
}

}  // namespace inlay::detail
