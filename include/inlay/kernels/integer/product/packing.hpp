// Chooses the path of an integer product, and packs its weights.
#pragma once

#include "inlay/kernels/integer/product/layout.hpp"
#include "inlay/micro/gemm/corrections.hpp"
#include "inlay/micro/winograd/integer_winograd.hpp"

namespace inlay::detail {

class IntegerPacker {
 public:
  /// A dense layer has an empty window.
  IntegerPacker(const IntegerProblem& problem, const Window& window, Packing& packing)
      : p_(problem), window_(window), packing_(packing), flip_(flip_of(p_.weight_type)) {}

  /// Packs nothing for a layer that is left to the plain kernel.
  [[gnu::cold]] Status pack(const DotTiles& wide, const DotTiles& narrow) {
    const DType output = p_.product.output.type;
    const bool words = p_.input_type == DType::Int16;
    survey();
    // Sums of int16 products are defined in 64 bits, unless the layer asks for them as they wrap in 32.
    if (words && (p_.product.input.zero_point != 0 || (output != DType::Int32 && largest_total_ >= max_extent))) {
      return {};
    }
    choose(wide, narrow);
    if (layout_.depth() > max_extent / (2 * integer_block)) {
      return over_limit("{} weights for one output channel are too many", layout_.depth());
    }
    const bool depthwise = layout_.path == IntegerPath::Depthwise;
    const std::size_t columns = depthwise ? p_.outputs() : p_.columns;
    layout_.blocks = static_cast<std::uint32_t>(divide_up(columns, integer_block));
    layout_.block_bytes = static_cast<std::uint32_t>(
        sizeof(ChannelBlock) + round_up(layout_.depth() * integer_block * layout_.element_size(), buffer_alignment));
    const std::size_t blocks = p_.outputs() / columns * layout_.blocks;
    const std::size_t bytes =
        layout_.offset(blocks) +
        (layout_.corrections != 0 ? 4 * (blocks + 1) + layout_.corrections * sizeof(Correction) : 0);
    INLAY_TRY_ASSIGN(std::byte * packed, packing_.allocate<std::byte>(bytes));
    std::memset(packed, 0, bytes);

    const bool centred = words || (!layout_.narrow && !depthwise);
    const auto zero_point = static_cast<std::uint32_t>(p_.product.input.zero_point - flip_of(p_.input_type) +
                                                       (layout_.narrow && narrow.unsigned_input ? 128 : 0));
    auto* starts = reinterpret_cast<std::uint32_t*>(packed + layout_.offset(blocks));
    for (std::size_t index = 0, o = 0; index < blocks; ++index) {
      const std::size_t count = std::min(integer_block, columns - o % columns);
      const std::size_t width = depthwise ? integer_block : integer_panel_width(count, layout_.narrow ? narrow : wide);
      auto* block = reinterpret_cast<ChannelBlock*>(packed + layout_.offset(index));
      block->right.fill(1);
      for (std::size_t lane = 0; lane < count; ++lane, ++o) {
        layout_.path == IntegerPath::Winograd ? place_points(o, lane, width, block + 1)
                                              : place(o, lane, width, block + 1);
        describe_channel(o, centred ? 0 : zero_point, *block, lane);
      }
      if (layout_.corrections != 0) {
        starts[index + 1] = take_out(reinterpret_cast<std::int8_t*>(block + 1), width,
                                     reinterpret_cast<Correction*>(starts + blocks + 1), starts[index]);
      }
    }
    new (packed) IntegerLayout(layout_);
    packing_.consume(1);
    packing_.consume(2);
    packing_.consume(3);
    return {};
  }

 private:
  /// The sums of one channel's positive weights, and of the magnitudes of its negative ones.
  struct Totals {
    std::int64_t positive;
    std::int64_t negative;
  };

  [[nodiscard]] const std::uint8_t* channel(std::size_t o) const {
    return packing_.data<std::uint8_t>(1) + o * p_.taps * p_.channels;
  }

