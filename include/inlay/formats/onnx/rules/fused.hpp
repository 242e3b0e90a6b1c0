// What ONNX Runtime's optimizer makes of several operators. They are taken apart, and the passes fuse them again.
#pragma once

#include "inlay/formats/onnx/rules/linear.hpp"
#include "inlay/formats/onnx/rules/normalization.hpp"
#include "inlay/formats/onnx/rules/spatial.hpp"

namespace inlay::detail::onnx::rules {

template <UnaryOp Function>
Term biased_function(Call& c) {
  c.widen();
  return unary(Function, plus_optional(c.input(0), c.optional(1)));
}

inline Term quick_gelu(Call& c) {
  c.widen();
  return c.input(0) * unary(UnaryOp::Sigmoid, scaled(c.input(0), c.real("alpha", 1.702F)));
}

/// The simplified one subtracts no mean, and has no offset before its bias.
template <bool Simplified>
Term skip_layer_normalization(Call& c) {
  c.widen();
  const Term sum = plus_optional(c.input(0), c.optional(Simplified ? 3 : 4)) + c.input(1);
  c.set_output(3, sum);
  return add(LayerNorm{-1, c.real("epsilon", 1e-12F), !Simplified},
             {sum, c.input(2), Simplified ? c.none() : c.optional(3)});
}

inline Term embed_layer_normalization(Call& c) {
  c.ignore("mask_index_type");
  const Term ids = c.input(0);
  const auto rows = [&](std::size_t table, Term indices) {
    return cast(gather(c.input(table), indices), DType::Float32);
  };
  Term sum = rows(2, ids) + rows(3, c.optional(8) ? c.input(8) : counting(extent(ids, 1)));
  if (c.optional(4)) {
    sum = sum + rows(4, c.input(1));
  }
  const Term mask = c.optional(7);
  const Term lengths = mask ? reduce(ReduceOp::Sum, cast(equal(mask, 1), DType::Int32), ids.ints({1}), false)
                            : expand(ids.scalar(0, DType::Int32), {extent(ids, 0)});
  const Term result = add(LayerNorm{-1, c.real("epsilon", 1e-12F)},
                          {sum, cast(c.input(5), DType::Float32), cast(c.input(6), DType::Float32)});
  const DType type = c.input(2).type();
  return c.give({cast(result, type), lengths, cast(sum, type)});
}

inline Term fused_mat_mul(Call& c) {
  c.widen();
  const auto operand = [&](std::size_t i, const char* moves_batch) {
    const std::size_t rank = c.flag(moves_batch) ? c.rank(c.input(i), 3) : 0;
    return rank != 0 ? move_axis(c.input(i), rank, 0, rank - 2) : c.input(i);
  };
  const MatMul layer{c.flag("transA"), c.flag("transB")};
  return scaled(add(layer, {operand(0, "transBatchA"), operand(1, "transBatchB")}), c.real("alpha", 1));
}

inline Term named_activation(Call& c, Term x, float alpha, float beta) {
  const std::array functions{Unary{},
                             Unary::relu(),
                             Unary{UnaryOp::Tanh},
                             Unary{UnaryOp::Sigmoid},
                             Unary{UnaryOp::LeakyRelu, alpha},
                             Unary{UnaryOp::HardSigmoid, alpha, beta},
                             Unary::clamp(alpha, beta),
                             Unary{UnaryOp::HardSwish}};
  const auto index =
      c.choice<std::size_t>("activation", "Identity Relu Tanh Sigmoid LeakyRelu HardSigmoid Clip HardSwish");
  return add(functions[index], {x});
}

inline Term fused_conv(Call& c) {
  const std::span<const float> parameters = c.reals("activation_params");
  const std::string_view name = c.text("activation");
  if (const std::size_t needed = name == "LeakyRelu"                       ? 1
                                 : name == "HardSigmoid" || name == "Clip" ? 2
                                                                           : 0;
      parameters.size() < needed) {
    return c.fail(malformed("{} needs {} activation_params", name, needed));
  }
  const auto parameter = [&](std::size_t i) { return i < parameters.size() ? parameters[i] : 0; };
  return named_activation(c, plus_optional(conv(c), c.optional(3)), parameter(0), parameter(1));
}

inline Term fused_gemm(Call& c) {
  const std::string_view name = c.text("activation");
  if (name == "Clip") {
    return c.fail(unsupported("the activation Clip is not supported"));
  }
  const float alpha = c.real("activation_alpha", name == "LeakyRelu" ? 0.01F : 0.2F);
  return named_activation(c, gemm(c), alpha, c.real("activation_beta", 0.5F));
}

inline constexpr auto fused = std::to_array<Operator>({
    {"com.microsoft.BiasGelu", biased_function<UnaryOp::Gelu>},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_normalization},
    {"com.microsoft.FastGelu", biased_function<UnaryOp::GeluTanh>},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_mat_mul},
    {"com.microsoft.Gelu", [](Call& c) { return unary(UnaryOp::Gelu, c.input(0)); }},
    {"com.microsoft.QuickGelu", quick_gelu},
    {"com.microsoft.SkipLayerNormalization", skip_layer_normalization<false>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_layer_normalization<true>},
});

}  // namespace inlay::detail::onnx::rules
