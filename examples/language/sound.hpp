// Reads a sound file with libsndfile, and resamples it with libsamplerate.
#pragma once

#include <samplerate.h>

#include <Eigen/Core>
#include <cmath>
#include <sndfile.hh>
#include <stdexcept>
#include <string>

namespace language {

/// The mean of the file's channels, at `rate` samples a second.
inline Eigen::VectorXf read_sound(const std::string& path, int rate) {
  SndfileHandle file(path);
  if (file.error() != SF_ERR_NO_ERROR) {
    throw std::runtime_error("cannot read '" + path + "': " + file.strError());
  }
  Eigen::MatrixXf frames(file.channels(), file.frames());
  if (file.readf(frames.data(), file.frames()) != file.frames()) {
    throw std::runtime_error("'" + path + "' is cut short");
  }
  Eigen::VectorXf mono = frames.colwise().mean();
  if (file.samplerate() == rate || mono.size() == 0) {
    return mono;
  }

  SRC_DATA job{};
  job.src_ratio = static_cast<double>(rate) / file.samplerate();
  Eigen::VectorXf resampled(std::lround(std::ceil(static_cast<double>(mono.size()) * job.src_ratio)));
  job.data_in = mono.data();
  job.input_frames = mono.size();
  job.data_out = resampled.data();
  job.output_frames = resampled.size();
  if (const int error = src_simple(&job, SRC_SINC_MEDIUM_QUALITY, 1); error != 0) {
    throw std::runtime_error("cannot resample '" + path + "': " + src_strerror(error));
  }
  return resampled.head(job.output_frames_gen);
}

}  // namespace language
