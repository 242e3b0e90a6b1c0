// Which cores are worth a thread: the big ones that the process may use, within its container's quota.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "inlay/target/system_files.hpp"

namespace inlay::detail {

/// 0 if the text does not begin with a positive number.
inline std::uint64_t leading_number(const char* text) {
  return static_cast<std::uint64_t>(std::max(std::strtoll(text, nullptr, 10), 0LL));
}

/// The speed of each core, from the first file that all of them have. Empty if there is none.
[[gnu::cold]] inline std::vector<std::uint64_t> core_speeds(const std::string& folder,
                                                            std::span<const std::size_t> cores) {
  for (const char* file : {"cpu_capacity", "cpufreq/cpuinfo_max_freq"}) {
    std::vector<std::uint64_t> speeds;
    for (const std::size_t core : cores) {
      speeds.push_back(leading_number(read_system_file(format("{}/cpu{}/{}", folder, core, file)).c_str()));
    }
    if (std::count(speeds.begin(), speeds.end(), 0) == 0) {
      return speeds;
    }
  }
  return {};
}

/// Of `allowed`, by a folder such as /sys/devices/system/cpu: the big cores, with one hardware thread of each. Where
/// the folder does not tell, a core counts as big.
[[gnu::cold]] inline std::vector<std::size_t> big_cores(const std::string& folder,
                                                        std::span<const std::size_t> allowed) {
  const std::vector<std::uint64_t> speeds = core_speeds(folder, allowed);
  const auto [slowest, fastest] = std::minmax_element(speeds.begin(), speeds.end());
  // Cores of one kind may differ by a few percent in their top frequency.
  const std::uint64_t least =
      speeds.empty() ? 0 : std::min(*slowest + (*fastest - *slowest) / 2, *fastest - *fastest / 8);
  std::vector<std::size_t> big;
  std::set<std::string> taken;
  for (std::size_t i = 0; i < allowed.size(); ++i) {
    const std::string siblings = read_system_file(format("{}/cpu{}/topology/thread_siblings_list", folder, allowed[i]));
    const bool is_big = speeds.empty() || speeds[i] >= least;
    if (is_big && (siblings.find_first_of(",-") == std::string::npos || taken.insert(siblings).second)) {
      big.push_back(allowed[i]);
    }
  }
  return big;
}

/// The whole cores' worth of time that one control group may use, which is at least 1. The most there is, without a
/// limit.
[[gnu::cold]] inline std::uint64_t group_quota(const std::string& folder) {
  // Version 2 has both numbers in one file, and version 1 has a file for each.
  std::string limit = read_system_file(folder + "/cpu.max");
  if (limit.empty()) {
    limit = read_system_file(folder + "/cpu.cfs_quota_us") + " " + read_system_file(folder + "/cpu.cfs_period_us");
  }
  const std::uint64_t quota = leading_number(limit.c_str());
  const std::uint64_t period = leading_number(limit.c_str() + std::min(limit.find(' '), limit.size()));
  return quota != 0 && period != 0 ? std::max<std::uint64_t>(quota / period, 1) : UINT64_MAX;
}

/// The least quota of the process's control groups and of those above them. `root` is "" but in tests.
[[gnu::cold]] inline std::uint64_t core_quota(const std::string& root) {
  std::uint64_t least = UINT64_MAX;
  const std::string lines = read_system_file(root + "/proc/self/cgroup");
  for (std::size_t start = 0, end = 0; start < lines.size(); start = end + 1) {
    end = std::min(lines.find('\n', start), lines.size());
    // A line is "number:controllers:path". The controllers name its folder, and version 2 has none.
    const std::string line = lines.substr(start, end - start);
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) {
      continue;
    }
    const std::string mount = root + "/sys/fs/cgroup/" + line.substr(first + 1, second - first - 1);
    for (std::string path = "/" + line.substr(second + 1); !path.empty(); path.resize(path.rfind('/'))) {
      least = std::min(least, group_quota(mount + path));
    }
  }
  return least;
}

/// One for each thread that the library would start unasked.
[[gnu::cold]] inline std::vector<std::size_t> useful_cores(const std::string& root,
                                                           std::span<const std::size_t> allowed) {
  std::vector<std::size_t> cores = big_cores(root + "/sys/devices/system/cpu", allowed);
  cores.resize(static_cast<std::size_t>(std::min<std::uint64_t>(cores.size(), core_quota(root))));
  return cores;
}

/// The order in which threads are pinned.
[[gnu::cold]] inline std::vector<std::size_t> big_cores_first(const std::string& root,
                                                              std::span<const std::size_t> allowed) {
  std::vector<std::size_t> cores = big_cores(root + "/sys/devices/system/cpu", allowed);
  for (const std::size_t core : allowed) {
    if (std::count(cores.begin(), cores.end(), core) == 0) {
      cores.push_back(core);
    }
  }
  return cores;
}

}  // namespace inlay::detail
