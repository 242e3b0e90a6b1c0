// Instantiates the kernels of one backend and layer list, and erases them into a KernelSet.
#pragma once

#include <array>

#include "inlay/backends/cpu.hpp"
#include "inlay/kernels/half/half_layers.hpp"
#include "inlay/kernels/matmul/attention.hpp"
#include "inlay/plan/attention_fusion.hpp"
#include "inlay/plan/half_plan.hpp"
#include "inlay/plan/kernel_set.hpp"
#include "inlay/plan/tied_lookup.hpp"
#include "inlay/runtime/carrying_context.hpp"
#include "inlay/runtime/control_flow.hpp"

namespace inlay::detail::INLAY_FLAGS {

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

  static void run_rows(const void* params, const RowBand& band, const Operands& operands) {
    Typed::run_rows(*static_cast<const Params*>(params), band, operands);
  }

  /// It packs and configures, but cannot run.
  static constexpr KernelEntry planning_entry() {
    KernelEntry entry{sizeof(Params), nullptr, &configure, nullptr};
    if constexpr (requires(const L& layer, Packing& packing) { Typed::pack(layer, packing); }) {
      entry.pack = &pack;
    }
    return entry;
  }

  static constexpr KernelEntry entry() {
    KernelEntry entry = planning_entry();
    entry.run = &run;
    if constexpr (requires(const Params& params, const RowBand& band, const Operands& io) {
                    Typed::run_rows(params, band, io);
                  }) {
      entry.run_rows = &run_rows;
    }
    return entry;
  }
};

template <class Levels>
struct TargetsOf {
  static constexpr auto list = &Levels::targets;
};

template <class... Isas>
struct TargetsOf<LevelList<Isas...>> {
  static std::span<const Target* const> list() {
    static constexpr std::array targets{&Isas::target...};
    return targets;
  }
};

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
  static constexpr KernelSet set{Backend::name, TargetsOf<LevelsOf<Backend>>::list, assumed_features, layers, kernels};
};

/// The plan's rewrites.
template <bool FindsAttention, bool TiesLookups>
inline constexpr auto fusions = [] {
  std::array<Fusion, std::size_t{FindsAttention} + std::size_t{TiesLookups}> list{};
  if constexpr (FindsAttention) {
    list.front() = &AttentionFinder::apply;
  }
  if constexpr (TiesLookups) {
    list.back() = &tie_lookups;
  }
  return list;
}();

template <bool Wanted, class Layer>
using LayerIf = std::conditional_t<Wanted, LayerList<Layer>, LayerList<>>;

template <class Backend, class... Layers>
constexpr KernelSet whole_set(LayerList<Layers...> /*layers*/) {
  KernelSet set = KernelTable<Backend, LayerList<Layers...>>::set;
  set.tuned = Backend::tuned;
  constexpr bool fuses = Backend::tuned && is_one_of<MatMul, Layers...> && is_one_of<Softmax, Layers...>;
  constexpr bool ties = Backend::tuned && is_one_of<Gather, Layers...> && is_one_of<Dense, Layers...>;
  if constexpr (fuses || ties) {
    set.fusions = fusions<fuses, ties>;
    set.next = &KernelTable<Backend, JoinLayers<LayerIf<fuses, Attention>, LayerIf<ties, TiedLookup>>>::set;
  }
  // Its plan needs Cast. So a short list of layers pays for float16 only by naming that.
  if constexpr (Backend::tuned && any_has_halves<LevelsOf<Backend>> && is_one_of<Cast, Layers...>) {
    using Halves = JoinLayers<HalfLayers<Layers...>, LayerIf<fuses || is_one_of<Attention, Layers...>, Attention>>;
    set.half = {&HalfPlan::apply, &KernelTable<InHalf<Backend>, Halves>::set, &fuse_unless_named};
  }
  if constexpr (is_one_of<CacheUpdate, Layers...>) {
    set.build_carrying = &CarryingContext::build;
  }
  return set;
}

template <class Backend, class Layers>
const KernelSet& kernel_set() {
  refuse_to_link_with_other_flags();
  static constexpr KernelSet set = whole_set<Backend>(Layers{});
  return set;
}

}  // namespace inlay::detail::INLAY_FLAGS
