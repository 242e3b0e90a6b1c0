// What a subgraph's table of tensors says: types, shapes, quantization and constant data.
#pragma once

#include <cmath>
#include <optional>

#include "inlay/formats/common/bit_fields.hpp"
#include "inlay/formats/tflite/model.hpp"
#include "inlay/formats/tflite/sparse.hpp"

namespace inlay::detail::tflite {

/// A constant whose rows have a scale for each block. Operators see it as float32.
struct Blockwise {
  /// Tensors of the same subgraph. There may be no zero points, which is -1.
  std::int32_t scales;
  std::int32_t zero_points;
  std::int64_t block;
  Tensor integers{};
};

struct Declaration {
  TensorInfo info{};
  /// Empty if it is not quantized; otherwise one each, or one for each index of `axis`.
  std::vector<float> scales{};
  std::vector<std::int64_t> zero_points{};
  std::int64_t axis = 0;
  bool variable = false;
  /// A constant has one or the other.
  Tensor data{};
  std::optional<Blockwise> blockwise{};
  /// Then `info` is that of each of its two parts.
  bool complex = false;

  /// Wider integers may carry a scale too, but only a bias or DEQUANTIZE reads it.
  [[nodiscard]] bool quantized() const { return !scales.empty() && size_of(info.type) <= 2; }

  /// All zero unless there is exactly one scale.
  [[nodiscard]] Quantization quantization() const {
    return scales.size() == 1 ? Quantization{scales[0], static_cast<std::int32_t>(zero_points[0])} : Quantization{};
  }
};

/// The narrow types are for constants, which are widened as they are read.
inline std::optional<DType> element_type(std::string_view name) {
  name =
      name == "int4" || name == "int2" ? "int8" : (name == "uint4" ? "uint8" : (name == "bfloat16" ? "float32" : name));
  for (auto type = DType::Float32; type <= DType::Bool; type = static_cast<DType>(static_cast<int>(type) + 1)) {
    if (to_string(type) == name) {
      return type;
    }
  }
  return {};
}

inline Shape shape_in(const FlatTable& table, int id) {
  const FlatVector<std::int32_t> extents = table.vector<std::int32_t>(id);
  Shape shape;
  for (std::size_t i = 0; i < std::min(extents.size(), max_rank + 1); ++i) {
    shape.push_back(extents[i]);
  }
  return shape;
}

/// From bfloat16 to float32, and from 4 or 2 bits to bytes.
inline Result<Tensor> widened(std::string_view type, const TensorInfo& info, std::span<const std::byte> bytes) {
  const int bits = type == "bfloat16" ? 16 : (type == "int2" ? 2 : 4);
  if (const std::size_t needed = divide_up(info.count() * static_cast<std::size_t>(bits), 8); bytes.size() != needed) {
    return malformed("{}{} needs {} bytes of data, but has {}", type, info.shape, needed, bytes.size());
  }
  INLAY_TRY_ASSIGN(Tensor tensor, Tensor::allocate(info));
  const bool is_signed = type != "uint4";
  for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
    if (bits == 16) {
      tensor.mutable_data<float>()[i] = static_cast<float>(load_unaligned<BFloat16>(&bytes[2 * i]));
    } else {
      const int field = bit_field(bytes.data(), i, bits);
      tensor.mutable_data<std::int8_t>()[i] = static_cast<std::int8_t>(is_signed ? sign_extended(field, bits) : field);
    }
  }
  return tensor;
}

inline Status read_blockwise(const FlatTable& details, Declaration& tensor) {
  const Shape& shape = tensor.info.shape;
  std::int64_t block = details.scalar<std::int32_t>(BlockwiseField::BlockSize);
  if (const Shape stated = shape_in(details, BlockwiseField::BlockShape); stated.rank() != 0) {
    block = stated.back();
    if (stated.rank() != shape.rank() ||
        !std::all_of(stated.begin(), stated.end() - 1, [](auto n) { return n == 1; })) {
      return unsupported("blocks of shape {} are not supported: they must run along the last axis", stated);
    }
  }
  if (block < 1 || shape.rank() == 0 || size_of(tensor.info.type) != 1) {
    return unsupported("{} cannot be quantized in blocks of {}", tensor.info, block);
  }
  tensor.blockwise = {details.scalar<std::int32_t>(BlockwiseField::Scales),
                      details.scalar<std::int32_t>(BlockwiseField::ZeroPoints), block};
  return {};
}

