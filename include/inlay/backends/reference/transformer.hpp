// CpuRef's attention, and its dense layers on quantized weights.
#pragma once

#include <cmath>

#include "inlay/backends/reference/elements.hpp"
#include "inlay/kernels/elementwise/plain_unary.hpp"
#include "inlay/layers/attention.hpp"
#include "inlay/layers/quantized_dense.hpp"

namespace inlay {
namespace detail::reference {

/// Element k of a row, as a BlockDense that rounds its input sees it.
inline double rounded_in_run(const float* row, std::size_t depth, std::size_t k) {
  const std::size_t first = k / 32 * 32;
  const auto run = Eigen::Map<const Eigen::ArrayXf>(
      row + first, static_cast<Eigen::Index>(std::min<std::size_t>(32, depth - first)));
  const float largest = run.allFinite() ? run.abs().maxCoeff() : std::nanf("");
  const float steps = largest > 1e-30F ? std::nearbyint(row[k] * (127 / largest)) : 0;
  return double{steps} * (largest / 127);
}

inline double block_weight(const Call<BlockDense>& c, std::size_t column, std::size_t k) {
  const auto bits = static_cast<std::size_t>(c.layer.bits);
  const std::size_t block_bytes = c.shape(1).count(2);
  const std::size_t first_block = column * c.shape(1).count(1, 2);
  const std::size_t block = first_block + k * bits / 8 / block_bytes;
  const int byte = c.io.input<std::uint8_t>(1)[first_block * block_bytes + k * bits / 8];
  const int stored = bits == 8 ? byte : k % 2 == 0 ? byte % 16 : byte / 16;
  return (stored - c.input(3).get_or(block, bits == 8 ? 128 : 8)) * c.input(2).get(block);
}

/// How a DynamicDense rounds the elements of one range.
struct DynamicSteps {
  float scale;
  float zero_point;

  DynamicSteps(const float* x, std::size_t count) {
    const Eigen::Map<const Eigen::ArrayXf> all(x, static_cast<Eigen::Index>(count));
    const float low = std::min(all.minCoeff(), 0.0F);
    const float width = all.allFinite() ? std::max(all.maxCoeff(), 0.0F) - low : std::nanf("");
    scale = width == 0 ? 1 : width / 255;
    zero_point = std::clamp(std::nearbyint(-low / scale), 0.0F, 255.0F);
  }

  [[nodiscard]] double rounded(float x) const {
    return double{std::clamp(std::nearbyint(x / scale) + zero_point, 0.0F, 255.0F) - zero_point} * scale;
  }
};

/// A dense layer whose scratch holds one row, as round(row, depth, to) gives it. weight(column, k) is a real number.
template <class L, class Round, class Weight>
void multiply_rounded_rows(const Call<L>& c, const Round& round, const Weight& weight) {
  const std::size_t columns = c.shape(1).count(0, 1);
  const auto depth = static_cast<std::size_t>(c.shape(0).back());
  auto* row = c.io.template scratch<double>();
  for (std::size_t i = 0; i < c.y.count(); ++i) {
    if (i % columns == 0) {
      round(c.io.template input<float>(0) + i / columns * depth, depth, row);
    }
    double sum = c.input(4).get_or(i % columns, 0);
    for (std::size_t k = 0; k < depth; ++k) {
      sum += row[k] * weight(i % columns, k);
    }
    c.y.set(i, apply_unary(c.layer.activation, sum));
  }
}

inline void block_dense(const Call<BlockDense>& c) {
  const auto round = [&](const float* x, std::size_t depth, double* row) {
    for (std::size_t k = 0; k < depth; ++k) {
      row[k] = c.layer.rounds_input ? rounded_in_run(x, depth, k) : x[k];
    }
  };
  multiply_rounded_rows(c, round, [&](std::size_t column, std::size_t k) { return block_weight(c, column, k); });
}

inline void dynamic_dense(const Call<DynamicDense>& c) {
  const DynamicSteps whole(c.io.input<float>(0), c.shape(0).count());
  const auto round = [&](const float* x, std::size_t depth, double* row) {
    const DynamicSteps steps = c.layer.by_row ? DynamicSteps(x, depth) : whole;
    std::transform(x, x + depth, row, [&](float element) { return steps.rounded(element); });
  };
  const std::size_t depth = c.shape(1).count(1);
  multiply_rounded_rows(c, round, [&](std::size_t column, std::size_t k) {
    return (c.input(1).get(column * depth + k) - c.input(3).get_or(column, 0)) * c.input(2).get(column);
  });
}

template <class L, auto Function>
struct RoundedRowDefinition : Definition<L, Function> {
  static Status configure(const L& layer, Setup& setup, typename Call<L>::Params& params) {
    params = Call<L>::describe(layer, setup);
    setup.request_scratch(static_cast<std::size_t>(setup.shape(0).back()) * sizeof(double));
    return setup.require_float32();
  }
};

/// One query of an Attention, at `place` among [..., heads, rows].
class Query {
 public:
  Query(const Call<Attention>& c, const AttentionShapes& shapes, const Dims& place)
      : c_(c), shapes_(shapes), place_(place) {}

