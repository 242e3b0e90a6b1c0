// Arm NN's shapes, tensor infos and tensors. A tensor does not own its memory.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "armnn/Optional.hpp"
#include "armnn/TypesUtils.hpp"

namespace armnn {

class TensorShape {
 public:
  TensorShape() = default;

  explicit TensorShape(unsigned int rank, bool specified = true) { SetNumDimensions(rank, specified); }

  TensorShape(unsigned int rank, const unsigned int* extents, const bool* specified = nullptr) : TensorShape(rank) {
    detail::Require(extents != nullptr, "the extents of a shape cannot be null");
    for (unsigned int i = 0; i < rank; ++i) {
      specified_[i] = specified == nullptr || specified[i];
      extents_[i] = specified_[i] ? extents[i] : 0;
    }
  }

  TensorShape(std::initializer_list<unsigned int> extents)
      : TensorShape(static_cast<unsigned int>(extents.size()), extents.begin()) {}

  TensorShape(std::initializer_list<unsigned int> extents, std::initializer_list<bool> specified) {
    detail::Require(extents.size() == specified.size(), "a shape needs one flag for each extent");
    *this = TensorShape(static_cast<unsigned int>(extents.size()), extents.begin(), specified.begin());
  }

  /// A scalar counts as one axis of extent 1.
  explicit TensorShape(Dimensionality dimensionality) {
    detail::Require(dimensionality != Dimensionality::Specified, "a specified shape needs its extents");
    *this = dimensionality == Dimensionality::Scalar ? TensorShape{1} : TensorShape();
    dimensionality_ = dimensionality;
  }

  unsigned int operator[](unsigned int i) const {
    detail::Require(GetDimensionSpecificity(i), "extent {} of the shape is not specified", i);
    return extents_[i];
  }
  unsigned int& operator[](unsigned int i) { return std::as_const(*this)[i], extents_[i]; }
  bool operator==(const TensorShape&) const = default;

  [[nodiscard]] Dimensionality GetDimensionality() const { return dimensionality_; }

  [[nodiscard]] unsigned int GetNumDimensions() const {
    detail::Require(dimensionality_ != Dimensionality::NotSpecified, "the rank of the shape is not specified");
    return rank_;
  }

  /// Of the extents that are specified.
  [[nodiscard]] unsigned int GetNumElements() const {
    unsigned int count = IsAtLeastOneDimensionSpecified() ? 1 : 0;
    for (unsigned int i = 0; i < rank_; ++i) {
      count *= specified_[i] ? extents_[i] : 1;
    }
    return count;
  }

  [[nodiscard]] bool GetDimensionSpecificity(unsigned int i) const {
    detail::Require(i < GetNumDimensions(), "a shape of {} axes has no axis {}", rank_, i);
    return specified_[i];
  }

  void SetNumDimensions(unsigned int rank, bool specified = false) {
    detail::Require(rank >= 1 && rank <= MaxNumOfTensorDimensions, "a shape has 1 to {} axes, not {}",
                    MaxNumOfTensorDimensions, rank);
    *this = TensorShape();
    rank_ = rank;
    std::fill_n(specified_.begin(), rank, specified);
  }

  void SetDimensionSize(unsigned int i, unsigned int extent) {
    detail::Require(i < GetNumDimensions(), "a shape of {} axes has no axis {}", rank_, i);
    extents_[i] = extent;
    specified_[i] = true;
  }

  [[nodiscard]] bool AreAllDimensionsSpecified() const { return CountSpecified() == GetNumDimensions(); }
  [[nodiscard]] bool IsAtLeastOneDimensionSpecified() const { return GetNumDimensions() > 0 && CountSpecified() > 0; }

 private:
  [[nodiscard]] unsigned int CountSpecified() const {
    return static_cast<unsigned int>(std::count(specified_.begin(), specified_.end(), true));
  }

  std::array<unsigned int, MaxNumOfTensorDimensions> extents_{};
  std::array<bool, MaxNumOfTensorDimensions> specified_{};
  unsigned int rank_ = 0;
  Dimensionality dimensionality_ = Dimensionality::Specified;
};

inline std::ostream& operator<<(std::ostream& stream, const TensorShape& shape) {
  std::string items;
  for (unsigned int i = 0; i < shape.GetNumDimensions(); ++i) {
    items += (i == 0 ? "" : ",") + (shape.GetDimensionSpecificity(i) ? std::to_string(shape[i]) : "?");
  }
  return stream << '[' << items << ']';
}

class TensorInfo {
 public:
  TensorInfo() = default;
  TensorInfo(const TensorShape& shape, DataType type, float scale = 1, std::int32_t offset = 0, bool constant = false)
      : shape_(shape), type_(type), scales_{scale}, offset_(offset), constant_(constant) {}
  TensorInfo(unsigned int rank, const unsigned int* extents, DataType type, float scale = 1, std::int32_t offset = 0,
             bool constant = false)
      : TensorInfo(TensorShape(rank, extents), type, scale, offset, constant) {}
  TensorInfo(const TensorShape& shape, DataType type, const std::vector<float>& scales, unsigned int axis,
             bool constant = false)
      : shape_(shape), type_(type), scales_(scales), axis_(axis), constant_(constant) {}
  TensorInfo(unsigned int rank, const unsigned int* extents, DataType type, const std::vector<float>& scales,
             unsigned int axis, bool constant = false)
      : TensorInfo(TensorShape(rank, extents), type, scales, axis, constant) {}

