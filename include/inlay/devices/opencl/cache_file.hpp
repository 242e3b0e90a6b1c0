// One built program on disk. Drivers may crash on a damaged binary, so none reaches them unless its checksum holds.
#pragma once

#include <cstring>
#include <filesystem>
#include <optional>
#include <vector>

#include "inlay/formats/common/output_file.hpp"
#include "inlay/formats/native/checksum.hpp"

namespace inlay::detail::opencl {

struct CachedProgram {
  /// By kernel, or empty if the program has not been tuned.
  std::vector<std::uint32_t> group_sizes;
  std::vector<unsigned char> binary;
};

/// The file holds a checksum, the number of group sizes, those sizes and the binary.
class CacheFile {
 public:
  /// `key` is all that the binary depends on. Two hashes of it give the name and the checksum's seed.
  CacheFile(const std::string& folder, std::string_view key)
      : folder_(folder),
        path_(format("{}/{}.clprogram", folder, native::checksum(std::as_bytes(std::span(key)), 1))),
        seed_(native::checksum(std::as_bytes(std::span(key)), 2)) {}

  /// Nothing if the file is missing, damaged or for another key.
  [[nodiscard]] std::optional<CachedProgram> read() const {
    const Result<FileBytes> file = read_file(path_);
    constexpr std::size_t header = sizeof(std::uint64_t) + sizeof(std::uint32_t);
    if (!file || file->bytes.size() <= header) {
      return std::nullopt;
    }
    const std::span<const std::byte> rest = file->bytes.subspan(header);
    const auto count = load_unaligned<std::uint32_t>(file->bytes.data() + sizeof(std::uint64_t));
    if (count > (rest.size() - 1) / sizeof(std::uint32_t)) {
      return std::nullopt;
    }
    const std::size_t table = count * sizeof(std::uint32_t);
    CachedProgram program{std::vector<std::uint32_t>(count), std::vector<unsigned char>(rest.size() - table)};
    copy_bytes(program.group_sizes.data(), rest.data(), table);
    copy_bytes(program.binary.data(), rest.data() + table, program.binary.size());
    if (load_unaligned<std::uint64_t>(file->bytes.data()) != checksum(program)) {
      return std::nullopt;
    }
    return program;
  }

  Status write(const CachedProgram& program) const {
    std::error_code shows_when_writing;
    std::filesystem::create_directories(folder_, shows_when_writing);
    const std::uint64_t sum = checksum(program);
    const auto count = static_cast<std::uint32_t>(program.group_sizes.size());
    return write_file(path_, {std::as_bytes(std::span(&sum, 1)), std::as_bytes(std::span(&count, 1)),
                              std::as_bytes(std::span(program.group_sizes)), std::as_bytes(std::span(program.binary))});
  }

 private:
  [[nodiscard]] std::uint64_t checksum(const CachedProgram& program) const {
    return native::checksum(std::as_bytes(std::span(program.binary)),
                            native::checksum(std::as_bytes(std::span(program.group_sizes)), seed_));
  }

  std::string folder_;
  std::string path_;
  std::uint64_t seed_;
};

}  // namespace inlay::detail::opencl
