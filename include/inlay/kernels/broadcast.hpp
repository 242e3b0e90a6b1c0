// Walks the broadcast of two shapes as planes of two axes, after merging the axes that both inputs treat alike.
#pragma once

#include "inlay/kernels/binary_rows.hpp"
#include "inlay/kernels/kernel.hpp"

namespace inlay::detail {

inline void allow_unbroadcast_in_place(Setup& setup) {
  for (std::size_t i = 0; i < setup.input_count(); ++i) {
    if (setup.input(i).count() == setup.output().count()) {
      setup.allow_in_place(i);
    }
  }
}

class BroadcastWalk {
 public:
  BroadcastWalk() = default;

  /// The output is not empty.
  [[gnu::cold, gnu::noinline]] BroadcastWalk(const Shape& output, const Shape& a, const Shape& b) {
    const Dims a_strides = broadcast_strides(a, output.rank());
    const Dims b_strides = broadcast_strides(b, output.rank());
    for (std::size_t axis = output.rank(); axis-- > 0;) {
      if (output[axis] == 1) {
        continue;
      }
      if (!extents_.empty() && a_strides[axis] == a_.back() * extents_.back() &&
          b_strides[axis] == b_.back() * extents_.back()) {
        extents_.back() *= output[axis];
      } else {
        add_axis(output[axis], a_strides[axis], b_strides[axis]);
      }
    }
    while (extents_.size() < 2) {
      add_axis(1, 1, 1);
    }
    constexpr std::size_t elements_per_task = 8192;
    task_columns_ = std::min(extent(0), elements_per_task);
    task_rows_ = std::min(extent(1), elements_per_task / task_columns_);
    tasks_ = divide_up(extent(0), task_columns_) * divide_up(extent(1), task_rows_) * Shape(extents_).count(2);
  }

  [[nodiscard]] std::size_t tasks() const { return tasks_; }

  [[nodiscard, gnu::noinline]] BinaryPlane plane(std::size_t task) const {
    const std::size_t across = divide_up(extent(0), task_columns_);
    const std::size_t down = divide_up(extent(1), task_rows_);
    const std::size_t column = task % across * task_columns_;
    const std::size_t row = task / across % down * task_rows_;
    std::size_t outer = task / across / down;
    const auto side = [&](const Dims& strides) {
      const auto step = static_cast<std::size_t>(strides[0]);
      const auto row_stride = static_cast<std::size_t>(strides[1]);
      return BinaryPlane::Side{row * row_stride + column * step, row_stride, step};
    };
    BinaryPlane plane{std::min(task_rows_, extent(1) - row), std::min(task_columns_, extent(0) - column), side(a_),
                      side(b_), (outer * extent(1) + row) * extent(0) + column};
    for (std::size_t axis = 2; axis < extents_.size(); outer /= extent(axis++)) {
      plane.a.first += outer % extent(axis) * static_cast<std::size_t>(a_[axis]);
      plane.b.first += outer % extent(axis) * static_cast<std::size_t>(b_[axis]);
    }
    return plane;
  }

 private:
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return static_cast<std::size_t>(extents_[axis]); }

  void add_axis(std::int64_t extent, std::int64_t a_stride, std::int64_t b_stride) {
    extents_.push_back(extent);
    a_.push_back(a_stride);
    b_.push_back(b_stride);
  }

  /// Innermost first.
  Dims extents_;
  Dims a_;
  Dims b_;
  std::size_t task_columns_ = 0;
  std::size_t task_rows_ = 0;
  std::size_t tasks_ = 0;
};

}  // namespace inlay::detail
