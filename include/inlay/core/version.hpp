// The library's version. CMake reads it from here.
#pragma once

#include "inlay/core/standard.hpp"

namespace inlay {

inline constexpr int version_major = 1;
inline constexpr int version_minor = 1;
inline constexpr int version_patch = 0;

}  // namespace inlay
