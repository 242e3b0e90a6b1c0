// The BlockDense kernel.
#pragma once

#include "inlay/kernels/matmul/blocked_product.hpp"
#include "inlay/layers/quantized_dense.hpp"
#include "inlay/micro/block_table.hpp"

namespace inlay {
namespace detail {

template <class... Isas>
const BlockProducts& block_products(LevelList<Isas...> /*levels*/, LevelIndex level) {
  static constexpr std::array tables{BlockProducts::of<Isas>()...};
  return tables[level];
}

inline const BlockProducts& block_products(CompiledLevels /*levels*/, LevelIndex level) {
  return *CompiledLevels::all()[level].blocks;
}

/// One column's weights of one block, from the layer's order into words.
inline void pack_block_words(const BlockLayout& layout, const std::uint8_t* source, std::byte* word) {
  const std::size_t bytes = layout.block * layout.bits / 8;
  for (std::size_t first = 0; first < bytes; first += 4, word += word_row_bytes) {
    std::array<std::uint8_t, 4> b{};
    std::copy_n(source + first, std::min<std::size_t>(4, bytes - first), b.begin());
    const auto join = [](int low, int high) { return static_cast<std::uint8_t>((low & 15) | (high & 15) << 4); };
    if (layout.bits == 4) {
      b = {join(b[0], b[2]), join(b[0] >> 4, b[2] >> 4), join(b[1], b[3]), join(b[1] >> 4, b[3] >> 4)};
    }
    std::memcpy(word, b.data(), b.size());
  }
}

[[gnu::noinline]] inline void pack_block_panels(const BlockLayout& layout, const Inputs& in, std::byte* packed) {
  std::memset(packed, 0, layout.panels() * layout.panel_bytes());
  const std::size_t blocks = layout.blocks();
  const std::size_t source_bytes = layout.block * layout.bits / 8;
  for (std::size_t column = 0; column < layout.columns; ++column) {
    const std::size_t lane = column % block_panel_width;
    std::byte* panel = packed + column / block_panel_width * layout.panel_bytes();
    reinterpret_cast<float*>(panel)[lane] = in.has(4) ? static_cast<float>(in.real(4, column)) : 0;
    std::byte* block = panel + word_row_bytes;
    for (std::size_t i = column * blocks; i < (column + 1) * blocks; ++i, block += layout.block_bytes()) {
      reinterpret_cast<float*>(block)[lane] = static_cast<float>(in.real(2, i));
      if (in.has(3)) {
        block[word_row_bytes + lane] = in.data<std::byte>(3)[i];
      }
      pack_block_words(layout, in.data<std::uint8_t>(1) + i * source_bytes,
                       block + layout.words_offset() + lane * sizeof(std::int32_t));
    }
  }
}

}  // namespace detail

template <class Backend>
struct Kernel<BlockDense, Backend> {
  enum class Path : std::uint8_t { Nibbles, OneRow, Widened };

  /// The shared scratch holds the rounded runs; then, off the path of nibbles, the floats that they stand for; and then
  /// the arranged row.
  struct Params {
    detail::BlockLayout layout;
    Path path;
    bool rounds_input;
    detail::GemmTile tile;
    detail::Blocking blocking;
    std::size_t floats_offset;
    std::size_t fields_offset;
    Unary activation;
  };

  [[gnu::cold]] static Status pack(const BlockDense& layer, Packing& packing) {
    INLAY_TRY(detail::require_constant_weights(packing));
    const auto bits = static_cast<std::size_t>(layer.bits);
    const detail::BlockLayout layout{.bits = bits,
                                     .columns = packing.shape(1).count(0, 1),
                                     .depth = static_cast<std::size_t>(layer.depth),
                                     .block = packing.shape(1).count(2) * 8 / bits,
                                     .zero_point_bytes = packing.has(3) ? detail::block_panel_width : 0};
    return packing.pack_as(detail::PackedLayout::of(detail::PackedFormat::BlockPanels, layout, 0b11110,
                                                    layout.panels() * layout.panel_bytes()),
                           [&](std::byte* packed) { detail::pack_block_panels(layout, packing, packed); });
  }

