// The descriptors of elementwise layers, reductions, matrix products and LSTMs.
#pragma once

#include "armnn/detail/base_descriptor.hpp"

namespace armnn {

struct ActivationDescriptor : BaseDescriptor {
  ActivationDescriptor() = default;
  ActivationDescriptor(ActivationFunction function, float a = 0, float b = 0) : m_Function(function), m_A(a), m_B(b) {}

  ActivationFunction m_Function = ActivationFunction::Sigmoid;
  float m_A = 0;
  float m_B = 0;

  auto Fields(auto visit) { return visit(m_Function, m_A, m_B); }
};

struct ArgMinMaxDescriptor : BaseDescriptor {
  ArgMinMaxFunction m_Function = ArgMinMaxFunction::Min;
  int m_Axis = -1;
  /// The output slot decides the type.
  DataType m_Output_Type = DataType::Signed32;

  auto Fields(auto visit) { return visit(m_Function, m_Axis); }
};

struct BatchMatMulDescriptor : BaseDescriptor {
  BatchMatMulDescriptor() = default;
  BatchMatMulDescriptor(bool transposeX, bool transposeY = false, bool adjointX = false, bool adjointY = false,
                        DataLayout dataLayoutX = DataLayout::NCHW, DataLayout dataLayoutY = DataLayout::NCHW)
      : m_TransposeX(transposeX),
        m_TransposeY(transposeY),
        m_AdjointX(adjointX),
        m_AdjointY(adjointY),
        m_DataLayoutX(dataLayoutX),
        m_DataLayoutY(dataLayoutY) {}

  bool m_TransposeX = false;
  bool m_TransposeY = false;
  bool m_AdjointX = false;
  bool m_AdjointY = false;
  DataLayout m_DataLayoutX = DataLayout::NCHW;
  DataLayout m_DataLayoutY = DataLayout::NCHW;

  auto Fields(auto visit) {
    return visit(m_TransposeX, m_TransposeY, m_AdjointX, m_AdjointY, m_DataLayoutX, m_DataLayoutY);
  }
};

struct ComparisonDescriptor : BaseDescriptor {
  ComparisonDescriptor() = default;
  ComparisonDescriptor(ComparisonOperation operation) : m_Operation(operation) {}

  ComparisonOperation m_Operation = ComparisonOperation::Equal;

  auto Fields(auto visit) { return visit(m_Operation); }
};

struct ElementwiseBinaryDescriptor : BaseDescriptor {
  ElementwiseBinaryDescriptor() = default;
  ElementwiseBinaryDescriptor(BinaryOperation operation) : m_Operation(operation) {}

  BinaryOperation m_Operation = BinaryOperation::Add;

  auto Fields(auto visit) { return visit(m_Operation); }
};

struct ElementwiseUnaryDescriptor : BaseDescriptor {
  ElementwiseUnaryDescriptor() = default;
  ElementwiseUnaryDescriptor(UnaryOperation operation) : m_Operation(operation) {}

  UnaryOperation m_Operation = UnaryOperation::Abs;

  auto Fields(auto visit) { return visit(m_Operation); }
};

struct LogicalBinaryDescriptor : BaseDescriptor {
  LogicalBinaryDescriptor() = default;
  LogicalBinaryDescriptor(LogicalBinaryOperation operation) : m_Operation(operation) {}

  LogicalBinaryOperation m_Operation = LogicalBinaryOperation::LogicalAnd;

  auto Fields(auto visit) { return visit(m_Operation); }
};

struct FullyConnectedDescriptor : BaseDescriptor {
  bool m_BiasEnabled = false;
  bool m_TransposeWeightMatrix = false;
  bool m_ConstantWeights = true;

  [[nodiscard]] std::uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

  auto Fields(auto visit) { return visit(m_BiasEnabled, m_TransposeWeightMatrix, m_ConstantWeights); }
};

struct MeanDescriptor : BaseDescriptor {
  MeanDescriptor() = default;
  MeanDescriptor(std::vector<unsigned int> axis, bool keepDims) : m_Axis(std::move(axis)), m_KeepDims(keepDims) {}

  std::vector<unsigned int> m_Axis;
  bool m_KeepDims = false;

  auto Fields(auto visit) { return visit(m_Axis, m_KeepDims); }
};

struct ReduceDescriptor : BaseDescriptor {
  bool m_KeepDims = false;
  std::vector<unsigned int> m_vAxis;
  ReduceOperation m_ReduceOperation = ReduceOperation::Sum;

  auto Fields(auto visit) { return visit(m_KeepDims, m_vAxis, m_ReduceOperation); }
};

struct SoftmaxDescriptor : BaseDescriptor {
  float m_Beta = 1;
  int m_Axis = -1;

  auto Fields(auto visit) { return visit(m_Beta, m_Axis); }
};

struct LstmDescriptor : BaseDescriptor {
  std::uint32_t m_ActivationFunc = 1;
  float m_ClippingThresCell = 0;
  float m_ClippingThresProj = 0;
  bool m_CifgEnabled = true;
  bool m_PeepholeEnabled = false;
  bool m_ProjectionEnabled = false;
  bool m_LayerNormEnabled = false;
  bool m_TimeMajor = false;
  /// Arm NN's integer kernels round to these between the gates. inlay does not, and the file format has no place for
  /// them.
  float m_InputIntermediateScale = 0;
  float m_ForgetIntermediateScale = 0;
  float m_CellIntermediateScale = 0;
  float m_OutputIntermediateScale = 0;
  std::int32_t m_HiddenStateZeroPoint = 0;
  float m_HiddenStateScale = 0;

  auto Fields(auto visit) {
    return visit(m_ActivationFunc, m_ClippingThresCell, m_ClippingThresProj, m_CifgEnabled, m_PeepholeEnabled,
                 m_ProjectionEnabled, m_LayerNormEnabled, m_TimeMajor);
  }
};

struct QLstmDescriptor : BaseDescriptor {
  bool m_CifgEnabled = true;
  bool m_PeepholeEnabled = false;
  bool m_ProjectionEnabled = false;
  bool m_LayerNormEnabled = false;
  float m_CellClip = 0;
  float m_ProjectionClip = 0;
  float m_InputIntermediateScale = 0;
  float m_ForgetIntermediateScale = 0;
  float m_CellIntermediateScale = 0;
  float m_OutputIntermediateScale = 0;
  std::int32_t m_HiddenStateZeroPoint = 0;
  float m_HiddenStateScale = 0;

  auto Fields(auto visit) {
    return visit(m_CifgEnabled, m_PeepholeEnabled, m_ProjectionEnabled, m_LayerNormEnabled, m_CellClip,
                 m_ProjectionClip, m_InputIntermediateScale, m_ForgetIntermediateScale, m_CellIntermediateScale,
                 m_OutputIntermediateScale, m_HiddenStateZeroPoint, m_HiddenStateScale);
  }
};

struct StandInDescriptor : BaseDescriptor {
  StandInDescriptor() = default;
  StandInDescriptor(std::uint32_t numInputs, std::uint32_t numOutputs)
      : m_NumInputs(numInputs), m_NumOutputs(numOutputs) {}

  std::uint32_t m_NumInputs = 0;
  std::uint32_t m_NumOutputs = 0;

  auto Fields(auto visit) { return visit(m_NumInputs, m_NumOutputs); }
};

using LogSoftmaxDescriptor = SoftmaxDescriptor;
using UnidirectionalSequenceLstmDescriptor = LstmDescriptor;

}  // namespace armnn
