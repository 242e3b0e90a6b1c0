// Pad: a border around a tensor.
#pragma once

#include "inlay/layers/slice.hpp"

namespace inlay {

enum class PadMode : std::uint8_t {
  Constant,
  Edge,       ///< a a | a b c
  Reflect,    ///< c b | a b c
  Symmetric,  ///< b a | a b c
  Wrap,       ///< b c | a b c
};

constexpr const char* enum_names(PadMode /*tag*/) { return "Constant Edge Reflect Symmetric Wrap"; }

namespace detail {

/// For every axis of the input.
struct Border {
  Dims begin;
  Dims end;
};

/// Needs the pads and the axes to be absent_or_known.
[[gnu::cold]] inline Result<Border> pad_border(const Inputs& in) {
  const std::size_t rank = in.shape(0).rank();
  INLAY_TRY_ASSIGN(const Dims axes, listed_axes(in, 3, rank));
  const Ints pads = in.ints(1);
  const auto fits = [](std::int64_t pad) { return pad >= -max_extent && pad <= max_extent; };
  if (in.shape(1).count() != 2 * axes.size() || !std::all_of(pads.begin(), pads.end(), fits)) {
    return malformed("the pads are {}, expected {} numbers within {}", pads, 2 * axes.size(), max_extent);
  }
  Border result{Dims::filled(rank, 0), Dims::filled(rank, 0)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    result.begin[static_cast<std::size_t>(axes[i])] = pads[i];
    result.end[static_cast<std::size_t>(axes[i])] = pads[axes.size() + i];
  }
  return result;
}

}  // namespace detail

/// Inputs: x, pads (all beginnings, then all ends), value? (one element; 0 if left out), axes? (all if left out).
/// A negative pad crops, and does so before the rest is added.
struct Pad {
  static constexpr LayerTraits traits{.id = 27, .name = "Pad", .inputs = {2, 4}, .shape_inputs = 0b1010};

  PadMode mode = PadMode::Constant;

  void fields(Fields& field) { field(1, "mode", mode); }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_integer(1, "the list of pads"));
    INLAY_TRY(in.expect_type(2, "the padding value", in.type(0)));
    return in.expect_integer(3, "the list of axes");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_count(2, "the padding value", 1));
    Shape shape = in.shape(0);
    if (!in.known(1) || !in.absent_or_known(3)) {
      return in.yield(Shape::of_rank(shape.rank()));
    }
    INLAY_TRY_ASSIGN(const detail::Border pads, detail::pad_border(in));
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == dynamic) {
        continue;
      }
      const std::int64_t kept =
          shape[axis] + std::min<std::int64_t>(pads.begin[axis], 0) + std::min<std::int64_t>(pads.end[axis], 0);
      shape[axis] += pads.begin[axis] + pads.end[axis];
      if (shape[axis] < 0 || (mode != PadMode::Constant && kept <= 0 && shape[axis] > 0)) {
        return detail::malformed("pads of {} and {} leave nothing of {}", pads.begin, pads.end, in.shape(0));
      }
    }
    return in.yield(shape);
  }
};

}  // namespace inlay
