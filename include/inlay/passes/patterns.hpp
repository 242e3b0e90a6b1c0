// Finds the activations and normalisations that exporters spell out in arithmetic.
#pragma once

#include "inlay/layers/normalize.hpp"
#include "inlay/layers/reduce.hpp"
#include "inlay/passes/polynomial.hpp"

namespace inlay::detail {

inline bool is_unary(const Rewriter& r, ValueId id, UnaryOp op) {
  return r.made_by<Unary>(id) != nullptr && r.made_by<Unary>(id)->op == op;
}

inline bool is_binary(const Rewriter& r, ValueId id, BinaryOp op) {
  return plain_binary(r.producer(id)) != nullptr && r.made_by<Binary>(id)->op == op;
}

/// Whether a node's output has its operand's shape for certain, so that no constant broadcast it to more axes.
inline bool keeps_rank(const Rewriter& r, const Node& node, ValueId operand) {
  const auto is_scalar = [&](ValueId id) { return id == operand || (r.shape(id).ranked() && r.shape(id).rank() == 0); };
  return r.shape(operand).ranked() ? r.shape(operand).rank() == r.shape(node.outputs[0]).rank()
                                   : std::all_of(node.inputs.begin(), node.inputs.end(), is_scalar);
}

/// Min, Max, Pow and Prelu with one number, and x * x.
[[gnu::cold]] inline bool binary_to_unary(Rewriter& r, const Node& node, BinaryOp op) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const bool swap = (op == BinaryOp::Min || op == BinaryOp::Max) && r.scalar(node.inputs[0]);
  ValueId x = node.inputs[swap ? 1 : 0];
  const auto number = static_cast<float>(r.scalar(node.inputs[swap ? 0 : 1]).value_or(std::nan("")));
  Unary f;
  if ((op == BinaryOp::Mul && x == node.inputs[1]) || (op == BinaryOp::Pow && number == 2)) {
    f = {UnaryOp::Square};
  } else if (op == BinaryOp::Pow && number == 0.5F) {
    f = {UnaryOp::Sqrt};
  } else if (op == BinaryOp::Prelu && !std::isnan(number)) {
    f = {UnaryOp::LeakyRelu, number};
  } else if ((op == BinaryOp::Min || op == BinaryOp::Max) && !std::isnan(number)) {
    f = op == BinaryOp::Min ? Unary::clamp(-infinity, number) : Unary::clamp(number, infinity);
  }
  if (f.op == UnaryOp::Identity || !keeps_rank(r, node, x)) {
    return false;
  }
  if (f.op == UnaryOp::Clamp && is_unary(r, x, UnaryOp::Clamp)) {
    const auto clamped = [&](float bound) { return std::min(std::max(bound, f.alpha), f.beta); };
    f = Unary::clamp(clamped(r.made_by<Unary>(x)->alpha), clamped(r.made_by<Unary>(x)->beta));
    x = r.source(x);
  }
  return r.emit_as(node.outputs, f, {x});
}

/// Looks through multiplications and divisions by one number, gathering them in `factor`.
[[gnu::cold]] inline ValueId strip_factors(const Rewriter& r, const Node* node, ValueId id, double& factor) {
  for (int depth = 0; depth < 3 && plain_binary(node) != nullptr; ++depth) {
    const BinaryOp op = plain_binary(node)->op;
    const std::size_t side = op == BinaryOp::Mul && r.scalar(node->inputs[0]) ? 0 : 1;
    const std::optional<double> number = r.scalar(node->inputs[side]);
    if (!number || (op != BinaryOp::Mul && op != BinaryOp::Div)) {
      break;
    }
    factor = op == BinaryOp::Mul ? factor * *number : factor / *number;
    id = node->inputs[1 - side];
    node = r.has_one_use(id) ? r.producer(id) : nullptr;
  }
  return id;
}

inline ValueId strip_factors(const Rewriter& r, ValueId id, double& factor) {
  return strip_factors(r, r.has_one_use(id) ? r.producer(id) : nullptr, id, factor);
}

/// Which activation is x * factor * gate, if any.
[[gnu::cold]] inline UnaryOp gated_activation(const Rewriter& r, ValueId x, ValueId gate, double factor) {
  PolynomialReader reader(r, no_value);
  const Cubic outer = PolynomialReader::product(reader.read(gate), {factor});
  const Unary* f = r.made_by<Unary>(reader.variable());
  if (f == nullptr) {
    return UnaryOp::Identity;
  }
  const ValueId argument = r.source(reader.variable());
  const Cubic inner = PolynomialReader(r, x).read(argument);
  const auto is = [&](UnaryOp op, const Cubic& wanted_outer, const Cubic& wanted_inner) {
    return f->op == op && is_close(outer, wanted_outer) && is_close(inner, wanted_inner);
  };
  constexpr double root = 0.7978845608;
  if (is(UnaryOp::Sigmoid, {0, 1}, {0, 1})) {
    return UnaryOp::Silu;
  }
  if (is(UnaryOp::Erf, {0.5, 0.5}, {0, 0.7071067812})) {
    return UnaryOp::Gelu;
  }
  if (is(UnaryOp::Tanh, {0.5, 0.5}, {0, root, 0, root * 0.044715})) {
    return UnaryOp::GeluTanh;
  }
  if ((is(UnaryOp::HardSigmoid, {0, 1}, {0, 1}) && is_close({f->alpha, f->beta}, {1.0 / 6, 0.5})) ||
      (is(UnaryOp::Clamp, {0, 1.0 / 6}, {3, 1}) && *f == Unary::clamp(0, 6))) {
    return UnaryOp::HardSwish;
  }
  const bool mish = f->op == UnaryOp::Tanh && is_close(outer, {0, 1}) && is_unary(r, argument, UnaryOp::Softplus) &&
                    r.source(argument) == x;
  return mish ? UnaryOp::Mish : UnaryOp::Identity;
}

