// Walks the broadcast of two shapes as planes of two axes, after merging the axes that both inputs treat alike.
#pragma once

#include "inlay/kernels/elementwise/plain_binary.hpp"
#include "inlay/kernels/kernel.hpp"

namespace inlay::detail {

inline void allow_unbroadcast_in_place(Setup& setup) {
  for (std::size_t i = 0; i < setup.input_count(); ++i) {
    if (setup.input(i).count() == setup.output().count()) {
      setup.allow_in_place(i);
    }
  }
}

struct BroadcastWalk {
  /// Innermost first.
  Dims extents{};
  Dims a_steps{};
  Dims b_steps{};
  std::size_t task_columns = 0;
  std::size_t task_rows = 0;
  std::size_t task_count = 0;

  /// The output is not empty.
  static BroadcastWalk of(const Shape& output, const Shape& a, const Shape& b) {
    BroadcastWalk walk;
    walk.merge_axes(output, a, b);
    return walk;
  }

  [[nodiscard]] std::size_t tasks() const { return task_count; }

  [[nodiscard, gnu::noinline]] BinaryPlane plane(std::size_t task) const {
    const std::size_t across = divide_up(extent(0), task_columns);
    const std::size_t down = divide_up(extent(1), task_rows);
    const std::size_t column = task % across * task_columns;
    const std::size_t row = task / across % down * task_rows;
    std::size_t outer = task / across / down;
    const auto side = [&](const Dims& strides) {
      const auto step = static_cast<std::size_t>(strides[0]);
      const auto row_stride = static_cast<std::size_t>(strides[1]);
      return BinaryPlane::Side{row * row_stride + column * step, row_stride, step};
    };
    BinaryPlane plane{std::min(task_rows, extent(1) - row), std::min(task_columns, extent(0) - column), side(a_steps),
                      side(b_steps), (outer * extent(1) + row) * extent(0) + column};
    for (std::size_t axis = 2; axis < extents.size(); outer /= extent(axis++)) {
      plane.a.first += outer % extent(axis) * static_cast<std::size_t>(a_steps[axis]);
      plane.b.first += outer % extent(axis) * static_cast<std::size_t>(b_steps[axis]);
    }
    return plane;
  }

 private:
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return static_cast<std::size_t>(extents[axis]); }

  void add_axis(std::int64_t extent, std::int64_t a_stride, std::int64_t b_stride) {
    extents.push_back(extent);
    a_steps.push_back(a_stride);
    b_steps.push_back(b_stride);
  }

  [[gnu::cold, gnu::noinline]] void merge_axes(const Shape& output, const Shape& a, const Shape& b) {
    const Dims a_strides = broadcast_strides(a, output.rank());
    const Dims b_strides = broadcast_strides(b, output.rank());
    for (std::size_t axis = output.rank(); axis-- > 0;) {
      if (output[axis] == 1) {
        continue;
      }
      if (!extents.empty() && a_strides[axis] == a_steps.back() * extents.back() &&
          b_strides[axis] == b_steps.back() * extents.back()) {
        extents.back() *= output[axis];
      } else {
        add_axis(output[axis], a_strides[axis], b_strides[axis]);
      }
    }
    while (extents.size() < 2) {
      add_axis(1, 1, 1);
    }
    constexpr std::size_t elements_per_task = 8192;
    task_columns = std::min(extent(0), elements_per_task);
    task_rows = std::min(extent(1), elements_per_task / task_columns);
    task_count = divide_up(extent(0), task_columns) * divide_up(extent(1), task_rows) * Shape(extents).count(2);
  }
};

}  // namespace inlay::detail
