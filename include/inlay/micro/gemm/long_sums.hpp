// Bounds the error of a tile's sums in float16. Each addition rounds by up to 1/2048 of the sum so far, so after some
// thousand terms a sum would stop growing. Runs of half_sum_terms are therefore moved into totals in float32.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "inlay/micro/vector_math.hpp"

namespace inlay::detail {

/// Sums in float32 need nothing.
template <class V, std::size_t Count>
class LongSums {
 public:
  using Sums = std::array<typename V::Float, Count>;

  /// Returns how many of the terms may now be added.
  INLAY_FORCE_INLINE std::size_t make_room(Sums& /*sums*/, std::size_t terms) { return terms; }
  /// After the last term.
  INLAY_FORCE_INLINE void add_back(Sums& /*sums*/) {}
};

template <class V, std::size_t Count>
  requires in_half<V>
class LongSums<V, Count> {
 public:
  using Sums = std::array<typename V::Float, Count>;

  INLAY_FORCE_INLINE std::size_t make_room(Sums& sums, std::size_t terms) {
    terms = std::min(terms, half_sum_terms);
    if (terms > room_) {
      move_to_totals(sums);
      room_ = half_sum_terms;
    }
    room_ -= terms;
    return terms;
  }

  INLAY_FORCE_INLINE void add_back(Sums& sums) {
    if (has_totals_) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        typename V::Total total = totals()[i];
        V::add_to(total, sums[i]);
        sums[i] = V::scaled(total, 1);
      }
    }
  }

 private:
  INLAY_FORCE_INLINE void move_to_totals(Sums& sums) {
    if (!std::exchange(has_totals_, true)) {
      std::fill_n(totals(), Count, typename V::Total{});
    }
    typename V::Total* const all = totals();
    INLAY_UNROLL
    for (std::size_t i = 0; i < Count; ++i) {
      V::add_to(all[i], std::exchange(sums[i], V::splat(0)));
    }
  }

  /// Hidden from the optimiser, which would otherwise give them the tile's registers.
  INLAY_FORCE_INLINE typename V::Total* totals() {
    typename V::Total* first = totals_.data();
    asm volatile("" : "+r"(first));
    return first;
  }

  std::array<typename V::Total, Count> totals_;
  std::size_t room_ = half_sum_terms;
  bool has_totals_ = false;
};

}  // namespace inlay::detail
