// The layers with which Caffe's forks resize an image.
#pragma once

#include "inlay/formats/caffe/lowering.hpp"
#include "inlay/formats/common/term_arrays.hpp"
#include "inlay/layers/resize.hpp"

namespace inlay::detail::caffe {

inline Status yield_resized(Lowering& in, const Resize& layer, formula::Term x, formula::Term size) {
  return in.yield(in.channels_first(in.graph.add(layer, {in.channels_last(x.id), no_value, size.id})));
}

/// As in the ports of YOLO, it repeats each pixel. SegNet's layer of this name has a second bottom, and is refused.
inline Status lower_upsample(Lowering& in) {
  INLAY_TRY(in.need_rank(4, 4));
  const float scale = in.settings.real("scale");
  if (!(scale >= 1 && scale <= 65536) || scale != std::trunc(scale)) {
    return unsupported("scale is {}, expected a whole number from 1 to 65536", scale);
  }
  const formula::Term x{&in.graph, in.x()};
  const Resize layer{.coordinates = Coordinates::HalfPixel, .axes = {1, 2}};
  return yield_resized(in, layer, x, shape_of(x, 2) * double{scale});
}

/// DeepLab's and PSPNet's: bilinear, with the corners aligned. Negative pads crop first.
inline Status lower_interp(Lowering& in) {
  INLAY_TRY(in.need_rank(4, 4));
  const Settings& settings = in.settings;
  const std::int64_t before = settings.integer("pad_beg");
  const std::int64_t after = settings.integer("pad_end");
  const bool by_factor = settings.has("zoom_factor") || settings.has("shrink_factor");
  const bool by_size = settings.has("height") || settings.has("width");
  if (before > 0 || after > 0 || int{by_factor} + int{by_size} + static_cast<int>(in.bottoms.size()) != 2) {
    return malformed("it needs pads of at most 0, and just one of: factors, a height and a width, a second bottom");
  }
  formula::Term x{&in.graph, in.x()};
  if (before != 0 || after != 0) {
    x = formula::add(Pad{}, {x, x.ints({0, 0, before, before, 0, 0, after, after})});
  }
  formula::Term size = shape_of(x.sibling(in.bottoms.back()), 2);
  if (by_factor) {
    INLAY_TRY_ASSIGN(const std::int64_t shrink, in.positive("shrink_factor", 1));
    INLAY_TRY_ASSIGN(const std::int64_t zoom, in.positive("zoom_factor", 1));
    size = (shape_of(x, 2) - 1) / shrink * zoom + 1;
  } else if (by_size) {
    INLAY_TRY_ASSIGN(const std::int64_t height, in.positive("height"));
    INLAY_TRY_ASSIGN(const std::int64_t width, in.positive("width"));
    size = x.ints({height, width});
  }
  return yield_resized(
      in, {.interpolation = Interpolation::Linear, .coordinates = Coordinates::AlignCorners, .axes = {1, 2}}, x, size);
}

}  // namespace inlay::detail::caffe
