// What the tuned paths of IntegerConv and IntegerDense share: their parameters, the copy of the input in the form that
// a Dot multiplies, and the way out for sums.
#pragma once

#include "inlay/kernels/integer/product/packing.hpp"

namespace inlay::detail {

/// Elements that follow each copy of the input, so that the inner loops never handle a tail.
inline constexpr std::size_t integer_slack = 2 * integer_block;
inline constexpr std::size_t sum_row_bytes = integer_block * sizeof(std::int32_t);

struct IntegerPlan {
  IntegerProblem problem;
  Geometry geometry;
  Requantization requantization;
  std::size_t input_count;
  /// The elements from one output pixel to the next. The planner may raise it, to put the output inside a Concat's.
  std::size_t output_pitch;
  /// What one task takes: output pixels, lines if depthwise, or Winograd's tiles.
  std::size_t block;
  /// The worker's scratch starts with sums. Each path says what follows, at these offsets.
  std::size_t second_part;
  std::size_t third_part;

  [[gnu::cold]] void describe_output(const IntegerLayout& layout) {
    const IntegerOutput& output = problem.product.output;
    const auto zero_point = static_cast<std::int32_t>(output.quantization.zero_point);
    Scaling scaling = layout.small_factors ? Scaling::OnceUp : Scaling::Once;
    if (output.type == DType::Int32 || output.rounding == Rounding::NearestEven) {
      scaling = output.type == DType::Int32 ? Scaling::None : Scaling::Float;
    } else if (output.rounding == Rounding::FixedDouble && problem.input_type != DType::Int16) {
      scaling = layout.small_factors && output.lowest() >= zero_point ? Scaling::TwiceUp : Scaling::FixedDouble;
    }
    requantization = {scaling, static_cast<std::uint8_t>(size_of(output.type)), narrowing_of(output), 0, 0, 0};
    if (output.type == DType::Int16) {
      requantization.zero_point = zero_point;
      requantization.low = output.lowest() - zero_point;
      requantization.high = output.highest() - zero_point;
    }
  }

  [[nodiscard]] std::int16_t signed_zero_point() const {
    return static_cast<std::int16_t>(problem.product.input.zero_point - flip_of(problem.input_type));
  }

  /// What turns stored bytes into those that a Dot takes.
  [[nodiscard]] std::uint8_t flip_for(const DotTiles& tiles) const {
    return flip_of(problem.input_type) ^ (tiles.unsigned_input ? 0x80 : 0);
  }

  [[gnu::noinline]] static void flip_bytes(const std::uint8_t* from, std::size_t count, std::uint8_t flip, void* to) {
    std::size_t i = 0;
    for (VectorBlock<std::uint8_t, 16> bytes; i + 2 * sizeof bytes <= count;) {
      INLAY_UNROLL
      for (std::size_t half = 0; half < 2; ++half, i += sizeof bytes) {
        std::memcpy(&bytes, from + i, sizeof bytes);
        bytes ^= flip;
        std::memcpy(static_cast<std::uint8_t*>(to) + i, &bytes, sizeof bytes);
      }
    }
    for (; i < count; ++i) {
      static_cast<std::uint8_t*>(to)[i] = from[i] ^ flip;
    }
  }

  /// Bytes keep their zero point, and int16 loses it.
  template <class I, class Dot>
  [[gnu::noinline]] void copy_input(const Operands& io, std::size_t first, std::size_t count,
                                    typename Dot::Element* to) const {
    if constexpr (sizeof(*to) == 1) {
      flip_bytes(io.input<std::uint8_t>(0) + first, count, flip_for(Dot::tiles), to);
    } else if (problem.input_type == DType::Int16) {
      copy_bytes(to, io.input<std::int16_t>(0) + first, count * sizeof(*to));
    } else {
      const std::uint8_t* from = io.input<std::uint8_t>(0) + first;
      const std::uint8_t flip = flip_of(problem.input_type);
      const std::int16_t zero_point = signed_zero_point();
      std::size_t i = 0;
      for (; i + integer_block <= count; i += integer_block) {
        I::widen(from + i, flip, zero_point, to + i);
      }
      for (; i < count; ++i) {
        to[i] = static_cast<std::int16_t>(static_cast<std::int8_t>(from[i] ^ flip) - zero_point);
      }
    }
  }

  /// All of it, to the shared scratch.
  template <class I, class Dot>
  void copy_input(const Operands& io) const {
    constexpr std::size_t piece = 1 << 15;
    io.parallel(divide_up(input_count, piece), input_count, [&](std::size_t index, std::size_t /*worker*/) {
      copy_input<I, Dot>(io, index * piece, std::min(piece, input_count - index * piece),
                         io.scratch<typename Dot::Element>() + index * piece);
    });
  }

  /// How many parts to cut the columns in, so that every thread has work. Each part prepares its rows again. Integer
  /// results are exact, so they do not depend on this.
  [[nodiscard]] static std::size_t column_parts(const Operands& io, std::size_t row_blocks, std::size_t column_blocks) {
    const std::size_t workers = io.workers();
    if (row_blocks % workers == 0 || row_blocks >= 4 * workers) {
      return 1;
    }
    // Four blocks of bytes are a cache line, which threads had better not share.
    return std::clamp<std::size_t>(column_blocks / 4, 1, workers);
  }

  [[nodiscard]] static const ChannelBlock& channel_block(const Operands& io, std::size_t index) {
    return *reinterpret_cast<const ChannelBlock*>(io.packed<std::byte>() + io.packed<IntegerLayout>()->offset(index));
  }

  template <class Element>
  [[nodiscard]] static const Element* weights_of(const ChannelBlock& channels) {
    return reinterpret_cast<const Element*>(&channels + 1);
  }

  /// Fetches the cache lines that store() is about to begin, which another core may hold.
  void claim(const Operands& io, std::size_t pixel, std::size_t pixels, std::size_t column) const {
    const std::size_t size = requantization.element_size;
    for (std::size_t i = pixel; column % 64 == 0 && i < pixel + pixels; ++i) {
      __builtin_prefetch(io.output<std::uint8_t>() + (i * output_pitch + column) * size, 1);
    }
  }

  /// Requantizes sums into the output, from `pixel` and `column` on. At most a block of the `columns` is taken.
  template <class I>
  void store(const Operands& io, const ChannelBlock& channels, std::int32_t* sums, std::size_t pixel,
             std::size_t pixels, std::size_t column, std::size_t columns) const {
    const std::size_t size = requantization.element_size;
    requantize<I>(sums, pixels, std::min(integer_block, columns), channels, requantization,
                  io.output<std::uint8_t>() + (pixel * output_pitch + column) * size, output_pitch * size);
  }
};

}  // namespace inlay::detail
