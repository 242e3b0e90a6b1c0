// Comparisons of floats, as in masks and IsNaN, and arithmetic on int32, as on the sums of a quantized convolution. The
// plain loop would widen each element to 64 bits and call a function on it. Compilers vectorise these.
#pragma once

#include <cstring>
#include <functional>

#include "inlay/micro/rows/binary.hpp"

namespace inlay::detail {

template <class In, class Out, class Function>
void map_narrow_plane(const BinaryPlane& plane, const void* a, const void* b, void* output) {
  // Copies of a fixed size tell the compiler that nothing overlaps, and that no loop has a remainder.
  constexpr std::size_t chunk = 32;
  std::array<In, chunk> left{};
  std::array<In, chunk> right{};
  std::array<Out, chunk> results;
  const auto copy = [](auto* to, const auto* from, std::size_t count) {
    count == chunk ? std::memcpy(to, from, chunk * sizeof *to) : std::memcpy(to, from, count * sizeof *to);
  };
  for (std::size_t row = 0; row < plane.rows; ++row) {
    for (std::size_t done = 0; done < plane.columns; done += chunk) {
      const std::size_t count = std::min(chunk, plane.columns - done);
      const auto load = [&](const BinaryPlane::Side& side, const void* data, std::array<In, chunk>& to) {
        const In* first = static_cast<const In*>(data) + side.first + row * side.row_stride;
        side.step != 0 ? copy(to.data(), first + done, count) : to.fill(*first);
      };
      load(plane.a, a, left);
      load(plane.b, b, right);
      for (std::size_t i = 0; i < chunk; ++i) {
        results[i] = static_cast<Out>(Function()(left[i], right[i]));
      }
      copy(static_cast<Out*>(output) + plane.output + row * plane.columns + done, results.data(), count);
    }
  }
}

using NarrowBinary = void (*)(const BinaryPlane&, const void* a, const void* b, void* output);

/// Null if there is none. Signed integers wrap, so they are computed as unsigned ones.
inline NarrowBinary narrow_binary(BinaryOp op, DType type) {
  // On 32-bit processors compilers leave these loops scalar, and firmware has little room for them.
  if (sizeof(std::size_t) < 8) {
    return nullptr;
  }
  using Word = std::uint32_t;
  using Flag = std::uint8_t;
  const auto only_for = [type](DType served, NarrowBinary loop) { return type == served ? loop : nullptr; };
  switch (op) {
    case BinaryOp::Add: return only_for(DType::Int32, map_narrow_plane<Word, Word, std::plus<>>);
    case BinaryOp::Sub: return only_for(DType::Int32, map_narrow_plane<Word, Word, std::minus<>>);
    case BinaryOp::Mul: return only_for(DType::Int32, map_narrow_plane<Word, Word, std::multiplies<>>);
    case BinaryOp::Equal: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::equal_to<>>);
    case BinaryOp::NotEqual: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::not_equal_to<>>);
    case BinaryOp::Less: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::less<>>);
    case BinaryOp::LessEqual: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::less_equal<>>);
    case BinaryOp::Greater: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::greater<>>);
    case BinaryOp::GreaterEqual: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::greater_equal<>>);
    default: return nullptr;
  }
}

}  // namespace inlay::detail
