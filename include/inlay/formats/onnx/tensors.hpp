// From ONNX's element types and TensorProto, in all its encodings, to Tensor.
#pragma once

#include <onnx/onnx_pb.h>

#include <charconv>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "inlay/core/tensor.hpp"
#include "inlay/formats/common/input_file.hpp"
#include "inlay/formats/onnx/narrow_types.hpp"

namespace inlay::detail::onnx {

namespace proto = ::onnx;

/// The codes are listed here because the installed onnx library may be older than the file.
[[gnu::cold]] inline Result<DType> element_type(std::int64_t code) {
  const std::string_view name = word_at(
      "undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64 "
      "complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 "
      "uint2 int2 float6e2m3 float6e3m2",
      static_cast<std::size_t>(std::clamp<std::int64_t>(code, 0, max_extent)));
  for (std::uint8_t type = 0; type <= static_cast<std::uint8_t>(DType::BFloat16); ++type) {
    if (to_string(DType{type}) == name) {
      return DType{type};
    }
  }
  return name.empty() ? unsupported("the element type number {} is not known", code)
                      : unsupported("the element type {} is not supported", name);
}

template <class Extents>
Result<Shape> stored_shape(const Extents& extents) {
  Shape shape;
  for (const std::int64_t extent : extents) {
    if (extent < 0) {
      return malformed("it has the negative extent {}", extent);
    }
    shape.push_back(extent);
  }
  INLAY_TRY(check_shape(shape));
  return shape;
}

/// Converts each tensor once, and takes its data out of the model, so that weights are in memory only once.
class TensorReader {
 public:
  /// `folder` holds the model's external data. A model that did not come from a file has none.
  TensorReader(std::optional<std::filesystem::path> folder, const Limits& limits)
      : folder_(std::move(folder)), limits_(limits) {}

  [[gnu::cold]] Result<Tensor> read(const proto::TensorProto& stored) {
    if (const auto found = done_.find(&stored); found != done_.end()) {
      return found->second;
    }
    // The importer owns the model, and every later use of this tensor finds it in done_.
    auto& owned = const_cast<proto::TensorProto&>(stored);
    Result<Tensor> tensor = convert(owned);
    if (!tensor) {
      return located(format("tensor '{}'", stored.name()), tensor.error());
    }
    return done_[&stored] = *tensor;
  }

  /// Into the type that holds it.
  [[gnu::cold]] Result<Tensor> read_narrow(const proto::TensorProto& stored, const NarrowType& type) {
    INLAY_TRY_ASSIGN(const Shape shape, stored_shape(stored.dims()));
    Tensor& packed = packed_[&stored];
    if (!packed) {
      const TensorInfo bytes{DType::UInt8, {divide_up<std::int64_t>(shape.product(), 8 / type.bits)}};
      Result<Tensor> taken = take_data(const_cast<proto::TensorProto&>(stored), bytes);
      INLAY_TRY_ASSIGN(packed, taken ? taken : located(format("tensor '{}'", stored.name()), taken.error()));
    }
    std::array<float, 256> values{};
    for (int pattern = 0; pattern < 1 << type.bits; ++pattern) {
      values[static_cast<std::size_t>(pattern)] = static_cast<float>(type.decode(pattern));
    }
    INLAY_TRY_ASSIGN(Tensor wide, allocate_within_limit({type.holder, shape}));
    for (std::size_t i = 0, count = wide.size(); i < count; ++i) {
      const float value = values[static_cast<std::size_t>(bit_field(packed.data<std::byte>(), i, type.bits))];
      if (type.holder == DType::Float32) {
        wide.mutable_data<float>()[i] = value;
      } else {
        wide.mutable_data<std::int8_t>()[i] = static_cast<std::int8_t>(value);
      }
    }
    return wide;
  }

