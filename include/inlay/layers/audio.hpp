// An audio front end in fixed point. Its arithmetic is that of TFLite Micro's Signal operators, to the bit.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

/// The Fourier transform of real samples, along the last axis, in int16, int32 or float32.
/// Forward: up to `length` samples, which zeros complete, give length / 2 + 1 pairs of a real and an imaginary part.
/// Integers are divided by the length in both directions, and floats only in the inverse.
struct RealFourier {
  static constexpr LayerTraits traits{.id = 140, .name = "RealFourier"};

  /// Even, from 4 to 65536, with no prime factor above 5.
  std::int64_t length = 4;
  bool inverse = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "length", length);
    field(2, "inverse", inverse);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    constexpr std::int64_t multiple_of_all_lengths = std::int64_t{65536} * 59049 * 15625;  // 2^16 3^10 5^6
    if (length < 4 || length > 65536 || length % 2 != 0 || multiple_of_all_lengths % length != 0) {
      return detail::unsupported("the length is {}, expected an even one from 4 to 65536 with no prime factor above 5",
                                 length);
    }
    const DType type = in.type(0);
    return type == DType::Int16 || type == DType::Int32 || type == DType::Float32
               ? Status()
               : detail::unsupported("the input has type {}, expected int16, int32 or float32", type);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the input", 1));
    Shape shape = in.shape(0);
    if (inverse ? !detail::extents_agree(shape.back(), length + 2) : shape.back() > length) {
      return detail::malformed("the input {} does not suit a transform of length {}", shape, length);
    }
    shape.back() = inverse ? length : length + 2;
    return in.yield(shape);
  }
};

/// Each is listed with its inputs -> outputs.
enum class AudioOp : std::uint8_t {
  /// samples int16 [..., N], weights int16 [N] -> int16 [..., N]. Their product >> shift, saturated.
  Window,
  /// samples int16 [N] -> int16 [N], bits int32 []. Shifts left by as many bits as the largest sample leaves free.
  AutoScale,
  /// spectrum int16 [2 N] -> uint32 [N]. The squared magnitudes of the bins [first, last), and zeros for the others.
  Energy,
  /// energies uint32 [N], falling int16 [W], rising int16 [W], bands int32 [C + 1, 3] -> uint64 [C].
  /// A band is its first bin, its first weight and its width. Channel c rises over band c, and falls over band c + 1.
  FilterBank,
  /// uint64 [C], bits int32 [] -> uint32 [C]. The nearest root >> bits.
  SquareRoot,
  /// signal uint32 [C], noise uint32 [C], factors uint32 [5] -> uint32 [C], the next noise uint32 [C].
  /// The noise is a running mean with `shift` fractional bits. The factors have `factor_bits`: the shares of the signal
  /// and of the old mean in even channels, the same in odd ones, and the least share of the signal that remains.
  SubtractNoise,
  /// signal uint32 [C], noise uint32 [C], gains int16 [125] -> uint32 [C]. Per-channel amplitude normalisation: the
  /// signal times a gain that the noise selects, >> shift, compressed.
  GainControl,
  /// uint32 [C] -> int16 [C]. scale * ln(x << shift), and 0 for 0.
  Log,
  /// frames [..., F, N], tail [..., N - step] -> [..., F * step], the next tail. Float32, or int16 that saturates.
  OverlapAdd,
};

constexpr const char* enum_names(AudioOp /*tag*/) {
  return "Window AutoScale Energy FilterBank SquareRoot SubtractNoise GainControl Log OverlapAdd";
}

namespace detail {

struct AudioSignature {
  std::uint8_t input_count;
  std::array<DType, 4> inputs;
  std::uint8_t output_count;
  std::array<DType, 2> outputs;
};

/// By AudioOp.
inline constexpr auto audio_signatures = [] {
  using enum DType;
  return std::to_array<AudioSignature>({{2, {Int16, Int16}, 1, {Int16}},
                                        {1, {Int16}, 2, {Int16, Int32}},
                                        {1, {Int16}, 1, {UInt32}},
                                        {4, {UInt32, Int16, Int16, Int32}, 1, {UInt64}},
                                        {2, {UInt64, Int32}, 1, {UInt32}},
                                        {3, {UInt32, UInt32, UInt32}, 2, {UInt32, UInt32}},
                                        {3, {UInt32, UInt32, Int16}, 1, {UInt32}},
                                        {1, {UInt32}, 1, {Int16}},
                                        {2, {Int16, Int16}, 2, {Int16, Int16}}});
}();

}  // namespace detail

/// One stage of a front end. They share a layer, since each layer adds to the compile time of every program.
struct AudioStage {
  static constexpr LayerTraits traits{.id = 141, .name = "AudioStage", .inputs = {1, 4}, .outputs = {1, 2}};

