// The identity of packed weights: which arrangement they have, and what they were made from.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "inlay/core/macros.hpp"

namespace inlay::detail {

/// Each is drawn in the header that packs it.
enum class PackedFormat : std::uint8_t {
  /// Nothing is packed, or a user's kernel did it.
  None,
  FloatPanels,
  FloatDepthwise,
  FloatWinograd,
  TransposedPanels,
  RecurrentPanels,
  IntegerBlocks,
  IntegerQuads,
  NarrowColumns,
  ShortPanels,
  BlockPanels,
  DynamicBlocks,
};

/// By format. Raise one when its bytes or its description change, so that stored copies are refused.
inline constexpr std::array<std::uint8_t, 12> packed_format_versions{0, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1};

/// Equal layouts give equal bytes, for equal layers with equal sources.
struct PackedLayout {
  PackedFormat format = PackedFormat::None;
  std::uint8_t version = 0;
  /// Bit i: the bytes are made from input i, which is not read afterwards.
  std::uint32_t sources = 0;
  std::size_t bytes = 0;
  /// The format's own struct, with its tile and its sizes.
  std::array<std::byte, 64> description{};

  template <class Description>
  static PackedLayout of(PackedFormat format, const Description& description, std::uint32_t sources,
                         std::size_t bytes) {
    static_assert(std::has_unique_object_representations_v<Description> &&
                      sizeof description <= sizeof(PackedLayout::description),
                  "a description is compared as bytes, so it must be short and have no padding");
    PackedLayout layout{format, packed_format_versions[static_cast<std::size_t>(format)], sources, bytes};
    std::memcpy(layout.description.data(), &description, sizeof description);
    return layout;
  }

  template <class Description>
  [[nodiscard]] Description described_as() const {
    INLAY_ASSERT(format != PackedFormat::None);
    Description result;
    std::memcpy(static_cast<void*>(&result), description.data(), sizeof result);
    return result;
  }

  /// Whether the description and the sources alone decide the bytes, so that different layers may share them.
  [[nodiscard]] bool serves_any_layer() const {
    return format == PackedFormat::FloatPanels || format == PackedFormat::ShortPanels;
  }

  friend bool operator==(const PackedLayout&, const PackedLayout&) = default;
};

/// What pack() leaves for configure() and run().
struct PackedWeights {
  /// Null if nothing is packed.
  const std::byte* data = nullptr;
  std::size_t bytes = 0;
  PackedLayout layout{};
  /// From Packing::set_variant().
  std::uint32_t variant = 0;
};

/// Where the node that is being packed may find its bytes ready.
class PackedStore {
 public:
  /// Null if it has none.
  [[nodiscard]] virtual const std::byte* find(const PackedLayout& layout) = 0;

 protected:
  ~PackedStore() = default;
};

}  // namespace inlay::detail