  [[nodiscard]] INLAY_FORCE_INLINE std::int32_t weight(std::uint8_t stored) const {
    return (stored ^ flip_ ^ 0x80) - 128 - static_cast<std::int32_t>(p_.product.weight_zero_point - flip_);
  }

  [[gnu::noinline]] Totals totals(std::size_t o) const {
    std::int64_t sum = 0;
    std::int64_t size = 0;
    for (const std::uint8_t stored : std::span(channel(o), p_.taps * p_.channels)) {
      sum += weight(stored);
      size += std::abs(weight(stored));
    }
    return {(size + sum) / 2, (size - sum) / 2};
  }

  [[nodiscard]] std::int64_t bias(std::size_t o) const { return packing_.has(2) ? packing_.integer(2, o) : 0; }

  [[nodiscard]] bool is_three_by_three() const {
    const auto ones = [](const Dims& dims) { return dims.at_or(0, 1) == 1 && dims.at_or(1, 1) == 1; };
    return packing_.shape(1).rank() == 4 && p_.taps == 9 && p_.kernel_width == 3 && p_.groups == 1 &&
           ones(window_.strides) && ones(window_.dilations);
  }

  /// Bounds the sums over every input, for the paths that need a bound.
  [[gnu::cold]] void survey() {
    const std::int64_t above = highest_stored(p_.input_type) - p_.product.input.zero_point;
    const std::int64_t below = p_.product.input.zero_point - lowest_stored(p_.input_type);
    for (std::size_t o = 0; o < p_.outputs() && (p_.input_type == DType::Int16 || is_three_by_three()); ++o) {
      const auto [positive, negative] = totals(o);
      const std::int64_t sum = std::max(positive * above + negative * below, positive * below + negative * above);
      largest_sum_ = std::max(largest_sum_, sum);
      largest_total_ = std::max(largest_total_, sum + std::abs(std::clamp(bias(o), -max_extent, max_extent)));
    }
  }

  /// How many groups of four steps hold a pair that may saturate.
  [[gnu::noinline]] std::size_t count_corrections() const {
    const std::size_t depth = layout_.taps.segment_depth;
    std::size_t count = 0;
    for (const std::uint8_t *w = channel(0), *end = channel(p_.outputs()); w != end; w += depth) {
      const auto is_bad = [&](std::size_t k) { return k + 1 < depth && may_saturate(weight(w[k]), weight(w[k + 1])); };
      for (std::size_t k = 0; k < depth; k += 4) {
        count += is_bad(k) || is_bad(k + 2) ? 1 : 0;
      }
    }
    return count;
  }

  /// Compares costs, in units of one multiply-add on int16. `direct` is that of one output pixel.
  [[nodiscard, gnu::cold]] bool suits_winograd(double direct) const {
    const auto is_small = [&](std::uint8_t stored) { return std::abs(weight(stored)) <= max_winograd_weight; };
    if (!is_three_by_three() || size_of(p_.input_type) != 1 || largest_sum_ > max_winograd_sum) {
      return false;
    }
    // Where the size is not known yet, deeper layers are taken to be smaller, as in most networks.
    const Shape& x = packing_.shape(0);
    const auto side = [&](std::size_t axis) {
      return x.ranked() && x.rank() == 4 && x[axis] > 0 ? x[axis] : 3584 / static_cast<std::int64_t>(p_.channels) + 1;
    };
    const auto tiles = static_cast<double>(divide_up<std::int64_t>(side(1), 4) * divide_up<std::int64_t>(side(2), 4));
    const auto channels = static_cast<double>(round_up(p_.channels, integer_block));
    const auto columns = static_cast<double>(round_up(p_.columns, integer_block / 2));
    const double products = integer_points * static_cast<double>(p_.channels) * columns;
    constexpr double input_transform = 120;
    constexpr double output_transform = 300;
    constexpr double fetch = 8;
    return tiles * (products + input_transform * channels + output_transform * columns) + fetch * products <
               direct * static_cast<double>(side(1) * side(2)) &&
           std::all_of(channel(0), channel(p_.outputs()), is_small);
  }

