// StableHLO's gather and scatter, which JAX writes for indexing. Each index stands for a window of the tensor.
#pragma once

#include "inlay/formats/tflite/stablehlo_options.hpp"

namespace inlay::detail::tflite {

inline Dims other_axes(const Dims& axes, std::size_t rank) {
  Dims others;
  for (const std::int64_t axis : axis_range(0, rank)) {
    if (!has_axis(axes, static_cast<std::size_t>(axis))) {
      others.push_back(axis);
    }
  }
  return others;
}

/// Undoes transpose(x, order). An order that is no permutation is left for Transpose to refuse.
inline Term transpose_back(Term x, const Dims& order) {
  const Result<Dims> checked = resolve_order(order, order.size());
  return transpose(x, checked ? inverse_permutation(*checked) : order);
}

/// The windows of input 0 that a gather reads or a scatter writes, in the terms of GatherNd and ScatterNd. Those take
/// whole axes for granted, so only the others have coordinates.
struct IndexedWindows {
  /// Input 1 holds where the windows start along the axes in option `map_id`, as vectors along `vector_axis`.
  IndexedWindows(Operation& op, const Dims& sizes, int map_id, std::int64_t vector_axis) {
    const Shape shape = op.shape(0);
    order = option_axes(op, map_id, shape.rank());
    const auto given = static_cast<std::int64_t>(order.size());
    for (const std::int64_t axis : other_axes(order, shape.rank())) {
      const auto i = static_cast<std::size_t>(axis);
      if (order.empty() || sizes[i] != shape[i]) {
        order.push_back(axis);
      }
    }
    for (const std::int64_t axis : order) {
      partial_sizes.push_back(sizes[static_cast<std::size_t>(axis)]);
    }
    extents = gather(shape_of(op.term(0)), op.term(0).ints(order));
    order.append(other_axes(order, shape.rank()));

    Term vectors = cast(op.term(1), DType::Int64);
    const auto index_rank = static_cast<std::size_t>(op.rank(1));
    if (vector_axis == op.rank(1)) {
      vectors = unsqueeze(vectors, {-1});
    } else if (op.require(vector_axis >= 0 && vector_axis < op.rank(1), "the indices have no axis {}", vector_axis)) {
      vectors = move_axis(vectors, index_rank, static_cast<std::size_t>(vector_axis), index_rank - 1);
    }
    batch = shape_of(vectors, 0, -1);
    batch_rank = std::max<std::size_t>(vectors.shape().rank(), 1) - 1;
    starts = pad_end(reshape(vectors, {product_of(batch), given}), 1,
                     static_cast<std::int64_t>(partial_sizes.size()) - given);
  }

  /// [windows, partial sizes..., coordinates]
  [[nodiscard]] Term cells(Term first) const {
    for (std::size_t i = 0; i < partial_sizes.size(); ++i) {
      Dims step = Dims::filled(partial_sizes.size(), 0);
      step[i] = 1;
      first = unsqueeze(first, {-2}) + unsqueeze(counting(first.ints({partial_sizes[i]})), {1}) * first.ints(step);
    }
    return first;
  }

  /// Brings the input's partial axes to the front.
  Dims order;
  /// Along the partial axes: of a window, and of the input.
  Dims partial_sizes;
  Term extents;
  /// [windows, coordinates]
  Term starts;
  /// The shape in which the windows are listed.
  Term batch;
  std::size_t batch_rank = 0;
};

/// An order that leaves a new first axis where it is.
inline Dims after_first_axis(const Dims& order) {
  Dims shifted{0};
  for (const std::int64_t axis : order) {
    shifted.push_back(axis + 1);
  }
  return shifted;
}

/// A window that starts too far out is moved until it fits. One that is too large starts at 0, and fails in GatherNd.
inline void lower_stablehlo_gather(Operation& op) {
  const auto rank = static_cast<std::size_t>(op.rank(0));
  const Dims sizes(option_list(op, 4, rank, 1));
  const IndexedWindows windows(op, sizes, 2, newer_options(op).scalar<std::int64_t>(3));
  const Term last = windows.extents - windows.extents.ints(windows.partial_sizes);
  const Term cells = windows.cells(maximum(minimum(windows.starts, last), 0));
  const Term read = add(GatherNd{}, {transpose(op.term(0), windows.order), cells});

  const Dims kept = other_axes(option_axes(op, 1, rank), rank);
  const Term listed = reshape(transpose_back(read, after_first_axis(windows.order)),
                              {windows.batch, gather(read.ints(sizes), read.ints(kept))});
  const std::size_t result_rank = windows.batch_rank + kept.size();
  const Dims window_axes = option_axes(op, 0, result_rank);
  Dims places = other_axes(window_axes, result_rank);
  places.append(window_axes);
  op.require(window_axes.size() == kept.size(), "it places {} axes of a window, which has {}", window_axes.size(),
             kept.size());
  op.yield(transpose_back(listed, places).id);
}

/// Inputs: x, indices, updates. An update that falls outside goes to a spare row, which is then cut off.
inline void lower_stablehlo_scatter(Operation& op) {
  const auto rank = static_cast<std::size_t>(op.rank(0));
  const auto update_rank = static_cast<std::size_t>(op.rank(2));
  const Dims window_axes = option_axes(op, 1, update_rank);
  const Dims kept = other_axes(option_axes(op, 2, rank), rank);
  op.require(op.input_count() == 3 && window_axes.size() == kept.size(),
             "it needs one tensor of updates, with {} axes for a window", kept.size());
  Dims sizes = Dims::filled(rank, 1);
  for (std::size_t i = 0; i < kept.size() && op.builder.status(); ++i) {
    sizes[static_cast<std::size_t>(kept[i])] = op.shape(2)[static_cast<std::size_t>(window_axes[i])];
  }
  if (!Shape(sizes).is_static()) {
    return op.fail(unsupported("the size of its window must be fixed"));
  }
  const IndexedWindows windows(op, sizes, 3, newer_options(op).scalar<std::int64_t>(4));
  Dims windows_last = other_axes(window_axes, update_rank);
  windows_last.append(window_axes);
  Term updates = transpose(op.term(2), windows_last);
  updates =
      transpose(reshape(updates, {product_of(windows.batch), updates.ints(sizes)}), after_first_axis(windows.order));

  const Term x = transpose(op.term(0), windows.order);
  const Term cells = windows.cells(windows.starts);
  const Term inside = reduce(ReduceOp::Min, (cells >= 0) & (cells < windows.extents), x.ints({-1}));
  const Term spare = pad_end(extent(x, 0), 0, static_cast<std::int64_t>(windows.partial_sizes.size()) - 1);
  const Combiner* combiner = combiner_of(op, 6);
  const ScatterNd layer{combiner != nullptr ? combiner->scatter : ScatterOp::Replace};
  const Term written = add(layer, {pad_end(x, 0, 1), where(inside, cells, spare), updates});
  op.yield(transpose_back(slice(written, 0, 0, -1), windows.order).id);
}

inline constexpr auto indexed_window_rules = std::to_array<Rule>({
    {"STABLEHLO_GATHER", 0, lower_stablehlo_gather},
    {"STABLEHLO_SCATTER", 0, lower_stablehlo_scatter},
});

}  // namespace inlay::detail::tflite
