// Range.
#pragma once

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/shape_of.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Range, Backend> {
  struct Params {
    DType type;
    std::size_t count;
  };

  [[gnu::cold]] static Status configure(const Range& /*layer*/, Setup& setup, Params& p) {
    p = {setup.type(0), setup.output().count()};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    // Unsigned arithmetic is right for negative steps too, and cannot overflow.
    is_float(p.type) ? fill<double>(p, io) : fill<std::uint64_t>(p, io);
  }

 private:
  template <class Wide>
  static void fill(const Params& p, const Operands& io) {
    const auto start = detail::load_element<Wide>(p.type, io.input(0), 0);
    const auto step = detail::load_element<Wide>(p.type, io.input(2), 0);
    for (std::size_t i = 0; i < p.count; ++i) {
      detail::store_element(p.type, io.output(), i, start + static_cast<Wide>(i) * step);
    }
  }
};

}  // namespace inlay
