// The path of IntegerConv and IntegerDense that multiplies rows of input by panels of weights.
#pragma once

#include "inlay/kernels/integer/product/params.hpp"
#include "inlay/kernels/integer/product/windows.hpp"

namespace inlay::detail {

class IntegerDirectPath {
 public:
  /// The table is a segment of padding.
  [[gnu::cold, gnu::noinline]] static Status configure(Setup& setup, IntegerParams& p) {
    const Geometry& g = p.geometry;
    const IntegerLayout& layout = p.layout;
    const DotTile tile = setup.target().dot_tile(layout.dot);
    const bool corrects = layout.corrections != 0;
    const std::size_t size = layout.element_size();
    const std::size_t row_bytes =
        std::max<std::size_t>(g.fresh_pixels() * g.channels, 1) * size + (corrects ? layout.depth() : 0);
    // Weights that stay in L2 can be reread for every few rows. Larger ones should be streamed as seldom as possible,
    // past as many rows as L2 holds.
    const std::size_t cached_bytes = setup.target().integer_block_bytes();
    const bool weights_stay = layout.starts_offset() <= cached_bytes;
    const std::size_t most =
        weights_stay ? (tile.mr > 3 ? 96 : 32) : std::clamp<std::size_t>(cached_bytes / row_bytes, 64, 256);
    const std::size_t unit = !corrects ? tile.mr : g.pixels() > 2 * most ? correction_rows : correction_rows / 4;
    p.task_size = std::min(g.pixels(), round_up(divide_up(g.pixels(), divide_up(g.pixels(), most)), unit));

    p.streams = g.pixels() == 1 && layout.taps.segments == 1 && layout.starts_offset() > setup.target().caches.l1_bytes;

    const bool own_rows = has_own_rows(p);
    const std::size_t copied = ((own_rows ? p.task_size * g.channels : p.input_count) + integer_slack) * size;
    IntegerScratch& scratch = p.scratch;
    scratch.row_terms = round_up(p.task_size, unit) * p.sum_row_bytes();
    scratch.row_pointers = (layout.has_row_terms() ? 2 : 1) * scratch.row_terms;
    scratch.transposed =
        scratch.row_pointers + round_up(layout.taps.scratch_bytes(p.task_size, size) + integer_slack, buffer_alignment);
    scratch.input = scratch.transposed +
                    (corrects ? divide_up(p.task_size, correction_rows) * transposed_chunk(layout.depth()) * 4 : 0);
    const std::size_t windows = gathers(p) ? p.task_size * WindowGather(in_bytes(p)).pitch() + integer_slack : 0;
    setup.request_scratch(own_rows || never_copies(p) ? 0 : copied, scratch.input + (own_rows ? copied : windows));
    const std::size_t padding = (layout.taps.padding_size(g) + integer_slack) * size;
    INLAY_TRY_ASSIGN(std::byte * table, setup.allocate_table<std::byte>(padding));
    std::memset(table, layout.narrow() ? p.signed_zero_point() + (tile.unsigned_input ? 128 : 0) : 0, padding);
    setup.name_kernel(corrects ? "corrected"
                               : std::array{"widened", "dot", "paired"}[static_cast<std::size_t>(layout.dot)]);
    return {};
  }

  [[gnu::noinline]] static void run(const IntegerRun& run) {
    const IntegerParams& p = run.p;
    if (!has_own_rows(p) && !never_copies(p)) {
      run.copy_whole_input();
    }
    const std::size_t pixels = p.geometry.pixels();
    const std::size_t row_blocks = divide_up(pixels, p.task_size);
    const std::size_t parts = run.column_parts(row_blocks);
    const std::uint64_t cost = std::uint64_t{pixels} * p.problem.outputs() * (p.layout.depth() + 16) / 6;
    run.io.parallel(row_blocks * parts, cost, [&](std::size_t index, std::size_t worker) {
      const std::size_t row = index / parts * p.task_size;
      const Task task{.row = row,
                      .rows = std::min(p.task_size, pixels - row),
                      .panels = run.panels_of(index % parts, parts),
                      .scratch = run.io.worker_scratch<std::byte>(worker)};
      const std::byte* const* inputs = point_at_rows(run, task);
      for (std::size_t group = 0; group < p.problem.groups; ++group) {
        multiply(run, task, inputs, group);
      }
    });
  }

 private:
  /// Some rows by some panels of each group.
  struct Task {
    std::size_t row;
    std::size_t rows;
    IntegerRun::Panels panels;
    std::byte* scratch;
  };

  /// Whether each task copies just the rows that it reads.
  static bool has_own_rows(const IntegerParams& p) { return p.geometry.is_pointwise() && p.problem.groups == 1; }

  /// Whether each task copies its pixels' windows.
  static bool gathers(const IntegerParams& p) { return p.layout.taps.segments < p.geometry.kernel_rows(); }

  static Geometry in_bytes(const IntegerParams& p) {
    Geometry g = p.geometry;
    g.channels *= p.layout.element_size();
    return g;
  }

  static bool takes_stored_bytes(const IntegerParams& p) { return p.layout.narrow() && p.input_flip == 0; }

