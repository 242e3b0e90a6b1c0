// Term: a value of a graph under construction, with enough algebra to write an operator as its formula.
#pragma once

#include <optional>
#include <vector>

#include "inlay/graph/builder.hpp"
#include "inlay/layers/binary.hpp"
#include "inlay/layers/cast.hpp"

namespace inlay::detail::formula {

/// Errors stay in the builder, so formulas need no checks.
struct Term {
  GraphBuilder* builder = nullptr;
  ValueId id = no_value;

  /// False for an optional input that is left out.
  explicit operator bool() const { return id != no_value; }

  [[nodiscard]] DType type() const { return builder->type(id); }
  [[nodiscard]] Shape shape() const { return builder->shape(id); }
  [[nodiscard]] Tensor data() const { return builder->data(id); }

  /// These make other terms of the same graph.
  [[nodiscard]] Term sibling(ValueId other) const { return {builder, other}; }
  [[nodiscard]] Term absent() const { return sibling(no_value); }
  [[nodiscard, gnu::noinline]] Term constant(Result<Tensor> tensor) const {
    return sibling(builder->constant(std::move(tensor)));
  }
  [[nodiscard]] Term ints(std::span<const std::int64_t> items) const { return sibling(builder->ints(items)); }
  [[nodiscard]] Term ints(std::initializer_list<std::int64_t> items) const { return sibling(builder->ints(items)); }
  [[nodiscard]] Term scalar(double number, DType of_type) const { return sibling(builder->scalar(number, of_type)); }
  [[nodiscard, gnu::noinline]] Term scalar(double number) const { return scalar(number, type()); }

  /// The element of a constant that has just one.
  [[nodiscard, gnu::noinline]] std::optional<double> number() const {
    const Tensor tensor = data();
    return tensor && tensor.size() == 1 ? std::optional(tensor.real(0)) : std::nullopt;
  }
};

using Terms = std::vector<Term>;

[[gnu::noinline]] inline Terms add_node(const Op& op, std::span<const Term> inputs, std::size_t output_count,
                                        std::vector<Graph> subgraphs = {}) {
  std::vector<ValueId> ids;
  ids.reserve(inputs.size());
  for (const Term& input : inputs) {
    ids.push_back(input.id);
  }
  while (ids.size() > op.traits().inputs.least && ids.back() == no_value) {
    ids.pop_back();
  }
  Terms outputs;
  for (const ValueId id : inputs[0].builder->add_multi(op, std::move(ids), output_count, std::move(subgraphs))) {
    outputs.push_back(inputs[0].sibling(id));
  }
  return outputs;
}

template <Layer L>
[[gnu::noinline]] Term add(const L& layer, std::initializer_list<Term> inputs) {
  return add_node(layer, {inputs.begin(), inputs.size()}, 1)[0];
}

/// One-element constants are folded here, ahead of the passes, so that an If on a static shape imports one branch.
[[gnu::noinline]] inline std::optional<double> fold_single(BinaryOp op, Term a, Term b) {
  const std::optional<double> x = a.number();
  const std::optional<double> y = b.number();
  const auto exact = [](double number) { return number >= -max_extent && number <= max_extent; };
  if (!x || !y || a.type() != b.type() || is_float(a.type()) || !exact(*x) || !exact(*y)) {
    return std::nullopt;
  }
  switch (op) {
    case BinaryOp::Equal: return *x == *y;
    case BinaryOp::Less: return *x < *y;
    case BinaryOp::LessEqual: return *x <= *y;
    case BinaryOp::Greater: return *x > *y;
    case BinaryOp::GreaterEqual: return *x >= *y;
    case BinaryOp::Min: return std::min(*x, *y);
    case BinaryOp::Max: return std::max(*x, *y);
    case BinaryOp::And: return a.type() == DType::Bool ? std::optional(*x * *y) : std::nullopt;
    case BinaryOp::Or: return a.type() == DType::Bool ? std::optional(*x + *y) : std::nullopt;
    default: return std::nullopt;
  }
}

/// A constant with the shape of `like`, which has one element.
[[gnu::noinline]] inline Term single_like(Term like, double number, DType type) {
  const Tensor scalar = like.scalar(number, type).data();
  return scalar ? like.constant(scalar.reshaped(like.shape())) : like;
}

[[gnu::noinline]] inline Term binary(BinaryOp op, Term a, Term b) {
  const Binary layer{op};
  if (const std::optional<double> folded = fold_single(op, a, b)) {
    return single_like(a.shape().rank() > b.shape().rank() ? a : b, *folded, layer.compares() ? DType::Bool : a.type());
  }
  return add(layer, {a, b});
}

[[gnu::noinline]] inline Term unary(UnaryOp op, Term x, float alpha = 0, float beta = 0) {
  if (op == UnaryOp::Not && x.type() == DType::Bool && x.number()) {
    return single_like(x, x.number() == 0 ? 1 : 0, DType::Bool);
  }
  return add(Unary{op, alpha, beta}, {x});
}

/// An absent term stays absent.
[[gnu::noinline]] inline Term cast(Term x, DType to) {
  if (!x || x.type() == to) {
    return x;
  }
  const Tensor data = x.data();
  return data && data.size() <= Ints::capacity ? x.constant(data.converted(to)) : add(Cast{to}, {x});
}

/// A right-hand side: a term, or a number that takes the left-hand side's type.
class Side {
 public:
  Side(Term term) : term_(term) {}
  Side(double number) : number_(number) {}
  Side(int number) : number_(number) {}
  Side(std::int64_t number) : number_(static_cast<double>(number)) {}

  [[nodiscard, gnu::noinline]] Term beside(Term other) const {
    return term_.builder != nullptr ? term_ : other.scalar(number_);
  }

 private:
  Term term_;
  double number_ = 0;
};

inline Term operator+(Term a, Side b) { return binary(BinaryOp::Add, a, b.beside(a)); }
inline Term operator-(Term a, Side b) { return binary(BinaryOp::Sub, a, b.beside(a)); }
inline Term operator*(Term a, Side b) { return binary(BinaryOp::Mul, a, b.beside(a)); }
inline Term operator/(Term a, Side b) { return binary(BinaryOp::Div, a, b.beside(a)); }
inline Term operator<(Term a, Side b) { return binary(BinaryOp::Less, a, b.beside(a)); }
inline Term operator<=(Term a, Side b) { return binary(BinaryOp::LessEqual, a, b.beside(a)); }
inline Term operator>(Term a, Side b) { return binary(BinaryOp::Greater, a, b.beside(a)); }
inline Term operator>=(Term a, Side b) { return binary(BinaryOp::GreaterEqual, a, b.beside(a)); }
inline Term operator&(Term a, Term b) { return binary(BinaryOp::And, a, b); }
inline Term equal(Term a, Side b) { return binary(BinaryOp::Equal, a, b.beside(a)); }
inline Term minimum(Term a, Side b) { return binary(BinaryOp::Min, a, b.beside(a)); }
inline Term maximum(Term a, Side b) { return binary(BinaryOp::Max, a, b.beside(a)); }
inline Term power(Term a, Side b) { return binary(BinaryOp::Pow, a, b.beside(a)); }
inline Term where(Term condition, Term a, Side b) { return add(Select{}, {condition, a, b.beside(a)}); }

/// x * factor, with no node for a factor of 1.
inline Term scaled(Term x, double factor) { return factor == 1 ? x : x * factor; }
inline Term plus_optional(Term x, Term addend) { return addend ? x + addend : x; }

}  // namespace inlay::detail::formula
