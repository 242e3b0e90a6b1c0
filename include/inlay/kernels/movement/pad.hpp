// Pad: copies the interior, then grows the border from the innermost axis outwards, out of what is already written.
#pragma once

#include "inlay/kernels/movement/strided_copy.hpp"
#include "inlay/layers/pad.hpp"

namespace inlay {
namespace detail {

struct PadKernel {
  struct Params {
    PadMode mode;
    TensorInfo output;
    /// In the output: where the cells that come from the input start on each axis, and how many they are.
    Dims before;
    Shape kept;
    StridedCopy interior;
    std::ptrdiff_t interior_origin;
  };

  [[gnu::cold]] static Status configure(const Pad& layer, Setup& setup, Params& p) {
    INLAY_TRY_ASSIGN(const Border border, pad_border(setup));
    const Shape& x = setup.shape(0);
    const auto element = static_cast<std::int64_t>(size_of(setup.type(0)));
    p = {layer.mode, setup.output(), {}, {}, {}, 0};
    Walk walk;
    std::int64_t source_origin = 0;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      const std::int64_t cropped = std::clamp<std::int64_t>(-border.begin[axis], 0, x[axis]);
      const Places steps = places(x.product(axis + 1) * element, p.output.shape.product(axis + 1) * element);
      p.before.push_back(std::clamp<std::int64_t>(border.begin[axis], 0, p.output.shape[axis]));
      p.kept.push_back(std::max<std::int64_t>(x[axis] - cropped + std::min<std::int64_t>(border.end[axis], 0), 0));
      walk.push(p.kept[axis], steps);
      source_origin += cropped * steps[0];
      p.interior_origin += static_cast<std::ptrdiff_t>(p.before[axis] * steps[1]);
    }
    p.interior = StridedCopy::plan(walk, size_of(setup.type(0)));
    p.interior.source_origin = static_cast<std::ptrdiff_t>(source_origin);
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const std::uint64_t zero = 0;
    const auto* value = static_cast<const std::byte*>(io.input(2) != nullptr ? io.input(2) : &zero);
    if (p.kept.count() == 0) {
      repeat_item(io.output<std::byte>(), value, size_of(p.output.type), p.output.count());
      return;
    }
    p.interior.run(io, io.output<std::byte>() + p.interior_origin, io.input<std::byte>(0), nullptr);
    for (std::size_t axis = p.kept.rank(); axis-- > 0;) {
      if (p.kept[axis] != p.output.shape[axis]) {
        grow(p, axis, io.output<std::byte>(), value);
      }
    }
  }

 private:
  /// The cell of `count` that stands for one outside them.
  static std::int64_t folded(PadMode mode, std::int64_t cell, std::int64_t count) {
    if (mode == PadMode::Edge || count == 1) {
      return std::clamp<std::int64_t>(cell, 0, count - 1);
    }
    const std::int64_t period = mode == PadMode::Wrap ? count : 2 * count - (mode == PadMode::Reflect ? 2 : 0);
    const std::int64_t phase = (cell % period + period) % period;
    return phase < count ? phase : period - phase - (mode == PadMode::Symmetric ? 1 : 0);
  }

  /// Writes the border of one axis: all of the later axes, within the interior of the earlier ones.
  static void grow(const Params& p, std::size_t axis, std::byte* output, const std::byte* value) {
    const std::size_t element = size_of(p.output.type);
    const auto bytes_after = [&](std::size_t i) {
      return static_cast<std::ptrdiff_t>(p.output.shape.count(i + 1) * element);
    };
    Walk walk;
    for (std::size_t i = 0; i < axis; ++i) {
      walk.push(p.kept[i], places(p.mode == PadMode::Constant ? 0 : bytes_after(i), bytes_after(i)));
      output += p.before[i] * bytes_after(i);
    }
    const WalkAxis line = walk.pop();
    const std::ptrdiff_t cell_bytes = bytes_after(axis);
    const std::array<std::array<std::int64_t, 2>, 2> sides{
        {{0, p.before[axis]}, {p.before[axis] + p.kept[axis], p.output.shape[axis]}}};
    for (Cursor at(walk); at; at.advance()) {
      std::byte* cells = output + at[1];
      for (const auto& [first, last] : sides) {
        if (p.mode == PadMode::Constant) {
          const auto bytes = static_cast<std::size_t>((last - first) * cell_bytes);
          std::byte* side = cells + first * cell_bytes;
          repeat_item(side, value, element, bytes / element);
          if (line.extent > 1) {
            copy_items(side + line.steps[1], side, bytes, {line.extent - 1, line.steps});
          }
          continue;
        }
        for (std::int64_t cell = first; cell < last; ++cell) {
          const std::int64_t source = p.before[axis] + folded(p.mode, cell - p.before[axis], p.kept[axis]);
          copy_items(cells + cell * cell_bytes, cells + source * cell_bytes, static_cast<std::size_t>(cell_bytes),
                     line);
        }
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Pad, Backend> : detail::PadKernel {};

}  // namespace inlay
