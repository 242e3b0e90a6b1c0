// The targets of `inlay generate`. Including this instantiates pack() and configure() of every kernel for each.
#pragma once

#include "inlay/backends/cortex_m.hpp"
#include "inlay/codegen/static_model.hpp"
#include "inlay/codegen/target.hpp"
#include "inlay/kernels/all_layers.hpp"
#include "inlay/runtime/kernel_table.hpp"

namespace inlay::detail {

/// Stand-ins for instruction sets whose intrinsics the host may lack. A generated header checks tile_signature(), so
/// one that falls behind isa/ is a compile error and never a wrong answer.
template <Tiles Floats, class Wide, class Narrow = Wide>
struct StandInVectors : ScalarVectors {
  static constexpr Tiles tiles = Floats;
  static constexpr std::size_t lanes = Floats.lanes;

  /// Never called, but configuring a Transpose takes the address of a function that names it.
  static void transpose(std::array<float, lanes>& /*rows*/) {}
};

template <Tiles Floats, class Wide, class Narrow>
struct IntegerIsa<StandInVectors<Floats, Wide, Narrow>> {
  using Integers = ScalarIntegers;
  using WideDot = Wide;
  using NarrowDot = Narrow;
};

template <DotTiles Dot>
struct StandInDot : ScalarDot {
  static constexpr DotTiles tiles = Dot;
};

template <class V>
struct StandIn {
  static constexpr const char* name = "stand-in";
  static constexpr bool tuned = true;
  using Vectors = V;
};

using StandInNeonDot = StandInDot<aarch64_word_tiles>;
using StandInNeon = StandIn<StandInVectors<aarch64_tiles, StandInNeonDot>>;
using StandInNeonDotProduct = StandIn<StandInVectors<aarch64_tiles, StandInNeonDot, StandInDot<sdot_tiles>>>;
using StandInAvx2 = StandIn<StandInVectors<avx2_tiles, StandInDot<avx2_word_tiles>, StandInDot<avx2_byte_tiles>>>;

/// Empty for a layer that allocates, since such a model is refused before it is planned.
template <class L, class Backend>
constexpr KernelEntry planning_entry() {
  if constexpr (L::traits.data_dependent) {
    return {};
  } else {
    using Erased = ErasedKernel<L, Backend>;
    KernelEntry entry{sizeof(typename Erased::Params), nullptr, &Erased::configure, nullptr};
    if constexpr (requires(const L& layer, Packing& packing) { Erased::Typed::pack(layer, packing); }) {
      entry.pack = &Erased::pack;
    }
    return entry;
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
  } else {
    using Params = typename Kernel<L, Backend>::Params;
    using Returned = decltype(Kernel<L, Backend>::run(std::declval<const Params&>(), Operands{}));
    return {&erased_literal<Params>, !std::is_void_v<Returned>};
  }
}

template <class Backend, class Layers = AllLayers>
struct PlanningTable;

template <class Backend, class... Layers>
struct PlanningTable<Backend, LayerList<Layers...>> {
  static constexpr std::array<const LayerType*, sizeof...(Layers)> layers{&layer_type<Layers>...};
  static constexpr std::array<KernelEntry, sizeof...(Layers)> kernels{planning_entry<Layers, Backend>()...};
  static constexpr std::array<KernelSource, sizeof...(Layers)> sources{kernel_source<Layers, Backend>()...};
  static constexpr KernelSet set{Backend::name, &ScalarVectors::missing_feature, layers, kernels};
};

template <class Backend, bool Narrow = false>
constexpr Target make_target(const char* name, const char* backend, const char* headers, std::size_t alignment,
                             const char* flags) {
  using Table = PlanningTable<Backend>;
  return {name,        backend,       headers, alignment, flags, Narrow, tile_signature<Backend, Narrow>(),
          &Table::set, Table::sources};
}

inline constexpr const char* neon_headers = "backends/cpu.hpp isa/arm/neon_integers.hpp";

inline constexpr std::array all_targets{
    make_target<CortexM>("cortex-m4", "CortexM", "backends/cortex_m.hpp", 8, ""),
    make_target<CortexM>("cortex-m55", "CortexM", "backends/cortex_m.hpp", 16, ""),
    make_target<StandInNeon>("neon", "CpuNeon", neon_headers, buffer_alignment, "an AArch64 compiler, and "),
    make_target<StandInNeonDotProduct, true>("neon-dot", "CpuNeon", neon_headers, buffer_alignment,
                                             "an AArch64 compiler with +dotprod and without +i8mm, and "),
    make_target<StandInAvx2, true>("avx2", "CpuAvx2", "backends/cpu.hpp isa/x86/avx2_integers.hpp", buffer_alignment,
                                   "an x86 compiler with -mavx2 -mfma, and "),
    make_target<CpuPortable>("portable", "CpuPortable", "backends/cpu.hpp", buffer_alignment, ""),
};

}  // namespace inlay::detail
