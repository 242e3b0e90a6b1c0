// Traces dynamic extents back to the first tensor that has them. Exporters take an extent from whichever tensor is at
// hand, again in every layer, and a decoder would work all those out anew for each token.
#pragma once

#include <compare>
#include <map>

#include "inlay/graph/verify.hpp"
#include "inlay/layers/all.hpp"
#include "inlay/passes/prune.hpp"

namespace inlay::detail {

/// A number, or one axis of a tensor.
struct Extent {
  ValueId tensor = no_value;
  /// The axis, if there is a tensor.
  std::int64_t number = 0;

  [[nodiscard]] bool is_number() const { return tensor == no_value; }
  friend auto operator<=>(const Extent&, const Extent&) = default;
};

using Extents = std::vector<Extent>;

/// What is known of each value's shape, and of the elements of short integer lists. Nodes are added in order.
class TracedExtents {
 public:
  explicit TracedExtents(const Graph& graph) : graph_(graph) {}

  [[nodiscard]] Extent extent(ValueId id, std::size_t axis) const {
    if (const std::int64_t stated = shape(id)[axis]; stated != dynamic) {
      return {no_value, stated};
    }
    const auto found = extents_.find({id, axis});
    return found != extents_.end() ? found->second : Extent{id, static_cast<std::int64_t>(axis)};
  }

  /// Empty unless all are known.
  [[nodiscard, gnu::cold]] Extents elements(ValueId id) const {
    Extents known;
    if (const Tensor& data = graph_.values[id].constant; data && !is_float(data.type()) && data.size() <= max_rank) {
      for (std::size_t i = 0; i < data.size(); ++i) {
        known.push_back({no_value, data.integer(i)});
      }
    }
    const auto found = elements_.find(id);
    return found != elements_.end() ? found->second : known;
  }

  [[gnu::cold]] void add(const Node& node) {
    const ValueId id = node.outputs[0];
    const auto is_ranked = [&](ValueId input) { return input == no_value || shape(input).ranked(); };
    if (node.inputs.empty() || !shape(id).ranked() || !std::all_of(node.inputs.begin(), node.inputs.end(), is_ranked)) {
      return;
    }
    for (std::size_t axis = 0; axis < shape(id).rank(); ++axis) {
      if (const std::optional<Extent> found = shape(id)[axis] == dynamic ? output_extent(node, axis) : std::nullopt) {
        extents_[{id, axis}] = *found;
      }
    }
    if (shape(id).is_static() && shape(id).rank() <= 1 && shape(id).count() <= max_rank) {
      if (Extents found = output_elements(node); !found.empty() && found.size() == shape(id).count()) {
        elements_[id] = std::move(found);
      }
    }
  }

 private:
  static constexpr Extent one{no_value, 1};

  [[nodiscard]] const Shape& shape(ValueId id) const { return graph_.values[id].info.shape; }

  /// Counted from the last axis at 1, as broadcasting does.
  [[nodiscard]] Extent extent_from_end(ValueId id, std::size_t place) const {
    return place <= shape(id).rank() ? extent(id, shape(id).rank() - place) : one;
  }

  static std::optional<Extent> broadcast(std::optional<Extent> a, Extent b) {
    return a == one ? b : a == b || b == one ? a : std::nullopt;
  }

  [[nodiscard, gnu::cold]] std::optional<Extent> output_extent(const Node& node, std::size_t axis) const {
    const Op& op = node.op;
    const ValueId x = node.inputs[0];
    const std::size_t rank = shape(node.outputs[0]).rank();
    const bool keeps_rows = op.is<Dense>() || op.is<IntegerDense>() || op.is<BlockDense>() || op.is<DynamicDense>() ||
                            (op.is<MatMul>() && !op.get_if<MatMul>()->transpose_a && shape(node.inputs[1]).rank() == 2);
    if (op.is<Unary>() || op.is<LayerNorm>() || op.is<Softmax>() || (op.is<Cast>() && !op.get_if<Cast>()->bitwise) ||
        (keeps_rows && axis + 1 < rank) || (op.is<Concat>() && axis != wrap_axis(op.get_if<Concat>()->axis, rank))) {
      return extent(x, axis);
    }
    if (op.is<Binary>() || op.is<Select>()) {
      std::optional<Extent> found = one;
      for (const ValueId input : node.inputs) {
        found = broadcast(found, extent_from_end(input, rank - axis));
      }
      return found;
    }
    if (const auto* transpose = op.get_if<Transpose>()) {
      return extent(x, static_cast<std::size_t>((*resolve_order(transpose->order, rank))[axis]));
    }
    if (const auto* gather = op.get_if<Gather>(); gather != nullptr && gather->batch_dims == 0) {
      const std::size_t first = wrap_axis(gather->axis, shape(x).rank());
      return axis < first                                  ? extent(x, axis)
             : axis < first + shape(node.inputs[1]).rank() ? extent(node.inputs[1], axis - first)
                                                           : extent_from_end(x, rank - axis);
    }
    return op.is<Unsqueeze>() ? unsqueezed_extent(x, shape(node.outputs[0]), axis) : stated_extent(node, axis);
  }

