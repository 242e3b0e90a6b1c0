// Lists the levels that were built.
#include "levels.hpp"

#include <vector>

namespace inlay::detail {

std::span<const CompiledLevel> CompiledLevels::all() {
  static const std::vector<CompiledLevel> levels = [] {
    std::vector<CompiledLevel> built;
    for (const CompiledLevel& level :
         {portable_level, emulated_half_level, sse_level, avx2_level, avx2_paired_level, avx_vnni_level, avx512_level,
          avx512_vnni_level, neon_level, neon_dot_level, neon_i8mm_level, sve_level, sve_i8mm_level}) {
      if (level.target != nullptr) {
        // At 128 bits, SVE has NEON's width and lacks its cheap loads.
        const bool slowest = (level.target->needs & feature::sve(128)) != 0;
        built.insert(slowest ? built.begin() : built.end(), level);
      }
    }
    return built;
  }();
  return levels;
}

std::span<const Target* const> CompiledLevels::targets() {
  static const std::vector<const Target*> targets = [] {
    std::vector<const Target*> found;
    for (const CompiledLevel& level : all()) {
      found.push_back(level.target);
    }
    return found;
  }();
  return targets;
}

}  // namespace inlay::detail
