// A file in memory that every process which maps it shares, and that the system can drop and read again.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inlay/formats/common/input_file.hpp"

namespace inlay::detail {

/// The bytes are read-only, and aligned to a page. They change if someone writes to the file, but not if it is removed
/// or another is renamed over it.
[[gnu::cold]] inline Result<FileBytes> map_file(const std::string& path) {
  // Opening a pipe would otherwise wait for its writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) {
    return io_error("read", path);
  }
  const std::unique_ptr<const int, void (*)(const int*)> closer(&descriptor, [](const int* open) { ::close(*open); });
  struct stat facts{};
  if (::fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode)) {
    return fail(ErrorCode::Io, "cannot map '{}': it is not a plain file", path);
  }
  const auto size = static_cast<std::size_t>(facts.st_size);
  if (size == 0) {
    return FileBytes{};
  }
  void* const start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) {
    return io_error("map", path);
  }
  return FileBytes{{static_cast<const std::byte*>(start), size},
                   std::shared_ptr<void>(start, [size](void* mapped) { ::munmap(mapped, size); })};
}

}  // namespace inlay::detail