  [[nodiscard]] double score(std::int64_t column) const {
    const Attention& layer = c_.layer;
    double sum = 0;
    for (std::int64_t k = 0; k < c_.shape(0).back(); ++k) {
      sum += element(0, place_.back(), k) * element(1, column, k);
    }
    sum = layer.softcap > 0 ? layer.softcap * std::tanh(sum * layer.scale / layer.softcap) : sum * layer.scale;
    if (const Source mask = c_.input(3)) {
      Dims at = place_;
      at.push_back(column);
      const bool is_masked = (mask.get(at) != 0) == layer.mask_hides;
      sum = mask.info.type != DType::Bool ? sum + layer.mask_scale * mask.get(at)
            : is_masked                   ? layer.masked_score
                                          : sum;
    }
    const auto last_start = static_cast<double>(shapes_.columns - shapes_.result[place_.size() - 1]);
    const double distance = c_.input(4).get_or(static_cast<std::size_t>(place_[0]), last_start) +
                            static_cast<double>(place_.back() - column);
    const bool hidden =
        (layer.causal && distance < 0) || (layer.window != 0 && distance >= static_cast<double>(layer.window));
    return hidden ? -std::numeric_limits<double>::infinity() : sum;
  }

  /// Of the matrix of input i that this query meets.
  [[nodiscard]] double element(std::size_t i, std::int64_t row, std::int64_t column) const {
    Dims at = place_;
    at.back() = row;
    at.push_back(column);
    if (i != 0 && c_.layer.group != 1) {
      at[at.size() - 3] /= c_.layer.group;
    }
    return c_.input(i).get(permute(at, inverse_permutation(shapes_.orders[i])));
  }

 private:
  const Call<Attention>& c_;
  const AttentionShapes& shapes_;
  Dims place_;
};

inline void attention(const Call<Attention>& c) {
  const AttentionShapes shapes = c.read([&](const Inputs& in) { return *AttentionShapes::of(c.layer, in); });
  Shape queries = shapes.result;
  queries.pop_back();
  const std::span weights(c.io.scratch<double>(), static_cast<std::size_t>(shapes.columns));
  for (std::size_t index = 0; index < queries.count(); ++index) {
    Dims at = coordinates_of(index, queries);
    const Query query(c, shapes, at);
    double largest = -std::numeric_limits<double>::infinity();
    for (std::size_t j = 0; j < weights.size(); ++j) {
      largest = std::max(largest, weights[j] = query.score(static_cast<std::int64_t>(j)));
    }
    double total = 0;
    for (double& weight : weights) {
      total += weight = std::exp(weight - largest);
    }
    for (at.push_back(0); at.back() < shapes.result.back(); ++at.back()) {
      double sum = 0;
      for (std::size_t j = 0; j < weights.size(); ++j) {
        const double weight = c.layer.zeros_for_nan && std::isnan(total) ? 0 : weights[j] / total;
        sum += weight * query.element(2, static_cast<std::int64_t>(j), at.back());
      }
      c.y.set(index_of(permute(at, shapes.orders[3]), c.y.info.shape), sum);
    }
  }
}

}  // namespace detail::reference

template <>
struct Kernel<BlockDense, CpuRef>
    : detail::reference::RoundedRowDefinition<BlockDense, detail::reference::block_dense> {};

template <>
struct Kernel<DynamicDense, CpuRef>
    : detail::reference::RoundedRowDefinition<DynamicDense, detail::reference::dynamic_dense> {};

template <>
struct Kernel<Attention, CpuRef> : detail::reference::Definition<Attention, detail::reference::attention> {
  static Status configure(const Attention& layer, Setup& setup, Params& params) {
    setup.request_scratch(static_cast<std::size_t>(detail::AttentionShapes::of(layer, setup)->columns) *
                          sizeof(double));
    return Definition::configure(layer, setup, params);
  }
};

}  // namespace inlay
