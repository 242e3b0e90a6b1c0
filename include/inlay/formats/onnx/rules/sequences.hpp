// Sequences whose length is known when the model is loaded, as PyTorch writes them for unbind, chunk and lists.
#pragma once

#include "inlay/formats/onnx/call.hpp"

namespace inlay::detail::onnx::rules {

/// The position in input 1 or 2, from 0 to `last`, or else `last`. A negative one counts from `length`. Empty after a
/// failure.
inline std::optional<std::ptrdiff_t> sequence_position(Call& c, std::size_t input, std::ptrdiff_t length,
                                                       std::ptrdiff_t last) {
  const std::optional<double> stated = c.optional(input) ? c.input(input).number() : static_cast<double>(last);
  if (!stated) {
    c.fail(unsupported("a position in a sequence must be a constant"));
    return {};
  }
  const double position = *stated < 0 ? *stated + static_cast<double>(length) : *stated;
  if (position >= 0 && position <= static_cast<double>(last)) {
    return static_cast<std::ptrdiff_t>(position);
  }
  c.fail(malformed("position {} is outside a sequence of {}", *stated, length));
  return {};
}

inline Term sequence_at(Call& c) {
  const Terms items = c.sequence(0);
  c.input(1);
  const auto position = sequence_position(c, 1, std::ssize(items), std::ssize(items) - 1);
  return position ? items[static_cast<std::size_t>(*position)] : c.none();
}

inline Term sequence_insert(Call& c) {
  Terms items = c.sequence(0);
  if (const auto position = sequence_position(c, 2, std::ssize(items), std::ssize(items))) {
    items.insert(items.begin() + *position, c.input(1));
  }
  return c.give_sequence(std::move(items));
}

inline Term sequence_erase(Call& c) {
  Terms items = c.sequence(0);
  if (const auto position = sequence_position(c, 1, std::ssize(items), std::ssize(items) - 1)) {
    items.erase(items.begin() + *position);
  }
  return c.give_sequence(std::move(items));
}

inline Term sequence_empty(Call& c) {
  c.ignore("dtype");
  return c.give_sequence({});
}

inline Term sequence_construct(Call& c) { return c.give_sequence(c.inputs_from(0)); }
inline Term sequence_length(Call& c) {
  return c.none().scalar(static_cast<double>(c.sequence(0).size()), DType::Int64);
}

inline Term concat_from_sequence(Call& c) {
  Terms items = c.sequence(0);
  c.require("axis");
  const std::int64_t axis = c.axis(0);
  if (c.flag("new_axis")) {
    std::transform(items.begin(), items.end(), items.begin(), [&](Term item) { return unsqueeze(item, {axis}); });
  }
  return items.empty() ? c.fail(malformed("the sequence is empty")) : concat(items, axis);
}

/// Input 1 lists the parts' sizes, or is the size of all but the last.
inline Term split_to_sequence(Call& c) {
  const Term x = c.input(0);
  const std::int64_t axis = c.axis(0);
  const Term stated = cast(c.optional(1), DType::Int64);
  const bool squeezes = !c.flag("keepdims", true) && !stated;
  const bool listed = stated && stated.shape().rank() == 1;
  const std::optional<double> whole = extent(x, axis).number();
  const double size = stated ? stated.number().value_or(0) : 1;
  const double count = listed               ? static_cast<double>(stated.shape()[0])
                       : whole && size >= 1 ? std::ceil(*whole / size)
                                            : -1;
  if (count < 0) {
    return c.fail(unsupported("the number of parts is not known when the model is loaded; give the input shapes"));
  }
  if (count > static_cast<double>(x.builder->limits().nodes)) {
    return c.fail(over_limit("{} parts exceed the limit of {} nodes", count, x.builder->limits().nodes));
  }
  const auto parts = static_cast<std::size_t>(count);
  if (parts == 0) {
    return c.give_sequence({});
  }
  std::vector<std::int64_t> sizes(parts, convert_element<std::int64_t>(size));
  sizes.back() = convert_element<std::int64_t>(whole.value_or(0) - size * (count - 1));
  Terms items = add_node(Split{axis}, Terms{x, listed ? stated : x.ints(sizes)}, parts);
  for (Term& item : items) {
    item = squeezes ? squeeze(item, {axis}) : item;
  }
  return c.give_sequence(std::move(items));
}

inline constexpr auto sequences = std::to_array<Operator>({
    {"ConcatFromSequence", concat_from_sequence},
    {"SequenceAt", sequence_at},
    {"SequenceConstruct", sequence_construct},
    {"SequenceEmpty", sequence_empty},
    {"SequenceErase", sequence_erase},
    {"SequenceInsert", sequence_insert},
    {"SequenceLength", sequence_length},
    {"SplitToSequence", split_to_sequence},
});

}  // namespace inlay::detail::onnx::rules
