// Cast.
#pragma once

#include "inlay/kernels/common/walk.hpp"
#include "inlay/kernels/dispatch.hpp"
#include "inlay/layers/cast.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Cast, Backend> {
  struct Params {
    DType from;
    DType to;
    std::size_t count;
  };

  [[gnu::cold]] static Status configure(const Cast& layer, Setup& setup, Params& p) {
    p = {layer.bitwise ? layer.to : setup.type(0), layer.to, setup.input(0).count()};
    if (widens_bytes(p)) {
      setup.name_kernel("bytes");
    }
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    detail::parallel_pieces(io, p.count, size_of(p.to), [&](std::size_t first, std::size_t count, std::size_t) {
      const std::uint8_t* from = io.input<std::uint8_t>(0) + first * size_of(p.from);
      std::byte* to = io.output<std::byte>() + first * size_of(p.to);
      if (p.from == p.to) {
        std::memcpy(to, from, count * size_of(p.to));
        return;
      }
      const std::size_t done = detail::micro_kernels<Backend>(io).convert(p.from, from, p.to, to, count);
      detail::convert_elements(p.from, from + done * size_of(p.from), p.to, to + done * size_of(p.to), count - done);
    });
  }

 private:
  /// The cast of a picture, with which many models begin.
  static bool widens_bytes(const Params& p) {
    return p.to == DType::Float32 && (p.from == DType::UInt8 || p.from == DType::Int8);
  }
};

}  // namespace inlay
