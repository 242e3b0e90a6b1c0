// Between Arm NN's types and those of the in-memory model that the .armnn format is read into.
#pragma once

#include <memory>
#include <span>

#include "armnn/Tensor.hpp"
#include "inlay/formats/armnn/model.hpp"

namespace armnn::detail {

namespace file = ::inlay::detail::armnn;

/// Arm NN's pointer to an interface, which calls its Destroy.
template <class T>
using Owner = std::unique_ptr<T, void (*)(T*)>;

/// The three static functions that each of Arm NN's interfaces has.
template <class T>
struct Factory {
  static T* CreateRaw() { return new T(); }
  static Owner<T> Create() { return {CreateRaw(), Destroy}; }
  static void Destroy(T* object) { delete object; }

 private:
  friend T;
  Factory() = default;
};

/// A default shape, with no axes, is one that was never given.
inline inlay::Shape ToModel(const TensorShape& shape) {
  if (shape.GetDimensionality() == Dimensionality::Scalar) {
    return {};
  }
  if (shape.GetDimensionality() == Dimensionality::NotSpecified || shape.GetNumDimensions() == 0) {
    return inlay::Shape::unranked();
  }
  inlay::Shape result;
  for (unsigned int i = 0; i < shape.GetNumDimensions(); ++i) {
    result.push_back(shape.GetDimensionSpecificity(i) ? std::int64_t{shape[i]} : inlay::dynamic);
  }
  Unwrap<InvalidArgumentException>(inlay::detail::check_shape(result));
  return result;
}

inline TensorShape FromModel(const inlay::Shape& shape) {
  if (shape.empty()) {
    return TensorShape(shape.ranked() ? Dimensionality::Scalar : Dimensionality::NotSpecified);
  }
  TensorShape result(static_cast<unsigned int>(shape.rank()), false);
  for (unsigned int i = 0; i < shape.rank(); ++i) {
    if (shape[i] != inlay::dynamic) {
      result.SetDimensionSize(i, static_cast<unsigned int>(shape[i]));
    }
  }
  return result;
}

/// By the file's number.
inline constexpr std::array data_types{DataType::Float16,  DataType::Float32,  DataType::QAsymmU8, DataType::Signed32,
                                       DataType::Boolean,  DataType::QSymmS16, DataType::QAsymmU8, DataType::QSymmS16,
                                       DataType::QAsymmS8, DataType::QSymmS8,  DataType::Signed64};

inline file::TensorType ToModel(const TensorInfo& info) {
  // From the end, since two types also have an older number.
  const auto found = std::find(data_types.rbegin(), data_types.rend(), info.GetDataType());
  Require(found != data_types.rend(), "the type {} is not supported", GetDataTypeName(info.GetDataType()));
  const bool per_axis = info.HasMultipleQuantizationScales();
  return {static_cast<file::ElementType>(data_types.rend() - found - 1), ToModel(info.GetShape()),
          per_axis ? info.GetQuantizationScales() : std::vector{info.GetQuantizationScale()},
          per_axis ? 0 : info.GetQuantizationOffset(),
          info.GetQuantizationDim() ? info.GetQuantizationDim().value() : 0};
}

inline TensorInfo FromModel(const file::TensorType& type, bool constant = false) {
  const DataType element = data_types[static_cast<std::size_t>(type.element)];
  return type.scales.size() > 1 ? TensorInfo(FromModel(type.shape), element, type.scales, type.axis, constant)
                                : TensorInfo(FromModel(type.shape), element, type.scales[0], type.offset, constant);
}

/// A copy. Null gives an absent constant.
inline file::Constant ToModel(const ConstTensor* tensor) {
  if (tensor == nullptr) {
    return {};
  }
  const file::TensorType type = ToModel(tensor->GetInfo());
  Require(tensor->GetMemoryArea() != nullptr && type.shape.is_static(), "a constant needs data and a shape");
  const inlay::TensorInfo info{type.storage(), type.shape};
  const std::span bytes(static_cast<const std::byte*>(tensor->GetMemoryArea()), info.bytes());
  return {type, Unwrap<InvalidArgumentException>(inlay::Tensor::copy(info, bytes))};
}

inline ConstTensor FromModel(const file::Constant& constant) {
  return {FromModel(constant.type, true), constant.data.data()};
}

/// The enums that the file numbers differently, in its order.
constexpr auto FileOrder(DataLayout /*tag*/) {
  return std::array{DataLayout::NHWC, DataLayout::NCHW, DataLayout::NDHWC, DataLayout::NCDHW};
}
constexpr auto FileOrder(ResizeMethod /*tag*/) {
  return std::array{ResizeMethod::NearestNeighbor, ResizeMethod::Bilinear};
}
constexpr auto FileOrder(UnaryOperation /*tag*/) {
  using enum UnaryOperation;
  return std::array{Abs, Rsqrt, Sqrt, Exp, Neg, LogicalNot, Log, Sin, Ceil};
}

using Borders = std::vector<std::pair<unsigned int, unsigned int>>;

template <class T>
file::Numbers ToNumbers(const T& member) {
  if constexpr (requires { FileOrder(member); }) {
    const auto order = FileOrder(member);
    return {static_cast<double>(std::find(order.begin(), order.end(), member) - order.begin())};
  } else if constexpr (std::is_enum_v<T>) {
    return {static_cast<double>(static_cast<int>(member))};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {static_cast<double>(member)};
  } else if constexpr (std::is_same_v<T, TensorShape>) {
    // Not through ToModel: a Reshape's target may hold 0xFFFFFFFF.
    file::Numbers numbers(member.GetNumDimensions());
    for (unsigned int i = 0; i < numbers.size(); ++i) {
      numbers[i] = member[i];
    }
    return numbers;
  } else if constexpr (std::is_same_v<T, Borders>) {
    file::Numbers numbers;
    for (const auto& [before, after] : member) {
      numbers.insert(numbers.end(), {static_cast<double>(before), static_cast<double>(after)});
    }
    return numbers;
  } else {
    return file::Numbers(member.begin(), member.end());
  }
}

template <class T>
void FromNumbers(const file::Numbers& numbers, T& member) {
  if constexpr (requires { FileOrder(member); }) {
    Require(numbers[0] < static_cast<double>(FileOrder(member).size()), "a descriptor has the unknown value {}",
            numbers[0]);
    member = FileOrder(member)[static_cast<std::size_t>(numbers[0])];
  } else if constexpr (std::is_enum_v<T>) {
    member = static_cast<T>(static_cast<int>(numbers[0]));
  } else if constexpr (std::is_arithmetic_v<T>) {
    member = static_cast<T>(numbers[0]);
  } else if constexpr (std::is_same_v<T, Borders>) {
    member.clear();
    for (std::size_t i = 0; i + 1 < numbers.size(); i += 2) {
      member.emplace_back(numbers[i], numbers[i + 1]);
    }
  } else if constexpr (requires { member.clear(); }) {
    member.assign(numbers.begin(), numbers.end());
  } else if (const std::vector<unsigned int> items(numbers.begin(), numbers.end()); !items.empty()) {
    if constexpr (std::is_same_v<T, TensorShape>) {
      member = TensorShape(static_cast<unsigned int>(items.size()), items.data());
    } else {
      member = PermutationVector(items.data(), static_cast<unsigned int>(items.size()));
    }
  }
}

/// A descriptor's Fields() lists its members in the file's order.
template <class Descriptor>
std::vector<file::Numbers> Encode(const Descriptor& descriptor) {
  return Descriptor(descriptor).Fields([](const auto&... members) {
    return std::vector<file::Numbers>{ToNumbers(members)...};
  });
}

template <class Descriptor>
Descriptor Decode(const std::vector<file::Numbers>& fields) {
  Descriptor descriptor;
  std::size_t i = 0;
  descriptor.Fields([&](auto&... members) { (FromNumbers(fields.at(i++), members), ...); });
  return descriptor;
}

}  // namespace armnn::detail
