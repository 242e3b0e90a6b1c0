#include "inlay/plan/arena.hpp"

#include "support/harness.hpp"

namespace inlay::test::arena {

using detail::ArenaBlock;

TEST(Arena, BlocksThatLiveTogetherNeverOverlap) {
  Random random(1);
  for (const std::size_t count : {0, 1, 7, 100, 4500}) {
    std::vector<ArenaBlock> blocks;
    for (std::size_t i = 0; i < count; ++i) {
      const auto life = static_cast<std::size_t>(random_int(random, 0, i % 50 == 0 ? 3000 : 6));
      blocks.push_back({static_cast<std::uint64_t>(64 * random_int(random, 0, 40)), i / 2, i / 2 + life});
    }
    const std::uint64_t size = detail::place_blocks(blocks);
    for (std::size_t i = 0; i < count; ++i) {
      ASSERT_LE(blocks[i].end(), size);
      for (std::size_t later = i + 1; later < count && blocks[later].first <= blocks[i].last; ++later) {
        ASSERT_GE(std::max(blocks[i].offset, blocks[later].offset), std::min(blocks[i].end(), blocks[later].end()))
            << i << " and " << later;
      }
    }
  }
}

TEST(Arena, AChainNeedsItsLargestPairOfNeighbours) {
  std::vector<ArenaBlock> blocks{{640, 0, 1}, {320, 1, 2}, {448, 2, 3}, {128, 3, 4}, {512, 4, 5}};
  EXPECT_EQ(detail::place_blocks(blocks), 960U);
}

}  // namespace inlay::test::arena
