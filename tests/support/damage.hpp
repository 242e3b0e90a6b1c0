// Loads and runs damaged copies of a model file.
#pragma once

#include "inlay/graph/import_options.hpp"
#include "support/exercise.hpp"
#include "support/harness.hpp"

namespace inlay::test {

struct DamageCounts {
  int refused = 0;
  int ran = 0;
};

/// A third of the 600 copies are cut short, and the others have one to four bytes changed. `load` takes the bytes and
/// ImportOptions. Each copy has an allocation of its own, so that ASan sees a read past its end.
template <class Loader>
DamageCounts try_damaged_copies(std::span<const std::byte> whole, Loader load) {
  const ImportOptions options{.limits = small_limits};
  EXPECT_TRUE(succeeds(exercise(load(whole, options), whole)));
  Random random(1);
  DamageCounts counts;
  for (int trial = 0; trial < 600; ++trial) {
    const std::span<const std::byte> kept = whole.first(trial % 3 == 0 ? random() % whole.size() : whole.size());
    std::vector<std::byte> copy(kept.begin(), kept.end());
    for (auto edits = trial % 3 == 0 ? 0 : 1 + random() % 2 * (random() % 4); edits > 0; --edits) {
      copy[random() % copy.size()] ^= static_cast<std::byte>(random_int(random, 1, 255));
    }
    const Status status = exercise(load(std::span<const std::byte>(copy), options), copy);
    EXPECT_TRUE(status.ok() || !status.error().message().empty());
    ++(status ? counts.ran : counts.refused);
  }
  return counts;
}

/// For a format with no checksum, where an edit may leave a sound model.
template <class Loader>
void expect_survives_damage(std::span<const std::byte> whole, Loader load) {
  const DamageCounts counts = try_damaged_copies(whole, load);
  EXPECT_GT(counts.refused, 250);
  EXPECT_GT(counts.ran, 10) << "the damage never reaches the kernels";
}

}  // namespace inlay::test
