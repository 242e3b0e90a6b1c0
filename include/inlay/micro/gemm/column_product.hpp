// Integer convolution for little RAM. The windows of two pixels are copied into columns, which are then multiplied by
// the weights where they lie, a quad of output channels after the other. A layer with few pixels takes one at a time.
//
// The scratch of a pair, in which Q may arrange the columns anew, and then the widened weights of a quad, if any:
//
//     |<-    4 bytes for each step    ->|
//     |                    | column 0   | column 1   |
#pragma once

#include <numeric>

#include "inlay/isa/cortex_m/helium_products.hpp"
#include "inlay/micro/rows/quad_output.hpp"

namespace inlay::detail {

/// The columns of one or two pixels, and where their outputs go.
struct ColumnTask {
  std::array<const std::byte*, 2> columns;
  std::byte* output;
  /// From the first pixel's outputs to the second's.
  std::size_t output_pitch;
  const std::byte* packed;
  std::byte* scratch;
  /// How many such pairs there are. If several, all their columns and outputs are consecutive.
  std::size_t pairs;
};

/// Element is int8 or int16.
template <class Q, class Element, QuadScaling Scaling>
class ColumnProduct {
 public:
  /// Each writes the outputs of one group.
  [[gnu::noinline]] static void one_pixel(const ColumnPlan& plan, const ColumnTask& task) {
    const auto* column = reinterpret_cast<const Element*>(task.columns[0]);
    multiply<1>(plan, task, task.output, {excess_of(plan, column)},
                [&](const std::int32_t* bias, QuadWeights weights, std::size_t step, Lanes* sums)
                    __attribute__((always_inline)) { Q::store(sums->data(), Q::dot(bias, column + step, weights)); });
  }

  [[gnu::noinline]] static void two_pixels(const ColumnPlan& plan, const ColumnTask& task) {
    for_each_pair(
        plan, task, [&](const Element* first, const Element* second, std::byte* output) __attribute__((always_inline)) {
          const std::array excess{excess_of(plan, first), excess_of(plan, second)};
          const auto columns = Q::template Columns<Element>::arrange(first, second, plan.padded_depth, task.scratch);
          multiply<2>(plan, task, output, excess,
                      [&](const std::int32_t* bias, QuadWeights weights, std::size_t step, Lanes* sums)
                          __attribute__((always_inline)) { Q::dot_pair(bias, columns.from(step), weights, sums); });
        });
  }

  /// The quickest that suits the layer.
  INLAY_FORCE_INLINE static auto choose(bool pairs, bool has_plain_weights) {
    if constexpr (StoresBytesItself<Q, Element, Scaling>) {
      if (has_plain_weights) {
        return pairs ? two_pixels_to_bytes : one_pixel_to_bytes;
      }
    }
    return pairs ? two_pixels : one_pixel;
  }

 private:
  using Lanes = typename Q::Lanes;
  using Output = QuadOutput<Q, sizeof(Element), Scaling>;
  static constexpr bool has_long_sums = sizeof(Element) == 2 && Scaling == QuadScaling::General;

  template <class Visitor>
  INLAY_FORCE_INLINE static void for_each_pair(const ColumnPlan& plan, const ColumnTask& task, Visitor visit) {
    const auto* first = reinterpret_cast<const Element*>(task.columns[0]);
    const auto* second = reinterpret_cast<const Element*>(task.columns[1]);
    std::byte* output = task.output;
    for (std::size_t left = task.pairs;; first += 2 * plan.depth, second += 2 * plan.depth) {
      visit(first, second, output);
      if (--left == 0) {
        return;
      }
      output += 2 * task.output_pitch;
    }
  }

  [[gnu::noinline]] static void one_pixel_to_bytes(const ColumnPlan& plan, const ColumnTask& task) {
    const typename Q::ToBytes loops(plan.narrowing);
    const auto* column = reinterpret_cast<const Element*>(task.columns[0]);
    const std::byte* packed = task.packed;
    for (QuadChunk chunk; chunk.advance(plan.outputs, plan.outputs); packed += chunk.quads * plan.quad_bytes) {
      loops.template dot<Scaling == QuadScaling::Float>(column, plan.padded_depth, packed, chunk.quads,
                                                        task.output + chunk.channel);
    }
  }

  [[gnu::noinline]] static void two_pixels_to_bytes(const ColumnPlan& plan, const ColumnTask& task) {
    const typename Q::ToBytes loops(plan.narrowing);
    for_each_pair(
        plan, task, [&](const Element* first, const Element* second, std::byte* output) __attribute__((always_inline)) {
          const auto columns = Q::template Columns<Element>::arrange(first, second, plan.padded_depth, task.scratch);
          const std::byte* packed = task.packed;
          for (QuadChunk chunk; chunk.advance(plan.outputs, plan.outputs); packed += chunk.quads * plan.quad_bytes) {
            loops.template dot_pair<Scaling == QuadScaling::Float>(columns.first, columns.second, plan.padded_depth,
                                                                   packed, chunk.quads, output + chunk.channel,
                                                                   task.output_pitch);
          }
        });
  }

