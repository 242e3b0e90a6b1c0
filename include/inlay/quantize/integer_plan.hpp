// Decides which layers compute on integers, and how each of their tensors is stored.
#pragma once

#include "inlay/layers/all.hpp"
#include "inlay/plan/schedule.hpp"
#include "inlay/quantize/ranges.hpp"

namespace inlay::detail {

/// How a layer's integer form relates its output to its inputs.
enum class IntegerRole : std::uint8_t {
  None,
  /// It has its inputs quantized. All the others take integers only where they find them.
  Product,
  /// A function of one tensor, which joins its neighbours in a table.
  Table,
  /// Its output has a range of its own.
  Rescales,
  /// Its output is stored as its input is.
  Keeps,
  Softmax,
};

[[gnu::cold]] inline IntegerRole integer_role(const Graph& graph, const Node& node) {
  const Op& op = node.op;
  const auto role_if = [](bool suits, IntegerRole role) { return suits ? role : IntegerRole::None; };
  const auto constant = [&](std::size_t i) {
    return node.input(i) != no_value ? graph.values[node.inputs[i]].constant : Tensor();
  };
  const auto is_scalar = [&](std::size_t i) { return constant(i) && constant(i).size() == 1; };
  if (node.inputs.empty() || graph.values[node.outputs[0]].info.type != DType::Float32) {
    return IntegerRole::None;
  }
  const Shape& x = graph.values[node.inputs[0]].info.shape;
  if (const auto* product = op.get_if<MatMul>()) {
    return role_if(!product->transpose_a && x.ranked() && x.back() != dynamic && x.back() <= longest_byte_sum,
                   IntegerRole::Product);
  }
  if (const auto* binary = op.get_if<Binary>()) {
    return is_scalar(0) || is_scalar(1) ? IntegerRole::Table
                                        : role_if(binary->op <= BinaryOp::Mul, IntegerRole::Rescales);
  }
  if (const auto* pool = op.get_if<Pool>()) {
    return pool->op == PoolOp::Max ? IntegerRole::Keeps : IntegerRole::Rescales;
  }
  if (const auto* reduce = op.get_if<Reduce>()) {
    return can_reduce(reduce->op)
               ? IntegerRole::Rescales
               : role_if(reduce->op == ReduceOp::Min || reduce->op == ReduceOp::Max, IntegerRole::Keeps);
  }
  if (const auto* resize = op.get_if<Resize>()) {
    return role_if(resize->interpolation != Interpolation::Cubic && resize->coordinates != Coordinates::CropAndResize,
                   IntegerRole::Keeps);
  }
  if (const auto* softmax = op.get_if<Softmax>()) {
    return role_if(!softmax->log && x.ranked() && wrap_axis(softmax->axis, x.rank()) + 1 == x.rank(),
                   IntegerRole::Softmax);
  }
  if (op.is<Pad>()) {
    return role_if(node.input(2) == no_value || (is_scalar(2) && constant(2).real(0) == 0), IntegerRole::Keeps);
  }
  if (op.is<Unary>() || op.is<Concat>()) {
    return op.is<Unary>() ? IntegerRole::Table : IntegerRole::Rescales;
  }
  return copies_elements(op) ? IntegerRole::Keeps : role_if(has_weights(graph, node), IntegerRole::Product);
}

struct Storage {
  DType type = DType::Int8;
  Quantization quantization{};
};

class IntegerPlan {
 public:
  /// `wanted` is by node: Int8, Int16 or Float32.
  IntegerPlan(const Graph& graph, const Statistics& statistics, const QuantizeOptions& options,
              std::span<const DType> wanted)
      : graph_(graph),
        statistics_(statistics),
        options_(options),
        schedule_(make_schedule(graph)),
        roles_(graph.nodes.size()),
        values_(graph.values.size()) {
    choose_roles(wanted);
    choose_types(wanted);
  }

  /// None for a layer that stays in float.
  [[nodiscard]] IntegerRole role(std::size_t node) const { return roles_[node]; }

  /// The positions of the inputs that an integer form takes as stored integers, weights aside.
  [[nodiscard]] std::vector<std::size_t> data_inputs(const Node& node) const {
    const bool all = node.op.is<MatMul>() || node.op.is<Binary>() || node.op.is<Concat>();
    const bool is_table = integer_role(graph_, node) == IntegerRole::Table;
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < (all ? node.inputs.size() : 1); ++i) {
      if (!is_table || !graph_.values[node.inputs[i]].constant) {
        positions.push_back(i);
      }
    }
    return positions;
  }

  [[nodiscard, gnu::cold]] Storage storage(ValueId id) const {
    const DType type = values_[id].type;
    const std::size_t producer = schedule_.producer[id];
    const IntegerRole role = producer < roles_.size() ? roles_[producer] : IntegerRole::None;
    if (role == IntegerRole::Keeps) {
      return storage(graph_.nodes[producer].inputs[0]);
    }
    if (role == IntegerRole::Softmax) {
      return {type, type == DType::Int16 ? Quantization{0x1p-15F, 0} : Quantization{0x1p-8F, -128}};
    }
    // A part is rounded once, as its Concat's output, and not once more on the way there.
    if (const ValueId whole = joined_into(id); whole != no_value) {
      return storage(whole);
    }
    const TensorStatistics& seen = statistics_[id];
    const bool may_clip = type == DType::Int8 && !seen.histogram.empty() && !values_[id].at_edge;
    return {type, quantization_of(may_clip ? least_error_range(seen) : RealRange{seen.low(), seen.high()}, type)};
  }

