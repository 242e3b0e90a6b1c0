// The sizes of a processor's data caches, and how they are found.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include "inlay/target/system_files.hpp"

namespace inlay {

/// What one core can use. 0 means unknown.
struct CacheSizes {
  std::size_t l1_bytes = 0;
  std::size_t l2_bytes = 0;
};

namespace detail {

/// `preferred`, with what it does not know from `otherwise`.
constexpr CacheSizes first_known(CacheSizes preferred, CacheSizes otherwise) {
  return {preferred.l1_bytes != 0 ? preferred.l1_bytes : otherwise.l1_bytes,
          preferred.l2_bytes != 0 ? preferred.l2_bytes : otherwise.l2_bytes};
}

#ifdef __linux__
/// The largest of each level in a folder such as /sys/devices/system/cpu, since the big cores do most of the work.
[[gnu::cold]] inline CacheSizes read_cache_sizes(const char* folder) {
  std::string line;
  const auto read = [&](std::size_t cpu, std::size_t index, const char* name) {
    line = read_system_file(format("{}/cpu{}/cache/index{}/{}", folder, cpu, index, name));
    return !line.empty();
  };
  CacheSizes sizes;
  for (std::size_t cpu = 0; read(cpu, 0, "level"); ++cpu) {
    for (std::size_t index = 0; read(cpu, index, "level") && (line[0] == '1' || line[0] == '2'); ++index) {
      std::size_t& bytes = line[0] == '1' ? sizes.l1_bytes : sizes.l2_bytes;
      const bool holds_data = read(cpu, index, "type") && line[0] != 'I';
      if (char* unit = nullptr; holds_data && read(cpu, index, "size")) {
        const std::size_t kilobytes = std::strtoul(line.data(), &unit, 10);
        bytes = std::max(bytes, *unit == 'K' && kilobytes < 1 << 20 ? kilobytes << 10 : 0);
      }
    }
  }
  return sizes;
}

[[gnu::cold]] inline CacheSizes detected_cache_sizes() {
  static const CacheSizes sizes = read_cache_sizes("/sys/devices/system/cpu");
  return sizes;
}
#else
inline CacheSizes detected_cache_sizes() { return {}; }
#endif

}  // namespace detail
}  // namespace inlay
