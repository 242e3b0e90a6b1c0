#include "inlay/plan/tight_arena.hpp"

#include "support/harness.hpp"

namespace inlay::test::tight_arena {

using detail::ArenaBlock;
using detail::Overlap;

TEST(TightArena, BlocksThatAreAliveTogetherOverlapOnlyAsAllowed) {
  Random random(1);
  const auto pick = [&](std::int64_t low, std::int64_t high) {
    return static_cast<std::size_t>(random_int(random, low, high));
  };
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<ArenaBlock> blocks(pick(0, 7));
    std::vector<Overlap> overlaps;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      blocks[i] = {pick(0, 100), i, i + pick(0, 3)};
      if (i > 0 && pick(0, 1) == 0) {
        overlaps.push_back({i, i - 1, pick(0, 40)});
      }
    }
    const std::uint64_t size = detail::TightArena(blocks, overlaps).place();
    for (std::size_t later = 0; later < blocks.size(); ++later) {
      const ArenaBlock& b = blocks[later];
      EXPECT_LE(b.end(), size);
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        const ArenaBlock& a = blocks[earlier];
        const bool allowed = std::any_of(overlaps.begin(), overlaps.end(), [&](const Overlap& overlap) {
          return overlap.output == later && overlap.input == earlier && b.offset + overlap.lead <= a.offset;
        });
        EXPECT_TRUE(a.last < b.first || a.end() <= b.offset || b.end() <= a.offset || allowed) << trial;
      }
    }
  }
}

TEST(TightArena, AChainOfOverlapsCostsOneBlockAndTheLeads) {
  std::vector<ArenaBlock> blocks;
  std::vector<Overlap> overlaps;
  for (std::size_t i = 0; i < 10; ++i) {
    blocks.push_back({1000, i, i + 1});
    overlaps.push_back({i + 1, i, 10});
  }
  overlaps.pop_back();
  EXPECT_EQ(detail::TightArena(blocks, overlaps).place(), 1090U);
}

}  // namespace inlay::test::tight_arena
