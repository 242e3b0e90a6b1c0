// A sliding window on static shapes, always as three spatial axes, and the tables of input pointers made from it.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "inlay/kernels/common/row_band.hpp"

namespace inlay::detail {

/// Tables are sized for 64-bit pointers on every target, so that a plan does not depend on its host.
inline constexpr std::size_t planned_pointer_bytes = 8;

struct Geometry {
  std::size_t batch = 1;
  std::size_t channels = 1;
  WindowAxis depth{};
  WindowAxis height{};
  WindowAxis width{};
  /// As in RowBand.
  std::size_t ring_rows = 0;

  /// `axis(i)` gives spatial axis i of a channels-last input.
  template <class Axis>
  static constexpr Geometry of(const Shape& input, Axis axis) {
    Geometry geometry{input.count(0, 1), input.count(input.rank() - 1)};
    const std::array<WindowAxis*, 3> last_first{&geometry.width, &geometry.height, &geometry.depth};
    for (std::size_t i = 0; i + 2 < input.rank(); ++i) {
      *last_first[input.rank() - 3 - i] = axis(i);
    }
    return geometry;
  }

  [[gnu::cold, gnu::noinline]] static constexpr Geometry sliding(const Window& window, const Shape& input,
                                                                 const Dims& kernel,
                                                                 Overhang overhang = Overhang::Drop) {
    return of(input, [&](std::size_t i) { return slide_window(window, i, input[i + 1], kernel[i], overhang); });
  }

  /// A line is one row of output pixels. A kernel row is the taps that differ in width only.
  [[nodiscard]] constexpr std::size_t lines() const {
    return batch * static_cast<std::size_t>(depth.output * height.output);
  }
  [[nodiscard]] constexpr std::size_t line_pixels() const { return static_cast<std::size_t>(width.output); }
  [[nodiscard]] constexpr std::size_t pixels() const { return lines() * line_pixels(); }
  [[nodiscard]] constexpr std::size_t kernel_rows() const {
    return static_cast<std::size_t>(depth.kernel * height.kernel);
  }
  [[nodiscard]] constexpr std::size_t kernel_width() const { return static_cast<std::size_t>(width.kernel); }
  [[nodiscard]] constexpr std::size_t taps() const { return kernel_rows() * kernel_width(); }

  /// About how many input pixels each output pixel is the first to read.
  [[nodiscard]] constexpr std::size_t fresh_pixels() const {
    return static_cast<std::size_t>(std::min(width.stride, width.kernel) * std::min(height.stride, height.kernel));
  }

  /// Whether each output pixel reads exactly the input pixel in its own place.
  [[nodiscard]] constexpr bool is_pointwise() const {
    return depth.is_pointwise() && height.is_pointwise() && width.is_pointwise();
  }

  /// Empty for a window with three spatial axes, and for one with no rows to cut between.
  [[nodiscard]] constexpr RowWindow row_window() const {
    const bool flat = depth.input == 1 && depth.output == 1 && depth.kernel == 1 && depth.pad_begin == 0;
    return flat && height.input > 1 ? RowWindow{batch, height, line_pixels()} : RowWindow{};
  }

  constexpr void narrow_to(const RowBand& band) {
    batch = 1;
    height.output = band.rows;
    height.pad_begin = -band.top;
    ring_rows = band.ring_rows;
  }

  /// Where a line's windows begin, padding included.
  struct Origin {
    std::int64_t image;
    std::int64_t z;
    std::int64_t y;
  };

  [[nodiscard]] constexpr Origin origin(std::size_t line) const {
    const auto plane = static_cast<std::int64_t>(line) / height.output;
    return {plane / depth.output, plane % depth.output * depth.stride - depth.pad_begin,
            static_cast<std::int64_t>(line) % height.output * height.stride - height.pad_begin};
  }

  /// Where a row of the input begins, in elements.
  [[nodiscard]] constexpr std::size_t row_offset(std::int64_t image, std::int64_t z, std::int64_t y) const {
    const auto row = static_cast<std::size_t>((image * depth.input + z) * height.input + y);
    return (ring_rows != 0 ? row % ring_rows : row) * static_cast<std::size_t>(width.input) * channels;
  }

  /// Calls `visit` for each kernel row of a line, in order, with the input row that it reads, or null for padding.
  template <class T, class Visitor>
  void for_each_input_row(const T* input, std::size_t line, Visitor visit) const {
    const Origin start = origin(line);
    for (std::int64_t kz = 0, z = start.z; kz < depth.kernel; ++kz, z += depth.dilation) {
      for (std::int64_t ky = 0, y = start.y; ky < height.kernel; ++ky, y += height.dilation) {
        const bool inside = z >= 0 && z < depth.input && y >= 0 && y < height.input;
        visit(inside ? input + row_offset(start.image, z, y) : nullptr);
      }
    }
  }

