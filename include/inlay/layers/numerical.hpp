// Determinants and the discrete Fourier transform.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

/// Inputs: x [..., M, M]. Output: [...].
struct Determinant {
  static constexpr LayerTraits traits{.id = 83, .name = "Determinant"};

  static Status infer_types(Inference& in) { return in.expect_float(0, "the input"); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 2));
    Shape shape = in.shape(0);
    if (!detail::extents_agree(shape.back(), shape[shape.rank() - 2])) {
      return detail::malformed("the input {} does not hold square matrices", shape);
    }
    shape.pop_back();
    shape.pop_back();
    return in.yield(shape);
  }
};

/// Inputs: x [..., length, 2], as real and imaginary parts. Neither direction divides by the length.
struct Fourier {
  static constexpr LayerTraits traits{.id = 84, .name = "Fourier"};

  bool inverse = false;

  void fields(Fields& field) { field(1, "inverse", inverse); }

  static Status infer_types(Inference& in) { return in.expect_float(0, "the input"); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 2));
    Shape shape = in.shape(0);
    shape.back() = 2;
    INLAY_TRY(in.expect_shape(0, "the input", shape));
    return in.yield(shape);
  }
};

}  // namespace inlay
