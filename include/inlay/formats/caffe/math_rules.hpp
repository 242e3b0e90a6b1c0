// Activations, arithmetic, normalisation and matrix products.
#pragma once

#include <cmath>

#include "inlay/formats/caffe/lowering.hpp"
#include "inlay/layers/gather.hpp"
#include "inlay/layers/matmul.hpp"
#include "inlay/layers/normalize.hpp"

namespace inlay::detail::caffe {

template <UnaryOp Function>
Status lower_function(Lowering& in) {
  return in.yield(in.unary(Function, in.x()));
}

inline Status lower_relu(Lowering& in) {
  const float slope = in.settings.real("negative_slope");
  return in.yield(in.graph.add(slope == 0 ? Unary::relu() : Unary{UnaryOp::LeakyRelu, slope}, {in.x()}));
}

inline Status lower_relu6(Lowering& in) { return in.yield(in.unary(UnaryOp::Clamp, in.x(), 0, 6)); }

inline Status lower_elu(Lowering& in) {
  return in.yield(in.unary(UnaryOp::Elu, in.x(), in.settings.real("alpha", 1), 1));
}

inline Status lower_clip(Lowering& in) {
  if (!in.settings.has("min") || !in.settings.has("max") || !(in.settings.real("min") <= in.settings.real("max"))) {
    return malformed("it needs a min, and a max that is no lower");
  }
  return in.yield(in.unary(UnaryOp::Clamp, in.x(), in.settings.real("min"), in.settings.real("max")));
}

inline Status lower_swish(Lowering& in) {
  const ValueId gate = in.unary(UnaryOp::Sigmoid, in.affine(in.x(), in.settings.real("beta", 1), 0));
  return in.yield(in.binary(BinaryOp::Mul, in.x(), gate));
}

inline Status lower_threshold(Lowering& in) {
  const ValueId above = in.binary(BinaryOp::Greater, in.x(), in.graph.scalar(in.settings.real("threshold")));
  return in.yield(in.cast(above, DType::Float32));
}

inline Status lower_dropout(Lowering& in) {
  if (in.layer.trains && in.settings.real("dropout_ratio", 0.5F) != 0) {
    return unsupported("with 'phase: TRAIN' it drops values at random");
  }
  // Fast R-CNN's fork can scale at test time instead of in training.
  const float kept = in.settings.flag("scale_train", true) ? 1 : 1 - in.settings.real("dropout_ratio", 0.5F);
  return in.yield(in.affine(in.x(), kept, 0));
}

inline ValueId scaled_and_shifted(Lowering& in) {
  return in.affine(in.x(), in.settings.real("scale", 1), in.settings.real("shift"));
}

inline Status lower_power(Lowering& in) {
  const float power = in.settings.real("power", 1);
  const ValueId base = scaled_and_shifted(in);
  return in.yield(power == 1 ? base : in.binary(BinaryOp::Pow, base, in.graph.scalar(power)));
}

inline Result<float> log_of_base(const Lowering& in) {
  const float base = in.settings.real("base", -1);
  if (base != -1 && !(base > 0)) {
    return malformed("base is {}, expected a positive number, or -1 for e", base);
  }
  return base == -1 ? 1 : std::log(base);
}

inline Status lower_exp(Lowering& in) {
  INLAY_TRY_ASSIGN(const float factor, log_of_base(in));
  return in.yield(in.unary(UnaryOp::Exp, in.affine(scaled_and_shifted(in), factor, 0)));
}

inline Status lower_log(Lowering& in) {
  INLAY_TRY_ASSIGN(const float divisor, log_of_base(in));
  return in.yield(in.affine(in.unary(UnaryOp::Log, scaled_and_shifted(in)), 1 / divisor, 0));
}

/// One number per channel, or one in all where they are `shared`.
inline Result<ValueId> take_per_channel(Lowering& in, const char* role, bool shared) {
  INLAY_TRY(in.need_rank(2));
  INLAY_TRY_ASSIGN(const ValueId numbers, in.take_weights(role, shared ? Shape() : Shape{in.shape()[1]}));
  return in.aligned(numbers, 1);
}

inline Status lower_prelu(Lowering& in) {
  INLAY_TRY_ASSIGN(const ValueId slopes, take_per_channel(in, "slopes", in.settings.flag("channel_shared")));
  return in.yield(in.binary(BinaryOp::Prelu, in.x(), slopes));
}

inline Status lower_eltwise(Lowering& in) {
  const std::string operation = in.settings.text("operation", "SUM");
  const std::vector<float> coefficients = in.settings.reals("coeff");
  if (!coefficients.empty() && (coefficients.size() != in.bottoms.size() || operation == "PROD")) {
    return malformed("it has {} coeff, which go with a SUM of as many bottoms", coefficients.size());
  }
  const BinaryOp op = operation == "SUM" ? BinaryOp::Add : operation == "PROD" ? BinaryOp::Mul : BinaryOp::Max;
  ValueId result = no_value;
  for (std::size_t i = 0; i < in.bottoms.size(); ++i) {
    if (!in.shape(i).agrees_with(in.shape())) {
      return malformed("its bottoms have the shapes {} and {}", in.shape(), in.shape(i));
    }
    const ValueId term =
        in.affine(in.bottoms[i], op == BinaryOp::Add && !coefficients.empty() ? coefficients[i] : 1, 0);
    result = i == 0 ? term : in.binary(op, result, term);
  }
  return in.yield(result);
}

/// The operand of Scale or Bias: the second bottom, or else a blob that spans num_axes axes.
inline Result<ValueId> take_operand(Lowering& in, const char* role) {
  const bool given = in.bottoms.size() > 1;
  const std::int64_t count = given ? static_cast<std::int64_t>(in.shape(1).rank()) : in.settings.integer("num_axes", 1);
  Shape expected;
  if (count != 0) {
    INLAY_TRY_ASSIGN(const std::size_t axis, in.axis("axis", 1));
    if (count < -1 || count > static_cast<std::int64_t>(in.rank() - axis)) {
      return malformed("{} axes from axis {} do not fit {}", count, axis, in.shape());
    }
    expected.append(in.shape(), axis, count == -1 ? in.rank() : axis + static_cast<std::size_t>(count));
  }
  if (given && !in.shape(1).agrees_with(expected)) {
    return malformed("its second bottom has the shape {}, expected {}", in.shape(1), expected);
  }
  return given ? in.bottoms[1] : in.take_weights(role, expected);
}

inline ValueId apply_operand(Lowering& in, BinaryOp op, ValueId x, ValueId operand) {
  return in.binary(op, x, in.aligned(operand, wrap_axis(in.settings.integer("axis", 1), in.rank())));
}

inline Status lower_scale(Lowering& in) {
  INLAY_TRY_ASSIGN(const ValueId scales, take_operand(in, "scales"));
  INLAY_TRY_ASSIGN(const ValueId biases, in.take_biases(in.graph.shape(scales), false));
  const ValueId scaled = apply_operand(in, BinaryOp::Mul, in.x(), scales);
  return in.yield(biases == no_value ? scaled : apply_operand(in, BinaryOp::Add, scaled, biases));
}

inline Status lower_bias(Lowering& in) {
  INLAY_TRY_ASSIGN(const ValueId biases, take_operand(in, "biases"));
  return in.yield(apply_operand(in, BinaryOp::Add, in.x(), biases));
}

/// SENet's a * x + y, with one `a` per channel.
inline Status lower_axpy(Lowering& in) {
  INLAY_TRY(in.need_rank(2, 4));
  INLAY_TRY(in.need_rank(4, 4, 1));
  const ValueId factors = in.reshape(in.x(), {0, 0, 1, 1});
  return in.yield(in.binary(BinaryOp::Add, in.binary(BinaryOp::Mul, in.bottoms[1], factors), in.bottoms[2]));
}

inline ValueId centered(Lowering& in, const Dims& axes) {
  return in.binary(BinaryOp::Sub, in.x(), in.reduce(ReduceOp::Mean, in.x(), axes));
}

inline ValueId mean_square(Lowering& in, ValueId x, const Dims& axes) {
  return in.reduce(ReduceOp::Mean, in.unary(UnaryOp::Square, x), axes);
}

inline Status lower_batch_norm(Lowering& in) {
  INLAY_TRY(in.need_rank(1));
  const float epsilon = in.settings.real("eps", 1e-5F);
  if (!in.settings.flag("use_global_stats", !in.layer.trains)) {
    in.blobs_taken = std::min<std::size_t>(in.layer.weights.size(), 3);
    Dims axes{0};
    axes.append(axis_range(2, in.rank()));
    const ValueId x = centered(in, axes);
    return in.yield(
        in.binary(BinaryOp::Mul, x, in.unary(UnaryOp::Rsqrt, in.affine(mean_square(in, x, axes), 1, epsilon))));
  }
  INLAY_TRY_ASSIGN(const Tensor means, in.take_blob("means", {in.shape().at_or(1, 1)}));
  INLAY_TRY_ASSIGN(const Tensor variances, in.take_blob("variances", means.shape()));
  INLAY_TRY_ASSIGN(const Tensor count, in.take_blob("sample counts", {1}));
  // The blobs are running sums.
  const double factor = count.real(0) == 0 ? 0 : 1 / count.real(0);
  std::vector<float> scales(means.size());
  std::vector<float> shifts(means.size());
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const double scale = 1 / std::sqrt(variances.real(i) * factor + epsilon);
    scales[i] = static_cast<float>(scale);
    shifts[i] = static_cast<float>(-means.real(i) * factor * scale);
  }
  const ValueId scaled = in.binary(BinaryOp::Mul, in.x(), in.aligned(in.graph.constant(means.shape(), scales), 1));
  return in.yield(in.binary(BinaryOp::Add, scaled, in.aligned(in.graph.constant(means.shape(), shifts), 1)));
}

