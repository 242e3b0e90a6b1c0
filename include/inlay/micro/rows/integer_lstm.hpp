// The loops of IntegerLstm and IntegerSvdf. They go in blocks of a fixed length, which compilers vectorise at -O2.
#pragma once

#include <algorithm>
#include <array>

#include "inlay/micro/fixed_point.hpp"

namespace inlay::detail {

/// Each gate is padded to a multiple of this.
inline constexpr std::size_t lstm_block = 32;

/// A row of weights for each element of a gate, and their input, less its zero point.
struct GateProduct {
  const std::int8_t* weights;
  const std::int16_t* x;
  std::size_t rows;
  std::size_t depth;
  /// May be null.
  const std::int32_t* biases;
  FixedFactor factor;
};

constexpr std::int16_t saturating_add(std::int16_t a, std::int32_t b) {
  return FixedPoint<std::int16_t>::saturate(a + std::clamp<std::int32_t>(b, -65536, 65536));
}

/// `Isa` only gives each level's code a name of its own.
template <class Isa>
class IntegerGates {
 public:
  /// gate += factor * (weights * x + biases), which saturates.
  [[gnu::noinline]] static void add_products(const GateProduct& p, std::int16_t* gate) {
    for (std::size_t row = 0; row < p.rows; ++row) {
      const std::int32_t sum = dot(p.weights + row * p.depth, p.x, p.depth, p.biases != nullptr ? p.biases[row] : 0);
      gate[row] = saturating_add(gate[row], p.factor.times(sum));
    }
  }

  /// The sum wraps.
  template <class Weight>
  [[gnu::noinline]] static std::int32_t dot(const Weight* weights, const std::int16_t* x, std::size_t count,
                                            std::int32_t bias) {
    const auto product = [&](std::size_t k) { return static_cast<std::uint32_t>(std::int16_t{weights[k]} * x[k]); };
    const std::size_t whole = count / lstm_block * lstm_block;
    auto sum = static_cast<std::uint32_t>(bias);
    for (std::size_t k = 0; k < whole; ++k) {
      sum += product(k);
    }
    for (std::size_t k = whole; k < count; ++k) {
      sum += product(k);
    }
    return static_cast<std::int32_t>(sum);
  }

  [[gnu::noinline]] static void apply_sigmoid(std::int16_t* gate, std::size_t count) {
    apply(gate, count, [](std::int16_t x) { return Short::sigmoid(x, 3); });
  }

  [[gnu::noinline]] static void apply_tanh(std::int16_t* gate, std::size_t count, int integer_bits) {
    apply(gate, count, [=](std::int16_t x) { return Short::tanh(x, integer_bits); });
  }

 private:
  using Short = FixedFunctions<std::int16_t>;

  /// Runs on into the padding after a gate. GCC vectorises the function only between 32-bit elements.
  template <class Function>
  INLAY_FORCE_INLINE static void apply(std::int16_t* gate, std::size_t count, Function function) {
    for (std::size_t first = 0; first < count; first += lstm_block) {
      std::array<std::int32_t, lstm_block> wide;
      std::copy_n(gate + first, lstm_block, wide.begin());
      for (std::int32_t& value : wide) {
        value = function(Short::wrap(value));
      }
      std::transform(wide.begin(), wide.end(), gate + first, [](std::int32_t x) { return Short::wrap(x); });
    }
  }
};

/// A level may have its own.
template <class Isa>
struct GatesOf : IntegerGates<Isa> {};

template <class Isa>
  requires requires { typename Isa::Gates; }
struct GatesOf<Isa> : Isa::Gates {};

}  // namespace inlay::detail
