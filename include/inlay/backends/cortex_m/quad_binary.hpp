// IntegerBinary for the CortexM backend: TFLite's sums and differences of equal shapes, four elements at a time. All
// else goes to the shared kernel.
#pragma once

#include "inlay/backends/cortex_m/column_conv.hpp"
#include "inlay/kernels/integer/binary.hpp"

namespace inlay::detail {

template <class Q, class Shared>
struct QuadBinaryKernel {
  struct Params {
    bool by_quads;
    typename Shared::Params shared;
  };

  [[gnu::cold]] static Status configure(const IntegerBinary& layer, Setup& setup, Params& p) {
    INLAY_TRY(Shared::configure(layer, setup, p.shared));
    const std::size_t count = setup.output().count();
    const IntegerArithmetic f = IntegerArithmetic::of(layer);
    p.by_quads = is_small(f.result) && layer.op != BinaryOp::Mul && layer.output.rounding == Rounding::FixedDouble &&
                 size_of(layer.output.type) == 1 && setup.input(0).count() == count &&
                 setup.input(1).count() == count && count % quad_lanes == 0;
    if (!p.by_quads) {
      return {};
    }
    INLAY_TRY_ASSIGN(Plan * table, allocate_plan<Plan>(setup));
    Plan& plan = *table;
    for (std::size_t lane = 0; lane < quad_lanes; ++lane) {
      set_factor(plan.result, lane, f.result);
    }
    plan.narrowing = narrowing_of(layer.output);
    plan.a = Side::of(f.a, f.headroom, layer.a.zero_point - plan.narrowing.flip);
    plan.b = Side::of(f.b, f.headroom, layer.b.zero_point - plan.narrowing.flip);
    plan.b_sign = layer.op == BinaryOp::Sub ? -1 : 1;
    setup.name_kernel("quads");
    return {};
  }

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    if (!p.by_quads) {
      return Shared::run(p.shared, io);
    }
    add(*io.table<Plan>(), p.shared.count, io.input<std::uint8_t>(0), io.input<std::uint8_t>(1),
        io.output<std::uint8_t>());
  }

 private:
  struct Side {
    QuadFactors factors;
    std::int32_t raise;
    std::int32_t zero_point;

    /// A factor is small or exactly a half, which is a quarter of twice the input.
    static Side of(FixedFactor factor, std::int32_t headroom, std::int64_t zero_point) {
      Side side{{}, (is_small(factor) ? 1 : 2) << headroom, static_cast<std::int32_t>(zero_point)};
      for (std::size_t lane = 0; lane < quad_lanes; ++lane) {
        set_factor(side.factors, lane, is_small(factor) ? factor : FixedFactor{factor.mantissa, -1});
      }
      return side;
    }

    [[nodiscard]] INLAY_FORCE_INLINE typename Q::Quad scaled(const std::uint8_t* from, std::uint8_t flip) const {
      return Q::scale_fixed(Q::multiply(Q::widen(from, flip, zero_point), Q::splat(raise)), factors);
    }
  };

  struct Plan {
    Side a;
    Side b;
    QuadFactors result;
    std::int32_t b_sign;
    Narrowing narrowing;
  };

  [[gnu::noinline]] static void add(const Plan& plan, std::size_t count, const std::uint8_t* a, const std::uint8_t* b,
                                    std::uint8_t* output) {
    typename Q::Narrower narrower(plan.narrowing);
    const std::uint8_t flip = plan.narrowing.flip;
    for (std::size_t i = 0; i < count; i += quad_lanes) {
      const auto x = plan.a.scaled(a + i, flip);
      const auto y = plan.b.scaled(b + i, flip);
      narrower.store(output + i, Q::scale_fixed(Q::add(x, Q::multiply(y, Q::splat(plan.b_sign))), plan.result));
    }
  }
};

}  // namespace inlay::detail
