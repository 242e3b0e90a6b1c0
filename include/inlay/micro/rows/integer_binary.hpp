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
    const auto left = times(a, I::shift_left(x, I::splat(headroom)), true);
    const auto right = times(b, I::shift_left(y, I::splat(headroom)), true);
    return times(result, I::add(left, layer.op == BinaryOp::Sub ? I::multiply(right, I::splat(-1)) : right), false);
  }
};

/// For 8-bit tensors. `InFloat` is for NearestEven, and the other is for FixedDouble.
template <class I, bool InFloat>
void integer_binary_plane(const IntegerArithmetic& original, const BinaryPlane& whole, const std::uint8_t* a,
                          const std::uint8_t* b, std::uint8_t* output) {
  using Int = typename I::Int;
  constexpr std::size_t block = integer_block;
  const IntegerArithmetic f = original;
  const auto narrowing = narrowing_of(f.layer.output);
  const Int a_offset = I::splat(static_cast<std::int32_t>(narrowing.flip - f.layer.a.zero_point));
  const Int b_offset = I::splat(static_cast<std::int32_t>(narrowing.flip - f.layer.b.zero_point));
  const auto times = [](FixedFactor factor, Int x, [[maybe_unused]] bool is_term) -> Int {
    // One term of every sum is halved, and its low bits are 0.
    if constexpr (I::lanes > 1) {
      if (is_term && factor.mantissa == 1 << 30 && factor.shift == 0) {
        return x >> 1;
      }
    }
    x = factor.shift > 0 ? I::shift_left(x, I::splat(factor.shift)) : x;
    return I::scale(x, I::splat(factor.mantissa), I::splat(std::max<int>(-factor.shift, 0)));
  };
  const BinaryPlane plane = whole;
  a += plane.a.first;
  b += plane.b.first;
  output += plane.output;
  for (std::size_t row = 0; row < plane.rows; ++row) {
    for (std::size_t column = 0; column < plane.columns; column += block) {
      const std::size_t count = std::min(block, plane.columns - column);
      std::array<std::uint8_t, block> spare;
      const auto load = [&](const std::uint8_t* from, const BinaryPlane::Side& side) {
        from += row * side.row_stride + column * side.step;
        if (side.step == 0 || count < block) [[unlikely]] {
          spare.fill(*from);
          std::memcpy(spare.data(), from, count * side.step);
          from = spare.data();
        }
        return I::load_bytes(from, narrowing.flip);
      };
      typename I::Block x = load(a, plane.a);
      const typename I::Block y = load(b, plane.b);
      INLAY_UNROLL
      for (std::size_t i = 0; i < block / I::lanes; ++i) {
        const Int left = I::add(x[i], a_offset);
        const Int right = I::add(y[i], b_offset);
        x[i] = InFloat ? f.in_float<I>(left, right) : f.in_fixed_point<I>(left, right, times);
      }
      store_some_bytes<I>(output + row * plane.columns + column, x, narrowing, count);
    }
  }
}

}  // namespace inlay::detail
