// MediaPipe's custom operators, which its segmenters use. Their options are TFLite's C structs, as they lie in memory.
#pragma once

#include "inlay/formats/tflite/spatial.hpp"
#include "inlay/layers/reduce.hpp"

namespace inlay::detail::tflite {

struct MediaPipeOptions {
  bool same = false;
  /// Each is a height and a width.
  Dims strides{1, 1};
  Dims filter{1, 1};

  /// The words are the padding, the strides, and for pooling the filter and an activation. Widths come first.
  MediaPipeOptions(Operation& op, bool pools) {
    const std::span<const std::byte> bytes = op.custom_options();
    const std::size_t count = pools ? 6 : 3;
    const auto word = [&](std::size_t i) -> std::int64_t { return load_unaligned<std::int32_t>(&bytes[4 * i]); };
    if (!op.require(bytes.size() >= 4 * count, "its options have {} bytes, expected {} at least", bytes.size(),
                    4 * count) ||
        !op.require((word(0) == 1 || word(0) == 2) && word(1) > 0 && word(2) > 0,
                    "its options need the padding SAME or VALID, and positive strides")) {
      return;
    }
    same = word(0) == 1;
    strides = {word(2), word(1)};
    filter = pools ? Dims{word(4), word(3)} : strides;
    if (filter != strides || (pools && word(5) != 0)) {
      op.fail(unsupported("only a filter as large as the strides is supported, with no activation"));
    }
  }
};

/// Inputs: x, weights, bias. MediaPipe works the size out, and XNNPACK takes the stated one, which holds for the stated
/// input.
inline void lower_transpose_conv_bias(Operation& op) {
  const MediaPipeOptions options(op, false);
  const Term x = op.term(0);
  const Term strides = x.ints(options.strides);
  const Term steps = shape_of(x, 1, 3) - 1;
  const Term kernel = shape_of(op.term(1), 1, 3);
  const Term padding = options.same ? maximum(kernel - binary(BinaryOp::Mod, steps, strides) - 1, 0) : x.ints({0});
  const Shape stated = op.declared_output().info.shape;
  const bool as_stated = stated.rank() == 4 && x.shape().rank() == 4 && op.declared(0).info.shape.rank() == 4 &&
                         x.shape()[1] == op.declared(0).info.shape[1] && x.shape()[2] == op.declared(0).info.shape[2];
  const Term size = as_stated ? x.ints(stated) : list(x, {1, steps * strides + kernel - padding, 1});
  const Window window{.strides = options.strides, .padding = options.same ? Padding::SameUpper : Padding::Explicit};
  spread(op, window, {op.real(0), op.weights(1), op.bias(2, 0, 1)}, size, [&](ValueId y) { op.yield_real(y); });
}

/// The second output has the place of each maximum within its window, as a float.
inline void lower_max_pool_with_argmax(Operation& op) {
  const MediaPipeOptions options(op, true);
  const Term x = op.term(0);
  const Term filter = x.ints(options.filter);
  const Term sizes = shape_of(x, 1, 3);
  const Term windows = (options.same ? sizes + filter - 1 : sizes) / filter;
  const Term change = windows * filter - sizes;
  const Term before = maximum(change, 0) / 2;
  const Term whole = add(Pad{}, {x, list(x, {before, change - before}), x.scalar(-formula::infinity), x.ints({1, 2})});
  const Term rows = slice(windows, 0, 0, 1);
  const Term columns = slice(windows, 0, 1);
  const Term cut = reshape(whole, {extent(x, 0), rows, options.filter[0], columns, options.filter[1], extent(x, 3)});
  const Term cells = reshape(transpose(cut, {0, 1, 3, 2, 4, 5}),
                             {extent(x, 0), windows, options.filter[0] * options.filter[1], extent(x, 3)});
  op.yield(reduce(ReduceOp::Max, cells, x.ints({3}), false).id);
  // MediaPipe adds a tenth, so that a GPU's rounding cannot spoil the index.
  op.yield((cast(add(ArgReduce{3, false, true}, {cells}), DType::Float32) + 0.1).id, 1);
}

/// Inputs: x, and the places that the operator above gives.
inline void lower_max_unpool(Operation& op) {
  const MediaPipeOptions options(op, true);
  if (!is_float(op.declared(1).info.type)) {
    return op.fail(unsupported("indices of type {} are TensorFlow's, and only MediaPipe's are supported",
                               op.declared(1).info.type));
  }
  const Term x = op.term(0);
  const Term cells =
      reshape(counting(x.ints({options.filter[0] * options.filter[1]})), {options.filter[0], 1, options.filter[1], 1});
  const Term places = unsqueeze(unary(UnaryOp::Floor, op.term(1)), {2, 4});
  const Term y = where(equal(places, cast(cells, places.type())), unsqueeze(x, {2, 4}), 0);
  op.yield(reshape(y, {extent(x, 0), shape_of(x, 1, 3) * x.ints(options.filter), extent(x, 3)}).id);
}

inline constexpr auto mediapipe_rules = std::to_array<Rule>({
    {"Convolution2DTransposeBias (custom)", 0, lower_transpose_conv_bias},
    {"MaxPoolingWithArgmax2D (custom)", 0, lower_max_pool_with_argmax},
    {"MaxUnpooling2D (custom)", 0, lower_max_unpool},
});

}  // namespace inlay::detail::tflite