inline Status lower_mvn(Lowering& in) {
  INLAY_TRY(in.need_rank(2, 4));
  const Dims axes = axis_range(in.settings.flag("across_channels") ? 1 : 2, in.rank());
  const ValueId x = centered(in, axes);
  if (!in.settings.flag("normalize_variance", true)) {
    return in.yield(x);
  }
  const ValueId deviation = in.unary(UnaryOp::Sqrt, mean_square(in, x, axes));
  return in.yield(in.binary(BinaryOp::Div, x, in.affine(deviation, 1, in.settings.real("eps", 1e-9F))));
}

inline Status lower_softmax(Lowering& in) {
  return in.yield(in.graph.add(Softmax{.axis = in.settings.integer("axis", 1)}, {in.x()}));
}

inline Status lower_reduction(Lowering& in) {
  INLAY_TRY_ASSIGN(const std::size_t axis, in.axis("axis", 0));
  const std::string operation = in.settings.text("operation", "SUM");
  const ValueId terms = operation == "ASUM"    ? in.unary(UnaryOp::Abs, in.x())
                        : operation == "SUMSQ" ? in.unary(UnaryOp::Square, in.x())
                                               : in.x();
  const ValueId total =
      in.reduce(operation == "MEAN" ? ReduceOp::Mean : ReduceOp::Sum, terms, axis_range(axis, in.rank()), false);
  return in.yield(in.affine(total, in.settings.real("coeff", 1), 0));
}

