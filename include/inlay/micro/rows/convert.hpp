// The casts that models spend time in. Compilers vectorise these loops over whole blocks even at -O2.
#pragma once

#include <bit>
#include <limits>

#include "inlay/core/dtype.hpp"
#include "inlay/core/half.hpp"

namespace inlay::detail {

/// `Isa` only gives each level's code a name of its own.
template <class Isa>
class Conversions {
 public:
  /// Returns how many elements it did: whole blocks, and none for a pair of types that it lacks.
  static std::size_t convert(DType from_type, const void* from, DType to_type, void* to, std::size_t count) {
    if (from_type == DType::Float32 && to_type == DType::Int16) {
      return narrow(static_cast<const float*>(from), static_cast<std::int16_t*>(to), count);
    }
    if (to_type != DType::Float32) {
      return 0;
    }
    auto* floats = static_cast<float*>(to);
    switch (from_type) {
      case DType::UInt8: return widen(static_cast<const std::uint8_t*>(from), floats, count, 0);
      case DType::Int8: return widen(static_cast<const std::uint8_t*>(from), floats, count, 128);
      case DType::Int32: return widen(static_cast<const std::int32_t*>(from), floats, count);
      case DType::Float16: return widen(static_cast<const Half*>(from), floats, count);
      case DType::BFloat16: return widen(static_cast<const BFloat16*>(from), floats, count);
      default: return 0;
    }
  }

 private:
  static constexpr std::size_t block = 32;

  [[gnu::noinline]] static std::size_t widen(const std::uint8_t* __restrict from, float* __restrict to,
                                             std::size_t count, std::uint8_t sign_bit) {
    const std::size_t whole = count / block * block;
    for (std::size_t i = 0; i < whole; ++i) {
      to[i] = static_cast<float>((from[i] ^ sign_bit) - sign_bit);
    }
    return whole;
  }

  /// For the short floats, and for int32, which follows each product in a dynamically quantized model.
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

}  // namespace inlay::detail
