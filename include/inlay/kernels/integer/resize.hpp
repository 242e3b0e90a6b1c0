// IntegerResize, bit for bit as TFLite's reference computes it.
#pragma once

#include <cmath>

#include "inlay/kernels/common/walk.hpp"
#include "inlay/kernels/dispatch.hpp"
#include "inlay/layers/integer_maps.hpp"

namespace inlay {

namespace detail {

[[gnu::cold]] inline BilinearTaps bilinear_taps(Coordinates coordinates, DType type, std::int64_t input,
                                                std::int64_t output, std::int64_t i) {
  const bool centred = coordinates == Coordinates::HalfPixel;
  const std::int64_t inset = coordinates == Coordinates::AlignCorners && output > 1 ? 1 : 0;
  const auto cell = [&](std::int64_t index) {
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(index, 0, input - 1));
  };
  if (type == DType::UInt8) {
    float x = (static_cast<float>(i) + (centred ? 0.5F : 0)) *
              (static_cast<float>(input - inset) / static_cast<float>(output - inset));
    settle(x);
    x -= centred ? 0.5F : 0;
    const std::uint32_t low = cell(static_cast<std::int64_t>(x));
    return {low, cell(static_cast<std::int64_t>(std::ceil(x))), 0, x - static_cast<float>(low)};
  }
  const std::int64_t step = (1024 * (input - inset) + (output - inset) / 2) / (output - inset);
  const std::int64_t x = i * step + (centred ? step / 2 - 512 : 0);
  return {cell(x / 1024), cell((x + 1023) / 1024), static_cast<std::int32_t>(x % 1024), 0};
}

}  // namespace detail

template <class Backend>
struct Kernel<IntegerResize, Backend> {
  struct Params {
    DType type;
    std::size_t images;
    std::size_t input_height;
    std::size_t input_width;
    std::size_t height;
    std::size_t width;
    std::size_t channels;
    bool two_passes = false;
  };

  /// The table holds the taps of each output row, then those of each column.
  [[gnu::cold]] static Status configure(const IntegerResize& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const Shape& y = setup.output().shape;
    p = {setup.type(0), x.count(0, 1), x.count(1, 2), x.count(2, 3), y.count(1, 2), y.count(2, 3), x.count(3)};
    INLAY_TRY_ASSIGN(auto* taps, setup.allocate_table<detail::BilinearTaps>(p.height + p.width));
    for (std::size_t axis = 1; axis <= 2; ++axis) {
      for (std::int64_t i = 0; i < y[axis]; ++i) {
        *taps++ = detail::bilinear_taps(layer.coordinates, p.type, x[axis], y[axis], i);
      }
    }
    p.two_passes = setup.target().has_vectors && p.type == DType::Int8 && p.channels >= detail::integer_block;
    if (p.two_passes) {
      setup.request_scratch(0, p.input_width * p.channels * sizeof(std::int32_t));
      setup.name_kernel("vector");
    }
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    detail::parallel_pieces(io, p.images * p.height, 4 * p.width * p.channels,
                            [&](std::size_t first, std::size_t lines, std::size_t worker) {
                              for (std::size_t line = first; line < first + lines; ++line) {
                                resize_line(p, io, line, worker);
                              }
                            });
  }

 private:
  static void resize_line(const Params& p, const Operands& io, std::size_t line, std::size_t worker) {
    const auto* taps = io.table<detail::BilinearTaps>();
    const detail::BilinearTaps row = taps[line % p.height];
    const std::size_t pixel_bytes = p.channels * size_of(p.type);
    const auto input_row = [&](std::size_t y) {
      return io.input<std::byte>(0) + (line / p.height * p.input_height + y) * p.input_width * pixel_bytes;
    };
    detail::micro_kernels<Backend>(io).resize_line(
        {.type = p.type,
         .top = input_row(row.low),
         .bottom = input_row(row.high),
         .row = row,
         .columns = {taps + p.height, p.width},
         .input_width = p.input_width,
         .channels = p.channels,
         .between = p.two_passes ? io.worker_scratch<std::int32_t>(worker) : nullptr,
         .output = io.output<std::byte>() + line * p.width * pixel_bytes});
  }
};

}  // namespace inlay
