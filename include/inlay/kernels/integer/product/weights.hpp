// An integer product's constants, as choosing a layout and filling it both read them.
#pragma once

#include "inlay/kernels/integer/product/problem.hpp"

namespace inlay::detail {

class IntegerWeights {
 public:
  /// The sums of one channel's positive weights, and of the magnitudes of its negative ones.
  struct Totals {
    std::int64_t positive;
    std::int64_t negative;
  };

  IntegerWeights(const IntegerProblem& problem, const Inputs& in)
      : problem_(problem),
        in_(in),
        flip_(flip_of(problem.weight_type)),
        zero_point_(problem.signed_weight_zero_point()) {}

  /// The stored weights of output channel `o`, as [taps, channels].
  [[nodiscard]] const std::uint8_t* channel(std::size_t o) const {
    return in_.data<std::uint8_t>(1) + o * problem_.taps * problem_.channels;
  }

  /// As an int8, and less the zero point.
  [[nodiscard]] INLAY_FORCE_INLINE std::int32_t byte(std::uint8_t stored) const {
    return static_cast<std::int8_t>(stored ^ flip_);
  }
  [[nodiscard]] INLAY_FORCE_INLINE std::int32_t value(std::uint8_t stored) const { return byte(stored) - zero_point_; }

  /// Whether each value() is its byte().
  [[nodiscard]] bool fit_bytes() const { return zero_point_ == 0; }

  [[nodiscard, gnu::noinline]] Totals totals(std::size_t o) const {
    std::int64_t sum = 0;
    std::int64_t size = 0;
    for (const std::uint8_t stored : std::span(channel(o), channel(o + 1))) {
      sum += value(stored);
      size += std::abs(value(stored));
    }
    return {(size + sum) / 2, (size - sum) / 2};
  }

  /// The weights' term in micro/gemm/paired_words.hpp, as it wraps in 32 bits.
  [[nodiscard]] std::uint32_t sum_of_pairs(std::size_t o) const {
    std::uint32_t sum = 0;
    for (const std::uint8_t *w = channel(o), *end = channel(o + 1); w != end; w += 4) {
      sum += static_cast<std::uint32_t>(value(w[0]) * value(w[2]) + value(w[1]) * value(w[3]));
    }
    return sum;
  }

  [[nodiscard]] std::int64_t bias(std::size_t o) const { return in_.has(2) ? in_.integer(2, o) : 0; }
  [[nodiscard]] float scale(std::size_t o) const { return in_.data<float>(3)[problem_.per_channel ? o : 0]; }

 private:
  const IntegerProblem& problem_;
  const Inputs& in_;
  std::uint8_t flip_;
  std::int32_t zero_point_;
};

}  // namespace inlay::detail
