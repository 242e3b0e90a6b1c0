// Whether a tensor is close enough to the expected one, and where it is not.
#pragma once

#include <optional>

#include "arguments.hpp"
#include "inlay/core/tensor.hpp"

namespace inlay::cli {

struct Difference {
  /// "type", "shape" or "values". The members after the two infos are for the last.
  const char* kind;
  TensorInfo found_info;
  TensorInfo expected_info;
  /// How many elements are out of tolerance.
  std::size_t count = 0;
  /// The one that is furthest out.
  Dims element{};
  double found = 0;
  double expected = 0;
  /// Infinite if only one of the two is a number.
  double error = 0;
  double allowed = 0;
};

/// The default of Tolerances::relative.
constexpr double default_relative_tolerance(bool half) { return half ? 1e-2 : 1e-3; }

/// With --precision float16.
inline constexpr double half_arithmetic_tolerance = 2e-2;

/// `step` is InnerTensor::step. NaN equals NaN, and an infinity equals itself.
std::optional<Difference> find_difference(const Tensor& found, const Tensor& expected, double step,
                                          const Tolerances& tolerances);

}  // namespace inlay::cli
