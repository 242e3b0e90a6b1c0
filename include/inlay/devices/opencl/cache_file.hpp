// One built program on disk. Drivers may crash on a damaged binary, so none reaches them unless its checksum holds.
#pragma once

#include <optional>
#include <vector>

#include "inlay/formats/native/cache_entry.hpp"

namespace inlay::detail::opencl {

struct CachedProgram {
  /// By kernel, or empty if the program has not been tuned.
  std::vector<std::uint32_t> group_sizes;
  std::vector<unsigned char> binary;
};

/// The entry holds the number of group sizes, those sizes and the binary.
class CacheFile {
 public:
  /// `key` is all that the binary depends on.
  CacheFile(const std::string& folder, std::string_view key) : entry_(folder, key, "clprogram") {}

  /// Nothing if the file is missing, damaged or for another key.
  [[nodiscard]] std::optional<CachedProgram> read() const {
    const FileBytes file = entry_.map();
    if (file.bytes.size() <= word) {
      return std::nullopt;
    }
    const auto count = load_unaligned<std::uint32_t>(file.bytes.data());
    const std::span<const std::byte> rest = file.bytes.subspan(word);
    if (count > (rest.size() - 1) / word) {
      return std::nullopt;
    }
    const std::size_t table = count * word;
    CachedProgram program{std::vector<std::uint32_t>(count), std::vector<unsigned char>(rest.size() - table)};
    copy_bytes(program.group_sizes.data(), rest.data(), table);
    copy_bytes(program.binary.data(), rest.data() + table, program.binary.size());
    return program;
  }

  Status write(const CachedProgram& program) const {
    const auto count = static_cast<std::uint32_t>(program.group_sizes.size());
    const std::size_t table = count * word;
    std::vector<std::byte> bytes(word + table + program.binary.size());
    copy_bytes(bytes.data(), &count, word);
    copy_bytes(bytes.data() + word, program.group_sizes.data(), table);
    copy_bytes(bytes.data() + word + table, program.binary.data(), program.binary.size());
    return entry_.write(bytes);
  }

 private:
  static constexpr std::size_t word = sizeof(std::uint32_t);

  CacheEntry entry_;
};

}  // namespace inlay::detail::opencl
