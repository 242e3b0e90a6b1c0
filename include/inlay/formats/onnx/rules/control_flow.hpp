// If, Loop and Scan.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/require.hpp"

namespace inlay::detail::onnx::rules {

inline Term give_or_fail(Call& c, const Result<Terms>& terms) {
  return terms ? c.give(*terms) : c.fail_inside(terms.error());
}

inline Result<Terms> lower_body(Call& c, const proto::GraphProto& body, GraphBuilder& builder, const Terms& inputs,
                                const Captures& captures) {
  if (body.input_size() != std::ssize(inputs)) {
    return malformed("its subgraph has {} input(s), expected {}", body.input_size(), inputs.size());
  }
  INLAY_TRY(builder.status());
  Captures known;
  for (const Term& input : inputs) {
    known.push_back({body.input(static_cast<int>(known.size())).name(), input});
  }
  known.insert(known.end(), captures.begin(), captures.end());
  Result<Terms> outputs = c.host.lower_subgraph(body, builder, known);
  builder.label_nodes(c.label());
  return outputs;
}

inline Result<Graph> closed_branch(Call& c, const proto::GraphProto& branch) {
  Subgraph graph(c.none());
  INLAY_TRY_ASSIGN(const Terms outputs, lower_body(c, branch, graph.builder, {}, graph.admit(c.captured)));
  return graph.finish(outputs);
}

inline Result<Terms> lower_if(Call& c) {
  const Term condition = c.input(0);
  GraphBuilder& builder = *condition.builder;
  const std::array branches{&c.graph("then_branch"), &c.graph("else_branch")};
  INLAY_TRY(builder.status());
  if (condition.type() == DType::Bool && condition.number()) {
    return lower_body(c, *branches[condition.number() != 0 ? 0 : 1], builder, {}, c.captured);
  }
  std::array graphs{closed_branch(c, *branches[0]), closed_branch(c, *branches[1])};
  if (graphs[0] && graphs[1]) {
    Terms inputs{condition};
    append_arguments(inputs, c.captured);
    const std::size_t count = graphs[0]->outputs.size();
    return add_node(If{}, inputs, count, {*std::move(graphs[0]), *std::move(graphs[1])});
  }
  // Exporters guard by shape what fits only some shapes. The other branch is then the only one that can run.
  const std::size_t failed = graphs[0] ? 1 : 0;
  const Error& error = graphs[failed].error();
  if (!graphs[1 - failed] || error.code() != ErrorCode::Malformed) {
    return error;
  }
  INLAY_TRY_ASSIGN(Terms outputs, lower_body(c, *branches[1 - failed], builder, {}, c.captured));
  const Term taken = failed == 0 ? unary(UnaryOp::Not, condition) : condition;
  builder.label_nodes(format("{} (left out: {})", c.label(), error.message()));
  for (Term& output : outputs) {
    output = add(Require{}, {output, taken});
  }
  return outputs;
}

inline Term always(Term like) { return like.scalar(1, DType::Bool); }

inline Term loop(Call& c) {
  const proto::GraphProto& body = c.graph("body");
  const Term trips = c.optional(0) ? c.input(0) : c.none().ints({std::numeric_limits<std::int64_t>::max()});
  const Term condition = c.optional(1);
  const auto lower_trip = [&](const Trip& trip) -> Result<Terms> {
    Terms inputs{trip.index, trip.condition};
    // Some exporters declare these two as lists of one.
    for (std::size_t i = 0; i < 2 && body.input_size() >= 2; ++i) {
      if (body.input(static_cast<int>(i)).type().tensor_type().shape().dim_size() == 1) {
        inputs[i] = as_list(inputs[i]);
      }
    }
    inputs.insert(inputs.end(), trip.carried.begin(), trip.carried.end());
    return lower_body(c, body, *trip.index.builder, inputs, trip.captures);
  };
  return give_or_fail(c,
                      add_loop(trips, condition ? condition : always(trips), c.inputs_from(2), c.captured, lower_trip));
}

/// A loop over axis axes[i] of each sequence, backwards where directions[i] says so. Its body gives no condition.
inline Result<Terms> add_scan(const Terms& states, const Terms& sequences, std::span<const std::int64_t> axes,
                              std::span<const std::int64_t> directions, Captures captures,
                              const std::function<Result<Terms>(const Terms&, const Captures&)>& body) {
  const auto axis = [&](std::size_t i) { return i < axes.size() ? axes[i] : 0; };
  const Term trips = extent(sequences[0], axis(0));
  const std::size_t first = captures.size();
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    if (const auto length = extent(sequences[i], axis(i)).number();
        length && trips.number() && length != trips.number()) {
      return malformed("it scans inputs of the lengths {} and {}", *trips.number(), *length);
    }
    captures.push_back(
        {{}, i < directions.size() && directions[i] != 0 ? reversed(sequences[i], axis(i)) : sequences[i]});
  }
  return add_loop(trips, always(trips), states, captures, [&](const Trip& trip) -> Result<Terms> {
    Terms inputs = trip.carried;
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      inputs.push_back(gather(trip.captures[first + i].term, trip.index, axis(i)));
    }
    Captures named = trip.captures;
    named.resize(first);
    INLAY_TRY_ASSIGN(Terms outputs, body(inputs, named));
    outputs.insert(outputs.begin(), trip.condition);
    return outputs;
  });
}

inline Result<Terms> lower_scan(Call& c) {
  const proto::GraphProto& body = c.graph("body");
  const bool batched = c.opset < 9;
  const Terms operands = c.inputs_from(batched ? 1 : 0);
  const std::int64_t states = std::ssize(operands) - c.count("num_scan_inputs");
  if (states < 0) {
    return malformed("num_scan_inputs is larger than the number of inputs");
  }
  const auto axes = batched ? std::span<const std::int64_t>() : c.integers("scan_input_axes");
  const auto directions = c.integers(batched ? "directions" : "scan_input_directions");
  const auto scan_once = [&](const Terms& all, const Captures& captures) {
    return add_scan({all.begin(), all.begin() + states}, {all.begin() + states, all.end()}, axes, directions, captures,
                    [&](const Terms& inputs, const Captures& inner) {
                      return lower_body(c, body, *inputs[0].builder, inputs, inner);
                    });
  };
  if (batched) {
    // Opset 8 gives everything a batch axis, so that is a scan of scans.
    return c.optional(0) ? unsupported("sequence_lens is not supported")
                         : add_scan({}, operands, {}, {}, c.captured, scan_once);
  }
  INLAY_TRY_ASSIGN(Terms outputs, scan_once(operands, c.captured));
  const auto output_axes = c.integers("scan_output_axes");
  const auto output_directions = c.integers("scan_output_directions");
  const std::span<Term> stacked = std::span(outputs).subspan(static_cast<std::size_t>(states));
  for (std::size_t i = 0; i < stacked.size(); ++i) {
    if (i < output_directions.size() && output_directions[i] != 0) {
      stacked[i] = reversed(stacked[i], 0);
    }
    if (i < output_axes.size() && output_axes[i] != 0) {
      const std::size_t rank = c.rank(stacked[i], 1);
      stacked[i] = move_axis(stacked[i], rank, 0, c.resolve(output_axes[i], rank));
    }
  }
  return outputs;
}

inline constexpr auto control_flow = std::to_array<Operator>({
    {"If", [](Call& c) { return give_or_fail(c, lower_if(c)); }},
    {"Loop", loop},
    {"Scan", [](Call& c) { return give_or_fail(c, lower_scan(c)); }},
});

}  // namespace inlay::detail::onnx::rules
