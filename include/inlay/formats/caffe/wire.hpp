// Walks protobuf's binary encoding in a file or in memory, without reading the payloads that it skips.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inlay/formats/common/input_file.hpp"

namespace inlay::detail::caffe {

class ByteSource {
 public:
  explicit ByteSource(std::span<const std::byte> memory) : window_(memory), size_(memory.size()) {}

  /// The file must have a size.
  explicit ByteSource(InputFile file) : size_(*file.size()), file_(std::move(file)) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }

  Status read(std::uint64_t offset, std::span<std::byte> target) {
    constexpr std::size_t window_bytes = 1 << 14;
    if (offset < window_start_ || offset + target.size() > window_start_ + window_.size()) {
      if (target.size() >= window_bytes) {
        return read_file_at(offset, target);
      }
      buffer_.resize(static_cast<std::size_t>(std::clamp<std::uint64_t>(size_ - offset, target.size(), window_bytes)));
      window_ = {};
      INLAY_TRY(read_file_at(offset, buffer_));
      window_ = buffer_;
      window_start_ = offset;
    }
    copy_bytes(target.data(), window_.data() + (offset - window_start_), target.size());
    return {};
  }

 private:
  Status read_file_at(std::uint64_t offset, std::span<std::byte> target) {
    std::size_t count = 0;
    if (file_) {
      INLAY_TRY(file_->seek(offset));
      INLAY_TRY_ASSIGN(count, file_->read(target));
    }
    return count == target.size() ? Status() : malformed("the file is truncated");
  }

  /// The part that is in memory.
  std::span<const std::byte> window_;
  std::uint64_t window_start_ = 0;
  std::uint64_t size_;
  std::optional<InputFile> file_;
  std::vector<std::byte> buffer_;
};

/// Bytes [begin, end) of a source.
struct Extent {
  ByteSource* source = nullptr;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }

  Status append_to(std::string& text) const {
    constexpr std::uint64_t most = 1 << 28;
    if (text.size() + size() > most) {
      return over_limit("apart from its weights, the model is larger than the limit of {} bytes", most);
    }
    const auto count = static_cast<std::size_t>(size());
    text.resize(text.size() + count);
    return source->read(begin, std::as_writable_bytes(std::span(text).last(count)));
  }

  /// Takes one from the front.
  Result<std::uint64_t> take_varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && begin < end; shift += 7) {
      std::byte byte{};
      INLAY_TRY(source->read(begin++, {&byte, 1}));
      value |= (std::to_integer<std::uint64_t>(byte) & 0x7f) << shift;
      if (byte < std::byte{0x80}) {
        return value;
      }
    }
    return malformed("the file is truncated or damaged: a number is cut off at byte {}", begin);
  }
};

enum class WireType : std::uint8_t { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 };

struct WireField {
  std::uint64_t number;
  WireType type;
  /// Of a Varint.
  std::uint64_t value;
  Extent payload;
  /// With the key.
  Extent whole;

  [[nodiscard]] bool is_sized(std::uint64_t wanted) const { return number == wanted && type == WireType::Sized; }
};

inline Result<WireField> take_field(Extent& message) {
  const std::uint64_t start = message.begin;
  INLAY_TRY_ASSIGN(const std::uint64_t key, message.take_varint());
  const auto type = static_cast<WireType>(key & 7);
  std::uint64_t value = 0;
  if (type == WireType::Varint || type == WireType::Sized) {
    INLAY_TRY_ASSIGN(value, message.take_varint());
  } else if (type != WireType::Fixed32 && type != WireType::Fixed64) {
    return malformed("the file is damaged, or is no Caffe model: byte {} starts no field", start);
  }
  const std::uint64_t size = type == WireType::Varint    ? 0
                             : type == WireType::Sized   ? value
                             : type == WireType::Fixed32 ? 4
                                                         : 8;
  if (size > message.size()) {
    return malformed("the file is truncated or damaged: the field at byte {} needs {} bytes, but {} are left", start,
                     size, message.size());
  }
  message.begin += size;
  return WireField{key >> 3,
                   type,
                   value,
                   {message.source, message.begin - size, message.begin},
                   {message.source, start, message.begin}};
}

/// `visit` takes a WireField and returns a Status.
template <class Visitor>
Status for_each_field(Extent message, Visitor visit) {
  while (message.size() > 0) {
    INLAY_TRY_ASSIGN(const WireField field, take_field(message));
    INLAY_TRY(visit(field));
  }
  return {};
}

}  // namespace inlay::detail::caffe
