// Where an Attention's heads lie, and which keys each query sees.
#pragma once

#include <limits>

#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/attention.hpp"

namespace inlay::detail {

/// Some queries that meet one head of keys: rows of one head, or the only row of each head in a group.
struct QueryBlock {
  struct Rows {
    std::size_t first;
    std::size_t stride;
  };

  std::size_t rows;
  /// In elements.
  Rows queries;
  Rows mask;
  Rows output;
  /// The first query's position among the keys, and the step to the next one's.
  std::int64_t position;
  std::int64_t position_step;
};

struct AttentionPlan {
  enum OperandIndex : std::uint8_t { Queries, Keys, Values, Mask, Result };
  static constexpr std::size_t starts_input = 4;
  static constexpr std::size_t max_block_rows = 64;
  static constexpr float hidden = -std::numeric_limits<float>::infinity();

  Attention layer;
  GemmTile tile;
  /// [..., heads, rows, width], and the same with the heads of keys.
  Shape shape;
  Shape key_shape;
  /// By OperandIndex, along the axes of the transposed shapes. 0 where they broadcast.
  std::array<Dims, 5> strides;
  std::size_t rows;
  std::size_t depth;
  std::size_t columns;
  std::size_t width;
  std::size_t group;
  std::size_t block_rows;
  bool has_bool_mask;

  [[gnu::cold]] Status configure(const Attention& attention, const Setup& setup) {
    INLAY_TRY_ASSIGN(const AttentionShapes shapes, AttentionShapes::of(attention, setup));
    layer = attention;
    tile = setup.target().floats;
    key_shape = shape = shapes.result;
    const std::size_t rank = shape.rank();
    if (layer.group != 1) {
      key_shape[rank - 3] /= layer.group;
    }
    for (const OperandIndex i : {Queries, Keys, Values}) {
      strides[i] = permute(broadcast_strides(setup.shape(i), rank), shapes.orders[i]);
    }
    strides[Mask] = broadcast_strides(setup.has(Mask) ? setup.shape(Mask) : Shape{}, rank);
    strides[Result] = permute(broadcast_strides(setup.output().shape, rank), inverse_permutation(shapes.orders[3]));
    rows = shape.count(rank - 2, rank - 1);
    depth = setup.shape(Queries).count(rank - 1);
    columns = static_cast<std::size_t>(shapes.columns);
    width = shape.count(rank - 1);
    group = static_cast<std::size_t>(layer.group);
    block_rows = tile.mr * std::clamp<std::size_t>(1024 / (columns + 1), 4, max_block_rows / tile.mr);
    has_bool_mask = setup.has(Mask) && setup.type(Mask) == DType::Bool;
    // In floats, so that a sum of products cannot wrap.
    if (static_cast<float>(columns + tile.lanes) * static_cast<float>(depth + width + max_block_rows + 2 * tile.lanes) >
        0x1p28F) {
      return over_limit("attention to {} keys exceeds the memory limit", columns);
    }
    return has_bool_mask || !setup.has(Mask) ? Status() : setup.require_float32(Mask);
  }

  [[nodiscard]] std::size_t key_heads() const { return key_shape.count(0, shape.rank() - 2); }
  [[nodiscard]] std::size_t padded_columns() const { return round_up(columns, tile.lanes); }

  /// Along an axis, counted from the last one at 1.
  [[nodiscard]] std::size_t stride(OperandIndex i, std::size_t from_end) const {
    return from_end <= shape.rank() ? static_cast<std::size_t>(strides[i][shape.rank() - from_end]) : 0;
  }

  /// Where a head begins. Those of keys and values are counted without the groups.
  [[nodiscard]] std::size_t offset(OperandIndex i, std::size_t head) const {
    return batch_offset(i == Keys || i == Values ? key_shape : shape, shape.rank() - 2, strides[i], head);
  }

  /// The rows run along the heads if `of_heads`.
  [[nodiscard, gnu::noinline]] QueryBlock block(const Operands& io, std::size_t head, std::size_t row,
                                                std::size_t count, bool of_heads) const {
    const auto rows_of = [&](OperandIndex i) {
      return QueryBlock::Rows{offset(i, head) + row * stride(i, 2), stride(i, of_heads ? 3 : 2)};
    };
    const auto* starts = io.input<std::int64_t>(starts_input);
    const std::int64_t start =
        starts != nullptr ? std::clamp(starts[head / shape.count(1, shape.rank() - 2)], -max_extent, max_extent)
                          : static_cast<std::int64_t>(columns) - static_cast<std::int64_t>(rows);
    return {count,           rows_of(Queries), rows_of(Mask), rows_of(Result), start + static_cast<std::int64_t>(row),
            of_heads ? 0 : 1};
  }

  /// The keys after these are hidden from all of the block, as about half are in a prompt. At least one, if there is
  /// any, so that a query which sees none still gets its NaN.
  [[nodiscard, gnu::noinline]] std::size_t visible_columns(const Operands& io, const QueryBlock& block) const {
    const std::size_t most = layer.causal ? column_at(block, block.rows - 1, 1) : columns;
    const bool can_hide = has_bool_mask ? layer.masked_score == hidden : layer.mask_scale > 0;
    if (io.input(Mask) == nullptr || !can_hide || stride(Mask, 1) == 0) {
      return std::min(std::max<std::size_t>(most, 1), columns);
    }
    std::size_t visible = 1;
    for (std::size_t row = block.rows; row-- > 0;) {
      const std::size_t first = block.mask.first + row * block.mask.stride;
      std::size_t end = most;
      while (end > visible && (has_bool_mask ? (io.input<std::uint8_t>(Mask)[first + end - 1] != 0) == layer.mask_hides
                                             : io.input<float>(Mask)[first + end - 1] == hidden)) {
        --end;
      }
      visible = std::max(visible, end);
    }
    return visible;
  }

  /// Whether hide_keys() has work to do.
  [[nodiscard]] bool hides_keys() const { return has_bool_mask || layer.causal || layer.window != 0; }

  /// Applies all but a float mask to the first `count` scores of one row.
  [[gnu::noinline]] void hide_keys(const Operands& io, const QueryBlock& block, std::size_t row, float* scores,
                                   std::size_t count) const {
    if (has_bool_mask) {
      const std::uint8_t* flags = io.input<std::uint8_t>(Mask) + block.mask.first + row * block.mask.stride;
      const std::size_t step = stride(Mask, 1);
      const bool hides = layer.mask_hides;
      for (std::size_t column = 0; column < count; ++column) {
        if ((flags[column * step] != 0) == hides) {
          scores[column] = layer.masked_score;
        }
      }
    }
    if (layer.causal) {
      std::fill(scores + std::min(count, column_at(block, row, 1)), scores + count, hidden);
    }
    if (layer.window != 0) {
      std::fill_n(scores, std::min(count, column_at(block, row, 1 - layer.window)), hidden);
    }
  }

 private:
  /// A row's own position plus `shift`, within the keys.
  [[nodiscard]] std::size_t column_at(const QueryBlock& block, std::size_t row, std::int64_t shift) const {
    const std::int64_t position = block.position + static_cast<std::int64_t>(row) * block.position_step + shift;
    return static_cast<std::size_t>(std::clamp<std::int64_t>(position, 0, static_cast<std::int64_t>(columns)));
  }
};

}  // namespace inlay::detail
