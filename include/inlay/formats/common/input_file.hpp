// Reading files, in pieces or whole.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "inlay/core/convert.hpp"
#include "inlay/core/limits.hpp"
#include "inlay/core/memory.hpp"

namespace inlay::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

/// The error of the C library call that has just failed.
[[gnu::cold]] inline Failure io_error(const char* verb, const std::string& path) {
  const char* reason = std::strerror(errno);
  return fail(ErrorCode::Io, "cannot {} '{}': {}", verb, path, reason);
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class InputFile {
 public:
  [[gnu::cold]] static Result<InputFile> open(const std::string& path) {
    InputFile file;
    file.path_ = path;
    file.handle_.reset(std::fopen(path.c_str(), "rb"));
    std::FILE* handle = file.handle_.get();
    // A folder opens, and fails only when it is read.
    if (handle == nullptr || (std::ungetc(std::fgetc(handle), handle) == EOF && std::ferror(handle) != 0)) {
      return io_error("read", path);
    }
    if (std::ftell(handle) == 0 && std::fseek(handle, 0, SEEK_END) == 0) {
      file.size_ = static_cast<std::uint64_t>(std::ftell(handle));
      INLAY_TRY(file.seek(0));
    }
    return file;
  }

  /// A pipe has none.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// Returns how much it read, which is less than asked for only at the end of the file.
  Result<std::size_t> read(std::span<std::byte> target) {
    const std::size_t count = target.empty() ? 0 : std::fread(target.data(), 1, target.size(), handle_.get());
    if (std::ferror(handle_.get()) != 0) {
      return io_error("read", path_);
    }
    return count;
  }

  Status seek(std::uint64_t position) {
    if (std::fseek(handle_.get(), static_cast<long>(position), SEEK_SET) != 0) {
      return io_error("seek in", path_);
    }
    return {};
  }

 private:
  std::string path_;
  FileHandle handle_;
  std::optional<std::uint64_t> size_;
};

/// `owner` keeps `bytes` alive, for Tensor::borrow.
struct FileBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// The whole file, aligned to buffer_alignment.
[[gnu::cold]] inline Result<FileBytes> read_file(const std::string& path, const Limits& limits = {}) {
  INLAY_TRY_ASSIGN(InputFile file, InputFile::open(path));
  auto buffer = std::make_shared<Buffer>();
  std::size_t filled = 0;
  // One spare byte shows that the end was reached.
  for (std::uint64_t capacity = file.size().value_or(1 << 16) + 1; filled == buffer->size(); capacity *= 2) {
    INLAY_TRY(check_file_size(capacity - 1, limits));
    Buffer larger;
    INLAY_TRY(larger.reserve(static_cast<std::size_t>(capacity)));
    copy_bytes(larger.data(), buffer->data(), filled);
    *buffer = std::move(larger);
    INLAY_TRY_ASSIGN(const std::size_t count, file.read({buffer->data() + filled, buffer->size() - filled}));
    filled += count;
  }
  return FileBytes{{buffer->data(), filled}, buffer};
}

/// Puts the path in front of an error about the file's contents.
template <class T>
Result<T> in_file(const std::string& path, Result<T> result) {
  if (!result && result.error().code() != ErrorCode::Io) {
    return located(path, result.error());
  }
  return result;
}

}  // namespace inlay::detail
