// NonMaxSuppression, and the greedy search that detection post-processing shares with it.
#pragma once

#include "inlay/kernels/common/ordering.hpp"
#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/selection.hpp"

namespace inlay {
namespace detail {

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  [[nodiscard]] float area() const { return (bottom - top) * (right - left); }
};

/// Intersection over union; 0 if either box has no area.
inline float overlap(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) {
    return 0;
  }
  const float shared = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F) *
                       std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
  return shared / (a.area() + b.area() - shared);
}

/// Goes through `candidates` by ascending key, and moves those that it keeps to the front. Returns their number.
[[gnu::noinline]] inline std::size_t suppress_overlaps(const Box* boxes, const std::uint64_t* keys,
                                                       std::size_t* candidates, std::size_t count, std::size_t most,
                                                       float threshold) {
  std::size_t kept = 0;
  std::size_t sorted = 0;
  for (std::size_t i = 0; i < count && kept < most; ++i) {
    if (i == sorted) {
      // Most searches end early, so the order is worked out a batch at a time.
      sorted = std::min(count, 4 * sorted + 64);
      sort_rows(keys, 1, candidates + i, count - i, sorted - i);
    }
    std::size_t rival = 0;
    while (rival < kept && !(overlap(boxes[candidates[rival]], boxes[candidates[i]]) > threshold)) {
      ++rival;
    }
    if (rival == kept) {
      candidates[kept++] = candidates[i];
    }
  }
  return kept;
}

struct SuppressionKernel {
  struct Params {
    bool centered;
    std::array<DType, 5> types;
    std::size_t batches;
    std::size_t classes;
    std::size_t boxes;
  };

  [[gnu::cold]] static Status configure(const NonMaxSuppression& layer, Setup& setup, Params& p) {
    const Shape& scores = setup.shape(1);
    p = {layer.center_point_box, {}, scores.count(0, 1), scores.count(1, 2), scores.count(2)};
    for (std::size_t i = 0; i < p.types.size(); ++i) {
      p.types[i] = setup.has(i) ? setup.type(i) : DType::Float32;
    }
    setup.request_scratch(p.boxes * (sizeof(std::uint64_t) + sizeof(Box)) + scores.count() * sizeof(std::size_t));
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    const auto scalar = [&](std::size_t i) {
      return io.input(i) == nullptr ? 0 : load_element<double>(p.types[i], io.input(i), 0);
    };
    const auto most = convert_element<std::size_t>(scalar(2));
    const std::uint64_t cutoff = io.input(4) == nullptr ? ~std::uint64_t{0} : ~order_key(scalar(4));
    auto* keys = io.scratch<std::uint64_t>();
    auto* boxes = reinterpret_cast<Box*>(keys + p.boxes);
    auto* chosen = reinterpret_cast<std::size_t*>(boxes + p.boxes);
    std::size_t total = 0;
    for (std::size_t row = 0; row < p.batches * p.classes; ++row) {
      for (std::size_t i = 0; row % p.classes == 0 && i < p.boxes; ++i) {
        boxes[i] = corners(p, io.input(0), row / p.classes * p.boxes + i);
      }
      load_keys(p.types[1], io.input(1), static_cast<std::ptrdiff_t>(row * p.boxes), 1, p.boxes, true, keys);
      std::size_t count = 0;
      for (std::size_t i = 0; i < p.boxes; ++i) {
        // Key 0 is NaN, which is above no threshold.
        if (keys[i] != 0 && keys[i] < cutoff) {
          chosen[total + count++] = i;
        }
      }
      count = suppress_overlaps(boxes, keys, chosen + total, count, most, static_cast<float>(scalar(3)));
      for (; count > 0; --count) {
        chosen[total++] += row * p.boxes;
      }
    }
    void* data = nullptr;
    const Fault fault = io.allocate_output(0, {static_cast<std::int64_t>(total), 3}, data);
    for (std::size_t i = 0; !fault && i < total; ++i) {
      std::int64_t* triple = static_cast<std::int64_t*>(data) + 3 * i;
      triple[0] = static_cast<std::int64_t>(chosen[i] / p.boxes / p.classes);
      triple[1] = static_cast<std::int64_t>(chosen[i] / p.boxes % p.classes);
      triple[2] = static_cast<std::int64_t>(chosen[i] % p.boxes);
    }
    return fault;
  }

 private:
  static Box corners(const Params& p, const void* data, std::size_t index) {
    std::array<double, 4> wide{};
    load_elements(p.types[0], data, static_cast<std::ptrdiff_t>(4 * index), 1, 4, wide.data());
    const auto at = [&](std::size_t i) { return static_cast<float>(wide[i]); };
    if (p.centered) {
      return {at(1) - at(3) / 2, at(0) - at(2) / 2, at(1) + at(3) / 2, at(0) + at(2) / 2};
    }
    return {std::min(at(0), at(2)), std::min(at(1), at(3)), std::max(at(0), at(2)), std::max(at(1), at(3))};
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<NonMaxSuppression, Backend> : detail::SuppressionKernel {};

}  // namespace inlay
