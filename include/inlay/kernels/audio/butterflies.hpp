// The passes of a complex Fourier transform. Where each rounds, and in which order it adds, is as in KISS FFT, since
// TFLite Micro's results are defined by that.
#pragma once

#include <cstddef>

#include "inlay/core/fixed_point.hpp"

namespace inlay::detail {

/// A fraction in [-1, 1), as an int16 or int32 whose sums wrap.
template <class T>
struct Sample {
  using Wide = typename FixedPoint<T>::Wide;
  static constexpr int bits = FixedPoint<T>::bits;

  T raw;

  static Sample rounded(Wide product) { return {static_cast<T>((product + (Wide{1} << (bits - 1))) >> bits)}; }

  Sample operator+(Sample b) const { return {static_cast<T>(Wide{raw} + b.raw)}; }
  Sample operator-(Sample b) const { return {static_cast<T>(Wide{raw} - b.raw)}; }
  Sample operator-() const { return {static_cast<T>(-Wide{raw})}; }
  [[nodiscard]] Wide times(Sample b) const { return Wide{raw} * b.raw; }
  /// Each pass shrinks its inputs by its radix, so that its sums fit.
  [[nodiscard]] Sample shrunk(int radix) const { return rounded(Wide{raw} * (FixedPoint<T>::most / radix)); }
  /// Halves a sum that has wrapped at 32 bits, and so for int16 not at all.
  static Sample half(Wide sum) { return {static_cast<T>(static_cast<std::int32_t>(sum) >> 1)}; }
};

template <>
struct Sample<float> {
  using Wide = float;

  float raw;

  static Sample rounded(float product) { return {product}; }

  Sample operator+(Sample b) const { return {raw + b.raw}; }
  Sample operator-(Sample b) const { return {raw - b.raw}; }
  Sample operator-() const { return {-raw}; }
  [[nodiscard]] float times(Sample b) const { return raw * b.raw; }
  [[nodiscard]] Sample shrunk(int /*radix*/) const { return *this; }
  static Sample half(float sum) { return {sum * 0.5F}; }
};

template <class T>
struct Phasor {
  using Part = Sample<T>;

  Part real;
  Part imaginary;

  /// Lists hold the two parts of each number side by side.
  static Phasor load(const T* list, std::size_t i) { return {{list[2 * i]}, {list[2 * i + 1]}}; }
  void store(T* list, std::size_t i) const {
    list[2 * i] = real.raw;
    list[2 * i + 1] = imaginary.raw;
  }

  Phasor operator+(Phasor b) const { return {real + b.real, imaginary + b.imaginary}; }
  Phasor operator-(Phasor b) const { return {real - b.real, imaginary - b.imaginary}; }
  Phasor operator*(Part b) const { return {Part::rounded(real.times(b)), Part::rounded(imaginary.times(b))}; }
  Phasor operator*(Phasor b) const {
    return {Part::rounded(real.times(b.real) - imaginary.times(b.imaginary)),
            Part::rounded(real.times(b.imaginary) + imaginary.times(b.real))};
  }
  [[nodiscard]] Phasor conjugate() const { return {real, -imaginary}; }
  [[nodiscard]] Phasor times_i() const { return {-imaginary, real}; }
  [[nodiscard]] Phasor shrunk(int radix) const { return {real.shrunk(radix), imaginary.shrunk(radix)}; }
};

/// Transforms `count` numbers in place, which come in digit-reversed order. Each pass joins `radix`
/// neighbouring transforms of `span` numbers into one.
template <class T>
struct Butterflies {
  using Number = Phasor<T>;

  T* numbers;
  /// e^(-2 pi i k / count) for each k, or their conjugates in an inverse transform.
  const T* twiddles;
  std::size_t count;
  std::size_t span = 1;

  [[gnu::noinline, gnu::flatten]] void join_twos() {
    pass<2>([](Number* x) {
      const Number sum = x[0] + x[1];
      x[1] = x[0] - x[1];
      x[0] = sum;
    });
  }

  [[gnu::noinline, gnu::flatten]] void join_threes() {
    const Sample<T> sine = Number::load(twiddles, count / 3).imaginary;
    pass<3>([sine](Number* x) {
      const Number sum = x[1] + x[2];
      const Number across = ((x[1] - x[2]) * sine).times_i();
      const Number along = x[0] - Number{Sample<T>::half(sum.real.raw), Sample<T>::half(sum.imaginary.raw)};
      x[0] = x[0] + sum;
      x[1] = along + across;
      x[2] = along - across;
    });
  }

  [[gnu::noinline, gnu::flatten]] void join_fours(bool inverse) {
    pass<4>([inverse](Number* x) {
      const Number even = x[0] + x[2];
      const Number odd = x[1] + x[3];
      const Number along = x[0] - x[2];
      const Number across = (inverse ? x[1] - x[3] : x[3] - x[1]).times_i();
      x[0] = even + odd;
      x[1] = along + across;
      x[2] = even - odd;
      x[3] = along - across;
    });
  }

  [[gnu::noinline, gnu::flatten]] void join_fives() {
    const Number fifth = Number::load(twiddles, count / 5);
    const Number two_fifths = Number::load(twiddles, 2 * count / 5);
    pass<5>([fifth, two_fifths](Number* x) {
      const Number outer_sum = x[1] + x[4];
      const Number inner_sum = x[2] + x[3];
      const Number outer_gap = x[1] - x[4];
      const Number inner_gap = x[2] - x[3];
      const Number outer_along = x[0] + outer_sum * fifth.real + inner_sum * two_fifths.real;
      const Number inner_along = x[0] + outer_sum * two_fifths.real + inner_sum * fifth.real;
      const Number outer_across = (outer_gap * fifth.imaginary + inner_gap * two_fifths.imaginary).times_i();
      const Number inner_across = (outer_gap * two_fifths.imaginary - inner_gap * fifth.imaginary).times_i();
      x[0] = x[0] + (outer_sum + inner_sum);
      x[1] = outer_along + outer_across;
      x[2] = inner_along + inner_across;
      x[3] = inner_along - inner_across;
      x[4] = outer_along - outer_across;
    });
  }

 private:
  template <std::size_t Radix, class Butterfly>
  void pass(const Butterfly& butterfly) {
    const std::size_t joined = span * Radix;
    const std::size_t twiddle_step = count / joined;
    for (std::size_t k = 0; k < span; ++k) {
      for (std::size_t first = k; first < count; first += joined) {
        Number x[Radix];
        x[0] = Number::load(numbers, first).shrunk(Radix);
        INLAY_UNROLL
        for (std::size_t i = 1; i < Radix; ++i) {
          x[i] = Number::load(numbers, first + i * span).shrunk(Radix) * Number::load(twiddles, i * k * twiddle_step);
        }
        butterfly(x);
        INLAY_UNROLL
        for (std::size_t i = 0; i < Radix; ++i) {
          x[i].store(numbers, first + i * span);
        }
      }
    }
    span = joined;
  }
};

}  // namespace inlay::detail
