// Softmax and the normalisations.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/normalize.hpp"

namespace inlay::detail::onnx::rules {

/// Applies `along(x, axis)`. Before opset 13, Softmax and its kin work on all the axes from `axis` on at once.
template <class Along>
Term along_softmax_axis(Term x, std::int64_t axis, std::int64_t opset, const Along& along) {
  const bool last = axis == -1 || (x.shape().ranked() && axis + 1 == static_cast<std::int64_t>(x.shape().rank()));
  return opset >= 13 || last ? along(x, axis) : reshape(along(add(Flatten{axis}, {x}), 1), {shape_of(x)});
}

inline Term softmax_of(Term x, std::int64_t axis, std::int64_t opset, bool log) {
  return along_softmax_axis(x, axis, opset,
                            [&](Term rows, std::int64_t along) { return add(Softmax{along, log}, {rows}); });
}

template <bool Log>
Term softmax(Call& c) {
  return softmax_of(c.input(0), c.axis(c.opset < 13 ? 1 : -1), c.opset, Log);
}

inline Term hardmax(Call& c) {
  return along_softmax_axis(c.input(0), c.axis(c.opset < 13 ? 1 : -1), c.opset, [](Term x, std::int64_t axis) {
    return cast(equal(positions(x, axis), add(ArgReduce{axis}, {x})), x.type());
  });
}

inline Term batch_normalization(Call& c) {
  c.ignore("momentum is_test");
  if (c.flag("training_mode") || c.wants(1) || c.wants(2)) {
    return c.fail(unsupported("training is not supported"));
  }
  c.widen();
  const Term x = c.input(0);
  const auto parameter = [&](std::size_t i) { return cast(c.input(i), x.type()); };
  const Term factor = parameter(1) / unary(UnaryOp::Sqrt, parameter(4) + c.real("epsilon", 1e-5F));
  const Term offset = parameter(2) - parameter(3) * factor;
  // Without `spatial`, the parameters may have all of the input's axes but the batch.
  const bool spatial = c.flag("spatial", true);
  if (x.shape().rank() == 1 || (!spatial && factor.shape().rank() != 1)) {
    return x * factor + offset;
  }
  return x * along_axis(factor, x, 1) + along_axis(offset, x, 1);
}

struct Moments {
  Term mean;
  Term centred;
  Term variance;
};

inline Moments moments(Term x, Term axes) {
  const Term mean = reduce(ReduceOp::Mean, x, axes);
  const Term centred = x - mean;
  return {mean, centred, reduce(ReduceOp::Mean, unary(UnaryOp::Square, centred), axes)};
}

/// Whether a scale or bias has one element for each normalised one, and does not merely broadcast to them.
inline bool covers(Term parameter, Term x, std::int64_t axis) {
  const Shape shape = parameter.shape();
  const auto rank = static_cast<std::int64_t>(shape.rank());
  return !parameter || (shape.is_static() && std::count(shape.begin(), shape.end(), 1) == 0 &&
                        rank == (axis < 0 ? -axis : static_cast<std::int64_t>(x.shape().rank()) - axis));
}

inline Term scaled_layer_norm(const LayerNorm& layer, Term x, Term scale, Term bias) {
  if (scale.type() == x.type() && covers(scale, x, layer.axis) && covers(bias, x, layer.axis)) {
    return add(layer, {x, scale, bias});
  }
  const Term result = cast(add(layer, {x}), scale.type()) * scale;
  return bias ? result + bias : result;
}

inline Term layer_normalization(Call& c) {
  const LayerNorm layer{c.axis(-1), c.real("epsilon", 1e-5F)};
  const DType stash = c.type("stash_type", DType::Float32);
  if (c.wants(1) || c.wants(2)) {
    const Term x = cast(c.input(0), stash);
    const Moments m = moments(x, axes_from(x, layer.axis));
    c.set_output(1, m.mean);
    c.set_output(2, unary(UnaryOp::Rsqrt, m.variance + layer.epsilon));
  }
  return scaled_layer_norm(layer, c.input(0), c.input(1), c.optional(2));
}

/// stash_type asks for statistics in at least float32, which they always are.
inline Term rms_normalization(Call& c) {
  c.ignore("stash_type");
  return scaled_layer_norm({c.axis(-1), c.real("epsilon", 1e-5F), false}, c.input(0), c.input(1), c.none());
}

inline Term standardize_channels(Call& c, Term x) { return add(LayerNorm{2, c.real("epsilon", 1e-5F)}, {x}); }
inline Term scale_channels(Call& c, Term x) { return x * along_axis(c.input(1), x, 1) + along_axis(c.input(2), x, 1); }

inline Term instance_normalization(Call& c) { return scale_channels(c, standardize_channels(c, c.input(0))); }

/// The scale and the bias are per group before opset 21, and per channel from then on.
inline Term group_normalization(Call& c) {
  c.ignore("stash_type");
  const Term x = c.input(0);
  const Term groups = standardize_channels(c, reshape_keeping(x, {0, c.count("num_groups"), -1}));
  return c.opset < 21 ? reshape(scale_channels(c, groups), {shape_of(x)})
                      : scale_channels(c, reshape(groups, {shape_of(x)}));
}

inline Term mean_variance_normalization(Call& c) {
  c.widen();
  const Term x = c.input(0);
  const Dims axes = c.has("axes") ? c.dims("axes") : Dims{0, 2, 3};
  const Moments m = moments(x, axes.empty() ? x.absent() : x.ints(axes));
  return m.centred / (unary(UnaryOp::Sqrt, m.variance) + (c.opset >= 29 ? c.real("epsilon", 1e-9F) : 1e-9));
}

inline Term lp_normalization(Call& c) {
  c.widen();
  const std::int64_t p = c.integer("p", 2);
  if (p != 1 && p != 2) {
    return c.fail(malformed("p is {}, expected 1 or 2", p));
  }
  const Term x = c.input(0);
  const Term sum = reduce(ReduceOp::Sum, unary(p == 1 ? UnaryOp::Abs : UnaryOp::Square, x), x.ints({c.axis(-1)}));
  const Term norm = p == 1 ? sum : unary(UnaryOp::Sqrt, sum);
  return x / where(equal(norm, 0), x.scalar(infinity), norm);
}

inline Term local_response_normalization(Call& c) {
  const std::int64_t size = c.count("size");
  const Lrn layer{(size - 1) / 2, size / 2, c.real("alpha", 1e-4F) / static_cast<float>(size), c.real("beta", 0.75F),
                  c.real("bias", 1)};
  const std::size_t rank = c.rank(c.input(0), 2);
  return channels_first(add(layer, {channels_last(c.input(0), rank)}), rank);
}

inline constexpr auto normalization = std::to_array<Operator>({
    {"BatchNormalization", batch_normalization},
    {"GroupNormalization", group_normalization},
    {"Hardmax", hardmax},
    {"InstanceNormalization", instance_normalization},
    {"LRN", local_response_normalization},
    {"LayerNormalization", layer_normalization},
    {"LogSoftmax", softmax<true>},
    {"LpNormalization", lp_normalization},
    {"MeanVarianceNormalization", mean_variance_normalization},
    {"RMSNormalization", rms_normalization},
    {"SimplifiedLayerNormalization", rms_normalization},
    {"Softmax", softmax<false>},
});

}  // namespace inlay::detail::onnx::rules
