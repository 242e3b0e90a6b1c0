// The layout of an .inlay file, which docs/file-format.md describes. Every number here is permanent.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "inlay/core/fields.hpp"
#include "inlay/formats/native/checksum.hpp"

namespace inlay::detail::native {

inline constexpr std::uint32_t format_version = 1;
inline constexpr std::size_t weight_alignment = 64;

/// After it come the flatbuffer, each blob at the next aligned offset, and the checksum of it all.
struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t flatbuffer_bytes;
  std::uint64_t file_bytes;
  /// Lets a reader trust the graph before it reads any weights.
  std::uint64_t graph_checksum;
};

static_assert(sizeof(Header) == 32);

inline std::uint64_t graph_checksum(const Header& header, std::span<const std::byte> flatbuffer) {
  return checksum(flatbuffer,
                  checksum(std::as_bytes(std::span(&header, 1)).first(offsetof(Header, graph_checksum)), 0));
}

constexpr std::size_t padding_at(std::uint64_t offset) {
  return static_cast<std::size_t>((weight_alignment - offset % weight_alignment) % weight_alignment);
}

// The field ids of each table.
struct ModelTable {
  static constexpr int layers = 0, blobs = 1, graph = 2;
};
struct LayerTable {
  static constexpr int id = 0, name = 1;
};
/// A blob, or a value. `blob` counts from 1.
struct TensorTable {
  static constexpr int type = 0, shape = 1, unranked = 2, name = 3, blob = 4, as_half = 5;
};
struct GraphTable {
  static constexpr int values = 0, nodes = 1, inputs = 2, outputs = 3, states = 4;
};
struct NodeTable {
  static constexpr int layer = 0, name = 1, fields = 2, inputs = 3, outputs = 4, subgraphs = 5;
};
struct FieldTable {
  static constexpr int id = 0, kind = 1, items = 2;
};
struct PortTable {
  static constexpr int name = 0, id = 1, value = 2, scale = 3, zero_point = 4, initial_shape = 5;
};

/// A field of any kind as integers. A float is its bits.
[[gnu::cold]] inline Dims encode_field(const Field& field) {
  switch (field.kind) {
    case Field::Kind::Bool: return {field.as<bool>() ? 1 : 0};
    case Field::Kind::Enum: return {field.as<std::uint8_t>()};
    case Field::Kind::Integer: return {field.as<std::int64_t>()};
    case Field::Kind::Real: return {std::bit_cast<std::uint32_t>(field.as<float>())};
    case Field::Kind::List: break;
  }
  return field.as<Dims>();
}

/// Returns whether the field can hold these items.
[[gnu::cold]] inline bool decode_field(const Dims& items, const Field& field) {
  const std::int64_t item = items.at_or(0, 0);
  switch (field.kind) {
    case Field::Kind::Bool: field.as<bool>() = item != 0; break;
    case Field::Kind::Enum: field.as<std::uint8_t>() = static_cast<std::uint8_t>(item); break;
    case Field::Kind::Integer: field.as<std::int64_t>() = item; break;
    case Field::Kind::Real: field.as<float>() = std::bit_cast<float>(static_cast<std::uint32_t>(item)); break;
    case Field::Kind::List: field.as<Dims>() = items; break;
  }
  return encode_field(field) == items;
}

}  // namespace inlay::detail::native
