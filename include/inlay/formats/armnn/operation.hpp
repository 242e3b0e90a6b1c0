// One Arm NN layer while it is lowered: its operands as stored or as real numbers, and its results.
#pragma once

#include "inlay/formats/armnn/model.hpp"
#include "inlay/graph/builder.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/layers/unary.hpp"
#include "inlay/layers/views.hpp"

namespace inlay::detail::armnn {

/// A value of the graph, and how Arm NN reads its elements.
struct Stored {
  ValueId value = no_value;
  TensorType type{};
};

/// Errors go to the builder, which keeps the first. So a rule may go on after one, as long as it indexes nothing that
/// it has not checked.
class Operation {
 public:
  Operation(GraphBuilder& graph_builder, const Layer& source, std::vector<Stored> operands)
      : builder(graph_builder), layer(source), inputs(std::move(operands)) {
    for (const TensorType& type : layer.outputs) {
      outputs.push_back({no_value, type});
    }
  }

  GraphBuilder& builder;
  const Layer& layer;
  std::vector<Stored> inputs;
  std::vector<Stored> outputs;
  /// False once the caller has changed an input's shape.
  bool stated_shapes_hold = true;

  ValueId fail(const Failure& failure) { return builder.fail(failure.error()); }

  template <class... Arguments>
  bool require(bool condition, const char* pattern, const Arguments&... arguments) {
    if (!condition) {
      fail(malformed(pattern, arguments...));
    }
    return builder.status().ok();
  }

  [[nodiscard]] float real_field(std::string_view field) const { return static_cast<float>(layer.number(field)); }
  [[nodiscard]] std::int64_t integer(std::string_view field) const {
    return static_cast<std::int64_t>(layer.number(field));
  }

  /// `fallback` if this kind of layer has no such field.
  [[nodiscard]] std::int64_t integer_or(std::string_view field, std::int64_t fallback) const {
    return layer.position_of(field) < layer.fields.size() ? integer(field) : fallback;
  }

  [[gnu::noinline]] Ints integers(std::string_view field, std::size_t most = most_axes) {
    Ints items;
    if (require(layer.list(field).size() <= most, "{} has more than {} entries", field, most)) {
      for (const double item : layer.list(field)) {
        items.push_back(static_cast<std::int64_t>(item));
      }
    }
    return items;
  }

  /// The option that an enum field names.
  template <class T>
  T choose(std::string_view field, std::initializer_list<T> options) {
    const auto index = static_cast<std::size_t>(layer.number(field));
    if (index >= options.size()) {
      fail(unsupported("{} has the unknown value {}", field, index));
    }
    return options.begin()[index < options.size() ? index : 0];
  }

  bool channels_first(std::string_view field = "dataLayout") { return choose(field, {false, true, false, true}); }

  [[nodiscard]] Shape shape(std::size_t i) const { return builder.shape(inputs[i].value); }

  bool require_rank(std::size_t i, std::size_t rank) {
    return require(shape(i).ranked() && shape(i).rank() == rank, "input {} has the shape {}, expected {} axes", i,
                   shape(i), rank);
  }

  ValueId unary(ValueId x, UnaryOp op, float alpha = 0, float beta = 0) {
    return builder.add(Unary{op, alpha, beta}, {x});
  }
  ValueId binary(BinaryOp op, ValueId a, ValueId b) { return builder.add(Binary{op}, {a, b}); }
  ValueId cast(ValueId x, DType to) { return builder.type(x) == to ? x : builder.add(Cast{to}, {x}); }
  ValueId transpose(ValueId x, const Dims& order) { return builder.add(Transpose{order}, {x}); }
  ValueId reshape(ValueId x, const Dims& to) { return builder.add(Reshape{}, {x, builder.ints(to)}); }

  /// Moves the stored integers, so that their Dequantize ends up beside the layer that reads it.
  Stored transposed(Stored x, const Dims& order) {
    x.value = transpose(x.value, order);
    x.type.axis = static_cast<std::uint32_t>(std::find(order.begin(), order.end(), x.type.axis) - order.begin());
    return x;
  }

