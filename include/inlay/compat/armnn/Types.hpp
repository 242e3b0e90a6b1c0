// Arm NN's enums and small types, numbered as in release 23.08.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "armnn/Exceptions.hpp"

namespace armnn {

inline constexpr unsigned int MaxNumOfTensorDimensions = 5;

using LayerBindingId = int;
using NetworkId = int;
using LayerGuid = std::uint64_t;

// NOLINTBEGIN(performance-enum-size): they are ints in Arm NN
// clang-format off
enum class Status { Success, Failure };
enum class DataType {
  Float16, Float32, QAsymmU8, Signed32, Boolean, QSymmS16, QSymmS8, QAsymmS8, BFloat16, Signed64,
  QuantisedAsymm8 = QAsymmU8, QuantisedSymm16 = QSymmS16,
};
enum class DataLayout { NCHW = 1, NHWC, NDHWC, NCDHW };
enum class Dimensionality { NotSpecified, Specified, Scalar };
enum class ShapeInferenceMethod { ValidateOnly, InferAndValidate };
enum class ProfilingDetailsMethod { Undefined, DetailsWithEvents, DetailsOnly };
enum class MemorySource { Undefined, Malloc, DmaBuf, DmaBufProtected = 4, Gralloc };

enum class ActivationFunction {
  Sigmoid, TanH, Linear, ReLu, BoundedReLu, SoftReLu, LeakyReLu, Abs, Sqrt, Square, Elu, HardSwish, Gelu,
};
enum class ArgMinMaxFunction { Min, Max };
enum class BinaryOperation { Add, Div, Maximum, Minimum, Mul, Sub, SqDiff, Power, FloorDiv };
enum class ComparisonOperation { Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual };
enum class LogicalBinaryOperation { LogicalAnd, LogicalOr };
enum class NormalizationAlgorithmChannel { Across, Within };
enum class NormalizationAlgorithmMethod { LocalBrightness, LocalContrast };
enum class OutputShapeRounding { Floor, Ceiling };
enum class PaddingMethod { IgnoreValue, Exclude };
enum class PaddingMode { Constant, Reflect, Symmetric };
enum class PoolingAlgorithm { Max, Average, L2 };
enum class ReduceOperation { Sum, Max, Mean, Min, Prod };
enum class ResizeMethod { Bilinear, NearestNeighbor };
enum class ScatterNdFunction { Update, Add, Sub, Max, Min };
enum class UnaryOperation { Abs, Exp, Sqrt, Rsqrt, Neg, LogicalNot, Log, Sin, Ceil };

enum class LayerType {
  Activation, Addition, ArgMinMax, BatchNormalization, BatchToSpaceNd, Comparison, Concat, Constant, ConvertFp16ToFp32,
  ConvertFp32ToFp16, Convolution2d, Debug, DepthToSpace, DepthwiseConvolution2d, Dequantize, DetectionPostProcess,
  Division, ElementwiseUnary, FakeQuantization, Fill, Floor, FullyConnected, Gather, Input, InstanceNormalization,
  L2Normalization, LogicalBinary, LogSoftmax, Lstm, QLstm, Map, Maximum, Mean, MemCopy, MemImport, Merge, Minimum,
  Multiplication, Normalization, Output, Pad, Permute, Pooling2d, PreCompiled, Prelu, Quantize, QuantizedLstm, Reshape,
  Rank, Resize, Reduce, Slice, Softmax, SpaceToBatchNd, SpaceToDepth, Splitter, Stack, StandIn, StridedSlice,
  Subtraction, Switch, Transpose, TransposeConvolution2d, Unmap, Cast, Shape, UnidirectionalSequenceLstm,
  ChannelShuffle, Convolution3d, Pooling3d, GatherNd, BatchMatMul, ElementwiseBinary, ReverseV2, Tile, Fused,
  BroadcastTo, ScatterNd,
};
// clang-format on
// NOLINTEND(performance-enum-size)

class PermutationVector {
 public:
  using ValueType = unsigned int;
  using SizeType = unsigned int;

  PermutationVector(std::initializer_list<ValueType> mappings = {})
      : PermutationVector(mappings.begin(), static_cast<SizeType>(mappings.size())) {}

  PermutationVector(const ValueType* mappings, SizeType count) {
    detail::Require(count <= MaxNumOfTensorDimensions && (mappings != nullptr || count == 0),
                    "a permutation needs a list of at most {} axes", MaxNumOfTensorDimensions);
    mappings_.assign(mappings, mappings + count);
    for (ValueType axis = 0; axis < count; ++axis) {
      detail::Require(std::count(begin(), end(), axis) == 1, "a permutation must name axis {} once", axis);
    }
  }

  ValueType operator[](SizeType index) const {
    detail::Require(index < GetSize(), "a permutation of {} axes has no entry {}", GetSize(), index);
    return mappings_[index];
  }

  [[nodiscard]] SizeType GetSize() const { return static_cast<SizeType>(mappings_.size()); }
  [[nodiscard]] const ValueType* begin() const { return mappings_.data(); }
  [[nodiscard]] const ValueType* end() const { return begin() + GetSize(); }
  [[nodiscard]] bool IsEqual(const PermutationVector& other) const { return mappings_ == other.mappings_; }

  [[nodiscard]] bool IsInverse(const PermutationVector& other) const {
    ValueType axis = 0;
    return GetSize() == other.GetSize() &&
           std::all_of(other.begin(), other.end(), [&](ValueType target) { return mappings_[target] == axis++; });
  }

 private:
  std::vector<ValueType> mappings_;
};

}  // namespace armnn
