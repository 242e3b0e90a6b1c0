// What a generated header builds on: typed steps, and the model around them.
#pragma once

#include <array>
#include <cstring>
#include <limits>
#include <string_view>
#include <utility>

#include "inlay/codegen/custom_call.hpp"
#include "inlay/codegen/static_tensor.hpp"
#include "inlay/codegen/with_activations.hpp"

namespace inlay {

/// What a hook is told. A layer that runs in strips, or in a loop, may come up several times in one run.
struct StaticLayer {
  /// Below the model's layer_count.
  std::size_t index;
  const char* type;
  const char* name;
};

namespace detail {

/// For a step outside any loop, whose numbers are the offsets themselves.
struct OwnOffsets {
  INLAY_FORCE_INLINE constexpr std::size_t operator[](std::size_t offset) const { return offset; }
};

/// Where a tensor is: in the scratch, in the state, in constant data, or nowhere.
struct Place {
  static constexpr std::size_t outside = ~std::size_t{0};

  const void* constant = nullptr;
  std::size_t offset = outside;
  bool is_state = false;

  template <class Offsets = OwnOffsets>
  [[nodiscard]] INLAY_FORCE_INLINE const void* in(const std::byte* scratch, const std::byte* state = nullptr,
                                                  Offsets offsets = {}) const {
    return offset == outside ? constant : is_state ? state + offset : scratch + offsets[offset];
  }
};

constexpr Place at(std::size_t offset) { return {nullptr, offset}; }
constexpr Place in_state(std::size_t offset) { return {nullptr, offset, true}; }

/// A value of whichever enum it initialises, some of which have no public name.
struct Choice {
  int value;

  template <class Enum>
    requires std::is_enum_v<Enum>
  constexpr operator Enum() const {
    return static_cast<Enum>(value);
  }
};

template <class L, class Backend, std::size_t InputCount, std::size_t OutputCount>
struct StaticStep {
  using Typed = Kernel<L, Backend>;

