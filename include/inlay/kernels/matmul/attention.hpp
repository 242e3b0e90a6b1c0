// The Attention kernel. Heads are read and written where they lie, and only a few rows of scores exist at a time.
#pragma once

#include "inlay/kernels/matmul/attention_plan.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Attention, Backend> {
  using Scalar = detail::ScalarOf<Backend>;
  using Params = detail::AttentionPlan;

  [[gnu::cold]] static Status configure(const Attention& layer, Setup& setup, Params& p) {
    INLAY_TRY(p.configure(layer, setup));
    const std::size_t score_bytes = p.padded_columns() * (sizeof(Scalar) + (in_half ? sizeof(float) : 0));
    setup.request_scratch(0, is_one_query(p) ? heads_together(p) * p.group * score_bytes
                                             : scores_offset(p) * sizeof(Scalar) + p.block_rows * score_bytes);
    setup.name_kernel(is_one_query(p) ? "query" : "fused");
    return detail::require_type(setup, 0, dtype_of<Scalar>);
  }

  static void run(const Params& p, const Operands& io) {
    const std::size_t heads = p.key_heads();
    const std::uint64_t cost = std::uint64_t{heads} * p.group * p.rows * p.columns * (p.depth + p.width + 16);
    if constexpr (!in_half) {
      if (is_one_query(p)) {
        const std::size_t together = std::min(heads_together(p), detail::divide_up(heads, io.workers()));
        return io.parallel(detail::divide_up(heads, together), cost, [&](std::size_t task, std::size_t worker) {
          const std::size_t first = task * together;
          run_one_query(p, io, first, std::min(together, heads - first), io.worker_scratch<float>(worker));
        });
      }
    }
    // Each piece of a head packs its keys and values again, so there are no more than the threads need.
    const std::size_t wanted = io.workers() == 1 ? 1 : detail::divide_up(4 * io.workers(), heads);
    const std::size_t pieces = std::min(wanted, detail::divide_up(p.rows, p.block_rows));
    io.parallel(heads * pieces, cost, [&](std::size_t task, std::size_t worker) {
      run_queries(p, io, task / pieces, task % pieces, pieces, io.worker_scratch<Scalar>(worker));
    });
  }

 private:
  using enum Params::OperandIndex;
  using RowSums = std::array<float, Params::max_block_rows>;
  static constexpr bool in_half = std::is_same_v<Scalar, Half>;
  static constexpr std::size_t most_heads_together = 8;

  static bool is_one_query(const Params& p) {
    return !in_half && p.rows == 1 && p.columns != 0 && p.group <= Params::max_block_rows && p.stride(Keys, 1) == 1 &&
           p.stride(Values, 1) == 1;
  }

  /// A carried cache has the heads of each position side by side. Taking one head at a time would draw the others'
  /// lines from memory as well, and so read the cache several times.
  static std::size_t heads_together(const Params& p) {
    return p.stride(Keys, 3) < p.stride(Keys, 2) ? std::min(p.key_heads(), most_heads_together) : 1;
  }

  /// For many queries the scratch holds the packed keys, the packed values and the scores.
  static std::size_t values_offset(const Params& p) { return detail::packed_gemm_size(p.tile, p.columns, p.depth); }
  static std::size_t scores_offset(const Params& p) {
    return values_offset(p) + detail::packed_gemm_size(p.tile, p.width, p.columns);
  }

  /// The queries of one head of keys.
  struct QueryHead {
    detail::QueryBlock block;
    detail::FloatRows keys;
    detail::FloatRows values;
    float* scores;
    std::size_t pitch;
  };

  [[gnu::noinline]] static void run_one_query(const Params& p, const Operands& io, std::size_t first_head,
                                              std::size_t count, float* scratch) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    std::array<QueryHead, most_heads_together> all;
    const std::span heads(all.data(), count);
    for (std::size_t i = 0; i < count; ++i) {
      const detail::QueryBlock block = p.block(io, (first_head + i) * p.group, 0, p.group, true);
      const std::size_t columns = p.visible_columns(io, block);
      const auto rows_of = [&](Params::OperandIndex input) {
        return detail::FloatRows{io.input<float>(input) + p.offset(input, first_head + i), p.stride(input, 2), columns};
      };
      heads[i] = {block, rows_of(Keys), rows_of(Values), scratch + i * p.group * p.padded_columns(),
                  detail::round_up(columns, p.tile.lanes)};
    }
    // A band is whole vectors of scores.
    const std::size_t band = count == 1 ? p.columns : std::max<std::size_t>(16, p.tile.lanes);
    const auto for_each_band = [&](auto visit) {
      for (std::size_t position = 0; position < p.columns; position += band) {
        for (const QueryHead& head : heads) {
          if (position < head.keys.count) {
            visit(head, position);
          }
        }
      }
    };

    for_each_band([&](const QueryHead& head, std::size_t position) {
      micro.score_keys({io.input<float>(Queries) + head.block.queries.first, head.block.queries.stride, p.group},
                       head.keys.part(position, band), p.depth, head.scores + position, head.pitch);
    });
    std::array<RowSums, most_heads_together> sums;
    for (std::size_t i = 0; i < count; ++i) {
      const QueryHead& head = heads[i];
      sums[i] = exponentiate(micro, p, io, head.block, head.scores, head.keys.count, head.pitch);
      for (std::size_t row = 0; row < p.group; ++row) {
        std::fill_n(io.output<float>() + head.block.output.first + row * head.block.output.stride, p.width, 0.0F);
      }
    }
    for_each_band([&](const QueryHead& head, std::size_t position) {
      micro.mix_values({head.scores + position, head.pitch, p.group}, head.values.part(position, band), p.width,
                       io.output<float>() + head.block.output.first, head.block.output.stride);
    });
    for (std::size_t i = 0; i < count; ++i) {
      const detail::QueryBlock::Rows& output = heads[i].block.output;
      micro.divide_by_sums(io.output<float>() + output.first, output.stride, p.group, p.width, sums[i].data());
    }
  }

  /// A piece takes blocks of rows in turn with the others, since under a causal mask the later ones take longer.
  [[gnu::noinline]] static void run_queries(const Params& p, const Operands& io, std::size_t key_head,
                                            std::size_t piece, std::size_t pieces, Scalar* scratch) {
    detail::pack_gemm<Scalar>(p.tile, p.columns, p.depth,
                              {io.input<Scalar>(Keys) + p.offset(Keys, key_head), p.stride(Keys, 2), p.stride(Keys, 1)},
                              scratch);
    detail::pack_gemm<Scalar>(
        p.tile, p.width, p.columns,
        {io.input<Scalar>(Values) + p.offset(Values, key_head), p.stride(Values, 1), p.stride(Values, 2)},
        scratch + values_offset(p));
    for (std::size_t row = piece * p.block_rows; row < p.rows; row += pieces * p.block_rows) {
      std::size_t columns = 0;
      for (std::size_t i = 0; i < p.group; ++i) {
        const detail::QueryBlock block =
            p.block(io, key_head * p.group + i, row, std::min(p.block_rows, p.rows - row), false);
        columns = i == 0 || p.stride(Mask, 3) != 0 ? p.visible_columns(io, block) : columns;
        run_block(p, io, block, columns, scratch);
      }
    }
  }

  static void run_block(const Params& p, const Operands& io, const detail::QueryBlock& block, std::size_t columns,
                        Scalar* scratch) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    Scalar* scores = scratch + scores_offset(p);
    // Whole panels of the keys.
    const std::size_t pitch = std::min(detail::round_up(columns, p.tile.nr()), p.padded_columns());
    if (pitch != 0) {
      detail::multiply_block(
          micro, {block.rows, pitch, p.depth, block.rows, pitch}, 0,
          {io.input<Scalar>(Queries) + block.queries.first, block.queries.stride, scratch, scores, pitch});
    }
    RowSums sums;
    if constexpr (in_half) {
      // The softmax is in float32. It divides first, since the product could otherwise overflow.
      auto* wide = reinterpret_cast<float*>(scores + block.rows * pitch);
      micro.widen(scores, wide, block.rows * pitch);
      sums = exponentiate(micro.wide, p, io, block, wide, columns, pitch);
      micro.wide.divide_by_sums(wide, pitch, block.rows, columns, sums.data());
      micro.narrow(wide, scores, block.rows * pitch);
    } else {
      sums = exponentiate(micro, p, io, block, scores, columns, pitch);
    }
    // One panel at a time, since only the start of each is used.
    Scalar* output = io.output<Scalar>() + block.output.first;
    for (std::size_t first = 0; first < p.width; first += p.tile.nr()) {
      const std::size_t width = std::min(p.tile.nr(), p.width - first);
      const Scalar* panel = scratch + values_offset(p) + detail::packed_gemm_size(p.tile, first, p.columns);
      detail::multiply_block(micro, {block.rows, width, columns, block.rows, width}, 0,
                             {scores, pitch, panel, output + first, block.output.stride});
    }
    if constexpr (!in_half) {
      // The division waits for the product, whose rows are shorter.
      micro.divide_by_sums(output, block.output.stride, columns != 0 ? block.rows : 0, p.width, sums.data());
    }
  }

  /// Turns products into the softmax's numerators, and returns its denominators.
  template <class Micro>
  [[gnu::noinline]] static RowSums exponentiate(const Micro& micro, const Params& p, const Operands& io,
                                                const detail::QueryBlock& block, float* scores, std::size_t columns,
                                                std::size_t pitch) {
    const Attention& layer = p.layer;
    const std::size_t count = block.rows * pitch;
    if (layer.softcap > 0) {
      micro.unary({UnaryOp::Affine, layer.scale / layer.softcap}, scores, scores, count);
      micro.unary({UnaryOp::Tanh}, scores, scores, count);
    }
    float scale = layer.softcap > 0 ? layer.softcap : layer.scale;
    if (p.hides_keys()) {
      micro.unary({UnaryOp::Affine, std::exchange(scale, 1)}, scores, scores, count);
      for (std::size_t row = 0; row < block.rows; ++row) {
        p.hide_keys(io, block, row, scores + row * pitch, columns);
      }
    }
    const float* terms = p.has_bool_mask ? nullptr : io.input<float>(Mask);
    RowSums sums;
    micro.exponentiate_scores({.rows = block.rows,
                               .columns = columns,
                               .padded = pitch,
                               .scale = scale,
                               .mask = terms != nullptr ? terms + block.mask.first : nullptr,
                               .mask_row_stride = block.mask.stride,
                               .mask_column_stride = terms != nullptr ? p.stride(Mask, 1) : 0,
                               .mask_scale = layer.mask_scale},
                              scores, sums.data());
    for (std::size_t row = 0; layer.zeros_for_nan && row < block.rows; ++row) {
      if (std::isnan(sums[row])) {
        std::fill_n(scores + row * pitch, columns, 0.0F);
        sums[row] = 1;
      }
    }
    return sums;
  }
};

}  // namespace inlay
