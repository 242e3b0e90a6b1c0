// Every type of layer that the parser reads, apart from inputs and data layers.
#pragma once

#include <array>

#include "inlay/formats/caffe/math_rules.hpp"
#include "inlay/formats/caffe/recurrent_rules.hpp"
#include "inlay/formats/caffe/resize_rules.hpp"
#include "inlay/formats/caffe/shape_rules.hpp"
#include "inlay/formats/caffe/spatial_rules.hpp"
#include "inlay/formats/caffe/ssd_rules.hpp"

namespace inlay::detail::caffe {

inline constexpr auto rules = std::to_array<Rule>({
    {"AbsVal", "", {1}, lower_function<UnaryOp::Abs>},
    {"ArgMax", "argmax_param", {1}, lower_argmax},
    {"Axpy", "", {3}, lower_axpy},
    {"BatchNorm", "batch_norm_param", {1}, lower_batch_norm},
    {"BatchReindex", "", {2}, lower_batch_reindex},
    {"Bias", "bias_param", {1, 2}, lower_bias},
    {"BNLL", "", {1}, lower_function<UnaryOp::Softplus>},
    {"Clip", "clip_param", {1}, lower_clip},
    {"Concat", "concat_param", {1, any_number}, lower_concat},
    {"Convolution", "convolution_param", {1, any_number}, lower_convolution},
    {"ConvolutionDepthwise", "convolution_param", {1}, lower_depthwise},
    {"Crop", "crop_param", {2}, lower_crop},
    {"Deconvolution", "convolution_param", {1, any_number}, lower_deconvolution},
    {"DepthwiseConvolution", "convolution_param", {1}, lower_depthwise},
    {"DetectionOutput", "detection_output_param", {3, 4}, lower_detection_output},
    {"Dropout", "dropout_param", {1}, lower_dropout},
    {"Eltwise", "eltwise_param", {2, any_number}, lower_eltwise},
    {"ELU", "elu_param", {1}, lower_elu},
    {"Embed", "embed_param", {1}, lower_embed},
    {"Exp", "exp_param", {1}, lower_exp},
    {"Filter", "", {2, any_number}, lower_filter},
    {"Flatten", "flatten_param", {1}, lower_flatten},
    {"Im2col", "convolution_param", {1}, lower_im2col},
    {"InnerProduct", "inner_product_param", {1}, lower_inner_product},
    {"Interp", "interp_param", {1, 2}, lower_interp},
    {"Log", "log_param", {1}, lower_log},
    {"LRN", "lrn_param", {1}, lower_lrn},
    {"LSTM", "recurrent_param", {2, 5}, lower_lstm},
    {"MVN", "mvn_param", {1}, lower_mvn},
    {"Normalize", "norm_param", {1}, lower_normalize},
    {"Parameter", "parameter_param", {0}, lower_parameter},
    {"Permute", "permute_param", {1}, lower_permute},
    {"Pooling", "pooling_param", {1}, lower_pooling},
    {"Power", "power_param", {1}, lower_power},
    {"PReLU", "prelu_param", {1}, lower_prelu},
    {"PriorBox", "prior_box_param", {2}, lower_prior_box},
    {"Reduction", "reduction_param", {1}, lower_reduction},
    {"ReLU", "relu_param", {1}, lower_relu},
    {"ReLU6", "", {1}, lower_relu6},
    {"Reshape", "reshape_param", {1}, lower_reshape},
    {"RNN", "recurrent_param", {2, 4}, lower_rnn},
    {"Scale", "scale_param", {1, 2}, lower_scale},
    {"ShuffleChannel", "shuffle_channel_param", {1}, lower_shuffle_channel},
    {"Sigmoid", "", {1}, lower_function<UnaryOp::Sigmoid>},
    {"Silence", "", {1, any_number}, lower_silence},
    {"Slice", "slice_param", {1}, lower_slice},
    {"Softmax", "softmax_param", {1}, lower_softmax},
    {"Split", "", {1}, lower_split},
    {"SPP", "spp_param", {1}, lower_spp},
    {"Swish", "swish_param", {1}, lower_swish},
    {"TanH", "", {1}, lower_function<UnaryOp::Tanh>},
    {"Threshold", "threshold_param", {1}, lower_threshold},
    {"Tile", "tile_param", {1}, lower_tile},
    {"Upsample", "upsample_param", {1}, lower_upsample},
});

inline const Rule* find_rule(std::string_view type) {
  const std::string key = type_key(type);
  const auto found =
      std::find_if(rules.begin(), rules.end(), [&](const Rule& rule) { return type_key(rule.type) == key; });
  return found == rules.end() ? nullptr : &*found;
}

inline std::vector<std::string> operator_names() {
  std::vector<std::string> names{"Input"};
  for (const Rule& rule : rules) {
    names.emplace_back(rule.type);
  }
  return names;
}

}  // namespace inlay::detail::caffe
