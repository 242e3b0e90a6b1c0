// Reads an untrusted flatbuffer by field id, verifying each part as it is reached.
// A part that is damaged reads as absent and marks the buffer: check damaged() before trusting what was read.
#pragma once

#include <flatbuffers/table.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace inlay::detail {

static_assert(std::endian::native == std::endian::little, "inlay reads model files on little-endian processors only");

/// Where a vtable keeps the field with this id.
constexpr flatbuffers::voffset_t flat_slot(int id) { return static_cast<flatbuffers::voffset_t>(4 + 2 * id); }

template <class T>
T load_unaligned(const void* address) {
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<T>(value);
}

class FlatBuffer;
class FlatTable;

/// A vector of scalars, plain structs or FlatTables. An absent one is empty.
template <class T>
class FlatVector {
 public:
  static constexpr std::size_t stride = std::is_same_v<T, FlatTable> ? sizeof(flatbuffers::uoffset_t) : sizeof(T);

  struct Iterator {
    const FlatVector* vector;
    std::size_t index;

    T operator*() const { return (*vector)[index]; }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };

  FlatVector() = default;
  FlatVector(FlatBuffer* buffer, std::span<const std::byte> bytes) : buffer_(buffer), bytes_(bytes) {}

  [[nodiscard]] std::size_t size() const { return bytes_.size() / stride; }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size()}; }

  /// Part of the bytes that the FlatBuffer was given, so it outlives the FlatBuffer. It may be misaligned for T.
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

  /// An index past the end counts as damage.
  T operator[](std::size_t index) const;

  template <class To = T>
  [[nodiscard]] std::vector<To> to_vector() const {
    std::vector<To> items(size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = static_cast<To>((*this)[i]);
    }
    return items;
  }

 private:
  FlatBuffer* buffer_ = nullptr;
  std::span<const std::byte> bytes_;
};

/// An absent table converts to false, and gives the default of every field. A union takes two ids: its tag, its table.
class FlatTable {
 public:
  FlatTable() = default;
  FlatTable(FlatBuffer* buffer, const flatbuffers::Table* table) : buffer_(buffer), table_(table) {}

  explicit operator bool() const { return table_ != nullptr; }
  [[nodiscard]] bool has(int id) const { return table_ != nullptr && table_->CheckField(flat_slot(id)); }

  /// One more than the highest id that the table has room for, to find fields from a newer schema.
  [[nodiscard]] int id_count() const { return table_ == nullptr ? 0 : load_unaligned<std::uint16_t>(vtable()) / 2 - 2; }

  template <class T>
  [[nodiscard]] T scalar(int id, T fallback = {}) const {
    const void* address = field(id, sizeof(T));
    return address == nullptr ? fallback : load_unaligned<T>(address);
  }

  [[nodiscard]] FlatTable table(int id) const;

  template <class T>
  [[nodiscard]] FlatVector<T> vector(int id) const {
    return {buffer_, elements(id, FlatVector<T>::stride)};
  }

  [[nodiscard]] FlatVector<FlatTable> tables(int id) const { return vector<FlatTable>(id); }

  [[nodiscard]] std::string_view string(int id) const {
    const std::span<const std::byte> bytes = elements(id, 1);
    return bytes.empty() ? "" : std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

 private:
  [[nodiscard]] const std::uint8_t* vtable() const { return table_->GetVTable(); }
  [[nodiscard]] const std::uint8_t* field(int id, std::size_t size) const;
  [[nodiscard]] std::span<const std::byte> elements(int id, std::size_t stride) const;

  FlatBuffer* buffer_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
};

/// Its tables and vectors point to it, so it does not move. The bytes need no alignment.
class FlatBuffer {
 public:
  [[gnu::cold]] explicit FlatBuffer(std::span<const std::byte> bytes)
      : given_(bytes.first(std::min<std::size_t>(bytes.size(), std::numeric_limits<std::int32_t>::max() - 1))),
        aligned_copy_(reinterpret_cast<std::uintptr_t>(bytes.data()) % 4 == 0 ? 0 : given_.size()),
        base_(aligned_copy_.empty() ? reinterpret_cast<const std::uint8_t*>(bytes.data()) : aligned_copy_.data()),
        verifier_(base_, given_.size(), 2, std::numeric_limits<flatbuffers::uoffset_t>::max()) {
    if (!aligned_copy_.empty()) {
      std::memcpy(aligned_copy_.data(), given_.data(), given_.size());
    }
  }
  FlatBuffer(const FlatBuffer&) = delete;
  FlatBuffer& operator=(const FlatBuffer&) = delete;

