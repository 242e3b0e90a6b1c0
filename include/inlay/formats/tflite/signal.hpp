// TFLite Micro's Signal operators, of which audio front ends are made.
#pragma once

#include "inlay/formats/tflite/signal_queues.hpp"
#include "inlay/layers/audio.hpp"

namespace inlay::detail::tflite {

/// For an operator whose inputs and outputs are the stage's own.
inline void yield_stage(Operation& op, const AudioStage& stage) {
  std::vector<ValueId> inputs;
  for (std::size_t i = 0; op.builder.status() && i < op.input_count(); ++i) {
    inputs.push_back(op.stored(i));
  }
  const std::size_t count = audio_signatures[static_cast<std::size_t>(stage.op)].output_count;
  const std::vector<ValueId> outputs = op.builder.add_multi(stage, inputs, count);
  for (std::size_t i = 0; i < count; ++i) {
    op.yield(outputs[i], i);
  }
}

inline void lower_signal_window(Operation& op) {
  yield_stage(op, {.op = AudioOp::Window, .shift = read_signal_operator(op, 2, 1, {{"shift", 0, 31}})[0]});
}

inline void lower_signal_auto_scale(Operation& op) {
  read_signal_operator(op, 1, 2, {});
  yield_stage(op, {AudioOp::AutoScale});
}

inline void lower_signal_fourier(Operation& op, bool inverse) {
  const auto options = read_signal_operator(op, 1, 1, {{"T"}, {"fft_length"}});
  require_signal_type(op, options[0]);
  yield_as_declared(op, op.builder.add(RealFourier{options[1], inverse}, {op.stored(0)}));
}

inline void lower_signal_energy(Operation& op) {
  const auto options = read_signal_operator(op, 1, 1, {{"start_index"}, {"end_index"}});
  yield_stage(op, {.op = AudioOp::Energy, .first = options[0], .last = options[1]});
}

inline void lower_signal_filter_bank(Operation& op) {
  const auto count = static_cast<std::size_t>(read_signal_operator(op, 6, 1, {{"num_channels", 1}})[0]) + 1;
  const std::vector<std::int64_t> falling = op.constant(1, "the list of weights");
  const std::vector<std::int64_t> rising = op.constant(2, "the list of unweights");
  const std::vector<std::int64_t> first_bins = op.constant(3, "the list of frequency starts");
  const std::vector<std::int64_t> first_weights = op.constant(4, "the list of weight starts");
  const std::vector<std::int64_t> widths = op.constant(5, "the list of widths");
  if (!op.require(first_bins.size() == count && first_weights.size() == count && widths.size() == count,
                  "{} channels need {} starts and widths", count - 1, count)) {
    return;
  }
  const auto weights = static_cast<std::int64_t>(std::min(falling.size(), rising.size()));
  const std::int64_t bins = op.shape(0).is_static() ? op.shape(0).product() : max_extent;
  const auto fits = [](std::int64_t first, std::int64_t width, std::int64_t size) {
    return first >= 0 && first <= size && width >= 0 && width <= size - first;
  };
  std::vector<std::int32_t> bands;
  for (std::size_t i = 0; i < count; ++i) {
    if (!op.require(fits(first_weights[i], widths[i], weights), "band {} lies outside the {} weights", i, weights)) {
      return;
    }
    // Bands are padded with zero weights to whole blocks, which may reach past the spectrum.
    const auto first = static_cast<std::size_t>(first_weights[i]);
    auto end = first + static_cast<std::size_t>(widths[i]);
    while (end > first && falling[end - 1] == 0 && rising[end - 1] == 0) {
      --end;
    }
    const auto width = static_cast<std::int32_t>(end - first);
    op.require(fits(first_bins[i], width, bins), "band {} lies outside the {} bins of the spectrum", i, bins);
    bands.insert(bands.end(), {static_cast<std::int32_t>(first_bins[i]), static_cast<std::int32_t>(first), width});
  }
  const ValueId table = op.builder.constant(Shape{static_cast<std::int64_t>(count), 3}, bands);
  yield_as_declared(op,
                    op.builder.add(AudioStage{AudioOp::FilterBank}, {op.stored(0), op.stored(1), op.stored(2), table}));
}

inline void lower_signal_square_root(Operation& op) {
  read_signal_operator(op, 2, 1, {});
  yield_stage(op, {AudioOp::SquareRoot});
}

inline void lower_signal_subtraction(Operation& op) {
  const auto options = read_signal_operator(op, 1, 2,
                                            {{"smoothing"},
                                             {"one_minus_smoothing"},
                                             {"alternate_smoothing"},
                                             {"alternate_one_minus_smoothing"},
                                             {"min_signal_remaining"},
                                             {"smoothing_bits", 0, 31},
                                             {"spectral_subtraction_bits", 0, 31},
                                             {"clamping", 0, 1},
                                             {"num_channels", 1}});
  const AudioStage stage{
      .op = AudioOp::SubtractNoise, .shift = options[5], .factor_bits = options[6], .clamps_noise = options[7] != 0};
  const std::int64_t channels = options[8];
  if (!suits_state(op, 1) ||
      !op.require(op.shape(0) == Shape{channels}, "its input is {}, but num_channels is {}", op.shape(0), channels)) {
    return;
  }
  const ValueId factors = op.builder.constant(Shape{5}, std::vector<std::uint32_t>(&options[0], &options[5]));
  const ValueId noise = op.builder.state(silence(op, DType::UInt32, {channels}));
  const std::vector<ValueId> results = op.builder.add_multi(stage, {op.stored(0), noise, factors}, 2);
  op.builder.assign(noise, results[1]);
  op.yield(results[0]);
  op.yield(results[1], 1);
}

inline void lower_signal_gain_control(Operation& op) {
  yield_stage(op, {.op = AudioOp::GainControl, .shift = read_signal_operator(op, 3, 1, {{"snr_shift", 0, 31}})[0]});
}

inline void lower_signal_log(Operation& op) {
  const auto options = read_signal_operator(op, 1, 1, {{"input_correction_bits", 0, 31}, {"output_scale"}});
  yield_stage(op, {.op = AudioOp::Log, .shift = options[0], .scale = options[1]});
}

inline void lower_signal_overlap_add(Operation& op) {
  const auto options = read_signal_operator(op, 1, 1, {{"T"}, {"frame_step", 1}});
  require_signal_type(op, options[0]);
  const std::int64_t step = options[1];
  Shape rows = op.shape(0);
  if (!suits_state(op, 2) || !op.require(step <= rows.back(), "frame_step {} exceeds the frames of {}", step, rows)) {
    return;
  }
  const std::int64_t overlap = rows.back() - step;
  rows.pop_back();
  const ValueId tail = op.builder.state(silence(op, op.builder.type(op.stored(0)), with_last_extent(rows, overlap)));
  const std::vector<ValueId> results =
      op.builder.add_multi(AudioStage{.op = AudioOp::OverlapAdd, .step = step}, {op.stored(0), tail}, 2);
  op.builder.assign(tail, results[1]);
  op.yield(results[0]);
}

inline constexpr auto signal_rules = std::to_array<Rule>({
    {"SignalDelay (custom)", 0, lower_signal_delay},
    {"SignalEnergy (custom)", 0, lower_signal_energy},
    {"SignalFftAutoScale (custom)", 0, lower_signal_auto_scale},
    {"SignalFilterBank (custom)", 0, lower_signal_filter_bank},
    {"SignalFilterBankLog (custom)", 0, lower_signal_log},
    {"SignalFilterBankSpectralSubtraction (custom)", 0, lower_signal_subtraction},
    {"SignalFilterBankSquareRoot (custom)", 0, lower_signal_square_root},
    {"SignalFramer (custom)", 0, lower_signal_framer},
    {"SignalIrfft (custom)", 0, [](Operation& op) { lower_signal_fourier(op, true); }},
    {"SignalOverlapAdd (custom)", 0, lower_signal_overlap_add},
    {"SignalPCAN (custom)", 0, lower_signal_gain_control},
    {"SignalRfft (custom)", 0, [](Operation& op) { lower_signal_fourier(op, false); }},
    {"SignalStacker (custom)", 0, lower_signal_stacker},
    {"SignalWindow (custom)", 0, lower_signal_window},
});

}  // namespace inlay::detail::tflite
