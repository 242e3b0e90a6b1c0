// The kernel of Require.
#pragma once

#include "inlay/kernels/kernel.hpp"
#include "inlay/layers/require.hpp"

namespace inlay {

template <class Backend>
struct Kernel<Require, Backend> {
  struct Params {
    std::size_t bytes;
    Requirement requirement;
  };

  [[gnu::cold]] static Status configure(const Require& layer, Setup& setup, Params& params) {
    params = {setup.input(0).bytes(), layer.requirement};
    return {};
  }

  static Fault run(const Params& params, const Operands& operands) {
    if (*operands.input<std::uint8_t>(1) == 0) {
      return {params.requirement == Requirement::Inference
                  ? "training is not supported"
                  : "the condition selects a branch that does not fit the shapes of the inputs"};
    }
    detail::copy_bytes(operands.output(), operands.input(0), params.bytes);
    return {};
  }
};

}  // namespace inlay
