// One attention layer of a decoder, whose cache is two inputs and two outputs.
#pragma once

#include "inlay/layers/attention.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/require.hpp"
#include "inlay/layers/shape_of.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::fixtures {

enum class Growth : std::uint8_t { Concat, CacheUpdate, ConcatWithAnotherReader };

inline constexpr std::array all_growths{Growth::Concat, Growth::CacheUpdate, Growth::ConcatWithAnotherReader};

/// From x [1, 2, length, 4], keys and values to y, next_keys and next_values.
inline Graph decoder(Growth growth) {
  GraphBuilder b;
  const TensorInfo by_head{DType::Float32, {1, 2, dynamic, 4}};
  const ValueId x = b.input("x", by_head);
  const auto grown = [&](const std::string& name, UnaryOp projection) {
    const ValueId past = b.input(name, by_head);
    const ValueId entries = b.add(Unary{projection}, {x});
    const ValueId start = b.add(ShapeOf{2, 3}, {past});
    const ValueId length = b.add(Binary{}, {start, b.add(ShapeOf{2, 3}, {x})});
    return growth == Growth::CacheUpdate ? b.add(CacheUpdate{}, {past, entries, start, length})
                                         : b.add(Concat{2}, {past, entries});
  };
  const ValueId keys = grown("keys", UnaryOp::Sin);
  const ValueId values = grown("values", UnaryOp::Tanh);
  const ValueId read = growth == Growth::ConcatWithAnotherReader ? b.add(Unary{UnaryOp::Neg}, {values}) : values;
  b.output("next_keys", keys);
  b.output("y", b.add(Attention{.causal = true}, {x, keys, read}));
  b.output("next_values", values);
  return b.build().value();
}

inline NetworkOptions carrying(std::size_t capacity) {
  return {.carry = {{"next_keys", "keys"}, {"next_values", "values"}}, .carry_capacity = capacity};
}

}  // namespace inlay::test::fixtures
