// The input pixels under one pooling window.
#pragma once

#include "inlay/kernels/common/geometry.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/pool.hpp"

namespace inlay::detail {

/// One axis of a window: `count` taps inside the input from coordinate `first` on, and `padded` within the padding.
struct PoolSpan {
  std::int64_t first;
  std::int64_t count;
  std::int64_t padded;

  static constexpr PoolSpan of(const WindowAxis& a, std::int64_t start) {
    if (start >= 0 && start + a.span() <= a.input) {
      return {start, a.kernel, a.kernel};
    }
    const auto taps_before = [&](std::int64_t end) {
      return std::min(divide_up(std::max<std::int64_t>(end - start, 0), a.dilation), a.kernel);
    };
    return {start + taps_before(0) * a.dilation, taps_before(a.input) - taps_before(0),
            taps_before(a.input + a.pad_end)};
  }
};

struct PoolWalk {
  Geometry geometry;
  bool count_padding;

  [[gnu::cold]] static PoolWalk configure(const Pool& layer, Setup& setup) {
    const Geometry g = Geometry::sliding(layer.window, setup.shape(0), layer.kernel, layer.overhang);
    const auto inside = [](const WindowAxis& a) { return static_cast<std::size_t>(std::min(a.kernel, a.input)); };
    setup.request_scratch(0, inside(g.depth) * inside(g.height) * inside(g.width) * planned_pointer_bytes);
    return {g, layer.count_padding};
  }

  /// Calls visit(pixels, count, divisor, output) for every output pixel, with pointers to the input pixels under it.
  template <class T, class Visitor>
  void run(const Operands& io, const Visitor& visit) const {
    const Geometry& g = geometry;
    io.parallel(g.lines(), std::uint64_t{2} * g.pixels() * g.channels * g.taps(),
                [&](std::size_t line, std::size_t worker) {
                  const T** pixels = io.worker_scratch<const T*>(worker);
                  const Geometry::Origin origin = g.origin(line);
                  const PoolSpan d = PoolSpan::of(g.depth, origin.z);
                  const PoolSpan h = PoolSpan::of(g.height, origin.y);
                  T* output = io.output<T>() + line * g.line_pixels() * g.channels;
                  std::size_t count = 0;
                  PoolSpan before{0, -1, 0};
                  for (std::int64_t x = 0; x < g.width.output; ++x, output += g.channels) {
                    const PoolSpan w = PoolSpan::of(g.width, x * g.width.stride - g.width.pad_begin);
                    if (w.count == before.count) {
                      const std::ptrdiff_t moved =
                          static_cast<std::ptrdiff_t>(w.first - before.first) * static_cast<std::ptrdiff_t>(g.channels);
                      std::for_each(pixels, pixels + count, [moved](const T*& pixel) { pixel += moved; });
                    } else {
                      count = point_at_window(io.input<T>(0), origin.image, d, h, w, pixels);
                    }
                    before = w;
                    const std::int64_t padded = extent_product(d.padded * h.padded, w.padded);
                    visit(pixels, count, count_padding ? padded : static_cast<std::int64_t>(count), output);
                  }
                });
  }

  /// Returns how many pixels there are.
  template <class T>
  [[gnu::noinline]] std::size_t point_at_window(const T* input, std::int64_t image, const PoolSpan& d,
                                                const PoolSpan& h, const PoolSpan& w, const T** pixels) const {
    const Geometry& g = geometry;
    std::size_t count = 0;
    for (std::int64_t kz = 0; kz < d.count; ++kz) {
      for (std::int64_t ky = 0; ky < h.count; ++ky) {
        const std::size_t row = g.row_offset(image, d.first + kz * g.depth.dilation, h.first + ky * g.height.dilation);
        for (std::int64_t kx = 0; kx < w.count; ++kx) {
          pixels[count++] = input + row + static_cast<std::size_t>(w.first + kx * g.width.dilation) * g.channels;
        }
      }
    }
    return count;
  }
};

}  // namespace inlay::detail