  typename Typed::Params params{};
  std::array<Place, InputCount> inputs{};
  std::array<Place, OutputCount> outputs{};
  const void* packed = nullptr;
  const void* table = nullptr;
  std::size_t scratch = 0;
  std::size_t worker_scratch = 0;
};

template <const auto& Step, class Offsets, std::size_t... In, std::size_t... Out>
INLAY_FORCE_INLINE auto call_kernel(std::byte* scratch, std::byte* state, Offsets offsets,
                                    std::index_sequence<In...> /*inputs*/, std::index_sequence<Out...> /*outputs*/) {
  const std::array<const void*, sizeof...(In)> inputs{Step.inputs[In].in(scratch, state, offsets)...};
  const std::array<void*, sizeof...(Out)> outputs{const_cast<void*>(Step.outputs[Out].in(scratch, state, offsets))...};
  return std::remove_cvref_t<decltype(Step)>::Typed::run(
      Step.params, Operands{inputs.data(), outputs.data(), Step.packed, Step.table, scratch + offsets[Step.scratch],
                            scratch + offsets[Step.worker_scratch]});
}

/// One function a step: the compiler then drops the paths that its parameters rule out, and the steps share their
/// stack. In a loop, a step's numbers are indices into this trip's `offsets`.
template <const auto& Step, class Offsets>
[[gnu::noinline]] auto run_step(std::byte* scratch, std::byte* state, Offsets offsets) {
  refuse_to_link_with_other_flags();
  return call_kernel<Step>(scratch, state, offsets, std::make_index_sequence<Step.inputs.size()>{},
                           std::make_index_sequence<Step.outputs.size()>{});
}

template <class Before, class After>
struct Hooks {
  Before& before;
  After& after;
};

struct NoHooks {
  static void before(const StaticLayer& /*layer*/) {}
  static void after(const StaticLayer& /*layer*/) {}
};

/// The second hook is called after a Fault too.
template <const auto& Step, class Hooks, class Offsets = OwnOffsets>
INLAY_FORCE_INLINE Fault run_layer(const Hooks& hooks, const StaticLayer& layer, std::byte* scratch, std::byte* state,
                                   Offsets offsets = {}) {
  Fault fault;
  hooks.before(layer);
  if constexpr (std::is_void_v<decltype(run_step<Step>(scratch, state, offsets))>) {
    run_step<Step>(scratch, state, offsets);
  } else {
    fault = run_step<Step>(scratch, state, offsets);
  }
  hooks.after(layer);
  return fault;
}

/// A state begins with its model's own word, which another model that is given the same memory overwrites.
inline void mark_state(std::byte* state, std::uint32_t word) { std::memcpy(state, &word, sizeof word); }

inline Fault check_state(const std::byte* state, std::uint32_t word) {
  return {std::memcmp(state, &word, sizeof word) == 0
              ? nullptr
              : "the state was overwritten, or never reset: models can share a Scratch, but not a State"};
}

/// Raise it in any release that changes a kernel's Params, table or packed data, so that older headers fail to compile.
inline constexpr std::uint32_t generated_format_version = 8;

/// A hash of all that the kernels must agree on with the generator.
constexpr std::uint32_t tile_signature(const Target& target) {
  std::uint32_t hash = generated_format_version;
  const auto add = [&](auto... numbers) { ((hash = hash * 31 + static_cast<std::uint32_t>(numbers)), ...); };
  add(target.floats.lanes, target.floats.mr, target.floats.nr_vectors, target.narrowest_lanes, target.has_vectors,
      target.has_winograd);
  for (const DotTile tile : {target.dot_tile(DotKind::Words), target.dot_tile(DotKind::Bytes)}) {
    add(tile.mr, tile.nr, tile.kr, tile.row_step, tile.depthwise_rows, tile.slides, tile.unsigned_input, tile.saturates,
        tile.adds_in_words, tile.halves);
  }
  for (const std::uint8_t version : packed_format_versions) {
    add(version);
  }
  return hash;
}

template <class Isa, class... Others>
constexpr bool has_tile_signature(LevelList<Isa, Others...> /*levels*/, std::uint32_t signature) {
  if constexpr (requires { Isa::target; }) {
    return tile_signature(Isa::target) == signature;
  }
  return false;
}

/// False too where the compiler's flags leave the backend out. Headers of format 3 give a second argument.
template <class Backend, bool = false>
constexpr bool has_tile_signature(std::uint32_t signature) {
  return has_tile_signature(LevelsOf<Backend>{}, signature);
}

template <class Backend>
constexpr bool has_half_signature(std::uint32_t signature) {
  return tile_signature(MicroKernelsOf<Backend>::target) == signature;
}

struct StaticBinding {
  std::string_view name;
  Place place;
  std::size_t bytes;
  Quantization quantization;
};

/// For the C entry points.
inline const void* find_binding(std::span<const StaticBinding> bindings, const void* arena, std::size_t index,
                                std::size_t* bytes) {
  if (bytes != nullptr) {
    *bytes = index < bindings.size() ? bindings[index].bytes : 0;
  }
  return index < bindings.size() ? bindings[index].place.in(static_cast<const std::byte*>(arena)) : nullptr;
}

template <class... Tensors>
struct TensorList {};

template <std::size_t Index, class First, class... Rest>
auto tensor_at(TensorList<First, Rest...> /*list*/) {
  if constexpr (Index == 0 || sizeof...(Rest) == 0) {
    return std::type_identity<First>{};
  } else {
    return tensor_at<Index - 1>(TensorList<Rest...>{});
  }
}

/// An index or a name, as a template argument.
template <std::size_t Size = 0>
struct BindingKey {
  std::size_t index = 0;
  std::array<char, Size> name{};

