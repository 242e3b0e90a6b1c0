// Region: a tensor and its address.
#pragma once

#include <algorithm>
#include <cstdint>

#include "inlay/core/tensor_info.hpp"

namespace inlay::detail {

struct Region {
  TensorInfo info{};
  void* data = nullptr;

  [[nodiscard]] std::uintptr_t begin() const { return reinterpret_cast<std::uintptr_t>(data); }
  [[nodiscard]] std::uintptr_t end() const { return data != nullptr ? begin() + info.bytes() : 0; }
  [[nodiscard, gnu::noinline]] bool overlaps(const Region& other) const {
    return std::max(begin(), other.begin()) < std::min(end(), other.end());
  }
};

}  // namespace inlay::detail
