// The Signal operators that queue samples between runs. TFLite Micro keeps ring buffers. Since every run adds and takes
// the same amounts, the latest samples are all that matters, and they are a state that Concat and Slice move along.
#pragma once

#include "inlay/formats/tflite/signal_options.hpp"

namespace inlay::detail::tflite {

/// `count` elements along the last axis. In a generated model, those of a single row cost no copy.
inline ValueId stretch(Operation& op, ValueId x, std::int64_t first, std::int64_t count) {
  GraphBuilder& builder = op.builder;
  return builder.add(Slice{}, {x, builder.ints({first}), builder.ints({first + count}), builder.ints({-1})});
}

inline Shape with_last_extent(Shape shape, std::int64_t extent) {
  shape.back() = extent;
  return shape;
}

/// Input 0 behind the `count` samples that came before it, which start as zeros.
inline ValueId after_history(Operation& op, std::int64_t count) {
  const ValueId x = op.stored(0);
  if (count == 0) {
    return x;
  }
  const ValueId history = op.builder.state(silence(op, op.builder.type(x), with_last_extent(op.shape(0), count)));
  const ValueId all = op.builder.add(Concat{-1}, {history, x});
  // A slice would keep all of it in the arena until the run ends.
  const ValueId sizes = op.builder.ints({op.shape(0).back(), count});
  op.builder.assign(history, op.builder.add_multi(Split{-1}, {all, sizes}, 2)[1]);
  return all;
}

/// A bool that is false for `wait` runs, and from then on true once in each `period`, or just once if that is 0.
/// The flags of the coming runs are a state, which needs no arithmetic, and so no kernels for it.
inline ValueId pulse(Operation& op, std::int64_t wait, std::int64_t period) {
  GraphBuilder& builder = op.builder;
  if (wait == 0 && period == 1) {
    return builder.scalar(1, DType::Bool);
  }
  const std::int64_t known = wait + std::max<std::int64_t>(period, 1);
  Result<Tensor> first = silence(op, DType::Bool, {known});
  if (first) {
    store_element(DType::Bool, first->mutable_data(), static_cast<std::size_t>(wait), std::int64_t{1});
  }
  const ValueId coming = builder.state(std::move(first));
  const ValueId appended = period == 0 ? builder.constant(silence(op, DType::Bool, {1})) : stretch(op, coming, wait, 1);
  const ValueId all = builder.add(Concat{}, {coming, appended});
  builder.assign(coming, stretch(op, all, 1, known));
  return op.squeeze(stretch(op, all, 0, 1), 0);
}

inline bool suits_queue(Operation& op, std::size_t rank) {
  const DType type = op.builder.type(op.stored(0));
  return op.require(type == DType::Int16, "the input has type {}, expected int16", type) && suits_state(op, rank);
}

inline void lower_signal_delay(Operation& op) {
  const std::int64_t delay = read_signal_operator(op, 1, 1, {{"delay_length"}})[0];
  if (suits_queue(op, 1)) {
    op.yield(stretch(op, after_history(op, delay), 0, op.shape(0).back()));
  }
}

/// `count` frames of `size`, which start `step` apart.
inline ValueId overlapping_frames(Operation& op, ValueId samples, std::int64_t count, std::int64_t size,
                                  std::int64_t step) {
  std::vector<ValueId> frames;
  for (std::int64_t i = 0; op.builder.status() && i < count; ++i) {
    frames.push_back(stretch(op, samples, i * step, size));
  }
  Shape shape = with_last_extent(op.shape(0), count);
  shape.push_back(size);
  return op.reshape(frames.size() == 1 ? frames[0] : op.builder.add(Concat{-1}, frames), op.builder.ints(shape));
}

inline void lower_signal_framer(Operation& op) {
  const auto options = read_signal_operator(op, 1, 2, {{"frame_size", 1}, {"frame_step", 1}, {"prefill", 0, 1}});
  const std::int64_t size = options[0];
  const std::int64_t step = options[1];
  const bool prefill = options[2] != 0;
  if (!suits_queue(op, 1) || !op.require(step <= size, "frame_step {} exceeds frame_size {}", step, size) ||
      !op.require(op.shape(0).rank() < max_rank, "its frames would have more than {} axes", max_rank) ||
      !op.require(op.shape(0).back() % step == 0, "its input {} is not whole steps of {}", op.shape(0), step)) {
    return;
  }
  // Without prefill, frames start on whole steps, and so end up to a step before the latest sample.
  const std::int64_t history = (prefill ? size : round_up(size, step)) - step;
  const std::int64_t length = op.shape(0).back();
  yield_as_declared(op, overlapping_frames(op, after_history(op, history), length / step, size, step));
  op.yield(pulse(op, prefill ? 0 : divide_up(history, length), 1), 1);
}

inline void lower_signal_stacker(Operation& op) {
  const auto options = read_signal_operator(
      op, 1, 2, {{"num_channels", 1}, {"stacker_left_context"}, {"stacker_right_context"}, {"stacker_step", 1}});
  const std::int64_t channels = options[0];
  const std::int64_t left = options[1];
  const std::int64_t right = options[2];
  const std::int64_t step = options[3];
  if (!suits_queue(op, 1) ||
      !op.require(op.shape(0) == Shape{channels}, "its input is {}, but num_channels is {}", op.shape(0), channels) ||
      !op.require(step <= left + right + 1, "stacker_step {} exceeds the {} frames of a stack", step,
                  left + right + 1)) {
    return;
  }
  GraphBuilder& builder = op.builder;
  ValueId stack = op.stored(0);
  if (left + right != 0) {
    const ValueId history = builder.state(silence(op, DType::Int16, {left + right, channels}));
    // The first frame stands in for those before it.
    const ValueId earlier = left == 0 ? history : builder.add(Select{}, {pulse(op, 0, 0), stack, history});
    stack = builder.add(Concat{}, {op.flat(earlier), stack});
    const ValueId kept = stretch(op, stack, channels, (left + right) * channels);
    builder.assign(history, op.reshape(kept, builder.ints({left + right, channels})));
  }
  yield_as_declared(op, stack);
  op.yield(pulse(op, right, step), 1);
}

}  // namespace inlay::detail::tflite