[[gnu::cold]] inline bool find_gated_activation(Rewriter& r, const Node& node) {
  double factor = 1;
  const ValueId inner = strip_factors(r, &node, no_value, factor);
  const Node* product = inner == no_value ? &node : r.producer(inner);
  if (plain_binary(product) == nullptr || plain_binary(product)->op != BinaryOp::Mul) {
    return false;
  }
  for (std::size_t side = 0; side < 2; ++side) {
    double total = factor;
    const ValueId x = strip_factors(r, product->inputs[side], total);
    const UnaryOp op = gated_activation(r, x, product->inputs[1 - side], total);
    if (op != UnaryOp::Identity && r.shape(x).ranked() && keeps_rank(r, node, x)) {
      return r.emit_as(node.outputs, Unary{op}, {x});
    }
  }
  return false;
}

/// For a mean over the trailing axes that keeps its axes, the first of them; else max_rank.
[[gnu::cold]] inline std::size_t trailing_mean_axis(const Rewriter& r, ValueId id) {
  const Reduce* reduce = r.made_by<Reduce>(id);
  if (reduce == nullptr || reduce->op != ReduceOp::Mean || !reduce->keep_dims || !r.shape(id).ranked()) {
    return max_rank;
  }
  const std::vector<Operand> operands = operands_of(r.graph(), *r.producer(id));
  const Inputs in(operands);
  const Dims axes = in.absent_or_known(1) ? *reduced_axes(in, reduce->empty_means_all) : Dims();
  const std::size_t first = r.shape(id).rank() - axes.size();
  return !axes.empty() && *std::min_element(axes.begin(), axes.end()) == static_cast<std::int64_t>(first) ? first
                                                                                                          : max_rank;
}

/// d / sqrt(mean(d * d) + epsilon), where d is x, or x less its mean.
[[gnu::cold]] inline bool find_layer_norm(Rewriter& r, const Node& node, BinaryOp op, std::size_t side) {
  const ValueId d = node.inputs[side];
  ValueId root = node.inputs[1 - side];
  // A list of layers that was made for an earlier release may lack what this finds.
  const bool divides_one =
      is_binary(r, root, BinaryOp::Div) && r.scalar(r.source(root)) == 1 && r.evaluator().has(LayerNorm::traits);
  const bool reciprocal = divides_one || is_unary(r, root, UnaryOp::Reciprocal);
  root = reciprocal ? r.source(root, divides_one ? 1 : 0) : root;
  const bool divided = op == BinaryOp::Div ? side == 0 && !reciprocal : op == BinaryOp::Mul && reciprocal;
  if (!(divided ? is_unary(r, root, UnaryOp::Sqrt) : op == BinaryOp::Mul && is_unary(r, root, UnaryOp::Rsqrt))) {
    return false;
  }
  PolynomialReader reader(r, no_value);
  const Cubic shifted = reader.read(r.source(root));
  const std::size_t axis = trailing_mean_axis(r, reader.variable());
  if (axis == max_rank || shifted != Cubic{shifted[0], 1} ||
      !is_unary(r, r.source(reader.variable()), UnaryOp::Square) || r.source(r.source(reader.variable())) != d ||
      !keeps_rank(r, node, d)) {
    return false;
  }
  const bool centred = is_binary(r, d, BinaryOp::Sub) && trailing_mean_axis(r, r.source(d, 1)) == axis &&
                       r.source(r.source(d, 1)) == r.source(d);
  return r.emit_as(node.outputs, LayerNorm{static_cast<std::int64_t>(axis), static_cast<float>(shifted[0]), centred},
                   {centred ? r.source(d) : d});
}

[[gnu::cold]] inline bool find_patterns(Rewriter& r, const Node& node) {
  if (r.type(node.outputs[0]) != DType::Float32) {
    return false;
  }
  if (const Binary* binary = plain_binary(&node)) {
    return binary_to_unary(r, node, binary->op) || find_gated_activation(r, node) ||
           find_layer_norm(r, node, binary->op, 0) || find_layer_norm(r, node, binary->op, 1);
  }
  if (const auto* softmax = node.op.get_if<Softmax>()) {
    double scale = softmax->scale;
    const ValueId x = strip_factors(r, node.inputs[0], scale);
    return x != node.inputs[0] && scale > 1e-30 && scale < 1e30 && r.shape(x).ranked() && keeps_rank(r, node, x) &&
           r.emit_as(node.outputs, Softmax{softmax->axis, softmax->log, static_cast<float>(scale)}, {x});
  }
  return false;
}

}  // namespace inlay::detail
