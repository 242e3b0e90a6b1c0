// What a generated header builds on: tensors with their extents in their types, typed steps, and the model around them.
#pragma once

#include <array>
#include <cstring>
#include <limits>
#include <string_view>
#include <utility>

#include "inlay/kernels/dispatch.hpp"

namespace inlay {

/// Contiguous row-major elements that someone else owns.
template <Element T, std::size_t... Extents>
class StaticTensor {
 public:
  using value_type = std::remove_const_t<T>;
  static constexpr std::array<std::size_t, sizeof...(Extents)> shape{Extents...};

  constexpr explicit StaticTensor(T* data, Quantization quantization = {}) : data_(data), quantization_(quantization) {}

  template <class Other, std::size_t... Others>
  constexpr StaticTensor(const StaticTensor<Other, Others...>& other)
      : data_(static_cast<T*>(static_cast<Untyped*>(other.data()))), quantization_(other.quantization()) {
    check<Other, (Others * ... * 1)>();
    static_assert(std::is_same_v<std::index_sequence<Extents...>, std::index_sequence<Others...>>,
                  "wrong shape: the two tensors have different extents");
  }

  [[nodiscard]] static constexpr std::size_t size() { return (Extents * ... * 1); }
  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr T* begin() const { return data_; }
  [[nodiscard]] constexpr T* end() const { return data_ + size(); }
  [[nodiscard]] constexpr Quantization quantization() const { return quantization_; }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }

  /// Each copies exactly size() elements of exactly this type.
  template <class Other, std::size_t Count>
  void assign(const std::array<Other, Count>& from) const {
    copy<Count>(from.data());
  }
  template <class Other, std::size_t Count>
  void assign(const Other (&from)[Count]) const {
    copy<Count>(from);
  }
  template <class Other, std::size_t... Others>
  void assign(const StaticTensor<Other, Others...>& from) const {
    copy<size()>(StaticTensor<const T, Extents...>(from).data());
  }

 private:
  using Untyped = std::conditional_t<std::is_const_v<T>, const void, void>;

  template <class Other, std::size_t Count>
  static constexpr void check() {
    static_assert(std::is_same_v<value_type, std::remove_const_t<Other>>,
                  "wrong type: the data's elements are not of the tensor's type");
    static_assert(Count == size(), "wrong shape: the data does not have as many elements as the tensor");
  }

  template <std::size_t Count, class Other>
  void copy(const Other* from) const {
    static_assert(!std::is_const_v<T>, "an output is read-only");
    check<Other, Count>();
    if constexpr (Count != 0) {
      std::memmove(const_cast<value_type*>(data_), from, Count * sizeof(T));
    }
  }

  T* data_;
  Quantization quantization_;
};

namespace detail {

/// For a step outside any loop, whose numbers are the offsets themselves.
struct OwnOffsets {
  INLAY_FORCE_INLINE constexpr std::size_t operator[](std::size_t offset) const { return offset; }
};

/// Where a tensor is: in the arena, in constant data, or nowhere.
struct Place {
  static constexpr std::size_t outside = ~std::size_t{0};

  const void* constant = nullptr;
  std::size_t offset = outside;

  template <class Offsets = OwnOffsets>
  [[nodiscard]] INLAY_FORCE_INLINE const void* in(const std::byte* arena, Offsets offsets = {}) const {
    return offset != outside ? arena + offsets[offset] : constant;
  }
};

constexpr Place at(std::size_t offset) { return {nullptr, offset}; }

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
  std::array<std::size_t, OutputCount> outputs{};
  const void* packed = nullptr;
  const void* table = nullptr;
  std::size_t scratch = 0;
  std::size_t worker_scratch = 0;
};

template <const auto& Step, class Offsets, std::size_t... In, std::size_t... Out>
INLAY_FORCE_INLINE auto call_kernel(std::byte* arena, Offsets offsets, std::index_sequence<In...> /*inputs*/,
                                    std::index_sequence<Out...> /*outputs*/) {
  const std::array<const void*, sizeof...(In)> inputs{Step.inputs[In].in(arena, offsets)...};
  const std::array<void*, sizeof...(Out)> outputs{(arena + offsets[Step.outputs[Out]])...};
  return std::remove_cvref_t<decltype(Step)>::Typed::run(
      Step.params, Operands{inputs.data(), outputs.data(), Step.packed, Step.table, arena + offsets[Step.scratch],
                            arena + offsets[Step.worker_scratch]});
}

/// One function a step: the compiler then drops the paths that its parameters rule out, and the steps share their
/// stack. In a loop, a step's numbers are indices into this trip's `offsets`.
template <const auto& Step, class Offsets = OwnOffsets>
[[gnu::noinline]] auto run_step(std::byte* arena, Offsets offsets = {}) {
  refuse_to_link_with_other_flags();
  return call_kernel<Step>(arena, offsets, std::make_index_sequence<Step.inputs.size()>{},
                           std::make_index_sequence<Step.outputs.size()>{});
}

/// Raise it in any release that changes a kernel's Params, table or packed data, so that older headers fail to compile.
inline constexpr std::uint32_t generated_format_version = 7;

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

/// A generated model. It is one pointer: all that changes is in the arena, which the caller owns.
template <class Plan>
class StaticModel {
 public:
  /// Inputs, outputs, state and scratch included.
  static constexpr std::size_t arena_bytes = Plan::arena_bytes;
  static constexpr std::size_t weight_bytes = Plan::weight_bytes;
  static constexpr std::size_t input_count = Plan::inputs.size();
  static constexpr std::size_t output_count = Plan::outputs.size();

  struct alignas(Plan::alignment) Arena {
    std::array<std::byte, arena_bytes> bytes;
  };

  explicit StaticModel(Arena& arena) : arena_(arena.bytes.data()) { reset(); }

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
  [[nodiscard]] Fault run() const { return Plan::run(arena_); }

  /// Gives the state of a streaming model its first value.
  void reset() const { Plan::reset(arena_); }

 private:
  template <class List, const auto& Bindings, std::size_t Index>
  [[nodiscard]] auto tensor() const {
    using Tensor = typename decltype(detail::tensor_at<Index>(List{}))::type;
    constexpr detail::StaticBinding binding = Bindings[std::min(Index, Bindings.size() - 1)];
    void* data = const_cast<void*>(binding.place.in(arena_));
    return Tensor(static_cast<typename Tensor::value_type*>(data), binding.quantization);
  }

  std::byte* arena_;
};

}  // namespace inlay

template <class T, std::size_t... Extents>
inline constexpr bool std::ranges::enable_borrowed_range<inlay::StaticTensor<T, Extents...>> = true;
