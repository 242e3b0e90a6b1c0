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
      void* to = io.output<std::byte>() + first * size_of(p.to);
      if (p.from == p.to) {
        std::memcpy(to, from, count * size_of(p.to));
      } else if (widens_bytes(p) && count >= block) {
        widen(from, static_cast<float*>(to), count, p.from == DType::Int8 ? 128 : 0);
      } else {
        detail::convert_elements(p.from, from, p.to, to, count);
      }
    });
  }

 private:
  static constexpr std::size_t block = 32;

  /// The cast of a picture, with which many models begin.
  static bool widens_bytes(const Params& p) {
    return Backend::tuned && p.to == DType::Float32 && (p.from == DType::UInt8 || p.from == DType::Int8);
  }

  /// A loop of fixed length over a private copy is one that compilers vectorise at -O2.
  static void widen(const std::uint8_t* from, float* to, std::size_t count, int sign_bit) {
    for (std::size_t next = 0; next < count; next += block) {
      const std::size_t first = std::min(next, count - block);
      std::array<std::uint8_t, block> bytes;
      std::memcpy(bytes.data(), from + first, block);
      for (std::size_t i = 0; i < block; ++i) {
        to[first + i] = static_cast<float>((bytes[i] ^ sign_bit) - sign_bit);
      }
    }
  }
};

}  // namespace inlay
