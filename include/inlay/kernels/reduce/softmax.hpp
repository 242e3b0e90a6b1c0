// The Softmax kernel.
#pragma once

#include <cmath>

#include "inlay/kernels/dispatch.hpp"
#include "inlay/layers/normalize.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Softmax, Backend> {
  struct Params {
    Softmax layer;
    DType type;
    std::size_t outer;
    std::size_t extent;
    std::size_t inner;
    bool vectorised;

    [[nodiscard]] std::size_t slab() const { return extent * inner; }
    [[nodiscard]] std::size_t slabs_per_task() const { return detail::divide_up<std::size_t>(4096, slab()); }

    /// Calls work(first element, slabs, worker), on the run's threads.
    template <class Work>
    void for_each_task(const Operands& io, const Work& work) const {
      const std::size_t most = slabs_per_task();
      io.parallel(detail::divide_up(outer, most), std::uint64_t{16} * outer * slab(),
                  [&](std::size_t task, std::size_t worker) {
                    work(task * most * slab(), std::min(most, outer - task * most), worker);
                  });
    }
  };

  [[gnu::cold]] static Status configure(const Softmax& layer, Setup& setup, Params& p) {
    const Shape& shape = setup.shape(0);
    const std::size_t axis = detail::wrap_axis(layer.axis, shape.rank());
    p = {layer,
         setup.type(0),
         shape.count(0, axis),
         shape.count(axis, axis + 1),
         shape.count(axis + 1),
         setup.type(0) == DType::Float32 && layer.scale > 0};
    setup.allow_in_place(0);
    setup.name_kernel(p.vectorised ? "vector" : "plain");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if (!p.vectorised) {
      return run_plain(p, io);
    }
    p.for_each_task(io, [&](std::size_t first, std::size_t slabs, std::size_t /*worker*/) {
      detail::micro_kernels<Backend>(io).softmax({p.layer, p.extent, p.inner}, slabs, io.input<float>(0) + first,
                                                 io.output<float>() + first);
    });
  }

 private:
  [[gnu::cold]] static void run_plain(const Params& p, const Operands& io) {
    for (std::size_t line = 0; line < p.outer * p.inner; ++line) {
      const auto place = [&](std::size_t i) { return (line / p.inner * p.extent + i) * p.inner + line % p.inner; };
      const auto scaled = [&](std::size_t i) {
        return p.layer.scale * detail::load_element<double>(p.type, io.input(0), place(i));
      };
      double largest = scaled(0);
      for (std::size_t i = 0; i < p.extent; ++i) {
        largest = std::max(largest, scaled(i));
      }
      double sum = 0;
      for (std::size_t i = 0; i < p.extent; ++i) {
        sum += std::exp(scaled(i) - largest);
      }
      for (std::size_t i = 0; i < p.extent; ++i) {
        const double shifted = scaled(i) - largest;
        detail::store_element(p.type, io.output(), place(i),
                              p.layer.log ? shifted - std::log(sum) : std::exp(shifted) / sum);
      }
    }
  }
};

}  // namespace inlay
