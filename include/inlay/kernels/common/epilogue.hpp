// Activations on the float results of other kernels.
#pragma once

#include <limits>

#include "inlay/kernels/elementwise/plain_unary.hpp"

namespace inlay::detail {

/// In place or not.
template <class Micro>
void activate(const Micro& micro, const Unary& f, const float* input, float* output, std::size_t count) {
  if (!micro.unary(f, input, output, count)) {
    plain_unary_row(f, DType::Float32, input, output, count);
  }
}

/// The elements that a driver of float16 widens at a time, on the stack.
inline constexpr std::size_t widened_chunk = 256;

template <class Micro>
void activate(const Micro& micro, const Unary& f, const Half* input, Half* output, std::size_t count) {
  if (micro.unary(f, input, output, count)) {
    return;
  }
  std::array<float, widened_chunk> wide;
  for (std::size_t done = 0; done < count; done += wide.size()) {
    const std::size_t size = std::min(wide.size(), count - done);
    micro.widen(input + done, wide.data(), size);
    activate(micro.wide, f, wide.data(), wide.data(), size);
    micro.narrow(wide.data(), output + done, size);
  }
}

/// An activation in two parts: a clamp, which tiles apply in registers, and anything else, applied to finished rows.
struct Epilogue {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  Unary rest{};

  static constexpr Epilogue of(const Unary& activation) {
    return activation.op == UnaryOp::Clamp ? Epilogue{activation.alpha, activation.beta} : Epilogue{.rest = activation};
  }

  template <class Micro>
  void finish(const Micro& micro, typename Micro::Scalar* output, std::size_t rows, std::size_t columns,
              std::size_t stride) const {
    if (rest.op == UnaryOp::Identity) {
      return;
    }
    const std::size_t rows_at_once = columns == stride ? rows : 1;
    for (std::size_t row = 0; row < rows; row += rows_at_once) {
      activate(micro, rest, output + row * stride, output + row * stride, rows_at_once * columns);
    }
  }
};

}  // namespace inlay::detail
