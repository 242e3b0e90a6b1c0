// Pool: a maximum, mean or sum over a sliding window. Global pooling is a Reduce.
#pragma once

#include "inlay/layers/window.hpp"

namespace inlay {

enum class PoolOp : std::uint8_t { Max, Average, Sum };

constexpr const char* enum_names(PoolOp /*tag*/) { return "Max Average Sum"; }

/// Inputs: x [N, spatial..., C]. A window that covers no input gives the lowest finite value (Max) or 0.
struct Pool {
  static constexpr LayerTraits traits{.id = 7, .name = "Pool"};

  PoolOp op = PoolOp::Max;
  Dims kernel{};
  Window window{};
  Overhang overhang = Overhang::Drop;
  /// Whether Average counts padding in its divisor. It never counts an overhang past the padding.
  bool count_padding = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "kernel", kernel);
    window.fields(field);
    field(3, "overhang", overhang);
    field(4, "count_padding", count_padding);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the input", 3, detail::max_spatial_rank + 2));
    INLAY_TRY(in.expect_shape(0, "the input", Shape::of_rank(kernel.size() + 2)));
    INLAY_TRY(detail::check_spatial_list("kernel", kernel, kernel.size(), 1));
    INLAY_TRY_ASSIGN(in.output().shape,
                     detail::windowed_shape(window, in.shape(0), kernel, in.shape(0).back(), overhang));
    return {};
  }
};

}  // namespace inlay
