// Names and sizes of Arm NN's types, and the quantization of single numbers.
#pragma once

#include <array>
#include <cmath>
#include <ostream>

#include "armnn/BackendId.hpp"
#include "armnn/Types.hpp"
#include "inlay/core/convert.hpp"

namespace armnn {

constexpr unsigned int GetDataTypeSize(DataType type) {
  return std::array{2U, 4U, 1U, 4U, 1U, 2U, 1U, 1U, 2U, 8U}.at(static_cast<std::size_t>(type));
}

constexpr const char* GetDataTypeName(DataType type) {
  return std::array{"Float16", "Float32", "QAsymmU8", "Signed32", "Boolean",
                    "QSymm16", "QSymmS8", "QAsymmS8", "BFloat16", "Signed64"}
      .at(static_cast<std::size_t>(type));
}

constexpr const char* GetDataLayoutName(DataLayout layout) {
  return std::array{"NCHW", "NHWC", "NDHWC", "NCDHW"}.at(static_cast<std::size_t>(layout) - 1);
}

constexpr const char* GetActivationFunctionAsCString(ActivationFunction value) {
  return std::array{"Sigmoid", "TanH", "Linear", "ReLu", "BoundedReLu", "SoftReLu", "LeakyReLu",
                    "Abs",     "Sqrt", "Square", "Elu",  "HardSwish",   "Gelu"}
      .at(static_cast<std::size_t>(value));
}

constexpr const char* GetArgMinMaxFunctionAsCString(ArgMinMaxFunction value) {
  return std::array{"Min", "Max"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetBinaryOperationAsCString(BinaryOperation value) {
  return std::array{"Add", "Div", "Maximum", "Minimum", "Mul", "Sub", "SqDiff", "Power", "FloorDiv"}.at(
      static_cast<std::size_t>(value));
}

constexpr const char* GetComparisonOperationAsCString(ComparisonOperation value) {
  return std::array{"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "NotEqual"}.at(
      static_cast<std::size_t>(value));
}

constexpr const char* GetLogicalBinaryOperationAsCString(LogicalBinaryOperation value) {
  return std::array{"LogicalAnd", "LogicalOr"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetNormalizationAlgorithmChannelAsCString(NormalizationAlgorithmChannel value) {
  return std::array{"Across", "Within"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetNormalizationAlgorithmMethodAsCString(NormalizationAlgorithmMethod value) {
  return std::array{"LocalBrightness", "LocalContrast"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetOutputShapeRoundingAsCString(OutputShapeRounding value) {
  return std::array{"Floor", "Ceiling"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetPaddingMethodAsCString(PaddingMethod value) {
  return std::array{"IgnoreValue", "Exclude"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetPaddingModeAsCString(PaddingMode value) {
  return std::array{"Constant", "Reflect", "Symmetric"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetPoolingAlgorithmAsCString(PoolingAlgorithm value) {
  return std::array{"Max", "Average", "L2"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetReduceOperationAsCString(ReduceOperation value) {
  return std::array{"Sum", "Max", "Mean", "Min", "Prod"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetResizeMethodAsCString(ResizeMethod value) {
  return std::array{"Bilinear", "NearestNeighbour"}.at(static_cast<std::size_t>(value));
}

constexpr const char* GetUnaryOperationAsCString(UnaryOperation value) {
  return std::array{"Abs", "Exp", "Sqrt", "Rsqrt", "Neg", "LogicalNot", "Log", "Sin", "Ceil"}.at(
      static_cast<std::size_t>(value));
}

constexpr const char* GetStatusAsCString(Status status) {
  return status == Status::Success ? "Status::Success" : "Status::Failure";
}

inline std::ostream& operator<<(std::ostream& stream, Status status) { return stream << GetStatusAsCString(status); }

constexpr bool IsQuantized8BitType(DataType type) { return type != DataType::Boolean && GetDataTypeSize(type) == 1; }
constexpr bool IsQuantizedType(DataType type) { return type == DataType::QSymmS16 || IsQuantized8BitType(type); }

template <class Stored>
Stored Quantize(float value, float scale, std::int32_t offset) {
  detail::Require(scale != 0 && !std::isnan(value), "cannot quantize {} with the scale {}", value, scale);
  return inlay::detail::convert_element<Stored>(static_cast<double>(std::round(value / scale)) + offset);
}

template <class Stored>
float Dequantize(Stored value, float scale, std::int32_t offset) {
  return static_cast<float>(std::int64_t{value} - offset) * scale;
}

}  // namespace armnn
