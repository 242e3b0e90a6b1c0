// Cast.
#pragma once

#include "inlay/kernels/common/walk.hpp"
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
      std::size_t done = 0;
      if (widens_bytes(p)) {
        done = widen(from, reinterpret_cast<float*>(to), count, sign_bit);
      } else if (p.from == DType::Int32 && p.to == DType::Float32) {
        done = widen(reinterpret_cast<const std::int32_t*>(from), reinterpret_cast<float*>(to), count);
      } else if (p.from == DType::Float16 && p.to == DType::Float32) {
        done = widen(reinterpret_cast<const Half*>(from), reinterpret_cast<float*>(to), count);
      } else if (p.from == DType::Float32 && p.to == DType::Int16) {
        done = narrow(reinterpret_cast<const float*>(from), reinterpret_cast<std::int16_t*>(to), count);
      }
      detail::convert_elements(p.from, from + done * size_of(p.from), p.to, to + done * size_of(p.to), count - done);
    });
  }

 private:
  static constexpr std::size_t block = 32;

  /// The cast of a picture, with which many models begin.
  static bool widens_bytes(const Params& p) {
    return p.to == DType::Float32 && (p.from == DType::UInt8 || p.from == DType::Int8);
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

  /// For float16, and for int32, which follows each product in a dynamically quantized model.
  template <class From>
  [[gnu::noinline]] static std::size_t widen(const From* __restrict from, float* __restrict to, std::size_t count) {
    const std::size_t whole = count / block * block;
    for (std::size_t i = 0; i < whole; ++i) {
      to[i] = static_cast<float>(from[i]);
    }
    return whole;
  }

  /// It saturates on the bits, since comparing floats may trap, which keeps g++ from vectorising.
  [[gnu::noinline]] static std::size_t narrow(const float* __restrict from, std::int16_t* __restrict to,
                                              std::size_t count) {
    constexpr auto most = std::bit_cast<std::int32_t>(32768.0F);
    constexpr auto infinite = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
    const std::size_t whole = count / block * block;
    for (std::size_t i = 0; i < whole; ++i) {
      const auto bits = std::bit_cast<std::int32_t>(from[i]);
      const std::int32_t magnitude = bits & 0x7fffffff;
      const std::int32_t bounded = (magnitude < most ? magnitude : most) & -std::int32_t{magnitude <= infinite};
      const auto value = static_cast<std::int32_t>(std::bit_cast<float>(bounded | (bits ^ magnitude)));
      to[i] = static_cast<std::int16_t>(value < 32767 ? value : 32767);
    }
    return whole;
  }
};

}  // namespace inlay
