// The real Fourier transform, and the operators that may follow it. A complex tensor is held as its two parts.
#pragma once

#include <set>

#include "inlay/formats/tflite/movement.hpp"
#include "inlay/layers/numerical.hpp"

namespace inlay::detail::tflite {

inline Term imaginary_part(Operation& op) {
  op.require(op.declared(0).complex, "its input is {}, expected complex64", op.declared(0).info.type);
  return {&op.builder, op.scope.slot(op.input_index(0)).imaginary};
}

/// Inputs: x, and the lengths to which its last two axes are cut or padded. The last keeps half of its bins.
inline void lower_rfft_2d(Operation& op) {
  const auto rank = static_cast<std::size_t>(op.rank(0));
  if (!op.require(rank >= 2 && rank < max_rank && !op.declared(0).complex && op.declared_output().complex,
                  "it takes a real tensor of two axes or more, and gives a complex one")) {
    return;
  }
  const Term x = op.term(0);
  const Term lengths = reshape(cast(op.term(1), DType::Int64), {2});
  const Term rows = slice(lengths, 0, 0, 1);
  const Term columns = slice(lengths, 0, 1);
  const Term fitted = pad_end(pad_end(x, -2, rows - extent(x, -2)), -1, columns - extent(x, -1));
  Term spectrum = slice(add(Fourier{}, {pad_end(unsqueeze(fitted, {-1}), -1, 1)}), -2, 0, columns / 2 + 1);
  if (rows.number() != 1) {
    const auto turned = [&](Term y) { return move_axis(y, rank + 1, rank - 2, rank - 1); };
    spectrum = turned(add(Fourier{}, {turned(spectrum)}));
  }
  op.yield(gather(spectrum, x.scalar(0, DType::Int64), -1).id);
  op.scope.slot(op.output_index()).imaginary = gather(spectrum, x.scalar(1, DType::Int64), -1).id;
}

inline void lower_complex_abs(Operation& op) {
  op.yield(unary(UnaryOp::Sqrt, unary(UnaryOp::Square, op.term(0)) + unary(UnaryOp::Square, imaginary_part(op))).id);
}

inline constexpr auto complex_rules = std::to_array<Rule>({
    {"COMPLEX_ABS", 0, lower_complex_abs},
    {"IMAG", 0, [](Operation& op) { op.yield(imaginary_part(op).id); }},
    {"REAL", 0, [](Operation& op) { op.yield(op.stored(0)); }},
    {"RFFT2D", 0, lower_rfft_2d},
});

inline bool touches_complex(Operation& op) {
  bool found = false;
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    found = found || (op.has(i) && op.scope.slot(op.input_index(i)).imaginary != no_value);
  }
  return found || (op.output_count() > 0 && op.scope.is_complex(op.output_index()));
}

/// An operator that only moves data is lowered once for each part.
inline void lower_with_complex(Operation& op, const Rule* rule) {
  const auto is_among = [&](std::span<const Rule> rules) {
    return std::any_of(rules.begin(), rules.end(), [&](const Rule& other) { return &other == rule; });
  };
  if (is_among(complex_rules) && (rule->name == "RFFT2D" || !op.declared_output().complex)) {
    return rule->lower(op);
  }
  std::set<std::int32_t> inputs;
  for (std::size_t i = 0; i < op.input_count(); ++i) {
    if (op.has(i) && op.declared(i).complex) {
      inputs.insert(op.input_index(i));
    }
  }
  if (!is_among(movement_rules) || inputs.empty() || !op.declared_output().complex) {
    return op.fail(unsupported("type complex64 is not supported here"));
  }
  const auto exchange_parts = [&](std::int32_t index) {
    std::swap(op.scope.slot(index).value, op.scope.slot(index).imaginary);
  };
  std::for_each(inputs.begin(), inputs.end(), exchange_parts);
  rule->lower(op);
  for (std::size_t i = 0; i < op.output_count(); ++i) {
    exchange_parts(op.output_index(i));
  }
  std::for_each(inputs.begin(), inputs.end(), exchange_parts);
  rule->lower(op);
}

inline Status refuse_complex_port(const Declaration& tensor, const std::string& name) {
  return tensor.complex ? unsupported("tensor '{}': type complex64 is not supported in an input or an output", name)
                        : Status();
}

}  // namespace inlay::detail::tflite
