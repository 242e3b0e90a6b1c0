// Turns Dequantize, float layer, Quantize back into the one quantized layer that Arm NN would have.
#pragma once

#include "inlay/formats/armnn/layout.hpp"

namespace inlay::detail::armnn {

/// Whether every release computes this layer on quantized tensors, with any scales.
inline bool runs_quantized(const Layer& layer) {
  switch (layer.kind) {
    case Kind::Activation:
    case Kind::Convolution2d:
    case Kind::DepthwiseConvolution2d:
    case Kind::FullyConnected:
    case Kind::Pooling2d:
    case Kind::Softmax: return true;
    case Kind::ElementwiseBinary: return layer.number("operation") <= 5;
    default: return false;
  }
}

/// Arm NN's rules for the weights and the bias of a quantized layer.
inline bool has_quantized_weights(const Model& model, const Layer& layer) {
  const TensorType& x = model.type_of(layer.inputs[0]);
  const TensorType& weights = model.type_of(layer.inputs[1]);
  const bool per_channel = weights.element == ElementType::QSymmS8 && weights.offset == 0 &&
                           size_of(x.storage()) == 1 && layer.kind != Kind::FullyConnected &&
                           weights.axis == (layer.kind == Kind::Convolution2d ? 0 : 3);
  if (weights.scales.size() > 1 ? !per_channel : weights.element != x.element) {
    return false;
  }
  const TensorType* bias = layer.inputs.size() > 2 ? &model.type_of(layer.inputs[2]) : nullptr;
  return bias == nullptr ||
         (bias->element == ElementType::Signed32 && bias->offset == 0 && bias->scales.size() == weights.scales.size());
}

/// The layer on the integers behind its inputs, if they all have them and Arm NN allows it.
inline std::optional<Layer> on_integers(const Model& model, Layer layer, const TensorType& result) {
  if (!runs_quantized(layer)) {
    return {};
  }
  for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
    const Layer& source = model.layers[layer.inputs[i].layer];
    if (source.kind != Kind::Dequantize) {
      return {};
    }
    layer.inputs[i] = source.inputs[0];
    const TensorType& type = model.type_of(layer.inputs[i]);
    if ((i == 0 || !layer.has_weight_inputs()) && (type.element != result.element || !type.quantization())) {
      return {};
    }
  }
  layer.outputs = {result};
  return !layer.has_weight_inputs() || has_quantized_weights(model, layer) ? std::optional(layer) : std::nullopt;
}

/// The layers that it replaces stay behind, for any other readers.
[[gnu::cold]] inline Status fuse_quantization(Model& model) {
  for (std::size_t index = 0, count = model.layers.size(); index < count; ++index) {
    if (model.layers[index].kind != Kind::Quantize) {
      continue;
    }
    const TensorType result = model.layers[index].outputs[0];
    Layer producer = model.layers[model.layers[index].inputs[0].layer];
    // ReLu and BoundedReLu give the same integers after rounding as before it.
    const double function = producer.kind == Kind::Activation ? producer.number("activationFunction") : 0;
    const bool clamps = function == 3 || function == 4;
    if (std::optional<Layer> fused = on_integers(model, producer, result)) {
      model.layers[index] = *std::move(fused);
    } else if (auto before =
                   clamps ? on_integers(model, model.layers[producer.inputs[0].layer], result) : std::nullopt) {
      producer.inputs = {add_layer(model, *std::move(before))};
      producer.outputs = {result};
      model.layers[index] = std::move(producer);
    }
  }
  INLAY_TRY(
      drop_unread(model, [](const Layer& layer) { return layer.kind != Kind::Input && layer.kind != Kind::Output; }));
  for (Layer& layer : model.layers) {
    if (layer.kind == Kind::Dequantize && model.layers[layer.inputs[0].layer].kind == Kind::Constant) {
      INLAY_TRY_ASSIGN(const Constant reals, dequantized(model.layers[layer.inputs[0].layer].constants[0]));
      layer.kind = Kind::Constant;
      layer.inputs.clear();
      layer.constants = {reals};
    }
  }
  return {};
}

}  // namespace inlay::detail::armnn
