// The feature level of plain C++.
#pragma once

#include "inlay/isa/portable/integers.hpp"
#include "inlay/target/targets.hpp"

namespace inlay::detail::INLAY_FLAGS {

struct PortableIsa {
  static constexpr const Target& target = portable_target;
  using Vectors = ScalarVectors;
  using Integers = ScalarIntegers;
  using WordDot = ScalarDot;
};

}  // namespace inlay::detail::INLAY_FLAGS
