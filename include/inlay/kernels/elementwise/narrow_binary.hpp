// Comparisons of floats, as in masks and IsNaN, and arithmetic on int32, as on the sums of a quantized convolution. The
// plain loop would widen each element to 64 bits and call a function on it. Compilers vectorise these.
#pragma once

#include <cstring>
#include <functional>

#include "inlay/micro/rows/binary.hpp"

namespace inlay::detail {

/// Loops of this fixed length have no remainder.
inline constexpr std::size_t narrow_chunk = 32;

/// The bits of floats or of int32.
using NarrowChunk = std::array<std::uint32_t, narrow_chunk>;

template <class In, class Out, class Function>
void map_narrow_chunk(const NarrowChunk& left, const NarrowChunk& right, void* output) {
  std::array<Out, narrow_chunk> results;
  for (std::size_t i = 0; i < narrow_chunk; ++i) {
    results[i] = static_cast<Out>(Function()(std::bit_cast<In>(left[i]), std::bit_cast<In>(right[i])));
  }
  std::memcpy(output, results.data(), sizeof results);
}

using NarrowBinary = void (*)(const NarrowChunk& left, const NarrowChunk& right, void* output);

/// The output may be one of the inputs.
inline void map_narrow_plane(NarrowBinary function, std::size_t result_size, const BinaryPlane& plane, const void* a,
                             const void* b, void* output) {
  NarrowChunk left{};
  NarrowChunk right{};
  auto* to = static_cast<std::byte*>(output) + plane.output * result_size;
  for (std::size_t row = 0; row < plane.rows; ++row) {
    for (std::size_t done = 0; done < plane.columns; done += narrow_chunk) {
      const std::size_t count = std::min(narrow_chunk, plane.columns - done);
      const auto load = [&](const BinaryPlane::Side& side, const void* data, NarrowChunk& chunk) {
        const std::size_t first = side.first + row * side.row_stride + done * side.step;
        const std::byte* from = static_cast<const std::byte*>(data) + first * sizeof chunk[0];
        if (side.step == 0) {
          std::memcpy(chunk.data(), from, sizeof chunk[0]);
          chunk.fill(std::uint32_t{chunk[0]});
        } else if (count == narrow_chunk) {
          std::memcpy(chunk.data(), from, sizeof chunk);
        } else {
          std::memcpy(chunk.data(), from, count * sizeof chunk[0]);
        }
      };
      load(plane.a, a, left);
      load(plane.b, b, right);
      if (count == narrow_chunk) {
        function(left, right, to);
      } else {
        function(left, right, left.data());
        std::memcpy(to, left.data(), count * result_size);
      }
      to += count * result_size;
    }
  }
}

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
    case BinaryOp::Add: return only_for(DType::Int32, map_narrow_chunk<Word, Word, std::plus<>>);
    case BinaryOp::Sub: return only_for(DType::Int32, map_narrow_chunk<Word, Word, std::minus<>>);
    case BinaryOp::Mul: return only_for(DType::Int32, map_narrow_chunk<Word, Word, std::multiplies<>>);
    case BinaryOp::Equal: return only_for(DType::Float32, map_narrow_chunk<float, Flag, std::equal_to<>>);
    case BinaryOp::NotEqual: return only_for(DType::Float32, map_narrow_chunk<float, Flag, std::not_equal_to<>>);
    case BinaryOp::Less: return only_for(DType::Float32, map_narrow_chunk<float, Flag, std::less<>>);
    case BinaryOp::LessEqual: return only_for(DType::Float32, map_narrow_chunk<float, Flag, std::less_equal<>>);
    case BinaryOp::Greater: return only_for(DType::Float32, map_narrow_chunk<float, Flag, std::greater<>>);
    case BinaryOp::GreaterEqual: return only_for(DType::Float32, map_narrow_chunk<float, Flag, std::greater_equal<>>);
    default: return nullptr;
  }
}

}  // namespace inlay::detail
