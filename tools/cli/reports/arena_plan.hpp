// Where the planner put each tensor and each step's scratch, and for how long.
#pragma once

#include "inlay/plan/arena.hpp"
#include "inputs/model.hpp"

namespace inlay::cli {

struct ArenaPlan {
  struct Step {
    /// The layer, or "chain of 3".
    std::string layers;
    std::string name;
    std::string kernel;
  };

  struct Block {
    /// Its first and last are indices into `steps`.
    detail::ArenaBlock place;
    bool is_scratch = false;
    std::string name{};
    /// The tensors that live in it, in turn or side by side, each with its type and shape.
    std::vector<std::string> contents{};
  };

  /// Those that run.
  std::vector<Step> steps;
  std::vector<Block> blocks;
  /// Where data decides a shape there are several arenas, which are stacked here.
  std::uint64_t bytes = 0;
  /// With the inputs, the state, and the arenas inside If and Loop.
  std::uint64_t context_bytes = 0;
};

ArenaPlan plan_arena(Model model, const std::string& backend);

}  // namespace inlay::cli
