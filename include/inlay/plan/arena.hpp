// Places blocks of memory in one arena so that no two that are alive together overlap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

namespace inlay::detail {

/// Alive from step `first` to step `last`, both included.
struct ArenaBlock {
  std::uint64_t bytes = 0;
  std::size_t first = 0;
  std::size_t last = 0;
  std::uint64_t offset = 0;

  [[nodiscard]] constexpr std::uint64_t end() const { return offset + bytes; }
};

/// Block `output` may overlap block `input` if it starts at least `lead` bytes before it.
struct Overlap {
  std::size_t output;
  std::size_t input;
  std::uint64_t lead;
};

/// Largest first, each at the lowest offset where it fits, from `base` up. Quadratic. Returns the top.
[[gnu::cold]] inline std::uint64_t place_by_size(std::vector<ArenaBlock*>& blocks, std::uint64_t base) {
  if (blocks.empty()) {
    return base;
  }
  // qsort, because an instance of std::sort costs every user's build a few tenths of a second.
  std::qsort(static_cast<void*>(blocks.data()), blocks.size(), sizeof(void*), [](const void* left, const void* right) {
    const ArenaBlock* a = *static_cast<ArenaBlock* const*>(left);
    const ArenaBlock* b = *static_cast<ArenaBlock* const*>(right);
    return (a->bytes != b->bytes ? a->bytes > b->bytes : a < b) ? -1 : 1;
  });
  std::uint64_t top = base;
  // The blocks placed so far are the ones before `next`, kept in order of offset.
  for (std::size_t next = 0; next < blocks.size(); ++next) {
    ArenaBlock* block = blocks[next];
    block->offset = base;
    for (std::size_t i = 0; i < next && blocks[i]->offset < block->end(); ++i) {
      if (blocks[i]->first <= block->last && block->first <= blocks[i]->last) {
        block->offset = std::max(block->offset, blocks[i]->end());
      }
    }
    std::size_t place = next;
    for (; place > 0 && blocks[place - 1]->offset > block->offset; --place) {
      blocks[place] = blocks[place - 1];
    }
    blocks[place] = block;
    top = std::max(top, block->end());
  }
  return top;
}

/// Sets the offsets of blocks that are in order of `first`, and returns the arena's size.
///
/// To stay linear on huge graphs, it works in batches. Blocks that die within their batch share the bottom of the arena
/// with other batches; the few that outlive it are stacked above. A graph of one batch has none of those.
[[gnu::cold]] inline std::uint64_t place_blocks(std::span<ArenaBlock> blocks) {
  constexpr std::size_t batch_size = 2048;
  const auto outlives_batch = [&](std::size_t i) {
    const std::size_t next_batch = (i / batch_size + 1) * batch_size;
    return next_batch < blocks.size() && blocks[i].last >= blocks[next_batch].first;
  };
  std::uint64_t top = 0;
  std::vector<ArenaBlock*> batch;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!outlives_batch(i)) {
      batch.push_back(&blocks[i]);
    }
    if ((i + 1) % batch_size == 0 || i + 1 == blocks.size()) {
      top = std::max(top, place_by_size(batch, 0));
      batch.clear();
    }
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (outlives_batch(i)) {
      blocks[i].offset = top;
      top = blocks[i].end();
    }
  }
  return top;
}

}  // namespace inlay::detail
