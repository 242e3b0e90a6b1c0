// Reads a binary Caffe file record by record: first everything but the weights, and later each blob that is needed.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "inlay/core/limits.hpp"
#include "inlay/core/tensor.hpp"
#include "inlay/formats/caffe/wire.hpp"

namespace inlay::detail::caffe {

struct StoredLayer {
  std::string name;
  std::vector<Extent> blobs;
};

struct Records {
  /// The net's message, without any blob.
  std::string topology;
  /// In the file's order.
  std::vector<StoredLayer> layers;
};

/// Field numbers in the three generations of layers. The oldest is a message inside the second.
struct LayerForm {
  std::uint64_t name;
  std::uint64_t blobs;
  const LayerForm* inner;
};

inline constexpr LayerForm oldest_form{1, 50, nullptr};
inline constexpr LayerForm old_form{4, 6, &oldest_form};
inline constexpr LayerForm new_form{1, 7, nullptr};

inline void append_varint(std::string& text, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) {
    text += static_cast<char>(value | 0x80);
  }
  text += static_cast<char>(value);
}

/// Appends the layer's field to `topology`, and notes its blobs instead of copying them.
inline Status scan_layer(const WireField& layer, const LayerForm& form, StoredLayer& stored, std::string& topology) {
  std::string rest;
  INLAY_TRY(for_each_field(layer.payload, [&](const WireField& field) -> Status {
    if (field.is_sized(form.blobs)) {
      stored.blobs.push_back(field.payload);
      return {};
    }
    if (form.inner != nullptr && field.is_sized(1)) {
      return scan_layer(field, *form.inner, stored, rest);
    }
    if (field.is_sized(form.name)) {
      stored.name.clear();
      INLAY_TRY(field.payload.append_to(stored.name));
    }
    return field.whole.append_to(rest);
  }));
  append_varint(topology, layer.number << 3 | static_cast<std::uint64_t>(WireType::Sized));
  append_varint(topology, rest.size());
  topology += rest;
  return {};
}

inline Result<Records> scan_records(ByteSource& source) {
  Records records;
  INLAY_TRY(for_each_field({&source, 0, source.size()}, [&](const WireField& field) {
    if (field.is_sized(2) || field.is_sized(100)) {
      return scan_layer(field, field.number == 2 ? old_form : new_form, records.layers.emplace_back(),
                        records.topology);
    }
    return field.whole.append_to(records.topology);
  }));
  return records;
}

/// A blob's shape, and how many bytes it holds in each form. Raw bytes are NVCaffe's and OpenCV's.
struct BlobLayout {
  static constexpr std::uint64_t float_field = 5;
  static constexpr std::uint64_t double_field = 8;
  static constexpr std::uint64_t raw_field = 12;

  Shape shape;
  Shape legacy_shape;
  std::uint64_t float_bytes = 0;
  std::uint64_t double_bytes = 0;
  std::uint64_t raw_bytes = 0;
  std::optional<DType> raw_type;

  Status add_dims(const WireField& field) {
    if (field.number != 1 || (field.type != WireType::Varint && field.type != WireType::Sized)) {
      return unsupported("its shape has the unknown field {}", field.number);
    }
    if (field.type == WireType::Varint) {
      shape.push_back(static_cast<std::int64_t>(field.value));
    }
    for (Extent packed = field.payload; packed.size() > 0;) {
      INLAY_TRY_ASSIGN(const std::uint64_t extent, packed.take_varint());
      shape.push_back(static_cast<std::int64_t>(extent));
    }
    return {};
  }

  Status add(const WireField& field) {
    const bool is_gradient = field.number == 6 || field.number == 9 || field.number == 11 || field.number == 13;
    if (field.number >= 1 && field.number <= 4 && field.type == WireType::Varint) {
      legacy_shape = legacy_shape.empty() ? Shape{0, 0, 0, 0} : legacy_shape;
      legacy_shape[static_cast<std::size_t>(field.number - 1)] = static_cast<std::int64_t>(field.value);
    } else if (field.is_sized(float_field) || (field.number == float_field && field.type == WireType::Fixed32)) {
      float_bytes += field.payload.size();
    } else if (field.is_sized(double_field) || (field.number == double_field && field.type == WireType::Fixed64)) {
      double_bytes += field.payload.size();
    } else if (field.is_sized(raw_field)) {
      raw_bytes += field.payload.size();
    } else if (field.number == 10 && field.type == WireType::Varint && field.value <= 2) {
      raw_type = std::array{DType::Float64, DType::Float32, DType::Float16}[static_cast<std::size_t>(field.value)];
    } else if (field.is_sized(7)) {
      return for_each_field(field.payload, [&](const WireField& dims) { return add_dims(dims); });
    } else if (!is_gradient) {
      return unsupported("it has the unknown field {}, perhaps from a fork that stores weights its own way",
                         field.number);
    }
    return {};
  }
};

/// Reads the elements straight into a float32 tensor. They may come in any number of pieces.
inline Result<Tensor> read_blob(const Extent& blob, const Limits& limits) {
  BlobLayout layout;
  INLAY_TRY(for_each_field(blob, [&](const WireField& field) { return layout.add(field); }));
  if (layout.raw_bytes > 0 && !layout.raw_type) {
    return malformed("it has raw data, but does not state their type");
  }
  const auto [number, bytes, type] =
      layout.raw_bytes > 0      ? std::tuple(BlobLayout::raw_field, layout.raw_bytes, *layout.raw_type)
      : layout.double_bytes > 0 ? std::tuple(BlobLayout::double_field, layout.double_bytes, DType::Float64)
                                : std::tuple(BlobLayout::float_field, layout.float_bytes, DType::Float32);
  TensorInfo info{type, layout.legacy_shape.empty() ? layout.shape : layout.legacy_shape};
  if (info.shape.empty() && bytes > size_of(info.type)) {
    // Arm NN reads blobs that state no shape.
    info.shape = {static_cast<std::int64_t>(bytes / size_of(info.type))};
  }
  INLAY_TRY(check_shape(info.shape));
  if (!info.shape.is_static() || info.bytes() != bytes) {
    return malformed("it has the shape {}, but {} values", info.shape, bytes / size_of(info.type));
  }
  INLAY_TRY(check_bytes(info, limits.tensor_bytes));
  INLAY_TRY_ASSIGN(Tensor tensor, Tensor::allocate(info));
  std::span<std::byte> unfilled(tensor.mutable_data<std::byte>(), info.bytes());
  INLAY_TRY(for_each_field(blob, [&, wanted = number](const WireField& field) -> Status {
    if (field.number != wanted) {
      return {};
    }
    const std::span<std::byte> piece =
        unfilled.first(static_cast<std::size_t>(std::min<std::uint64_t>(field.payload.size(), unfilled.size())));
    unfilled = unfilled.subspan(piece.size());
    return blob.source->read(field.payload.begin, piece);
  }));
  return tensor.converted(DType::Float32);
}

}  // namespace inlay::detail::caffe
