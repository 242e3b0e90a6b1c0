// Any elementwise function of one quantized tensor that is quantized again becomes a Lookup.
#pragma once

#include "inlay/layers/integer.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/passes/quantized.hpp"

namespace inlay::detail {

/// Every value of a stored type, from the lowest up.
[[gnu::cold]] inline Result<Tensor> all_stored_values(DType type) {
  INLAY_TRY_ASSIGN(Tensor values, Tensor::allocate({type, {highest_stored(type) - lowest_stored(type) + 1}}));
  for (std::int64_t value = lowest_stored(type); value <= highest_stored(type); ++value) {
    store_element(type, values.mutable_data(), static_cast<std::size_t>(value - lowest_stored(type)), value);
  }
  return values;
}

/// Runs elementwise nodes again, on all the values that their one source can take. The passes' folding does the work.
class Tabulation {
 public:
  explicit Tabulation(Rewriter& r) : r_(r) {}

  /// For a node that gives stored integers.
  [[gnu::cold]] bool replace_by_lookup(const Node& node) {
    if (!depends_on_one_source(node) || source_ == no_value || !r_.shape(source_).ranked() ||
        r_.shape(source_).rank() != r_.shape(node.outputs[0]).rank()) {
      return false;
    }
    // A table for int16 takes 128 kB, which a small tensor does not repay.
    if (r_.type(source_) == DType::Int16 && r_.shape(source_).product() < 32768) {
      return false;
    }
    all_ = r_.constant(all_stored_values(r_.type(source_)));
    const ValueId table = evaluate(node);
    if (!r_.is_constant(table)) {
      return false;
    }
    const Tensor entries = r_.data(table);
    const bool changes = entries.type() != r_.type(source_) ||
                         std::memcmp(entries.data(), r_.data(all_).data(), entries.bytes().size()) != 0;
    return changes ? r_.emit_as(node.outputs, Lookup{}, {source_, table}) : r_.replace(node.outputs[0], source_);
  }

 private:
  /// How many of a node's inputs are data; the rest must be constants. 0 for a node that is not elementwise.
  [[nodiscard]] std::size_t data_inputs(const Node& node) const {
    if (node.op.is<Quantize>() || node.op.is<Dequantize>()) {
      return per_tensor_scale(r_, node, r_.type(node.op.is<Quantize>() ? node.outputs[0] : node.inputs[0])) ? 1 : 0;
    }
    if (node.op.is<Lookup>()) {
      return r_.is_constant(node.inputs[1]) ? 1 : 0;
    }
    if (node.op.is<Unary>() || node.op.is<Binary>()) {
      return r_.type(node.outputs[0]) == DType::Float32 ? node.inputs.size() : 0;
    }
    return node.op.is<IntegerBinary>() ? 2 : 0;
  }

  /// Earlier tables are looked through, so that x * sigmoid(x) has one source.
  [[nodiscard]] bool is_source(ValueId id) const {
    return is_quantized_type(r_.type(id)) && (r_.made_by<Lookup>(id) == nullptr || size_of(r_.type(r_.source(id))) > 1);
  }

  bool depends_on_one_source(const Node& node) {
    const std::size_t count = data_inputs(node);
    for (std::size_t i = 0; i < count; ++i) {
      const ValueId id = node.inputs[i];
      if (r_.scalar(id)) {
        continue;
      }
      if (is_source(id) && (source_ == no_value || source_ == id)) {
        source_ = id;
      } else if (is_source(id) || --budget_ < 0 || r_.producer(id) == nullptr ||
                 !depends_on_one_source(*r_.producer(id))) {
        return false;
      }
    }
    return count > 0;
  }

  /// Real numbers are in float64, for which all backends share one kernel, and so make the same table.
  ValueId evaluate(const Node& node) {
    std::vector<ValueId> inputs = node.inputs;
    for (std::size_t i = 0; i < data_inputs(node); ++i) {
      ValueId& id = inputs[i];
      if (r_.scalar(id)) {
        id = r_.emit(Reshape{}, {id, r_.ints({})});
      } else {
        id = id == source_ ? all_ : evaluate(Node(*r_.producer(id)));
      }
      id = is_float(r_.type(id)) ? r_.emit(Cast{node.op.is<Quantize>() ? DType::Float32 : DType::Float64}, {id}) : id;
    }
    const ValueId result = r_.emit(node.op, inputs);
    if (node.op.is<Dequantize>() && r_.producer(result) != nullptr) {
      // Emitting leaves a Dequantize of constants as it is.
      evaluate_node(r_, Node(*r_.producer(result)));
    }
    return result;
  }

  Rewriter& r_;
  ValueId source_ = no_value;
  ValueId all_ = no_value;
  int budget_ = 24;
};

}  // namespace inlay::detail
