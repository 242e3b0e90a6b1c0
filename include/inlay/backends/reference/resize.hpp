// CpuRef's Resize and IntegerResize: each output element by itself, from the input cells around its place.
#pragma once

#include <cmath>

#include "inlay/backends/reference/elements.hpp"
#include "inlay/backends/reference/rounding.hpp"
#include "inlay/layers/integer_maps.hpp"
#include "inlay/layers/resize.hpp"

namespace inlay {
namespace detail::reference {

class Resampling {
 public:
  explicit Resampling(const Call<Resize>& c) : c_(c), layer_(c.layer) {
    const Dims listed = *resized_axes(layer_.axes, c.shape(0).rank());
    for (std::size_t entry = 0; entry < listed.size(); ++entry) {
      Axis a{.index = static_cast<std::size_t>(listed[entry])};
      a.input = static_cast<float>(c.shape(0)[a.index]);
      a.output = static_cast<float>(c.y.info.shape[a.index]);
      a.scale = static_cast<float>(
          c.read([&](const Inputs& in) { return resize_scale(layer_.aspect_ratio, in, listed, entry); }));
      if (layer_.coordinates == Coordinates::CropAndResize) {
        a.start = static_cast<float>(c.input(3).get(entry));
        a.end = static_cast<float>(c.input(3).get(listed.size() + entry));
      }
      if (a.input != a.output || a.scale != 1 || a.start != 0 || a.end != 1) {
        axes_[count_++] = a;
      }
    }
  }

  static void run(const Call<Resize>& c) {
    const Resampling resampling(c);
    for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
      resampling.write(i);
    }
  }

 private:
  /// One that changes. Places are in float, since that decides which cell is nearest.
  struct Axis {
    std::size_t index = 0;
    float input = 1;
    float output = 1;
    float scale = 1;
    float start = 0;
    float end = 1;
  };

  using Places = std::array<float, max_rank>;

  void write(std::size_t i) const {
    Dims at = c_.y.coordinates(i);
    Places places{};
    bool inside = true;
    for (std::size_t level = 0; level < count_; ++level) {
      const Axis& a = axes_[level];
      places[level] = place_of(a, static_cast<float>(at[a.index]));
      inside = inside && places[level] >= 0 && places[level] <= a.input - 1;
      at[a.index] = within(a, nearest_cell(places[level]));
    }
    const bool copies = layer_.interpolation == Interpolation::Nearest || count_ == 0;
    const bool extrapolates = layer_.coordinates == Coordinates::CropAndResize && !inside;
    if (copies && !extrapolates) {
      c_.y.copy(i, c_.input(0), at);
      return;
    }
    const double value = extrapolates ? layer_.extrapolation : blend(places, 0, at);
    c_.y.set(i, copies || is_float(c_.y.info.type) ? value : std::nearbyint(value));
  }

  [[nodiscard]] float place_of(const Axis& a, float cell) const {
    const float last = a.input - 1;
    const float centre = (cell + 0.5F) / a.scale;
    const bool stated = c_.input(2) && layer_.aspect_ratio == AspectRatio::Stretch;
    switch (layer_.coordinates) {
      case Coordinates::HalfPixel: return centre - 0.5F;
      case Coordinates::HalfPixelSymmetric:
        return a.input / 2 * (1 - a.output / (stated ? a.output : a.scale * a.input)) + centre - 0.5F;
      case Coordinates::PytorchHalfPixel: return a.output > 1 ? centre - 0.5F : 0;
      case Coordinates::AlignCorners: return a.output > 1 ? cell * last / (a.output - 1) : 0;
      case Coordinates::Asymmetric: return cell / a.scale;
      case Coordinates::HalfPixelUnshifted: return centre;
      case Coordinates::CropAndResize: break;
    }
    return a.output > 1 ? a.start * last + cell * (a.end - a.start) * last / (a.output - 1)
                        : (a.start + a.end) / 2 * last;
  }

  [[nodiscard]] double nearest_cell(double place) const {
    switch (layer_.rounding) {
      case NearestRounding::HalfDown: return std::ceil(place - 0.5);
      case NearestRounding::HalfUp: return std::floor(place + 0.5);
      case NearestRounding::Floor: return std::floor(place);
      case NearestRounding::Ceil: break;
    }
    return std::ceil(place);
  }

  [[nodiscard]] std::int64_t within(const Axis& a, double cell) const {
    return std::clamp<std::int64_t>(convert_element<std::int64_t>(cell), 0, c_.shape(0)[a.index] - 1);
  }

  [[nodiscard]] double filter(double distance) const {
    const double a = layer_.cubic_coefficient;
    if (layer_.interpolation == Interpolation::Linear || distance >= 2) {
      return std::max(1 - distance, 0.0);
    }
    const double square = distance * distance;
    const double cube = square * distance;
    return distance < 1 ? (a + 2) * cube - (a + 3) * square + 1 : a * (cube - 5 * square + 8 * distance - 4);
  }

