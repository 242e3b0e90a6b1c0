// Fourier transforms, their windows, and mel filters.
#pragma once

#include <numbers>

#include "inlay/formats/onnx/call.hpp"
#include "inlay/layers/numerical.hpp"

namespace inlay::detail::onnx::rules {

/// An integer input with one element, as an int64 list.
inline Term count_at(Call& c, std::size_t i) { return reshape(cast(c.input(i), DType::Int64), {1}); }

/// Of x [..., any length, 1 or 2], cut or padded to `length`. One-sided spectra hold the first length / 2 + 1 bins.
inline Term transform(Term x, Term length, bool inverse, bool one_sided) {
  const auto resized = [](Term y, std::int64_t axis, Term size) { return pad_end(y, axis, size - extent(y, axis)); };
  const Term bins = length / 2 + 1;
  if (inverse && one_sided) {
    // Each bin stands for its mirror image too, unless it is its own.
    const Term k = unsqueeze(counting(bins), {1});
    x = resized(x, -2, bins) * (cast((k > 0) & (k * 2 < length), x.type()) + 1);
  }
  const Term complex = pad_end(resized(x, -2, length), -1, cast(equal(extent(x, -1), 1), DType::Int64));
  Term result = add(Fourier{inverse}, {complex});
  if (one_sided) {
    result = inverse ? slice(result, -1, 0, 1) : slice(result, -2, 0, bins);
  }
  return inverse ? result / cast(length, x.type()) : result;
}

/// The axis may be known only at run time, so the others are merged into one before it and one after it.
inline Term dft(Call& c) {
  c.widen();
  const Term x = c.input(0);
  const bool inverse = c.flag("inverse");
  const bool one_sided = c.flag("onesided");
  Term axis = c.opset < 20 ? x.ints({c.axis(1)}) : (c.optional(2) ? count_at(c, 2) : x.ints({-2}));
  axis = axis + rank_of(x) * cast(axis < 0, DType::Int64);
  const Term extents = shape_of(x, 0, -1);
  const Term before = slice(extents, 0, 0, axis);
  const Term after = slice(extents, 0, axis + 1);
  const Term given = gather(extents, axis);
  const Term length = c.optional(1) ? count_at(c, 1) : (inverse && one_sided ? (given - 1) * 2 : given);
  const Term signals = move_axis(reshape(x, {product_of(before), given, product_of(after), extent(x, -1)}), 4, 1, 2);
  const Term result = move_axis(transform(signals, length, inverse, one_sided), 4, 2, 1);
  return reshape(result, {before, extent(result, 1), after, extent(result, 3)});
}

/// PyTorch leaves the last axis off a real signal.
inline Term stft(Call& c) {
  c.widen();
  const Term signal = reshape_keeping(c.input(0), {0, 0, -1});
  const Term step = count_at(c, 1);
  const Term window = c.optional(2);
  const Term length = c.optional(3) ? count_at(c, 3) : (window ? extent(window, 0) : extent(signal, 1));
  const Term starts = counting((extent(signal, 1) - length + step) / step) * step;
  const Term frames = gather(signal, unsqueeze(starts, {1}) + counting(length), 1);
  return transform(window ? frames * reshape(window, {length, 1}) : frames, length, false, c.flag("onesided", true));
}

/// a0 - a1 cos(t) + a2 cos(2 t)
inline Term cosine_window(Call& c, double a0, double a1, double a2) {
  const Term size = count_at(c, 0);
  const Term period = cast(size - (c.flag("periodic", true) ? 0 : 1), DType::Float64);
  const Term angle = cast(counting(size), DType::Float64) * (2 * std::numbers::pi) / period;
  return cast(unary(UnaryOp::Cos, angle * 2) * a2 - unary(UnaryOp::Cos, angle) * a1 + a0,
              c.type("output_datatype", DType::Float32));
}

inline Term hann_window(Call& c) { return cosine_window(c, 0.5, 0.5, 0); }
inline Term hamming_window(Call& c) {
  return c.opset < 29 ? cosine_window(c, 25.0 / 46, 21.0 / 46, 0)
                      : cosine_window(c, c.real("alpha", 0.54F), c.real("beta", 0.46F), 0);
}
inline Term blackman_window(Call& c) { return cosine_window(c, 0.42, 0.5, 0.08); }

/// Triangles whose corners are whole bins, spaced evenly in log(1 + hertz / 700).
inline Term mel_weight_matrix(Call& c) {
  const auto real = [](Term x) { return cast(x, DType::Float64); };
  const auto mel = [&](std::size_t i) { return unary(UnaryOp::Log, real(c.input(i)) / 700 + 1); };
  const Term corner_count = count_at(c, 0) + 2;
  const Term length = count_at(c, 1);
  const Term mels = real(counting(corner_count)) * (mel(4) - mel(3)) / real(corner_count) + mel(3);
  const Term hertz = (unary(UnaryOp::Exp, mels) - 1) * 700;
  const Term corners = unary(UnaryOp::Floor, hertz * real(length + 1) / real(c.input(2)));
  const Term centre = slice(corners, 0, 1, -1);
  const Term offset = unsqueeze(real(counting(length / 2 + 1)), {1}) - centre;
  const Term side = where(offset < 0, centre - slice(corners, 0, 0, -2), slice(corners, 0, 2) - centre);
  const Term weights = offset.scalar(1) - unary(UnaryOp::Abs, offset) / maximum(side, 1);
  return cast(maximum(weights, 0), c.type("output_datatype", DType::Float32));
}

inline constexpr auto signal = std::to_array<Operator>({
    {"BlackmanWindow", blackman_window},
    {"DFT", dft},
    {"HammingWindow", hamming_window},
    {"HannWindow", hann_window},
    {"MelWeightMatrix", mel_weight_matrix},
    {"STFT", stft},
});

}  // namespace inlay::detail::onnx::rules
