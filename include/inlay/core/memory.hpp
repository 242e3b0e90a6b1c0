// Allocator, and Buffer: where weights, packed weights and arenas get their memory.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

#include "inlay/core/result.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace inlay {

/// A cache line, and enough for any vector load.
inline constexpr std::size_t buffer_alignment = 64;

namespace detail {

#ifdef __linux__
/// Large weights load and stream faster from huge pages. This is advice, so a refusal changes nothing.
inline void* with_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(memory)) % huge_page;
  if (memory != nullptr && bytes >= skipped + huge_page) {
    madvise(static_cast<std::byte*>(memory) + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
  }
  return memory;
}
#else
inline void* with_huge_pages(void* memory, std::size_t /*bytes*/) { return memory; }
#endif

}  // namespace detail

/// `allocate` returns memory aligned to buffer_alignment, or null.
struct Allocator {
  void* (*allocate)(void* user, std::size_t bytes) = [](void* /*user*/, std::size_t bytes) {
    return detail::with_huge_pages(::operator new(bytes, std::align_val_t{buffer_alignment}, std::nothrow), bytes);
  };
  void (*release)(void* user, void* memory) = [](void* /*user*/, void* memory) {
    ::operator delete(memory, std::align_val_t{buffer_alignment});
  };
  void* user = nullptr;
};

namespace detail {

class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) {
      release_(user_, data_);
    }
  }

  /// Makes room for `bytes`. Growing loses the contents; a failure keeps them.
  [[gnu::noinline]] Status reserve(std::size_t bytes, const Allocator& allocator = {}) {
    if (bytes > size_) {
      Buffer larger;
      larger.data_ = static_cast<std::byte*>(allocator.allocate(allocator.user, bytes));
      if (larger.data_ == nullptr) {
        return over_limit("out of memory: could not allocate {} bytes", bytes);
      }
      larger.size_ = bytes;
      larger.release_ = allocator.release;
      larger.user_ = allocator.user;
      swap(larger);
    }
    return {};
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(release_, other.release_);
    std::swap(user_, other.user_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  void (*release_)(void*, void*) = nullptr;
  void* user_ = nullptr;
};

}  // namespace detail
}  // namespace inlay
