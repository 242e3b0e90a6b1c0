// IntegerConv and IntegerDense on micro/column_product.hpp. Layers that are not 8-bit at both ends, or that have three
// spatial axes, take the plain kernel. Packed weights and plans are the same for every processor.
#pragma once

#include "inlay/kernels/integer_problem.hpp"
#include "inlay/micro/column_product.hpp"

namespace inlay::detail {

inline void set_factor(QuadFactors& factors, std::size_t lane, FixedFactor factor) {
  factors.factor[lane] = factor.mantissa;
  factors.left[lane] = static_cast<std::uint8_t>(std::max<std::int32_t>(factor.shift, 0));
  factors.right[lane] = static_cast<std::uint8_t>(std::max<std::int32_t>(-factor.shift, 0));
}

template <class Q>
class ColumnKernel {
 public:
  enum class Path : std::uint8_t { Plain, Dense, Depthwise };

  /// The other paths find all that they need in the table, so constant Params leave nothing in a firmware's flash.
  struct Params {
    Path path;
    IntegerProblem problem;
    Geometry geometry;
  };

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    if (p.path == Path::Plain) {
      return plain_integer_product(IntegerProblem(p.problem), Geometry(p.geometry), io);
    }
    const bool depthwise = p.path == Path::Depthwise;
    const Rounding rounding = p.problem.product.output.rounding;
    Product::run(*io.table<ColumnPlan>(),
                 rounding == Rounding::NearestEven   ? multiplier<Rounding::NearestEven>(depthwise)
                 : rounding == Rounding::FixedDouble ? multiplier<Rounding::FixedDouble>(depthwise)
                                                     : multiplier<Rounding::FixedSingle>(depthwise),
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
    const std::size_t outputs = is_depthwise(p) ? p.outputs() : p.columns;
    const std::size_t quads = divide_up(outputs, quad_lanes);
    const std::size_t quad_bytes = sizeof(QuadChannels) + quad_lanes * packed_depth(p);
    const std::size_t bytes = p.outputs() / outputs * quads * quad_bytes + quad_chunk;
    INLAY_TRY_ASSIGN(std::byte * packed, packing.allocate<std::byte>(bytes));
    std::memset(packed, 0, bytes);
    for (std::size_t o = 0; o < p.outputs(); ++o) {
      const std::size_t quad = o / outputs * quads + o % outputs / quad_lanes;
      pack_channel(p, packing, o, o % outputs % quad_lanes, packed + quad * quad_bytes);
    }
    for (std::size_t input = 1; input <= 3; ++input) {
      packing.consume(input);
    }
    return {};
  }

  [[gnu::cold]] static Status configure(const IntegerProblem& p, const Geometry& g, Setup& setup, Params& params) {
    params = {setup.packed() == nullptr ? Path::Plain : is_depthwise(p) ? Path::Depthwise : Path::Dense, p, g};
    if (params.path == Path::Plain) {
      return configure_plain_integer_product(p, setup);
    }
    if (!fits(g.height) || !fits(g.width) || std::max(setup.input(0).count(), p.taps * g.channels) > most) {
      return over_limit("its input or its window is too large for 32-bit arithmetic");
    }
    INLAY_TRY_ASSIGN(std::byte * table, setup.allocate_table<std::byte>(sizeof(ColumnPlan)));
    std::memset(table, 0, sizeof(ColumnPlan));
    ColumnPlan& plan = *reinterpret_cast<ColumnPlan*>(table);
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
  static constexpr std::int32_t most = 1 << 30;

  template <Rounding rounding>
  INLAY_FORCE_INLINE static typename Product::Multiply multiplier(bool depthwise) {
    return depthwise ? &Product::template depthwise<rounding> : &Product::template dense<rounding>;
  }

  static bool is_depthwise(const IntegerProblem& p) { return p.groups > 1 && p.channels == 1 && p.columns == 1; }
  static std::size_t packed_depth(const IntegerProblem& p) {
    return is_depthwise(p) ? p.taps : round_up(p.taps * p.channels, 4);
  }
  static std::int32_t input_zero_point(const IntegerProblem& p) {
    return static_cast<std::int32_t>(p.product.input.zero_point - flip_of(p.input_type));
  }
  static std::int32_t weight_zero_point(const IntegerProblem& p) {
    return static_cast<std::int32_t>(p.product.weight_zero_point - flip_of(p.weight_type));
  }

  static bool fits(const WindowAxis& a) { return a.output * a.stride + a.pad_begin + a.span() + a.dilation <= most; }
  static bool one_tap_inside(const WindowAxis& a) {
    return a.kernel == 1 && a.pad_begin == 0 && (a.output - 1) * a.stride < a.input;
  }
  static ColumnAxis narrowed(const WindowAxis& a) {
    const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
    return {narrow(a.input),  narrow(a.output),   narrow(a.kernel),
            narrow(a.stride), narrow(a.dilation), narrow(a.pad_begin)};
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
                                         std::size_t lane, std::byte* quad) {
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
    set_factor(channels.factors, lane,
               p.product.output.rounding == Rounding::NearestEven
                   ? FixedFactor{std::bit_cast<std::int32_t>(p.float_factor(scale)), 0}
                   : p.fixed_factor(scale));
  }
};

}  // namespace inlay::detail
