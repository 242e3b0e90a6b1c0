// Drops the channels of integer layers that nothing depends on: each reader either multiplies them by 0, or sees a
// constant that can join its bias. Float layers keep theirs, since 0 * inf is NaN, and a shorter sum may round
// otherwise.
#pragma once

#include "inlay/passes/channels/constants.hpp"

namespace inlay::detail::channels {

/// Kernels take channels four at a time, so fewer would save nothing.
inline constexpr std::size_t channel_multiple = 4;

/// By channel: 1 or 0.
using ChannelSet = std::vector<std::uint8_t>;

/// Adds the first of the other channels, to reach a multiple. Returns how many there are then.
inline std::size_t round_up_set(ChannelSet& kept) {
  auto count = static_cast<std::size_t>(std::count(kept.begin(), kept.end(), 1));
  for (std::size_t c = 0; c < kept.size() && (count == 0 || count % channel_multiple != 0); ++c) {
    count += std::exchange(kept[c], 1) == 0 ? 1 : 0;
  }
  return count;
}

/// By position on the input's last axis: whether a full product has a weight for it that is not 0.
[[gnu::cold]] inline ChannelSet columns_read(const Graph& graph, const Node& reader) {
  const Tensor& weights = graph.values[reader.inputs[1]].constant;
  const std::uint8_t zero = zero_weight(reader);
  ChannelSet read(width_of(graph, reader.inputs[1]));
  // With ordinary weights, the first few rows settle it.
  std::size_t unread = read.size();
  for (std::size_t row = 0, count = weights.size(); row < count && unread != 0; row += read.size()) {
    for (std::size_t j = 0; j < read.size(); ++j) {
      if (read[j] == 0 && weights.data<std::uint8_t>()[row + j] != zero) {
        read[j] = 1;
        --unread;
      }
    }
  }
  return read;
}

/// Whether every output of a full product gets the same from a channel that holds this. Padding holds the zero point.
[[gnu::cold]] inline bool can_join_bias(const Graph& graph, const Node& reader, std::int64_t constant) {
  const auto* conv = reader.op.get_if<IntegerConv>();
  const Shape& weights = graph.values[reader.inputs[1]].info.shape;
  bool pads = false;
  for (std::size_t axis = 0; conv != nullptr && axis + 2 < weights.rank(); ++axis) {
    const WindowAxis a = stated_axis(conv->window, axis, dynamic, weights[axis + 1]);
    pads = pads || (conv->window.padding != Padding::Explicit ? a.kernel > 1 : a.pad_begin + a.pad_end > 0);
  }
  return constant != varies && (!pads || constant == product_of(reader)->input.zero_point);
}

class ChannelDropper {
 public:
  /// Dropping a layer's outputs can leave its inputs unread, and dropping its inputs can leave filters of zeros.
  [[gnu::cold]] static Status apply(Graph& graph, const Evaluator& evaluator) {
    const std::vector<Bundle> bundles = find_bundles(graph);
    ChannelDropper dropper(graph, evaluator);
    for (bool again = true; again;) {
      again = false;
      for (std::size_t i = bundles.size(); i-- > 0;) {
        INLAY_TRY_ASSIGN(const bool narrowed, bundles[i].pinned ? Result(false) : dropper.narrow(bundles[i]));
        again = again || narrowed;
      }
    }
    return {};
  }

 private:
  enum class Along : std::uint8_t { FirstAxis, LastAxis, Elements };

  ChannelDropper(Graph& graph, const Evaluator& evaluator)
      : graph_(graph), evaluator_(evaluator), known_(graph.values.size()) {}

  /// Returns whether it dropped any.
  [[gnu::cold]] Result<bool> narrow(const Bundle& bundle) {
    const std::size_t channels = width_of(graph_, bundle.writers[0]->outputs[0]);
    // Finding constants runs kernels, so first suppose that every filter of zeros is one.
    kept_.assign(channels, 0);
    keep_what_is_read(bundle, false);
    for (const Node* writer : bundle.writers) {
      for (std::size_t j = 0, width = width_of(graph_, writer->outputs[0]); j < width; ++j) {
        kept_[j % channels] &= has_zero_filter(graph_, *writer, j) ? 0 : 1;
      }
    }
    if (round_up_set(kept_) == channels) {
      return false;
    }
    find_constants(graph_, bundle, evaluator_, known_);
    kept_.assign(channels, 0);
    keep_what_is_read(bundle, true);
    kept_count_ = round_up_set(kept_);
    if (kept_count_ == channels) {
      return false;
    }
    for (Node* reader : bundle.readers) {
      INLAY_TRY(move_constants_to_bias(*reader));
      INLAY_TRY(narrow_constant(reader->inputs[1], Along::LastAxis));
    }
    for (Node* writer : bundle.writers) {
      INLAY_TRY(narrow_output(*writer));
    }
    return true;
  }

