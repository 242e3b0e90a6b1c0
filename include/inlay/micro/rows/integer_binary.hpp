// Sums, differences and products of quantized tensors.
#pragma once

#include "inlay/layers/integer.hpp"
#include "inlay/micro/rows/binary.hpp"
#include "inlay/micro/rows/requantize.hpp"

namespace inlay::detail {

/// With a fixed-point rounding, a sum is taken as TFLite does: both inputs are raised by `headroom` bits and scaled to
/// a common unit, and the result is scaled once more. A product has only the last factor.
struct IntegerArithmetic {
  IntegerBinary layer;
  std::int32_t headroom;
  FixedFactor a;
  FixedFactor b;
  FixedFactor result;

  [[gnu::cold]] static IntegerArithmetic of(const IntegerBinary& layer) {
    const double a = layer.a.scale;
    const double b = layer.b.scale;
    const double unit = layer.op == BinaryOp::Mul ? a * b : 2 * std::max(a, b);
    const std::int32_t headroom = layer.op == BinaryOp::Mul ? 0 : layer.output.type == DType::Int16 ? 15 : 20;
    return {layer, headroom, FixedFactor::of(a / unit), FixedFactor::of(b / unit),
            FixedFactor::of(std::ldexp(unit, -headroom) / layer.output.quantization.scale)};
  }

  /// The inputs are less their zero points, and so is the result.
  template <class I>
  [[nodiscard]] INLAY_FORCE_INLINE typename I::Int in_float(typename I::Int x, typename I::Int y) const {
    using V = typename I::Vectors;
    // Opaque, so that no backend fuses these products into the sum.
    const auto left = V::opaque(I::to_float(x) * V::splat(layer.a.scale));
    const auto right = V::opaque(I::to_float(y) * V::splat(layer.op == BinaryOp::Sub ? -layer.b.scale : layer.b.scale));
    return round_saturating<I>(
        V::div(layer.op == BinaryOp::Mul ? left * right : left + right, V::splat(layer.output.quantization.scale)));
  }

  template <class I, class Times>
  [[nodiscard]] INLAY_FORCE_INLINE typename I::Int in_fixed_point(typename I::Int x, typename I::Int y,
                                                                  Times times) const {
    if (layer.op == BinaryOp::Mul) {
      return times(result, I::multiply(x, y), false);
    }
    const auto left = times(a, I::shift_up(x, headroom), true);
    const auto right = times(b, I::shift_up(y, headroom), true);
    return times(result, I::add(left, layer.op == BinaryOp::Sub ? I::multiply(right, I::splat(-1)) : right), false);
  }
};

/// The operations of `I` on a whole block. A choice among them then costs one branch, and one copy of what follows it.
template <class I>
struct BlockIntegers {
  using Int = typename I::Block;

  template <class Function>
  INLAY_FORCE_INLINE static Int each(Function function) {
    Int block;
    INLAY_UNROLL
    for (std::size_t v = 0; v < integer_block / I::lanes; ++v) {
      block[v] = function(v);
    }
    return block;
  }

  INLAY_FORCE_INLINE static Int splat(std::int32_t value) {
    return each([&](std::size_t) { return I::splat(value); });
  }
  INLAY_FORCE_INLINE static Int add(const Int& a, const Int& b) {
    return each([&](std::size_t v) { return I::add(a[v], b[v]); });
  }
  INLAY_FORCE_INLINE static Int multiply(const Int& a, const Int& b) {
    return each([&](std::size_t v) { return I::multiply(a[v], b[v]); });
  }
  INLAY_FORCE_INLINE static Int shift_up(const Int& x, int bits) {
    return each([&](std::size_t v) { return I::shift_up(x[v], bits); });
  }
};

/// For 8-bit tensors. `InFloat` is for NearestEven, and the other is for FixedDouble.
template <class I, bool InFloat>
[[gnu::flatten]] void integer_binary_plane(const IntegerArithmetic& original, const BinaryPlane& whole,
                                           const std::uint8_t* a, const std::uint8_t* b, std::uint8_t* output) {
  using Blocks = BlockIntegers<I>;
  using Block = typename I::Block;
  constexpr std::size_t block = integer_block;
  const IntegerArithmetic f = original;
  const auto narrowing = narrowing_of(f.layer.output);
  const Block a_offset = Blocks::splat(static_cast<std::int32_t>(narrowing.flip - f.layer.a.zero_point));
  const Block b_offset = Blocks::splat(static_cast<std::int32_t>(narrowing.flip - f.layer.b.zero_point));
  const auto times = [](FixedFactor factor, Block x, bool is_term) {
    // One term of every sum is halved, and its low bits are 0. The other's factor is no larger.
    if (is_term && factor.mantissa == 1 << 30 && factor.shift == 0) {
      return Blocks::each([&](std::size_t v) { return I::shift_down(x[v], 1); });
    }
    x = !is_term && factor.shift > 0 ? Blocks::shift_up(x, factor.shift) : x;
    const auto right = I::splat(std::max<int>(-factor.shift, 0));
    return Blocks::each([&](std::size_t v) { return I::scale(x[v], I::splat(factor.mantissa), right); });
  };

  const BinaryPlane plane = whole;
  // A row is at least a block here. An operand that repeats along it, and a shorter row, are read from copies.
  const std::size_t columns = std::max(plane.columns, block);
  std::array<std::array<std::uint8_t, block>, 3> copies{};
  const auto row_of = [&](const std::uint8_t* operand, const BinaryPlane::Side& side, std::size_t row, auto& copy) {
    const std::uint8_t* from = operand + side.first + row * side.row_stride;
    if (side.step != 0 && plane.columns >= block) {
      return from;
    }
    side.step == 0 ? std::memset(copy.data(), *from, block) : std::memcpy(copy.data(), from, plane.columns);
    return static_cast<const std::uint8_t*>(copy.data());
  };
  for (std::size_t row = 0; row < plane.rows; ++row) {
    const std::uint8_t* left = row_of(a, plane.a, row, copies[0]);
    const std::uint8_t* right = row_of(b, plane.b, row, copies[1]);
    std::uint8_t* results = output + plane.output + row * plane.columns;
    // The last block overlaps the one before it. The output may be an input, so it is computed first and stored last.
    const std::size_t last = columns - block;
    for (std::size_t index = 0; index < divide_up(columns, block); ++index) {
      const std::size_t column = index == 0 ? last : (index - 1) * block;
      Block x = Blocks::add(I::load_bytes(left + column * plane.a.step, narrowing.flip), a_offset);
      const Block y = Blocks::add(I::load_bytes(right + column * plane.b.step, narrowing.flip), b_offset);
      if constexpr (InFloat) {
        x = Blocks::each([&](std::size_t v) { return f.in_float<I>(x[v], y[v]); });
      } else {
        x = f.in_fixed_point<Blocks>(x, y, times);
      }
      I::store_bytes(index == 0 ? copies[2].data() : results + column, x, narrowing);
    }
    plane.columns >= block ? std::memcpy(results + last, copies[2].data(), block)
                           : std::memcpy(results, copies[2].data(), plane.columns);
  }
}

}  // namespace inlay::detail
