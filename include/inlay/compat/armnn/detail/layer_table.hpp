// For each kind of layer in the model: Arm NN's type, its descriptor, and the visitor's function.
#pragma once

#include <tuple>

#include "armnn/ILayerVisitor.hpp"

namespace armnn::detail {

/// Hands out a visitor's arguments by type. Tensors come in order.
struct VisitArguments {
  const IConnectableLayer* layer;
  const file::Layer& record;
  const BaseDescriptor& descriptor;
  std::vector<ConstTensor> tensors;
  std::size_t next = 0;

  const ConstTensor* NextTensor() {
    const std::size_t i = next++;
    return i < tensors.size() && tensors[i].GetMemoryArea() != nullptr ? &tensors[i] : nullptr;
  }

  template <class T>
  T Get() {
    if constexpr (std::is_same_v<T, const char*>) {
      return record.name.c_str();
    } else if constexpr (std::is_same_v<T, LayerBindingId>) {
      return record.binding_id;
    } else if constexpr (std::is_base_of_v<BaseDescriptor, T>) {
      return static_cast<const T&>(descriptor);
    } else if constexpr (std::is_same_v<T, ConstTensor> || std::is_same_v<T, Optional<ConstTensor>>) {
      const ConstTensor* tensor = NextTensor();
      return tensor == nullptr ? T() : T(*tensor);
    } else {
      T params;
      params.Fields([&](auto&... members) { ((members = NextTensor()), ...); });
      return params;
    }
  }

