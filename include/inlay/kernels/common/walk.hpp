// Walk: nested loops over any number of axes as data, so that no kernel is instantiated by rank.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "inlay/kernels/kernel.hpp"

namespace inlay::detail {

/// A position, or a step, in each of up to three tensors.
using Places = std::array<std::ptrdiff_t, 3>;

constexpr Places places(std::int64_t a, std::int64_t b = 0, std::int64_t c = 0) {
  return {static_cast<std::ptrdiff_t>(a), static_cast<std::ptrdiff_t>(b), static_cast<std::ptrdiff_t>(c)};
}

struct WalkAxis {
  std::size_t extent = 1;
  Places steps{};
};

struct Walk {
  /// Outermost first. Tile needs two for each axis of a tensor.
  std::array<WalkAxis, 2 * max_rank> axes{};
  std::size_t rank = 0;

  /// Adds an innermost axis. It vanishes if its extent is 1, and joins the axis before it where the steps allow.
  [[gnu::noinline]] void push(std::int64_t extent, const Places& steps) {
    if (extent == 1) {
      return;
    }
    const WalkAxis axis{static_cast<std::size_t>(extent), steps};
    if (rank > 0 && axes[rank - 1].steps == places(steps[0] * extent, steps[1] * extent, steps[2] * extent)) {
      axes[rank - 1] = {axes[rank - 1].extent * axis.extent, steps};
    } else {
      axes[rank++] = axis;
    }
  }

  /// Takes off the innermost axis, for the caller to loop over. If there is none, it has one step.
  WalkAxis pop() { return rank == 0 ? WalkAxis{} : axes[--rank]; }

  [[nodiscard]] std::size_t count() const {
    std::size_t product = 1;
    for (std::size_t i = 0; i < rank; ++i) {
      product *= axes[i].extent;
    }
    return product;
  }
};

/// `for (Cursor at(walk); at; at.advance())` visits each position in row-major order.
class Cursor {
 public:
  explicit Cursor(const Walk& walk) : Cursor(walk, 0, walk.count()) {}

  /// Positions [first, first + count) only.
  [[gnu::noinline]] Cursor(const Walk& walk, std::size_t first, std::size_t count) : walk_(walk), left_(count) {
    for (std::size_t i = walk.rank; i-- > 0;) {
      index_[i] = 0;
      if (first != 0) {
        index_[i] = first % walk.axes[i].extent;
        first /= walk.axes[i].extent;
        move(walk.axes[i], static_cast<std::ptrdiff_t>(index_[i]));
      }
    }
  }

  explicit operator bool() const { return left_ != 0; }
  std::ptrdiff_t operator[](std::size_t tensor) const { return places_[tensor]; }

  [[gnu::noinline]] void advance() {
    --left_;
    for (std::size_t i = walk_.rank; i-- > 0;) {
      const WalkAxis& axis = walk_.axes[i];
      if (++index_[i] < axis.extent) {
        move(axis, 1);
        return;
      }
      index_[i] = 0;
      move(axis, 1 - static_cast<std::ptrdiff_t>(axis.extent));
    }
  }

 private:
  void move(const WalkAxis& axis, std::ptrdiff_t distance) {
    places_ = {places_[0] + axis.steps[0] * distance, places_[1] + axis.steps[1] * distance,
               places_[2] + axis.steps[2] * distance};
  }

  const Walk& walk_;
  std::size_t left_;
  Places places_{};
  std::array<std::size_t, 2 * max_rank> index_;
};

/// A tensor seen as [outer, extent, inner] around one axis. A fibre is the elements along that axis.
struct Fibres {
  std::size_t outer = 1;
  std::size_t extent = 1;
  std::size_t inner = 1;

  [[gnu::cold]] static Fibres along(const Shape& shape, std::int64_t axis) {
    const std::size_t index = wrap_axis(axis, shape.rank());
    return {shape.count(0, index), shape.count(index, index + 1), shape.count(index + 1)};
  }

  [[nodiscard]] std::size_t count() const { return outer * inner; }
  [[nodiscard]] std::ptrdiff_t step() const { return static_cast<std::ptrdiff_t>(inner); }
  [[nodiscard]] std::ptrdiff_t first(std::size_t fibre) const {
    return static_cast<std::ptrdiff_t>(inner == 1 ? fibre * extent : fibre / inner * extent * inner + fibre % inner);
  }
};

/// Calls work(first, size, worker) on pieces of `count` items that each touch `item_bytes`. A piece stays in cache.
template <class Work>
void parallel_pieces(const Operands& io, std::size_t count, std::size_t item_bytes, const Work& work) {
  constexpr std::size_t piece_bytes = 32768;
  const std::size_t piece = divide_up(piece_bytes, std::max<std::size_t>(item_bytes, 1));
  io.parallel(divide_up(count, piece), std::uint64_t{count} * item_bytes, [&](std::size_t index, std::size_t worker) {
    work(index * piece, std::min(piece, count - index * piece), worker);
  });
}

}  // namespace inlay::detail
