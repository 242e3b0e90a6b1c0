// The Attention kernel. Heads are read and written where they lie, and only a few rows of scores exist at a time.
#pragma once

#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/attention.hpp"

namespace inlay {

template <class Backend>
struct Kernel<detail::Attention, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::GemmTile tile;
    /// [..., rows, width]
    Shape shape;
    /// Of the four inputs and the output, along the axes of their transposed shapes. 0 where they broadcast.
    std::array<Dims, 5> strides;
    std::size_t rows;
    std::size_t depth;
    std::size_t columns;
    std::size_t width;
    std::size_t block_rows;
    float scale;
    float mask_scale;
  };

  [[gnu::cold]] static Status configure(const detail::Attention& layer, Setup& setup, Params& p) {
    p.tile = setup.target().floats;
    p.shape = *layer.product_shape(setup);
    const std::size_t rank = p.shape.rank();
    for (std::size_t i = 0; i < 3; ++i) {
      p.strides[i] = detail::permute(detail::broadcast_strides(setup.shape(i), rank), layer.orders[i]);
    }
    p.strides[mask] = detail::broadcast_strides(setup.has(mask) ? setup.shape(mask) : Shape{}, rank);
    p.strides[result] = detail::permute(detail::broadcast_strides(setup.output().shape, rank),
                                        detail::inverse_permutation(layer.orders[3]));
    p.rows = p.shape.count(rank - 2, rank - 1);
    p.width = p.shape.count(rank - 1);
    p.depth = setup.shape(queries).count(rank - 1);
    p.columns = static_cast<std::size_t>(detail::permute(setup.shape(values), layer.orders[values])[rank - 2]);
    p.block_rows = p.tile.mr * std::clamp<std::size_t>(1024 / (p.columns + 1), 4, max_block_rows / p.tile.mr);
    p.scale = layer.scale;
    p.mask_scale = layer.mask_scale;
    // In floats, so that a sum of products cannot wrap.
    if ((static_cast<float>(p.columns + p.tile.lanes)) *
            static_cast<float>(p.depth + p.width + p.block_rows + 2 * p.tile.lanes) >
        0x1p28F) {
      return detail::over_limit("attention to {} keys exceeds the memory limit", p.columns);
    }
    const std::size_t score_bytes = sizeof(Scalar) + (std::is_same_v<Scalar, Half> ? sizeof(float) : 0);
    setup.request_scratch(0, scores_offset(p) * sizeof(Scalar) + p.block_rows * padded_columns(p) * score_bytes);
    setup.name_kernel("fused");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const std::size_t heads = p.shape.count(0, p.shape.rank() - 2);
    // Each piece of a head packs its keys and values again, so there are no more than the threads need.
    const std::size_t wanted = io.workers() == 1 ? 1 : detail::divide_up(4 * io.workers(), heads);
    const std::size_t pieces = std::min(wanted, detail::divide_up(p.rows, p.block_rows));
    io.parallel(heads * pieces, std::uint64_t{heads} * p.rows * p.columns * (p.depth + p.width + 16),
                [&](std::size_t task, std::size_t worker) {
                  run_queries(p, io, task / pieces, task % pieces * p.rows / pieces,
                              (task % pieces + 1) * p.rows / pieces, io.worker_scratch<Scalar>(worker));
                });
  }

 private:
  static constexpr std::size_t queries = 0;
  static constexpr std::size_t keys = 1;
  static constexpr std::size_t values = 2;
  static constexpr std::size_t mask = 3;
  static constexpr std::size_t result = 4;
  static constexpr std::size_t max_block_rows = 64;

  /// The scratch holds the packed keys, the packed values and the scores.
  static std::size_t values_offset(const Params& p) { return detail::packed_gemm_size(p.tile, p.columns, p.depth); }
  static std::size_t scores_offset(const Params& p) {
    return values_offset(p) + detail::packed_gemm_size(p.tile, p.width, p.columns);
  }
  static std::size_t padded_columns(const Params& p) { return detail::round_up(p.columns, p.tile.lanes); }

  /// One head's matrix of an operand.
  struct Matrix {
    std::size_t first;
    std::size_t row_stride;
    std::size_t column_stride;
  };

  static Matrix matrix(const Params& p, std::size_t operand, std::size_t head) {
    const Dims& strides = p.strides[operand];
    const std::size_t axes = p.shape.rank() - 2;
    return {detail::batch_offset(p.shape, axes, strides, head), static_cast<std::size_t>(strides[axes]),
            static_cast<std::size_t>(strides[axes + 1])};
  }

  [[gnu::noinline]] static void run_queries(const Params& p, const Operands& io, std::size_t head, std::size_t first,
                                            std::size_t end, Scalar* scratch) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    const Matrix q = matrix(p, queries, head);
    const Matrix k = matrix(p, keys, head);
    const Matrix v = matrix(p, values, head);
    const Matrix m = matrix(p, mask, head);
    const Matrix out = matrix(p, result, head);
    Scalar* packed_values = scratch + values_offset(p);
    Scalar* scores = scratch + scores_offset(p);
    const std::size_t padded = padded_columns(p);
    detail::pack_gemm<Scalar>(p.tile, p.columns, p.depth,
                              {io.input<Scalar>(keys) + k.first, k.column_stride, k.row_stride}, scratch);
    detail::pack_gemm<Scalar>(p.tile, p.width, p.columns,
                              {io.input<Scalar>(values) + v.first, v.column_stride, v.row_stride}, packed_values);
    for (std::size_t count = 0; first < end; first += count) {
      count = std::min(p.block_rows, end - first);
      if (padded != 0) {
        detail::multiply_block(
            micro, {count, padded, p.depth, count, padded}, 0,
            {io.input<Scalar>(queries) + q.first + first * q.row_stride, q.row_stride, scratch, scores, padded});
      }
      const float* terms = io.input<float>(mask);
      const detail::ScoreRows rows{.rows = count,
                                   .columns = p.columns,
                                   .padded = padded,
                                   .scale = p.scale,
                                   .mask = terms != nullptr ? terms + m.first + first * m.row_stride : nullptr,
                                   .mask_row_stride = m.row_stride,
                                   .mask_column_stride = m.column_stride,
                                   .mask_scale = p.mask_scale};
      Scalar* output = io.output<Scalar>() + out.first + first * out.row_stride;
      weigh_values(micro, rows, scores, p.width, {scores, padded, packed_values, output, out.row_stride});
    }
  }

  /// The softmax of the scores, times the values. Its division waits for the product, whose rows are shorter.
  template <class Micro>
  static void weigh_values(const Micro& micro, const detail::ScoreRows& rows, float* scores, std::size_t width,
                           const detail::MatrixProduct<float>& product) {
    std::array<float, max_block_rows> sums;
    micro.exponentiate_scores(rows, scores, sums.data());
    detail::multiply_block(micro, {rows.rows, width, rows.columns, rows.rows, width}, 0, product);
    if (rows.columns != 0) {
      micro.divide_by_sums(product.output, product.output_stride, rows.rows, width, sums.data());
    }
  }

  /// The softmax is in float32, after the scores. It divides first, since the product could otherwise overflow.
  template <class Micro>
  static void weigh_values(const Micro& micro, const detail::ScoreRows& rows, Half* scores, std::size_t width,
                           const detail::MatrixProduct<Half>& product) {
    const std::size_t count = rows.rows * rows.padded;
    auto* wide = reinterpret_cast<float*>(scores + count);
    std::array<float, max_block_rows> sums;
    micro.widen(scores, wide, count);
    micro.wide.exponentiate_scores(rows, wide, sums.data());
    micro.wide.divide_by_sums(wide, rows.padded, rows.rows, rows.columns, sums.data());
    micro.narrow(wide, scores, count);
    detail::multiply_block(micro, {rows.rows, width, rows.columns, rows.rows, width}, 0, product);
  }
};

}  // namespace inlay
