// Copies each pixel's whole window into one row, for layers whose kernel rows are too short to multiply one by one.
#pragma once

#include <cstring>

#include "inlay/kernels/common/geometry.hpp"

namespace inlay::detail {

/// Copies take this many bytes at a time. So much may be read past the input and the padding, and written past a
/// window.
inline constexpr std::size_t window_chunk = 16;

/// The geometry's channels count bytes, and its kernel rows are contiguous. `padding` is as long as one of those.
class WindowGather {
 public:
  explicit WindowGather(const Geometry& g) : g_(g), row_bytes_(g.kernel_width() * g.channels) {}

  /// From one pixel's window to the next.
  [[nodiscard]] std::size_t pitch() const {
    return round_up(g_.kernel_rows() * row_bytes_, window_chunk) + window_chunk;
  }

  [[gnu::noinline]] void copy(const std::byte* input, const std::byte* padding, std::size_t first, std::size_t count,
                              std::byte* windows) const {
    for (std::size_t done = 0, run = 0; done < count; done += run) {
      const std::size_t column = (first + done) % g_.line_pixels();
      run = std::min(count - done, g_.line_pixels() - column);
      std::byte* to = windows + done * pitch();
      g_.for_each_input_row(input, (first + done) / g_.line_pixels(), [&](const std::byte* row) {
        copy_kernel_row(row, padding, static_cast<std::int64_t>(column), run, std::exchange(to, to + row_bytes_));
      });
    }
  }

 private:
  /// For `count` pixels of a line, from `column` on. `row` is null in the padding.
  [[gnu::noinline]] void copy_kernel_row(const std::byte* row, const std::byte* padding, std::int64_t column,
                                         std::size_t count, std::byte* to) const {
    const WindowAxis& w = g_.width;
    const auto start_of = [&](std::size_t i) {
      return (column + static_cast<std::int64_t>(i)) * w.stride - w.pad_begin;
    };
    const auto bytes = [&](std::int64_t pixels) { return static_cast<std::size_t>(pixels) * g_.channels; };
    if (row == nullptr) {
      return copy_rows(padding, 0, count, to);
    }
    // The pixels [left, right) are wholly inside the row.
    std::size_t left = 0;
    std::size_t right = count;
    while (left < right && (start_of(left) < 0 || start_of(right - 1) + w.kernel > w.input)) {
      const std::size_t i = start_of(left) < 0 ? left++ : --right;
      const std::int64_t begin = std::max<std::int64_t>(start_of(i), 0);
      const std::int64_t end = std::min(start_of(i) + w.kernel, w.input);
      copy_rows(padding, 0, 1, to + i * pitch());
      if (begin < end) {
        std::memcpy(to + i * pitch() + bytes(begin - start_of(i)), row + bytes(begin), bytes(end - begin));
      }
    }
    if (left < right) {
      copy_rows(row + bytes(start_of(left)), bytes(w.stride), right - left, to + left * pitch());
    }
  }

  [[gnu::noinline]] void copy_rows(const std::byte* from, std::size_t step, std::size_t count, std::byte* to) const {
    const std::size_t to_step = pitch();
    for (std::size_t offset = 0, size = row_bytes_; offset < size; offset += window_chunk) {
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(to + i * to_step + offset, from + i * step + offset, window_chunk);
      }
    }
  }

  const Geometry& g_;
  std::size_t row_bytes_;
};

}  // namespace inlay::detail
