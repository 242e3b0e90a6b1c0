// Operators that draw numbers. Those are not TFLite's, so its seeds would not help: Context::seed() sets inlay's.
#pragma once

#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/random.hpp"

namespace inlay::detail::tflite {

inline Term random_numbers(Operation& op, bool normal, Term shape) {
  GraphBuilder& builder = op.builder;
  if (&builder != op.scope.import.main) {
    op.fail(unsupported("random numbers inside IF or WHILE are not supported"));
  }
  const ValueId generator = builder.state(Scope::filled({DType::Int64, {2}}, 0));
  const std::vector<ValueId> results = builder.add_multi(RandomNumbers{normal, generator}, {generator, shape.id}, 2);
  builder.assign(generator, results[1]);
  return shape.sibling(results[0]);
}

template <bool Normal>
void lower_random(Operation& op) {
  op.yield(random_numbers(op, Normal, cast(op.term(0), DType::Int64)).id);
}

/// Inputs: logits [batch, classes], and the number of samples. A sample is how many running sums a draw has passed.
inline void lower_multinomial(Operation& op) {
  const Term logits = op.term(0);
  const Term sums = unsqueeze(add(Accumulate{}, {add(Softmax{.axis = 1}, {logits}), logits.ints({1})}), {1});
  const Term shape = list(logits, {extent(logits, 0), as_list(cast(op.term(1), DType::Int64)), 1});
  const Term draws = random_numbers(op, false, shape) * slice(sums, 2, -1);
  const Term passed = cast(slice(sums, 2, 0, -1) <= draws, op.declared_output().info.type);
  op.yield(reduce(ReduceOp::Sum, passed, logits.ints({2}), false).id);
}

inline constexpr auto random_rules = std::to_array<Rule>({
    {"MULTINOMIAL", 0, lower_multinomial},
    {"RANDOM_STANDARD_NORMAL", 0, lower_random<true>},
    {"RANDOM_UNIFORM", 0, lower_random<false>},
});

}  // namespace inlay::detail::tflite
