// Proves that two tensors have one shape, although some of its extents are dynamic.
#pragma once

#include <functional>

#include "inlay/layers/conv.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/passes/rewriter.hpp"

namespace inlay::detail {

/// One extent of a tensor, as floor((e + offset) / divisor) for the same axis's extent e in an earlier tensor.
struct DerivedExtent {
  ValueId source;
  std::int64_t offset = 0;
  std::int64_t divisor = 1;

  /// Moves the source one layer back, if the way that layer sets the extent is known. The axis is not the last.
  [[gnu::cold]] bool step_back(const Rewriter& r, std::size_t axis) {
    const Node* node = r.producer(source);
    const auto* conv = node != nullptr ? node->op.get_if<Conv>() : nullptr;
    if (conv == nullptr &&
        (node == nullptr || !(node->op.is<Dense>() || node->op.is<Unary>() || node->op.is<LayerNorm>()))) {
      return false;
    }
    if (conv != nullptr && axis != 0) {
      const Shape weights = r.shape(node->inputs[1]);
      if (!weights.is_static()) {
        return false;
      }
      const WindowAxis a = stated_axis(conv->window, axis - 1, dynamic, weights[axis]);
      const std::int64_t growth = conv->window.padding == Padding::Explicit ? a.pad_begin + a.pad_end - a.span() : -1;
      offset = growth + a.stride + offset * a.stride;
      divisor *= a.stride;
    }
    source = node->inputs[0];
    return std::abs(offset) < max_extent && divisor < max_extent;
  }

  friend bool operator==(const DerivedExtent&, const DerivedExtent&) = default;
};

[[gnu::cold]] inline bool have_one_extent(const Rewriter& r, ValueId first, ValueId second, std::size_t axis) {
  // The branches of a residual block are short. The bound keeps a pass over a huge graph linear.
  constexpr int most_layers = 32;
  DerivedExtent a{first};
  DerivedExtent b{second};
  for (int layers = 0; layers < most_layers && a.source != b.source; ++layers) {
    // Nodes are in order, and an input of the graph has none.
    DerivedExtent& later = std::less<>()(r.producer(a.source), r.producer(b.source)) ? b : a;
    if (!later.step_back(r, axis)) {
      return false;
    }
  }
  return a == b;
}

[[gnu::cold]] inline bool have_one_shape(const Rewriter& r, ValueId a, ValueId b) {
  const Shape shape = r.shape(a);
  bool same = shape.ranked() && shape == r.shape(b);
  for (std::size_t axis = 0; same && axis < shape.rank(); ++axis) {
    same = shape[axis] != dynamic || (axis + 1 < shape.rank() && have_one_extent(r, a, b, axis));
  }
  return same;
}

}  // namespace inlay::detail