inline Status read_quantization(const FlatTable& table, Declaration& tensor) {
  if (!is_integer(tensor.info.type)) {
    return {};
  }
  if (const auto details = table.scalar<std::uint8_t>(QuantizationField::DetailsType); details != 0) {
    return details == BlockwiseField::union_tag ? read_blockwise(table.table(QuantizationField::Details), tensor)
                                                : unsupported("multi-axis and custom quantization are not supported");
  }
  tensor.scales = table.vector<float>(QuantizationField::Scales).to_vector();
  tensor.zero_points = table.vector<std::int64_t>(QuantizationField::ZeroPoints).to_vector();
  tensor.axis = table.scalar<std::int32_t>(QuantizationField::Axis);
  if (tensor.scales.size() == 1 && tensor.scales[0] == 0) {
    tensor.scales.clear();
  }
  if (tensor.zero_points.size() <= 1 || tensor.scales.empty()) {
    tensor.zero_points.assign(tensor.scales.size(),
                              tensor.zero_points.empty() ? 0 : std::int64_t{tensor.zero_points[0]});
  }
  if (tensor.zero_points.size() != tensor.scales.size()) {
    return malformed("it has {} scales, but {} zero points", tensor.scales.size(), tensor.zero_points.size());
  }
  for (std::size_t i = 0; i < tensor.scales.size(); ++i) {
    std::uint64_t stored = 0;
    store_element(tensor.info.type, &stored, 0, tensor.zero_points[i]);
    if (!(tensor.scales[i] >= 0) || load_element<std::int64_t>(tensor.info.type, &stored, 0) != tensor.zero_points[i]) {
      return malformed("the scale {} and zero point {} do not suit {}", tensor.scales[i], tensor.zero_points[i],
                       tensor.info.type);
    }
  }
  return {};
}

/// Converters give an infinite scale to a channel whose weights are all zero. Any other scale means the same there.
inline Status mend_infinite_scales(Declaration& tensor) {
  const auto is_infinite = [](float scale) { return std::isinf(scale); };
  if (std::none_of(tensor.scales.begin(), tensor.scales.end(), is_infinite)) {
    return {};
  }
  const Shape& shape = tensor.info.shape;
  const bool has_axis = tensor.axis >= 0 && tensor.axis < static_cast<std::int64_t>(shape.rank());
  const std::size_t run = has_axis && tensor.data ? shape.count(static_cast<std::size_t>(tensor.axis) + 1) : 1;
  bool only_zeros = static_cast<bool>(tensor.data);
  for (std::size_t i = 0; only_zeros && i < tensor.data.size(); ++i) {
    const std::size_t channel = i / run % tensor.scales.size();
    only_zeros = !is_infinite(tensor.scales[channel]) || tensor.data.integer(i) == tensor.zero_points[channel];
  }
  std::replace_if(tensor.scales.begin(), tensor.scales.end(), is_infinite, 0x1p-20F);
  return only_zeros ? Status() : malformed("the scale inf suits only constants that are zero");
}

[[gnu::cold]] inline Result<Declaration> read_declaration(const Model& model, const FlatTable& table,
                                                          const Limits& limits) {
  const auto code = table.scalar<std::uint8_t>(TensorField::Type);
  const std::string_view type_name = word_at(type_names, code);
  const std::optional<DType> type = element_type(type_name);
  INLAY_TRY_ASSIGN(const auto bytes, model.buffer(table.scalar<std::uint32_t>(TensorField::Buffer)));
  if (type_name == "complex64" && bytes.empty()) {
    const Shape shape = shape_in(table, TensorField::Shape);
    INLAY_TRY(check_shape(shape));
    return Declaration{.info = {DType::Float32, shape}, .complex = true};
  }
  if (!type || (to_string(*type) != type_name && bytes.empty())) {
    return type_name.empty() ? unsupported("it has the unknown type {}", code)
                             : unsupported("type {} is not supported{}", type_name, type ? " except in constants" : "");
  }
  if (table.scalar<std::uint32_t>(TensorField::ExternalBuffer) != 0) {
    return unsupported("its data is in an external file, which is not supported");
  }
  Declaration tensor{.info = {*type, shape_in(table, TensorField::Shape)},
                     .variable = table.scalar<bool>(TensorField::IsVariable)};
  const TensorInfo& info = tensor.info;
  INLAY_TRY(check_shape(info.shape));
  INLAY_TRY(read_quantization(table.table(TensorField::Quantization), tensor));
  const FlatTable sparsity = table.table(TensorField::Sparsity);
  if (tensor.blockwise && (bytes.empty() || tensor.variable)) {
    return unsupported("only a constant can be quantized in blocks");
  }
  if (bytes.empty() && !sparsity && !tensor.variable) {
    return tensor;
  }
  if (!info.shape.is_static()) {
    return malformed("a constant or variable cannot have the shape {}", info.shape);
  }
  INLAY_TRY(check_bytes(info, limits.tensor_bytes));
  if (tensor.variable) {
    return tensor;
  }
  if (to_string(*type) != type_name) {
    INLAY_TRY_ASSIGN(tensor.data,
                     sparsity ? unsupported("sparse {} is not supported", type_name) : widened(type_name, info, bytes));
  } else if (sparsity) {
    INLAY_TRY_ASSIGN(tensor.data, SparseTensor::expand(sparsity, info, bytes));
  } else {
    const bool aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % size_of(*type) == 0;
    INLAY_TRY_ASSIGN(tensor.data, aligned ? Tensor::borrow(info, bytes, model.owner()) : Tensor::copy(info, bytes));
  }
  if (tensor.blockwise) {
    tensor.blockwise->integers = std::exchange(tensor.data, {});
    tensor.info.type = DType::Float32;
  }
  return tensor;
}

}  // namespace inlay::detail::tflite
