// Binary operations on one plane of a broadcast of floats.
#pragma once

#include <utility>

#include "inlay/layers/binary.hpp"
#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// The two innermost axes of a broadcast. The output is contiguous.
struct BinaryPlane {
  /// In elements. `step`, along a row, is 1 or 0.
  struct Side {
    std::size_t first;
    std::size_t row_stride;
    std::size_t step;
  };

  std::size_t rows;
  std::size_t columns;
  Side a;
  Side b;
  std::size_t output;
};

constexpr bool has_vector_version(BinaryOp op) { return op <= BinaryOp::SquaredDifference; }

/// For an op that has_vector_version. The results are clamped to [low, high].
template <class V, class Scalar = typename V::Scalar>
[[gnu::noinline, gnu::flatten]] void binary_plane(BinaryOp op, const BinaryPlane& plane, const Scalar* a,
                                                  const Scalar* b, Scalar* output, float low, float high) {
  using Float = typename V::Float;
  const Float lows = V::splat(low);
  const Float highs = V::splat(high);
  const auto map = [&](auto function) {
    const std::size_t columns = plane.columns;
    const std::size_t left_step = plane.a.step * V::lanes;
    const std::size_t right_step = plane.b.step * V::lanes;
    // An operand that repeats along the row is read from here, so that one loop serves every case.
    std::array<Scalar, V::lanes> repeated;
    Scalar* out = output + plane.output;
    for (std::size_t row = 0; row < plane.rows; ++row, out += columns) {
      const Scalar* left = a + plane.a.first + row * plane.a.row_stride;
      const Scalar* right = b + plane.b.first + row * plane.b.row_stride;
      if (left_step == 0) {
        V::store(repeated.data(), V::splat(*std::exchange(left, repeated.data())));
      } else if (right_step == 0) {
        V::store(repeated.data(), V::splat(*std::exchange(right, repeated.data())));
      }
      std::size_t column = 0;
      for (; column + V::lanes <= columns; column += V::lanes, left += left_step, right += right_step) {
        V::store(out + column, VectorMath<V>::clamp(function(V::load(left), V::load(right)), lows, highs));
      }
      if (const std::size_t rest = columns - column; rest != 0) {
        const Float result = function(V::load_part(left, rest), V::load_part(right, rest));
        V::store_part(out + column, VectorMath<V>::clamp(result, lows, highs), rest);
      }
    }
  };
  switch (op) {
    case BinaryOp::Add: return map([](Float x, Float y) { return x + y; });
    case BinaryOp::Sub: return map([](Float x, Float y) { return x - y; });
    case BinaryOp::Mul: return map([](Float x, Float y) { return x * y; });
    case BinaryOp::Div: return map([](Float x, Float y) { return V::div(x, y); });
    case BinaryOp::Min: return map([](Float x, Float y) { return V::if_nan(y, y, V::min(x, y)); });
    case BinaryOp::Max: return map([](Float x, Float y) { return V::if_nan(y, y, V::max(x, y)); });
    case BinaryOp::Prelu: return map([](Float x, Float y) { return VectorMath<V>::if_negative(x, x * y, x); });
    default: return map([](Float x, Float y) { return (x - y) * (x - y); });
  }
}

/// As binary_plane(). If b is one short row that would end in a partial vector, as a few channels' slopes are, it is
/// repeated so that several rows become one of whole vectors.
template <class V, class Scalar = typename V::Scalar>
void binary_plane_widened(BinaryOp op, BinaryPlane plane, const Scalar* a, const Scalar* b, Scalar* output, float low,
                          float high) {
  constexpr std::size_t short_row = 32;
  if (plane.columns % V::lanes != 0 && plane.columns < short_row && plane.rows >= 4 * V::lanes && plane.a.step == 1 &&
      plane.a.row_stride == plane.columns && plane.b.step == 1 && plane.b.row_stride == 0) {
    std::array<Scalar, short_row * V::lanes> repeated;
    const std::size_t columns = plane.columns * V::lanes;
    for (std::size_t i = 0; i < columns; ++i) {
      repeated[i] = i < plane.columns ? b[plane.b.first + i] : repeated[i - plane.columns];
    }
    const std::size_t rows = plane.rows / V::lanes;
    binary_plane<V>(op, {rows, columns, {plane.a.first, columns, 1}, {0, 0, 1}, plane.output}, a, repeated.data(),
                    output, low, high);
    plane.rows %= V::lanes;
    plane.a.first += rows * columns;
    plane.output += rows * columns;
  }
  binary_plane<V>(op, plane, a, b, output, low, high);
}

}  // namespace inlay::detail
