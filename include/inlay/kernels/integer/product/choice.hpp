// Chooses the path and the layout of an integer product, from its weights and the target.
#pragma once

#include "inlay/kernels/integer/product/layout.hpp"
#include "inlay/kernels/integer/product/weights.hpp"
#include "inlay/micro/gemm/paired_words.hpp"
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
    const bool bytes = target_.bytes.has_value() && size_of(p_.input_type) == 1;
    IntegerLayout layout = p_.groups > 1 && p_.channels == 1
                               ? depthwise(bytes && weights_.fit_bytes() && tile(DotKind::Bytes).depthwise_rows != 0)
                               : fastest_product(bytes);
    for (std::size_t o = 0; o < p_.outputs(); ++o) {
      layout.small_factors = layout.small_factors && p_.has_small_factor(weights_.scale(o));
    }
    return layout;
  }

 private:
  [[nodiscard]] DotTile tile(DotKind dot) const { return target_.dot_tile(dot); }

  [[nodiscard]] IntegerLayout layout_of(IntegerPath path, DotKind dot, const Indirection& taps) const {
    return IntegerLayout::of(p_, target_, path, dot, taps);
  }

  [[nodiscard]] IntegerLayout depthwise(bool narrow) const {
    const Shape& w = packing_.shape(1);
    const std::size_t height = w.rank() > 3 ? w.count(w.rank() - 3, w.rank() - 2) : 1;
    return layout_of(IntegerPath::Depthwise, narrow ? DotKind::Bytes : DotKind::Words,
                     Indirection::of(false, p_.taps / height, height));
  }

  [[nodiscard, gnu::cold]] IntegerLayout fastest_product(bool may_be_narrow) const {
    const bool whole_rows = (window_.dilations.empty() || window_.dilations.back() == 1) && p_.groups == 1 &&
                            p_.kernel_width > 1 && p_.channels < target_.costs.few_integer_channels;
    const bool whole_windows = whole_rows && p_.kernel_width * p_.channels < target_.costs.short_kernel_row;
    const std::size_t segment_taps = whole_windows ? p_.taps : whole_rows ? p_.kernel_width : 1;
    const Indirection taps = Indirection::of(whole_rows, p_.taps / segment_taps, segment_taps * p_.channels);
    IntegerLayout best = layout_of(IntegerPath::Direct, DotKind::Words, taps);
    const auto consider = [&](const IntegerLayout& layout) { best = cost(layout) < cost(best) ? layout : best; };
    if (may_be_narrow) {
      IntegerLayout layout = layout_of(IntegerPath::Direct, DotKind::Bytes, taps);
      const DotTile bytes = tile(DotKind::Bytes);
      layout.ones_width = static_cast<std::uint32_t>(weights_.fit_bytes() ? 0 : integer_panel_width(1, bytes));
      const std::size_t count = bytes.saturates ? count_corrections(taps.segment_depth) : 0;
      if (count < max_extent && !(bytes.adds_in_words && repeats_lowest_weight())) {
        layout.corrections = static_cast<std::uint32_t>(count);
        consider(layout);
      }
    }
    if (target_.paired_words && size_of(p_.input_type) == 1 && taps.segment_depth % paired_steps == 0) {
      consider(layout_of(IntegerPath::Direct, DotKind::PairedWords, taps));
    }
    if (target_.has_winograd && packing_.winograd() && is_three_by_three() && winograd_cost() < cost(best) &&
        winograd_is_exact()) {
      return layout_of(IntegerPath::Winograd, DotKind::Words, Indirection::of(false, integer_points, p_.channels));
    }
    return best;
  }

  /// Of one group and one output pixel on the direct path, in multiply-adds of words.
  [[nodiscard, gnu::cold, gnu::noinline]] double cost(const IntegerLayout& layout) const {
    const Costs& costs = target_.costs;
    const auto depth = static_cast<double>(layout.depth());
    const double columns = padded_columns();
    const double product = layout.narrow()                      ? costs.byte_product
                           : layout.dot == DotKind::PairedWords ? costs.paired_product
                                                                : 1;
    // Weights arrive while those before them are multiplied, unless there are too few pixels.
    const double fetch = costs.integer_weight_fetch * static_cast<double>(layout.element_size()) / 2 / pixels();
    double total = std::max(product, fetch) * depth * (columns + layout.ones_width);
    total += layout.has_row_terms() ? costs.row_term * columns : 0;
    total += layout.dot == DotKind::PairedWords ? costs.paired_row + costs.paired_row_step * depth : 0;
    if (layout.corrections != 0) {
      // They take a vector of rows, however few there are.
      const double unused_lanes = std::max(8 / pixels(), 1.0);
      const double correction = pixels() == 1 ? costs.lone_correction : costs.correction * unused_lanes;
      total += correction * layout.corrections / layout.groups + costs.correction_transpose * columns * unused_lanes;
    }
    return total;
  }

  /// An extent of the input. Where it is not known yet: image networks halve the side as they double the channels, and
  /// the usual ones have a side of 56 at 64 channels.
  [[nodiscard, gnu::cold, gnu::noinline]] std::int64_t extent(std::size_t axis) const {
    constexpr std::int64_t side_times_channels = std::int64_t{56} * 64;
    const Shape& x = packing_.shape(0);
    return x.ranked() && axis < x.rank() && x[axis] > 0
               ? x[axis]
               : side_times_channels / static_cast<std::int64_t>(p_.channels) + 1;
  }

  /// About how many the output has. A batch that is not known counts as one.
  [[nodiscard, gnu::cold]] double pixels() const {
    const Shape& x = packing_.shape(0);
    double count = x.ranked() && x.rank() > 1 && x[0] > 0 ? static_cast<double>(x[0]) : 1;
    for (std::size_t axis = 1; axis + 1 < (x.ranked() ? x.rank() : packing_.shape(1).rank()); ++axis) {
      count *= static_cast<double>(divide_up(extent(axis), window_.strides.at_or(axis - 1, 1)));
    }
    return count;
  }

  [[nodiscard]] double padded_columns() const {
    return static_cast<double>(round_up(p_.columns, tile(DotKind::Words).nr / 2));
  }

  /// How many groups of four steps hold a pair that may saturate.
  [[nodiscard, gnu::noinline]] std::size_t count_corrections(std::size_t segment_depth) const {
    std::size_t count = 0;
    for (const std::uint8_t *w = weights_.channel(0), *end = weights_.channel(p_.outputs()); w != end;
         w += segment_depth) {
      const auto is_bad = [&](std::size_t k) {
        return k + 1 < segment_depth && may_saturate(weights_.byte(w[k]), weights_.byte(w[k + 1]));
      };
      for (std::size_t k = 0; k < segment_depth; k += 4) {
        count += is_bad(k) || is_bad(k + 2) ? 1 : 0;
      }
    }
    return count;
  }

  /// Whether two steps apart, both weights are -128.
  [[nodiscard, gnu::cold]] bool repeats_lowest_weight() const {
    const std::uint8_t lowest = 0x80 ^ flip_of(p_.weight_type);
    for (const std::uint8_t *w = weights_.channel(0), *end = weights_.channel(p_.outputs()); end - w > 2; ++w) {
      if (w[0] == lowest && w[2] == lowest) {
        return true;
      }
    }
    return false;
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

  /// As cost().
  [[nodiscard, gnu::cold]] double winograd_cost() const {
    const Costs& costs = target_.costs;
    const auto tiles =
        static_cast<double>(divide_up<std::int64_t>(extent(1), 4) * divide_up<std::int64_t>(extent(2), 4));
    const double products = integer_points * static_cast<double>(p_.channels) * padded_columns();
    const double transforms =
        costs.integer_input_transform * static_cast<double>(round_up(p_.channels, tile(DotKind::Words).nr)) +
        costs.integer_output_transform * padded_columns();
    return (tiles * (products + transforms) + costs.integer_weight_fetch * products) /
           static_cast<double>(extent(1) * extent(2));
  }

  const IntegerProblem& p_;
  const Window& window_;
  const Packing& packing_;
  const Target& target_;
  IntegerWeights weights_;
};

}  // namespace inlay::detail
