// The DynamicDense kernel. It rounds the input to bytes, has the direct path leave int32 sums in the output, and scales
// them there. The zero points are known only then, so the packed product has none.
//
// The packed bytes are an IntegerLayout, and then a ColumnTerms for each 16 columns.
#pragma once

#include <numeric>

#include "inlay/kernels/common/epilogue.hpp"
#include "inlay/kernels/integer/product/kernel.hpp"
#include "inlay/layers/quantized_dense.hpp"

namespace inlay {
namespace detail {

inline IntegerProblem dynamic_problem(const Inputs& in) {
  return {.product = {.weight_zero_point = flip_of(in.type(1)), .output = {.type = DType::Int32}},
          .input_type = DType::UInt8,
          .weight_type = in.type(1),
          .bias_type = DType::Int32,
          .per_channel = false,
          .groups = 1,
          .columns = in.shape(1).count(0, 1),
          .channels = in.shape(1).count(1),
          .kernel_width = 1,
          .taps = 1};
}

[[gnu::cold]] inline void pack_column_terms(const IntegerProblem& problem, const Inputs& product, const Inputs& layer,
                                            ColumnTerms* terms) {
  std::fill_n(terms, divide_up(problem.columns, integer_block), ColumnTerms{});
  const IntegerWeights weights(problem, product);
  for (std::size_t column = 0; column < problem.columns; ++column) {
    const std::int64_t zero_point = (layer.has(3) ? layer.integer(3, column) : 0) - flip_of(problem.weight_type);
    const auto [positive, negative] = weights.totals(column);
    ColumnTerms& block = terms[column / integer_block];
    const std::size_t i = column % integer_block;
    block.scale[i] = static_cast<float>(layer.real(2, column));
    block.bias[i] = layer.has(4) ? static_cast<float>(layer.real(4, column)) : 0;
    block.negated_zero_point[i] = static_cast<std::int32_t>(-zero_point);
    block.negated_sum[i] =
        static_cast<std::int32_t>(zero_point * static_cast<std::int64_t>(problem.channels) - positive + negative);
  }
}

[[gnu::cold]] inline Status pack_dynamic_dense(Packing& packing) {
  INLAY_TRY(require_constant_weights(packing));
  const IntegerProblem problem = dynamic_problem(packing);
  if (problem.channels > max_extent / (4 * max_panel_width)) {
    return over_limit("{} weights for one output channel are too many", problem.channels);
  }
  // The layout is chosen as for an IntegerDense. Rows that are not known yet may be few, as in a decoder.
  const Shape& x = packing.shape(0);
  const TensorInfo input{DType::UInt8, x.is_static() ? x : Shape{2, packing.shape(1)[1]}};
  const TensorInfo scale{DType::Float32, {}};
  const float one = 1;
  const std::array<Operand, 4> operands{
      {{&input}, {&packing.input(1), true, packing.data(1)}, {}, {&scale, true, &one}}};
  Buffer unused;
  const Allocator allocator;
  const Packing product(operands, {unused, allocator}, packing.target());
  const IntegerLayout layout = IntegerLayoutChoice(problem, Window{}, product).choose();

  const std::size_t terms_offset = round_up(layout.bytes(), buffer_alignment);
  const std::size_t bytes = terms_offset + divide_up(problem.columns, integer_block) * sizeof(ColumnTerms);
  return packing.pack_as(PackedLayout::of(PackedFormat::DynamicBlocks, layout, 0b11110, bytes), [&](std::byte* packed) {
    IntegerPacker(problem, layout, product).fill(packed);
    std::fill(packed + layout.bytes(), packed + terms_offset, std::byte{0});
    pack_column_terms(problem, product, packing, reinterpret_cast<ColumnTerms*>(packed + terms_offset));
  });
}

}  // namespace detail

template <class Backend>
struct Kernel<DynamicDense, Backend> {
  /// The shared scratch holds a RoundedRow for each row, and then the rows' bytes.
  struct Params {
    detail::IntegerParams product;
    DynamicDense layer;
    std::size_t terms_offset;
    std::size_t bytes_offset;
    /// Whether any weight has a zero point, whose part in the result needs the sum of each row.
    bool needs_row_sums;
  };