/// Merges the axes from `axis` on, and multiplies by weights [N, K].
inline ValueId dense(Lowering& in, ValueId x, std::size_t axis, ValueId weights, ValueId biases) {
  Dims flat = Dims::filled(axis, 0);
  flat.push_back(in.graph.shape(weights)[1]);
  return in.graph.add(Dense{}, {in.graph.shape(x).rank() == axis + 1 ? x : in.reshape(x, flat), weights, biases});
}

inline Status lower_inner_product(Lowering& in) {
  INLAY_TRY_ASSIGN(const std::size_t axis, in.axis("axis", 1));
  INLAY_TRY_ASSIGN(const std::int64_t outputs, in.positive("num_output"));
  const std::int64_t inputs = in.shape().product(axis);
  const bool transposed = in.settings.flag("transpose");
  INLAY_TRY_ASSIGN(const ValueId weights,
                   in.take_weights("weights", transposed ? Shape{inputs, outputs} : Shape{outputs, inputs}));
  INLAY_TRY_ASSIGN(const ValueId biases, in.take_biases({outputs}));
  return in.yield(dense(in, in.x(), axis, transposed ? in.transpose(weights, {1, 0}) : weights, biases));
}

inline Status lower_embed(Lowering& in) {
  INLAY_TRY_ASSIGN(const std::int64_t outputs, in.positive("num_output"));
  INLAY_TRY_ASSIGN(const std::int64_t rows, in.positive("input_dim"));
  INLAY_TRY_ASSIGN(const ValueId table, in.take_weights("weights", {rows, outputs}));
  INLAY_TRY_ASSIGN(const ValueId biases, in.take_biases({outputs}));
  const ValueId picked = in.graph.add(Gather{}, {table, in.cast(in.x(), DType::Int64)});
  return in.yield(biases == no_value ? picked : in.binary(BinaryOp::Add, picked, biases));
}

}  // namespace inlay::detail::caffe
