// What an instruction set must offer. The types of portable/ document each function.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>

#include "inlay/core/half.hpp"
#include "inlay/isa/portable/integers.hpp"
#include "inlay/target/target.hpp"

namespace inlay::detail {

template <class V>
concept FloatVectors =
    requires(typename V::Float x, float* data, std::size_t count, std::array<typename V::Float, V::lanes>& square) {
      requires V::tile.lanes == V::lanes;
      V::store(data, V::fma(V::load(data), V::splat(0), V::accumulate(x, x, V::held(x))));
      V::store_part(data, V::load_part(data, count), count);
      V::if_less(V::div(x, x), V::sqrt(x), V::abs(x), V::if_nan(x, V::min(x, x), V::max(x, x)));
      V::low_bits_as_exponent(V::opaque(x + x * x - x));
      { V::sum(x) + V::largest(x) } -> std::same_as<float>;
      V::transpose(square);
      V::load_short(static_cast<const Half*>(nullptr)) + V::load_short(static_cast<const BFloat16*>(nullptr));
    };

template <class V>
concept HalfVectors = std::same_as<typename V::Scalar, Half> && requires(typename V::Float x, typename V::Total total,
                                                                         Half* data, float* floats, std::size_t count) {
  requires V::tile.lanes == V::lanes;
  V::store(data, V::fma(V::load(data), V::splat(0), V::accumulate(x, V::splat(*data), V::held(x))));
  V::store_part(data, V::load_part(data, count), count);
  V::if_less(V::div(x, x), x + x * x - x, x, V::if_nan(x, V::min(x, x), V::max(x, x)));
  V::add_to(total, V::scaled(total, 1));
  V::widen(data, floats);
  V::narrow(floats, data);
};

template <class I>
concept IntegerVectors = FloatVectors<typename I::Vectors> && requires(typename I::Int x, std::int32_t* sums,
                                                                       std::int16_t* words, std::uint8_t* bytes) {
  I::store(sums, I::add(I::load(sums), I::multiply(I::shift_down_unsigned(x, 1), I::splat(0))));
  I::round(I::to_float(I::scale(I::shift_left(x, x), I::shift_up(x, 1), I::shift_down(x, 1))));
  I::store_bytes(bytes, I::load_bytes(bytes, 0), Narrowing{});
  I::widen(bytes, 0, 0, words);
};

template <class D, class Element>
concept DotOf = std::same_as<typename D::Element, Element> &&
                requires(std::array<typename D::Sum, 2 * 2>& sums, const Element* operands, std::int32_t* results) {
                  requires D::tile.depthwise_rows == 0 || D::tile.depthwise_rows == D::Taps::group;
                  D::template accumulate<2, 2>(sums, {operands, operands}, D::tile.kr, operands);
                  D::store(results, D::load_sum(results));
                };

/// A feature level. It has a ByteDot if its target says so, and all its tiles are the target's.
template <class Isa>
concept InstructionSet = FloatVectors<typename Isa::Vectors> && IntegerVectors<typename Isa::Integers> &&
                         DotOf<typename Isa::WordDot, std::int16_t> && Isa::Vectors::tile == Isa::target.floats &&
                         Isa::WordDot::tile == Isa::target.words &&
                         (!Isa::target.bytes.has_value() ||
                          (DotOf<typename Isa::ByteDot, std::int8_t> && Isa::ByteDot::tile == *Isa::target.bytes));

template <class Isa>
concept HasHalves = HalfVectors<typename Isa::Halves> && Isa::Halves::tile == Isa::target.halves;

}  // namespace inlay::detail
