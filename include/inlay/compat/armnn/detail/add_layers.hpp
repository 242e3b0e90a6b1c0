// INetwork's Add...Layer functions, as releases 20.08 and 23.08 both spell them. They copy the tensors they are given.
#pragma once

#include "armnn/detail/layer_list.hpp"

namespace armnn::detail {

class AddLayers : public LayerList {
  using Kind = file::Kind;
  using Layer = IConnectableLayer*;
  using Name = const char*;

 public:
  Layer AddInputLayer(LayerBindingId id, Name name = nullptr) {
    return Add(Kind::Input, NullDescriptor(), name, {}, id);
  }
  Layer AddOutputLayer(LayerBindingId id, Name name = nullptr) {
    return Add(Kind::Output, NullDescriptor(), name, {}, id);
  }
  Layer AddConstantLayer(const ConstTensor& input, Name name = nullptr) {
    return Add(Kind::Constant, NullDescriptor(), name, {&input});
  }

  Layer AddActivationLayer(const ActivationDescriptor& d, Name name = nullptr) {
    return Add(Kind::Activation, d, name);
  }
  Layer AddArgMinMaxLayer(const ArgMinMaxDescriptor& d, Name name = nullptr) { return Add(Kind::ArgMinMax, d, name); }
  Layer AddBatchMatMulLayer(const BatchMatMulDescriptor& d, Name name = nullptr) {
    return Add(Kind::BatchMatMul, d, name);
  }
  Layer AddBatchToSpaceNdLayer(const BatchToSpaceNdDescriptor& d, Name name = nullptr) {
    return Add(Kind::BatchToSpaceNd, d, name);
  }
  Layer AddChannelShuffleLayer(const ChannelShuffleDescriptor& d, Name name = nullptr) {
    return Add(Kind::ChannelShuffle, d, name);
  }
  Layer AddComparisonLayer(const ComparisonDescriptor& d, Name name = nullptr) {
    return Add(Kind::Comparison, d, name);
  }
  Layer AddConcatLayer(const ConcatDescriptor& d, Name name = nullptr) { return Add(Kind::Concat, d, name); }
  Layer AddConvolution2dLayer(const Convolution2dDescriptor& d, Name name = nullptr) {
    return Add(Kind::Convolution2d, d, name);
  }
  Layer AddConvolution3dLayer(const Convolution3dDescriptor& d, Name name = nullptr) {
    return Add(Kind::Convolution3d, d, name);
  }
  Layer AddDepthToSpaceLayer(const DepthToSpaceDescriptor& d, Name name = nullptr) {
    return Add(Kind::DepthToSpace, d, name);
  }
  Layer AddDepthwiseConvolution2dLayer(const DepthwiseConvolution2dDescriptor& d, Name name = nullptr) {
    return Add(Kind::DepthwiseConvolution2d, d, name);
  }
  Layer AddElementwiseBinaryLayer(const ElementwiseBinaryDescriptor& d, Name name = nullptr) {
    return Add(Kind::ElementwiseBinary, d, name);
  }
  Layer AddElementwiseUnaryLayer(const ElementwiseUnaryDescriptor& d, Name name = nullptr) {
    return Add(Kind::ElementwiseUnary, d, name);
  }
  Layer AddFillLayer(const FillDescriptor& d, Name name = nullptr) { return Add(Kind::Fill, d, name); }
  Layer AddFullyConnectedLayer(const FullyConnectedDescriptor& d, Name name = nullptr) {
    return Add(Kind::FullyConnected, d, name);
  }
  Layer AddGatherLayer(const GatherDescriptor& d, Name name = nullptr) { return Add(Kind::Gather, d, name); }
  Layer AddInstanceNormalizationLayer(const InstanceNormalizationDescriptor& d, Name name = nullptr) {
    return Add(Kind::InstanceNormalization, d, name);
  }
  Layer AddL2NormalizationLayer(const L2NormalizationDescriptor& d, Name name = nullptr) {
    return Add(Kind::L2Normalization, d, name);
  }
  Layer AddLogicalBinaryLayer(const LogicalBinaryDescriptor& d, Name name = nullptr) {
    return Add(Kind::LogicalBinary, d, name);
  }
  Layer AddLogSoftmaxLayer(const LogSoftmaxDescriptor& d, Name name = nullptr) {
    return Add(Kind::LogSoftmax, d, name);
  }
  Layer AddMeanLayer(const MeanDescriptor& d, Name name = nullptr) { return Add(Kind::Mean, d, name); }
  Layer AddNormalizationLayer(const NormalizationDescriptor& d, Name name = nullptr) {
    return Add(Kind::Normalization, d, name);
  }
  Layer AddPadLayer(const PadDescriptor& d, Name name = nullptr) { return Add(Kind::Pad, d, name); }
  Layer AddPermuteLayer(const PermuteDescriptor& d, Name name = nullptr) { return Add(Kind::Permute, d, name); }
  Layer AddPooling2dLayer(const Pooling2dDescriptor& d, Name name = nullptr) { return Add(Kind::Pooling2d, d, name); }
  Layer AddPooling3dLayer(const Pooling3dDescriptor& d, Name name = nullptr) { return Add(Kind::Pooling3d, d, name); }
  Layer AddReduceLayer(const ReduceDescriptor& d, Name name = nullptr) { return Add(Kind::Reduce, d, name); }
  Layer AddReshapeLayer(const ReshapeDescriptor& d, Name name = nullptr) { return Add(Kind::Reshape, d, name); }
  Layer AddResizeLayer(const ResizeDescriptor& d, Name name = nullptr) { return Add(Kind::Resize, d, name); }
  Layer AddScatterNdLayer(const ScatterNdDescriptor& d, Name name = nullptr) { return Add(Kind::ScatterNd, d, name); }
  Layer AddSliceLayer(const SliceDescriptor& d, Name name = nullptr) { return Add(Kind::Slice, d, name); }
  Layer AddSoftmaxLayer(const SoftmaxDescriptor& d, Name name = nullptr) { return Add(Kind::Softmax, d, name); }
  Layer AddSpaceToBatchNdLayer(const SpaceToBatchNdDescriptor& d, Name name = nullptr) {
    return Add(Kind::SpaceToBatchNd, d, name);
  }
  Layer AddSpaceToDepthLayer(const SpaceToDepthDescriptor& d, Name name = nullptr) {
    return Add(Kind::SpaceToDepth, d, name);
  }
  Layer AddSplitterLayer(const SplitterDescriptor& d, Name name = nullptr) { return Add(Kind::Splitter, d, name); }
  Layer AddStackLayer(const StackDescriptor& d, Name name = nullptr) { return Add(Kind::Stack, d, name); }
  Layer AddStandInLayer(const StandInDescriptor& d, Name name = nullptr) { return Add(Kind::StandIn, d, name); }
  Layer AddStridedSliceLayer(const StridedSliceDescriptor& d, Name name = nullptr) {
    return Add(Kind::StridedSlice, d, name);
  }
  Layer AddTileLayer(const TileDescriptor& d, Name name = nullptr) { return Add(Kind::Tile, d, name); }
  Layer AddTransposeLayer(const TransposeDescriptor& d, Name name = nullptr) { return Add(Kind::Transpose, d, name); }

