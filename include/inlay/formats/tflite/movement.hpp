// Operators that reshape, cut, join and pad. They move quantized tensors' integers as they are, as TFLite does.
#pragma once

#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/pad.hpp"
#include "inlay/layers/transpose.hpp"

namespace inlay::detail::tflite {

/// The shape is input 1 if that is a list, and otherwise in the options, where [0] means a scalar.
inline void lower_reshape(Operation& op) {
  if (op.has(1) && op.shape(1).rank() == 1) {
    op.yield(op.reshape(op.stored(0), op.int64(1)));
    return;
  }
  const std::vector<std::int64_t> stated = op.options.vector<std::int32_t>(0).to_vector<std::int64_t>();
  op.yield(
      op.reshape(op.stored(0), stated == std::vector<std::int64_t>{0} ? op.builder.ints({}) : op.builder.ints(stated)));
}

inline void lower_squeeze(Operation& op) {
  const std::vector<std::int64_t> axes = op.options.vector<std::int32_t>(0).to_vector<std::int64_t>();
  op.yield(op.builder.add(Squeeze{}, {op.stored(0), axes.empty() ? no_value : op.builder.ints(axes)}));
}

inline void lower_transpose(Operation& op) {
  const Transpose layer{Dims(op.constant(1, "the permutation"))};
  op.require(!layer.order.empty() || op.shape(0).empty(), "the permutation is empty");
  op.yield(op.builder.add(layer, {op.stored(0)}));
}

inline void lower_concatenation(Operation& op) {
  const bool as_stored = op.keeps_quantization(op.input_count()) && op.activation(1).op == UnaryOp::Identity;
  std::vector<ValueId> parts(op.input_count());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = as_stored ? op.stored(i) : op.real(i);
  }
  op.yield_activated(op.builder.add(Concat{op.integer_option(0)}, parts), 1);
}

inline void lower_pack(Operation& op) {
  std::vector<ValueId> parts(op.input_count());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = op.unsqueeze(op.stored(i), op.integer_option(1));
  }
  op.yield(op.builder.add(Concat{op.integer_option(1)}, parts));
}

inline void split(Operation& op, ValueId x, std::int64_t axis, ValueId sizes, bool squeezes) {
  const std::vector<ValueId> parts = op.builder.add_multi(Split{axis}, {x, sizes}, op.output_count());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    op.yield(squeezes ? op.squeeze(parts[i], axis) : parts[i], i);
  }
}

inline void lower_unpack(Operation& op) {
  split(op, op.stored(0), op.integer_option(1), op.builder.ints(std::vector<std::int64_t>(op.output_count(), 1)), true);
}

inline void lower_split(Operation& op) {
  const std::int64_t axis = op.constant_scalar(0, "the axis");
  const std::int64_t extent = op.shape(1).at_or(wrap_axis(axis, op.shape(1).rank()), dynamic);
  const auto parts = static_cast<std::int64_t>(op.output_count());
  op.require(extent == dynamic || (parts > 0 && extent % parts == 0),
             "an extent of {} does not split into {} equal parts", extent, parts);
  split(op, op.stored(1), axis, no_value, false);
}

/// One size may be -1, for the rest.
inline void lower_split_v(Operation& op) {
  const std::int64_t axis = op.constant_scalar(2, "the axis");
  ValueId sizes = op.int64(1);
  if (op.builder.data(op.stored(1)) &&
      op.require(axis >= -op.rank(0) && axis < op.rank(0), "axis {} is out of range", axis)) {
    const std::vector<std::int64_t> stated = op.constant(1, "the list of sizes");
    std::int64_t total = 0;
    for (const std::int64_t size : stated) {
      total += std::clamp<std::int64_t>(size, 0, max_extent);
    }
    const ValueId rest = op.binary(BinaryOp::Sub, op.extent(op.stored(0), axis < 0 ? axis + op.rank(0) : axis),
                                   op.builder.ints({total}));
    std::vector<ValueId> entries(stated.size());
    for (std::size_t i = 0; i < stated.size(); ++i) {
      entries[i] = stated[i] == -1 ? rest : op.builder.ints({stated[i]});
    }
    sizes = std::count(stated.begin(), stated.end(), -1) == 0 ? op.builder.ints(stated) : op.joined(entries);
  } else {
    const Term stated{&op.builder, sizes};
    const Term rest = extent(op.term(0), axis) - reduce_all(ReduceOp::Sum, maximum(stated, 0));
    sizes = where(equal(stated, -1), rest, stated).id;
  }
  split(op, op.stored(0), axis, sizes, false);
}