  FlatTable root() { return table_at(0); }
  [[nodiscard]] bool damaged() const { return damaged_; }

  /// The bytes of vectors and strings handed out so far. Tables can be shared, so a small file can make this huge.
  [[nodiscard]] std::uint64_t bytes_visited() const { return bytes_visited_; }

 private:
  friend class FlatTable;
  template <class T>
  friend class FlatVector;

  bool check(bool sound) {
    damaged_ = damaged_ || !sound;
    return sound;
  }

  /// Follows the offset that is stored at `position`.
  const std::uint8_t* target_of(std::size_t position) {
    const std::size_t offset = verifier_.VerifyOffset(position);
    return check(offset != 0) ? base_ + position + offset : nullptr;
  }

  [[gnu::noinline]] FlatTable table_at(std::size_t position) {
    const std::uint8_t* start = target_of(position);
    if (start == nullptr || !check(verifier_.VerifyTableStart(start) && verifier_.EndTable())) {
      return {};
    }
    return {this, reinterpret_cast<const flatbuffers::Table*>(start)};
  }

  std::span<const std::byte> given_;
  std::vector<std::uint8_t> aligned_copy_;
  const std::uint8_t* base_;
  flatbuffers::Verifier verifier_;
  std::uint64_t bytes_visited_ = 0;
  bool damaged_ = false;
};

template <class T>
T FlatVector<T>::operator[](std::size_t index) const {
  if (buffer_ == nullptr || !buffer_->check(index < size())) {
    return {};
  }
  const std::byte* address = bytes_.data() + index * stride;
  if constexpr (std::is_same_v<T, FlatTable>) {
    return buffer_->table_at(static_cast<std::size_t>(address - buffer_->given_.data()));
  } else {
    return load_unaligned<T>(address);
  }
}

[[gnu::noinline]] inline const std::uint8_t* FlatTable::field(int id, std::size_t size) const {
  if (!has(id)) {
    return nullptr;
  }
  const auto start = static_cast<std::size_t>(reinterpret_cast<const std::uint8_t*>(table_) - buffer_->base_);
  const std::size_t position = start + table_->GetOptionalFieldOffset(flat_slot(id));
  return buffer_->check(buffer_->verifier_.Verify(position, size)) ? buffer_->base_ + position : nullptr;
}

inline FlatTable FlatTable::table(int id) const {
  const std::uint8_t* address = field(id, sizeof(flatbuffers::uoffset_t));
  return address == nullptr ? FlatTable() : buffer_->table_at(static_cast<std::size_t>(address - buffer_->base_));
}

[[gnu::noinline]] inline std::span<const std::byte> FlatTable::elements(int id, std::size_t stride) const {
  const std::uint8_t* address = field(id, sizeof(flatbuffers::uoffset_t));
  const std::uint8_t* start =
      address == nullptr ? nullptr : buffer_->target_of(static_cast<std::size_t>(address - buffer_->base_));
  if (start == nullptr || !buffer_->check(buffer_->verifier_.VerifyVectorOrString(start, stride))) {
    return {};
  }
  const std::size_t size = load_unaligned<flatbuffers::uoffset_t>(start) * stride;
  buffer_->bytes_visited_ += size;
  return buffer_->given_.subspan(static_cast<std::size_t>(start - buffer_->base_) + sizeof(flatbuffers::uoffset_t),
                                 size);
}

}  // namespace inlay::detail