  Layer AddAdditionLayer(Name name = nullptr) { return Add(Kind::Addition, NullDescriptor(), name); }
  Layer AddCastLayer(Name name = nullptr) { return Add(Kind::Cast, NullDescriptor(), name); }
  Layer AddDequantizeLayer(Name name = nullptr) { return Add(Kind::Dequantize, NullDescriptor(), name); }
  Layer AddDivisionLayer(Name name = nullptr) { return Add(Kind::Division, NullDescriptor(), name); }
  Layer AddFloorLayer(Name name = nullptr) { return Add(Kind::Floor, NullDescriptor(), name); }
  Layer AddGatherNdLayer(Name name = nullptr) { return Add(Kind::GatherNd, NullDescriptor(), name); }
  Layer AddMaximumLayer(Name name = nullptr) { return Add(Kind::Maximum, NullDescriptor(), name); }
  Layer AddMergeLayer(Name name = nullptr) { return Add(Kind::Merge, NullDescriptor(), name); }
  Layer AddMinimumLayer(Name name = nullptr) { return Add(Kind::Minimum, NullDescriptor(), name); }
  Layer AddMultiplicationLayer(Name name = nullptr) { return Add(Kind::Multiplication, NullDescriptor(), name); }
  Layer AddPreluLayer(Name name = nullptr) { return Add(Kind::Prelu, NullDescriptor(), name); }
  Layer AddQuantizeLayer(Name name = nullptr) { return Add(Kind::Quantize, NullDescriptor(), name); }
  Layer AddRankLayer(Name name = nullptr) { return Add(Kind::Rank, NullDescriptor(), name); }
  Layer AddReverseV2Layer(Name name = nullptr) { return Add(Kind::ReverseV2, NullDescriptor(), name); }
  Layer AddShapeLayer(Name name = nullptr) { return Add(Kind::Shape, NullDescriptor(), name); }
  Layer AddSubtractionLayer(Name name = nullptr) { return Add(Kind::Subtraction, NullDescriptor(), name); }
  Layer AddSwitchLayer(Name name = nullptr) { return Add(Kind::Switch, NullDescriptor(), name); }