  [[gnu::cold]] void keep_what_is_read(const Bundle& bundle, bool but_constants) {
    for (const Node* reader : bundle.readers) {
      const ChannelSet read = columns_read(graph_, *reader);
      for (std::size_t j = 0; j < read.size(); ++j) {
        if (read[j] != 0 && !(but_constants && can_join_bias(graph_, *reader, known_[reader->inputs[0]][j]))) {
          kept_[j % kept_.size()] = 1;
        }
      }
    }
  }

  [[nodiscard]] bool is_kept(std::size_t position) const { return kept_[position % kept_.size()] != 0; }

  [[nodiscard]] std::int64_t narrowed(std::int64_t extent) const {
    return extent / std::ssize(kept_) * static_cast<std::int64_t>(kept_count_);
  }

  /// The bias wraps just as the sums do.
  [[gnu::cold]] Status move_constants_to_bias(Node& reader) {
    const IntegerProduct& product = *product_of(reader);
    const Constants& constants = known_[reader.inputs[0]];
    const Tensor weights = graph_.values[reader.inputs[1]].constant;
    const std::size_t depth = weights.shape().count(1);
    std::vector<std::int64_t> sums(weights.shape().count(0, 1));
    bool changes = false;
    for (std::size_t k = 0; k < depth; ++k) {
      const std::int64_t constant = constants[k % constants.size()];
      if (!is_kept(k) && constant != varies && constant != product.input.zero_point) {
        for (std::size_t o = 0; o < sums.size(); ++o) {
          sums[o] +=
              (constant - product.input.zero_point) * (weights.integer(o * depth + k) - product.weight_zero_point);
          changes = changes || sums[o] != 0;
        }
      }
    }
    if (!changes) {
      return {};
    }
    for (std::size_t o = 0; o < sums.size() && reader.inputs[2] != no_value; ++o) {
      __builtin_add_overflow(sums[o], graph_.values[reader.inputs[2]].constant.integer(o), &sums[o]);
    }
    const DType type = graph_.values[reader.inputs[0]].info.type == DType::Int16 ? DType::Int64 : DType::Int32;
    INLAY_TRY_ASSIGN(Tensor bias, repeated_row({type, {std::ssize(sums)}}, sums));
    reader.inputs[2] = add_constant(graph_, std::move(bias));
    return {};
  }

  /// Other nodes may share the old one.
  [[gnu::cold]] Status narrow_constant(ValueId& id, Along along) {
    const Tensor old = graph_.values[id].constant;
    TensorInfo info{old.type(), along == Along::Elements ? Shape{old.shape().product()} : old.shape()};
    const std::size_t axis = along == Along::LastAxis ? info.shape.rank() - 1 : 0;
    const std::size_t items = info.shape.count(0, axis + 1);
    info.shape[axis] = narrowed(info.shape[axis]);
    INLAY_TRY_ASSIGN(Tensor tensor, Tensor::allocate(info));
    const std::size_t item_bytes = info.shape.count(axis + 1) * size_of(info.type);
    auto* next = tensor.mutable_data<std::byte>();
    for (std::size_t item = 0; item < items; ++item) {
      if (is_kept(item)) {
        copy_bytes(std::exchange(next, next + item_bytes), old.data<std::byte>() + item * item_bytes, item_bytes);
      }
    }
    id = add_constant(graph_, std::move(tensor));
    return {};
  }

  [[gnu::cold]] Status narrow_output(Node& node) {
    for (std::size_t i = 1; i < node.inputs.size() && product_of(node) != nullptr; ++i) {
      // All channels may share one scale.
      if (ValueId& id = node.inputs[i]; id != no_value && graph_.values[id].info.count() > 1) {
        INLAY_TRY(narrow_constant(id, i == 1 ? Along::FirstAxis : Along::Elements));
      }
    }
    if (auto* conv = node.op.get_if<IntegerConv>(); conv != nullptr && conv->groups != 1) {
      conv->groups = narrowed(conv->groups);
    }
    if (node.op.is<Reshape>()) {
      Ints target = Inputs(operands_of(graph_, node)).ints(1);
      target.back() = target.back() > 0 ? narrowed(target.back()) : target.back();
      INLAY_TRY_ASSIGN(Tensor shape, Tensor::of<std::int64_t>({std::ssize(target)}, target));
      node.inputs[1] = add_constant(graph_, std::move(shape));
    }
    // It is no longer the tensor that the model's file has under that name.
    Value& output = graph_.values[node.outputs[0]];
    node.name = node.name.empty() ? output.name : node.name;
    output.name.clear();
    output.info.shape.back() = narrowed(output.info.shape.back());
    return {};
  }

  Graph& graph_;
  const Evaluator& evaluator_;
  /// By value.
  std::vector<Constants> known_;
  /// These two are of the bundle at hand.
  ChannelSet kept_;
  std::size_t kept_count_ = 0;
};

}  // namespace inlay::detail::channels