  [[gnu::cold]] void choose(const DotTiles& wide, const DotTiles& narrow) {
    layout_.narrow = narrow.element_size == 1 && size_of(p_.input_type) == 1 && p_.product.weight_zero_point == flip_;
    const auto settle = [&](IntegerPath path, std::size_t group, TapTable taps) {
      layout_.path = path;
      layout_.group = static_cast<std::uint8_t>(group);
      layout_.taps = taps;
      layout_.padded_depth = round_up<std::uint32_t>(taps.segment_depth, layout_.group);
    };
    if (p_.groups > 1 && p_.channels == 1) {
      // A segment is a column of the kernel.
      const Shape& w = packing_.shape(1);
      const std::size_t height = w.rank() > 3 ? w.count(w.rank() - 3, w.rank() - 2) : 1;
      layout_.narrow = layout_.narrow && narrow.tap_group != 0;
      return settle(IntegerPath::Depthwise, std::max<std::size_t>((layout_.narrow ? narrow : wide).tap_group, 1),
                    TapTable::of(false, p_.taps / height, height));
    }
    const bool whole_rows = (window_.dilations.empty() || window_.dilations.back() == 1) && p_.groups == 1 &&
                            p_.kernel_width > 1 && p_.channels < 64;
    const std::size_t segment_taps = whole_rows ? p_.kernel_width : 1;
    const TapTable taps = TapTable::of(whole_rows, p_.taps / segment_taps, segment_taps * p_.channels);
    const auto columns = static_cast<double>(round_up(p_.columns, integer_block / 2));
    settle(IntegerPath::Direct, wide.group, taps);
    double cost = static_cast<double>(layout_.depth()) * columns;
    if (layout_.narrow) {
      settle(IntegerPath::Direct, narrow.group, taps);
      // A true dot product of bytes is faster than Winograd's on int16.
      if (!narrow.saturates) {
        return;
      }
      const std::size_t count = count_corrections();
      // By instruction counts, a correction costs about three products, and transposing eight for each sum.
      const double extra = 3 * static_cast<double>(count) / static_cast<double>(p_.groups) + 8 * columns;
      const double in_bytes = 0.72 * static_cast<double>(layout_.depth()) * columns + (count != 0 ? extra : 0);
      layout_.narrow = in_bytes < cost && count < max_extent;
      layout_.corrections = layout_.narrow ? static_cast<std::uint32_t>(count) : 0;
      cost = std::min(cost, in_bytes);
      settle(IntegerPath::Direct, (layout_.narrow ? narrow : wide).group, taps);
    }
    if (has_winograd(wide) && packing_.winograd() && suits_winograd(cost)) {
      layout_.narrow = false;
      layout_.corrections = 0;
      settle(IntegerPath::Winograd, wide.group, TapTable::of(false, integer_points, p_.channels));
    }
  }

  /// Where step k of a segment goes in a panel. Groups are powers of two.
  [[nodiscard]] INLAY_FORCE_INLINE std::size_t position(std::size_t segment, std::size_t k, std::size_t lane,
                                                        std::size_t width) const {
    const std::size_t within = k & (layout_.group - 1U);
    return (segment * layout_.padded_depth + k - within) * width + lane * layout_.group + within;
  }

  [[gnu::noinline]] void place(std::size_t o, std::size_t lane, std::size_t width, void* panel) const {
    const IntegerPacker local = *this;
    const std::size_t depth = layout_.taps.segment_depth;
    const std::size_t step = layout_.path == IntegerPath::Depthwise ? p_.kernel_width : 1;
    for (std::size_t segment = 0; segment < layout_.taps.segments; ++segment) {
      const std::uint8_t* source = channel(o) + segment / step * step * depth + segment % step;
      for (std::size_t k = 0; k < depth; ++k) {
        const std::int32_t value = local.weight(source[k * step]);
        const std::size_t i = local.position(segment, k, lane, width);
        local.layout_.narrow ? static_cast<std::int8_t*>(panel)[i] = static_cast<std::int8_t>(value)
                             : static_cast<std::int16_t*>(panel)[i] = static_cast<std::int16_t>(value);
      }
    }
  }

