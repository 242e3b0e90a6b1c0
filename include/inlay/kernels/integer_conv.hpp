// The IntegerConv and IntegerDense kernels. The input is first copied in the form that the Dot multiplies, with slack
// behind it, so that the inner loops never handle a tail.
#pragma once

#include "inlay/isa/neon_integers.hpp"
#include "inlay/isa/x86_integers.hpp"
#include "inlay/kernels/conv_depthwise.hpp"
#include "inlay/kernels/integer_packing.hpp"
#include "inlay/kernels/matrix_product.hpp"

namespace inlay {
namespace detail {

template <class Backend>
class IntegerProductKernel {
 public:
  struct Params {
    IntegerProblem problem;
    Geometry geometry;
    Requantization requantization;
    Blocking blocking;
    std::size_t input_count;
    std::size_t table_columns;
    /// In the worker's scratch: sums, then pointers, then a pointwise layer's rows of input.
    std::size_t pointers_offset;
    std::size_t rows_offset;
    bool pointwise;
  };

  static void run(const Params& p, const Operands& io) {
    if constexpr (Backend::tuned) {
      if (const auto* layout = io.packed<IntegerLayout>()) {
        return layout->depthwise ? run_depthwise(p, io)
               : layout->narrow  ? run_gemm<Narrow>(p, io)
                                 : run_gemm<Wide>(p, io);
      }
    }
    plain_integer_product(p.problem, p.geometry, io);
  }

 protected:
  static Status pack(const IntegerProduct& product, std::int64_t groups, bool contiguous_rows, Packing& packing) {
    if (!packing.known(1)) {
      return unsupported("its weights must be constants");
    }
    const IntegerProblem problem = IntegerProblem::of(product, groups, packing);
    INLAY_TRY(problem.check_constants(packing));
    // Sums of int16 products need 64 bits, unless the layer asks for them as they wrap in 32.
    const bool fits = product.output.type == DType::Int32
                          ? size_of(problem.input_type) == 1 || product.input.zero_point == 0
                          : size_of(problem.input_type) == 1 && size_of(product.output.type) == 1;
    if (!Backend::tuned || !fits || packing.input(1).count() == 0) {
      return {};
    }
    return IntegerPacker(problem, packing).pack(Wide::tiles, Narrow::tiles, Wide::pair_position, contiguous_rows);
  }

  [[gnu::cold]] static Status configure(const IntegerProblem& problem, const Geometry& geometry, Setup& setup,
                                        Params& p) {
    p.problem = problem;
    p.geometry = geometry;
    const auto* layout = setup.packed<IntegerLayout>();
    if (layout == nullptr) {
      return configure_plain_integer_product(problem, setup);
    }
    const IntegerOutput& output = problem.product.output;
    p.requantization = {output.rounding, output.type == DType::Int32, narrowing_of(output)};
    p.input_count = setup.input(0).count();
    return layout->depthwise ? configure_depthwise(setup, p) : configure_gemm(*layout, setup, p);
  }

 private:
  using Isa = IntegerIsa<typename Backend::Vectors>;
  using I = typename Isa::Integers;
  using Wide = typename Isa::WideDot;
  using Narrow = typename Isa::NarrowDot;
  static constexpr std::size_t slack = 2 * integer_block;
  static constexpr std::size_t row_bytes = integer_block * sizeof(std::int32_t);

  [[gnu::cold]] static Status configure_gemm(const IntegerLayout& layout, Setup& setup, Params& p) {
    const Geometry& g = p.geometry;
    const DotTiles& tiles = layout.narrow ? Narrow::tiles : Wide::tiles;
    p.pointwise = g.is_pointwise() && p.problem.groups == 1;
    // Requantizing costs a call for each block of rows and channels, so blocks are tall.
    p.blocking =
        Blocking::of(tiles.rows, integer_block, g.pixels(), p.problem.columns, p.problem.taps * p.problem.channels,
                     tiles.element_size, g.fresh_pixels() * g.channels * tiles.element_size, 8);
    const std::size_t rows = p.blocking.block_rows;
    p.pointers_offset = (rows + tiles.rows) * row_bytes;
    p.rows_offset =
        p.pointers_offset + round_up(layout.taps.scratch_bytes(rows, tiles.element_size) + slack, buffer_alignment);
    const std::size_t copied = ((p.pointwise ? rows * g.channels : p.input_count) + slack) * tiles.element_size;
    setup.request_scratch(p.pointwise ? 0 : copied, p.rows_offset + (p.pointwise ? copied : 0));
    const std::size_t padding = (layout.taps.padding_size(g) + slack) * tiles.element_size;
    INLAY_TRY_ASSIGN(std::byte * table, setup.allocate_table<std::byte>(padding));
    std::memset(table, layout.narrow ? signed_zero_point(p) : 0, padding);
    setup.name_kernel(layout.narrow ? "dot" : "widened");
    return {};
  }