  /// What the weights' zero point takes from every sum. With int16 there is none.
  INLAY_FORCE_INLINE static std::int32_t excess_of(const ColumnPlan& plan, const Element* column) {
    if (sizeof(Element) == 2 || plan.weight_zero_point == 0) [[likely]] {
      return 0;
    }
    return ScalarIntegers::multiply(std::accumulate(column, column + plan.depth, std::int32_t{0}, ScalarIntegers::add),
                                    -plan.weight_zero_point);
  }

  /// A chunk's sums are finished before any is scaled. Done in one loop, the two would not fit the registers.
  template <std::size_t Pixels, class Dot>
  INLAY_FORCE_INLINE static void multiply(const ColumnPlan& plan, const ColumnTask& task, std::byte* output,
                                          const std::array<std::int32_t, Pixels>& excess, Dot dot) {
    const std::size_t most_quads = has_long_sums || plan.widened_offset != 0 ? 1 : chunk_sums / 2;
    const std::byte* packed = task.packed;
    for (QuadChunk chunk; chunk.advance(plan.outputs, most_quads); packed += chunk.quads * plan.quad_bytes) {
      const std::size_t depth = plan.padded_depth;
      const auto* weights = reinterpret_cast<const std::int8_t*>(packed + sizeof(QuadChannels));
      if (plan.widened_offset != 0) [[unlikely]] {
        auto* widened = reinterpret_cast<std::int8_t*>(task.scratch + plan.widened_offset);
        Q::widen_nibbles(packed + sizeof(QuadChannels), round_up(quad_lanes * depth, 32), widened);
        weights = widened;
      }
      std::byte* to = output + chunk.channel * Output::element_size(plan);
      if constexpr (has_long_sums) {
        const auto totals = long_sums<Pixels>(packed, {weights, depth, depth}, dot);
        Output::template store<Pixels>(plan, packed, 1, totals.data(), to, task.output_pitch);
      } else {
        std::array<Lanes, Pixels * chunk_sums / 2> sums;
        for (std::size_t i = 0, offset = 0; i < chunk.quads; ++i, offset += plan.quad_bytes) {
          dot(reinterpret_cast<const std::int32_t*>(packed + offset), {weights + offset, depth, depth}, 0,
              &sums[i * Pixels]);
        }
        if (sizeof(Element) == 1 && plan.weight_zero_point != 0) [[unlikely]] {
          for (std::size_t i = 0; i < chunk.quads * Pixels; ++i) {
            Q::store(sums[i].data(), Q::add(Q::load(sums[i].data()), Q::splat(excess[i % Pixels])));
          }
        }
        Output::template store<Pixels>(plan, packed, chunk.quads, sums.data(), to, task.output_pitch);
      }
    }
  }

  template <std::size_t Pixels, class Dot>
  INLAY_FORCE_INLINE static auto long_sums(const std::byte* quad, QuadWeights weights, Dot dot) {
    std::array<std::array<std::int64_t, quad_lanes>, Pixels> totals{};
    for (std::size_t step = 0; step < weights.depth; step += word_sum_terms) {
      std::array<Lanes, Pixels> sums;
      dot(reinterpret_cast<const std::int32_t*>(quad),
          {weights.first + step, weights.pitch, std::min(word_sum_terms, weights.depth - step)}, step, sums.data());
      for (std::size_t i = 0; i < Pixels * quad_lanes; ++i) {
        totals[i / quad_lanes][i % quad_lanes] += sums[i / quad_lanes][i % quad_lanes];
      }
    }
    return totals;
  }
};

template <class Q>
class ColumnLoop {
 public:
  using Multiply = void (*)(const ColumnPlan&, const ColumnTask&);