  [[gnu::noinline]] void place_points(std::size_t o, std::size_t lane, std::size_t width, void* panel) const {
    const std::size_t pitch = layout_.padded_depth * width;
    for (std::size_t k = 0; k < p_.channels; ++k) {
      const auto at = [&](std::size_t tap) { return weight(channel(o)[tap * p_.channels + k]); };
      std::array<std::array<std::int32_t, integer_patch>, 3> columns;
      for (std::size_t x = 0; x < 3; ++x) {
        columns[x] = transform_three_weights(at(x), at(3 + x), at(6 + x));
      }
      std::int16_t* to = static_cast<std::int16_t*>(panel) + position(0, k, lane, width);
      for (std::size_t y = 0, i = 0; y < integer_patch; ++y) {
        for (const std::int32_t point : transform_three_weights(columns[0][y], columns[1][y], columns[2][y])) {
          to[i++ * pitch] = static_cast<std::int16_t>(point);
        }
      }
    }
  }

  /// Moves weights from a panel to corrections[count...], and returns the new count.
  [[gnu::noinline]] std::uint32_t take_out(std::int8_t* w, std::size_t width, Correction* corrections,
                                           std::uint32_t count) const {
    const auto take = [](std::int8_t* pair) {
      return static_cast<std::int16_t>(may_saturate(pair[0], pair[1]) ? std::exchange(pair[0], 0) : 0);
    };
    for (std::size_t quad = 0, quads = layout_.depth() / 4; quad < quads; ++quad) {
      for (std::size_t lane = 0; lane < width; ++lane, w += 4) {
        if (const std::array taken{take(w), take(w + 2)}; taken[0] != 0 || taken[1] != 0) {
          corrections[count++] = {taken, static_cast<std::uint32_t>(quad * integer_block + lane)};
        }
      }
    }
    return count;
  }

  /// `zero_point` is what the inputs still hold when they are multiplied.
  [[gnu::cold]] void describe_channel(std::size_t o, std::uint32_t zero_point, ChannelBlock& block, std::size_t lane) {
    const auto [positive, negative] = zero_point != 0 ? totals(o) : Totals{};
    block.bias[lane] = static_cast<std::int32_t>(static_cast<std::uint32_t>(bias(o)) -
                                                 static_cast<std::uint32_t>(positive - negative) * zero_point);
    const float scale = packing_.data<float>(3)[p_.per_channel ? o : 0];
    if (p_.product.output.rounding == Rounding::NearestEven) {
      block.factor[lane] = std::bit_cast<std::int32_t>(p_.float_factor(scale));
    } else if (FixedFactor factor = p_.product.output.type != DType::Int32 ? p_.fixed_factor(scale) : FixedFactor{};
               factor.mantissa != 0) {
      if (p_.input_type == DType::Int16) {
        factor = {static_cast<std::int32_t>(short_mantissa(factor) << 16), std::min<int>(factor.shift, 14)};
      }
      block.factor[lane] = factor.mantissa;
      block.left[lane] = std::max<int>(factor.shift, 0);
      block.right[lane] = std::max<int>(-factor.shift, 0);
      layout_.small_factors = layout_.small_factors && factor.shift < 0;
    }
  }

  IntegerProblem p_;
  const Window& window_;
  Packing& packing_;
  std::uint8_t flip_;
  IntegerLayout layout_;
  /// The largest magnitude of a sum, without its bias and with it.
  std::int64_t largest_sum_ = 0;
  std::int64_t largest_total_ = 0;
};

}  // namespace inlay::detail