  /// The dynamic extents keep their order.
  [[nodiscard]] std::optional<Extent> unsqueezed_extent(ValueId x, const Shape& result, std::size_t axis) const {
    const auto dynamic_before = [](const Shape& of, std::size_t end) {
      return std::count(of.begin(), of.begin() + end, dynamic);
    };
    const bool corresponds = dynamic_before(shape(x), shape(x).rank()) == dynamic_before(result, result.rank());
    for (std::size_t i = 0; corresponds && i < shape(x).rank(); ++i) {
      if (shape(x)[i] == dynamic && dynamic_before(shape(x), i) == dynamic_before(result, axis)) {
        return extent(x, i);
      }
    }
    return std::nullopt;
  }

  /// For the layers whose input 1 is a shape.
  [[nodiscard]] std::optional<Extent> stated_extent(const Node& node, std::size_t axis) const {
    const auto* reshape = node.op.get_if<Reshape>();
    const Extents stated = reshape != nullptr || node.op.is<Expand>() ? elements(node.inputs[1]) : Extents();
    const ValueId x = node.inputs[0];
    const std::size_t place = shape(node.outputs[0]).rank() - axis;
    if (place > stated.size()) {
      return std::nullopt;
    }
    const Extent asked = stated[stated.size() - place];
    if (reshape == nullptr) {
      return broadcast(asked, extent_from_end(x, place));
    }
    // An extent that turns out to be 0 may stand for the input's.
    const bool is_sure = !reshape->zero_copies || (axis < shape(x).rank() && asked == extent(x, axis));
    return is_sure && !asked.is_number() ? std::optional(asked) : std::nullopt;
  }

  [[nodiscard, gnu::cold]] Extents output_elements(const Node& node) const {
    const Op& op = node.op;
    const std::size_t count = shape(node.outputs[0]).count();
    Extents found;
    if (const auto* shape_of = op.get_if<ShapeOf>()) {
      const auto rank = static_cast<std::int64_t>(shape(node.inputs[0]).rank());
      const std::int64_t first = std::max<std::int64_t>(shape_of->start + (shape_of->start < 0 ? rank : 0), 0);
      for (std::size_t i = 0; i < count; ++i) {
        found.push_back(extent(node.inputs[0], static_cast<std::size_t>(first) + i));
      }
      return found;
    }
    if (op.traits().view || (op.is<Cast>() && op.get_if<Cast>()->to == DType::Int64 && !op.get_if<Cast>()->bitwise)) {
      return elements(node.inputs[0]);
    }
    if (op.is<Concat>() || op.is<Gather>() || op.is<Slice>()) {
      return moved_elements(node);
    }
    // PyTorch guards the shape of an Expand by Where(Equal(shape, -1), 1, shape).
    const Binary* binary = op.get_if<Binary>();
    const bool compares = binary != nullptr && binary->op == BinaryOp::Equal && binary->activation == Unary{};
    std::vector<Extents> operands;
    for (const ValueId id : compares || op.is<Select>() ? std::span(node.inputs) : std::span<const ValueId>()) {
      if (operands.emplace_back(elements(id)).empty()) {
        return {};
      }
    }
    for (std::size_t i = 0; !operands.empty() && i < count; ++i) {
      const auto at = [&](std::size_t input) { return operands[input][i % operands[input].size()]; };
      if (compares && !(at(1).is_number() && (at(0).is_number() || at(1).number < 0))) {
        return {};
      }
      found.push_back(compares ? Extent{no_value, at(0) == at(1) ? 1 : 0} : at(at(0).number != 0 ? 1 : 2));
    }
    return found;
  }

  /// Has the layer's own rule move the positions of its inputs' elements.
  [[nodiscard]] Extents moved_elements(const Node& node) const {
    std::vector<Operand> operands = operands_of(graph_, node);
    std::vector<Ints> positions(node.op.is<Concat>() ? operands.size() : 1);
    Extents all;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      for (const Extent& element : elements(node.inputs[i])) {
        positions[i].push_back(static_cast<std::int64_t>(all.size()));
        all.push_back(element);
      }
      if (positions[i].empty()) {
        return {};
      }
      operands[i] = {operands[i].info, false, nullptr, &positions[i]};
    }
    Extents found;
    for (const std::int64_t position : node.op.type().infer_elements(node.op.layer(), Inputs(operands))) {
      if (position == unknown_element) {
        return {};
      }
      found.push_back(all[static_cast<std::size_t>(position)]);
    }
    return found;
  }

  const Graph& graph_;
  std::map<std::pair<ValueId, std::size_t>, Extent> extents_;
  std::map<ValueId, Extents> elements_;
};

}  // namespace inlay::detail
