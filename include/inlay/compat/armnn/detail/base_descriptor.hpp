// What all descriptors share. Each has a Fields(), which passes its members to a function in the file's order.
#pragma once

#include <concepts>

#include "armnn/detail/conversions.hpp"

namespace armnn {

struct BaseDescriptor {
  virtual ~BaseDescriptor() = default;
  [[nodiscard]] virtual bool IsNull() const { return false; }
};

struct NullDescriptor : BaseDescriptor {
  [[nodiscard]] bool IsNull() const override { return true; }
  static auto Fields(auto visit) { return visit(); }
};

template <std::derived_from<BaseDescriptor> Descriptor>
bool operator==(const Descriptor& a, const Descriptor& b) {
  return detail::Encode(a) == detail::Encode(b);
}

}  // namespace armnn
