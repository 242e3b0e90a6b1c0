// The kernels of GridSample and RegionPool, in float32.
#pragma once

#include <array>
#include <cmath>

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/sample.hpp"

namespace inlay {
namespace detail {

/// A coordinate that is safe to convert to an integer. NaN lies far outside.
inline float tame_coordinate(float coordinate) { return coordinate > -1e9F ? std::min(coordinate, 1e9F) : -1e9F; }

/// The cells along one axis that make up a sample.
struct SampleTaps {
  std::size_t count = 0;
  std::array<std::size_t, 4> cells{};
  std::array<float, 4> weights{};

  void add(std::int64_t cell, float weight) {
    cells[count] = static_cast<std::size_t>(cell);
    weights[count++] = weight;
  }
};

inline void add_scaled(float* sums, const float* values, float weight, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    sums[i] += weight * values[i];
  }
}

struct GridSampleKernel {
  struct Params {
    GridSample layer;
    std::size_t batch, points, axes, channels;
    /// The last spatial axis first, and 1 for those that are not there.
    std::array<std::size_t, max_spatial_rank> sizes;
  };

  [[gnu::cold]] static Status configure(const GridSample& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const Shape& grid = setup.shape(1);
    p = {layer, x.count(0, 1), grid.count(1, grid.rank() - 1), x.rank() - 2, x.count(x.rank() - 1), {1, 1, 1}};
    for (std::size_t axis = 0; axis < p.axes; ++axis) {
      p.sizes[axis] = static_cast<std::size_t>(x[p.axes - axis]);
    }
    return setup.require_float32();
  }

  /// Negative for a cell that holds zero.
  static std::int64_t cell_inside(const GridSample& layer, std::int64_t cell, std::int64_t size) {
    if (cell >= 0 && cell < size) {
      return cell;
    }
    if (layer.outside != Outside::Reflection) {
      return layer.outside == Outside::Zeros ? -1 : std::clamp<std::int64_t>(cell, 0, size - 1);
    }
    const std::int64_t repeated = layer.units == GridUnits::Edges ? 1 : 0;
    const std::int64_t period = std::max<std::int64_t>(2 * (size - 1 + repeated), 1);
    cell = (cell % period + period) % period;
    return cell < size ? cell : period - repeated - cell;
  }

  static float cubic_weight(float distance) {
    constexpr float a = -0.75F;
    return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                         : ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
  }

  [[gnu::noinline]] static SampleTaps taps_at(const GridSample& layer, float at, std::size_t size) {
    const auto cells = static_cast<float>(size);
    if (layer.units != GridUnits::Cells) {
      at = layer.units == GridUnits::Centers ? (at + 1) / 2 * (cells - 1) : ((at + 1) * cells - 1) / 2;
    }
    at = tame_coordinate(at);
    const int reach = static_cast<int>(layer.interpolation);
    const float base = reach == 0 ? std::nearbyint(at) : std::floor(at);
    SampleTaps taps;
    for (int i = std::min(1 - reach, 0); i <= reach; ++i) {
      const float distance = std::fabs(at - base - static_cast<float>(i));
      const std::int64_t cell =
          cell_inside(layer, static_cast<std::int64_t>(base) + i, static_cast<std::int64_t>(size));
      if (cell >= 0) {
        taps.add(cell, reach == 0 ? 1 : (reach == 1 ? 1 - distance : cubic_weight(distance)));
      }
    }
    return taps;
  }

  static void run(const Params& p, const Operands& operands) {
    const std::size_t count = p.batch * p.points;
    constexpr std::size_t block = 256;
    operands.parallel(divide_up(count, block), count * (p.channels + 8) * 4, [&](std::size_t task, std::size_t) {
      std::array<SampleTaps, max_spatial_rank> taps{};
      for (std::size_t axis = p.axes; axis < taps.size(); ++axis) {
        taps[axis].add(0, 1);
      }
      for (std::size_t point = task * block; point < std::min(count, (task + 1) * block); ++point) {
        for (std::size_t axis = 0; axis < p.axes; ++axis) {
          taps[axis] = taps_at(p.layer, operands.input<float>(1)[point * p.axes + axis], p.sizes[axis]);
        }
        float* out = operands.output<float>() + point * p.channels;
        std::fill_n(out, p.channels, 0.0F);
        for (std::size_t k = 0; k < taps[2].count; ++k) {
          for (std::size_t j = 0; j < taps[1].count; ++j) {
            const std::size_t row = (point / p.points * p.sizes[2] + taps[2].cells[k]) * p.sizes[1] + taps[1].cells[j];
            for (std::size_t i = 0; i < taps[0].count; ++i) {
              add_scaled(out, operands.input<float>(0) + (row * p.sizes[0] + taps[0].cells[i]) * p.channels,
                         taps[2].weights[k] * taps[1].weights[j] * taps[0].weights[i], p.channels);
            }
          }
        }
      }
    });
  }
};

struct RegionPoolKernel {
  struct Params {
    RegionPool layer;
    std::int64_t batch, height, width;
    std::size_t regions, channels;
  };

  [[gnu::cold]] static Status configure(const RegionPool& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    p = {layer, x[0], x[1], x[2], setup.shape(2).count(), x.count(3)};
    return setup.require_float32();
  }

