// Binary operations on one plane of a broadcast: a plain version for every type, and a vector version for float32.
#pragma once

#include <cmath>

#include "inlay/kernels/elementwise/plain_unary.hpp"
#include "inlay/layers/binary.hpp"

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

template <class Wide>
constexpr Wide compare_or_pick(BinaryOp op, Wide a, Wide b) {
  switch (op) {
    case BinaryOp::Min: return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression): a NaN test
    case BinaryOp::Max: return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
    case BinaryOp::Equal: return a == b;
    case BinaryOp::NotEqual: return a != b;
    case BinaryOp::Less: return a < b;
    case BinaryOp::LessEqual: return a <= b;
    case BinaryOp::Greater: return a > b;
    default: return a >= b;
  }
}

[[gnu::noinline]] inline double apply_binary(BinaryOp op, double a, double b) {
  switch (op) {
    case BinaryOp::Add: return a + b;
    case BinaryOp::Sub: return a - b;
    case BinaryOp::Mul: return a * b;
    case BinaryOp::Div:
    case BinaryOp::FloorDiv: return a / b;
    case BinaryOp::Prelu: return a < 0 ? a * b : a;
    case BinaryOp::SquaredDifference: return (a - b) * (a - b);
    case BinaryOp::Pow: return std::pow(a, b);
    case BinaryOp::Remainder: return std::fmod(a, b);
    case BinaryOp::Atan2: return std::atan2(a, b);
    case BinaryOp::Mod: {
      const double rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    default: return compare_or_pick(op, a, b);
  }
}

constexpr bool divides(BinaryOp op) {
  return op == BinaryOp::Div || op == BinaryOp::FloorDiv || op == BinaryOp::Mod || op == BinaryOp::Remainder;
}

/// `b` is not 0.
template <std::integral Wide>
constexpr Wide divide_integers(BinaryOp op, Wide a, Wide b) {
  // The one quotient that overflows would trap.
  const bool negates = std::is_signed_v<Wide> && b == static_cast<Wide>(-1);
  const Wide quotient = negates ? static_cast<Wide>(0 - static_cast<std::uint64_t>(a)) : a / b;
  const Wide rest = negates ? 0 : a % b;
  const bool rounded_up = rest != 0 && (rest > 0) != (b > 0);
  switch (op) {
    case BinaryOp::Div: return quotient;
    case BinaryOp::FloorDiv: return rounded_up ? quotient - 1 : quotient;
    case BinaryOp::Mod: return rounded_up ? rest + b : rest;
    default: return rest;
  }
}

template <std::integral Wide>
[[gnu::noinline]] Wide apply_binary(BinaryOp op, Wide a, Wide b) {
  if (divides(op)) {
    return divide_integers(op, a, b);
  }
  auto x = static_cast<std::uint64_t>(a);
  auto y = static_cast<std::uint64_t>(b);
  switch (op) {
    case BinaryOp::Add: return static_cast<Wide>(x + y);
    case BinaryOp::Sub: return static_cast<Wide>(x - y);
    case BinaryOp::Mul: return static_cast<Wide>(x * y);
    case BinaryOp::Prelu: return a > 0 || std::is_unsigned_v<Wide> ? a : static_cast<Wide>(x * y);
    case BinaryOp::SquaredDifference: return static_cast<Wide>((x - y) * (x - y));
    case BinaryOp::And: return a & b;
    case BinaryOp::Or: return a | b;
    case BinaryOp::Xor: return a ^ b;
    case BinaryOp::ShiftLeft: return y < 64 ? static_cast<Wide>(x << y) : 0;
    case BinaryOp::ShiftRight: return y < 64 ? a >> y : (a >> 63) >> 1;
    case BinaryOp::Atan2: return static_cast<Wide>(std::atan2(static_cast<double>(a), static_cast<double>(b)));
    case BinaryOp::Pow: break;
    default: return compare_or_pick(op, a, b);
  }
  if (std::is_signed_v<Wide> && (y >> 63) != 0 && x != 1 && x != ~std::uint64_t{0}) {
    return 0;
  }
  std::uint64_t power = 1;
  for (; y != 0; y >>= 1, x *= x) {
    power *= (y & 1) != 0 ? x : 1;
  }
  return static_cast<Wide>(power);
}

/// Returns false at an integer division by zero.
[[gnu::noinline]] inline bool plain_binary_plane(const Binary& f, DType type, const BinaryPlane& plane, const void* a,
                                                 const void* b, void* output) {
  const DType result_type = f.compares() ? DType::Bool : type;
  const auto offset = [](std::size_t index) { return static_cast<std::ptrdiff_t>(index); };
  return visit_wide(type, [&]<class Wide>(Wide) {
    std::array<Wide, wide_chunk> left;
    std::array<Wide, wide_chunk> right;
    for (std::size_t row = 0; row < plane.rows; ++row) {
      for (std::size_t done = 0; done < plane.columns; done += wide_chunk) {
        const std::size_t size = std::min(wide_chunk, plane.columns - done);
        const auto load = [&](const BinaryPlane::Side& side, const void* data, Wide* chunk) {
          load_elements(type, data, offset(side.first + row * side.row_stride + done * side.step), offset(side.step),
                        size, chunk);
        };
        load(plane.a, a, left.data());
        load(plane.b, b, right.data());
        for (std::size_t i = 0; i < size; ++i) {
          if (std::integral<Wide> && right[i] == 0 && divides(f.op)) {
            return false;
          }
          left[i] = apply_binary(f.op, left[i], right[i]);
        }
        const std::size_t first = plane.output + row * plane.columns + done;
        store_elements(result_type, output, offset(first), 1, size, left.data());
        // The quotient is rounded to its type before the floor, as frameworks do: 1 // 0.1f is 10.
        if (void* stored = static_cast<std::byte*>(output) + first * size_of(result_type); f.op == BinaryOp::FloorDiv) {
          plain_unary_row({UnaryOp::Floor}, result_type, stored, stored, size);
        }
      }
    }
    return true;
  });
}

constexpr bool has_vector_version(BinaryOp op) { return op <= BinaryOp::SquaredDifference; }

/// For an op that has_vector_version. The results are clamped to [low, high].
template <class V>
[[gnu::noinline, gnu::flatten]] void binary_plane(BinaryOp op, const BinaryPlane& plane, const float* a, const float* b,
                                                  float* output, float low, float high) {
  using Float = typename V::Float;
  const Float lows = V::splat(low);
  const Float highs = V::splat(high);
  const auto map = [&](auto function) {
    const std::size_t columns = plane.columns;
    const std::size_t left_step = plane.a.step * V::lanes;
    const std::size_t right_step = plane.b.step * V::lanes;
    // An operand that repeats along the row is read from here, so that one loop serves every case.
    std::array<float, V::lanes> repeated;
    float* out = output + plane.output;
    for (std::size_t row = 0; row < plane.rows; ++row, out += columns) {
      const float* left = a + plane.a.first + row * plane.a.row_stride;
      const float* right = b + plane.b.first + row * plane.b.row_stride;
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
template <class V>
void binary_plane_widened(BinaryOp op, BinaryPlane plane, const float* a, const float* b, float* output, float low,
                          float high) {
  constexpr std::size_t short_row = 32;
  if (plane.columns % V::lanes != 0 && plane.columns < short_row && plane.rows >= 4 * V::lanes && plane.a.step == 1 &&
      plane.a.row_stride == plane.columns && plane.b.step == 1 && plane.b.row_stride == 0) {
    std::array<float, short_row * V::lanes> repeated;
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
