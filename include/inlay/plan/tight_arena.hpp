// Searches for a small arena, in which an output may overlap its input. It is for generated models: it takes its time.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "inlay/plan/arena.hpp"

namespace inlay::detail {

/// Puts each block at the lowest offset where it fits. Some order of the blocks gives the smallest arena that way, so
/// the search is over orders. It is seeded, and gives the same on every host.
class TightArena {
 public:
  TightArena(std::span<ArenaBlock> blocks, std::span<const Overlap> overlaps)
      : blocks_(blocks), neighbours_(blocks.size()), order_(blocks.size()) {
    for (std::size_t a = 0; a < blocks.size(); ++a) {
      for (std::size_t b = 0; b < blocks.size(); ++b) {
        if (a != b && blocks[a].first <= blocks[b].last && blocks[b].first <= blocks[a].last) {
          neighbours_[a].push_back({b, blocks[a].bytes, blocks[b].bytes});
        }
      }
      work_ += 1 + neighbours_[a].size();
    }
    for (const Overlap& overlap : overlaps) {
      for (Neighbour& input : neighbours_[overlap.output]) {
        input.below = input.block == overlap.input ? std::min(input.below, overlap.lead) : input.below;
      }
      for (Neighbour& output : neighbours_[overlap.input]) {
        output.above = output.block == overlap.output ? std::min(output.above, overlap.lead) : output.above;
      }
    }
  }

  /// Sets the blocks' offsets, and returns the arena's size.
  std::uint64_t place() {
    constexpr std::size_t budget = 4'000'000;
    std::iota(order_.begin(), order_.end(), std::size_t{0});
    std::sort(order_.begin(), order_.end(), [&](std::size_t a, std::size_t b) {
      return std::pair(blocks_[b].bytes, a) < std::pair(blocks_[a].bytes, b);
    });
    std::vector<std::size_t> best = order_;
    std::uint64_t smallest = fit(order_);
    std::uint64_t excess = excess_over(smallest);
    std::vector<std::size_t> trial;
    for (std::size_t left = std::min(budget / work_, 64 * order_.size() * order_.size()); left > 0; --left) {
      trial = order_;
      for (std::size_t moves = 1 + random(3); moves > 0; --moves) {
        random(4) == 0 ? stack_run(trial) : move_one(trial);
      }
      if (const std::uint64_t size = fit(trial); size < smallest) {
        smallest = size;
        best = trial;
      } else if (excess_over(smallest) > excess) {
        continue;
      }
      excess = excess_over(smallest);
      order_.swap(trial);
    }
    return fit(best);
  }

 private:
  /// A block that is alive at the same time: how far below its start, or else above, this one must start.
  struct Neighbour {
    std::size_t block;
    std::uint64_t below;
    std::uint64_t above;
  };

  static constexpr std::uint64_t unplaced = ~std::uint64_t{0};

  std::uint64_t fit(const std::vector<std::size_t>& order) {
    for (ArenaBlock& block : blocks_) {
      block.offset = unplaced;
    }
    std::uint64_t top = 0;
    for (const std::size_t index : order) {
      std::uint64_t offset = 0;
      for (bool moved = true; std::exchange(moved, false);) {
        for (const Neighbour& other : neighbours_[index]) {
          const std::uint64_t start = blocks_[other.block].offset;
          if (start != unplaced && offset + other.below > start && offset < start + other.above) {
            offset = start + other.above;
            moved = true;
          }
        }
      }
      blocks_[index].offset = offset;
      top = std::max(top, blocks_[index].end());
    }
    return top;
  }

  /// How far the blocks reach past a size a little below `size`. Unlike the size, it falls when one peak of several
  /// does.
  [[nodiscard]] std::uint64_t excess_over(std::uint64_t size) const {
    const std::uint64_t goal = size - (size + 31) / 32;
    std::uint64_t excess = 0;
    for (const ArenaBlock& block : blocks_) {
      excess += std::max(block.end(), goal) - goal;
    }
    return excess;
  }

  void move_one(std::vector<std::size_t>& order) {
    const auto from = order.begin() + static_cast<std::ptrdiff_t>(random(order.size()));
    const std::size_t block = *from;
    order.erase(from);
    order.insert(order.begin() + static_cast<std::ptrdiff_t>(random(order.size() + 1)), block);
  }

  /// Each output of a chain of overlaps lies below its input, so a run of blocks is also tried first, latest lowest.
  void stack_run(std::vector<std::size_t>& order) {
    const std::size_t first = random(order.size());
    const std::size_t last = first + random(order.size() - first);
    std::erase_if(order, [&](std::size_t block) { return first <= block && block <= last; });
    const auto start = order.insert(order.begin(), last - first + 1, 0);
    std::iota(std::make_reverse_iterator(start + static_cast<std::ptrdiff_t>(last - first + 1)), order.rend(), first);
  }

  std::size_t random(std::size_t count) {
    seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::size_t>(seed_ >> 33) % count;
  }

  std::span<ArenaBlock> blocks_;
  std::vector<std::vector<Neighbour>> neighbours_;
  std::vector<std::size_t> order_;
  /// The cost of one fit().
  std::size_t work_ = 1;
  std::uint64_t seed_ = 0;
};

}  // namespace inlay::detail
