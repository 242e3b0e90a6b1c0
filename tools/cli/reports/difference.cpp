#include "reports/difference.hpp"

namespace inlay::cli {
namespace {

/// A sum that cancels to nearly 0 keeps the rounding errors of its terms, whose size is more like this.
double typical_magnitude(const Tensor& tensor, bool of_largest) {
  // Masks of "minus infinity" are often just huge, and would hide every difference.
  constexpr double mask_magnitude = 1e8;
  double sum = 0;
  double count = 0;
  double largest = 0;
  for (std::size_t i = 0, size = tensor.size(); i < size; ++i) {
    if (const double magnitude = std::abs(tensor.real(i)); magnitude < mask_magnitude) {
      sum += magnitude;
      count += 1;
      largest = std::max(largest, magnitude);
    }
  }
  return of_largest || count == 0 ? largest : sum / count;
}

Dims element_at(const Shape& shape, std::size_t index) {
  Dims element = shape;
  for (std::size_t axis = shape.rank(); axis-- > 0; index /= static_cast<std::size_t>(shape[axis])) {
    element[axis] = static_cast<std::int64_t>(index % static_cast<std::size_t>(shape[axis]));
  }
  return element;
}

double element_error(const Tensor& found, const Tensor& expected, std::size_t i) {
  const double a = found.real(i);
  const double b = expected.real(i);
  if (!is_float(found.type())) {
    // Doubles do not tell large integers apart.
    return found.integer(i) == expected.integer(i) ? 0 : std::max(std::abs(a - b), 1.0);
  }
  if (a == b || (std::isnan(a) && std::isnan(b))) {
    return 0;
  }
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : HUGE_VAL;
}

}  // namespace

std::optional<Difference> find_difference(const Tensor& found, const Tensor& expected, double step,
                                          const Tolerances& tolerances) {
  Difference difference{"values", found.info(), expected.info()};
  const bool floats = is_float(found.type()) && is_float(expected.type());
  // NumPy widens to int64 at the slightest excuse.
  if (!floats && found.type() != expected.type() && !(is_integer(found.type()) && expected.type() == DType::Int64)) {
    difference.kind = "type";
    return difference;
  }
  if (found.shape() != expected.shape()) {
    difference.kind = "shape";
    return difference;
  }

  const bool half = found.type() == DType::Float16 || expected.type() == DType::Float16;
  const double relative = floats ? tolerances.relative.value_or(default_relative_tolerance(half)) : 0;
  const double least = (floats ? tolerances.absolute : 0) + step * tolerances.quantized_steps;
  const double typical = floats ? typical_magnitude(expected, tolerances.of_largest) : 0;
  double worst = 0;
  for (std::size_t i = 0, size = found.size(); i < size; ++i) {
    const double error = element_error(found, expected, i);
    const double magnitude = std::abs(expected.real(i));
    const double allowed = least + relative * (std::isfinite(magnitude) ? std::max(magnitude, typical) : typical);
    difference.count += error > allowed ? 1 : 0;
    if (error - allowed > worst) {
      worst = error - allowed;
      difference.element = element_at(found.shape(), i);
      difference.found = found.real(i);
      difference.expected = expected.real(i);
      difference.error = error;
      difference.allowed = allowed;
    }
  }
  return difference.count != 0 ? std::optional(difference) : std::nullopt;
}

}  // namespace inlay::cli