  /// No loop reads past a segment of whole blocks, or of whole pairs of them where there are corrections.
  static bool never_copies(const IntegerParams& p) {
    return takes_stored_bytes(p) && !gathers(p) &&
           p.layout.taps.segment_depth % (p.layout.corrections != 0 ? integer_slack : integer_block) == 0;
  }

  /// Fills the indirection buffer.
  static const std::byte* const* point_at_rows(const IntegerRun& run, const Task& task) {
    const IntegerParams& p = run.p;
    const std::size_t channels = p.geometry.channels;
    const std::size_t size = p.layout.element_size();
    const auto** table = reinterpret_cast<const std::byte**>(task.scratch + p.scratch.row_pointers);
    const auto point_along = [&, count = task.rows](const std::byte* row, std::size_t pitch) {
      for (std::size_t i = 0; i < count; ++i) {
        table[i] = row + i * pitch;
      }
      return table;
    };
    std::byte* own = task.scratch + p.scratch.input;
    if (gathers(p)) {
      const Geometry g = in_bytes(p);
      const WindowGather windows(g);
      windows.copy(run.io.shared_scratch, run.io.table<std::byte>(), task.row, task.rows, own);
      return point_along(own, windows.pitch());
    }
    if (!has_own_rows(p)) {
      Indirection taps = p.layout.taps;
      taps.segment_depth *= static_cast<std::uint32_t>(size);
      const std::byte* input = never_copies(p) ? run.io.input<std::byte>(0) : run.io.shared_scratch;
      taps.fill<std::byte>(in_bytes(p), input, run.io.table<std::byte>(), task.row, task.rows, table);
      return table;
    }
    // Bytes of the right sign are read where they are, if the rows after them can serve as slack.
    const bool in_place = never_copies(p) ||
                          (takes_stored_bytes(p) && (task.row + task.rows) * channels + integer_slack <= p.input_count);
    if (!in_place) {
      run.copy_input(task.row * channels, task.rows * channels, own);
    }
    return point_along(in_place ? run.io.input<std::byte>(0) + task.row * channels : own, channels * size);
  }

  static void multiply(const IntegerRun& run, const Task& task, const std::byte* const* inputs, std::size_t group) {
    const IntegerParams& p = run.p;
    const IntegerLayout& layout = p.layout;
    const DotKernels& dot = run.dot();
    const IntegerRows rows{.inputs = inputs,
                           .segment_stride = task.rows,
                           .input_offset = group * p.problem.channels,
                           .padded_depth = layout.padded_depth,
                           .segments = layout.taps.segments,
                           .rows = task.rows,
                           .streams = p.streams};
    auto* sums = reinterpret_cast<std::int32_t*>(task.scratch);
    auto* transposed = reinterpret_cast<std::int32_t*>(task.scratch + p.scratch.transposed);
    if (layout.corrections != 0) {
      dot.transpose_for_corrections(rows, transposed);
    }
    const RowTerms terms = layout.has_row_terms() ? row_terms(run, task, rows) : RowTerms{};
    for (std::size_t done = 0; done < task.panels.end - task.panels.first; ++done) {
      // With several rows the last panel comes first, since store() may write past it.
      const std::size_t index = p.streams ? task.panels.first + done : task.panels.end - 1 - done;
      const IntegerRun::Results results{task.row, task.rows, group, index, task.panels.first == 0};
      const IntegerPanel panel = run.panel(group, index);
      run.claim(results);
      dot.gemm(rows, panel, sums);
      if (layout.has_row_terms()) {
        run.micro.add_row_terms(terms, task.rows, sum_pitch(panel.width), sums);
      }
      if (const auto corrections = corrections_of(run, group * layout.group_panels + index); !corrections.empty()) {
        dot.add_corrections(rows, transposed, corrections, sums);
      }
      run.store(panel.bias, sums, results);
    }
  }

  static RowTerms row_terms(const IntegerRun& run, const Task& task, const IntegerRows& rows) {
    const IntegerLayout& layout = run.p.layout;
    auto* terms = reinterpret_cast<std::int32_t*>(task.scratch + run.p.scratch.row_terms);
    if (layout.dot == DotKind::PairedWords) {
      run.micro.sum_pairs(rows, terms);
      return {terms, 1, -1};
    }
    run.dot().gemm(rows, {run.io.packed<std::byte>() + layout.ones_offset(), layout.ones_width, zero_sums.data()},
                   terms);
    return {terms, integer_block, -run.p.problem.signed_weight_zero_point()};
  }

  static std::span<const Correction> corrections_of(const IntegerRun& run, std::size_t panel) {
    const IntegerLayout& layout = run.p.layout;
    if (layout.corrections == 0) {
      return {};
    }
    const auto* starts = reinterpret_cast<const std::uint32_t*>(run.io.packed<std::byte>() + layout.starts_offset());
    const auto* all = reinterpret_cast<const Correction*>(run.io.packed<std::byte>() + layout.corrections_offset());
    return {all + starts[panel], all + starts[panel + 1]};
  }
};

}  // namespace inlay::detail