  /// The weighted mean along the axes from `level` on. `at` has the cells of those before.
  [[nodiscard]] double blend(const Places& places, std::size_t level, Dims at) const {
    if (level == count_) {
      return c_.input(0).get(at);
    }
    const Axis& a = axes_[level];
    const double narrowing = layer_.antialias ? std::min(a.scale, 1.0F) : 1;
    const auto reach = convert_element<std::int32_t>(std::ceil(2 / narrowing));
    const std::int64_t centre = convert_element<std::int32_t>(std::floor(places[level]));
    double sum = 0;
    double weights = 0;
    for (std::int64_t cell = centre - reach + 1; cell <= centre + reach; ++cell) {
      const double weight = filter(std::fabs(static_cast<double>(cell) - places[level]) * narrowing);
      at[a.index] = within(a, static_cast<double>(cell));
      if (weight != 0 && (at[a.index] == cell || !layer_.exclude_outside)) {
        sum += weight * blend(places, level + 1, at);
        weights += weight;
      }
    }
    at[a.index] = within(a, static_cast<double>(centre));
    return weights != 0 ? sum / weights : blend(places, level + 1, at);
  }

  const Call<Resize>& c_;
  const Resize& layer_;
  std::array<Axis, max_rank> axes_{};
  std::size_t count_ = 0;
};

/// TFLite's bilinear resize of one element. `cell` and `weight` are by axis, and then for the lower and upper cell.
template <class Weight>
struct Corners {
  std::array<std::array<std::int64_t, 2>, 2> cell{};
  std::array<std::array<Weight, 2>, 2> weight{};

  Corners(const Call<IntegerResize>& c, const Dims& at) {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::int64_t input = c.shape(0)[axis + 1];
      const std::int64_t output = c.y.info.shape[axis + 1];
      const std::int64_t inset = c.layer.coordinates == Coordinates::AlignCorners && output > 1 ? 1 : 0;
      const bool centred = c.layer.coordinates == Coordinates::HalfPixel;
      double place = 0;
      if constexpr (std::is_same_v<Weight, float>) {
        const float step = static_cast<float>(input - inset) / static_cast<float>(output - inset);
        const float half = centred ? 0.5F : 0;
        place = rounded_product(static_cast<float>(at[axis + 1]) + half, step) - half;
      } else {
        const std::int64_t step = (1024 * (input - inset) + (output - inset) / 2) / (output - inset);
        place = static_cast<double>(at[axis + 1] * step + (centred ? step / 2 - 512 : 0)) / 1024;
      }
      const auto inside = [&](double x) {
        return std::clamp<std::int64_t>(static_cast<std::int64_t>(x), 0, input - 1);
      };
      cell[axis] = {inside(std::floor(place)), inside(std::ceil(place))};
      weight[axis][1] = static_cast<Weight>(place - static_cast<double>(cell[axis][0]));
      weight[axis][0] = 1 - weight[axis][1];
    }
  }

  /// Calls visit(value, vertical weight, horizontal weight), in TFLite's order.
  template <class Visitor>
  void for_each(const Source& x, const Dims& at, Visitor visit) const {
    for (std::size_t right = 0; right < 2; ++right) {
      for (std::size_t down = 0; down < 2; ++down) {
        const auto value = static_cast<Weight>(x.get(Dims{at[0], cell[0][down], cell[1][right], at[3]}));
        visit(value, weight[0][down], weight[1][right]);
      }
    }
  }
};

/// Unsigned bytes blend in float. Signed types have weights of 10 bits, with which double is exact.
inline void integer_resize(const Call<IntegerResize>& c) {
  for (std::size_t i = 0, count = c.y.count(); i < count; ++i) {
    const Dims at = c.y.coordinates(i);
    if (c.y.info.type == DType::UInt8) {
      float sum = 0;
      Corners<float>(c, at).for_each(c.input(0), at,
                                     [&](float x, float a, float b) { sum += rounded_product(x * a, b); });
      c.y.set(i, double{sum + 0.5F});
    } else {
      double sum = 0;
      Corners<double>(c, at).for_each(c.input(0), at, [&](double x, double a, double b) { sum += x * a * b; });
      c.y.set(i, std::round(sum));
    }
  }
}

}  // namespace detail::reference

template <>
struct Kernel<Resize, CpuRef> : detail::reference::Definition<Resize, detail::reference::Resampling::run> {};

template <>
struct Kernel<IntegerResize, CpuRef> : detail::reference::Definition<IntegerResize, detail::reference::integer_resize> {
};

}  // namespace inlay
