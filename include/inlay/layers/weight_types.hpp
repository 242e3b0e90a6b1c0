// The types of a layer whose inputs 1 and 2 are weights and a bias.
#pragma once

#include "inlay/core/inference.hpp"

namespace inlay::detail {

/// Every input has input 0's type, with two exceptions. Weights may be stored in 16 bits beside float32 data. And
/// where a plan makes the data float16, the weights and the bias stay as they were until they are packed.
[[gnu::cold]] inline Status expect_weight_types(const Inference& in, bool short_weights = true) {
  const bool half = in.type(0) == DType::Float16;
  const auto may_differ = [&](std::size_t i) {
    const bool stored_short = i == 1 && short_weights && is_short_float(in.type(i));
    return stored_short ? half || in.type(0) == DType::Float32 : half && in.type(i) == DType::Float32;
  };
  for (std::size_t i = 1; i <= 2; ++i) {
    if (in.has(i) && in.type(i) != in.type(0) && !may_differ(i)) {
      return malformed("input {} has type {}, but input 0 has {}", i, in.type(i), in.type(0));
    }
  }
  return in.expect_same_types(3);
}

}  // namespace inlay::detail
