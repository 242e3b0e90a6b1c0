#pragma once

#include <chrono>

namespace armnn {

inline auto GetTimeNow() { return std::chrono::high_resolution_clock::now(); }

inline std::chrono::duration<double, std::milli> GetTimeDuration(std::chrono::high_resolution_clock::time_point start) {
  return GetTimeNow() - start;
}

}  // namespace armnn