  /// The table holds each tap's place among a line's pointers, then zeros for the padding.
  [[gnu::cold]] static Status configure_depthwise(Setup& setup, Params& p) {
    Geometry& g = p.geometry;
    g.channels *= p.problem.columns;
    INLAY_TRY_ASSIGN(p.table_columns, depthwise_columns(g, integer_depthwise_pixels));
    const std::size_t taps = round_up(g.taps(), 2);
    INLAY_TRY_ASSIGN(std::uint32_t* table, setup.allocate_table<std::uint32_t>(taps + g.channels + slack));
    std::fill_n(table, taps + g.channels + slack, 0);
    for (std::size_t tap = 0; tap < g.taps(); ++tap) {
      table[tap] = static_cast<std::uint32_t>(tap / g.kernel_width() * p.table_columns +
                                              tap % g.kernel_width() * static_cast<std::size_t>(g.width.dilation));
    }
    p.pointers_offset = (g.line_pixels() + integer_depthwise_pixels) * row_bytes;
    setup.request_scratch((p.input_count * p.problem.columns + slack) * sizeof(std::int16_t),
                          p.pointers_offset + g.kernel_rows() * p.table_columns * 8);
    setup.name_kernel("depthwise");
    return {};
  }

  static std::int16_t signed_zero_point(const Params& p) {
    return static_cast<std::int16_t>(p.problem.product.input.zero_point - flip_of(p.problem.input_type));
  }

  template <class Element>
  [[gnu::noinline]] static void copy_input(const Params& p, const Operands& io, std::size_t first, std::size_t count,
                                           Element* to) {
    const std::uint8_t flip = flip_of(p.problem.input_type);
    if (size_of(p.problem.input_type) == sizeof(Element) && flip == 0) {
      return copy_bytes(to, io.input<Element>(0) + first, count * sizeof(Element));
    }
    const std::uint8_t* from = io.input<std::uint8_t>(0) + first;
    const std::int16_t zero_point = sizeof(Element) == 1 ? 0 : signed_zero_point(p);
    std::size_t i = 0;
    for (; i + integer_block <= count; i += integer_block) {
      if constexpr (sizeof(Element) == 1) {
        std::array<std::uint8_t, integer_block> bytes;
        std::transform(from + i, from + i + integer_block, bytes.begin(),
                       [](std::uint8_t byte) { return byte ^ 0x80; });
        std::memcpy(to + i, bytes.data(), integer_block);
      } else {
        I::widen(from + i, flip, zero_point, to + i);
      }
    }
    for (; i < count; ++i) {
      to[i] = static_cast<Element>(static_cast<std::int8_t>(from[i] ^ flip) - zero_point);
    }
  }

  /// Hands `multiply` the weights of one block of channels, and stores the sums that it leaves.
  template <class Element, class Multiply>
  static void finish_block(const Params& p, const Operands& io, std::size_t block, const std::int32_t* sums,
                           std::size_t row, std::size_t rows, std::size_t column, std::size_t columns,
                           Multiply multiply) {
    const std::byte* packed = io.packed<std::byte>() + io.packed<IntegerLayout>()->offset(block);
    multiply(reinterpret_cast<const Element*>(packed + sizeof(ChannelBlock)));
    const std::size_t stride = p.problem.outputs();
    requantize<I>(sums, rows, std::min(integer_block, columns), *reinterpret_cast<const ChannelBlock*>(packed),
                  p.requantization,
                  io.output<std::byte>() + (row * stride + column) * size_of(p.problem.product.output.type), stride);
  }

