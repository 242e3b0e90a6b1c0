// Writing by index into a copy of a tensor. Indices work as in gather.hpp, and updates apply in order.
#pragma once

#include "inlay/layers/gather.hpp"

namespace inlay {

enum class ScatterOp : std::uint8_t { Replace, Add, Mul, Min, Max };

constexpr const char* enum_names(ScatterOp /*tag*/) { return "Replace Add Mul Min Max"; }

namespace detail {

[[gnu::cold]] inline Status check_scatter_types(const Inference& in) {
  INLAY_TRY(in.expect_integer(1, "the index tensor"));
  return in.expect_same_types(2);
}

}  // namespace detail

/// Inputs: x, indices, updates (of the indices' shape).
struct ScatterElements {
  static constexpr LayerTraits traits{.id = 33, .name = "ScatterElements", .inputs = {3}};

  std::int64_t axis = 0;
  ScatterOp op = ScatterOp::Replace;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "op", op);
  }

  static Status infer_types(Inference& in) { return detail::check_scatter_types(in); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_element_indices(in, axis));
    INLAY_TRY(in.expect_shape(2, "the update tensor", in.shape(1)));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x, indices [..., tuple], updates (one slice per tuple).
struct ScatterNd {
  static constexpr LayerTraits traits{.id = 34, .name = "ScatterNd", .inputs = {3}};

  ScatterOp op = ScatterOp::Replace;

  void fields(Fields& field) { field(1, "op", op); }

  static Status infer_types(Inference& in) { return detail::check_scatter_types(in); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(const Shape updates, detail::selected_by_tuples(in, 0));
    INLAY_TRY(in.expect_shape(2, "the update tensor", updates));
    return in.yield(in.shape(0));
  }
};

}  // namespace inlay
