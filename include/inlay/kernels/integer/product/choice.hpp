// Chooses the path and the layout of an integer product, from its weights and the target.
#pragma once

#include "inlay/kernels/integer/product/layout.hpp"
#include "inlay/kernels/integer/product/weights.hpp"
#include "inlay/micro/winograd/integer_winograd.hpp"

namespace inlay::detail {

class IntegerLayoutChoice {
 public:
  /// A dense layer has an empty window.
  IntegerLayoutChoice(const IntegerProblem& problem, const Window& window, const Packing& packing)
      : p_(problem), window_(window), packing_(packing), target_(packing.target()), weights_(problem, packing) {}

  /// Sums of int16 products are defined in 64 bits, unless the layer asks for them as they wrap in 32.
  [[nodiscard, gnu::cold]] bool suits_32_bits() const {
    return p_.input_type != DType::Int16 ||
           (p_.product.input.zero_point == 0 &&
            (p_.product.output.type == DType::Int32 || largest_sum(true) < max_extent));
  }

  [[nodiscard, gnu::cold]] IntegerLayout choose() const {
    const bool bytes = target_.bytes.has_value() && size_of(p_.input_type) == 1 && weights_.fit_bytes();
    IntegerLayout layout =
        p_.groups > 1 && p_.channels == 1 ? depthwise(bytes && tile(true).depthwise_rows != 0) : fastest_product(bytes);
    for (std::size_t o = 0; o < p_.outputs(); ++o) {
      const FixedFactor factor = weights_.fixed_factor(o);
      layout.small_factors = layout.small_factors && (factor.mantissa == 0 || factor.shift < 0);
    }
    return layout;
  }

 private:
  [[nodiscard]] DotTile tile(bool narrow) const { return target_.dot_tile(narrow); }

  [[nodiscard, gnu::cold, gnu::noinline]] IntegerLayout layout_of(IntegerPath path, bool narrow,
                                                                  const Indirection& taps) const {
    const bool by_channel = path == IntegerPath::Depthwise;
    const std::size_t kr = by_channel ? tile(narrow).depthwise_rows : tile(narrow).kr;
    const std::size_t columns = by_channel ? p_.outputs() : p_.columns;
    const std::size_t last_columns = (columns - 1) % integer_block + 1;
    return {.path = path,
            .narrow = narrow,
            .kr = static_cast<std::uint8_t>(kr),
            .taps = taps,
            .padded_depth = static_cast<std::uint32_t>(round_up<std::size_t>(taps.segment_depth, kr)),
            .groups = static_cast<std::uint32_t>(p_.outputs() / columns),
            .group_blocks = static_cast<std::uint32_t>(divide_up(columns, integer_block)),
            .last_width = static_cast<std::uint32_t>(by_channel ? integer_block
                                                                : integer_panel_width(last_columns, tile(narrow)))};
  }

  [[nodiscard]] IntegerLayout depthwise(bool narrow) const {
    const Shape& w = packing_.shape(1);
    const std::size_t height = w.rank() > 3 ? w.count(w.rank() - 3, w.rank() - 2) : 1;
    return layout_of(IntegerPath::Depthwise, narrow, Indirection::of(false, p_.taps / height, height));
  }

  /// Costs are those of one output pixel, in multiply-adds of words.
  [[nodiscard, gnu::cold]] IntegerLayout fastest_product(bool may_be_narrow) const {
    const Costs& costs = target_.costs;
    const bool whole_rows = (window_.dilations.empty() || window_.dilations.back() == 1) && p_.groups == 1 &&
                            p_.kernel_width > 1 && p_.channels < costs.few_integer_channels;
    const std::size_t segment_taps = whole_rows ? p_.kernel_width : 1;
    const Indirection taps = Indirection::of(whole_rows, p_.taps / segment_taps, segment_taps * p_.channels);
    IntegerLayout best = layout_of(IntegerPath::Direct, false, taps);
    double cost = static_cast<double>(best.depth()) * padded_columns();
    if (may_be_narrow) {
      IntegerLayout in_bytes = layout_of(IntegerPath::Direct, true, taps);
      // A true dot product of bytes is faster than Winograd's on int16.
      if (!tile(true).saturates) {
        return in_bytes;
      }
      const std::size_t count = count_corrections(taps.segment_depth);
      const double correcting = costs.correction * static_cast<double>(count) / static_cast<double>(p_.groups) +
                                costs.correction_transpose * padded_columns();
      const double byte_cost = costs.saturating_product * static_cast<double>(in_bytes.depth()) * padded_columns() +
                               (count != 0 ? correcting : 0);
      if (byte_cost < cost && count < max_extent) {
        in_bytes.corrections = static_cast<std::uint32_t>(count);
        best = in_bytes;
        cost = byte_cost;
      }
    }
    if (target_.has_winograd && packing_.winograd() && is_three_by_three() && winograd_is_cheaper(cost) &&
        winograd_is_exact()) {
      return layout_of(IntegerPath::Winograd, false, Indirection::of(false, integer_points, p_.channels));
    }
    return best;
  }

