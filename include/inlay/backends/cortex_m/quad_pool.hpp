// IntegerPool and IntegerReduce for the CortexM backend. The rare forms go to the shared kernels.
#pragma once

#include "inlay/backends/cortex_m/plans.hpp"
#include "inlay/kernels/integer/pool.hpp"
#include "inlay/micro/rows/quad_pool.hpp"

namespace inlay::detail {

template <class Q, class Shared>
class QuadPoolKernel {
 public:
  enum class Rule : std::uint8_t { Other, Maximum, AsStored, InFixedPoint, InFloat, AsFraction };

  struct Params {
    Rule rule;
    DType type;
    typename Shared::Params shared;
  };

  [[gnu::cold]] static Status configure(const IntegerPool& layer, Setup& setup, Params& p) {
    const Pool& pool = layer.pool;
    const Geometry g = Geometry::sliding(pool.window, setup.shape(0), pool.kernel, pool.overhang);
    const bool slides = pool.kernel.size() <= 2 && always_meets_input(g.height) && always_meets_input(g.width);
    const bool is_padded = has_padding(g.height) || has_padding(g.width);
    const std::int64_t taps = slides ? g.height.kernel * g.width.kernel : 0;
    const bool is_short = setup.type(0) != DType::Int16 && taps <= 256;
    Rule rule = Rule::Other;
    if (slides && pool.op == PoolOp::Max) {
      rule = Rule::Maximum;
    } else if (slides && pool.op == PoolOp::Average && !(pool.count_padding && is_padded)) {
      // The rule is that of the shared kernel, whose choice for a padded window of bytes may depend on its place.
      rule = is_fixed_point(layer.ends) && stored_alike(layer.ends, setup.type(0)) ? Rule::AsStored
             : is_short && !is_fixed_point(layer.ends)                             ? Rule::InFloat
             : !is_short && (setup.type(0) == DType::Int16 || !is_padded)          ? Rule::AsFraction
                                                                                   : Rule::Other;
    }
    INLAY_TRY(plan(rule, layer.ends, g, {}, setup, p));
    return p.rule == Rule::Other ? Shared::configure(layer, setup, p.shared) : Status();
  }

  /// A mean over neighbouring axes is a pool with one window.
  [[gnu::cold]] static Status configure(const IntegerReduce& layer, Setup& setup, Params& p) {
    IntegerReduction reduction{};
    INLAY_TRY(reduction.configure(layer, setup));
    const Reduction& walk = reduction.walk;
    Geometry g(setup.output().count() / walk.width, walk.width);
    g.width.input = g.width.kernel = static_cast<std::int64_t>(walk.count);
    const bool is_pool = walk.op == ReduceOp::Mean && walk.count != 0 && walk.run.extent == walk.count &&
                         walk.run.steps[0] == static_cast<std::ptrdiff_t>(walk.width) && walk.kept.rank <= 1;
    const bool fits = largest_sum(setup.type(0), g) <= max_extent >> std::max<int>(reduction.factor.shift, 0);
    const Rule rule = !is_fixed_point(layer.ends) ? Rule::AsFraction : fits ? Rule::InFixedPoint : Rule::Other;
    INLAY_TRY(plan(is_pool ? rule : Rule::Other, layer.ends, g, reduction.factor, setup, p));
    return p.rule == Rule::Other ? Shared::configure(layer, setup, p.shared) : Status();
  }

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    if (p.rule == Rule::Other) {
      return Shared::run(p.shared, io);
    }
    p.type == DType::Int8    ? run_on<std::int8_t>(p.rule, io)
    : p.type == DType::UInt8 ? run_on<std::uint8_t>(p.rule, io)
                             : run_on<std::int16_t>(p.rule, io);
  }

 private:
  template <class Element>
  INLAY_FORCE_INLINE static void run_on(Rule rule, const Operands& io) {
    const PoolMean mean = rule == Rule::AsStored       ? mean_as_stored
                          : rule == Rule::InFixedPoint ? mean_in_fixed_point
                          : rule == Rule::InFloat      ? mean_in_float
                          : rule == Rule::AsFraction   ? mean_as_fraction
                                                       : nullptr;
    (rule == Rule::Maximum ? QuadPool<Q, Element, true>::run : QuadPool<Q, Element, false>::run)(
        *io.table<PoolPlan>(), mean, io.input<Element>(0), io.output<Element>());
  }

  static bool always_meets_input(const WindowAxis& a) {
    return a.dilation == 1 && a.input > 0 && a.kernel <= max_column_extent && a.pad_begin < a.kernel &&
           (a.output - 1) * a.stride - a.pad_begin < a.input;
  }
  static bool has_padding(const WindowAxis& a) {
    return a.pad_begin != 0 || (a.output - 1) * a.stride + a.kernel > a.input;
  }
  static std::int64_t largest_sum(DType type, const Geometry& g) {
    return (highest_stored(type) - lowest_stored(type) + 1) * std::min(g.height.kernel * g.width.kernel, max_extent);
  }

  /// The ratio of the scales as whole numbers. False if mean_as_fraction() could not be exact.
  [[gnu::cold]] static bool find_fraction(const IntegerEnds& ends, std::int64_t sum, PoolPlan& plan) {
    int above = 0;
    int below = 0;
    const double numerator = std::ldexp(std::frexp(ends.input.scale, &above), 24);
    const double denominator = std::ldexp(std::frexp(ends.output.quantization.scale, &below), 24);
    const double raised = std::ldexp(numerator, std::max(above - below, 0));
    const double lowered = std::ldexp(denominator, std::max(below - above, 0));
    const double taps = static_cast<double>(plan.height.kernel) * plan.width.kernel;
    if (raised * static_cast<double>(sum) >= 0x1p52 || lowered * taps >= 0x1p61) {
      return false;
    }
    plan.numerator = static_cast<std::uint64_t>(raised);
    plan.denominator = static_cast<std::uint64_t>(lowered);
    return true;
  }

  /// Leaves Rule::Other where the loops cannot take these types or sizes.
  [[gnu::cold]] static Status plan(Rule rule, const IntegerEnds& ends, const Geometry& g, FixedFactor factor,
                                   Setup& setup, Params& p) {
    p.rule = Rule::Other;
    p.type = setup.type(0);
    if (rule == Rule::Other || p.type != ends.output.type || !fits_32_bits(g) ||
        (rule != Rule::Maximum && largest_sum(p.type, g) > max_extent)) {
      return {};
    }
    PoolPlan plan;
    std::memset(static_cast<void*>(&plan), 0, sizeof plan);
    plan.height = narrowed(g.height);
    plan.width = narrowed(g.width);
    plan.batch = static_cast<std::uint32_t>(g.batch);
    plan.channels = static_cast<std::uint32_t>(g.channels);
    plan.input_zero_point = static_cast<std::int32_t>(ends.input.zero_point);
    plan.output_zero_point = static_cast<std::int32_t>(ends.output.quantization.zero_point);
    plan.low = ends.output.lowest();
    plan.high = ends.output.highest();
    plan.factor_over_count = factor;
    plan.ratio = std::min(ends.input.scale / ends.output.quantization.scale, 0x1p20F);
    plan.rounding = ends.output.rounding;
    if (rule == Rule::AsFraction && !find_fraction(ends, largest_sum(p.type, g), plan)) {
      return {};
    }
    INLAY_TRY_ASSIGN(PoolPlan * table, setup.allocate_table<PoolPlan>(1));
    std::memcpy(table, &plan, sizeof plan);
    p.rule = rule;
    setup.request_scratch(0);
    setup.name_kernel("pool");
    return {};
  }
};

}  // namespace inlay::detail
