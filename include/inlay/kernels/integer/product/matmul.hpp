// The IntegerMatMul kernel. Each run packs a matrix of b as weights are packed, and then takes the direct path.
#pragma once

#include "inlay/kernels/integer/product/kernel.hpp"
#include "inlay/kernels/matmul/matmul_plan.hpp"

namespace inlay {
namespace detail {

/// A worker's scratch is the packed matrix, and then the direct path's own.
struct IntegerMatMulPlan {
  MatMulPlan matrices;
  /// For one matrix.
  IntegerParams product;
  ChannelBlock factors;
  std::size_t packed_bytes;
  std::size_t ones_offset;

  [[gnu::cold]] Status configure(const IntegerMatMul& layer, Setup& setup) {
    const MatMulPlan& m = matrices = MatMulPlan::of({false, layer.transpose_b}, setup);
    if (m.depth > max_extent / (2 * max_panel_width)) {
      return over_limit("a sum of {} products is too long", m.depth);
    }
    const IntegerProblem problem{.product = {layer.a, layer.b.zero_point, layer.output},
                                 .input_type = setup.type(0),
                                 .weight_type = setup.type(1),
                                 .bias_type = DType::Int32,
                                 .per_channel = false,
                                 .groups = 1,
                                 .columns = m.columns,
                                 .channels = m.depth,
                                 .kernel_width = 1,
                                 .taps = 1};
    // Only a product of bytes that is exact for any weights will do.
    const DotTile bytes = setup.target().dot_tile(DotKind::Bytes);
    const bool narrow = setup.target().bytes && !bytes.saturates && !bytes.adds_in_words;
    IntegerLayout layout =
        IntegerLayout::of(problem, setup.target(), IntegerPath::Direct, narrow ? DotKind::Bytes : DotKind::Words,
                          Indirection::of(false, 1, std::max<std::size_t>(m.depth, 1)));
    layout.small_factors = problem.has_small_factor(layer.b.scale);
    if (narrow && problem.signed_weight_zero_point() != 0) {
      layout.ones_width = static_cast<std::uint32_t>(integer_panel_width(1, bytes));
    }
    product = {.problem = problem, .geometry = {m.rows, m.depth}, .input_count = m.rows * m.depth, .packed = true};
    product.adopt(layout, setup.target());
    for (std::size_t column = 0; column < integer_block; ++column) {
      problem.describe_factor(layer.b.scale, factors, column);
    }
    INLAY_TRY(IntegerDirectPath::configure(setup, product));
    packed_bytes = layout.bytes();
    ones_offset = layout.ones_offset();
    setup.request_scratch(0, packed_bytes + setup.needs().worker_scratch);
    return {};
  }

  void run(const IntegerProducts& micro, const Operands& io) const {
    const MatMulPlan& m = matrices;
    const std::size_t count = m.batch.count();
    io.parallel(count, std::uint64_t{count} * (m.rows / 6 + 1) * m.columns * m.depth,
                [&](std::size_t index, std::size_t worker) {
                  const void* const a = io.input<std::byte>(0) + m.offset(m.a, index);
                  void* const y =
                      io.output<std::byte>() + index * m.rows * m.columns * product.requantization.element_size;
                  auto* packed = io.worker_scratch<std::byte>(worker);
                  Operands within = io;
                  within.inputs = &a;
                  within.outputs = &y;
                  within.packed_data = packed;
                  within.first_worker_scratch = packed + packed_bytes;
                  // A lone matrix shares out its rows instead.
                  within.executor = count == 1 ? io.executor : nullptr;
                  const IntegerRun run{product, micro, within};
                  pack(run, io.input<std::uint8_t>(1) + m.offset(m.b, index), packed);
                  IntegerDirectPath::run(run);
                });
  }

 private:
  void pack(const IntegerRun& run, const std::uint8_t* b, std::byte* packed) const {
    const IntegerLayout& layout = product.layout;
    std::memset(packed, 0, packed_bytes);
    for (std::size_t index = 0; index < layout.group_panels; ++index) {
      const std::size_t width = layout.width(index);
      const std::size_t columns = std::min<std::size_t>(width, matrices.columns - index * layout.nr);
      const std::uint8_t* source = b + index * layout.nr * matrices.b.outer_stride;
      std::byte* start = packed + index * product.panel_bytes;
      std::byte* weights = start + IntegerLayout::weights_offset(width);
      std::fill_n(reinterpret_cast<ChannelBlock*>(start + IntegerLayout::factors_offset(width)),
                  sum_pitch(width) / integer_block, factors);
      if (layout.narrow()) {
        place(source, columns, width, reinterpret_cast<std::int8_t*>(weights));
        undo_zero_point(run, run.panel(0, index), reinterpret_cast<std::int32_t*>(start));
      } else {
        place(source, columns, width, reinterpret_cast<std::int16_t*>(weights));
      }
    }
    for (std::size_t k = 0; layout.ones_width != 0 && k < matrices.depth; ++k) {
      packed[ones_offset + layout.position(0, k, 0, layout.ones_width)] = std::byte{1};
    }
  }

  /// Bytes keep their zero point, and words lose it.
  template <class Element>
  [[gnu::noinline]] void place(const std::uint8_t* source, std::size_t columns, std::size_t width,
                               Element* panel) const {
    // Local copies, since stores of bytes might otherwise change them.
    const IntegerLayout layout = product.layout;
    const std::size_t depth = matrices.depth;
    const std::size_t depth_stride = matrices.b.depth_stride;
    const std::size_t column_stride = matrices.b.outer_stride;
    const std::uint8_t flip = flip_of(product.problem.weight_type);
    const std::int32_t zero_point = sizeof(Element) == 1 ? 0 : product.problem.signed_weight_zero_point();
    for (std::size_t k = 0; k < depth; ++k, source += depth_stride) {
      Element* to = panel + layout.position(0, k, 0, width);
      for (std::size_t column = 0; column < columns; ++column) {
        to[column * layout.kr] =
            static_cast<Element>(static_cast<std::int8_t>(source[column * column_stride] ^ flip) - zero_point);
      }
    }
  }

  /// Sets a bias that was zeros to minus the sums of a row that is all a's zero point. The table is such a row.
  void undo_zero_point(const IntegerRun& run, const IntegerPanel& panel, std::int32_t* bias) const {
    const auto* row = run.io.table<std::byte>();
    std::array<std::int32_t, 2 * max_panel_width> sums;
    run.dot().gemm({.inputs = &row,
                    .segment_stride = 0,
                    .input_offset = 0,
                    .padded_depth = product.layout.padded_depth,
                    .segments = 1,
                    .rows = 1},
                   panel, sums.data());
    const std::int64_t input = product.signed_zero_point() + (product.input_flip ^ flip_of(product.problem.input_type));
    const std::int64_t row_term =
        input * static_cast<std::int64_t>(matrices.depth) * product.problem.signed_weight_zero_point();
    for (std::size_t column = 0; column < panel.width; ++column) {
      bias[column] = static_cast<std::int32_t>(row_term - sums[column]);
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerMatMul, Backend> {
  using Params = detail::IntegerMatMulPlan;

  static Status configure(const IntegerMatMul& layer, Setup& setup, Params& plan) {
    return plan.configure(layer, setup);
  }

  static void run(const Params& plan, const Operands& io) {
    plan.run(detail::integer_products(detail::LevelsOf<Backend>{}, io.chosen.level), io);
  }
};

}  // namespace inlay