/// A size of -1 reaches the end.
inline void lower_slice(Operation& op) {
  GraphBuilder& builder = op.builder;
  const ValueId starts = op.int64(1);
  ValueId sizes = op.int64(2);
  const bool known = static_cast<bool>(builder.data(sizes));
  std::vector<ValueId> ends;
  for (std::int64_t axis = 0; known && axis < op.rank(0); ++axis) {
    const ValueId size = op.entry(sizes, axis);
    const bool open = builder.data(size) && builder.data(size).integer(0) == -1;
    ends.push_back(open ? builder.ints({far_end}) : op.binary(BinaryOp::Add, op.entry(starts, axis), size));
  }
  if (!known) {
    const ValueId open = op.binary(BinaryOp::Less, sizes, builder.ints({0}));
    ends = {builder.add(Select{}, {open, builder.ints({far_end}), op.binary(BinaryOp::Add, starts, sizes)})};
  }
  op.yield(builder.add(Slice{}, {op.stored(0), starts, op.joined(ends)}));
}

struct SliceBounds {
  ValueId start;
  ValueId end;
};

/// Python's bounds on one axis, as Slice must be given them. With `is_offset`, the end is a distance from where the
/// start falls within the axis.
inline SliceBounds python_bounds(Operation& op, std::int64_t axis, SliceBounds stated, std::int64_t step,
                                 bool is_offset) {
  const Tensor known = op.builder.data(stated.start);
  if (!is_offset && (step > 0 || (known && known.integer(0) >= -1))) {
    return stated;
  }
  const auto with = [&](ValueId x, BinaryOp function, std::int64_t number) {
    return op.binary(function, x, op.builder.ints({number}));
  };
  // Conditions are 0 or 1 and chosen by arithmetic, which the builder works out where the shapes are static.
  const auto is_negative = [&](ValueId x) {
    return with(with(with(x, BinaryOp::Max, -1), BinaryOp::Min, 0), BinaryOp::Mul, -1);
  };
  const auto plus_if = [&](ValueId x, ValueId condition, ValueId term) {
    return op.binary(BinaryOp::Add, x, op.binary(BinaryOp::Mul, condition, term));
  };
  const ValueId extent = op.extent(op.stored(0), axis);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const ValueId wrapped = plus_if(stated.start, is_negative(stated.start), extent);
  const ValueId start =
      op.binary(BinaryOp::Min, with(wrapped, BinaryOp::Max, lowest), with(extent, BinaryOp::Add, lowest));
  ValueId end = stated.end;
  if (is_offset) {
    // An end before the axis must stay there when Slice adds the extent to it.
    end = op.binary(BinaryOp::Add, start, end);
    end = plus_if(end, is_negative(end), with(extent, BinaryOp::Mul, -1));
  }
  // Going down from before the axis takes nothing, where Slice would take element 0. So that ends where it starts.
  return {start, plus_if(end, is_negative(start), op.binary(BinaryOp::Sub, start, end))};
}

