// IntegerConv and IntegerDense for the CortexM backend. What QuadLayout does not suit takes the plain kernel.
#pragma once

#include "inlay/backends/cortex_m/plans.hpp"
#include "inlay/backends/cortex_m/quad_layout.hpp"
#include "inlay/micro/depthwise/quad_depthwise.hpp"
#include "inlay/micro/gemm/column_product.hpp"

namespace inlay::detail {

template <class Q>
class ColumnKernel {
 public:
  enum class Path : std::uint8_t { Plain, OnePixel, TwoPixels, Depthwise };

  /// The other paths find all that they need in the table, so constant Params leave nothing in a firmware's flash.
  struct Params {
    Path path;
    QuadScaling scaling;
    /// Bytes with no zero point.
    bool has_plain_weights;
    IntegerProblem problem;
    Geometry geometry;
  };

  /// All the choosing is inlined, so that a generated model links only the loops that it takes.
  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    if (p.path == Path::Plain) {
      return plain_integer_product(IntegerProblem(p.problem), Geometry(p.geometry), io);
    }
    switch (p.scaling) {
      case QuadScaling::Small: return run_scaled<QuadScaling::Small>(p, io);
      case QuadScaling::Float: return run_scaled<QuadScaling::Float>(p, io);
      case QuadScaling::General: return run_scaled<QuadScaling::General>(p, io);
    }
  }

 protected:
  [[gnu::cold]] static Status pack(const IntegerProduct& product, std::int64_t group_count, Packing& packing) {
    if (!packing.known(1)) {
      return unsupported("its weights must be constants");
    }
    const IntegerProblem p = IntegerProblem::of(product, group_count, packing);
    INLAY_TRY(p.check_constants(packing));
    if (!QuadLayout::suits(p, packing)) {
      return {};
    }
    const QuadLayout layout = QuadLayout::of(p, packing);
    return packing.pack_as(PackedLayout::of(PackedFormat::IntegerQuads, layout, 0b1110, layout.bytes()),
                           [&](std::byte* packed) { layout.fill(p, packing, packed); });
  }

  [[gnu::cold]] static Status configure(const IntegerProblem& p, const Geometry& g, Setup& setup, Params& params) {
    params = {Path::Plain, {}, false, p, g};
    if (setup.packed() == nullptr) {
      return configure_plain_integer_product(p, setup);
    }
    if (!fits_32_bits(g) || p.taps * g.channels > max_column_extent) {
      return over_limit("its input or its window is too large for 32-bit arithmetic");
    }
    const auto layout = setup.layout().described_as<QuadLayout>();
    // A pair's scratch is five or six columns, which fewer pixels would not repay.
    constexpr std::size_t least_paired_pixels = 4;
    params.path = layout.depthwise                    ? Path::Depthwise
                  : g.pixels() >= least_paired_pixels ? Path::TwoPixels
                                                      : Path::OnePixel;
    params.scaling = layout.scaling;
    params.has_plain_weights = !layout.nibbles && p.signed_weight_zero_point() == 0;
    INLAY_TRY_ASSIGN(ColumnPlan * table, allocate_plan<ColumnPlan>(setup));
    ColumnPlan& plan = *table;
    describe_input(p, g, layout, plan);
    describe_output(p.product.output, plan);

    const std::size_t column = std::size_t{plan.padded_depth} * layout.input_size;
    const std::size_t scratch = layout.depthwise ? tap_offset_bytes(p.taps) + round_up(plan.channel_bytes, 4)
                                : params.path == Path::TwoPixels ? 4 * std::size_t{plan.padded_depth} + column
                                                                 : column * (plan.direct != 0 ? 0 : 1);
    // Past the start, since 0 means none.
    plan.widened_offset = static_cast<std::uint32_t>(layout.nibbles ? scratch + 4 : 0);
    setup.request_scratch(layout.nibbles ? plan.widened_offset + round_up(quad_lanes * plan.padded_depth, 32)
                                         : scratch);

    const bool copies_whole_windows =
        !layout.depthwise && p.groups == 1 && (plan.direct == 0 || params.path == Path::TwoPixels);
    const std::size_t pixels_in_flight = copies_whole_windows ? 0 : params.path == Path::TwoPixels ? 2 : 1;
    setup.allow_overlap(lead(g, layout.input_size, p.outputs() * plan.output_size, pixels_in_flight));
    setup.name_kernel(layout.depthwise                 ? "depthwise"
                      : params.path == Path::TwoPixels ? "pairs"
                      : plan.direct != 0               ? "direct"
                                                       : "column");
    return {};
  }

 private:
  template <QuadScaling Scaling>
  INLAY_FORCE_INLINE static void run_scaled(const Params& p, const Operands& io) {
    if (p.problem.input_type == DType::Int16) {
      run_on<std::int16_t, Scaling>(p, io);
    } else if (p.problem.input_type == DType::UInt8 && p.path == Path::Depthwise) {
      run_depthwise<std::uint8_t, Scaling>(p, io);
    } else {
      run_on<std::int8_t, Scaling>(p, io);
    }
  }

