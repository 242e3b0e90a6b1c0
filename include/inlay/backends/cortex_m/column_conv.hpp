// IntegerConv and IntegerDense on micro/gemm/column_product.hpp. Layers that are not 8-bit at both ends, or that have
// three spatial axes, take the plain kernel. Packed weights and plans are the same for every processor.
#pragma once

#include "inlay/kernels/integer/product/problem.hpp"
#include "inlay/micro/gemm/column_product.hpp"

namespace inlay::detail {

inline constexpr std::int32_t max_column_extent = 1 << 30;

[[gnu::cold]] inline bool fits_32_bits(const Geometry& g) {
  const auto fits = [](const WindowAxis& a) {
    return a.output * a.stride + a.pad_begin + a.span() + a.dilation <= max_column_extent;
  };
  return fits(g.height) && fits(g.width) &&
         g.height.input * g.width.input * static_cast<std::int64_t>(g.channels) <= max_column_extent;
}

[[gnu::cold]] inline ColumnAxis narrowed(const WindowAxis& a) {
  const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
  return {narrow(a.input),  narrow(a.output),   narrow(a.kernel),
          narrow(a.stride), narrow(a.dilation), narrow(a.pad_begin)};
}

/// A table of one Plan, with zeros between its members too, so that generated headers repeat exactly.
template <class Plan>
Result<Plan*> allocate_plan(Setup& setup) {
  INLAY_TRY_ASSIGN(Plan * plan, setup.allocate_table<Plan>(1));
  std::memset(plan, 0, sizeof(Plan));
  return plan;
}

/// Whether a factor suits QuadScaling::Small.
constexpr bool is_small(FixedFactor factor) { return factor.shift < 0 || factor.mantissa == 0; }

inline void set_factor(QuadFactors& factors, std::size_t lane, FixedFactor factor) {
  // This one also takes every sum to 0.
  factor = factor.mantissa == 0 ? FixedFactor{1 << 30, -32} : factor;
  factors.factor[lane] = factor.mantissa;
  factors.shift[lane] = static_cast<std::int8_t>(factor.shift);
  factors.dropped[lane] = static_cast<std::uint8_t>(-factor.shift - 1);
}

template <class Q>
class ColumnKernel {
 public:
  enum class Path : std::uint8_t { Plain, Dense, Depthwise };

  /// The other paths find all that they need in the table, so constant Params leave nothing in a firmware's flash.
  struct Params {
    Path path;
    QuadScaling scaling;
    IntegerProblem problem;
    Geometry geometry;
  };

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    if (p.path == Path::Plain) {
      return plain_integer_product(IntegerProblem(p.problem), Geometry(p.geometry), io);
    }
    const bool depthwise = p.path == Path::Depthwise;
    using enum QuadScaling;
    Product::run(*io.table<ColumnPlan>(),
                 p.scaling == Float         ? multiplier<Float>(depthwise)
                 : p.scaling == Small       ? multiplier<Small>(depthwise)
                 : p.scaling == FixedDouble ? multiplier<FixedDouble>(depthwise)
                                            : multiplier<FixedSingle>(depthwise),
                 depthwise, io.input<std::int8_t>(0), io.packed<std::byte>(), io.output<std::uint8_t>(),
                 io.scratch<std::int8_t>());
  }

 protected:
  [[gnu::cold]] static Status pack(const IntegerProduct& product, std::int64_t group_count, Packing& packing) {
    if (!packing.known(1)) {
      return unsupported("its weights must be constants");
    }
    const IntegerProblem p = IntegerProblem::of(product, group_count, packing);
    INLAY_TRY(p.check_constants(packing));
    if (size_of(p.input_type) != 1 || size_of(product.output.type) != 1 || packing.shape(1).rank() > 4 ||
        packing.input(1).count() == 0) {
      return {};
    }
    const std::size_t bytes = quad_offset(p, p.outputs() - 1) + quad_bytes(p);
    return packing.pack_as(PackedLayout::of(PackedFormat::IntegerQuads, quad_bytes(p), 0b1110, bytes),
                           [&](std::byte* packed) {
                             std::memset(packed, 0, bytes);
                             for (std::size_t o = 0; o < p.outputs(); ++o) {
                               pack_channel(p, packing, o, packed + quad_offset(p, o));
                             }
                           });
  }

  [[gnu::cold]] static Status configure(const IntegerProblem& p, const Geometry& g, Setup& setup, Params& params) {
    params = {Path::Plain, {}, p, g};
    if (setup.packed() == nullptr) {
      return configure_plain_integer_product(p, setup);
    }
    params.path = is_depthwise(p) ? Path::Depthwise : Path::Dense;
    params.scaling = scaling(p, setup.packed<std::byte>());
    if (!fits_32_bits(g) || p.taps * g.channels > max_column_extent) {
      return over_limit("its input or its window is too large for 32-bit arithmetic");
    }
    INLAY_TRY_ASSIGN(ColumnPlan * table, allocate_plan<ColumnPlan>(setup));
    ColumnPlan& plan = *table;
    plan.height = narrowed(g.height);
    plan.width = narrowed(g.width);
    plan.batch = static_cast<std::uint32_t>(g.batch);
    plan.groups = static_cast<std::uint32_t>(is_depthwise(p) ? 1 : p.groups);
    plan.channels = static_cast<std::uint32_t>(g.channels / plan.groups);
    plan.outputs = static_cast<std::uint32_t>(p.outputs() / plan.groups);
    plan.depth = static_cast<std::uint32_t>(p.taps * plan.channels);
    plan.column_bytes = static_cast<std::uint32_t>(round_up(plan.depth + (plan.channels % 4 == 0 ? 0 : 3), 4));
    plan.run = plan.groups == 1 && plan.width.dilation == 1 ? plan.width.kernel : 1;
    plan.input_zero_point = input_zero_point(p);
    plan.weight_zero_point = weight_zero_point(p);
    plan.narrowing = narrowing_of(p.product.output);
    plan.input_flip = flip_of(p.input_type);
    plan.direct = one_tap_inside(g.height) && one_tap_inside(g.width) && plan.input_flip == 0 && plan.channels % 4 == 0;
    setup.request_scratch(plan.direct != 0 ? 0 : plan.column_bytes);
    setup.allow_overlap(lead(g, p.outputs()));
    setup.name_kernel(is_depthwise(p) ? "depthwise" : plan.direct != 0 ? "direct" : "column");
    return {};
  }

