// Strides: where the i-th element of a walk over a tensor lies, as OpenCL C.
#pragma once

#include "inlay/core/shape.hpp"
#include "inlay/devices/opencl/kernels/source.hpp"

namespace inlay::detail::opencl {

class Strides {
 public:
  Strides() = default;
  Strides(std::span<const std::int64_t> extents, std::span<const std::int64_t> steps) {
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      push(extents[axis], steps[axis]);
    }
  }

  /// The walk over `shape` that reads `operand` as if it were broadcast to that.
  static Strides broadcasting(const Shape& operand, const Shape& shape) {
    return {shape, broadcast_strides(operand, shape.rank())};
  }

  /// Adds an inner axis. It merges with the one before where it can, which saves a division.
  void push(std::int64_t extent, std::int64_t step) {
    count_ *= extent;
    if (!axes_.empty() && axes_.back().step == extent * step) {
      axes_.back() = {axes_.back().extent * extent, step};
    } else if (extent != 1) {
      axes_.push_back({extent, step});
    }
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

  /// Whether each `width` elements of the walk are one aligned vector.
  [[nodiscard]] bool is_aligned(std::int64_t width, std::int64_t origin = 0) const {
    const auto whole = [&](const Axis& axis) { return axis.step % width == 0; };
    return inner_step(width) == 1 && origin % width == 0 && std::all_of(axes_.begin(), axes_.end() - 1, whole);
  }

  /// The offset of element `i`, an expression from 0 up to count().
  [[nodiscard]] std::string offset(const std::string& i, std::int64_t origin = 0) const {
    std::string sum = decimal(origin);
    for (std::int64_t inner = count_; const Axis& axis : axes_) {
      const std::string wrap = inner == count_ ? "" : format(" % {}u", axis.extent);
      inner /= std::max<std::int64_t>(axis.extent, 1);
      if (count_ != 0 && axis.step != 0) {
        sum += format(" + (int)((uint)({}) / {}u{}) * {}", i, inner, wrap, axis.step);
      }
    }
    return format("({})", sum);
  }

  /// Adds the argument `name`, and read_name(i) for `width` elements of the walk. i is a multiple of that.
  void reads(KernelSource& kernel, const std::string& name, const Memory& memory, std::int64_t width,
             std::int64_t origin = 0) const {
    const auto address = [&](std::int64_t lane) { return name + " + " + offset(format("(i) + {}", lane), origin); };
    const auto element = [&](std::int64_t lane) { return load(memory.type, 1, address(lane)); };
    std::string text;
    if (width == 1 || axes_.empty() || inner_step(width) == 0) {
      text = format("(({})({}))", loaded_name(memory.type, width), element(0));
    } else if (inner_step(width) == 1) {
      text = load(memory.type, width, address(0), is_aligned(width, origin));
    } else {
      text = gather(memory.type, width, element);
    }
    kernel.takes(name, memory);
    kernel.define(format("read_{}(i)", name), text);
  }

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t step;
  };

  /// The distance between the lanes of a vector, or -1 if a vector may span two axes.
  [[nodiscard]] std::int64_t inner_step(std::int64_t width) const {
    return !axes_.empty() && axes_.back().extent % width == 0 ? axes_.back().step : -1;
  }

  std::vector<Axis> axes_;
  std::int64_t count_ = 1;
};

}  // namespace inlay::detail::opencl
