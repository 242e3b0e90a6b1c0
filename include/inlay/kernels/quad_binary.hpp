// IntegerBinary for the CortexM backend: TFLite's sums and differences of equal shapes, four elements at a time. All
// else goes to the shared kernel.
#pragma once

#include "inlay/kernels/column_conv.hpp"
#include "inlay/kernels/integer_binary.hpp"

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
    p.by_quads = layer.op != BinaryOp::Mul && layer.output.rounding == Rounding::FixedDouble &&
                 size_of(layer.output.type) == 1 && setup.input(0).count() == count &&
                 setup.input(1).count() == count && count % quad_lanes == 0;
    if (!p.by_quads) {
      return {};
    }
    INLAY_TRY_ASSIGN(std::byte * table, setup.allocate_table<std::byte>(sizeof(Plan)));
    std::memset(table, 0, sizeof(Plan));
    Plan& plan = *reinterpret_cast<Plan*>(table);
    const IntegerArithmetic f = IntegerArithmetic::of(layer);
    for (std::size_t lane = 0; lane < quad_lanes; ++lane) {
      // The inputs' factors are at most a half, so their left shifts are free for the headroom.
      set_factor(plan.a, lane, f.a);
      set_factor(plan.b, lane, f.b);
      set_factor(plan.result, lane, f.result);
      plan.a.left[lane] = plan.b.left[lane] = static_cast<std::uint8_t>(f.headroom);
    }
    plan.narrowing = narrowing_of(layer.output);
    plan.a_zero_point = static_cast<std::int32_t>(layer.a.zero_point - plan.narrowing.flip);
    plan.b_zero_point = static_cast<std::int32_t>(layer.b.zero_point - plan.narrowing.flip);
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
  struct Plan {
    QuadFactors a;
    QuadFactors b;
    QuadFactors result;
    std::int32_t a_zero_point;
    std::int32_t b_zero_point;
    std::int32_t b_sign;
    ScalarIntegers::Narrowing narrowing;
  };

  [[gnu::noinline]] static void add(const Plan& plan, std::size_t count, const std::uint8_t* a, const std::uint8_t* b,
                                    std::uint8_t* output) {
    const typename Q::Narrower narrower(plan.narrowing);
    const std::uint8_t flip = plan.narrowing.flip;
    for (std::size_t i = 0; i < count; i += quad_lanes) {
      const auto x = Q::scale_fixed(Q::widen(a + i, flip, plan.a_zero_point), plan.a);
      const auto y = Q::scale_fixed(Q::widen(b + i, flip, plan.b_zero_point), plan.b);
      narrower.store(output + i, Q::scale_fixed(Q::add(x, Q::multiply(y, Q::splat(plan.b_sign))), plan.result));
    }
  }
};

}  // namespace inlay::detail
