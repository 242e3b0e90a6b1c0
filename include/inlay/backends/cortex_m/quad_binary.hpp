// IntegerBinary for the CortexM backend: TFLite's sums, differences and products of bytes of equal shapes, a quad at a
// time. All else goes to the shared kernel.
#pragma once

#include "inlay/backends/cortex_m/plans.hpp"
#include "inlay/backends/cortex_m/quad_layout.hpp"
#include "inlay/kernels/integer/binary.hpp"

namespace inlay::detail {

template <class Q, class Shared>
struct QuadBinaryKernel {
  struct Params {
    bool by_quads;
    /// Whether input 1 is the one with the larger scale.
    bool swaps;
    typename Shared::Params shared;
  };

  [[gnu::cold]] static Status configure(const IntegerBinary& layer, Setup& setup, Params& p) {
    INLAY_TRY(Shared::configure(layer, setup, p.shared));
    const std::size_t count = setup.output().count();
    const IntegerArithmetic& f = p.shared.arithmetic;
    p.by_quads = is_small(f.result) && layer.output.rounding == Rounding::FixedDouble &&
                 size_of(layer.output.type) == 1 && setup.input(0).count() == count && setup.input(1).count() == count;
    if (!p.by_quads) {
      return {};
    }
    p.swaps = layer.b.scale > layer.a.scale;
    const std::int32_t a_sign = 1;
    const std::int32_t b_sign = layer.op == BinaryOp::Sub ? -1 : 1;
    // A factor is small or exactly a half, which is a quarter of twice the input.
    const FixedFactor finer = p.swaps ? f.a : f.b;
    INLAY_TRY_ASSIGN(Plan * table, allocate_plan<Plan>(setup));
    Plan& plan = *table;
    for (std::size_t lane = 0; lane < quad_lanes; ++lane) {
      set_factor(plan.result, lane, f.result);
      set_factor(plan.finer, lane, is_small(finer) ? finer : FixedFactor{finer.mantissa, -1});
    }
    const bool multiplies = layer.op == BinaryOp::Mul;
    plan.coarser_raise = multiplies ? 1 : (p.swaps ? b_sign : a_sign) * (1 << (f.headroom - 1));
    plan.finer_raise = multiplies ? 1 : (is_small(finer) ? 1 : 2) << f.headroom;
    plan.coarser_offset = -plan.coarser_raise * static_cast<std::int32_t>((p.swaps ? layer.b : layer.a).zero_point);
    plan.finer_offset = -plan.finer_raise * static_cast<std::int32_t>((p.swaps ? layer.a : layer.b).zero_point);
    plan.finer_sign = p.swaps ? a_sign : b_sign;
    set_narrowing(layer.output, plan.narrowing);
    setup.name_kernel("quads");
    return {};
  }

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    if (!p.by_quads) {
      return Shared::run(p.shared, io);
    }
    p.shared.arithmetic.layer.output.type == DType::Int8 ? run_on<std::int8_t>(p, io) : run_on<std::uint8_t>(p, io);
  }

 private:
  /// An input x becomes x * raise + offset. That of the larger scale then needs no factor.
  struct Plan {
    QuadFactors result;
    QuadFactors finer;
    std::int32_t coarser_raise;
    std::int32_t coarser_offset;
    std::int32_t finer_raise;
    std::int32_t finer_offset;
    std::int32_t finer_sign;
    Narrowing narrowing;
  };

  template <class Element>
  INLAY_FORCE_INLINE static void run_on(const Params& p, const Operands& io) {
    const auto combine =
        p.shared.arithmetic.layer.op == BinaryOp::Mul ? combine_quads<Element, true> : combine_quads<Element, false>;
    const Plan& plan = *io.table<Plan>();
    const auto* coarser = io.input<Element>(p.swaps ? 1 : 0);
    const auto* finer = io.input<Element>(p.swaps ? 0 : 1);
    const std::size_t rest = p.shared.count % quad_lanes;
    const std::size_t whole = p.shared.count - rest;
    combine(plan, whole, coarser, finer, io.output<std::uint8_t>());
    if (rest != 0) {
      std::array<Element, quad_lanes> x{};
      std::array<Element, quad_lanes> y{};
      std::array<std::uint8_t, quad_lanes> results;
      std::memcpy(x.data(), coarser + whole, rest);
      std::memcpy(y.data(), finer + whole, rest);
      combine(plan, quad_lanes, x.data(), y.data(), results.data());
      std::memcpy(io.output<std::uint8_t>() + whole, results.data(), rest);
    }
  }

  template <class Element, bool Multiplies>
  [[gnu::noinline]] static void combine_quads(const Plan& plan, std::size_t count, const Element* coarser,
                                              const Element* finer, std::uint8_t* output) {
    typename Q::Narrower narrower(plan.narrowing);
    for (const std::uint8_t* end = output + count; output != end;
         output += quad_lanes, coarser += quad_lanes, finer += quad_lanes) {
      const auto y = Q::add_product(Q::splat(plan.finer_offset), Q::load(finer), plan.finer_raise);
      const auto term = Multiplies ? y : Q::scale_fixed(y, plan.finer);
      const auto x = Q::add_product(Q::splat(plan.coarser_offset), Q::load(coarser), plan.coarser_raise);
      narrower.store_scaled(output, Multiplies ? Q::multiply(x, term) : Q::add_product(x, term, plan.finer_sign),
                            plan.result);
    }
  }
};

}  // namespace inlay::detail
