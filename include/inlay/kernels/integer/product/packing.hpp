// Fills an integer product's layout with its weights.
#pragma once

#include "inlay/kernels/integer/product/layout.hpp"
#include "inlay/kernels/integer/product/weights.hpp"
#include "inlay/micro/winograd/integer_winograd.hpp"

namespace inlay::detail {

class IntegerPacker {
 public:
  IntegerPacker(const IntegerProblem& problem, const IntegerLayout& layout, const Packing& packing)
      : p_(problem),
        layout_(layout),
        weights_(problem, packing),
        unsigned_input_(packing.target().dot_tile(layout.narrow).unsigned_input) {}

  [[gnu::cold]] void fill(std::byte* packed) const {
    std::memset(packed, 0, layout_.bytes());
    const std::size_t group_columns = p_.outputs() / layout_.groups;
    auto* starts = reinterpret_cast<std::uint32_t*>(packed + layout_.starts_offset());
    for (std::size_t block = 0, o = 0; block < layout_.blocks(); ++block) {
      const std::size_t columns = std::min(integer_block, group_columns - o % group_columns);
      const std::size_t width = layout_.width(block % layout_.group_blocks);
      auto& channels = *reinterpret_cast<ChannelBlock*>(packed + layout_.block_offset(block));
      std::byte* panel = packed + layout_.panel_offset(block);
      channels.right.fill(1);
      for (std::size_t column = 0; column < columns; ++column, ++o) {
        describe_channel(o, channels, column);
        if (layout_.path == IntegerPath::Winograd) {
          place_points(o, column, width, reinterpret_cast<std::int16_t*>(panel));
        } else if (layout_.narrow) {
          place(o, column, width, reinterpret_cast<std::int8_t*>(panel));
        } else {
          place(o, column, width, reinterpret_cast<std::int16_t*>(panel));
        }
      }
      if (layout_.corrections != 0) {
        auto* corrections = reinterpret_cast<Correction*>(packed + layout_.corrections_offset());
        starts[block + 1] = take_out(reinterpret_cast<std::int8_t*>(panel), width, corrections, starts[block]);
      }
    }
  }

 private:
  template <class Element>
  [[gnu::noinline]] void place(std::size_t o, std::size_t column, std::size_t width, Element* panel) const {
    // Local copies, since stores of bytes might otherwise change them.
    const IntegerLayout layout = layout_;
    const IntegerWeights weights = weights_;
    const std::size_t depth = layout.taps.segment_depth;
    // A depthwise segment runs down a column of the kernel.
    const std::size_t step = layout.path == IntegerPath::Depthwise ? p_.kernel_width : 1;
    for (std::size_t segment = 0; segment < layout.taps.segments; ++segment) {
      const std::uint8_t* source = weights.channel(o) + segment / step * step * depth + segment % step;
      for (std::size_t k = 0; k < depth; ++k) {
        panel[layout.position(segment, k, column, width)] = static_cast<Element>(weights.value(source[k * step]));
      }
    }
  }

  [[gnu::noinline]] void place_points(std::size_t o, std::size_t column, std::size_t width, std::int16_t* panel) const {
    const std::size_t point_pitch = layout_.padded_depth * width;
    const std::uint8_t* source = weights_.channel(o);
    for (std::size_t k = 0; k < p_.channels; ++k) {
      const auto at = [&](std::size_t tap) { return weights_.value(source[tap * p_.channels + k]); };
      std::array<std::array<std::int32_t, integer_patch>, 3> columns;
      for (std::size_t x = 0; x < 3; ++x) {
        columns[x] = transform_three_weights(at(x), at(3 + x), at(6 + x));
      }
      std::int16_t* to = panel + layout_.position(0, k, column, width);
      for (std::size_t y = 0, i = 0; y < integer_patch; ++y) {
        for (const std::int32_t point : transform_three_weights(columns[0][y], columns[1][y], columns[2][y])) {
          to[i++ * point_pitch] = static_cast<std::int16_t>(point);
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

  /// What the inputs still hold when they are multiplied. Widening takes it away, but depthwise spreading does not.
  [[nodiscard]] std::uint32_t remaining_zero_point() const {
    if (p_.input_type == DType::Int16 || (!layout_.narrow && layout_.path != IntegerPath::Depthwise)) {
      return 0;
    }
    return static_cast<std::uint32_t>(p_.product.input.zero_point - flip_of(p_.input_type) +
                                      (unsigned_input_ ? 128 : 0));
  }

  [[gnu::cold]] void describe_channel(std::size_t o, ChannelBlock& block, std::size_t column) const {
    const std::uint32_t zero_point = remaining_zero_point();
    const auto [positive, negative] = zero_point != 0 ? weights_.totals(o) : IntegerWeights::Totals{};
    block.bias[column] = static_cast<std::int32_t>(static_cast<std::uint32_t>(weights_.bias(o)) -
                                                   static_cast<std::uint32_t>(positive - negative) * zero_point);
    if (p_.product.output.rounding == Rounding::NearestEven) {
      block.factor[column] = std::bit_cast<std::int32_t>(p_.float_factor(weights_.scale(o)));
    } else if (const FixedFactor factor = weights_.fixed_factor(o); factor.mantissa != 0) {
      block.factor[column] = factor.mantissa;
      block.left[column] = std::max<int>(factor.shift, 0);
      block.right[column] = std::max<int>(-factor.shift, 0);
    }
  }

  const IntegerProblem& p_;
  const IntegerLayout& layout_;
  IntegerWeights weights_;
  bool unsigned_input_;
};

}  // namespace inlay::detail
