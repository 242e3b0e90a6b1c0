// What each fuzz target defines, and what the shared mutator offers it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>

namespace inlay::fuzz {

using Random = std::minstd_rand;

/// Defined by each target: loads the bytes and runs the result.
void consume(std::span<const std::byte> file);

/// A target may define it, to change a file in a way that keeps its encoding sound. Returns false to decline.
[[gnu::weak]] bool mutate_structure(std::string& file, Random& random);

/// A small number, or one at the edge of a type or of a limit.
std::int64_t telling_integer(Random& random);
float telling_real(Random& random);

}  // namespace inlay::fuzz
