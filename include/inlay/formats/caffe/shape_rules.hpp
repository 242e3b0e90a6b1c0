// Layers that move, cut or pick elements.
#pragma once

#include <limits>

#include "inlay/formats/caffe/lowering.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/selection.hpp"

namespace inlay::detail::caffe {

inline Status lower_split(Lowering& in) {
  in.tops.assign(in.layer.tops.size(), in.x());
  return {};
}

/// It has no top, so no output ever needs it.
inline Status lower_silence(Lowering& /*in*/) { return {}; }

inline Status lower_parameter(Lowering& in) {
  INLAY_TRY_ASSIGN(const ValueId values, in.take_weights("values", shape_from(in.settings.child("shape"))));
  return in.yield(values);
}

/// `axis`, or its older spelling.
inline Result<std::size_t> axis_or(const Lowering& in, const char* older) {
  if (in.settings.has("axis") && in.settings.has(older)) {
    return malformed("it has both axis and {}", older);
  }
  return in.axis(in.settings.has(older) ? older : "axis", 1);
}

inline Status lower_concat(Lowering& in) {
  INLAY_TRY_ASSIGN(const std::size_t axis, axis_or(in, "concat_dim"));
  return in.yield(in.concat(axis, in.bottoms));
}

inline Status lower_slice(Lowering& in) {
  INLAY_TRY_ASSIGN(const std::size_t axis, axis_or(in, "slice_dim"));
  const std::int64_t extent = in.shape()[axis];
  const std::size_t parts = in.layer.tops.size();
  std::vector<std::int64_t> ends = in.settings.integers("slice_point");
  if (ends.empty()) {
    if (extent != dynamic && extent % static_cast<std::int64_t>(parts) != 0) {
      return malformed("axis {} of {} does not divide into {} equal parts", axis, in.shape(), parts);
    }
    in.tops = in.graph.add_multi(Split{static_cast<std::int64_t>(axis)}, {in.x()}, parts);
    return {};
  }
  ends.push_back(extent == dynamic ? max_extent : extent);
  std::int64_t start = 0;
  for (const std::int64_t end : ends) {
    if (end <= start) {
      return malformed("each slice_point must be above the one before, and inside axis {} of {}", axis, in.shape());
    }
    in.tops.push_back(in.slice(in.x(), axis, start, end));
    start = end;
  }
  return {};
}

/// Replaces axes [first, last) by `middle`.
inline Status replace_axes(Lowering& in, std::int64_t first, std::int64_t last, const Dims& middle) {
  if (first < 0 || first > last || last > static_cast<std::int64_t>(in.rank())) {
    return malformed("axes {} to {} do not fit {}", first, last, in.shape());
  }
  Ints head = Ints::filled(static_cast<std::size_t>(first), 0);
  head.append(middle);
  if (middle.overflowed()) {
    return unsupported("its shape has more than {} axes", max_rank);
  }
  std::vector<ValueId> pieces{in.graph.ints(head)};
  if (static_cast<std::size_t>(last) < in.rank()) {
    pieces.push_back(in.extents(in.x(), static_cast<std::size_t>(last), in.rank()));
  }
  return in.yield(in.graph.add(Reshape{.zero_copies = true}, {in.x(), in.concat(0, pieces)}));
}

inline Status lower_reshape(Lowering& in) {
  const auto rank = static_cast<std::int64_t>(in.rank());
  const std::int64_t axis = in.settings.integer("axis");
  const std::int64_t first = axis < 0 ? axis + rank + 1 : axis;
  const std::int64_t count = in.settings.integer("num_axes", -1);
  return replace_axes(in, first, count == -1 ? rank : first + count, shape_from(in.settings.child("shape")));
}

inline Status lower_flatten(Lowering& in) {
  INLAY_TRY_ASSIGN(const std::size_t first, in.axis("axis", 1));
  INLAY_TRY_ASSIGN(const std::size_t last, in.axis("end_axis", -1));
  return replace_axes(in, static_cast<std::int64_t>(first), static_cast<std::int64_t>(last) + 1, {-1});
}

/// The axes that `order` leaves out follow, in their own order.
inline Status lower_permute(Lowering& in) {
  INLAY_TRY_ASSIGN(Dims order, resolve_axes(in.settings.integers("order"), in.rank()));
  for (std::size_t axis = 0; axis < in.rank(); ++axis) {
    if (!has_axis(order, axis)) {
      order.push_back(static_cast<std::int64_t>(axis));
    }
  }
  return in.yield(in.transpose(in.x(), order));
}

inline Status lower_tile(Lowering& in) {
  INLAY_TRY_ASSIGN(const std::size_t axis, in.axis("axis", 1));
  Dims repeats = Dims::filled(in.rank(), 1);
  INLAY_TRY_ASSIGN(repeats[axis], in.positive("tiles"));
  return in.yield(in.graph.add(Tile{}, {in.x(), in.graph.ints(repeats)}));
}

inline Status lower_shuffle_channel(Lowering& in) {
  INLAY_TRY(in.need_rank(4, 4));
  INLAY_TRY_ASSIGN(const std::int64_t groups, in.positive("group", 1));
  const std::int64_t channels = in.shape()[1];
  INLAY_TRY(in.need_static({channels}));
  if (channels % groups != 0) {
    return malformed("{} channels do not divide into {} groups", channels, groups);
  }
  const ValueId grouped = in.reshape(in.channels_last(in.x()), {0, 0, 0, groups, channels / groups});
  return in.yield(in.channels_first(in.reshape(in.transpose(grouped, {0, 1, 2, 4, 3}), {0, 0, 0, channels})));
}

inline Status lower_crop(Lowering& in) {
  INLAY_TRY_ASSIGN(const std::size_t axis, in.axis("axis", 2));
  INLAY_TRY(in.need_rank(in.rank(), in.rank(), 1));
  const std::vector<std::int64_t> listed = in.settings.integers("offset");
  const std::size_t count = in.rank() - axis;
  const Dims offsets = listed.size() > 1 ? Dims(listed) : Dims::filled(count, in.settings.integer("offset"));
  if (listed.size() > 1 && listed.size() != count) {
    return malformed("it has {} offsets for {} axes", listed.size(), count);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t extent = in.shape()[axis + i];
    if (offsets[i] < 0 || (extent != dynamic && offsets[i] + in.shape(1)[axis + i] > extent)) {
      return malformed("{} at the offsets {} does not fit inside {}", in.shape(1), offsets, in.shape());
    }
  }
  const ValueId starts = in.graph.ints(offsets);
  const ValueId sizes = in.extents(in.bottoms[1], axis, in.rank());
  const ValueId ends = in.binary(BinaryOp::Add, starts, sizes);
  const ValueId cut = in.graph.add(Slice{}, {in.x(), starts, ends, in.graph.ints(axis_range(axis, in.rank()))});
  if (in.graph.shape(cut).is_static()) {
    return in.yield(cut);
  }
  // Slice would clamp a crop that does not fit. This makes it an error, and restores the extents that are known.
  const ValueId target = in.concat(0, {in.graph.ints(Dims::filled(axis, 0)), sizes});
  return in.yield(in.graph.add(Reshape{.zero_copies = true}, {cut, target}));
}

inline Status lower_batch_reindex(Lowering& in) {
  INLAY_TRY(in.need_rank(1, 1, 1));
  return in.yield(in.graph.add(Gather{}, {in.x(), in.cast(in.bottoms[1], DType::Int64)}));
}

/// Keeps the items whose entry in the last bottom is not zero.
inline Status lower_filter(Lowering& in) {
  const ValueId selector = in.bottoms.back();
  for (const ValueId bottom : in.bottoms) {
    if (!extents_agree(in.graph.shape(bottom).at_or(0, 0), in.graph.shape(selector).product())) {
      return malformed("the selector {} needs one entry for each item of {}", in.graph.shape(selector),
                       in.graph.shape(bottom));
    }
  }
  const ValueId kept = in.reshape(in.graph.add(NonZero{}, {in.reshape(selector, {-1})}), {-1});
  for (std::size_t i = 0; i + 1 < in.bottoms.size(); ++i) {
    in.tops.push_back(in.graph.add(Gather{}, {in.bottoms[i], kept}));
  }
  return {};
}

struct Ranking {
  ValueId values;
  /// As floats.
  ValueId indices;
};

/// Caffe breaks ties towards the higher index.
inline Ranking rank_along(Lowering& in, ValueId x, std::size_t axis, std::int64_t count) {
  const auto along = static_cast<std::int64_t>(axis);
  if (count == 1) {
    return {in.reduce(ReduceOp::Max, x, {along}),
            in.cast(in.graph.add(ArgReduce{.axis = along, .last = true}, {x}), DType::Float32)};
  }
  const ValueId reversed = in.slice(x, axis, -1, -max_extent, -1);
  const std::vector<ValueId> best = in.graph.add_multi(TopK{.axis = along}, {reversed, in.graph.ints({count})}, 2);
  const ValueId last = in.binary(BinaryOp::Sub, in.extents(x, axis, axis + 1), in.graph.ints({1}));
  return {best[0], in.cast(in.binary(BinaryOp::Sub, last, best[1]), DType::Float32)};
}

inline Status lower_argmax(Lowering& in) {
  INLAY_TRY(in.need_rank(1));
  INLAY_TRY_ASSIGN(const std::int64_t count, in.positive("top_k", 1));
  const bool with_values = in.settings.flag("out_max_val");
  if (in.settings.has("axis")) {
    INLAY_TRY_ASSIGN(const std::size_t axis, in.axis("axis", 0));
    const Ranking best = rank_along(in, in.x(), axis, count);
    return in.yield(with_values ? best.values : best.indices);
  }
  const Ranking best = rank_along(in, in.reshape(in.x(), {0, 1, -1}), 2, count);
  Dims extents{0, 0, 0};
  extents.append(Dims::filled(std::max<std::size_t>(in.rank(), 3) - 3, 1));
  return in.yield(in.reshape(with_values ? in.concat(1, {best.indices, best.values}) : best.indices, extents));
}

}  // namespace inlay::detail::caffe