  [[gnu::cold]] static Status configure(const BlockDense& layer, Setup& setup, Params& p) {
    const detail::Target& target = setup.target();
    const auto layout = setup.layout().described_as<detail::BlockLayout>();
    const std::size_t rows = setup.output().count() / layout.columns;
    const bool nibbles = layer.rounds_input && target.has_nibble_dot;
    const Path path = nibbles ? Path::Nibbles : rows == 1 ? Path::OneRow : Path::Widened;
    const std::size_t run_bytes = layer.rounds_input ? row_runs(layout) * sizeof(detail::RoundedRun) : 0;
    const std::size_t float_bytes = layer.rounds_input && !nibbles ? layout.depth * sizeof(float) : 0;

    // A task's rows stay in L2 while its weights stream past.
    const std::size_t row_bytes = nibbles ? run_bytes : layout.depth * sizeof(float);
    const std::size_t most_rows =
        std::clamp<std::size_t>(target.gemm_block_bytes() / row_bytes, 48, detail::Blocking::max_block_rows) / 24 * 24;
    const std::size_t unit = std::max(detail::block_panel_width, target.floats.nr());
    constexpr std::size_t wanted_tasks = 8;
    constexpr std::size_t least_task_weights = 65536;
    const std::size_t task_columns =
        rows == 1 ? std::max(std::min<std::size_t>(detail::divide_up(layout.columns, wanted_tasks), 1024),
                             least_task_weights / layout.depth)
                  : std::min<std::size_t>(detail::divide_up(layout.columns, wanted_tasks), 256);
    p = {.layout = layout,
         .path = path,
         .rounds_input = layer.rounds_input,
         .tile = target.floats,
         .blocking = {rows, layout.columns, layout.depth, std::min(rows, most_rows),
                      detail::round_up(task_columns, unit)},
         .floats_offset = rows * run_bytes,
         .fields_offset = rows * (run_bytes + float_bytes),
         .activation = layer.activation};
    setup.request_scratch(
        p.fields_offset + (path == Path::OneRow ? detail::field_row_size(layout) * sizeof(float) : 0),
        path == Path::Widened ? detail::widened_panel_bytes(p.tile, layout.columns, layout.depth) : 0);
    setup.name_kernel(std::array{"nibbles", "row", "widened"}[static_cast<std::size_t>(path)]);
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    const detail::BlockProducts& products = detail::block_products(detail::LevelsOf<Backend>{}, io.chosen.level);
    const detail::BlockLayout& layout = p.layout;
    const float* input = p.rounds_input ? round_input(p, products, io) : io.input<float>(0);
    auto* fields = reinterpret_cast<float*>(io.shared_scratch + p.fields_offset);
    if (p.path == Path::OneRow) {
      products.arrange_row(layout, input, fields);
    }
    io.parallel(p.blocking.count(), p.blocking.cost(), [&](std::size_t index, std::size_t worker) {
      const detail::Blocking::Block block = p.blocking.block(index);
      const detail::BlockTask task{
          .panels = io.packed<std::byte>() + block.column / detail::block_panel_width * layout.panel_bytes(),
          .rows = block.rows,
          .columns = block.columns,
          .output = io.output<float>() + block.row * layout.columns + block.column,
          .output_stride = layout.columns};
      if (p.path == Path::Nibbles) {
        products.multiply_rounded(layout, io.scratch<detail::RoundedRun>() + block.row * row_runs(layout), task);
      } else if (p.path == Path::OneRow) {
        products.multiply_row(layout, fields, task);
      } else {
        multiply_widened(p, products, io, input + block.row * layout.depth, task, io.worker_scratch<float>(worker));
      }
      detail::Epilogue{.rest = p.activation}.finish(detail::micro_kernels<Backend>(io), task.output, task.rows,
                                                    task.columns, task.output_stride);
    });
  }

 private:
  static std::size_t row_runs(const detail::BlockLayout& layout) {
    return detail::divide_up(layout.depth, detail::RoundedRun::size);
  }

  /// Returns where the rounded values are as floats, if the path takes those.
  static const float* round_input(const Params& p, const detail::BlockProducts& products, const Operands& io) {
    const std::size_t depth = p.layout.depth;
    auto* floats = reinterpret_cast<float*>(io.shared_scratch + p.floats_offset);
    io.parallel(p.blocking.rows, std::uint64_t{p.blocking.rows} * depth * 8, [&](std::size_t row, std::size_t) {
      detail::RoundedRun* runs = io.scratch<detail::RoundedRun>() + row * row_runs(p.layout);
      products.round_runs(io.input<float>(0) + row * depth, depth, runs);
      for (std::size_t k = 0; p.path != Path::Nibbles && k < depth; ++k) {
        const detail::RoundedRun& run = runs[k / detail::RoundedRun::size];
        floats[row * depth + k] = run.scale * static_cast<float>(run.steps[k % detail::RoundedRun::size]);
      }
    });
    return floats;
  }

  static void multiply_widened(const Params& p, const detail::BlockProducts& products, const Operands& io,
                               const float* input, const detail::BlockTask& task, float* panel) {
    const detail::BlockLayout& layout = p.layout;
    for (std::size_t first = 0; first < task.columns; first += p.tile.nr()) {
      const std::size_t columns = std::min(p.tile.nr(), task.columns - first);
      const std::size_t width = detail::round_up(columns, p.tile.lanes);
      for (std::size_t column = first; column < first + width; column += products.lanes) {
        products.widen(layout, task.panels + column / detail::block_panel_width * layout.panel_bytes(),
                       column % detail::block_panel_width, panel + (column - first), width);
      }
      detail::multiply_block(detail::micro_kernels<Backend>(io), {task.rows, columns, layout.depth, task.rows, columns},
                             0, {input, layout.depth, panel, task.output + first, task.output_stride});
    }
  }
};

}  // namespace inlay
