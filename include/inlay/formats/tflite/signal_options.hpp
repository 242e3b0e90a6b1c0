// What the lowerings of TFLite Micro's Signal operators share.
#pragma once

#include "inlay/formats/tflite/flex_map.hpp"
#include "inlay/formats/tflite/operation.hpp"

namespace inlay::detail::tflite {

struct SignalOption {
  const char* key;
  std::int64_t least = 0;
  std::int64_t most = max_extent;
};

/// Checks the numbers of inputs and outputs, and returns the values of the options, which are in range even after an
/// error. TFLite Micro finds an option by its position among all of them, so there may be no others.
[[gnu::cold]] inline std::array<std::int64_t, 9> read_signal_operator(Operation& op, std::size_t inputs,
                                                                      std::size_t outputs,
                                                                      std::initializer_list<SignalOption> options) {
  op.require(op.input_count() == inputs && op.output_count() == outputs, "it takes {} input(s) and gives {} output(s)",
             inputs, outputs);
  const FlexMap map(op.custom_options());
  std::array<std::int64_t, 9> values{};
  std::size_t count = 0;
  for (const SignalOption& option : options) {
    const std::optional<double> number = map.number(option.key);
    op.require(number.has_value(), "its options are damaged, or lack {}", option.key);
    const auto value = std::clamp(convert_element<std::int64_t>(number.value_or(0)), option.least, option.most);
    op.require(number == static_cast<double>(value), "{} is {}, expected a whole number from {} to {}", option.key,
               convert_element<std::int64_t>(number.value_or(0)), option.least, option.most);
    values[count++] = value;
  }
  if (map.size() > count) {
    op.fail(unsupported("it has {} options, of which only {} are known", map.size(), count));
  }
  return values;
}

/// `code` is the option T, which repeats the input's type.
inline void require_signal_type(Operation& op, std::int64_t code) {
  const auto stated = op.scope.tensor(op.input_index(0)).scalar<std::uint8_t>(TensorField::Type);
  op.require(code == stated, "T is {}, but its input's type is number {}", code, stated);
}

/// For an output 0 whose last extent an option decides. TFLite Micro would go by the tensor's own.
inline void yield_as_declared(Operation& op, ValueId value) {
  const Shape& declared = op.declared_output().info.shape;
  const Shape shape = op.builder.shape(value);
  op.require(declared.empty() || shape.empty() || extents_agree(declared.back(), shape.back()),
             "its output is declared as {}, but its options make it {}", declared, shape);
  op.yield(value);
}

/// Whether input 0 can shape a state: it has at least `rank` axes, all fixed and none empty.
inline bool suits_state(Operation& op, std::size_t rank) {
  if (&op.builder != op.scope.import.main) {
    op.fail(unsupported("it has state, so it cannot be used inside IF or WHILE"));
  }
  const Shape shape = op.shape(0);
  return op.require(shape.is_static() && shape.rank() >= rank && shape.product() != 0,
                    "it has state, so its input needs a fixed shape of {} or more axes and some elements, not {}", rank,
                    shape);
}

/// Zeros, within the limits, since an option can ask for any size.
inline Result<Tensor> silence(const Operation& op, DType type, const Shape& shape) {
  INLAY_TRY(op.builder.status());
  INLAY_TRY(check_shape(shape));
  INLAY_TRY(check_bytes({type, shape}, op.builder.limits().tensor_bytes));
  return Scope::filled({type, shape}, 0);
}

}  // namespace inlay::detail::tflite
