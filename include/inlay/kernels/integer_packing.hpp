// Packs integer weights. Each block of output channels gets its ChannelBlock, then its weights.
#pragma once

#include "inlay/kernels/integer_problem.hpp"
#include "inlay/micro/integer_gemm.hpp"

namespace inlay::detail {

/// The start of the packed data, which is the same on 32-bit and 64-bit processors.
struct IntegerLayout {
  bool depthwise = false;
  /// Weights are int8 and inputs keep their zero point, which the bias makes up for. Otherwise both are int16, less
  /// theirs.
  bool narrow = false;
  std::uint16_t unused = 0;
  TapTable taps{};
  std::uint32_t padded_depth = 0;
  /// Per group, or in all if depthwise.
  std::uint32_t blocks = 0;
  std::uint32_t block_bytes = 0;

  [[nodiscard]] std::size_t offset(std::size_t block) const { return buffer_alignment + block * block_bytes; }
};
static_assert(sizeof(IntegerLayout) <= buffer_alignment && std::has_unique_object_representations_v<IntegerLayout>,
              "padding would carry stray bytes into generated headers");

class IntegerPacker {
 public:
  using PairPosition = std::size_t (*)(std::size_t channel, std::size_t tap);

  IntegerPacker(const IntegerProblem& problem, Packing& packing) : p_(problem), packing_(packing) {}

  /// `contiguous_rows` says whether the taps of a kernel row are neighbours in the input.
  [[gnu::cold]] Status pack(const DotTiles& wide, const DotTiles& narrow, PairPosition pair_position,
                            bool contiguous_rows) {
    IntegerLayout layout{.depthwise = p_.groups > 1 && p_.channels == 1};
    layout.narrow = narrow.element_size == 1 && !layout.depthwise && size_of(p_.input_type) == 1 &&
                    p_.product.weight_zero_point == flip_of(p_.weight_type);
    const DotTiles& tiles = layout.narrow ? narrow : wide;
    const bool whole_rows = contiguous_rows && p_.groups == 1 && p_.kernel_width > 1 && p_.channels < 64;
    const std::size_t segment_taps = whole_rows ? p_.kernel_width : 1;
    layout.taps = TapTable::of(whole_rows, p_.taps / segment_taps, segment_taps * p_.channels);
    layout.padded_depth = round_up(layout.taps.segment_depth, static_cast<std::uint32_t>(tiles.group));
    const std::size_t columns = layout.depthwise ? p_.outputs() : p_.columns;
    const std::size_t groups = layout.depthwise ? 1 : p_.groups;
    const std::size_t depth = layout.depthwise ? round_up(p_.taps, 2) : layout.taps.segments * layout.padded_depth;
    layout.blocks = static_cast<std::uint32_t>(divide_up(columns, integer_block));
    layout.block_bytes = static_cast<std::uint32_t>(
        sizeof(ChannelBlock) + round_up(depth * integer_block * tiles.element_size, buffer_alignment));

    if (depth > max_extent / (2 * integer_block)) {
      return over_limit("{} weights for one output channel are too many", depth);
    }

    const std::size_t bytes = layout.offset(groups * layout.blocks);
    INLAY_TRY_ASSIGN(std::byte * packed, packing_.allocate<std::byte>(bytes));
    std::memset(packed, 0, bytes);
    new (packed) IntegerLayout(layout);
    for (std::size_t o = 0; o < p_.outputs(); ++o) {
      const std::size_t column = o % columns;
      const std::size_t lane = column % integer_block;
      const std::size_t width = integer_panel_width(columns - (column - lane));
      std::byte* block = packed + layout.offset(o / columns * layout.blocks + column / integer_block);
      const std::uint32_t total =
          place_weights(o, layout, block + sizeof(ChannelBlock), [&](std::size_t segment, std::size_t k) {
            return layout.depthwise ? segment / 2 * 2 * integer_block + pair_position(lane, segment % 2)
                                    : (segment * layout.padded_depth + k - k % tiles.group) * width +
                                          lane * tiles.group + k % tiles.group;
          });
      const auto zero_point = static_cast<std::uint32_t>(p_.product.input.zero_point - flip_of(p_.input_type));
      describe_channel(o, layout.narrow ? total * zero_point : 0, *reinterpret_cast<ChannelBlock*>(block), lane);
    }
    packing_.consume(1);
    packing_.consume(2);
    packing_.consume(3);
    return {};
  }

 private:
  /// Returns the sum of the channel's weights.
  template <class Position>
  std::uint32_t place_weights(std::size_t o, const IntegerLayout& layout, std::byte* target, Position position) const {
    const std::uint8_t flip = flip_of(p_.weight_type);
    const auto zero_point = static_cast<std::int32_t>(p_.product.weight_zero_point - flip);
    const std::uint8_t* source = packing_.data<std::uint8_t>(1) + o * p_.taps * p_.channels;
    std::uint32_t total = 0;
    for (std::size_t segment = 0; segment < layout.taps.segments; ++segment) {
      for (std::size_t k = 0; k < layout.taps.segment_depth; ++k) {
        const std::int32_t weight = static_cast<std::int8_t>(*source++ ^ flip) - zero_point;
        total += static_cast<std::uint32_t>(weight);
        if (layout.narrow) {
          reinterpret_cast<std::int8_t*>(target)[position(segment, k)] = static_cast<std::int8_t>(weight);
        } else {
          reinterpret_cast<std::int16_t*>(target)[position(segment, k)] = static_cast<std::int16_t>(weight);
        }
      }
    }
    return total;
  }

  void describe_channel(std::size_t o, std::uint32_t excess, ChannelBlock& block, std::size_t lane) const {
    block.bias[lane] =
        static_cast<std::int32_t>(static_cast<std::uint32_t>(packing_.has(2) ? packing_.integer(2, o) : 0) - excess);
    const float scale = packing_.data<float>(3)[p_.per_channel ? o : 0];
    if (p_.product.output.rounding == Rounding::NearestEven) {
      block.factor[lane] = std::bit_cast<std::int32_t>(p_.float_factor(scale));
    } else if (p_.product.output.type != DType::Int32) {
      const FixedFactor factor = p_.fixed_factor(scale);
      block.factor[lane] = factor.mantissa;
      block.left[lane] = std::max<int>(factor.shift, 0);
      block.right[lane] = std::max<int>(-factor.shift, 0);
    }
  }

  const IntegerProblem& p_;
  Packing& packing_;
};

}  // namespace inlay::detail