  [[gnu::cold]] Result<Tensor> read(const proto::SparseTensorProto& stored) {
    Result<Tensor> tensor = densify(stored);
    return tensor ? tensor : located(format("sparse tensor '{}'", stored.values().name()), tensor.error());
  }

 private:
  Result<Tensor> convert(proto::TensorProto& stored) const {
    TensorInfo info;
    INLAY_TRY_ASSIGN(info.type, element_type(stored.data_type()));
    INLAY_TRY_ASSIGN(info.shape, stored_shape(stored.dims()));
    return take_data(stored, info);
  }

  Result<Tensor> take_data(proto::TensorProto& stored, const TensorInfo& info) const {
    if (stored.has_segment()) {
      return unsupported("it is stored in segments");
    }
    if (stored.data_location() == proto::TensorProto::EXTERNAL) {
      return external(stored, info);
    }
    if (!stored.raw_data().empty()) {
      return take_raw(stored, info);
    }
    switch (info.type) {
      case DType::Float32: return take(*stored.mutable_float_data(), info, info.type);
      case DType::Float64: return take(*stored.mutable_double_data(), info, info.type);
      case DType::Int64: return take(*stored.mutable_int64_data(), info, info.type);
      case DType::UInt32:
      case DType::UInt64: return take(*stored.mutable_uint64_data(), info, info.type);
      // Halves are listed as bit patterns.
      case DType::BFloat16:
      case DType::Float16: return take(*stored.mutable_int32_data(), info, DType::UInt16);
      default: return take(*stored.mutable_int32_data(), info, info.type);
    }
  }

  /// A string's bytes need not be aligned: a short one holds them itself, at any offset.
  static Result<Tensor> take_raw(proto::TensorProto& stored, const TensorInfo& info) {
    const auto owner = std::make_shared<std::string>(std::move(*stored.mutable_raw_data()));
    const std::span<const std::byte> bytes = std::as_bytes(std::span(*owner));
    const bool aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % size_of(info.type) == 0;
    Result<Tensor> tensor = aligned ? Tensor::borrow(info, bytes, owner) : Tensor::copy(info, bytes);
    if (!tensor) {
      stored.set_raw_data(std::move(*owner));
    }
    return tensor;
  }

  template <class T>
  static Result<Tensor> take(google::protobuf::RepeatedField<T>& field, const TensorInfo& info, DType as) {
    if (static_cast<std::size_t>(field.size()) != info.count()) {
      return malformed("{} needs {} values, but has {}", info, info.count(), field.size());
    }
    INLAY_TRY_ASSIGN(Tensor tensor, Tensor::allocate(info));
    convert_elements(dtype_of<T>, field.data(), as, tensor.mutable_data(), tensor.size());
    google::protobuf::RepeatedField<T>().Swap(&field);
    return tensor;
  }

  [[nodiscard]] Result<Tensor> allocate_within_limit(const TensorInfo& info) const {
    INLAY_TRY(check_bytes(info, limits_.tensor_bytes));
    return Tensor::allocate(info);
  }

  /// The Hugging Face cache keeps a model in models--NAME/snapshots/REVISION, as links to files in models--NAME/blobs.
  [[nodiscard]] bool is_cached_blob(const std::filesystem::path& file) const {
    const std::filesystem::path repository = file.parent_path().parent_path();
    const std::filesystem::path within = folder_->lexically_relative(repository);
    return file.parent_path().filename() == "blobs" && repository.filename().string().starts_with("models--") &&
           !within.empty() && *within.begin() == "snapshots";
  }

  /// Links are followed first, so that none leads out of the folder.
  [[nodiscard]] Result<std::filesystem::path> locate(const std::string& location) const {
    if (!folder_) {
      return unsupported("its data is in the file '{}', so the model must be loaded by its path", location);
    }
    std::error_code error;
    std::filesystem::path file = std::filesystem::weakly_canonical(*folder_ / location, error);
    const std::filesystem::path inside =
        (is_cached_blob(file) ? (*folder_ / location).lexically_normal() : file).lexically_relative(*folder_);
    if (!error && (inside.empty() || *inside.begin() == ".." || location.find('\0') != std::string::npos)) {
      return malformed("its external data '{}' lies outside the model's folder", location);
    }
    if (error || !std::filesystem::is_regular_file(file, error)) {
      return fail(ErrorCode::Io, "its external data file '{}' is missing from the model's folder", location);
    }
    return file;
  }