/// Python's indexing. It becomes a Slice, then a Gather for each single index, then the new axes.
inline void lower_strided_slice(Operation& op) {
  GraphBuilder& builder = op.builder;
  enum Mask : std::uint8_t { Begin, End, Ellipsis, NewAxis, Shrink };
  const std::vector<std::int64_t> strides = op.constant(3, "the list of strides");
  const auto count = static_cast<std::int64_t>(std::min(strides.size(), Ints::capacity));
  const auto masked = [&](Mask mask, std::int64_t i) { return (op.integer_option(mask) >> i & 1) != 0; };
  const bool is_offset = op.flag(5);
  std::int64_t skipped = op.rank(0);
  for (std::int64_t i = 0; i < count; ++i) {
    skipped -= masked(Ellipsis, i) || masked(NewAxis, i) ? 0 : 1;
  }
  if (!op.require(skipped >= 0 && strides.size() <= Ints::capacity, "{} indices do not fit the input {}",
                  strides.size(), op.shape(0))) {
    return;
  }
  std::vector<ValueId> starts;
  std::vector<ValueId> ends;
  Ints axes;
  Ints steps;
  Ints new_axes;
  std::vector<std::pair<std::int64_t, ValueId>> indices;
  for (std::int64_t i = 0, axis = 0, place = 0; i < count; ++i) {
    const std::int64_t step = strides[static_cast<std::size_t>(i)];
    const ValueId start = masked(Begin, i) ? builder.ints({step > 0 ? 0 : -1}) : op.entry(op.int64(1), i);
    if (masked(Ellipsis, i)) {
      axis += skipped;
      place += std::exchange(skipped, 0);
    } else if (masked(NewAxis, i)) {
      new_axes.push_back(place++);
    } else if (masked(Shrink, i)) {
      indices.emplace_back(axis++, op.squeeze(start, 0));
    } else {
      const bool to_the_end = masked(End, i) && !is_offset;
      if (!masked(Begin, i) || !to_the_end || step != 1) {
        const ValueId end = to_the_end ? builder.ints({step > 0 ? far_end : -far_end}) : op.entry(op.int64(2), i);
        const SliceBounds bounds = python_bounds(op, axis, {start, end}, step, is_offset);
        starts.push_back(bounds.start);
        ends.push_back(bounds.end);
        axes.push_back(axis);
        steps.push_back(step);
      }
      ++axis;
      ++place;
    }
  }
  ValueId x = op.stored(0);
  if (!axes.empty()) {
    x = builder.add(Slice{}, {x, op.joined(starts), op.joined(ends), builder.ints(axes), builder.ints(steps)});
  }
  for (; !indices.empty(); indices.pop_back()) {
    x = builder.add(Gather{indices.back().first}, {x, indices.back().second});
  }
  op.yield(new_axes.empty() ? x : builder.add(Unsqueeze{}, {x, builder.ints(new_axes)}));
}

inline void lower_reverse(Operation& op) {
  const std::vector<std::int64_t> axes = op.constant(1, "the list of axes");
  const auto each = [&](std::int64_t item) { return op.builder.ints(std::vector(axes.size(), item)); };
  op.yield(op.builder.add(Slice{}, {op.stored(0), each(-1), each(-far_end - 1), op.builder.ints(axes), each(-1)}));
}

/// Column 0 or 1 of input i, which has a pair for each of `rows` axes.
inline ValueId pair_column(Operation& op, std::size_t i, std::int64_t rows, std::int64_t column) {
  op.require(extents_agree(op.shape(i).product(), 2 * rows), "input {} has shape {}, expected [{}, 2]", i, op.shape(i),
             rows);
  Dims picks;
  for (std::int64_t row = 0; row < rows; ++row) {
    picks.push_back(2 * row + column);
  }
  return op.builder.add(Gather{}, {op.flat(op.int64(i)), op.builder.ints(picks)});
}

/// Input i has the pairs of axes [first, last).
inline ValueId padded(Operation& op, PadMode mode, std::size_t i, std::int64_t first, std::int64_t last,
                      ValueId value) {
  const ValueId pads = op.joined({pair_column(op, i, last - first, 0), pair_column(op, i, last - first, 1)});
  const std::int32_t zero = op.declared_output().quantization().zero_point;
  return op.builder.add(
      Pad{mode},
      {op.stored(0), pads, value != no_value || zero == 0 ? value : op.builder.scalar(zero, op.declared(0).info.type),
       first == 0 ? no_value
                  : op.builder.ints(axis_range(static_cast<std::size_t>(first), static_cast<std::size_t>(last)))});
}

inline void lower_pad(Operation& op) {
  op.yield(padded(op, PadMode::Constant, 1, 0, op.rank(0), op.has(2) ? op.stored(2) : no_value));
}

inline void lower_mirror_pad(Operation& op) {
  op.yield(padded(op, op.flag(0) ? PadMode::Symmetric : PadMode::Reflect, 1, 0, op.rank(0), no_value));
}

/// The block of SPACE_TO_BATCH_ND or its inverse, for all axes but the first and the last. Empty after an error.
inline std::vector<std::int64_t> spatial_block(Operation& op) {
  const std::vector<std::int64_t> block = op.constant(1, "the block shape");
  const bool fits = (block.size() == 1 || block.size() == 2) && block.size() + 2 == op.shape(0).rank() &&
                    block[0] > 0 && block.back() > 0;
  return op.require(fits, "the block {} does not fit the input {}", Ints(block), op.shape(0))
             ? block
             : std::vector<std::int64_t>();
}

