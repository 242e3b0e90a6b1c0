// The visitor of release 20.08, with a function for each layer. Later releases have IStrategy instead.
#pragma once

#include "armnn/Descriptors.hpp"
#include "armnn/LstmParams.hpp"

namespace armnn {

class IConnectableLayer;

class ILayerVisitor {
  using Layer = const IConnectableLayer*;

 public:
  virtual ~ILayerVisitor() = default;
  virtual void StartVisit() {}
  virtual void FinishVisit() {}

  virtual void VisitActivationLayer(Layer, const ActivationDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitAdditionLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitArgMinMaxLayer(Layer, const ArgMinMaxDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitBatchNormalizationLayer(Layer, const BatchNormalizationDescriptor&, const ConstTensor&,
                                            const ConstTensor&, const ConstTensor&, const ConstTensor&, const char*) {
    Unhandled(__func__);
  }
  virtual void VisitBatchToSpaceNdLayer(Layer, const BatchToSpaceNdDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitComparisonLayer(Layer, const ComparisonDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitConcatLayer(Layer, const ConcatDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitConstantLayer(Layer, const ConstTensor&, const char*) { Unhandled(__func__); }
  virtual void VisitConvolution2dLayer(Layer, const Convolution2dDescriptor&, const ConstTensor&,
                                       const Optional<ConstTensor>&, const char*) {
    Unhandled(__func__);
  }
  virtual void VisitDepthToSpaceLayer(Layer, const DepthToSpaceDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitDepthwiseConvolution2dLayer(Layer, const DepthwiseConvolution2dDescriptor&, const ConstTensor&,
                                                const Optional<ConstTensor>&, const char*) {
    Unhandled(__func__);
  }
  virtual void VisitDequantizeLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitDetectionPostProcessLayer(Layer, const DetectionPostProcessDescriptor&, const ConstTensor&,
                                              const char*) {
    Unhandled(__func__);
  }
  virtual void VisitDivisionLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitElementwiseUnaryLayer(Layer, const ElementwiseUnaryDescriptor&, const char*) {
    Unhandled(__func__);
  }
  virtual void VisitFillLayer(Layer, const FillDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitFloorLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitFullyConnectedLayer(Layer, const FullyConnectedDescriptor&, const ConstTensor&,
                                        const Optional<ConstTensor>&, const char*) {
    Unhandled(__func__);
  }
  virtual void VisitGatherLayer(Layer, const GatherDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitInputLayer(Layer, LayerBindingId, const char*) { Unhandled(__func__); }
  virtual void VisitInstanceNormalizationLayer(Layer, const InstanceNormalizationDescriptor&, const char*) {
    Unhandled(__func__);
  }
  virtual void VisitL2NormalizationLayer(Layer, const L2NormalizationDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitLogSoftmaxLayer(Layer, const LogSoftmaxDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitLogicalBinaryLayer(Layer, const LogicalBinaryDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitLstmLayer(Layer, const LstmDescriptor&, const LstmInputParams&, const char*) {
    Unhandled(__func__);
  }
  virtual void VisitMaximumLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitMeanLayer(Layer, const MeanDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitMergeLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitMinimumLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitMultiplicationLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitNormalizationLayer(Layer, const NormalizationDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitOutputLayer(Layer, LayerBindingId, const char*) { Unhandled(__func__); }
  virtual void VisitPadLayer(Layer, const PadDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitPermuteLayer(Layer, const PermuteDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitPooling2dLayer(Layer, const Pooling2dDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitPreluLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitQLstmLayer(Layer, const QLstmDescriptor&, const LstmInputParams&, const char*) {
    Unhandled(__func__);
  }
  virtual void VisitQuantizeLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitQuantizedLstmLayer(Layer, const QuantizedLstmInputParams&, const char*) { Unhandled(__func__); }
  virtual void VisitRankLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitReduceLayer(Layer, const ReduceDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitReshapeLayer(Layer, const ReshapeDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitResizeLayer(Layer, const ResizeDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitSliceLayer(Layer, const SliceDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitSoftmaxLayer(Layer, const SoftmaxDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitSpaceToBatchNdLayer(Layer, const SpaceToBatchNdDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitSpaceToDepthLayer(Layer, const SpaceToDepthDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitSplitterLayer(Layer, const SplitterDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitStackLayer(Layer, const StackDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitStandInLayer(Layer, const StandInDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitStridedSliceLayer(Layer, const StridedSliceDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitSubtractionLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitSwitchLayer(Layer, const char*) { Unhandled(__func__); }
  virtual void VisitTransposeLayer(Layer, const TransposeDescriptor&, const char*) { Unhandled(__func__); }
  virtual void VisitTransposeConvolution2dLayer(Layer, const TransposeConvolution2dDescriptor&, const ConstTensor&,
                                                const Optional<ConstTensor>&, const char*) {
    Unhandled(__func__);
  }

  /// Arm NN keeps these for old visitors, and calls none of them.
  virtual void VisitAbsLayer(Layer, const char*) {}
  virtual void VisitEqualLayer(Layer, const char*) {}
  virtual void VisitGreaterLayer(Layer, const char*) {}
  virtual void VisitRsqrtLayer(Layer, const char*) {}
  virtual void VisitMergerLayer(Layer, const MergerDescriptor&, const char*) {}
  virtual void VisitResizeBilinearLayer(Layer, const ResizeBilinearDescriptor&, const char*) {}

  /// Stands in for each function that is not overridden, and for the layers that are newer than this interface.
  virtual void Unhandled(const char* what) { throw UnimplementedException(what); }
};

struct VisitorThrowingPolicy {
  static void Apply(const std::string& message = "") { throw UnimplementedException(message); }
};

struct VisitorNoThrowPolicy {
  static void Apply(const std::string& /*message*/ = "") {}
};

template <class Policy>
class LayerVisitorBase : public ILayerVisitor {
 public:
  void Unhandled(const char* what) override { Policy::Apply(what); }
};

}  // namespace armnn