  static Status pack(const DynamicDense& /*layer*/, Packing& packing) { return detail::pack_dynamic_dense(packing); }

  [[gnu::cold]] static Status configure(const DynamicDense& layer, Setup& setup, Params& p) {
    const detail::IntegerProblem problem = detail::dynamic_problem(setup);
    const std::size_t count = setup.input(0).count();
    const std::size_t rows = count / problem.channels;
    p.product = {.problem = problem, .geometry = {rows, problem.channels}, .input_count = count, .packed = true};
    p.product.adopt(setup.layout().described_as<detail::IntegerLayout>(), setup.target());
    INLAY_TRY(detail::IntegerDirectPath::configure(setup, p.product));
    p.layer = layer;
    p.terms_offset = detail::round_up(p.product.layout.bytes(), buffer_alignment);
    p.bytes_offset = detail::round_up(rows * sizeof(detail::RoundedRow), buffer_alignment);
    const auto* terms = reinterpret_cast<const detail::ColumnTerms*>(setup.packed<std::byte>() + p.terms_offset);
    for (const detail::ColumnTerms& block :
         std::span(terms, detail::divide_up(problem.columns, detail::integer_block))) {
      p.needs_row_sums = p.needs_row_sums || block.negated_zero_point != decltype(block.negated_zero_point){};
    }
    setup.request_scratch(p.bytes_offset + count, setup.needs().worker_scratch);
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    const std::size_t rows = p.product.geometry.pixels();
    const std::size_t depth = p.product.problem.channels;
    const std::size_t columns = p.product.problem.columns;
    const detail::FloatRange whole =
        p.layer.by_row ? detail::FloatRange{} : micro.range_of_floats(io.input<float>(0), rows * depth);
    auto* rounded = io.scratch<detail::RoundedRow>();
    auto* bytes = io.scratch<std::uint8_t>() + p.bytes_offset;
    io.parallel(rows, std::uint64_t{rows} * depth * 8, [&](std::size_t row, std::size_t /*worker*/) {
      const float* x = io.input<float>(0) + row * depth;
      rounded[row] = round_row(p, io, x, p.layer.by_row ? micro.range_of_floats(x, depth) : whole, bytes + row * depth);
    });

    const void* const input = bytes;
    Operands within = io;
    within.inputs = &input;
    detail::IntegerDirectPath::run(
        {p.product, detail::integer_products(detail::LevelsOf<Backend>{}, io.chosen.level), within});

    const auto* terms = reinterpret_cast<const detail::ColumnTerms*>(io.packed<std::byte>() + p.terms_offset);
    io.parallel(rows, std::uint64_t{rows} * columns * 8, [&](std::size_t row, std::size_t /*worker*/) {
      float* y = io.output<float>() + row * columns;
      micro.scale_sums(rounded[row], terms, columns, y);
      detail::Epilogue{.rest = p.layer.activation}.finish(micro, y, 1, columns, columns);
    });
  }

 private:
  static detail::RoundedRow round_row(const Params& p, const Operands& io, const float* x, detail::FloatRange range,
                                      std::uint8_t* bytes) {
    const std::size_t depth = p.product.problem.channels;
    const float scale = range.high == range.low ? 1 : (range.high - range.low) / 255;
    const auto stored = [&](float real, std::uint8_t zero_point) {
      return detail::convert_element<std::uint8_t>(std::nearbyint(real / scale) + static_cast<float>(zero_point));
    };
    const std::uint8_t zero_point = stored(-range.low, 0);
    const IntegerOutput output{.type = DType::UInt8, .quantization = {scale, zero_point}};
    for (std::size_t k = detail::micro_kernels<Backend>(io).quantize(x, depth, output, true, bytes); k < depth; ++k) {
      bytes[k] = stored(x[k], zero_point);
    }
    const std::uint32_t sum = p.needs_row_sums ? std::accumulate(bytes, bytes + depth, 0U) : 0;
    return {scale, zero_point, static_cast<std::int32_t>(sum)};
  }
};

}  // namespace inlay