  template <class Element, QuadScaling Scaling>
  INLAY_FORCE_INLINE static void run_depthwise(const Params& p, const Operands& io) {
    DepthwiseLoop<Q>::run(*io.table<ColumnPlan>(), QuadDepthwise<Q, Element, Scaling>::choose(p.has_plain_weights),
                          io.input<std::byte>(0), io.packed<std::byte>(), io.output<std::byte>(), io.shared_scratch);
  }

  template <class Element, QuadScaling Scaling>
  INLAY_FORCE_INLINE static void run_on(const Params& p, const Operands& io) {
    using Product = ColumnProduct<Q, Element, Scaling>;
    if (p.path == Path::Depthwise) {
      return run_depthwise<Element, Scaling>(p, io);
    }
    const bool pairs = p.path == Path::TwoPixels;
    ColumnLoop<Q>::run(*io.table<ColumnPlan>(), Product::choose(pairs, p.has_plain_weights), pairs,
                       io.input<std::byte>(0), io.packed<std::byte>(), io.output<std::byte>(), io.shared_scratch);
  }

  [[gnu::cold]] static void describe_input(const IntegerProblem& p, const Geometry& g, const QuadLayout& layout,
                                           ColumnPlan& plan) {
    const auto is_one_tap_inside = [](const WindowAxis& a) {
      return a.kernel == 1 && a.pad_begin == 0 && (a.output - 1) * a.stride < a.input;
    };
    plan.height = narrowed(g.height);
    plan.width = narrowed(g.width);
    plan.pixels = static_cast<std::uint32_t>(g.pixels());
    plan.pixel_bytes = static_cast<std::int32_t>(g.channels * layout.input_size);
    plan.row_bytes = plan.width.input * plan.pixel_bytes;
    plan.groups = static_cast<std::uint32_t>(layout.depthwise ? 1 : p.groups);
    plan.channel_bytes = static_cast<std::uint32_t>(g.channels / plan.groups * layout.input_size);
    plan.outputs = static_cast<std::uint32_t>(p.outputs() / plan.groups);
    plan.depth = static_cast<std::uint32_t>(p.taps * p.channels);
    plan.padded_depth = round_up(plan.depth, 4);
    plan.quad_bytes = layout.quad_bytes;
    plan.run = plan.groups == 1 && plan.width.dilation == 1 ? plan.width.kernel : 1;
    const auto zero_point = static_cast<std::uint32_t>(layout.input_zero_point(p));
    plan.padding = layout.input_size == 1 ? (zero_point & 0xff) * 0x01010101U : (zero_point & 0xffff) * 0x10001U;
    plan.weight_zero_point = p.signed_weight_zero_point();
    plan.input_size = layout.input_size;
    plan.input_flip = flip_of(p.input_type);
    plan.direct =
        is_one_tap_inside(g.height) && is_one_tap_inside(g.width) && plan.input_flip == 0 && plan.depth % 4 == 0;
    plan.consecutive = plan.direct != 0 && g.height.output == g.height.input && g.width.output == g.width.input &&
                       plan.groups == 1 && plan.outputs >= quad_lanes;
  }

  [[gnu::cold]] static void describe_output(const IntegerOutput& output, ColumnPlan& plan) {
    plan.output_zero_point = static_cast<std::int32_t>(output.quantization.zero_point);
    plan.low = output.lowest();
    plan.high = output.highest();
    set_narrowing(output, plan.narrowing);
    plan.output_type = output.type;
    plan.output_size = static_cast<std::uint8_t>(size_of(output.type));
    plan.rounding = output.rounding;
  }

  /// How far the output must begin before the input, so that it never reaches a window that is still needed. When a
  /// pixel's window is last read, that pixel and those after it, `pixels_in_flight` in all, may have been written.
  [[gnu::cold]] static std::size_t lead(const Geometry& g, std::size_t input_size, std::size_t output_pitch,
                                        std::size_t pixels_in_flight) {
    const auto corner = [](const WindowAxis& a, std::size_t i) {
      return static_cast<std::size_t>(
          std::clamp<std::int64_t>(static_cast<std::int64_t>(i) * a.stride - a.pad_begin, 0, a.input));
    };
    const auto rows = static_cast<std::size_t>(g.height.output);
    std::size_t lead = 0;
    std::size_t needed = ~std::size_t{0};
    for (std::size_t pixel = g.pixels(); pixel-- > 0;) {
      const std::size_t line = pixel / g.line_pixels();
      const std::size_t row = line / rows * static_cast<std::size_t>(g.height.input) + corner(g.height, line % rows);
      const std::size_t first =
          row * static_cast<std::size_t>(g.width.input) + corner(g.width, pixel % g.line_pixels());
      needed = std::min(needed, first * g.channels * input_size);
      const std::size_t written = std::min(pixel + pixels_in_flight, g.pixels()) * output_pitch;
      lead = std::max(lead, written - std::min(written, needed));
    }
    return lead;
  }
};

}  // namespace inlay::detail
