// Reads numbers from a FlexBuffer map, the form of custom operators' options. The flatbuffers package's own reader
// would need its library linked.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>

#include "inlay/formats/common/input_file.hpp"

namespace inlay::detail::tflite {

class FlexMap {
 public:
  explicit FlexMap(std::span<const std::byte> bytes) : bytes_(bytes) {}

  /// The number of entries. 0 if the bytes are not a map.
  [[nodiscard]] std::uint64_t size() const {
    return root_type() >> 2 == Map ? word(first_value() - value_width(), value_width()) : 0;
  }

  /// Empty if the key is missing or holds no number, or if the bytes are not a sound map.
  [[nodiscard]] std::optional<double> number(std::string_view key) const {
    // A map's values follow its keys' offset, their width and their count, and are followed by a type byte each.
    const std::uint64_t end = bytes_.size();
    const std::uint64_t width = value_width();
    const std::uint64_t values = first_value();
    const std::uint64_t keys = target(values - 3 * width, width);
    const std::uint64_t key_width = word(values - 2 * width, width);
    const std::uint64_t count = size();
    for (std::uint64_t i = 0; i < count && count < end; ++i) {
      const std::uint64_t name = target(keys + i * key_width, key_width);
      const std::uint64_t type_at = values + count * width + i;
      if (name < end && type_at < end && word(name + key.size(), 1) == 0 &&
          as_text(bytes_.subspan(static_cast<std::size_t>(name))).starts_with(key)) {
        return decode(word(type_at, 1) >> 2, word(values + i * width, width), width);
      }
    }
    return {};
  }

 private:
  enum Type : std::uint8_t { Signed = 1, Unsigned = 2, Real = 3, Map = 9, Bool = 26 };

  /// The buffer ends with the root's offset, type and width.
  [[nodiscard]] std::uint64_t root_type() const { return word(std::uint64_t{bytes_.size()} - 2, 1); }
  [[nodiscard]] std::uint64_t value_width() const { return std::uint64_t{1} << (root_type() & 3); }
  [[nodiscard]] std::uint64_t first_value() const {
    const std::uint64_t end = bytes_.size();
    const std::uint64_t root_width = word(end - 1, 1);
    return target(end - 2 - root_width, root_width);
  }

  /// 0 outside the bytes.
  [[nodiscard]] std::uint64_t word(std::uint64_t position, std::uint64_t width) const {
    std::uint64_t value = 0;
    if (width <= sizeof value && position < bytes_.size() && width <= bytes_.size() - position) {
      std::memcpy(&value, bytes_.data() + position, static_cast<std::size_t>(width));
    }
    return value;
  }

  /// Offsets point backwards.
  [[nodiscard]] std::uint64_t target(std::uint64_t position, std::uint64_t width) const {
    return position - word(position, width);
  }

  static std::optional<double> decode(std::uint64_t type, std::uint64_t bits, std::uint64_t width) {
    const std::uint64_t unused = 64 - 8 * width;
    if (type == Signed) {
      return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
    }
    if (type == Unsigned || type == Bool) {
      return static_cast<double>(bits);
    }
    if (type == Real && width >= 4) {
      return width == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
    }
    return {};
  }

  std::span<const std::byte> bytes_;
};

}  // namespace inlay::detail::tflite
