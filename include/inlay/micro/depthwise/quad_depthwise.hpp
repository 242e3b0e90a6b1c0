// Depthwise integer convolution for little RAM. It reads the input in place, through an indirection buffer of offsets
// from the window's corner. Those are the same for all windows without padding, so only the borders fill it again.
//
// The scratch:     8 bytes for each tap, of which the offsets take what a pointer does | a pixel of padding
#pragma once

#include "inlay/isa/cortex_m/helium_products.hpp"
#include "inlay/micro/rows/quad_output.hpp"

namespace inlay::detail {

constexpr std::size_t tap_offset_bytes(std::size_t taps) { return taps * sizeof(std::uint64_t); }

[[gnu::noinline]] inline void fill_tap_offsets(const ColumnPlan& plan, const WindowCursor& window,
                                               std::uintptr_t to_padding, std::uintptr_t* offsets) {
  const ColumnAxis& h = plan.height;
  const ColumnAxis& w = plan.width;
  const auto step = static_cast<std::uintptr_t>(w.dilation) * plan.channel_bytes;
  const auto left = static_cast<std::uint32_t>(window.left);
  const auto dilation = static_cast<std::uint32_t>(w.dilation);
  const std::uint32_t right = left + static_cast<std::uint32_t>(w.kernel) * dilation;
  const std::int32_t bottom = window.top + h.kernel * h.dilation;
  std::uintptr_t row = 0;
  for (std::int32_t y = window.top; y != bottom; y += h.dilation) {
    // A position before the input is a large one here.
    const auto columns = static_cast<std::uint32_t>(y >= 0 && y < h.input ? w.input : 0);
    std::uintptr_t offset = row;
    for (std::uint32_t x = left; x != right; x += dilation, offset += step) {
      *offsets++ = x < columns ? offset : to_padding;
    }
    row += static_cast<std::uintptr_t>(h.dilation) * static_cast<std::uintptr_t>(plan.row_bytes);
  }
}

/// Neighbouring pixels of one line, which have the same offsets.
struct DepthwiseTask {
  std::uintptr_t corner;
  const std::uintptr_t* offsets;
  const std::byte* packed;
  std::byte* output;
  std::size_t pixels;
};

template <class Q>
struct DepthwiseLoop {
  using Multiply = void (*)(const ColumnPlan&, const DepthwiseTask&);

  /// Writes the pixels in order. While it writes one, it reads no window of an earlier one.
  [[gnu::noinline]] static void run(const ColumnPlan& plan, Multiply multiply, const std::byte* input,
                                    const std::byte* packed, std::byte* output, std::byte* scratch) {
    auto* offsets = reinterpret_cast<std::uintptr_t*>(scratch);
    std::byte* padding = scratch + tap_offset_bytes(plan.depth);
    Q::fill(padding, plan.padding, round_up<std::size_t>(plan.channel_bytes, 4));
    WindowCursor window(plan, input);
    bool was_inside = false;
    for (std::size_t left = plan.pixels; left > 0; window.advance()) {
      const std::uintptr_t corner =
          reinterpret_cast<std::uintptr_t>(window.image) + static_cast<std::uintptr_t>(window.offset());
      const bool inside = window.is_inside();
      if (!std::exchange(was_inside, inside) || !inside) {
        fill_tap_offsets(plan, window, reinterpret_cast<std::uintptr_t>(padding) - corner, offsets);
      }
      // The rest of the line that has no padding either.
      const std::int32_t stop = std::min(static_cast<std::int32_t>(plan.width.inside), plan.width.end);
      const std::int32_t more = inside ? (stop - 1 - window.left) / plan.width.stride : 0;
      window.left += more * plan.width.stride;
      const auto count = static_cast<std::size_t>(more) + 1;
      multiply(plan, {corner, offsets, packed, output, count});
      output += count * plan.outputs * plan.output_size;
      left -= count;
    }
  }
};

/// Element is int8, uint8 or int16. There are at least four channels.
template <class Q, class Element, QuadScaling Scaling>
class QuadDepthwise {
 public:
  /// The quickest that suits the layer.
  INLAY_FORCE_INLINE static auto choose(bool has_plain_weights) {
    if constexpr (StoresBytesItself<Q, Element, Scaling>) {
      return has_plain_weights ? write_bytes : write_pixels;
    }
    return write_pixels;
  }