  /// With the weights inside the layer. Depthwise ones are then [M, I, H, W], as in 20.08.
  Layer AddConvolution2dLayer(const Convolution2dDescriptor& d, const ConstTensor& weights,
                              const Optional<ConstTensor>& biases, Name name = nullptr) {
    return AddWeighted(Kind::Convolution2d, d, weights, biases, name);
  }
  Layer AddConvolution2dLayer(const Convolution2dDescriptor& d, const ConstTensor& weights, Name name = nullptr) {
    return AddWeighted(Kind::Convolution2d, d, weights, EmptyOptional(), name);
  }
  Layer AddDepthwiseConvolution2dLayer(const DepthwiseConvolution2dDescriptor& d, const ConstTensor& weights,
                                       const Optional<ConstTensor>& biases, Name name = nullptr) {
    return AddWeighted(Kind::DepthwiseConvolution2d, d, weights, biases, name);
  }
  Layer AddDepthwiseConvolution2dLayer(const DepthwiseConvolution2dDescriptor& d, const ConstTensor& weights,
                                       Name name = nullptr) {
    return AddWeighted(Kind::DepthwiseConvolution2d, d, weights, EmptyOptional(), name);
  }
  Layer AddFullyConnectedLayer(const FullyConnectedDescriptor& d, const ConstTensor& weights,
                               const Optional<ConstTensor>& biases, Name name = nullptr) {
    return AddWeighted(Kind::FullyConnected, d, weights, biases, name);
  }
  Layer AddFullyConnectedLayer(const FullyConnectedDescriptor& d, const ConstTensor& weights, Name name = nullptr) {
    return AddWeighted(Kind::FullyConnected, d, weights, EmptyOptional(), name);
  }
  Layer AddTransposeConvolution2dLayer(const TransposeConvolution2dDescriptor& d, const ConstTensor& weights,
                                       const Optional<ConstTensor>& biases, Name name = nullptr) {
    return AddWeighted(Kind::TransposeConvolution2d, d, weights, biases, name);
  }

