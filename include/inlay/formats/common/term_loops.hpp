// Builds the closed graphs that If and Loop run: whatever a body reads from outside becomes one of its inputs.
#pragma once

#include <functional>

#include "inlay/formats/common/term_arrays.hpp"
#include "inlay/layers/control_flow.hpp"

namespace inlay::detail::formula {

struct NamedTerm {
  std::string_view name;
  Term term;
};

using Captures = std::vector<NamedTerm>;

/// Constants are shared with the body instead, where they can be folded and packed.
inline bool is_argument(Term term) { return term && !term.data(); }

inline void append_arguments(Terms& inputs, const Captures& captures) {
  for (const NamedTerm& capture : captures) {
    if (is_argument(capture.term)) {
      inputs.push_back(capture.term);
    }
  }
}

class Subgraph {
 public:
  explicit Subgraph(Term outer) : builder(outer.builder->limits()) {}

  GraphBuilder builder;

  Term input(const TensorInfo& info) { return {&builder, builder.input(format("input {}", inputs_++), info)}; }

  /// The same term, as the body sees it.
  Term admit(Term outer) {
    if (is_argument(outer)) {
      return input({outer.type(), outer.shape()});
    }
    return {&builder, outer ? builder.constant(outer.data()) : no_value};
  }

  Captures admit(Captures captures) {
    for (NamedTerm& capture : captures) {
      capture.term = admit(capture.term);
    }
    return captures;
  }

  Result<Graph> finish(const Terms& outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      builder.output(format("output {}", i), outputs[i].id);
    }
    return builder.build();
  }

 private:
  std::size_t inputs_ = 0;
};

/// What one trip of a loop is given.
struct Trip {
  Term index;
  Term condition;
  Terms carried;
  Captures captures;
};

/// Returns the next condition, the carried values, and then the slices.
using LoopBody = std::function<Result<Terms>(const Trip&)>;

/// A carried value may change its shape, so the body is built again with what is left certain until nothing changes.
[[gnu::cold]] inline Result<Terms> add_loop(Term trips, Term condition, const Terms& initial, const Captures& captures,
                                            const LoopBody& body) {
  std::vector<Shape> shapes;
  for (const Term& term : initial) {
    shapes.push_back(term.shape());
  }
  while (true) {
    Subgraph graph(trips);
    Trip trip{graph.input({DType::Int64, {}}), graph.input({DType::Bool, {}}), {}, {}};
    for (std::size_t i = 0; i < initial.size(); ++i) {
      trip.carried.push_back(graph.input({initial[i].type(), shapes[i]}));
    }
    trip.captures = graph.admit(captures);
    INLAY_TRY_ASSIGN(Terms results, body(trip));
    if (results.size() <= std::max<std::size_t>(initial.size(), 1)) {
      return malformed("its body has too few outputs for {} carried value(s)", initial.size());
    }
    bool settled = true;
    for (std::size_t i = 0; i < initial.size(); ++i) {
      const Shape certain = either_shape(shapes[i], results[i + 1].shape());
      settled = std::exchange(shapes[i], certain) == certain && settled;
    }
    if (settled) {
      results[0] = as_scalar(results[0]);
      std::vector<Graph> bodies(1);
      INLAY_TRY_ASSIGN(bodies[0], graph.finish(results));
      Terms inputs{as_scalar(trips), as_scalar(condition)};
      inputs.insert(inputs.end(), initial.begin(), initial.end());
      append_arguments(inputs, captures);
      return add_node(Loop{std::ssize(initial)}, inputs, results.size() - 1, std::move(bodies));
    }
  }
}

}  // namespace inlay::detail::formula
