// Cast.
#pragma once

#include "inlay/kernels/walk.hpp"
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
      const std::uint8_t sign_bit = p.from == DType::Int8 ? 128 : 0;
      const std::size_t done = widens_bytes(p) ? widen(from, reinterpret_cast<float*>(to), count, sign_bit) : 0;
      detail::convert_elements(p.from, from + done, p.to, to + done * sizeof(float), count - done);
    });
  }

 private:
  static constexpr std::size_t block = 32;

  /// The cast of a picture, with which many models begin.
  static bool widens_bytes(const Params& p) {
    return Backend::tuned && p.to == DType::Float32 && (p.from == DType::UInt8 || p.from == DType::Int8);
  }

  /// Compilers vectorise a loop over whole blocks even at -O2. Returns how many elements it did.
  [[gnu::noinline]] static std::size_t widen(const std::uint8_t* __restrict from, float* __restrict to,
                                             std::size_t count, std::uint8_t sign_bit) {
    const std::size_t whole = count / block * block;
    for (std::size_t i = 0; i < whole; ++i) {
      to[i] = static_cast<float>((from[i] ^ sign_bit) - sign_bit);
    }
    return whole;
  }
};

}  // namespace inlay