  Layer AddBatchNormalizationLayer(const BatchNormalizationDescriptor& d, const ConstTensor& mean,
                                   const ConstTensor& variance, const ConstTensor& beta, const ConstTensor& gamma,
                                   Name name = nullptr) {
    return Add(Kind::BatchNormalization, d, name, {&mean, &variance, &beta, &gamma});
  }
  Layer AddDetectionPostProcessLayer(const DetectionPostProcessDescriptor& d, const ConstTensor& anchors,
                                     Name name = nullptr) {
    return Add(Kind::DetectionPostProcess, d, name, {&anchors});
  }
  Layer AddLstmLayer(const LstmDescriptor& d, const LstmInputParams& params, Name name = nullptr) {
    return Add(Kind::Lstm, d, name, Tensors(params));
  }
  Layer AddQLstmLayer(const QLstmDescriptor& d, const LstmInputParams& params, Name name = nullptr) {
    return Add(Kind::QLstm, d, name, Tensors(params));
  }
  Layer AddUnidirectionalSequenceLstmLayer(const UnidirectionalSequenceLstmDescriptor& d, const LstmInputParams& params,
                                           Name name = nullptr) {
    return Add(Kind::UnidirectionalSequenceLstm, d, name, Tensors(params));
  }
  Layer AddQuantizedLstmLayer(const QuantizedLstmInputParams& params, Name name = nullptr) {
    std::vector<const ConstTensor*> tensors = Tensors(params);
    tensors.insert(tensors.begin() + file::LstmTensor::Peepholes, 3, nullptr);
    return Add(Kind::QuantizedLstm, NullDescriptor(), name, tensors);
  }

  /// Older names for layers above.
  Layer AddAbsLayer(Name name = nullptr) { return AddElementwiseUnaryLayer(UnaryOperation::Abs, name); }
  Layer AddRsqrtLayer(Name name = nullptr) { return AddElementwiseUnaryLayer(UnaryOperation::Rsqrt, name); }
  Layer AddEqualLayer(Name name = nullptr) { return AddComparisonLayer(ComparisonOperation::Equal, name); }
  Layer AddGreaterLayer(Name name = nullptr) { return AddComparisonLayer(ComparisonOperation::Greater, name); }
  Layer AddGatherLayer(Name name = nullptr) { return AddGatherLayer(GatherDescriptor(), name); }
  Layer AddMergerLayer(const MergerDescriptor& d, Name name = nullptr) { return AddConcatLayer(d, name); }
  Layer AddResizeBilinearLayer(const ResizeBilinearDescriptor& d, Name name = nullptr) {
    return AddResizeLayer(d, name);
  }

 private:
  template <class Params>
  static std::vector<const ConstTensor*> Tensors(Params params) {
    return params.Fields([](auto... members) { return std::vector{members...}; });
  }

  template <class Descriptor>
  Layer Add(Kind kind, const Descriptor& descriptor, Name name, const std::vector<const ConstTensor*>& tensors = {},
            LayerBindingId id = 0) {
    file::Layer record(kind, name == nullptr ? "" : name);
    const std::vector<file::Numbers> fields = Encode(descriptor);
    std::copy_n(fields.begin(), record.fields.size(), record.fields.begin());
    std::transform(tensors.begin(), tensors.end(), record.constants.begin(),
                   [](const ConstTensor* tensor) { return ToModel(tensor); });
    record.binding_id = id;
    record.multiplier_first = !tensors.empty();
    const bool weight_inputs = file::takes_weight_inputs(kind) && tensors.empty();
    record.inputs.resize(weight_inputs ? (record.flag("biasEnabled") ? 3 : 2) : record.stated_inputs());
    record.outputs.resize(record.stated_outputs());
    return Append(std::move(record), std::make_shared<Descriptor>(descriptor));
  }

  template <class Descriptor>
  Layer AddWeighted(Kind kind, const Descriptor& descriptor, const ConstTensor& weights,
                    const Optional<ConstTensor>& biases, Name name) {
    Require(!descriptor.m_BiasEnabled || biases.has_value(), "the {} layer's bias is enabled, but none was given",
            kind);
    return Add(kind, descriptor, name, {&weights, descriptor.m_BiasEnabled ? &biases.value() : nullptr});
  }
};

}  // namespace armnn::detail
