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
        unsigned_input_(packing.target().dot_tile(layout.dot).unsigned_input) {}

  [[gnu::cold]] void fill(std::byte* packed) const {
    std::memset(packed, 0, layout_.bytes());
    for (std::size_t group = 0; group < layout_.groups; ++group) {
      for (std::size_t panel = 0; panel < layout_.group_panels; ++panel) {
        fill_panel(packed, group, panel);
      }
    }
    auto* ones = reinterpret_cast<std::int8_t*>(packed + layout_.ones_offset());
    for (std::size_t segment = 0; layout_.ones_width != 0 && segment < layout_.taps.segments; ++segment) {
      for (std::size_t k = 0; k < layout_.taps.segment_depth; ++k) {
        ones[layout_.position(segment, k, 0, layout_.ones_width)] = 1;
      }
    }
  }

 private:
  [[gnu::cold]] void fill_panel(std::byte* packed, std::size_t group, std::size_t panel) const {
    const std::size_t group_columns = p_.outputs() / layout_.groups;
    const std::size_t width = layout_.width(panel);
    std::byte* start = packed + group * layout_.group_bytes() + panel * layout_.panel_bytes(layout_.nr);
    auto* factors = reinterpret_cast<ChannelBlock*>(start + IntegerLayout::factors_offset(width));
    std::byte* weights = start + IntegerLayout::weights_offset(width);
    for (std::size_t column = 0; column < sum_pitch(width); ++column) {
      ChannelBlock& block = factors[column / integer_block];
      block.right[column % integer_block] = 1;
      if (panel * layout_.nr + column >= group_columns) {
        continue;
      }
      const std::size_t o = group * group_columns + panel * layout_.nr + column;
      reinterpret_cast<std::int32_t*>(start)[column] = bias(o);
      p_.describe_factor(weights_.scale(o), block, column % integer_block);
      if (layout_.path == IntegerPath::Winograd) {
        place_points(o, column, width, reinterpret_cast<std::int16_t*>(weights));
      } else if (layout_.narrow()) {
        place(o, column, width, reinterpret_cast<std::int8_t*>(weights));
      } else {
        place(o, column, width, reinterpret_cast<std::int16_t*>(weights));
      }
    }
    if (layout_.corrections != 0) {
      auto* corrections = reinterpret_cast<Correction*>(packed + layout_.corrections_offset());
      auto* firsts = reinterpret_cast<std::uint32_t*>(packed + layout_.starts_offset()) + group * layout_.group_panels;
      firsts[panel + 1] = take_out(reinterpret_cast<std::int8_t*>(weights), width, corrections, firsts[panel]);
    }
  }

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
        const std::uint8_t stored = source[k * step];
        panel[layout.position(segment, k, column, width)] =
            static_cast<Element>(sizeof(Element) == 1 ? weights.byte(stored) : weights.value(stored));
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
    if (p_.input_type == DType::Int16 || (!layout_.narrow() && layout_.path != IntegerPath::Depthwise)) {
      return 0;
    }
    return static_cast<std::uint32_t>(p_.product.input.zero_point - flip_of(p_.input_type) +
                                      (unsigned_input_ ? 128 : 0));
  }

  [[nodiscard, gnu::cold]] std::int32_t bias(std::size_t o) const {
    const std::uint32_t zero_point = remaining_zero_point();
    const auto [positive, negative] = zero_point != 0 ? weights_.totals(o) : IntegerWeights::Totals{};
    const std::uint32_t pairs = layout_.dot == DotKind::PairedWords ? weights_.sum_of_pairs(o) : 0;
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(weights_.bias(o)) - pairs -
                                     static_cast<std::uint32_t>(positive - negative) * zero_point);
  }

  const IntegerProblem& p_;
  const IntegerLayout& layout_;
  IntegerWeights weights_;
  bool unsigned_input_;
};

}  // namespace inlay::detail
