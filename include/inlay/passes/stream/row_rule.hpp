// How a layer's rows along the time axis depend on those of its inputs.
#pragma once

#include <optional>

#include "inlay/layers/cast.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/quantized_dense.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/passes/as_slices.hpp"
#include "inlay/passes/rows.hpp"

namespace inlay::detail::streaming {

inline constexpr std::size_t no_axis = ~std::size_t{0};

struct RowRule {
  std::size_t output_axis = 0;
  /// By input: its time axis, or no_axis if each output row reads all of it.
  std::vector<std::size_t> input_axes{};
  /// For input 0. Of the others, an output row reads the row of the same number. A crop is negative padding.
  WindowAxis window{};

  [[nodiscard]] WindowAxis window_on(std::size_t input) const {
    return input == 0 ? window : WindowAxis{.input = window.output, .output = window.output};
  }
};

/// Spatial axis `index` of a convolution or a pool.
[[gnu::cold]] inline WindowAxis spatial_axis(const Graph& graph, const Node& node, std::size_t index) {
  Op op = node.op;
  const Pool* pool = pool_of(op);
  return slide_window(*window_of(op), index, graph.values[node.inputs[0]].info.shape[index + 1],
                      pool != nullptr ? pool->kernel[index] : graph.values[node.inputs[1]].info.shape[index + 1],
                      pool != nullptr ? pool->overhang : Overhang::Drop);
}

/// Finds the rule of one node, whose shapes are static.
class RuleFinder {
 public:
  RuleFinder(const Graph& graph, const Node& node)
      : graph_(graph), node_(node), operands_(operands_of(graph, node)), in_(operands_) {}

  /// If time runs along that axis of that input. Nothing if an output row may depend on all of its rows.
  [[gnu::cold]] std::optional<RowRule> find(std::size_t input, std::size_t axis) const {
    const Op& op = node_.op;
    if (op.is<Binary>() || op.is<IntegerBinary>() || op.is<Select>()) {
      return broadcast_rule(axis + output().rank() - in_.shape(input).rank(), in_.shape(input)[axis]);
    }
    if (const auto* concat = op.get_if<Concat>()) {
      return wrap_axis(concat->axis, output().rank()) != axis ? broadcast_rule(axis, output()[axis]) : std::nullopt;
    }
    const bool has_residual = (op.is<Conv>() || op.is<Dense>()) && in_.has(3);
    const std::optional<std::size_t> moved =
        input == 0 || (has_residual && input == 3) ? output_axis(axis) : std::nullopt;
    const std::optional<WindowAxis> window = moved ? window_along(axis) : std::nullopt;
    if (!window) {
      return std::nullopt;
    }
    RowRule rule{*moved, std::vector(node_.inputs.size(), no_axis), *window};
    rule.input_axes[0] = axis;
    if (has_residual) {
      rule.input_axes[3] = axis;
    }
    return rule;
  }

 private:
  [[nodiscard]] const Shape& output() const { return graph_.values[node_.outputs[0]].info.shape; }

  [[nodiscard]] std::optional<RowRule> broadcast_rule(std::size_t axis, std::int64_t rows) const {
    RowRule rule{axis, {}, {.input = rows, .output = rows}};
    for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
      const std::size_t missing = output().rank() - in_.shape(i).rank();
      rule.input_axes.push_back(axis >= missing && in_.shape(i)[axis - missing] == rows ? axis - missing : no_axis);
    }
    return rule;
  }