  template <std::integral Index>
  constexpr BindingKey(Index number) : index(static_cast<std::size_t>(number)) {}
  constexpr BindingKey(const char (&text)[Size + (Size == 0 ? 1 : 0)]) { std::copy_n(text, Size, name.begin()); }

  /// The size of `bindings` if there is none such.
  [[nodiscard]] constexpr std::size_t find(std::span<const StaticBinding> bindings) const {
    std::size_t i = 0;
    while (i < bindings.size() && (Size == 0 ? i != index : bindings[i].name != name.data())) {
      ++i;
    }
    return i;
  }
};

template <std::size_t Size>
BindingKey(const char (&)[Size]) -> BindingKey<Size>;

}  // namespace detail

/// A generated model. It is only pointers: all that changes is in memory that the caller owns.
template <class Plan>
class StaticModel {
 public:
  /// The scratch holds the inputs and the outputs too. The state is what lasts from one run to the next.
  static constexpr std::size_t scratch_bytes = Plan::scratch_bytes;
  static constexpr std::size_t state_bytes = Plan::state_bytes;
  static constexpr std::size_t arena_bytes = scratch_bytes + state_bytes;
  static constexpr std::size_t weight_bytes = Plan::weight_bytes;
  static constexpr std::size_t input_count = Plan::inputs.size();
  static constexpr std::size_t output_count = Plan::outputs.size();
  static constexpr std::size_t layer_count = Plan::layer_count;

  struct alignas(Plan::alignment) Arena {
    std::array<std::byte, arena_bytes> bytes;
  };
  struct alignas(Plan::alignment) Scratch {
    std::array<std::byte, scratch_bytes> bytes;
  };
  struct alignas(Plan::alignment) State {
    std::array<std::byte, state_bytes> bytes;
  };

  explicit StaticModel(Arena& arena) : scratch_(arena.bytes.data()), state_(scratch_ + scratch_bytes) { reset(); }

  /// Between runs, others may use the scratch.
  StaticModel(Scratch& scratch, State& state) : scratch_(scratch.bytes.data()), state_(state.bytes.data()) { reset(); }

  /// `input<0>()` or `input<"image">()`. A run may overwrite it, and writing to it may overwrite the outputs.
  template <detail::BindingKey Key = 0>
  [[nodiscard]] auto input() const {
    constexpr std::size_t index = Key.find(Plan::inputs);
    static_assert(index < input_count, "the model has no such input");
    return tensor<typename Plan::Inputs, Plan::inputs, index>();
  }

  template <detail::BindingKey Key = 0>
  [[nodiscard]] auto output() const {
    constexpr std::size_t index = Key.find(Plan::outputs);
    static_assert(index < output_count, "the model has no such output");
    return tensor<typename Plan::Outputs, Plan::outputs, index>();
  }

  /// A Fault is an error that only the data reveals, such as an index out of range. It leaves the state as it was.
  [[nodiscard]] Fault run() const { return Plan::run(scratch_, state_, detail::NoHooks{}); }

  /// The same, with a call of each function around each layer.
  template <std::invocable<const StaticLayer&> Before, std::invocable<const StaticLayer&> After>
  [[nodiscard]] Fault run(Before&& before, After&& after) const {
    return Plan::run(scratch_, state_, detail::Hooks<Before, After>{before, after});
  }

  /// Gives the state of a streaming model its first value.
  void reset() const { Plan::reset(state_); }

 private:
  template <class List, const auto& Bindings, std::size_t Index>
  [[nodiscard]] auto tensor() const {
    using Tensor = typename decltype(detail::tensor_at<Index>(List{}))::type;
    constexpr detail::StaticBinding binding = Bindings[std::min(Index, Bindings.size() - 1)];
    void* data = const_cast<void*>(binding.place.in(scratch_));
    return Tensor(static_cast<typename Tensor::value_type*>(data), binding.quantization);
  }

  std::byte* scratch_;
  std::byte* state_;
};

}  // namespace inlay
