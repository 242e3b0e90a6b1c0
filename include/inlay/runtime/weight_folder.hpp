// The files of a WeightCache. Each holds one block of bytes and then their checksum.
#pragma once

#include <filesystem>
#include <map>

#include "inlay/core/version.hpp"
#include "inlay/formats/common/mapped_file.hpp"
#include "inlay/formats/common/output_file.hpp"
#include "inlay/formats/native/checksum.hpp"

namespace inlay::detail {

/// A block's `recipe` is all that its bytes depend on. Two hashes of it give the file's name and the checksum's seed,
/// so a file that was made from anything else is never taken. The blocks stay mapped for as long as this object lives.
class WeightFolder {
 public:
  explicit WeightFolder(std::string folder) : folder_(std::move(folder)) {}

  /// It has no bytes if the file is missing or damaged.
  [[gnu::cold]] FileBytes find(const std::string& recipe, std::size_t size) {
    if (const auto known = blocks_.find(recipe); known != blocks_.end()) {
      return known->second;
    }
    const Result<FileBytes> file = map_file(path_of(recipe));
    if (!file || file->bytes.size() != size + sizeof(std::uint64_t) ||
        load_unaligned<std::uint64_t>(file->bytes.data() + size) != checksum(recipe, file->bytes.first(size))) {
      return {};
    }
    return blocks_[recipe] = {file->bytes.first(size), file->owner};
  }

  /// Gives the file's copy of the bytes.
  [[gnu::cold]] Result<FileBytes> add(const std::string& recipe, std::span<const std::byte> bytes) {
    std::error_code shows_when_writing;
    std::filesystem::create_directories(folder_, shows_when_writing);
    const std::uint64_t sum = checksum(recipe, bytes);
    INLAY_TRY(write_file(path_of(recipe), {bytes, std::as_bytes(std::span(&sum, 1))}));
    FileBytes block = find(recipe, bytes.size());
    if (block.bytes.empty()) {
      return fail(ErrorCode::Io, "'{}' cannot be read back as it was written", path_of(recipe));
    }
    return block;
  }

  [[nodiscard]] bool has_mapped(const std::string& recipe) const { return blocks_.contains(recipe); }

 private:
  static std::uint64_t hash(const std::string& recipe, std::uint64_t seed) {
    const std::string versioned = format("{}.{}.{} {}", version_major, version_minor, version_patch, recipe);
    return native::checksum(std::as_bytes(std::span(versioned)), seed);
  }

  static std::uint64_t checksum(const std::string& recipe, std::span<const std::byte> bytes) {
    return native::checksum(bytes, hash(recipe, 2));
  }

  [[nodiscard]] std::string path_of(const std::string& recipe) const {
    return format("{}/{}.weights", folder_, hash(recipe, 1));
  }

  std::string folder_;
  /// By recipe.
  std::map<std::string, FileBytes> blocks_;
};

}  // namespace inlay::detail
