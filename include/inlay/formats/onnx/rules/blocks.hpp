// ONNX Runtime's products and lookups on weights that are quantized in blocks.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/block_weights.hpp"
#include "inlay/layers/quantize.hpp"
#include "inlay/layers/quantized_dense.hpp"

namespace inlay::detail::onnx::rules {

/// The first `count` halves of the bytes on the last axis, low ones first.
inline Term nibbles_of(Term bytes, Part count) {
  const Term column = unsqueeze(bytes, {-1});
  const Term pairs = concat({column & column.scalar(15), binary(BinaryOp::ShiftRight, column, column.scalar(4))}, -1);
  return slice(reshape(pairs, {shape_of(bytes, 0, -1), extent(bytes, -1) * 2}), -1, 0, count);
}

inline std::int64_t read_bits(Call& c) {
  const std::int64_t bits = c.integer("bits", 4);
  if (bits != 4 && bits != 8) {
    c.fail(unsupported("weights of {} bits are not supported", bits));
  }
  return bits == 8 ? 8 : 4;
}

/// accuracy_level 4 lets the input be rounded to 8 bits. The other levels are met by float32.
inline Term mat_mul_n_bits(Call& c) {
  c.widen();
  c.expect_integer("weight_prepacked", 0);
  const std::int64_t bits = read_bits(c);
  const std::int64_t depth = c.count("K");
  const std::int64_t columns = c.count("N");
  const std::int64_t block = c.count("block_size");
  Term zero_points = c.optional(3);
  if (c.optional(4) || (zero_points && zero_points.type() != DType::UInt8) || block % 2 != 0) {
    return c.fail(unsupported("g_idx, zero points that are floats, and an odd block_size are not supported"));
  }
  const std::int64_t blocks = divide_up(depth, block);
  const auto shaped = [](Term x, const Shape& shape) { return x.shape() == shape ? x : reshape(x, {x.ints(shape)}); };
  if (zero_points) {
    zero_points = shaped(zero_points, {columns, divide_up<std::int64_t>(blocks * bits, 8)});
    zero_points = bits == 4 ? nibbles_of(zero_points, blocks) : zero_points;
  }
  const BlockDense layer{depth, bits, c.integer("accuracy_level", 0) == 4 && bits == 4 && block % 32 == 0};
  return add(layer, {c.input(0), shaped(c.input(1), {columns, blocks, block * bits / 8}),
                     shaped(c.input(2), {columns, blocks}), zero_points, c.optional(5)});
}

/// The table stays packed, and only the rows that are looked up are widened.
inline Term gather_block_quantized(Call& c) {
  const bool has_nibbles = c.narrow_type(0) != nullptr && c.narrow_type(0)->is_nibble();
  if (has_nibbles) {
    c.take_narrow();
  }
  const std::int64_t block = c.bounded("block_size", 128, 1);
  if (c.rank(c.input(0), 1) != 2 || c.resolve(c.integer("gather_axis", 0), 2) != 0 ||
      c.resolve(c.integer("quantize_axis", 1), 2) != 1) {
    return c.fail(unsupported("only the rows of a matrix are supported, with blocks along them"));
  }
  const auto rows = [&](Term table) { return table ? gather(table, c.input(1)) : table; };
  const std::int64_t bits = read_bits(c);
  const Term scales = rows(c.input(2));
  Term zero_points = rows(c.optional(3));
  Term weights;
  if (const Tensor table = has_nibbles ? c.input(0).data() : Tensor()) {
    const int offset = table.type() == DType::Int8 ? 8 : 0;
    const std::int64_t width = table.shape()[1];
    const Term packed = scales.constant(pack_blocks(table, 2, 4, offset));
    weights = cast(nibbles_of(rows(squeeze(packed, {2})), width), table.type()) - offset;
  } else if (c.input(0).type() == DType::UInt8) {
    weights = bits == 4 ? nibbles_of(rows(c.input(0)), max_extent) : rows(c.input(0));
    zero_points = !zero_points ? expand(weights.scalar(bits == 4 ? 8 : 128), {shape_of(scales)})
                  : bits == 4  ? nibbles_of(zero_points, extent(scales, -1))
                               : zero_points;
  } else {
    return c.fail(unsupported("a table of {} is not supported", c.input(0).type()));
  }
  return cast(add(Dequantize{-1, block}, {weights, cast(scales, DType::Float32), zero_points}), scales.type());
}

inline constexpr auto block_quantized = std::to_array<Operator>({
    {"com.microsoft.GatherBlockQuantized", gather_block_quantized},
    {"com.microsoft.MatMulNBits", mat_mul_n_bits},
});

}  // namespace inlay::detail::onnx::rules
