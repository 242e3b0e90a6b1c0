// The loops of integer_lstm.hpp for the CortexM backend, on four rows of weights at a time.
#pragma once

#include "inlay/isa/cortex_m/helium_products.hpp"
#include "inlay/isa/cortex_m/shorts.hpp"
#include "inlay/micro/rows/integer_lstm.hpp"

namespace inlay::detail {

/// The sigmoid and tanh of FixedFunctions<std::int16_t>, on the lanes of `S`. Most of that class's saturation can
/// never happen here, and is left out.
template <class S>
class GateCurves : public S {
 public:
  using Short = typename S::Short;

  INLAY_FORCE_INLINE static Short sigmoid(Short x, int integer_bits) {
    const Short above = S::template raise<1>(two_over_one_plus(decay(x, integer_bits)));
    return S::by_sign(x, S::subtract(S::splat(32767), above), S::splat(16384), above);
  }

  INLAY_FORCE_INLINE static Short tanh(Short x, int integer_bits) {
    const Short size = S::template raise<2>(S::subtract(two_over_one_plus(decay(x, integer_bits + 1)), S::splat(8192)));
    return S::by_sign(x, S::subtract(S::splat(0), size), S::splat(0), size);
  }

 private:
  /// e^-|x| in Q0, where x is not 0.
  INLAY_FORCE_INLINE static Short decay(Short x, int integer_bits) {
    const int quarter_bit = 13 - integer_bits;
    const Short negative = S::negated_size(x);
    const Short fraction = S::subtract(S::mask(negative, (1 << quarter_bit) - 1), S::splat(1 << quarter_bit));
    const Short quarters = S::shift_down(S::subtract(fraction, negative), quarter_bit);

    // Four Taylor terms around -1/8.
    const Short d = S::add(S::shift_up(fraction, integer_bits), S::splat(4096));
    const Short square = S::multiply(d, d);
    const Short higher = S::add(S::template round_down<2>(S::multiply(square, square)), S::multiply(square, d));
    const Short terms = S::template round_down<1>(S::add(S::multiply(higher, 10923), square));
    Short result = S::saturating_add(S::splat(28918), S::multiply(S::add(d, terms), 28918));
    // e^(-1/4), e^(-1/2), e^-1, e^-2, e^-4, e^-8. Any more leaves nothing.
    constexpr std::array<std::int16_t, 6> factors{25520, 19875, 12055, 4435, 600, 11};
    INLAY_UNROLL
    for (std::size_t i = 0; i < factors.size(); ++i) {
      result = S::if_any(quarters, 1 << i, S::multiply(result, factors[i]), result);
    }
    return S::if_any(quarters, 0x7fc0, S::splat(0), result);
  }

  /// Q0 to Q2, by three Newton steps from 48/17 - 32/17 * half.
  INLAY_FORCE_INLINE static Short two_over_one_plus(Short x) {
    const Short half = S::add(S::shift_down(x, 1), S::splat(16384));
    Short y = S::add(S::splat(23130), S::multiply(half, -15420));
    INLAY_UNROLL
    for (int i = 0; i < 3; ++i) {
      y = S::add(y, S::shift_up(S::multiply(y, S::subtract(S::splat(8192), S::multiply(half, y))), 2));
    }
    return y;
  }
};

/// Each gate is padded to whole vectors.
template <class Q>
struct QuadGates {
  [[gnu::noinline]] static void add_products(const GateProduct& p, std::int16_t* gate) {
    const std::size_t whole_depth = p.depth / 4 * 4;
    const std::size_t rows = whole_depth != 0 ? p.rows / quad_lanes * quad_lanes : 0;
    for (std::size_t row = 0; row < rows; row += quad_lanes) {
      const std::int8_t* weights = p.weights + row * p.depth;
      typename Q::Lanes start{};
      if (p.biases != nullptr) {
        std::copy_n(p.biases + row, quad_lanes, start.begin());
      }
      for (std::size_t k = whole_depth; k < p.depth; ++k) {
        for (std::size_t i = 0; i < quad_lanes; ++i) {
          start[i] = ScalarIntegers::add(start[i], weights[i * p.depth + k] * p.x[k]);
        }
      }
      const auto scaled = Q::scale(Q::dot(start.data(), p.x, {weights, p.depth, whole_depth}), p.factor);
      const auto within = [](const auto& x, std::int32_t bound) {
        return Q::min(Q::max(x, Q::splat(-bound)), Q::splat(bound - 1));
      };
      Q::store(gate + row, within(Q::add(within(scaled, 65536), Q::load(gate + row)), 32768));
    }
    IntegerGates<Q>::add_products({p.weights + rows * p.depth, p.x, p.rows - rows, p.depth,
                                   p.biases != nullptr ? p.biases + rows : nullptr, p.factor},
                                  gate + rows);
  }

  template <std::same_as<std::int16_t> Weight>
  static std::int32_t dot(const Weight* weights, const std::int16_t* x, std::size_t count, std::int32_t bias) {
    return Q::dot_words(bias, weights, x, count);
  }

  [[gnu::noinline]] static void apply_sigmoid(std::int16_t* gate, std::size_t count) {
    for (std::int16_t* end = gate + count; gate < end; gate += Curves::lanes) {
      Curves::store(gate, Curves::sigmoid(Curves::load(gate), 3));
    }
  }

  [[gnu::noinline]] static void apply_tanh(std::int16_t* gate, std::size_t count, int integer_bits) {
    for (std::int16_t* end = gate + count; gate < end; gate += Curves::lanes) {
      Curves::store(gate, Curves::tanh(Curves::load(gate), integer_bits));
    }
  }

 private:
  using Curves = GateCurves<NativeShorts>;
};

}  // namespace inlay::detail
