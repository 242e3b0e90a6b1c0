// Between real numbers and stored integers. Parsers put these around float layers, and a pass then replaces each
// Dequantize, layer, Quantize pattern that has an integer kernel.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {
namespace detail {

/// The scale (input 1) has one element, one per index of `axis`, or, with blocks, x's shape with that axis divided.
[[gnu::cold]] inline Status check_scale_shape(const Inference& in, std::int64_t axis, std::int64_t block) {
  const Shape& x = in.shape(0);
  INLAY_TRY(in.expect_count(2, "the zero point", in.shape(1).product()));
  if (block < 0 || block > max_extent) {
    return malformed("the block size {} is out of range", block);
  }
  if (extents_agree(in.shape(1).product(), 1) && block == 0) {
    return {};
  }
  INLAY_TRY_ASSIGN(const std::size_t scaled, resolve_axis(axis, x.rank()));
  if (block == 0) {
    return in.expect_shape(1, "the scale", {x[scaled]});
  }
  Shape blocks = x;
  blocks[scaled] = x[scaled] == dynamic ? dynamic : divide_up(x[scaled], block);
  return in.expect_shape(1, "the scale", blocks);
}

}  // namespace detail

/// Inputs: x, scale, zero point? (of type `to`). Computes round(x / scale) + zero point, saturated.
struct Quantize {
  static constexpr LayerTraits traits{.id = 38, .name = "Quantize", .inputs = {2, 3}};

  DType to = DType::Int8;
  /// Also the arithmetic of the integer layer that this one may become part of.
  Rounding rounding = Rounding::NearestEven;
  std::int64_t axis = 0;
  std::int64_t block = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "to", to);
    field(2, "rounding", rounding);
    field(3, "axis", axis);
    field(4, "block", block);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    in.output().type = to;
    if (!is_integer(to) || size_of(to) > 4) {
      return detail::unsupported("cannot quantize to {}", to);
    }
    INLAY_TRY(in.expect_float(0, "the input"));
    INLAY_TRY(in.expect_float(1, "the scale"));
    return in.expect_type(2, "the zero point", to);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_scale_shape(in, axis, block));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x, scale, zero point? (of x's type). Computes (x - zero point) * scale, in the scale's type.
struct Dequantize {
  static constexpr LayerTraits traits{.id = 39, .name = "Dequantize", .inputs = {2, 3}};

  std::int64_t axis = 0;
  std::int64_t block = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "block", block);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = in.type(1);
    INLAY_TRY(in.expect_integer(0, "the input"));
    INLAY_TRY(in.expect_float(1, "the scale"));
    return in.expect_same_types(2);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_scale_shape(in, axis, block));
    return in.yield(in.shape(0));
  }
};

}  // namespace inlay
