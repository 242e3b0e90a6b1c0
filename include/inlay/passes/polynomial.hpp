// Reads a small tree of arithmetic as a polynomial, so that one rule matches all the ways exporters spell a formula.
#pragma once

#include <array>
#include <cmath>

#include "inlay/layers/binary.hpp"
#include "inlay/passes/rewriter.hpp"

namespace inlay::detail {

/// Coefficients from the constant term up.
using Cubic = std::array<double, 4>;

/// Exporters round their constants.
inline bool is_close(const Cubic& found, const Cubic& wanted) {
  return std::equal(found.begin(), found.end(), wanted.begin(),
                    [](double a, double b) { return std::abs(a - b) <= 2e-5 * std::abs(b); });
}

/// A Binary with no activation on it.
inline const Binary* plain_binary(const Node* node) {
  const Binary* binary = node != nullptr ? node->op.get_if<Binary>() : nullptr;
  return binary != nullptr && binary->activation.op == UnaryOp::Identity ? binary : nullptr;
}

class PolynomialReader {
 public:
  /// With no_value, the variable is the first value met that is not arithmetic.
  PolynomialReader(const Rewriter& rewriter, ValueId variable) : r_(rewriter), variable_(variable) {}

  [[nodiscard]] ValueId variable() const { return variable_; }

  /// Has a NaN in it if the value is no such polynomial.
  [[gnu::cold]] Cubic read(ValueId id, int depth = 0) {
    if (const std::optional<double> number = r_.scalar(id)) {
      return {*number};
    }
    const Node* node = id != variable_ && depth < 6 ? r_.producer(id) : nullptr;
    if (const Unary* unary = node != nullptr ? node->op.get_if<Unary>() : nullptr) {
      if (unary->op == UnaryOp::Affine || unary->op == UnaryOp::Square) {
        const Cubic x = read(node->inputs[0], depth + 1);
        return unary->op == UnaryOp::Square ? product(x, x) : sum(product(x, {unary->alpha}), {unary->beta});
      }
    } else if (const Binary* binary = plain_binary(node)) {
      const Cubic a = read(node->inputs[0], depth + 1);
      const Cubic b = read(node->inputs[1], depth + 1);
      switch (binary->op) {
        case BinaryOp::Add: return sum(a, b);
        case BinaryOp::Sub: return sum(a, product(b, {-1}));
        case BinaryOp::Mul: return product(a, b);
        case BinaryOp::Div: return b == Cubic{b[0]} ? product(a, {1 / b[0]}) : none;
        case BinaryOp::Pow: return b == Cubic{3} ? product(a, product(a, a)) : none;
        default: return none;
      }
    }
    variable_ = variable_ == no_value ? id : variable_;
    return id == variable_ ? Cubic{0, 1} : none;
  }

  static Cubic product(const Cubic& a, const Cubic& b) {
    Cubic result{};
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = 0; j < b.size(); ++j) {
        if (i + j < result.size()) {
          result[i + j] += a[i] * b[j];
        } else if (a[i] * b[j] != 0) {
          return none;
        }
      }
    }
    return result;
  }

 private:
  static constexpr Cubic none{std::numeric_limits<double>::quiet_NaN()};

  static Cubic sum(const Cubic& a, const Cubic& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}; }

  const Rewriter& r_;
  ValueId variable_;
};

}  // namespace inlay::detail