  /// Points at `count` pixels of an input row, from column `x` on and `step` apart; at `padding` outside the row.
  template <class T>
  void point_along(const T* row, std::int64_t x, std::int64_t step, std::size_t count, const T* padding,
                   const T** pointers) const {
    const auto end = static_cast<std::uint64_t>(row != nullptr ? width.input : 0);
    const std::size_t pitch = channels;
    for (std::size_t i = 0; i < count; ++i, x += step) {
      pointers[i] = static_cast<std::uint64_t>(x) < end ? row + static_cast<std::size_t>(x) * pitch : padding;
    }
  }
};

/// The GEMM's row pointers for a block of a convolution's output pixels: one segment per tap or, where pixels have few
/// channels, one per kernel row. Such a row is contiguous in the input, and is copied only where it crosses the border.
struct Indirection {
  /// A PackedLayout's description holds a copy, so there is no padding between the members.
  std::uint32_t whole_rows = 0;
  std::uint32_t segments = 0;
  /// In elements.
  std::uint32_t segment_depth = 0;

  static constexpr Indirection of(bool whole_rows, std::size_t segments, std::size_t depth) {
    return {whole_rows ? 1U : 0U, static_cast<std::uint32_t>(segments), static_cast<std::uint32_t>(depth)};
  }

  static constexpr Indirection of(const Geometry& g, std::size_t groups, bool whole_rows) {
    return whole_rows ? of(true, g.kernel_rows(), g.kernel_width() * g.channels)
                      : of(false, g.taps(), g.channels / groups);
  }

  /// Elements of padding that fill() needs to point at.
  [[nodiscard]] constexpr std::size_t padding_size(const Geometry& g) const {
    return std::max<std::size_t>(segment_depth, g.channels);
  }

  [[nodiscard]] constexpr std::size_t scratch_bytes(std::size_t pixels, std::size_t element_size) const {
    return segments * pixels * (planned_pointer_bytes + (whole_rows ? segment_depth * element_size : 0));
  }

  /// Segment s of pixel p goes to table[s * count + p]. Copies of border rows follow the table.
  template <class T>
  [[gnu::noinline, gnu::flatten]] void fill(const Geometry& g, const T* input, const T* padding, std::size_t first,
                                            std::size_t count, const T** table) const {
    T* copies = reinterpret_cast<T*>(table + segments * count);
    const WindowAxis& w = g.width;
    for (std::size_t done = 0, run = 0; done < count; done += run) {
      const std::size_t column = (first + done) % g.line_pixels();
      run = std::min(count - done, g.line_pixels() - column);
      const std::int64_t x = static_cast<std::int64_t>(column) * w.stride - w.pad_begin;
      const T** pointers = table + done;
      g.for_each_input_row(input, (first + done) / g.line_pixels(), [&](const T* row) {
        for (std::int64_t tap = 0; tap < (whole_rows ? 1 : w.kernel); ++tap, pointers += count) {
          g.point_along(row, x + tap * w.dilation, w.stride, run, padding, pointers);
        }
        if (whole_rows && row != nullptr) {
          patch_borders(g, row, x, run, padding, pointers - count, copies);
        }
      });
    }
  }

 private:
  template <class T>
  void patch_borders(const Geometry& g, const T* row, std::int64_t x, std::size_t run, const T* padding,
                     const T** pointers, T*& copies) const {
    const WindowAxis& w = g.width;
    const auto patch = [&](std::size_t i) {
      const std::int64_t start = x + static_cast<std::int64_t>(i) * w.stride;
      if (start >= 0 && start + w.kernel <= w.input) {
        return false;
      }
      std::memcpy(copies, padding, segment_depth * sizeof(T));
      const std::int64_t from = std::max<std::int64_t>(start, 0);
      if (const std::int64_t to = std::min(start + w.kernel, w.input); from < to) {
        std::memcpy(copies + static_cast<std::size_t>(from - start) * g.channels,
                    row + static_cast<std::size_t>(from) * g.channels,
                    static_cast<std::size_t>(to - from) * g.channels * sizeof(T));
      }
      pointers[i] = std::exchange(copies, copies + segment_depth);
      return true;
    };
    std::size_t left = 0;
    while (left < run && patch(left)) {
      ++left;
    }
    while (run > left && patch(run - 1)) {
      --run;
    }
  }
};

}  // namespace inlay::detail