  bool operator==(const TensorInfo&) const = default;

  [[nodiscard]] const TensorShape& GetShape() const { return shape_; }
  TensorShape& GetShape() { return shape_; }
  void SetShape(const TensorShape& shape) { shape_ = shape; }
  [[nodiscard]] unsigned int GetNumDimensions() const { return shape_.GetNumDimensions(); }
  [[nodiscard]] unsigned int GetNumElements() const { return shape_.GetNumElements(); }
  [[nodiscard]] unsigned int GetNumBytes() const { return GetNumElements() * GetDataTypeSize(type_); }
  [[nodiscard]] DataType GetDataType() const { return type_; }
  void SetDataType(DataType type) { type_ = type; }
  [[nodiscard]] bool IsConstant() const { return constant_; }
  void SetConstant(bool constant = true) { constant_ = constant; }

  [[nodiscard]] bool IsQuantized() const { return IsQuantizedType(type_); }
  [[nodiscard]] bool HasMultipleQuantizationScales() const { return scales_.size() > 1; }
  [[nodiscard]] bool HasPerAxisQuantization() const { return scales_.size() > 1 || axis_.has_value(); }
  [[nodiscard]] std::vector<float> GetQuantizationScales() const { return scales_; }
  void SetQuantizationScales(const std::vector<float>& scales) { scales_ = scales; }
  [[nodiscard]] float GetQuantizationScale() const { return scales_.empty() ? 1 : scales_[0]; }
  void SetQuantizationScale(float scale) { scales_ = {scale}; }
  [[nodiscard]] std::int32_t GetQuantizationOffset() const { return offset_; }
  void SetQuantizationOffset(std::int32_t offset) { offset_ = offset; }
  [[nodiscard]] Optional<unsigned int> GetQuantizationDim() const { return axis_; }
  void SetQuantizationDim(const Optional<unsigned int>& axis) { axis_ = axis; }

  [[nodiscard]] bool IsTypeSpaceMatch(const TensorInfo& other) const {
    return type_ == other.type_ && (!IsQuantized() || (scales_ == other.scales_ && offset_ == other.offset_));
  }

 private:
  TensorShape shape_;
  DataType type_ = DataType::Float32;
  std::vector<float> scales_;
  std::int32_t offset_ = 0;
  Optional<unsigned int> axis_;
  bool constant_ = false;
};

template <class Memory>
class BaseTensor {
 public:
  BaseTensor() = default;
  BaseTensor(TensorInfo info, Memory memory) : info_(std::move(info)), memory_(memory) {}

  [[nodiscard]] const TensorInfo& GetInfo() const { return info_; }
  TensorInfo& GetInfo() { return info_; }
  [[nodiscard]] const TensorShape& GetShape() const { return info_.GetShape(); }
  TensorShape& GetShape() { return info_.GetShape(); }
  [[nodiscard]] DataType GetDataType() const { return info_.GetDataType(); }
  [[nodiscard]] unsigned int GetNumDimensions() const { return info_.GetNumDimensions(); }
  [[nodiscard]] unsigned int GetNumElements() const { return info_.GetNumElements(); }
  [[nodiscard]] unsigned int GetNumBytes() const { return info_.GetNumBytes(); }
  [[nodiscard]] Memory GetMemoryArea() const { return memory_; }

 private:
  TensorInfo info_;
  Memory memory_ = nullptr;
};

class Tensor : public BaseTensor<void*> {
 public:
  using BaseTensor::BaseTensor;
};

/// Its info need not be marked constant, which release 20.08 had no way to do.
class ConstTensor : public BaseTensor<const void*> {
 public:
  using BaseTensor::BaseTensor;
  ConstTensor() = default;
  ConstTensor(const Tensor& tensor) : BaseTensor(tensor.GetInfo(), tensor.GetMemoryArea()) {}

  template <class Container>
    requires requires(const Container& items) { items.data(); }
  ConstTensor(const TensorInfo& info, const Container& items) : BaseTensor(info, items.data()) {
    const std::size_t bytes = items.size() * sizeof(*items.data());
    detail::Require(bytes == info.GetNumBytes(), "the container has {} bytes, but the tensor needs {}", bytes,
                    info.GetNumBytes());
  }
};

using BindingPointInfo = std::pair<LayerBindingId, TensorInfo>;
using InputTensors = std::vector<std::pair<LayerBindingId, ConstTensor>>;
using OutputTensors = std::vector<std::pair<LayerBindingId, Tensor>>;

inline void VerifyTensorInfoDataType(const TensorInfo& info, DataType expected) {
  detail::Require<Exception>(info.GetDataType() == expected, "the tensor is {}, expected {}",
                             GetDataTypeName(info.GetDataType()), GetDataTypeName(expected));
}

}  // namespace armnn