  template <class... Parameters>
  void Call(ILayerVisitor& visitor, void (ILayerVisitor::*function)(const IConnectableLayer*, Parameters...)) {
    // Braces, since they fix the order of evaluation.
    const std::tuple<std::remove_cvref_t<Parameters>...> values{Get<std::remove_cvref_t<Parameters>>()...};
    std::apply([&](const auto&... each) { (visitor.*function)(layer, each...); }, values);
  }
};

struct LayerRow {
  file::Kind kind;
  LayerType type;
  std::shared_ptr<const BaseDescriptor> (*decode)(std::vector<file::Numbers>);
  void (*visit)(ILayerVisitor&, VisitArguments&&);
};

template <class Descriptor, auto Function = nullptr>
constexpr LayerRow Row(file::Kind kind, LayerType type) {
  const auto decode = [](std::vector<file::Numbers> fields) -> std::shared_ptr<const BaseDescriptor> {
    // An Lstm has no timeMajor, but shares its descriptor with the layer that has.
    fields.emplace_back(1, 0);
    return std::make_shared<Descriptor>(Decode<Descriptor>(fields));
  };
  const auto visit = [](ILayerVisitor& visitor, VisitArguments&& arguments) {
    if constexpr (std::is_null_pointer_v<decltype(Function)>) {
      visitor.Unhandled(file::schema_of(arguments.record.kind).name);
    } else {
      arguments.Call(visitor, Function);
    }
  };
  return {kind, type, decode, visit};
}

inline constexpr std::array layer_rows{
    Row<ActivationDescriptor, &ILayerVisitor::VisitActivationLayer>(file::Kind::Activation, LayerType::Activation),
    Row<NullDescriptor, &ILayerVisitor::VisitAdditionLayer>(file::Kind::Addition, LayerType::Addition),
    Row<ArgMinMaxDescriptor, &ILayerVisitor::VisitArgMinMaxLayer>(file::Kind::ArgMinMax, LayerType::ArgMinMax),
    Row<BatchMatMulDescriptor>(file::Kind::BatchMatMul, LayerType::BatchMatMul),
    Row<BatchNormalizationDescriptor, &ILayerVisitor::VisitBatchNormalizationLayer>(file::Kind::BatchNormalization,
                                                                                    LayerType::BatchNormalization),
    Row<BatchToSpaceNdDescriptor, &ILayerVisitor::VisitBatchToSpaceNdLayer>(file::Kind::BatchToSpaceNd,
                                                                            LayerType::BatchToSpaceNd),
    Row<NullDescriptor>(file::Kind::Cast, LayerType::Cast),
    Row<ChannelShuffleDescriptor>(file::Kind::ChannelShuffle, LayerType::ChannelShuffle),
    Row<ComparisonDescriptor, &ILayerVisitor::VisitComparisonLayer>(file::Kind::Comparison, LayerType::Comparison),
    Row<ConcatDescriptor, &ILayerVisitor::VisitConcatLayer>(file::Kind::Concat, LayerType::Concat),
    Row<NullDescriptor, &ILayerVisitor::VisitConstantLayer>(file::Kind::Constant, LayerType::Constant),
    Row<Convolution2dDescriptor, &ILayerVisitor::VisitConvolution2dLayer>(file::Kind::Convolution2d,
                                                                          LayerType::Convolution2d),
    Row<Convolution3dDescriptor>(file::Kind::Convolution3d, LayerType::Convolution3d),
    Row<DepthToSpaceDescriptor, &ILayerVisitor::VisitDepthToSpaceLayer>(file::Kind::DepthToSpace,
                                                                        LayerType::DepthToSpace),
    Row<DepthwiseConvolution2dDescriptor, &ILayerVisitor::VisitDepthwiseConvolution2dLayer>(
        file::Kind::DepthwiseConvolution2d, LayerType::DepthwiseConvolution2d),
    Row<NullDescriptor, &ILayerVisitor::VisitDequantizeLayer>(file::Kind::Dequantize, LayerType::Dequantize),
    Row<DetectionPostProcessDescriptor, &ILayerVisitor::VisitDetectionPostProcessLayer>(
        file::Kind::DetectionPostProcess, LayerType::DetectionPostProcess),
    Row<NullDescriptor, &ILayerVisitor::VisitDivisionLayer>(file::Kind::Division, LayerType::Division),
    Row<ElementwiseBinaryDescriptor>(file::Kind::ElementwiseBinary, LayerType::ElementwiseBinary),
    Row<ElementwiseUnaryDescriptor, &ILayerVisitor::VisitElementwiseUnaryLayer>(file::Kind::ElementwiseUnary,
                                                                                LayerType::ElementwiseUnary),
    Row<FillDescriptor, &ILayerVisitor::VisitFillLayer>(file::Kind::Fill, LayerType::Fill),
    Row<NullDescriptor, &ILayerVisitor::VisitFloorLayer>(file::Kind::Floor, LayerType::Floor),
    Row<FullyConnectedDescriptor, &ILayerVisitor::VisitFullyConnectedLayer>(file::Kind::FullyConnected,
                                                                            LayerType::FullyConnected),
    Row<GatherDescriptor, &ILayerVisitor::VisitGatherLayer>(file::Kind::Gather, LayerType::Gather),
    Row<NullDescriptor>(file::Kind::GatherNd, LayerType::GatherNd),
    Row<NullDescriptor, &ILayerVisitor::VisitInputLayer>(file::Kind::Input, LayerType::Input),
    Row<InstanceNormalizationDescriptor, &ILayerVisitor::VisitInstanceNormalizationLayer>(
        file::Kind::InstanceNormalization, LayerType::InstanceNormalization),
    Row<L2NormalizationDescriptor, &ILayerVisitor::VisitL2NormalizationLayer>(file::Kind::L2Normalization,
                                                                              LayerType::L2Normalization),
    Row<LogSoftmaxDescriptor, &ILayerVisitor::VisitLogSoftmaxLayer>(file::Kind::LogSoftmax, LayerType::LogSoftmax),
    Row<LogicalBinaryDescriptor, &ILayerVisitor::VisitLogicalBinaryLayer>(file::Kind::LogicalBinary,
                                                                          LayerType::LogicalBinary),
    Row<LstmDescriptor, &ILayerVisitor::VisitLstmLayer>(file::Kind::Lstm, LayerType::Lstm),
    Row<NullDescriptor, &ILayerVisitor::VisitMaximumLayer>(file::Kind::Maximum, LayerType::Maximum),
    Row<MeanDescriptor, &ILayerVisitor::VisitMeanLayer>(file::Kind::Mean, LayerType::Mean),
    Row<NullDescriptor, &ILayerVisitor::VisitMergeLayer>(file::Kind::Merge, LayerType::Merge),
    Row<NullDescriptor, &ILayerVisitor::VisitMinimumLayer>(file::Kind::Minimum, LayerType::Minimum),
    Row<NullDescriptor, &ILayerVisitor::VisitMultiplicationLayer>(file::Kind::Multiplication,
                                                                  LayerType::Multiplication),
    Row<NormalizationDescriptor, &ILayerVisitor::VisitNormalizationLayer>(file::Kind::Normalization,
                                                                          LayerType::Normalization),
    Row<NullDescriptor, &ILayerVisitor::VisitOutputLayer>(file::Kind::Output, LayerType::Output),
    Row<PadDescriptor, &ILayerVisitor::VisitPadLayer>(file::Kind::Pad, LayerType::Pad),
    Row<PermuteDescriptor, &ILayerVisitor::VisitPermuteLayer>(file::Kind::Permute, LayerType::Permute),
    Row<Pooling2dDescriptor, &ILayerVisitor::VisitPooling2dLayer>(file::Kind::Pooling2d, LayerType::Pooling2d),
    Row<Pooling3dDescriptor>(file::Kind::Pooling3d, LayerType::Pooling3d),
    Row<NullDescriptor, &ILayerVisitor::VisitPreluLayer>(file::Kind::Prelu, LayerType::Prelu),
    Row<QLstmDescriptor, &ILayerVisitor::VisitQLstmLayer>(file::Kind::QLstm, LayerType::QLstm),
    Row<NullDescriptor, &ILayerVisitor::VisitQuantizeLayer>(file::Kind::Quantize, LayerType::Quantize),
    Row<NullDescriptor, &ILayerVisitor::VisitQuantizedLstmLayer>(file::Kind::QuantizedLstm, LayerType::QuantizedLstm),
    Row<NullDescriptor, &ILayerVisitor::VisitRankLayer>(file::Kind::Rank, LayerType::Rank),
    Row<ReduceDescriptor, &ILayerVisitor::VisitReduceLayer>(file::Kind::Reduce, LayerType::Reduce),
    Row<ReshapeDescriptor, &ILayerVisitor::VisitReshapeLayer>(file::Kind::Reshape, LayerType::Reshape),
    Row<ResizeDescriptor, &ILayerVisitor::VisitResizeLayer>(file::Kind::Resize, LayerType::Resize),
    Row<NullDescriptor>(file::Kind::ReverseV2, LayerType::ReverseV2),
    Row<ScatterNdDescriptor>(file::Kind::ScatterNd, LayerType::ScatterNd),
    Row<NullDescriptor>(file::Kind::Shape, LayerType::Shape),
    Row<SliceDescriptor, &ILayerVisitor::VisitSliceLayer>(file::Kind::Slice, LayerType::Slice),
    Row<SoftmaxDescriptor, &ILayerVisitor::VisitSoftmaxLayer>(file::Kind::Softmax, LayerType::Softmax),
    Row<SpaceToBatchNdDescriptor, &ILayerVisitor::VisitSpaceToBatchNdLayer>(file::Kind::SpaceToBatchNd,
                                                                            LayerType::SpaceToBatchNd),
    Row<SpaceToDepthDescriptor, &ILayerVisitor::VisitSpaceToDepthLayer>(file::Kind::SpaceToDepth,
                                                                        LayerType::SpaceToDepth),
    Row<SplitterDescriptor, &ILayerVisitor::VisitSplitterLayer>(file::Kind::Splitter, LayerType::Splitter),
    Row<StackDescriptor, &ILayerVisitor::VisitStackLayer>(file::Kind::Stack, LayerType::Stack),
    Row<StandInDescriptor, &ILayerVisitor::VisitStandInLayer>(file::Kind::StandIn, LayerType::StandIn),
    Row<StridedSliceDescriptor, &ILayerVisitor::VisitStridedSliceLayer>(file::Kind::StridedSlice,
                                                                        LayerType::StridedSlice),
    Row<NullDescriptor, &ILayerVisitor::VisitSubtractionLayer>(file::Kind::Subtraction, LayerType::Subtraction),
    Row<NullDescriptor, &ILayerVisitor::VisitSwitchLayer>(file::Kind::Switch, LayerType::Switch),
    Row<TileDescriptor>(file::Kind::Tile, LayerType::Tile),
    Row<TransposeDescriptor, &ILayerVisitor::VisitTransposeLayer>(file::Kind::Transpose, LayerType::Transpose),
    Row<TransposeConvolution2dDescriptor, &ILayerVisitor::VisitTransposeConvolution2dLayer>(
        file::Kind::TransposeConvolution2d, LayerType::TransposeConvolution2d),
    Row<UnidirectionalSequenceLstmDescriptor>(file::Kind::UnidirectionalSequenceLstm,
                                              LayerType::UnidirectionalSequenceLstm),
};

/// Replaces the layers that only releases 19.x wrote by their successors, as Arm NN does on reading them.
inline file::Layer Modernized(file::Layer layer) {
  using enum file::Kind;
  if (layer.kind == Abs || layer.kind == Rsqrt || layer.kind == Equal || layer.kind == Greater) {
    layer.fields = {{layer.kind == Rsqrt || layer.kind == Greater ? 1.0 : 0.0}};
    layer.kind = layer.kind == Abs || layer.kind == Rsqrt ? ElementwiseUnary : Comparison;
  } else if (layer.kind == ResizeBilinear) {
    layer.fields = {layer.list("targetHeight"), layer.list("targetWidth"),  {1},
                    layer.list("dataLayout"),   layer.list("alignCorners"), layer.list("halfPixelCenters")};
    layer.kind = Resize;
  } else if (layer.kind == Merger) {
    layer.kind = Concat;
  }
  return layer;
}

/// For a layer that is Modernized.
inline const LayerRow& RowOf(file::Kind kind) {
  return *std::find_if(layer_rows.begin(), layer_rows.end(), [&](const LayerRow& row) { return row.kind == kind; });
}

}  // namespace armnn::detail

namespace armnn {

inline const char* GetLayerTypeAsCString(LayerType type) {
  const auto* row = std::find_if(detail::layer_rows.begin(), detail::layer_rows.end(),
                                 [&](const detail::LayerRow& each) { return each.type == type; });
  return row == detail::layer_rows.end() ? "Unknown" : detail::file::schema_of(row->kind).name;
}

}  // namespace armnn