  /// One output cell along one axis: its samples lie at first + i * step.
  struct Bin {
    float first;
    float step;
    std::int64_t samples;
  };

  [[gnu::noinline]] static Bin bin_at(const RegionPool& layer, float from, float to, std::int64_t index,
                                      std::int64_t bins, std::int64_t size) {
    from = tame_coordinate(from * layer.scale);
    to = tame_coordinate(to * layer.scale);
    const auto position = static_cast<float>(index);
    if (layer.op == RegionOp::Max) {
      const float length = std::max(std::round(to) - std::round(from) + 1, 1.0F) / static_cast<float>(bins);
      const auto cell = [&](float offset) {
        return std::clamp(offset + std::round(from), 0.0F, static_cast<float>(size));
      };
      const float first = cell(std::floor(position * length));
      return {first, 1, static_cast<std::int64_t>(cell(std::ceil((position + 1) * length)) - first)};
    }
    const float length = (layer.half_pixel ? to - from : std::max(to - from, 1.0F)) / static_cast<float>(bins);
    const std::int64_t samples =
        layer.samples > 0 ? layer.samples : static_cast<std::int64_t>(std::max(std::ceil(length), 0.0F));
    const float step = length / static_cast<float>(std::max<std::int64_t>(samples, 1));
    return {from - (layer.half_pixel ? 0.5F : 0) + position * length + step / 2, step, samples};
  }

  /// Bounds the time that a region can take, however many cells it is pooled to.
  static bool is_wild(const Bin& bin, std::int64_t bins, std::int64_t size) {
    return bin.samples > 16 && bin.samples > std::max<std::int64_t>(1024, 4 * size) / bins;
  }

  /// More than a cell outside the input, the weights are 0.
  [[gnu::noinline]] static SampleTaps taps_at(const Bin& bin, std::int64_t sample, std::int64_t size, RegionOp op) {
    const float at = bin.first + static_cast<float>(sample) * bin.step;
    const float weight = at < -1 || at > static_cast<float>(size) ? 0 : 1;
    const float inside = std::clamp(at, 0.0F, static_cast<float>(size - 1));
    const std::int64_t low = std::min(static_cast<std::int64_t>(inside), size - 1);
    const float fraction = inside - static_cast<float>(low);
    SampleTaps taps;
    taps.add(low, weight * (1 - fraction));
    if (op != RegionOp::Max) {
      taps.add(std::min(low + 1, size - 1), weight * fraction);
    }
    return taps;
  }

  static void pool_cell(const Params& p, const float* image, const Bin& y, const Bin& x, float* out) {
    const bool mean = p.layer.op == RegionOp::AlignMean;
    const auto samples = static_cast<float>(y.samples * x.samples);
    std::fill_n(out, p.channels, mean || samples == 0 ? 0 : std::numeric_limits<float>::lowest());
    for (std::int64_t i = 0; i < y.samples * x.samples; ++i) {
      const SampleTaps rows = taps_at(y, i / x.samples, p.height, p.layer.op);
      const SampleTaps columns = taps_at(x, i % x.samples, p.width, p.layer.op);
      for (std::size_t corner = 0; corner < rows.count * columns.count; ++corner) {
        const float weight = rows.weights[corner / 2] * columns.weights[corner % 2];
        const std::size_t cell = rows.cells[corner / 2] * static_cast<std::size_t>(p.width) + columns.cells[corner % 2];
        const float* in = image + cell * p.channels;
        if (mean) {
          add_scaled(out, in, weight / samples, p.channels);
        }
        for (std::size_t c = 0; !mean && c < p.channels; ++c) {
          out[c] = std::max(out[c], weight * in[c]);
        }
      }
    }
  }

  static Fault run(const Params& p, const Operands& operands) {
    const RegionPool& layer = p.layer;
    float* out = operands.output<float>();
    for (std::size_t region = 0; region < p.regions; ++region) {
      const std::int64_t index = operands.input<std::int64_t>(2)[region];
      if (index < 0 || index >= p.batch) {
        return {"a region is in image {} of a batch of {}", index, p.batch};
      }
      const float* box = operands.input<float>(1) + 4 * region;
      const float* image = operands.input<float>(0) + static_cast<std::size_t>(index * p.height * p.width) * p.channels;
      for (std::int64_t cell = 0; cell < layer.height * layer.width; ++cell, out += p.channels) {
        const Bin y = bin_at(layer, box[1], box[3], cell / layer.width, layer.height, p.height);
        const Bin x = bin_at(layer, box[0], box[2], cell % layer.width, layer.width, p.width);
        if (layer.op != RegionOp::Max && (is_wild(y, layer.height, p.height) || is_wild(x, layer.width, p.width))) {
          return {"a region needs {} by {} samples for each cell, far more than the input has cells", y.samples,
                  x.samples};
        }
        pool_cell(p, image, y, x, out);
      }
    }
    return {};
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<GridSample, Backend> : detail::GridSampleKernel {};

template <class Backend>
struct Kernel<RegionPool, Backend> : detail::RegionPoolKernel {};

}  // namespace inlay
