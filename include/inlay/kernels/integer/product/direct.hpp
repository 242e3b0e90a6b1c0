// The path of IntegerConv and IntegerDense that multiplies rows of input by panels of weights. The worker's scratch
// holds sums, row pointers, and then the transposed rows for corrections and a pointwise layer's own rows.
#pragma once

#include "inlay/kernels/integer/product/params.hpp"

namespace inlay::detail {

struct IntegerDirect {
  [[gnu::cold]] static Status configure(const IntegerLayout& layout, const DotTiles& tiles, Setup& setup,
                                        IntegerPlan& p) {
    const Geometry& g = p.geometry;
    const std::size_t size = layout.element_size();
    const std::size_t row_bytes = g.fresh_pixels() * g.channels * size + (layout.corrections != 0 ? layout.depth() : 0);
    // Weights that stay in L2 can be reread for every few rows. Larger ones should be streamed as seldom as possible,
    // past as many rows as L2 holds.
    constexpr std::size_t cached_bytes = 224 << 10;
    const bool weights_stay = layout.offset(layout.blocks * p.problem.groups) <= cached_bytes;
    const std::size_t most =
        weights_stay ? (tiles.rows > 3 ? 96 : 32) : std::clamp<std::size_t>(cached_bytes / row_bytes, 64, 256);
    const std::size_t unit = layout.corrections == 0 ? tiles.rows
                             : g.pixels() > 2 * most ? correction_rows
                                                     : correction_rows / 4;
    p.block = std::min(g.pixels(), round_up(divide_up(g.pixels(), divide_up(g.pixels(), most)), unit));

    const bool own_rows = has_own_rows(p);
    const std::size_t copied = ((own_rows ? p.block * g.channels : p.input_count) + integer_slack) * size;
    p.second_part = round_up(p.block, unit) * sum_row_bytes;
    p.third_part = p.second_part + round_up(layout.taps.scratch_bytes(p.block, size) + integer_slack, buffer_alignment);
    setup.request_scratch(own_rows ? 0 : copied, p.third_part + transposed_bytes(layout, p) + (own_rows ? copied : 0));
    const std::size_t padding = (layout.taps.padding_size(g) + integer_slack) * size;
    INLAY_TRY_ASSIGN(std::byte * table, setup.allocate_table<std::byte>(padding));
    std::memset(table, layout.narrow ? p.signed_zero_point() + (tiles.unsigned_input ? 128 : 0) : 0, padding);
    setup.name_kernel(layout.corrections != 0 ? "corrected" : layout.narrow ? "dot" : "widened");
    return {};
  }

  template <class I, class Dot>
  static void run(const IntegerPlan& p, const Operands& io) {
    using Element = typename Dot::Element;
    const IntegerLayout& layout = *io.packed<IntegerLayout>();
    const Geometry& g = p.geometry;
    const bool own_rows = has_own_rows(p);
    if (!own_rows) {
      p.copy_input<I, Dot>(io);
    }
    const std::size_t row_blocks = divide_up(g.pixels(), p.block);
    const std::size_t parts = IntegerPlan::column_parts(io, row_blocks, layout.blocks);
    const std::uint64_t cost = std::uint64_t{g.pixels()} * p.problem.outputs() * (layout.depth() + 16) / 6;
    io.parallel(row_blocks * parts, cost, [&](std::size_t task, std::size_t worker) {
      const std::size_t row = task / parts * p.block;
      const std::size_t count = std::min(p.block, g.pixels() - row);
      auto* scratch = io.worker_scratch<std::byte>(worker);
      auto* sums = reinterpret_cast<std::int32_t*>(scratch);
      const auto** table = reinterpret_cast<const Element**>(scratch + p.second_part);
      if (own_rows) {
        const Element* rows = io.input<Element>(0) + (sizeof(Element) == 1 ? row * g.channels : 0);
        // Bytes of the right sign are read where they are, if the rows after them can serve as slack.
        if (sizeof(Element) != 1 || p.flip_for(Dot::tiles) != 0 ||
            (row + count) * g.channels + integer_slack > p.input_count) {
          auto* copy = reinterpret_cast<Element*>(scratch + p.third_part + transposed_bytes(layout, p));
          p.copy_input<I, Dot>(io, row * g.channels, count * g.channels, copy);
          rows = copy;
        }
        for (std::size_t i = 0, channels = g.channels; i < count; ++i) {
          table[i] = rows + i * channels;
        }
      } else {
        layout.taps.fill<Element>(g, io.scratch<Element>(), io.table<Element>(), row, count, table);
      }
      for (std::size_t group = 0; group < p.problem.groups; ++group) {
        const IntegerRows<Element> rows{
            table, count, group * p.problem.channels, layout.taps.segments, layout.padded_depth, count};
        [[maybe_unused]] auto* transposed = reinterpret_cast<std::int32_t*>(scratch + p.third_part);
        if constexpr (Dot::tiles.saturates) {
          if (layout.corrections != 0) {
            Corrections<Dot>::transpose(rows, transposed);
          }
        }
        const std::size_t last = (task % parts + 1) * layout.blocks / parts;
        for (std::size_t block = task % parts * layout.blocks / parts; block < last; ++block) {
          const std::size_t index = group * layout.blocks + block;
          const std::size_t left = p.problem.columns - block * integer_block;
          const ChannelBlock& channels = IntegerPlan::channel_block(io, index);
          const std::size_t column = group * p.problem.columns + block * integer_block;
          p.claim(io, row, count, column);
          IntegerGemm<Dot>::multiply(rows, IntegerPlan::weights_of<Element>(channels),
                                     integer_panel_width(left, Dot::tiles), sums);
          if constexpr (Dot::tiles.saturates) {
            correct<Dot>(p, io, index, rows, transposed, sums);
          }
          p.store<I>(io, channels, sums, row, count, column, left);
        }
      }
    });
  }

 private:
  /// Whether each task copies just the rows that it reads.
  static bool has_own_rows(const IntegerPlan& p) { return p.geometry.is_pointwise() && p.problem.groups == 1; }

  static std::size_t transposed_bytes(const IntegerLayout& layout, const IntegerPlan& p) {
    return layout.corrections != 0 ? divide_up(p.block, correction_rows) * transposed_chunk(layout.depth()) * 4 : 0;
  }

  template <class Dot>
  static void correct(const IntegerPlan& p, const Operands& io, std::size_t index,
                      const IntegerRows<typename Dot::Element>& rows, const std::int32_t* transposed,
                      std::int32_t* sums) {
    const IntegerLayout& layout = *io.packed<IntegerLayout>();
    const std::size_t blocks = p.problem.groups * layout.blocks;
    const auto* starts = reinterpret_cast<const std::uint32_t*>(io.packed<std::byte>() + layout.offset(blocks));
    if (layout.corrections != 0 && starts[index] != starts[index + 1]) {
      const auto* all = reinterpret_cast<const Correction*>(starts + blocks + 1);
      Corrections<Dot>::add(rows, transposed, all + starts[index], all + starts[index + 1], sums);
    }
  }
};

}  // namespace inlay::detail
