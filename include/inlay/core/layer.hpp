// What makes a struct a layer, and the per-type table through which untyped code uses it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <type_traits>

#include "inlay/core/fields.hpp"
#include "inlay/core/inference.hpp"

namespace inlay {

/// Ids below this one belong to the library.
inline constexpr std::uint32_t first_user_layer_id = 1U << 16;

struct Arity {
  std::size_t least = 1;
  std::size_t most = least;
};

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct LayerTraits {
  /// Stored in files, so permanent.
  std::uint32_t id = 0;
  const char* name = "";
  /// Inputs past `least` may be left out, unless `most` is any_number.
  Arity inputs{};
  Arity outputs{};
  /// Bit i: the output shape or the kernel's configuration depends on the elements of input i.
  /// Such inputs are always known() when a kernel is configured.
  std::uint32_t shape_inputs = 0;
  std::size_t subgraphs = 0;
  /// Otherwise infer_shapes() is skipped while an input's rank is unknown.
  bool takes_unranked = false;
  /// The kernel allocates the outputs, since only running it tells their shapes.
  bool data_dependent = false;
  /// Output 0 is input 0's bytes under another shape.
  bool view = false;
  /// The outputs depend on the shapes of the inputs, and not on their elements.
  bool reads_shapes_only = false;
};

/// A layer is a plain struct with:
///   static constexpr LayerTraits traits;
///   Status infer_shapes(Inference&) const;
///   Status infer_types(Inference&) const;        optional; runs first, and always
///   void fields(Fields&);                        if it has members
///   Ints infer_elements(const Inputs&) const;    optional; what is known of a short integer output
template <class T>
concept Layer =
    std::is_trivially_copyable_v<T> && std::default_initializable<T> && requires(const T& layer, Inference& in) {
      { T::traits } -> std::convertible_to<LayerTraits>;
      { layer.infer_shapes(in) } -> std::same_as<Status>;
    };

template <Layer... Layers>
struct LayerList {};

namespace detail {

struct LayerType {
  LayerTraits traits;
  std::size_t size;
  void (*construct)(void* layer);
  Status (*infer_shapes)(const void* layer, Inference&);
  /// These are null where the layer has none.
  void (*fields)(void* layer, Fields&) = nullptr;
  Status (*infer_types)(const void* layer, Inference&) = nullptr;
  Ints (*infer_elements)(const void* layer, const Inputs&) = nullptr;
};

/// Rules run once per node, so they are marked cold: compilers then build them small, and sooner.
template <Layer L>
struct ErasedLayer {
  [[gnu::cold]] static void construct(void* layer) { new (layer) L{}; }

  [[gnu::cold]] static void fields(void* layer, Fields& field) { static_cast<L*>(layer)->fields(field); }

  [[gnu::cold]] static Status infer_types(const void* layer, Inference& in) {
    return static_cast<const L*>(layer)->infer_types(in);
  }

  [[gnu::cold]] static Status infer_shapes(const void* layer, Inference& in) {
    return static_cast<const L*>(layer)->infer_shapes(in);
  }

  [[gnu::cold]] static Ints infer_elements(const void* layer, const Inputs& in) {
    return static_cast<const L*>(layer)->infer_elements(in);
  }

  static constexpr LayerType type() {
    LayerType type{L::traits, sizeof(L), &construct, &infer_shapes};
    if constexpr (!std::is_empty_v<L>) {
      type.fields = &fields;
    }
    if constexpr (requires { &L::infer_types; }) {
      type.infer_types = &infer_types;
    }
    if constexpr (requires { &L::infer_elements; }) {
      type.infer_elements = &infer_elements;
    }
    return type;
  }
};

template <Layer L>
inline constexpr LayerType layer_type = ErasedLayer<L>::type();

template <class... Lists>
struct Joined;

template <class List>
struct Joined<List> {
  using Type = List;
};

template <class... A, class... B, class... Rest>
struct Joined<LayerList<A...>, LayerList<B...>, Rest...> : Joined<LayerList<A..., B...>, Rest...> {};

}  // namespace detail

/// `JoinLayers<AllLayers, LayerList<MyLayer>>`
template <class... Lists>
using JoinLayers = typename detail::Joined<Lists...>::Type;

}  // namespace inlay
