// Resize's tables: for each output cell of each axis that changes, which input cells it reads, and with what weights.
#pragma once

#include <cmath>

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/resize.hpp"

namespace inlay::detail {

/// One axis that changes. The input is [repeats, input, cell] within each cell of the previous such axis.
struct ResizeAxis {
  std::size_t repeats = 1;
  std::size_t input = 1;
  std::size_t output = 1;
  /// The elements of one cell, before and after the later axes are resized.
  std::size_t input_cell = 1;
  std::size_t output_cell = 1;
  /// The most input cells that one output cell reads.
  std::size_t taps = 1;
  /// Byte offsets into the table: `output` first cells, as many counts, then `taps` weights for each output cell.
  std::size_t table = 0;
  /// Whether some cell lies outside the input. Such a cell has a count of 0.
  bool extrapolates = false;

  [[nodiscard]] std::size_t table_bytes() const { return output * (2 * sizeof(std::uint32_t) + taps * sizeof(float)); }
};

/// Coordinates are worked out in float, as the training frameworks do, so that nearest cells round the same way.
class AxisSampler {
 public:
  AxisSampler(const Resize& layer, const Inputs& in, const Dims& axes, std::size_t entry, std::int64_t output)
      : layer_(layer),
        last_(in.shape(0)[static_cast<std::size_t>(axes[entry])] - 1),
        scale_(static_cast<float>(resize_scale(layer.aspect_ratio, in, axes, entry))),
        output_(static_cast<float>(output)) {
    const bool stated = in.has(2) && layer.aspect_ratio == AspectRatio::Stretch;
    unrounded_ = stated ? output_ : scale_ * static_cast<float>(last_ + 1);
    if (layer.coordinates == Coordinates::CropAndResize) {
      start_ = static_cast<float>(in.real(3, entry));
      end_ = static_cast<float>(in.real(3, axes.size() + entry));
    }
    squeeze_ = layer.antialias ? std::min(scale_, 1.0F) : 1;
    reach_ = (layer.interpolation == Interpolation::Cubic ? 2.0F : 1.0F) / squeeze_;
  }

  [[nodiscard]] bool changes() const { return scale_ != 1 || start_ != 0 || end_ != 1; }

  [[nodiscard]] std::size_t taps() const {
    const auto window = convert_element<std::size_t>(2 * std::ceil(reach_));
    return layer_.interpolation == Interpolation::Nearest ? 1 : std::min(window, static_cast<std::size_t>(last_) + 1);
  }

  /// Returns the number of input cells that output cell i reads.
  [[gnu::cold]] std::size_t sample(std::size_t i, std::size_t& first, float* weights) const {
    const float x = coordinate(static_cast<float>(i));
    first = 0;
    if (layer_.coordinates == Coordinates::CropAndResize && !(x >= 0 && x <= static_cast<float>(last_))) {
      return 0;
    }
    if (layer_.interpolation == Interpolation::Nearest) {
      const std::array rounded{std::ceil(x - 0.5), std::floor(x + 0.5), std::floor(double{x}), std::ceil(double{x})};
      first = inside(convert_element<std::int64_t>(rounded[static_cast<std::size_t>(layer_.rounding)]));
      return 1;
    }
    const auto centre = convert_element<std::int32_t>(std::floor(x));
    const std::int64_t half = convert_element<std::int32_t>(std::ceil(reach_));
    std::size_t count = 0;
    double total = 0;
    std::fill_n(weights, taps(), 0.0F);
    for (std::int64_t cell = centre - half + 1; cell <= centre + half; ++cell) {
      const double weight = weight_at(std::fabs(static_cast<double>(cell) - x) * squeeze_);
      if (weight != 0 && (!layer_.exclude_outside || (cell >= 0 && cell <= last_))) {
        first = count == 0 ? inside(cell) : first;
        count = inside(cell) - first + 1;
        weights[count - 1] += static_cast<float>(weight);
        total += weight;
      }
    }
    for (std::size_t tap = 0; tap < count; ++tap) {
      weights[tap] = static_cast<float>(weights[tap] / total);
    }
    if (count == 0) {
      first = inside(centre);
      weights[count++] = 1;
    }
    return count;
  }

