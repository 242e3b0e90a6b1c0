// Integer forms of the layers that have no weights.
#pragma once

#include "inlay/passes/quantized.hpp"

namespace inlay::detail {

inline bool lower_other_integer_layers(Rewriter& /*r*/, const Node& /*node*/) { return false; }

}  // namespace inlay::detail
