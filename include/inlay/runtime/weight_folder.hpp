// The files of a WeightCache, as one network has mapped them.
#pragma once

#include <map>

#include "inlay/core/version.hpp"
#include "inlay/formats/native/cache_entry.hpp"

namespace inlay::detail {

/// A block's `recipe` is all that its bytes depend on. The blocks stay mapped for as long as this object lives.
class WeightFolder {
 public:
  explicit WeightFolder(std::string folder) : folder_(std::move(folder)) {}

  /// It has no bytes if the file is missing or damaged.
  [[gnu::cold]] FileBytes find(const std::string& recipe, std::size_t size) {
    if (const auto known = blocks_.find(recipe); known != blocks_.end()) {
      return known->second;
    }
    const FileBytes block = entry_of(recipe).map();
    if (block.bytes.size() != size) {
      return {};
    }
    return blocks_[recipe] = block;
  }

  /// Gives the file's copy of the bytes.
  [[gnu::cold]] Result<FileBytes> add(const std::string& recipe, std::span<const std::byte> bytes) {
    const CacheEntry entry = entry_of(recipe);
    INLAY_TRY(entry.write(bytes));
    FileBytes block = find(recipe, bytes.size());
    if (block.bytes.empty()) {
      return fail(ErrorCode::Io, "'{}' cannot be read back as it was written", entry.path());
    }
    return block;
  }

  [[nodiscard]] bool has_mapped(const std::string& recipe) const { return blocks_.contains(recipe); }

 private:
  [[nodiscard]] CacheEntry entry_of(const std::string& recipe) const {
    return {folder_, format("{}.{}.{} {}", version_major, version_minor, version_patch, recipe), "weights"};
  }

  std::string folder_;
  /// By recipe.
  std::map<std::string, FileBytes> blocks_;
};

}  // namespace inlay::detail