 private:
  [[nodiscard]] std::size_t inside(std::int64_t cell) const {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(cell, 0, last_));
  }

  [[nodiscard]] float coordinate(float i) const {
    const auto last = static_cast<float>(last_);
    const float centred = (i + 0.5F) / scale_;
    switch (layer_.coordinates) {
      case Coordinates::HalfPixel: break;
      case Coordinates::HalfPixelSymmetric: return (last + 1) / 2 * (1 - output_ / unrounded_) + centred - 0.5F;
      case Coordinates::PytorchHalfPixel: return output_ > 1 ? centred - 0.5F : 0;
      case Coordinates::AlignCorners: return output_ > 1 ? i * last / (output_ - 1) : 0;
      case Coordinates::Asymmetric: return i / scale_;
      case Coordinates::HalfPixelUnshifted: return centred;
      case Coordinates::CropAndResize:
        return output_ > 1 ? start_ * last + i * (end_ - start_) * last / (output_ - 1) : (start_ + end_) / 2 * last;
    }
    return centred - 0.5F;
  }

  /// A triangle, or Keys' cubic.
  [[nodiscard]] double weight_at(double d) const {
    if (layer_.interpolation == Interpolation::Linear) {
      return std::max(1 - d, 0.0);
    }
    const double a = layer_.cubic_coefficient;
    return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : (d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0);
  }

  const Resize& layer_;
  std::int64_t last_;
  float scale_;
  float output_;
  /// The output extent before it is rounded down.
  float unrounded_ = 0;
  float start_ = 0;
  float end_ = 1;
  /// An antialiasing filter is wider by the inverse of this.
  float squeeze_ = 1;
  float reach_ = 1;
};

struct ResizePlan {
  std::array<ResizeAxis, max_rank> axes{};
  std::size_t rank = 0;

  [[gnu::cold, gnu::noinline]] Status configure(const Resize& layer, Setup& setup) {
    const Shape& x = setup.shape(0);
    const Shape& y = setup.output().shape;
    INLAY_TRY_ASSIGN(const Dims listed, resized_axes(layer.axes, x.rank()));
    std::array<std::size_t, max_rank> entries{};
    const auto sampler = [&](std::size_t entry) {
      return AxisSampler(layer, setup, listed, entry, y[static_cast<std::size_t>(listed[entry])]);
    };
    *this = {};
    std::uint64_t bytes = 0;
    for (std::size_t axis = 0, next = 0; axis < x.rank(); ++axis) {
      const auto entry = static_cast<std::size_t>(std::find(listed.begin(), listed.end(), axis) - listed.begin());
      if (entry < listed.size() && (x[axis] != y[axis] || sampler(entry).changes())) {
        entries[rank] = entry;
        axes[rank] = {x.count(next, axis), x.count(axis, axis + 1), y.count(axis, axis + 1),        x.count(axis + 1),
                      y.count(axis + 1),   sampler(entry).taps(),   static_cast<std::size_t>(bytes)};
        bytes += axes[rank++].table_bytes();
        next = axis + 1;
      }
    }
    INLAY_TRY_ASSIGN(std::byte * table, setup.allocate_table<std::byte>(static_cast<std::size_t>(bytes)));
    for (std::size_t level = 0; level < rank; ++level) {
      ResizeAxis& axis = axes[level];
      const AxisSampler cells = sampler(entries[level]);
      auto* firsts = reinterpret_cast<std::uint32_t*>(table + axis.table);
      auto* weights = reinterpret_cast<float*>(firsts + 2 * axis.output);
      for (std::size_t i = 0; i < axis.output; ++i) {
        std::size_t first = 0;
        firsts[axis.output + i] = static_cast<std::uint32_t>(cells.sample(i, first, weights + i * axis.taps));
        firsts[i] = static_cast<std::uint32_t>(first);
        axis.extrapolates |= firsts[axis.output + i] == 0;
      }
    }
    return {};
  }
};

}  // namespace inlay::detail
