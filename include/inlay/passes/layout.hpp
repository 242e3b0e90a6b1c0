// Helpers for rules that look through a Transpose.
#pragma once

#include "inlay/passes/fold.hpp"

namespace inlay::detail {

/// The order of the Transpose that makes a value; empty if none does, or its input has no rank.
[[gnu::cold]] inline Dims order_behind(const Rewriter& r, ValueId id) {
  const auto* transpose = r.made_by<Transpose>(id);
  return transpose != nullptr && r.shape(r.source(id)).ranked() ? *resolve_order(transpose->order, r.shape(id).rank())
                                                                : Dims();
}

/// Whether transposing a tensor leaves its bytes as they are, because only axes of one element move.
constexpr bool moves_nothing(const Shape& shape, const Dims& order) {
  std::int64_t previous = -1;
  for (const std::int64_t axis : order) {
    if (shape[static_cast<std::size_t>(axis)] != 1 && std::exchange(previous, axis) > axis) {
      return false;
    }
  }
  return true;
}

/// Transposes a value, in one step with a Transpose that made it.
[[gnu::cold]] inline ValueId transposed(Rewriter& r, ValueId id, const Dims& order) {
  const Dims first = order_behind(r, id);
  return first.empty() ? r.emit(Transpose{order}, {id}) : r.emit(Transpose{permute(first, order)}, {r.source(id)});
}

/// Swaps a Transpose with the view that follows it. That works when each run of axes that the view splits or merges
/// lies together in memory, as the channels do in a channel shuffle.
[[gnu::cold]] inline bool sink_through_view(Rewriter& r, const Node& node, const Dims& order) {
  const Shape before = r.shape(node.inputs[0]);
  const Shape after = r.shape(node.outputs[0]);
  if (!before.is_static() || !after.is_static() || before.count() <= 1) {
    return false;
  }
  // Number the runs: two axes are in one run unless both shapes have a boundary between them.
  const auto runs_of = [&](const Shape& shape, const Shape& other) {
    Dims runs;
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      bool boundary = false;
      for (std::size_t split = 0; split <= other.rank(); ++split) {
        boundary = boundary || other.product(0, split) == shape.product(0, axis);
      }
      runs.push_back(boundary ? shape.product(0, axis) : runs.back());
    }
    return runs;
  };
  const Dims before_runs = runs_of(before, after);
  const Dims after_runs = runs_of(after, before);
  Dims stored_runs;
  for (const std::int64_t axis : inverse_permutation(order)) {
    const std::int64_t run = before_runs[static_cast<std::size_t>(axis)];
    if (before[static_cast<std::size_t>(axis)] != 1 && (stored_runs.empty() || stored_runs.back() != run)) {
      if (std::count(stored_runs.begin(), stored_runs.end(), run) != 0) {
        return false;
      }
      stored_runs.push_back(run);
    }
  }
  const auto stored_order = [&](const Shape& shape, const Dims& runs) {
    Dims axes;
    for (std::size_t i = 0; i <= stored_runs.size(); ++i) {
      for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
        if (i == 0 ? shape[axis] == 1 : shape[axis] != 1 && runs[axis] == stored_runs[i - 1]) {
          axes.push_back(static_cast<std::int64_t>(axis));
        }
      }
    }
    return axes;
  };
  const Dims layout = stored_order(after, after_runs);
  if (moves_nothing(after, layout) && !moves_nothing(r.shape(r.source(node.inputs[0])), order)) {
    return false;
  }
  const ValueId gathered = transposed(r, node.inputs[0], stored_order(before, before_runs));
  const ValueId reshaped = r.emit(Reshape{}, {gathered, r.ints(permute(after, layout))});
  return r.emit_as(node.outputs, Transpose{inverse_permutation(layout)}, {reshaped});
}

/// The last word on a Transpose that is left: one that moves nothing becomes a view.
[[gnu::cold]] inline bool transpose_to_view(Rewriter& r, const Node& node) {
  const auto* transpose = node.op.get_if<Transpose>();
  if (transpose == nullptr) {
    return false;
  }
  const Shape before = r.shape(node.inputs[0]);
  const Shape after = r.shape(node.outputs[0]);
  if (!before.ranked() || !moves_nothing(before, *resolve_order(transpose->order, before.rank()))) {
    return false;
  }
  if (after.is_static()) {
    return r.emit_as(node.outputs, Reshape{}, {node.inputs[0], r.ints(after)});
  }
  const auto short_axes = [&](const Shape& shape) {
    Dims axes;
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == 1) {
        axes.push_back(static_cast<std::int64_t>(axis));
      }
    }
    return r.ints(axes);
  };
  const ValueId squeezed = r.emit(Squeeze{}, {node.inputs[0], short_axes(before)});
  return r.emit_as(node.outputs, Unsqueeze{}, {squeezed, short_axes(after)});
}

}  // namespace inlay::detail