 private:
  using Output = QuadOutput<Q, sizeof(Element), Scaling>;
  using Lanes = typename Q::Lanes;

  [[gnu::noinline]] static void write_pixels(const ColumnPlan& plan, const DepthwiseTask& task) {
    for_each_chunk(
        plan, task, chunk_sums,
        [&](const WindowTaps& taps, std::size_t quads, std::byte* to) __attribute__((always_inline)) {
          std::array<Lanes, chunk_sums> sums;
          for_each_group<Q::depthwise_quads>(
              taps, 0, quads,
              [&]<std::size_t Quads>(const WindowTaps& group, std::size_t first)
                  __attribute__((always_inline)) { Q::template depthwise<Element, Quads>(group, &sums[first]); });
          if (sizeof(Element) == 1 && plan.weight_zero_point != 0) [[unlikely]] {
            take_off_zero_point(taps, plan.weight_zero_point, quads, sums.data());
          }
          Output::template store<1>(plan, reinterpret_cast<const std::byte*>(taps.bias()), quads, sums.data(), to, 0);
        });
  }

  [[gnu::noinline]] static void write_bytes(const ColumnPlan& plan, const DepthwiseTask& task) {
    const typename Q::ToBytes loops(plan.narrowing);
    for_each_chunk(
        plan, task, plan.outputs,
        [&](const WindowTaps& taps, std::size_t quads, std::byte* to) __attribute__((always_inline)) {
          for_each_group<Q::depthwise_quads>(
              taps, 0, quads,
              [&]<std::size_t Quads>(const WindowTaps& group, std::size_t first) __attribute__((always_inline)) {
                loops.template depthwise<Element, Quads, Scaling == QuadScaling::Float>(group, to + first * quad_lanes);
              });
        });
  }

  template <class Visitor>
  INLAY_FORCE_INLINE static void for_each_chunk(const ColumnPlan& plan, const DepthwiseTask& task,
                                                std::size_t most_quads, Visitor visit) {
    std::uintptr_t corner = task.corner;
    std::byte* output = task.output;
    for (std::size_t left = task.pixels; left > 0; --left) {
      const std::byte* packed = task.packed;
      for (QuadChunk chunk; chunk.advance(plan.outputs, most_quads); packed += chunk.quads * plan.quad_bytes) {
        visit(WindowTaps{corner + chunk.channel * sizeof(Element), task.offsets, plan.depth,
                         reinterpret_cast<const std::int8_t*>(packed + sizeof(QuadChannels)), plan.quad_bytes},
              chunk.quads, output + chunk.channel * Output::element_size(plan));
      }
      corner += static_cast<std::uintptr_t>(plan.width.stride) * plan.channel_bytes;
      output += plan.outputs * Output::element_size(plan);
    }
  }

  /// Takes the quads [first, end) `Quads` at a time, and what is left by halves of that.
  template <std::size_t Quads, class Visitor>
  INLAY_FORCE_INLINE static void for_each_group(const WindowTaps& taps, std::size_t first, std::size_t end,
                                                Visitor visit) {
    for (; first + Quads <= end; first += Quads) {
      visit.template operator()<Quads>({taps.corner + first * quad_lanes * sizeof(Element), taps.offsets, taps.count,
                                        taps.weights + first * taps.quad_bytes, taps.quad_bytes},
                                       first);
    }
    if constexpr (Quads > 1) {
      for_each_group<Quads / 2>(taps, first, end, visit);
    }
  }

  [[gnu::noinline]] static void take_off_zero_point(WindowTaps taps, std::int32_t zero_point, std::size_t quads,
                                                    Lanes* sums) {
    for (std::size_t i = 0; i < quads; ++i, taps.corner += quad_lanes * sizeof(Element)) {
      auto inputs = Q::splat(0);
      for (std::size_t tap = 0; tap < taps.count; ++tap) {
        inputs = Q::add(inputs, Q::load(taps.at<Element>(taps.offsets[tap])));
      }
      Q::store(sums[i].data(), Q::add_product(Q::load(sums[i].data()), inputs, -zero_point));
    }
  }
};

}  // namespace inlay::detail
