// The spectrogram that Whisper was trained on.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace language {

inline constexpr int sample_rate = 16000;
/// Windows of 25 ms, one every 10 ms, for 30 seconds.
inline constexpr int window_samples = 400;
inline constexpr int hop_samples = 160;
inline constexpr int clip_frames = 3000;
inline constexpr int clip_samples = clip_frames * hop_samples;
inline constexpr int frequency_bins = window_samples / 2 + 1;
inline constexpr int mel_bands = 80;

/// A row for each band, and a column for each frame.
using Spectrogram = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Triangles of equal area, evenly spaced on Slaney's mel scale. That is linear up to 1 kHz, which is 15 mels, and then
/// rises by 27 mels for each factor of 6.4.
inline Eigen::MatrixXf mel_filters() {
  constexpr float nyquist = sample_rate / 2.0F;
  const float log_step = std::log(6.4F) / 27;
  const Eigen::ArrayXf mels = Eigen::ArrayXf::LinSpaced(mel_bands + 2, 0, 15 + std::log(nyquist / 1000) / log_step);
  const Eigen::ArrayXf corners = (mels < 15).select(mels * 1000 / 15, 1000 * ((mels - 15) * log_step).exp());
  const Eigen::ArrayXf hertz = Eigen::ArrayXf::LinSpaced(frequency_bins, 0, nyquist);

  Eigen::MatrixXf filters(mel_bands, frequency_bins);
  for (int band = 0; band < mel_bands; ++band) {
    const float low = corners[band];
    const float peak = corners[band + 1];
    const float high = corners[band + 2];
    filters.row(band) = ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak)).max(0) * 2 / (high - low);
  }
  return filters;
}

/// Of at most clip_samples. Silence makes up the rest.
inline Spectrogram log_mel(const Eigen::Ref<const Eigen::VectorXf>& sound) {
  // Each window is centred on its frame, so those at the ends see the clip mirrored.
  constexpr int margin = window_samples / 2;
  Eigen::ArrayXf padded = Eigen::ArrayXf::Zero(margin + clip_samples + margin);
  padded.segment(margin, sound.size()) = sound;
  padded.head(margin) = padded.segment(margin + 1, margin).reverse();
  padded.tail(margin) = padded.segment(clip_samples - 1, margin).reverse();

  const Eigen::ArrayXf positions = Eigen::ArrayXf::LinSpaced(window_samples, 0, window_samples - 1);
  const Eigen::ArrayXf hann = (positions * std::numbers::pi_v<float> / window_samples).sin().square();
  Eigen::FFT<float> fft;
  Eigen::VectorXcf spectrum;
  Eigen::MatrixXf power(frequency_bins, clip_frames);
  for (int frame = 0; frame < clip_frames; ++frame) {
    const Eigen::VectorXf window = padded.segment(frame * hop_samples, window_samples) * hann;
    fft.fwd(spectrum, window);
    power.col(frame) = spectrum.head(frequency_bins).cwiseAbs2();
  }

  // Whisper keeps the loudest 80 dB, and brings them to about -1 to 1.
  const Spectrogram bels = (mel_filters() * power).array().max(1e-10F).log10();
  return (bels.max(bels.maxCoeff() - 8) + 4) / 4;
}

}  // namespace language
