// Turns a ConvTranspose between Dequantize and Quantize into an IntegerConv, with a DepthToSpace and a Slice.
//
// With a stride of s, output cell s * q + phase takes taps phase, phase + s, .. from input cells q, q - 1, .. So each
// phase is an ordinary convolution. They become channels of one, which DepthToSpace then interleaves.
#pragma once

#include "inlay/layers/slice.hpp"
#include "inlay/layers/transpose.hpp"
#include "inlay/passes/integer_products.hpp"

namespace inlay::detail {

/// One axis of that convolution.
struct PhasedAxis {
  std::int64_t taps;
  std::int64_t pad_begin;
  std::int64_t pad_end;
  /// The cells to drop once the phases are interleaved.
  std::int64_t crop_begin;
  std::int64_t crop_end;

  /// `a` has a static input, and a pad_begin that is not negative.
  static PhasedAxis of(const WindowAxis& a) {
    const std::int64_t taps = divide_up(a.kernel, a.stride);
    const std::int64_t skipped = std::min(a.pad_begin / a.stride, taps - 1);
    const std::int64_t cells = std::max(divide_up(a.pad_begin + a.output, a.stride), a.input);
    return {taps, taps - 1 - skipped, cells - a.input, a.pad_begin - skipped * a.stride,
            cells * a.stride - a.pad_begin - a.output};
  }
};

/// [O, kernel height, kernel width, C] to [phase y, phase x, O] by [taps down, taps across, C].
[[gnu::cold]] inline Result<Tensor> phased_weights(const Tensor& weights, std::int64_t stride,
                                                   std::int64_t zero_point) {
  const Shape& w = weights.shape();
  const Shape shape{stride * stride * w[0], divide_up(w[1], stride), divide_up(w[2], stride), w[3]};
  INLAY_TRY_ASSIGN(Tensor result, Tensor::allocate({weights.type(), shape}));
  const auto channels = static_cast<std::size_t>(w[3]);
  auto* to = static_cast<std::byte*>(result.mutable_data());
  for (std::int64_t column = 0; column < shape[0]; ++column) {
    const std::int64_t phase = column / w[0];
    for (std::int64_t tap = 0; tap < shape[1] * shape[2]; ++tap, to += channels) {
      const std::int64_t y = phase / stride + (shape[1] - 1 - tap / shape[2]) * stride;
      const std::int64_t x = phase % stride + (shape[2] - 1 - tap % shape[2]) * stride;
      if (y < w[1] && x < w[2]) {
        const auto source = static_cast<std::size_t>((column % w[0] * w[1] + y) * w[2] + x);
        copy_bytes(to, weights.bytes().data() + source * channels, channels);
      } else {
        std::fill_n(to, channels, static_cast<std::byte>(zero_point));
      }
    }
  }
  return result;
}

[[gnu::cold]] inline Result<Tensor> repeated(const Tensor& list, std::int64_t times) {
  INLAY_TRY_ASSIGN(Tensor result, Tensor::allocate({list.type(), {static_cast<std::int64_t>(list.size()) * times}}));
  for (std::size_t offset = 0; offset < result.bytes().size(); offset += list.bytes().size()) {
    copy_bytes(static_cast<std::byte*>(result.mutable_data()) + offset, list.data(), list.bytes().size());
  }
  return result;
}

/// It takes two spatial axes with one stride, and neither groups nor dilation. Any other stays in float.
[[gnu::cold]] inline bool lower_integer_conv_transpose(Rewriter& r, const Node& quantize) {
  const auto* found = r.made_by<ConvTranspose>(quantize.inputs[0]);
  const Evaluator& list = r.evaluator();
  if (found == nullptr || !list.has(IntegerConv::traits) || !list.has(DepthToSpace::traits) ||
      !list.has(Slice::traits)) {
    return false;
  }
  const ConvTranspose layer = *found;
  const Node node = *r.producer(quantize.inputs[0]);
  const Shape x = r.shape(node.inputs[0]);
  const Shape w = r.shape(node.inputs[1]);
  if (!x.ranked() || x.rank() != 4 || !w.is_static() || w.count() == 0 || layer.groups != 1) {
    return false;
  }
  const std::int64_t stride = layer.window.strides.at_or(0, 1);
  std::array<PhasedAxis, 2> axes{};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // Unless the output's size is stated, no pad or crop depends on the input's, so any will do for a dynamic one.
    const bool is_dynamic = x[i + 1] == dynamic;
    const WindowAxis axis = spread_window(layer, i, is_dynamic ? 1 << 20 : x[i + 1], w[i + 1]);
    if ((is_dynamic && !layer.output_size.empty()) || axis.stride != stride || axis.stride > axis.kernel ||
        axis.dilation != 1 || axis.pad_begin < 0 || axis.input == 0 || axis.output == 0) {
      return false;
    }
    axes[i] = PhasedAxis::of(axis);
  }
  std::optional<StoredProduct> stored = stored_product(r, quantize, node, layer.activation);
  if (!stored) {
    return false;
  }
  std::vector<ValueId>& inputs = stored->inputs;
  inputs[1] = r.constant(phased_weights(r.data(inputs[1]), stride, stored->product.weight_zero_point));
  for (ValueId& by_channel : std::span(inputs).subspan(2)) {
    if (by_channel != no_value && static_cast<std::int64_t>(r.data(by_channel).size()) == w[0]) {
      by_channel = r.constant(repeated(r.data(by_channel), stride * stride));
    }
  }
  r.label(node.name);
  const auto& [down, across] = axes;
  const Window window{.pads_begin = {down.pad_begin, across.pad_begin}, .pads_end = {down.pad_end, across.pad_end}};
  Op last = IntegerConv{window, 1, stored->product};
  const auto then = [&](const Op& next) { inputs = {r.emit(std::exchange(last, next), inputs)}; };
  if (stride != 1) {
    then(DepthToSpace{stride});
  }
  if (down.crop_begin + down.crop_end + across.crop_begin + across.crop_end != 0) {
    const auto end = [](const PhasedAxis& axis) { return axis.crop_end != 0 ? -axis.crop_end : max_extent; };
    then(Slice{});
    inputs = {inputs[0], r.ints(Dims{down.crop_begin, across.crop_begin}), r.ints(Dims{end(down), end(across)}),
              r.ints(Dims{1, 2})};
  }
  return r.emit_as(quantize.outputs, last, inputs);
}

}  // namespace inlay::detail
