// The interface of vectors of float16, in plain C++. It is that of floats.hpp as far as the micro-kernels of
// micro/half_table.hpp use it, with the additions that are documented here.
#pragma once

#include <algorithm>

#include "inlay/core/half.hpp"
#include "inlay/isa/portable/level.hpp"

namespace inlay::detail::INLAY_FLAGS {

/// Each operation computes in float32, and rounds its result. None is inlined, since a tile would then take minutes to
/// compile.
template <const GemmTile& Tile>
struct EmulatedHalves {
  using Scalar = Half;
  static constexpr GemmTile tile = Tile;
  static constexpr std::size_t lanes = tile.lanes;
  static constexpr bool fma_by_lane = false;

  struct Float {
    std::array<float, lanes> lane;

    [[gnu::noinline]] friend Float operator+(const Float& a, const Float& b) {
      return rounded([&](std::size_t i) { return a.lane[i] + b.lane[i]; });
    }
    [[gnu::noinline]] friend Float operator-(const Float& a, const Float& b) {
      return rounded([&](std::size_t i) { return a.lane[i] - b.lane[i]; });
    }
    [[gnu::noinline]] friend Float operator*(const Float& a, const Float& b) {
      return rounded([&](std::size_t i) { return a.lane[i] * b.lane[i]; });
    }
  };

  [[gnu::noinline]] static Float splat(Half value) {
    Float all;
    all.lane.fill(static_cast<float>(value));
    return all;
  }
  static Float splat(float value) { return splat(Half(value)); }
  static Float load(const Half* from) { return load_part(from, lanes); }
  static void store(Half* to, const Float& value) { store_part(to, value, lanes); }

  [[gnu::noinline]] static Float load_part(const Half* from, std::size_t count) {
    Float part{};
    std::transform(from, from + count, part.lane.begin(), [](Half x) { return static_cast<float>(x); });
    return part;
  }
  [[gnu::noinline]] static void store_part(Half* to, const Float& value, std::size_t count) {
    std::transform(value.lane.data(), value.lane.data() + count, to, [](float x) { return Half(x); });
  }

  [[gnu::noinline]] static Float fma(const Float& a, const Float& b, const Float& c) {
    return rounded([&](std::size_t i) { return a.lane[i] * b.lane[i] + c.lane[i]; });
  }
  static Float accumulate(const Float& a, const Float& b, const Float& c) { return fma(a, b, c); }
  static Float held(const Float& x) { return x; }

  [[gnu::noinline]] static Float div(const Float& a, const Float& b) {
    return rounded([&](std::size_t i) { return a.lane[i] / b.lane[i]; });
  }
  static Float max(const Float& x, const Float& bound) { return if_less(x, bound, bound, x); }
  static Float min(const Float& x, const Float& bound) { return if_less(bound, x, bound, x); }

  [[gnu::noinline]] static Float if_less(const Float& a, const Float& b, const Float& yes, const Float& no) {
    return rounded([&](std::size_t i) { return a.lane[i] < b.lane[i] ? yes.lane[i] : no.lane[i]; });
  }
  [[gnu::noinline]] static Float if_nan(const Float& x, const Float& yes, const Float& no) {
    return rounded([&](std::size_t i) { return std::isnan(x.lane[i]) ? yes.lane[i] : no.lane[i]; });
  }

  /// A sum in float32 for each lane, in any order. It starts as Total{}.
  using Total = std::array<float, lanes>;

  [[gnu::noinline]] static void add_to(Total& total, const Float& x) {
    for (std::size_t i = 0; i < lanes; ++i) {
      total[i] += x.lane[i];
    }
  }
  [[gnu::noinline]] static Float scaled(const Total& total, float scale) {
    return rounded([&](std::size_t i) { return total[i] * scale; });
  }

  /// Each converts `lanes` elements.
  static void widen(const Half* from, float* to) { std::copy_n(load(from).lane.begin(), lanes, to); }
  static void narrow(const float* from, Half* to) {
    std::transform(from, from + lanes, to, [](float x) { return Half(x); });
  }

  template <class Lane>
  static Float rounded(const Lane& lane) {
    Float result;
    for (std::size_t i = 0; i < lanes; ++i) {
      result.lane[i] = static_cast<float>(Half(lane(i)));
    }
    return result;
  }
};

template <class Isa>
struct WithEmulatedHalves : Isa {
  static constexpr Target target = with_emulated_halves(Isa::target);
  using Halves = EmulatedHalves<aarch64_half_tile>;
};

}  // namespace inlay::detail::INLAY_FLAGS