  template <class Dot>
  static void run_gemm(const Params& p, const Operands& io) {
    using Element = typename Dot::Element;
    const IntegerLayout& layout = *io.packed<IntegerLayout>();
    const std::size_t channels = p.geometry.channels;
    if (!p.pointwise) {
      copy_input(p, io, 0, p.input_count, io.scratch<Element>());
    }
    io.parallel(p.blocking.count(), p.blocking.cost() * p.problem.groups, [&](std::size_t index, std::size_t worker) {
      const Blocking::Block block = p.blocking.block(index);
      auto* sums = io.worker_scratch<std::int32_t>(worker);
      const auto** table = reinterpret_cast<const Element**>(io.worker_scratch<std::byte>(worker) + p.pointers_offset);
      if (p.pointwise) {
        auto* rows = reinterpret_cast<Element*>(io.worker_scratch<std::byte>(worker) + p.rows_offset);
        copy_input(p, io, block.row * channels, block.rows * channels, rows);
        for (std::size_t row = 0; row < block.rows; ++row) {
          table[row] = rows + row * channels;
        }
      } else {
        layout.taps.fill<Element>(p.geometry, io.scratch<Element>(), io.table<Element>(), block.row, block.rows, table);
      }
      for (std::size_t group = 0; group < p.problem.groups; ++group) {
        const IntegerRows<Element> rows{
            table, block.rows, group * p.problem.channels, layout.taps.segments, layout.padded_depth, block.rows};
        for (std::size_t column = block.column; column < block.column + block.columns; column += integer_block) {
          const std::size_t left = p.problem.columns - column;
          finish_block<Element>(p, io, group * layout.blocks + column / integer_block, sums, block.row, block.rows,
                                group * p.problem.columns + column, left, [&](const Element* panel) {
                                  IntegerGemm<Dot>::multiply(rows, panel, integer_panel_width(left), sums);
                                });
        }
      }
    });
  }

  static void run_depthwise(const Params& p, const Operands& io) {
    const Geometry& g = p.geometry;
    auto* input = io.scratch<std::int16_t>();
    std::int16_t* unrepeated = input + p.input_count * (p.problem.columns - 1);
    copy_input(p, io, 0, p.input_count, unrepeated);
    if (p.problem.columns > 1) {
      repeat_channels(unrepeated, p.input_count, p.problem.columns, input);
    }
    const std::size_t pairs = divide_up(g.taps(), 2);
    const auto* zeros = reinterpret_cast<const std::int16_t*>(io.table<std::uint32_t>() + 2 * pairs);
    io.parallel(
        g.lines(), std::uint64_t{2} * g.pixels() * g.channels * g.taps(), [&](std::size_t line, std::size_t worker) {
          auto* sums = io.worker_scratch<std::int32_t>(worker);
          const auto** table =
              reinterpret_cast<const std::int16_t**>(io.worker_scratch<std::byte>(worker) + p.pointers_offset);
          point_at_line<std::int16_t>(g, input, line, p.table_columns, zeros, table);
          for (std::size_t channel = 0; channel < g.channels; channel += integer_block) {
            finish_block<std::int16_t>(p, io, channel / integer_block, sums, line * g.line_pixels(), g.line_pixels(),
                                       channel, g.channels - channel, [&](const std::int16_t* weights) {
                                         integer_depthwise<Wide>(table, io.table<std::uint32_t>(), pairs,
                                                                 static_cast<std::size_t>(g.width.stride),
                                                                 g.line_pixels(), channel, weights, sums);
                                       });
          }
        });
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerConv, Backend> : detail::IntegerProductKernel<Backend> {
  using Base = detail::IntegerProductKernel<Backend>;

  static Status pack(const IntegerConv& layer, Packing& packing) {
    return Base::pack(layer.product, layer.groups, layer.window.dilations.empty() || layer.window.dilations.back() == 1,
                      packing);
  }

  static Status configure(const IntegerConv& layer, Setup& setup, typename Base::Params& params) {
    return Base::configure(
        detail::IntegerProblem::of(layer.product, layer.groups, setup),
        detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1))), setup, params);
  }
};

template <class Backend>
struct Kernel<IntegerDense, Backend> : detail::IntegerProductKernel<Backend> {
  using Base = detail::IntegerProductKernel<Backend>;

  static Status pack(const IntegerDense& layer, Packing& packing) {
    return Base::pack(layer.product, 1, true, packing);
  }

  static Status configure(const IntegerDense& layer, Setup& setup, typename Base::Params& params) {
    const std::size_t last = setup.shape(0).rank() - 1;
    const detail::Geometry rows{setup.shape(0).count(0, last), setup.shape(0).count(last)};
    return Base::configure(detail::IntegerProblem::of(layer.product, 1, setup), rows, setup, params);
  }
};

}  // namespace inlay
