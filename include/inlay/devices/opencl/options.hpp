// What a caller chooses for the OpenCL backend, and what it learns in return. This header needs no OpenCL.
#pragma once

#include <cstdint>
#include <string>

namespace inlay {

struct OpenClOptions {
  /// A position in opencl_devices(), or a part of a device's name or platform, in any case. Empty means the first GPU
  /// or, without one, the first device.
  std::string device{};
  /// Keeps weights and inner tensors as float16, which halves their traffic. Arithmetic stays float32, but inner values
  /// keep about three digits, and become infinite past 65504.
  bool half_storage = false;
  /// Where built programs and tuned work-group sizes are kept between processes. Empty means nowhere.
  std::string cache_folder{};
  /// Times several work-group sizes for each kernel, unless the cache holds the answer. It never changes results.
  bool tune = false;
  /// Under Fallback, a run of layers with fewer multiply-adds stays on the CPU, unless it is the whole model.
  std::uint64_t min_work = 1'000'000;
};

struct OpenClDevice {
  std::string name;
  std::string platform;
  std::string driver_version;
  bool is_gpu = false;
  std::uint64_t memory_bytes = 0;
};

/// Where one layer runs.
struct Placement {
  std::string node;
  const char* layer = "";
  bool on_device = false;
  /// Why it is on the CPU.
  std::string reason{};
};

}  // namespace inlay
