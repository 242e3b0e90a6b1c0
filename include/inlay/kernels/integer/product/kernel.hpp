// The IntegerConv and IntegerDense kernels.
#pragma once

#include "inlay/kernels/dispatch.hpp"
#include "inlay/kernels/integer/product/choice.hpp"
#include "inlay/kernels/integer/product/depthwise.hpp"
#include "inlay/kernels/integer/product/direct.hpp"
#include "inlay/kernels/integer/product/packing.hpp"
#include "inlay/kernels/integer/product/sliding.hpp"
#include "inlay/kernels/integer/product/winograd.hpp"

namespace inlay {
namespace detail {

template <class... Isas>
const IntegerProducts& integer_products(LevelList<Isas...> /*levels*/, LevelIndex level) {
  static constexpr std::array tables{IntegerProducts::of<Isas>()...};
  return tables[level];
}

inline const IntegerProducts& integer_products(CompiledLevels /*levels*/, LevelIndex level) {
  return *CompiledLevels::all()[level].products;
}

template <class Levels>
class IntegerProductKernel {
 public:
  using Params = IntegerParams;

  static void run(const Params& p, const Operands& io) {
    if (!p.packed) {
      return plain_integer_product(p.problem, p.geometry, io);
    }
    const IntegerRun run{p, integer_products(Levels{}, io.chosen.level), io};
    if (p.layout.path == IntegerPath::Direct) {
      IntegerDirectPath::run(run);
    } else if (p.layout.path == IntegerPath::Depthwise) {
      IntegerDepthwisePath::run(run);
    } else if (p.layout.path == IntegerPath::Sliding) {
      IntegerSlidingPath::run(run);
    } else if (micro_kernels(Levels{}, io.chosen.level).target.has_winograd) {
      IntegerWinogradPath::run(run);
    }
  }

 protected:
  [[gnu::cold]] static Status pack(const IntegerProduct& product, std::int64_t groups, const Window& window,
                                   Packing& packing) {
    if (!packing.known(1)) {
      return unsupported("its weights must be constants");
    }
    const IntegerProblem problem = IntegerProblem::of(product, groups, packing);
    INLAY_TRY(problem.check_constants(packing));
    const IntegerLayoutChoice choice(problem, window, packing);
    if (packing.input(1).count() == 0 || !choice.suits_32_bits()) {
      return {};
    }
    const IntegerLayout layout = choice.choose();
    if (layout.depth() > max_extent / (2 * max_panel_width)) {
      return over_limit("{} weights for one output channel are too many", layout.depth());
    }
    return packing.pack_as(PackedLayout::of(PackedFormat::IntegerBlocks, layout, 0b1110, layout.bytes()),
                           [&](std::byte* packed) { IntegerPacker(problem, layout, packing).fill(packed); });
  }

  [[gnu::cold]] static Status configure(const IntegerProblem& problem, const Geometry& geometry, Setup& setup,
                                        Params& p) {
    p = {.problem = problem,
         .geometry = geometry,
         .input_count = setup.input(0).count(),
         .packed = setup.packed() != nullptr};
    if (!p.packed) {
      return configure_plain_integer_product(problem, setup);
    }
    p.adopt(setup.layout().described_as<IntegerLayout>(), setup.target());
    setup.needs().output_row = problem.outputs();
    if (p.layout.path == IntegerPath::Depthwise) {
      p.geometry.channels *= problem.columns;
      p.layout.path = IntegerSlidingPath::suits(p, setup.target()) ? IntegerPath::Sliding : IntegerPath::Depthwise;
    }
    switch (p.layout.path) {
      case IntegerPath::Sliding: return IntegerSlidingPath::configure(setup, p);
      case IntegerPath::Depthwise: return IntegerDepthwisePath::configure(setup, p);
      case IntegerPath::Winograd: return IntegerWinogradPath::configure(setup, p);
      default: return IntegerDirectPath::configure(setup, p);
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerConv, Backend> : detail::IntegerProductKernel<detail::LevelsOf<Backend>> {
  using Base = detail::IntegerProductKernel<detail::LevelsOf<Backend>>;

  [[gnu::cold]] static Status pack(const IntegerConv& layer, Packing& packing) {
    return Base::pack(layer.product, layer.groups, layer.window, packing);
  }

  [[gnu::cold]] static Status configure(const IntegerConv& layer, Setup& setup, typename Base::Params& params) {
    return Base::configure(
        detail::IntegerProblem::of(layer.product, layer.groups, setup),
        detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1))), setup, params);
  }
};

template <class Backend>
struct Kernel<IntegerDense, Backend> : detail::IntegerProductKernel<detail::LevelsOf<Backend>> {
  using Base = detail::IntegerProductKernel<detail::LevelsOf<Backend>>;

  static Status pack(const IntegerDense& layer, Packing& packing) { return Base::pack(layer.product, 1, {}, packing); }

  [[gnu::cold]] static Status configure(const IntegerDense& layer, Setup& setup, typename Base::Params& params) {
    const std::size_t last = setup.shape(0).rank() - 1;
    const detail::Geometry rows{setup.shape(0).count(0, last), setup.shape(0).count(last)};
    return Base::configure(detail::IntegerProblem::of(layer.product, 1, setup), rows, setup, params);
  }
};

}  // namespace inlay
