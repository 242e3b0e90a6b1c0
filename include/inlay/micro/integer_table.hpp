// The micro-kernels of integer products, as a table. They are all that differs between some levels, and their operands
// are untyped, so that one driver serves words and bytes.
#pragma once

#include "inlay/isa/concepts.hpp"
#include "inlay/micro/depthwise/integer_3x3.hpp"
#include "inlay/micro/depthwise/integer_depthwise.hpp"
#include "inlay/micro/gemm/corrections.hpp"
#include "inlay/micro/gemm/paired_words.hpp"
#include "inlay/micro/rows/integer_inputs.hpp"
#include "inlay/micro/rows/requantize.hpp"
#include "inlay/micro/winograd/integer_winograd.hpp"

namespace inlay::detail {

/// For one width of operand. What its DotTile does not offer is null.
struct DotKernels {
  void (*gemm)(const IntegerRows&, const IntegerPanel&, std::int32_t* sums) = nullptr;

  /// The height of the depthwise tile.
  std::size_t depthwise_pixels = 0;
  void (*spread)(const SpreadRows&, std::size_t count, std::byte* entries) = nullptr;
  void (*depthwise)(const DepthwiseSteps&, const std::uint32_t* places, std::size_t pixels,
                    std::int32_t* sums) = nullptr;
  void (*depthwise_3x3)(const SlidingBand&, std::size_t channel, const std::byte* weights, const std::int32_t* bias,
                        std::int32_t* sums) = nullptr;

  void (*transpose_for_corrections)(const IntegerRows&, std::int32_t* transposed) = nullptr;
  void (*add_corrections)(const IntegerRows&, const std::int32_t* transposed, std::span<const Correction>,
                          std::int32_t* sums) = nullptr;

  template <class Dot>
  static constexpr DotKernels of() {
    DotKernels kernels{.gemm = IntegerGemm<Dot>::multiply};
    if constexpr (Dot::tile.depthwise_rows != 0) {
      kernels.depthwise_pixels = Dot::Taps::pixels;
      kernels.spread = IntegerDepthwise<typename Dot::Taps>::spread;
      kernels.depthwise = IntegerDepthwise<typename Dot::Taps>::multiply;
    }
    if constexpr (Dot::tile.slides) {
      kernels.depthwise_3x3 = IntegerDepthwise3x3<typename Dot::Taps>::run;
    }
    if constexpr (Dot::tile.saturates) {
      kernels.transpose_for_corrections = Corrections<Dot>::transpose;
      kernels.add_corrections = Corrections<Dot>::add;
    }
    return kernels;
  }
};

struct IntegerProducts {
  decltype(&detail::flip_bytes<ScalarIntegers>) flip_bytes;
  decltype(&detail::widen_bytes<ScalarIntegers>) widen_bytes;
  decltype(&detail::requantize<ScalarIntegers>) requantize;
  DotKernels words;
  DotKernels bytes{};
  DotKernels paired_words{};
  void (*sum_pairs)(const IntegerRows&, std::int32_t* terms) = nullptr;
  decltype(&detail::add_row_terms<ScalarIntegers>) add_row_terms = nullptr;
  void (*winograd_input)(const IntegerPatch&, std::size_t channels, std::int16_t* points) = nullptr;
  void (*winograd_output)(const std::int32_t* points, std::size_t point_pitch, std::span<const std::int32_t> bias,
                          std::int32_t* sums, std::size_t line_pitch) = nullptr;

  template <InstructionSet Isa>
  static constexpr IntegerProducts of() {
    using I = typename Isa::Integers;
    IntegerProducts products{detail::flip_bytes<I>, detail::widen_bytes<I>, detail::requantize<I>,
                             DotKernels::of<typename Isa::WordDot>()};
    if constexpr (Isa::target.bytes.has_value()) {
      products.bytes = DotKernels::of<typename Isa::ByteDot>();
      products.add_row_terms = detail::add_row_terms<I>;
    }
    if constexpr (Isa::target.paired_words.has_value()) {
      products.paired_words = DotKernels::of<typename Isa::PairedDot>();
      products.sum_pairs = detail::sum_pairs<typename Isa::PairedDot>;
    }
    if constexpr (Isa::target.has_winograd) {
      products.winograd_input = IntegerWinograd<I>::transform_input;
      products.winograd_output = IntegerWinograd<I>::transform_output;
    }
    return products;
  }
};

}  // namespace inlay::detail
