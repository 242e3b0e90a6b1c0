// What the tuned paths of IntegerConv and IntegerDense share: their parameters, the copy of the input in the form that
// a dot product takes, and the way out for sums.
#pragma once

#include "inlay/kernels/integer/product/layout.hpp"
#include "inlay/micro/integer_table.hpp"

namespace inlay::detail {

/// Elements that follow each copy of the input, so that the inner loops never handle a tail.
inline constexpr std::size_t integer_slack = 2 * integer_block;

/// Where the parts of a worker's scratch begin, in bytes. Sums come first.
struct IntegerScratch {
  /// See IntegerLayout::has_row_terms().
  std::size_t row_terms = 0;
  std::size_t row_pointers = 0;
  /// The rows as corrections read them.
  std::size_t transposed = 0;
  /// The sums of Winograd's tiles, as lines of pixels.
  std::size_t lines = 0;
  /// The task's own input: rows, depthwise entries or Winograd's points.
  std::size_t input = 0;
};

struct IntegerParams {
  IntegerProblem problem;
  Geometry geometry;
  std::size_t input_count;
  /// False for the plain kernel, which needs none of what follows.
  bool packed = false;
  IntegerLayout layout{};
  /// The layout's.
  std::size_t group_bytes = 0;
  std::size_t panel_bytes = 0;
  Requantization requantization{};
  /// What turns stored bytes into those that the dot product takes.
  std::uint8_t input_flip = 0;
  /// As IntegerRows::streams.
  bool streams = false;
  /// What one task takes: output pixels, lines if depthwise, or Winograd's tiles.
  std::size_t task_size = 0;
  IntegerScratch scratch{};

  [[gnu::cold, gnu::noinline]] void adopt(const IntegerLayout& packed_as, const Target& target) {
    layout = packed_as;
    group_bytes = layout.group_bytes();
    panel_bytes = layout.panel_bytes(layout.nr);
    input_flip = flip_of(problem.input_type) ^ (target.dot_tile(layout.dot).unsigned_input ? 0x80 : 0);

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

  [[nodiscard]] std::size_t sum_row_bytes() const { return layout.nr * sizeof(std::int32_t); }

  [[nodiscard]] std::int16_t signed_zero_point() const {
    return static_cast<std::int16_t>(problem.product.input.zero_point - flip_of(problem.input_type));
  }
};

/// One run of a tuned path.
struct IntegerRun {
  const IntegerParams& p;
  const IntegerProducts& micro;
  const Operands& io;

  [[nodiscard]] const DotKernels& dot() const {
    return p.layout.dot == DotKind::Words ? micro.words : p.layout.narrow() ? micro.bytes : micro.paired_words;
  }

  [[nodiscard]] IntegerPanel panel(std::size_t group, std::size_t index) const {
    const std::byte* start = io.packed<std::byte>() + group * p.group_bytes + index * p.panel_bytes;
    const std::size_t width = p.layout.width(index);
    return {start + IntegerLayout::weights_offset(width), width, reinterpret_cast<const std::int32_t*>(start)};
  }

  /// Bytes keep their zero point, and words lose it.
  [[gnu::noinline]] void copy_input(std::size_t first, std::size_t count, std::byte* to) const {
    if (p.layout.narrow()) {
      micro.flip_bytes(io.input<std::uint8_t>(0) + first, count, p.input_flip, reinterpret_cast<std::uint8_t*>(to));
    } else if (p.problem.input_type == DType::Int16) {
      copy_bytes(to, io.input<std::int16_t>(0) + first, count * sizeof(std::int16_t));
    } else {
      micro.widen_bytes(io.input<std::uint8_t>(0) + first, count, p.input_flip, p.signed_zero_point(),
                        reinterpret_cast<std::int16_t*>(to));
    }
  }

  /// To the shared scratch.
  [[gnu::noinline]] void copy_whole_input() const {
    constexpr std::size_t piece = 1 << 15;
    io.parallel(divide_up(p.input_count, piece), p.input_count, [&](std::size_t index, std::size_t /*worker*/) {
      const std::size_t first = index * piece;
      copy_input(first, std::min(piece, p.input_count - first), io.shared_scratch + first * p.layout.element_size());
    });
  }

  /// How many parts to cut the columns in, so that every thread has work. Each part prepares its rows again. Integer
  /// results are exact, so they do not depend on this.
  [[nodiscard]] std::size_t column_parts(std::size_t row_blocks) const {
    const std::size_t workers = io.workers();
    if (row_blocks % workers == 0 || row_blocks >= 4 * workers) {
      return 1;
    }
    // Threads had better not share a cache line.
    return std::clamp<std::size_t>(std::size_t{p.layout.group_panels} * p.layout.nr / cache_line, 1, workers);
  }

  /// The panels of each group that one of those parts takes. They go from the last to the first, for store().
  struct Panels {
    std::size_t first;
    std::size_t end;
  };

  [[nodiscard]] Panels panels_of(std::size_t part, std::size_t parts) const {
    return {part * p.layout.group_panels / parts, (part + 1) * p.layout.group_panels / parts};
  }

  /// Some pixels, in the columns of one panel.
  struct Results {
    std::size_t pixel;
    std::size_t pixels;
    std::size_t group;
    std::size_t panel;
    /// Whether the task has the first panel of these pixels too.
    bool has_first;
  };

  /// Fetches the cache lines that store() is about to begin, which another core may hold.
  void claim(const Results& results) const {
    if (io.executor != nullptr && (results.panel + 1) * p.layout.nr % cache_line == 0) {
      const std::uint8_t* line = output(results);
      for (std::size_t i = 0, stride = output_stride(); i < results.pixels; ++i) {
        __builtin_prefetch(line + i * stride, 1);
      }
    }
  }

  /// Requantizes a panel's sums into the output. `bias` is that of panel(), which the factors follow.
  [[gnu::noinline]] void store(const std::int32_t* bias, std::int32_t* sums, const Results& results) const {
    const std::size_t columns = std::min<std::size_t>(p.layout.nr, group_columns() - results.panel * p.layout.nr);
    const std::size_t padded = round_up(columns, integer_block);
    const auto* factors = reinterpret_cast<const ChannelBlock*>(bias + padded);
    SumRows rows{sums, results.pixels, columns, output(results), output_stride()};
    // A partial block is much quicker to write whole. The excess lands on the first columns of the pixels that follow,
    // which are written later.
    if (columns != padded && results.has_first && rows.stride == group_columns()) {
      const std::size_t count = rows.rows - std::min(rows.rows, divide_up(padded - columns, rows.stride));
      micro.requantize({sums, count, padded, rows.output, rows.stride}, factors, p.requantization);
      rows = {sums + count * padded, rows.rows - count, columns, rows.output + count * rows.stride, rows.stride};
    }
    micro.requantize(rows, factors, p.requantization);
  }

 private:
  static constexpr std::size_t cache_line = 64;

  [[nodiscard]] std::size_t group_columns() const {
    return p.layout.groups == 1 ? p.problem.outputs() : p.problem.columns;
  }
  [[nodiscard]] std::size_t output_stride() const {
    return io.chosen.pitch_or(p.problem.outputs()) * p.requantization.element_size;
  }
  [[nodiscard]] std::uint8_t* output(const Results& results) const {
    const std::size_t column = results.group * group_columns() + results.panel * p.layout.nr;
    return io.output<std::uint8_t>() + results.pixel * output_stride() + column * p.requantization.element_size;
  }
};

}  // namespace inlay::detail