/// From [N, H, block, W, block, C] to [block, block, N, H, W, C], or the same without W.
inline Dims blocks_first(std::size_t spatial_axes) {
  return spatial_axes == 1 ? Dims{2, 0, 1, 3} : Dims{2, 4, 0, 1, 3, 5};
}

inline void lower_space_to_batch(Operation& op) {
  const std::vector<std::int64_t> block = spatial_block(op);
  const auto last = static_cast<std::int64_t>(block.size()) + 1;
  const ValueId x = padded(op, PadMode::Constant, 2, 1, last, no_value);
  std::vector cut{op.extent(x, 0)};
  std::vector result{op.builder.ints({-1})};
  for (std::int64_t axis = 1; axis < last; ++axis) {
    const ValueId size = op.builder.ints({block[static_cast<std::size_t>(axis - 1)]});
    result.push_back(op.binary(BinaryOp::Div, op.extent(x, axis), size));
    cut.insert(cut.end(), {result.back(), size});
  }
  cut.push_back(result.emplace_back(op.extent(x, last)));
  op.yield(op.reshape(op.builder.add(Transpose{blocks_first(block.size())}, {op.reshape(x, op.joined(cut))}),
                      op.joined(result)));
}

inline void lower_batch_to_space(Operation& op) {
  GraphBuilder& builder = op.builder;
  const std::vector<std::int64_t> block = spatial_block(op);
  const auto axes = static_cast<std::int64_t>(block.size());
  const ValueId x = op.stored(0);
  const ValueId cut = op.reshape(x, op.joined({builder.ints(block), builder.ints({-1}), op.extents(x, 1)}));
  const ValueId sizes = op.binary(BinaryOp::Mul, op.extents(x, 1, -1), builder.ints(block));
  const ValueId whole = op.reshape(builder.add(Transpose{inverse_permutation(blocks_first(block.size()))}, {cut}),
                                   op.joined({builder.ints({-1}), sizes, op.extents(x, -1)}));
  op.yield(builder.add(
      Slice{}, {whole, pair_column(op, 2, axes, 0), op.binary(BinaryOp::Sub, sizes, pair_column(op, 2, axes, 1)),
                builder.ints(axis_range(1, block.size() + 1))}));
}

inline constexpr auto movement_rules = std::to_array<Rule>({
    {"BATCH_TO_SPACE_ND", 0, lower_batch_to_space},
    {"BROADCAST_TO", 0, [](Operation& op) { op.yield(op.builder.add(Expand{}, {op.stored(0), op.int64(1)})); }},
    {"CONCATENATION", 10, lower_concatenation},
    {"DENSIFY", 0, [](Operation& op) { op.yield(op.stored(0)); }},
    {"DEPTH_TO_SPACE", 94,
     [](Operation& op) { op.yield(op.builder.add(DepthToSpace{op.integer_option(0)}, {op.stored(0)})); }},
    {"EXPAND_DIMS", 0,
     [](Operation& op) { op.yield(op.builder.add(Unsqueeze{}, {op.stored(0), op.flat(op.int64(1))})); }},
    {"MIRROR_PAD", 77, lower_mirror_pad},
    {"PACK", 59, lower_pack},
    {"PAD", 0, lower_pad},
    {"PADV2", 0, lower_pad},
    {"RESHAPE", 17, lower_reshape},
    {"REVERSE_V2", 0, lower_reverse},
    {"SLICE", 0, lower_slice},
    {"SPACE_TO_BATCH_ND", 0, lower_space_to_batch},
    {"SPACE_TO_DEPTH", 19,
     [](Operation& op) { op.yield(op.builder.add(SpaceToDepth{op.integer_option(0)}, {op.stored(0)})); }},
    {"SPLIT", 0, lower_split},
    {"SPLIT_V", 0, lower_split_v},
    {"SQUEEZE", 30, lower_squeeze},
    {"STRIDED_SLICE", 32, lower_strided_slice},
    {"TILE", 0, [](Operation& op) { op.yield(op.builder.add(Tile{}, {op.stored(0), op.int64(1)})); }},
    {"TRANSPOSE", 0, lower_transpose},
    {"UNPACK", 64, lower_unpack},
});

}  // namespace inlay::detail::tflite
