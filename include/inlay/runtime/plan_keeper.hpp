// What an Execution asks of a Refitter. Behind this interface, that costs a program no code unless it can carry.
#pragma once

#include "inlay/graph/graph.hpp"

namespace inlay::detail {

class Execution;

/// Saves an Execution from planning a segment anew when shapes change.
class PlanKeeper {
 public:
  virtual ~PlanKeeper() = default;

  /// The value's shape has changed, or the elements that a configuration reads.
  virtual void note_change(ValueId id) = 0;
  /// Configures the steps that those changes reach. False if the segment needs a new plan. Either way it then forgets
  /// the changes.
  virtual Result<bool> refit(Execution& execution, std::size_t segment, bool has_plan) = 0;
};

}  // namespace inlay::detail
