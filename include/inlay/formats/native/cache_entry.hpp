// One file in a cache's folder. It holds a block of bytes, and then their checksum.
#pragma once

#include <filesystem>

#include "inlay/formats/common/mapped_file.hpp"
#include "inlay/formats/common/output_file.hpp"
#include "inlay/formats/native/checksum.hpp"

namespace inlay::detail {

class CacheEntry {
 public:
  /// `key` is all that the bytes depend on. Two hashes of it give the file's name and the checksum's seed, so a file
  /// that was made from anything else is never taken.
  CacheEntry(const std::string& folder, std::string_view key, const char* extension)
      : folder_(folder),
        path_(format("{}/{}.{}", folder, native::checksum(std::as_bytes(std::span(key)), 1), extension)),
        seed_(native::checksum(std::as_bytes(std::span(key)), 2)) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  /// It has no bytes if the file is missing or damaged.
  [[nodiscard, gnu::cold]] FileBytes map() const {
    const Result<FileBytes> file = map_file(path_);
    if (!file || file->bytes.size() < sizeof(std::uint64_t)) {
      return {};
    }
    const std::span<const std::byte> bytes = file->bytes.first(file->bytes.size() - sizeof(std::uint64_t));
    const bool is_whole = load_unaligned<std::uint64_t>(bytes.data() + bytes.size()) == native::checksum(bytes, seed_);
    return is_whole ? FileBytes{bytes, file->owner} : FileBytes{};
  }

  /// Makes the folder if it must.
  [[gnu::cold]] Status write(std::span<const std::byte> bytes) const {
    std::error_code shows_when_writing;
    std::filesystem::create_directories(folder_, shows_when_writing);
    const std::uint64_t sum = native::checksum(bytes, seed_);
    return write_file(path_, {bytes, std::as_bytes(std::span(&sum, 1))});
  }

 private:
  std::string folder_;
  std::string path_;
  std::uint64_t seed_;
};

}  // namespace inlay::detail
