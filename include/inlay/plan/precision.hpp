// The choice of arithmetic for a network's floats.
#pragma once

#include <cstdint>

namespace inlay {

enum class Precision : std::uint8_t { Float32, Float16 };

constexpr const char* enum_names(Precision /*tag*/) { return "float32 float16"; }

}  // namespace inlay