 private:
  struct PlannedValue {
    DType type = DType::Int8;
    /// Whether it is made as integers, and whether a product has it quantized.
    bool is_integer = false;
    bool feeds_product = false;
    /// Whether it is an input or an output of the model, or the same numbers moved. There the extremes are the answer.
    bool at_edge = false;
  };

  void choose_roles(std::span<const DType> wanted) {
    for (const Port& port : graph_.inputs) {
      values_[port.value].is_integer = options_.integer_inputs && graph_.values[port.value].info.type == DType::Float32;
      values_[port.value].at_edge = true;
    }
    for (std::size_t index = 0; index < roles_.size(); ++index) {
      const Node& node = graph_.nodes[index];
      const IntegerRole role = integer_role(graph_, node);
      // Integer products of two activations exist for bytes only.
      const bool is_possible =
          wanted[index] != DType::Float32 && (wanted[index] == DType::Int8 || !node.op.is<MatMul>());
      if (role != IntegerRole::None && is_possible && schedule_.early[node.outputs[0]] == 0 &&
          can_take_integers(node, role)) {
        roles_[index] = role;
        for (const std::size_t i : data_inputs(node)) {
          values_[node.inputs[i]].feeds_product |= role == IntegerRole::Product;
        }
      }
      for (const ValueId id : node.outputs) {
        values_[id].is_integer = roles_[index] != IntegerRole::None;
        values_[id].at_edge = role == IntegerRole::Keeps && values_[node.inputs[0]].at_edge;
      }
    }
    for (const Port& port : graph_.outputs) {
      values_[port.value].at_edge = true;
    }
    for (std::size_t index = roles_.size(); index-- > 0;) {
      const Node& node = graph_.nodes[index];
      // A softmax hangs on its largest input, so that counts as an output too.
      if (roles_[index] == IntegerRole::Softmax ||
          (roles_[index] == IntegerRole::Keeps && values_[node.outputs[0]].at_edge)) {
        values_[node.inputs[0]].at_edge = true;
      }
    }
  }

  [[nodiscard]] bool can_take_integers(const Node& node, IntegerRole role) const {
    const TensorStatistics& output = statistics_[node.outputs[0]];
    if ((role != IntegerRole::Keeps && !output.has_range()) ||
        (has_weights(graph_, node) && !has_finite_weights(node))) {
      return false;
    }
    bool any_integer = role == IntegerRole::Product;
    for (const std::size_t i : data_inputs(node)) {
      const ValueId id = node.inputs[i];
      const bool is_constant = static_cast<bool>(graph_.values[id].constant);
      const bool may_be_quantized = role == IntegerRole::Product || is_constant || values_[id].feeds_product;
      if (!values_[id].is_integer && !(may_be_quantized && statistics_[id].has_range())) {
        return false;
      }
      any_integer = any_integer || values_[id].is_integer;
    }
    return any_integer && !adds_a_mask(node, role);
  }

  [[nodiscard]] bool has_finite_weights(const Node& node) const {
    return statistics_[node.inputs[1]].finite && (node.input(2) == no_value || statistics_[node.inputs[2]].finite);
  }

  /// A sum whose range is so much wider than an operand's would round that operand away.
  [[nodiscard]] bool adds_a_mask(const Node& node, IntegerRole role) const {
    constexpr float most_widening = 64;
    const auto* binary = node.op.get_if<Binary>();
    if (binary == nullptr || role != IntegerRole::Rescales || binary->op == BinaryOp::Mul) {
      return false;
    }
    const auto dwarfs = [&](ValueId mask, ValueId data) {
      return !values_[mask].is_integer && statistics_[mask].width() > most_widening * statistics_[data].width();
    };
    return dwarfs(node.inputs[0], node.inputs[1]) || dwarfs(node.inputs[1], node.inputs[0]);
  }

  /// Only products with weights, and tables, have inputs and outputs of different types. So int16 spreads through the
  /// rest.
  void choose_types(std::span<const DType> wanted) {
    for (PlannedValue& value : values_) {
      value.type = options_.activations;
    }
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t index = 0; index < roles_.size(); ++index) {
        const Node& node = graph_.nodes[index];
        if (roles_[index] == IntegerRole::None) {
          continue;
        }
        std::vector<ValueId> tensors = node.outputs;
        for (const std::size_t i : data_inputs(node)) {
          tensors.push_back(node.inputs[i]);
        }
        const bool may_mix = has_weights(graph_, node) || roles_[index] == IntegerRole::Table;
        const auto is_wide = [&](ValueId id) { return values_[id].type == DType::Int16; };
        if (wanted[index] == DType::Int16 || (!may_mix && std::any_of(tensors.begin(), tensors.end(), is_wide))) {
          for (const ValueId id : tensors) {
            changed = std::exchange(values_[id].type, DType::Int16) != DType::Int16 || changed;
          }
        }
      }
    }
  }

  /// The output of the integer Concat that is the value's only use, perhaps through transposes and views.
  [[nodiscard]] ValueId joined_into(ValueId id) const {
    const std::size_t reader = schedule_.last_use[id];
    if (schedule_.readers[id] != 1 || reader >= roles_.size() || roles_[reader] == IntegerRole::None) {
      return no_value;
    }
    const Node& node = graph_.nodes[reader];
    const bool rearranges = node.op.traits().view || node.op.is<Transpose>();
    return node.op.is<Concat>() ? node.outputs[0] : rearranges ? joined_into(node.outputs[0]) : no_value;
  }

  const Graph& graph_;
  const Statistics& statistics_;
  const QuantizeOptions& options_;
  Schedule schedule_;
  std::vector<IntegerRole> roles_;
  std::vector<PlannedValue> values_;
};

}  // namespace inlay::detail
