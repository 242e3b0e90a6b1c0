// Cast: a change of element type.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

/// Inputs: x. Floats truncate and saturate into integers; integers wrap into narrower ones.
struct Cast {
  static constexpr LayerTraits traits{.id = 4, .name = "Cast"};

  DType to = DType::Float32;
  /// Keep the bits instead of the value. The two types must be of one size.
  bool bitwise = false;
  /// From float32 to a float of 16 bits: the layers that compute in float32 may read the input instead, unrounded.
  bool may_stay_wide = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "to", to);
    field(2, "bitwise", bitwise);
    field(3, "may_stay_wide", may_stay_wide);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    in.output().type = to;
    if (bitwise && size_of(to) != size_of(in.type(0))) {
      return detail::malformed("the bits of {} do not fit {}", in.type(0), to);
    }
    return {};
  }

  static Status infer_shapes(Inference& in) { return in.yield(in.shape(0)); }

  [[nodiscard]] Ints infer_elements(const Inputs& in) const {
    return is_signed_integer(in.type(0)) && !bitwise ? in.ints(0) : Ints();
  }
};

}  // namespace inlay
