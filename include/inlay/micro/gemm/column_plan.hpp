// The plan and the packed form of the CortexM backend's integer products.
//
// The weights are packed in quads of output channels. The last quad of a group ends with the group, and so may repeat
// channels of the one before it. Only a group of fewer than four is padded.
//
//     QuadChannels | weights | LongBiases, if the scaling is General
//     the weights:   channel 0 | channel 1 | channel 2 | channel 3      each padded to a multiple of 4
//     depthwise:     tap 0 | tap 1 | ..                                 each with its four channels
#pragma once

#include "inlay/core/dtype.hpp"
#include "inlay/core/quantization.hpp"
#include "inlay/isa/cortex_m/plain_products.hpp"

namespace inlay::detail {

/// They stand in for QuadChannels::bias, which is then 0. Each has its low half first.
using LongBiases = std::array<std::array<std::uint32_t, 2>, quad_lanes>;

/// How sums are scaled. The first two are for outputs of the input's width, from sums that fit 32 bits. Small is for
/// TFLite's fixed-point factors below a half, which nearly all of its layers have.
enum class QuadScaling : std::uint8_t { Small, Float, General };

/// Where the quad that would begin at `first` does, among `count` channels.
constexpr std::size_t quad_start(std::size_t first, std::size_t count) {
  return std::min(first, std::max(count, quad_lanes) - quad_lanes);
}

/// As many quads of sums are kept on the stack.
inline constexpr std::size_t chunk_sums = 16;

/// The quads whose sums are computed together, and then scaled together.
struct QuadChunk {
  std::size_t channel = 0;
  std::size_t quads = 0;

  /// False after the last.
  INLAY_FORCE_INLINE bool advance(std::size_t channels, std::size_t most) {
    channel += quads * quad_lanes;
    if (channel >= channels) {
      return false;
    }
    quads = std::min((channels - channel) / quad_lanes, most);
    if (quads == 0) {
      *this = {quad_start(channel, channels), 1};
    }
    return true;
  }
};

/// The most products of an int16 and an int8 whose sum always fits 32 bits, as a multiple of 16.
inline constexpr std::size_t word_sum_terms = 496;

struct ColumnAxis {
  std::int32_t input;
  std::int32_t output;
  std::int32_t kernel;
  std::int32_t stride;
  std::int32_t dilation;
  std::int32_t pad;
  /// How many of the positions from 0 on leave a whole window inside the input.
  std::uint32_t inside;
  /// The position after the last window's.
  std::int32_t end;

  [[nodiscard]] INLAY_FORCE_INLINE bool holds_window(std::int32_t position) const {
    return static_cast<std::uint32_t>(position) < inside;
  }
};

/// A dense layer is a batch of 1 by 1 images. Depthwise is one group here.
struct ColumnPlan {
  ColumnAxis height;
  ColumnAxis width;
  /// Of the output.
  std::uint32_t pixels;
  std::uint32_t groups;
  /// Of the input.
  std::int32_t pixel_bytes;
  std::int32_t row_bytes;
  /// Of one group, in bytes and in elements.
  std::uint32_t channel_bytes;
  std::uint32_t outputs;
  /// The elements of a window, and that rounded up to a multiple of 4.
  std::uint32_t depth;
  std::uint32_t padded_depth;
  std::uint32_t quad_bytes;
  /// Where in the scratch the weights of a quad are widened. 0 unless they are packed as nibbles.
  std::uint32_t widened_offset;
  /// How many taps of a kernel row lie together in the input.
  std::int32_t run;
  /// Four bytes of padding, as the loops read it.
  std::uint32_t padding;
  /// Less 128 for uint8.
  std::int32_t weight_zero_point;
  std::int32_t output_zero_point;
  std::int32_t low;
  std::int32_t high;
  /// The last three again, for an output of bytes.
  Narrowing narrowing;
  std::uint8_t input_size;
  std::uint8_t input_flip;
  /// Each window is one pixel of the input, which can serve as the column. Those pixels may also be neighbours.
  std::uint8_t direct;
  std::uint8_t consecutive;
  DType output_type;
  std::uint8_t output_size;
  Rounding rounding;
};
static_assert(sizeof(ColumnPlan) == 144, "plans are made on one machine for another");

/// The corners of the windows, in the order of the output.
class WindowCursor {
 public:
  INLAY_FORCE_INLINE WindowCursor(const ColumnPlan& plan, const std::byte* input)
      : image(input), top(-plan.height.pad), left(-plan.width.pad), plan_(&plan) {}

  /// From the image's start. It is outside the image if the corner is padding.
  [[nodiscard]] INLAY_FORCE_INLINE std::ptrdiff_t offset() const {
    return std::ptrdiff_t{top} * plan_->row_bytes + std::ptrdiff_t{left} * plan_->pixel_bytes;
  }
  [[nodiscard]] INLAY_FORCE_INLINE bool is_inside() const {
    return plan_->height.holds_window(top) && plan_->width.holds_window(left);
  }

  INLAY_FORCE_INLINE void advance() {
    if (wraps(plan_->width, left) && wraps(plan_->height, top)) {
      image += std::ptrdiff_t{plan_->height.input} * plan_->row_bytes;
    }
  }

  const std::byte* image;
  std::int32_t top;
  std::int32_t left;

 private:
  INLAY_FORCE_INLINE static bool wraps(const ColumnAxis& axis, std::int32_t& position) {
    position += axis.stride;
    const bool ends = position == axis.end;
    position = ends ? -axis.pad : position;
    return ends;
  }

  const ColumnPlan* plan_;
};

}  // namespace inlay::detail
