// The cores that a thread may run on.
#pragma once

#include <algorithm>
#include <numeric>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace inlay::detail {

inline std::vector<std::size_t> all_cores() {
  std::vector<std::size_t> cores(std::max(std::thread::hardware_concurrency(), 1U));
  std::iota(cores.begin(), cores.end(), std::size_t{0});
  return cores;
}

#ifdef __linux__
/// The calling thread's affinity mask.
inline std::vector<std::size_t> allowed_cores() {
  cpu_set_t mask{};
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) {
    return all_cores();
  }
  std::vector<std::size_t> cores;
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) {
      cores.push_back(core);
    }
  }
  return cores;
}

/// A refusal, as by a sandbox, leaves the thread free.
inline void pin_this_thread(std::size_t core) {
  cpu_set_t mask{};
  CPU_SET(core, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}
#else
inline std::vector<std::size_t> allowed_cores() { return all_cores(); }
inline void pin_this_thread(std::size_t /*core*/) {}
#endif

}  // namespace inlay::detail
