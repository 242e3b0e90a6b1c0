// ScatterElements and ScatterNd.
#pragma once

#include "inlay/kernels/common/combine.hpp"
#include "inlay/kernels/movement/gather.hpp"
#include "inlay/layers/scatter.hpp"

namespace inlay {
namespace detail {

struct ScatterKernel {
  struct Params {
    Picks picks{};
    DType type = DType::Float32;
    ScatterOp op = ScatterOp::Replace;
    std::size_t bytes = 0;
  };

  [[gnu::cold]] static Params describe(ScatterOp op, const Setup& setup) {
    return {{}, setup.type(0), op, setup.input(0).bytes()};
  }

  [[gnu::noinline]] static Fault run(const Params& p, const Operands& io) {
    if (const Fault fault = p.picks.resolve(io)) {
      return fault;
    }
    copy_bytes(io.output(), io.input(0), p.bytes);
    const std::size_t bytes = p.picks.item_bytes;
    for (std::size_t i = 0; i < p.picks.count; ++i) {
      std::byte* item = io.output<std::byte>() + io.scratch<std::size_t>()[i] * bytes;
      const std::byte* update = io.input<std::byte>(2) + i * bytes;
      if (p.op == ScatterOp::Replace) {
        std::memcpy(item, update, bytes);
      } else {
        merge(p, item, update);
      }
    }
    return {};
  }

 private:
  static void merge(const Params& p, std::byte* item, const std::byte* update) {
    constexpr std::array ops{ReduceOp::Sum, ReduceOp::Sum, ReduceOp::Product, ReduceOp::Min, ReduceOp::Max};
    visit_wide(p.type, [&]<class Wide>(Wide) {
      for (std::size_t i = 0; i < p.picks.item_bytes / size_of(p.type); ++i) {
        const Wide merged = combine(ops[static_cast<std::size_t>(p.op)], load_element<Wide>(p.type, item, i),
                                    load_element<Wide>(p.type, update, i));
        store_element(p.type, item, i, merged);
      }
    });
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<ScatterElements, Backend> : detail::ScatterKernel {
  [[gnu::cold]] static Status configure(const ScatterElements& layer, Setup& setup, Params& p) {
    p = describe(layer.op, setup);
    p.picks.of_elements(setup, layer.axis);
    return {};
  }
};

template <class Backend>
struct Kernel<ScatterNd, Backend> : detail::ScatterKernel {
  [[gnu::cold]] static Status configure(const ScatterNd& layer, Setup& setup, Params& p) {
    p = describe(layer.op, setup);
    p.picks.of_tuples(setup, 0);
    return {};
  }
};

}  // namespace inlay
