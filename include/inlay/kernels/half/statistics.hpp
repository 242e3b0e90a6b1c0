// Softmax and LayerNorm on tensors of float16. Their sums would overflow or stall in it, so each widens a part
// of its input, and calls the micro-kernels of float32.
#pragma once

#include "inlay/kernels/half/dispatch.hpp"
#include "inlay/kernels/reduce/layer_norm.hpp"
#include "inlay/kernels/reduce/softmax.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Softmax, detail::InHalf<Backend>> {
  using Wide = Kernel<Softmax, Backend>;
  using Params = typename Wide::Params;

  [[gnu::cold]] static Status configure(const Softmax& layer, Setup& setup, Params& p) {
    INLAY_TRY(Wide::configure(layer, setup, p));
    p.vectorised = layer.scale > 0;
    setup.request_scratch(0, std::min(p.slabs_per_task(), p.outer) * p.slab() * sizeof(float));
    setup.name_kernel(p.vectorised ? "widened" : "plain");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if (!p.vectorised) {
      return Wide::run(p, io);
    }
    const auto& micro = detail::micro_kernels<detail::InHalf<Backend>>(io);
    p.for_each_task(io, [&](std::size_t first, std::size_t slabs, std::size_t worker) {
      auto* wide = io.worker_scratch<float>(worker);
      micro.widen(io.input<Half>(0) + first, wide, slabs * p.slab());
      micro.wide.softmax({p.layer, p.extent, p.inner}, slabs, wide, wide);
      micro.narrow(wide, io.output<Half>() + first, slabs * p.slab());
    });
  }
};

/// Its scale and its bias stay in float32.
template <class Backend>
struct Kernel<LayerNorm, detail::InHalf<Backend>> {
  using Params = typename Kernel<LayerNorm, Backend>::Params;

  [[gnu::cold]] static Status configure(const LayerNorm& layer, Setup& setup, Params& p) {
    for (std::size_t i = 1; i <= 2; ++i) {
      INLAY_TRY(setup.has(i) ? setup.require_float32(i) : Status());
    }
    p = Params::of(layer, setup);
    setup.allow_in_place(0);
    setup.request_scratch(0, p.columns * sizeof(float));
    setup.name_kernel("widened");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const auto& micro = detail::micro_kernels<detail::InHalf<Backend>>(io);
    io.parallel(p.rows, std::uint64_t{4} * p.rows * p.columns, [&](std::size_t row, std::size_t worker) {
      auto* wide = io.worker_scratch<float>(worker);
      micro.widen(io.input<Half>(0) + row * p.columns, wide, p.columns);
      micro.wide.layer_norm(p.layer, wide, io.input<float>(1), io.input<float>(2), wide, p.columns);
      micro.narrow(wide, io.output<Half>() + row * p.columns, p.columns);
    });
  }
};

}  // namespace inlay