  AudioOp op = AudioOp::Window;
  std::int64_t shift = 0;
  /// For Energy.
  std::int64_t first = 0;
  std::int64_t last = 0;
  /// For SubtractNoise. With `clamps_noise`, the noise never exceeds the signal.
  std::int64_t factor_bits = 0;
  bool clamps_noise = false;
  /// For Log.
  std::int64_t scale = 1;
  /// For OverlapAdd.
  std::int64_t step = 1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "shift", shift);
    field(3, "first", first);
    field(4, "last", last);
    field(5, "factor_bits", factor_bits);
    field(6, "clamps_noise", clamps_noise);
    field(7, "scale", scale);
    field(8, "step", step);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    const detail::AudioSignature& signature = detail::audio_signatures[static_cast<std::size_t>(op)];
    if (in.input_count() != signature.input_count || in.output_count() != signature.output_count) {
      return detail::malformed("it takes {} input(s) and gives {} output(s)", signature.input_count,
                               signature.output_count);
    }
    const bool in_float = op == AudioOp::OverlapAdd && in.type(0) == DType::Float32;
    for (std::size_t i = 0; i < in.input_count(); ++i) {
      const DType expected = in_float ? DType::Float32 : signature.inputs[i];
      if (!in.has(i) || in.type(i) != expected) {
        return detail::malformed("input {} must have type {}", i, expected);
      }
    }
    for (std::size_t i = 0; i < in.output_count() && !in_float; ++i) {
      in.output(i).type = signature.outputs[i];
    }
    INLAY_TRY(expect_within("the shift", shift, 0, 31));
    INLAY_TRY(expect_within("the factors' number of bits", factor_bits, 0, 31));
    return expect_within("the scale", scale, 0, max_extent);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const bool has_rows = op == AudioOp::Window || op == AudioOp::OverlapAdd;
    INLAY_TRY(in.expect_rank(0, "the input", op == AudioOp::OverlapAdd ? 2 : 1, has_rows ? max_rank : 1));
    const Shape& x = in.shape(0);
    in.output().shape = x;
    switch (op) {
      case AudioOp::Window: return in.expect_shape(1, "the window", {x.back()});
      case AudioOp::AutoScale: in.output(1).shape = {}; break;
      case AudioOp::Energy: return infer_energy(in);
      case AudioOp::FilterBank: return infer_filter_bank(in);
      case AudioOp::SquareRoot: return in.expect_count(1, "the number of bits", 1);
      case AudioOp::SubtractNoise:
        in.output(1).shape = x;
        INLAY_TRY(in.expect_shape(1, "the noise", x));
        return in.expect_shape(2, "the list of factors", {5});
      case AudioOp::GainControl:
        INLAY_TRY(in.expect_shape(1, "the noise", x));
        return in.expect_shape(2, "the table of gains", {125});
      case AudioOp::OverlapAdd: return infer_overlap_add(in);
      case AudioOp::Log: break;
    }
    return {};
  }

 private:
  [[gnu::cold, gnu::noinline]] static Status expect_within(const char* role, std::int64_t value, std::int64_t least,
                                                           std::int64_t most) {
    return least <= value && value <= most ? Status()
                                           : detail::malformed("{} is {}, expected {} to {}", role, value, least, most);
  }

  [[gnu::cold]] Status infer_energy(Inference& in) const {
    const std::int64_t parts = in.shape(0)[0];
    if (parts == dynamic) {
      return {};
    }
    if (parts % 2 != 0 || first < 0 || last < first || last > parts / 2) {
      return detail::malformed("a spectrum of {} numbers lacks the bins [{}, {}), of two each", parts, first, last);
    }
    return in.yield({parts / 2});
  }

  [[gnu::cold]] static Status infer_filter_bank(Inference& in) {
    INLAY_TRY(in.expect_shape(1, "the list of falling weights", {dynamic}));
    INLAY_TRY(in.expect_shape(2, "the list of rising weights", in.shape(1)));
    INLAY_TRY(in.expect_shape(3, "the list of bands", {dynamic, 3}));
    const std::int64_t bands = in.shape(3)[0];
    return bands == 0 ? detail::malformed("it has no bands") : in.yield({bands == dynamic ? dynamic : bands - 1});
  }

  [[gnu::cold]] Status infer_overlap_add(Inference& in) const {
    Shape shape = in.shape(0);
    const std::int64_t size = shape.back();
    shape.pop_back();
    const std::int64_t frames = shape.back();
    INLAY_TRY(expect_within("the step", step, 1, size == dynamic ? max_extent : size));
    shape.back() = size == dynamic ? dynamic : size - step;
    INLAY_TRY(in.expect_shape(1, "the tail", shape));
    in.output(1).shape = shape;
    shape.back() = detail::extent_product(frames, step);
    return in.yield(shape);
  }
};

}  // namespace inlay
