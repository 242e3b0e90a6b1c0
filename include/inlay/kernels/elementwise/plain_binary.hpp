// Binary operations on one plane of a broadcast, for every type.
#pragma once

#include <cmath>

#include "inlay/kernels/elementwise/plain_unary.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/micro/rows/binary.hpp"

namespace inlay::detail {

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

/// All but Atan2, which would bring doubles into a firmware.
template <std::integral Wide>
[[gnu::noinline]] Wide combine_integers(BinaryOp op, Wide a, Wide b) {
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

template <std::integral Wide>
Wide apply_binary(BinaryOp op, Wide a, Wide b) {
  return op == BinaryOp::Atan2 ? static_cast<Wide>(std::atan2(static_cast<double>(a), static_cast<double>(b)))
                               : combine_integers(op, a, b);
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

}  // namespace inlay::detail