 private:
  using Product = ColumnProduct<Q>;

  template <QuadScaling Scaling>
  INLAY_FORCE_INLINE static typename Product::Multiply multiplier(bool depthwise) {
    return depthwise ? &Product::template depthwise<Scaling> : &Product::template dense<Scaling>;
  }

  static bool is_depthwise(const IntegerProblem& p) { return p.groups > 1 && p.channels == 1 && p.columns == 1; }
  static std::size_t packed_depth(const IntegerProblem& p) {
    return is_depthwise(p) ? p.taps : round_up(p.taps * p.channels, 4);
  }
  /// Quads do not cross the end of a group.
  static std::size_t group_outputs(const IntegerProblem& p) { return is_depthwise(p) ? p.outputs() : p.columns; }
  static std::size_t lane_of(const IntegerProblem& p, std::size_t o) { return o % group_outputs(p) % quad_lanes; }
  static std::size_t quad_bytes(const IntegerProblem& p) { return sizeof(QuadChannels) + quad_lanes * packed_depth(p); }
  static std::size_t quad_offset(const IntegerProblem& p, std::size_t o) {
    const std::size_t outputs = group_outputs(p);
    return (o / outputs * divide_up(outputs, quad_lanes) + o % outputs / quad_lanes) * quad_bytes(p);
  }

  [[gnu::cold]] static QuadScaling scaling(const IntegerProblem& p, const std::byte* packed) {
    if (const Rounding rounding = p.product.output.rounding; rounding != Rounding::FixedDouble) {
      return rounding == Rounding::NearestEven ? QuadScaling::Float : QuadScaling::FixedSingle;
    }
    for (std::size_t o = 0; o < p.outputs(); ++o) {
      if (reinterpret_cast<const QuadChannels*>(packed + quad_offset(p, o))->factors.shift[lane_of(p, o)] >= 0) {
        return QuadScaling::FixedDouble;
      }
    }
    return QuadScaling::Small;
  }

  static std::int32_t input_zero_point(const IntegerProblem& p) {
    return static_cast<std::int32_t>(p.product.input.zero_point - flip_of(p.input_type));
  }
  static std::int32_t weight_zero_point(const IntegerProblem& p) {
    return static_cast<std::int32_t>(p.product.weight_zero_point - flip_of(p.weight_type));
  }

  static bool one_tap_inside(const WindowAxis& a) {
    return a.kernel == 1 && a.pad_begin == 0 && (a.output - 1) * a.stride < a.input;
  }

  /// How far the output must begin before the input, for no pixel to end beyond the corner of its own window or of a
  /// later one.
  [[gnu::cold]] static std::size_t lead(const Geometry& g, std::size_t outputs) {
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
      needed = std::min(needed, first * g.channels);
      const std::size_t written = (pixel + 1) * outputs;
      lead = std::max(lead, written - std::min(written, needed));
    }
    return lead;
  }

  [[gnu::cold]] static void pack_channel(const IntegerProblem& p, const Packing& packing, std::size_t o,
                                         std::byte* quad) {
    const std::size_t lane = lane_of(p, o);
    const std::size_t depth = p.taps * p.channels;
    const std::uint8_t* source = packing.data<std::uint8_t>(1) + o * depth;
    auto* weights = reinterpret_cast<std::int8_t*>(quad + sizeof(QuadChannels));
    const std::size_t chunk = is_depthwise(p) ? 1 : quad_chunk;
    std::int64_t total = 0;
    for (std::size_t k = 0; k < depth; ++k) {
      const std::size_t first = k - k % chunk;
      const auto weight = static_cast<std::int8_t>(source[k] ^ flip_of(p.weight_type));
      weights[first * quad_lanes + lane * std::min(chunk, packed_depth(p) - first) + k % chunk] = weight;
      total += weight - weight_zero_point(p);
    }
    auto& channels = *reinterpret_cast<QuadChannels*>(quad);
    channels.bias[lane] = ScalarIntegers::add(static_cast<std::int32_t>(packing.has(2) ? packing.integer(2, o) : 0),
                                              static_cast<std::int32_t>(-total * input_zero_point(p)));
    const float scale = packing.data<float>(3)[p.per_channel ? o : 0];
    if (p.product.output.rounding == Rounding::NearestEven) {
      channels.factors.factor[lane] = std::bit_cast<std::int32_t>(p.float_factor(scale));
    } else {
      set_factor(channels.factors, lane, p.fixed_factor(scale));
    }
  }
};

}  // namespace inlay::detail