  /// From here on the rule sees input 0, and yields output 0, with the channels last.
  void use_channels_last() {
    if (const std::size_t rank = shape(0).rank(); channels_first() && rank > 2) {
      inputs[0] = transposed(inputs[0], Transpose::to_channels_last(rank).order);
      output_order = Transpose::to_channels_first(rank).order;
    }
  }

  /// If set, yield() transposes what it is given.
  Dims output_order;

  Stored constant(std::size_t i, const char* role) {
    const Constant& held = layer.constants[i];
    return {held.data ? builder.constant(held.data) : fail(malformed("it lacks {}", role)), held.type};
  }

  /// Weights (0) or bias (1), from the inputs or from the layer itself.
  Stored parameter(std::size_t i) {
    const char* role = i == 0 ? "its weights" : "its bias";
    if (layer.has_weight_inputs() || layer.constants.empty()) {
      return i + 1 < inputs.size() ? inputs[i + 1] : Stored{fail(malformed("it lacks {}", role))};
    }
    return constant(i, role);
  }

  /// The real numbers of a quantized tensor. Other tensors stay as they are.
  ValueId real(const Stored& x) { return x.type.quantized() ? dequantized(x) : x.value; }
  ValueId real(std::size_t i) { return real(inputs[i]); }

  /// Weights or a bias, in the type of `x`. Unlike other int32 tensors, a bias has a scale.
  ValueId real_like(const Stored& weights, ValueId x) {
    const bool scaled = weights.type.element == ElementType::Signed32 && weights.type.scales[0] != 0;
    return cast(scaled ? dequantized(weights) : real(weights), builder.type(x));
  }

  /// Input i, stored as output `slot` is.
  ValueId restored(std::size_t i, std::size_t slot = 0) {
    const TensorType& from = inputs[i].type;
    const TensorType& to = outputs[slot].type;
    const bool same =
        from.storage() == to.storage() && (!to.quantized() || (from.scales == to.scales && from.offset == to.offset));
    return same ? inputs[i].value : stored_as(real(i), to);
  }

  void yield(ValueId result, std::size_t slot = 0) { yield_stored(stored_as(result, outputs[slot].type), slot); }

  void yield_stored(ValueId result, std::size_t slot = 0) {
    outputs[slot].value = output_order.empty() ? result : transpose(result, output_order);
  }

  /// Arm NN gives [1] where a layer removes the last axis.
  ValueId at_least_one_axis(ValueId x) {
    return builder.shape(x).ranked() && builder.shape(x).empty() ? reshape(x, {1}) : x;
  }

 private:
  /// The scale and the zero point, as Quantize and Dequantize take them.
  [[gnu::noinline]] std::array<ValueId, 2> scale_operands(const TensorType& type) {
    const bool per_axis = type.scales.size() > 1;
    for (const float scale : type.scales) {
      // A pruned channel has the scale 0.
      require(std::isfinite(scale) && (scale > 0 || (per_axis && scale == 0)), "a {} tensor has the scale {}",
              type.storage(), scale);
    }
    if (per_axis) {
      return {builder.constant({static_cast<std::int64_t>(type.scales.size())}, type.scales), no_value};
    }
    const ValueId zero = builder.scalar(type.offset, type.storage());
    const Tensor held = builder.data(zero);
    require(held && held.integer(0) == type.offset, "a {} tensor has the offset {}", type.storage(), type.offset);
    return {builder.scalar(type.scales[0]), zero};
  }

  ValueId dequantized(const Stored& x) {
    const auto [scale, zero] = scale_operands(x.type);
    return builder.add(Dequantize{x.type.scales.size() > 1 ? x.type.axis : 0}, {x.value, scale, zero});
  }

  ValueId stored_as(ValueId x, const TensorType& type) {
    if (!type.quantized()) {
      return cast(x, type.storage());
    }
    require(type.scales.size() == 1, "an output cannot have a scale for each channel");
    const auto [scale, zero] = scale_operands(type);
    // Arm NN's reference rounds once, with ties away from zero.
    return builder.add(Quantize{type.storage(), Rounding::FixedSingle}, {cast(x, DType::Float32), scale, zero});
  }
};

struct Rule {
  Kind kind;
  void (*lower)(Operation&);
};

}  // namespace inlay::detail::armnn
