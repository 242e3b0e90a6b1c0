// The micro-kernels that drivers call, in two forms with the same members: DirectCalls, for one level that is known
// when compiling, and the table MicroKernels. Integer products, blocks and float16 have tables of their own.
#pragma once

#include "inlay/isa/portable/level.hpp"
#include "inlay/micro/depthwise/float_3x3.hpp"
#include "inlay/micro/gemm/float_gemm.hpp"
#include "inlay/micro/gemm/narrow_gemm.hpp"
#include "inlay/micro/gemm/short_gemm.hpp"
#include "inlay/micro/rows/arithmetic.hpp"
#include "inlay/micro/rows/attention.hpp"
#include "inlay/micro/rows/binary.hpp"
#include "inlay/micro/rows/blend.hpp"
#include "inlay/micro/rows/convert.hpp"
#include "inlay/micro/rows/dynamic.hpp"
#include "inlay/micro/rows/integer_binary.hpp"
#include "inlay/micro/rows/integer_lstm.hpp"
#include "inlay/micro/rows/integer_pool.hpp"
#include "inlay/micro/rows/integer_resize.hpp"
#include "inlay/micro/rows/lookup.hpp"
#include "inlay/micro/rows/normalize.hpp"
#include "inlay/micro/rows/one_query.hpp"
#include "inlay/micro/rows/pool.hpp"
#include "inlay/micro/rows/quantize.hpp"
#include "inlay/micro/rows/reduce.hpp"
#include "inlay/micro/rows/softmax.hpp"
#include "inlay/micro/rows/transpose.hpp"
#include "inlay/micro/rows/unary.hpp"
#include "inlay/micro/winograd/float_winograd.hpp"

namespace inlay::detail {

// ENTRY(member, function), where V and I are the float and the integer vectors of the level Isa.
#define INLAY_MICRO_KERNELS(ENTRY)                                   \
  /* Products and windows of floats. */                              \
  ENTRY(gemm, Gemm<V>::multiply)                                     \
  ENTRY(short_gemm, ShortGemm<V>::multiply)                          \
  ENTRY(narrow_gemm, detail::narrow_gemm<V>)                         \
  ENTRY(depthwise, Depthwise<V>::run)                                \
  ENTRY(depthwise_3x3, Depthwise3x3<V>::run)                         \
  ENTRY(winograd2_input, Winograd<V, 2>::transform_input)            \
  ENTRY(winograd4_input, Winograd<V, 4>::transform_input)            \
  ENTRY(winograd2_output, Winograd<V, 2>::transform_output)          \
  ENTRY(winograd4_output, Winograd<V, 4>::transform_output)          \
  ENTRY(max_pool, pool_pixels<V, true>)                              \
  ENTRY(sum_pool, pool_pixels<V, false>)                             \
  /* Rows of floats. */                                              \
  ENTRY(unary, unary_floats<V>)                                      \
  ENTRY(binary, binary_plane_widened<V>)                             \
  ENTRY(add_rows, detail::add_rows<V>)                               \
  ENTRY(multiply_rows, detail::multiply_rows<V>)                     \
  ENTRY(add_product_of_rows, detail::add_product_of_rows<V>)         \
  ENTRY(mix_rows, detail::mix_rows<V>)                               \
  ENTRY(divide_row, detail::divide_row<V>)                           \
  ENTRY(sum_row, FloatReduction<V, true>::along_row)                 \
  ENTRY(max_row, FloatReduction<V, false>::along_row)                \
  ENTRY(sum_columns, FloatReduction<V, true>::down_columns)          \
  ENTRY(max_columns, FloatReduction<V, false>::down_columns)         \
  ENTRY(softmax, VectorSoftmax<V>::run)                              \
  ENTRY(exponentiate_scores, AttentionRows<V>::exponentiate_scores)  \
  ENTRY(divide_by_sums, AttentionRows<V>::divide_by_sums)            \
  ENTRY(score_keys, OneQuery<V>::score_keys)                         \
  ENTRY(mix_values, OneQuery<V>::mix_values)                         \
  ENTRY(layer_norm, layer_norm_row<V>)                               \
  ENTRY(divide_by_response, detail::divide_by_response<V>)           \
  ENTRY(blend, blend_floats<V>)                                      \
  /* Any type. */                                                    \
  ENTRY(transpose_words, detail::transpose_words<V>)                 \
  ENTRY(merge_byte_planes, detail::merge_byte_planes<Isa>)           \
  ENTRY(convert, Conversions<Isa>::convert)                          \
  /* Rows of integers. */                                            \
  ENTRY(quantize, quantize_blocks<I>)                                \
  ENTRY(dequantize, dequantize_blocks<I>)                            \
  ENTRY(range_of_floats, detail::range_of_floats<V>)                 \
  ENTRY(scale_sums, detail::scale_sums<I>)                           \
  ENTRY(binary_in_float, integer_binary_plane<I, true>)              \
  ENTRY(binary_in_fixed_point, integer_binary_plane<I, false>)       \
  ENTRY(map_bytes, detail::map_bytes<I>)                             \
  ENTRY(add_byte_pixels, BytePixels<Isa>::add)                       \
  ENTRY(max_byte_pixels, BytePixels<Isa>::largest)                   \
  ENTRY(store_short_averages, BytePixels<Isa>::store_short_averages) \
  ENTRY(resize_line, IntegerBilinear<I>::resize_line)                \
  ENTRY(add_gate_products, GatesOf<Isa>::add_products)               \
  ENTRY(dot_words, GatesOf<Isa>::template dot<std::int16_t>)         \
  ENTRY(gate_sigmoid, GatesOf<Isa>::apply_sigmoid)                   \
  ENTRY(gate_tanh, GatesOf<Isa>::apply_tanh)

/// A member is compiled only if it is used, and a call through it is direct. So a program holds only the micro-kernels
/// of its layers.
template <class Isa>
struct DirectCalls {
  using Scalar = float;
  using V = typename Isa::Vectors;
  using I = typename Isa::Integers;
  static constexpr const Target& target = Isa::target;

// With `auto`, a member would be compiled with its class.
#define INLAY_ENTRY(member, ...) static constexpr decltype(&__VA_ARGS__) member = &__VA_ARGS__;
  INLAY_MICRO_KERNELS(INLAY_ENTRY)
#undef INLAY_ENTRY
};

/// With it, one copy of each driver serves every level.
struct MicroKernels {
  using Scalar = float;
  const Target& target;

  /// Only for the types of the members. Given those of DirectCalls, g++ would instantiate their functions.
  using Isa = PortableIsa;
  using V = Isa::Vectors;
  using I = Isa::Integers;

#define INLAY_ENTRY(member, ...) decltype(&__VA_ARGS__) member;
  INLAY_MICRO_KERNELS(INLAY_ENTRY)
#undef INLAY_ENTRY

  template <class Level>
  static constexpr MicroKernels of() {
#define INLAY_ENTRY(member, ...) DirectCalls<Level>::member,
    return {Level::target, INLAY_MICRO_KERNELS(INLAY_ENTRY)};
#undef INLAY_ENTRY
  }
};

#undef INLAY_MICRO_KERNELS

}  // namespace inlay::detail
