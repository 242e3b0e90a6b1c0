// The options of StableHLO's operators, which are in an operator's second union, and the subgraphs that they reduce
// with.
#pragma once

#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/scatter.hpp"

namespace inlay::detail::tflite {

inline FlatTable newer_options(const Operation& op) { return op.table.table(OperatorField::NewerOptions); }

/// An option that lists extents or axes. An empty one stands for `count` times `fallback`.
inline Ints option_list(Operation& op, int id, std::size_t count = 0, std::int64_t fallback = 0) {
  const std::vector<std::int64_t> items = newer_options(op).vector<std::int64_t>(id).to_vector();
  const bool sound = items.size() <= Ints::capacity && (items.empty() || count == 0 || items.size() == count) &&
                     std::all_of(items.begin(), items.end(), [](auto n) { return -(1 << 30) < n && n < 1 << 30; });
  op.require(sound, "its option {} is not a list of sizes that fits the input", id);
  return sound && !items.empty() ? Ints(items) : Ints::filled(count, fallback);
}

/// An option that lists different axes of a tensor.
inline Dims option_axes(Operation& op, int id, std::size_t rank) {
  Dims axes;
  for (const std::int64_t axis : option_list(op, id)) {
    const bool exists = axis >= 0 && axis < static_cast<std::int64_t>(rank);
    if (op.require(exists && !has_axis(axes, static_cast<std::size_t>(axis)), "its option {} cannot list axis {}", id,
                   axis)) {
      axes.push_back(axis);
    }
  }
  return axes;
}

/// How two elements become one.
struct Combiner {
  BinaryOp binary;
  ReduceOp reduce;
  ScatterOp scatter;
};

inline constexpr Combiner adds{BinaryOp::Add, ReduceOp::Sum, ScatterOp::Add};
inline constexpr Combiner multiplies{BinaryOp::Mul, ReduceOp::Product, ScatterOp::Mul};
inline constexpr Combiner takes_least{BinaryOp::Min, ReduceOp::Min, ScatterOp::Min};
inline constexpr Combiner takes_greatest{BinaryOp::Max, ReduceOp::Max, ScatterOp::Max};

/// Of the subgraph that option `id` names. Like TFLite, this takes only a single operator on the two arguments. Null
/// for a subgraph that gives its second argument.
inline const Combiner* combiner_of(Operation& op, int id) {
  static constexpr std::array<std::pair<std::string_view, const Combiner*>, 9> known{{
      {"ADD", &adds},
      {"MUL", &multiplies},
      {"MULTIPLY", &multiplies},
      {"MINIMUM", &takes_least},
      {"AND", &takes_least},
      {"LOGICAL_AND", &takes_least},
      {"MAXIMUM", &takes_greatest},
      {"OR", &takes_greatest},
      {"LOGICAL_OR", &takes_greatest},
  }};
  Model& model = op.scope.import.model;
  const Result<FlatTable> found = model.subgraph(newer_options(op).scalar<std::uint32_t>(id));
  const FlatTable body = found ? *found : FlatTable();
  const auto arguments = body.vector<std::int32_t>(SubgraphField::Inputs).to_vector();
  const auto results = body.vector<std::int32_t>(SubgraphField::Outputs).to_vector();
  const auto operators = body.tables(SubgraphField::Operators);
  if (arguments.size() == 2 && operators.empty() && results == std::vector{arguments[1]}) {
    return nullptr;
  }
  if (arguments.size() == 2 && operators.size() == 1 &&
      operators[0].vector<std::int32_t>(OperatorField::Outputs).to_vector() == results) {
    const auto operands = operators[0].vector<std::int32_t>(OperatorField::Inputs).to_vector();
    const Result<std::string_view> name = model.operator_name(operators[0]);
    const bool on_arguments = std::is_permutation(operands.begin(), operands.end(), arguments.begin(), arguments.end());
    for (const auto& [word, combiner] : known) {
      const bool is_logic = word.ends_with("AND") || word.ends_with("OR");
      if (name && on_arguments && (*name == word || *name == format("STABLEHLO_{}", word)) &&
          is_logic == (op.term(0).type() == DType::Bool)) {
        return combiner;
      }
    }
  }
  op.fail(unsupported("its subgraph must be one addition, multiplication, minimum, maximum, AND or OR"));
  return &adds;
}

}  // namespace inlay::detail::tflite