  /// Writes the pixels in order. While it writes one or a pair, it reads no window of an earlier one.
  [[gnu::noinline]] static void run(const ColumnPlan& plan, Multiply multiply, bool pairs, const std::byte* input,
                                    const std::byte* weights, std::byte* output, std::byte* scratch) {
    const std::size_t column_bytes = plan.padded_depth * plan.input_size;
    std::byte* const columns = scratch + (pairs ? 4 * plan.padded_depth - column_bytes : 0);
    const std::size_t group_bytes = plan.outputs * plan.output_size;
    const std::size_t output_pitch = plan.groups * group_bytes;
    std::size_t left = plan.pixels;
    if (pairs && plan.consecutive != 0) {
      multiply(plan, {{input, input + column_bytes}, output, output_pitch, weights, scratch, left / 2});
      input += (left - 1) * column_bytes;
      output += (left - 1) * output_pitch;
      left %= 2;
    }
    for (WindowCursor window(plan, input); left > 0;) {
      // An odd pixel at the end is paired with itself.
      const bool has_second = pairs && left > 1;
      const WindowCursor first = window;
      if (has_second) {
        window.advance();
      }
      ColumnTask task;
      task.packed = weights;
      task.scratch = scratch;
      task.pairs = 1;
      task.output_pitch = has_second ? output_pitch : 0;
      for (std::size_t group = 0; group < plan.groups; ++group) {
        task.columns[0] = column_of(plan, first, group, columns, column_bytes);
        task.columns[1] =
            has_second ? column_of(plan, window, group, columns + column_bytes, column_bytes) : task.columns[0];
        task.output = output + group * group_bytes;
        plan.outputs >= quad_lanes ? multiply(plan, task) : multiply_few(plan, multiply, task, pairs ? 2 : 1);
        task.packed += divide_up<std::size_t>(plan.outputs, quad_lanes) * plan.quad_bytes;
      }
      window.advance();
      output += has_second ? 2 * output_pitch : output_pitch;
      left -= has_second ? 2 : 1;
    }
  }

 private:
  [[gnu::noinline]] static void multiply_few(const ColumnPlan& plan, Multiply multiply, const ColumnTask& task,
                                             std::size_t pixels) {
    constexpr std::size_t quad_bytes = quad_lanes * sizeof(std::int32_t);
    alignas(std::int32_t) std::array<std::byte, 2 * quad_bytes> quads;
    multiply(plan, {task.columns, quads.data(), quad_bytes, task.packed, task.scratch, 1});
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      PlainQuads::copy(task.output + pixel * task.output_pitch, &quads[pixel * quad_bytes],
                       plan.outputs * plan.output_size, 0);
    }
  }

  INLAY_FORCE_INLINE static const std::byte* column_of(const ColumnPlan& plan, const WindowCursor& window,
                                                       std::size_t group, std::byte* column, std::size_t bytes) {
    const std::byte* image = window.image + group * plan.channel_bytes;
    if (plan.direct != 0) {
      return image + window.offset();
    }
    if (plan.run == plan.width.kernel && window.is_inside()) {
      copy_rows(plan, image + window.offset(), column);
    } else {
      gather(plan, window, image, column, bytes);
    }
    return column;
  }

  /// For a window that has no padding, and whose rows are each contiguous.
  INLAY_FORCE_INLINE static void copy_rows(const ColumnPlan& plan, const std::byte* corner, std::byte* column) {
    const std::size_t bytes = static_cast<std::size_t>(plan.run) * plan.channel_bytes;
    const std::ptrdiff_t pitch = std::ptrdiff_t{plan.row_bytes} * plan.height.dilation;
    const std::uint8_t flip = plan.input_flip;
    for (std::ptrdiff_t row = 0, rows = plan.height.kernel; row < rows; ++row, column += bytes) {
      Q::copy(column, corner + row * pitch, bytes, flip);
    }
  }

  [[gnu::noinline]] static void gather(const ColumnPlan& plan, const WindowCursor& window, const std::byte* image,
                                       std::byte* column, std::size_t bytes) {
    const ColumnAxis& h = plan.height;
    const ColumnAxis& w = plan.width;
    if (!window.is_inside()) {
      Q::fill(column, plan.padding, bytes);
    }
    const std::int32_t top = window.top;
    const std::int32_t bottom = top + (h.kernel - 1) * h.dilation;
    const std::int32_t right = window.left + (w.kernel - 1) * w.dilation;
    const auto tap_bytes = static_cast<std::int32_t>(plan.channel_bytes);
    const std::int32_t row_bytes = w.kernel * tap_bytes;
    const std::uint8_t flip = plan.input_flip;
    for (std::int32_t x = window.left; x <= right; x += plan.run * w.dilation, column += plan.run * tap_bytes) {
      const std::int32_t first = std::max<std::int32_t>(x, 0);
      const std::int32_t taps = std::min(x + plan.run, w.input) - first;
      if (taps <= 0) {
        continue;
      }
      const std::byte* from = image + first * plan.pixel_bytes;
      const std::int32_t row_pitch = plan.row_bytes;
      const auto rows = static_cast<std::uint32_t>(h.input);
      std::int32_t to = (first - x) * tap_bytes;
      for (std::int32_t y = top, step = h.dilation; y <= bottom; y += step, to += row_bytes) {
        if (static_cast<std::uint32_t>(y) < rows) {
          Q::copy(column + to, from + y * row_pitch,
                  static_cast<std::size_t>(taps) * static_cast<std::size_t>(tap_bytes), flip);
        }
      }
    }
  }
};

}  // namespace inlay::detail
