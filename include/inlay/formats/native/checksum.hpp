// XXH64, written from its specification. Four independent lanes keep it near the speed of memory.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "inlay/core/macros.hpp"
#include "inlay/formats/common/flat_table.hpp"

namespace inlay::detail::native {

[[gnu::noinline]] inline std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed) {
  using Word = std::uint64_t;
  constexpr Word prime1 = 0x9e3779b185ebca87;
  constexpr Word prime2 = 0xc2b2ae3d27d4eb4f;
  constexpr Word prime3 = 0x165667b19e3779f9;
  constexpr Word prime4 = 0x85ebca77c2b2ae63;
  constexpr Word prime5 = 0x27d4eb2f165667c5;
  const auto absorb = [](Word lane, Word word) { return std::rotl(lane + word * prime2, 31) * prime1; };

  const std::byte* next = bytes.data();
  std::size_t left = bytes.size();
  Word hash = seed + prime5;
  if (left >= 32) {
    std::array<Word, 4> lanes{seed + prime1 + prime2, seed + prime2, seed, seed - prime1};
    for (; left >= 32; left -= 32, next += 32) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < 4; ++i) {
        lanes[i] = absorb(lanes[i], load_unaligned<Word>(next + 8 * i));
      }
    }
    hash = std::rotl(lanes[0], 1) + std::rotl(lanes[1], 7) + std::rotl(lanes[2], 12) + std::rotl(lanes[3], 18);
    for (const Word lane : lanes) {
      hash = (hash ^ absorb(0, lane)) * prime1 + prime4;
    }
  }
  hash += bytes.size();
  for (; left >= 8; left -= 8, next += 8) {
    hash = std::rotl(hash ^ absorb(0, load_unaligned<Word>(next)), 27) * prime1 + prime4;
  }
  if (left >= 4) {
    hash = std::rotl(hash ^ (load_unaligned<std::uint32_t>(next) * prime1), 23) * prime2 + prime3;
    left -= 4;
    next += 4;
  }
  for (; left > 0; --left, ++next) {
    hash = std::rotl(hash ^ (static_cast<Word>(*next) * prime5), 11) * prime1;
  }
  hash = (hash ^ (hash >> 33)) * prime2;
  hash = (hash ^ (hash >> 29)) * prime3;
  return hash ^ (hash >> 32);
}

}  // namespace inlay::detail::native
