// The Signal operators that queue samples between runs. TFLite Micro keeps ring buffers. Since every run adds and takes
// the same amounts, the latest samples are all that matters, and they are a state that Concat and Split move along.
#pragma once

#include "inlay/formats/tflite/signal_options.hpp"

namespace inlay::detail::tflite {

/// The first `count` elements along the last axis, and the rest.
inline std::vector<ValueId> cut_after(Operation& op, ValueId x, std::int64_t count) {
  const Shape shape = op.builder.shape(x);
  return op.builder.add_multi(Split{-1}, {x, op.builder.ints({count, shape.empty() ? 0 : shape.back() - count})}, 2);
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
  op.builder.assign(history, cut_after(op, all, op.shape(0).back())[1]);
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
  const ValueId appended = period == 0 ? builder.constant(silence(op, DType::Bool, {1}))
                                       : builder.add(Gather{}, {coming, builder.ints({wait})});
  const std::vector<ValueId> parts = cut_after(op, builder.add(Concat{}, {coming, appended}), 1);
  builder.assign(coming, parts[1]);
  return op.squeeze(parts[0], 0);
}

inline bool suits_queue(Operation& op, std::size_t rank) {
  const DType type = op.builder.type(op.stored(0));
  return op.require(type == DType::Int16, "the input has type {}, expected int16", type) && suits_state(op, rank);
}

inline void lower_signal_delay(Operation& op) {
  const std::int64_t delay = read_signal_operator(op, 1, 1, {{"delay_length"}})[0];
  if (suits_queue(op, 1)) {
    op.yield(cut_after(op, after_history(op, delay), op.shape(0).back())[0]);
  }
}

/// [..., L] as `count` frames of `size`, which start `step` apart. Whole steps are gathered, so the indices are few.
inline ValueId overlapping_frames(Operation& op, ValueId samples, std::int64_t count, std::int64_t size,
                                  std::int64_t step) {
  GraphBuilder& builder = op.builder;
  const std::int64_t steps_per_frame = divide_up(size, step);
  const auto as_rows = [&](ValueId x, std::int64_t rows, std::int64_t length) {
    Shape shape = with_last_extent(op.shape(0), rows);
    shape.push_back(length);
    return op.reshape(x, builder.ints(shape));
  };
  const std::int64_t length = builder.shape(samples).back();
  if (count == 1) {
    return as_rows(length == size ? samples : cut_after(op, samples, size)[0], 1, size);
  }
  const std::int64_t steps = count + steps_per_frame - 1;
  if (const std::int64_t missing = steps * step - length; missing != 0) {
    const ValueId zeros = builder.constant(silence(op, DType::Int16, with_last_extent(op.shape(0), missing)));
    samples = builder.add(Concat{-1}, {samples, zeros});
  }
  Result<Tensor> indices = silence(op, DType::Int32, {count, steps_per_frame});
  for (std::int64_t i = 0; indices && i < count * steps_per_frame; ++i) {
    store_element(DType::Int32, indices->mutable_data(), static_cast<std::size_t>(i),
                  i / steps_per_frame + i % steps_per_frame);
  }
  const ValueId gathered = builder.add(Gather{-2}, {as_rows(samples, steps, step), builder.constant(indices)});
  const ValueId frames = as_rows(gathered, count, steps_per_frame * step);
  return size % step == 0 ? frames : cut_after(op, frames, size)[0];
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
  const ValueId samples = after_history(op, history);
  if (op.builder.status()) {
    yield_as_declared(op, overlapping_frames(op, samples, length / step, size, step));
    op.yield(pulse(op, prefill ? 0 : divide_up(history, length), 1), 1);
  }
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
    builder.assign(history, op.reshape(cut_after(op, stack, channels)[1], builder.ints({left + right, channels})));
  }
  yield_as_declared(op, stack);
  op.yield(pulse(op, right, step), 1);
}

}  // namespace inlay::detail::tflite