  [[nodiscard]] double padded_columns() const { return static_cast<double>(round_up(p_.columns, integer_block / 2)); }

  /// How many groups of four steps hold a pair that may saturate.
  [[nodiscard, gnu::noinline]] std::size_t count_corrections(std::size_t segment_depth) const {
    std::size_t count = 0;
    for (const std::uint8_t *w = weights_.channel(0), *end = weights_.channel(p_.outputs()); w != end;
         w += segment_depth) {
      const auto is_bad = [&](std::size_t k) {
        return k + 1 < segment_depth && may_saturate(weights_.value(w[k]), weights_.value(w[k + 1]));
      };
      for (std::size_t k = 0; k < segment_depth; k += 4) {
        count += is_bad(k) || is_bad(k + 2) ? 1 : 0;
      }
    }
    return count;
  }

  /// In magnitude, over every input.
  [[nodiscard, gnu::cold]] std::int64_t largest_sum(bool with_bias) const {
    const std::int64_t above = highest_stored(p_.input_type) - p_.product.input.zero_point;
    const std::int64_t below = p_.product.input.zero_point - lowest_stored(p_.input_type);
    std::int64_t largest = 0;
    for (std::size_t o = 0; o < p_.outputs(); ++o) {
      const auto [positive, negative] = weights_.totals(o);
      const std::int64_t sum = std::max(positive * above + negative * below, positive * below + negative * above);
      largest =
          std::max(largest, sum + (with_bias ? std::abs(std::clamp(weights_.bias(o), -max_extent, max_extent)) : 0));
    }
    return largest;
  }

  [[nodiscard]] bool is_three_by_three() const {
    const auto ones = [](const Dims& dims) { return dims.at_or(0, 1) == 1 && dims.at_or(1, 1) == 1; };
    return packing_.shape(1).rank() == 4 && p_.taps == 9 && p_.kernel_width == 3 && p_.groups == 1 &&
           ones(window_.strides) && ones(window_.dilations);
  }

  [[nodiscard, gnu::cold]] bool winograd_is_exact() const {
    const auto is_small = [&](std::uint8_t stored) { return std::abs(weights_.value(stored)) <= max_winograd_weight; };
    return size_of(p_.input_type) == 1 && largest_sum(false) <= max_winograd_sum &&
           std::all_of(weights_.channel(0), weights_.channel(p_.outputs()), is_small);
  }

  [[nodiscard, gnu::cold]] bool winograd_is_cheaper(double direct) const {
    // For an extent that is not known yet. Image networks halve the side as they double the channels, and the usual
    // ones have a side of 56 at 64 channels.
    constexpr std::int64_t side_times_channels = std::int64_t{56} * 64;
    const Shape& x = packing_.shape(0);
    const auto side = [&](std::size_t axis) {
      return x.ranked() && x.rank() == 4 && x[axis] > 0
                 ? x[axis]
                 : side_times_channels / static_cast<std::int64_t>(p_.channels) + 1;
    };
    const Costs& costs = target_.costs;
    const auto tiles = static_cast<double>(divide_up<std::int64_t>(side(1), 4) * divide_up<std::int64_t>(side(2), 4));
    const double products = integer_points * static_cast<double>(p_.channels) * padded_columns();
    const double transforms =
        costs.integer_input_transform * static_cast<double>(round_up(p_.channels, integer_block)) +
        costs.integer_output_transform * padded_columns();
    return tiles * (products + transforms) + costs.integer_weight_fetch * products <
           direct * static_cast<double>(side(1) * side(2));
  }

  const IntegerProblem& p_;
  const Window& window_;
  const Packing& packing_;
  const Target& target_;
  IntegerWeights weights_;
};

}  // namespace inlay::detail
