// Convolution, pooling, and the other layers that slide a window.
#pragma once

#include <limits>

#include "inlay/formats/caffe/lowering.hpp"
#include "inlay/layers/conv.hpp"
#include "inlay/layers/expand.hpp"
#include "inlay/layers/normalize.hpp"
#include "inlay/layers/pool.hpp"

namespace inlay::detail::caffe {

/// A setting that is one number, one per spatial axis, or a pair PREFIX_h and PREFIX_w.
inline Result<Dims> per_axis(const Lowering& in, const std::string& name, const std::string& prefix,
                             std::int64_t fallback) {
  const std::size_t axes = in.rank() - 2;
  const std::vector<std::int64_t> listed = in.settings.integers(name);
  Dims numbers = listed.size() > 1 ? Dims(listed) : Dims::filled(axes, listed.empty() ? fallback : listed[0]);
  if (in.settings.has(prefix + "_h") || in.settings.has(prefix + "_w")) {
    if (!listed.empty()) {
      return malformed("it has both {} and {}_h or {}_w", name, prefix, prefix);
    }
    numbers = {in.settings.integer(prefix + "_h"), in.settings.integer(prefix + "_w")};
  }
  INLAY_TRY(check_spatial_list(name.c_str(), numbers, axes, name == "pad" ? 0 : 1));
  return numbers;
}

struct Sliding {
  Dims kernel;
  Window window;
};

inline Result<Sliding> read_sliding(const Lowering& in) {
  INLAY_TRY(in.need_rank(3, max_spatial_rank + 2));
  INLAY_TRY_ASSIGN(const std::size_t channel_axis, in.axis("axis", 1));
  if (channel_axis != 1) {
    return unsupported("axis is {}, but channels are supported on axis 1 only", channel_axis);
  }
  Sliding sliding;
  INLAY_TRY_ASSIGN(sliding.kernel, per_axis(in, "kernel_size", "kernel", 0));
  INLAY_TRY_ASSIGN(sliding.window.strides, per_axis(in, "stride", "stride", 1));
  INLAY_TRY_ASSIGN(sliding.window.dilations, per_axis(in, "dilation", "dilation", 1));
  INLAY_TRY_ASSIGN(sliding.window.pads_begin, per_axis(in, "pad", "pad", 0));
  sliding.window.pads_end = sliding.window.pads_begin;
  return sliding;
}

/// [first, middle..., last...]
inline Shape joined_shape(std::int64_t first, const Dims& middle, const Dims& last) {
  Shape shape{first};
  shape.append(middle);
  shape.append(last);
  return shape;
}

/// The layer's weights as [O, kernel..., C / groups].
inline Result<ValueId> take_filters(Lowering& in, const Dims& kernel, std::int64_t outputs, std::int64_t groups,
                                    bool transposed) {
  const std::int64_t channels = in.shape()[1];
  if (outputs % groups != 0 || (channels != dynamic && channels % groups != 0)) {
    return malformed("{} input and {} output channels do not divide into {} groups", channels, outputs, groups);
  }
  if (!transposed) {
    const Shape stored = joined_shape(outputs, {channels == dynamic ? dynamic : channels / groups}, kernel);
    INLAY_TRY_ASSIGN(const ValueId weights, in.take_weights("weights", stored));
    return in.channels_last(weights);
  }
  INLAY_TRY_ASSIGN(const ValueId weights,
                   in.take_weights("weights", joined_shape(channels, {outputs / groups}, kernel)));
  const ValueId grouped = in.reshape(weights, {groups, -1, outputs / groups, Shape(kernel).product()});
  return in.reshape(in.transpose(grouped, {0, 2, 3, 1}), joined_shape(outputs, kernel, {-1}));
}

inline Status lower_any_convolution(Lowering& in, std::int64_t default_groups, bool transposed) {
  INLAY_TRY_ASSIGN(const Sliding sliding, read_sliding(in));
  INLAY_TRY_ASSIGN(const std::int64_t outputs, in.positive("num_output"));
  INLAY_TRY_ASSIGN(const std::int64_t groups, in.positive("group", default_groups));
  INLAY_TRY_ASSIGN(const ValueId weights, take_filters(in, sliding.kernel, outputs, groups, transposed));
  INLAY_TRY_ASSIGN(const ValueId biases, in.take_biases({outputs}));
  const Op op = transposed ? Op(ConvTranspose{.window = sliding.window, .groups = groups})
                           : Op(Conv{.window = sliding.window, .groups = groups});
  for (const ValueId bottom : in.bottoms) {
    in.tops.push_back(in.channels_first(in.graph.add(op, {in.channels_last(bottom), weights, biases})));
  }
  return {};
}

inline Status lower_convolution(Lowering& in) { return lower_any_convolution(in, 1, false); }
inline Status lower_deconvolution(Lowering& in) { return lower_any_convolution(in, 1, true); }
inline Status lower_depthwise(Lowering& in) { return lower_any_convolution(in, in.shape().at_or(1, 1), false); }

/// A depthwise convolution whose filters each pick one cell of the window.
inline Status lower_im2col(Lowering& in) {
  constexpr std::int64_t most_taps = 4096;
  INLAY_TRY_ASSIGN(const Sliding sliding, read_sliding(in));
  const std::int64_t channels = in.shape()[1];
  const std::int64_t taps = Shape(sliding.kernel).product();
  INLAY_TRY(in.need_static({channels}));
  if (taps > most_taps) {
    return over_limit("its window has {} cells, over the limit of {}", taps, most_taps);
  }
  INLAY_TRY(in.need_room({taps, taps}));
  std::vector<float> identity(static_cast<std::size_t>(taps * taps));
  for (std::size_t i = 0; i < identity.size(); i += static_cast<std::size_t>(taps) + 1) {
    identity[i] = 1;
  }
  const ValueId one_channel = in.graph.constant(joined_shape(taps, sliding.kernel, {1}), identity);
  const ValueId repeats = in.graph.ints(joined_shape(channels, Dims::filled(in.rank() - 1, 1), {}));
  const ValueId filters = in.graph.add(Tile{}, {one_channel, repeats});
  return in.yield(in.channels_first(
      in.graph.add(Conv{.window = sliding.window, .groups = channels}, {in.channels_last(in.x()), filters})));
}

/// Caffe's pooling of a channels-last tensor.
inline Result<ValueId> pool(Lowering& in, ValueId x, const std::string& method, const Sliding& sliding,
                            bool round_up = true) {
  const bool padded = sliding.window.pads_begin != Dims::filled(sliding.kernel.size(), 0);
  const Overhang overhang = !round_up ? Overhang::Drop : padded ? Overhang::KeepInside : Overhang::Keep;
  const auto apply = [&](PoolOp op, ValueId operand) {
    return in.graph.add(Pool{op, sliding.kernel, sliding.window, overhang, op == PoolOp::Average}, {operand});
  };
  if (method != "STOCHASTIC") {
    return apply(method == "MAX" ? PoolOp::Max : PoolOp::Average, x);
  }
  if (in.layer.trains) {
    return unsupported("with 'phase: TRAIN' it picks elements at random");
  }
  // At test time, each element is weighted by its share of the window.
  const ValueId total = in.affine(apply(PoolOp::Sum, x), 1, std::numeric_limits<float>::min());
  return in.binary(BinaryOp::Div, apply(PoolOp::Sum, in.unary(UnaryOp::Square, x)), total);
}

inline Status lower_pooling(Lowering& in) {
  INLAY_TRY(in.need_rank(4, 4));
  const std::string method = in.settings.text("pool", "MAX");
  const ValueId x = in.channels_last(in.x());
  if (in.settings.flag("global_pooling")) {
    INLAY_TRY_ASSIGN(const Dims pads, per_axis(in, "pad", "pad", 0));
    if (in.settings.has("kernel_size") || in.settings.has("kernel_h") || pads != Dims{0, 0} || method == "STOCHASTIC") {
      return unsupported("global pooling takes no kernel size, no padding, and MAX or AVE");
    }
    return in.yield(in.channels_first(in.reduce(method == "MAX" ? ReduceOp::Max : ReduceOp::Mean, x, {1, 2})));
  }
  INLAY_TRY_ASSIGN(const Sliding sliding, read_sliding(in));
  const Dims& pads = sliding.window.pads_begin;
  if (pads[0] >= sliding.kernel[0] || pads[1] >= sliding.kernel[1]) {
    return malformed("its padding {} must be smaller than its kernel {}", pads, sliding.kernel);
  }
  const bool round_up = in.settings.flag("ceil_mode", true) && in.settings.text("round_mode", "CEIL") == "CEIL";
  INLAY_TRY_ASSIGN(const ValueId pooled, pool(in, x, method, sliding, round_up));
  return in.yield(in.channels_first(pooled));
}

/// Spatial pyramid pooling: level i pools into 2^i by 2^i bins.
inline Status lower_spp(Lowering& in) {
  INLAY_TRY(in.need_rank(4, 4));
  const Shape size{in.shape()[2], in.shape()[3]};
  INLAY_TRY(in.need_static(size));
  INLAY_TRY_ASSIGN(const std::int64_t levels, in.positive("pyramid_height"));
  std::vector<ValueId> parts;
  for (std::int64_t level = 0, bins = 1; level < levels; ++level, bins *= 2) {
    Sliding sliding;
    for (const std::int64_t extent : size) {
      sliding.kernel.push_back(divide_up(extent, bins));
      sliding.window.pads_begin.push_back((sliding.kernel.back() * bins - extent + 1) / 2);
      if (sliding.window.pads_begin.back() >= sliding.kernel.back()) {
        return malformed("{} is too small for {} by {} bins", in.shape(), bins, bins);
      }
    }
    sliding.window.strides = sliding.kernel;
    sliding.window.pads_end = sliding.window.pads_begin;
    INLAY_TRY_ASSIGN(ValueId pooled, pool(in, in.channels_last(in.x()), in.settings.text("pool", "MAX"), sliding));
    pooled = in.channels_first(pooled);
    parts.push_back(levels == 1 ? pooled : in.reshape(pooled, {0, -1}));
  }
  return in.yield(in.concat(1, parts));
}

inline Status lower_lrn(Lowering& in) {
  INLAY_TRY(in.need_rank(4, 4));
  INLAY_TRY_ASSIGN(const std::int64_t size, in.positive("local_size", 5));
  if (size % 2 == 0) {
    return malformed("local_size is {}, but must be odd", size);
  }
  const float alpha = in.settings.real("alpha", 1);
  const float beta = in.settings.real("beta", 0.75F);
  const std::int64_t half = size / 2;
  const ValueId x = in.channels_last(in.x());
  if (in.settings.text("norm_region") != "WITHIN_CHANNEL") {
    const Lrn lrn{half, half, alpha / static_cast<float>(size), beta, in.settings.real("k", 1)};
    return in.yield(in.channels_first(in.graph.add(lrn, {x})));
  }
  const Sliding square{{size, size}, {.pads_begin = {half, half}, .pads_end = {half, half}}};
  INLAY_TRY_ASSIGN(const ValueId mean_square, pool(in, in.unary(UnaryOp::Square, x), "AVE", square));
  const ValueId base = in.affine(mean_square, alpha, 1);
  return in.yield(
      in.channels_first(in.binary(BinaryOp::Mul, x, in.binary(BinaryOp::Pow, base, in.graph.scalar(-beta)))));
}

}  // namespace inlay::detail::caffe