  /// Where that axis of input 0 is in the output, if the layer keeps it.
  [[nodiscard]] std::optional<std::size_t> output_axis(std::size_t axis) const {
    const Op& op = node_.op;
    const Shape& x = in_.shape(0);
    if (const auto* transpose = op.get_if<Transpose>()) {
      return static_cast<std::size_t>(inverse_permutation(*resolve_order(transpose->order, x.rank()))[axis]);
    }
    for (std::size_t moved = 0; op.traits().view && moved < output().rank(); ++moved) {
      if (output()[moved] == x[axis] && output().product(0, moved) == x.product(0, axis)) {
        return moved;
      }
    }
    if (const std::optional<Dims> reduced = axes_reduced(); reduced && !has_axis(*reduced, axis)) {
      const auto is_before = [&](std::int64_t other) { return static_cast<std::size_t>(other) < axis; };
      const auto dropped = static_cast<std::size_t>(std::count_if(reduced->begin(), reduced->end(), is_before));
      return output().rank() == x.rank() ? axis : axis - dropped;
    }
    return keeps_in_place(axis) ? std::optional(axis) : std::nullopt;
  }

  [[nodiscard]] std::optional<Dims> axes_reduced() const {
    if (const auto* extreme = node_.op.get_if<ArgReduce>()) {
      return *resolve_axes(Dims{extreme->axis}, in_.shape(0).rank());
    }
    const auto* integer = node_.op.get_if<IntegerReduce>();
    const Reduce* reduce = integer != nullptr ? &integer->reduce : node_.op.get_if<Reduce>();
    return reduce != nullptr && in_.absent_or_known(1) ? std::optional(*reduced_axes(in_, reduce->empty_means_all))
                                                       : std::nullopt;
  }

  [[nodiscard]] bool keeps_in_place(std::size_t axis) const {
    const Op& op = node_.op;
    const std::size_t rank = in_.shape(0).rank();
    if (const auto* softmax = op.get_if<Softmax>()) {
      return wrap_axis(softmax->axis, rank) != axis;
    }
    if (const auto* norm = op.get_if<LayerNorm>()) {
      return wrap_axis(norm->axis, rank) > axis;
    }
    const auto is_scaled_alike = [&](const auto* layer) {
      return layer != nullptr && layer->block == 0 &&
             (in_.shape(1).count() == 1 || wrap_axis(layer->axis, rank) != axis);
    };
    if (is_scaled_alike(op.get_if<Quantize>()) || is_scaled_alike(op.get_if<Dequantize>())) {
      return true;
    }
    if (op.is<Slice>() || op.is<Pad>()) {
      return in_.known(1) && in_.absent_or_known(2) && in_.absent_or_known(3) && in_.absent_or_known(4);
    }
    const auto* dynamic_dense = op.get_if<DynamicDense>();
    const bool mixes_channels = op.is<Conv>() || op.is<IntegerConv>() || op.is<Dense>() || op.is<IntegerDense>() ||
                                op.is<BlockDense>() || op.is<IntegerSoftmax>() || op.is<Lrn>() ||
                                (dynamic_dense != nullptr && dynamic_dense->by_row);
    return mixes_channels ? axis + 1 < rank
                          : op.is<Unary>() || op.is<Cast>() || op.is<Lookup>() || op.is<Pool>() || op.is<IntegerPool>();
  }

  [[nodiscard]] std::optional<WindowAxis> window_along(std::size_t axis) const {
    WindowAxis a{.input = in_.shape(0)[axis], .output = in_.shape(0)[axis]};
    if (Op op = node_.op; window_of(op) != nullptr && axis > 0 && axis + 1 < output().rank()) {
      return spatial_axis(graph_, node_, axis - 1);
    }
    if (node_.op.is<Slice>()) {
      const SliceBox box = *slice_box(in_);
      a.output = output()[axis];
      a.stride = box.steps[axis];
      a.pad_begin = -box.starts[axis];
      return a.stride > 0 ? std::optional(a) : std::nullopt;
    }
    if (const auto* pad = node_.op.get_if<Pad>()) {
      const Border border = *pad_border(in_);
      a.output = output()[axis];
      a.pad_begin = border.begin[axis];
      a.pad_end = border.end[axis];
      return pad->mode == PadMode::Constant || std::max(a.pad_begin, a.pad_end) <= 0 ? std::optional(a) : std::nullopt;
    }
    return a;
  }

  const Graph& graph_;
  const Node& node_;
  std::vector<Operand> operands_;
  Inputs in_;
};

}  // namespace inlay::detail::streaming
