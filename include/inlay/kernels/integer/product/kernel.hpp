// The IntegerConv and IntegerDense kernels.
#pragma once

#include "inlay/isa/levels.hpp"
#include "inlay/kernels/integer/product/depthwise.hpp"
#include "inlay/kernels/integer/product/direct.hpp"
#include "inlay/kernels/integer/product/winograd.hpp"

namespace inlay {
namespace detail {

template <class Backend>
class IntegerProductKernel {
 public:
  using Params = IntegerPlan;

  static void run(const Params& p, const Operands& io) {
    if (const auto* layout = io.packed<IntegerLayout>()) {
      return run_packed(*layout, p, io);
    }
    plain_integer_product(p.problem, p.geometry, io);
  }

 protected:
  [[gnu::cold]] static Status pack(const IntegerProduct& product, std::int64_t groups, const Window& window,
                                   Packing& packing) {
    if (!packing.known(1)) {
      return unsupported("its weights must be constants");
    }
    const IntegerProblem problem = IntegerProblem::of(product, groups, packing);
    INLAY_TRY(problem.check_constants(packing));
    if (packing.input(1).count() == 0) {
      return {};
    }
    return IntegerPacker(problem, window, packing).pack(Wide::tiles, Narrow::tiles);
  }

  [[gnu::cold]] static Status configure(const IntegerProblem& problem, const Geometry& geometry, Setup& setup,
                                        Params& p) {
    p = {problem, geometry, {}, setup.input(0).count(), problem.outputs(), 0, 0, 0};
    const auto* layout = setup.packed<IntegerLayout>();
    if (layout == nullptr) {
      return configure_plain_integer_product(problem, setup);
    }
    setup.needs().output_pitch = &p.output_pitch;
    p.describe_output(*layout);
    return layout->path == IntegerPath::Depthwise ? IntegerBands::configure(*layout, setup, p)
           : layout->path == IntegerPath::Winograd
               ? IntegerTiles::configure(Wide::tiles, setup, p)
               : IntegerDirect::configure(*layout, layout->narrow ? Narrow::tiles : Wide::tiles, setup, p);
  }

 private:
  using Isa = IntegerIsa<typename Backend::Vectors>;
  using I = typename Isa::Integers;
  using Wide = typename Isa::WideDot;
  using Narrow = typename Isa::NarrowDot;

  static void run_packed(const IntegerLayout& layout, const Params& p, const Operands& io) {
    if (layout.path == IntegerPath::Direct) {
      (layout.narrow ? IntegerDirect::run<I, Narrow> : IntegerDirect::run<I, Wide>)(p, io);
    } else if (layout.path == IntegerPath::Depthwise) {
      using Bytes = std::conditional_t<Narrow::tiles.tap_group != 0, Narrow, Wide>;
      (layout.narrow ? IntegerBands::run<I, Bytes> : IntegerBands::run<I, Wide>)(p, io);
    } else if constexpr (has_winograd(Wide::tiles)) {
      IntegerTiles::run<I, Wide>(p, io);
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerConv, Backend> : detail::IntegerProductKernel<Backend> {
  using Base = detail::IntegerProductKernel<Backend>;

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
struct Kernel<IntegerDense, Backend> : detail::IntegerProductKernel<Backend> {
  using Base = detail::IntegerProductKernel<Backend>;

  static Status pack(const IntegerDense& layer, Packing& packing) { return Base::pack(layer.product, 1, {}, packing); }

  [[gnu::cold]] static Status configure(const IntegerDense& layer, Setup& setup, typename Base::Params& params) {
    const std::size_t last = setup.shape(0).rank() - 1;
    const detail::Geometry rows{setup.shape(0).count(0, last), setup.shape(0).count(last)};
    return Base::configure(detail::IntegerProblem::of(layer.product, 1, setup), rows, setup, params);
  }
};

}  // namespace inlay
