// Restates a Model as one generation of Arm NN expects it.
#pragma once

#include "inlay/formats/armnn/constants.hpp"

namespace inlay {

enum class ArmnnLayout : std::uint8_t {
  /// Weights inside their layers, and only the layers of release 20.08. Later releases read it too.
  Release2008,
  /// Weights as inputs, and every layer.
  Release2308,
};

namespace detail::armnn {

inline Connection add_layer(Model& model, Layer layer) {
  model.layers.push_back(std::move(layer));
  return {static_cast<std::uint32_t>(model.layers.size() - 1)};
}

inline Connection add_constant_layer(Model& model, const Constant& constant, const std::string& name) {
  Layer layer(Kind::Constant, name);
  layer.constants = {constant};
  layer.outputs = {constant.type};
  return add_layer(model, std::move(layer));
}

/// Drops the layers that nothing reads, if `may_drop` agrees, and then those that only they read.
template <class Predicate>
Status drop_unread(Model& model, Predicate may_drop) {
  std::vector<std::uint32_t> roots;
  for (std::uint32_t index = 0; index < model.layers.size(); ++index) {
    if (!may_drop(model.layers[index])) {
      roots.push_back(index);
    }
  }
  INLAY_TRY_ASSIGN(const std::vector<std::uint32_t> needed, execution_order(model, roots));
  std::vector<std::uint32_t> moved_to(model.layers.size());
  Model kept;
  for (const std::uint32_t index : std::set(needed.begin(), needed.end())) {
    moved_to[index] = add_layer(kept, std::move(model.layers[index])).layer;
  }
  for (Layer& layer : kept.layers) {
    for (Connection& input : layer.inputs) {
      input.layer = moved_to[input.layer];
    }
  }
  model = std::move(kept);
  return {};
}

/// Replaces a layer by the older one that does the same, where there is one.
inline void use_older_kind(Layer& layer) {
  constexpr std::array binary{Kind::Addition, Kind::Division,       Kind::Maximum,
                              Kind::Minimum,  Kind::Multiplication, Kind::Subtraction};
  const auto become = [&](Kind kind, std::vector<Numbers> fields) {
    layer.kind = kind;
    layer.fields = std::move(fields);
  };
  if (layer.kind == Kind::ElementwiseBinary && layer.number("operation") < binary.size()) {
    become(binary[static_cast<std::size_t>(layer.number("operation"))], {});
  } else if (layer.kind == Kind::Reduce && layer.number("reduceOperation") == 2) {
    become(Kind::Mean, {layer.list("axis"), layer.list("keepDims")});
  } else if (layer.kind == Kind::ElementwiseUnary && layer.number("operation") <= 1) {
    // Release 20.08 cannot read the ElementwiseUnary layers that it writes.
    become(layer.flag("operation") ? Kind::Rsqrt : Kind::Abs, {});
  }
}

inline Status check_in_20_08(const Model& model, const Layer& layer) {
  if (layer.kind > last_kind_of_20_08 || (layer.kind == Kind::Activation && layer.number("activationFunction") > 11) ||
      (layer.kind == Kind::ElementwiseUnary && layer.number("operation") > 4) ||
      (layer.kind == Kind::Pad && layer.flag("paddingMode"))) {
    return unsupported("release 20.08 lacks it");
  }
  if (layer.kind == Kind::Softmax && layer.number("axis") != -1 &&
      layer.number("axis") + 1 != static_cast<double>(layer.outputs[0].shape.rank())) {
    return unsupported("release 20.08 works on the last axis only");
  }
  if (layer.kind == Kind::Gather && layer.flag("axis")) {
    return unsupported("release 20.08 gathers along the first axis only");
  }
  for (const TensorType& type : layer.outputs) {
    if (type.element == ElementType::Signed64 || (type.shape.ranked() && !type.shape.is_static())) {
      return unsupported("release 20.08 has neither int64 tensors nor unknown extents");
    }
  }
  const bool broadcasts = schema_of(layer.kind).inputs == 2 && layer.kind != Kind::Gather &&
                          layer.kind != Kind::Prelu && layer.outputs.size() == 1;
  for (const Connection& input : layer.inputs) {
    if (input.seen_as || (broadcasts && model.type_of(input).shape.rank() != layer.outputs[0].shape.rank())) {
      return unsupported("release 20.08 needs a Reshape layer before its input");
    }
  }
  return {};
}

/// Takes constant weights from the layer's inputs into the layer.
inline Status take_weights(const Model& model, Layer& layer) {
  for (std::size_t i = 1; i < layer.inputs.size(); ++i) {
    const Layer& source = model.layers[layer.inputs[i].layer];
    if (source.kind != Kind::Constant || !source.constants[0].data) {
      return unsupported("its weights are not constant");
    }
    const TensorType& type = model.type_of(layer.inputs[i]);
    INLAY_TRY_ASSIGN(layer.constants[i - 1], reshaped({type, source.constants[0].data}, type.shape));
  }
  layer.inputs.resize(1);
  if (layer.kind == Kind::FullyConnected) {
    layer.set("constantWeights", {1});
  }
  return {};
}

[[gnu::cold]] inline Status arrange_layer(Model& model, Layer& layer, ArmnnLayout layout) {
  const bool old = layout == ArmnnLayout::Release2008;
  const bool depthwise = layer.kind == Kind::DepthwiseConvolution2d;
  const bool holds_weights = takes_weight_inputs(layer.kind) && !layer.constants.empty();
  if (holds_weights && (old || (depthwise && layer.multiplier_first))) {
    INLAY_TRY(take_weights(model, layer));
  }
  if (depthwise && layer.multiplier_first != old) {
    const std::int64_t channels = model.type_of(layer.inputs[0]).shape.at_or(layer.flag("dataLayout") ? 1 : 3, 0);
    INLAY_TRY_ASSIGN(layer.constants[0], other_depthwise_layout(layer.constants[0], channels, layer.multiplier_first));
    layer.multiplier_first = old;
  }
  if (old) {
    use_older_kind(layer);
    return check_in_20_08(model, layer);
  }
  if (holds_weights && !layer.has_weight_inputs()) {
    for (std::size_t i = 0; i < (layer.flag("biasEnabled") ? 2 : 1) && layer.constants[i].data; ++i) {
      layer.inputs.push_back(
          add_constant_layer(model, layer.constants[i], layer.name + (i == 0 ? ":weights" : ":bias")));
    }
    layer.constants.assign(2, {});
  }
  return {};
}

/// The error names every layer that the layout cannot hold, after those that `refused` lists already.
[[gnu::cold]] inline Result<Model> arranged(Model model, ArmnnLayout layout, std::string refused = {}) {
  INLAY_TRY(check_structure(model));
  for (std::size_t index = 0, count = model.layers.size(); index < count; ++index) {
    Layer layer = model.layers[index];
    if (const Status status = arrange_layer(model, layer, layout); !status) {
      append_item(refused, format("{} ({})", layer, status.error().message()));
    }
    model.layers[index] = std::move(layer);
  }
  if (!refused.empty()) {
    return unsupported("the Arm NN format cannot hold: {}", refused);
  }
  INLAY_TRY(drop_unread(model, [](const Layer& layer) { return layer.kind == Kind::Constant; }));
  return model;
}

}  // namespace detail::armnn
}  // namespace inlay