  [[nodiscard]] Result<Tensor> external(const proto::TensorProto& stored, const TensorInfo& info) const {
    std::string location;
    std::uint64_t offset = 0;
    std::uint64_t length = info.bytes();
    for (const auto& entry : stored.external_data()) {
      const std::string& text = entry.value();
      if (entry.key() == "location") {
        location = text;
      } else if (entry.key() == "offset" || entry.key() == "length") {
        const char* last = text.data() + text.size();
        const auto parsed = std::from_chars(text.data(), last, entry.key() == "offset" ? offset : length);
        if (parsed.ec != std::errc() || parsed.ptr != last) {
          return malformed("the {} of its external data is '{}', expected a number of bytes", entry.key(), text);
        }
      }
    }
    if (length != info.bytes()) {
      return malformed("{} needs {} bytes, but its external data in '{}' has {}", info, info.bytes(), location, length);
    }
    INLAY_TRY_ASSIGN(const std::filesystem::path path, locate(location));
    INLAY_TRY_ASSIGN(InputFile file, InputFile::open(path.string()));
    if (const std::uint64_t size = file.size().value_or(0); offset > size || length > size - offset) {
      return malformed("it needs {} bytes at offset {} of '{}', but that file is truncated to {} bytes", length, offset,
                       location, size);
    }
    INLAY_TRY_ASSIGN(Tensor tensor, allocate_within_limit(info));
    INLAY_TRY(file.seek(offset));
    INLAY_TRY_ASSIGN(const std::size_t count, file.read({tensor.mutable_data<std::byte>(), info.bytes()}));
    if (count != length) {
      return fail(ErrorCode::Io, "its external data file '{}' cannot be read", location);
    }
    return tensor;
  }

  /// An index is a position in the flattened tensor, or a row of coordinates.
  Result<Tensor> densify(const proto::SparseTensorProto& stored) {
    INLAY_TRY_ASSIGN(const Shape shape, stored_shape(stored.dims()));
    INLAY_TRY_ASSIGN(const Tensor values, read(stored.values()));
    INLAY_TRY_ASSIGN(const Tensor indices, read(stored.indices()));
    const Shape bounds = indices.shape().rank() == 2 ? shape : Shape{shape.product()};
    if (indices.size() != values.size() * bounds.rank()) {
      return malformed("it has {} values, but indices of shape {}", values.size(), indices.shape());
    }
    INLAY_TRY_ASSIGN(Tensor dense, allocate_within_limit({values.type(), shape}));
    std::fill_n(dense.mutable_data<std::byte>(), dense.info().bytes(), std::byte{});
    const std::size_t width = size_of(values.type());
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::int64_t position = 0;
      for (std::size_t axis = 0; axis < bounds.rank(); ++axis) {
        const std::int64_t index = indices.integer(i * bounds.rank() + axis);
        if (index < 0 || index >= bounds[axis]) {
          return malformed("the index {} is outside its shape {}", index, shape);
        }
        position = position * bounds[axis] + index;
      }
      copy_bytes(dense.mutable_data<std::byte>() + static_cast<std::size_t>(position) * width,
                 values.data<std::byte>() + i * width, width);
    }
    return dense;
  }

  std::optional<std::filesystem::path> folder_;
  Limits limits_;
  std::unordered_map<const proto::TensorProto*, Tensor> done_;
  std::unordered_map<const proto::TensorProto*, Tensor> packed_;
};

}  // namespace inlay::detail::onnx
