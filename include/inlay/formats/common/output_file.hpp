// Atomic writing: a path holds its old contents or the whole of the new ones, never a part.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "inlay/formats/common/input_file.hpp"

namespace inlay::detail {

/// Writes to a temporary file beside the target, which commit() renames and the destructor otherwise removes.
class OutputFile {
 public:
  OutputFile() = default;
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() {
    handle_.reset();
    if (!temporary_.empty()) {
      std::remove(temporary_.c_str());
    }
  }

  [[gnu::cold]] Status open(const std::string& path) {
    path_ = path;
    // Renaming must replace neither a symbolic link nor a device.
    if (char* resolved = ::realpath(path.c_str(), nullptr)) {
      path_ = resolved;
      std::free(resolved);
    }
    if (struct stat existing{}; ::stat(path_.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
      handle_.reset(std::fopen(path_.c_str(), "wb"));
      return handle_ ? Status() : io_error("write", path_);
    }
    for (unsigned attempt = 0; !handle_; ++attempt) {
      std::string name = format("{}.partial{}", path_, attempt);
      handle_.reset(std::fopen(name.c_str(), "wbx"));
      if (handle_) {
        temporary_ = std::move(name);
      } else if (errno != EEXIST) {
        return io_error("write", path_);
      }
    }
    return {};
  }

  Status write(std::span<const std::byte> bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), handle_.get()) != bytes.size()) {
      return io_error("write", path_);
    }
    return {};
  }

  /// The data reaches the disk before the name does, so that a power cut too leaves one whole file or the other.
  [[gnu::cold]] Status commit() {
    const bool renames = !temporary_.empty();
    if (std::fflush(handle_.get()) != 0 || (renames && ::fsync(fileno(handle_.get())) != 0) ||
        std::fclose(handle_.release()) != 0 || (renames && std::rename(temporary_.c_str(), path_.c_str()) != 0)) {
      return io_error("write", path_);
    }
    temporary_.clear();
    return {};
  }

 private:
  std::string path_;
  std::string temporary_;
  FileHandle handle_;
};

/// Writes the pieces one after the other, atomically.
[[gnu::cold]] inline Status write_file(const std::string& path,
                                       std::initializer_list<std::span<const std::byte>> pieces) {
  OutputFile file;
  INLAY_TRY(file.open(path));
  for (const std::span<const std::byte> piece : pieces) {
    INLAY_TRY(file.write(piece));
  }
  return file.commit();
}

}  // namespace inlay::detail
